//! The data folder, and each file that a hub keeps there.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use harmony_hub::Inspection;
use tempfile::TempDir;

use super::Findings;

pub const SUBJECT: &str = "Data folder";
const RESTORE_IT: &str = "If a newer release wrote it, run that one. Otherwise stop the hub, and restore the file \
                          from a backup or move it away to start without what it held.";

pub fn check(folder: Option<&Path>, findings: &mut Findings) -> Inspection {
    let Some(folder) = folder else {
        let finding = "none is named, so no token, saved scene, routine or history outlasts a hub";
        findings.note(SUBJECT, finding, "Give one with --data-dir DIR.");
        return Inspection::default();
    };
    let stored = match Inspection::of(folder) {
        Ok(stored) => stored,
        Err(error) => {
            let remedy =
                "Check --data-dir, and run doctor as the hub's user. A hub makes a folder that is missing.";
            findings.fault(SUBJECT, format!("{}: {error}", folder.display()), remedy);
            return Inspection::default();
        }
    };
    let faults_before = findings.faults;
    #[cfg(unix)]
    super::permissions::check_folder(folder, &stored, findings);
    for (path, error) in &stored.files {
        let Some(error) = error else { continue };
        let remedy = match fs::File::open(path) {
            Ok(_) => RESTORE_IT,
            Err(_) => "Run doctor as the hub's user, and let that user own the file.",
        };
        findings.fault(SUBJECT, error, remedy);
    }
    if findings.faults == faults_before {
        let finding = format!(
            "{} can be written and its files open. Tokens: {}",
            folder.display(),
            stored.tokens.len()
        );
        findings.ok(SUBJECT, finding);
    }
    stored
}

/// A hub writes to its folder, so the doctor's gets a private one, with the small files that are sound.
pub fn copy_for_trial(stored: &Inspection) -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let copy = builder.tempdir().context("no temporary folder can be made; set TMPDIR")?;
    for (path, error) in &stored.files {
        if let Some(name) = path.file_name()
            && path.extension().is_some_and(|extension| extension == "json")
            && error.is_none()
        {
            fs::copy(path, copy.path().join(name)).with_context(|| path.display().to_string())?;
        }
    }
    Ok(copy)
}

//! Who may read and write the hub's files, and whether there is room for them.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use harmony_home::{Driver, Home, Token};
use harmony_hub::Inspection;
use rustix::fs::{Access, access, statvfs};

use super::{Findings, folder::SUBJECT};
use crate::trial::some_of;

/// About what the audit and the history may grow by before they shed their oldest.
const ROOM_WANTED: u64 = 100 << 20;
const ROOM_NEEDED: u64 = 1 << 20;

pub fn check_folder(folder: &Path, stored: &Inspection, findings: &mut Findings) {
    let name = folder.display();
    let Ok(of_folder) = fs::metadata(folder) else { return };
    if let Err(error) = access(folder, Access::WRITE_OK | Access::EXEC_OK) {
        let remedy = "Run doctor as the hub's user, and let that user own the folder.";
        findings.fault(SUBJECT, format!("{name} cannot be written: {error}"), remedy);
    }
    if of_folder.mode() & 0o002 != 0 {
        let finding = format!("every user may write to {name}, and so make tokens");
        findings.fault(SUBJECT, finding, "Run chmod 700 on it.");
    }
    let mut exposed = Vec::new();
    let mut foreign = Vec::new();
    for (path, _) in &stored.files {
        let Ok(of_file) = fs::metadata(path) else { continue };
        if of_file.mode() & 0o077 != 0 {
            exposed.push(path.display().to_string());
        }
        // As `sudo harmony-mcp token create` leaves it. Root's own folder may be lent to anyone.
        if of_file.uid() != of_folder.uid() && of_folder.uid() != 0 {
            foreign.push(path.display().to_string());
        }
    }
    if !exposed.is_empty() {
        findings.fault(
            SUBJECT,
            format!("other users may open {}", some_of(exposed)),
            "Run chmod 600 on them.",
        );
    }
    if !foreign.is_empty() {
        let remedy = "Give them to that owner with chown, and run harmony-mcp only as that user.";
        findings.fault(SUBJECT, format!("the folder's owner does not own {}", some_of(foreign)), remedy);
    }
    check_room(folder, findings);
}

fn check_room(folder: &Path, findings: &mut Findings) {
    let Ok(disk) = statvfs(folder) else { return };
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    let finding = format!("its disk has {} MiB free", free >> 20);
    let remedy = "Make room. On a full disk nothing is recorded or saved, and no routine runs.";
    if free < ROOM_NEEDED {
        findings.fault(SUBJECT, finding, remedy);
    } else if free < ROOM_WANTED {
        findings.note(SUBJECT, finding, remedy);
    }
}

pub fn check_secrets(home_file: &Path, home: &Home, findings: &Findings) {
    let mut brokers: Vec<_> = home.link.broker.iter().map(|(broker, _)| broker).collect();
    let mut secret_files = Vec::new();
    for board in &home.boards {
        brokers.extend(board.import.iter().map(|(broker, _)| broker));
        for hosted in &board.devices {
            if let Driver::Zigbee2Mqtt { broker, .. } = &hosted.driver {
                brokers.push(broker);
            }
        }
        match board.home_assistant.as_ref().map(|settings| &settings.token) {
            Some(Token::Written(_)) => secret_files.push(home_file),
            Some(Token::InFile(path)) => secret_files.push(path),
            None => {}
        }
    }
    if brokers.iter().any(|broker| broker.password.is_some()) {
        secret_files.push(home_file);
    }
    secret_files.sort();
    secret_files.dedup();
    for path in secret_files {
        if fs::metadata(path).is_ok_and(|file| file.mode() & 0o004 != 0) {
            let finding =
                format!("every user may read {}, which holds a password or a token", path.display());
            findings.note("Secrets", finding, "Run chmod 600 on it.");
        }
    }
}

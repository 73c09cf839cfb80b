//! The home file.

use std::{io, path::Path};

use harmony_home::Home;

use super::Findings;
use crate::hub::read_home;

const SUBJECT: &str = "Home file";

pub fn check(path: Option<&Path>, findings: &mut Findings) -> Option<Home> {
    let Some(path) = path else {
        let remedy = "Give yours with --home FILE, or write one with `harmony-mcp init`.";
        findings.note(SUBJECT, "none is named, so this is the demo home", remedy);
        return Some(Home::demo());
    };
    match read_home(path) {
        Ok(home) => {
            findings.ok(SUBJECT, format!("{} has no mistakes", path.display()));
            #[cfg(unix)]
            super::permissions::check_secrets(path, &home, findings);
            Some(home)
        }
        Err(error) => {
            let remedy = match error.downcast_ref::<io::Error>() {
                Some(_) => {
                    "Check --home, and that this user may read it. `harmony-mcp init` writes a first one."
                }
                None => {
                    "Mend that, and run doctor again: the gateways and boards are not checked until then."
                }
            };
            findings.fault(SUBJECT, format!("{error:#}"), remedy);
            None
        }
    }
}

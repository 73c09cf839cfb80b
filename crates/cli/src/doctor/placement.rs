//! Which boards run on this machine, in a home that has several.

use std::path::Path;

use harmony_home::{Home, quoted};
use harmony_hub::{BoardBook, NodeIdentity, Standing};

use super::Findings;

pub enum Placement {
    /// On a hub: the boards to host here. The others must answer over the link.
    Hub(Vec<String>),
    /// On a node: its own board, if `--board` names it. Only its hub can reach the others.
    Node(Vec<String>),
}

pub fn check(home: &Home, folder: &Path, mut named: Vec<String>, findings: &mut Findings) -> Placement {
    if NodeIdentity::is_in(folder) {
        let remedy =
            "Add --board ID to check its devices. Its log, or doctor on the hub, says whether it has joined.";
        findings.note("Node", "this is a node's data folder", remedy);
        return Placement::Node(named);
    }
    let known = BoardBook::open(Some(folder)).map(|book| book.list()).unwrap_or_default();
    for board in &home.boards {
        let (id, subject) = (&board.id, format!("Board {}", quoted(&board.id)));
        match known.iter().find(|it| it.id == *id).map(|it| it.standing) {
            _ if home.link.broker.is_none() || named.contains(id) => {}
            Some(Standing::Invited | Standing::Sealed) => {}
            Some(Standing::Removed) => {
                let remedy =
                    "Take it out of the home file, or give it a new code with `harmony-mcp board add`.";
                findings.note(&subject, "it has been removed, so its devices are left out", remedy);
            }
            Some(Standing::Unsealed) | None => {
                let remedy = format!(
                    "Start the hub with --board {id}, or make a code for another machine with `harmony-mcp board add`."
                );
                findings.note(
                    &subject,
                    "it has no join code, so it is checked as one of this machine",
                    remedy,
                );
                named.push(id.clone());
            }
        }
    }
    Placement::Hub(named)
}

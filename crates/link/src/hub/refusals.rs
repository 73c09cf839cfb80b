//! The boards that a hub has turned away, so that both sides can say why.

use std::collections::BTreeMap;

use harmony_home::quoted;

use super::trust::Objection;
use crate::{Id, Millis, rows::bounded};

/// Anyone can knock under a new name.
const MOST_REFUSALS: usize = 64;
/// A board may start a moment before its hub has read the code that was just made for it.
const GRACE: Millis = 1000;
/// Strangers must not be able to fill the log.
const MOST_LOGGED_A_MINUTE: usize = 16;
const MINUTE: Millis = 60_000;

#[derive(Debug)]
pub(super) struct Refusal {
    /// As the board says; nothing vouches for it.
    pub board_id: String,
    pub network_id: String,
    pub objection: Objection,
    since: Millis,
    is_told: bool,
}

impl Refusal {
    pub fn reason(&self) -> &'static str {
        match self.objection {
            Objection::WrongCode => {
                "its join code is wrong: this hub did not make it, or made it for another board"
            }
            Objection::Removed => "it has been removed, and needs a new join code",
            Objection::SealingRequired => "it has no join code, and the home file requires sealing",
            Objection::HasJoined => "it has no join code, and a board of that id has joined with one",
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Refusals {
    by_install: BTreeMap<Id, Refusal>,
    /// When a minute of logging began, and how many lines it has had.
    logged: (Millis, usize),
}

impl Refusals {
    pub fn add(&mut self, now: Millis, install: Id, board_id: &str, network_id: &str, objection: Objection) {
        if let Some(known) = self.by_install.get_mut(&install) {
            return bounded(network_id).clone_into(&mut known.network_id);
        }
        if self.by_install.len() >= MOST_REFUSALS
            && let Some((oldest, _)) = self.by_install.iter().min_by_key(|(_, refusal)| refusal.since)
        {
            self.by_install.remove(&oldest.clone());
        }
        let board_id = board_id.chars().take(128).collect();
        let network_id = bounded(network_id).to_owned();
        self.by_install
            .insert(install, Refusal { board_id, network_id, objection, since: now, is_told: false });
    }

    pub fn contains(&self, install: Id) -> bool {
        self.by_install.contains_key(&install)
    }

    pub fn remove(&mut self, install: Id) {
        self.by_install.remove(&install);
    }

    /// The machine there has joined, so what it was refused for is mended.
    pub fn forget_at(&mut self, network_id: &str) {
        self.by_install.retain(|_, refusal| refusal.network_id != network_id);
    }

    pub fn clear(&mut self) {
        self.by_install.clear();
    }

    pub fn told(&self) -> impl Iterator<Item = (Id, &Refusal)> {
        self.by_install.iter().filter(|(_, refusal)| refusal.is_told).map(|(install, it)| (*install, it))
    }

    /// Logs those whose grace is over, and gives their network ids.
    pub fn take_due(&mut self, now: Millis) -> Vec<String> {
        let mut due = Vec::new();
        for refusal in self.by_install.values_mut().filter(|it| !it.is_told && now >= it.since + GRACE) {
            refusal.is_told = true;
            due.push(refusal.network_id.clone());
            if now >= self.logged.0 + MINUTE {
                self.logged = (now, 0);
            }
            self.logged.1 += 1;
            if self.logged.1 <= MOST_LOGGED_A_MINUTE {
                tracing::warn!("the board {} is refused: {}", quoted(&refusal.board_id), refusal.reason());
            }
        }
        due
    }

    pub fn next_timer(&self) -> Option<Millis> {
        self.by_install.values().filter(|it| !it.is_told).map(|it| it.since + GRACE).min()
    }
}

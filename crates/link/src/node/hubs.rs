//! The hubs that a node knows, and what each makes of its join code.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Id, roster::Roster, rows::Stamp};

/// Every run of the command is a new hub.
const MOST_HUBS: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Eq, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum JoinStatus {
    /// No hub that is there has said anything of the code.
    #[default]
    Waiting,
    /// A hub says that it does not know the code, and none has taken it.
    Refused,
    Joined,
}

#[derive(Debug)]
struct Known {
    network_id: String,
    status: JoinStatus,
    /// Counts up in the order that hubs were met.
    number: u64,
}

#[derive(Debug, Default)]
pub(super) struct Hubs {
    by_install: BTreeMap<Id, Known>,
    ever_met: u64,
}

impl Hubs {
    /// True if it is new or has moved. An old row names an old network id, so a hub moves only to one that is listed now.
    pub fn meet(&mut self, stamp: &Stamp, is_doubted: bool, roster: &Roster) -> bool {
        match self.by_install.get_mut(&stamp.install) {
            Some(known) if known.network_id == stamp.network_id || !roster.reaches(&stamp.network_id) => {
                return false;
            }
            // Anyone can write a greeting, so one does not call a hub away from where it has answered.
            Some(known)
                if is_doubted && known.status == JoinStatus::Joined && roster.lists(&known.network_id) =>
            {
                return false;
            }
            Some(known) => known.network_id = stamp.network_id.to_string(),
            None => {
                self.ever_met += 1;
                let network_id = stamp.network_id.to_string();
                let known = Known { network_id, status: JoinStatus::Waiting, number: self.ever_met };
                self.by_install.insert(stamp.install, known);
            }
        }
        true
    }

    /// Forgets one if there are too many: the oldest of those that are gone, or else of those that have sent no command.
    pub fn forget_surplus(&mut self, roster: &Roster) -> Option<Id> {
        if self.by_install.len() <= MOST_HUBS {
            return None;
        }
        let worth = |known: &Known| {
            (roster.reaches(&known.network_id), known.status == JoinStatus::Joined, known.number)
        };
        let (install, known) = self.by_install.iter().min_by_key(|(_, known)| worth(known))?;
        let install = Some(*install).filter(|_| !matches!(worth(known), (true, true, _)))?;
        self.by_install.remove(&install);
        Some(install)
    }

    pub fn set_status(&mut self, install: Id, status: JoinStatus) {
        if let Some(known) = self.by_install.get_mut(&install) {
            known.status = status;
        }
    }

    pub fn status(&self, roster: &Roster) -> JoinStatus {
        let listed = self.by_install.values().filter(|known| roster.lists(&known.network_id));
        listed.map(|known| known.status).max().unwrap_or_default()
    }

    pub fn network_id(&self, install: Id) -> Option<&str> {
        self.by_install.get(&install).map(|known| known.network_id.as_str())
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &str)> {
        self.by_install.iter().map(|(install, known)| (*install, known.network_id.as_str()))
    }

    /// Those that can be reached now, a hub in the same app included.
    pub fn present(&self, roster: &Roster) -> impl Iterator<Item = Id> {
        self.iter().filter(|(_, network_id)| roster.reaches(network_id)).map(|(install, _)| install)
    }
}

//! The boards that a hub knows of. This is a stored format: `boards.json` in the data folder.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{BoardKey, JoinCode};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Keyring {
    /// By board id.
    pub boards: BTreeMap<String, Member>,
}

/// With no field set, it is a paired board that a hub has seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Member {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<JoinCode>,
    /// It has sealed its rows once, so nothing unsealed is taken in its name again.
    #[serde(rename = "joined")]
    pub has_joined: bool,
    #[serde(rename = "removed")]
    pub is_removed: bool,
    /// The devices outside the home file that it was the first to announce.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub devices: BTreeSet<String>,
}

impl Keyring {
    /// Gives the board a new code.
    pub fn add(&mut self, board_id: &str) -> JoinCode {
        let code = loop {
            let code = JoinCode::random();
            let tag = BoardKey::new(&code, board_id).tag;
            if self.keys().all(|key| key.tag != tag) {
                break code;
            }
        };
        let member = self.boards.entry(board_id.to_owned()).or_default();
        member.code = Some(code.clone());
        member.is_removed = false;
        code
    }

    pub fn remove(&mut self, board_id: &str) {
        let member = self.boards.entry(board_id.to_owned()).or_default();
        *member = Member { has_joined: member.has_joined, is_removed: true, ..Member::default() };
    }

    /// Takes what a hub has seen while it held `other`. Only an owner changes codes, so those stay.
    pub fn learn_from(&mut self, other: &Self) {
        for (board_id, seen) in &other.boards {
            if seen.code.is_none() && !seen.is_removed {
                self.boards.entry(board_id.clone()).or_default();
            }
            if let Some(member) = self.boards.get_mut(board_id)
                && member.code == seen.code
            {
                member.has_joined |= seen.has_joined;
                member.devices.extend(seen.devices.iter().cloned());
            }
        }
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = BoardKey> {
        self.boards.iter().filter_map(|(id, member)| Some(BoardKey::new(member.code.as_ref()?, id)))
    }
}

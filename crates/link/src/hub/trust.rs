//! Whose rows a hub believes, and about which devices.

use std::collections::{BTreeMap, HashMap, HashSet};

use harmony_home::{Device, Home};

use crate::{
    Id, Keyring, Member, Safeguard, Safeguards,
    seal::{BoardKey, KeyTag},
};

/// As many as a home file may have.
const MOST_PINS: usize = 10_000;
/// Any paired board can announce a new name, and each is stored.
const MOST_SEEN: usize = 256;

/// Who has written an install's rows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Identity {
    /// This process.
    Own,
    /// Whoever has this board's join code.
    Sealed(String),
    /// Any paired board.
    Unsealed,
}

impl Identity {
    pub fn sealed_as(&self) -> Option<&str> {
        if let Self::Sealed(board_id) = self { Some(board_id) } else { None }
    }
}

/// Why a board is shut out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Objection {
    WrongCode,
    Removed,
    SealingRequired,
    HasJoined,
}

#[derive(Debug)]
pub(super) struct Trust {
    pub keyring: Keyring,
    /// Rises whenever the hub has added to the keyring.
    pub lessons: u64,
    pub own: Option<Id>,
    pub admits_strangers: bool,
    /// What this process announces.
    pub own_devices: HashSet<String>,
    requires_sealing: bool,
    keys: BTreeMap<KeyTag, BoardKey>,
    /// Each device's board by the home file, or else by who announced it first.
    holders: HashMap<String, String>,
    safeguards: Safeguards,
}

impl Trust {
    pub fn new(home: &Home, keyring: Keyring, admits_strangers: bool, safeguards: Safeguards) -> Self {
        let mut trust = Self {
            keyring,
            lessons: 0,
            own: None,
            admits_strangers,
            own_devices: HashSet::new(),
            requires_sealing: false,
            keys: BTreeMap::new(),
            holders: HashMap::new(),
            safeguards,
        };
        trust.index(home);
        trust
    }

    /// True if a board that was shut out may be let in now.
    pub fn set_keyring(&mut self, mut keyring: Keyring, home: &Home) -> bool {
        keyring.learn_from(&self.keyring);
        let old = std::mem::replace(&mut self.keyring, keyring);
        self.index(home);
        admissions(&old).ne(admissions(&self.keyring))
    }

    /// True if a board that was shut out may be let in now.
    pub fn index(&mut self, home: &Home) -> bool {
        let required_sealing = std::mem::replace(&mut self.requires_sealing, home.link.requires_sealing);
        self.keys = self.keyring.keys().map(|key| (key.tag, key)).collect();
        self.holders.clear();
        for (board_id, member) in &self.keyring.boards {
            self.holders.extend(member.devices.iter().map(|id| (id.clone(), board_id.clone())));
        }
        for board in &home.boards {
            self.holders.extend(board.devices.iter().map(|it| (it.device.id.clone(), board.id.clone())));
        }
        required_sealing != self.requires_sealing
    }

    pub fn key_of(&self, install: Id) -> Option<&BoardKey> {
        self.keys.get(&KeyTag::of(install))
    }

    pub fn identity(&self, install: Id) -> Identity {
        match self.key_of(install) {
            _ if self.own == Some(install) => Identity::Own,
            Some(key) => Identity::Sealed(key.board_id.clone()),
            None if self.admits_strangers => Identity::Unsealed,
            None => Identity::Own,
        }
    }

    /// Whether the hub's own devices must be kept from paired boards.
    pub fn is_guarded(&self) -> bool {
        self.requires_sealing && self.admits_strangers
    }

    pub fn member(&self, board_id: &str) -> Option<&Member> {
        self.keyring.boards.get(board_id)
    }

    pub fn is_removed(&self, board_id: &str) -> bool {
        self.member(board_id).is_some_and(|member| member.is_removed)
    }

    fn has_joined(&self, board_id: &str) -> bool {
        self.member(board_id).is_some_and(|member| member.has_joined)
    }

    /// What speaks against an unsealed board of this name.
    pub fn objection_to_unsealed(&self, board_id: Option<&str>) -> Option<Objection> {
        match board_id {
            _ if !self.admits_strangers || self.safeguards.lacks(Safeguard::Sealing) => None,
            Some(id) if self.is_removed(id) => Some(Objection::Removed),
            Some(id) if self.has_joined(id) => Some(Objection::HasJoined),
            _ => self.requires_sealing.then_some(Objection::SealingRequired),
        }
    }

    pub fn holder(&self, device_id: &str) -> Option<&str> {
        self.holders.get(device_id).map(String::as_str)
    }

    pub fn may_own(&self, identity: &Identity, device_id: &str) -> bool {
        match identity {
            _ if self.safeguards.lacks(Safeguard::Ownership) => true,
            Identity::Own => true,
            Identity::Sealed(board_id) => {
                !self.own_devices.contains(device_id)
                    && self.holder(device_id).is_none_or(|it| it == board_id)
            }
            Identity::Unsealed => self.holder(device_id).is_none_or(|holder| !self.has_joined(holder)),
        }
    }

    /// Notes a paired board, so that an owner can name it.
    pub fn learn_of_unsealed(&mut self, board_id: &str) {
        if self.member(board_id).is_none() && self.keyring.boards.len() < MOST_SEEN && board_id.len() <= 128 {
            self.keyring.boards.insert(board_id.to_owned(), Member::default());
            self.lessons += 1;
        }
    }

    /// Notes that a board has joined, and keeps for it the devices that were nobody's.
    pub fn learn_of_sealed<'a>(&mut self, board_id: &str, devices: impl Iterator<Item = &'a Device>) {
        let Some(member) = self.keyring.boards.get_mut(board_id) else { return };
        self.lessons += u64::from(!std::mem::replace(&mut member.has_joined, true));
        for Device { id, .. } in devices {
            if !self.holders.contains_key(id)
                && !self.own_devices.contains(id)
                && member.devices.len() < MOST_PINS
            {
                member.devices.insert(id.clone());
                self.holders.insert(id.clone(), board_id.to_owned());
                self.lessons += 1;
            }
        }
    }
}

fn admissions(keyring: &Keyring) -> impl Iterator<Item = impl PartialEq> {
    let decided = keyring.boards.iter().filter(|(_, member)| member.code.is_some() || member.is_removed);
    decided.map(|(board_id, member)| (board_id, &member.code))
}

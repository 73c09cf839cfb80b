//! Letting boards in, and shutting them out.

use std::sync::Arc;

use harmony_home::Home;

use super::{
    Hub,
    feed::Feed,
    remote::Remote,
    trust::{Identity, Objection},
    window::Window,
};
use crate::{
    Id, Keyring, Millis, Safeguard,
    roster::Roster,
    rows::{Announcement, Stamp},
    seal::BoardKey,
    store::Store,
};

/// A board that was shut out may be let in again under the same install, and then remembers what its hub has forgotten.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expulsion {
    at: Millis,
    /// The highest that any such board has been sent.
    last_seq: u64,
}

impl Expulsion {
    /// Keeps a new record from using a command's number, or passing on an event, a second time.
    pub fn continued_by(self, mut remote: Remote) -> Remote {
        if remote.identity != Identity::Own {
            remote.window = Window::after(self.last_seq);
            remote.feed = Feed::after_expulsion(self.at);
        }
        remote
    }
}

impl Hub {
    /// The keyring that it was given, with what it has seen since, and a count that rises with each addition.
    pub fn keyring(&self) -> (&Keyring, u64) {
        (&self.trust.keyring, self.trust.lessons)
    }

    /// True if boards that were shut out should be asked to speak again.
    pub(crate) fn set_keyring(&mut self, now: Millis, keyring: Keyring, store: &mut Store) -> bool {
        let has_changed = self.trust.set_keyring(keyring, &self.directory.home);
        self.review(now, has_changed, store)
    }

    /// True as for [`Self::set_keyring`].
    pub(crate) fn set_home(&mut self, now: Millis, home: Arc<Home>, store: &mut Store) -> bool {
        let has_changed = self.trust.index(&home);
        self.directory.home = home;
        self.review(now, has_changed, store)
    }

    fn review(&mut self, now: Millis, has_changed: bool, store: &mut Store) -> bool {
        if has_changed {
            self.refusals.clear();
        }
        self.directory.on_announcement();
        self.expel_unwelcome(now, store);
        has_changed
    }

    fn expel_unwelcome(&mut self, now: Millis, store: &mut Store) {
        let mut unwelcome = Vec::new();
        for remote in self.remotes.values() {
            let board_id = remote.inventory.board_id.as_deref();
            if remote.identity != self.trust.identity(remote.install) {
                unwelcome.push(remote.install);
            } else if remote.identity == Identity::Unsealed
                && let Some(objection) = self.trust.objection_to_unsealed(board_id)
            {
                unwelcome.push(remote.install);
                if let Some(board_id) = board_id {
                    self.refusals.add(now, remote.install, board_id, &remote.network_id, objection);
                }
            }
        }
        for install in unwelcome {
            self.expel(now, install, store);
        }
    }

    /// For a board of this process. One that has commands in its window stays, since they are owed their outcomes.
    pub(crate) fn forget_board(&mut self, board_id: &str, store: &mut Store) {
        let own = self.remotes.values().filter(|remote| remote.identity == Identity::Own);
        let gone =
            own.filter(|it| it.inventory.board_id.as_deref() == Some(board_id) && it.window.len() == 0);
        for install in gone.map(|remote| remote.install).collect::<Vec<_>>() {
            self.forget(install, store);
        }
    }

    fn expel(&mut self, now: Millis, install: Id, store: &mut Store) {
        if let Some(remote) = self.remotes.get(&install) {
            let earlier = self.last_expulsion.map_or(0, |it| it.last_seq);
            self.last_expulsion =
                Some(Expulsion { at: now, last_seq: remote.window.last_seq().max(earlier) });
        }
        self.forget(install, store);
    }

    fn forget(&mut self, install: Id, store: &mut Store) {
        if let Some(remote) = self.remotes.remove(&install) {
            self.directory.forget(&remote, store);
            remote.abandon(store);
        }
    }

    pub(crate) fn set_install(&mut self, own: Id) {
        self.trust.own = Some(own);
    }

    pub(crate) fn key_of(&self, install: Id) -> Option<&BoardKey> {
        self.trust.key_of(install)
    }

    pub(crate) fn is_guarded(&self) -> bool {
        self.trust.is_guarded()
    }

    /// Whether an unsealed row in this install's name may be forged on behalf of a sealed board.
    pub(crate) fn expects_seal_from(&self, install: Id) -> bool {
        self.key_of(install).is_some() && !self.safeguards.lacks(Safeguard::Sealing)
    }

    /// For an unsealed row other than an announcement, which is judged by the name in it.
    pub(crate) fn heeds_unsealed(&self, install: Id) -> bool {
        !self.trust.admits_strangers
            || (!self.refusals.contains(install) && self.trust.objection_to_unsealed(None).is_none())
    }

    /// A board says, in the open, that it has a join code. Anyone could say so of another.
    pub(crate) fn on_joining(&mut self, now: Millis, stamp: &Stamp, board_id: &str) {
        if self.key_of(stamp.install).is_none() && !self.remotes.contains_key(&stamp.install) {
            let objection =
                if self.trust.is_removed(board_id) { Objection::Removed } else { Objection::WrongCode };
            self.refusals.add(now, stamp.install, board_id, &stamp.network_id, objection);
        }
    }

    /// Where a missing board with a join code could be. A forged greeting may have ended the search for it.
    pub(crate) fn hiding_places(&self, roster: &Roster) -> Vec<String> {
        let online = || self.remotes.values().filter(|remote| remote.is_online());
        let is_missing = |board_id: &str| online().all(|it| it.identity.sealed_as() != Some(board_id));
        let mut invited = self.trust.keyring.boards.iter().filter(|(_, member)| member.code.is_some());
        if !invited.any(|(board_id, _)| is_missing(board_id)) {
            return Vec::new();
        }
        let listed = roster.neighbours().keys();
        listed.filter(|id| online().all(|remote| remote.network_id != **id)).cloned().collect()
    }

    /// The installs that the hub's hello refuses.
    pub(crate) fn refused(&self) -> Vec<Id> {
        self.refusals.told().map(|(install, _)| install).collect()
    }

    pub(crate) fn on_announcement(
        &mut self,
        now: Millis,
        stamp: &Stamp,
        row: Announcement,
        is_live: bool,
        store: &mut Store,
    ) {
        let identity = self.trust.identity(stamp.install);
        match &identity {
            Identity::Own => {}
            Identity::Sealed(board_id) if *board_id != row.board_id => return,
            Identity::Sealed(_) => {}
            Identity::Unsealed => {
                self.trust.learn_of_unsealed(&row.board_id);
                if let Some(objection) = self.trust.objection_to_unsealed(Some(&row.board_id)) {
                    self.refusals.add(now, stamp.install, &row.board_id, &stamp.network_id, objection);
                    return self.expel(now, stamp.install, store);
                }
                self.refusals.remove(stamp.install);
            }
        }
        let remote = self.hear(now, stamp, is_live, store);
        if !remote.believes(stamp.boot) || !remote.inventory.take_announcement(stamp, row) {
            return;
        }
        self.directory.on_announcement();
        if let Identity::Sealed(board_id) = &identity {
            let devices = self.remotes[&stamp.install].inventory.devices.iter();
            self.trust.learn_of_sealed(board_id, devices.map(AsRef::as_ref));
            self.expel_unwelcome(now, store);
        }
    }
}

//! The commands whose devices a board says are on their way.

use std::{borrow::Cow, collections::BTreeMap};

use harmony_home::State;

use super::{
    Outcome, Ticket,
    inventory::Inventory,
    window::{Waiting, Window},
};
use crate::{
    Millis,
    rows::{Stamp, UnderWay, previous_of},
    store::Store,
};

/// A board that is asked answers several times a second, so after this it may be gone.
const ROW_LASTS: Millis = 1000;

#[derive(Debug)]
struct Word {
    /// On the board's clock.
    at: Millis,
    /// The fields that the command decides, as they were when it started.
    before: State,
}

/// As of the newest confirmation of one boot.
#[derive(Debug, Default)]
pub(super) struct Moving {
    rev: u64,
    heard_at: Millis,
    words: BTreeMap<Ticket, Word>,
}

impl Moving {
    pub fn take(
        &mut self,
        now: Millis,
        stamp: &Stamp,
        under_way: Vec<Cow<UnderWay>>,
        window: &Window,
        inventory: &mut Inventory,
        store: &mut Store,
    ) {
        if stamp.rev <= self.rev {
            return;
        }
        *self = Self { rev: stamp.rev, heard_at: now, words: BTreeMap::new() };
        for UnderWay { seq, at, status, before } in under_way.into_iter().map(Cow::into_owned) {
            if let Some(waiting) = window.get(seq) {
                self.words.insert(waiting.ticket, Word { at: at.unwrap_or(status.at), before });
                inventory.take_status(stamp.boot, &waiting.request.device_id, status, store);
            }
        }
    }

    /// The outcome of a command whose time has run out, if its device is on its way.
    pub fn outcome(
        &mut self,
        now: Millis,
        board_clock: Millis,
        waiting: &Waiting,
        inventory: &Inventory,
    ) -> Option<Outcome> {
        let Word { at, before } = self.words.remove(&waiting.ticket)?;
        if now >= self.heard_at + ROW_LASTS || board_clock.saturating_sub(at) >= UnderWay::LASTS {
            return None;
        }
        let (_, status) = inventory.status(&waiting.request.device_id)?;
        let previous = previous_of(before, &status.state);
        status.available.then(|| Outcome::in_progress(status.state.clone(), previous))
    }
}

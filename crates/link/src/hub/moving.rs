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

/// A board repeats its word in every answer, so one that is older than this says too little.
const WORD_LASTS: Millis = 3000;

/// As of the newest confirmation of one boot.
#[derive(Debug, Default)]
pub(super) struct Moving {
    rev: u64,
    heard_at: Millis,
    /// The fields that each command decides, as they were when it started.
    before: BTreeMap<Ticket, State>,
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
        *self = Self { rev: stamp.rev, heard_at: now, before: BTreeMap::new() };
        for UnderWay { seq, status, before } in under_way.into_iter().map(Cow::into_owned) {
            if let Some(waiting) = window.get(seq) {
                self.before.insert(waiting.ticket, before);
                inventory.take_status(stamp.boot, &waiting.request.device_id, status, store);
            }
        }
    }

    /// The outcome of a command whose time has run out, if its device is on its way.
    pub fn outcome(&mut self, now: Millis, waiting: &Waiting, inventory: &Inventory) -> Option<Outcome> {
        let before = self.before.remove(&waiting.ticket).filter(|_| now < self.heard_at + WORD_LASTS)?;
        let (_, status) = inventory.status(&waiting.request.device_id)?;
        let previous = previous_of(before, &status.state);
        status.available.then(|| Outcome::in_progress(status.state.clone(), previous))
    }
}

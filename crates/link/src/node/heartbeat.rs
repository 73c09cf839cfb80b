//! When a node says hello unasked. Each hello is a write to flash, so an idle node says few.
//!
//! A hello is how a hub learns that it has missed a row. So a node rests only once every hub has said that
//! it lacks nothing, which a hub of release 0.1 never does.

use std::collections::BTreeSet;

use crate::{
    Id, Millis,
    roster::{HEARTBEAT, RESTING_HEARTBEAT},
};

/// A node that has had nothing to do for this long is idle.
const QUIET: Millis = HEARTBEAT / 2;

#[derive(Debug, Default)]
pub(super) struct Heartbeat {
    pub due_at: Millis,
    last_at: Millis,
    active_at: Millis,
    idle: Option<Idle>,
}

#[derive(Debug)]
struct Idle {
    /// The `rev` of the first hello that said so.
    since_rev: u64,
    /// The hubs that have yet to let the node rest.
    waiting_for: BTreeSet<Id>,
    /// Some hub was missing from the last hello's list, and so does not expect a rest.
    must_tell: bool,
}

impl Heartbeat {
    /// Something has happened that a hub could miss.
    pub fn wake(&mut self, now: Millis) {
        self.active_at = now;
        self.due_at = self.due_at.min(now + HEARTBEAT);
        self.idle = None;
    }

    pub fn on_grant(&mut self, hub: Id, rev: u64) {
        if let Some(idle) = self.idle.as_mut().filter(|idle| rev >= idle.since_rev)
            && idle.waiting_for.remove(&hub)
            && idle.waiting_for.is_empty()
        {
            self.due_at = if idle.must_tell { 0 } else { self.last_at + RESTING_HEARTBEAT };
        }
    }

    /// True if a hello is due, in a write of this `rev`.
    pub fn beat(&mut self, now: Millis, rev: u64, hubs: impl Iterator<Item = Id>) -> bool {
        if now < self.due_at {
            return false;
        }
        match &mut self.idle {
            Some(idle) => idle.must_tell = hubs.count() > idle.waiting_for.len(),
            None if now >= self.active_at + QUIET => {
                self.idle = Some(Idle { since_rev: rev, waiting_for: hubs.collect(), must_tell: false });
            }
            None => {}
        }
        self.last_at = now;
        self.due_at = now + if self.is_resting() { RESTING_HEARTBEAT } else { HEARTBEAT };
        true
    }

    pub fn is_resting(&self) -> bool {
        self.idle.as_ref().is_some_and(|idle| idle.waiting_for.is_empty())
    }

    /// A hello's `idle`.
    pub fn idle(&self) -> Option<Vec<Id>> {
        self.idle.as_ref().map(|idle| idle.waiting_for.iter().copied().collect())
    }
}

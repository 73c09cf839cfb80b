//! When a hub expects to hear from a board, which may be resting, and when it asks.

use crate::{
    Id, Millis,
    roster::{HEARTBEAT, RESTING_HEARTBEAT},
};

/// Three heartbeats missed.
const SILENCE: Millis = 3 * HEARTBEAT + HEARTBEAT / 2;
/// A board that may be resting is asked for this long before it counts as silent.
const ASK_FOR: Millis = 12_000;
/// A board that misses a heartbeat may be resting for another hub, and know nothing of this one.
const MISSED_HEARTBEAT: Millis = HEARTBEAT + 2000;
const ASK_EVERY: Millis = 4000;
const RESTING_SILENCE: Millis = RESTING_HEARTBEAT + 3000 + ASK_FOR;

#[derive(Debug, Default)]
pub(super) struct Pulse {
    /// By its last hello it is resting, or about to, and the hub has all that it holds.
    is_resting: bool,
    /// By its last hello it is resting, and the hub lacks something.
    must_wake: bool,
    /// The `rev` of a hello that the next commands row lets the board rest on.
    grant: Option<u64>,
}

impl Pulse {
    /// `is_level`: the hub has all that the board holds, and the board is not still seeking the hub.
    pub fn on_hello(&mut self, own: Id, rev: u64, idle: Option<&[Id]>, is_level: bool) {
        let asks_us = idle.is_some_and(|hubs| hubs.contains(&own));
        let rests = idle.is_some_and(<[Id]>::is_empty);
        self.is_resting = is_level && (asks_us || rests);
        self.must_wake = !is_level && idle.is_some() && !asks_us;
        self.grant = (is_level && asks_us).then_some(rev);
    }

    pub fn take_grant(&mut self) -> Option<u64> {
        self.grant.take()
    }

    pub fn silent_at(&self, heard_at: Millis) -> Millis {
        heard_at + if self.is_resting { RESTING_SILENCE } else { SILENCE }
    }

    /// When the board should get a row although there is no command for it. Any but a grant wakes it.
    pub fn next_row(&self, heard_at: Millis, written_at: Millis, is_online: bool) -> Millis {
        let patience = if self.is_resting { RESTING_SILENCE - ASK_FOR } else { MISSED_HEARTBEAT };
        if self.grant.is_some() {
            0
        } else if !is_online {
            written_at + HEARTBEAT
        } else if self.must_wake {
            written_at + ASK_EVERY
        } else {
            (heard_at + patience).max(written_at + ASK_EVERY)
        }
    }
}

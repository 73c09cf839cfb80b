//! The boot that the hub takes to be running on a board, and what it knows of that boot's clock.

use crate::{Id, Millis, clock::DRIFT_DIVISOR, rows::Stamp};

/// Covers rounding to milliseconds, and the step from a board's last check to its driver.
const MARGIN: Millis = 3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Boot {
    pub id: Id,
    /// The board's clock had reached `stamp` by the time the hub's read `stamp_at`.
    stamp: Millis,
    stamp_at: Millis,
    pub newest_rev: u64,
    pub adopted_at: Millis,
    /// The hub's own rows above this `rev` were written after this boot had begun.
    pub adopted_rev: u64,
}

impl Boot {
    pub fn new(now: Millis, stamp: &Stamp, own_rev: u64) -> Self {
        Self {
            id: stamp.boot,
            stamp: stamp.clock,
            stamp_at: now,
            newest_rev: 0,
            adopted_at: now,
            adopted_rev: own_rev,
        }
    }

    /// Keeps the reading if it says more than the one before.
    pub fn take_clock(&mut self, now: Millis, reading: Millis) {
        if reading >= self.at_least(now) + MARGIN {
            self.stamp = reading;
            self.stamp_at = now;
        }
    }

    /// About what the board's clock reads when the hub's reads `now`.
    pub fn clock(&self, now: Millis) -> Millis {
        self.stamp + now.saturating_sub(self.stamp_at)
    }

    /// A time that the board's clock will certainly have reached when the hub's reads `at`.
    pub fn at_least(&self, at: Millis) -> Millis {
        self.clock(at).saturating_sub(doubt(at.saturating_sub(self.stamp_at)))
    }
}

/// How far two clocks may disagree over a span.
pub(super) fn doubt(span: Millis) -> Millis {
    span.div_ceil(DRIFT_DIVISOR) + MARGIN
}

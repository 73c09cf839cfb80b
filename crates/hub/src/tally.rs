//! How the commands since the hub's start have ended, and how long they took.

use harmony_link::{Millis, Outcome};

use crate::{Reply, Report};

/// The upper bounds of [`Latencies`]' buckets. The last is the longest timeout that is usual.
const BOUNDS_MS: [Millis; 11] = [5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000];

#[derive(Clone, Default)]
pub struct Tally {
    pub confirmed: u64,
    pub refused: u64,
    pub offline: u64,
    pub unknown: u64,
    /// Of confirmed commands, from the link's taking one to its outcome. A person's approval comes before that.
    pub latencies: Latencies,
    /// Calls that have yet to be answered.
    pub open_calls: usize,
}

#[derive(Clone, Default)]
pub struct Latencies {
    within_bound: [u64; BOUNDS_MS.len()],
    pub count: u64,
    pub total_ms: Millis,
}

impl Tally {
    /// A call that is refused as a whole counts as one command.
    pub(crate) fn count(&mut self, reply: &Reply) {
        if reply.is_repeat {
            return;
        }
        let Report::Steps { steps, .. } = &reply.report else {
            self.refused += 1;
            return;
        };
        for step in steps {
            match step.outcome {
                Outcome::Confirmed(_) => self.confirmed += 1,
                Outcome::Refused(_) => self.refused += 1,
                Outcome::Offline(_) => self.offline += 1,
                Outcome::Unknown { .. } => self.unknown += 1,
            }
        }
    }
}

impl Latencies {
    pub(crate) fn add(&mut self, took: Millis) {
        self.count += 1;
        self.total_ms += took;
        for (count, bound) in self.within_bound.iter_mut().zip(BOUNDS_MS) {
            *count += u64::from(took <= bound);
        }
    }

    /// Each bound, with how many took no longer.
    pub fn buckets(&self) -> impl Iterator<Item = (Millis, u64)> {
        BOUNDS_MS.into_iter().zip(self.within_bound)
    }
}

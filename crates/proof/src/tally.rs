//! The promises that a run is judged by, and counts that add up over runs.

use std::{collections::BTreeMap, ops::AddAssign, time::Duration};

use crate::DeviceIndex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    /// Confirmed means that it ran and left that state; refused and offline, that it had not run.
    Truth,
    /// Nor do two commands with one idempotency key both run.
    AtMostOnce,
    /// Nothing starts after its caller was told that it would not, or after its timeout.
    NeverLate,
    InOrder,
    Bounded,
    /// A guarded command runs only with approval, and nothing of a withdrawn call runs.
    Consent,
    /// A hub passes no event on twice, and none from before its start.
    EventsOnce,
    /// A board's events are passed on in the order that they happened.
    EventsInOrder,
    /// A gap is reported for every event that is not passed on, and its count is true.
    NoHiddenLoss,
    /// No row shows a sealed board's device, or a command for it.
    Secret,
    /// A hub that stays up answers each command once, by its timeout.
    Answered,
    /// When faults have ended, hubs see every device as it is and the first command works.
    Recovers,
    /// An app with nothing to do sleeps.
    Rests,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub at: Duration,
    pub promise: Promise,
    pub device: Option<DeviceIndex>,
    pub what: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub commands: u64,
    /// By [`harmony_link::Outcome::name`]. A command whose hub was stopped first has none.
    pub outcomes: BTreeMap<&'static str, u64>,
    /// Told `confirmed`, and truly.
    pub truly_confirmed: u64,
    /// How often each of the rarer things happened, which shows that the schedules reach them.
    pub notes: BTreeMap<&'static str, u64>,
    pub violations: BTreeMap<Promise, u64>,
}

impl Tally {
    pub fn broken(&self, promise: Promise) -> u64 {
        self.violations.get(&promise).copied().unwrap_or(0)
    }

    pub(crate) fn note(&mut self, what: &'static str) {
        *self.notes.entry(what).or_default() += 1;
    }
}

fn add_counts<K: Copy + Ord>(sums: &mut BTreeMap<K, u64>, counts: &BTreeMap<K, u64>) {
    for (key, count) in counts {
        *sums.entry(*key).or_default() += count;
    }
}

impl AddAssign<&Tally> for Tally {
    fn add_assign(&mut self, other: &Tally) {
        self.commands += other.commands;
        self.truly_confirmed += other.truly_confirmed;
        add_counts(&mut self.outcomes, &other.outcomes);
        add_counts(&mut self.notes, &other.notes);
        add_counts(&mut self.violations, &other.violations);
    }
}

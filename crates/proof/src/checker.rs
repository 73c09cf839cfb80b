//! The judge. It is told what callers asked and heard and what devices did, and never sees a row.

use std::{collections::BTreeMap, ops::AddAssign, time::Duration};

use harmony_home::Code;
use harmony_link::Outcome;

use crate::{DeviceIndex, layout::dial_state};

/// Numbers a command, and is the position that it sets its dial to.
pub type Serial = usize;
/// Numbers one start of one app.
pub(crate) type Run = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    /// Confirmed means that it ran and left that state; refused and offline, that it had not run.
    Truth,
    AtMostOnce,
    /// Nothing starts after its caller was answered, or after its timeout.
    NeverLate,
    InOrder,
    Bounded,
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

#[derive(Clone, Debug)]
pub struct Record {
    pub device: DeviceIndex,
    pub asked_at: Duration,
    pub answered_after: Option<Duration>,
    /// As [`Outcome::name`].
    pub outcome: Option<&'static str>,
    pub code: Option<Code>,
    pub times_run: u32,
    hub: Run,
}

/// Counts of commands, which add up over runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub commands: u64,
    /// By [`Outcome::name`]. A command whose hub was stopped first has none.
    pub outcomes: BTreeMap<&'static str, u64>,
    /// Told `confirmed`, and truly.
    pub truly_confirmed: u64,
    pub violations: BTreeMap<Promise, u64>,
}

impl Tally {
    pub fn broken(&self, promise: Promise) -> u64 {
        self.violations.get(&promise).copied().unwrap_or(0)
    }
}

impl AddAssign<&Tally> for Tally {
    fn add_assign(&mut self, other: &Tally) {
        self.commands += other.commands;
        self.truly_confirmed += other.truly_confirmed;
        other.outcomes.iter().for_each(|(name, count)| *self.outcomes.entry(name).or_default() += count);
        other.violations.iter().for_each(|(kind, count)| *self.violations.entry(*kind).or_default() += count);
    }
}

#[derive(Debug)]
pub struct Checker {
    pub tally: Tally,
    /// The first violation of each promise, in the order they were found.
    pub violations: Vec<Violation>,
    /// The timeout in true time, on the slowest clock that a hub may have.
    patience: Duration,
    records: Vec<Record>,
    latest_run: BTreeMap<(Run, DeviceIndex), Serial>,
    /// When each hub that was stopped or suspended could answer again.
    excused_until: BTreeMap<Run, Duration>,
}

impl Checker {
    pub fn new(timeout: Duration) -> Self {
        let patience = timeout + timeout / 1000 + Duration::from_millis(1);
        let (tally, violations, records, latest_run, excused_until) = Default::default();
        Self { tally, violations, patience, records, latest_run, excused_until }
    }

    pub fn record(&self, serial: Serial) -> &Record {
        &self.records[serial]
    }

    pub fn asked(&mut self, now: Duration, hub: Run, device: DeviceIndex) -> Serial {
        let (answered_after, outcome, code) = Default::default();
        self.records.push(Record { device, asked_at: now, answered_after, outcome, code, times_run: 0, hub });
        self.tally.commands += 1;
        self.records.len() - 1
    }

    pub fn told(&mut self, now: Duration, serial: Serial, outcome: &Outcome) {
        let Record { asked_at, times_run, hub, outcome: earlier, .. } = self.records[serial];
        let (code, is_true) = match outcome {
            Outcome::Confirmed(it) => (None, times_run > 0 && it.state == dial_state(serial)),
            Outcome::Refused(failure) | Outcome::Offline(failure) => (Some(failure.code), times_run == 0),
            Outcome::Unknown { failure, .. } => (Some(failure.code), true),
        };
        if !is_true {
            self.blame(now, Promise::Truth, serial, &format!("ran {times_run} times and got {outcome:?}"));
        }
        if earlier.is_some() {
            self.blame(now, Promise::Answered, serial, "was answered twice");
        } else if now > self.due(hub, asked_at) {
            self.blame(now, Promise::Answered, serial, "was answered after its timeout");
        }
        self.tally.truly_confirmed += u64::from(is_true && code.is_none());
        *self.tally.outcomes.entry(outcome.name()).or_default() += 1;
        let record = &mut self.records[serial];
        (record.outcome, record.code, record.answered_after) =
            (Some(outcome.name()), code, Some(now - asked_at));
    }

    pub fn did(&mut self, now: Duration, device: DeviceIndex, serial: Serial) {
        self.records[serial].times_run += 1;
        let Record { device: meant, asked_at, outcome, times_run, hub, .. } = self.records[serial];
        if device != meant {
            self.blame(now, Promise::Truth, serial, "ran on another device");
        }
        if times_run > 1 {
            if times_run == 2 {
                self.blame(now, Promise::AtMostOnce, serial, "ran twice");
            }
            return;
        }
        if let Some(outcome) = outcome {
            self.blame(now, Promise::NeverLate, serial, &format!("ran after its caller was told {outcome}"));
        } else if now > asked_at + self.patience {
            self.blame(now, Promise::NeverLate, serial, "ran after its timeout");
        }
        let latest =
            *self.latest_run.entry((hub, device)).and_modify(|it| *it = serial.max(*it)).or_insert(serial);
        if latest > serial {
            self.blame(now, Promise::InOrder, serial, &format!("ran after #{latest}"));
        }
    }

    /// A hub can answer nobody before `until`, as its callers would notice.
    pub fn excuse(&mut self, hub: Run, until: Duration) {
        self.excused_until.insert(hub, until);
    }

    fn due(&self, hub: Run, asked_at: Duration) -> Duration {
        self.excused_until.get(&hub).copied().unwrap_or_default().max(asked_at + self.patience)
    }

    /// Looks for callers who are still waiting.
    pub fn check_all_answered(&mut self, now: Duration) {
        for serial in 0..self.records.len() {
            let Record { asked_at, outcome, hub, .. } = self.records[serial];
            if outcome.is_none() && now > self.due(hub, asked_at) {
                self.blame(now, Promise::Answered, serial, "was never answered");
            }
        }
    }

    fn blame(&mut self, now: Duration, promise: Promise, serial: Serial, what: &str) {
        self.broke(now, promise, Some(self.records[serial].device), format!("#{serial} {what}"));
    }

    pub(crate) fn broke(
        &mut self,
        at: Duration,
        promise: Promise,
        device: Option<DeviceIndex>,
        what: String,
    ) {
        let count = self.tally.violations.entry(promise).or_default();
        *count += 1;
        if *count == 1 {
            self.violations.push(Violation { at, promise, device, what });
        }
    }
}

//! The judge. It is told what callers asked and heard, what people approved and what devices did.
//! It never sees a row, or the inside of the command service.

use std::{collections::BTreeMap, time::Duration};

use harmony_home::Code;
use harmony_hub::{APPROVAL_PATIENCE, MOST_LAG, STORE_PATIENCE};
use harmony_link::{Confirmation, Outcome};

use crate::{
    Action, DeviceIndex, Promise, Tally, Violation,
    layout::{position_in, state_at},
    ms,
};

/// Numbers a command, and is the position that it sets its dial to.
pub type Serial = usize;
/// Numbers one start of one app.
pub(crate) type Run = u32;

/// One command, as its caller gives it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Asked {
    pub hub: Run,
    pub device: DeviceIndex,
    pub is_curtain: bool,
    pub action: Action,
    pub needs_approval: bool,
    /// It, or another step of its call, needs approval.
    pub waits_for_person: bool,
    pub is_behind_gateway: bool,
    /// The first command that had its idempotency key, if that is another.
    pub repeat_of: Option<Serial>,
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    pub asked: Asked,
    pub asked_at: Duration,
    pub answered_after: Option<Duration>,
    /// As [`Outcome::name`].
    pub outcome: Option<&'static str>,
    pub code: Option<Code>,
    pub is_in_progress: bool,
    pub times_run: u32,
    /// For a curtain: how many positions it had been at when it was given this command.
    positions_before: usize,
    has_said_it_was_moving: bool,
    has_arrived: bool,
    /// When its timeout began: at once, or when the person was done.
    released_at: Option<Duration>,
    is_approved: bool,
    is_withdrawn: bool,
    /// What a caller was told, if that said that it would not start now.
    pub ruled_out_by: Option<&'static str>,
}

#[derive(Debug, Default)]
pub struct Checker {
    pub tally: Tally,
    /// The first violation of each promise, in the order they were found.
    pub violations: Vec<Violation>,
    /// Set where calls have keys, for then any command may wait for the disk.
    pub allows_for_disk: bool,
    timeout: Duration,
    records: Vec<Record>,
    /// For each first command of a key, the later ones.
    repeats: BTreeMap<Serial, Vec<Serial>>,
    latest_asked: BTreeMap<(Run, DeviceIndex), Serial>,
    latest_run: BTreeMap<(Run, DeviceIndex), Serial>,
    /// The last command that each device's driver was handed.
    latest_handed: BTreeMap<DeviceIndex, Serial>,
    /// Every position that each curtain has been at.
    positions: BTreeMap<DeviceIndex, Vec<usize>>,
    /// When each hub that was stopped or suspended could answer again.
    excused_until: BTreeMap<Run, Duration>,
}

/// A span on the slowest clock that a hub may have, in true time.
fn at_slowest(span: Duration) -> Duration {
    span + span / 1000 + ms(1)
}

impl Checker {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, ..Self::default() }
    }

    pub fn record(&self, serial: Serial) -> &Record {
        &self.records[serial]
    }

    pub fn asked(&mut self, now: Duration, asked: Asked) -> Serial {
        let serial = self.records.len();
        let released_at = (!asked.waits_for_person).then_some(now);
        self.records.push(Record { asked, asked_at: now, released_at, ..Record::default() });
        if asked.action != Action::Query {
            self.latest_asked.insert((asked.hub, asked.device), serial);
        }
        if let Some(first) = asked.repeat_of {
            self.repeats.entry(first).or_default().push(serial);
        }
        self.tally.commands += 1;
        serial
    }

    pub fn approved(&mut self, serial: Serial) {
        self.records[serial].is_approved = true;
    }

    /// No question of its call is open any more, and its caller still wants it.
    pub fn released(&mut self, now: Duration, serial: Serial) {
        self.records[serial].released_at = Some(now);
    }

    /// Its caller took it back while it waited for a person.
    pub fn withdrawn(&mut self, serial: Serial) {
        self.records[serial].is_withdrawn = true;
        self.tally.note("Withdrawn while waiting");
    }

    /// Every command so far that has this one's key, itself included.
    fn same_key(&self, serial: Serial) -> impl Iterator<Item = Serial> {
        let first = self.records[serial].asked.repeat_of.unwrap_or(serial);
        [first].into_iter().chain(self.repeats.get(&first).into_iter().flatten().copied())
    }

    pub fn told(&mut self, now: Duration, serial: Serial, outcome: &Outcome) {
        let is_true = self.judge_answer(now, serial, &[serial], outcome);
        self.tally.truly_confirmed += u64::from(is_true && outcome.failure().is_none());
        let Record { asked, code, .. } = self.records[serial];
        if code == Some(Code::Superseded) && matches!(outcome, Outcome::Unknown { .. }) {
            self.tally.note("Interrupted");
            if asked.action != Action::Query
                && self.latest_handed.get(&asked.device).is_none_or(|it| *it == serial)
            {
                self.blame(now, Promise::Truth, serial, "was interrupted by nothing");
            }
        } else if code == Some(Code::Superseded) {
            self.tally.note("Superseded");
            if self.latest_asked[&(asked.hub, asked.device)] == serial {
                self.blame(now, Promise::Truth, serial, "was superseded by nothing");
            }
        }
        if now > self.answer_due(serial) {
            self.blame(now, Promise::Answered, serial, "was answered after its timeout");
        }
    }

    /// The answer speaks for the earlier commands with this key, and says that this one does not run.
    pub fn told_as_repeat(&mut self, now: Duration, serial: Serial, outcome: &Outcome) {
        let earlier: Vec<Serial> = self.same_key(serial).filter(|other| *other < serial).collect();
        if earlier.is_empty() || self.records[serial].times_run > 0 {
            self.blame(now, Promise::Truth, serial, "was called a repeat, and is none");
        }
        self.judge_answer(now, serial, &earlier, outcome);
        self.records[serial].ruled_out_by = Some("repeat");
        self.tally.note("Repeats of a key");
    }

    /// Whether the answer is true of the `subjects`.
    fn judge_answer(
        &mut self,
        now: Duration,
        serial: Serial,
        subjects: &[Serial],
        outcome: &Outcome,
    ) -> bool {
        let ran = subjects.iter().find(|subject| self.records[**subject].times_run > 0);
        let is_true = match outcome {
            Outcome::Confirmed(confirmation) => {
                let is_query = self.records[serial].asked.action == Action::Query;
                is_query || ran.is_some_and(|ran| self.bears_out(*ran, confirmation))
            }
            Outcome::Refused(_) | Outcome::Offline(_) => ran.is_none(),
            Outcome::Unknown { .. } => true,
        };
        if !is_true {
            let fact = if ran.is_some() { "ran" } else { "did not run" };
            self.blame(now, Promise::Truth, serial, &format!("{fact} and got {outcome:?}"));
        }
        if matches!(outcome, Outcome::Unknown { may_still_run: true, .. }) {
            self.tally.note("Told `may_still_run`");
        } else {
            for subject in subjects {
                self.records[*subject].ruled_out_by = Some(outcome.name());
            }
        }
        *self.tally.outcomes.entry(outcome.name()).or_default() += 1;
        let is_in_progress = matches!(outcome, Outcome::Confirmed(it) if it.is_in_progress);
        if is_in_progress {
            self.tally.note("Told `in_progress`");
        }
        let record = &mut self.records[serial];
        record.is_in_progress = is_in_progress;
        record.code = outcome.failure().map(|failure| failure.code);
        record.answered_after = Some(now - record.asked_at);
        if record.outcome.replace(outcome.name()).is_some() {
            self.blame(now, Promise::Answered, serial, "was answered twice");
        }
        is_true
    }

    /// Whether a command that ran left its device as the confirmation says.
    fn bears_out(&self, serial: Serial, confirmation: &Confirmation) -> bool {
        let Record { asked, positions_before, has_said_it_was_moving, has_arrived, .. } =
            self.records[serial];
        if confirmation.is_in_progress {
            let since = self.positions.get(&asked.device).map_or(&[][..], |all| &all[positions_before..]);
            let has_been_there = position_in(&confirmation.state).is_some_and(|it| since.contains(&it));
            return has_said_it_was_moving && has_been_there;
        }
        let is_at_goal = confirmation.state == state_at(asked.is_curtain, serial);
        asked.action == Action::Stop || (is_at_goal && (has_arrived || !asked.is_curtain))
    }

    /// A driver was handed it, and has yet to act.
    pub fn handed(&mut self, serial: Serial) {
        self.latest_handed.insert(self.records[serial].asked.device, serial);
    }

    pub fn curtain_is_at(&mut self, device: DeviceIndex, position: usize) {
        self.positions.entry(device).or_default().push(position);
    }

    pub fn said_it_was_moving(&mut self, serial: Serial) {
        self.records[serial].has_said_it_was_moving = true;
    }

    pub fn arrived(&mut self, serial: Serial) {
        self.records[serial].has_arrived = true;
    }

    /// The device was given it. For a curtain this is when it starts, and it is the starts that have an order.
    pub fn did(&mut self, now: Duration, device: DeviceIndex, serial: Serial) {
        self.records[serial].positions_before = self.positions.get(&device).map_or(0, Vec::len);
        self.records[serial].times_run += 1;
        let Record { asked, times_run, .. } = self.records[serial];
        if device != asked.device {
            self.blame(now, Promise::Truth, serial, "ran on another device");
        }
        if self.same_key(serial).map(|other| self.records[other].times_run).sum::<u32>() == 2 {
            self.blame(now, Promise::AtMostOnce, serial, "ran twice");
        }
        if times_run > 1 {
            return;
        }
        self.check_consent(now, serial);
        self.check_timeliness(now, serial);
        let latest = self.latest_run.entry((asked.hub, device)).or_insert(serial);
        *latest = serial.max(*latest);
        if *latest > serial {
            let what = format!("ran after #{latest}");
            self.blame(now, Promise::InOrder, serial, &what);
        }
    }

    fn check_consent(&mut self, now: Duration, serial: Serial) {
        let Record { asked, is_approved, is_withdrawn, .. } = self.records[serial];
        if is_withdrawn {
            self.blame(now, Promise::Consent, serial, "ran after its call was withdrawn");
        } else if asked.needs_approval && !is_approved {
            self.blame(now, Promise::Consent, serial, "ran without approval");
        } else if asked.needs_approval {
            self.tally.note("Ran after approval");
        }
    }

    fn check_timeliness(&mut self, now: Duration, serial: Serial) {
        let Record { asked, ruled_out_by, .. } = self.records[serial];
        if let Some(answer) = ruled_out_by {
            self.blame(now, Promise::NeverLate, serial, &format!("ran after its caller was told {answer}"));
        } else if now > self.times_out_at(serial) && !asked.is_behind_gateway {
            self.blame(now, Promise::NeverLate, serial, "ran after its timeout");
        }
    }

    /// A hub can answer nobody before `until`, as its callers would notice.
    pub fn excuse(&mut self, hub: Run, until: Duration) {
        self.excused_until.insert(hub, until);
    }

    /// However late the person's last answer is heard, the wait for it counts only up to its limit.
    fn times_out_at(&self, serial: Serial) -> Duration {
        let Record { asked_at, released_at, .. } = self.records[serial];
        let latest_release = asked_at + at_slowest(ms(APPROVAL_PATIENCE + MOST_LAG));
        let released_at = released_at.map_or(latest_release, |at| at.min(latest_release));
        released_at + self.disk_wait(STORE_PATIENCE + MOST_LAG) + at_slowest(self.timeout)
    }

    fn disk_wait(&self, longest: u64) -> Duration {
        if self.allows_for_disk { at_slowest(ms(longest)) } else { Duration::ZERO }
    }

    fn answer_due(&self, serial: Serial) -> Duration {
        let excused_until =
            self.excused_until.get(&self.records[serial].asked.hub).copied().unwrap_or_default();
        // A caller's task takes a moment to go on, and an answer may have yet to be stored.
        let going_on =
            if self.records[serial].asked.waits_for_person { ms(MOST_LAG) } else { Duration::ZERO };
        self.times_out_at(serial)
            .max(excused_until.saturating_add(going_on))
            .saturating_add(self.disk_wait(STORE_PATIENCE))
    }

    /// Looks for callers who are still waiting.
    pub fn check_all_answered(&mut self, now: Duration) {
        for serial in 0..self.records.len() {
            if self.records[serial].outcome.is_none() && now > self.answer_due(serial) {
                self.blame(now, Promise::Answered, serial, "was never answered");
            }
        }
    }

    fn blame(&mut self, now: Duration, promise: Promise, serial: Serial, what: &str) {
        self.broke(now, promise, Some(self.records[serial].asked.device), format!("#{serial} {what}"));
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

//! Gives the [`Checker`] a run of real processes, for `docs/network-evidence.md`.

mod evidence;

use std::{
    collections::{BTreeMap, BTreeSet},
    error::Error,
    time::Duration,
};

use evidence::{Call, Deed, Timed};

use crate::{
    Asked, Checker, DeviceIndex, Promise, Serial,
    checker::Run,
    figures::tables::{grouped, table},
};

const PROMISES: [(&str, Promise); 5] = [
    ("Untrue answers", Promise::Truth),
    ("Ran twice", Promise::AtMostOnce),
    ("Ran late", Promise::NeverLate),
    ("Out of order", Promise::InOrder),
    ("Answered late or never", Promise::Answered),
];

/// Judges a caller's log against the boards' traces, which may be joined in any order.
///
/// `limit` is the hub's timeout, with an allowance for the pipe and the scheduler between it and its caller.
pub fn judge(calls: &str, traces: &str, limit: Duration) -> Result<Checker, Box<dyn Error>> {
    let calls = evidence::read::<Call>(calls).map_err(|error| format!("the calls: {error}"))?;
    let deeds = evidence::read::<Deed>(traces).map_err(|error| format!("the traces: {error}"))?;
    let end = calls.last().ok_or("there are no calls to judge")?.at();

    let mut judge =
        Judge { checker: Checker::new(limit), devices: BTreeMap::new(), unanswered: BTreeSet::new() };
    let mut deeds = deeds.into_iter().peekable();
    for call in calls {
        while let Some(deed) = deeds.next_if(|deed| deed.at() < call.at()) {
            judge.take_deed(deed);
        }
        judge.take_call(call)?;
    }
    for deed in deeds {
        judge.take_deed(deed);
    }
    // The log is complete, so no caller who still waits will be answered.
    judge.checker.check_all_answered(end + limit * 2);
    Ok(judge.checker)
}

struct Judge {
    checker: Checker,
    devices: BTreeMap<String, DeviceIndex>,
    unanswered: BTreeSet<Serial>,
}

impl Judge {
    fn take_call(&mut self, call: Timed<Call>) -> Result<(), Box<dyn Error>> {
        let now = call.at();
        match call.what {
            Call::Asked { serial, hub, device_id } => {
                let device = self.index_of(device_id);
                if self.checker.asked(now, Asked { hub, device, ..Asked::default() }) != serial {
                    return Err(format!("the calls do not count up from 0 at #{serial}").into());
                }
                self.unanswered.insert(serial);
            }
            Call::Told { serial, result } => {
                if !self.was_asked(serial) {
                    return Err(format!("the calls answer #{serial} before they ask it").into());
                }
                self.unanswered.remove(&serial);
                self.checker.told(now, serial, &result.into());
            }
            Call::HubKilled { hub } => {
                self.checker.check_all_answered(now);
                self.checker.excuse(hub, Duration::MAX);
            }
            Call::HubStopped => self.checker.check_all_answered(now),
            Call::HubContinued { hub } => self.restart_timeouts(now, hub),
        }
        Ok(())
    }

    /// A caller cannot tell which of its commands a stopped hub had yet to read.
    fn restart_timeouts(&mut self, now: Duration, hub: Run) {
        for serial in &self.unanswered {
            if self.checker.record(*serial).asked.hub == hub {
                self.checker.released(now, *serial);
            }
        }
    }

    fn take_deed(&mut self, deed: Timed<Deed>) {
        let now = deed.at();
        let Deed { device_id, value: serial } = deed.what;
        let device = self.index_of(device_id);
        if self.was_asked(serial) {
            self.checker.did(now, device, serial);
        } else {
            self.checker.broke(now, Promise::Truth, Some(device), format!("#{serial} ran unasked"));
        }
    }

    fn was_asked(&self, serial: Serial) -> bool {
        (serial as u64) < self.checker.tally.commands
    }

    fn index_of(&mut self, device_id: String) -> DeviceIndex {
        let next = self.devices.len();
        *self.devices.entry(device_id).or_insert(next)
    }
}

/// Each kind of answer with how many of those commands ran, and then the violations.
pub fn verdict_tables(checker: &Checker) -> String {
    #[derive(Default)]
    struct Count {
        commands: u64,
        ran: u64,
    }

    let mut all = Count::default();
    let mut by_answer: BTreeMap<String, Count> = BTreeMap::new();
    for serial in 0..checker.tally.commands as Serial {
        let record = checker.record(serial);
        let answer = match (record.outcome, record.code) {
            (None, _) => "None".to_owned(),
            (Some(outcome), None) => format!("`{outcome}`"),
            (Some(outcome), Some(code)) => {
                let code = serde_json::json!(code);
                let caveat = if record.ruled_out_by.is_none() { ", `may_still_run`" } else { "" };
                format!("`{outcome}`, code `{}`{caveat}", code.as_str().unwrap_or_default())
            }
        };
        for count in [&mut all, by_answer.entry(answer).or_default()] {
            count.commands += 1;
            count.ran += u64::from(record.times_run > 0);
        }
    }
    let mut answers = Vec::new();
    for (answer, count) in by_answer.into_iter().chain([("All".to_owned(), all)]) {
        answers.push(vec![answer, grouped(count.commands), grouped(count.ran)]);
    }
    let violations = PROMISES.map(|(head, it)| vec![head.to_owned(), grouped(checker.tally.broken(it))]);
    format!(
        "{}\n{}",
        table(&["Answer", "Commands", "Of those, ran"], answers),
        table(&["Violation", "Count"], violations)
    )
}

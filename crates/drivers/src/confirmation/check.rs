//! Weighing what is heard after one command was sent.

use std::collections::BTreeMap;

use harmony_home::State;
use harmony_link::{JobEnd, Millis};
use serde_json::Value;

use super::{
    Fields, MessageId, Report, Sent, UNDELIVERED,
    held::HeldCommands,
    inquiry::{Inquiry, WORD_STANDS_FOR, wait_for_receipt},
    motions::Motions,
    travel::Travel,
};

pub(super) struct Check {
    pub inquiry: Inquiry,
    sent: Sent,
    /// No earlier command was held when it was sent.
    is_alone: bool,
    /// Until it comes, an answer would not count.
    awaits_receipt: bool,
    has_failed: bool,
    /// The device's latest answers that count.
    answers: State,
    answered: Fields,
    /// One of those answers differed from the one before.
    has_moved: bool,
    /// How often the gateway has said what was wanted of each field that only it speaks for.
    gateway_reports: BTreeMap<String, u32>,
    gateway_showed_change: bool,
}

impl Check {
    pub fn new(now: Millis, give_up_at: Millis, sent: Sent, askable: &Fields, is_alone: bool) -> Self {
        let fields = sent.fields();
        let wait = if sent.has_receipt || fields.is_disjoint(askable) {
            wait_for_receipt(now, give_up_at)
        } else if sent.is_blind {
            WORD_STANDS_FOR
        } else {
            0
        };
        let mut inquiry = Inquiry::new(fields, askable, sent.id + 1, now + wait);
        if is_alone {
            inquiry.await_answer(now, &sent.asked_with_it);
        }
        Self {
            inquiry,
            awaits_receipt: sent.has_receipt,
            sent,
            is_alone,
            has_failed: false,
            answers: State::new(),
            answered: Fields::new(),
            has_moved: false,
            gateway_reports: BTreeMap::new(),
            gateway_showed_change: false,
        }
    }

    pub fn wanted(&self) -> &State {
        &self.sent.wanted
    }

    pub fn on_failed(&mut self) {
        self.has_failed = true;
    }

    /// A command has left the gateway, this one or an earlier, so the device may have changed since it answered.
    pub fn on_released(&mut self, now: Millis, command: MessageId, next_question: MessageId) {
        self.awaits_receipt &= command != self.sent.id;
        let is_the_only = self.is_alone && command == self.sent.id;
        if is_the_only && !self.sent.has_receipt {
            // Every question so far was behind it.
            return;
        }
        let kept = if is_the_only { self.sent.asked_with_it.clone() } else { Fields::new() };
        self.start_over(now, next_question);
        self.inquiry.await_answer(now, &kept);
    }

    pub fn start_over(&mut self, now: Millis, next_question: MessageId) {
        self.inquiry.start_over(now, next_question);
        self.answers.clear();
        self.answered.clear();
    }

    pub fn on_answer(&mut self, now: Millis, question: MessageId, fields: &Fields, state: &State) {
        let came_with_command = self.is_alone && question == self.sent.id;
        if !came_with_command && !self.inquiry.counts(question) {
            return;
        }
        let wanted = &self.sent.wanted;
        self.inquiry.take_answer(now, fields, |field| state.get(field) == wanted.get(field));
        self.answered.extend(fields.iter().cloned());
        for (field, value) in state {
            let former = self.answers.insert(field.clone(), value.clone());
            self.has_moved |= wanted.contains_key(field) && former.is_some_and(|former| former != *value);
        }
    }

    pub fn on_report(&mut self, now: Millis, report: &Report) {
        for (field, wanted) in &self.sent.wanted {
            if !report.changed.contains(field) && !report.unseen.contains(field) {
                continue;
            }
            let is_wanted = report.state.get(field) == Some(wanted);
            if is_wanted && !self.awaits_receipt {
                self.inquiry.ask_at(now);
            } else if !is_wanted && report.changed.contains(field) {
                self.inquiry.unsettle(field);
            }
        }
        self.weigh_gateway_word(now, report);
    }

    fn weigh_gateway_word(&mut self, now: Millis, report: &Report) {
        let wanted = &self.sent.wanted;
        let has_changed = wanted.keys().any(|field| report.changed.contains(field));
        let is_news = has_changed || wanted.keys().any(|field| report.unseen.contains(field));
        let is_repeat = report.is_restated && !self.sent.ignores_repeats;
        let fields = self.inquiry.gateway_fields().clone();
        let is_denied =
            |field: &String| report.state.get(field).is_some_and(|shown| Some(shown) != wanted.get(field));
        if !(is_news || is_repeat) || fields.iter().any(is_denied) {
            return;
        }
        let mut is_said_too_seldom = false;
        // Without a cache, each of several settings may come in a message of its own.
        for field in fields.iter().filter(|field| report.state.contains_key(*field)) {
            self.gateway_showed_change |= has_changed;
            let count = self.gateway_reports.entry(field.clone()).or_default();
            *count += 1;
            if *count < self.sent.reports_needed {
                is_said_too_seldom = true;
            } else if self.gateway_showed_change || !self.sent.needs_change {
                self.inquiry.on_gateway_word(now, [field].into_iter());
            }
        }
        if is_said_too_seldom {
            self.inquiry.ask_again_soon(now);
        }
    }

    /// Whether every part that has yet to hold is being approached, and for this command's sake.
    pub fn is_under_way(&self, now: Millis, travel: &Travel, motions: [&Motions; 2]) -> bool {
        let is_approached = |field: &String| {
            let Some(goal) = self.sent.wanted.get(field).and_then(Value::as_f64) else { return false };
            travel.ongoing_move(now, field, self.inquiry.device_fields().contains(field)).is_some_and(
                |step| {
                    step.nears(goal) && !motions.iter().any(|motions| motions.has_other_cause(&step, goal))
                },
            )
        };
        let unsettled = self.inquiry.unsettled();
        !self.has_failed && !unsettled.is_empty() && unsettled.iter().all(is_approached)
    }

    pub fn verdict(
        &self,
        now: Millis,
        is_out_of_time: bool,
        held: &HeldCommands,
        motions: &Motions,
    ) -> Option<JobEnd> {
        // A frame can arrive although its acknowledgement is lost. Then the device has changed.
        let is_delivered = !self.has_failed || (self.device_has_changed() && !self.sent.is_blind);
        let could_be_undone = motions.could_undo(&self.sent.wanted);
        if held.is_empty() && !could_be_undone && is_delivered && self.inquiry.is_complete(now) {
            let state = self.sent.wanted.clone();
            return Some(if self.sent.is_blind {
                JobEnd::DoneSaysGateway(state)
            } else {
                self.inquiry.done(state)
            });
        }
        let has_answered = self.inquiry.device_fields().is_subset(&self.answered);
        if self.has_failed && (has_answered || is_out_of_time) {
            return Some(JobEnd::MayStillRun(UNDELIVERED.to_owned()));
        }
        is_out_of_time.then(|| self.doubt(held, could_be_undone))
    }

    fn device_has_changed(&self) -> bool {
        self.inquiry.device_fields().iter().any(|field| {
            self.sent.before.get(field).is_some_and(|before| Some(before) != self.sent.wanted.get(field))
        })
    }

    /// A field that the device last gave with another value than the wanted one.
    fn other_answer(&self) -> Option<(&String, &Value)> {
        self.answers.iter().find(|(field, value)| self.sent.wanted.get(*field).is_some_and(|it| it != *value))
    }

    pub fn is_still_changing(&self) -> bool {
        self.has_moved && self.other_answer().is_some()
    }

    fn doubt(&self, held: &HeldCommands, could_be_undone: bool) -> JobEnd {
        if held.oldest().is_some_and(|oldest| oldest != self.sent.id) {
            return JobEnd::MayStillRun(
                "its gateway may still hold an earlier command, which could undo this one".to_owned(),
            );
        }
        let other = self.other_answer();
        let mut answered = self.answered.intersection(self.inquiry.device_fields());
        let invalid = answered.find(|field| !self.answers.contains_key(*field));
        if let Some(field) = invalid.filter(|_| other.is_none()) {
            return JobEnd::MayStillRun(format!("when asked, it gave no valid {field}"));
        }
        let cause = match other {
            Some((field, value)) => format!("when asked, it gave its {field} as {value}"),
            None if could_be_undone => {
                "it may still be carrying out an earlier command, which would undo this one".to_owned()
            }
            None if self.inquiry.device_fields().is_empty() => {
                "it did not report that state in time".to_owned()
            }
            None if self.sent.may_act_later => "it did not answer in time, and may be asleep".to_owned(),
            None => "it did not answer in time".to_owned(),
        };
        let may_go_on = self.sent.may_act_later || self.sent.motion_time > 0 || self.has_moved;
        let is_over = self.sent.has_receipt && held.is_empty() && other.is_some() && !may_go_on;
        if is_over { JobEnd::Unconfirmed(cause) } else { JobEnd::MayStillRun(cause) }
    }

    /// What the gateway showed of these was doubted, and may have been true.
    pub fn fields_to_refresh(&self) -> Fields {
        let mut fields = self.inquiry.device_fields() - self.inquiry.awaited();
        fields.retain(|field| self.answers.get(field) != self.sent.wanted.get(field));
        fields
    }
}

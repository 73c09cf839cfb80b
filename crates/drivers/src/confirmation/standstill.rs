//! Weighing what is heard after a `stop`: it has no state to reach, only one to keep.

use harmony_home::State;
use harmony_link::{JobEnd, Millis};
use serde_json::Value;

use super::{
    Fields, MessageId, Sent, UNDELIVERED,
    held::HeldCommands,
    inquiry::{Inquiry, wait_for_receipt},
};

/// The least time between two equal answers that shows a standstill.
const STILL_FOR: Millis = 1000;
/// For a device that cannot be asked: how long no other place may follow the one that it reported.
const SILENT_FOR: Millis = 2000;
/// It is asked meanwhile too, so that a motor that coasts does not cost the whole time again.
const ASK_EVERY: Millis = 350;

pub(super) struct Standstill {
    pub inquiry: Inquiry,
    has_place: bool,
    is_askable: bool,
    has_failed: bool,
    has_moved: bool,
    /// Null for a field that has no valid value.
    answers: State,
    /// Since when it has given no other place.
    since: Option<Millis>,
    /// The first question that was put late enough. An earlier one may only have been answered late.
    proving_question: Option<MessageId>,
}

impl Standstill {
    pub fn new(now: Millis, give_up_at: Millis, sent: &Sent, askable: &Fields) -> Self {
        let fields = &sent.travelling & askable;
        let wait = if sent.has_receipt { wait_for_receipt(now, give_up_at) } else { 0 };
        Self {
            has_place: !sent.travelling.is_empty(),
            is_askable: !fields.is_empty(),
            inquiry: Inquiry::new(fields, askable, sent.id + 1, now + wait),
            has_failed: false,
            has_moved: false,
            answers: State::new(),
            since: None,
            proving_question: None,
        }
    }

    pub fn on_failed(&mut self) {
        self.has_failed = true;
    }

    /// A command has left the gateway, and may have set the motor going.
    pub fn start_over(&mut self, now: Millis, next_question: MessageId) {
        self.inquiry.start_over(now, next_question);
        self.answers.clear();
        self.since = None;
        self.proving_question = None;
    }

    /// It has given a new place.
    pub fn on_moved(&mut self, now: Millis) {
        self.has_moved |= self.since.is_some();
        self.restart_clock(now);
    }

    fn restart_clock(&mut self, now: Millis) {
        self.since = Some(now);
        self.proving_question = None;
        for field in self.inquiry.device_fields().clone() {
            self.inquiry.unsettle(&field);
        }
    }

    /// `stirs_by` is when a running motor would have given another place.
    fn proves_from(&self, stirs_by: Millis) -> Option<Millis> {
        let has_all = self.inquiry.device_fields().iter().all(|field| self.answers.contains_key(field));
        Some((self.since.filter(|_| has_all)? + STILL_FOR).max(stirs_by))
    }

    pub fn on_asked(&mut self, now: Millis, question: MessageId, stirs_by: Millis) {
        if self.proves_from(stirs_by).is_some_and(|at| now >= at) {
            self.proving_question.get_or_insert(question);
        }
    }

    pub fn on_answer(
        &mut self,
        now: Millis,
        question: MessageId,
        fields: &Fields,
        state: &State,
        stirs_by: Millis,
    ) {
        if !self.inquiry.counts(question) {
            return;
        }
        for field in fields & self.inquiry.device_fields() {
            let place = state.get(&field).cloned().unwrap_or(Value::Null);
            match self.answers.insert(field, place.clone()) {
                Some(former) if former == place => {}
                Some(_) => self.on_moved(now),
                None => self.restart_clock(now),
            }
        }
        let is_proof = self.proving_question.is_some_and(|first| question >= first);
        self.inquiry.take_answer(now, fields, |_| is_proof);
        if let Some(at) = self.proves_from(stirs_by).filter(|_| !fields.is_empty()) {
            self.inquiry.ask_at(at.clamp(now, now + ASK_EVERY));
        }
    }

    pub fn word_stands_at(&self) -> Option<Millis> {
        self.since.filter(|_| !self.is_askable).map(|since| since + SILENT_FOR)
    }

    pub fn verdict(&self, now: Millis, is_out_of_time: bool, held: &HeldCommands) -> Option<JobEnd> {
        let has_valid_place = self.answers.values().any(|place| !place.is_null());
        let cause = if self.has_failed {
            UNDELIVERED
        } else if !self.has_place {
            "it has no position, so nothing shows whether it stands still"
        } else if self.word_stands_at().is_some_and(|at| now >= at) {
            return Some(JobEnd::DoneSaysGateway(State::new()));
        } else if self.is_askable && held.is_empty() && self.inquiry.is_complete(now) {
            if has_valid_place {
                return Some(JobEnd::Done(State::new()));
            }
            "when asked, it gave no valid position"
        } else if !is_out_of_time {
            return None;
        } else if self.has_moved {
            "it went on moving"
        } else if self.since.is_some() {
            "it was not seen to stand still for long enough"
        } else if self.is_askable {
            "it did not answer in time"
        } else {
            "it did not report where it stopped"
        };
        Some(JobEnd::MayStillRun(cause.to_owned()))
    }
}

//! Asking for some fields until each is settled, more and more seldom.

use harmony_home::State;
use harmony_link::{JobEnd, Millis};

use super::{Fields, MessageId};

/// After an answer that settled nothing, as in the middle of a fade.
const FIRST_PAUSE: Millis = 50;
const LONGEST_PAUSE: Millis = 1000;
/// For an answer. It doubles without limit, since questions to a silent device pile up in the gateway.
const FIRST_PATIENCE: Millis = 700;
/// How long the gateway's word must stand, so that a correction or an error can follow it.
pub(super) const WORD_STANDS_FOR: Millis = 250;

/// A receipt that takes longer may be lost, so the device is asked without it.
const LONGEST_WAIT_FOR_RECEIPT: Millis = 1000;

pub(super) fn wait_for_receipt(now: Millis, give_up_at: Millis) -> Millis {
    (give_up_at.saturating_sub(now) / 2).min(LONGEST_WAIT_FOR_RECEIPT)
}

pub(super) struct Inquiry {
    /// The fields that the device itself answers for.
    from_device: Fields,
    from_gateway: Fields,
    unsettled: Fields,
    /// Asked for by a question that counts, and not answered yet.
    awaited: Fields,
    /// Answers to earlier questions do not count.
    first_question: MessageId,
    ask_at: Millis,
    /// What is awaited is taken to be lost at this time.
    lost_at: Millis,
    pause: Millis,
    patience: Millis,
    word_stands_at: Millis,
}

impl Inquiry {
    pub fn new(fields: Fields, askable: &Fields, first_question: MessageId, ask_at: Millis) -> Self {
        Self {
            from_device: &fields & askable,
            from_gateway: &fields - askable,
            unsettled: fields,
            awaited: Fields::new(),
            first_question,
            ask_at,
            lost_at: 0,
            pause: FIRST_PAUSE,
            patience: FIRST_PATIENCE,
            word_stands_at: 0,
        }
    }

    pub fn device_fields(&self) -> &Fields {
        &self.from_device
    }

    pub fn gateway_fields(&self) -> &Fields {
        &self.from_gateway
    }

    pub fn awaited(&self) -> &Fields {
        &self.awaited
    }

    pub fn unsettled(&self) -> &Fields {
        &self.unsettled
    }

    pub fn counts(&self, question: MessageId) -> bool {
        question >= self.first_question
    }

    /// The fields to ask for now, which are then awaited.
    pub fn take_due(&mut self, now: Millis) -> Fields {
        if !self.awaited.is_empty() && now >= self.lost_at {
            self.awaited.clear();
            self.patience = self.patience.saturating_mul(2);
        }
        if now < self.ask_at {
            return Fields::new();
        }
        let due = &self.unsettled - &self.awaited;
        self.await_answer(now, &due);
        due
    }

    pub fn await_answer(&mut self, now: Millis, fields: &Fields) {
        if !fields.is_empty() {
            self.awaited.extend(fields.iter().cloned());
            self.lost_at = now.saturating_add(self.patience).max(self.ask_at);
        }
    }

    pub fn ask_at(&mut self, at: Millis) {
        self.ask_at = at;
    }

    pub fn ask_again_soon(&mut self, now: Millis) {
        self.awaited.clear();
        self.pause_asking(now);
    }

    fn pause_asking(&mut self, now: Millis) {
        self.ask_at = now + self.pause;
        self.pause = (self.pause * 3 / 2).min(LONGEST_PAUSE);
    }

    /// Discards what the device has answered, and the questions under way.
    pub fn start_over(&mut self, now: Millis, first_question: MessageId) {
        self.first_question = first_question;
        self.unsettled.extend(self.from_device.iter().cloned());
        self.awaited.clear();
        self.ask_at = now;
    }

    /// `settles` says whether a field's answer is the one that is waited for.
    pub fn on_answer(
        &mut self,
        now: Millis,
        question: MessageId,
        fields: &Fields,
        settles: impl Fn(&str) -> bool,
    ) {
        if self.counts(question) {
            self.take_answer(now, fields, settles);
        }
    }

    /// An answer for no fields is one that could not be read yet.
    pub fn take_answer(&mut self, now: Millis, fields: &Fields, settles: impl Fn(&str) -> bool) {
        if fields.is_empty() {
            return self.ask_again_soon(now);
        }
        let mut is_disappointing = false;
        for field in fields.intersection(&self.from_device) {
            self.awaited.remove(field);
            if settles(field) {
                self.unsettled.remove(field);
            } else {
                self.unsettled.insert(field.clone());
                is_disappointing = true;
            }
        }
        if is_disappointing {
            self.pause_asking(now);
        }
    }

    pub fn on_gateway_word<'a>(&mut self, now: Millis, fields: impl Iterator<Item = &'a String>) {
        for field in fields.filter(|field| self.from_gateway.contains(*field)) {
            self.awaited.remove(field);
            if self.unsettled.remove(field) {
                self.word_stands_at = now + WORD_STANDS_FOR;
            }
        }
    }

    pub fn unsettle(&mut self, field: &str) {
        self.unsettled.insert(field.to_owned());
    }

    /// Waits no longer for fields that the device turns out not to have.
    pub fn leave_out(&mut self, fields: &Fields) {
        self.from_device = &self.from_device - fields;
        self.unsettled = &self.unsettled - fields;
        self.awaited = &self.awaited - fields;
    }

    pub fn has_settled(&self, fields: &Fields) -> bool {
        self.unsettled.is_disjoint(fields)
    }

    pub fn is_complete(&self, now: Millis) -> bool {
        self.unsettled.is_empty() && now >= self.word_stands_at
    }

    pub fn done(&self, state: State) -> JobEnd {
        if self.from_gateway.is_empty() { JobEnd::Done(state) } else { JobEnd::DoneSaysGateway(state) }
    }

    pub fn next_moment(&self, now: Millis) -> Option<Millis> {
        [self.ask_at, self.lost_at, self.word_stands_at].into_iter().filter(|at| *at > now).min()
    }
}

//! What a [`Confirmer`] makes of each receipt, failure, answer and report.

use harmony_home::State;
use harmony_link::Millis;

use super::{Confirmer, Fields, Job, MessageId, Phase, Report, Sent};

impl Confirmer {
    /// The gateway has finished with this command, well or badly.
    pub fn on_receipt(&mut self, now: Millis, command: MessageId) {
        let released = self.held.release(command);
        self.on_released(now, released);
    }

    /// The gateway could not deliver a command, and does not say which.
    pub fn on_command_failed(&mut self, now: Millis) {
        let released = self.held.release_failed();
        match self.job.as_mut().map(|job| &mut job.phase).filter(|_| self.held.is_empty()) {
            Some(Phase::Checking(check)) => check.on_failed(),
            Some(Phase::Stopping(standstill)) => standstill.on_failed(),
            _ => {}
        }
        self.on_released(now, released);
    }

    /// A question went unanswered. If `is_in_order`, the oldest command was out of the way by then.
    pub fn on_question_failed(&mut self, now: Millis, is_in_order: bool) {
        if let Some(oldest) = self.held.oldest().filter(|_| is_in_order) {
            self.on_receipt(now, oldest);
        }
        if let Some(inquiry) = self.inquiry() {
            inquiry.ask_again_soon(now);
        }
    }

    /// The device has said that it has no such attributes.
    pub fn on_unsupported(&mut self, fields: &Fields) {
        let Some(job) = &mut self.job else { return };
        job.askable = &job.askable - fields;
        // A command that wants them has to go on waiting.
        if !matches!(job.phase, Phase::Checking(_) | Phase::Preparing { .. })
            && let Some(inquiry) = self.inquiry()
        {
            inquiry.leave_out(fields);
        }
    }

    /// The device's own answer. It settles `fields`, although `state` may lack those that have no value.
    pub fn on_answer(&mut self, now: Millis, question: MessageId, fields: &Fields, state: &State) {
        let released = self.held.release_answered(question);
        self.on_released(now, released);
        self.on_own_word(now, state);
        let stirs_by = self.stirs_by();
        match self.job.as_mut().map(|job| &mut job.phase) {
            Some(Phase::Checking(check)) => check.on_answer(now, question, fields, state),
            Some(Phase::Stopping(standstill)) => standstill.on_answer(now, question, fields, state, stirs_by),
            Some(Phase::Querying(inquiry) | Phase::Preparing { inquiry, .. }) => {
                inquiry.on_answer(now, question, fields, |_| true);
            }
            None => {}
        }
    }

    pub fn on_report(&mut self, now: Millis, report: &Report) {
        let places = self.places_given(report);
        let released = self.held.release_shown(report);
        self.on_released(now, released);
        self.on_own_word(now, &places);
        match self.job.as_mut().map(|job| &mut job.phase) {
            Some(Phase::Checking(check)) => check.on_report(now, report),
            Some(Phase::Stopping(standstill)) if !places.is_empty() => standstill.on_moved(now),
            Some(Phase::Querying(inquiry) | Phase::Preparing { inquiry, .. }) => {
                let asked = inquiry.gateway_fields() | inquiry.device_fields();
                let has_news = !asked.is_disjoint(&report.changed) || !asked.is_disjoint(&report.unseen);
                inquiry.on_gateway_word(now, report.state.keys().filter(|_| has_news || report.is_restated));
            }
            Some(Phase::Stopping(_)) | None => {}
        }
    }

    /// The places in a report that only the device can have given: new ones, which no command hoped for.
    fn places_given(&self, report: &Report) -> State {
        let mut places = State::new();
        for field in self.travel.fields() {
            let Some(value) = report.state.get(field) else { continue };
            let may_be_hope = self.held.wants(field, value)
                || self.motions.may_be_hope(field, value)
                || self.unasked_motions.has_goal(field, value);
            if !may_be_hope && report.changed.contains(field) {
                places.insert(field.clone(), value.clone());
            }
        }
        places
    }

    fn on_own_word(&mut self, now: Millis, state: &State) {
        for step in self.travel.on_places(now, state) {
            self.motions.on_move(&step);
            self.unasked_motions.on_move(&step);
        }
        if !state.is_empty() {
            self.motions.on_answer(now, state);
        }
    }

    fn on_released(&mut self, now: Millis, released: Vec<Sent>) {
        for sent in released {
            self.travel.on_released(now, &sent);
            if sent.motion_time > 0 && !sent.is_stop {
                self.motions.add(sent.wanted.clone(), now + sent.motion_time);
            }
            match &mut self.job {
                Some(Job { phase: Phase::Checking(check), .. }) => {
                    check.on_released(now, sent.id, self.last_id + 1);
                }
                Some(Job { phase: Phase::Stopping(standstill), .. }) => {
                    standstill.start_over(now, self.last_id + 1)
                }
                // It has just run, if at all, so what was answered before is out of date.
                Some(Job { phase: Phase::Preparing { inquiry, .. } | Phase::Querying(inquiry), .. }) => {
                    inquiry.start_over(now, self.last_id + 1);
                }
                None => self.to_refresh.extend(sent.fields()),
            }
        }
    }
}

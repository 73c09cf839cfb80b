//! Calls that wait for a person. Nothing of such a call leaves until all its questions are over
//! and its caller, who may have gone meanwhile, has said to go on.

use harmony_home::{Code, Failure};
use harmony_link::{Millis, Outcome, Safeguard};

use super::{
    CallId, Dispatcher, Effect, MOST_LAG, StepId,
    open_call::{Phase, Stage},
    sending::waited_too_long,
};
use crate::{APPROVAL_PATIENCE, Decision, Question};

/// After a yes, the time left for the call's other questions. A door must open while its person is there.
const PATIENCE_AFTER_YES: Millis = 15_000;
const REVIEW_EVERY: Millis = 1000;
/// An answer that is read after a longer standstill of the hub could be as old as that.
const OLDEST_ANSWER: Millis = 4000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Withdrawal {
    /// The caller has taken it back or gone, or the hub is stopping.
    NotWanted,
    TokenRevoked,
    /// Nobody was ever to be told how it ended, so its key is free again.
    Abandoned,
}

impl Dispatcher {
    pub(super) fn hold(&mut self, now: Millis, id: CallId, questions_end: Millis) {
        if let Some(call) = self.calls.get_mut(&id) {
            call.send_by = now + OLDEST_ANSWER;
        }
        self.enter(id, Phase::Held { questions_end, review_at: now + REVIEW_EVERY });
    }

    pub(super) fn review_hold(&mut self, now: Millis, id: CallId, questions_end: Millis) {
        if now >= self.calls[&id].send_by && !self.safeguards.lacks(Safeguard::Staleness) {
            self.refuse_unsent(now, id, &waited_too_long());
        } else if now >= questions_end {
            self.expire_questions(now, id);
        } else {
            self.hold(now, id, questions_end);
        }
    }

    pub fn is_held(&self, call: CallId) -> bool {
        self.calls.get(&call).is_some_and(|call| call.is_held())
    }

    /// The call's open questions, each with the index of its step.
    pub fn questions(&self, id: CallId) -> Vec<(usize, Question)> {
        let Some(call) = self.calls.get(&id).filter(|call| call.asking > 0) else { return Vec::new() };
        (0..call.steps.len()).filter_map(|index| Some((index, call.question(index)?))).collect()
    }

    /// An answer to a question that is over changes nothing.
    pub fn decide(&mut self, now: Millis, step: StepId, decision: Decision) {
        self.advance(now);
        self.close_question(now, step, decision);
    }

    fn close_question(&mut self, now: Millis, step: StepId, decision: Decision) {
        let Some(call) = self.calls.get_mut(&step.call) else { return };
        if !matches!(call.stages[step.index], Stage::Asking) {
            return;
        }
        if decision == Decision::Withdrawn {
            return self.withdraw(now, step.call, Withdrawal::NotWanted);
        }
        match decision.objection(&call.steps[step.index].device_id) {
            Some(objection) if !self.safeguards.lacks(Safeguard::Approval) => {
                self.end_step(now, step, Outcome::Refused(objection));
            }
            _ => {
                call.stages[step.index] = Stage::Unsent;
                let questions_end = (call.accepted_at + APPROVAL_PATIENCE).min(now + PATIENCE_AFTER_YES);
                self.hold(now, step.call, questions_end);
                self.on_question_over(step);
            }
        }
    }

    pub(super) fn on_question_over(&mut self, step: StepId) {
        let Some(call) = self.calls.get_mut(&step.call) else { return };
        call.asking -= 1;
        self.effects.push(Effect::QuestionOver(step));
        if call.asking == 0 {
            self.effects.push(Effect::Decided(step.call));
        }
        self.load_of(step.call).questions -= 1;
    }

    fn expire_questions(&mut self, now: Millis, id: CallId) {
        for index in self.calls[&id].indices(|stage| matches!(stage, Stage::Asking)) {
            self.close_question(now, StepId { call: id, index }, Decision::Expired);
        }
    }

    /// Lets a call go on after [`Effect::Decided`].
    pub fn proceed(&mut self, now: Millis, id: CallId) {
        self.advance(now);
        let Some(call) = self.calls.get(&id).filter(|call| call.asking == 0) else { return };
        let Phase::Held { questions_end, .. } = call.phase else { return };
        if now >= questions_end + MOST_LAG && call.unended > 0 && !self.safeguards.lacks(Safeguard::Staleness)
        {
            self.refuse_unsent(now, id, &waited_too_long());
        } else {
            self.start(now, id);
        }
    }

    /// Ends a call that is held, so that nothing of it starts. Any other call goes on.
    pub fn withdraw(&mut self, now: Millis, id: CallId, withdrawal: Withdrawal) {
        let Some(call) = self.calls.get_mut(&id).filter(|call| call.is_held()) else { return };
        if withdrawal == Withdrawal::Abandoned
            && let Some(key) = call.key.take()
        {
            self.keys.release(call.caller.identity(), &key);
        }
        let stopped = if self.safeguards.lacks(Safeguard::Withdrawal) {
            call.indices(|stage| matches!(stage, Stage::Asking))
        } else {
            call.unsent()
        };
        for index in stopped {
            let device_id = &self.calls[&id].steps[index].device_id;
            let revoked = || Failure::new(Code::Forbidden, "This token has been revoked, so nothing ran.");
            let withdrawn =
                Decision::Withdrawn.objection(device_id).filter(|_| withdrawal != Withdrawal::TokenRevoked);
            self.end_step(
                now,
                StepId { call: id, index },
                Outcome::Refused(withdrawn.unwrap_or_else(revoked)),
            );
        }
        self.proceed(now, id);
    }

    /// Refuses new calls from now on, and withdraws those that are held.
    pub fn close(&mut self, now: Millis) {
        self.is_closed = true;
        let held = self.calls.iter().filter(|(_, call)| matches!(call.phase, Phase::Held { .. }));
        for id in held.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.withdraw(now, id, Withdrawal::NotWanted);
        }
    }
}

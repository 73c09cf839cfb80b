//! One command, from its first service call to its verdict. It does no I/O, and is told the time.
//!
//! A call's success proves nothing: only the entity's own change is the device's word.

use std::sync::Arc;

use harmony_home::{State, quoted};
use harmony_link::{JobEnd, Millis};

use super::{
    doubts::{Doubt, Doubts},
    entity::{Context, Entity},
    expectation::{Expectation, has_shifted},
    messages::{Answer, Call, context_of},
    orders::Orders,
    profile::Status,
};

/// How long a state that is only Home Assistant's word must stand, in case the device corrects it.
const SETTLING: Millis = 250;
/// How long a cover that does not say when it moves must keep its place to be at rest.
const STANDSTILL: Millis = 1200;
/// A verdict leaves this long before the deadline, or an eighth of the time if that is less.
const LONGEST_MARGIN: Millis = 200;

#[derive(Debug)]
pub(super) struct Errand {
    orders: Orders,
    status: Status,
    before: Arc<Entity>,
    give_up_at: Millis,
    /// The id of the call that Home Assistant is running.
    unanswered: Option<u64>,
    /// Of the calls that it has taken.
    contexts: Vec<String>,
    /// The context of the last change that met a part of the goal.
    advanced_by: Option<Context>,
    met_since: Option<Millis>,
    fault: Option<&'static str>,
    motion: Motion,
}

#[derive(Debug, Default)]
struct Motion {
    /// It was on its way for an earlier command, so going on proves nothing.
    is_coasting: bool,
    has_set_off: bool,
    is_under_way: bool,
    /// It has said that it is opening or closing, so it will say when it stops.
    was_announced: bool,
}

impl Errand {
    /// `was_shifting` is whether a cover has changed its place in the last moments.
    pub fn new(
        now: Millis,
        deadline: Millis,
        orders: Orders,
        status: Status,
        before: Arc<Entity>,
        was_shifting: bool,
    ) -> Self {
        let margin = (deadline.saturating_sub(now) / 8).min(LONGEST_MARGIN);
        let was_announced = before.is_moving();
        Self {
            orders,
            status,
            before,
            give_up_at: deadline - margin,
            unanswered: None,
            contexts: Vec::new(),
            advanced_by: None,
            met_since: None,
            fault: None,
            motion: Motion { is_coasting: was_announced || was_shifting, was_announced, ..Motion::default() },
        }
    }

    /// The call to send now, whose id goes to [`Self::note_sent`].
    pub fn next_call(&mut self, now: Millis) -> Option<Call> {
        let may_send = self.unanswered.is_none() && (now < self.give_up_at || !self.has_sent());
        if may_send { self.orders.calls.pop_front() } else { None }
    }

    pub fn note_sent(&mut self, id: u64) {
        self.unanswered = Some(id);
    }

    pub fn awaits(&self, id: u64) -> bool {
        self.unanswered == Some(id)
    }

    pub fn has_sent(&self) -> bool {
        self.unanswered.is_some() || !self.contexts.is_empty()
    }

    pub fn has_sent_all(&self) -> bool {
        self.has_sent() && self.orders.calls.is_empty()
    }

    pub fn is_under_way(&self) -> bool {
        self.motion.is_under_way
    }

    /// Gives the verdict if the answer is an error.
    pub fn take_answer(&mut self, answer: Answer) -> Option<JobEnd> {
        self.unanswered = None;
        let refusal = match answer {
            Ok(result) => {
                self.contexts.push(context_of(&result).unwrap_or_default());
                return None;
            }
            Err(refusal) => refusal,
        };
        let said = quoted(refusal.message.trim_start_matches("Validation error: "));
        if !refusal.came_first() {
            // It may have timed out on a device that has the command.
            self.contexts.push(String::new());
            return Some(JobEnd::MayStillRun(format!("Home Assistant failed with {said}")));
        }
        Some(match (self.contexts.is_empty(), refusal.is_unauthorized()) {
            (true, true) => {
                JobEnd::Failed("the token's user may not command it in Home Assistant".to_owned())
            }
            (true, false) => JobEnd::Failed(format!("Home Assistant says {said}")),
            (false, _) => {
                JobEnd::MayStillRun(format!("Home Assistant took a part of it, and then said {said}"))
            }
        })
    }

    /// True if it shows the device on its way. `is_explained` means that an earlier command accounts for it.
    pub fn take_change(
        &mut self,
        old: &Entity,
        new: &Entity,
        is_explained: bool,
        doubts: &mut Doubts,
    ) -> bool {
        let goal = &self.orders.goal;
        if !goal.is_met(new, &self.before) || has_shifted(old, new) {
            self.met_since = None;
        }
        if !self.has_sent() {
            return false;
        }
        // What it shows on coming back is news, but of no command.
        if !old.is_available() {
            self.advanced_by = None;
        } else if goal.is_advanced(old, new, &self.before) {
            self.advanced_by = Some(new.context.clone());
            if !is_explained && !new.is_assumed() {
                doubts.overtake_all();
            }
        }
        self.fault = self.status.fault_of(new).filter(|_| self.fault.is_some() || old.state != new.state);

        let motion = &mut self.motion;
        let approach = goal.is_approached(old, new);
        let has_halted = old.is_moving() && !new.is_moving();
        let has_turned = old.is_moving() && new.is_moving() && old.state != new.state;
        motion.was_announced |= new.is_moving();
        motion.is_coasting =
            is_explained || (motion.is_coasting && !has_halted && !has_turned && approach != Some(false));
        let is_own = approach == Some(true) && !has_halted && !motion.is_coasting && !new.is_assumed();
        if is_own {
            doubts.overtake_all();
        }
        motion.has_set_off |= is_own;
        motion.is_under_way =
            is_own || (motion.is_under_way && approach.is_none() && !has_halted && new.is_available());
        is_own
    }

    /// `members` are a group's, each `None` if it is gone.
    pub fn judge(
        &mut self,
        now: Millis,
        entity: &Entity,
        members: &[Option<&Entity>],
        doubts: &Doubts,
    ) -> Option<JobEnd> {
        let goal = &self.orders.goal;
        let is_answered = self.has_sent_all() && self.unanswered.is_none();
        if let Some(fault) = self.fault.filter(|_| is_answered) {
            return Some(JobEnd::Unconfirmed(fault.to_owned()));
        }
        let has_followed = |member: &Option<&Entity>| {
            member.is_some_and(|it| goal.0.iter().all(|part| part.is_met_by_member(it)))
        };
        let obstacle = if !is_answered {
            "Home Assistant has not answered"
        } else if !entity.is_available() {
            "Home Assistant took the command, and then listed it as unavailable"
        } else if !goal.is_met(entity, &self.before) {
            "Home Assistant took the command, but the device does not show it"
        } else if !members.iter().all(has_followed) {
            "Home Assistant took the command, but a member of the group does not show it"
        } else if doubts.may_undo(now, goal) {
            "Home Assistant may still hold an earlier command that would undo it"
        } else {
            let is_own_word = self.is_own_word(entity) && members.is_empty();
            if now >= *self.met_since.get_or_insert(now) + self.must_stand(is_own_word) {
                return Some(if is_own_word {
                    JobEnd::Done(State::new())
                } else {
                    JobEnd::DoneSaysGateway(State::new())
                });
            }
            return (now >= self.give_up_at)
                .then(|| self.in_doubt("there was no time to see that it stays so"));
        };
        self.met_since = None;
        (now >= self.give_up_at).then(|| self.in_doubt(obstacle))
    }

    fn is_own_word(&self, entity: &Entity) -> bool {
        let is_for_us = |context: &Context| context.is_nobodys() || self.contexts.contains(&context.id);
        !self.is_only_stamped() && !entity.is_assumed() && self.advanced_by.as_ref().is_some_and(is_for_us)
    }

    /// Home Assistant itself writes the time of a press, so that is no word of the device.
    fn is_only_stamped(&self) -> bool {
        self.orders.goal.0.iter().all(|it| matches!(it, Expectation::Stamped(_)))
    }

    fn must_stand(&self, is_own_word: bool) -> Millis {
        let is_stop = self.orders.goal.0.contains(&Expectation::AtRest);
        // It may only be passing the place.
        if !self.motion.was_announced && (is_stop || self.motion.is_coasting) {
            STANDSTILL
        } else if is_own_word || self.is_only_stamped() {
            0
        } else {
            SETTLING
        }
    }

    /// The verdict on a command that was sent, and of which no more will be learnt.
    pub fn in_doubt(&self, cause: &str) -> JobEnd {
        if self.has_landed() {
            JobEnd::Unconfirmed(cause.to_owned())
        } else {
            JobEnd::MayStillRun(cause.to_owned())
        }
    }

    fn has_landed(&self) -> bool {
        let is_single = self.contexts.len() == 1 && self.has_sent_all() && self.unanswered.is_none();
        is_single && (self.motion.has_set_off || self.fault.is_some())
    }

    /// What is left of a command that was not confirmed.
    pub fn into_doubt(self, now: Millis, entity: &Entity) -> Option<Doubt> {
        let has_arrived = self.advanced_by.is_some() && self.orders.goal.is_met(entity, &self.before);
        let is_over = self.unanswered.is_none() && (self.has_landed() || has_arrived);
        (self.has_sent() && !is_over).then_some(Doubt {
            goal: self.orders.goal,
            before: self.before,
            travels: self.status == Status::Travel,
            unanswered: self.unanswered,
            since: now,
        })
    }
}

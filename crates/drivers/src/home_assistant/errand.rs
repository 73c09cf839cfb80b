//! One command, from its first service call to its verdict. It does no I/O, and is told the time.
//!
//! A call's success proves nothing: only the entity's own change is the device's word.

use std::sync::Arc;

use harmony_home::{State, as_label};
use harmony_link::{JobEnd, Millis};

use super::{
    doubts::{Doubt, Progress},
    entity::{Context, Entity},
    expectation::{Expectation, Goal, has_shifted, position_of},
    known::Known,
    lineup::Member,
    messages::{Answer, Call, context_of},
    motion::{Journey, Motion},
    orders::Orders,
    profile::Status,
};

/// How long a state that is only Home Assistant's word must stand, in case the device corrects it.
const SETTLING: Millis = 250;
/// How long a cover that does not say when it moves must keep its place to be at rest.
const STANDSTILL: Millis = 1200;
/// A verdict leaves this long before the deadline, or an eighth of the time if that is less.
const LONGEST_MARGIN: Millis = 200;

/// What a command is for.
pub(super) struct Subject<'a> {
    pub entity: &'a Arc<Entity>,
    pub status: Status,
    pub members: &'a [Member],
    pub is_second_hand: bool,
    pub journey: Journey,
}

#[derive(Debug)]
pub(super) struct Errand {
    orders: Orders,
    status: Status,
    before: Arc<Entity>,
    /// A group's, each with its share of the goal.
    members: Vec<(String, Goal)>,
    is_second_hand: bool,
    give_up_at: Millis,
    /// The id of the call that Home Assistant is running.
    unanswered: Option<u64>,
    /// Of the calls that it has taken.
    contexts: Vec<String>,
    /// The last change that met a part of the goal, and whether an earlier command accounts for that.
    advanced_by: Option<(Context, bool)>,
    met_since: Option<Millis>,
    fault: Option<(&'static str, Context)>,
    /// An earlier command had yet to land when this one came.
    follows_a_doubt: bool,
    motion: Motion,
}

impl Errand {
    pub fn new(now: Millis, deadline: Millis, orders: Orders, subject: Subject, known: &Known) -> Self {
        let Subject { entity, status, members, is_second_hand, journey } = subject;
        Self {
            members: members
                .iter()
                .map(|it| (it.entity_id.clone(), orders.goal.as_far_as(&it.fields)))
                .collect(),
            orders,
            status,
            before: entity.clone(),
            is_second_hand: is_second_hand || !members.is_empty(),
            give_up_at: deadline - (deadline.saturating_sub(now) / 8).min(LONGEST_MARGIN),
            unanswered: None,
            contexts: Vec::new(),
            advanced_by: None,
            met_since: None,
            fault: None,
            follows_a_doubt: known.doubts.about(now, &entity.entity_id).next().is_some(),
            motion: Motion::new(entity, journey),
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

    fn is_answered(&self) -> bool {
        self.has_sent_all() && self.unanswered.is_none()
    }

    pub fn is_under_way(&self) -> bool {
        self.motion.is_under_way
    }

    fn is_ours(&self, context: &Context) -> bool {
        self.contexts.contains(&context.id)
    }

    /// A call's context marks an entity's changes for five seconds only.
    fn may_be_for_us(&self, context: &Context) -> bool {
        self.is_ours(context) || context.is_nobodys()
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
        let said = as_label(refusal.message.trim_start_matches("Validation error: "));
        let said = format!("{:?}", said.unwrap_or(refusal.code.clone()));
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

    /// `is_explained` means that an earlier command accounts for the change.
    pub fn take_change(&mut self, old: &Entity, new: &Entity, is_explained: bool) {
        let goal = &self.orders.goal;
        if !goal.is_met(new, &self.before) || has_shifted(old, new) {
            self.met_since = None;
        }
        if !self.has_sent() {
            return;
        }
        // What it shows on coming back is news, but of no command.
        if !old.is_available() {
            self.advanced_by = None;
        } else if goal.is_advanced(old, new, &self.before) {
            self.advanced_by = Some((new.context.clone(), is_explained));
        }
        if old.state != new.state {
            self.fault = self.status.fault_of(new).map(|fault| (fault, new.context.clone()));
        }
        self.motion.take_change(goal, old, new, is_explained);
    }

    /// True, once, when the device has been seen to move for this command. A change can come before the answer
    /// that tells us our context.
    pub fn take_news_of_motion(&mut self) -> bool {
        let Some(context) = &self.motion.approached_by else { return false };
        let is_for_us = self.may_be_for_us(context);
        if is_for_us || self.unanswered.is_none() {
            self.motion.credit(is_for_us);
        }
        is_for_us
    }

    /// `entity` is as it is now.
    pub fn judge(&mut self, now: Millis, entity: &Entity, known: &mut Known) -> Option<JobEnd> {
        let has_got_through =
            |(context, is_explained): &(Context, bool)| self.is_ours(context) && !is_explained;
        if (self.motion.has_set_off || self.advanced_by.as_ref().is_some_and(has_got_through))
            && !entity.is_assumed()
        {
            known.doubts.overtake(&entity.entity_id);
        }
        if let Some((fault, _)) = self.fault.as_ref().filter(|_| self.is_answered()) {
            return Some(self.in_doubt(fault));
        }
        if let Some(obstacle) = self.obstacle(now, entity, known) {
            self.met_since = None;
            return (now >= self.give_up_at).then(|| self.in_doubt(obstacle));
        }
        let is_own_word = self.is_own_word(entity);
        if now < *self.met_since.get_or_insert(now) + self.must_stand(is_own_word) {
            return (now >= self.give_up_at)
                .then(|| self.in_doubt("there was no time to see that it stays so"));
        }
        Some(if self.is_stop() && self.motion.has_run_its_course(&self.before, entity) {
            self.in_doubt("it went on to where it was going")
        } else if is_own_word {
            JobEnd::Done(State::new())
        } else {
            JobEnd::DoneSaysGateway(State::new())
        })
    }

    /// What stands in the way of confirming it.
    fn obstacle(&self, now: Millis, entity: &Entity, known: &Known) -> Option<&'static str> {
        let goal = &self.orders.goal;
        let concerned = self.members.iter().map(|(id, _)| id).chain([&entity.entity_id]);
        let mut doubts = concerned.flat_map(|id| known.doubts.about(now, id));
        Some(if !self.is_answered() {
            "Home Assistant has not answered"
        } else if !entity.is_available() {
            "Home Assistant took the command, and then listed it as unavailable"
        } else if !goal.is_met(entity, &self.before) && self.motion.has_set_off && !self.motion.is_under_way {
            "it set off, and did not get there"
        } else if !goal.is_met(entity, &self.before) {
            "Home Assistant took the command, but the device does not show it"
        } else if !self
            .members
            .iter()
            .all(|(id, share)| known.states.get(id).is_some_and(|it| is_shown_by(it, share)))
        {
            "Home Assistant took the command, but a member of the group does not show it"
        } else if doubts.any(|doubt| doubt.goal.undoes(goal)) {
            "Home Assistant may still hold an earlier command that would undo it"
        } else {
            return None;
        })
    }

    fn is_own_word(&self, entity: &Entity) -> bool {
        // Without a position, having been stopped looks like having arrived.
        let is_unclear = self.is_stop() && position_of(entity).is_none();
        let is_second_hand = self.is_second_hand || self.is_only_stamped() || entity.is_assumed();
        let is_for_us = self.advanced_by.as_ref().is_some_and(|(context, _)| self.may_be_for_us(context));
        is_for_us && !is_second_hand && !is_unclear && !self.motion.was_taken_over
    }

    fn is_stop(&self) -> bool {
        self.orders.goal.0.contains(&Expectation::AtRest)
    }

    /// Home Assistant itself writes the time of a press, so that is no word of the device.
    fn is_only_stamped(&self) -> bool {
        self.orders.goal.0.iter().all(|it| matches!(it, Expectation::Stamped(_)))
    }

    fn must_stand(&self, is_own_word: bool) -> Millis {
        // It may only be passing the place.
        if !self.motion.was_announced && (self.is_stop() || self.motion.is_coasting) {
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
        let is_own_fault =
            self.fault.as_ref().is_some_and(|(_, context)| self.is_ours(context)) && !self.follows_a_doubt;
        let is_single = self.contexts.len() == 1 && self.is_answered() && self.members.is_empty();
        is_single && (self.motion.has_set_off || is_own_fault)
    }

    /// Notes what may yet come of a command that was not confirmed.
    pub fn leave_doubts(self, now: Millis, known: &mut Known) {
        if !self.has_sent() || self.has_landed() {
            return;
        }
        let progress = self.unanswered.map_or(Progress::Answered, Progress::Running);
        let travels = self.status == Status::Travel;
        let entity = known.states.get(&self.before.entity_id);
        let has_arrived =
            self.advanced_by.is_some() && entity.is_some_and(|it| self.orders.goal.is_met(it, &self.before));
        if !has_arrived || self.unanswered.is_some() {
            known.doubts.add(Doubt {
                goal: self.orders.goal,
                before: self.before,
                travels,
                progress,
                since: now,
            });
        }
        for (id, goal) in self.members {
            if let Some(member) =
                known.states.get(&id).filter(|it| self.unanswered.is_some() || !is_shown_by(it, &goal))
            {
                known.doubts.add(Doubt { goal, before: member.clone(), travels, progress, since: now });
            }
        }
    }
}

/// What a member was before is not kept, so a value that is near counts.
fn is_shown_by(member: &Entity, goal: &Goal) -> bool {
    goal.is_met(member, &Entity::default())
}

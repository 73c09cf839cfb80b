//! Earlier commands to an entity that were sent and never seen to land. They may yet, and undo a later one.

use std::{collections::VecDeque, sync::Arc};

use harmony_link::Millis;

use super::{entity::Entity, expectation::Goal};

/// How long an integration may sit on a call that it has answered.
const LINGERS: Millis = 10_000;
/// A cover may say nothing until it has arrived.
const LINGERS_IF_TRAVELLING: Millis = 60_000;
const LINGERS_IF_UNANSWERED: Millis = 300_000;
const MOST_DOUBTS: usize = 64;

#[derive(Debug)]
pub(super) struct Doubt {
    pub goal: Goal,
    pub before: Arc<Entity>,
    pub travels: bool,
    /// The id of its call, while Home Assistant is still running that.
    pub unanswered: Option<u64>,
    pub since: Millis,
}

impl Doubt {
    fn stands(&self, now: Millis) -> bool {
        let lingers = match self.unanswered {
            Some(_) => LINGERS_IF_UNANSWERED,
            None if self.travels => LINGERS_IF_TRAVELLING,
            None => LINGERS,
        };
        now < self.since + lingers
    }
}

/// Oldest first.
#[derive(Debug, Default)]
pub(super) struct Doubts(VecDeque<Doubt>);

impl Doubts {
    pub fn add(&mut self, doubt: Doubt) {
        self.0.retain(|earlier| earlier.stands(doubt.since));
        if self.0.len() == MOST_DOUBTS {
            self.0.pop_front();
        }
        self.0.push_back(doubt);
    }

    pub fn may_undo(&self, now: Millis, goal: &Goal) -> bool {
        self.0.iter().any(|doubt| doubt.stands(now) && doubt.goal.undoes(goal))
    }

    /// Whether an earlier command accounts for this change. That one has then landed.
    pub fn explain(&mut self, now: Millis, old: &Entity, new: &Entity) -> bool {
        self.0.retain(|doubt| doubt.stands(now));
        let has_landed = |doubt: &Doubt| {
            let has_arrived = doubt.goal.is_met(new, &doubt.before) && !doubt.goal.is_met(old, &doubt.before);
            has_arrived || doubt.goal.is_approached(old, new) == Some(true)
        };
        let Some(landed) = self.0.iter().position(has_landed) else { return false };
        self.0.remove(landed);
        self.overtake(landed);
        true
    }

    /// A later command has reached the device.
    pub fn overtake_all(&mut self) {
        self.overtake(self.0.len());
    }

    /// An integration passes on in order what it has answered. Calls that are still running keep no order.
    fn overtake(&mut self, count: usize) {
        let later = self.0.split_off(count);
        self.0.retain(|doubt| doubt.unanswered.is_some());
        self.0.extend(later);
    }

    /// Takes a late answer. `was_refused` means that the call never reached the device.
    pub fn answer(&mut self, now: Millis, call: u64, was_refused: bool) {
        self.0.retain(|doubt| !(was_refused && doubt.unanswered == Some(call)));
        for doubt in self.0.iter_mut().filter(|doubt| doubt.unanswered == Some(call)) {
            (doubt.unanswered, doubt.since) = (None, now);
        }
    }

    /// No answer can come once the connection has gone, and a new one numbers its calls anew.
    pub fn give_up_on_answers(&mut self, now: Millis) {
        for doubt in self.0.iter_mut().filter(|doubt| doubt.unanswered.is_some()) {
            (doubt.unanswered, doubt.since) = (None, now);
        }
    }
}

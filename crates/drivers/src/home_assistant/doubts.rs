//! Earlier commands that were sent and never seen to land. They may yet, and undo a later one.

use std::{collections::HashMap, sync::Arc};

use harmony_link::Millis;

use super::{entity::Entity, expectation::Goal};

/// How long an integration may sit on a call that it has answered.
const LINGERS: Millis = 10_000;
/// A cover may say nothing until it has arrived.
const LINGERS_IF_TRAVELLING: Millis = 60_000;
const LINGERS_IF_RUNNING: Millis = 300_000;
const MOST_FOR_AN_ENTITY: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Progress {
    /// Home Assistant is still running the call with this id.
    Running(u64),
    /// It was when the connection went, so no answer will come.
    CutOff,
    Answered,
}

#[derive(Debug)]
pub(super) struct Doubt {
    pub goal: Goal,
    /// The entity, as it was.
    pub before: Arc<Entity>,
    pub travels: bool,
    pub progress: Progress,
    pub since: Millis,
}

impl Doubt {
    fn stands(&self, now: Millis) -> bool {
        let lingers = match self.progress {
            Progress::Running(_) | Progress::CutOff => LINGERS_IF_RUNNING,
            Progress::Answered if self.travels => LINGERS_IF_TRAVELLING,
            Progress::Answered => LINGERS,
        };
        now < self.since + lingers
    }
}

/// By entity id, oldest first. A group's are its members' too.
#[derive(Debug, Default)]
pub(super) struct Doubts(HashMap<String, Vec<Doubt>>);

impl Doubts {
    pub fn add(&mut self, doubt: Doubt) {
        let doubts = self.0.entry(doubt.before.entity_id.clone()).or_default();
        doubts.retain(|earlier| earlier.stands(doubt.since));
        if doubts.len() == MOST_FOR_AN_ENTITY {
            doubts.remove(0);
        }
        doubts.push(doubt);
    }

    pub fn about(&self, now: Millis, entity_id: &str) -> impl Iterator<Item = &Doubt> {
        self.0.get(entity_id).into_iter().flatten().filter(move |doubt| doubt.stands(now))
    }

    pub fn forget_the_old(&mut self, now: Millis) {
        self.0.retain(|_, doubts| doubts.iter().any(|doubt| doubt.stands(now)));
    }

    /// Whether an earlier command accounts for this change. That one has then landed.
    pub fn explain(&mut self, now: Millis, old: &Entity, new: &Entity) -> bool {
        let Some(doubts) = self.0.get_mut(&new.entity_id) else { return false };
        doubts.retain(|doubt| doubt.stands(now));
        let has_landed = |doubt: &Doubt| {
            let has_arrived = doubt.goal.is_met(new, &doubt.before) && !doubt.goal.is_met(old, &doubt.before);
            has_arrived || doubt.goal.is_approached(old, new) == Some(true)
        };
        let Some(landed) = doubts.iter().position(has_landed) else { return false };
        let later = doubts.split_off(landed + 1);
        doubts.pop();
        drop_the_overtaken(doubts);
        doubts.extend(later);
        true
    }

    /// A later command has reached the device.
    pub fn overtake(&mut self, entity_id: &str) {
        if let Some(doubts) = self.0.get_mut(entity_id) {
            drop_the_overtaken(doubts);
        }
    }

    /// Takes a late answer. `was_refused` means that the call never reached the device.
    pub fn take_answer(&mut self, now: Millis, call: u64, was_refused: bool) {
        for doubts in self.0.values_mut().filter(|_| was_refused) {
            doubts.retain(|doubt| doubt.progress != Progress::Running(call));
        }
        self.move_on(now, |progress| progress == Progress::Running(call), Progress::Answered);
    }

    pub fn take_lost_connection(&mut self, now: Millis) {
        self.move_on(now, |progress| matches!(progress, Progress::Running(_)), Progress::CutOff);
    }

    /// It runs no call from before, though a broker or a cloud may still hold one.
    pub fn take_restart(&mut self, now: Millis) {
        self.move_on(now, |progress| progress == Progress::CutOff, Progress::Answered);
    }

    fn move_on(&mut self, now: Millis, is_concerned: impl Fn(Progress) -> bool, to: Progress) {
        for doubt in
            self.0.values_mut().flatten().filter(|doubt| doubt.stands(now) && is_concerned(doubt.progress))
        {
            (doubt.progress, doubt.since) = (to, now);
        }
    }
}

/// An integration passes on in order what it has answered, and one that answers again is not stuck on an old call.
/// Calls that are known to be running keep no order.
fn drop_the_overtaken(doubts: &mut Vec<Doubt>) {
    doubts.retain(|doubt| matches!(doubt.progress, Progress::Running(_)));
}

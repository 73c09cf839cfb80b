//! One firing, from its trigger to its end.

use std::sync::Arc;

use harmony_home::SceneAction;

use super::{Alarm, Chain, Effect, FiringId, Scheduler, Start};
use crate::{FailedStep, Millis, Now, Rest, RoutineId, Run, RunResult, Safeguard, Why};

/// Routines that take turns more slowly than this, as a pump's do, are meant to.
pub(super) const CHAIN_LASTS: Millis = 60_000;

/// Why a routine should fire now.
pub(super) struct Occasion {
    /// An uptime.
    pub due: Millis,
    pub chain: Chain,
}

pub(super) struct Firing {
    routine: RoutineId,
    began: Millis,
    start_by: Millis,
    /// With this routine at its end.
    chain: Chain,
    rest: Option<Arc<[SceneAction]>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stored {
    Yes,
    Failed,
    /// Another hub has just paused or deleted the routine.
    Withdrawn,
}

#[derive(Debug)]
pub enum Ending {
    Ran {
        failed: Vec<FailedStep>,
        /// A wait, and the actions that follow it.
        rest: Option<(Millis, Arc<[SceneAction]>)>,
    },
    /// None of its commands was sent.
    Skipped(Why),
}

impl Scheduler {
    pub(super) fn fire(&mut self, id: &RoutineId, Occasion { due, chain }: Occasion) {
        let now = self.clock.now();
        let entry = &self.entries[id];
        let start_by = due + entry.grace(self.safeguards);
        if entry.is_paused {
            return self.pass_over(id, Run::new(now.wall, RunResult::Skipped, Why::Paused));
        }
        if now.uptime > start_by {
            return self.pass_over(id, Run::new(self.clock.wall_at(due), RunResult::Missed, Why::Late));
        }
        if let Some(why) = self.objection(id, due, &chain) {
            return self.pass_over(id, Run::new(now.wall, RunResult::Skipped, why));
        }
        let must_last = entry.has_stored_trigger();
        let chain = self.cascades.extend(chain, id, self.last_firing + 1);
        self.begin(Firing { routine: id.clone(), began: now.wall, start_by, chain, rest: None }, must_last);
    }

    fn objection(&self, id: &RoutineId, due: Millis, chain: &Chain) -> Option<Why> {
        let routine = &self.entries[id].routine;
        if let Some(window) = routine.between {
            if self.clock.believed().is_none() {
                return Some(Why::ClockInDoubt);
            }
            if !self.calendar.is_within(window, self.clock.wall_at(due)) {
                return Some(Why::OutsideHours);
            }
        }
        let mut is_any_unknown = false;
        for condition in &routine.only_if {
            match self.holds_now(condition) {
                Some(false) => return Some(Why::ConditionFalse),
                Some(true) => {}
                None => is_any_unknown = true,
            }
        }
        if is_any_unknown {
            return Some(Why::ConditionUnknown);
        }
        self.cascades.would_loop(chain, id).then_some(Why::Loop)
    }

    pub(super) fn on_rest(&mut self, id: &RoutineId, at: Millis) {
        let now = self.clock.now();
        let start_by = at + self.entries[id].grace(self.safeguards);
        let entry = self.entry(id);
        // A new firing starts the wait again. If it comes to nothing, its end sets this alarm once more.
        if entry.open_firings > 0 {
            entry.rest_overdue = Some(at);
            return;
        }
        entry.rest_overdue = None;
        let Some(Rest { actions, .. }) = entry.record.rest.take() else { return };
        if now.uptime > start_by {
            return self.conclude(id, Run::new(self.clock.wall_at(at), RunResult::Interrupted, Why::Late));
        }
        let mut chain = std::mem::take(&mut entry.rest_chain);
        if chain.is_empty() {
            chain = self.cascades.extend(chain, id, self.last_firing + 1);
        }
        self.begin(
            Firing { routine: id.clone(), began: now.wall, start_by, chain, rest: Some(actions) },
            true,
        );
    }

    fn begin(&mut self, firing: Firing, must_last: bool) {
        self.last_firing += 1;
        let id = firing.routine.clone();
        let entry = self.entry(&id);
        entry.open_firings += 1;
        entry.record.under_way = Some(firing.began);
        self.firings.insert(self.last_firing, firing);
        if self.safeguards.lacks(Safeguard::WriteAhead) {
            self.store(&id, None, None, must_last);
            return self.start(self.last_firing);
        }
        self.store(&id, None, Some(self.last_firing), must_last);
    }

    /// Whether this firing follows a wait, which a pause does not stop.
    pub fn is_rest(&self, firing: FiringId) -> bool {
        self.firings.get(&firing).is_some_and(|firing| firing.rest.is_some())
    }

    /// Takes the result of the write that [`super::Write::begins`] a firing.
    pub fn stored(&mut self, now: Now, firing: FiringId, stored: Stored) {
        self.set_time(now);
        let Some(open) = self.firings.get(&firing) else { return };
        let (result, why) = match stored {
            _ if !self.entries.contains_key(&open.routine) => (RunResult::Skipped, Why::Paused),
            Stored::Withdrawn => (RunResult::Skipped, Why::Paused),
            Stored::Failed => (RunResult::Skipped, Why::NotRecorded),
            Stored::Yes if now.uptime > open.start_by => (RunResult::Missed, Why::Late),
            Stored::Yes => return self.start(firing),
        };
        self.come_to_nothing(firing, result, why);
    }

    fn start(&mut self, id: FiringId) {
        let Firing { routine, chain, rest, start_by, .. } = &self.firings[&id];
        self.effects.push(Effect::Run(Start {
            firing: id,
            routine: routine.clone(),
            rest: rest.clone(),
            chain: chain.clone(),
            start_by: *start_by,
        }));
    }

    pub fn ended(&mut self, now: Now, firing: FiringId, ending: Ending) {
        self.set_time(now);
        let (failed, rest) = match ending {
            Ending::Skipped(Why::Late) => return self.come_to_nothing(firing, RunResult::Missed, Why::Late),
            Ending::Skipped(why) => return self.come_to_nothing(firing, RunResult::Skipped, why),
            Ending::Ran { failed, rest } => (failed, rest),
        };
        let Some(Firing { routine: id, began, chain, rest: was_rest, .. }) = self.close(firing) else {
            return;
        };
        // A wait that a later firing has started again is not replaced by the next wait of an earlier one.
        let is_overtaken = was_rest.is_some() && self.entry(&id).record.rest.is_some();
        if let Some((wait, actions)) = rest.filter(|_| !is_overtaken) {
            let due = self.clock.after(wait);
            let entry = self.entry(&id);
            entry.record.rest = Some(Rest { due, actions });
            entry.rest_overdue = None;
            entry.rest_chain = if wait < CHAIN_LASTS { chain } else { Chain::new() };
            self.alarms.set(&id, Alarm::Rest, now.uptime + wait);
        }
        self.wake_rest(&id);
        if was_rest.is_some() && failed.is_empty() {
            // What the first part said, a failure included, still stands.
            return self.store(&id, None, None, true);
        }
        self.conclude(&id, Run { time: began, result: RunResult::Ran, why: None, failed });
    }

    fn come_to_nothing(&mut self, firing: FiringId, result: RunResult, why: Why) {
        let Some(Firing { routine: id, began, rest, .. }) = self.close(firing) else { return };
        self.wake_rest(&id);
        let result = if rest.is_some() { RunResult::Interrupted } else { result };
        self.conclude(&id, Run::new(began, result, why));
    }

    /// `None` if its routine has been removed.
    fn close(&mut self, firing: FiringId) -> Option<Firing> {
        let firing = self.firings.remove(&firing)?;
        let entry = self.entries.get_mut(&firing.routine)?;
        entry.open_firings -= 1;
        if entry.open_firings == 0 {
            entry.record.under_way = None;
        }
        Some(firing)
    }

    /// For a wait that ran out while a firing was open.
    pub(super) fn wake_rest(&mut self, id: &RoutineId) {
        if let Some(at) = self.entry(id).rest_overdue.take() {
            self.alarms.set(id, Alarm::Rest, at);
        }
    }
}

//! Triggers that devices give, and telling a change that has just happened from one that is only learnt of.

use std::{collections::BTreeSet, sync::Arc};

use harmony_home::{Condition, Device, Routine, State, Trigger};

use super::{
    Alarm, Chain, Scheduler,
    firing::{CHAIN_LASTS, Occasion},
};
use crate::{Millis, Now, RoutineId, Run, RunResult, Why};

/// A change or an event that is older than this when it arrives has waited out a fault somewhere.
const STALE_AFTER: Millis = 5000;
/// A gateway says that a device is back, and only then asks it how it is.
const GATEWAY_SETTLES_IN: Millis = 2000;
/// A state and its change travel apart. One that has had no change by then never will.
const DRIFT_PATIENCE: Millis = 2000;
/// Just under a second, so that firings a second apart all run.
const PACE: Millis = 900;
const BURST: Millis = 5;

/// How a device is now.
pub struct Sighting {
    pub device: Option<Arc<Device>>,
    pub online: bool,
    pub state: State,
    /// The state is from before the hub started.
    pub is_remembered: bool,
}

pub struct Change<'a> {
    pub device_id: &'a str,
    pub changed: &'a State,
    /// An uptime. `None` if it is of unknown age.
    pub at: Option<Millis>,
    /// Present if a command made it.
    pub cause: Option<&'a Chain>,
}

#[derive(Default)]
pub(super) struct Watched {
    sighting: Option<Sighting>,
    /// Its state from before the hub started.
    remembered: State,
    /// Changes up to this uptime only say how it came back.
    returning_until: Option<Millis>,
    /// All routines that name it, in a trigger or a condition.
    routines: BTreeSet<RoutineId>,
}

#[derive(Default)]
pub(super) struct Watch {
    /// Whether its trigger's condition holds, by the changes so far.
    holds: Option<bool>,
    /// When its firings so far will have been paid for.
    paid_until: Millis,
}

impl Sighting {
    fn says(&self, condition: &Condition) -> Option<bool> {
        condition.holds_in(&self.state).filter(|_| self.online && !self.is_remembered)
    }
}

impl Scheduler {
    pub fn watches(&self, device_id: &str) -> bool {
        self.watched.contains_key(device_id)
    }

    pub fn watched_devices(&self) -> impl Iterator<Item = &str> {
        self.watched.keys().map(String::as_str)
    }

    pub(super) fn begin_watching(&mut self, id: &RoutineId) {
        let routine = self.entry(id).routine.clone();
        for device_id in routine.watched_devices() {
            self.watched.entry(device_id.to_owned()).or_default().routines.insert(id.clone());
        }
        if let Trigger::Becomes { condition, .. } = &routine.trigger {
            self.entry(id).watch.holds = self.holds_now(condition);
        }
    }

    pub(super) fn end_watching(&mut self, id: &RoutineId, routine: &Routine) {
        for device_id in routine.watched_devices() {
            self.unwatch(id, device_id);
        }
    }

    /// For a routine whose conditions have changed. What is known of its trigger's device is kept.
    pub(super) fn watch_instead(&mut self, id: &RoutineId, former: &Routine) {
        let routine = self.entry(id).routine.clone();
        for device_id in routine.watched_devices() {
            self.watched.entry(device_id.to_owned()).or_default().routines.insert(id.clone());
        }
        for device_id in former.watched_devices() {
            if routine.watched_devices().all(|kept| kept != device_id) {
                self.unwatch(id, device_id);
            }
        }
    }

    fn unwatch(&mut self, id: &RoutineId, device_id: &str) {
        let Some(watched) = self.watched.get_mut(device_id) else { return };
        watched.routines.remove(id);
        if watched.routines.is_empty() {
            self.watched.remove(device_id);
        }
    }

    fn sighting(&self, device_id: &str) -> Option<&Sighting> {
        self.watched.get(device_id)?.sighting.as_ref()
    }

    /// `None` while its device is offline or has not said.
    pub(super) fn holds_now(&self, condition: &Condition) -> Option<bool> {
        self.sighting(&condition.device_id)?.says(condition)
    }

    /// The routines that this device triggers, each with what `pick` finds in its trigger.
    fn triggered_by<T>(
        &self,
        device_id: &str,
        pick: impl Fn(&Trigger, &Watch) -> Option<T>,
    ) -> Vec<(RoutineId, T)> {
        let mut found = Vec::new();
        for id in self.watched.get(device_id).into_iter().flat_map(|watched| &watched.routines) {
            let entry = &self.entries[id];
            if entry.routine.trigger.device_id() == Some(device_id)
                && let Some(picked) = pick(&entry.routine.trigger, &entry.watch)
            {
                found.push((id.clone(), picked));
            }
        }
        found
    }

    /// Takes a watched device's state or reachability. Give it before the changes that came with it. It triggers nothing.
    pub fn see(&mut self, now: Now, device_id: &str, sighting: Sighting) {
        self.set_time(now);
        let differing = self.triggered_by(device_id, |trigger, watch| match trigger {
            Trigger::Becomes { condition, .. } => {
                sighting.says(condition).filter(|it| watch.holds != Some(*it))
            }
            _ => None,
        });
        let Some(watched) = self.watched.get_mut(device_id) else { return };
        let was_online = watched.sighting.as_ref().map(|earlier| earlier.online);
        if sighting.online && was_online == Some(false) {
            let is_behind_gateway = sighting.device.as_ref().is_some_and(|device| device.is_behind_gateway);
            watched.returning_until =
                Some(now.uptime + if is_behind_gateway { GATEWAY_SETTLES_IN } else { 0 });
        }
        if sighting.is_remembered {
            watched.remembered.clone_from(&sighting.state);
        }
        watched.sighting = Some(sighting);
        for (id, holds) in differing {
            // Its change may be right behind, and say that a command of ours made it.
            let awaits_change = holds && self.entries[&id].watch.holds == Some(false);
            if was_online != Some(true) && !awaits_change {
                self.learn(&id, Some(holds));
            } else if self.alarms.get(&id, Alarm::Drift).is_none() {
                self.alarms.set(&id, Alarm::Drift, now.uptime + DRIFT_PATIENCE);
            }
        }
    }

    pub(super) fn on_drift(&mut self, id: &RoutineId) {
        if let Trigger::Becomes { condition, .. } = &self.entries[id].routine.trigger
            && let Some(holds) = self.holds_now(condition)
        {
            self.learn(id, Some(holds));
        }
    }

    pub fn on_change(&mut self, now: Now, change: Change) {
        self.set_time(now);
        let Some(watched) = self.watched.get_mut(change.device_id) else { return };
        let at = change.at.filter(|at| now.uptime - at <= STALE_AFTER);
        let is_returning = at.zip(watched.returning_until).is_some_and(|(at, until)| at <= until);
        watched.returning_until.take_if(|until| *until <= now.uptime);
        let is_online = watched.sighting.as_ref().is_some_and(|it| it.online);
        let live_at = at.filter(|_| change.cause.is_some() || (is_online && !is_returning));
        let concerned = self.triggered_by(change.device_id, |trigger, watch| match trigger {
            Trigger::Becomes { condition, .. } if change.changed.contains_key(&condition.property) => {
                let holds = condition.holds_in(change.changed);
                let was_false =
                    watch.holds.map_or_else(|| self.was_likely_false(condition, &change), |held| !held);
                (holds != watch.holds).then_some((holds, holds == Some(true) && was_false))
            }
            _ => None,
        });
        for (id, (holds, has_become_true)) in concerned {
            self.alarms.clear(&id, Alarm::Drift);
            match live_at.filter(|_| has_become_true) {
                Some(due) => self
                    .on_become_true(&id, Occasion { due, chain: change.cause.cloned().unwrap_or_default() }),
                None => self.learn(&id, holds),
            }
        }
    }

    /// A first report says how a device is, and not that it has changed. But a sensor may speak only to raise an alarm.
    fn was_likely_false(&self, condition: &Condition, change: &Change) -> bool {
        let Some(watched) = self.watched.get(change.device_id) else { return false };
        let device = watched.sighting.as_ref().and_then(|it| it.device.as_ref());
        let is_sensor = device.is_some_and(|device| device.has_only_readings());
        let is_alarm = condition.equals.as_ref().is_some_and(|value| *value == true);
        change.cause.is_some()
            || (is_sensor && condition.holds_in(&watched.remembered).map_or(is_alarm, |held| !held))
    }

    /// Takes the truth of a condition without firing. One that came true unwatched is reported.
    fn learn(&mut self, id: &RoutineId, holds: Option<bool>) {
        let wall = self.clock.now().wall;
        let entry = self.entry(id);
        let held = std::mem::replace(&mut entry.watch.holds, holds);
        if holds == Some(true) {
            if held == Some(false) && !entry.is_paused && !self.has_false_condition(id) {
                self.pass_over(id, Run::new(wall, RunResult::Missed, Why::Unwatched));
            }
            return;
        }
        let was_holding = entry.record.due.take().is_some();
        self.alarms.clear(id, Alarm::Due);
        self.alarms.clear(id, Alarm::Deferred);
        if was_holding {
            self.store(id, None, None, false);
        }
    }

    fn has_false_condition(&self, id: &RoutineId) -> bool {
        self.entries[id].routine.only_if.iter().any(|condition| self.holds_now(condition) == Some(false))
    }

    fn on_become_true(&mut self, id: &RoutineId, occasion: Occasion) {
        let entry = self.entry(id);
        entry.watch.holds = Some(true);
        if !entry.is_paused {
            self.act_on_condition(id, occasion);
        }
    }

    /// A change that is over the pace waits, and acts if it still holds, so a flapping sensor's last word counts.
    fn act_on_condition(&mut self, id: &RoutineId, occasion: Occasion) {
        let Trigger::Becomes { for_millis, .. } = self.entries[id].routine.trigger else { return };
        if let Err(free_at) = self.take_turn(id) {
            self.entry(id).due_chain = occasion.chain;
            return self.alarms.set(id, Alarm::Deferred, free_at);
        }
        if for_millis == 0 {
            return self.fire(id, occasion);
        }
        let at = occasion.due + for_millis as Millis;
        let due = self.clock.after(at - self.clock.now().uptime);
        let entry = self.entry(id);
        entry.record.due = Some(due);
        entry.due_chain = if (for_millis as Millis) < CHAIN_LASTS { occasion.chain } else { Chain::new() };
        self.alarms.set(id, Alarm::Due, at);
        self.store(id, None, None, false);
    }

    pub(super) fn on_deferred(&mut self, id: &RoutineId, due: Millis) {
        let chain = std::mem::take(&mut self.entry(id).due_chain);
        self.act_on_condition(id, Occasion { due, chain });
    }

    pub(super) fn on_held_long_enough(&mut self, id: &RoutineId, due: Millis) {
        let Trigger::Becomes { condition, .. } = &self.entries[id].routine.trigger else { return };
        let wall = self.clock.now().wall;
        let holds = self.holds_now(condition);
        let entry = self.entry(id);
        // The end of the hold is to be written, whatever comes of it.
        entry.quiet_until = Millis::MIN;
        let chain = std::mem::take(&mut entry.due_chain);
        match holds {
            Some(true) => self.fire(id, Occasion { due, chain }),
            Some(false) => self.store(id, None, None, false),
            None => self.conclude(id, Run::new(wall, RunResult::Skipped, Why::ConditionUnknown)),
        }
    }

    /// `at` is an uptime.
    pub fn on_event(&mut self, now: Now, device_id: &str, name: &str, at: Millis) {
        self.set_time(now);
        let is_it = |trigger: &Trigger, _: &Watch| {
            matches!(trigger, Trigger::Event { event, .. } if event == name).then_some(())
        };
        for (id, ()) in self.triggered_by(device_id, is_it) {
            if self.entries[&id].is_paused {
                continue;
            }
            if now.uptime - at > STALE_AFTER {
                self.pass_over(&id, Run::new(self.clock.wall_at(at), RunResult::Missed, Why::Unwatched));
            } else if self.take_turn(&id).is_ok() {
                self.fire(&id, Occasion { due: at, chain: Chain::new() });
            } else {
                self.pass_over(&id, Run::new(now.wall, RunResult::Skipped, Why::TooOften));
            }
        }
    }

    /// Counts a firing against the routine's pace, or gives the uptime at which it could be.
    fn take_turn(&mut self, id: &RoutineId) -> Result<(), Millis> {
        let uptime = self.clock.now().uptime;
        let watch = &mut self.entry(id).watch;
        let free_at = watch.paid_until - (BURST - 1) * PACE;
        if uptime < free_at {
            return Err(free_at);
        }
        watch.paid_until = watch.paid_until.max(uptime) + PACE;
        Ok(())
    }
}

//! Timers, waits and clock routines, through restarts and jumps of the clock.

use harmony_home::Trigger;

use super::{Alarm, Chain, Scheduler, firing::Occasion};
use crate::{Millis, Moment, Now, Record, RoutineId, Run, RunResult, Safeguard, Why, clock::Place};

const KEEP_FINISHED_FOR: Millis = 86_400_000;
const TIMED: [Alarm; 3] = [Alarm::Due, Alarm::Rest, Alarm::Forget];

fn moment_of(record: &mut Record, alarm: Alarm) -> Option<&mut Moment> {
    match alarm {
        Alarm::Due => record.due.as_mut(),
        Alarm::Rest => record.rest.as_mut().map(|rest| &mut rest.due),
        Alarm::Forget => record.forget_at.as_mut(),
        Alarm::Deferred | Alarm::Drift => None,
    }
}

impl Scheduler {
    pub(super) fn set_time(&mut self, now: Now) {
        if self.clock.believed().is_some() {
            self.believed_until = self.clock.now().uptime;
        }
        if !self.clock.advance(now) {
            return;
        }
        let ids: Vec<RoutineId> = self.entries.keys().cloned().collect();
        for id in &ids {
            if !self.safeguards.lacks(Safeguard::MonotonicTimers) {
                self.restate_moments(id);
            }
            self.place_moments(id);
            // The new clock also tells which slots passed while there was none to believe, or since the last look.
            self.place_slot_since(id, self.believed_until.max(self.entries[id].added_at));
        }
    }

    /// A running timer keeps its uptime, so what is stored of its time of day follows the jump.
    fn restate_moments(&mut self, id: &RoutineId) {
        let mut has_changed = false;
        self.wake_rest(id);
        for alarm in TIMED {
            let Some(at) = self.alarms.get(id, alarm) else { continue };
            let restated = self.clock.after(at - self.clock.now().uptime);
            if let Some(moment) = moment_of(&mut self.entry(id).record, alarm) {
                *moment = restated;
                has_changed = true;
            }
        }
        if has_changed {
            self.store(id, None, None, true);
        }
    }

    /// Sets an alarm for each stored moment that can be told.
    pub(super) fn place_moments(&mut self, id: &RoutineId) {
        for alarm in TIMED {
            let Some(moment) = moment_of(&mut self.entry(id).record, alarm).cloned() else { continue };
            match self.clock.place(&moment) {
                Place::At(uptime) => self.alarms.set(id, alarm, uptime),
                Place::Held => {}
                Place::Lost => self.on_lost(id, alarm),
            }
        }
    }

    fn on_lost(&mut self, id: &RoutineId, alarm: Alarm) {
        let wall = self.clock.now().wall;
        let entry = self.entry(id);
        let result = match alarm {
            Alarm::Due => {
                entry.record.due = None;
                entry.record.is_over = entry.routine.trigger.is_once();
                RunResult::Missed
            }
            Alarm::Rest => {
                entry.record.rest = None;
                RunResult::Interrupted
            }
            _ => {
                entry.record.forget_at = None;
                return self.store(id, None, None, false);
            }
        };
        self.conclude(id, Run::new(wall, result, Why::TimeLost));
    }

    pub(super) fn mark_if_finished(&mut self, id: &RoutineId) {
        let record = &self.entries[id].record;
        if record.is_finished() && record.forget_at.is_none() {
            self.entry(id).record.forget_at = Some(self.clock.after(KEEP_FINISHED_FOR));
            self.alarms.set(id, Alarm::Forget, self.clock.now().uptime + KEEP_FINISHED_FOR);
        }
    }

    pub(super) fn on_due(&mut self, id: &RoutineId, at: Millis) {
        let entry = self.entry(id);
        entry.record.due = None;
        if entry.is_triggered_by_device() {
            return self.on_held_long_enough(id, at);
        }
        entry.record.is_over = true;
        self.fire(id, Occasion { due: at, chain: Chain::new() });
    }

    fn time_for_slots(&self) -> Option<Millis> {
        if self.safeguards.lacks(Safeguard::ClockDoubt) {
            Some(self.clock.now().wall)
        } else {
            self.clock.believed()
        }
    }

    pub(super) fn place_slot(&mut self, id: &RoutineId) {
        self.place_slot_since(id, self.clock.now().uptime);
    }

    /// No slot after the uptime `since` counts as settled, whatever an earlier clock showed.
    fn place_slot_since(&mut self, id: &RoutineId, since: Millis) {
        self.slots.clear(id, Alarm::Due);
        let entry = &self.entries[id];
        let is_by_clock = matches!(entry.routine.trigger, Trigger::At { .. }) && !entry.record.is_over;
        if !is_by_clock || self.time_for_slots().is_none() {
            return;
        }
        let since = self.clock.wall_at(since);
        let Some(slot) = entry.record.next_slot(&entry.routine.trigger, &self.calendar, since) else {
            return;
        };
        self.slots.set(id, Alarm::Due, slot.at);
        // Stored, so that a slot which passes while the hub is down is known to be owed a report.
        if entry.record.settled_until.is_none_or(|settled| settled > since) {
            self.entry(id).record.settled_until = Some(since.min(slot.at - 1));
            self.store(id, None, None, true);
        }
    }

    pub(super) fn on_slot(&mut self, id: &RoutineId) {
        let now = self.clock.now();
        let spends_days = !self.safeguards.lacks(Safeguard::SpentDays);
        let entry = &self.entries[id];
        let earliest = now.wall - entry.grace(self.safeguards);
        let Some(slot) = entry.record.next_slot(&entry.routine.trigger, &self.calendar, now.wall) else {
            return;
        };
        if slot.at <= now.wall {
            let entry = self.entry(id);
            // However many slots an outage took, one report stands for them all.
            entry.record.settled_until = Some(slot.at.max(earliest - 1));
            entry.record.is_over = entry.routine.trigger.is_once();
            if slot.at >= earliest && spends_days {
                entry.record.spend(&entry.routine.trigger, slot.day);
            }
            self.fire(id, Occasion { due: now.uptime + slot.at - now.wall, chain: Chain::new() });
        }
        self.place_slot(id);
    }
}

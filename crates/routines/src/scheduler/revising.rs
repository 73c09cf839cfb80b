//! Edits of the home file: a routine or the calendar changes, and what has begun goes on.

use std::sync::Arc;

use harmony_home::Routine;

use super::{Alarm, Scheduler, Watch};
use crate::{Calendar, Now, RoutineId};

impl Scheduler {
    /// Its open firings and what follows a wait go on as they began. Then [`Self::see`] the devices that it watches.
    pub fn revise(&mut self, now: Now, id: &RoutineId, routine: Arc<Routine>) {
        self.set_time(now);
        let Some(entry) = self.entries.get_mut(id) else { return };
        let former = std::mem::replace(&mut entry.routine, routine.clone());
        if former.trigger == routine.trigger {
            return self.watch_instead(id, &former);
        }
        entry.watch = Watch::default();
        entry.record.due = None;
        for alarm in [Alarm::Due, Alarm::Deferred, Alarm::Drift] {
            self.alarms.clear(id, alarm);
        }
        self.end_watching(id, &former);
        self.begin_watching(id);
        self.settle_until_now(id);
        self.place_slot(id);
    }

    /// Whether no firing of it is open, and nothing is to follow a wait.
    pub fn is_at_rest(&self, id: &RoutineId) -> bool {
        self.entries.get(id).is_none_or(|entry| entry.open_firings == 0 && entry.record.rest.is_none())
    }

    /// A time that only the new calendar puts in the past was not missed, and no routine fires twice in a day.
    pub fn set_calendar(&mut self, now: Now, calendar: Calendar) {
        self.set_time(now);
        self.calendar = calendar;
        for id in self.entries.keys().cloned().collect::<Vec<_>>() {
            // One that is due already is owed its firing or its report.
            if self.slots.get(&id, Alarm::Due).is_none_or(|at| at > now.wall) {
                self.settle_until_now(&id);
            }
            self.place_slot(&id);
        }
    }

    fn settle_until_now(&mut self, id: &RoutineId) {
        if let Some(wall) = self.clock.believed()
            && let Some(settled_until) = &mut self.entry(id).record.settled_until
        {
            *settled_until = wall;
            self.store(id, None, None, true);
        }
    }
}

//! Each routine's pending times, soonest first.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Millis, RoutineId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Alarm {
    /// A slot, a timer, or a condition that has held for long enough.
    Due,
    Rest,
    /// A firing that had to wait for its routine's pace.
    Deferred,
    /// A device's state has differed for some time from what its changes say.
    Drift,
    Forget,
}

/// A routine has at most one of each kind.
#[derive(Default)]
pub(super) struct Alarms {
    by_time: BTreeSet<(Millis, RoutineId, Alarm)>,
    times: BTreeMap<(RoutineId, Alarm), Millis>,
}

impl Alarms {
    pub fn set(&mut self, id: &RoutineId, alarm: Alarm, at: Millis) {
        self.clear(id, alarm);
        self.times.insert((id.clone(), alarm), at);
        self.by_time.insert((at, id.clone(), alarm));
    }

    pub fn get(&self, id: &RoutineId, alarm: Alarm) -> Option<Millis> {
        self.times.get(&(id.clone(), alarm)).copied()
    }

    pub fn clear(&mut self, id: &RoutineId, alarm: Alarm) {
        if let Some(at) = self.times.remove(&(id.clone(), alarm)) {
            self.by_time.remove(&(at, id.clone(), alarm));
        }
    }

    pub fn clear_all(&mut self, id: &RoutineId) {
        for alarm in [Alarm::Due, Alarm::Rest, Alarm::Deferred, Alarm::Drift, Alarm::Forget] {
            self.clear(id, alarm);
        }
    }

    pub fn first(&self) -> Option<Millis> {
        self.by_time.first().map(|(at, ..)| *at)
    }

    pub fn pop(&mut self) -> Option<(Millis, RoutineId, Alarm)> {
        let (at, id, alarm) = self.by_time.pop_first()?;
        self.times.remove(&(id.clone(), alarm));
        Some((at, id, alarm))
    }
}

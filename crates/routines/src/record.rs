//! All that must be remembered of a routine's past and its pending times. This is a stored format.

use std::sync::Arc;

use harmony_home::{At, Routine, SceneAction, Trigger};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::{Calendar, Clock, Millis, Moment, Run, calendar::Slot};

/// Each outage that misses a day, and each jump of a day or more, begins a new stretch. Most homes have a handful.
const MOST_STRETCHES: usize = 512;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// When a timer runs out, or when a condition will have held for long enough.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) due: Option<Moment>,
    /// Every slot up to this time has run or been reported. Absent until the clock has been believed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) settled_until: Option<Millis>,
    /// Stretches of days on which it has fired, the latest to grow last. A wrong clock may bring a day back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) spent: Vec<[Date; 2]>,
    /// When a firing began whose end is not recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub under_way: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rest: Option<Rest>,
    /// It was for one time, which has come.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_over: bool,
    /// Of one that is finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) forget_at: Option<Moment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_run: Option<Run>,
}

/// What follows a wait. The actions are copied, since their scene may change meanwhile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rest {
    pub(crate) due: Moment,
    pub actions: Arc<[SceneAction]>,
}

impl Record {
    /// Of a routine that is saved now.
    pub fn new(routine: &Routine, clock: &Clock) -> Self {
        match routine.trigger {
            Trigger::After { millis } => Self { due: Some(clock.after(millis as Millis)), ..Self::default() },
            Trigger::At { .. } => Self { settled_until: clock.believed(), ..Self::default() },
            Trigger::Event { .. } | Trigger::Becomes { .. } => Self::default(),
        }
    }

    /// Nothing of it will ever run again.
    pub fn is_finished(&self) -> bool {
        self.is_over && self.under_way.is_none() && self.rest.is_none()
    }

    /// The first slot that is neither settled nor spent, at a believed time. It may have passed.
    pub(crate) fn next_slot(&self, trigger: &Trigger, calendar: &Calendar, wall: Millis) -> Option<Slot> {
        let Trigger::At { at, offset_minutes } = *trigger else { return None };
        // A date that was saved while the clock was in doubt is still owed a report.
        let unsettled = if matches!(at, At::Date(..)) { Millis::MIN } else { wall };
        let after = self.settled_until.unwrap_or(unsettled).min(wall);
        let spent_until =
            |day| self.spent.iter().find(|[first, last]| (*first..=*last).contains(&day)).map(|it| it[1]);
        calendar.slot_after(at, offset_minutes, after, spent_until).filter(|_| !self.is_over)
    }

    pub(crate) fn spend(&mut self, trigger: &Trigger, day: Date) {
        let Trigger::At { at: At::Every(_, days), .. } = trigger else { return };
        let before = day.series(jiff::Span::new().days(-1)).skip(1).find(|it| days.has(it.weekday()));
        let first = match self.spent.iter().position(|[_, last]| Some(*last) == before) {
            Some(index) => self.spent.remove(index)[0],
            None => day,
        };
        self.spent.push([first, day]);
        if self.spent.len() > MOST_STRETCHES {
            self.spent.remove(0);
        }
    }
}

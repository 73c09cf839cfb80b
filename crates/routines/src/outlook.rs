//! When a routine will next act, as any hub can tell from its record.

use harmony_home::{Routine, Trigger};

use crate::{Calendar, Clock, Doubt, Millis, Moment, Record, clock::Place};

#[derive(Debug, Default, PartialEq)]
pub struct Outlook {
    /// By the time of day, so only while that is believed.
    pub next_run: Option<Millis>,
    /// What is left of a timer or a wait.
    pub time_left: Option<Millis>,
    /// Why it cannot fire for now.
    pub held: Option<Doubt>,
    /// The clock has gone back, and the next days that it shows have had their firings.
    pub skips_spent_days: bool,
}

impl Outlook {
    pub fn of(
        routine: &Routine,
        record: &Record,
        is_paused: bool,
        calendar: &Calendar,
        clock: &Clock,
    ) -> Self {
        let mut outlook = Self::default();
        let due = record.due.iter().filter(|_| !is_paused);
        for moment in due.chain(record.rest.as_ref().map(|rest| &rest.due)) {
            outlook.add_moment(moment, clock);
        }
        if is_paused || record.is_over {
            return outlook;
        }
        let needs_clock = matches!(routine.trigger, Trigger::At { .. }) || routine.between.is_some();
        let Some(wall) = clock.believed() else {
            outlook.held = outlook.held.or(clock.doubt().filter(|_| needs_clock));
            return outlook;
        };
        // What is overdue by more than its grace will not run.
        let earliest = record.settled_until.map(|it| it.max(wall - routine.grace_millis as Millis));
        let record = Record { settled_until: earliest.or(Some(wall)), ..record.clone() };
        let slot = record.next_slot(&routine.trigger, calendar, wall);
        outlook.next_run = outlook.next_run.into_iter().chain(slot.map(|slot| slot.at)).min();
        let natural = Record::default().next_slot(&routine.trigger, calendar, wall);
        outlook.skips_spent_days =
            !record.spent.is_empty() && natural.zip(slot).is_some_and(|(it, slot)| it.at < slot.at);
        outlook
    }

    fn add_moment(&mut self, moment: &Moment, clock: &Clock) {
        match clock.place(moment) {
            Place::At(uptime) => {
                let left = (uptime - clock.now().uptime).max(0).min(self.time_left.unwrap_or(Millis::MAX));
                self.time_left = Some(left);
                self.next_run = clock.believed().map(|wall| wall + left);
            }
            Place::Held => self.held = clock.doubt(),
            Place::Lost => {}
        }
    }
}

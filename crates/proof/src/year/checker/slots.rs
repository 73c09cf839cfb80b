//! What clock routines owe: each of their times that the believed clock passes, right or wrong.

use harmony_routines::Millis;

use super::{Cause, Checker, Stage};
use crate::year::{
    Count, DAY,
    almanac::Day,
    plan::{Days, When},
};

fn has(bits: u8, day: Day) -> bool {
    bits & (1 << day.rem_euclid(7)) != 0
}

impl Checker {
    /// The first that is later than a shown time.
    fn slot_after(&mut self, routine: usize, after: Millis) -> Option<(Day, Millis)> {
        let ledger = &self.ledgers[routine];
        let When::At { days, hour, offset } = ledger.plan.when else { return None };
        let (bits, mut candidates) = match days {
            Days::Only(_) if ledger.book.is_over => return None,
            Days::Only(day) => (u8::MAX, day..day + 1),
            Days::Weekly(bits) => (bits, after.div_euclid(DAY) - 2..Day::MAX),
        };
        candidates.find_map(|day| {
            let slot = has(bits, day).then(|| self.almanac.instant(day, hour) + offset)?;
            (slot > after).then_some((day, slot))
        })
    }

    /// A clock that is newly believed also tells which times passed while the hub was up and had none, or did not look.
    pub(super) fn follow_clock(&mut self, routine: usize) {
        let ledger = &self.ledgers[routine];
        let When::At { days, .. } = ledger.plan.when else { return };
        let Some(since) = self.time.believed_at(self.time.believed_until.max(ledger.saved_at)) else {
            return;
        };
        let passed = match (ledger.book.passed, days) {
            (Some(passed), _) => passed.min(since),
            (None, Days::Weekly(_)) => since,
            (None, Days::Only(_)) => 0,
        };
        if ledger.book.passed != Some(passed) {
            self.edit(routine).passed = Some(passed);
        }
    }

    pub(super) fn pass_slots(&mut self, routine: usize) {
        let Some(mut passed) = self.ledgers[routine].book.passed.filter(|_| self.time.is_believed) else {
            return;
        };
        let shown = self.time.shown;
        let earliest = shown - self.ledgers[routine].grace();
        while let Some((day, slot)) = self.slot_after(routine, passed) {
            if slot > shown {
                self.agenda.insert((self.time.true_time_of(slot), routine));
                return;
            }
            passed = slot;
            let due = self.time.true_time_of(slot);
            let is_timely = slot >= earliest;
            match (self.ledgers[routine].days.has(day), is_timely) {
                (true, true) => self.must_not_repeat(routine, due),
                (true, false) => {}
                (false, true) => {
                    self.ledgers[routine].days.comes_due(day, self.step);
                    self.owe_slot(routine, day, due);
                }
                // One report stands for all the days of an outage.
                (false, false) => {
                    self.owe_slot(routine, day, due);
                    passed = earliest - 1;
                }
            }
            self.edit(routine).passed = Some(passed);
        }
    }

    fn must_not_repeat(&mut self, routine: usize, due: Millis) {
        let ledger = &mut self.ledgers[routine];
        ledger.repeats_until = due + ledger.grace();
        self.totals.add(Count::DaysNotRepeated);
    }

    fn owe_slot(&mut self, routine: usize, day: Day, due: Millis) {
        let is_once = matches!(self.ledgers[routine].plan.when, When::At { days: Days::Only(_), .. });
        self.edit(routine).is_over = is_once;
        let stage = Stage::Due(self.time.shown);
        let debt = self.owe(routine, Cause::Slot(day), due);
        debt.stage = stage;
    }
}

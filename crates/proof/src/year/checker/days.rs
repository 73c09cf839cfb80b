//! "No day twice": the days that a clock routine has used, and how long it must remember them.

use std::collections::BTreeMap;

use super::Mark;
use crate::year::almanac::Day;

const GAPS_REMEMBERED: u64 = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Unused,
    Used,
    /// It was used so many gaps ago that it may run again.
    Forgettable,
}

#[derive(Default)]
pub(super) struct UsedDays {
    /// With the number of gaps before each.
    used: BTreeMap<Day, u64>,
    /// Days that came due and have not started, which are unused again if a kill takes their write.
    unstarted: Vec<(Mark, Day)>,
    gaps: u64,
    /// The last day that came due, and its entry in `used` before that.
    last: Option<(Day, Option<u64>)>,
}

impl UsedDays {
    pub fn standing(&self, day: Day) -> Standing {
        match self.used.get(&day) {
            None => Standing::Unused,
            Some(gaps) if self.gaps - gaps < GAPS_REMEMBERED => Standing::Used,
            Some(_) => Standing::Forgettable,
        }
    }

    /// `previous` is the routine's day before this one.
    pub fn comes_due(&mut self, day: Day, previous: Day, step: Mark) {
        let entry = self.used.get(&day).copied();
        if self.last.replace((day, entry)) != Some((previous, entry)) {
            self.gaps += 1;
        }
        if entry.is_none() {
            self.used.insert(day, self.gaps);
            self.unstarted.push((step, day));
        }
    }

    /// True if it had been used before it last came due.
    pub fn starts(&mut self, day: Day) -> bool {
        let was_used = !self.unstarted.iter().any(|(_, it)| *it == day);
        self.unstarted.retain(|(_, it)| *it != day);
        if was_used && self.last.is_some_and(|(last, _)| last == day) {
            self.used.insert(day, self.gaps);
        }
        was_used
    }

    pub fn fall_back(&mut self, written: Mark) {
        for (step, day) in self.unstarted.drain(..) {
            if step > written {
                self.used.remove(&day);
                self.last = None;
            }
        }
    }
}

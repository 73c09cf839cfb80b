//! "No day twice": the days that a clock routine has used.

use std::collections::BTreeSet;

use super::Mark;
use crate::year::almanac::Day;

#[derive(Default)]
pub(super) struct UsedDays {
    used: BTreeSet<Day>,
    /// Days that came due and have not started, which are unused again if a kill takes their write.
    unstarted: Vec<(Mark, Day)>,
}

impl UsedDays {
    pub fn has(&self, day: Day) -> bool {
        self.used.contains(&day)
    }

    pub fn comes_due(&mut self, day: Day, step: Mark) {
        self.used.insert(day);
        self.unstarted.push((step, day));
    }

    pub fn starts(&mut self, day: Day) {
        self.unstarted.retain(|(_, it)| *it != day);
    }

    pub fn fall_back(&mut self, written: Mark) {
        for (step, day) in self.unstarted.drain(..) {
            if step > written {
                self.used.remove(&day);
            }
        }
    }
}

//! When `docs/routines.md` says that the clock is believed.

use harmony_routines::Millis;

use crate::year::{HOUR, MINUTE};

const YEAR_2026: Millis = 1_767_225_600_000;

/// The time as one run of the hub has seen it.
#[derive(Default)]
pub(super) struct Belief {
    /// The true time.
    pub now: Millis,
    pub shown: Millis,
    pub is_believed: bool,
    /// The true time of the last look at a believed clock, or else of the hub's start.
    pub believed_until: Millis,
    started: Millis,
    /// The last stored time, while the clock is behind it and nobody has set it.
    behind: Option<Millis>,
}

impl Belief {
    pub fn new(now: Millis, shown: Millis, stored: Option<Millis>) -> Self {
        let mut belief =
            Self { now, shown, is_believed: false, believed_until: now, started: now, behind: stored };
        belief.look(now, shown);
        belief
    }

    /// True if the clock has jumped, or has come into or out of belief.
    pub fn look(&mut self, now: Millis, shown: Millis) -> bool {
        let was_believed = self.is_believed;
        if was_believed {
            self.believed_until = self.now;
        }
        let has_jumped = shown - now != self.shown - self.now;
        let is_plausible = shown >= YEAR_2026;
        let has_caught_up = self.behind.is_some_and(|stored| shown >= stored - MINUTE);
        if (has_jumped && is_plausible) || has_caught_up || now >= self.started + HOUR {
            self.behind = None;
        }
        self.now = now;
        self.shown = shown;
        self.is_believed = is_plausible && self.behind.is_none();
        has_jumped || was_believed != self.is_believed
    }

    /// What the clock, as it is now, shows at a true time.
    pub fn shown_at(&self, time: Millis) -> Millis {
        time + self.shown - self.now
    }

    pub fn believed_at(&self, time: Millis) -> Option<Millis> {
        self.is_believed.then(|| self.shown_at(time))
    }

    pub fn true_time_of(&self, shown: Millis) -> Millis {
        shown + self.now - self.shown
    }
}

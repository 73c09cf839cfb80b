//! Whether a cover or a valve is moving for the command in hand, for an earlier one, or for someone else.

use super::{
    entity::{Context, Entity},
    expectation::{Goal, position_of},
};

/// What was going on when a command came.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Journey {
    /// It has changed its place in the last moments.
    pub is_shifting: bool,
    /// The position that it was last sent to.
    pub destination: Option<f64>,
}

#[derive(Debug, Default)]
pub(super) struct Motion {
    earlier_destination: Option<f64>,
    /// It is on its way for another command, so going on proves nothing.
    pub is_coasting: bool,
    pub was_taken_over: bool,
    pub has_set_off: bool,
    pub is_under_way: bool,
    /// It has said that it is opening or closing, so it will say when it stops.
    pub was_announced: bool,
    /// A movement towards the goal, until it is known whose it is.
    pub approached_by: Option<Context>,
}

impl Motion {
    pub fn new(before: &Entity, journey: Journey) -> Self {
        Self {
            earlier_destination: journey.destination,
            is_coasting: before.is_moving() || journey.is_shifting,
            was_announced: before.is_moving(),
            ..Self::default()
        }
    }

    /// `is_explained` means that an earlier command accounts for the change.
    pub fn take_change(&mut self, goal: &Goal, old: &Entity, new: &Entity, is_explained: bool) {
        let approach = goal.is_approached(old, new);
        let has_halted = old.is_moving() && !new.is_moving();
        let has_turned = old.is_moving() && new.is_moving() && old.state != new.state;
        let goes_on = !has_halted && approach != Some(false) && new.is_available();
        self.was_announced |= new.is_moving();
        self.is_coasting = is_explained || (self.is_coasting && goes_on && !has_turned);
        if !goes_on {
            self.is_under_way = false;
            self.approached_by = None;
        } else if approach == Some(true) && !self.is_coasting && !new.is_assumed() {
            self.approached_by = Some(new.context.clone());
        }
    }

    /// Says whose the movement in `approached_by` is.
    pub fn credit(&mut self, is_for_us: bool) {
        self.approached_by = None;
        self.is_under_way = is_for_us;
        self.has_set_off |= is_for_us;
        self.is_coasting |= !is_for_us;
        self.was_taken_over |= !is_for_us;
    }

    /// Whether it has gone on to where it would have come to rest anyway.
    pub fn has_run_its_course(&self, before: &Entity, now: &Entity) -> bool {
        let place = position_of(now);
        place != position_of(before)
            && place.is_some()
            && [Some(0.0), Some(100.0), self.earlier_destination].contains(&place)
    }
}

//! The commands that a device may have taken and not yet carried out, as a motor or a fade takes time.
//!
//! Until one is over, the state that the device gives may be just the one that it is about to leave.

use harmony_home::State;
use harmony_link::Millis;
use serde_json::Value;

use super::{Fields, travel::Move};

/// A device that keeps a later command's state for this long was not merely passing through it.
const REST: Millis = 1000;

struct Motion {
    goal: State,
    over_at: Millis,
    /// The device's latest answers for the goal's fields.
    answers: State,
    has_moved: bool,
    /// The fields that have been seen to near the goal.
    neared: Fields,
}

impl Motion {
    fn take_answer(&mut self, state: &State) {
        for (field, value) in state.iter().filter(|(field, _)| self.goal.contains_key(*field)) {
            let former = self.answers.insert(field.clone(), value.clone());
            self.has_moved |= former.is_some_and(|former| former != *value);
        }
    }

    fn has_arrived(&self) -> bool {
        self.answers == self.goal
    }
}

/// Oldest first.
#[derive(Default)]
pub(super) struct Motions(Vec<Motion>);

impl Motions {
    pub fn add(&mut self, goal: State, over_at: Millis) {
        self.0.push(Motion { goal, over_at, answers: State::new(), has_moved: false, neared: Fields::new() });
    }

    pub fn fields(&self) -> Fields {
        self.0.iter().flat_map(|motion| motion.goal.keys().cloned()).collect()
    }

    pub fn could_undo(&self, wanted: &State) -> bool {
        let mut goals = self.0.iter().flat_map(|motion| &motion.goal);
        goals.any(|(field, goal)| wanted.get(field).is_some_and(|value| value != goal))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_goal(&self, field: &str, value: &Value) -> bool {
        self.0.iter().any(|motion| motion.goal.get(field) == Some(value))
    }

    /// The gateway shows its hope as it finishes with a command, so before the device has said anything since.
    pub fn may_be_hope(&self, field: &str, value: &Value) -> bool {
        self.0
            .iter()
            .any(|motion| motion.goal.get(field) == Some(value) && !motion.answers.contains_key(field))
    }

    /// Whether a command with another goal than this one would explain the move.
    pub fn has_other_cause(&self, step: &Move, goal: f64) -> bool {
        let mut goals = self.0.iter().filter_map(|motion| motion.goal.get(&step.field)?.as_f64());
        goals.any(|other| other != goal && step.nears(other))
    }

    /// A device that made for a goal and now leaves it has taken a later command.
    pub fn on_move(&mut self, step: &Move) {
        for motion in &mut self.0 {
            let Some(goal) = motion.goal.get(&step.field).and_then(Value::as_f64) else { continue };
            if step.nears(goal) {
                motion.neared.insert(step.field.clone());
            } else if motion.neared.contains(&step.field) {
                motion.goal.remove(&step.field);
                motion.answers.remove(&step.field);
            }
        }
        self.0.retain(|motion| !motion.has_arrived());
    }

    /// Only the device's own word ends a motion early, and never what may be the gateway's hope.
    pub fn on_answer(&mut self, now: Millis, state: &State) {
        let mut has_later_one_arrived = false;
        for motion in self.0.iter_mut().rev() {
            motion.take_answer(state);
            // A device that has not stirred may be at the later goal only because it has yet to start.
            if has_later_one_arrived && motion.has_moved {
                motion.over_at = motion.over_at.min(now + REST);
            }
            has_later_one_arrived |= motion.has_arrived();
        }
        self.0.retain(|motion| !motion.has_arrived());
    }

    /// Ends those whose time is up, and gives the fields that they may have changed.
    pub fn take_overdue(&mut self, now: Millis) -> Fields {
        let overdue = self.0.iter().filter(|motion| now >= motion.over_at);
        let fields = overdue.flat_map(|motion| motion.goal.keys().cloned()).collect();
        self.0.retain(|motion| now < motion.over_at);
        fields
    }

    pub fn next_moment(&self) -> Option<Millis> {
        self.0.iter().map(|motion| motion.over_at).min()
    }
}

//! Routines: a trigger, conditions, and what a scene can do or a notification.

mod condition;
mod entry;
mod summary;
mod times;

pub use condition::Condition;
pub(crate) use entry::routines_by_name_or_listed;
pub use entry::{RoutineEntry, WhenEntry};
use serde::{Deserialize, Serialize};
pub use summary::duration_in_words;
pub use times::{At, Between, Days, TimeOfDay};

use crate::{Catalog, Code, Failure, SceneAction, Scenes, State, Visible, fold::fold_filler};

const DAY_MILLIS: u64 = 86_400_000;

/// It is stored as it is written, so that is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "RoutineEntry", into = "RoutineEntry")]
pub struct Routine {
    pub name: Option<String>,
    pub trigger: Trigger,
    pub only_if: Vec<Condition>,
    pub between: Option<Between>,
    /// How late it may still start.
    pub grace_millis: u64,
    /// Empty where it runs a scene or only notifies.
    pub actions: Vec<SceneAction>,
    pub scene_name: Option<String>,
    pub notify: Option<String>,
    /// It is what follows a wait of something that has begun, and not a routine that anyone saved.
    pub is_rest: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Trigger {
    After {
        millis: u64,
    },
    At {
        at: At,
        offset_minutes: i32,
    },
    Event {
        device_id: String,
        event: String,
    },
    /// It fires once the condition has become true and stayed so for that long.
    Becomes {
        condition: Condition,
        for_millis: u64,
    },
}

impl Trigger {
    pub fn is_once(&self) -> bool {
        matches!(self, Self::After { .. } | Self::At { at: At::Date(..) | At::Next(_), .. })
    }

    pub fn device_id(&self) -> Option<&str> {
        match self {
            Self::Event { device_id, .. } => Some(device_id),
            Self::Becomes { condition, .. } => Some(&condition.device_id),
            Self::After { .. } | Self::At { .. } => None,
        }
    }
}

impl Routine {
    /// What follows a wait. Its name is only to show, and another may have it too.
    pub fn rest(name: &str, millis: u64, actions: Vec<SceneAction>) -> Self {
        Self {
            name: crate::as_label(name),
            is_rest: true,
            trigger: Trigger::After { millis },
            only_if: Vec::new(),
            between: None,
            grace_millis: entry::USUAL_GRACE_MILLIS,
            actions,
            scene_name: None,
            notify: None,
        }
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name.as_deref().is_some_and(|own| fold_filler(own) == fold_filler(name))
    }

    /// The devices of its trigger and its conditions.
    pub fn watched_devices(&self) -> impl Iterator<Item = &str> {
        self.trigger.device_id().into_iter().chain(self.only_if.iter().map(|it| it.device_id.as_str()))
    }

    /// What it would do now. `None` if its scene is gone.
    pub fn actions_in<'a>(&'a self, scenes: &'a Scenes) -> Option<&'a [SceneAction]> {
        match &self.scene_name {
            Some(name) => Some(&scenes.get(name)?.actions),
            None => Some(&self.actions),
        }
    }

    pub fn needs_location(&self) -> bool {
        let of_trigger = match self.trigger {
            Trigger::At { at: At::Next(time) | At::Every(time, _), .. } => Some(time),
            _ => None,
        };
        let of_window = self.between.iter().flat_map(|it| [it.from, it.to]);
        of_trigger.into_iter().chain(of_window).any(|time| !matches!(time, TimeOfDay::Clock(_)))
    }

    /// Checks its trigger and conditions against the devices, and replaces loose names and values with exact ones.
    /// `state_of` gives what a device last reported. What `is_excused`, by its device, stays as written if it fails.
    pub fn pin_watched(
        &mut self,
        catalog: &Catalog,
        visible: Visible,
        state_of: &dyn Fn(&str) -> State,
        is_excused: &dyn Fn(&str) -> bool,
    ) -> Result<(), Failure> {
        let within =
            |place: &str, failure: Failure| Failure { error: format!("In {place}: {failure}"), ..failure };
        let pinned = match &mut self.trigger {
            Trigger::Event { device_id, event } => condition::pin_event(device_id, event, catalog, visible),
            Trigger::Becomes { condition, .. } => condition.pin(catalog, visible, state_of),
            Trigger::After { .. } | Trigger::At { .. } => Ok(()),
        };
        if !self.trigger.device_id().is_some_and(is_excused) {
            pinned.map_err(|failure| within("when", failure))?;
        }
        for (index, condition) in self.only_if.iter_mut().enumerate() {
            let pinned = condition.pin(catalog, visible, state_of);
            if !is_excused(&condition.device_id) {
                pinned.map_err(|failure| within(&format!("only_if[{index}]"), failure))?;
            }
        }
        self.check_can_fire()
    }

    /// Refuses a trigger that its own hours or conditions rule out.
    fn check_can_fire(&self) -> Result<(), Failure> {
        match (&self.trigger, self.between) {
            (Trigger::At { at, offset_minutes }, Some(window)) if window.rules_out(*at, *offset_minutes) => {
                Err(bad_request(format!("{at} is outside {window}, so it would never run.")))
            }
            (Trigger::Becomes { condition, .. }, _)
                if self.only_if.iter().any(|it| it.rules_out(condition)) =>
            {
                Err(bad_request(
                    "only_if is judged after the change, and contradicts when, so it would never run.",
                ))
            }
            (Trigger::At { at: At::Every(..), .. }, _) if self.waits_millis() >= DAY_MILLIS => Err(
                bad_request("Its waits come to a day or more, so it could fire again before it had ended."),
            ),
            _ => Ok(()),
        }
    }

    fn waits_millis(&self) -> u64 {
        self.actions
            .iter()
            .map(|action| if let SceneAction::Wait { millis } = action { *millis } else { 0 })
            .sum()
    }
}

impl Between {
    fn rules_out(self, at: At, offset_minutes: i32) -> bool {
        let (At::Every(TimeOfDay::Clock(time), _) | At::Next(TimeOfDay::Clock(time))) = at else {
            return false;
        };
        let (TimeOfDay::Clock(from), TimeOfDay::Clock(to)) = (self.from, self.to) else { return false };
        let time = time.wrapping_add(jiff::SignedDuration::from_mins(offset_minutes.into()));
        if from < to { !(from..to).contains(&time) } else { (to..from).contains(&time) }
    }
}

fn bad_request(error: impl Into<String>) -> Failure {
    Failure::new(Code::BadRequest, error)
}

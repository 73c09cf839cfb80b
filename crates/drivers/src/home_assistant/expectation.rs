//! What an entity shows once a command has been carried out.

use std::sync::Arc;

use serde_json::Value;

use super::{
    entity::Entity,
    field::{Field, Source, Status, number_in},
};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expectation {
    /// On, open or unlocked, or the opposite.
    Switched(Status, bool),
    /// The field has this value, which is in their terms.
    Holds(Arc<Field>, Value),
    StateIn(&'static [&'static str]),
    /// The time that it keeps here has changed.
    Stamped(Source),
    AtRest,
}

impl Expectation {
    /// Whether `entity` shows it. A value that is only near counts if it has come nearer since `before`.
    pub fn is_met(&self, entity: &Entity, before: &Entity) -> bool {
        match self {
            _ if !entity.is_available() => false,
            Self::Switched(Status::Travel, _) if entity.is_moving() => false,
            Self::Switched(status, on) => status.is_on(entity) == Some(*on),
            Self::Holds(..) if entity.is_moving() => false,
            Self::Holds(field, sent) => {
                let Some(shown) = field.source.value_in(entity) else { return false };
                let distance = field.codec.distance(&shown, sent);
                let has_come_nearer = field
                    .source
                    .value_in(before)
                    .is_none_or(|was| distance < field.codec.distance(&was, sent));
                field.codec.is_same(&shown, sent) || (distance <= 1.0 && has_come_nearer)
            }
            Self::StateIn(states) => states.contains(&entity.state.as_str()),
            Self::Stamped(source) => {
                source.value_in(entity).is_some_and(|it| Some(it) != source.value_in(before))
            }
            Self::AtRest => !entity.is_moving(),
        }
    }

    /// Whether carrying out `self` late would undo `later`.
    pub fn undoes(&self, later: &Self) -> bool {
        match (self, later) {
            _ if self == later => false,
            (Self::Holds(one, _), Self::Holds(other, _)) => {
                one.name == other.name || (is_tint(one) && is_tint(other))
            }
            (Self::Stamped(_), _) | (_, Self::Stamped(_)) => false,
            // Whatever switches or moves a device also expects its status.
            (Self::Holds(field, _), Self::AtRest) | (Self::AtRest, Self::Holds(field, _)) => {
                place_of(field).is_some()
            }
            (Self::Holds(..), _) | (_, Self::Holds(..)) => false,
            (Self::StateIn(_), Self::Switched(Status::Power, true))
            | (Self::Switched(Status::Power, true), Self::StateIn(_)) => false,
            _ => true,
        }
    }

    /// Whether the change from `old` to `new` is a movement towards it. `None` if it shows no movement.
    pub fn is_approached(&self, old: &Entity, new: &Entity) -> Option<bool> {
        let (attribute, goal) = match self {
            Self::Switched(Status::Travel, on) => (POSITION, if *on { 100.0 } else { 0.0 }),
            Self::Holds(field, sent) => (place_of(field)?, number_in(sent)?),
            _ => return None,
        };
        let place = |entity: &Entity| entity.attribute(attribute).and_then(number_in);
        if let Some((old, new)) = place(old).zip(place(new)).filter(|(old, new)| old != new) {
            return Some((new - goal).abs() < (old - goal).abs());
        }
        let lies_above = place(new).map_or(goal > 0.0, |place| goal > place);
        let has_set_off = attribute == POSITION && new.is_moving() && new.state != old.state;
        has_set_off.then_some(lies_above == (new.state == "opening"))
    }
}

const POSITION: &str = "current_position";
const TILT: &str = "current_tilt_position";

/// Whether a cover is somewhere else in `new`.
pub(super) fn has_shifted(old: &Entity, new: &Entity) -> bool {
    [POSITION, TILT].iter().any(|place| old.attribute(place) != new.attribute(place))
}

pub(super) fn position_of(entity: &Entity) -> Option<f64> {
    number_in(entity.attribute(POSITION)?)
}

fn place_of(field: &Field) -> Option<&'static str> {
    [POSITION, TILT].into_iter().find(|place| field.source == Source::Attribute(place))
}

fn is_tint(field: &Field) -> bool {
    matches!(field.name.as_str(), "color" | "color_temperature")
}

/// All that one command should bring about.
#[derive(Clone, Debug, Default)]
pub(super) struct Goal(pub Vec<Expectation>);

impl Goal {
    pub fn is_met(&self, entity: &Entity, before: &Entity) -> bool {
        entity.is_available() && self.0.iter().all(|it| it.is_met(entity, before))
    }

    /// Whether the change from `old` to `new` meets a part of it that was not met.
    pub fn is_advanced(&self, old: &Entity, new: &Entity, before: &Entity) -> bool {
        self.0.iter().any(|it| it.is_met(new, before) && !it.is_met(old, before))
    }

    /// An exact place says more than being open does.
    pub fn is_approached(&self, old: &Entity, new: &Entity) -> Option<bool> {
        let has_position = self.position().is_some();
        let mut telling =
            self.0.iter().filter(|it| !(has_position && matches!(it, Expectation::Switched(..))));
        telling.find_map(|it| it.is_approached(old, new))
    }

    pub fn position(&self) -> Option<f64> {
        self.0.iter().find_map(|it| match it {
            Expectation::Holds(field, sent) if place_of(field) == Some(POSITION) => number_in(sent),
            _ => None,
        })
    }

    /// What a group's member that has only these fields can show of it.
    pub fn as_far_as(&self, fields: &[String]) -> Self {
        let is_shown = |it: &&Expectation| match it {
            Expectation::Holds(field, _) => fields.contains(&field.name),
            Expectation::Stamped(_) => false,
            _ => true,
        };
        Self(self.0.iter().filter(is_shown).cloned().collect())
    }

    pub fn undoes(&self, later: &Self) -> bool {
        self.0.iter().any(|one| later.0.iter().any(|other| one.undoes(other)))
    }
}

//! What an entity is in our terms: its description, how its state is read, and which services change it.

mod builder;
mod climate;
mod domains;
mod features;
mod readings;

use std::sync::Arc;

use super::field;
pub(super) use super::field::{Codec, Field, Source, Status};
pub(super) use climate::Degrees;
use harmony_home::{Device, Kind, NOT_FULLY_LOCKED, Rgb, State};

use super::{
    entity::{Entity, Traits, domain_of},
    expectation::Expectation,
    messages::Call,
};

pub(super) const DOMAINS: &[&str] = &[
    // In the order in which they stand for a whole appliance.
    "vacuum",
    "lock",
    "climate",
    "water_heater",
    "humidifier",
    "cover",
    "valve",
    "fan",
    "media_player",
    "light",
    "switch",
    "siren",
    "event",
    "binary_sensor",
    "sensor",
    "button",
    "number",
    "select",
    "input_boolean",
    "input_button",
    "input_number",
    "input_select",
    "scene",
    "script",
    // It is no device, but a scene or a script can reach a door through one.
    "group",
];
/// What a plain relay may be feeding.
const LOADS: &[&str] =
    &["light", "fan", "valve", "siren", "garage_door", "water_heater", "humidifier", "purifier"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Profile {
    /// Its kind and abilities, without names.
    pub device: Device,
    pub status: Status,
    pub on: Option<Call>,
    pub off: Option<Call>,
    /// In the order in which they must be set.
    pub fields: Vec<Arc<Field>>,
    pub acts: Vec<Act>,
}

/// An action that takes no value.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Act {
    pub name: &'static str,
    pub calls: Vec<Call>,
    /// `None` where nothing shows that it was done.
    pub sign: Option<Expectation>,
}

impl Profile {
    /// `written` is the kind in the entity's entry, which wins where it may know better.
    pub fn of(entity_id: &str, traits: &Traits, degrees: Degrees, written: Option<Kind>) -> Option<Self> {
        let found = domains::kind_of(domain_of(entity_id), traits)?;
        let kind = written.filter(|written| may_be(found, written.name())).or(Kind::named(found))?;
        let mut builder = builder::Builder::new(Device::new(entity_id, kind), traits);
        domains::describe(&mut builder, domain_of(entity_id), degrees);
        Some(builder.finish())
    }

    /// All that the entity shows, in our terms. A value that makes no sense is left out.
    pub fn read(&self, entity: &Entity) -> State {
        let mut state = State::new();
        if let Some(status) = self.status_of(entity) {
            state.insert("status".into(), status.into());
        }
        for field in &self.fields {
            if let Some(value) = field.read(entity) {
                state.insert(field.name.clone(), value);
            }
        }
        // A scene tells a white lamp from a coloured one by this exact colour.
        if let Some(kelvin) = state.get("color_temperature").and_then(|it| it.as_f64())
            && let Some(color) = state.get_mut("color")
        {
            *color = Rgb::white_of(kelvin).to_string().into();
        }
        state
    }

    fn status_of(&self, entity: &Entity) -> Option<&'static str> {
        match (self.status, entity.state.as_str()) {
            (Status::Vacuum, state) => domains::VACUUM_STATES.iter().find(|known| **known == state).copied(),
            (Status::Lock, "jammed" | "locking" | "unlocking") => Some(NOT_FULLY_LOCKED),
            (status, _) => Some(self.device.status_words()?[usize::from(status.is_on(entity)?)]),
        }
    }

    pub fn field(&self, name: &str) -> Option<&Arc<Field>> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn has_events(&self) -> bool {
        !self.device.own_events.is_empty()
    }
}

fn may_be(found: &str, written: &str) -> bool {
    match (found, written) {
        ("switch", load) => LOADS.contains(&load),
        ("fan", "purifier")
        | ("curtain", "garage_door" | "valve")
        | ("ac", "thermostat")
        | ("thermostat", "ac") => true,
        _ => false,
    }
}

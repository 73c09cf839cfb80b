//! Where a device's state is in zigbee2mqtt's payloads, and reading it from them.

use harmony_home::{Device, NOT_FULLY_LOCKED, Rgb, State, number};
use serde_json::Value;

use super::{
    attributes::Attribute,
    color::Space,
    events::Events,
    released::NO_READINGS,
    scale::{Codec, Scale},
};
use crate::confirmation::Fields;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Mapping {
    pub power: Option<Power>,
    pub dials: Vec<Dial>,
    pub mode: Option<ModeSwitch>,
    pub color: Option<Color>,
    /// A lock's `lock_state`, which alone tells a jam from an open door.
    pub bolt_property: Option<String>,
    /// The property and the value that stop a motor.
    pub stop: Option<(String, Value)>,
    pub extras: Vec<Extra>,
    pub events: Events,
    /// It is a sensor that no list describes.
    pub takes_any_reading: bool,
    pub askable: Vec<Askable>,
}

/// A property that `/get` may ask for.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Askable {
    pub property: String,
    /// Where a device that follows the standard keeps it.
    pub attribute: Option<Attribute>,
    pub is_setting: bool,
}

/// A climate device's `system_mode`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct ModeSwitch {
    pub property: String,
    pub has_off: bool,
}

/// Why a command has no payload.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum Unwritable {
    #[error("zigbee2mqtt offers no such setting for it")]
    NoSuchSetting,
    #[error("zigbee2mqtt offers no way to switch it")]
    NoSwitch,
    #[error("its state is not known, so use on, off or a set_ action")]
    StateUnknown,
    #[error("it is not known whether it heats or cools, so use set_mode first")]
    ModeUnknown,
    #[error("this setting takes an object or a list, written as JSON")]
    NotJson,
    #[error("a lamp cannot shine black, so use off")]
    Black,
    #[error("it is there already, and its trigger could move it the other way")]
    AlreadyThere,
    #[error("it has not said that it is open, and its trigger could open it")]
    MayBeClosed,
    #[error("its contact has not changed since the last pulse or outage, so its trigger could open it")]
    MayHaveClosed,
}

/// What decides our `status`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Power {
    pub property: String,
    /// At rest, and then not.
    pub values: [Value; 2],
    /// Where the resting value goes, if not to `property`.
    pub resting_property: Option<String>,
    pub shown: Shown,
    /// Either value may only pulse a relay, and so move a door whichever way it can go.
    pub is_pulse: bool,
}

/// How a device shows its `status`.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Shown {
    AsWritten,
    /// By a property of which one value means rest, and any other does not.
    By {
        property: String,
        resting: Value,
    },
    Never,
}

/// An amount that is preset by the device's kind.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Dial {
    pub field: &'static str,
    pub property: String,
    pub scale: Scale,
    /// The set point of a climate device that has another for heating.
    pub is_for_cooling: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Color {
    pub property: String,
    /// Says whether the lamp shows its colour or its colour temperature.
    pub mode_property: String,
    pub space: Space,
}

/// A reading, a setting, or another field that stands alone.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Extra {
    pub field: String,
    pub property: String,
    pub codec: Codec,
    pub is_published: bool,
}

/// Our name for a mode, where zigbee2mqtt's differs.
pub(super) fn our_mode(theirs: &str) -> &str {
    if theirs == "fan_only" { "fan" } else { theirs }
}

pub(super) fn their_mode(ours: &str) -> &str {
    if ours == "fan" { "fan_only" } else { ours }
}

pub(super) fn is_cooling(mode: Option<&str>) -> bool {
    matches!(mode, Some("cool" | "dry"))
}

impl Power {
    pub fn new(property: &str, values: [Value; 2]) -> Self {
        Self {
            property: property.to_owned(),
            values,
            resting_property: None,
            shown: Shown::AsWritten,
            is_pulse: false,
        }
    }

    pub fn property_for(&self, is_on: bool) -> &String {
        self.resting_property.as_ref().filter(|_| !is_on).unwrap_or(&self.property)
    }

    fn shown_property(&self) -> Option<&str> {
        match &self.shown {
            Shown::AsWritten => Some(&self.property),
            Shown::By { property, .. } => Some(property),
            Shown::Never => None,
        }
    }

    fn is_written_on(&self, payload: &State) -> Option<bool> {
        let is_written =
            |is_on: &bool| payload.get(self.property_for(*is_on)) == Some(&self.values[usize::from(*is_on)]);
        [false, true].into_iter().find(is_written)
    }

    fn is_shown_on(&self, payload: &State) -> Option<bool> {
        match &self.shown {
            Shown::AsWritten => self.is_written_on(payload),
            Shown::By { property, resting } => {
                let is_of_its_type =
                    |value: &&Value| std::mem::discriminant(*value) == std::mem::discriminant(resting);
                payload.get(property).filter(is_of_its_type).map(|value| value != resting)
            }
            Shown::Never => None,
        }
    }
}

/// Whose payload is being read.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    Gateway,
    Ourselves,
}

impl Mapping {
    /// The fields of our state that one of zigbee2mqtt's properties shows.
    pub fn fields_of(&self, property: &str) -> Fields {
        let mut fields = Fields::new();
        if self.power.as_ref().and_then(Power::shown_property) == Some(property) && !self.has_position() {
            fields.insert("status".to_owned());
        }
        if self.mode.as_ref().is_some_and(|mode| mode.property == property) {
            fields.insert("mode".to_owned());
            if self.power.is_none() {
                fields.insert("status".to_owned());
            }
        }
        if self.color.as_ref().is_some_and(|color| color.property == property) {
            fields.insert("color".to_owned());
        }
        for dial in self.dials.iter().filter(|dial| dial.property == property) {
            fields.insert(dial.field.to_owned());
        }
        for extra in self.extras.iter().filter(|extra| extra.property == property && extra.is_published) {
            fields.insert(extra.field.clone());
        }
        fields
    }

    /// Whether the field can be set, and is never shown.
    pub fn is_write_only(&self, field: &str) -> bool {
        (field == "status" && self.power.as_ref().is_some_and(|power| power.shown == Shown::Never))
            || self.extras.iter().any(|extra| extra.field == field && !extra.is_published)
    }

    /// Whether the property has a meaning here already.
    pub fn uses(&self, property: &str) -> bool {
        self.power.as_ref().is_some_and(|it| it.property == property || it.property_for(false) == property)
            || self.mode.as_ref().is_some_and(|mode| mode.property == property)
            || self.color.as_ref().is_some_and(|color| color.property == property)
            || self.bolt_property.as_deref() == Some(property)
            || self.dials.iter().any(|dial| dial.property == property)
            || self.extras.iter().any(|extra| extra.property == property)
    }

    pub fn has_dial(&self, field: &str) -> bool {
        self.dials.iter().any(|dial| dial.field == field)
    }

    pub fn has_position(&self) -> bool {
        self.has_dial("position")
    }

    /// The event that a payload tells of, by a name that the device lists.
    pub fn event_of(&self, payload: &State) -> Option<String> {
        self.events.name_in(payload)
    }

    /// The fields of the device's state that a payload speaks of. What makes no sense is left out.
    pub fn read(&self, device: &Device, payload: &State) -> State {
        self.state_in(device, payload, Author::Gateway)
    }

    /// The colour temperature that a lamp keeps while it shows a colour. It is listed, and confirms nothing.
    pub fn idle_temperature(&self, device: &Device, payload: &State) -> State {
        let Some(color) = self.color.as_ref().filter(|color| color.is_shown_in(payload)) else {
            return State::new();
        };
        let mut payload = payload.clone();
        payload.remove(&color.mode_property);
        let mut state = self.read(device, &payload);
        state.retain(|field, _| field == "color_temperature");
        state
    }

    /// What a payload of ours asks for. Read back through the device's own scale, the wish and
    /// the report round alike.
    pub fn wanted(&self, device: &Device, payload: &State) -> State {
        self.state_in(device, payload, Author::Ourselves)
    }

    fn state_in(&self, device: &Device, payload: &State, author: Author) -> State {
        let mut state = State::new();
        if let Some(status) = self.status_in(device, payload, author) {
            state.insert("status".into(), status.into());
        }
        let mode = self.mode.as_ref().and_then(|mode| payload.get(&mode.property)?.as_str());
        if let Some(mode) = mode {
            state.insert("mode".into(), our_mode(mode).into());
            if mode == "off" {
                state.insert("status".into(), "off".into());
            } else if self.power.is_none() {
                state.insert("status".into(), "on".into());
            }
        }
        // Of two set points, the one that the mode uses is read last.
        let mut dials: Vec<&Dial> = self.dials.iter().collect();
        dials.sort_by_key(|dial| dial.is_for_cooling == is_cooling(mode));
        for dial in dials {
            if let Some(amount) = payload.get(&dial.property).and_then(|value| dial.scale.read(value)) {
                state.insert(dial.field.to_owned(), number(amount));
            }
        }
        // A motor's `state` is only its last order; the position is where the curtain is.
        if state.contains_key("position") && device.range("position").is_some() {
            state.remove("status");
        }
        if let Some(color) = &self.color {
            color.read_into(&mut state, payload);
        }
        if self.takes_any_reading {
            for (property, value) in payload.iter().filter(|(it, _)| !NO_READINGS.contains(&it.as_str())) {
                state.insert(property.clone(), value.clone());
            }
        }
        for extra in self.extras.iter().filter(|extra| extra.is_published || author == Author::Ourselves) {
            if let Some(value) = payload.get(&extra.property).and_then(|value| extra.codec.read(value)) {
                state.insert(extra.field.clone(), value);
            }
        }
        state.retain(|field, value| {
            device.check_state(&State::from_iter([(field.clone(), value.clone())])).is_ok()
        });
        state
    }

    fn status_in(&self, device: &Device, payload: &State, author: Author) -> Option<&'static str> {
        let power = self.power.as_ref()?;
        let is_jammed = |property: &String| payload.get(property).is_some_and(|it| it == NOT_FULLY_LOCKED);
        let has_jammed_bolt = self.bolt_property.as_ref().is_some_and(is_jammed);
        if is_jammed(&power.property) || (has_jammed_bolt && payload.contains_key(&power.property)) {
            return Some(NOT_FULLY_LOCKED);
        }
        let is_on = match author {
            Author::Gateway => power.is_shown_on(payload)?,
            Author::Ourselves => power.is_written_on(payload)?,
        };
        Some(device.status_words()?[usize::from(is_on)])
    }
}

impl Color {
    fn is_shown_in(&self, payload: &State) -> bool {
        matches!(payload.get(&self.mode_property).and_then(Value::as_str), Some("xy" | "hs"))
    }

    /// A lamp keeps both a colour and a colour temperature, and shows one of them.
    fn read_into(&self, state: &mut State, payload: &State) {
        let read = |space: Space| space.read(payload.get(&self.property)?);
        let in_xy = || read(Space::Xy).or_else(|| read(Space::HueSaturation));
        let mode = payload.get(&self.mode_property).and_then(Value::as_str);
        let color = match mode {
            Some("color_temp") => state.get("color_temperature").and_then(Value::as_f64).map(Rgb::white_of),
            Some("hs") => read(Space::HueSaturation).or_else(in_xy),
            _ => in_xy(),
        };
        if self.is_shown_in(payload) {
            state.remove("color_temperature");
        }
        if let Some(color) = color {
            state.insert("color".into(), color.to_string().into());
        }
    }
}

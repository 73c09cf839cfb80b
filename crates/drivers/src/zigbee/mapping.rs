//! Between a device's state here and its payloads in zigbee2mqtt.

use harmony_home::{Device, Intent, NOT_FULLY_LOCKED, State, number};
use serde_json::Value;

use super::{attributes::Attribute, exposes::NO_READINGS};
use crate::confirmation::Fields;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Mapping {
    pub power: Option<Power>,
    pub dials: Vec<Dial>,
    pub mode: Option<ModeSwitch>,
    /// A lock's `lock_state`, which alone tells a jam from an open door.
    pub bolt_property: Option<String>,
    /// A sensor's properties. `None` takes whatever it reports.
    pub readings: Option<Vec<String>>,
    pub askable: Vec<Askable>,
}

/// A property that `/get` may ask for.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Askable {
    pub property: String,
    /// Where a device that follows the standard keeps it.
    pub attribute: Option<Attribute>,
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
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Power {
    pub property: String,
    /// Our `status` and its value for that, at rest and then not.
    pub values: [(&'static str, Value); 2],
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Dial {
    pub field: &'static str,
    pub property: String,
    pub scale: Scale,
    /// The set point of a climate device that has another for heating.
    pub is_for_cooling: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Scale {
    Same,
    /// From zero to this, against 0 to 100.
    UpTo(f64),
    /// A million over the temperature in kelvin.
    Mired,
    /// Named speeds, slowest first, evenly spread over 0 to 100.
    Steps(Vec<String>),
}

const MILLION: f64 = 1e6;

impl Scale {
    fn step_of(names: &[String]) -> f64 {
        100.0 / names.len() as f64
    }

    fn write(&self, value: f64) -> Value {
        match self {
            Self::Same => number(value),
            Self::UpTo(top) => number((value * top / 100.0).round().max(1.0)),
            Self::Mired => number((MILLION / value).round()),
            Self::Steps(names) => {
                let place = (value / Self::step_of(names)).round() as usize;
                names[place.clamp(1, names.len()) - 1].as_str().into()
            }
        }
    }

    fn read(&self, value: &Value) -> Option<f64> {
        let amount = match self {
            Self::Same => value.as_f64()?,
            // The dimmest glow is still on.
            Self::UpTo(top) => value
                .as_f64()
                .filter(|raw| *raw >= 0.0)
                .map(|raw| (raw * 100.0 / top).round().clamp(1.0, 100.0))?,
            Self::Mired => {
                // Many temperatures share one mired, and the roundest is the one that was meant.
                let mired = value.as_f64().filter(|mired| *mired >= 1.0)?.round();
                // A lamp may also settle one mired beside a temperature that we offer.
                let rounded = |(step, slack): (f64, f64)| {
                    let kelvin = (MILLION / mired / step).round() * step;
                    (((MILLION / kelvin).round() - mired).abs() <= slack).then_some(kelvin)
                };
                [(100.0, 0.0), (50.0, 1.0), (10.0, 0.0), (1.0, 0.0)].into_iter().find_map(rounded)?
            }
            Self::Steps(names) => {
                ((names.iter().position(|name| value == name)? + 1) as f64 * Self::step_of(names)).round()
            }
        };
        amount.is_finite().then_some(amount)
    }
}

/// zigbee2mqtt's name for a mode, and ours, where they differ.
const FAN_ONLY: (&str, &str) = ("fan_only", "fan");

pub(super) fn our_mode(theirs: &str) -> &str {
    if theirs == FAN_ONLY.0 { FAN_ONLY.1 } else { theirs }
}

fn is_cooling(mode: Option<&str>) -> bool {
    matches!(mode, Some("cool" | "dry"))
}

impl Mapping {
    /// The fields of our state that one of zigbee2mqtt's properties decides.
    pub fn fields_of(&self, property: &str) -> Fields {
        let mut fields = Fields::new();
        if self.power.as_ref().is_some_and(|power| power.property == property) && !self.has_position() {
            fields.insert("status".to_owned());
        }
        if self.mode.as_ref().is_some_and(|mode| mode.property == property) {
            fields.insert("mode".to_owned());
            if self.power.is_none() {
                fields.insert("status".to_owned());
            }
        }
        for dial in self.dials.iter().filter(|dial| dial.property == property) {
            fields.insert(dial.field.to_owned());
        }
        fields
    }

    pub fn has_position(&self) -> bool {
        self.dials.iter().any(|dial| dial.field == "position")
    }

    /// The fields of the device's state that a payload speaks of. What makes no sense is left out.
    pub fn read(&self, device: &Device, payload: &State) -> State {
        let mut state = State::new();
        if let Some(status) = self.read_power(payload) {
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
        if device.has_only_readings() {
            for (property, value) in payload.iter().filter(|(property, _)| self.is_reading(property)) {
                state.insert(property.clone(), value.clone());
            }
        }
        state.retain(|field, value| {
            device.check_state(&State::from_iter([(field.clone(), value.clone())])).is_ok()
        });
        state
    }

    fn read_power(&self, payload: &State) -> Option<&'static str> {
        let power = self.power.as_ref()?;
        let value = payload.get(&power.property)?;
        let bolt = self.bolt_property.as_ref().and_then(|property| payload.get(property));
        if value == NOT_FULLY_LOCKED || bolt.is_some_and(|bolt| bolt == NOT_FULLY_LOCKED) {
            return Some(NOT_FULLY_LOCKED);
        }
        power.values.iter().find(|(_, theirs)| theirs == value).map(|(ours, _)| *ours)
    }

    fn is_reading(&self, property: &str) -> bool {
        match &self.readings {
            Some(known) => known.iter().any(|known| known == property),
            None => !NO_READINGS.contains(&property),
        }
    }

    /// The payload for `/set` that takes the device from `state` to `target`. It names only what
    /// the command does, so that `on` lets a lamp come back at its own last brightness.
    pub fn write(
        &self,
        device: &Device,
        intent: &Intent,
        state: &State,
        target: &State,
    ) -> Result<State, Unwritable> {
        let is_on = device.is_on(target);
        let mut payload = State::new();
        let mut mode = state.get("mode").and_then(Value::as_str);
        if let Some(switch) = &self.mode
            && let Some(new_mode) = self.new_mode(switch, device, intent, state, target)?
        {
            let theirs = if new_mode == FAN_ONLY.1 { FAN_ONLY.0 } else { new_mode };
            payload.insert(switch.property.clone(), theirs.into());
            mode = Some(new_mode);
        }
        let is_set = |dial: &&Dial| {
            device.range(dial.field).is_some()
                && (dial.field == "position" || (is_on && intent.sets(dial.field)))
        };
        let dial =
            self.dials.iter().filter(is_set).max_by_key(|dial| dial.is_for_cooling == is_cooling(mode));
        match dial.and_then(|dial| Some((dial, target.get(dial.field)?.as_f64()?))) {
            Some((dial, amount)) => {
                payload.insert(dial.property.clone(), dial.scale.write(amount));
            }
            None if is_on && matches!(intent, Intent::Set(_) | Intent::Adjust(_)) && !intent.sets("mode") => {
                return Err(Unwritable::NoSuchSetting);
            }
            None => {}
        }
        if let Some(power) = &self.power
            && dial.is_none_or(|dial| dial.field != "position")
        {
            payload.insert(power.property.clone(), power.values[usize::from(is_on)].1.clone());
        }
        if payload.is_empty() { Err(Unwritable::NoSwitch) } else { Ok(payload) }
    }

    /// The mode that the command must put a climate device in, if it cannot leave the mode alone.
    fn new_mode<'a>(
        &self,
        switch: &ModeSwitch,
        device: &'a Device,
        intent: &Intent,
        state: &'a State,
        target: &'a State,
    ) -> Result<Option<&'a str>, Unwritable> {
        if !device.is_on(target) {
            return Ok((switch.has_off && self.power.is_none()).then_some("off"));
        }
        if intent.sets("mode") {
            return Ok(target.get("mode").and_then(Value::as_str));
        }
        let modes = device.mode_names();
        let last = state.get("mode").and_then(Value::as_str);
        if matches!(intent, Intent::Switch(_) | Intent::Toggle) {
            let is_switched_by_mode = switch.has_off || self.power.is_none();
            return Ok(last.or(modes.first().copied()).filter(|_| is_switched_by_mode));
        }
        if device.is_on(state) {
            return Ok(None);
        }
        // `auto` often follows a schedule, and passes over the set point.
        let can_heat = modes.contains(&"heat") && self.dials.iter().any(|dial| !dial.is_for_cooling);
        let can_cool = modes.contains(&"cool");
        match last {
            Some("heat" | "cool") => Ok(last),
            _ if can_heat && can_cool && !state.contains_key("status") => Err(Unwritable::ModeUnknown),
            _ if can_heat => Ok(Some("heat")),
            _ if can_cool => Ok(Some("cool")),
            _ => Ok(last.or(modes.first().copied())),
        }
    }
}

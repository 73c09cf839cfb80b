//! Between a device's state here and its payloads in zigbee2mqtt.

use harmony_home::{Command, Device, State, number};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Mapping {
    pub power: Option<Power>,
    pub dials: Vec<Dial>,
    /// A climate device's `system_mode`, which is also how it is turned off.
    pub mode_property: Option<String>,
    /// A sensor's properties. `None` takes whatever it reports.
    pub readings: Option<Vec<String>>,
    /// The properties that `/get` may ask for.
    pub askable: Vec<String>,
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
                let mut rounded =
                    [100.0, 50.0, 10.0, 1.0].into_iter().map(|step| (MILLION / mired / step).round() * step);
                rounded.find(|kelvin| (MILLION / kelvin).round() == mired)?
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
    pub fn question(&self) -> Option<State> {
        (!self.askable.is_empty())
            .then(|| self.askable.iter().map(|property| (property.clone(), "".into())).collect())
    }

    /// The fields of the device's state that a payload speaks of. What makes no sense is left out.
    pub fn read(&self, device: &Device, payload: &State) -> State {
        let mut state = State::new();
        if let Some(Power { property, values }) = &self.power {
            let status = values.iter().find(|(_, theirs)| payload.get(property) == Some(theirs));
            state.extend(status.map(|(ours, _)| ("status".to_owned(), (*ours).into())));
        }
        let mode = self.mode_property.as_ref().and_then(|property| payload.get(property)?.as_str());
        if let Some(mode) = mode {
            state.insert("status".into(), if mode == "off" { "off" } else { "on" }.into());
            state.insert("mode".into(), our_mode(mode).into());
        }
        let mut dials: Vec<&Dial> = self.dials.iter().collect();
        dials.sort_by_key(|dial| dial.is_for_cooling == is_cooling(mode));
        for dial in dials {
            state.extend(
                payload
                    .get(&dial.property)
                    .and_then(|value| dial.scale.read(value))
                    .map(|amount| (dial.field.to_owned(), number(amount))),
            );
        }
        // A motor's `state` is only its last order; the position is where the curtain is.
        if state.contains_key("position") && device.range("position").is_some() {
            state.remove("status");
        }
        if device.actions().count() == 1 {
            let is_reading = |property: &String| {
                self.readings
                    .as_ref()
                    .map_or(!super::exposes::NO_READINGS.contains(&property.as_str()), |known| {
                        known.contains(property)
                    })
            };
            state.extend(
                payload
                    .iter()
                    .filter(|(property, _)| is_reading(property))
                    .map(|(property, value)| (property.clone(), value.clone())),
            );
        }
        state.retain(|field, value| {
            device.check_state(&State::from_iter([(field.clone(), value.clone())])).is_ok()
        });
        state
    }

    /// The payload for `/set` that takes the device from `state` to `target`. It names only what
    /// the command does, so that `on` lets a lamp come back at its own last brightness.
    pub fn write(
        &self,
        device: &Device,
        command: &Command,
        state: &State,
        target: &State,
    ) -> Result<State, &'static str> {
        let (mut payload, is_on) = (State::new(), device.is_on(target));
        let mode = target.get("mode").and_then(Value::as_str);
        let is_named = |field: &str| {
            command.action.ends_with(field)
                || (command.action == "on" && command.value.is_some() && device.decides(command, field))
        };
        let dials = self.dials.iter().filter(|dial| {
            device.range(dial.field).is_some()
                && (dial.field == "position" || (is_on && is_named(dial.field)))
        });
        let dial = dials.max_by_key(|dial| dial.is_for_cooling == is_cooling(mode));
        match dial.and_then(|dial| Some((dial, target.get(dial.field)?.as_f64()?))) {
            Some((dial, amount)) => drop(payload.insert(dial.property.clone(), dial.scale.write(amount))),
            None if is_on && command.value.is_some() => {
                return Err("zigbee2mqtt offers no such setting for it");
            }
            None => {}
        }
        if let Some(Power { property, values }) =
            self.power.as_ref().filter(|_| dial.is_none_or(|dial| dial.field != "position"))
        {
            payload.insert(property.clone(), values[usize::from(is_on)].1.clone());
        }
        if let Some(property) = &self.mode_property {
            // A new set point leaves a running device, or one whose mode is not known, in its mode.
            let keeps_mode = dial.is_some() && (device.is_on(state) || !state.contains_key("status"));
            let first =
                device.capabilities().get("modes").and_then(|modes| Some(modes[0].as_str()?.to_owned()));
            let ours = if is_on { mode.or(first.as_deref()) } else { Some("off") };
            let theirs =
                ours.filter(|_| !keeps_mode).map(|ours| if ours == FAN_ONLY.1 { FAN_ONLY.0 } else { ours });
            payload.extend(theirs.map(|theirs| (property.clone(), theirs.into())));
        }
        if payload.is_empty() { Err("zigbee2mqtt offers no way to switch it") } else { Ok(payload) }
    }
}

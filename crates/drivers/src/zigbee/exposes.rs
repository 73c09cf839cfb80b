//! Reading `bridge/devices`, where zigbee2mqtt says what each device can do.

use std::sync::Arc;

use harmony_home::{Device, Kind, Range, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::mapping::{Dial, Mapping, Power, Scale, our_mode};

const PUBLISHED: u8 = 1;
const SETTABLE: u8 = 2;
const ASKABLE: u8 = 4;
/// Events and facts about the radio.
pub(super) const NO_READINGS: &[&str] =
    &["action", "click", "elapsed", "last_seen", "linkquality", "update_available"];
const MOST_READINGS: usize = 32;
const KELVIN_STEP: f64 = 50.0;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Expose {
    r#type: String,
    name: String,
    property: String,
    endpoint: Option<String>,
    category: Option<String>,
    access: u8,
    unit: Option<String>,
    value_on: Value,
    value_off: Value,
    value_min: Option<f64>,
    value_max: Option<f64>,
    value_step: Option<f64>,
    values: Vec<Value>,
    features: Vec<Expose>,
}

/// A device, or one endpoint of one.
pub(super) struct Found {
    friendly_name: String,
    endpoint: Option<String>,
    pub device: Device,
    pub mapping: Mapping,
}

impl Found {
    /// Where it reports.
    pub fn topic(&self, base: &str) -> String {
        format!("{base}/{}", self.friendly_name)
    }

    /// How the home file names it: its topic, then its endpoint if the device has several.
    pub fn address(&self, base: &str) -> String {
        self.endpoint.iter().fold(self.topic(base), |topic, endpoint| format!("{topic}/{endpoint}"))
    }

    /// Whether the home file's entry can mean this. A wall switch is often known as the light that it feeds.
    pub fn suits(&self, written: &Device) -> bool {
        written.kind == self.device.kind
            || (self.device.kind.name() == "switch" && level_of(written.kind).is_some())
    }

    /// The home file's entry, completed with what it leaves unsaid.
    pub fn described_as(&self, written: &Device) -> Arc<Device> {
        let (mut device, mut found) = (written.clone(), self.device.clone());
        found.without.extend(level_of(written.kind).filter(|_| found.kind != written.kind).map(String::from));
        device.ranges = found.ranges.into_iter().chain(device.ranges).collect();
        device.units = found.units.into_iter().chain(device.units).take(MOST_READINGS).collect();
        device.without.extend(found.without.into_iter().filter(|field| !written.without.contains(field)));
        device.modes = device.modes.or(found.modes);
        Arc::new(device)
    }
}

/// What a kind loses when a plain switch feeds it.
fn level_of(kind: Kind) -> Option<&'static str> {
    [("light", "brightness"), ("fan", "speed")]
        .into_iter()
        .find(|(name, _)| *name == kind.name())
        .map(|(_, level)| level)
}

/// `None` if it is no list. An entry that cannot be read costs only itself.
pub(super) fn read_list(payload: &[u8]) -> Option<Vec<Found>> {
    let entries: Vec<&serde_json::value::RawValue> = serde_json::from_slice(payload).ok()?;
    let entries = entries.iter().filter_map(|entry| serde_json::from_str::<Value>(entry.get()).ok());
    Some(
        entries
            .flat_map(|entry| read_entry(&entry).unwrap_or_default())
            .filter(|found| found.device.validate().is_ok())
            .collect(),
    )
}

fn read_entry(entry: &Value) -> Option<Vec<Found>> {
    let is_topic = |name: &&str| !name.contains(['+', '#']);
    let name = entry["friendly_name"]
        .as_str()
        .filter(is_topic)
        .filter(|_| entry["supported"] != false && entry["disabled"] != true)?;
    let exposes: Vec<Expose> = entry["definition"]["exposes"]
        .as_array()?
        .iter()
        .filter_map(|it| Expose::deserialize(it).ok())
        .collect();
    let mut parts: Vec<_> = exposes
        .iter()
        .filter(|it| it.category.is_none())
        .filter_map(|expose| Some((expose, read_specific(expose)?)))
        .collect();
    let has_one_part = parts.len() == 1;
    let mut found: Vec<Found> = parts
        .drain(..)
        .map(|(expose, (device, mapping))| {
            let endpoint =
                (!has_one_part).then(|| expose.endpoint.clone().unwrap_or_else(|| expose.r#type.clone()));
            Found { friendly_name: name.to_owned(), endpoint, device, mapping }
        })
        .collect();
    if found.is_empty() {
        found.extend(read_sensor(&exposes).map(|(device, mapping)| Found {
            friendly_name: name.to_owned(),
            endpoint: None,
            device,
            mapping,
        }));
    }
    for Found { device, endpoint, .. } in &mut found {
        device.id = endpoint.iter().fold(name.to_owned(), |name, endpoint| format!("{name}/{endpoint}"));
    }
    Some(found)
}

/// How a device of this kind usually speaks, for one that no list describes.
pub(super) fn usual_mapping(kind: Kind) -> Mapping {
    let feature = |name: &str| json!({ "name": name, "property": name, "access": PUBLISHED | SETTABLE | ASKABLE, "values": ["off", "auto"] });
    let (r#type, names): (_, &[&str]) = match kind.name() {
        "light" => ("light", &["state", "brightness", "color_temp"]),
        "fan" => ("fan", &["state", "speed"]),
        "curtain" => ("cover", &["state", "position"]),
        "ac" => ("climate", &["system_mode", "occupied_heating_setpoint"]),
        other => (other, &["state"]),
    };
    let expose =
        json!({ "type": r#type, "features": names.iter().map(|name| feature(name)).collect::<Vec<_>>() });
    Expose::deserialize(expose)
        .ok()
        .and_then(|expose| read_specific(&expose))
        .map(|(_, mapping)| mapping)
        .unwrap_or_default()
}

fn read_specific(expose: &Expose) -> Option<(Device, Mapping)> {
    let (kind, off, on) = match expose.r#type.as_str() {
        kind @ ("light" | "switch" | "fan") => (kind, ("off", "OFF"), ("on", "ON")),
        "cover" => ("curtain", ("off", "CLOSE"), ("on", "OPEN")),
        "lock" => ("lock", ("locked", "LOCK"), ("unlocked", "UNLOCK")),
        "climate" => ("ac", ("off", "OFF"), ("on", "ON")),
        _ => return None,
    };
    let mut part = Part { expose, device: Device::new("", Kind::named(kind)?), mapping: Mapping::default() };
    if let Some(state) = part.feature("state").filter(|_| kind != "ac") {
        // A child lock is a setting that some definitions describe as a lock.
        if state.property.contains("child_lock") {
            return None;
        }
        // A lock's `value_on` is its locked state, which is the resting one here.
        let (resting, active) = if kind == "lock" {
            (&state.value_on, &state.value_off)
        } else {
            (&state.value_off, &state.value_on)
        };
        let value = |own: &Value, (ours, usual): (&'static str, &str)| {
            (ours, if own.is_null() { usual.into() } else { own.clone() })
        };
        part.mapping.power = Some(Power {
            property: state.property.clone(),
            values: [value(resting, off), value(active, on)],
        });
    }
    match kind {
        "light" => part.read_light(),
        "fan" => part.read_fan(),
        "curtain" => part.level("position", "position", |_| Scale::Same),
        "ac" => part.read_climate(),
        _ => {}
    }
    let Part { device, mapping, .. } = part;
    (mapping.power.is_some() || !mapping.dials.is_empty()).then_some((device, mapping))
}

struct Part<'a> {
    expose: &'a Expose,
    device: Device,
    mapping: Mapping,
}

impl<'a> Part<'a> {
    /// A feature that can be set. It is asked for from then on, if it may be.
    fn feature(&mut self, name: &str) -> Option<&'a Expose> {
        let feature = self.expose.features.iter().find(|it| it.name == name && it.access & SETTABLE != 0)?;
        self.mapping.askable.extend((feature.access & ASKABLE != 0).then(|| feature.property.clone()));
        Some(feature)
    }

    fn dial(&mut self, field: &'static str, feature: &Expose, scale: Scale) {
        let is_for_cooling = feature.name.contains("cooling");
        self.mapping.dials.push(Dial { field, property: feature.property.clone(), scale, is_for_cooling });
    }

    fn level(&mut self, field: &'static str, name: &str, scale: fn(f64) -> Scale) {
        match self.feature(name) {
            Some(feature) => {
                self.dial(field, feature, scale(feature.value_max.filter(|top| *top >= 1.0).unwrap_or(254.0)))
            }
            None => self.device.without.push(field.to_owned()),
        }
    }

    fn read_light(&mut self) {
        self.level("brightness", "brightness", Scale::UpTo);
        let Some(feature) = self.feature("color_temp") else { return };
        self.dial("color_temperature", feature, Scale::Mired);
        // Without limits of its own a lamp claims 150 to 500 mired.
        let steps = |mired: f64| 1e6 / mired.max(1.0) / KELVIN_STEP;
        let (min, max) = (
            steps(feature.value_max.unwrap_or(500.0) + 0.5).ceil(),
            steps(feature.value_min.unwrap_or(150.0) - 0.5).floor(),
        );
        self.set_range(
            "color_temperature",
            Range { min: min * KELVIN_STEP, max: max * KELVIN_STEP, step: KELVIN_STEP },
        );
    }

    fn set_range(&mut self, field: &str, range: Range) {
        if range.min + range.step <= range.max {
            self.device.ranges.insert(field.to_owned(), range);
        }
    }

    fn read_fan(&mut self) {
        let mode = self.feature("mode").filter(|_| self.expose.features.iter().all(|it| it.name != "speed"));
        let offered = |name: &&str| mode.is_some_and(|mode| mode.values.iter().any(|value| value == name));
        let speeds: Vec<String> = ["low", "medium", "high", "1", "2", "3", "4", "5", "6", "7", "8", "9"]
            .into_iter()
            .filter(offered)
            .map(str::to_owned)
            .collect();
        let Some(mode) = mode.filter(|_| !speeds.is_empty()) else {
            return self.level("speed", "speed", Scale::UpTo);
        };
        self.dial("speed", mode, Scale::Steps(speeds));
    }

    fn read_climate(&mut self) {
        let heating =
            self.feature("occupied_heating_setpoint").or_else(|| self.feature("current_heating_setpoint"));
        for point in [self.feature("occupied_cooling_setpoint"), heating].into_iter().flatten() {
            self.dial("temperature", point, Scale::Same);
            if let (Some(min), Some(max)) = (point.value_min, point.value_max) {
                self.set_range("temperature", Range { min, max, step: point.value_step.unwrap_or(1.0) });
            }
        }
        let mode = self.feature("system_mode");
        self.mapping.mode_property = mode.map(|mode| mode.property.clone());
        let modes =
            mode.iter().flat_map(|mode| &mode.values).filter_map(Value::as_str).filter(|mode| *mode != "off");
        self.device.modes = Some(modes.map(|mode| our_mode(mode).to_owned()).collect());
    }
}

fn read_sensor(exposes: &[Expose]) -> Option<(Device, Mapping)> {
    let mut device = Device::new("", Kind::named("sensor")?);
    let is_reading = |expose: &&Expose| {
        let is_plain = matches!(expose.r#type.as_str(), "numeric" | "binary" | "enum")
            && expose.access & (PUBLISHED | SETTABLE) == PUBLISHED;
        let is_free = device.check_state(&State::from_iter([(expose.property.clone(), 0.into())])).is_ok();
        is_plain
            && is_free
            && (expose.category.is_none() || expose.name == "battery")
            && !NO_READINGS.contains(&expose.name.as_str())
    };
    let readings: Vec<&Expose> = exposes.iter().filter(is_reading).take(MOST_READINGS).collect();
    device.units = readings
        .iter()
        .filter_map(|it| Some((it.property.clone(), it.unit.clone().filter(|unit| !unit.is_empty())?)))
        .collect();
    let properties: Vec<String> = readings.iter().map(|it| it.property.clone()).collect();
    (!properties.is_empty()).then(|| (device, Mapping { readings: Some(properties), ..Mapping::default() }))
}

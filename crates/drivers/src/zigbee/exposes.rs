//! Reading a device's `exposes`, where zigbee2mqtt says what it can do.

use harmony_home::{Device, Kind, Range, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    attributes::Attribute,
    mapping::{Askable, Dial, Mapping, ModeSwitch, Power, Scale, our_mode},
};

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

/// What one of a device's exposes, or all its readings together, amount to here.
pub(super) struct Output {
    /// What follows the device's name in the id, if the device has several outputs.
    pub suffix: Option<String>,
    /// zigbee2mqtt's name for the endpoint that it is on.
    pub endpoint: Option<String>,
    /// It has no id yet.
    pub device: Device,
    pub mapping: Mapping,
}

/// Reads a definition's `exposes`. One that cannot be read costs only itself.
pub(super) fn read_outputs(exposes: &[Value]) -> Vec<Output> {
    let exposes: Vec<Expose> = exposes.iter().filter_map(|it| Expose::deserialize(it).ok()).collect();
    let mut outputs = Vec::new();
    for expose in exposes.iter().filter(|it| it.category.is_none()) {
        if let Some((device, mapping)) = read_specific(expose, &exposes) {
            let suffix = expose.endpoint.clone().unwrap_or_else(|| expose.r#type.clone());
            outputs.push(Output { suffix: Some(suffix), endpoint: expose.endpoint.clone(), device, mapping });
        }
    }
    if let [only] = outputs.as_mut_slice() {
        only.suffix = None;
    }
    if outputs.is_empty()
        && let Some((device, mapping)) = read_sensor(&exposes)
    {
        outputs.push(Output { suffix: None, endpoint: None, device, mapping });
    }
    outputs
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
        .and_then(|expose| read_specific(&expose, &[]))
        .map(|(_, mapping)| mapping)
        .unwrap_or_default()
}

fn read_specific(expose: &Expose, siblings: &[Expose]) -> Option<(Device, Mapping)> {
    let (kind, off, on) = match expose.r#type.as_str() {
        kind @ ("light" | "switch" | "fan") => (kind, ("off", "OFF"), ("on", "ON")),
        "cover" => ("curtain", ("off", "CLOSE"), ("on", "OPEN")),
        "lock" => ("lock", ("locked", "LOCK"), ("unlocked", "UNLOCK")),
        "climate" => ("ac", ("off", "OFF"), ("on", "ON")),
        _ => return None,
    };
    let mut part = Part { expose, device: Device::new("", Kind::named(kind)?), mapping: Mapping::default() };
    let state = if kind == "ac" { part.climate_power(siblings) } else { part.feature("state") };
    if let Some(state) = state {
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
        "lock" => {
            let bolt = expose.features.iter().find(|it| it.name == "lock_state");
            part.mapping.bolt_property = bolt.map(|bolt| bolt.property.clone());
        }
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
        self.note_askable(feature);
        Some(feature)
    }

    fn note_askable(&mut self, feature: &Expose) {
        if feature.access & ASKABLE != 0 {
            let attribute = self.standard_attribute(feature);
            self.mapping.askable.push(Askable { property: feature.property.clone(), attribute });
        }
    }

    /// Where the Zigbee Cluster Library keeps this feature.
    fn standard_attribute(&self, feature: &Expose) -> Option<Attribute> {
        // A setting that is described as a switch has the name `state`, and a property of its own.
        let suffix = feature.endpoint.as_ref().map(|endpoint| format!("_{endpoint}")).unwrap_or_default();
        let property = feature.property.strip_suffix(&suffix).unwrap_or(&feature.property);
        Some(match (self.expose.r#type.as_str(), property) {
            ("light" | "switch" | "fan" | "climate", "state") => Attribute::OnOff,
            ("light", "brightness") => Attribute::Level,
            ("light", "color_temp") => Attribute::ColorTemperature,
            ("lock", "state") => Attribute::LockState,
            ("cover", "position") => Attribute::Lift,
            ("fan", "fan_state") => Attribute::FanPower,
            ("fan", "fan_mode") => Attribute::FanMode,
            ("climate", "system_mode") => Attribute::SystemMode,
            ("climate", "occupied_heating_setpoint") => Attribute::HeatingSetPoint,
            ("climate", "occupied_cooling_setpoint") => Attribute::CoolingSetPoint,
            _ => return None,
        })
    }

    /// The `state` that a climate device has beside its modes. A switch of that name may be a relay
    /// of its own, so it counts only where no mode turns the device off.
    fn climate_power(&mut self, siblings: &'a [Expose]) -> Option<&'a Expose> {
        let mut modes = self.expose.features.iter().filter(|it| it.name == "system_mode");
        let has_off_mode = modes.any(|mode| mode.values.contains(&"off".into()));
        let switches = siblings.iter().filter(|it| it.r#type == "switch" && !has_off_mode);
        let mut candidates =
            self.expose.features.iter().chain(siblings).chain(switches.flat_map(|it| &it.features));
        let property = match &self.expose.endpoint {
            Some(endpoint) => format!("state_{endpoint}"),
            None => "state".to_owned(),
        };
        let power = candidates
            .find(|it| it.r#type == "binary" && it.property == property && it.access & SETTABLE != 0)?;
        self.note_askable(power);
        Some(power)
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
        self.mapping.mode = mode.map(|mode| ModeSwitch {
            property: mode.property.clone(),
            has_off: mode.values.contains(&"off".into()),
        });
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

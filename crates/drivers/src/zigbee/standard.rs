//! The outputs that zigbee2mqtt has a type for: lamps, switches, fans, covers and locks.

use harmony_home::Range;
use serde_json::Value;

use super::{
    climate,
    color::Space,
    exposes::{Definition, Expose},
    guarded,
    mapping::Color,
    part::{Part, is_sound},
    scale::{Codec, Scale},
    standard_names::{ON_OFF, attribute_of},
    writing::MANUAL,
};

const KELVIN_STEP: f64 = 50.0;
/// From a candle to a blue sky. Some lamps claim all that the attribute can hold.
const WARMEST: f64 = 1500.0;
const COLDEST: f64 = 9000.0;
/// What zigbee2mqtt claims for a lamp without limits of its own, in mired.
const USUAL_MIRED: [f64; 2] = [150.0, 500.0];
const FAN_SPEEDS: [&str; 12] = ["low", "medium", "high", "1", "2", "3", "4", "5", "6", "7", "8", "9"];
/// Endpoints that hold a device's configuration in an on/off cluster.
const SETTING_ENDPOINTS: &[&str] = &[
    "alarm",
    "backlight",
    "clear_angles_settings",
    "display",
    "eco_mode",
    "led_green",
    "led_red",
    "mute",
    "night_mode",
    "short_override",
    "swing_mode",
];

/// Whether a switch or a lock is really a setting, as `away_mode` is.
pub(super) fn is_setting(output: &Expose, definition: &Definition) -> bool {
    let Some(state) = output.settable_feature("state") else { return false };
    let word = state.plain_property().trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let is_of_load = matches!(word, "state" | "switch" | "relay") || word.starts_with("state_");
    let endpoint = output.endpoint.as_deref().unwrap_or_default();
    let is_of_climate = definition.has_type("climate") && endpoint == "purifier";
    // On a siren that has a trigger of its own, it mutes.
    let is_mute = definition.named("trigger_siren").is_some();
    match output.r#type.as_str() {
        "switch" => !is_of_load || SETTING_ENDPOINTS.contains(&endpoint) || is_of_climate || is_mute,
        "lock" => !is_of_load,
        _ => false,
    }
}

/// `None` if it has nothing to command.
pub(super) fn read_output(output: &Expose, definition: &Definition) -> Option<Part> {
    let label = output.endpoint.as_ref().unwrap_or(&output.r#type);
    let is_setting = is_setting(output, definition);
    let kind = match output.r#type.as_str() {
        other if is_setting => other,
        "switch" => guarded::kind_of_switch(output, definition),
        "cover" if guarded::is_door(definition) => "garage_door",
        "cover" => "curtain",
        "climate" => climate::kind_of(output),
        other => other,
    };
    let mut part = Part::new(kind, label, output.endpoint.as_ref());
    part.device.is_setting = is_setting;
    if let Some(state) = output.settable_feature("state").filter(|_| output.r#type != "climate") {
        let usual = match output.r#type.as_str() {
            "cover" => ["CLOSE", "OPEN"],
            "lock" => ["LOCK", "UNLOCK"],
            _ => ON_OFF,
        };
        part.switch_by(state, usual, attribute_of(output, state));
    }
    match output.r#type.as_str() {
        "light" => read_light(&mut part, output),
        "fan" => read_fan(&mut part, output),
        "cover" => read_cover(&mut part, output),
        "climate" => climate::read(&mut part, output, definition),
        "lock" => {
            let bolt = output.features.iter().find(|it| it.name == "lock_state");
            part.mapping.bolt_property = bolt.map(|bolt| bolt.property.clone());
        }
        // It is the thermostat's own power or relay, which "all switches off" does not mean.
        _ if definition.has_type("climate") && !is_setting => part.device.in_groups = Some(false),
        _ => {}
    }
    let mapping = &part.mapping;
    if mapping.power.is_none() && mapping.mode.is_none() && !mapping.has_position() {
        part.device.leave_out("status");
    }
    (mapping.power.is_some() || mapping.mode.is_some() || !mapping.dials.is_empty()).then_some(part)
}

/// A brightness or a speed, from zero to the feature's top.
fn read_level(part: &mut Part, output: &Expose, field: &'static str) {
    let Some(feature) = output.settable_feature(field) else { return part.device.leave_out(field) };
    let top = feature.value_max.filter(|top| *top >= 1.0).unwrap_or(254.0);
    part.add_dial(field, feature, Scale::UpTo(top), attribute_of(output, feature));
}

fn read_light(part: &mut Part, output: &Expose) {
    read_level(part, output, "brightness");
    if let Some(feature) = output.settable_feature("color_temp") {
        part.add_dial("color_temperature", feature, Scale::Mired, attribute_of(output, feature));
        if let Some(range) = kelvin_range(feature) {
            part.device.ranges.insert("color_temperature".to_owned(), range);
        }
    }
    for (name, space) in [("color_xy", Space::Xy), ("color_hs", Space::HueSaturation)] {
        let Some(feature) = output.settable_feature(name) else { continue };
        let suffix = feature.property.strip_prefix("color").unwrap_or_default();
        let mode_property = format!("color_mode{suffix}");
        part.mapping.color.get_or_insert(Color { property: feature.property.clone(), mode_property, space });
        part.take("color");
        part.ask_for(feature, attribute_of(output, feature));
    }
}

/// `None` for a lamp of one white.
fn kelvin_range(feature: &Expose) -> Option<Range> {
    let steps = |mired: f64| 1e6 / mired.max(1.0) / KELVIN_STEP;
    // A limit beyond any lamp is no limit at all.
    let most_mired = feature.value_max.filter(|mired| *mired <= 1000.0).unwrap_or(USUAL_MIRED[1]);
    let least_mired = feature.value_min.filter(|mired| *mired >= 1.0).unwrap_or(USUAL_MIRED[0]);
    let min = (steps(most_mired + 0.5).ceil() * KELVIN_STEP).max(WARMEST);
    let max = (steps(least_mired - 0.5).floor() * KELVIN_STEP).min(COLDEST);
    Some(Range { min, max, step: KELVIN_STEP }).filter(|range| is_sound(*range))
}

fn read_cover(part: &mut Part, output: &Expose) {
    match output.settable_feature("position") {
        Some(feature) => {
            part.add_dial("position", feature, Scale::Same, attribute_of(output, feature));
            if !part.is("curtain") {
                part.take("position");
            }
        }
        None => part.device.leave_out("position"),
    }
    if let Some(feature) = output.settable_feature("tilt").filter(|_| part.is("curtain")) {
        part.add_dial("tilt", feature, Scale::Same, attribute_of(output, feature));
        part.take("tilt");
    }
    match output.settable_feature("state").filter(|state| state.offers("STOP")) {
        Some(state) => {
            part.mapping.stop = Some((state.property.clone(), "STOP".into()));
            if !part.is("curtain") {
                part.take("stop");
            }
        }
        None => part.device.leave_out("stop"),
    }
}

fn read_fan(part: &mut Part, output: &Expose) {
    let has_speed = output.features.iter().any(|it| it.name == "speed");
    let mode = output.settable_feature("mode").filter(|_| !has_speed);
    let speeds: Vec<&str> =
        FAN_SPEEDS.into_iter().filter(|it| mode.is_some_and(|mode| mode.offers(it))).collect();
    let Some(mode) = mode.filter(|_| !speeds.is_empty()) else { return read_level(part, output, "speed") };
    let steps = Scale::Steps(speeds.iter().map(|speed| (*speed).to_owned()).collect());
    part.add_dial("speed", mode, steps, attribute_of(output, mode));

    let programs: Vec<&str> = ["auto", "smart"].into_iter().filter(|name| mode.offers(name)).collect();
    if programs.is_empty() {
        return;
    }
    let mut pairs: Vec<(Value, Value)> =
        programs.iter().map(|name| ((*name).into(), (*name).into())).collect();
    pairs.extend(speeds.iter().map(|speed| (MANUAL.into(), (*speed).into())));
    part.device.modes = Some([MANUAL].into_iter().chain(programs).map(str::to_owned).collect());
    part.add_extra("mode", mode, Codec::Pairs(pairs));
}

/// A relay or a motor that a model describes by a bare value.
pub(super) fn read_bare_outputs(definition: &Definition) -> Vec<Part> {
    let mut parts = Vec::new();
    for expose in definition.exposes.iter().filter(|it| it.is_settable() && it.category.is_none()) {
        let word = expose.plain_property().trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
        let label = expose.endpoint.as_ref().unwrap_or(&expose.property);
        let is_relay = matches!(word, "state" | "state_l" | "switch") && expose.value_on == "ON";
        if is_relay
            && definition.says(&["switch", "relay", "controller", "rcbo"])
            && !definition.says(&["ir"])
        {
            let label = if expose.property == "state" { "switch" } else { label };
            let mut part = Part::new("switch", label, expose.endpoint.as_ref());
            part.switch_by(expose, ON_OFF, None);
            // Only its description says that it is a switch, and it may be a breaker.
            part.device.in_groups = Some(false);
            parts.push(part);
        } else if expose.property == "state" && ["open", "close", "stop"].iter().all(|it| expose.offers(it)) {
            let mut part = Part::new("curtain", "cover", None);
            part.switch_by(expose, ["close", "open"], None);
            part.mapping.stop = Some((expose.property.clone(), "stop".into()));
            part.device.leave_out("position");
            parts.push(part);
        }
    }
    parts
}

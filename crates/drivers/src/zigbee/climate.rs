//! Thermostats and air conditioners.

use harmony_home::{Declaration, Range, ValueType};

use super::{
    exposes::{Definition, Expose},
    extras::choice_of,
    mapping::{ModeSwitch, our_mode},
    part::{Part, is_sound},
    scale::{Codec, Scale},
    standard_names::{ON_OFF, attribute_of},
};

const MOST_MODES: usize = 32;

/// What cannot cool is a heater.
pub(super) fn kind_of(output: &Expose) -> &'static str {
    let cools = |it: &Expose| {
        it.name == "occupied_cooling_setpoint" || (it.name == "system_mode" && it.offers("cool"))
    };
    if output.features.iter().any(cools) { "ac" } else { "thermostat" }
}

/// Some models have a feature beside their climate output, and not in it.
fn find<'a>(
    output: &'a Expose,
    definition: &'a Definition,
    fits: impl Fn(&Expose) -> bool,
) -> Option<&'a Expose> {
    let beside = definition.exposes.iter().filter(|it| it.endpoint == output.endpoint);
    output.features.iter().chain(beside).find(|it| fits(it))
}

pub(super) fn read(part: &mut Part, output: &Expose, definition: &Definition) {
    let choice = |name: &str| {
        find(output, definition, |it| it.name == name && it.is_settable() && it.r#type == "enum")
    };
    let mode = choice("system_mode");
    let has_off_mode = mode.is_some_and(|mode| mode.offers("off"));
    if let Some(power) = find_power(output, definition, has_off_mode) {
        part.switch_by(power, ON_OFF, attribute_of(output, power));
    }
    read_set_points(part, output);
    read_modes(part, output, mode);

    if let Some(room) = find(output, definition, |it| it.name == "local_temperature" && it.is_published()) {
        part.take("current_temperature");
        part.ask_for(room, attribute_of(output, room));
        part.add_extra("current_temperature", room, Codec::Same);
    }
    for (field, name) in [("preset", "preset"), ("fan_mode", "fan_mode"), ("swing", "swing_mode")] {
        if let Some(feature) = choice(name)
            && let Some((declaration, codec)) = choice_of(&feature.values)
            && part.declare(field, &declaration)
        {
            part.ask_for(feature, attribute_of(output, feature));
            part.add_extra(field, feature, codec);
        }
    }
    let is_swing = |it: &&Expose| it.name == "swing_mode" || it.property == "state_swing_mode";
    if let Some(swing) =
        definition.values().filter(|it| it.r#type == "binary" && it.is_settable()).find(is_swing)
    {
        let values = vec!["off".to_owned(), "on".to_owned()];
        let pairs = vec![("off".into(), swing.value_off.clone()), ("on".into(), swing.value_on.clone())];
        if !part.has_field("swing")
            && part.declare("swing", &Declaration { values, ..Declaration::new(ValueType::Choice) })
        {
            part.add_extra("swing", swing, Codec::Pairs(pairs));
        }
    }
}

/// The `state` that a climate device has beside its modes. A switch of that name may be a relay
/// of its own, so it counts only where no mode turns the device off.
fn find_power<'a>(output: &'a Expose, definition: &'a Definition, has_off_mode: bool) -> Option<&'a Expose> {
    let switches = definition.exposes.iter().filter(|it| it.r#type == "switch" && !has_off_mode);
    let mut candidates =
        output.features.iter().chain(&definition.exposes).chain(switches.flat_map(|it| &it.features));
    let property = match &output.endpoint {
        Some(endpoint) => format!("state_{endpoint}"),
        None => "state".to_owned(),
    };
    candidates.find(|it| {
        it.r#type == "binary" && it.is_settable() && (it.property == property || it.property == "air_switch")
    })
}

fn read_set_points(part: &mut Part, output: &Expose) {
    let heating = (output.settable_feature("occupied_heating_setpoint"))
        .or_else(|| output.settable_feature("current_heating_setpoint"));
    for point in [output.settable_feature("occupied_cooling_setpoint"), heating].into_iter().flatten() {
        if let (Some(min), Some(max)) = (point.value_min, point.value_max) {
            // A hot water channel has a set point only for form's sake.
            if min == max {
                continue;
            }
            let range = Range { min, max, step: point.value_step.unwrap_or(1.0) };
            if is_sound(range) {
                part.device.ranges.insert("temperature".to_owned(), range);
            }
        }
        part.add_dial("temperature", point, Scale::Same, attribute_of(output, point));
    }
    if !part.mapping.has_dial("temperature") {
        part.device.leave_out("temperature");
    }
}

fn read_modes(part: &mut Part, output: &Expose, mode: Option<&Expose>) {
    let names =
        mode.and_then(|mode| choice_of(&mode.values)).map(|(choice, _)| choice.values).unwrap_or_default();
    let names = names.iter().filter(|name| *name != "off").take(MOST_MODES);
    part.device.modes = Some(names.map(|name| our_mode(name).to_owned()).collect());
    let Some(mode) = mode else { return };
    let has_off = mode.offers("off");
    part.mapping.mode = Some(ModeSwitch { property: mode.property.clone(), has_off });
    part.ask_for(mode, attribute_of(output, mode));
    if !has_off && part.mapping.power.is_none() {
        part.device.leave_out("off");
    }
}

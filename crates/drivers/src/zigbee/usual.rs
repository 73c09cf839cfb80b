//! How a device usually speaks, for one that no list describes: a group, or an entry without a list.

use harmony_home::{Device, Values};
use serde_json::{Value, json};

use super::{
    events::Events,
    exposes::Definition,
    mapping::{Extra, Mapping},
    scale::Codec,
    standard::read_output,
};

/// Our names for zigbee2mqtt's features.
const FEATURES: &[(&str, &str, &str)] = &[
    ("light", "brightness", "brightness"),
    ("light", "color_temperature", "color_temp"),
    ("light", "color", "color_xy"),
    ("fan", "speed", "speed"),
    ("cover", "position", "position"),
    ("cover", "tilt", "tilt"),
    ("climate", "temperature", "occupied_heating_setpoint"),
    ("climate", "current_temperature", "local_temperature"),
];

pub(super) fn usual_mapping(device: &Device) -> Mapping {
    let mut mapping = output_mapping(device).unwrap_or_default();
    mapping.takes_any_reading = device.has_only_readings();
    mapping.events = Events::named(device.events().map(str::to_owned).collect());
    add_by_name(&mut mapping, device);
    mapping
}

fn output_mapping(device: &Device) -> Option<Mapping> {
    let r#type = match device.kind.name() {
        same @ ("light" | "fan" | "lock") => same,
        "curtain" => "cover",
        "ac" | "thermostat" => "climate",
        "garage_door" | "valve" if device.range("position").is_some() => "cover",
        _ if device.status_words().is_some() => "switch",
        _ => return None,
    };
    let mut features = vec![feature(if r#type == "climate" { "system_mode" } else { "state" })];
    let has = |(of, field, _): &&(&str, &str, &str)| *of == r#type && device.property(field).is_some();
    features.extend(FEATURES.iter().filter(has).map(|(_, _, name)| feature(name)));
    let definition = Definition::read(&json!({ "exposes": [{ "type": r#type, "features": features }] }));
    Some(read_output(definition.exposes.first()?, &definition)?.mapping)
}

fn feature(name: &str) -> Value {
    let property = if name == "color_xy" { "color" } else { name };
    json!({ "type": "enum", "name": name, "property": property, "access": 7, "values": ["off", "auto", "STOP"] })
}

/// Takes each property that the mapping lacks to have the same name and values in zigbee2mqtt.
pub(super) fn add_by_name(mapping: &mut Mapping, device: &Device) {
    for property in device.properties() {
        let field = property.name;
        let is_mapped = mapping.has_dial(field)
            || mapping.extras.iter().any(|extra| extra.field == field)
            || (field == "mode" && mapping.mode.is_some())
            || (field == "color" && mapping.color.is_some());
        if is_mapped {
            continue;
        }
        let (theirs, codec) = match (field, property.values) {
            ("open", Values::Boolean) => {
                ("contact", Codec::Pairs(vec![(true.into(), false.into()), (false.into(), true.into())]))
            }
            ("swing", _) => ("swing_mode", Codec::Same),
            _ => (field, Codec::Same),
        };
        let extra = Extra { field: field.to_owned(), property: theirs.to_owned(), codec, is_published: true };
        mapping.extras.push(extra);
    }
}

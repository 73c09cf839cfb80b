//! Valves, garage doors and sirens, for which zigbee2mqtt has no types.

use serde_json::{Value, json};

use super::{
    exposes::{Definition, Expose},
    mapping::{Power, Shown},
    part::Part,
    scale::Scale,
    standard_names::ON_OFF,
};

const VALVE_WORDS: &[&str] = &[
    "valve",
    "valves",
    // As the catalogue spells one.
    "walve",
    "irrigation",
    "sprinkler",
    "watering",
    "faucet",
    "water timer",
    "shut off",
    "shutoff",
    "gas lock",
];
const DETECTOR_WORDS: &[&str] = &[
    "sensor",
    "detector",
    "monitor",
    "smoke",
    "gas",
    "monoxide",
    "co2",
    "heat",
    "leak",
    "leakage",
    "vibration",
    "window",
];
const DETECTED: &[&str] = &["smoke", "gas", "carbon_monoxide", "water_leak", "contact", "occupancy"];
/// How long a siren that must be told sounds after `on`.
const SIREN_SECONDS: f64 = 300.0;

fn is_valve(definition: &Definition) -> bool {
    let is_for_heating = definition.has_type("climate") || definition.says(&["radiator", "thermostatic"]);
    let waters = |it: &Expose| ["irrigation", "watering"].iter().any(|word| it.name.contains(word));
    !is_for_heating && (definition.says(VALVE_WORDS) || definition.exposes.iter().any(waters))
}

pub(super) fn is_door(definition: &Definition) -> bool {
    definition.says(&["garage", "gate"]) || definition.named("garage_door_contact").is_some()
}

/// Whether its sounder, if it has one, is not all that it is.
pub(super) fn is_detector(definition: &Definition) -> bool {
    let detects = DETECTED.iter().any(|name| definition.named(name).is_some());
    definition.says(DETECTOR_WORDS) || (detects && !definition.says(&["siren"]))
}

pub(super) fn kind_of_switch(output: &Expose, definition: &Definition) -> &'static str {
    let is_sounder = matches!(output.endpoint.as_deref(), Some("siren" | "buzzer"));
    if is_sounder || definition.says(&["siren"]) {
        "siren"
    } else if is_valve(definition) {
        "valve"
    } else if is_door(definition) {
        "garage_door"
    } else {
        "switch"
    }
}

/// Those of a model without outputs, where each is a bare value.
pub(super) fn read_valves(definition: &Definition) -> Vec<Part> {
    let mut parts = Vec::new();
    if !is_valve(definition) {
        return parts;
    }
    for expose in definition.exposes.iter().filter(|it| it.is_settable()) {
        let number = expose.property.strip_prefix("valve_").filter(|end| end.parse::<u8>().is_ok());
        if number.is_none()
            && !matches!(expose.plain_property(), "state" | "valve" | "valve_state" | "gas_valve_state")
        {
            continue;
        }
        let label = number.or(expose.endpoint.as_deref()).unwrap_or("valve");
        let mut part = Part::new("valve", label, expose.endpoint.as_ref());
        let position = match expose.r#type.as_str() {
            "numeric" => Some(expose),
            "binary" => {
                part.switch_by(expose, ON_OFF, None);
                definition.named("position").filter(|it| it.is_settable() && expose.property == "state")
            }
            _ => continue,
        };
        if let Some(position) = position {
            part.add_dial("position", position, Scale::Same, None);
            part.take("position");
        }
        parts.push(part);
    }
    parts
}

/// An opener: a relay, and a contact that is true while the door is closed.
pub(super) fn read_door(definition: &Definition) -> Option<Part> {
    let contact = definition.named("garage_door_contact")?;
    let is_trigger = |it: &&Expose| it.r#type == "binary" && matches!(it.name.as_str(), "trigger" | "state");
    let trigger = definition.exposes.iter().filter(|it| it.is_settable()).find(is_trigger)?;
    let mut part = Part::new("garage_door", "door", None);
    part.mapping.power = Some(Power {
        shown: Shown::By { property: contact.property.clone(), resting: true.into() },
        is_pulse: !trigger.description.as_str().is_some_and(|text| text.contains("will not pulse")),
        ..Power::new(&trigger.property, [trigger.value_off.clone(), trigger.value_on.clone()])
    });
    part.ask_for(contact, None);
    Some(part)
}

/// A way that shows whether it sounds is preferred.
pub(super) fn read_siren(definition: &Definition) -> Option<Part> {
    let power = (shown_alarm(definition))
        .or_else(|| chosen_alarm(definition))
        .or_else(|| alarm_buttons(definition))
        .or_else(|| warning(definition))
        .or_else(|| unshown_alarm(definition))
        .or_else(|| timed_alarm(definition))?;
    let mut part = Part::new("siren", "siren", None);
    if power.values[0].is_null() {
        part.device.leave_out("off");
    }
    let shown = match &power.shown {
        Shown::By { property, .. } => property,
        Shown::AsWritten | Shown::Never => &power.property,
    };
    if let Some(expose) = definition.exposes.iter().find(|it| it.property == *shown) {
        part.ask_for(expose, None);
    }
    part.mapping.power = Some(power);
    Some(part)
}

/// Whether setting it could make a sound, so that it belongs to the siren.
pub(super) fn is_of_siren(expose: &Expose) -> bool {
    expose.is_settable()
        && (matches!(expose.name.as_str(), "alarm" | "warning" | "squawk") || expose.name.contains("siren"))
}

fn find<'a>(definition: &'a Definition, r#type: &str, names: &[&str]) -> Option<&'a Expose> {
    let fits = |it: &&Expose| it.r#type == r#type && it.is_settable() && names.contains(&it.name.as_str());
    definition.exposes.iter().find(fits)
}

fn as_power(binary: &Expose) -> Power {
    Power::new(&binary.property, [binary.value_off.clone(), binary.value_on.clone()])
}

/// On most detectors, `alarm` only says whether they may sound.
fn shown_alarm(definition: &Definition) -> Option<Power> {
    let alarm = if definition.says(&["siren", "alarm"]) && !is_detector(definition) {
        find(definition, "binary", &["alarm", "alarm_switch", "siren", "siren_on"])
    } else {
        let has_tunes = definition.named("melody").or(definition.named("alarm_ring")).is_some();
        find(definition, "binary", &["alarm"]).filter(|_| has_tunes)
    };
    alarm.filter(|alarm| alarm.is_published()).map(as_power)
}

fn unshown_alarm(definition: &Definition) -> Option<Power> {
    let alarm = find(definition, "binary", &["alarm", "siren_on"]).filter(|alarm| !alarm.is_published())?;
    Some(Power { shown: Shown::Never, ..as_power(alarm) })
}

fn chosen_alarm(definition: &Definition) -> Option<Power> {
    let alarm = find(definition, "enum", &["alarm", "alarm_state", "siren_for_automation_only"])?;
    let resting = ["stop", "normal"].into_iter().find(|word| alarm.offers(word))?;
    let sounding = sound_among(alarm, resting)?;
    let shown = Shown::By { property: alarm.property.clone(), resting: resting.into() };
    Some(Power { shown, ..Power::new(&alarm.property, [resting.into(), sounding]) })
}

fn sound_among(choice: &Expose, resting: &str) -> Option<Value> {
    let preferred = ["emergency", "burglar", "ring"].into_iter().find(|word| choice.offers(word));
    preferred.map(Value::from).or_else(|| choice.values.iter().find(|it| *it != resting).cloned())
}

fn alarm_buttons(definition: &Definition) -> Option<Power> {
    let start = find(definition, "enum", &["trigger_alarm"])?;
    let stop = find(definition, "enum", &["stop_alarm"])?;
    let state = definition.named("device_state").filter(|state| state.offers("idle"));
    Some(Power {
        resting_property: Some(stop.property.clone()),
        shown: state
            .map_or(Shown::Never, |it| Shown::By { property: it.property.clone(), resting: "idle".into() }),
        ..Power::new(&start.property, [stop.values.first()?.clone(), start.values.first()?.clone()])
    })
}

fn seconds_for(composite: &Expose) -> Value {
    let most = composite.settable_feature("duration").and_then(|it| it.value_max).unwrap_or(SIREN_SECONDS);
    harmony_home::number(most.min(SIREN_SECONDS))
}

/// The standard warning device, which is told how long to sound and reports nothing.
fn warning(definition: &Definition) -> Option<Power> {
    let warning = find(definition, "composite", &["warning"])?;
    let sound = sound_among(warning.settable_feature("mode")?, "stop")?;
    let stop = json!({ "mode": "stop", "strobe": false, "duration": 0 });
    let start = json!({ "mode": sound, "duration": seconds_for(warning) });
    Some(Power { shown: Shown::Never, ..Power::new(&warning.property, [stop, start]) })
}

/// It offers no way to stop.
fn timed_alarm(definition: &Definition) -> Option<Power> {
    let trigger = find(definition, "composite", &["trigger_siren"])?;
    let start = json!({ "duration": seconds_for(trigger) });
    Some(Power { shown: Shown::Never, ..Power::new(&trigger.property, [Value::Null, start]) })
}

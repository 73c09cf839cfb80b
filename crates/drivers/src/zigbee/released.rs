//! What release 0.1 made of a definition. Programs, scenes and tokens still hold its ids and readings.

use super::exposes::{Definition, Expose};

/// Events and facts about the radio.
pub(super) const NO_READINGS: &[&str] =
    &["action", "click", "elapsed", "last_seen", "linkquality", "update_available"];
const MOST_READINGS: usize = 32;
const DIALS: &[(&str, &str)] = &[
    ("light", "brightness"),
    ("light", "color_temp"),
    ("fan", "mode"),
    ("fan", "speed"),
    ("cover", "position"),
    ("climate", "occupied_heating_setpoint"),
    ("climate", "occupied_cooling_setpoint"),
    ("climate", "current_heating_setpoint"),
];

pub(super) struct Released<'a> {
    /// Each output that had an id, with what followed the device's name in it.
    outputs: Vec<(&'a Expose, Option<String>)>,
    /// Of the sensor that a device without outputs was, under its bare name.
    pub readings: Vec<&'a Expose>,
}

impl<'a> Released<'a> {
    pub fn of(definition: &'a Definition) -> Self {
        let devices: Vec<&Expose> = definition.exposes.iter().filter(|it| was_device(it)).collect();
        let mut outputs: Vec<(&Expose, Option<String>)> = Vec::new();
        for expose in &devices {
            let label = expose.endpoint.as_ref().unwrap_or(&expose.r#type);
            let suffix = (devices.len() > 1).then(|| label.clone());
            // Of several with one id, the last had it.
            outputs.retain(|(_, earlier)| *earlier != suffix);
            outputs.push((expose, suffix));
        }
        let readings = definition.exposes.iter().filter(|it| devices.is_empty() && was_reading(it));
        Self { outputs, readings: readings.take(MOST_READINGS).collect() }
    }

    /// `None` if the output had no id, and `Some(None)` if that was the bare name.
    pub fn suffix_of(&self, output: &Expose) -> Option<Option<String>> {
        let found = self.outputs.iter().find(|(expose, _)| std::ptr::eq(*expose, output));
        found.map(|(_, suffix)| suffix.clone())
    }

    pub fn has_reading(&self, expose: &Expose) -> bool {
        self.readings.iter().any(|reading| reading.property == expose.property)
    }
}

fn was_device(expose: &Expose) -> bool {
    if !expose.is_output() || expose.category.is_some() || expose.is_damaged {
        return false;
    }
    match expose.settable_feature("state").filter(|_| expose.r#type != "climate") {
        Some(state) => !state.property.contains("child_lock"),
        None => {
            DIALS.iter().any(|(of, name)| *of == expose.r#type && expose.settable_feature(name).is_some())
        }
    }
}

fn was_reading(expose: &Expose) -> bool {
    matches!(expose.r#type.as_str(), "numeric" | "binary" | "enum")
        && expose.is_published()
        && !expose.is_settable()
        && (expose.category.is_none() || expose.name == "battery")
        && !NO_READINGS.contains(&expose.name.as_str())
}

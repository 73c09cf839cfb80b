//! A device's state, and what a report may say of it.

use serde_json::{Map, Value};

use crate::{
    Device, Rgb, StateError, Values,
    validation::{MAX_LABEL_BYTES, MAX_LABELS},
};

/// Field names to numbers, short strings and booleans.
pub type State = Map<String, Value>;

/// Results show a state's fields beside these, so no reading may take their names.
const RESERVED: &[&str] = &[
    "success",
    "error",
    "code",
    "device_id",
    "device_name",
    "device_type",
    "room",
    "online",
    "age_ms",
    "virtual",
    "actions",
    "ranges",
    "modes",
    "units",
    "needs_approval",
    "conflict",
    "board_id",
];

/// Nor may a declared property take these. A sensor of release 0.1 could have them as readings, and still may.
const RESERVED_SINCE: &[&str] = &[
    "properties",
    "events",
    "controls",
    "outcome",
    "candidates",
    "note",
    "recent_events",
    "previous",
    "evidence",
    "in_progress",
    "may_still_run",
    "repeat",
];

pub(crate) fn is_field_of_results(name: &str) -> bool {
    RESERVED.contains(&name) || RESERVED_SINCE.contains(&name)
}

fn is_short_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.len() <= MAX_LABEL_BYTES)
}

/// A JSON number that is written without a fraction when it has none.
pub fn number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 1e15 { Value::from(value as i64) } else { Value::from(value) }
}

impl Device {
    /// The state of a virtual device at first: at rest, but for what `declared` says.
    pub fn initial_state(&self, declared: &State) -> Result<State, StateError> {
        self.check_state(declared)?;
        let mut state = declared.clone();
        self.lower_colors(&mut state);
        for property in self.properties() {
            let value = state.get(property.name).and_then(Value::as_f64);
            if let (Some(value), Some(range)) = (value, property.range())
                && property.is_writable()
                && !range.holds(value)
                && !(value == 0.0 && property.is_level())
            {
                return Err(StateError::OutOfRange { field: property.name.to_owned(), range });
            }
            let has_usual = property.is_writable() || !self.properties.contains_key(property.name);
            if has_usual && !property.is_level() {
                state.entry(property.name).or_insert_with(|| property.usual_value());
            }
        }
        if !declared.contains_key("color") {
            self.show_white(&mut state);
        }
        let level = self.level_of(declared);
        let on = if declared.contains_key("status") { self.is_on(declared) } else { level.is_some() };
        self.switch(&mut state, on, level);
        Ok(state)
    }

    /// Whether a state, or part of one, has only this device's fields, each of the right type.
    pub fn check_state(&self, state: &State) -> Result<(), StateError> {
        let mut undeclared = 0;
        for (field, value) in state {
            let wanted = if let Some(words) = self.status_words().filter(|_| field == "status") {
                let fits = self.is_fault(value) || words.iter().any(|word| value == word);
                (!fits).then(|| format!("one of {}", words.join(", ")))
            } else if let Some(property) = self.property(field) {
                // Devices report words that their makers left off the list.
                let is_own_reading = !property.is_writable() && self.properties.contains_key(field);
                let is_open_list = is_own_reading && matches!(property.values, Values::Choice(_));
                property.objection_to(value).filter(|_| !(is_open_list && is_short_text(value)))
            } else if self.has_only_readings()
                && !RESERVED.contains(&field.as_str())
                && field.len() <= MAX_LABEL_BYTES
            {
                undeclared += 1;
                let fits = value.is_number() || value.is_boolean() || is_short_text(value);
                (!fits).then(|| "a number, a boolean or a short string".to_owned())
            } else {
                return Err(StateError::NoSuchField { kind: self.kind.name(), field: field.clone() });
            };
            if undeclared > MAX_LABELS {
                return Err(StateError::TooManyFields);
            }
            if let Some(wanted) = wanted {
                return Err(StateError::WrongValue { field: field.clone(), wanted });
            }
        }
        Ok(())
    }

    pub(crate) fn is_fault(&self, status: &Value) -> bool {
        status.as_str().is_some_and(|status| self.kind.0.faults.contains(&status))
    }

    pub fn is_on(&self, state: &State) -> bool {
        self.status_words().is_some_and(|[_, on]| state.get("status").and_then(Value::as_str) == Some(on))
    }

    /// Its brightness, position or speed, unless that is zero.
    pub fn level_of(&self, state: &State) -> Option<f64> {
        state.get(self.level_name()?)?.as_f64().filter(|level| *level > 0.0)
    }

    /// Lays a partial report over a state, and keeps "off" and "level zero" the same thing.
    pub fn merge(&self, state: &mut State, mut report: State) {
        self.lower_colors(&mut report);
        let level = self.level_name();
        let implied =
            level.and_then(|name| report.get(name)?.as_f64()).filter(|_| !report.contains_key("status"));
        state.extend(report);
        let (Some(level), Some(statuses)) = (level, self.status_words()) else { return };
        if let Some(value) = implied {
            state.insert("status".into(), statuses[usize::from(value > 0.0)].into());
        }
        if state.contains_key("status") && !self.is_on(state) {
            state.insert(level.into(), 0.into());
        } else if self.level_of(state).is_none() {
            // On, at a level that nobody has reported.
            state.remove(level);
        }
    }

    fn lower_colors(&self, state: &mut State) {
        for (field, value) in state {
            if let Value::String(text) = value
                && text.starts_with('#')
                && self.property(field).is_some_and(|property| matches!(property.values, Values::Color))
            {
                text.make_ascii_lowercase();
            }
        }
    }

    /// Whether it is a lamp that shows either a colour or a colour temperature.
    pub(crate) fn is_white_or_colored(&self) -> bool {
        let has = |name| self.kind.property(name).is_some() && self.property(name).is_some();
        has("color") && has("color_temperature")
    }

    /// The `color` that such a lamp has while it shows the colour temperature of this state.
    pub(crate) fn white_in(&self, state: &State) -> Option<Value> {
        let kelvin = state.get("color_temperature")?.as_f64().filter(|_| self.is_white_or_colored())?;
        Some(Rgb::white_of(kelvin).to_string().into())
    }

    pub(crate) fn show_white(&self, state: &mut State) {
        if let Some(white) = self.white_in(state) {
            state.insert("color".into(), white);
        }
    }
}

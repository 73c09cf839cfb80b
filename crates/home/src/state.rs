//! A device's state, and what each command does to it.

use serde_json::{Map, Value};

use crate::{
    Command, Device, StateError,
    device::{MAX_LABEL_BYTES, MAX_LABELS},
    kind::{Effect, Role},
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

/// A JSON number that is written without a fraction when it has none.
pub fn number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 1e15 { Value::from(value as i64) } else { Value::from(value) }
}

impl Device {
    /// The state of a virtual device at first: at rest, but for what `declared` says.
    pub fn initial_state(&self, declared: &State) -> Result<State, StateError> {
        self.check_state(declared)?;
        let mut state = declared.clone();
        for (property, range) in self.properties() {
            let value = state.get(property.name).and_then(Value::as_f64);
            if value
                .is_some_and(|value| !range.holds(value) && (value != 0.0 || property.role == Role::Setting))
            {
                return Err(StateError::OutOfRange { field: property.name, range });
            }
            if property.role == Role::Setting {
                state.entry(property.name).or_insert_with(|| number(range.nearest(property.usual)));
            }
        }
        if let Some(mode) = self.mode_names().first() {
            state.entry("mode").or_insert_with(|| (*mode).into());
        }
        if self.kind.0.statuses.is_some() {
            let level = self.level_of(declared);
            let on = if declared.contains_key("status") { self.is_on(declared) } else { level.is_some() };
            self.switch(&mut state, on, level);
        }
        Ok(state)
    }

    /// Whether a state, or part of one, has only this device's fields, each of the right type.
    pub fn check_state(&self, state: &State) -> Result<(), StateError> {
        if state.len() > MAX_LABELS {
            return Err(StateError::TooManyFields);
        }
        for (field, value) in state {
            let one_of = |names: &[&str]| {
                (!value.as_str().is_some_and(|text| names.contains(&text)))
                    .then(|| format!("one of {}", names.join(", ")))
            };
            let wanted = match (field.as_str(), self.kind.0.statuses) {
                ("status", Some(_)) if self.is_fault(value) => None,
                ("status", Some(statuses)) => one_of(&statuses),
                ("mode", Some(_)) if !self.mode_names().is_empty() => one_of(&self.mode_names()),
                (name, Some(_)) if self.property(name).is_some() => {
                    (!value.is_number()).then(|| "a number".to_owned())
                }
                (name, None) if !RESERVED.contains(&name) && name.len() <= MAX_LABEL_BYTES => {
                    let is_short_text = value.as_str().is_some_and(|text| text.len() <= MAX_LABEL_BYTES);
                    (!(value.is_number() || value.is_boolean() || is_short_text))
                        .then(|| "a number, a boolean or a short string".to_owned())
                }
                _ => return Err(StateError::NoSuchField { kind: self.kind.name(), field: field.clone() }),
            };
            if let Some(wanted) = wanted {
                return Err(StateError::WrongValue { field: field.clone(), wanted });
            }
        }
        Ok(())
    }

    fn is_fault(&self, status: &Value) -> bool {
        status.as_str().is_some_and(|status| self.kind.0.faults.contains(&status))
    }

    pub fn is_on(&self, state: &State) -> bool {
        self.kind.0.statuses.is_some_and(|[_, on]| state.get("status").and_then(Value::as_str) == Some(on))
    }

    /// Its brightness, position or speed, unless that is zero.
    pub fn level_of(&self, state: &State) -> Option<f64> {
        state.get(self.level()?.0.name)?.as_f64().filter(|level| *level > 0.0)
    }

    /// Lays a partial report over a state, and keeps "off" and "level zero" the same thing.
    pub fn merge(&self, state: &mut State, report: State) {
        let level = self.level().map(|(property, _)| property.name);
        let implied =
            level.and_then(|name| report.get(name)?.as_f64()).filter(|_| !report.contains_key("status"));
        state.extend(report);
        let (Some(level), Some(statuses)) = (level, self.kind.0.statuses) else { return };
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

    /// What `command` should leave behind. `last_level` is the level before it was last turned off.
    pub fn apply(&self, state: &mut State, command: &Command, last_level: Option<f64>) {
        let restored = self.level_of(state).or(last_level);
        match (self.effect(&command.action), command.value) {
            (Some(Effect::On), Some(level)) => self.switch(state, level > 0.0, Some(level)),
            (Some(Effect::On), None) => {
                let opens_fully = self.level().is_some_and(|(level, _)| level.role == Role::Opening);
                self.switch(state, true, if opens_fully { Some(f64::MAX) } else { restored });
            }
            (Some(Effect::Off), _) => self.switch(state, false, None),
            (Some(Effect::Toggle), _) => self.switch(state, !self.is_on(state), restored),
            (Some(Effect::Set(name)), Some(value)) => self.set(state, name, value, restored),
            (Some(Effect::Adjust(name)), Some(change)) => {
                let Some((property, range)) = self.property(name) else { return };
                let now = state.get(name).and_then(Value::as_f64).unwrap_or(property.usual);
                let stays_off = property.role != Role::Setting && now == 0.0 && change <= 0.0;
                self.set(state, name, if stays_off { 0.0 } else { range.nearest(now + change) }, restored);
            }
            (Some(Effect::SetMode), _) => {
                state.insert("mode".into(), command.mode.clone().into());
                self.switch(state, true, restored);
            }
            _ => {}
        }
    }

    /// Whether `command` settles the value of this field of the state.
    pub fn decides(&self, command: &Command, field: &str) -> bool {
        let is_power = field == "status" || self.level().is_some_and(|(level, _)| level.name == field);
        match self.effect(&command.action) {
            Some(Effect::Set(name) | Effect::Adjust(name)) => is_power || field == name,
            Some(Effect::SetMode) => is_power || field == "mode",
            Some(Effect::On | Effect::Off | Effect::Toggle) => is_power,
            None => false,
        }
    }

    fn set(&self, state: &mut State, name: &str, value: f64, restored: Option<f64>) {
        if self.level().is_some_and(|(level, _)| level.name == name) {
            self.switch(state, value > 0.0, Some(value));
        } else {
            state.insert(name.into(), number(value));
            self.switch(state, true, restored);
        }
    }

    fn switch(&self, state: &mut State, on: bool, level: Option<f64>) {
        if let Some(statuses) = self.kind.0.statuses {
            state.insert("status".into(), statuses[usize::from(on)].into());
        }
        if let Some((property, range)) = self.level() {
            let lowest_on = if range.min > 0.0 { range.min } else { range.step };
            let level = if on { range.nearest(level.unwrap_or(property.usual).max(lowest_on)) } else { 0.0 };
            state.insert(property.name.into(), number(level));
        }
    }

    /// Commands that bring the device back to `state`, from any other.
    pub fn commands_to_restore(&self, state: &State) -> Vec<Command> {
        if state.get("status").is_none_or(|status| self.is_fault(status)) {
            return Vec::new();
        }
        let command = |action: &str, value: Option<f64>, mode: Option<&str>| Command {
            action: action.to_owned(),
            value,
            mode: mode.map(str::to_owned),
        };
        let on = self.is_on(state);
        let settings = self.effects().filter(|_| on).filter_map(|(action, effect)| match effect {
            Effect::Set(name) => {
                Some(command(action, Some(self.range(name)?.nearest(state.get(name)?.as_f64()?)), None))
            }
            Effect::SetMode => Some(command(action, None, Some(state.get("mode")?.as_str()?))),
            _ => None,
        });
        let mut commands: Vec<Command> = settings.collect();
        if commands.is_empty() {
            let power =
                self.effects().find(|(_, effect)| *effect == if on { Effect::On } else { Effect::Off });
            commands.extend(power.map(|(action, _)| command(action, None, None)));
        }
        commands
    }
}

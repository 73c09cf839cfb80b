//! What each command does to a state, and which commands bring a state back.

use serde_json::Value;

use crate::{
    Access, Command, Device, Failure, Property, SET, State, Values, Wish,
    action::Effect,
    device::FIRST_PROPERTIES,
    number,
    property::Role,
    settings::command_to_set,
    value::{bad_value, read_value},
};

impl Device {
    /// What `command` should leave behind. `last_level` is the level before it was last turned off.
    pub fn apply(&self, state: &mut State, command: &Command, last_level: Option<f64>) {
        let restored = self.level_of(state).or(last_level);
        match self.effect(&command.action) {
            Some(Effect::On) => match command.value {
                Some(level) => self.switch(state, level > 0.0, Some(level)),
                None => self.switch_whole(state, true, restored),
            },
            Some(Effect::Off) => self.switch(state, false, None),
            Some(Effect::Toggle) => self.switch_whole(state, !self.is_on(state), restored),
            Some(Effect::Set(_) | Effect::SetSeveral) => {
                for (name, value) in self.settings_of(command) {
                    self.set(state, &name, value, restored);
                }
            }
            Some(Effect::Adjust(name)) => {
                let (Some(property), Some(change)) = (self.property(name), command.value) else { return };
                let now = state.get(name).and_then(Value::as_f64).unwrap_or(property.usual);
                let stays_off = property.is_level() && now == 0.0 && change <= 0.0;
                self.set(
                    state,
                    name,
                    number(if stays_off { 0.0 } else { property.nearest(now + change) }),
                    restored,
                );
            }
            Some(Effect::Leave(name, value)) => {
                let value = value.into();
                if self.property(name).is_some_and(|property| property.objection_to(&value).is_none()) {
                    self.set(state, name, value, restored);
                }
            }
            None | Some(Effect::Query | Effect::Stop | Effect::Act) => {}
        }
    }

    /// Refuses to adjust a value that nobody has reported: "a little less" from a guess may be much more.
    pub fn check_basis(&self, command: &Command, state: &State) -> Result<(), Failure> {
        let Some(Effect::Adjust(name)) = self.effect(&command.action) else { return Ok(()) };
        // Release 0.1 started these from their usual values. A gateway's driver asks the device first.
        let is_released = matches!((self.kind.name(), name), ("light", "brightness") | ("ac", "temperature"));
        if state.contains_key(name) || is_released || self.is_behind_gateway {
            return Ok(());
        }
        Err(bad_value(format!("its {name} is not known, so use set_{name}")))
    }

    /// Whether `command` settles the value of this field of the state.
    pub fn decides(&self, command: &Command, field: &str) -> bool {
        let is_power = || {
            (field == "status" && self.status_words().is_some())
                || self.property(field).is_some_and(|it| it.is_level() || it.role == Role::Activity)
        };
        let follows = |name: &str| {
            let switches = self.property(name).map_or(name == "status", |it| it.role != Role::Independent);
            name == field
                || (switches && is_power())
                || (name == "color_temperature" && field == "color" && self.is_white_or_colored())
        };
        match self.effect(&command.action) {
            Some(Effect::Set(name) | Effect::Adjust(name) | Effect::Leave(name, _)) => follows(name),
            Some(Effect::SetSeveral) => command.settings.keys().any(|name| follows(name)),
            Some(Effect::On | Effect::Off | Effect::Toggle) => is_power(),
            None | Some(Effect::Query | Effect::Stop | Effect::Act) => false,
        }
    }

    fn set(&self, state: &mut State, name: &str, value: Value, restored: Option<f64>) {
        let Some(property) = self.property(name) else {
            let is_on = self.status_words().is_some_and(|[_, on]| value == on);
            return self.switch_whole(state, is_on, restored);
        };
        if property.is_level() {
            let level = value.as_f64().unwrap_or_default();
            return self.switch(state, level > 0.0, Some(level));
        }
        let switches_on = property.role == Role::Target || (property.role == Role::Activity && value == true);
        state.insert(name.to_owned(), value);
        if name == "color_temperature" {
            self.show_white(state);
        }
        if switches_on {
            // An earlier setting of this command may have given it a level.
            self.switch(state, true, self.level_of(state).or(restored));
        }
    }

    /// A lamp comes back at its last level, and a curtain opens all the way.
    fn switch_whole(&self, state: &mut State, on: bool, restored: Option<f64>) {
        let opens_fully = self.level().is_some_and(|level| level.role == Role::Opening);
        self.switch(state, on, if opens_fully { Some(f64::MAX) } else { restored });
    }

    pub(crate) fn switch(&self, state: &mut State, on: bool, level: Option<f64>) {
        if let Some(statuses) = self.status_words() {
            state.insert("status".into(), statuses[usize::from(on)].into());
        }
        for preset in self.kind.0.properties.iter().filter(|it| it.property.role == Role::Activity && !on) {
            if self.property(preset.property.name).is_some() {
                state.insert(preset.property.name.into(), false.into());
            }
        }
        if let Some(property) = self.level()
            && let Some(range) = property.range()
        {
            let lowest_on = if range.min > 0.0 { range.min } else { range.step };
            let level = if on { range.nearest(level.unwrap_or(property.usual).max(lowest_on)) } else { 0.0 };
            state.insert(property.name.into(), number(level));
        }
    }

    /// Commands that bring the device back to `state`, from any other. Its settings are no part of that.
    /// They are one `set`, unless release 0.1 could do them all or they are too many for one.
    pub fn commands_to_restore(&self, state: &State) -> Vec<Command> {
        let commands = self.single_commands_to_restore(state);
        let mut settings = State::new();
        for command in &commands {
            settings.extend(self.settings_of(command));
        }
        if settings.keys().all(|name| name == "mode" || FIRST_PROPERTIES.contains(&name.as_str())) {
            return commands;
        }
        if let Some(status) = state.get("status").filter(|_| self.switch_action(self.is_on(state)).is_some())
        {
            settings.insert("status".into(), status.clone());
        }
        let whole = self.grant(Wish { action: SET, settings: Some(&settings.into()), ..Wish::default() });
        whole.map_or(commands, |whole| vec![whole])
    }

    fn single_commands_to_restore(&self, state: &State) -> Vec<Command> {
        let is_switched = self.status_words().is_some();
        if is_switched && state.get("status").is_none_or(|status| self.is_fault(status)) {
            return Vec::new();
        }
        let is_off = is_switched && !self.is_on(state);
        let mut independent = Vec::new();
        let mut switching = Vec::new();
        for property in self.properties().filter(|property| property.access == Access::Writable) {
            let Some(value) = self.value_to_restore(property, state) else { continue };
            match property.role {
                // A closed blind's slats still matter; the volume of a television that is off does not.
                Role::Independent if !is_off || self.kind.travels() => {
                    independent.push(command_to_set(property, value))
                }
                _ if !is_off => switching.push(command_to_set(property, value)),
                _ => {}
            }
        }
        if self.kind.travels() {
            // Moving turns the slats, so they come last.
            switching.append(&mut independent);
            let has_position =
                !is_off && self.level().is_some_and(|it| it.is_writable()) && self.level_of(state).is_some();
            let power = self.switch_action(!is_off).filter(|_| !has_position).map(Command::new);
            return power.into_iter().chain(switching).collect();
        }
        // A device may take nothing while it is off, and a preset may move the temperature.
        let needs_power = switching.is_empty() || !independent.is_empty();
        let power = self.switch_action(!is_off).filter(|_| needs_power).map(Command::new);
        power.into_iter().chain(independent).chain(switching).collect()
    }

    pub(crate) fn value_to_restore(&self, property: Property, state: &State) -> Option<Value> {
        let value = state.get(property.name)?;
        if let (Some(white), Some(color)) = (self.white_in(state), state.get("color")) {
            let unused = if white == *color { "color" } else { "color_temperature" };
            if property.name == unused {
                return None;
            }
        }
        match property.values {
            Values::Number { .. } => Some(number(property.nearest(value.as_f64()?))),
            _ => read_value(property, Some(value)).ok(),
        }
    }
}

//! Commands that give properties values: one, or several at once.

use serde_json::Value;

use crate::{
    Command, Device, Failure, Property, SET, State, Values, Wish,
    action::Effect,
    command::says_something,
    fold::fold_simplified,
    number,
    property::Role,
    quoted,
    value::{bad_value, read_value},
};

/// These two keep a row of 1,024 commands within what the store takes.
const MAX_SETTINGS: usize = 16;
const MAX_SETTINGS_BYTES: usize = 2048;
const MAX_NAME_BYTES: usize = 256;
const STATUS: &str = "status";

/// The names and values of a `settings` argument, not yet checked against any device.
pub fn named_values(given: &Value) -> Result<Vec<(String, Value)>, Failure> {
    let bad_shape = || bad_value("Send settings as a list of {name, value}.".to_owned());
    let count = given.as_array().map(Vec::len).or(given.as_object().map(State::len));
    if count.is_some_and(|count| count > MAX_SETTINGS) {
        return Err(bad_value(format!("One command takes at most {MAX_SETTINGS} settings. Send fewer.")));
    }
    match given {
        _ if !says_something(given) => Ok(Vec::new()),
        Value::Array(items) => items.iter().map(|item| as_pair(item).ok_or_else(bad_shape)).collect(),
        Value::Object(fields) => {
            Ok(as_pair(given).map_or_else(|| fields.clone().into_iter().collect(), |it| vec![it]))
        }
        Value::String(text) => match serde_json::from_str(text) {
            Ok(parsed @ (Value::Array(_) | Value::Object(_))) => named_values(&parsed),
            _ => Err(bad_shape()),
        },
        _ => Err(bad_shape()),
    }
}

fn as_pair(item: &Value) -> Option<(String, Value)> {
    let fields = item.as_object().filter(|fields| fields.len() == 2)?;
    Some((fields.get("name")?.as_str()?.to_owned(), fields.get("value")?.clone()))
}

pub(crate) fn is_status(name: &str) -> bool {
    name == STATUS || name == "状态"
}

impl Device {
    /// The property that a caller's word means. A word that fits two means neither.
    pub(crate) fn property_called(&self, word: &str) -> Option<Property<'_>> {
        if let Some(exact) = self.property(word) {
            return Some(exact);
        }
        if word.len() > MAX_NAME_BYTES {
            return None;
        }
        let folded = fold_simplified(word);
        let mut fitting = self.properties().filter(|property| {
            let words = self.kind.property(property.name).map_or(&[][..], |preset| preset.words);
            let mut labels = words.iter().copied().chain([property.name]).chain(property.label);
            labels.any(|label| fold_simplified(label) == folded)
        });
        fitting.next().filter(|_| fitting.next().is_none())
    }

    /// Gathers what the action, `value`, `mode` and `settings` each say. If any part is bad, all is refused.
    pub(crate) fn grant_settings(
        &self,
        action: &str,
        effect: Effect,
        wish: Wish,
        named: &[(String, Value)],
    ) -> Result<Command, Failure> {
        let mut gathered = Gathered { device: self, action, values: State::new(), is_on: None };
        for (name, value) in named {
            gathered.add_named(name, value)?;
        }
        let value = wish.value.filter(|value| says_something(value));
        let mut mode = wish.mode.map(Value::from);
        // The schema's `value` is a number, so models put any choice in `mode`.
        if let Effect::Set(name) = effect
            && let Some(property) = self.property(name).filter(|it| matches!(it.values, Values::Choice(_)))
            && let Some(choice) = mode.take_if(|_| value.is_none())
        {
            gathered.add(property, Some(&choice))?;
        }
        if mode.is_some() {
            let is_allowed = matches!(effect, Effect::SetSeveral | Effect::Set("mode" | "temperature"));
            match self.property("mode").filter(|mode| is_allowed && mode.is_writable()) {
                Some(property) => gathered.add(property, mode.as_ref())?,
                None if is_allowed => {
                    return Err(bad_value(format!("{} has no modes. Leave mode out.", self.id)));
                }
                None => {
                    return Err(bad_value(format!("{action} takes no mode. Leave it out, or use set_mode.")));
                }
            }
        }
        match effect {
            Effect::Set(name) => {
                let is_said_elsewhere = value.is_none() && gathered.values.contains_key(name);
                if let Some(property) = self.property(name).filter(|_| !is_said_elsewhere) {
                    gathered.add(property, wish.value)?;
                }
            }
            Effect::On | Effect::Off => {
                gathered.switch(effect == Effect::On)?;
                if let (Some(amount), Some(level)) = (self.number_for(action, effect, value)?, self.level()) {
                    gathered.add(level, Some(&number(amount)))?;
                }
            }
            _ if value.is_some() => {
                return Err(bad_value("set takes no value. Put it in settings.".to_owned()));
            }
            _ => {}
        }
        gathered.into_command()
    }

    /// The values that a checked command gives to properties, and to `status` where none of those implies it.
    pub(crate) fn settings_of(&self, command: &Command) -> State {
        let mut values = command.settings.clone();
        let numbered = match self.effect(&command.action) {
            Some(Effect::Set(name)) => Some(name),
            Some(Effect::On) => self.level_name(),
            _ => None,
        };
        if let (Some(name), Some(value)) = (numbered, command.value) {
            values.insert(name.to_owned(), number(value));
        }
        if let Some(mode) = &command.mode {
            values.insert("mode".to_owned(), mode.as_str().into());
        }
        values
    }
}

/// The command that sets one property, in the form that release 0.1 knows where there is one.
pub(crate) fn command_to_set(property: Property, value: Value) -> Command {
    let mut command = Command::new(format!("set_{}", property.name));
    match (property.values, value) {
        (Values::Number { .. }, value) => command.value = value.as_f64(),
        (Values::Choice(_), Value::String(mode)) if property.name == "mode" => command.mode = Some(mode),
        (_, value) => {
            command.settings.insert(property.name.to_owned(), value);
        }
    }
    command
}

struct Gathered<'a> {
    device: &'a Device,
    action: &'a str,
    values: State,
    /// What the caller said of its status.
    is_on: Option<bool>,
}

impl Gathered<'_> {
    fn add_named(&mut self, name: &str, value: &Value) -> Result<(), Failure> {
        let device = self.device;
        if let Some(words) = device.status_words().filter(|_| is_status(name)) {
            let word = value.as_str().unwrap_or_default().trim();
            let effect = device.find_action(word).map(|(_, effect)| effect);
            let means = |on: bool, of_action| {
                word.eq_ignore_ascii_case(words[usize::from(on)]) || effect == Some(of_action)
            };
            return match (means(false, Effect::Off), means(true, Effect::On)) {
                (false, false) => Err(self.refusal(&format!("its status is {} or {}", words[1], words[0]))),
                (_, is_on) => self.switch(is_on),
            };
        }
        match device.property_called(name) {
            Some(property) if property.is_writable() => self.add(property, Some(value)),
            Some(property) => Err(self.refusal(&format!("{} can only be read", property.name))),
            None => {
                let known: Vec<&str> =
                    device.properties().filter(|it| it.is_writable()).map(|it| it.name).collect();
                Err(self.refusal(&format!("it has no {}. It has: [{}]", quoted(name), known.join(", "))))
            }
        }
    }

    fn add(&mut self, property: Property, given: Option<&Value>) -> Result<(), Failure> {
        let value = read_value(property, given).map_err(|wanted| {
            wanted.failure(&format!("set_{} on {}", property.name, self.device.id), given)
        })?;
        if self.values.get(property.name).is_some_and(|earlier| *earlier != value) {
            return Err(self.refusal(&format!("{} is given two values", property.name)));
        }
        self.values.insert(property.name.to_owned(), value);
        Ok(())
    }

    fn switch(&mut self, on: bool) -> Result<(), Failure> {
        if self.device.switch_action(on).is_none() {
            return Err(self.refusal("it cannot be switched that way"));
        }
        if self.is_on.replace(on) == Some(!on) {
            return Err(self.refusal("its status is given two values"));
        }
        Ok(())
    }

    fn refusal(&self, cause: &str) -> Failure {
        bad_value(format!("{} on {} was not sent: {cause}.", self.action, self.device.id))
    }

    /// Whether the values switch the device on or off, if they do either.
    fn implied_status(&self) -> Result<Option<bool>, Failure> {
        let mut implied = None;
        for (name, value) in &self.values {
            let Some(property) = self.device.property(name).filter(|it| it.role != Role::Independent) else {
                continue;
            };
            let is_on = !property.is_level() || value.as_f64() != Some(0.0);
            if implied.or(self.is_on) == Some(!is_on) {
                let word = if is_on { "on" } else { "off" };
                return Err(
                    self.refusal(&format!("that {name} switches it {word}, against the rest of the command"))
                );
            }
            implied = Some(is_on);
        }
        Ok(implied)
    }

    fn into_command(mut self) -> Result<Command, Failure> {
        let device = self.device;
        if device.is_white_or_colored()
            && ["color", "color_temperature"].iter().all(|it| self.values.contains_key(*it))
        {
            return Err(self.refusal("a lamp shows a color or a color_temperature, so give one"));
        }
        let is_implied = self.implied_status()?.is_some();
        if let (Some(on), Some(words)) = (self.is_on.filter(|_| !is_implied), device.status_words()) {
            match device.switch_action(on).filter(|_| self.values.is_empty()) {
                Some(action) => return Ok(Command::new(action)),
                None => self.values.insert(STATUS.to_owned(), words[usize::from(on)].into()),
            };
        }
        let mut values = self.values.iter();
        let (Some((name, value)), next) = (values.next(), values.next()) else {
            return Err(self.refusal("it needs settings, a list of {name, value}"));
        };
        if let Some(property) = device.property(name).filter(|_| next.is_none()) {
            return Ok(command_to_set(property, value.clone()));
        }
        if serde_json::to_string(&self.values).is_ok_and(|text| text.len() > MAX_SETTINGS_BYTES) {
            return Err(
                self.refusal(&format!("its settings are longer than {MAX_SETTINGS_BYTES} bytes together"))
            );
        }
        if self.values.len() > MAX_SETTINGS {
            return Err(self.refusal(&format!("it has more than {MAX_SETTINGS} settings")));
        }
        Ok(Command { settings: self.values, ..Command::new(SET) })
    }
}

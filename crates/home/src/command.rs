//! Turning what a caller asked for into a command that a device can carry out.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Code, Device, Failure, Range, action_named,
    fold::{fold, fold_simplified},
    kind::{Effect, MODE_WORDS, Property, Role},
    quantity::{Quantity, place_in},
    quoted,
};

/// The one action of every device. It changes nothing.
pub const GET_STATUS: &str = "get_status";

/// An action with its argument, checked against one device's description.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub action: String,
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "plain_number")]
    pub value: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
}

fn plain_number<S: serde::Serializer>(value: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    value.map(crate::number).serialize(serializer)
}

impl Command {
    pub fn is_query(&self) -> bool {
        self.action == GET_STATUS
    }
}

impl std::fmt::Display for Command {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.value, &self.mode) {
            (Some(value), _) => write!(f, "{} {value}", self.action),
            (_, Some(mode)) => write!(f, "{} {mode}", self.action),
            _ => f.write_str(&self.action),
        }
    }
}

impl Device {
    fn find_action(&self, spoken: &str) -> Option<&'static str> {
        self.actions().find(|action| *action == spoken).or_else(|| {
            let meant = action_named(spoken)?;
            self.actions().find(|action| *action == meant)
        })
    }

    pub fn supports(&self, action: &str) -> bool {
        self.find_action(action).is_some()
    }

    pub(crate) fn effect(&self, action: &str) -> Option<Effect> {
        self.effects().find(|(name, _)| *name == action).map(|(_, effect)| effect)
    }

    /// Reads a caller's loose arguments. Whatever is in doubt is refused.
    pub fn command(
        &self,
        action: &str,
        value: Option<&Value>,
        mode: Option<&str>,
    ) -> Result<Command, Failure> {
        let Some(action) = self.find_action(action) else {
            let known: Vec<&str> = self.actions().collect();
            let error =
                format!("{} cannot do {}. Use one of: {}.", self.id, quoted(action), known.join(", "));
            return Err(Failure::new(Code::UnsupportedAction, error));
        };
        let value =
            value.filter(|value| !value.is_null() && value.as_str().is_none_or(|s| !s.trim().is_empty()));
        let mode = mode.filter(|mode| !mode.trim().is_empty());
        let effect = self.effect(action);
        let mut command = Command { action: action.to_owned(), value: None, mode: None };
        if effect == Some(Effect::SetMode) {
            command.mode = Some(self.find_mode(mode)?);
        } else if mode.is_some() {
            return Err(bad_value(format!("{action} takes no mode. Leave it out, or use set_mode.")));
        }
        let property = match effect {
            Some(Effect::Set(name) | Effect::Adjust(name)) => self.property(name),
            Some(Effect::On) if value.is_some() => {
                self.level().filter(|(level, _)| level.role == Role::Level)
            }
            _ => None,
        };
        match (property, value) {
            (Some((property, range)), _) => {
                let is_change = matches!(effect, Some(Effect::Adjust(_)));
                command.value = Some(self.read_value(action, property, range, is_change, value)?);
            }
            (None, Some(value)) if !self.only_repeats(effect, value) => {
                return Err(bad_value(format!("{action} on {} takes no value. Leave it out.", self.id)));
            }
            (None, _) => {}
        }
        Ok(command)
    }

    /// Checks a command that was made from another board's copy of this description.
    pub fn recheck(&self, command: &Command) -> Result<Command, Failure> {
        self.command(&command.action, command.value.map(Value::from).as_ref(), command.mode.as_deref())
    }

    /// Models send `off` with 0 and `open` with 100, which say the same thing twice.
    fn only_repeats(&self, effect: Option<Effect>, value: &Value) -> bool {
        let implied = match effect {
            Some(Effect::Off) => Some(0.0),
            Some(Effect::On) => self.level().map(|(_, range)| range.max),
            _ => None,
        };
        let unit = self.level().map(|(level, _)| level.unit);
        let place = self.level().and_then(|(level, range)| place_in(range, level, value));
        match Quantity::read(value) {
            Some(given) => Some(given.amount) == implied && (given.unit.is_none() || given.unit == unit),
            None => place.is_some() && place == implied,
        }
    }

    fn read_value(
        &self,
        action: &str,
        property: &Property,
        range: Range,
        is_change: bool,
        value: Option<&Value>,
    ) -> Result<f64, Failure> {
        let amount = value.and_then(|value| match Quantity::read(value) {
            Some(quantity) => quantity.in_unit(property.unit),
            // "By half" may be of the range, or of the present value.
            None if is_change => None,
            None => place_in(range, property, value),
        });
        match amount {
            Some(amount) if is_change => return Ok(amount),
            Some(amount) if amount == 0.0 && property.role != Role::Setting => return Ok(0.0),
            Some(amount) if range.holds(amount) => return Ok(range.nearest(amount)),
            _ => {}
        }
        let Range { min, max, step } = range;
        let unit = property.unit.symbol();
        let wanted = if is_change {
            format!("a signed number in {unit}, such as {step} or -{step}")
        } else {
            format!("a number from {min} to {max} {unit} in steps of {step}")
        };
        let given = match value {
            None => "none".to_owned(),
            Some(Value::String(text)) => quoted(text),
            Some(Value::Array(_) | Value::Object(_)) => "a list or an object".to_owned(),
            Some(scalar) => scalar.to_string(),
        };
        Err(bad_value(format!("{action} on {} needs a value that is {wanted}, but got {given}.", self.id)))
    }

    pub(crate) fn find_mode(&self, spoken: Option<&str>) -> Result<String, Failure> {
        let modes = self.mode_names();
        let spoken = spoken.unwrap_or_default();
        let exact = modes.iter().copied().find(|mode| *mode == spoken);
        let close = || modes_meant(&modes, spoken, fold).first().copied();
        let loose = || match modes_meant(&modes, spoken, fold_simplified)[..] {
            [only] => Some(only),
            _ => None,
        };
        exact.or_else(close).or_else(loose).map(str::to_owned).ok_or_else(|| {
            let known = modes.join(", ");
            bad_value(format!("set_mode on {} needs the argument mode, one of: {known}.", self.id))
        })
    }
}

fn modes_meant<'a>(modes: &[&'a str], spoken: &str, fold: fn(&str) -> String) -> Vec<&'a str> {
    let folded = fold(spoken);
    let bare = folded.trim_end_matches("模式").trim_end_matches("mode");
    let means = |mode: &&str| {
        let mut synonyms = MODE_WORDS.iter().filter(|(name, _)| name == mode).flat_map(|(_, words)| *words);
        fold(mode) == folded || fold(mode) == bare || synonyms.any(|word| fold(word) == bare)
    };
    modes.iter().copied().filter(means).collect()
}

fn bad_value(error: String) -> Failure {
    Failure::new(Code::BadValue, error)
}

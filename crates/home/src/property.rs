//! One typed thing that a device reports or can be set to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Rgb, number};

/// The values that a number takes: `min`, `min + step`, and so on up to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Range {
    pub min: f64,
    pub max: f64,
    #[serde(default = "one")]
    pub step: f64,
}

fn one() -> f64 {
    1.0
}

impl Range {
    /// The allowed value that is closest to `value`.
    pub fn nearest(self, value: f64) -> f64 {
        let last = ((self.max - self.min) / self.step + 1e-6).floor();
        let steps = ((value - self.min) / self.step).round().clamp(0.0, last);
        // Rounding removes binary noise, so that 16 + 3 × 0.1 is shown as 16.3.
        ((self.min + steps * self.step) * 1e6).round() / 1e6
    }

    pub(crate) fn holds(self, value: f64) -> bool {
        (self.nearest(value) - value).abs() < 1e-6
    }

    pub(crate) fn is_sound(self) -> bool {
        self.min >= -1e9
            && self.min < self.max
            && self.max <= 1e9
            && (0.001..=self.max - self.min).contains(&self.step)
    }
}

/// A property as one device has it, whether from its kind or from its own declaration.
#[derive(Clone, Copy, Debug)]
pub struct Property<'a> {
    pub name: &'a str,
    /// What people call it, where the device says.
    pub label: Option<&'a str>,
    pub values: Values<'a>,
    pub access: Access,
    pub(crate) role: Role,
    /// A number's value when nothing says otherwise; for a level, the value that `on` gives.
    pub(crate) usual: f64,
    pub(crate) is_adjustable: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Values<'a> {
    /// The unit may be empty.
    Number {
        range: Option<Range>,
        unit: &'a str,
    },
    Choice(Choices<'a>),
    /// The length is in characters.
    Text {
        max_length: usize,
    },
    Boolean,
    Color,
}

#[derive(Clone, Copy, Debug)]
pub struct Choices<'a> {
    preset: &'static [&'static str],
    own: &'a [String],
}

impl<'a> Choices<'a> {
    pub(crate) const fn preset(preset: &'static [&'static str]) -> Self {
        Self { preset, own: &[] }
    }

    pub(crate) fn own(own: &'a [String]) -> Self {
        Self { preset: &[], own }
    }

    pub fn iter(self) -> impl Iterator<Item = &'a str> {
        self.preset.iter().copied().chain(self.own.iter().map(String::as_str))
    }

    pub(crate) fn listed(self) -> String {
        self.iter().collect::<Vec<_>>().join(", ")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Writable,
    ReadOnly,
    /// Configuration, such as a child lock. Only an owner sets it, and listings leave it out.
    Setting,
}

/// What a property has to do with being on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// Zero exactly when the device is off. `on` restores the last value.
    Level,
    /// A level that `on` always takes to the top.
    Opening,
    /// Kept while the device is off. Setting it switches the device on.
    Target,
    /// A flag that is false while the device is off. Raising it switches the device on.
    Activity,
    Independent,
}

impl<'a> Property<'a> {
    pub(crate) const fn plain(name: &'a str, values: Values<'a>) -> Self {
        Self {
            name,
            label: None,
            values,
            access: Access::Writable,
            role: Role::Independent,
            usual: 0.0,
            is_adjustable: false,
        }
    }

    pub fn range(self) -> Option<Range> {
        match self.values {
            Values::Number { range, .. } => range,
            _ => None,
        }
    }

    /// Empty where it has none.
    pub fn unit(self) -> &'a str {
        match self.values {
            Values::Number { unit, .. } => unit,
            _ => "",
        }
    }

    pub fn is_writable(self) -> bool {
        self.access != Access::ReadOnly
    }

    pub(crate) fn is_level(self) -> bool {
        matches!(self.role, Role::Level | Role::Opening)
    }

    pub(crate) fn actions(self) -> impl Iterator<Item = String> {
        let set = self.is_writable().then(|| format!("set_{}", self.name));
        let adjust = (self.is_writable() && self.is_adjustable).then(|| format!("adjust_{}", self.name));
        set.into_iter().chain(adjust)
    }

    /// The allowed number that is closest to `value`.
    pub(crate) fn nearest(self, value: f64) -> f64 {
        self.range().map_or(value, |range| range.nearest(value))
    }

    /// What a virtual device starts with.
    pub(crate) fn usual_value(self) -> Value {
        match self.values {
            Values::Number { .. } => number(self.nearest(self.usual)),
            Values::Choice(choices) => choices.iter().next().into(),
            Values::Text { .. } => "".into(),
            Values::Boolean => false.into(),
            Values::Color => Rgb::WHITE.to_string().into(),
        }
    }

    /// What a reported value should have been, if it is of the wrong type. A device may report a number beyond its range.
    pub(crate) fn objection_to(self, value: &Value) -> Option<String> {
        let text = value.as_str();
        match self.values {
            Values::Number { .. } => (!value.is_number()).then(|| "a number".to_owned()),
            Values::Boolean => (!value.is_boolean()).then(|| "true or false".to_owned()),
            Values::Choice(choices) => {
                let fits = choices.iter().any(|choice| Some(choice) == text);
                (!fits).then(|| format!("one of {}", choices.listed()))
            }
            Values::Text { max_length } => {
                let fits = text.is_some_and(|text| text.chars().nth(max_length).is_none());
                (!fits).then(|| format!("text of at most {max_length} characters"))
            }
            Values::Color => {
                let fits = text.and_then(Rgb::from_hex).is_some();
                (!fits).then(|| "a colour such as #ff8800".to_owned())
            }
        }
    }
}

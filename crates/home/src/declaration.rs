//! A property as a device declares it, and as callers are shown it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Access, Choices, Property, Range, Values, command::plain_number, property::Role};

/// In characters. It is also the length of a text that gives none.
pub(crate) const MAX_TEXT: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ValueType {
    Number,
    Choice,
    Text,
    Boolean,
    Color,
}

/// One thing that a device reports or can be set to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    pub r#type: ValueType,
    /// What people call it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A number has both `min` and `max`, or neither.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "plain_number")]
    pub min: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "plain_number")]
    pub max: Option<f64>,
    /// Default 1.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "plain_number")]
    pub step: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// The values of a choice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
    /// The most characters of a text. Default 256.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_length: Option<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
    /// Configuration, such as a child lock: only an owner sets it, and listings leave it out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub setting: bool,
}

impl Declaration {
    pub fn new(r#type: ValueType) -> Self {
        Self {
            r#type,
            name: None,
            min: None,
            max: None,
            step: None,
            unit: None,
            values: Vec::new(),
            max_length: None,
            read_only: false,
            setting: false,
        }
    }

    pub(crate) fn range(&self) -> Option<Range> {
        Some(Range { min: self.min?, max: self.max?, step: self.step.unwrap_or(1.0) })
    }

    /// A declaration that takes a preset's name keeps what it does not say, and that preset's part in being on.
    pub(crate) fn over<'a>(&'a self, name: &'a str, preset: Option<Property<'a>>) -> Property<'a> {
        let preset = preset.filter(|preset| preset.values.r#type() == self.r#type);
        // A brightness that runs to 255 is no percentage.
        let fits = |unit: &&str| *unit != "%" || self.max.is_none_or(|max| max <= 100.0);
        let values = match self.r#type {
            ValueType::Number => Values::Number {
                range: self.range().or(preset.and_then(Property::range)),
                unit: self.unit.as_deref().or(preset.map(Property::unit).filter(fits)).unwrap_or_default(),
            },
            ValueType::Choice => Values::Choice(Choices::own(&self.values)),
            ValueType::Text => Values::Text { max_length: self.max_length.unwrap_or(MAX_TEXT) },
            ValueType::Boolean => Values::Boolean,
            ValueType::Color => Values::Color,
        };
        let mut property = preset.unwrap_or(Property::plain(name, values));
        property.values = values;
        property.label = self.name.as_deref();
        property.access = Access::Writable;
        if self.read_only {
            property.access = Access::ReadOnly;
        } else if self.setting {
            property.access = Access::Setting;
            property.role = Role::Independent;
        }
        property
    }
}

impl Values<'_> {
    pub fn r#type(self) -> ValueType {
        match self {
            Self::Number { .. } => ValueType::Number,
            Self::Choice(_) => ValueType::Choice,
            Self::Text { .. } => ValueType::Text,
            Self::Boolean => ValueType::Boolean,
            Self::Color => ValueType::Color,
        }
    }
}

impl From<Property<'_>> for Declaration {
    fn from(property: Property) -> Self {
        let mut shown = Self::new(property.values.r#type());
        shown.name = property.label.map(str::to_owned);
        shown.read_only = property.access == Access::ReadOnly;
        shown.setting = property.access == Access::Setting;
        match property.values {
            Values::Number { range, unit } => {
                shown.min = range.map(|range| range.min);
                shown.max = range.map(|range| range.max);
                shown.step = range.map(|range| range.step);
                shown.unit = (!unit.is_empty()).then(|| unit.to_owned());
            }
            Values::Choice(choices) => shown.values = choices.iter().map(str::to_owned).collect(),
            Values::Text { max_length } => shown.max_length = Some(max_length),
            Values::Boolean | Values::Color => {}
        }
        shown
    }
}

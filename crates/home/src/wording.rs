//! A command in a person's words, for a question or a history.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Device, Kind, Language, Values};

/// A command as a caller wrote it, whether or not it was taken. So any field may hold anything.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct WrittenCommand {
    pub device_id: Value,
    /// Of a group.
    pub kind: Value,
    pub action: Value,
    pub value: Value,
    pub mode: Value,
    pub settings: Value,
}

/// Such as "Set" and "Mode Cool, Temperature 26". Each is one line, and nothing is cut short.
#[derive(Debug, PartialEq, Serialize)]
pub struct CommandWords {
    pub action: String,
    pub values: String,
}

impl WrittenCommand {
    pub fn in_words(&self, device: Option<&Device>, language: Language) -> CommandWords {
        let group_kind = self.kind.as_str().and_then(Kind::named);
        let wording = Wording { device, kind: device.map(|device| device.kind).or(group_kind), language };
        let (mut action, property) = wording.action(&self.action);
        if is_given(&self.kind) {
            let word = group_kind.map(|kind| language.kind(kind));
            action = format!("{} · {action}", word.map_or_else(|| as_given(&self.kind), str::to_owned));
        }

        let mut values = Vec::new();
        if is_given(&self.value) {
            values.push(wording.value(property, &self.value));
        }
        if is_given(&self.mode) {
            values.push(wording.setting(property, "mode", &self.mode));
        }
        match &self.settings {
            Value::Null => {}
            Value::Object(settings) => {
                for (name, value) in settings {
                    values.push(wording.setting(property, name, value));
                }
            }
            Value::Array(settings) => {
                for setting in settings {
                    values.push(match setting["name"].as_str() {
                        Some(name) => wording.setting(property, name, &setting["value"]),
                        None => as_given(setting),
                    });
                }
            }
            other => values.push(as_given(other)),
        }
        CommandWords { action, values: values.join(language.pick(", ", "，")) }
    }
}

pub(crate) struct Wording<'a> {
    device: Option<&'a Device>,
    kind: Option<Kind>,
    language: Language,
}

impl<'d> Wording<'d> {
    pub fn of(device: Option<&'d Device>, language: Language) -> Self {
        Self { device, kind: device.map(|device| device.kind), language }
    }

    /// Its words, and the property that it names, if any.
    fn action<'a>(&self, action: &'a Value) -> (String, &'a str) {
        let Some(name) = action.as_str().filter(|name| !name.is_empty()) else {
            return (if is_given(action) { as_given(action) } else { String::new() }, "");
        };
        if let Some(property) = name.strip_prefix("set_")
            && let Some(label) = self.label(property)
        {
            return (label, property);
        }
        if let Some(property) = name.strip_prefix("adjust_")
            && let Some(label) = self.label(property)
        {
            return (format!("{}{label}", self.language.pick("Adjust: ", "调整")), property);
        }
        (self.language.action(self.kind, name).map_or_else(|| word(name), str::to_owned), "")
    }

    pub fn label(&self, name: &str) -> Option<String> {
        let property = self.device.and_then(|device| device.property(name));
        let label = property.and_then(|it| it.label).or(self.language.property(self.kind, name));
        label.or(property.map(|it| it.name)).map(on_one_line)
    }

    /// With its label, unless the action has named it already.
    fn setting(&self, named: &str, name: &str, value: &Value) -> String {
        let value = self.value(name, value);
        if name == named {
            return value;
        }
        format!("{} {value}", self.label(name).unwrap_or_else(|| word(name)))
    }

    pub fn value(&self, name: &str, value: &Value) -> String {
        let property = self.device.and_then(|device| device.property(name));
        let is_text = property.is_some_and(|it| matches!(it.values, Values::Text { .. }));
        match value {
            Value::String(text) if is_text => in_quotes(text),
            Value::String(text) => self.language.choice(name, text).map_or_else(|| word(text), str::to_owned),
            Value::Bool(value) => self.language.boolean(*value).to_owned(),
            other => as_given(other),
        }
    }
}

fn is_given(value: &Value) -> bool {
    !value.is_null() && value != ""
}

fn as_given(value: &Value) -> String {
    value.as_str().map_or_else(|| on_one_line(&value.to_string()), word)
}

/// Anything but a plain word is quoted, so that it cannot pass for a further setting.
fn word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-+.#%".contains(c));
    if is_plain { text.to_owned() } else { in_quotes(text) }
}

fn in_quotes(text: &str) -> String {
    on_one_line(&Value::from(text).to_string())
}

/// Spells out the characters that would break the line, or turn round what follows them.
pub fn on_one_line(text: &str) -> String {
    let mut line = String::new();
    for c in text.chars() {
        let is_layout = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || is_layout {
            line.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            line.push(c);
        }
    }
    line
}

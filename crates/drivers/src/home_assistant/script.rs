//! What a script's definition says of the things that it may touch.

use serde_json::Value;

/// With one of these keys or words, it picks its targets as it runs.
const LOOSE_TARGETS: &[&str] = &["all", "area_id", "floor_id", "label_id"];
/// These run something that we cannot read.
const OPAQUE_SERVICES: &[&str] =
    &["automation.trigger", "conversation.process", "pyscript.", "python_script."];
const SERVICE_KEYS: &[&str] = &["action", "service", "service_template"];

#[derive(Debug, Default)]
pub(super) struct Script {
    /// Every word in it, with entity ids and services among them. One in a condition counts too.
    pub words: Vec<String>,
    pub has_loose_targets: bool,
    /// It works out the very service that it calls, or calls one that may do anything.
    pub may_call_anything: bool,
}

impl Script {
    pub fn read(definition: &Value) -> Self {
        let mut script = Self::default();
        script.take(definition);
        script
    }

    fn take(&mut self, part: &Value) {
        match part {
            Value::String(text) => self.take_text(text),
            Value::Array(items) => items.iter().for_each(|item| self.take(item)),
            Value::Object(entries) => {
                for (key, value) in entries {
                    self.may_call_anything |=
                        SERVICE_KEYS.contains(&key.as_str()) && value.as_str().is_some_and(is_template);
                    self.take_text(key);
                    self.take(value);
                }
            }
            _ => {}
        }
    }

    fn take_text(&mut self, text: &str) {
        // Home Assistant takes ids, services and `all` in any case.
        let text = text.to_ascii_lowercase();
        self.has_loose_targets |= is_template(&text) || LOOSE_TARGETS.contains(&text.as_str());
        self.may_call_anything |= OPAQUE_SERVICES.iter().any(|service| text.starts_with(service));
        let words = text.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '.'));
        self.words.extend(words.filter(|word| !word.is_empty()).map(str::to_owned));
    }
}

fn is_template(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

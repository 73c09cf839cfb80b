//! A device's description, as callers are shown it.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use crate::{Access, Declaration, Device, Range, State, ValueType, action::Effect, number};

impl Device {
    /// The actions, ranges and modes that a listing shows, which leaves its settings out.
    pub fn capabilities(&self) -> Map<String, Value> {
        self.capabilities_with(self.actions().filter(|action| self.is_everyday(action)).collect())
    }

    fn is_everyday(&self, action: &str) -> bool {
        !matches!(self.effect(action), Some(Effect::Set(name)) if self.is_configuration(name))
    }

    /// All that it has. A sensor's undeclared readings are described from `state`.
    pub fn whole_description(&self, state: Option<&State>) -> Map<String, Value> {
        let mut properties = Map::new();
        for property in self.properties() {
            properties.insert(property.name.to_owned(), json!(Declaration::from(property)));
        }
        for (field, value) in state.into_iter().flatten().filter(|_| self.has_only_readings()) {
            properties.entry(field).or_insert_with(|| json!(self.undeclared_reading(field, value)));
        }
        let mut shown = self.capabilities_with(self.actions().collect());
        shown.insert("properties".into(), properties.into());
        shown.insert("events".into(), self.events().collect());
        shown
    }

    fn undeclared_reading(&self, field: &str, value: &Value) -> Declaration {
        let r#type = match value {
            Value::Number(_) => ValueType::Number,
            Value::Bool(_) => ValueType::Boolean,
            _ => ValueType::Text,
        };
        Declaration { unit: self.units.get(field).cloned(), read_only: true, ..Declaration::new(r#type) }
    }

    fn capabilities_with(&self, actions: Vec<Cow<str>>) -> Map<String, Value> {
        let mut ranges = Map::new();
        for property in self.properties().filter(|property| property.access == Access::Writable) {
            if let Some(Range { min, max, step }) = property.range() {
                let range = json!({ "min": number(min), "max": number(max), "step": number(step), "unit": property.unit() });
                ranges.insert(property.name.to_owned(), range);
            }
        }
        let mut guarded: Vec<&str> = actions.iter().map(AsRef::as_ref).collect();
        guarded.retain(|action| self.guards(action) && self.is_everyday(action));
        let mut shown = Map::new();
        for (key, list) in [("modes", self.mode_names()), ("needs_approval", guarded)] {
            if !list.is_empty() {
                shown.insert(key.into(), list.into());
            }
        }
        shown.insert("actions".into(), actions.into());
        shown.insert("ranges".into(), ranges.into());
        shown
    }
}

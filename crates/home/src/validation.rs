//! Checking a description, from a file, an app, a board or a gateway alike.

use std::collections::HashSet;

use crate::{
    Declaration, Device, GET_STATUS, Kind, LabelError, Range, SET, ValueType, declaration::MAX_TEXT, fold,
    property::Role, quoted, state::is_field_of_results,
};

/// The longest id, name, alias, room, choice or unit, in bytes.
pub(crate) const MAX_LABEL_BYTES: usize = 128;
/// The most aliases, modes or undeclared readings of one device.
pub(crate) const MAX_LABELS: usize = 32;
const MAX_PROPERTIES: usize = 128;
const MAX_CHOICES: usize = 256;
const MAX_ACTIONS: usize = 64;
const MAX_EVENTS: usize = 256;
/// Of a property or an action.
const MAX_NAME_BYTES: usize = 64;

/// The place in a description, such as `properties.angle`, and what is wrong there.
pub(crate) type Mistake = (String, String);

pub(crate) fn in_field<E: ToString>(field: &str) -> impl Fn(E) -> Mistake {
    move |cause| (field.to_owned(), cause.to_string())
}

impl Device {
    /// The first mistake in the description: the place that holds it, and its cause.
    pub fn validate(&self) -> Result<(), Mistake> {
        let modes = self.modes.as_deref().unwrap_or_default();
        check_labels([&self.id]).map_err(in_field("id"))?;
        check_labels(&self.name).map_err(in_field("name"))?;
        check_labels(&self.room).map_err(in_field("room"))?;
        check_labels(&self.aliases).map_err(in_field("aliases"))?;
        check_labels(&self.former_ids).map_err(in_field("former_ids"))?;
        check_labels(modes).map_err(in_field("modes"))?;
        check_units(self).map_err(in_field("units"))?;
        if !modes.is_empty() && self.kind.property("mode").is_none() {
            return Err(in_field("modes")(format!("a {} has no modes", self.kind.name())));
        }
        self.check_parts()?;
        for (name, range) in &self.ranges {
            check_own_range(self.kind, name, *range).map_err(in_field("ranges"))?;
        }
        self.check_properties()?;
        self.check_actions().map_err(in_field("actions"))?;
        check_distinct_labels(&self.own_events, MAX_EVENTS).map_err(in_field("events"))
    }

    fn check_parts(&self) -> Result<(), Mistake> {
        for name in self.without.iter().chain(&self.lacks) {
            check_part(self.kind, name).map_err(in_field("without"))?;
        }
        check_labels(&self.with).map_err(in_field("with"))?;
        for name in &self.with {
            check_part(self.kind, name).map_err(in_field("with"))?;
        }
        match self.with.iter().chain(self.properties.keys()).find(|name| self.is_without(name)) {
            Some(name) => Err(in_field("without")(format!("it leaves out {name}, and has it too"))),
            None => Ok(()),
        }
    }

    fn check_properties(&self) -> Result<(), Mistake> {
        if self.properties.len() > MAX_PROPERTIES {
            return Err(in_field("properties")(format!("a device declares at most {MAX_PROPERTIES}")));
        }
        for (name, declared) in &self.properties {
            check_name(name).map_err(in_field("properties"))?;
            self.check_property(name, declared).map_err(|cause| (format!("properties.{name}"), cause))?;
        }
        Ok(())
    }

    fn check_property(&self, name: &str, declared: &Declaration) -> Result<(), String> {
        // Many Zigbee devices have a reading called `state`, which release 0.1 showed.
        let is_state = name == "state" && self.kind.name() == "custom";
        if is_field_of_results(name) || is_state || (name == "status" && self.kind.0.statuses.is_some()) {
            return Err(format!("results have a field {name} of their own, so choose another name"));
        }
        check_declaration(declared)?;
        let Some(preset) = self.kind.property(name).map(|preset| preset.property) else { return Ok(()) };
        if preset.role != Role::Independent && preset.values.r#type() != declared.r#type {
            let wanted = serde_json::json!(preset.values.r#type());
            return Err(format!("the {name} of a {} has the type {wanted}", self.kind.name()));
        }
        if preset.is_level() && declared.min.is_some_and(|min| min < 0.0) {
            return Err("a level cannot be negative".to_owned());
        }
        Ok(())
    }

    fn check_actions(&self) -> Result<(), String> {
        check_distinct_labels(&self.own_actions, MAX_ACTIONS)?;
        for name in &self.own_actions {
            check_name(name)?;
            // Callers spell actions loosely, and a look-alike of `unlock` must not get round its guard.
            let folded = fold(name);
            let look_alikes = self.actions().filter(|action| fold(action) == folded).count();
            let is_of_kind = self.kind.actions().any(|action| fold(&action) == folded);
            if look_alikes > 1 || is_of_kind || [SET, GET_STATUS].contains(&name.as_str()) {
                return Err(format!(
                    "this {} has the action {name} already, or takes it by with",
                    self.kind.name()
                ));
            }
        }
        Ok(())
    }
}

fn check_units(device: &Device) -> Result<(), LabelError> {
    check_labels(device.units.keys())?;
    check_labels(device.units.values())
}

/// Whether `with` and `without` may name it.
fn check_part(kind: Kind, name: &str) -> Result<(), String> {
    let mut parts: Vec<&str> = kind.0.statuses.map(|_| "status").into_iter().collect();
    parts.extend(kind.properties().map(|preset| preset.property.name));
    parts.extend(kind.0.verbs.iter().map(|verb| verb.name));
    parts.extend(kind.0.events);
    if parts.contains(&name) { Ok(()) } else { Err(no_such_part(kind, name, &parts)) }
}

fn no_such_part(kind: Kind, name: &str, parts: &[&str]) -> String {
    format!("a {} has no {}; it has [{}]", kind.name(), quoted(name), parts.join(", "))
}

fn check_own_range(kind: Kind, name: &str, range: Range) -> Result<(), String> {
    let ranged = || kind.properties().map(|preset| preset.property).filter(|it| it.range().is_some());
    let Some(property) = ranged().find(|property| property.name == name) else {
        return Err(no_such_part(kind, name, &ranged().map(|it| it.name).collect::<Vec<_>>()));
    };
    if !range.is_sound() || (property.is_level() && range.min < 0.0) {
        return Err(format!(
            "{name} needs min below max, a step from 0.001 up to max - min, and no negative level"
        ));
    }
    Ok(())
}

fn check_declaration(declared: &Declaration) -> Result<(), String> {
    let Declaration { r#type, name, min, max, step, unit, values, max_length, read_only, setting } = declared;
    let has_limits = min.is_some() || max.is_some() || step.is_some();
    for (is_given, keys, owner, word) in [
        (has_limits || unit.is_some(), "min, max, step and unit are", ValueType::Number, "number"),
        (!values.is_empty(), "values is", ValueType::Choice, "choice"),
        (max_length.is_some(), "max_length is", ValueType::Text, "text"),
    ] {
        if is_given && *r#type != owner {
            return Err(format!("{keys} only for the type {word}"));
        }
    }
    check_labels(name.iter().chain(unit)).map_err(|cause| cause.to_string())?;
    check_distinct_labels(values, MAX_CHOICES)?;
    let cause = if has_limits && !declared.range().is_some_and(Range::is_sound) {
        "it needs min below max, both within ±1000000000, and a step from 0.001 up to max - min (default 1)"
            .to_owned()
    } else if *r#type == ValueType::Choice && values.is_empty() {
        "a choice needs its values".to_owned()
    } else if max_length.is_some_and(|length| !(1..=MAX_TEXT).contains(&length)) {
        format!("max_length is from 1 to {MAX_TEXT}")
    } else if *read_only && *setting {
        "a setting can be set, so it is not read_only".to_owned()
    } else {
        return Ok(());
    };
    Err(cause)
}

/// Names become keys and actions, in JavaScript too.
fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'));
    if is_plain && name.starts_with(char::is_alphanumeric) && name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    Err(format!(
        "the name {} must start with a letter or a digit, go on with those, _, - or ., and fit in {MAX_NAME_BYTES} bytes",
        quoted(name)
    ))
}

fn check_distinct_labels(labels: &[String], most: usize) -> Result<(), String> {
    if labels.len() > most {
        return Err(format!("{} are more than the limit of {most}", labels.len()));
    }
    let mut seen = HashSet::new();
    for label in labels {
        check_labels([label]).map_err(|cause| cause.to_string())?;
        if !seen.insert(label) {
            return Err(format!("{} is given twice", quoted(label)));
        }
    }
    Ok(())
}

/// A name from another system, on one line and cut to length. `None` if nothing is left.
pub fn as_label(text: &str) -> Option<String> {
    let mut label = String::new();
    for word in text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        label.push_str(word);
        label.push(' ');
    }
    while label.len() > MAX_LABEL_BYTES || label.ends_with(' ') {
        label.pop();
    }
    (!label.is_empty()).then_some(label)
}

/// Labels end up in keys, logs and sentences, so they are short, visible and on one line.
pub(crate) fn check_labels<'a>(labels: impl IntoIterator<Item = &'a String>) -> Result<(), LabelError> {
    for (index, label) in labels.into_iter().enumerate() {
        let fault = if index == MAX_LABELS {
            LabelError::OneTooMany
        } else if label.trim().is_empty() {
            LabelError::Blank
        } else if label.len() > MAX_LABEL_BYTES {
            LabelError::TooLong
        } else if label.trim() != label || label.contains(char::is_control) {
            LabelError::NotPlain
        } else {
            continue;
        };
        return Err(fault(label.clone()));
    }
    Ok(())
}

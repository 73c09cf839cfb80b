//! Readings and settings: whatever a model exposes that no kind has a place for.

use harmony_home::{Declaration, Range, State, ValueType};
use serde_json::Value;

use super::{
    events::as_name,
    exposes::Expose,
    part::{Part, is_sound, kind, may_declare},
    released::NO_READINGS,
    scale::Codec,
};

/// Any kind may have these.
pub(super) const COMMON: [&str; 4] = ["battery", "battery_low", "power", "energy"];
/// Comes before a name that our results or the device's kind already use.
const PREFIX: &str = "zigbee_";
const MOST_CHOICES: usize = 256;
/// Words of `value_on` that say no more than "true".
const TRUE_WORDS: &[&str] = &["on", "lock", "enable", "enabled", "true", "yes", "start", "1"];
/// States and the audit are no place for a secret, and a code opens a door without approval.
const SECRETS: &[&str] = &["pin_code", "pincode", "password", "admin_code", "unlock_door", "wifi_config"];

/// Whether it is part of a state at all. `action_…` is a detail of one event.
pub(super) fn is_offered(expose: &Expose) -> bool {
    let name = expose.property.as_str();
    let is_of_event = name.starts_with("action_") && !expose.is_settable();
    (expose.is_published() || expose.is_settable())
        && !NO_READINGS.contains(&expose.plain_property())
        && !is_of_event
        && !SECRETS.iter().any(|secret| name.contains(secret))
}

/// A value that cannot be a choice is left out.
pub(super) fn choice_of(values: &[Value]) -> Option<(Declaration, Codec)> {
    let as_choice = |values: Vec<String>| Declaration { values, ..Declaration::new(ValueType::Choice) };
    let mut names = Vec::new();
    let mut pairs = Vec::new();
    for value in values.iter().take(MOST_CHOICES) {
        let name = match value {
            Value::String(text) => text.trim().to_owned(),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => continue,
        };
        if !names.contains(&name) && may_declare(kind("custom"), "trial", &as_choice(vec![name.clone()])) {
            pairs.push((Value::from(name.as_str()), value.clone()));
            names.push(name);
        }
    }
    let is_same = pairs.iter().all(|(ours, theirs)| ours == theirs);
    (!names.is_empty()).then(|| (as_choice(names), if is_same { Codec::Same } else { Codec::Pairs(pairs) }))
}

fn number_of(expose: &Expose) -> Declaration {
    let mut number = Declaration::new(ValueType::Number);
    number.unit = expose.unit.clone();
    if !may_declare(kind("custom"), "trial", &number) {
        number.unit = None;
    }
    number
}

fn limits_of(expose: &Expose) -> Option<Range> {
    let min = expose.value_min?;
    let max = expose.value_max?;
    let holds_both =
        |step: &f64| [min, max].iter().all(|end| ((end / step).round() - end / step).abs() < 1e-6);
    let step = expose.value_step.or_else(|| [1.0, 0.1, 0.01].into_iter().find(holds_both))?;
    Some(Range { min, max, step }).filter(|range| is_sound(*range))
}

fn setting_of(expose: &Expose) -> Option<(Declaration, Codec)> {
    let sides = [expose.value_off.clone(), expose.value_on.clone()];
    let (declaration, codec) = match expose.r#type.as_str() {
        "numeric" => {
            let mut number = number_of(expose);
            if let Some(Range { min, max, step }) = limits_of(expose) {
                number = Declaration { min: Some(min), max: Some(max), ..number };
                number.step = Some(step).filter(|step| *step != 1.0);
            }
            (number, Codec::Same)
        }
        "binary" if expose.value_on.is_boolean() => (Declaration::new(ValueType::Boolean), Codec::Same),
        "binary" if expose.value_on.as_str().is_none_or(|on| TRUE_WORDS.contains(&&*on.to_lowercase())) => {
            let [off, on] = sides;
            (Declaration::new(ValueType::Boolean), Codec::Pairs(vec![(false.into(), off), (true.into(), on)]))
        }
        "binary" => choice_of(&sides)?,
        // A trigger, such as a self test.
        "enum" if expose.values == [""] => {
            (choice_of(&["start".into()])?.0, Codec::Pairs(vec![("start".into(), "".into())]))
        }
        "enum" => choice_of(&expose.values)?,
        "text" => (Declaration::new(ValueType::Text), Codec::Same),
        "composite" | "list" => (Declaration::new(ValueType::Text), Codec::Json),
        _ => return None,
    };
    Some((Declaration { setting: true, ..declaration }, codec))
}

/// A reading keeps zigbee2mqtt's own values.
fn reading_of(expose: &Expose) -> Option<(Declaration, Codec)> {
    let sides = [expose.value_off.clone(), expose.value_on.clone()];
    let values = if expose.r#type == "binary" { &sides } else { expose.values.as_slice() };
    let declaration = match expose.r#type.as_str() {
        "numeric" => number_of(expose),
        "binary" if values.iter().all(|it| it.is_boolean() || it.is_null()) => {
            Declaration::new(ValueType::Boolean)
        }
        "binary" | "enum" if values.iter().any(Value::is_number) => Declaration::new(ValueType::Number),
        "binary" | "enum" => {
            choice_of(values).map_or(Declaration::new(ValueType::Text), |(choice, _)| choice)
        }
        "text" | "composite" | "list" => Declaration::new(ValueType::Text),
        _ => return None,
    };
    let codec =
        if matches!(expose.r#type.as_str(), "composite" | "list") { Codec::Json } else { Codec::Same };
    Some((Declaration { read_only: true, ..declaration }, codec))
}

impl Part {
    /// Offers the expose under this name, or one like it. False if that cannot be done.
    pub fn offer(&mut self, name: &str, expose: &Expose) -> bool {
        let is_reading = !expose.is_settable() || name == "contact";
        let described = if is_reading { reading_of(expose) } else { setting_of(expose) };
        let Some((declaration, codec)) = described else { return false };
        if is_reading && self.offer_common(name, expose) {
            return true;
        }
        let name = as_name(name);
        for field in [name.clone(), format!("{PREFIX}{name}")] {
            let is_of_kind = self.device.kind.has_property(&field) && !COMMON.contains(&field.as_str());
            if !is_of_kind && !self.has_field(&field) && self.declare(&field, &declaration) {
                self.add_extra(&field, expose, codec);
                if field == "contact" {
                    self.offer_open(expose);
                }
                return true;
            }
        }
        false
    }

    /// Keeps the name, the values and the unit that release 0.1 gave a sensor's reading, wherever it can.
    pub fn offer_as_released(&mut self, expose: &Expose) -> bool {
        let name = &expose.property;
        let is_declarable =
            reading_of(expose).is_some_and(|(it, _)| may_declare(self.device.kind, name, &it));
        let is_plain =
            is_declarable && (!self.device.kind.has_property(name) || COMMON.contains(&name.as_str()));
        let sample = State::from_iter([(name.clone(), 0.into())]);
        if !is_plain && self.is("sensor") && self.device.check_state(&sample).is_ok() {
            self.add_extra(name, expose, Codec::Same);
        } else if !self.offer(name, expose) {
            return false;
        }
        if let Some(unit) = number_of(expose).unit.filter(|_| self.has_field(name)) {
            self.device.units.insert(name.clone(), unit);
        }
        true
    }

    /// False unless the expose is what our preset of that name means.
    pub fn offer_common(&mut self, name: &str, expose: &Expose) -> bool {
        let is_in =
            |unit: &str| expose.r#type == "numeric" && expose.unit.as_deref().is_none_or(|it| it == unit);
        let codec = match name {
            "battery" if is_in("%") => Codec::Same,
            "power" if is_in("W") => Codec::Same,
            "energy" if is_in("kWh") => Codec::Same,
            "battery_low" if expose.r#type == "binary" && expose.value_on.is_string() => Codec::Pairs(vec![
                (false.into(), expose.value_off.clone()),
                (true.into(), expose.value_on.clone()),
            ]),
            "battery_low" if expose.r#type == "binary" => Codec::Same,
            _ => return false,
        };
        if self.has_field(name) {
            return false;
        }
        self.take(name);
        self.add_extra(name, expose, codec);
        true
    }

    /// zigbee2mqtt's `contact` is true while the door is closed.
    fn offer_open(&mut self, contact: &Expose) {
        let open = Declaration { read_only: true, ..Declaration::new(ValueType::Boolean) };
        if contact.r#type != "binary" || self.has_field("open") {
            return;
        } else if self.is("sensor") {
            self.take("open");
        } else if !self.declare("open", &open) {
            return;
        }
        let (closed, apart) = match contact.value_on.is_string() {
            true => (contact.value_on.clone(), contact.value_off.clone()),
            false => (true.into(), false.into()),
        };
        self.add_extra("open", contact, Codec::Pairs(vec![(false.into(), closed), (true.into(), apart)]));
    }
}

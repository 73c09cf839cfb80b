//! What a call was for, however the model spelled it.

use harmony_home::{SET, action_named, fold, named_values, spoken_number};
use serde::Deserialize;
use serde_json::Value;

/// The properties that a value beside `on` sets.
const LEVELS: &[&str] = &["brightness", "speed"];
const RELATIVE: &[&str] = &["toggle", "next", "previous"];

/// The arguments that say what a call is for.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Arguments {
    #[serde(deserialize_with = "text")]
    pub device_id: Option<String>,
    #[serde(deserialize_with = "texts")]
    pub device_ids: Vec<String>,
    #[serde(deserialize_with = "text")]
    pub room: Option<String>,
    #[serde(deserialize_with = "text")]
    pub kind: Option<String>,
    #[serde(deserialize_with = "text")]
    pub scene_name: Option<String>,
    #[serde(deserialize_with = "text")]
    pub action: Option<String>,
    #[serde(deserialize_with = "text")]
    value: Option<String>,
    #[serde(deserialize_with = "text")]
    mode: Option<String>,
    settings: Value,
    #[serde(deserialize_with = "texts")]
    pub except: Vec<String>,
    #[serde(deserialize_with = "text")]
    pub status: Option<String>,
    #[serde(deserialize_with = "text")]
    pub battery_below: Option<String>,
    #[serde(deserialize_with = "text")]
    pub idempotency_key: Option<String>,
    #[serde(deserialize_with = "text")]
    pub cursor: Option<String>,
}

/// As for the hub, null and a blank are the same as leaving an argument out.
fn text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(text_of(Value::deserialize(deserializer)?))
}

fn text_of(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text).filter(|text| !text.trim().is_empty()),
        Value::Array(mut items) if items.len() == 1 => items.pop().and_then(text_of),
        other => Some(other.to_string()),
    }
}

/// A list, its JSON text, or a single item.
fn texts<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let items = match Value::deserialize(deserializer)? {
        Value::Array(items) => items,
        single => {
            single.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| vec![single])
        }
    };
    Ok(items.into_iter().filter_map(text_of).collect())
}

impl Arguments {
    /// The devices that it names one by one.
    pub fn devices(&self) -> impl Iterator<Item = &str> {
        self.device_id.iter().chain(&self.device_ids).map(String::as_str)
    }
}

pub(super) fn is_same_name(one: &str, other: &str) -> bool {
    fold(one) == fold(other)
}

#[derive(PartialEq)]
enum Verb {
    On,
    Off,
    Open,
    Unlock,
    Look,
    /// Any other, folded, and without "set".
    Other(String),
}

#[derive(PartialEq)]
enum Amount {
    Number(f64),
    Words(String),
}

impl Amount {
    fn read(text: &str) -> Self {
        spoken_number(text).map_or_else(|| Self::Words(text.trim().to_lowercase()), Self::Number)
    }
}

pub(super) struct Intent {
    verb: Verb,
    amount: Option<Amount>,
    /// What it sets beside that, by folded name.
    settings: Vec<(String, Amount)>,
}

impl Intent {
    /// A call without an action is for whatever its tool's name says.
    pub fn of(tool: &str, arguments: &Arguments) -> Self {
        let written = arguments.action.as_deref().unwrap_or(tool);
        let word = fold(action_named(written).unwrap_or(written));
        let verb = match word.as_str() {
            "on" => Verb::On,
            "off" | "close" => Verb::Off,
            "open" => Verb::Open,
            "unlock" => Verb::Unlock,
            "getstatus" | "querydevicestatus" => Verb::Look,
            word => Verb::Other(word.strip_prefix("set").unwrap_or(word).to_owned()),
        };
        let mut settings = Vec::new();
        for (name, value) in named_values(&arguments.settings).unwrap_or_default() {
            settings.push((fold(&name), Amount::read(&text_of(value).unwrap_or_default())));
        }
        let mut mode = arguments.mode.as_deref();
        if let Some(mode) = mode.take_if(|_| arguments.value.is_some() || word == SET) {
            settings.push(("mode".to_owned(), Amount::read(mode)));
        }
        let amount = mode.or(arguments.value.as_deref()).map(Amount::read);
        // `off` with 0 says the same thing twice.
        let amount = amount.filter(|amount| verb != Verb::Off || *amount != Amount::Number(0.0));
        Self { verb, amount, settings }
    }

    /// Whether it is a spelling of that action of the hub's.
    pub fn spells(&self, action: &str) -> bool {
        self.verb == Self::of(action, &Arguments::default()).verb
    }

    /// Whether doing it twice differs from doing it once.
    pub fn is_relative(&self) -> bool {
        matches!(&self.verb, Verb::Other(word) if RELATIVE.contains(&word.as_str()) || word.starts_with("adjust"))
    }

    /// Whether doing this does all that `wanted` would have.
    pub fn fulfils(&self, wanted: &Self) -> bool {
        if !wanted.settings.iter().all(|(name, amount)| self.sets(name, amount)) {
            return false;
        }
        match (&wanted.verb, &wanted.amount) {
            (Verb::Other(name), Some(amount)) if self.sets(name, amount) => return true,
            // A `set` is no more than its settings.
            (Verb::Other(name), None) if name.is_empty() && !wanted.settings.is_empty() => return true,
            _ => {}
        }
        let is_same_verb = match (&self.verb, &wanted.verb) {
            (Verb::On | Verb::Unlock, Verb::Open) | (Verb::Open, Verb::On) => true,
            (done, verb) => done == verb || (self.sets_a_level() && wanted.sets_a_level()),
        };
        is_same_verb && (wanted.amount.is_none() || wanted.amount == self.amount)
    }

    fn sets(&self, name: &str, amount: &Amount) -> bool {
        let is_by_action =
            matches!(&self.verb, Verb::Other(word) if word == name) && self.amount.as_ref() == Some(amount);
        is_by_action || self.settings.iter().any(|(own, given)| own == name && given == amount)
    }

    fn sets_a_level(&self) -> bool {
        match &self.verb {
            Verb::On => self.amount.is_some(),
            Verb::Other(word) => LEVELS.contains(&word.as_str()),
            _ => false,
        }
    }
}

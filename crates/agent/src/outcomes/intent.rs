//! What a call was for, however the model spelled it.

use harmony_home::{action_named, fold, spoken_number};
use serde::Deserialize;
use serde_json::Value;

/// The properties that a value beside `on` sets.
const LEVELS: &[&str] = &["brightness", "speed"];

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
        let amount = arguments.mode.as_deref().or(arguments.value.as_deref()).map(Amount::read);
        // `off` with 0 says the same thing twice.
        let amount = amount.filter(|amount| verb != Verb::Off || *amount != Amount::Number(0.0));
        Self { verb, amount }
    }

    /// Whether it is a spelling of that action of the hub's.
    pub fn spells(&self, action: &str) -> bool {
        self.verb == Self::of(action, &Arguments::default()).verb
    }

    /// Whether doing it twice differs from doing it once.
    pub fn is_relative(&self) -> bool {
        matches!(&self.verb, Verb::Other(word) if word == "toggle" || word.starts_with("adjust"))
    }

    /// Whether doing this does all that `wanted` would have.
    pub fn fulfils(&self, wanted: &Self) -> bool {
        let is_same_verb = match (&self.verb, &wanted.verb) {
            (Verb::On | Verb::Unlock, Verb::Open) | (Verb::Open, Verb::On) => true,
            (done, verb) => done == verb || (self.sets_a_level() && wanted.sets_a_level()),
        };
        is_same_verb && (wanted.amount.is_none() || wanted.amount == self.amount)
    }

    fn sets_a_level(&self) -> bool {
        match &self.verb {
            Verb::On => self.amount.is_some(),
            Verb::Other(word) => LEVELS.contains(&word.as_str()),
            _ => false,
        }
    }
}

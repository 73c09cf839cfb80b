//! What a call was for, however the model spelled it.

use harmony_home::{GET_STATUS, fold};
use serde::Deserialize;
use serde_json::Value;

use super::report::or_default;

const ON: &[&str] = &["on", "turnon", "switchon", "poweron", "打开", "开启", "开"];
const OFF: &[&str] = &["off", "turnoff", "switchoff", "poweroff", "关闭", "关掉", "关上", "关"];
/// The properties that a value beside `on` sets.
const LEVELS: &[&str] = &["brightness", "speed"];

/// The arguments that say what a call is for.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Arguments {
    #[serde(deserialize_with = "text")]
    pub device_id: Option<String>,
    #[serde(deserialize_with = "or_default")]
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
    Ok(match Value::deserialize(deserializer)? {
        Value::Null => None,
        Value::String(text) => Some(text).filter(|text| !text.trim().is_empty()),
        other => Some(other.to_string()),
    })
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
        match text.trim_end_matches([' ', '%', '°', 'C', '℃', '度', 'K']).trim().parse() {
            Ok(number) => Self::Number(number),
            Err(_) => Self::Words(text.trim().to_lowercase()),
        }
    }
}

pub(super) struct Intent {
    verb: Verb,
    amount: Option<Amount>,
}

impl Intent {
    /// A call without an action is for whatever its tool's name says.
    pub fn of(tool: &str, arguments: &Arguments) -> Self {
        let word = fold(arguments.action.as_deref().unwrap_or(tool));
        let verb = match word.as_str() {
            word if ON.contains(&word) => Verb::On,
            word if OFF.contains(&word) => Verb::Off,
            "close" => Verb::Off,
            "open" => Verb::Open,
            "unlock" | "开锁" => Verb::Unlock,
            "上锁" => Verb::Other("lock".to_owned()),
            word if word == fold(GET_STATUS) => Verb::Look,
            "status" | "querydevicestatus" => Verb::Look,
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

//! Reading arguments as models send them.

use std::{borrow::Cow, collections::HashSet, sync::Arc};

use harmony_home::{Catalog, Code, Device, Failure, Kind, Visible, quoted};
use rmcp::model::JsonObject;
use serde_json::Value;

/// As many as a home has devices.
const MAX_ITEMS: usize = 10_000;
/// What clients add for themselves: n8n, Gemini CLI, Kiro, Cline and Cursor. A closed list, since any other key may
/// be a misspelt argument or a wish that would go unmet.
const CLIENT_KEYS: &[&str] = &[
    "toolCallId",
    "sessionId",
    "chatInput",
    "tool",
    "wait_for_previous",
    "__tool_use_purpose",
    "task_progress",
    "random_string",
    "_meta",
];
/// n8n's chat trigger adds an `action` of its own, which reaches a tool that has none.
const CHAT_ACTION: &str = "sendMessage";

pub(super) fn bad_request(error: impl Into<String>) -> Failure {
    Failure::new(Code::BadRequest, error)
}

/// Takes an object, the JSON text of one, or nothing.
pub(crate) fn read_arguments(arguments: Value) -> Result<JsonObject, Failure> {
    match arguments {
        Value::Object(object) => Ok(object),
        Value::Null => Ok(JsonObject::new()),
        Value::String(text) if text.trim().is_empty() => Ok(JsonObject::new()),
        Value::String(text) => serde_json::from_str::<Option<JsonObject>>(&text)
            .map(Option::unwrap_or_default)
            .map_err(|error| {
                bad_request(format!("The arguments are not a JSON object ({error}). Send them as one."))
            }),
        _ => Err(bad_request("The arguments are not a JSON object. Send them as one.")),
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a>(pub &'a JsonObject);

impl<'a> Arguments<'a> {
    /// Null and a blank both mean that it was left out.
    pub fn get(self, name: &str) -> Option<&'a Value> {
        self.0.get(name).filter(|value| says_something(value))
    }

    /// As [`Self::get`], and the item of a list of one. A blank item stays in its list, to be refused.
    pub fn single(self, name: &str) -> Option<&'a Value> {
        let value = self.get(name)?;
        match value.as_array().map(Vec::as_slice) {
            Some([item]) if says_something(item) => Some(item),
            _ => Some(value),
        }
    }

    /// Those that say something to the tool, in order of name.
    pub fn given(self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.0.iter().filter(|(name, value)| says_something(value) && !is_clients_own(name, value))
    }

    /// `true` or `false`, or the text of either. Left out, it is false.
    pub fn flag(self, name: &str) -> Result<bool, Failure> {
        let Some(value) = self.single(name) else { return Ok(false) };
        let written = value.as_str().and_then(|text| text.trim().to_lowercase().parse().ok());
        value.as_bool().or(written).ok_or_else(|| bad_request(format!("Send {name} as true or false.")))
    }

    pub fn text(self, name: &str) -> Result<Option<Cow<'a, str>>, Failure> {
        self.single(name)
            .map(|value| as_text(value).ok_or_else(|| bad_request(format!("Send {name} as a string."))))
            .transpose()
    }

    /// A number, or the text of one. A unit is refused, since the argument's name has its own.
    pub fn number(self, name: &str) -> Result<Option<f64>, Failure> {
        let read = |value: &Value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        let wrong = || Failure::new(Code::BadValue, format!("Send {name} as a plain number."));
        self.single(name).map(|value| read(value).filter(|it| it.is_finite()).ok_or_else(wrong)).transpose()
    }

    pub fn required(self, name: &str) -> Result<Cow<'a, str>, Failure> {
        self.text(name)?
            .ok_or_else(|| bad_request(format!("The argument {name} is missing or blank. Send it.")))
    }

    /// A list, its JSON text, or a single item.
    pub fn list(self, name: &str) -> Result<Vec<Value>, Failure> {
        let items = match self.get(name) {
            None => Vec::new(),
            Some(Value::Array(items)) => items.clone(),
            Some(single) => single
                .as_str()
                .and_then(|text| serde_json::from_str(text).ok())
                .unwrap_or_else(|| vec![single.clone()]),
        };
        if items.len() > MAX_ITEMS {
            return Err(bad_request(format!("{name} takes at most {MAX_ITEMS} items. Send fewer.")));
        }
        Ok(items)
    }

    pub fn texts(self, name: &str) -> Result<Vec<String>, Failure> {
        let texts =
            self.list(name)?.iter().map(|item| as_text(item).map(Cow::into_owned)).collect::<Option<_>>();
        texts.ok_or_else(|| bad_request(format!("Send {name} as a list of strings.")))
    }

    /// A misspelt `room` or `value`, if ignored, would make a command do something else.
    pub fn allow_only(self, known: &[&str]) -> Result<(), Failure> {
        match self.given().find(|(name, _)| !known.contains(&name.as_str())) {
            Some((name, _)) => Err(bad_request(format!(
                "There is no argument {}. Use only: {}.",
                quoted(name),
                known.join(", ")
            ))),
            None => Ok(()),
        }
    }

    /// The ids of the devices that `except` leaves out.
    pub fn excepted<'c>(self, catalog: &'c Catalog, visible: Visible) -> Result<HashSet<&'c str>, Failure> {
        catalog.excepted(&self.texts("except")?, visible)
    }

    /// The visible devices of `room` and `kind`, in order of id; all of them where neither is given.
    pub fn filtered<'c>(
        self,
        catalog: &'c Catalog,
        visible: Visible,
    ) -> Result<Vec<&'c Arc<Device>>, Failure> {
        let kind = self.text("kind")?.map(|word| Kind::resolve(&word)).transpose()?;
        catalog.of_room_and_kind(self.text("room")?.as_deref(), kind, visible)
    }
}

fn says_something(value: &Value) -> bool {
    !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty())
}

/// Frameworks write one key as `toolCallId` or as `tool_call_id`.
fn is_clients_own(name: &str, value: &Value) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase())
    }
    CLIENT_KEYS.iter().any(|key| letters(key).eq(letters(name))) || (name == "action" && value == CHAT_ACTION)
}

/// A device whose id is 7 is often sent as the number.
fn as_text(value: &Value) -> Option<Cow<'_, str>> {
    value.as_str().map(Cow::Borrowed).or_else(|| value.as_number().map(|number| number.to_string().into()))
}

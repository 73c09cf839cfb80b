//! What was asked for, as the audit keeps it.

use std::io::Cursor;

use serde::Serialize;
use serde_json::{Map, Value, json, value::RawValue};

const MAX_ARGUMENT_BYTES: usize = 2048;
const MAX_TOOL_CHARS: usize = 64;
/// An argument whose name holds one of these is not written down.
const SECRET_WORDS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "api_key",
    "authorization",
    "credential",
    "密码",
];

#[derive(Clone, Debug, Serialize)]
pub struct Origin {
    tool: String,
    arguments: Box<RawValue>,
}

impl Origin {
    /// Leaves secrets out, and cuts what is long.
    pub fn new(tool: &str, arguments: &Map<String, Value>) -> Self {
        // Writing stops where the buffer ends, so large arguments cost no more than small ones.
        let mut buffer = Cursor::new([0; MAX_ARGUMENT_BYTES]);
        let is_whole = serde_json::to_writer(&mut buffer, &Masked(arguments)).is_ok();
        let mut text = String::from_utf8_lossy(&buffer.get_ref()[..buffer.position() as usize]).into_owned();
        if !is_whole {
            text =
                json!({ "cut": text.chars().take(MAX_ARGUMENT_BYTES / 4).collect::<String>() }).to_string();
        }
        Self {
            tool: tool.chars().take(MAX_TOOL_CHARS).collect(),
            arguments: RawValue::from_string(text).expect("it was just written as JSON"),
        }
    }

    pub(super) fn tool(&self) -> &str {
        &self.tool
    }
}

struct Masked<'a, T>(&'a T);

impl Serialize for Masked<'_, Map<String, Value>> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let hidden = Value::Null;
        serializer.collect_map(self.0.iter().map(|(name, value)| {
            let lower = name.to_lowercase();
            (name, Masked(if SECRET_WORDS.iter().any(|word| lower.contains(word)) { &hidden } else { value }))
        }))
    }
}

impl Serialize for Masked<'_, Value> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(fields) => Masked(fields).serialize(serializer),
            Value::Array(items) => serializer.collect_seq(items.iter().map(Masked)),
            scalar => scalar.serialize(serializer),
        }
    }
}

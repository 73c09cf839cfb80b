//! The parts of the tools' schemas.

use serde_json::{Value, json};

use super::object;

pub(super) fn plain(r#type: &str) -> Value {
    json!({ "type": r#type })
}

pub(super) fn list_of(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

pub(super) fn explained(mut schema: Value, description: &str) -> Value {
    schema["description"] = description.into();
    schema
}

pub(super) fn text(description: &str) -> Value {
    explained(plain("string"), description)
}

pub(super) fn texts() -> Value {
    list_of(plain("string"))
}

pub(super) fn settings() -> Value {
    list_of(object(json!({ "name": plain("string"), "value": plain("string") }), &["name", "value"]))
}

/// The arguments of a command, unexplained, beside `others`.
pub(super) fn with_command(mut others: Value) -> Value {
    others["action"] = plain("string");
    others["value"] = plain("number");
    others["mode"] = plain("string");
    others["settings"] = settings();
    others
}

/// The actions of a scene or a routine.
pub(super) fn steps() -> Value {
    let targets = json!({
        "device_id": plain("string"), "room": plain("string"), "kind": plain("string"), "except": texts(),
        "wait_seconds": plain("number"),
    });
    let about = "Each a command, or only wait_seconds.";
    explained(list_of(object(with_command(targets), &[])), about)
}

//! What `tools/list` shows of routines and history.

use serde_json::{Value, json};

use super::{
    Nature, history, object, read, routines,
    schema::{explained, list_of, plain, steps, text, texts},
    tool,
};
use crate::Tool;

fn condition(mut others: Value, required: &[&str]) -> Value {
    for (name, r#type) in [
        ("device_id", "string"),
        ("property", "string"),
        ("equals", "string"),
        ("above", "number"),
        ("below", "number"),
    ] {
        others[name] = plain(r#type);
    }
    object(others, required)
}

fn routine() -> Value {
    let when = condition(json!({ "event": plain("string"), "for_seconds": plain("number") }), &["device_id"]);
    json!({
        "after_seconds": plain("number"),
        "at": text("07:00, sunset or 2030-01-31T07:00. Once, unless days."),
        "days": explained(texts(), "mon to sun, or daily."),
        "offset_minutes": plain("number"),
        "when": explained(when, "An event, or a property such as status."),
        "only_if": list_of(condition(json!({}), &["device_id", "property"])),
        "between": text("As 22:00-06:00."),
        "actions": steps(),
        "scene_name": plain("string"),
        "notify": plain("string"),
        "name": plain("string"),
        "grace_seconds": plain("number"),
        "idempotency_key": plain("string"),
    })
}

pub(super) fn tools() -> [Tool; 5] {
    let span = json!({
        "device_id": plain("string"),
        "room": plain("string"),
        "since": text("22:00 or 2030-01-31T22:00."),
        "until": plain("string"),
        "cursor": plain("string"),
    });
    [
        tool(
            "save_routine",
            Nature::Schedules,
            "Sets a timer or automation: after_seconds, at or when; and actions, scene_name or notify. \
             Read back its summary and note.",
            object(routine(), &[]),
            routines::save_routine,
        ),
        tool(
            "get_routines",
            Nature::Reads,
            "Lists routines and timers, and gives the time now.",
            object(json!({ "cursor": plain("string") }), &[]),
            |call| read(call, routines::get_routines),
        ),
        tool(
            "delete_routine",
            Nature::Schedules,
            "Deletes a routine or timer, by id or name.",
            object(json!({ "routine": plain("string") }), &["routine"]),
            routines::delete_routine,
        ),
        tool(
            "pause_routine",
            Nature::Schedules,
            "Pauses or resumes a routine.",
            object(json!({ "routine": plain("string"), "paused": plain("boolean") }), &["routine"]),
            routines::pause_routine,
        ),
        tool(
            "get_history",
            Nature::Reads,
            "Past changes and events, newest first. In a gap, anything may have happened.",
            object(span, &[]),
            |call| read(call, history::get_history),
        ),
    ]
}

//! What `tools/list` shows of routines and history.

use serde_json::{Value, json};

use super::{
    Nature,
    definitions::{explained, list_of, plain, steps, text, texts},
    history, object, read, routines, tool,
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
        "at": text("07:00, sunrise or sunset (the next one, unless days), or 2030-01-31T07:00."),
        "days": explained(texts(), "mon to sun, or daily."),
        "offset_minutes": plain("number"),
        "when": explained(when, "An event, or a property (such as status) that becomes so."),
        "only_if": list_of(condition(json!({}), &["device_id", "property"])),
        "between": text("Such as 22:00-06:00."),
        "actions": steps(),
        "scene_name": plain("string"),
        "notify": text("A message for the people at home."),
        "name": text("Replaces a routine of that name."),
        "grace_seconds": explained(plain("number"), "How late it may start. Default 60."),
        "idempotency_key": plain("string"),
    })
}

pub(super) fn tools() -> [Tool; 5] {
    let id_or_name = || text("An id or name.");
    let span = json!({
        "device_id": plain("string"),
        "room": plain("string"),
        "since": text("2030-01-31T22:00, or 22:00 for the last one."),
        "until": plain("string"),
        "cursor": plain("string"),
    });
    [
        tool(
            "save_routine",
            Nature::Schedules,
            "Sets a timer, schedule or automation: one trigger (after_seconds, at or when), and actions, scene_name or \
             notify. Runs nothing now. Tell the person its summary and any note.",
            object(routine(), &[]),
            routines::save_routine,
        ),
        tool(
            "get_routines",
            Nature::Reads,
            "Lists routines and timers, with their next and last runs, and gives the time now.",
            object(json!({ "cursor": plain("string") }), &[]),
            |call| read(call, routines::get_routines),
        ),
        tool(
            "delete_routine",
            Nature::Schedules,
            "Deletes a routine or cancels a timer.",
            object(json!({ "routine": id_or_name() }), &["routine"]),
            routines::delete_routine,
        ),
        tool(
            "pause_routine",
            Nature::Schedules,
            "Pauses a routine, or with paused false resumes it.",
            object(json!({ "routine": id_or_name(), "paused": plain("boolean") }), &["routine"]),
            routines::pause_routine,
        ),
        tool(
            "get_history",
            Nature::Reads,
            "Gives past changes and events, newest first. In a gap nobody watched, so do not say that nothing happened.",
            object(span, &[]),
            |call| read(call, history::get_history),
        ),
    ]
}

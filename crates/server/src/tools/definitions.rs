//! What `tools/list` shows. Schemas stay plain and small for models; leniency is in [`super::Arguments`].
//!
//! Every byte here is sent with every request to a model, so an argument that two tools share is explained in one.

use harmony_home::Kind;
use serde_json::{Value, json};

use super::{
    Nature, control, object, query, read, scenes,
    schema::{explained, list_of, plain, settings, steps, text, texts, with_command},
    tool, update,
};
use crate::{Registry, Tool};

pub(crate) fn register(registry: &Registry) -> Result<(), String> {
    let tools = commands().into_iter().chain(queries()).chain(edits());
    #[cfg(feature = "time")]
    let tools = tools.chain(super::time_definitions::tools().map(Tool::giving_way));
    #[cfg(feature = "sentences")]
    let tools = tools.chain([super::sentences::definition().giving_way()]);
    for tool in tools {
        registry.tools.add(tool.definition.name.to_string(), tool)?;
    }
    Ok(())
}

fn device() -> Value {
    text("An id, name or alias, or a room and kind, such as 卧室的灯.")
}

pub(super) fn room() -> Value {
    text("A room or zone.")
}

fn kind() -> Value {
    json!({ "type": "string", "enum": Kind::all().map(Kind::name).collect::<Vec<_>>() })
}

fn commands() -> [Tool; 4] {
    let key = text("Optional. A repeat within 10 minutes runs nothing.");
    let brief = explained(plain("boolean"), "Omits confirmed details.");
    let action = text(
        "on, off, toggle, open, close, stop, lock, unlock, set_brightness, set_temperature or another set_PROPERTY, \
         adjust_PROPERTY, set, or one that query_device_status lists.",
    );
    let value = "For set_*: in %, °C or K. For adjust_*: a signed change. Optional brightness for on.";
    let single = json!({
        "device_id": device(),
        "action": action,
        "value": explained(plain("number"), value),
        "mode": text("For set_mode or set_temperature, such as cool."),
        "settings": explained(settings(), "For set: one or more properties at once, such as color: red or fan_mode: low."),
        "idempotency_key": key,
    });
    let group = with_command(json!({
        "device_ids": explained(texts(), "Ids or names."),
        "room": room(),
        "kind": kind(),
        "except": explained(texts(), "Devices, rooms or zones to leave out."),
        "brief": brief,
        "idempotency_key": plain("string"),
    }));
    [
        tool(
            "control_device",
            Nature::Commands,
            "Commands one device. Tell the person the outcome as it is: confirmed (done; still moving if in_progress), \
             refused or offline (not done), unknown (may be done; check with get_status before repeating).",
            object(single, &["device_id", "action"]),
            control::control_device,
        ),
        tool(
            "control_devices",
            Nature::Commands,
            "As control_device, for device_ids, or for room and/or kind, with an outcome for each. \
             Room and kind skip locks, valves, garage doors and sirens.",
            object(group, &["action"]),
            control::control_devices,
        ),
        tool(
            "activate_scene",
            Nature::Commands,
            "Runs a scene. get_all_devices lists them.",
            object(
                json!({ "scene_name": plain("string"), "brief": plain("boolean"), "idempotency_key": plain("string") }),
                &["scene_name"],
            ),
            control::activate_scene,
        ),
        tool(
            "undo",
            Nature::Commands,
            "Puts back what your last command, group or scene changed. Not for timers.",
            object(json!({ "brief": plain("boolean"), "idempotency_key": plain("string") }), &[]),
            control::undo,
        )
        .giving_way(),
    ]
}

fn queries() -> [Tool; 2] {
    let filters = json!({
        "room": room(),
        "kind": kind(),
        "status": text("Such as on, open, unlocked or offline."),
        "battery_below": explained(plain("number"), "In %."),
        "cursor": text("The last next_cursor."),
    });
    [
        tool(
            "query_device_status",
            Nature::Reads,
            "Gives a device's last reported state and its age, and its actions, properties and events.",
            object(json!({ "device_id": device() }), &["device_id"]),
            query::query_device_status,
        ),
        tool(
            "get_all_devices",
            Nature::Reads,
            "Lists devices with their last reported states, and scenes. A next_cursor means there are more.",
            object(filters, &[]),
            |call| read(call, query::get_all_devices),
        ),
    ]
}

fn edits() -> [Tool; 4] {
    let with_scene = |mut others: Value| {
        others["scene_name"] = plain("string");
        others["description"] = plain("string");
        others["aliases"] = texts();
        others
    };
    let steps = json!({ "actions": steps() });
    let captured = json!({ "device_ids": texts(), "room": room(), "kind": kind(), "except": texts() });
    let labels = json!({
        "device_id": plain("string"),
        "name": plain("string"),
        "aliases": explained(texts(), "Replaces them all."),
        "room": plain("string"),
        "reset": explained(list_of(json!({ "type": "string", "enum": update::LABELS })), "Undoes earlier changes."),
    });
    [
        tool(
            "save_scene",
            Nature::Edits,
            "Defines a scene, or replaces the one of that name. Runs nothing.",
            object(with_scene(steps), &["scene_name", "actions"]),
            scenes::save_scene,
        ),
        tool(
            "capture_scene",
            Nature::Edits,
            "Saves the devices' present state as a scene, replacing any of that name. Chooses them as \
             control_devices does, or else takes the whole home.",
            object(with_scene(captured), &["scene_name"]),
            scenes::capture_scene,
        ),
        tool(
            "delete_scene",
            Nature::Edits,
            "Deletes a scene.",
            object(json!({ "scene_name": plain("string") }), &["scene_name"]),
            scenes::delete_scene,
        ),
        tool(
            "update_device",
            Nature::Edits,
            "Renames a device or moves it to a room. Tokens limited to rooms follow the move.",
            object(labels, &["device_id"]),
            update::update_device,
        )
        .giving_way(),
    ]
}

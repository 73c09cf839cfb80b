//! The built-in tools. Their schemas stay plain and small for models; leniency is in [`Arguments`].

mod arguments;
mod commands;
mod control;
mod query;
mod results;
mod scenes;

pub(crate) use arguments::{Arguments, read_arguments};
use harmony_home::{Failure, Kind};
pub(crate) use query::{listing_entry, status_of, whole_status_of};
pub(crate) use results::{WHOLE_DETAILS, of_refusal};
pub(crate) use scenes::is_shown;
use serde_json::{Value, json};

use crate::{Answer, Invocation, Registry, Role, Tool};

/// What a tool does to the home, from which its role and annotations follow.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Nature {
    Reads,
    /// Not idempotent, because of `toggle` and `adjust_*`; not harmless, because of locks and heaters.
    Commands,
    Edits,
}

pub(crate) fn tool<F>(
    name: &str,
    nature: Nature,
    description: &str,
    schema: Value,
    handler: fn(Invocation) -> F,
) -> Tool
where
    F: Future<Output = Result<Answer, Failure>> + Send + 'static,
{
    let mut annotations = json!({ "readOnlyHint": nature == Nature::Reads, "openWorldHint": false });
    if nature != Nature::Reads {
        annotations["destructiveHint"] = true.into();
        annotations["idempotentHint"] = (nature == Nature::Edits).into();
    }
    let definition = json!({ "name": name, "description": description, "inputSchema": schema, "annotations": annotations });
    let role = match nature {
        Nature::Reads => Role::Viewer,
        Nature::Commands => Role::Operator,
        Nature::Edits => Role::Owner,
    };
    let definition = serde_json::from_value(definition).expect("built-in definitions are valid");
    let tool = Tool::new(definition, move |call| {
        let answer = handler(call);
        async { answer.await.unwrap_or_else(Answer::from) }
    });
    Tool { is_command: nature == Nature::Commands, ..tool.built_in(role) }
}

/// The handler of a tool that only reads, and may be slow.
pub(crate) async fn read(
    call: Invocation,
    job: fn(&Invocation) -> Result<Answer, Failure>,
) -> Result<Answer, Failure> {
    call.read(job).await.unwrap_or_else(|| Err(Failure::cancelled()))
}

pub(crate) fn object(properties: Value, required: &[&str]) -> Value {
    let mut schema = json!({ "type": "object", "properties": properties });
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

fn text(description: &str) -> Value {
    json!({ "type": "string", "description": description })
}

fn texts(description: &str) -> Value {
    json!({ "type": "array", "items": { "type": "string" }, "description": description })
}

pub(crate) fn register(registry: &Registry) -> Result<(), String> {
    let action = text("Such as on, off, set_brightness or set. query_device_status lists those of a device.");
    let kind = json!({ "type": "string", "enum": Kind::all().map(Kind::name).collect::<Vec<_>>() });
    let value = json!({
        "type": "number",
        "description": "For set_*: brightness, position or speed in %, temperature in °C, colour temperature in K. For adjust_*: a signed change. Optional brightness for on.",
    });
    let mode = text("For set_mode, such as cool or heat.");
    let device = text("A device's id, name or alias, or its room and kind, such as 卧室的灯.");
    let room = text("A room's name or alias.");
    let scene = text("A scene's name or alias.");
    let key =
        text("Optional. A repeat of this key within 10 minutes returns the first result and runs nothing.");
    let brief = json!({ "type": "boolean", "description": "Leaves the confirmed ones out of details." });
    let step = json!({ "device_id": { "type": "string" }, "action": { "type": "string" }, "value": { "type": "number" }, "mode": { "type": "string" } });
    let about = json!({ "type": "string" });
    let aliases = texts("Other names for the scene.");
    let tools = [
        tool(
            "control_device",
            Nature::Commands,
            "Commands one device and waits for it to confirm. Tell the person the outcome as it is: confirmed (done), \
             refused or offline (not done), unknown (may have been done; check with get_status before repeating).",
            object(
                json!({ "device_id": device, "action": action, "value": value, "mode": mode, "idempotency_key": key }),
                &["device_id", "action"],
            ),
            control::control_device,
        ),
        tool(
            "control_devices",
            Nature::Commands,
            "Gives one command to several devices at once, with an outcome for each. Name device_ids, or room and/or kind. \
             By room or kind it takes the devices that support the action, and never a lock.",
            object(
                json!({
                    "action": action, "value": value, "mode": mode, "device_ids": texts("Ids or names."),
                    "room": room, "kind": kind, "brief": brief, "idempotency_key": key,
                }),
                &["action"],
            ),
            control::control_devices,
        ),
        tool(
            "activate_scene",
            Nature::Commands,
            "Runs a scene, with an outcome for each of its actions. get_all_devices lists the scenes.",
            object(json!({ "scene_name": scene, "brief": brief, "idempotency_key": key }), &["scene_name"]),
            control::activate_scene,
        ),
        tool(
            "query_device_status",
            Nature::Reads,
            "Gives a device's last reported state and its age, whether it is online, and the actions and ranges it takes.",
            object(json!({ "device_id": device }), &["device_id"]),
            query::query_device_status,
        ),
        tool(
            "get_all_devices",
            Nature::Reads,
            "Lists the devices with their last reported states, and the scenes. While next_cursor is given there are more.",
            object(
                json!({ "room": room, "kind": kind, "cursor": text("The next_cursor of the page before.") }),
                &[],
            ),
            |call| read(call, query::get_all_devices),
        ),
        tool(
            "save_scene",
            Nature::Edits,
            "Defines a scene, or replaces the one of that name. Runs nothing.",
            object(
                json!({
                    "scene_name": scene, "description": about, "aliases": aliases,
                    "actions": { "type": "array", "items": object(step, &["device_id", "action"]), "description": "Each as for control_device." },
                }),
                &["scene_name", "actions"],
            ),
            scenes::save_scene,
        ),
        tool(
            "capture_scene",
            Nature::Edits,
            "Saves the devices' present state as a scene, replacing any of that name. Takes device_ids, or room and/or kind, \
             or else the whole home; locks only by id.",
            object(
                json!({ "scene_name": scene, "description": about, "aliases": aliases, "device_ids": texts("Ids or names."), "room": room, "kind": kind }),
                &["scene_name"],
            ),
            scenes::capture_scene,
        ),
        tool(
            "delete_scene",
            Nature::Edits,
            "Deletes a scene.",
            object(json!({ "scene_name": scene }), &["scene_name"]),
            scenes::delete_scene,
        ),
    ];
    for tool in tools {
        registry.tools.add(tool.definition.name.to_string(), tool)?;
    }
    Ok(())
}

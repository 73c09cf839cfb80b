//! The built-in resources, and matching a URI to the entry that serves it.

use std::sync::Arc;

use harmony_home::quoted;
use harmony_link::{BoardView, Hub};
use percent_encoding::percent_decode_str;
use rmcp::{
    ErrorData,
    model::{self, JsonObject, ResourceContents},
};
use serde_json::{Value, json};

use crate::{
    Caller, Invocation, Registry, Resource, Role,
    listing::{each_device, json_array, json_object, visible_devices},
    registry::nobody_waits,
    tools::{is_shown, listed_state, status_of, whole_status_of},
};

pub(crate) const ALL_URI: &str = "harmony://devices/all";
pub(crate) const STATUS_URI: &str = "harmony://devices/status";
pub(crate) const DEVICE_TEMPLATE: &str = "harmony://device/{id}";
pub(crate) const BOARDS_URI: &str = "harmony://boards";
pub(crate) const SCENES_URI: &str = "harmony://scenes/config";

type Contents = Result<Vec<ResourceContents>, ErrorData>;

fn add<F>(
    registry: &Registry,
    uri: &str,
    name: &str,
    description: &str,
    handler: impl Fn(Invocation) -> F + Send + Sync + 'static,
) -> Result<(), String>
where
    F: Future<Output = Contents> + Send + 'static,
{
    let definition =
        model::Resource::new(uri, name).with_description(description).with_mime_type("application/json");
    registry.add_resource(Resource::new(definition, handler).built_in(Role::Viewer))
}

/// `read` gives JSON text. It runs away from the link's thread.
pub(crate) fn add_json(
    registry: &Registry,
    uri: &str,
    name: &str,
    description: &str,
    read: fn(&Invocation) -> Result<String, ErrorData>,
) -> Result<(), String> {
    add(registry, uri, name, description, move |call| async move {
        call.read(read).await.ok_or_else(nobody_waits)?.map(contents)
    })
}

fn contents(json: String) -> Vec<ResourceContents> {
    vec![ResourceContents::text(json, "")]
}

pub(crate) fn register(registry: &Registry) -> Result<(), String> {
    add_json(registry, ALL_URI, "devices", "Every device, with its state and the actions it takes", all)?;
    add_json(registry, STATUS_URI, "device_states", "Each device's last reported state, by id", states)?;
    add(registry, DEVICE_TEMPLATE, "device", "One device, with its state and the actions it takes", one)?;
    add_json(
        registry,
        BOARDS_URI,
        "boards",
        "The device manager's list, joined with what each board announces",
        boards_and_trouble,
    )?;
    add_json(registry, SCENES_URI, "scenes", "Each scene and its actions, by name", scenes)
}

fn all(call: &Invocation) -> Result<String, ErrorData> {
    let devices = visible_devices(call);
    let list = json_array(each_device(&call.engine, &devices, status_of));
    Ok(format!(r#"{{"devices":{list},"total":{}}}"#, devices.len()))
}

fn states(call: &Invocation) -> Result<String, ErrorData> {
    let devices = visible_devices(call);
    Ok(json_object(each_device(&call.engine, &devices, |hub, now, device| {
        let view = hub.device(now, &device.id);
        let mut state = listed_state(device, &view);
        state.insert("online".into(), view.online.into());
        (device.id.clone(), Value::from(state))
    })))
}

async fn one(call: Invocation) -> Contents {
    if call.knows_device(call.arguments["id"].as_str().unwrap_or_default()) {
        return device(&call).map(contents);
    }
    call.read(device).await.ok_or_else(nobody_waits)?.map(contents)
}

fn device(call: &Invocation) -> Result<String, ErrorData> {
    let catalog = call.engine.catalog();
    let id = call.arguments["id"].as_str().unwrap_or_default();
    let device = catalog.resolve(id, &call.caller.scope.filter(&catalog)).map_err(|failure| {
        ErrorData::resource_not_found(
            failure.error,
            Some(json!({ "uri": DEVICE_TEMPLATE.replace("{id}", id) })),
        )
    })?;
    Ok(call.engine.hub(|hub, now| whole_status_of(hub, now, device)).to_string())
}

fn boards_and_trouble(call: &Invocation) -> Result<String, ErrorData> {
    let mut status = json!({ "boards": boards(call) });
    if let Some(trouble) = crate::trouble::of_home_file(&call.engine, &call.caller) {
        status["trouble"] = trouble.into();
    }
    Ok(status.to_string())
}

pub(crate) fn boards(call: &Invocation) -> Vec<BoardView> {
    let catalog = call.engine.catalog();
    let mut boards = call.engine.hub(Hub::boards);
    if !catalog.settings().is_empty() {
        for board in &mut boards {
            board.devices.retain(|id| catalog.get(id).is_none_or(|device| !device.is_setting));
        }
    }
    if !call.caller.scope.is_whole_home() {
        let visible = call.caller.scope.filter(&catalog);
        boards.retain_mut(|board| {
            board.devices.retain(|id| catalog.get(id).is_some_and(|device| visible(device)));
            board.conflicts.clear();
            board.trouble = None;
            !board.devices.is_empty()
        });
    }
    boards
}

fn scenes(call: &Invocation) -> Result<String, ErrorData> {
    let catalog = call.engine.catalog();
    let scenes = call.engine.0.scenes.current();
    let shown = is_shown(&call.caller, &catalog);
    Ok(json_object(scenes.iter().filter(|(_, scene)| shown(scene))))
}

pub(crate) fn not_found(uri: &str) -> ErrorData {
    ErrorData::resource_not_found(
        format!("There is no resource {}.", quoted(uri)),
        Some(json!({ "uri": uri })),
    )
}

/// The entry for `uri`, if the caller may read it, with its template's variables. An exact URI wins over a template.
pub(crate) fn find_for(
    caller: &Caller,
    registry: &Registry,
    uri: &str,
) -> Option<(Arc<Resource>, JsonObject)> {
    let exact = registry.resources.get(uri).filter(|_| !uri.contains('{'));
    exact
        .map(|resource| (resource, JsonObject::new()))
        .or_else(|| registry.resources.find(|template| variables(template, uri)))
        .filter(|(resource, _)| resource.role <= caller.role)
}

fn variable_name(segment: &str) -> Option<&str> {
    segment
        .strip_prefix('{')?
        .strip_suffix('}')
        .filter(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// Templates are those of RFC 6570's first level in which a variable is a whole segment.
pub(crate) fn check_template(uri: &str) -> Result<(), String> {
    let is_sound = uri.contains(':')
        && uri
            .split('/')
            .all(|segment| variable_name(segment).is_some() || !segment.contains(['{', '}', ' ']));
    is_sound
        .then_some(())
        .ok_or_else(|| format!("{} must be a URI such as app://notes or app://notes/{{id}}", quoted(uri)))
}

pub(crate) fn variables(template: &str, uri: &str) -> Option<JsonObject> {
    let mut found = JsonObject::new();
    let mut segments = uri.split('/');
    for wanted in template.split('/') {
        match (variable_name(wanted), segments.next()?) {
            (Some(name), given) if !given.is_empty() => {
                found.insert(name.to_owned(), percent_decode_str(given).decode_utf8().ok()?.into())
            }
            (None, given) if given == wanted => None,
            _ => return None,
        };
    }
    segments.next().is_none().then_some(found)
}

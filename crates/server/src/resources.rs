//! The built-in resources, and matching a URI to the entry that serves it.

use std::sync::Arc;

use harmony_home::{Device, quoted};
use harmony_link::{BoardView, Hub, Millis};
use percent_encoding::percent_decode_str;
use rmcp::{
    ErrorData,
    model::{self, JsonObject, ResourceContents},
};
use serde_json::{Value, json};

use crate::{
    Invocation, Registry, Resource, Role,
    tools::{is_shown, listing_entry, status_of},
};

pub(crate) const ALL_URI: &str = "harmony://devices/all";
pub(crate) const STATUS_URI: &str = "harmony://devices/status";
pub(crate) const DEVICE_TEMPLATE: &str = "harmony://device/{id}";
pub(crate) const BOARDS_URI: &str = "harmony://boards";
pub(crate) const SCENES_URI: &str = "harmony://scenes/config";

pub(crate) fn add_json(
    registry: &Registry,
    uri: &str,
    name: &str,
    description: &str,
    read: impl Fn(&Invocation) -> Result<Value, ErrorData> + Send + Sync + 'static,
) -> Result<(), String> {
    let definition =
        model::Resource::new(uri, name).with_description(description).with_mime_type("application/json");
    let handler = move |call: Invocation| {
        std::future::ready(read(&call).map(|value| vec![ResourceContents::text(value.to_string(), "")]))
    };
    registry.add_resource(Resource::new(definition, handler).built_in(Role::Viewer))
}

pub(crate) fn register(registry: &Registry) -> Result<(), String> {
    add_json(
        registry,
        ALL_URI,
        "devices",
        "Every device, with its state and the actions it takes",
        |call| {
            let devices = each_device(call, status_of);
            Ok(json!({ "total": devices.len(), "devices": devices }))
        },
    )?;
    add_json(registry, STATUS_URI, "device_states", "Each device's last reported state, by id", |call| {
        let states = each_device(call, |hub, now, device| {
            let view = hub.device(now, &device.id);
            let mut state = view.state.cloned().unwrap_or_default();
            state.insert("online".into(), view.online.into());
            (device.id.clone(), Value::from(state))
        });
        Ok(states.into_iter().collect())
    })?;
    add_json(
        registry,
        DEVICE_TEMPLATE,
        "device",
        "One device, with its state and the actions it takes",
        |call| {
            let catalog = call.engine.catalog();
            let id = call.arguments["id"].as_str().unwrap_or_default();
            let device = catalog.resolve(id, &call.caller.scope.filter(&catalog));
            let device = device.map_err(|failure| {
                ErrorData::resource_not_found(
                    failure.error,
                    Some(json!({ "uri": DEVICE_TEMPLATE.replace("{id}", id) })),
                )
            })?;
            Ok(call.engine.hub(|hub, now| status_of(hub, now, device)))
        },
    )?;
    add_json(
        registry,
        BOARDS_URI,
        "boards",
        "The device manager's list, joined with what each board announces",
        |call| Ok(json!({ "boards": boards(call) })),
    )?;
    add_json(registry, SCENES_URI, "scenes", "Each scene and its actions, by name", |call| Ok(scenes(call)))
}

fn each_device<T>(call: &Invocation, show: impl Fn(&Hub, Millis, &Device) -> T) -> Vec<T> {
    let catalog = call.engine.catalog();
    let visible = call.caller.scope.filter(&catalog);
    call.engine.hub(|hub, now| {
        catalog
            .devices()
            .iter()
            .filter(|device| visible(device))
            .map(|device| show(hub, now, device))
            .collect()
    })
}

pub(crate) fn listing(call: &Invocation) -> Vec<Value> {
    each_device(call, listing_entry)
}

pub(crate) fn boards(call: &Invocation) -> Vec<BoardView> {
    let catalog = call.engine.catalog();
    let mut boards = call.engine.hub(Hub::boards);
    if !call.caller.scope.is_whole_home() {
        let visible = call.caller.scope.filter(&catalog);
        boards.retain_mut(|board| {
            board.devices.retain(|id| catalog.get(id).is_some_and(|device| visible(device)));
            board.conflicts.clear();
            !board.devices.is_empty()
        });
    }
    boards
}

pub(crate) fn scenes(call: &Invocation) -> Value {
    let catalog = call.engine.catalog();
    let scenes = call.engine.0.scenes.current();
    let shown = is_shown(&call.caller, &catalog);
    scenes.iter().filter(|(_, scene)| shown(scene)).map(|(name, scene)| (name, json!(scene))).collect()
}

pub(crate) fn not_found(uri: &str) -> ErrorData {
    ErrorData::resource_not_found(
        format!("There is no resource {}.", quoted(uri)),
        Some(json!({ "uri": uri })),
    )
}

/// The entry for `uri` with its template's variables. An exact URI wins over a template.
pub(crate) fn find(registry: &Registry, uri: &str) -> Option<(Arc<Resource>, JsonObject)> {
    let exact = registry.resources.get(uri).filter(|_| !uri.contains('{'));
    exact
        .map(|resource| (resource, JsonObject::new()))
        .or_else(|| registry.resources.find(|template| variables(template, uri)))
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

//! The tools that answer from what devices last reported.

use std::iter::Peekable;

use harmony_home::{Device, Failure, Kind, State, StateFilter};
use harmony_link::{DeviceView, Hub, Millis};
use serde_json::{Map, Value, json};

use super::{
    Arguments, filtered,
    paging::{Cursor, LISTS_BYTES, bytes_in_list, short_entry},
    read,
    targets::is_shown,
};
use crate::{Answer, Invocation, events::recent_events_of, listing::each_device};

/// What the scenes may take of the first page ahead of the devices. The rest of them follow the last device.
const SCENES_BYTES: usize = 2048;
const NOT_REPORTED: &str = "It has not reported yet, so its state is not known. The action get_status asks it, unless it only reports by itself.";

/// Its last reported state, without its settings.
pub(crate) fn listed_state(device: &Device, view: &DeviceView) -> State {
    let mut state = view.state.cloned().unwrap_or_default();
    state.retain(|field, _| !device.is_configuration(field));
    state
}

fn entry(device: &Device, view: &DeviceView) -> Map<String, Value> {
    let mut entry = short_entry(device, view, listed_state(device, view));
    if !device.units.is_empty() {
        entry.insert("units".into(), json!(device.units));
    }
    entry
}

pub(crate) fn listing_entry(hub: &Hub, now: Millis, device: &Device) -> Value {
    entry(device, &hub.device(now, &device.id)).into()
}

/// A listing's entry, with the age of the state and what the device takes.
pub(crate) fn status_of(hub: &Hub, now: Millis, device: &Device) -> Value {
    let view = hub.device(now, &device.id);
    let mut status = entry(device, &view);
    status.insert("age_ms".into(), view.age_ms.into());
    status.extend(device.capabilities());
    status.into()
}

/// The same, with its settings, properties and events.
pub(crate) fn whole_status_of(hub: &Hub, now: Millis, device: &Device) -> Value {
    let view = hub.device(now, &device.id);
    let mut status = device.whole_description(view.state);
    if device.events().next().is_some() {
        status.insert("recent_events".into(), json!(recent_events_of(hub, now, device)));
    }
    // A sensor's reading keeps its name, even if that is `events`.
    status.extend(view.state.cloned().unwrap_or_default());
    status.extend(entry(device, &view));
    status.insert("age_ms".into(), view.age_ms.into());
    if view.state.is_none() && has_anything_to_report(device) {
        status.insert("note".into(), NOT_REPORTED.into());
    }
    status.into()
}

fn has_anything_to_report(device: &Device) -> bool {
    device.status_words().is_some() || device.has_only_readings() || device.properties().next().is_some()
}

pub(super) async fn query_device_status(call: Invocation) -> Result<Answer, Failure> {
    if call.knows_device(&Arguments(&call.arguments).required("device_id")?) {
        return status(&call);
    }
    read(call, status).await
}

fn status(call: &Invocation) -> Result<Answer, Failure> {
    let catalog = call.engine.catalog();
    let device = catalog
        .resolve(&Arguments(&call.arguments).required("device_id")?, &call.caller.scope.filter(&catalog))?;
    let mut status = call.engine.hub(|hub, now| whole_status_of(hub, now, device));
    status["success"] = true.into();
    Ok(status.into())
}

pub(super) fn get_all_devices(call: &Invocation) -> Result<Answer, Failure> {
    let arguments = Arguments(&call.arguments);
    let catalog = call.engine.catalog();
    let devices = arguments.filtered(&catalog, &call.caller.scope.filter(&catalog))?;
    let given = arguments.text("cursor")?;
    let cursor = given.as_deref().map_or(Ok(Cursor::START), Cursor::parse)?;
    let status = arguments.text("status")?;
    if let Some(filter) = StateFilter::read(status.as_deref(), arguments.single("battery_below"))? {
        let kind = arguments.text("kind")?.map(|word| Kind::resolve(&word)).transpose()?;
        return filtered::page(&call.engine, &devices, &filter.of_kind(kind), cursor.device);
    }
    let scenes = call.engine.0.scenes.current();
    let shown = is_shown(&call.caller, &catalog);
    let mut unlisted_scenes = scenes
        .iter()
        .filter(|(name, scene)| cursor.scene.is_some_and(|last| *name > last) && shown(scene))
        .map(|(name, _)| name)
        .peekable();

    let mut room_left = LISTS_BYTES;
    let mut names = Vec::new();
    if given.is_none() {
        room_left -= list_names(&mut unlisted_scenes, SCENES_BYTES, &mut names);
    }
    let rest = &devices[devices.partition_point(|device| device.id.as_str() <= cursor.device)..];
    let mut listed = Vec::new();
    for entry in each_device(&call.engine, rest, listing_entry) {
        let bytes = bytes_in_list(&entry);
        if bytes > room_left && !listed.is_empty() {
            break;
        }
        room_left = room_left.saturating_sub(bytes);
        listed.push(entry);
    }
    let has_more_devices = listed.len() < rest.len();
    if !has_more_devices {
        list_names(&mut unlisted_scenes, room_left, &mut names);
    }

    let mut page = json!({ "success": true, "total": devices.len() });
    let has_more_scenes = unlisted_scenes.peek().is_some();
    if has_more_devices || has_more_scenes {
        let device = rest[..listed.len()].last().map_or(cursor.device, |device| &device.id);
        let scene = names.last().copied().or(cursor.scene).filter(|_| has_more_scenes);
        page["next_cursor"] = Cursor { device, scene }.text().into();
    }
    if given.is_none() || !names.is_empty() {
        page["scenes"] = names.into();
    }
    page["devices"] = listed.into();
    Ok(page.into())
}

/// Moves the names that fit in `room` to `listed`, and gives the bytes that they take.
fn list_names<'a>(
    names: &mut Peekable<impl Iterator<Item = &'a str>>,
    room: usize,
    listed: &mut Vec<&'a str>,
) -> usize {
    let mut taken = 0;
    while let Some(name) = names.next_if(|name| taken + bytes_in_list(&json!(name)) <= room) {
        taken += bytes_in_list(&json!(name));
        listed.push(name);
    }
    taken
}

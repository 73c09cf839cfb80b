//! The tools that answer from what devices last reported.

use harmony_home::{Device, Failure};
use harmony_link::{DeviceView, Hub, Millis};
use serde_json::{Map, Value, json};

use super::{Arguments, arguments::bad_request, read, scenes::is_shown};
use crate::{Answer, Invocation, listing::each_device};

const PAGE_BYTES: usize = 16 << 10;
/// Set aside for the page's other fields, and for the scenes on the first.
const FRAME_BYTES: usize = 512;
const SCENES_BYTES: usize = 2048;
const CURSOR_PREFIX: &str = "after:";

fn entry(device: &Device, view: &DeviceView) -> Map<String, Value> {
    let mut entry = view.state.cloned().unwrap_or_default();
    entry.insert("device_id".into(), device.id.as_str().into());
    entry.insert("device_name".into(), device.display_name().into());
    entry.insert("device_type".into(), device.kind.name().into());
    entry.insert("room".into(), device.room.as_deref().into());
    entry.insert("online".into(), view.online.into());
    let flags = [("virtual", device.is_virtual), ("conflict", view.is_disputed)];
    entry.extend(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| (flag.into(), true.into())));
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
    let mut status = call.engine.hub(|hub, now| status_of(hub, now, device));
    status["success"] = true.into();
    Ok(status.into())
}

pub(super) fn get_all_devices(call: &Invocation) -> Result<Answer, Failure> {
    let arguments = Arguments(&call.arguments);
    let catalog = call.engine.catalog();
    let devices = arguments.filtered(&catalog, &call.caller.scope.filter(&catalog))?;
    let mut page = json!({ "success": true, "total": devices.len() });
    // A cursor is the last id shown, so devices that come or go between pages shift nothing.
    let (rest, mut room_left) = match arguments.text("cursor")? {
        Some(cursor) => {
            let last = cursor
                .strip_prefix(CURSOR_PREFIX)
                .ok_or_else(|| bad_request("Send a next_cursor unchanged, or no cursor."))?;
            (
                &devices[devices.partition_point(|device| device.id.as_str() <= last)..],
                PAGE_BYTES - FRAME_BYTES,
            )
        }
        None => {
            let scenes = call.engine.0.scenes.current();
            let shown = is_shown(&call.caller, &catalog);
            let mut room_left = SCENES_BYTES;
            let names = scenes.iter().filter(|(_, scene)| shown(scene)).map(|(name, _)| Value::from(name));
            page["scenes"] = names.take_while(|name| fits(&mut room_left, name)).collect();
            (&devices[..], PAGE_BYTES - FRAME_BYTES - SCENES_BYTES + room_left)
        }
    };
    let listed: Vec<Value> = each_device(&call.engine, rest, listing_entry)
        .enumerate()
        .take_while(|(index, entry)| fits(&mut room_left, entry) || *index == 0)
        .map(|(_, entry)| entry)
        .collect();
    if listed.len() < rest.len() {
        page["next_cursor"] = format!("{CURSOR_PREFIX}{}", rest[listed.len() - 1].id).into();
    }
    page["devices"] = listed.into();
    Ok(page.into())
}

fn fits(room_left: &mut usize, item: &Value) -> bool {
    let left = room_left.checked_sub(item.to_string().len() + 1);
    *room_left = left.unwrap_or(0);
    left.is_some()
}

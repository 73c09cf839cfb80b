//! The tool with which an owner renames a device, or moves it to another room.

use std::collections::HashSet;

use harmony_home::{Catalog, Device, Failure, quoted};
use harmony_hub::{DeviceChange, LabelChange};
use serde_json::{Value, json};

use super::{Arguments, arguments::bad_request, say_whether_stored};
use crate::{Answer, Caller, Invocation};

pub(super) const LABELS: [&str; 3] = ["name", "aliases", "room"];
const MOST_NAMED: usize = 5;

pub(super) async fn update_device(call: Invocation) -> Result<Answer, Failure> {
    let engine = call.engine.clone();
    let caller = call.caller.clone();
    let change = caller.share().work(move || read_change(call.caught_up())).await?;
    let id = change.device_id.clone();
    let before = engine.catalog();
    let book = &engine.0.devices;
    book.change(change, caller.clone()).await?;
    let after = engine.catalog();
    let own = caller.clone();
    let mut result = caller.share().work(move || describe(&id, &before, &after, &own)).await;
    say_whether_stored(&mut result, book.is_stored());
    Ok(result.into())
}

fn read_change(call: &Invocation) -> Result<DeviceChange, Failure> {
    let arguments = Arguments(&call.arguments);
    arguments.allow_only(&["device_id", "name", "aliases", "room", "reset"])?;
    let name = arguments.required("device_id")?;
    let reset = arguments.texts("reset")?;
    if let Some(other) = reset.iter().find(|field| !LABELS.contains(&field.as_str())) {
        return Err(bad_request(format!("reset takes {}, and not {}.", LABELS.join(", "), quoted(other))));
    }
    if reset.is_empty() && LABELS.iter().all(|field| arguments.get(field).is_none()) {
        return Err(bad_request("Nothing is changed. Give name, aliases or room, or list one in reset."));
    }
    let text = |field: &str| Ok::<_, Failure>(arguments.text(field)?.map(|text| text.trim().to_owned()));
    let aliases = arguments.get("aliases").map(|_| read_aliases(arguments)).transpose()?;
    let catalog = call.engine.catalog();
    Ok(DeviceChange {
        device_id: catalog.resolve(&name, &call.caller.scope.filter(&catalog))?.id.clone(),
        name: change_of("name", text("name")?, &reset)?,
        aliases: change_of("aliases", aliases, &reset)?,
        room: change_of("room", text("room")?, &reset)?,
    })
}

fn read_aliases(arguments: Arguments) -> Result<Vec<String>, Failure> {
    let mut aliases: Vec<String> =
        arguments.texts("aliases")?.iter().map(|it| it.trim().to_owned()).collect();
    let mut seen = HashSet::new();
    aliases.retain(|alias| seen.insert(alias.clone()));
    Ok(aliases)
}

fn change_of<T>(field: &str, given: Option<T>, reset: &[String]) -> Result<LabelChange<T>, Failure> {
    match (given, reset.iter().any(|it| it == field)) {
        (Some(_), true) => Err(bad_request(format!("Give {field} or reset it, but not both."))),
        (Some(value), false) => Ok(LabelChange::Set(value)),
        (None, true) => Ok(LabelChange::Reset),
        (None, false) => Ok(LabelChange::Keep),
    }
}

fn describe(id: &str, before: &Catalog, after: &Catalog, caller: &Caller) -> Value {
    let mut result = json!({ "success": true, "device_id": id });
    let Some(device) = after.get(id) else { return result };
    result["device_name"] = device.display_name().into();
    result["aliases"] = json!(device.aliases);
    result["room"] = json!(device.room);
    // A misheard room would otherwise pass unnoticed.
    if device.room.as_deref().is_some_and(|room| before.room_name(room).is_none()) {
        result["new_room"] = true.into();
    }
    let namesakes = namesakes(device, after, caller);
    if !namesakes.is_empty() {
        result["shares_name_with"] = namesakes.into();
    }
    result
}

fn namesakes<'a>(device: &Device, catalog: &'a Catalog, caller: &Caller) -> Vec<&'a str> {
    let visible = caller.scope.filter(catalog);
    let mut ids = Vec::new();
    for label in device.name.iter().chain(&device.aliases) {
        ids.extend(catalog.namesakes(device, label, &visible).into_iter().map(|other| other.id.as_str()));
    }
    ids.sort_unstable();
    ids.dedup();
    ids.truncate(MOST_NAMED);
    ids
}

//! A short view of the home for a model's prompt. It has no states, which would be stale and would spoil a prompt cache.

use std::collections::BTreeMap;

use harmony_home::{Access, Device, Values};
use rmcp::ErrorData;
use serde::Serialize;

use crate::{Invocation, Registry, listing::visible_devices, resources::add_json, tools::is_shown};

pub(crate) const URI: &str = "harmony://home/outline";
const MAX_BYTES: usize = 4096;
const SCENES_BYTES: usize = 768;
const NO_ROOM: &str = "(no room)";
const USUAL_PROPERTIES: [&str; 8] =
    ["brightness", "temperature", "mode", "position", "speed", "volume", "muted", "humidity"];

#[derive(Default, Serialize)]
struct Outline {
    /// Each device, or in a large home each kind with its count.
    rooms: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    zones: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scenes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
}

pub(crate) fn register(registry: &Registry) -> Result<(), String> {
    add_json(registry, URI, "outline", "Rooms, devices and scenes in at most 4 KiB, without states", read)
}

fn read(call: &Invocation) -> Result<String, ErrorData> {
    let catalog = call.engine.catalog();
    let devices = visible_devices(call);
    let mut outline = Outline::default();
    let shown = is_shown(&call.caller, &catalog);
    let scenes = call.engine.0.scenes.current();
    let scenes = scenes
        .iter()
        .filter(|(_, scene)| shown(scene))
        .map(|(name, scene)| with_aliases(name, &scene.aliases));
    let visible = call.caller.scope.filter(&catalog);
    let zones = catalog
        .places()
        .iter()
        .filter(|place| place.is_zone() && catalog.visible_place(&place.name, &visible).is_some());
    let is_whole = [
        fill(&mut outline.scenes, scenes, SCENES_BYTES),
        fill(&mut outline.zones, zones.map(|zone| with_aliases(&zone.name, &zone.aliases)), SCENES_BYTES / 2),
    ] == [true; 2];
    let incomplete = Some("There is more. Use a device's name as it was said, or get_all_devices.");
    outline.note = incomplete.filter(|_| !is_whole);

    let mut by_room: BTreeMap<String, Vec<&Device>> = BTreeMap::new();
    for device in &devices {
        let place = device.room.as_deref().and_then(|room| catalog.visible_place(room, &visible));
        let room =
            place.map_or_else(|| NO_ROOM.to_owned(), |place| with_aliases(&place.name, &place.aliases));
        by_room.entry(room).or_default().push(device);
    }
    outline.rooms = by_room
        .iter()
        .map(|(room, devices)| (room.clone(), devices.iter().map(|it| line(it)).collect()))
        .collect();
    if written(&outline).len() > MAX_BYTES {
        outline.note = incomplete;
        outline.rooms.clear();
        let mut bytes = written(&outline).len();
        for (room, devices) in by_room {
            let kinds = kinds(&devices);
            bytes += written(&(&room, &kinds)).len();
            if bytes > MAX_BYTES {
                break;
            }
            outline.rooms.insert(room, kinds);
        }
    }
    Ok(written(&outline))
}

fn written(data: &impl Serialize) -> String {
    serde_json::to_string(data).expect("it is plain data")
}

/// Says whether all of them fitted.
fn fill(list: &mut Vec<String>, items: impl Iterator<Item = String>, mut room: usize) -> bool {
    for item in items {
        let Some(left) = room.checked_sub(written(&item).len() + 1) else { return false };
        room = left;
        list.push(item);
    }
    true
}

fn with_aliases(name: &str, aliases: &[String]) -> String {
    if aliases.is_empty() { name.to_owned() } else { format!("{name} ({})", aliases.join(", ")) }
}

/// Such as `desk_lamp: light, 台灯 (desk lamp), has color`.
fn line(device: &Device) -> String {
    let mut parts = vec![device.kind.name().to_owned()];
    if device.name.is_some() || !device.aliases.is_empty() {
        parts.push(with_aliases(device.display_name(), &device.aliases));
    }
    let is_usual = |name: &str| USUAL_PROPERTIES.contains(&name) && !device.properties.contains_key(name);
    for property in device.properties().filter(|it| it.access == Access::Writable && !is_usual(it.name)) {
        parts.push(match property.values {
            Values::Choice(choices) => {
                format!("has {} {}", property.name, choices.iter().collect::<Vec<_>>().join("|"))
            }
            _ => format!("has {}", property.name),
        });
    }
    parts.extend(device.own_actions.iter().map(|action| format!("can {action}")));
    format!("{}: {}", device.id, parts.join(", "))
}

fn kinds(devices: &[&Device]) -> Vec<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for device in devices {
        *counts.entry(device.kind.name()).or_default() += 1;
    }
    counts.into_iter().map(|(kind, count)| format!("{count} {kind}")).collect()
}

//! `get_all_devices` with `status` or `battery_below`: a short answer to a question, without the scenes.

use std::sync::Arc;

use harmony_home::{Device, Failure, Fit, State, StateFilter};
use harmony_link::DeviceView;
use serde_json::{Value, json};

use super::paging::{Cursor, LISTS_BYTES, bytes_in_list, short_entry};
use crate::{Answer, Engine, listing::each_device};

/// What the ids in a note may take, so that an answer of a few devices stays under 1 KB.
const NAMED_BYTES: usize = 64;
/// Set aside for a note, whose ids may double when they are escaped.
const NOTE_BYTES: usize = 128 + 2 * NAMED_BYTES;

enum Finding {
    Fits(Value),
    Unknown,
    Differs { has_battery: bool },
}

/// `devices` are in order of id, and the page begins behind `after`.
pub(super) fn page(
    engine: &Engine,
    devices: &[&Arc<Device>],
    filter: &StateFilter,
    after: &str,
) -> Result<Answer, Failure> {
    let mut total = 0;
    let mut listed = Vec::new();
    let mut room_left = LISTS_BYTES - NOTE_BYTES;
    let mut last_listed = after;
    let mut has_more = false;
    let mut unknown = Vec::new();
    let mut is_any_battery = false;
    let findings = each_device(engine, devices, |hub, now, it| find(filter, it, &hub.device(now, &it.id)));
    for (device, finding) in devices.iter().zip(findings) {
        match finding {
            Finding::Differs { has_battery } => is_any_battery |= has_battery,
            Finding::Unknown => unknown.push(device.id.as_str()),
            Finding::Fits(entry) => {
                total += 1;
                if has_more || device.id.as_str() <= after {
                    continue;
                }
                let bytes = bytes_in_list(&entry);
                has_more = bytes > room_left && !listed.is_empty();
                if !has_more {
                    room_left = room_left.saturating_sub(bytes);
                    last_listed = &device.id;
                    listed.push(entry);
                }
            }
        }
    }
    if let Some(objection) = filter.objection_to_none().filter(|_| total == 0 && unknown.is_empty()) {
        return Err(objection);
    }

    let mut page = json!({ "success": true, "total": total, "devices": listed });
    if has_more {
        page["next_cursor"] = Cursor { device: last_listed, scene: None }.text().into();
    }
    if !unknown.is_empty() {
        page["not_known"] = unknown.len().into();
        page["note"] = note_on(&unknown, filter).into();
    } else if filter.asks_battery() && total == 0 && !is_any_battery {
        page["note"] = "None of these devices reports a battery.".into();
    }
    Ok(page.into())
}

fn find(filter: &StateFilter, device: &Device, view: &DeviceView) -> Finding {
    let nothing = State::new();
    let state = view.state.unwrap_or(&nothing);
    match filter.fit(device, view.online, state) {
        Fit::Differs => Finding::Differs { has_battery: filter.asks_battery() && device.has_battery(state) },
        Fit::Unknown => Finding::Unknown,
        Fit::Fits => {
            let mut reasons = state.clone();
            reasons.retain(|field, _| filter.rests_on(device, field));
            Finding::Fits(short_entry(device, view, reasons).into())
        }
    }
}

fn note_on(unknown: &[&str], filter: &StateFilter) -> String {
    let why = if filter.asks_status() { "Offline or not reported yet" } else { "No battery reading yet" };
    let mut named = Vec::new();
    let mut bytes = 0;
    for id in unknown {
        bytes += id.len() + ", ".len();
        if bytes > NAMED_BYTES {
            break;
        }
        named.push(*id);
    }
    let which = match unknown.len() - named.len() {
        0 => named.join(", "),
        1 if named.is_empty() => "1 device".to_owned(),
        all if named.is_empty() => format!("{all} devices"),
        rest => format!("{} and {rest} more", named.join(", ")),
    };
    format!("{why}, so not known: {which}.")
}

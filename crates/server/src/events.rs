//! What has lately changed or happened in the home, as a caller may see it.

use std::{sync::Arc, time::Duration};

use harmony_home::{Catalog, Device, State};
use harmony_hub::{rfc3339_millis, wall_time};
use harmony_link::{Happening, Hub, Id, Millis, What};
use rmcp::ErrorData;
use serde::Serialize;

use crate::{
    Caller, Engine, Invocation, Registry,
    resources::{add_json, not_found},
};

pub(crate) const EVENTS_URI: &str = "harmony://events";
const LATER_TEMPLATE: &str = "harmony://events/{after}";
/// The key in a notification's `_meta` that has the page.
pub(crate) const EVENTS_META: &str = "harmony-mcp/events";
const PAGE_BYTES: usize = 16 << 10;
const MOST_OF_ONE_DEVICE: usize = 8;

#[derive(Default, Serialize)]
pub(crate) struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    number: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_id: Option<String>,
    /// The fields that changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gap: Option<Gap>,
}

#[derive(Default, Serialize)]
struct Gap {
    #[serde(skip_serializing_if = "Option::is_none")]
    board_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lost: Option<u64>,
}

/// Oldest first.
#[derive(Serialize)]
pub(crate) struct Page {
    /// The URI that this page answers. One that is not the last page's `next` shows a lost notification.
    pub from: String,
    pub events: Vec<Entry>,
    pub next: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub more: bool,
    #[serde(skip)]
    pub last: u64,
}

pub(crate) fn register(registry: &Registry) -> Result<(), String> {
    let about =
        "The latest changes and events, such as presses, in order. Its next is the URI of what follows";
    add_json(registry, EVENTS_URI, "events", about, latest)?;
    add_json(registry, LATER_TEMPLATE, "later_events", "The changes and events after an earlier page", later)
}

fn latest(call: &Invocation) -> Result<String, ErrorData> {
    let catalog = call.engine.catalog();
    let reader = Reader::new(&call.engine, &call.caller, &catalog, 0);
    let mut after = reader.happenings.first().map_or(reader.last, |oldest| oldest.number - 1);
    let mut bytes = 0;
    for happening in reader.happenings.iter().rev() {
        let size = reader.entry(happening).map_or(0, |entry| bytes_of(&entry));
        if bytes > 0 && bytes + size > PAGE_BYTES {
            after = happening.number;
            break;
        }
        bytes += size;
    }
    Ok(text_of(&reader.page(after)))
}

fn later(call: &Invocation) -> Result<String, ErrorData> {
    let place = call.arguments["after"].as_str().unwrap_or_default();
    let parts = place.split_once('-').and_then(|(run, number)| Some((run, number.parse().ok()?)));
    let (run, after) = parts.ok_or_else(|| not_found(&LATER_TEMPLATE.replace("{after}", place)))?;
    if run == call.engine.0.run.to_string() {
        return Ok(text_of(&page_after(&call.engine, &call.caller, after)));
    }
    // The hub has restarted, and nobody knows what happened meanwhile.
    let mut page = page_after(&call.engine, &call.caller, 0);
    page.from = LATER_TEMPLATE.replace("{after}", place);
    page.events.insert(0, Entry { gap: Some(Gap::default()), ..Entry::default() });
    Ok(text_of(&page))
}

pub(crate) fn page_after(engine: &Engine, caller: &Caller, after: u64) -> Page {
    Reader::new(engine, caller, &engine.catalog(), after).page(after)
}

/// The device's last few events, oldest first, of those that the hub still holds.
pub(crate) fn recent_events_of(hub: &Hub, now: Millis, device: &Device) -> Vec<Entry> {
    let mut recent = Vec::new();
    for happening in hub.happenings_after(0) {
        if let What::Event { device_id, name } = &happening.what
            && **device_id == device.id
        {
            recent.push((happening, name));
        }
    }
    let latest = &recent[recent.len().saturating_sub(MOST_OF_ONE_DEVICE)..];
    latest
        .iter()
        .map(|(happening, name)| Entry { event: Some((*name).clone()), ..dated(happening, now) })
        .collect()
}

fn dated(happening: &Happening, now: Millis) -> Entry {
    let age = Duration::from_millis(now.saturating_sub(happening.at));
    let time = wall_time().checked_sub(age).filter(|time| *time >= std::time::UNIX_EPOCH).map(rfc3339_millis);
    Entry { number: Some(happening.number), time, ..Entry::default() }
}

/// A copy of the ring's end, so that the link's lock is held only to take it.
struct Reader<'a> {
    run: Id,
    catalog: &'a Catalog,
    visible: Box<dyn Fn(&Device) -> bool + 'a>,
    sees_whole_home: bool,
    happenings: Vec<Arc<Happening>>,
    last: u64,
    now: Millis,
}

impl<'a> Reader<'a> {
    fn new(engine: &Engine, caller: &'a Caller, catalog: &'a Catalog, after: u64) -> Self {
        let visible = Box::new(caller.scope.filter(catalog));
        engine.hub(|hub, now| Self {
            run: engine.0.run,
            catalog,
            visible,
            sees_whole_home: caller.scope.is_whole_home(),
            happenings: hub.happenings_after(after).cloned().collect(),
            last: hub.last_happening(),
            now,
        })
    }

    fn page(&self, after: u64) -> Page {
        let unread = &self.happenings[self.happenings.partition_point(|it| it.number <= after)..];
        let mut events = Vec::new();
        if let Some(lost) = unread.first().map(|first| first.number - after - 1).filter(|lost| *lost > 0) {
            events.push(Entry { gap: Some(self.gap(None, Some(lost))), ..Entry::default() });
        }
        let mut last = self.last;
        let mut bytes = 0;
        for happening in unread {
            let Some(entry) = self.entry(happening) else { continue };
            let size = bytes_of(&entry);
            if bytes > 0 && bytes + size > PAGE_BYTES {
                last = happening.number - 1;
                break;
            }
            bytes += size;
            events.push(entry);
        }
        Page { from: self.uri_after(after), events, next: self.uri_after(last), more: last < self.last, last }
    }

    fn uri_after(&self, number: u64) -> String {
        format!("{EVENTS_URI}/{}-{number}", self.run)
    }

    /// `None` for what the caller may not see, and for a change of nothing but settings.
    fn entry(&self, happening: &Happening) -> Option<Entry> {
        let mut entry = dated(happening, self.now);
        match &happening.what {
            What::State { device_id, .. } | What::Event { device_id, .. } if !self.shows(device_id) => {
                return None;
            }
            What::State { device_id, changed } => {
                let device = self.catalog.get(device_id);
                let mut state = changed.clone();
                state.retain(|field, _| !device.is_some_and(|device| device.is_configuration(field)));
                if state.is_empty() {
                    return None;
                }
                entry.device_id = Some(device_id.to_string());
                entry.state = Some(state);
            }
            What::Event { device_id, name } => {
                entry.device_id = Some(device_id.to_string());
                entry.event = Some(name.clone());
            }
            What::Gap { board_id, lost } => entry.gap = Some(self.gap(Some(board_id), *lost)),
        }
        Some(entry)
    }

    /// Of a device that has gone, only a caller of the whole home hears.
    fn shows(&self, device_id: &str) -> bool {
        self.catalog
            .get(device_id)
            .map_or(self.sees_whole_home, |device| !device.is_setting && (self.visible)(device))
    }

    /// A limited token learns that something is missing, and nothing of the rest of the home.
    fn gap(&self, board_id: Option<&String>, lost: Option<u64>) -> Gap {
        if self.sees_whole_home { Gap { board_id: board_id.cloned(), lost } } else { Gap::default() }
    }
}

fn bytes_of(entry: &Entry) -> usize {
    text_of(entry).len() + 1
}

fn text_of(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("events are plain data")
}

//! `get_history`.

use std::sync::Arc;

use harmony_home::{At, Catalog, Code, Device, Failure, TimeOfDay, quoted};
use harmony_hub::time::{HistoryEntry, HistoryPage, HistoryQuery, Recorded};
use harmony_routines::{Calendar, Millis};
use jiff::civil::Date;
use serde_json::{Value, json};

use super::{
    Arguments,
    arguments::bad_request,
    paging::{LISTS_BYTES, bytes_in_list},
};
use crate::{Answer, Invocation};

const CURSOR_PREFIX: &str = "before:";
const DAY: Millis = 86_400_000;

pub(super) fn get_history(call: &Invocation) -> Result<Answer, Failure> {
    let time = &call.engine.0.time.keeper;
    let calendar = &*time.routines.calendar();
    let catalog = call.engine.catalog();
    let query = read_query(call, &catalog, calendar, time.routines.clock().now().wall)?;
    let page = time.history.read(&query).map_err(|error| {
        Failure::new(
            Code::DeviceError,
            format!("The history cannot be read: {error}. Tell the person to check the hub's disk."),
        )
    })?;
    if page.is_off {
        return Err(bad_request("This hub keeps no history: its home file has history.days 0."));
    }
    let mut entries = Vec::new();
    let mut bytes = 0;
    let mut next = page.next;
    let mut last_key = None;
    for entry in &page.entries {
        if let Some(shown) = as_json(entry, call, &catalog, calendar) {
            bytes += bytes_in_list(&shown);
            if bytes > LISTS_BYTES && last_key.is_some() {
                next = last_key;
                break;
            }
            entries.push(shown);
        }
        last_key = entry.key.or(last_key);
    }
    let mut result = json!({ "success": true, "entries": entries, "now": calendar.written(page.now) });
    if let Some(key) = next {
        result["next_cursor"] = format!("{CURSOR_PREFIX}{key}").into();
    }
    add_caveats(&mut result, &page, calendar);
    Ok(result.into())
}

fn read_query(
    call: &Invocation,
    catalog: &Catalog,
    calendar: &Calendar,
    now: Millis,
) -> Result<HistoryQuery, Failure> {
    let arguments = Arguments(&call.arguments);
    arguments.allow_only(&["device_id", "room", "since", "until", "cursor"])?;
    let visible = call.caller.scope.filter(catalog);
    let is_narrowed = arguments.get("room").is_some() || !call.caller.scope.is_whole_home();
    let mut devices = if is_narrowed { Some(arguments.filtered(catalog, &visible)?) } else { None };
    if let Some(name) = arguments.text("device_id")? {
        let device = catalog.resolve(&name, &visible)?;
        if arguments.get("room").is_some() && !devices.iter().flatten().any(|it| it.id == device.id) {
            return Err(bad_request(format!("{} is not in that room. Give one or the other.", device.id)));
        }
        devices = Some(vec![device]);
    }
    let ids = |devices: Vec<&Arc<Device>>| catalog.every_id_of(devices.into_iter().map(AsRef::as_ref));
    let until = read_time(arguments, "until", calendar, now, now)?;
    // "From 22:00 to 06:00" is one night.
    let since = read_time(arguments, "since", calendar, until.unwrap_or(now).min(now), now)?;
    if since.zip(until).is_some_and(|(since, until)| since > until) {
        return Err(Failure::new(Code::BadValue, "since is later than until. Swap them."));
    }
    let before = arguments.text("cursor")?.map(|text| {
        let key = text.strip_prefix(CURSOR_PREFIX).and_then(|key| key.parse().ok());
        key.ok_or_else(|| bad_request("Send a next_cursor unchanged, or no cursor."))
    });
    Ok(HistoryQuery { devices: devices.map(ids), since, until, before: before.transpose()? })
}

/// A time of day is the last one up to `latest`. A date alone is the whole of that day.
fn read_time(
    arguments: Arguments,
    name: &str,
    calendar: &Calendar,
    latest: Millis,
    now: Millis,
) -> Result<Option<Millis>, Failure> {
    let Some(text) = arguments.text(name)? else { return Ok(None) };
    let today = calendar.local(now).date();
    let instant = match At::read(&with_date(&text, today), None) {
        Ok(at @ At::Next(TimeOfDay::Clock(time))) => {
            let day = calendar.next_day(at, 0, latest).and_then(|day| day.yesterday().ok());
            day.and_then(|day| calendar.instant(At::Date(day.to_datetime(time), None)))
        }
        Ok(at) => calendar.instant(at),
        Err(_) => with_date(&text, today).trim().parse::<Date>().ok().and_then(|day| {
            let start = calendar.instant(At::Date(day.into(), None))?;
            let next = day.tomorrow().ok().and_then(|day| calendar.instant(At::Date(day.into(), None)));
            Some(if name == "until" { next.unwrap_or(start + DAY) - 1 } else { start })
        }),
    };
    instant.map(Some).ok_or_else(|| {
        let now = calendar.written(latest / 1000 * 1000);
        let error = format!(
            "{name} needs a time such as {now}, or 22:00 for the last one, but got {}.",
            quoted(&text)
        );
        Failure::new(Code::BadValue, error)
    })
}

/// Spells out the date in "yesterday 22:00".
fn with_date(text: &str, today: Date) -> String {
    let text = text.trim().to_lowercase();
    let yesterday = today.yesterday().unwrap_or(today);
    for (word, day) in [("today", today), ("今天", today), ("yesterday", yesterday), ("昨天", yesterday)]
    {
        if let Some(time) = text.strip_prefix(word) {
            return format!("{day} {}", time.trim());
        }
    }
    text
}

/// `None` for a change of nothing but settings.
fn as_json(entry: &HistoryEntry, call: &Invocation, catalog: &Catalog, calendar: &Calendar) -> Option<Value> {
    let device = entry.device_id.as_deref().and_then(|id| catalog.get(id));
    let mut shown = json!({ "time": calendar.written(entry.time) });
    match &entry.what {
        Recorded::State { changed, by } => {
            let mut state = changed.clone();
            state.retain(|field, _| {
                !device.is_some_and(|device| device.is_setting || device.is_configuration(field))
            });
            shown["state"] = Some(state).filter(|state| !state.is_empty())?.into();
            if let Some(by) = by {
                shown["by"] = by.as_str().into();
            }
        }
        Recorded::Event(name) => shown["event"] = name.as_str().into(),
        Recorded::Gap(gap) => {
            shown["gap"] = json!({ "cause": gap.cause });
            for (field, time) in [("from", gap.from), ("to", gap.to)] {
                if let Some(time) = time {
                    shown["gap"][field] = calendar.written(time).into();
                }
            }
            if let Some(board_id) = gap.board_id.as_deref().filter(|_| call.caller.scope.is_whole_home()) {
                shown["gap"]["board_id"] = board_id.into();
            }
        }
    }
    if let Some(id) = device.map(|device| &device.id).or(entry.device_id.as_ref()) {
        shown["device_id"] = id.as_str().into();
    }
    if entry.is_time_unsure {
        shown["time_unsure"] = true.into();
    }
    Some(shown)
}

fn add_caveats(result: &mut Value, page: &HistoryPage, calendar: &Calendar) {
    let mut notes = Vec::new();
    if !page.is_stored {
        notes.push("The hub has no data folder, so its history began when it started.".to_owned());
    }
    if let Some(time) = page.recorded_elsewhere_until {
        notes.push(format!(
            "Another hub records this history, and has stored it up to {}.",
            calendar.written(time)
        ));
    }
    if page.more_gaps > 0 {
        notes.push(format!("{} more devices were offline than are listed.", page.more_gaps));
    }
    if !notes.is_empty() {
        result["note"] = notes.join(" ").into();
    }
    if let Some(error) = &page.trouble {
        result["warning"] = format!("History is not being recorded: {error}.").into();
    }
}

//! Finding entries, newest first, with every gap that touches the time that is asked about.

use std::collections::HashSet;

use harmony_home::State;
use harmony_routines::Millis;
use rusqlite::{Connection, Row};
use serde::{Deserialize, Serialize};

use super::writer::{BEGINS, DAY, KEY_BITS, WATCHED_UNTIL, Writer};
use crate::{StoreError, time::database::meta};

const MOST_ENTRIES: usize = 256;
/// Up to this many devices are each looked up. For more, the entries are gone through, but only so many for a page.
const FEW_DEVICES: usize = 32;
const MOST_PASSED_OVER: usize = 20_000;
const MOST_OPEN_GAPS: usize = 32;
const COLUMNS: &str = "key, device, body, since, unsure";

pub struct HistoryQuery {
    /// `None` is the whole home.
    pub devices: Option<HashSet<String>>,
    pub since: Option<Millis>,
    pub until: Option<Millis>,
    /// The `key` of the last entry that has been seen.
    pub before: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GapCause {
    HubDown,
    /// The device could not be heard.
    Offline,
    /// Some changes or events did not reach the store.
    Lost,
    /// It is before the history begins.
    NotKept,
}

pub struct Gap {
    pub cause: GapCause,
    /// Absent where it has no beginning, and where it has not ended.
    pub from: Option<Millis>,
    pub to: Option<Millis>,
    pub board_id: Option<String>,
}

pub enum Recorded {
    State { changed: State, by: Option<String> },
    Event(String),
    Gap(Gap),
}

pub struct HistoryEntry {
    /// Absent for a gap that is told on the first page or the last, wherever that ends.
    pub key: Option<i64>,
    pub time: Millis,
    pub is_time_unsure: bool,
    pub device_id: Option<String>,
    pub what: Recorded,
}

#[derive(Default)]
pub struct HistoryPage {
    pub entries: Vec<HistoryEntry>,
    /// Where to go on, if there may be more.
    pub next: Option<i64>,
    /// How many more devices than are listed were not being heard at the end of that time.
    pub more_gaps: usize,
    pub now: Millis,
    pub is_stored: bool,
    pub is_off: bool,
    /// Another hub records, and has stored everything up to this time.
    pub recorded_elsewhere_until: Option<Millis>,
    pub trouble: Option<StoreError>,
}

#[derive(Deserialize)]
struct Body {
    state: Option<State>,
    event: Option<String>,
    by: Option<String>,
    gap: Option<GapCause>,
    board_id: Option<String>,
}

impl HistoryEntry {
    fn gap(
        time: Millis,
        device_id: Option<String>,
        cause: GapCause,
        from: Option<Millis>,
        to: Option<Millis>,
    ) -> Self {
        let what = Recorded::Gap(Gap { cause, from, to, board_id: None });
        Self { key: None, time, is_time_unsure: false, device_id, what }
    }

    fn of(row: &Row) -> rusqlite::Result<Self> {
        let (key, device, body, since, is_time_unsure): (i64, String, String, Option<Millis>, bool) =
            row.try_into()?;
        let time = key >> KEY_BITS;
        let what = match serde_json::from_str(&body) {
            Ok(Body { state: Some(changed), by, .. }) => Recorded::State { changed, by },
            Ok(Body { event: Some(name), .. }) => Recorded::Event(name),
            Ok(Body { gap: Some(cause), board_id, .. }) => {
                Recorded::Gap(Gap { cause, from: since, to: Some(time), board_id })
            }
            _ => {
                Recorded::Gap(Gap { cause: GapCause::Lost, from: Some(time), to: Some(time), board_id: None })
            }
        };
        Ok(Self {
            key: Some(key),
            time,
            is_time_unsure,
            device_id: Some(device).filter(|id| !id.is_empty()),
            what,
        })
    }
}

impl HistoryQuery {
    fn wants(&self, device: &str) -> bool {
        device.is_empty() || self.devices.as_ref().is_none_or(|devices| devices.contains(device))
    }
}

impl Writer {
    pub fn read(&mut self, query: &HistoryQuery) -> Result<HistoryPage, StoreError> {
        let (now, is_unsure) = self.now();
        let mut page = HistoryPage {
            now,
            is_stored: self.is_stored,
            trouble: self.trouble.clone(),
            ..HistoryPage::default()
        };
        if self.limits.days == 0 {
            return Ok(HistoryPage { is_off: true, ..page });
        }
        let too_old = if is_unsure { 0 } else { now - Millis::from(self.limits.days) * DAY };
        let is_keeper = self.is_keeper();
        self.database.with(|connection| {
            let snapshot = connection.transaction()?;
            let watched_until = meta(&snapshot, WATCHED_UNTIL)?;
            let begins = meta(&snapshot, BEGINS)?.unwrap_or(now).max(too_old);
            let is_to_now = query.until.is_none_or(|until| Some(until) > watched_until);
            page.recorded_elsewhere_until = watched_until.filter(|_| !is_keeper && is_to_now);
            if query.before.is_none() {
                if page.trouble.is_some() && is_to_now {
                    page.entries.push(HistoryEntry::gap(now, None, GapCause::Lost, watched_until, None));
                }
                add_open_gaps(&snapshot, query, &mut page)?;
            }
            add_entries(&snapshot, query, too_old, &mut page)?;
            let reaches_back = query.since.or(query.until).is_some_and(|time| time < begins);
            if page.next.is_none() && reaches_back {
                page.entries.push(HistoryEntry::gap(begins, None, GapCause::NotKept, None, Some(begins)));
            }
            Ok(page)
        })
    }
}

/// The gaps that began within the time that is asked about, or before it, and reach past its end.
fn add_open_gaps(
    connection: &Connection,
    query: &HistoryQuery,
    page: &mut HistoryPage,
) -> rusqlite::Result<()> {
    let mut gaps = Vec::new();
    let mut away = connection.prepare_cached("SELECT device, since FROM away WHERE since <= ?")?;
    for row in
        away.query_map([query.until.unwrap_or(Millis::MAX)], |row| <(String, Millis)>::try_from(row))?
    {
        let (device, since) = row?;
        if query.wants(&device) {
            gaps.push(HistoryEntry::gap(page.now, Some(device), GapCause::Offline, Some(since), None));
        }
    }
    if let Some(until) = query.until {
        let sql = format!(
            "SELECT {COLUMNS} FROM entries INDEXED BY gaps WHERE since IS NOT NULL AND key >= ? AND since <= ? ORDER BY key DESC"
        );
        for entry in
            connection.prepare_cached(&sql)?.query_map(((until + 1) << KEY_BITS, until), HistoryEntry::of)?
        {
            let entry = entry?;
            if query.wants(entry.device_id.as_deref().unwrap_or_default()) {
                gaps.push(HistoryEntry { key: None, ..entry });
            }
        }
    }
    page.more_gaps = gaps.iter().filter(|gap| gap.device_id.is_some()).count().saturating_sub(MOST_OPEN_GAPS);
    let mut of_devices = 0;
    gaps.retain(|gap| {
        of_devices += usize::from(gap.device_id.is_some());
        gap.device_id.is_none() || of_devices <= MOST_OPEN_GAPS
    });
    page.entries.append(&mut gaps);
    Ok(())
}

fn add_entries(
    connection: &Connection,
    query: &HistoryQuery,
    too_old: Millis,
    page: &mut HistoryPage,
) -> rusqlite::Result<()> {
    let from = query.since.unwrap_or(too_old).max(too_old) << KEY_BITS;
    let before = query
        .until
        .map(|until| (until + 1) << KEY_BITS)
        .into_iter()
        .chain(query.before)
        .min()
        .unwrap_or(i64::MAX);
    let mut keys = Vec::new();
    match query.devices.as_ref().filter(|devices| devices.len() <= FEW_DEVICES) {
        Some(devices) => {
            let sql =
                "SELECT key FROM entries WHERE device = ? AND key >= ? AND key < ? ORDER BY key DESC LIMIT ?";
            let mut select = connection.prepare_cached(sql)?;
            for device in devices.iter().map(String::as_str).chain([""]) {
                for key in select
                    .query_map((device, from, before, MOST_ENTRIES as i64 + 1), |row| row.get::<_, i64>(0))?
                {
                    keys.push(key?);
                }
            }
            keys.sort_unstable_by(|a, b| b.cmp(a));
        }
        None => {
            let sql = "SELECT key, device FROM entries WHERE key >= ? AND key < ? ORDER BY key DESC";
            let mut select = connection.prepare_cached(sql)?;
            let rows = select
                .query_map((from, before), |row| Ok((row.get(0)?, query.wants(row.get_ref(1)?.as_str()?))))?;
            for (seen, row) in rows.enumerate() {
                let (key, is_wanted) = row?;
                keys.extend(is_wanted.then_some(key));
                if keys.len() > MOST_ENTRIES || seen == MOST_PASSED_OVER {
                    page.next = Some(key);
                    break;
                }
            }
        }
    }
    if keys.len() > MOST_ENTRIES {
        keys.truncate(MOST_ENTRIES);
        page.next = keys.last().copied();
    }
    let mut select = connection.prepare_cached(&format!("SELECT {COLUMNS} FROM entries WHERE key = ?"))?;
    for key in keys {
        page.entries.push(select.query_row([key], HistoryEntry::of)?);
    }
    Ok(())
}

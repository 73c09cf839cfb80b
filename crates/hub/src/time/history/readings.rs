//! Each real device's last state and when it was reported, so that they outlive a restart.

use std::collections::{HashMap, HashSet};

use harmony_home::{Catalog, Device, State};
use harmony_link::{Link, Remembered};
use harmony_routines::{EARLIEST_BELIEVED, Millis};
use rusqlite::Connection;

use super::Writer;
use crate::time::database::json;

/// How many devices are looked at each time that the link's lock is taken.
const AT_A_TIME: usize = 32;

impl Writer {
    /// Hands the stored readings to the link.
    pub fn recall_readings(&mut self) {
        if !self.database.exists() || self.limits.days == 0 {
            return;
        }
        let rows = self.database.with(|connection| {
            let mut select = connection.prepare("SELECT device, state, time FROM readings")?;
            select
                .query_map([], |row| row.try_into())?
                .collect::<Result<Vec<(String, String, Option<Millis>)>, _>>()
        });
        let wall = self.clocks.now().wall;
        let link_began = wall - self.link.now() as Millis;
        let mut states = HashMap::new();
        for (device, state, time) in self.note(rows).unwrap_or_default() {
            let time = time.filter(|time| wall >= EARLIEST_BELIEVED.max(*time));
            let age_at_start = time.map(|time| (link_began - time).max(0) as u64);
            if let Ok(state) = serde_json::from_str(&state) {
                states.insert(device, Remembered { state, age_at_start });
            }
        }
        self.link.remember(states);
    }
}

/// Of those devices, or of all. `offset` leads from the link's clock to the time of day, if that is known.
pub(super) fn store(
    connection: &Connection,
    link: &Link,
    catalog: &Catalog,
    only: Option<&HashSet<&str>>,
    offset: Option<Millis>,
) -> rusqlite::Result<()> {
    let mut devices: Vec<&Device> = match only {
        Some(ids) => ids.iter().filter_map(|id| catalog.get(id)).map(AsRef::as_ref).collect(),
        None => catalog.devices().iter().map(AsRef::as_ref).collect(),
    };
    // A virtual device starts afresh with its hub.
    devices.retain(|device| !device.is_virtual);
    // A row that would say the same is not written, which spares its page.
    let sql = "INSERT INTO readings VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET state = ?2, time = ?3
        WHERE state != ?2 OR (?3 IS NOT NULL AND abs(?3 - ifnull(time, 0)) > 100)";
    let mut insert = connection.prepare_cached(sql)?;
    for some in devices.chunks(AT_A_TIME) {
        for (id, state, reported_at) in link.read(|hub, now| reported(hub, now, some)).unwrap_or_default() {
            insert.execute((id, json(&state), offset.zip(reported_at).map(|(offset, at)| offset + at)))?;
        }
    }
    Ok(())
}

fn reported<'a>(
    hub: &harmony_link::Hub,
    now: harmony_link::Millis,
    devices: &[&'a Device],
) -> Vec<(&'a str, State, Option<Millis>)> {
    let mut states = Vec::new();
    for device in devices {
        let view = hub.device(now, &device.id);
        if let Some(state) = view.state.filter(|_| !view.is_remembered) {
            states.push((
                device.id.as_str(),
                state.clone(),
                view.age_ms.map(|age| now as Millis - age as Millis),
            ));
        }
    }
    states
}

/// Drops the old readings of devices that have left the home.
pub(super) fn prune(connection: &Connection, catalog: &Catalog, before: Millis) -> rusqlite::Result<()> {
    let mut select = connection.prepare("SELECT device FROM readings WHERE ifnull(time, 0) < ?")?;
    let old: Vec<String> = select.query_map([before], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for device in old.iter().filter(|id| catalog.get(id).is_none()) {
        connection.execute("DELETE FROM readings WHERE device = ?", [device])?;
    }
    Ok(())
}

//! A hub's data folder: slow, fallible, and all that it remembers across a restart.

use std::{collections::BTreeMap, time::Duration};

use harmony_hub::{Dispatcher, KEYS_KEPT_FOR, KeyRecord, WriteId};
use harmony_sim::Place;

use super::{Input, Moment, World};
use crate::ms;

#[derive(Default)]
pub(super) struct Disk {
    /// The last record of each key, and when it was written.
    records: BTreeMap<String, (Duration, KeyRecord)>,
    /// Writes land in the order they were made.
    busy_until: Duration,
}

impl Disk {
    /// For an app whose clock starts now.
    pub fn restore(&mut self, now: Duration, dispatcher: &mut Dispatcher) {
        self.busy_until = now;
        self.records.retain(|_, (at, _)| now < *at + ms(KEYS_KEPT_FOR));
        let mut records: Vec<&(Duration, KeyRecord)> = self.records.values().collect();
        records.sort_by_key(|(at, _)| *at);
        for (at, record) in records {
            dispatcher.restore(record.clone(), (*at + ms(KEYS_KEPT_FOR) - now).as_millis() as u64);
        }
    }
}

impl World {
    pub(super) fn begin_write(&mut self, hub: Place, write: WriteId, record: KeyRecord) {
        let earliest_end = self.now + self.up_to(self.quirks.disk_delay);
        let disk = &mut self.boards[hub].disk;
        disk.busy_until = disk.busy_until.max(earliest_end);
        let delay = disk.busy_until - self.now;
        self.send(hub, delay, Input::Write(write, record));
    }

    pub(super) fn end_write(&mut self, hub: Place, write: WriteId, record: KeyRecord) {
        if self.crashes(hub, Moment::BeforeAWriteLands) {
            return;
        }
        let has_failed = self.chance(self.quirks.disk_failure);
        // A write that fails may have landed all the same.
        if !has_failed || self.rng.bool() {
            self.boards[hub].disk.records.insert(record.key_text().to_owned(), (self.now, record));
        }
        if let Some(app) = &mut self.boards[hub].app {
            app.service.dispatcher.stored(app.clock(self.now), write, !has_failed);
        }
    }
}

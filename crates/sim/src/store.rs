//! One board's copy of the distributed KV store, of the single-version type.

use std::{collections::BTreeMap, ops::Bound, sync::Arc};

use harmony_link::Row;

use crate::{Place, PlatformError};

const MAX_KEY_BYTES: usize = 1024;
const MAX_VALUE_BYTES: usize = 4_194_303;

/// A key with its value, or with none for a tombstone.
pub(crate) type Record = (Arc<str>, Option<Arc<str>>);

#[derive(Debug)]
struct Entry {
    value: Option<Arc<str>>,
    origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Origin {
    Local { stamp: u64 },
    Peer(Place),
}

#[derive(Debug, Default)]
pub struct Store {
    entries: BTreeMap<Arc<str>, Entry>,
    /// The keys written here, by the stamp of their last write.
    written: BTreeMap<u64, Arc<str>>,
    last_stamp: u64,
    /// How far each peer has been sent, for each query.
    watermarks: BTreeMap<(Place, Option<&'static str>), u64>,
}

impl Store {
    pub fn put(&mut self, key: &str, value: Arc<str>) -> Result<(), PlatformError> {
        let key = key.trim();
        let value = value.split_once('\0').map_or_else(|| value.clone(), |(kept, _)| kept.into());
        if !(1..=MAX_KEY_BYTES).contains(&key.len()) || value.len() > MAX_VALUE_BYTES {
            return Err(PlatformError::BadSize);
        }
        self.write(key.into(), Some(value));
        Ok(())
    }

    pub fn delete(&mut self, key: &str) {
        self.write(key.into(), None);
    }

    fn write(&mut self, key: Arc<str>, value: Option<Arc<str>>) {
        self.last_stamp += 1;
        self.written.insert(self.last_stamp, key.clone());
        self.replace(key, Entry { value, origin: Origin::Local { stamp: self.last_stamp } });
    }

    fn replace(&mut self, key: Arc<str>, entry: Entry) {
        if let Some(Entry { origin: Origin::Local { stamp }, .. }) = self.entries.insert(key, entry) {
            self.written.remove(&stamp);
        }
    }

    pub fn get(&self, key: &str) -> Option<Row> {
        let (key, entry) = self.entries.get_key_value(key)?;
        Some(Row { key: key.clone(), value: entry.value.clone()? })
    }

    pub fn scan(&self, prefix: &str) -> Result<Vec<Row>, PlatformError> {
        if prefix.is_empty() {
            return Err(PlatformError::EmptyPrefix);
        }
        let matching = self
            .entries
            .range::<str, _>((Bound::Included(prefix), Bound::Unbounded))
            .take_while(|(key, _)| key.starts_with(prefix));
        Ok(matching
            .filter_map(|(key, entry)| Some(Row { key: key.clone(), value: entry.value.clone()? }))
            .collect())
    }

    /// Live keys and tombstones together, and the tombstones alone.
    pub fn size(&self) -> (usize, usize) {
        (self.entries.len(), self.entries.values().filter(|entry| entry.value.is_none()).count())
    }

    /// What a push to `peer` carries, oldest first, and the watermark that its delivery sets.
    pub(crate) fn outgoing(&self, peer: Place, prefix: Option<&'static str>) -> (Vec<Record>, u64) {
        let watermark = self.watermarks.get(&(peer, prefix)).copied().unwrap_or(0);
        let records = self
            .written
            .range(watermark + 1..)
            .map(|(_, key)| (key.clone(), self.entries[key].value.clone()));
        let carried = records.filter(|(key, value)| value.is_none() || key.starts_with(prefix.unwrap_or("")));
        (carried.collect(), self.last_stamp)
    }

    pub(crate) fn mark_delivered(&mut self, peer: Place, prefix: Option<&'static str>, up_to: u64) {
        let watermark = self.watermarks.entry((peer, prefix)).or_default();
        *watermark = up_to.max(*watermark);
    }

    pub(crate) fn forget_watermarks(&mut self, peer: Place) {
        self.watermarks.retain(|(to, _), _| *to != peer);
    }

    /// A key's writer always overwrites it, even with an older row that was overtaken.
    pub(crate) fn receive(&mut self, from: Place, records: &[Record]) -> Vec<Row> {
        for (key, value) in records {
            self.replace(key.clone(), Entry { value: value.clone(), origin: Origin::Peer(from) });
        }
        records
            .iter()
            .filter_map(|(key, value)| Some(Row { key: key.clone(), value: value.clone()? }))
            .collect()
    }

    /// Overwrites the rows that came from peers.
    pub(crate) fn damage(&mut self, mut damaged: impl FnMut(&str) -> Arc<str>) -> Vec<Row> {
        let mut rows = Vec::new();
        for (key, entry) in &mut self.entries {
            if let Entry { value: Some(value), origin: Origin::Peer(_) } = entry {
                *value = damaged(value);
                rows.push(Row { key: key.clone(), value: value.clone() });
            }
        }
        rows
    }
}

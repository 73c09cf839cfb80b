//! `routines.db`: a batch lands whole or not at all, and a power cut may take the latest that did not have to last.

use std::collections::BTreeMap;

use harmony_routines::{FiringId, Millis};

use crate::year::checker::Mark;

#[derive(Default)]
pub(super) struct Batch {
    /// Each routine's record as JSON, or `None` to forget it.
    pub records: Vec<(usize, Option<String>)>,
    pub begins: Vec<FiringId>,
    pub must_last: bool,
    pub believed_time: Option<Millis>,
    pub mark: Mark,
}

#[derive(Default)]
pub(super) struct Disk {
    records: BTreeMap<usize, String>,
    pub believed_time: Option<Millis>,
    /// The mark of the last batch in `records`.
    pub lasting: Mark,
    /// Batches that only a kill is sure to leave.
    cached: Vec<Batch>,
}

impl Disk {
    pub fn write(&mut self, batch: &mut Batch) {
        let records = std::mem::take(&mut batch.records);
        self.cached.push(Batch { records, mark: batch.mark, ..Batch::default() });
        if batch.must_last {
            self.sync(batch.believed_time);
        }
    }

    pub fn insert(&mut self, routine: usize, record: String, believed_time: Option<Millis>) {
        self.sync(believed_time);
        self.records.insert(routine, record);
    }

    fn sync(&mut self, believed_time: Option<Millis>) {
        self.believed_time = believed_time.or(self.believed_time);
        for batch in self.cached.drain(..) {
            self.lasting = batch.mark;
            apply(&mut self.records, batch.records);
        }
    }

    pub fn written(&self) -> Mark {
        self.cached.last().map_or(self.lasting, |batch| batch.mark)
    }

    pub fn cut_power(&mut self, rng: &mut fastrand::Rng) {
        self.cached.truncate(rng.usize(..=self.cached.len()));
        self.sync(None);
    }

    pub fn read(&self) -> BTreeMap<usize, String> {
        let mut records = self.records.clone();
        for batch in &self.cached {
            apply(&mut records, batch.records.clone());
        }
        records
    }
}

fn apply(records: &mut BTreeMap<usize, String>, changes: Vec<(usize, Option<String>)>) {
    for (routine, record) in changes {
        match record {
            Some(record) => records.insert(routine, record),
            None => records.remove(&routine),
        };
    }
}

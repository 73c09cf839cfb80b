//! This boot's events, kept until every hub has acknowledged them or the ring is full.
//!
//! The node sends each event once unasked. After that it is for a hub to see by the numbers what it
//! lacks, and to ask, so a hub that has gone costs no retries.

use std::collections::{BTreeMap, VecDeque};

use harmony_home::State;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::{
    Id, Millis, Safeguard, Safeguards,
    clock::DRIFT_DIVISOR,
    rows::{Cursor, Item, Page, changed_fields},
};

const MOST_BYTES: usize = 1 << 20;
/// A page is small, so that a backlog does not slow the verdicts that travel with it.
const PAGE_BYTES: usize = 64 << 10;
const PAGES_IN_RING: usize = 4;
/// A row may be written over before it has left, so the next one repeats its last few events.
const OVERLAP: u64 = 8;
/// A person is waiting on a press, so one that is not acknowledged is sent again after each of these.
const REPEAT_AFTER: [Millis; 3] = [300, 600, 1200];

#[derive(Debug)]
struct Kept {
    at: Millis,
    text: Box<RawValue>,
}

/// Where the pages for one boot of a hub begin.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reader {
    after: u64,
    is_starting: bool,
}

#[derive(Debug)]
pub(super) struct EventLog {
    kept: VecDeque<Kept>,
    most_kept: usize,
    bytes: usize,
    dropped: u64,
    /// The last that has been sent unasked.
    written: u64,
    /// By each hub's install.
    acknowledged: BTreeMap<Id, u64>,
    last_press: u64,
    repeats: usize,
    repeat_at: Option<Millis>,
    safeguards: Safeguards,
}

impl EventLog {
    pub fn new(most_kept: usize, safeguards: Safeguards) -> Self {
        Self {
            kept: VecDeque::new(),
            most_kept,
            bytes: 0,
            dropped: 0,
            written: 0,
            acknowledged: BTreeMap::new(),
            last_press: 0,
            repeats: 0,
            repeat_at: None,
            safeguards,
        }
    }

    pub fn last(&self) -> u64 {
        self.dropped + self.kept.len() as u64
    }

    pub fn add_change(&mut self, now: Millis, device_id: &str, old: &State, new: &State) {
        let changed = changed_fields(old, new);
        if !changed.is_empty() {
            self.add(Item { at: now, device: device_id.into(), state: Some(changed), event: None });
        }
    }

    pub fn add_press(&mut self, now: Millis, device_id: &str, name: &str) {
        self.add(Item::<()> { at: now, device: device_id.into(), state: None, event: Some(name.to_owned()) });
        self.repeat_until_acknowledged(now);
    }

    pub fn add_gap(&mut self, now: Millis) {
        self.add(Item::<()> { at: now, device: "".into(), state: None, event: None });
        self.repeat_until_acknowledged(now);
    }

    fn repeat_until_acknowledged(&mut self, now: Millis) {
        self.last_press = self.last();
        self.repeats = 0;
        self.repeat_at = Some(now + REPEAT_AFTER[0]);
    }

    fn add(&mut self, item: Item<impl Serialize>) {
        let text = to_raw_value(&item).expect("an event is plain data");
        self.bytes += text.get().len();
        self.kept.push_back(Kept { at: item.at, text });
        while self.kept.len() > self.most_kept || self.bytes > MOST_BYTES {
            self.drop_oldest();
        }
    }

    fn drop_oldest(&mut self) {
        if let Some(oldest) = self.kept.pop_front() {
            self.bytes -= oldest.text.get().len();
            self.dropped += 1;
        }
    }

    /// From now on events are kept for this hub too.
    pub fn add_hub(&mut self, install: Id) {
        self.acknowledged.entry(install).or_default();
    }

    pub fn remove_hub(&mut self, install: Id) {
        self.acknowledged.remove(&install);
    }

    /// Takes the cursor from a row that a hub wrote when it had been up for `hub_clock`.
    pub fn take_cursor(&mut self, now: Millis, install: Id, hub_clock: Millis, cursor: Cursor) -> Reader {
        let Some(after) = cursor.after.map(|after| after.min(self.last())) else {
            return Reader { after: self.last_before_start(now, hub_clock), is_starting: true };
        };
        let own = self.acknowledged.entry(install).or_default();
        *own = after.max(*own);
        let by_all = self.acknowledged.values().copied().min().unwrap_or(0);
        while self.dropped < by_all {
            self.drop_oldest();
        }
        if self.last_press <= by_all {
            self.repeat_at = None;
        }
        Reader { after, is_starting: false }
    }

    /// The last event that may be older than the hub's boot, which its earlier boot may have passed on.
    /// A row that was delayed only makes that boot seem younger.
    fn last_before_start(&self, now: Millis, hub_clock: Millis) -> u64 {
        if self.safeguards.lacks(Safeguard::EventStart) {
            return self.dropped;
        }
        let up_by = (now + 1 + hub_clock.div_ceil(DRIFT_DIVISOR)).saturating_sub(hub_clock);
        self.dropped + self.kept.partition_point(|kept| kept.at < up_by) as u64
    }

    /// `None` if that hub has everything.
    pub fn page_for(&self, reader: Reader) -> Option<Page<'_>> {
        let has_news = reader.is_starting || reader.after < self.last();
        has_news.then(|| Page { start: reader.is_starting, ..self.page(reader.after) })
    }

    fn page(&self, after: u64) -> Page<'_> {
        let after = after.max(self.dropped);
        let mut list = Vec::new();
        let mut bytes = 0;
        for kept in self.kept.range((after - self.dropped) as usize..) {
            bytes += kept.text.get().len();
            let is_full = bytes > PAGE_BYTES || list.len() >= self.most_kept / PAGES_IN_RING;
            if is_full && !list.is_empty() {
                break;
            }
            list.push(&*kept.text);
        }
        Page { after, last: self.last(), dropped: self.dropped, start: false, list }
    }

    /// The page for every hub, if one is due.
    pub fn take_news(&mut self, now: Millis) -> Option<Page<'_>> {
        self.next_write().filter(|at| *at <= now)?;
        if self.repeat_at.take_if(|at| *at <= now).is_some() {
            self.repeats += 1;
            self.repeat_at = REPEAT_AFTER.get(self.repeats).map(|pause| now + pause);
        }
        let after = self.written.saturating_sub(OVERLAP);
        self.written = self.last();
        Some(self.page(after))
    }

    /// Every hub has been sent the news with its verdicts.
    pub fn skip_news(&mut self) {
        self.written = self.last();
    }

    pub fn next_write(&self) -> Option<Millis> {
        if self.written < self.last() { Some(0) } else { self.repeat_at }
    }
}

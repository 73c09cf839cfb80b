//! Each change and event with its time and cause, and the stretches that nobody watched.

mod entry;
mod reading;
mod readings;
mod writer;

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use entry::Entry;
use harmony_home::{Catalog, HistoryLimits};
use harmony_link::{Happening, Hub, Link, Millis};
use parking_lot::Mutex;
pub use reading::{Gap, GapCause, HistoryEntry, HistoryPage, HistoryQuery, Recorded};
use tokio::sync::oneshot;
use writer::Writer;

use super::Clocks;
use crate::{StoreError, causes::Cause, storage};

/// The writer is woken at this many, and past the second the rest are a gap.
const FULL_BATCH: usize = 4096;
const MOST_WAITING: usize = 32_768;
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// To spare flash, a busy home is written this often. A quiet one has saved up turns, and is written at once.
const WRITE_EVERY: Duration = Duration::from_secs(30);
const TURNS_SAVED: u32 = 10;
/// A home in which nothing happens notes this often that it is still watched.
const HEARTBEAT_EVERY: Duration = Duration::from_secs(300);
/// A device that is first heard this soon after it became known was never away.
const START_UP: Millis = 5000;

/// Times are on the link's clock until they are written.
enum Item {
    Happening(Entry),
    Left(Arc<str>, Millis),
    /// With when it left, unless that is no gap.
    Returned(Arc<str>, Option<Millis>, Millis),
}

#[derive(Default)]
struct Queue {
    items: Vec<Item>,
    /// From when to when something was not recorded.
    lost: Option<(Millis, Millis)>,
    away: HashMap<Arc<str>, Absence>,
    is_recording: bool,
}

struct Absence {
    since: Millis,
    /// It has yet to be heard at all.
    is_new: bool,
}

/// Clones share one history.
#[derive(Clone)]
pub struct History(Arc<Shared>);

struct Shared {
    link: Link,
    /// Held across every use of the disk.
    writer: Mutex<Writer>,
    queue: Mutex<Queue>,
    wake: Sender<Option<Closing>>,
}

struct Closing {
    last_changes: Vec<(String, Arc<str>)>,
    _done: oneshot::Sender<()>,
}

impl Queue {
    fn push(&mut self, item: Item, now: Millis) {
        if !self.is_recording {
            return;
        }
        if self.items.len() < MOST_WAITING {
            self.items.push(item);
        } else {
            self.lose(now);
        }
    }

    fn lose(&mut self, now: Millis) {
        self.lost = Some((self.lost.map_or(now, |(from, _)| from), now));
    }

    /// A device `may_be_new` when the list of devices has changed.
    fn see(&mut self, hub: &Hub, now: Millis, id: &str, may_be_new: bool) {
        let view = hub.device(now, id);
        if view.online
            && let Some((id, Absence { since, is_new })) = self.away.remove_entry(id)
        {
            let is_gap = !is_new || now > since + START_UP;
            self.push(Item::Returned(id, is_gap.then_some(since), now), now);
        } else if !view.online && !self.away.contains_key(id) {
            let is_new = may_be_new && (view.state.is_none() || view.is_remembered);
            self.away.insert(id.into(), Absence { since: now, is_new });
            self.push(Item::Left(id.into(), now), now);
        }
    }
}

impl History {
    pub(super) fn open(
        link: Link,
        clocks: Clocks,
        limits: HistoryLimits,
        data_dir: Option<&Path>,
    ) -> Result<Self, StoreError> {
        let mut writer = Writer::new(link.clone(), clocks, limits, data_dir);
        writer.recall_readings();
        let queue = Queue { is_recording: writer.try_to_keep(), ..Queue::default() };
        let (wake, woken) = crossbeam_channel::bounded(2);
        let shared = Arc::new(Shared { link, writer: Mutex::new(writer), queue: Mutex::new(queue), wake });
        let watched = Arc::downgrade(&shared);
        storage::spawn_thread("harmony-history", move || keep_writing(&watched, &woken))
            .map_err(StoreError::at(data_dir.unwrap_or(Path::new("history"))))?;
        Ok(Self(shared))
    }

    /// It waits for the disk. What it gives is stored.
    pub fn read(&self, query: &HistoryQuery) -> Result<HistoryPage, StoreError> {
        let mut writer = self.0.writer.lock();
        if self.0.has_news() || writer.owes_write() {
            self.0.write(&mut writer, false);
        }
        writer.read(query)
    }

    /// It waits for the disk.
    pub(super) fn set_limits(&self, limits: HistoryLimits) {
        let mut writer = self.0.writer.lock();
        if limits.days == 0 && writer.is_keeper() {
            self.0.write(&mut writer, true);
            self.0.queue.lock().is_recording = false;
        }
        writer.set_limits(limits);
        if !writer.is_keeper() {
            self.0.write(&mut writer, false);
        }
    }

    pub(super) fn record(&self, caused: &[(Arc<Happening>, Option<Cause>)]) {
        let now = self.0.link.now();
        let mut queue = self.0.queue.lock();
        if !queue.is_recording {
            return;
        }
        for (happening, cause) in caused {
            let by = cause.as_ref().map(|cause| cause.caller.name.as_str());
            queue.push(Item::Happening(Entry::new(happening, by)), now);
        }
        if queue.items.len() >= FULL_BATCH && self.0.wake.is_empty() {
            let _ = self.0.wake.try_send(None);
        }
    }

    /// Some happenings since then went by unseen.
    pub(super) fn record_loss(&self, since: Millis) {
        let mut queue = self.0.queue.lock();
        queue.lose(since);
        queue.lose(self.0.link.now());
    }

    /// Notes whether a device can be heard.
    pub(super) fn see(&self, hub: &Hub, now: Millis, id: &str) {
        self.0.queue.lock().see(hub, now, id, false);
    }

    pub(super) fn see_all(&self, hub: &Hub, now: Millis, catalog: &Catalog) {
        let mut queue = self.0.queue.lock();
        let gone: Vec<_> = queue.away.extract_if(|id, _| catalog.get(id).is_none()).collect();
        for (id, Absence { since, .. }) in gone {
            queue.push(Item::Returned(id, Some(since), now), now);
        }
        for device in catalog.devices() {
            queue.see(hub, now, &device.id, true);
        }
    }

    /// What one-shot commands last changed, by caller. It is taken, so that after a kill no older command is undone.
    pub(super) fn take_last_changes(&self) -> Vec<(String, String)> {
        self.0.writer.lock().take_last_changes()
    }

    /// Writes what is waiting, and lets another hub take over.
    pub(super) async fn close(&self, last_changes: Vec<(String, Arc<str>)>) {
        let (done, closed) = oneshot::channel();
        let closing = Closing { last_changes, _done: done };
        // A wake may be waiting, and leaves room for this.
        if self.0.wake.try_send(Some(closing)).is_ok() {
            let _ = closed.await;
        }
    }
}

impl Shared {
    fn has_news(&self) -> bool {
        let queue = self.queue.lock();
        !queue.items.is_empty() || queue.lost.is_some()
    }

    /// After a failure it all waits for the next try.
    fn write(&self, writer: &mut Writer, with_every_reading: bool) {
        if !writer.is_keeper() {
            if !writer.try_to_keep() {
                return;
            }
            let now = self.link.now();
            let mut queue = self.queue.lock();
            queue.is_recording = true;
            queue.items = queue.away.keys().map(|id| Item::Left(id.clone(), now)).collect();
            for absence in queue.away.values_mut() {
                absence.since = now;
            }
            queue.lost = None;
        }
        let mut queue = self.queue.lock();
        let mut items = std::mem::take(&mut queue.items);
        let lost = queue.lost.take();
        drop(queue);
        if writer.write(&items, lost, with_every_reading) {
            return;
        }
        let now = self.link.now();
        let mut queue = self.queue.lock();
        items.append(&mut queue.items);
        if let Some((from, to)) = lost {
            queue.lost = Some((from, queue.lost.map_or(to, |(_, later)| later)));
        }
        for item in items {
            queue.push(item, now);
        }
    }
}

fn keep_writing(history: &Weak<Shared>, woken: &Receiver<Option<Closing>>) {
    let mut paid_until = Instant::now();
    let mut heartbeat_at = Instant::now() + HEARTBEAT_EVERY;
    loop {
        let signal = woken.recv_timeout(LOOK_EVERY);
        let Some(shared) = history.upgrade() else { return };
        let mut writer = shared.writer.lock();
        let is_full = match signal {
            Ok(Some(closing)) => {
                shared.write(&mut writer, true);
                shared.queue.lock().is_recording = false;
                return writer.close(&closing.last_changes);
            }
            Ok(None) => !writer.is_failing(),
            Err(RecvTimeoutError::Timeout) => false,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let now = Instant::now();
        let has_turn = paid_until <= now + WRITE_EVERY * TURNS_SAVED;
        let has_news = shared.has_news() || (writer.is_stored && writer.owes_write());
        let is_heartbeat = writer.is_stored && now >= heartbeat_at;
        if !writer.is_keeper() || is_full || is_heartbeat || (has_turn && has_news) {
            shared.write(&mut writer, is_heartbeat);
            if writer.is_keeper() && has_turn {
                paid_until = paid_until.max(now) + WRITE_EVERY;
            }
        }
        if is_heartbeat {
            heartbeat_at = now + HEARTBEAT_EVERY;
        }
    }
}

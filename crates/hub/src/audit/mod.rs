//! The record of every call. Commands have room of their own, in memory and on disk, which
//! nothing else can take.

mod archive;
mod entry;
mod fair_queue;
mod file;
mod line;
mod origin;
mod recent;
mod refusals;
mod writer;

use std::{
    path::Path,
    sync::{Arc, OnceLock, Weak},
    time::{Duration, Instant},
};

use crossbeam_channel::Receiver;
use entry::{Author, Entry};
pub use file::read_audit;
pub use line::Ending;
use line::Line;
pub use origin::Origin;
use parking_lot::Mutex;
use recent::Recent;
use refusals::{Merged, Refusals};
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use writer::Writer;

use crate::{Caller, Reply, StoreError, rfc3339_millis, storage, wall_time};

const VERSION: u32 = 1;
/// How many lines are kept in memory: of commands, and again of other calls.
pub const RECENT: usize = 200;
/// How long repeated refusals are counted before their line is written.
const MERGE_FOR: Duration = Duration::from_secs(10);
/// For how long after the start a reader waits for the stored lines.
const RECALL_PATIENCE: Duration = Duration::from_secs(5);
/// More lines than the files can hold.
const FIRST_NEW_ORDER: u64 = 1 << 40;

pub struct Audit {
    shared: Arc<Shared>,
    /// Tells [`keep_counting`] that a period of refusals has begun.
    period_begun: mpsc::Sender<()>,
    /// Disconnects once the stored lines are in memory.
    recalled: Receiver<()>,
    opened_at: Instant,
}

struct Shared {
    state: Mutex<State>,
    writer: Option<Writer>,
    changes: watch::Sender<()>,
}

struct State {
    recent: Recent,
    refusals: Refusals,
    next_order: u64,
}

impl Audit {
    /// Must be called on a Tokio runtime.
    pub(crate) fn open(data_dir: Option<&Path>) -> Result<Self, StoreError> {
        let state =
            State { recent: Recent::new(), refusals: Refusals::default(), next_order: FIRST_NEW_ORDER };
        let shared = Arc::new(Shared {
            state: Mutex::new(state),
            writer: data_dir.map(Writer::start).transpose()?,
            changes: watch::Sender::new(()),
        });
        let (recalling, recalled) = crossbeam_channel::bounded(0);
        // Files that cannot be read are no reason to leave the home without its hub.
        if let Some(folder) = data_dir
            && let Ok(stored) = file::entries(folder)
        {
            let shared = shared.clone();
            let recall = move || {
                shared.recall(stored);
                drop(recalling);
            };
            storage::spawn_thread("harmony-recall", recall).map_err(StoreError::at(folder))?;
        }
        let (period_begun, periods) = mpsc::channel(1);
        tokio::spawn(keep_counting(Arc::downgrade(&shared), periods));
        Ok(Self { shared, period_begun, recalled, opened_at: Instant::now() })
    }

    pub(crate) fn record_reply(&self, caller: &Caller, origin: &Origin, reply: &Reply, took: Duration) {
        if self.record_call(caller, origin, &Ending::of_reply(reply), took) {
            self.shared.changes.send_replace(());
        }
    }

    /// For a call that the command service did not answer. It records its own.
    pub fn record(&self, caller: &Caller, origin: &Origin, ending: &Ending, took: Duration) {
        self.record_call(caller, origin, std::slice::from_ref(ending), took);
    }

    /// False if the call was only counted.
    fn record_call(&self, caller: &Caller, origin: &Origin, parts: &[Ending], took: Duration) -> bool {
        let author = Author::of(caller);
        let mut state = self.shared.state.lock();
        if let Some(code) = parts.first().and_then(Ending::mergeable_refusal) {
            if state.refusals.is_empty() {
                let _ = self.period_begun.try_send(());
            }
            if state.refusals.merge(&author, origin, code) {
                return false;
            }
        }
        let time = rfc3339_millis(wall_time());
        for ending in parts {
            self.shared.add(&mut state, &author, &Line::new(&time, &author, origin, ending, took));
        }
        true
    }

    /// The latest lines, newest first. Other calls get a quarter of the places where commands need the rest.
    /// Just after the start it may wait for the disk.
    pub fn recent(&self, count: usize) -> Vec<Value> {
        let _ = self.recalled.recv_deadline(self.opened_at + RECALL_PATIENCE);
        let mut state = self.shared.state.lock();
        self.shared.add_counts(&mut state);
        let entries = state.recent.lines(count.min(RECENT));
        drop(state);
        entries.iter().rev().map(|entry| entry.whole()).collect()
    }

    /// A short line each for the latest `count` commands through `tools`, and for a few of the latest calls
    /// of them that commanded nothing; newest first. With a `caller`, only that one's.
    pub fn recent_commands(&self, count: usize, tools: &[&str], caller: Option<&Caller>) -> Vec<Value> {
        self.recent_entries(count, tools, caller).iter().rev().map(|entry| entry.summary().clone()).collect()
    }

    /// The same, with every step of each line.
    pub fn whole_commands(&self, count: usize, tools: &[&str], caller: Option<&Caller>) -> Vec<Value> {
        self.recent_entries(count, tools, caller).iter().rev().map(|entry| entry.whole()).collect()
    }

    fn recent_entries(&self, count: usize, tools: &[&str], caller: Option<&Caller>) -> Vec<Arc<Entry>> {
        let author = caller.map(Author::of);
        let is_wanted = |entry: &Entry| {
            tools.contains(&entry.tool.as_str()) && author.as_ref().is_none_or(|it| *it == entry.author)
        };
        self.shared.state.lock().recent.calls(count, is_wanted)
    }

    /// Changes when the command service has answered a call that got a line of its own.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.shared.changes.subscribe()
    }

    /// Why the file is not being written, while it is not.
    pub fn trouble(&self) -> Option<String> {
        self.shared.writer.as_ref().and_then(Writer::trouble)
    }

    pub async fn flush(&self) {
        self.shared.add_counts(&mut self.shared.state.lock());
        if let Some(writer) = &self.shared.writer {
            writer.flush().await;
        }
    }
}

impl Shared {
    fn add(&self, state: &mut State, author: &Author, line: &Line) {
        let mut text = serde_json::to_string(line).expect("a line is plain data");
        text.shrink_to_fit();
        let entry = Arc::new(Entry {
            order: state.next_order,
            author: author.clone(),
            tool: line.origin.tool().to_owned(),
            is_command: line.ending.is_command(),
            is_first_part: line.ending.is_first_part(),
            text,
            summary: OnceLock::new(),
        });
        state.next_order += 1;
        if let Some(writer) = &self.writer {
            writer.write(entry.clone());
        }
        state.recent.push(entry);
    }

    fn add_counts(&self, state: &mut State) {
        let time = rfc3339_millis(wall_time());
        for Merged { author, code, origin, count, since } in state.refusals.take_counts() {
            let ending = Ending::new("refused", code, None);
            let line = Line::new(&time, &author, &origin, &ending, Duration::ZERO);
            self.add(state, &author, &Line { count: Some(count), since: Some(&since), ..line });
        }
    }

    fn recall(&self, stored: impl Iterator<Item = Entry>) {
        let mut earlier = Recent::new();
        for entry in stored {
            earlier.push(Arc::new(entry));
        }
        self.state.lock().recent.prepend(earlier);
        self.changes.send_replace(());
    }
}

async fn keep_counting(audit: Weak<Shared>, mut periods: mpsc::Receiver<()>) {
    while periods.recv().await.is_some() {
        tokio::time::sleep(MERGE_FOR).await;
        let Some(shared) = audit.upgrade() else { return };
        let mut state = shared.state.lock();
        shared.add_counts(&mut state);
        state.refusals = Refusals::default();
    }
}

//! The thread that writes the audit, so that no command waits for the disk, and the lines that wait for it.

use std::{
    mem::take,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use crossbeam_channel::Sender;
use parking_lot::Mutex;
use serde_json::json;

use super::{
    entry::Entry,
    fair_queue::{FairQueue, in_order},
    file,
};
use crate::{StoreError, rfc3339_millis, storage, wall_time};

const WAITING_COMMAND_BYTES: usize = 8 << 20;
const WAITING_OTHER_BYTES: usize = 2 << 20;
/// A part can rotate between two batches, so it outgrows its size by one at most.
const BATCH_BYTES: usize = 256 << 10;
/// While lines come faster than they are written. To wake this thread for each costs a command a tenth of its time.
const GATHER_FOR: Duration = Duration::from_millis(2);
const FLUSH_PATIENCE: Duration = Duration::from_secs(10);

struct Backlog {
    commands: FairQueue,
    others: FairQueue,
    /// Lines that were dropped or could not be written, which the file does not tell of yet.
    lost: usize,
    /// Each is dropped once all before it is on disk.
    flushes: Vec<Sender<()>>,
    trouble: Option<String>,
}

pub(super) struct Writer {
    backlog: Arc<Mutex<Backlog>>,
    wake: Sender<()>,
}

impl Writer {
    pub fn start(folder: &Path) -> Result<Self, StoreError> {
        storage::create_folder(folder).map_err(StoreError::at(folder))?;
        let backlog = Arc::new(Mutex::new(Backlog {
            commands: FairQueue::of_bytes(WAITING_COMMAND_BYTES),
            others: FairQueue::of_bytes(WAITING_OTHER_BYTES),
            lost: 0,
            flushes: Vec::new(),
            trouble: None,
        }));
        let (wake, woken) = crossbeam_channel::bounded(1);
        let mut appender =
            Appender { folder: folder.to_owned(), backlog: backlog.clone(), may_be_torn: true };
        let work = move || {
            for () in woken {
                if appender.write_backlog() > 1 {
                    std::thread::sleep(GATHER_FOR);
                }
            }
        };
        storage::spawn_thread("harmony-audit", work).map_err(StoreError::at(folder))?;
        Ok(Self { backlog, wake })
    }

    pub fn write(&self, entry: Arc<Entry>) {
        let mut backlog = self.backlog.lock();
        let queue = if entry.is_command { &mut backlog.commands } else { &mut backlog.others };
        let dropped = queue.push(entry);
        backlog.lost += dropped;
        drop(backlog);
        let _ = self.wake.try_send(());
    }

    pub fn trouble(&self) -> Option<String> {
        self.backlog.lock().trouble.clone()
    }

    /// Waits until what has been recorded is on disk, or the disk has been given up on.
    pub async fn flush(&self) {
        let (done, flushed) = crossbeam_channel::bounded(0);
        self.backlog.lock().flushes.push(done);
        let _ = self.wake.try_send(());
        let _ = tokio::task::spawn_blocking(move || flushed.recv_timeout(FLUSH_PATIENCE)).await;
    }
}

struct Appender {
    folder: PathBuf,
    backlog: Arc<Mutex<Backlog>>,
    may_be_torn: bool,
}

impl Appender {
    /// Gives how many lines its last batch had.
    fn write_backlog(&mut self) -> usize {
        let mut backlog = self.backlog.lock();
        let commands = backlog.commands.take();
        let others = backlog.others.take();
        let flushes = take(&mut backlog.flushes);
        drop(backlog);
        let mut text = String::new();
        let mut count = 0;
        for entry in in_order(commands.into_iter().chain(others)) {
            if text.len() >= BATCH_BYTES {
                self.write_batch(take(&mut text), take(&mut count), false);
            }
            text.extend([&entry.text, "\n"]);
            count += 1;
        }
        if count > 0 || !flushes.is_empty() {
            self.write_batch(text, count, !flushes.is_empty());
        }
        count
    }

    fn write_batch(&mut self, mut text: String, count: usize, must_last: bool) {
        let lost = take(&mut self.backlog.lock().lost);
        if lost > 0 {
            let time = rfc3339_millis(wall_time());
            text = format!("{}\n{text}", json!({ "v": super::VERSION, "time": time, "lost": lost }));
        }
        let written = file::append(&self.folder, &text, self.may_be_torn, must_last);
        self.may_be_torn = written.is_err();
        let Err(error) = written else {
            self.backlog.lock().trouble = None;
            return;
        };
        let trouble = format!("{} cannot be written: {error}", file::part(&self.folder, 0).display());
        let mut backlog = self.backlog.lock();
        backlog.lost += lost + count;
        let was_failing = backlog.trouble.replace(trouble.clone()).is_some();
        drop(backlog);
        if !was_failing {
            tracing::error!("{trouble}; commands go on, and the number that go unrecorded is kept");
        }
    }
}

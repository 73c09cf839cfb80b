//! `audit.jsonl` and its older parts. One thread writes, so that no command waits for the disk.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use serde_json::{json, value::RawValue};
use tokio::sync::oneshot;

use crate::{StoreError, rfc3339_millis, storage, wall_time};

const ROTATE_AT_BYTES: u64 = 5 << 20;
const OLDER_PARTS: usize = 4;
const BACKLOG: usize = 16_384;
const BATCH: usize = 1024;
/// Longer than any line.
const TAIL_BYTES: u64 = 256 << 10;
const FLUSH_PATIENCE: Duration = Duration::from_secs(10);

fn part(folder: &Path, age: usize) -> PathBuf {
    folder.join(if age == 0 { "audit.jsonl".to_owned() } else { format!("audit.{age}.jsonl") })
}

fn whole_lines(reader: impl BufRead) -> impl Iterator<Item = String> {
    let lines = reader.split(b'\n').map_while(Result::ok).filter_map(|line| String::from_utf8(line).ok());
    lines.filter(|line| line.starts_with('{') && serde_json::from_str::<&RawValue>(line).is_ok())
}

/// Every entry in the data folder, oldest first, as JSON. A line that a kill tore is passed over.
pub fn read_audit(data_dir: &Path) -> io::Result<impl Iterator<Item = String> + use<>> {
    fs::read_dir(data_dir)?;
    let parts = (0..=OLDER_PARTS).rev().map(|age| part(data_dir, age)).filter(|path| path.is_file());
    Ok(parts
        .map(File::open)
        .collect::<io::Result<Vec<_>>>()?
        .into_iter()
        .flat_map(|file| whole_lines(BufReader::new(file))))
}

/// Where the file's last stretch starts, and its bytes.
fn tail(mut file: &File) -> io::Result<(u64, Vec<u8>)> {
    let length = file.metadata()?.len();
    let mut bytes = Vec::new();
    let start = file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES)))?;
    file.take(length - start).read_to_end(&mut bytes)?;
    Ok((start, bytes))
}

pub(super) fn read_tail(folder: &Path, count: usize) -> Vec<String> {
    let (_, bytes) = File::open(part(folder, 0)).and_then(|file| tail(&file)).unwrap_or_default();
    let mut lines: Vec<String> = whole_lines(&bytes[..]).collect();
    lines.split_off(lines.len().saturating_sub(count))
}

enum Job {
    Line(Arc<str>),
    Flush(oneshot::Sender<()>),
}

#[derive(Default)]
struct Health {
    lost: AtomicUsize,
    trouble: Mutex<Option<String>>,
}

pub(super) struct Writer {
    jobs: Sender<Job>,
    health: Arc<Health>,
}

impl Writer {
    pub fn start(folder: &Path) -> Result<Self, StoreError> {
        storage::create_folder(folder).map_err(StoreError::at(folder))?;
        let (jobs, queue) = crossbeam_channel::bounded(BACKLOG);
        let health = Arc::<Health>::default();
        let own_folder = folder.to_owned();
        let own_health = health.clone();
        let logs = tracing::dispatcher::get_default(Clone::clone);
        let work = move || {
            tracing::dispatcher::with_default(&logs, || keep_writing(&own_folder, &queue, &own_health))
        };
        thread::Builder::new().name("harmony-audit".into()).spawn(work).map_err(StoreError::at(folder))?;
        Ok(Self { jobs, health })
    }

    pub fn write(&self, line: Arc<str>) {
        if self.jobs.try_send(Job::Line(line)).is_err() {
            self.health.lost.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub fn trouble(&self) -> Option<String> {
        self.health.trouble.lock().clone()
    }

    /// Waits until what has been recorded is on disk, or the disk has been given up on.
    pub async fn flush(&self) {
        let jobs = self.jobs.clone();
        let (done, flushed) = oneshot::channel();
        let wait = move || jobs.send_timeout(Job::Flush(done), FLUSH_PATIENCE).is_ok();
        if tokio::task::spawn_blocking(wait).await.unwrap_or(false) {
            let _ = tokio::time::timeout(FLUSH_PATIENCE, flushed).await;
        }
    }
}

fn keep_writing(folder: &Path, queue: &Receiver<Job>, health: &Health) {
    let mut may_be_torn = true;
    for first in queue {
        let mut text = String::new();
        let mut waiting = Vec::new();
        let mut count = health.lost.swap(0, Ordering::Relaxed);
        if count > 0 {
            let time = rfc3339_millis(wall_time());
            text = format!("{}\n", json!({ "v": super::VERSION, "time": time, "lost": count }));
        }
        for job in [first].into_iter().chain(queue.try_iter().take(BATCH)) {
            match job {
                Job::Line(line) => {
                    text.extend([&line, "\n"]);
                    count += 1;
                }
                Job::Flush(done) => waiting.push(done),
            }
        }
        let written = append(folder, &text, may_be_torn, !waiting.is_empty());
        let trouble =
            written.err().map(|error| format!("{} cannot be written: {error}", part(folder, 0).display()));
        may_be_torn = trouble.is_some();
        let was_failing = std::mem::replace(&mut *health.trouble.lock(), trouble.clone()).is_some();
        if let Some(trouble) = trouble {
            health.lost.fetch_add(count, Ordering::Relaxed);
            if !was_failing {
                tracing::error!("{trouble}; commands go on, and the number that go unrecorded is kept");
            }
        }
    }
}

/// Opens the file for each batch, under a lock, because hubs may share a data folder.
fn append(folder: &Path, text: &str, may_be_torn: bool, must_last: bool) -> io::Result<()> {
    let _lock = storage::lock(&part(folder, 0))?;
    let mut file = storage::private_file().read(true).open(part(folder, 0))?;
    if may_be_torn {
        let (start, bytes) = tail(&file)?;
        let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        if whole < bytes.len() {
            file.set_len(start + whole as u64)?;
        }
    }
    if file.seek(SeekFrom::End(0))? >= ROTATE_AT_BYTES && !text.is_empty() {
        for age in (0..OLDER_PARTS).rev().filter(|age| part(folder, *age).exists()) {
            fs::rename(part(folder, age), part(folder, age + 1))?;
        }
        file = storage::private_file().open(part(folder, 0))?;
    }
    file.write_all(text.as_bytes())?;
    if must_last { file.sync_data() } else { Ok(()) }
}

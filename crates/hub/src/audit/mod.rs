//! The record of every call.

mod entry;
mod file;
mod origin;

use std::{collections::VecDeque, path::Path, sync::Arc, time::Duration};

pub use entry::Ending;
use entry::Line;
use file::Writer;
pub use file::read_audit;
pub use origin::Origin;
use serde_json::Value;
use tokio::sync::watch;

use crate::{Caller, Reply, StoreError, rfc3339_millis, wall_time};

const VERSION: u32 = 1;
/// How many lines are kept in memory.
pub const RECENT: usize = 200;

pub struct Audit {
    recent: watch::Sender<VecDeque<Arc<str>>>,
    writer: Option<Writer>,
}

impl Audit {
    pub(crate) fn open(data_dir: Option<&Path>) -> Result<Self, StoreError> {
        let earlier = data_dir.map(|folder| file::read_tail(folder, RECENT)).unwrap_or_default();
        Ok(Self {
            recent: watch::Sender::new(earlier.into_iter().map(Arc::from).collect()),
            writer: data_dir.map(Writer::start).transpose()?,
        })
    }

    pub(crate) fn record_reply(&self, caller: &Caller, origin: &Origin, reply: &Reply, took: Duration) {
        for ending in Ending::of_reply(reply) {
            self.record(caller, origin, &ending, took);
        }
    }

    /// For a call that the command service did not answer. It records its own.
    pub fn record(&self, caller: &Caller, origin: &Origin, ending: &Ending, took: Duration) {
        let time = &rfc3339_millis(wall_time());
        let caller = &caller.name;
        let line = Line { v: VERSION, time, caller, origin, ending, duration_ms: took.as_millis() as u64 };
        let line: Arc<str> = serde_json::to_string(&line).expect("a line is plain data").into();
        if let Some(writer) = &self.writer {
            writer.write(line.clone());
        }
        self.recent.send_modify(|recent| {
            if recent.len() == RECENT {
                recent.pop_front();
            }
            recent.push_back(line);
        });
    }

    /// The latest lines, newest first.
    pub fn recent(&self, count: usize) -> Vec<Value> {
        let recent = self.recent.borrow();
        recent.iter().rev().take(count).filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn changes(&self) -> watch::Receiver<VecDeque<Arc<str>>> {
        self.recent.subscribe()
    }

    /// Why the file is not being written, while it is not.
    pub fn trouble(&self) -> Option<String> {
        self.writer.as_ref().and_then(Writer::trouble)
    }

    pub async fn flush(&self) {
        if let Some(writer) = &self.writer {
            writer.flush().await;
        }
    }
}

//! Logs go through a bounded queue to one thread, so that the runtime never waits on hilog.

use std::{io, thread};

use crossbeam_channel::Sender;
pub use tracing::Level;
use tracing::{Dispatch, Metadata};
use tracing_subscriber::{filter::Targets, fmt::MakeWriter, prelude::*};

const BACKLOG: usize = 1024;

/// hilog takes the text as a printf format in a C string.
pub fn as_printf_format(text: &str) -> String {
    text.replace('%', "%%").replace('\0', "\\0")
}

/// The thread ends when the dispatcher is dropped.
pub(crate) fn start(level: Level, write: fn(Level, &str)) -> io::Result<Dispatch> {
    let (queue, lines) = crossbeam_channel::bounded::<(Level, String)>(BACKLOG);
    thread::Builder::new().name("harmony-log".into()).spawn(move || {
        for (level, text) in lines {
            write(level, text.trim_end());
        }
    })?;
    let layer = tracing_subscriber::fmt::layer()
        .without_time()
        .with_level(false)
        .with_target(false)
        .with_writer(Queue(queue));
    // Libraries log whole messages and headers, which may hold secrets.
    Ok(tracing_subscriber::registry().with(layer).with(Targets::new().with_target("harmony", level)).into())
}

struct Queue(Sender<(Level, String)>);

struct Line<'a> {
    queue: &'a Sender<(Level, String)>,
    level: Level,
}

impl<'a> MakeWriter<'a> for Queue {
    type Writer = Line<'a>;

    fn make_writer(&'a self) -> Line<'a> {
        Line { queue: &self.0, level: Level::INFO }
    }

    fn make_writer_for(&'a self, metadata: &Metadata<'_>) -> Line<'a> {
        Line { queue: &self.0, level: *metadata.level() }
    }
}

impl io::Write for Line<'_> {
    /// Each event is one write. When the queue is full the line is dropped.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = self.queue.try_send((self.level, String::from_utf8_lossy(bytes).into_owned()));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

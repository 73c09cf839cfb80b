//! The messages that wait for one stream. They count as their token's unread output while they do.

use std::{
    collections::VecDeque,
    future::poll_fn,
    ops::Deref,
    sync::Arc,
    task::{Poll, Waker},
};

use axum::body::Bytes;
use harmony_hub::Counted;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::recent_events::{RecentEvents, StreamId};
use crate::Caller;

/// Past this backlog, notices of changes wait. Their subscriber merges them meanwhile.
const NOTICES_WAIT_AT: usize = 16 << 10;
/// Past this backlog, progress and logs are left out.
const HINTS_DROPPED_AT: usize = 256 << 10;

pub(super) struct Outbox {
    caller: Arc<Caller>,
    resumption: Option<Resumption>,
    state: Mutex<State>,
    has_room: Notify,
}

pub(super) struct Resumption {
    pub stream: StreamId,
    pub recent: Arc<RecentEvents>,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Queued>,
    backlog: usize,
    last_number: u64,
    last_taken: u64,
    /// Only the newest gets messages: the connection of an older one has most likely broken unseen.
    readers: Vec<(u64, Option<Waker>)>,
    last_reader: u64,
    has_ended: bool,
}

struct Queued {
    number: u64,
    json: Bytes,
    _unread: Counted,
}

pub(super) struct Event {
    pub json: Bytes,
    pub id: Option<EventId>,
}

/// What a client sends back as `Last-Event-ID`.
#[derive(Clone, Copy)]
pub(super) struct EventId {
    pub number: u64,
    pub stream: u64,
}

impl EventId {
    pub fn parse(text: &str) -> Option<Self> {
        let (number, stream) = text.split_once('/')?;
        Some(Self { number: number.parse().ok()?, stream: stream.parse().ok()? })
    }
}

impl std::fmt::Display for EventId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.number, self.stream)
    }
}

/// Dropping it ends the stream, after what is queued.
pub(super) struct Writer(Arc<Outbox>);

/// Dropping the last one discards what is queued.
pub(super) struct Reader {
    outbox: Arc<Outbox>,
    id: u64,
}

impl Writer {
    pub fn new(caller: Arc<Caller>, resumption: Option<Resumption>) -> Self {
        Self(Arc::new(Outbox { caller, resumption, state: Mutex::default(), has_room: Notify::new() }))
    }
}

impl Deref for Writer {
    type Target = Arc<Outbox>;

    fn deref(&self) -> &Arc<Outbox> {
        &self.0
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let mut state = self.state.lock();
        state.has_ended = true;
        state.wake_readers();
    }
}

impl State {
    fn wake_readers(&mut self) {
        for (_, waker) in &mut self.readers {
            if let Some(waker) = waker.take() {
                waker.wake();
            }
        }
    }
}

impl Outbox {
    pub fn stream(&self) -> Option<StreamId> {
        self.resumption.as_ref().map(|resumption| resumption.stream)
    }

    pub fn has_reader(&self) -> bool {
        !self.state.lock().readers.is_empty()
    }

    pub fn send(&self, json: impl Into<Bytes>) {
        let json = json.into();
        let unread = self.caller.share().output(json.len());
        let mut state = self.state.lock();
        state.last_number += 1;
        let number = state.last_number;
        // A client resumes a request's stream after an event that it has seen, so never needs the first.
        if let Some(Resumption { stream, recent }) = &self.resumption
            && (number > 1 || stream.is_standalone())
        {
            recent.keep(*stream, number, json.clone());
        }
        if !state.readers.is_empty() {
            state.backlog += json.len();
            state.queue.push_back(Queued { number, json, _unread: unread });
            state.wake_readers();
        }
    }

    /// For progress and logs, which a client that has fallen behind can do without.
    pub fn send_hint(&self, json: impl Into<Bytes>) {
        let has_fallen_behind = self.state.lock().backlog >= HINTS_DROPPED_AT;
        if !has_fallen_behind {
            self.send(json);
        }
    }

    /// Waits while the reader is behind, so that one deaf client does not use up its token's share.
    pub async fn room(&self) {
        loop {
            let has_room = self.has_room.notified();
            if self.state.lock().backlog < NOTICES_WAIT_AT {
                return;
            }
            has_room.await;
        }
    }

    /// Reads what follows the event numbered `after`, or else what no reader has taken.
    pub fn read(self: &Arc<Self>, after: Option<u64>) -> Reader {
        let mut state = self.state.lock();
        if let Some(Resumption { stream, recent }) = &self.resumption
            && (after.is_some() || state.last_number > state.last_taken)
        {
            let first_queued = state.queue.front().map_or(u64::MAX, |queued| queued.number);
            for (number, json) in recent.after(*stream, after.unwrap_or(state.last_taken)).into_iter().rev() {
                if number < first_queued {
                    let unread = self.caller.share().output(json.len());
                    state.backlog += json.len();
                    state.queue.push_front(Queued { number, json, _unread: unread });
                }
            }
        }
        state.last_reader += 1;
        let id = state.last_reader;
        state.readers.push((id, None));
        Reader { outbox: self.clone(), id }
    }
}

impl Reader {
    /// `None` once the stream has ended.
    pub async fn next(&self) -> Option<Event> {
        poll_fn(|context| self.poll_next(context.waker())).await
    }

    fn poll_next(&self, waker: &Waker) -> Poll<Option<Event>> {
        let outbox = &self.outbox;
        let mut state = outbox.state.lock();
        let is_newest = state.readers.last().is_some_and(|(id, _)| *id == self.id);
        if is_newest && let Some(Queued { number, json, .. }) = state.queue.pop_front() {
            state.backlog -= json.len();
            state.last_taken = state.last_taken.max(number);
            if state.queue.is_empty() {
                state.queue = VecDeque::new();
            }
            if state.backlog < NOTICES_WAIT_AT {
                outbox.has_room.notify_waiters();
            }
            let id = outbox.stream().map(|stream| EventId { number, stream: stream.number });
            return Poll::Ready(Some(Event { json, id }));
        }
        if state.has_ended {
            return Poll::Ready(None);
        }
        if let Some((_, own)) = state.readers.iter_mut().find(|(id, _)| *id == self.id) {
            *own = Some(waker.clone());
        }
        Poll::Pending
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let mut state = self.outbox.state.lock();
        state.readers.retain(|(id, _)| *id != self.id);
        state.wake_readers();
        if state.readers.is_empty() {
            state.queue = VecDeque::new();
            state.backlog = 0;
            self.outbox.has_room.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_stalled_reader_holds_notices_back_and_its_backlog_counts_until_it_goes() {
        let caller = Caller::local("test");
        let writer = Writer::new(caller.clone(), None);
        let reader = writer.read(None);
        writer.send(vec![0; HINTS_DROPPED_AT]);
        writer.send_hint("left out");
        assert_eq!(caller.share().unread.held(), HINTS_DROPPED_AT);
        assert!(writer.room().now_or_never().is_none());
        drop(reader);
        writer.send("nobody reads this");
        assert_eq!(caller.share().unread.held(), 0);
        assert!(writer.room().now_or_never().is_some());
    }
}

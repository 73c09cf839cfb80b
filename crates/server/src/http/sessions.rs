//! One token's sessions, of both transports, and whether the client of each is still there.

use std::{
    collections::HashMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use axum::http::StatusCode;
use harmony_hub::random_hex;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Refusal, recent_events::RecentEvents, sse, streamable};

/// One more ends the session that has been left alone longest, whose client then starts afresh.
const MAX_SESSIONS: usize = 1024;
const ABANDONED_AFTER: Duration = Duration::from_secs(300);
const SWEEP_EVERY: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) enum AnySession {
    Streamable(Arc<streamable::Session>),
    Sse(Arc<sse::Session>),
}

#[derive(Default)]
pub(super) struct Sessions {
    table: Mutex<Table>,
    last_number: AtomicU64,
    pub recent: Arc<RecentEvents>,
}

#[derive(Default)]
struct Table {
    by_id: HashMap<String, Entry>,
    is_swept: bool,
}

struct Entry {
    session: AnySession,
    /// Shared with each visit that is under way.
    last_left: Arc<Mutex<Instant>>,
}

/// Held until a request's answer has ended. What the hub sends unasked is no sign of a client.
pub(super) struct Visit(Arc<Mutex<Instant>>);

impl Drop for Visit {
    fn drop(&mut self) {
        *self.0.lock() = Instant::now();
    }
}

impl Entry {
    fn alone_since(&self) -> Option<Instant> {
        (Arc::strong_count(&self.last_left) == 1).then(|| *self.last_left.lock())
    }
}

impl Sessions {
    /// Gives the id of the session that `start` makes, which is told a number that no other has.
    pub fn add<T>(
        self: &Arc<Self>,
        start: impl FnOnce(u64) -> T,
        kind: fn(Arc<T>) -> AnySession,
    ) -> Result<(String, Arc<T>, Visit), Refusal> {
        let mut table = self.table.lock();
        if table.by_id.len() >= MAX_SESSIONS {
            let alone = table.by_id.iter().filter_map(|(id, entry)| Some((entry.alone_since()?, id)));
            let Some(oldest) = alone.min().map(|(_, id)| id.clone()) else {
                let error = format!("This token has {MAX_SESSIONS} sessions in use. Close some.");
                return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, error));
            };
            table.by_id.remove(&oldest);
        }
        if !table.is_swept {
            table.is_swept = true;
            tokio::spawn(keep_sweeping(Arc::downgrade(self)));
        }
        let id = random_hex(16);
        let session = Arc::new(start(self.last_number.fetch_add(1, Ordering::Relaxed)));
        let last_left = Arc::new(Mutex::new(Instant::now()));
        table
            .by_id
            .insert(id.clone(), Entry { session: kind(session.clone()), last_left: last_left.clone() });
        Ok((id, session, Visit(last_left)))
    }

    pub fn visit(&self, id: &str) -> Option<(AnySession, Visit)> {
        let table = self.table.lock();
        table.by_id.get(id).map(|entry| (entry.session.clone(), Visit(entry.last_left.clone())))
    }

    pub fn end(&self, id: &str) {
        self.table.lock().by_id.remove(id);
    }

    /// Ends the one that has been without a request or a stream for longest, if there is any.
    pub fn end_a_subscriber_left_alone(&self) {
        let mut table = self.table.lock();
        let subscribers = table.by_id.iter().filter(|(_, entry)| match &entry.session {
            AnySession::Streamable(session) => session.has_subscribed.load(Ordering::Relaxed),
            AnySession::Sse(_) => false,
        });
        let alone = subscribers.filter_map(|(id, entry)| Some((entry.alone_since()?, id)));
        if let Some(id) = alone.min().map(|(_, id)| id.clone()) {
            table.by_id.remove(&id);
        }
    }

    pub fn count(&self) -> usize {
        self.table.lock().by_id.len()
    }

    pub fn is_empty(&self) -> bool {
        self.table.lock().by_id.is_empty()
    }
}

async fn keep_sweeping(sessions: Weak<Sessions>) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        let Some(sessions) = sessions.upgrade() else { return };
        sessions.recent.forget_expired();
        let mut table = sessions.table.lock();
        table
            .by_id
            .retain(|_, entry| entry.alone_since().is_none_or(|since| since.elapsed() < ABANDONED_AFTER));
    }
}

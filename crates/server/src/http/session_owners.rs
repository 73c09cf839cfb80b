//! Whose each Streamable HTTP session is, and whether its client is still there.
//!
//! rmcp ends an idle session too, but counts our own notifications as activity, so the session
//! of a subscriber that vanished would last as long as the home keeps changing.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use harmony_hub::Arrivals;
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::SessionId;
use tokio::time::Instant;

use super::{Refusal, gate::Identity};

/// For each token. One more ends its oldest, whose client then starts afresh.
const MAX_SESSIONS: usize = 1024;
const ABANDONED_AFTER: Duration = Duration::from_secs(300);

/// Oldest first.
#[derive(Default)]
pub(super) struct SessionOwners(Mutex<VecDeque<OwnedSession>>);

struct OwnedSession {
    id: SessionId,
    owner: Identity,
    /// Its own, so that a session that has stalled holds up no other of the same token.
    arrivals: Arrivals,
    /// Shared with each visit that is under way.
    last_left: Arc<Mutex<Instant>>,
}

/// Held until a request's answer has ended.
pub(super) struct Visit {
    pub arrivals: Arrivals,
    last_left: Arc<Mutex<Instant>>,
}

impl Drop for Visit {
    fn drop(&mut self) {
        *self.last_left.lock() = Instant::now();
    }
}

impl OwnedSession {
    fn is_abandoned(&self) -> bool {
        Arc::strong_count(&self.last_left) == 1 && self.last_left.lock().elapsed() >= ABANDONED_AFTER
    }
}

impl SessionOwners {
    /// Takes a new session, and gives those that must now be closed.
    pub fn add(
        &self,
        id: SessionId,
        owner: &Identity,
        is_open: impl Fn(&SessionId) -> bool,
    ) -> Vec<SessionId> {
        let mut sessions = self.0.lock();
        sessions.retain(|session| is_open(&session.id));
        sessions.push_back(OwnedSession {
            id,
            owner: owner.clone(),
            arrivals: Arrivals::default(),
            last_left: Arc::new(Instant::now().into()),
        });
        let (abandoned, present): (Vec<_>, Vec<_>) =
            sessions.iter().partition(|session| session.is_abandoned());
        let surplus = present.into_iter().rev().filter(|session| session.owner == *owner).skip(MAX_SESSIONS);
        abandoned.into_iter().chain(surplus).map(|session| session.id.clone()).collect()
    }

    /// Refuses another token's session. One that is not known is left for rmcp to refuse.
    pub fn visit(&self, id: &[u8], visitor: &Identity) -> Result<Option<Visit>, Refusal> {
        match self.0.lock().iter().find(|session| session.id.as_bytes() == id) {
            Some(session) if session.owner != *visitor => Err(Refusal::no_session()),
            session => Ok(session.map(|session| Visit {
                arrivals: session.arrivals.clone(),
                last_left: session.last_left.clone(),
            })),
        }
    }
}

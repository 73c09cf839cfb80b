//! What one token may hold open on the listener.

use std::sync::Arc;

use axum::http::StatusCode;
use harmony_hub::{Counted, Meter};
use tokio::sync::Semaphore;

use super::{Refusal, sessions::Sessions};

pub(super) const MAX_OPEN: usize = 1500;
/// Each costs rmcp tens of kilobytes, however small it is.
const MAX_RUNNING: usize = 1024;
/// Outside a session, each subscription's stream has a whole server of rmcp's.
const MAX_LISTENING: usize = 600;

pub(super) struct ListenerShare {
    /// Requests and streams.
    pub open: Arc<Semaphore>,
    /// MCP requests that have begun and are unanswered, of which one POST may bring many.
    pub running: Meter,
    pub sessions: Arc<Sessions>,
    listening: Meter,
}

impl ListenerShare {
    pub fn new() -> Self {
        Self {
            open: Arc::new(Semaphore::new(MAX_OPEN)),
            running: Meter::new(MAX_RUNNING),
            sessions: Arc::default(),
            listening: Meter::new(MAX_LISTENING),
        }
    }

    pub fn begin_listening(&self) -> Result<Counted, Refusal> {
        self.listening.try_add(1).ok_or_else(|| {
            let error = format!("This token has {MAX_LISTENING} streams of subscriptions open. Close some.");
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, error)
        })
    }

    /// Whether nothing of the token's would have to be closed if it were revoked.
    pub fn is_idle(&self) -> bool {
        self.open.available_permits() == MAX_OPEN && self.sessions.is_empty()
    }
}

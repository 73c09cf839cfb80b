//! What one token may hold open on the listener.

use std::sync::Arc;

use harmony_hub::Meter;
use tokio::sync::Semaphore;

use super::sessions::Sessions;

pub(super) const MAX_OPEN: usize = 1500;
/// Each costs rmcp tens of kilobytes, however small it is.
const MAX_RUNNING: usize = 1024;

pub(super) struct ListenerShare {
    /// Requests and streams.
    pub open: Arc<Semaphore>,
    /// MCP requests that have begun and are unanswered, of which one POST may bring many.
    pub running: Meter,
    pub sessions: Arc<Sessions>,
}

impl ListenerShare {
    pub fn new() -> Self {
        Self {
            open: Arc::new(Semaphore::new(MAX_OPEN)),
            running: Meter::new(MAX_RUNNING),
            sessions: Arc::default(),
        }
    }

    /// Whether nothing of the token's would have to be closed if it were revoked.
    pub fn is_idle(&self) -> bool {
        self.open.available_permits() == MAX_OPEN && self.sessions.is_empty()
    }
}

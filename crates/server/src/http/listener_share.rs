//! What one token may hold open on the listener.

use std::sync::Arc;

use tokio::sync::Semaphore;

const MAX_OPEN: usize = 1500;

pub(super) struct ListenerShare {
    /// Requests and streams.
    pub open: Arc<Semaphore>,
}

impl ListenerShare {
    pub fn new() -> Self {
        Self { open: Arc::new(Semaphore::new(MAX_OPEN)) }
    }

    /// Whether nothing of the token's would have to be closed if it were revoked.
    pub fn is_idle(&self) -> bool {
        self.open.available_permits() == MAX_OPEN
    }
}

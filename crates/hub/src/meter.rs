//! Counting how much of something is held, against the most that may be.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use tokio::sync::Notify;

/// Clones share one count.
#[derive(Clone)]
pub struct Meter(Arc<Level>);

struct Level {
    held: AtomicUsize,
    limit: usize,
    has_room: Notify,
}

/// Stays in its meter's count until it is dropped.
pub struct Counted {
    meter: Meter,
    amount: usize,
}

impl Meter {
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Level { held: AtomicUsize::new(0), limit, has_room: Notify::new() }))
    }

    pub fn limit(&self) -> usize {
        self.0.limit
    }

    pub fn held(&self) -> usize {
        self.0.held.load(Ordering::SeqCst)
    }

    pub fn is_full(&self) -> bool {
        self.held() >= self.0.limit
    }

    /// For what exists already, and so counts even past the limit.
    pub fn add(&self, amount: usize) -> Counted {
        self.0.held.fetch_add(amount, Ordering::SeqCst);
        Counted { meter: self.clone(), amount }
    }

    /// `None` if it is full. The last that gets in may take it past the limit.
    pub fn try_add(&self, amount: usize) -> Option<Counted> {
        (!self.is_full()).then(|| self.add(amount))
    }

    /// Waits while it is full.
    pub async fn room(&self) {
        while self.is_full() {
            let has_room = self.0.has_room.notified();
            if self.is_full() {
                has_room.await;
            }
        }
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let level = &self.meter.0;
        let before = level.held.fetch_sub(self.amount, Ordering::SeqCst);
        if before >= level.limit && before - self.amount < level.limit {
            level.has_room.notify_waiters();
        }
    }
}

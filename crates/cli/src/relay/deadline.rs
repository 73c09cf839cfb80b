//! The moment after which a message is no longer sent.

use std::time::{Duration, SystemTime};

use tokio::time::{Instant, sleep_until};

#[derive(Clone, Copy)]
pub struct Deadline {
    steady: Instant,
    /// The steady clock stops while a laptop sleeps, and a command must not run when it wakes.
    wall: SystemTime,
}

impl Deadline {
    pub fn after(wait: Duration) -> Self {
        Self { steady: Instant::now() + wait, wall: SystemTime::now() + wait }
    }

    pub fn has_passed(self) -> bool {
        Instant::now() >= self.steady || SystemTime::now() >= self.wall
    }

    pub async fn passed(self) {
        sleep_until(self.steady).await;
    }
}

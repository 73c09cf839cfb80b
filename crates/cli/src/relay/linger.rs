//! How long commands are waited for once the client's input has ended.
//!
//! A question on the hub's own page is not seen from here. But the hub answers any other command
//! within its timeout, so those that stay unanswered for longer are taken to wait for a person.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

/// The hub gives a device 2 s by default.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Linger {
    /// Shared, because a command may be waiting its turn behind the others.
    until: Arc<Mutex<Instant>>,
}

impl Linger {
    pub fn new() -> Self {
        Self { until: Arc::new(Mutex::new(Instant::now())) }
    }

    /// For when a command or a form has been sent or answered.
    pub fn renew(&self) {
        *self.until.lock() = Instant::now() + PATIENCE;
    }

    pub async fn run_out(&self) {
        loop {
            let until = *self.until.lock();
            if until <= Instant::now() {
                return;
            }
            sleep_until(until).await;
        }
    }
}

//! Staying connected to a gateway, whatever it speaks.

use std::{fmt::Display, sync::Arc, time::Duration};

use harmony_link::Link;
use tokio::sync::{Notify, mpsc};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A connection that lasts less long does not shorten the pause, or one that fails at once would spin.
const STEADY_AFTER: Duration = Duration::from_secs(5);

pub trait Gateway: Send {
    type Error: Display + Send;

    /// Runs one connection until it fails. It calls `on_ready` once its devices can be commanded.
    /// Nothing that is unsent may outlive it.
    fn converse(&mut self, on_ready: &mut (dyn FnMut() + Send)) -> impl Future<Output = Self::Error> + Send;

    /// Takes its devices offline.
    fn on_lost(&mut self, error: &Self::Error);
}

/// Work that goes on until the link stops, or until it is stopped here. Dropping this does not stop it.
pub struct Stoppable(Arc<Notify>);

impl Stoppable {
    pub fn spawn(link: &Link, work: impl Future<Output = ()> + Send + 'static) -> Self {
        let stop = Arc::new(Notify::new());
        let stopped = stop.clone();
        link.spawn(async move {
            tokio::select! {
                biased;
                () = stopped.notified() => {}
                () = work => {}
            }
        });
        Self(stop)
    }

    /// The work is not polled again.
    pub fn stop(&self) {
        self.0.notify_one();
    }
}

/// How long to wait before the next attempt.
#[derive(Debug, Default)]
pub struct Backoff {
    last_pause: Duration,
}

impl Backoff {
    /// `was_ready_for` is how long the connection that has just failed could be used.
    pub fn next_pause(&mut self, was_ready_for: Duration) -> Duration {
        self.last_pause = if was_ready_for >= STEADY_AFTER {
            FIRST_PAUSE
        } else {
            (self.last_pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE)
        };
        self.last_pause
    }
}

/// Connects again and again, and logs each new cause of failure once. `name` is for that log.
/// `first_attempt` is dropped when the first attempt has succeeded or failed.
pub async fn keep_connected(name: String, mut gateway: impl Gateway, first_attempt: mpsc::Sender<()>) {
    let mut first_attempt = Some(first_attempt);
    let mut backoff = Backoff::default();
    let mut last_cause = None;
    loop {
        let mut ready_at = None;
        let mut on_ready = || {
            tracing::info!("connected to {name}");
            ready_at = Some(tokio::time::Instant::now());
            first_attempt = None;
            last_cause = None;
        };
        let error = gateway.converse(&mut on_ready).await;
        gateway.on_lost(&error);
        first_attempt = None;
        let cause = error.to_string();
        if last_cause.as_ref() != Some(&cause) {
            tracing::warn!("{name} cannot be used, so its devices are offline: {cause}");
            last_cause = Some(cause);
        }
        let was_ready_for = ready_at.map_or(Duration::ZERO, |at| at.elapsed());
        tokio::time::sleep(backoff.next_pause(was_ready_for)).await;
    }
}

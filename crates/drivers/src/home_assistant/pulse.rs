//! Notices that Home Assistant has fallen silent, soon enough to take back a command that has not left.

use std::time::Duration;

use tokio::time::Instant;

const IDLE_BEFORE_PING: Duration = Duration::from_secs(10);
const IDLE_PATIENCE: Duration = Duration::from_secs(10);
/// A service call may rightly take long, so its silence is only a reason to ask.
const CALL_BEFORE_PING: Duration = Duration::from_millis(250);
/// A short timeout on one command must not take every device offline.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq)]
pub(super) struct Silence;

#[derive(Debug)]
pub(super) struct Pulse {
    /// `None` once a ping is out.
    ping_at: Option<Instant>,
    give_up_at: Instant,
}

impl Pulse {
    pub fn new(now: Instant) -> Self {
        Self { ping_at: Some(now + IDLE_BEFORE_PING), give_up_at: now + IDLE_BEFORE_PING + IDLE_PATIENCE }
    }

    pub fn hear(&mut self, now: Instant) {
        *self = Self::new(now);
    }

    pub fn expect_answer(&mut self, now: Instant, within: Duration) {
        self.ping_at = self.ping_at.map(|at| at.min(now + CALL_BEFORE_PING));
        self.give_up_at = self.give_up_at.min(now + within.max(LEAST_PATIENCE));
    }

    pub fn wake_at(&self) -> Instant {
        self.ping_at.unwrap_or(self.give_up_at)
    }

    pub fn needs_ping(&mut self, now: Instant) -> Result<bool, Silence> {
        if self.ping_at.take_if(|at| *at <= now).is_some() {
            self.give_up_at = self.give_up_at.max(now + CALL_BEFORE_PING);
            return Ok(true);
        }
        if self.ping_at.is_none() && now >= self.give_up_at { Err(Silence) } else { Ok(false) }
    }
}

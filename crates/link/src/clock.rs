//! The monotonic clock that deadlines are measured on.

use crate::Millis;

/// Two monotonic clocks are assumed to differ by less than one part in this many.
pub(crate) const DRIFT_DIVISOR: Millis = 1000;

#[derive(Clone, Copy, Debug)]
pub struct Clock(Origin);

#[derive(Clone, Copy, Debug)]
enum Origin {
    #[cfg(target_os = "linux")]
    Boot(Millis),
    Runtime(tokio::time::Instant),
}

impl Clock {
    /// Counts through suspend, which `Instant` does not: a board that wakes must see that its
    /// deadlines have passed.
    #[cfg(target_os = "linux")]
    pub fn through_suspend() -> Self {
        Self(Origin::Boot(system_uptime()))
    }

    /// Only simulated boards run off Linux, and they are suspended together with their hub.
    #[cfg(not(target_os = "linux"))]
    pub fn through_suspend() -> Self {
        Self::of_runtime()
    }

    /// Follows Tokio's clock, which tests can pause.
    pub fn of_runtime() -> Self {
        Self(Origin::Runtime(tokio::time::Instant::now()))
    }

    pub fn now(self) -> Millis {
        match self.0 {
            #[cfg(target_os = "linux")]
            Origin::Boot(start) => system_uptime() - start,
            Origin::Runtime(start) => start.elapsed().as_millis() as Millis,
        }
    }
}

/// Other systems offer no clock that processes share but the time of day.
#[cfg(not(target_os = "linux"))]
pub fn system_uptime() -> Millis {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as Millis
}

/// The time since the system started, which every process reads alike.
#[cfg(target_os = "linux")]
pub fn system_uptime() -> Millis {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
    time.tv_sec as Millis * 1000 + time.tv_nsec as Millis / 1_000_000
}

/// `CLOCK_MONOTONIC`, by which the traces of several processes can be put in order.
#[cfg(target_os = "linux")]
pub(crate) fn monotonic_micros() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000 + time.tv_nsec as u64 / 1000
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn monotonic_micros() -> u64 {
    system_uptime() * 1000
}

//! The time of day, for records only. No decision rests on it, since a board may have it wrong.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The last second of the year 9999.
const LATEST: Duration = Duration::from_secs(253_402_300_799);

/// The present, held within the years that can be written down.
pub fn wall_time() -> SystemTime {
    SystemTime::now().clamp(UNIX_EPOCH, UNIX_EPOCH + LATEST)
}

pub fn rfc3339_millis(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}

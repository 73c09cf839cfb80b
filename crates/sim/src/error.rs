//! Why the simulated platform refuses a call.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlatformError {
    ServiceDown,
    TooManyRows,
    BadSize,
    EmptyPrefix,
    /// No peer is left to sync with, or no place is.
    SyncRefused,
}

/// As an app would see it.
impl fmt::Display for PlatformError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ServiceDown => "the data service is not running",
            Self::TooManyRows => "401: too many rows",
            Self::BadSize => "401: the key or the value has a bad size",
            Self::EmptyPrefix => "401: the prefix is empty",
            // The platform gives neither a code nor a message.
            Self::SyncRefused => "",
        })
    }
}

impl std::error::Error for PlatformError {}

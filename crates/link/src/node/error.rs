//! Why a board would not take a device or a report.

use std::fmt;

use harmony_home::quoted;

/// The store takes a value of just under 4 MiB.
pub const MAX_ANNOUNCEMENT_BYTES: usize = 4_000_000;

/// Sealing makes a row a third larger.
pub(crate) const fn announcement_room(is_sealed: bool) -> usize {
    if is_sealed { MAX_ANNOUNCEMENT_BYTES / 4 * 3 } else { MAX_ANNOUNCEMENT_BYTES }
}

#[derive(Clone, Debug, PartialEq)]
pub enum HostError {
    /// The peer was started without a board id.
    NotABoard,
    NotHosted {
        device_id: String,
    },
    BadDescription {
        field: String,
        cause: String,
    },
    BadState {
        cause: String,
    },
    NoSuchEvent {
        device_id: String,
        name: String,
    },
    AnnouncementTooLarge {
        most_bytes: usize,
    },
}

impl HostError {
    pub(super) fn not_hosted(device_id: &str) -> Self {
        Self::NotHosted { device_id: device_id.to_owned() }
    }

    pub(super) fn bad_state(cause: impl ToString) -> Self {
        Self::BadState { cause: cause.to_string() }
    }
}

impl fmt::Display for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotABoard => f.write_str("this bridge hosts no devices; give it a board id"),
            Self::NotHosted { device_id } => write!(f, "this board hosts no device {}", quoted(device_id)),
            Self::BadDescription { field, cause } => write!(f, "{field}: {cause}"),
            Self::BadState { cause } => f.write_str(cause),
            Self::NoSuchEvent { device_id, name } => {
                write!(f, "{device_id} has no event {}; list it in the device's events", quoted(name))
            }
            Self::AnnouncementTooLarge { most_bytes } => {
                write!(f, "one board's devices must be described in {most_bytes} bytes; use another board")
            }
        }
    }
}

impl std::error::Error for HostError {}

/// For callers whose own errors are sentences.
impl From<HostError> for String {
    fn from(error: HostError) -> Self {
        error.to_string()
    }
}

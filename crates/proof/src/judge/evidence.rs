//! What a run of real processes leaves behind: a caller's log, and the `--trace` of each board.
//!
//! Both are lines of JSON, timed by the one monotonic clock that a machine's processes share.

use std::time::Duration;

use harmony_home::{Failure, State};
use harmony_link::{Confirmation, Outcome};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{Serial, checker::Run};

#[derive(Deserialize)]
pub(super) struct Timed<T> {
    uptime_us: u64,
    #[serde(flatten)]
    pub what: T,
}

/// A line of the caller's log. A command sets its device's temperature to its own serial.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(super) enum Call {
    Asked { serial: Serial, hub: Run, device_id: String },
    Told { serial: Serial, result: ToolResult },
    HubKilled { hub: Run },
    HubStopped,
    HubContinued { hub: Run },
}

/// A line of a trace.
#[derive(Deserialize)]
pub(super) struct Deed {
    pub device_id: String,
    pub value: Serial,
}

/// What `control_device` answers.
#[derive(Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub(super) enum ToolResult {
    Confirmed {
        state: State,
        #[serde(default)]
        in_progress: bool,
    },
    Refused(Failure),
    Offline(Failure),
    Unknown {
        #[serde(flatten)]
        failure: Failure,
        #[serde(default)]
        may_still_run: bool,
    },
}

impl From<ToolResult> for Outcome {
    fn from(result: ToolResult) -> Self {
        match result {
            ToolResult::Confirmed { state, in_progress } => {
                Self::Confirmed(Confirmation { state, is_in_progress: in_progress, ..Default::default() })
            }
            ToolResult::Refused(failure) => Self::Refused(failure),
            ToolResult::Offline(failure) => Self::Offline(failure),
            ToolResult::Unknown { failure, may_still_run } => Self::Unknown { failure, may_still_run },
        }
    }
}

impl<T> Timed<T> {
    pub fn at(&self) -> Duration {
        Duration::from_micros(self.uptime_us)
    }
}

/// The lines in the order of their times, and of the text where those are equal.
pub(super) fn read<T: DeserializeOwned>(text: &str) -> serde_json::Result<Vec<Timed<T>>> {
    let mut lines: Vec<Timed<T>> =
        serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>()?;
    lines.sort_by_key(Timed::at);
    Ok(lines)
}

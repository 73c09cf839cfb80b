//! How a command ended, as its caller is told.

use harmony_home::{Code, Failure, State};
use serde::{Deserialize, Serialize};

use crate::rows::{Ending, Verdict};

/// Idempotency keys keep these on disk, so this is a stored format too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The device did it.
    Confirmed(Confirmation),
    /// It did not run and will not.
    Refused(Failure),
    /// The device is unreachable and the command was not sent to it.
    Offline(Failure),
    /// It may have run. It will not start now, unless `may_still_run`.
    Unknown { failure: Failure, may_still_run: bool },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Confirmation {
    /// The state that the device was left in.
    pub state: State,
    /// The fields that the command changed, as they were. Empty where the board does not say.
    #[serde(default, skip_serializing_if = "State::is_empty")]
    pub previous: State,
    pub evidence: Evidence,
}

/// Whose word a confirmation rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    #[default]
    Device,
    /// A gateway says that it was done, and the device cannot be asked.
    Gateway,
}

impl Outcome {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Confirmed(_) => "confirmed",
            Self::Refused(_) => "refused",
            Self::Offline(_) => "offline",
            Self::Unknown { .. } => "unknown",
        }
    }

    /// Why it was not confirmed, if it was not.
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Confirmed(_) => None,
            Self::Refused(failure) | Self::Offline(failure) | Self::Unknown { failure, .. } => Some(failure),
        }
    }

    pub(crate) fn busy() -> Self {
        Self::Refused(Failure::new(
            Code::Busy,
            "Too many commands are waiting, so this one was not sent. Try again in a moment.",
        ))
    }

    pub fn cancelled() -> Self {
        Self::Refused(Failure::new(
            Code::BadRequest,
            "The call was cancelled before it ran. Send it again if it is still wanted.",
        ))
    }

    pub(crate) fn disputed(device_id: &str) -> Self {
        let error = format!(
            "Two boards announce {device_id}, so neither was commanded. Give one another id; harmony://boards shows them."
        );
        Self::Refused(Failure::new(Code::AmbiguousDevice, error).with_candidates(vec![device_id.to_owned()]))
    }

    pub(crate) fn offline(device_id: &str, cause: &str) -> Self {
        let error = format!(
            "{device_id} is offline: {cause}. Nothing was sent. Check its power and network, then try again."
        );
        Self::Offline(Failure::new(Code::Offline, error))
    }

    pub fn unknown(device_id: &str, cause: &str, may_still_run: bool) -> Self {
        let future = if may_still_run { "may still run" } else { "will not start now" };
        let error = format!(
            "{device_id} did not confirm: {cause}. The command may have run, and {future}. Use get_status before repeating it."
        );
        Self::Unknown { failure: Failure::new(Code::Timeout, error), may_still_run }
    }

    pub(crate) fn of_verdict(device_id: &str, verdict: Verdict) -> Self {
        let cause = verdict.error.as_deref().unwrap_or("its board gave no reason").trim_end_matches('.');
        match (verdict.result, verdict.status) {
            (Ending::Done, Some(status)) => Self::Confirmed(Confirmation {
                state: status.state,
                previous: verdict.previous,
                evidence: verdict.evidence.unwrap_or_default(),
            }),
            (Ending::Done | Ending::Unknown, _) => Self::unknown(device_id, cause, verdict.may_still_run),
            (Ending::Offline, _) => Self::offline(device_id, cause),
            (Ending::Cancelled, _) => Self::cancelled(),
            (Ending::Expired, _) => {
                let error = format!(
                    "The command reached {device_id} too late and did not run. Send it again if it is still wanted."
                );
                Self::Refused(Failure::new(Code::Timeout, error))
            }
            (Ending::Refused, _) => {
                let error =
                    format!("{device_id} did not do it: {cause}. Check the device before trying again.");
                let code = verdict.code.unwrap_or(Code::DeviceError);
                Self::Refused(Failure {
                    candidates: (code == Code::UnknownDevice).then(Vec::new),
                    ..Failure::new(code, error)
                })
            }
        }
    }
}

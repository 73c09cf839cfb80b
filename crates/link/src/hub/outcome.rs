//! How a command ended, as its caller is told.

use harmony_home::{Code, Failure, State};
use serde::{Deserialize, Serialize};

use super::Request;
use crate::rows::{Ending, UnknownWord, Verdict};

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
    /// The time ran out while the device, by its own word, was on its way. `state` is where it was then.
    #[serde(default, rename = "in_progress", skip_serializing_if = "std::ops::Not::not")]
    pub is_in_progress: bool,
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
        Self::Refused(Failure::cancelled())
    }

    pub(crate) fn disputed(device_id: &str) -> Self {
        let error = format!(
            "Two boards announce {device_id}, so neither was commanded. Stop one, or give one another id; harmony://boards shows them."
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

    pub(crate) fn in_progress(state: State, previous: State) -> Self {
        Self::Confirmed(Confirmation { state, previous, evidence: Evidence::Device, is_in_progress: true })
    }

    fn interrupted(device_id: &str, may_still_run: bool) -> Self {
        let future =
            if may_still_run { "may still run, ahead of the later one" } else { "will not start now" };
        let error = format!(
            "A later command to {device_id} interrupted this one, which may have run in part, and {future}. Do not repeat it unless it is still wanted."
        );
        Self::Unknown { failure: Failure::new(Code::Superseded, error), may_still_run }
    }

    pub(crate) fn not_understood(device_id: &str, word: &UnknownWord) -> Self {
        let error = format!(
            "The board of {device_id} does not understand {word}, so nothing was sent. Ask for something else, or update that board."
        );
        Self::Refused(Failure::new(Code::UnsupportedAction, error))
    }

    pub(crate) fn unusable(device_id: &str) -> Self {
        let error = format!(
            "This hub cannot read how its board describes {device_id}, so nothing was sent. Update the hub."
        );
        Self::Refused(Failure::new(Code::UnsupportedAction, error))
    }

    /// For a command that has left and that no verdict has ended.
    pub(crate) fn unanswered(request: &Request, may_hide_gateway: bool, cause: &str) -> Self {
        let may_be_held = request.is_behind_gateway || may_hide_gateway;
        Self::unknown(&request.device_id, cause, may_be_held && !request.command.is_query())
    }

    /// A board that may hide a gateway gives no caveats, so the hub adds those that it knows of.
    pub(crate) fn of_verdict(request: &Request, may_hide_gateway: bool, mut verdict: Verdict) -> Self {
        let device_id = &request.device_id;
        let is_change = !request.command.is_query();
        let previous = std::mem::take(&mut verdict.previous);
        let status = verdict.status.take();
        let cause = verdict.cause().unwrap_or("its board gave no reason");
        match (verdict.result, status) {
            (Ending::Done | Ending::DoneSaysGateway, Some(status)) => {
                let is_gateways_word = verdict.result == Ending::DoneSaysGateway
                    || (may_hide_gateway && request.is_behind_gateway);
                let evidence = if is_gateways_word { Evidence::Gateway } else { Evidence::Device };
                Self::Confirmed(Confirmation {
                    state: status.state,
                    previous,
                    evidence,
                    is_in_progress: false,
                })
            }
            (Ending::Unknown, Some(status)) if verdict.in_progress => {
                Self::in_progress(status.state, previous)
            }
            (Ending::Unknown, _) if verdict.superseded => Self::interrupted(device_id, verdict.may_still_run),
            (Ending::Refused, _) if verdict.superseded => {
                let error = format!(
                    "{device_id} was told to stop while this command waited, so this one did not run. Do not repeat it unless it is still wanted."
                );
                Self::Refused(Failure::new(Code::Superseded, error))
            }
            (Ending::Unknown, _) => {
                Self::unknown(device_id, cause, verdict.may_still_run || (may_hide_gateway && is_change))
            }
            (Ending::Done | Ending::DoneSaysGateway | Ending::Unreadable, _) => Self::unknown(
                device_id,
                "this hub cannot read its board's answer, and may need an update",
                is_change,
            ),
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

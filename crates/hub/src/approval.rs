//! What a person is asked about a guarded command, and what can come of it.

use harmony_home::{Code, Command, Device, Failure};
use harmony_link::Millis;
use serde::Serialize;

/// How long a person has to answer.
pub const APPROVAL_PATIENCE: Millis = 60_000;

/// One command that waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Question {
    pub device_id: String,
    pub device_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<String>,
    #[serde(flatten)]
    pub command: Command,
    /// The name of the token, or of the place, that asked.
    pub caller: String,
}

impl Question {
    pub(crate) fn new(device: &Device, command: &Command, caller: &str) -> Self {
        Self {
            device_id: device.id.clone(),
            device_name: device.display_name().to_owned(),
            room: device.room.clone(),
            command: command.clone(),
            caller: caller.to_owned(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Approved,
    Declined,
    Expired,
    NobodyToAsk,
    /// The question was taken away unanswered. That is not a "no": nothing of its call starts.
    Withdrawn,
}

impl Decision {
    pub fn of(approves: bool) -> Self {
        if approves { Self::Approved } else { Self::Declined }
    }

    /// Why the command does not run, unless it may.
    pub(crate) fn objection(self, device_id: &str) -> Option<Failure> {
        let cause = match self {
            Self::Approved => return None,
            Self::Declined => {
                "A person was asked and did not approve it. Do not try again unless they ask for it."
            }
            Self::Expired => "Nobody approved it in time. Ask the person whether they still want it.",
            Self::NobodyToAsk => {
                "A person must approve it and none can be asked from here; no argument can stand in for them. \
                 Tell them to do it in the app, on the hub's status page, or from an owner's client that supports elicitation."
            }
            Self::Withdrawn => {
                "The call was withdrawn while it waited for a person. Send it again if it is still wanted."
            }
        };
        Some(Failure::new(Code::ApprovalRequired, format!("{device_id} was not commanded. {cause}")))
    }
}

//! How a call ended. Idempotency keys keep reports on disk, so this is a stored format too.

use harmony_home::{Code, Command, Failure};
use harmony_link::Outcome;
use serde::{Deserialize, Serialize};

use crate::{Shape, Step};

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub report: Report,
    /// It is the stored answer to an idempotency key, and nothing ran now.
    pub is_repeat: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// The call as a whole, before it came to any device.
    Refused(Failure),
    /// An outcome for each step, in the plan's order.
    Steps { shape: Shape, steps: Vec<StepReport> },
}

impl Report {
    /// Whether a person or a token's limits stopped every step. What follows a wait then does not run either.
    pub fn was_denied(&self) -> bool {
        let is_denied = |step: &StepReport| matches!(&step.outcome, Outcome::Refused(it) if matches!(it.code, Code::ApprovalRequired | Code::Forbidden));
        matches!(self, Self::Steps { steps, .. } if !steps.is_empty() && steps.iter().all(is_denied))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepReport {
    pub device_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device_name: Option<String>,
    #[serde(default, rename = "virtual", skip_serializing_if = "std::ops::Not::not")]
    pub is_virtual: bool,
    /// Absent where what was asked for made no command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Command>,
    pub outcome: Outcome,
}

impl StepReport {
    pub(crate) fn new(step: Step, mut outcome: Outcome) -> Self {
        // A device may have dozens of settings, and only those that the command set are news.
        if let (Ok((device, command)), Outcome::Confirmed(confirmation)) = (&step.checked, &mut outcome) {
            confirmation
                .state
                .retain(|field, _| !device.is_configuration(field) || device.decides(command, field));
        }
        Self {
            device_id: step.device_id,
            device_name: step.device_name,
            is_virtual: step.checked.as_ref().is_ok_and(|(device, _)| device.is_virtual),
            command: step.checked.ok().map(|(_, command)| command),
            outcome,
        }
    }
}

//! A call that has been accepted and not answered, and how far each of its steps has come.

use std::sync::Arc;

use harmony_link::{Millis, Outcome, Request};

use super::CallId;
use crate::{Caller, Key, Plan, Question, Report, Shape, Step, StepReport};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Phase {
    /// It waits for a person until then, and afterwards for its caller to go on.
    Held {
        questions_end: Millis,
        /// When it is next looked at, to see that the hub has not stood still.
        review_at: Millis,
    },
    /// Its key is on its way to the disk. Nothing of it may leave before that is there.
    StoringKey {
        until: Millis,
    },
    /// Some of its steps are behind another call's, whose key is being stored.
    Queued {
        until: Millis,
    },
    Running,
    /// Its answer is on its way to the disk, so that a repeat after a kill gets the same one.
    StoringAnswer {
        until: Millis,
    },
}

impl Phase {
    pub fn ends_at(self) -> Option<Millis> {
        match self {
            Self::Held { questions_end, review_at } => Some(questions_end.min(review_at)),
            Self::StoringKey { until: at }
            | Self::Queued { until: at }
            | Self::StoringAnswer { until: at } => Some(at),
            Self::Running => None,
        }
    }
}

#[derive(Debug)]
pub(super) enum Stage {
    /// Unsent, and a person has yet to answer for it.
    Asking,
    Unsent,
    Sent,
    Ended(Outcome),
}

pub(super) struct OpenCall {
    pub caller: Arc<Caller>,
    pub key: Option<Key>,
    pub phase: Phase,
    pub accepted_at: Millis,
    /// A step that has not left by then never does. It is put off while a running hub holds the call.
    pub send_by: Millis,
    /// Repeats of its key, which wait for its answer.
    pub repeats: Vec<CallId>,
    pub steps: Vec<Step>,
    pub stages: Vec<Stage>,
    pub asking: usize,
    pub unended: usize,
    shape: Shape,
}

impl OpenCall {
    pub fn new(now: Millis, caller: Arc<Caller>, key: Option<Key>, plan: Plan) -> Self {
        let stage = |step: &Step| match &step.checked {
            Err(failure) => Stage::Ended(Outcome::Refused(failure.clone())),
            Ok(_) if step.needs_approval() => Stage::Asking,
            Ok(_) => Stage::Unsent,
        };
        let stages: Vec<Stage> = plan.steps.iter().map(stage).collect();
        Self {
            caller,
            key,
            phase: Phase::Running,
            accepted_at: now,
            send_by: now,
            repeats: Vec::new(),
            asking: stages.iter().filter(|stage| matches!(stage, Stage::Asking)).count(),
            unended: stages.iter().filter(|stage| !matches!(stage, Stage::Ended(_))).count(),
            steps: plan.steps,
            stages,
            shape: plan.shape,
        }
    }

    pub fn is_held(&self) -> bool {
        matches!(self.phase, Phase::Held { .. })
    }

    pub fn may_send(&self) -> bool {
        matches!(self.phase, Phase::Queued { .. } | Phase::Running)
    }

    pub fn indices(&self, is_wanted: impl Fn(&Stage) -> bool) -> Vec<usize> {
        (0..self.stages.len()).filter(|index| is_wanted(&self.stages[*index])).collect()
    }

    pub fn unsent(&self) -> Vec<usize> {
        self.indices(|stage| matches!(stage, Stage::Asking | Stage::Unsent))
    }

    pub fn question(&self, index: usize) -> Option<Question> {
        let (device, command) = self.steps[index].checked.as_ref().ok()?;
        matches!(self.stages[index], Stage::Asking).then(|| Question::new(device, command, &self.caller.name))
    }

    pub fn request(&self, index: usize) -> Request {
        let (device, command) = self.steps[index].checked.as_ref().expect("a refused step is never sent");
        Request {
            device_id: device.id.clone(),
            command: command.clone(),
            is_in_scene: matches!(self.shape, Shape::Scene(_)),
            is_behind_gateway: device.is_behind_gateway,
        }
    }

    /// What a repeat is to be told if the hub stops now. `may_still_run` is for the unended steps.
    pub fn report_so_far(&self, may_still_run: bool) -> Report {
        let report = |(step, stage): (&Step, &Stage)| {
            let outcome = match stage {
                Stage::Ended(outcome) => outcome.clone(),
                _ => Outcome::unknown(&step.device_id, "the hub stopped first", may_still_run),
            };
            StepReport::new(step.clone(), outcome)
        };
        Report::Steps {
            shape: self.shape.clone(),
            steps: self.steps.iter().zip(&self.stages).map(report).collect(),
        }
    }

    pub fn into_report(self) -> Report {
        let report = |(step, stage): (Step, Stage)| match stage {
            Stage::Ended(outcome) => StepReport::new(step, outcome),
            _ => unreachable!("a call is answered only when every step has ended"),
        };
        Report::Steps {
            shape: self.shape,
            steps: self.steps.into_iter().zip(self.stages).map(report).collect(),
        }
    }
}

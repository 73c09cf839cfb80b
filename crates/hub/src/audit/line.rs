//! How a call is written down. This is a stored format.

use std::time::Duration;

use harmony_home::{Code, Command};
use harmony_link::{Evidence, Outcome};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Origin, VERSION, entry::Author};
use crate::{Reply, Report, Shape, StepReport};

/// A larger group takes several lines, so that no line is long and no command is left out.
const STEPS_PER_LINE: usize = 128;

#[derive(Serialize)]
pub(super) struct Line<'a> {
    pub v: u32,
    pub time: &'a str,
    pub caller: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<&'a str>,
    #[serde(flatten)]
    pub origin: &'a Origin,
    #[serde(flatten)]
    pub ending: &'a Ending<'a>,
    pub commanded: bool,
    /// How many refusals the line stands for, and the time of the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<&'a str>,
    pub duration_ms: u64,
}

impl<'a> Line<'a> {
    pub fn new(
        time: &'a str,
        author: &'a Author,
        origin: &'a Origin,
        ending: &'a Ending<'a>,
        took: Duration,
    ) -> Self {
        Self {
            v: VERSION,
            time,
            caller: &author.name,
            identity: author.identity.as_deref(),
            origin,
            ending,
            commanded: ending.is_command(),
            count: None,
            since: None,
            duration_ms: took.as_millis() as u64,
        }
    }
}

/// How far a call, or one step of it, got.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    #[default]
    Nothing,
    /// It needed a person's yes, and had none.
    Person,
    /// A device was told to change.
    Device,
}

impl Reach {
    fn of(step: &StepReport) -> Self {
        if step.command.as_ref().is_none_or(Command::is_query) {
            return Self::Nothing;
        }
        match &step.outcome {
            Outcome::Confirmed(_) | Outcome::Unknown { .. } => Self::Device,
            Outcome::Refused(failure) if failure.code == Code::DeviceError => Self::Device,
            Outcome::Refused(failure) if failure.code == Code::ApprovalRequired => Self::Person,
            Outcome::Refused(_) | Outcome::Offline(_) => Self::Nothing,
        }
    }
}

/// How a call, or one step of it, ended.
#[derive(Clone, Default, Serialize)]
pub struct Ending<'a> {
    outcome: &'a str,
    /// An app's own tool may give any.
    #[serde(skip_serializing_if = "Value::is_null")]
    code: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_id: Option<&'a str>,
    #[serde(flatten)]
    command: Option<&'a Command>,
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<Evidence>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    in_progress: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    may_still_run: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    repeat: bool,
    /// This line's number, from 1, and how many the call has.
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<[usize; 2]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    details: Vec<Ending<'a>>,
    #[serde(skip)]
    reach: Reach,
}

impl<'a> Ending<'a> {
    pub fn new(outcome: &'a str, code: Value, device_id: Option<&'a str>) -> Self {
        Self { outcome, code, device_id, ..Self::default() }
    }

    pub(super) fn is_command(&self) -> bool {
        self.reach == Reach::Device
    }

    pub(super) fn is_first_part(&self) -> bool {
        self.part.is_none_or(|[number, _]| number == 1)
    }

    /// The code of a refusal that may be merged with its like. Each try at a guarded device keeps its line.
    pub(super) fn mergeable_refusal(&self) -> Option<&Value> {
        (self.outcome == "refused" && self.reach == Reach::Nothing).then_some(&self.code)
    }

    fn of_step(step: &'a StepReport) -> Self {
        let code = json!(step.outcome.failure().map(|failure| failure.code));
        let mut ending = Self::new(step.outcome.name(), code, Some(&step.device_id));
        ending.reach = Reach::of(step);
        match &step.outcome {
            Outcome::Confirmed(confirmation) => {
                ending.evidence =
                    Some(confirmation.evidence).filter(|evidence| *evidence != Evidence::Device);
                ending.in_progress = confirmation.is_in_progress;
            }
            Outcome::Unknown { may_still_run, .. } => ending.may_still_run = *may_still_run,
            _ => {}
        }
        ending
    }

    /// The steps' common outcome, or `mixed`, and the code of the first that failed.
    fn of_whole(steps: &[StepReport]) -> Self {
        let first = steps.first().map_or("refused", |step| step.outcome.name());
        let is_uniform = steps.iter().all(|step| step.outcome.name() == first);
        let code = steps.iter().find_map(|step| step.outcome.failure()).map(|failure| failure.code);
        let reach = steps.iter().map(Reach::of).max().unwrap_or_default();
        Self { reach, ..Self::new(if is_uniform { first } else { "mixed" }, json!(code), None) }
    }

    /// One for each line that the reply takes.
    pub(super) fn of_reply(reply: &'a Reply) -> Vec<Self> {
        let whole = match &reply.report {
            Report::Refused(failure) => Self::new("refused", json!(failure.code), None),
            Report::Steps { shape: Shape::Single, steps } if steps.len() == 1 => Self::of_step(&steps[0]),
            // Nothing ran now, and the first call's lines have the steps.
            Report::Steps { steps, .. } if reply.is_repeat => Self::of_whole(steps),
            Report::Steps { steps, .. } => return Self::in_parts(steps),
        };
        let reach = if reply.is_repeat { Reach::Nothing } else { whole.reach };
        vec![Self { repeat: reply.is_repeat, reach, ..whole }]
    }

    fn in_parts(steps: &'a [StepReport]) -> Vec<Self> {
        let whole = Self::of_whole(steps);
        let count = steps.len().div_ceil(STEPS_PER_LINE);
        let detail = |step: &'a StepReport| Self { command: step.command.as_ref(), ..Self::of_step(step) };
        let mut parts = Vec::with_capacity(count);
        for (index, steps) in steps.chunks(STEPS_PER_LINE).enumerate() {
            let part = (count > 1).then_some([index + 1, count]);
            parts.push(Self { part, details: steps.iter().map(detail).collect(), ..whole.clone() });
        }
        parts
    }
}

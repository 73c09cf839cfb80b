//! The command service's replies, as the results of tools.

use harmony_home::Failure;
use harmony_hub::{Reply, Report, Shape, StepReport};
use harmony_link::{Confirmation, Evidence, Outcome};
use serde_json::{Map, Value, json};

const MOST_NAMED: usize = 8;
const REPEAT_NOTE: &str =
    "This is the stored answer to that idempotency_key, and nothing ran now. To try again, use a new key.";

type Fields = Map<String, Value>;

/// A field that the session moves to the result's `_meta`, where a client finds it and a model does not.
pub(crate) const WHOLE_DETAILS: &str = "harmony-mcp/details";

/// Which steps of a group or a scene a result has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    Whole,
    /// The confirmed ones are left out of `details`.
    Brief,
    /// The same, with all of them under [`WHOLE_DETAILS`].
    BriefWithWholeAside,
}

pub(super) fn of_reply(reply: Reply, detail: Detail) -> Value {
    let mut result = match reply.report {
        Report::Refused(failure) => of_refusal(failure),
        Report::Steps { shape: Shape::Single, mut steps } if steps.len() == 1 => of_step(steps.remove(0)),
        Report::Steps { shape, steps } => of_several(shape, steps, detail),
    };
    if reply.is_repeat {
        result.insert("repeat".into(), true.into());
        if let Some(Value::String(error)) = result.get_mut("error") {
            *error = format!("{error} {REPEAT_NOTE}");
        }
    }
    result.into()
}

/// Adds what follows a scene's wait: the timer that will run it, or why there is none.
pub(super) fn with_later(mut result: Value, later: Option<Result<Value, Failure>>) -> Value {
    match later {
        None => {}
        Some(Err(_)) if result["outcome"] == "refused" => {}
        Some(Ok(timer)) => {
            result["later"] = timer;
            result["note"] =
                "The scene has a wait, and a timer runs its rest. Tell the person what later says.".into();
        }
        Some(Err(failure)) => {
            let so_far = result["error"].as_str().unwrap_or("The scene ran up to its wait.");
            result["error"] = format!("{so_far} What follows the wait will not run. {failure}").into();
            result["code"] = json!(failure.code);
            result["success"] = false.into();
        }
    }
    result
}

pub(crate) fn of_refusal(failure: Failure) -> Fields {
    let mut result = Fields::new();
    result.insert("success".into(), false.into());
    result.insert("outcome".into(), "refused".into());
    add_failure(&mut result, failure);
    result
}

fn of_step(step: StepReport) -> Fields {
    let mut result = Fields::new();
    let is_confirmed = step.outcome.failure().is_none();
    result.insert("success".into(), is_confirmed.into());
    result.insert("outcome".into(), step.outcome.name().into());
    result.insert("device_id".into(), step.device_id.into());
    // A failure gets told to a person, who knows the device by its name.
    if let Some(name) = step.device_name.filter(|_| !is_confirmed) {
        result.insert("device_name".into(), name.into());
    }
    add_flag(&mut result, "virtual", step.is_virtual);
    match step.outcome {
        Outcome::Confirmed(confirmation) => add_confirmation(&mut result, confirmation),
        Outcome::Refused(failure) | Outcome::Offline(failure) => add_failure(&mut result, failure),
        Outcome::Unknown { failure, may_still_run } => {
            add_failure(&mut result, failure);
            add_flag(&mut result, "may_still_run", may_still_run);
        }
    }
    result
}

/// A failed whole takes its code from its first failure.
fn of_several(shape: Shape, mut steps: Vec<StepReport>, detail: Detail) -> Fields {
    let failed: Vec<&StepReport> = steps.iter().filter(|step| step.outcome.failure().is_some()).collect();
    let mut result = Fields::new();
    result.insert("success".into(), failed.is_empty().into());
    result.insert("total_actions".into(), steps.len().into());
    result.insert("success_count".into(), (steps.len() - failed.len()).into());
    if let Some(first) = failed.first().and_then(|step| step.outcome.failure()) {
        let named: Vec<String> = failed
            .iter()
            .take(MOST_NAMED)
            .map(|step| format!("{} ({})", step.device_id, step.outcome.name()))
            .collect();
        let error = format!(
            "{} of {} actions were not confirmed: {}. Tell the person which; details says why.",
            failed.len(),
            steps.len(),
            named.join(", ")
        );
        add_failure(&mut result, Failure { error, ..first.clone() });
    }
    if let Shape::Scene(name) = shape {
        result.insert("scene".into(), name.into());
    }
    if detail == Detail::BriefWithWholeAside {
        result.insert(WHOLE_DETAILS.into(), steps.iter().cloned().map(of_step).collect());
    }
    if detail != Detail::Whole {
        steps.retain(|step| step.outcome.failure().is_some());
    }
    result.insert("details".into(), steps.into_iter().map(of_step).collect());
    result
}

fn add_confirmation(result: &mut Fields, confirmation: Confirmation) {
    result.insert("state".into(), confirmation.state.into());
    if !confirmation.previous.is_empty() {
        result.insert("previous".into(), confirmation.previous.into());
    }
    add_flag(result, "in_progress", confirmation.is_in_progress);
    if confirmation.evidence != Evidence::Device {
        result.insert("evidence".into(), json!(confirmation.evidence));
    }
}

fn add_failure(result: &mut Fields, failure: Failure) {
    result.insert("code".into(), json!(failure.code));
    result.insert("error".into(), failure.error.into());
    if let Some(candidates) = failure.candidates {
        result.insert("candidates".into(), candidates.into());
    }
}

fn add_flag(result: &mut Fields, name: &str, is_set: bool) {
    if is_set {
        result.insert(name.into(), true.into());
    }
}

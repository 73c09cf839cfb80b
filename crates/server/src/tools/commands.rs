//! Carrying out a call's commands together, and reporting each one's outcome.

use std::sync::Arc;

use futures::{StreamExt, stream::FuturesUnordered};
use harmony_home::{Catalog, Code, Command, Device, Failure, Visible};
use harmony_link::{Outcome, Request, Ticket};
use rmcp::model::{InputRequiredResult, ProgressNotificationParam};
use serde_json::{Map, Value};

use crate::{Invocation, Question};

/// One command of a call: checked and ready, or already refused.
pub(super) struct Step {
    /// The device's id, or what the caller wrote where that names no device.
    pub device_id: String,
    pub plan: Result<(Arc<Device>, Command), Failure>,
}

impl Step {
    pub fn new(device: &Arc<Device>, action: &str, value: Option<&Value>, mode: Option<&str>) -> Self {
        Self {
            device_id: device.id.clone(),
            plan: device.command(action, value, mode).map(|command| (device.clone(), command)),
        }
    }

    pub fn named(
        catalog: &Catalog,
        visible: Visible,
        name: &str,
        action: &str,
        value: Option<&Value>,
        mode: Option<&str>,
    ) -> Self {
        match catalog.resolve(name, visible) {
            Ok(device) => Self::new(device, action, value, mode),
            Err(failure) => Self { device_id: name.chars().take(128).collect(), plan: Err(failure) },
        }
    }

    pub fn needs_approval(&self) -> bool {
        self.plan.as_ref().is_ok_and(|(device, command)| device.needs_approval(&command.action))
    }
}

/// Gives a `control_device` result for each step, unless the client must first ask a person.
pub(super) async fn carry_out(
    call: &Invocation,
    mut steps: Vec<Step>,
    is_in_scene: bool,
) -> Result<Vec<Value>, Box<InputRequiredResult>> {
    if steps.iter().any(Step::needs_approval) {
        seek_approval(call, &mut steps).await?;
        // A person takes long enough for a token to be revoked meanwhile.
        if call.caller.token_hash.as_ref().is_some_and(|hash| !call.engine.tokens().holds(hash)) {
            let revoked = Failure::new(Code::Forbidden, "This token has been revoked, so nothing ran.");
            steps.iter_mut().for_each(|step| step.plan = Err(revoked.clone()));
        }
    }
    let link = &call.engine.0.link;
    let (mut outcomes, mut tickets) = (Vec::with_capacity(steps.len()), Vec::<Ticket>::new());
    let mut in_flight = FuturesUnordered::new();
    for (index, step) in steps.iter().enumerate() {
        outcomes.push(match &step.plan {
            Err(failure) => Some(Outcome::Refused(failure.clone())),
            Ok(_) if call.cancel.is_cancelled() => Some(Outcome::cancelled()),
            Ok((device, command)) => {
                let pending = link.submit(Request {
                    device_id: device.id.clone(),
                    command: command.clone(),
                    is_in_scene,
                    is_behind_gateway: device.is_behind_gateway,
                });
                tickets.extend(pending.ticket());
                in_flight.push(async move { (index, pending.await) });
                None
            }
        });
    }
    while !in_flight.is_empty() {
        tokio::select! {
            biased;
            Some((index, outcome)) = in_flight.next() => {
                report_progress(call, steps.len() - in_flight.len(), &steps, index, &outcome).await;
                outcomes[index] = Some(outcome);
            }
            // The wait goes on, so that the audit and a repeat of the key get the true outcome.
            () = call.cancel.cancelled(), if !tickets.is_empty() => tickets.drain(..).for_each(|ticket| link.cancel(ticket)),
        }
    }
    Ok(steps
        .into_iter()
        .zip(outcomes.into_iter().flatten())
        .map(|(step, outcome)| result(call, step, outcome))
        .collect())
}

async fn seek_approval(call: &Invocation, steps: &mut [Step]) -> Result<(), Box<InputRequiredResult>> {
    let mut guarded: Vec<&mut Step> = steps.iter_mut().filter(|step| step.needs_approval()).collect();
    let plans = guarded.iter().flat_map(|step| &step.plan);
    let questions =
        plans.map(|(device, command)| Question::new(device, command, &call.caller.name)).collect();
    let decisions = call.engine.0.approvals.decide(call, questions).await?;
    for (step, decision) in guarded.iter_mut().zip(decisions) {
        if let Some(objection) = decision.objection() {
            step.plan = Err(Failure::new(
                Code::ApprovalRequired,
                format!("{} was not commanded. {objection}", step.device_id),
            ));
        }
    }
    Ok(())
}

async fn report_progress(call: &Invocation, done: usize, steps: &[Step], index: usize, outcome: &Outcome) {
    let Some(context) = call.context.as_ref().filter(|_| steps.len() > 1) else { return };
    if let Some(token) = context.meta.get_progress_token() {
        let message = format!("{}: {}", steps[index].device_id, outcome.name());
        let progress = ProgressNotificationParam::new(token, done as f64)
            .with_total(steps.len() as f64)
            .with_message(message);
        // A client that does not read must not hold up the call.
        let _ = tokio::time::timeout(
            std::time::Duration::from_millis(20),
            context.peer.notify_progress(progress),
        )
        .await;
    }
}

fn result(call: &Invocation, step: Step, outcome: Outcome) -> Value {
    let mut result = Map::new();
    result.insert("success".into(), matches!(outcome, Outcome::Confirmed(_)).into());
    result.insert("outcome".into(), outcome.name().into());
    if !matches!(outcome, Outcome::Confirmed(_)) {
        // A failure gets told to a person, who knows the device by its name.
        let catalog = call.engine.catalog();
        let device = catalog.get(&step.device_id).filter(|device| call.caller.scope.filter(&catalog)(device));
        result.extend(device.and_then(|device| Some(("device_name".into(), device.name.as_deref()?.into()))));
    }
    result.insert("device_id".into(), step.device_id.into());
    if step.plan.is_ok_and(|(device, _)| device.is_virtual) {
        result.insert("virtual".into(), true.into());
    }
    if let Outcome::Unknown { may_still_run: true, .. } = outcome {
        result.insert("may_still_run".into(), true.into());
    }
    match outcome {
        Outcome::Confirmed(confirmation) => {
            result.insert("state".into(), confirmation.state.into());
            if confirmation.evidence == harmony_link::Evidence::Gateway {
                result.insert("evidence".into(), "gateway".into());
            }
            if !confirmation.previous.is_empty() {
                result.insert("previous".into(), confirmation.previous.into());
            }
        }
        Outcome::Refused(failure) | Outcome::Offline(failure) | Outcome::Unknown { failure, .. } => {
            if let Value::Object(fields) = serde_json::json!(failure) {
                result.extend(fields);
            }
        }
    }
    result.into()
}

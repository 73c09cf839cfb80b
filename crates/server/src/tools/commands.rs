//! Handing a tool call's plan to the command service, and waiting for its reply.

use std::{collections::HashMap, ops::ControlFlow, time::Duration};

use harmony_home::{Code, Failure};
use harmony_hub::{
    Accepted, Call, Decision, Key, Plan, Planner, Report, Source, Step,
    audit::{Ending, Origin},
};
use rmcp::model::ProtocolVersion;
use serde_json::Value;

use super::{
    Arguments,
    keys::{BRIEF, fingerprint, key_of},
    results::{self, Detail, WHOLE_DETAILS},
    scene_rest::Rest,
};
use crate::{
    Answer, Invocation,
    approval::{CallAttendant, eliciting_client},
};

pub(super) const UNDO: &str = "undo";
/// A result of more steps is written on another thread.
pub(super) const QUICKLY_WRITTEN: usize = 256;

type Planning = fn(&Invocation, &Planner) -> Result<Plan, Failure>;

pub(super) async fn carry_out(tool: &str, mut call: Invocation, planning: Planning) -> Answer {
    let place = call.place.take();
    let call = &call;
    let parked_calls = &call.engine.0.parked_calls;
    if call.request_state.is_some()
        && let Some((accepted, decisions)) = parked_calls.resume(call, &fingerprint(tool, call))
    {
        drop(place);
        // Nothing of it leaves until it is finished.
        return match reserve_rest(call, accepted.scene_name()).await {
            Ok(rest) => finish(call, accepted, Some(decisions), rest).await,
            Err(failure) => failure.into(),
        };
    }
    let mut plan = plan(call, planning).await;
    let scene_name = plan
        .as_ref()
        .ok()
        .filter(|plan| !will_be_parked(call, plan))
        .and_then(|plan| plan.shape.scene_name());
    let rest = match reserve_rest(call, scene_name).await {
        Ok(rest) => rest,
        Err(failure) => {
            plan = Err(failure);
            None
        }
    };
    let source = if tool == UNDO { Source::Undo } else { Source::Caller };
    let (accepted, key) = accept(tool, call, plan, source);
    drop(place);
    match park_if_it_asks(tool, call, accepted, key) {
        ControlFlow::Break(forms) => forms,
        ControlFlow::Continue(accepted) => finish(call, accepted, None, rest).await,
    }
}

pub(super) fn will_be_parked(call: &Invocation, plan: &Plan) -> bool {
    asks_by_repeating(call) && plan.steps.iter().any(Step::needs_approval)
}

/// Breaks with the forms, for a client that answers them by repeating its request.
pub(super) fn park_if_it_asks(
    tool: &str,
    call: &Invocation,
    accepted: Accepted,
    key: Option<Key>,
) -> ControlFlow<Answer, Accepted> {
    let questions = accepted.questions();
    if questions.is_empty() || !asks_by_repeating(call) {
        return ControlFlow::Continue(accepted);
    }
    let ending = Ending::new("input_required", Value::Null, None);
    let origin = Origin::new(tool, &call.arguments);
    call.engine.service().audit().record(&call.caller, &origin, &ending, Duration::ZERO);
    let forms = call.engine.0.parked_calls.park(call, accepted, &questions, fingerprint(tool, call), key);
    ControlFlow::Break(Ok(forms.into()).into())
}

async fn reserve_rest(call: &Invocation, scene_name: Option<&str>) -> Result<Option<Rest>, Failure> {
    let Some(name) = scene_name else { return Ok(None) };
    let scenes = call.engine.0.scenes.latest();
    let actions = scenes.get(name).map_or(&[][..], |scene| &scene.actions);
    // Boxed, so that every other command's future stays small.
    Box::pin(Rest::reserve(call, &format!("scene:{name}"), actions)).await
}

/// Only a command to one known device is planned here, on the link's thread. A group or a name in doubt may be slow.
async fn plan(call: &Invocation, planning: Planning) -> Result<Plan, Failure> {
    let plan = move |call: &Invocation| planning(call, &Planner::new(&call.engine.catalog(), &call.caller));
    if Arguments(&call.arguments).text("device_id")?.is_some_and(|name| call.knows_device(&name)) {
        return plan(call);
    }
    let own = call.clone();
    call.caller.share().work(move || plan(own.caught_up())).await
}

pub(super) fn accept(
    tool: &str,
    call: &Invocation,
    plan: Result<Plan, Failure>,
    source: Source,
) -> (Accepted, Option<Key>) {
    let (key, plan) = match key_of(tool, call) {
        Ok(key) => (key, plan),
        Err(failure) => (None, Err(failure)),
    };
    if let Some(key) = &key {
        call.engine.0.parked_calls.abandon(call, key);
    }
    let plan = plan.map(|plan| match objection(call) {
        Some(failure) => plan.refused(&failure),
        None => plan,
    });
    let request = Call { caller: call.caller.clone(), plan, key: key.clone() };
    (call.engine.service().accept(request, Origin::new(tool, &call.arguments), source), key)
}

/// Why nothing of a new call may run.
pub(super) fn objection(call: &Invocation) -> Option<Failure> {
    if call.cancel.is_cancelled() {
        return Some(Failure::cancelled());
    }
    call.request_state.as_ref()?;
    let error = "These answers are to questions that are over, so nothing ran now. Ask the person whether they still want it.";
    Some(Failure::new(Code::ApprovalRequired, error))
}

async fn finish(
    call: &Invocation,
    accepted: Accepted,
    decisions: Option<HashMap<usize, Decision>>,
    rest: Option<Rest>,
) -> Answer {
    let reply = accepted.finish(&CallAttendant { call, decisions }).await;
    let detail = detail_wanted(call);
    let is_large = matches!(&reply.report, Report::Steps { steps, .. } if steps.len() > QUICKLY_WRITTEN);
    let later = match rest {
        Some(rest) => Some(Box::pin(rest.settle(call, &reply)).await),
        None => None,
    };
    let write = move || results::with_later(results::of_reply(reply, detail), later);
    Answer::from(if is_large { call.caller.share().work(write).await } else { write() })
}

fn detail_wanted(call: &Invocation) -> Detail {
    if Arguments(&call.arguments).flag(BRIEF) != Ok(true) {
        return Detail::Whole;
    }
    let aside = call.context.as_ref().and_then(|context| context.meta.get(WHOLE_DETAILS));
    if aside.is_some_and(|it| it == true) { Detail::BriefWithWholeAside } else { Detail::Brief }
}

fn asks_by_repeating(call: &Invocation) -> bool {
    let version = eliciting_client(call).and_then(|context| context.protocol_version());
    version.is_some_and(|version| version >= ProtocolVersion::V_2026_07_28)
}

//! Handing a tool call's plan to the command service, and waiting for its reply.

use std::{collections::HashMap, time::Duration};

use harmony_home::{Code, Failure};
use harmony_hub::{
    Accepted, Call, Decision, Key, Plan, Planner,
    audit::{Ending, Origin},
    sha256_hex,
};
use rmcp::model::ProtocolVersion;
use serde_json::{Value, json};

use super::{Arguments, results};
use crate::{
    Answer, Invocation,
    approval::{CallAttendant, eliciting_client},
};

pub(super) const KEY: &str = "idempotency_key";

type Planning = fn(&Invocation, &Planner) -> Result<Plan, Failure>;

/// The call is accepted before this first waits, which is what gives it its place.
pub(super) async fn carry_out(tool: &str, call: &Invocation, planning: Planning) -> Answer {
    let parked_calls = &call.engine.0.parked_calls;
    if call.request_state.is_some()
        && let Some((accepted, decisions)) = parked_calls.resume(call, &fingerprint(tool, call))
    {
        return finish(call, accepted, Some(decisions)).await;
    }
    let (accepted, key) = accept(tool, call, planning);
    let questions = accepted.questions();
    if questions.is_empty() || !asks_by_repeating(call) {
        return finish(call, accepted, None).await;
    }
    let ending = Ending::new("input_required", Value::Null, None);
    let origin = Origin::new(tool, &call.arguments);
    call.engine.service().audit().record(&call.caller.name, &origin, &ending, Duration::ZERO);
    Ok(parked_calls.park(call, accepted, &questions, fingerprint(tool, call), key).into()).into()
}

fn accept(tool: &str, call: &Invocation, planning: Planning) -> (Accepted, Option<Key>) {
    let catalog = call.engine.catalog();
    let (key, plan) = match Arguments(&call.arguments).text(KEY) {
        Ok(text) => {
            let key = text.map(|text| Key { text: text.into_owned(), fingerprint: fingerprint(tool, call) });
            (key, planning(call, &Planner::new(&catalog, &call.caller)))
        }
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
    (call.engine.service().accept(request, Origin::new(tool, &call.arguments)), key)
}

/// Why nothing of a new call may run.
fn objection(call: &Invocation) -> Option<Failure> {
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
) -> Answer {
    results::of_reply(accepted.finish(&CallAttendant { call, decisions }).await).into()
}

fn asks_by_repeating(call: &Invocation) -> bool {
    let version = eliciting_client(call).and_then(|context| context.protocol_version());
    version.is_some_and(|version| version >= ProtocolVersion::V_2026_07_28)
}

/// The same for two calls exactly when they ask for the same.
fn fingerprint(tool: &str, call: &Invocation) -> String {
    let arguments = Arguments(&call.arguments);
    let given: Vec<_> =
        call.arguments.iter().filter(|(name, _)| *name != KEY && arguments.get(name).is_some()).collect();
    sha256_hex(&json!([tool, given]).to_string())
}

//! `handle_request`: a sentence to its plan, and the plan's outcomes to a reply.

mod answer;
mod heard;
mod memory;
#[cfg_attr(not(feature = "time"), path = "no_time.rs")]
mod time;

use std::{collections::HashMap, ops::ControlFlow, sync::Arc, time::Duration};

use answer::Done;
use harmony_home::{Code, Failure, Part, SceneAction};
use harmony_hub::{
    Accepted, Decision, Place, Plan, Planner, Shape, Source,
    audit::{Ending, Origin},
};
use harmony_language::Task;
use heard::Heard;
pub(crate) use memory::Memory;
use serde_json::{Value, json};

use super::{
    Nature,
    commands::{accept, objection, park_if_it_asks, will_be_parked},
    control::{let_earlier_commands_end, undo_last},
    keys::fingerprint,
    object,
    scene_rest::Rest,
    schema::{plain, text},
    tool,
};
use crate::{Answer, Invocation, Tool, approval::CallAttendant};

const NAME: &str = "handle_request";

pub(super) fn definition() -> Tool {
    let arguments =
        json!({ "text": plain("string"), "room": text("Where they are."), "conversation": plain("string") });
    let description = "Carries out a person's own Chinese or English words, by rules. Tell them its reply.";
    tool(NAME, Nature::Commands, description, object(arguments, &["text"]), handle_request)
}

async fn handle_request(mut call: Invocation) -> Result<Answer, Failure> {
    let place = call.place.take();
    let call = &call;
    let result = match resumed(call) {
        Some((heard, accepted, decisions)) => {
            drop(place);
            match reserve_rest(call, &heard).await {
                Ok(rest) => finish(call, heard, accepted, Some(decisions), rest).await,
                Err(failure) => answer::of_failure(call, heard, failure).await,
            }
        }
        None => match hear(call).await {
            Ok(heard) => return Ok(carry_out(call, heard, place).await),
            Err(result) => recorded(call, result),
        },
    };
    Ok(result.into())
}

/// The error is the whole result.
async fn hear(call: &Invocation) -> Result<Arc<Heard>, Value> {
    match objection(call) {
        Some(failure) => Err(super::of_refusal(failure).into()),
        None => heard::hear(call).await.map(Arc::new),
    }
}

/// The call that this one repeats with a person's answers.
fn resumed(call: &Invocation) -> Option<(Arc<Heard>, Accepted, HashMap<usize, Decision>)> {
    call.request_state.as_ref()?;
    let fingerprint = fingerprint(NAME, call);
    let (accepted, decisions) = call.engine.0.parked_calls.resume(call, &fingerprint)?;
    Some((call.engine.0.sentences.take_parked(call, &fingerprint)?, accepted, decisions))
}

async fn carry_out(call: &Invocation, heard: Arc<Heard>, place: Option<Place>) -> Answer {
    let source = match &heard.request.task {
        Task::Undo => {
            let_earlier_commands_end(call).await;
            Source::Undo
        }
        Task::Do { now, .. } if !now.is_empty() => Source::Caller,
        // It keeps its place, so that "cancel the timer" finds the one that was asked for just before.
        _ => return recorded(call, answer::of(call, heard, Done::default()).await).into(),
    };
    let mut plan = heard.run(call, false, plan).await;
    let mut rest = None;
    if plan.as_ref().is_ok_and(|plan| !will_be_parked(call, plan)) {
        match reserve_rest(call, &heard).await {
            Ok(reserved) => rest = reserved,
            Err(failure) => plan = Err(failure),
        }
    }
    let (accepted, _) = accept(NAME, call, plan, source);
    drop(place);
    match park_if_it_asks(NAME, call, accepted, None) {
        ControlFlow::Break(forms) => {
            call.engine.0.sentences.park(call, fingerprint(NAME, call), heard);
            forms
        }
        ControlFlow::Continue(accepted) => finish(call, heard, accepted, None, rest).await.into(),
    }
}

fn plan(call: &Invocation, heard: &Heard) -> Result<Plan, Failure> {
    let planner = Planner::new(heard.index.catalog(), &call.caller);
    let Task::Do { now, scene, .. } = &heard.request.task else { return undo_last(call, &planner) };
    let shape = scene.clone().map_or(Shape::Group, Shape::Scene);
    Ok(Plan { shape, ..planner.scene("", now) })
}

/// Stores what ends a command that is "for ten minutes", before that command leaves.
async fn reserve_rest(call: &Invocation, heard: &Heard) -> Result<Option<Rest>, Failure> {
    let Task::Do { now, scene, .. } = &heard.request.task else { return Ok(None) };
    let name = scene.as_ref().map(|name| format!("scene:{name}"));
    if name.is_none() && has_wait(now) && !time::is_kept(call) {
        let error = "No lasting hub would end it, so it was not begun. Use harmony-mcp serve.";
        return Err(Failure::new(Code::NoLastingHub, error));
    }
    Box::pin(Rest::reserve(call, name.as_deref().unwrap_or_default(), now)).await
}

fn has_wait(actions: &[SceneAction]) -> bool {
    !Part::first_of(actions).rest.is_empty()
}

async fn finish(
    call: &Invocation,
    heard: Arc<Heard>,
    accepted: Accepted,
    decisions: Option<HashMap<usize, Decision>>,
    rest: Option<Rest>,
) -> Value {
    let reply = accepted.finish(&CallAttendant { call, decisions }).await;
    let rest = match rest {
        Some(rest) => Some(Box::pin(rest.settle(call, &reply)).await),
        None => None,
    };
    answer::of(call, heard, Done { reply: Some(reply), rest }).await
}

/// The command service records the calls that reach it, and this records the others.
fn recorded(call: &Invocation, result: Value) -> Value {
    let outcome = if result["success"] == true { "answered" } else { "refused" };
    let ending = Ending::new(outcome, result["code"].clone(), None);
    call.engine.service().audit().record(
        &call.caller,
        &Origin::new(NAME, &call.arguments),
        &ending,
        Duration::ZERO,
    );
    result
}

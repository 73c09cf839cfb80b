//! The tools that command devices, each of which turns its arguments into a plan: one, a group, a scene or an undo.

use std::time::Duration;

use harmony_home::{Code, Failure};
use harmony_hub::{Plan, Planner, Shape, Step};

use super::{
    Arguments,
    commands::{UNDO, carry_out},
    keys::{BRIEF, KEY},
    targets::{Found, Targets, find_scene, read_step, read_targets, steps_of_named, wish},
};
use crate::{Answer, Invocation};

const UNDO_PATIENCE: Duration = Duration::from_secs(3);

pub(super) async fn control_device(call: Invocation) -> Result<Answer, Failure> {
    Ok(carry_out("control_device", call, plan_single).await)
}

pub(super) async fn control_devices(call: Invocation) -> Result<Answer, Failure> {
    Ok(carry_out("control_devices", call, plan_group).await)
}

pub(super) async fn activate_scene(call: Invocation) -> Result<Answer, Failure> {
    Ok(carry_out("activate_scene", call, plan_scene).await)
}

pub(super) async fn undo(call: Invocation) -> Result<Answer, Failure> {
    let_earlier_commands_end(&call).await;
    Ok(carry_out(UNDO, call, plan_undo).await)
}

/// For a call that builds on them, and may have been sent right behind them, as an undo may.
pub(super) async fn let_earlier_commands_end(call: &Invocation) {
    let answered = async {
        while call.engine.service().is_busy_for(&call.caller) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let _ = tokio::time::timeout(UNDO_PATIENCE, answered).await;
}

fn plan_single(call: &Invocation, planner: &Planner) -> Result<Plan, Failure> {
    let arguments = Arguments(&call.arguments);
    let mut step = read_step(arguments, planner)?;
    if let Err(stray) = arguments.allow_only(&["device_id", "action", "value", "mode", "settings", KEY]) {
        step.checked = Err(if step.needs_approval() {
            Failure::new(Code::ApprovalRequired, format!("Only a person can approve this. {stray}"))
        } else {
            stray
        });
    }
    Ok(Plan { shape: Shape::Single, steps: vec![step] })
}

fn plan_group(call: &Invocation, planner: &Planner) -> Result<Plan, Failure> {
    let arguments = Arguments(&call.arguments);
    arguments.allow_only(&[
        "action",
        "value",
        "mode",
        "settings",
        "device_ids",
        "room",
        "kind",
        "except",
        BRIEF,
        KEY,
    ])?;
    arguments.flag(BRIEF)?;
    let action = arguments.required("action")?;
    let mode = arguments.text("mode")?;
    let wish = wish(arguments, &action, mode.as_deref());
    let steps = match read_targets(arguments)? {
        Targets::Named(names) => steps_of_named(arguments, &names, wish, planner)?,
        Targets::Group(group) => {
            let members = group.members(planner.catalog, &planner.visible, wish)?;
            members.into_iter().map(|device| Step::new(device, wish)).collect()
        }
    };
    Ok(Plan { shape: Shape::Group, steps })
}

fn plan_undo(call: &Invocation, planner: &Planner) -> Result<Plan, Failure> {
    let arguments = Arguments(&call.arguments);
    arguments.allow_only(&[BRIEF, KEY])?;
    arguments.flag(BRIEF)?;
    undo_last(call, planner)
}

pub(super) fn undo_last(call: &Invocation, planner: &Planner) -> Result<Plan, Failure> {
    let service = call.engine.service();
    if service.is_busy_for(&call.caller) {
        let error = "A command of yours is still under way, so nothing was undone. Wait for its answer, or cancel it.";
        return Err(Failure::new(Code::Busy, error));
    }
    service.plan_undo(&call.caller, planner)
}

fn plan_scene(call: &Invocation, planner: &Planner) -> Result<Plan, Failure> {
    let arguments = Arguments(&call.arguments);
    arguments.allow_only(&["scene_name", BRIEF, KEY])?;
    arguments.flag(BRIEF)?;
    match find_scene(call, &arguments.required("scene_name")?, planner)? {
        Found::Scene(name, scene) => Ok(planner.scene(&name, &scene.actions)),
        Found::OfGateway(step) => {
            let name = step.device_name.clone().unwrap_or_else(|| step.device_id.clone());
            Ok(Plan { shape: Shape::Scene(name), steps: vec![step] })
        }
    }
}

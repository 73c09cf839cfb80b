//! The tools that command devices, each of which turns its arguments into a plan: one, a group, or a scene.

use std::collections::HashSet;

use harmony_home::{Code, Device, Failure, Wish, quoted};
use harmony_hub::{Plan, Planner, Shape, Step};
use serde_json::Value;

use super::{
    Arguments,
    arguments::bad_request,
    commands::{BRIEF, KEY, carry_out},
    scenes::is_shown,
};
use crate::{Answer, Invocation};

pub(super) async fn control_device(call: Invocation) -> Result<Answer, Failure> {
    Ok(carry_out("control_device", call, plan_single).await)
}

pub(super) async fn control_devices(call: Invocation) -> Result<Answer, Failure> {
    Ok(carry_out("control_devices", call, plan_group).await)
}

pub(super) async fn activate_scene(call: Invocation) -> Result<Answer, Failure> {
    Ok(carry_out("activate_scene", call, plan_scene).await)
}

/// Reads the arguments of `control_device`, or of one action of a scene.
pub(super) fn read_step(arguments: Arguments, planner: &Planner) -> Result<Step, Failure> {
    let name = arguments.required("device_id")?;
    let action = arguments.required("action")?;
    let mode = arguments.text("mode")?;
    Ok(planner.named(&name, wish(arguments, &action, mode.as_deref())))
}

fn wish<'a>(arguments: Arguments<'a>, action: &'a str, mode: Option<&'a str>) -> Wish<'a> {
    // A blank is kept, since it empties a text.
    let value = arguments.single("value").or(arguments.0.get("value"));
    Wish { action, value, mode, settings: arguments.get("settings") }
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
    let names = arguments.texts("device_ids")?;
    let has_filter = arguments.get("room").is_some() || arguments.get("kind").is_some();
    let mut steps = match (names.is_empty(), has_filter) {
        // A caller who forgot the kind must not switch the whole home.
        (true, false) if !arguments.list("except")?.is_empty() => {
            return Err(bad_request(
                "except only leaves devices out. Give room and/or kind, or device_ids, too.",
            ));
        }
        (true, false) => return Err(bad_request("Nothing is named. Give device_ids, or room and/or kind.")),
        (false, true) => return Err(bad_request("Give device_ids, or room and/or kind, but not both.")),
        (false, false) => steps_by_name(&names, wish, planner),
        (true, true) => steps_by_filter(arguments, wish, planner)?,
    };
    let excepted = arguments.excepted(planner.catalog, &planner.visible)?;
    steps.retain(|step| !excepted.contains(step.device_id.as_str()));
    if steps.is_empty() {
        return Err(no_device("except leaves no device to command. Leave fewer out.".to_owned()));
    }
    Ok(Plan { shape: Shape::Group, steps })
}

fn steps_by_name(names: &[String], wish: Wish, planner: &Planner) -> Vec<Step> {
    let mut seen = HashSet::new();
    let mut steps = Vec::new();
    for name in names {
        let step = planner.named(name, wish);
        if seen.insert(step.device_id.clone()) {
            steps.push(step);
        }
    }
    steps
}

fn steps_by_filter(arguments: Arguments, wish: Wish, planner: &Planner) -> Result<Vec<Step>, Failure> {
    if arguments.get("room").is_none() {
        // A recogniser that missed the room must not turn "the bedroom lights" into every light.
        if arguments.0.get("room").is_some_and(Value::is_string) {
            return Err(bad_request("room is blank. Name it, or leave it out to mean every room."));
        }
        if arguments.get("device_ids").is_some() {
            let error = "device_ids is empty. Fill it, or leave it out to mean every device of the kind.";
            return Err(bad_request(error));
        }
    }
    let mut devices = arguments.filtered(planner.catalog, &planner.visible)?;
    devices.retain(|device| device.joins_groups() && device.could_take(wish));
    let mut steps: Vec<Step> = devices.into_iter().map(|device| Step::new(device, wish)).collect();
    steps.retain(|step| !step.needs_owner());
    if steps.is_empty() {
        return Err(no_device(format!(
            "No device of that room and kind can do {}{}. See get_all_devices, and give device_ids; a lock always needs \
             them, as do a valve, a garage door, a siren, a setting and a device that is kept out of groups.",
            quoted(wish.action),
            if wish.settings.is_some() { " with those settings" } else { "" }
        )));
    }
    Ok(steps)
}

pub(super) fn no_device(error: String) -> Failure {
    Failure::new(Code::UnknownDevice, error).with_candidates(Vec::new())
}

fn plan_scene(call: &Invocation, planner: &Planner) -> Result<Plan, Failure> {
    let arguments = Arguments(&call.arguments);
    arguments.allow_only(&["scene_name", BRIEF, KEY])?;
    arguments.flag(BRIEF)?;
    let scenes = call.engine.0.scenes.current();
    let shown = is_shown(&call.caller, planner.catalog);
    let spoken = arguments.required("scene_name")?;
    let (name, scene) = match scenes.resolve_loosely(&spoken, &shown) {
        Ok(found) => found,
        Err(failure) if failure.code == Code::UnknownScene => {
            return gateways_scene(&spoken, planner).ok_or(failure);
        }
        Err(failure) => return Err(failure),
    };
    if !shown(scene) {
        let error = "That scene has devices that this token may not use. Command the others one by one.";
        return Err(Failure::new(Code::Forbidden, error));
    }
    Ok(planner.scene(name, scene))
}

/// A scene or a script that a gateway keeps is a device to us, and still a scene to the person who asks for it.
fn gateways_scene(spoken: &str, planner: &Planner) -> Option<Plan> {
    let starter = |device: &Device| {
        ["activate", "run"]
            .into_iter()
            .find(|action| device.is_behind_gateway && device.own_actions == [*action])
    };
    let device =
        planner.catalog.find(spoken, &|device| (planner.visible)(device) && starter(device).is_some())?;
    let step = planner.step(device, Wish { action: starter(device)?, ..Wish::default() });
    Some(Plan { shape: Shape::Scene(device.display_name().to_owned()), steps: vec![step] })
}

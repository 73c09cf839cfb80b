//! Reading whom a command is for: one device, a group or a scene.

use std::{collections::HashSet, sync::Arc};

use harmony_home::{Catalog, Code, Device, Failure, Group, Kind, Scene, Wish};
use harmony_hub::{Planner, Step};
use serde_json::Value;

use super::{Arguments, arguments::bad_request};
use crate::{Caller, Invocation};

/// Reads the arguments of `control_device`, or of one action of a scene.
pub(super) fn read_step(arguments: Arguments, planner: &Planner) -> Result<Step, Failure> {
    let name = arguments.required("device_id")?;
    let action = arguments.required("action")?;
    let mode = arguments.text("mode")?;
    Ok(planner.named(&name, wish(arguments, &action, mode.as_deref())))
}

pub(super) fn wish<'a>(arguments: Arguments<'a>, action: &'a str, mode: Option<&'a str>) -> Wish<'a> {
    // A blank is kept, since it empties a text.
    let value = arguments.single("value").or(arguments.0.get("value"));
    Wish { action, value, mode, settings: arguments.get("settings") }
}

pub(super) enum Targets {
    Named(Vec<String>),
    Group(Group),
}

/// Whom the arguments of `control_devices` are for.
pub(super) fn read_targets(arguments: Arguments) -> Result<Targets, Failure> {
    let names = arguments.texts("device_ids")?;
    let has_filter = arguments.get("room").is_some() || arguments.get("kind").is_some();
    match (names.is_empty(), has_filter) {
        // A caller who forgot the kind must not switch the whole home.
        (true, false) if !arguments.list("except")?.is_empty() => {
            Err(bad_request("except only leaves devices out. Give room and/or kind, or device_ids, too."))
        }
        (true, false) => Err(bad_request("Nothing is named. Give device_ids, or room and/or kind.")),
        (false, true) => Err(bad_request("Give device_ids, or room and/or kind, but not both.")),
        (false, false) => Ok(Targets::Named(names)),
        (true, true) => read_group(arguments).map(Targets::Group),
    }
}

pub(super) fn steps_of_named(
    arguments: Arguments,
    names: &[String],
    wish: Wish,
    planner: &Planner,
) -> Result<Vec<Step>, Failure> {
    let mut steps = steps_by_name(names, wish, planner);
    let excepted = arguments.excepted(planner.catalog, &planner.visible)?;
    steps.retain(|step| !excepted.contains(step.device_id.as_str()));
    if steps.is_empty() { Err(Failure::none_left()) } else { Ok(steps) }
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

fn read_group(arguments: Arguments) -> Result<Group, Failure> {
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
    Ok(Group {
        kind: arguments.text("kind")?.map(|word| Kind::resolve(&word)).transpose()?,
        room: arguments.text("room")?.map(String::from),
        except: arguments.texts("except")?,
    })
}

pub(super) enum Found {
    Scene(String, Arc<Scene>),
    /// A scene or a script that a gateway keeps is a device to us, and still a scene to the person who asks for it.
    OfGateway(Step),
}

pub(super) fn find_scene(call: &Invocation, spoken: &str, planner: &Planner) -> Result<Found, Failure> {
    let scenes = call.engine.0.scenes.current();
    let shown = is_shown(&call.caller, planner.catalog);
    match scenes.resolve_loosely(spoken, &shown) {
        Ok((name, scene)) if shown(scene) => Ok(Found::Scene(name.to_owned(), scene.clone())),
        Ok(_) => {
            let error = "That scene has devices that this token may not use. Command the others one by one.";
            Err(Failure::new(Code::Forbidden, error))
        }
        Err(failure) if failure.code == Code::UnknownScene => {
            gateways_scene(spoken, planner).map(Found::OfGateway).ok_or(failure)
        }
        Err(failure) => Err(failure),
    }
}

fn gateways_scene(spoken: &str, planner: &Planner) -> Option<Step> {
    let starter = |device: &Device| {
        ["activate", "run"]
            .into_iter()
            .find(|action| device.is_behind_gateway && device.own_actions == [*action])
    };
    let device =
        planner.catalog.find(spoken, &|device| (planner.visible)(device) && starter(device).is_some())?;
    Some(planner.step(device, Wish { action: starter(device)?, ..Wish::default() }))
}

/// A caller knows only of scenes whose every device they may use.
pub(crate) fn is_shown<'a>(caller: &'a Caller, catalog: &'a Catalog) -> impl Fn(&Scene) -> bool + 'a {
    let visible = caller.scope.filter(catalog);
    move |scene| {
        caller.scope.is_whole_home() || scene.actions.iter().all(|step| step.is_within(catalog, &visible))
    }
}

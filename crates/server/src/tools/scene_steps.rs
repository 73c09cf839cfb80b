//! Reading the `actions` of a scene or a routine. Each is checked, and its names are pinned.

use harmony_home::{Catalog, Failure, SceneAction, Target};
use harmony_hub::{Planner, Step};
use serde_json::Value;

use super::{
    Arguments,
    arguments::bad_request,
    read_arguments,
    targets::{Targets, read_step, read_targets, steps_of_named, wish},
};
use crate::Caller;

const OF_GROUP: [&str; 4] = ["device_ids", "room", "kind", "except"];
const OF_COMMAND: [&str; 4] = ["action", "value", "mode", "settings"];
const WAIT: &str = "wait_seconds";
/// Reading stops here, well past what a scene may have.
const MOST_READ: usize = 20_000;

pub(super) fn read_actions(
    arguments: Arguments,
    caller: &Caller,
    catalog: &Catalog,
) -> Result<Vec<SceneAction>, Failure> {
    let planner = Planner::new(catalog, caller);
    let mut actions = Vec::new();
    let mut commands = 0;
    for (index, item) in arguments.list("actions")?.into_iter().enumerate() {
        let read = read_action(item, caller, &planner, &mut actions).and_then(|count| {
            commands += count;
            if commands > MOST_READ {
                Err(bad_request(format!("Its groups come to over {MOST_READ} commands.")))
            } else {
                Ok(())
            }
        });
        read.map_err(|failure| Failure {
            error: format!("Not saved. In actions[{index}]: {failure}"),
            ..failure
        })?;
    }
    Ok(actions)
}

/// Gives how many commands it stands for.
fn read_action(
    item: Value,
    caller: &Caller,
    planner: &Planner,
    actions: &mut Vec<SceneAction>,
) -> Result<usize, Failure> {
    let mut item = read_arguments(item)?;
    // A model that must fill every field leaves these empty.
    let names_one =
        Arguments(&item).get("device_id").or(Arguments(&item).get(WAIT).filter(|it| **it != 0)).is_some();
    item.retain(|name, value| {
        value.as_array().is_none_or(|list| !list.is_empty()) || (name == "device_ids" && !names_one)
    });
    let arguments = Arguments(&item);
    arguments.allow_only(&[&["device_id"][..], &OF_COMMAND, &OF_GROUP, &[WAIT]].concat())?;
    if let Some(seconds) =
        arguments.number(WAIT)?.filter(|seconds| *seconds != 0.0 || arguments.get("action").is_none())
    {
        if arguments.given().count() > 1 {
            return Err(bad_request("wait_seconds is an action of its own. Put it between two others."));
        }
        actions.push(SceneAction::wait(seconds)?);
        return Ok(0);
    }
    let is_group = OF_GROUP.iter().any(|name| arguments.get(name).is_some());
    if !is_group {
        return add_steps(vec![read_step(arguments, planner)?], actions);
    }
    if arguments.get("device_id").is_some() {
        return Err(bad_request("Give device_id, or room and/or kind, but not both."));
    }
    let action = arguments.required("action")?;
    let mode = arguments.text("mode")?;
    let wish = wish(arguments, &action, mode.as_deref());
    let mut group = match read_targets(arguments)? {
        Targets::Named(names) => {
            return add_steps(steps_of_named(arguments, &names, wish, planner)?, actions);
        }
        Targets::Group(group) => group,
    };
    let members = group.members(planner.catalog, &planner.visible, wish)?;
    // Kept as a group, it would reach past its maker's limits for whoever ran it next.
    if !caller.scope.is_whole_home() {
        return add_steps(members.into_iter().map(|device| Step::new(device, wish)).collect(), actions);
    }
    let command = group.pin(planner.catalog, &planner.visible, wish)?;
    actions.push(SceneAction::for_target(Target::Group(Box::new(group)), command));
    Ok(members.len())
}

fn add_steps(steps: Vec<Step>, actions: &mut Vec<SceneAction>) -> Result<usize, Failure> {
    let count = steps.len();
    for step in steps {
        let (device, command) = step.checked?;
        actions.push(SceneAction::new(&device.id, command));
    }
    Ok(count)
}

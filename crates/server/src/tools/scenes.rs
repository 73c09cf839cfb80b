//! The tools with which an owner edits scenes.

use harmony_home::{Catalog, Code, Failure, Scene, SceneAction};
use harmony_hub::Planner;
use serde_json::{Value, json};

use super::{Arguments, arguments::bad_request, control::read_step, read_arguments};
use crate::{Answer, Caller, Invocation, resources::SCENES_URI};

/// A caller knows only of scenes whose every device they may use.
pub(crate) fn is_shown<'a>(caller: &'a Caller, catalog: &'a Catalog) -> impl Fn(&Scene) -> bool + 'a {
    let visible = caller.scope.filter(catalog);
    move |scene| {
        caller.scope.is_whole_home()
            || scene
                .actions
                .iter()
                .all(|step| catalog.get(&step.device_id).is_some_and(|device| visible(device)))
    }
}

pub(super) async fn save_scene(call: Invocation) -> Result<Answer, Failure> {
    let arguments = Arguments(&call.arguments);
    arguments.allow_only(&["scene_name", "description", "aliases", "actions"])?;
    let catalog = call.engine.catalog();
    let actions = read_actions(arguments, &Planner::new(&catalog, &call.caller))?;
    Ok(save(&call, &catalog, actions).await?.into())
}

fn read_actions(arguments: Arguments, planner: &Planner) -> Result<Vec<SceneAction>, Failure> {
    let mut actions = Vec::new();
    for (index, item) in arguments.list("actions")?.into_iter().enumerate() {
        let action = read_action(item, planner).map_err(|failure| Failure {
            error: format!("Not saved. In actions[{index}]: {failure}"),
            ..failure
        })?;
        actions.push(action);
    }
    Ok(actions)
}

fn read_action(item: Value, planner: &Planner) -> Result<SceneAction, Failure> {
    let item = read_arguments(item)?;
    Arguments(&item).allow_only(&["device_id", "action", "value", "mode"])?;
    let (device, command) = read_step(Arguments(&item), planner)?.checked?;
    Ok(SceneAction::new(&device.id, command))
}

pub(super) async fn capture_scene(call: Invocation) -> Result<Answer, Failure> {
    let arguments = Arguments(&call.arguments);
    let catalog = call.engine.catalog();
    arguments.allow_only(&["scene_name", "description", "aliases", "device_ids", "room", "kind"])?;
    let mut actions = Vec::new();
    let mut skipped = Vec::new();
    let mut devices = {
        let names = arguments.texts("device_ids")?;
        let visible = call.caller.scope.filter(&catalog);
        match (names.is_empty(), arguments.get("room").or(arguments.get("kind"))) {
            (true, _) => arguments
                .filtered(&catalog, &visible)?
                .into_iter()
                .filter(|device| !device.kind.is_guarded())
                .collect(),
            (false, None) => {
                names.iter().map(|name| catalog.resolve(name, &visible)).collect::<Result<Vec<_>, _>>()?
            }
            (false, Some(_)) => {
                return Err(bad_request("Give device_ids, or room and/or kind, but not both."));
            }
        }
    };
    devices.sort_by(|a, b| a.id.cmp(&b.id));
    devices.dedup_by(|a, b| a.id == b.id);
    call.engine.hub(|hub, now| {
        for device in devices {
            let view = hub.device(now, &device.id);
            match view.state.filter(|_| view.online) {
                Some(state) => actions.extend(
                    device
                        .commands_to_restore(state)
                        .into_iter()
                        .map(|command| SceneAction::new(&device.id, command)),
                ),
                None => skipped.push(device.id.as_str()),
            }
        }
    });
    if actions.is_empty() {
        return Err(Failure::new(
            Code::UnknownDevice,
            "None of those devices is online with a state to restore.",
        )
        .with_candidates(Vec::new()));
    }
    let mut result = save(&call, &catalog, actions).await?;
    result["skipped_offline"] = skipped.into();
    Ok(result.into())
}

pub(super) async fn delete_scene(call: Invocation) -> Result<Answer, Failure> {
    Arguments(&call.arguments).allow_only(&["scene_name"])?;
    let (name, _) = existing(&call, &call.engine.catalog())?;
    Ok(change(&call, name, None).await?.into())
}

fn existing(call: &Invocation, catalog: &Catalog) -> Result<(String, Scene), Failure> {
    let scenes = call.engine.0.scenes.current();
    let shown = is_shown(&call.caller, catalog);
    let (name, scene) = scenes.resolve(&Arguments(&call.arguments).required("scene_name")?, &shown)?;
    if !shown(scene) {
        return Err(Failure::new(
            Code::Forbidden,
            "That scene has devices that this token may not use. Choose another name.",
        ));
    }
    Ok((name.to_owned(), Scene::clone(scene)))
}

/// A scene that is replaced keeps its name, and its description and aliases unless new ones are given.
async fn save(call: &Invocation, catalog: &Catalog, actions: Vec<SceneAction>) -> Result<Value, Failure> {
    let arguments = Arguments(&call.arguments);
    let (name, mut scene) = match existing(call, catalog) {
        Err(failure) if failure.code == Code::UnknownScene => (
            arguments.required("scene_name")?.trim().to_owned(),
            Scene { description: None, aliases: Vec::new(), actions: Vec::new() },
        ),
        other => other?,
    };
    scene.actions = actions;
    scene.description = arguments.text("description")?.map(String::from).or(scene.description);
    if arguments.get("aliases").is_some() {
        scene.aliases = arguments.texts("aliases")?;
    }
    let total = scene.actions.len();
    let mut result = change(call, name, Some(scene)).await?;
    result["total_actions"] = total.into();
    Ok(result)
}

async fn change(call: &Invocation, name: String, scene: Option<Scene>) -> Result<Value, Failure> {
    let book = &call.engine.0.scenes;
    book.change(name.clone(), scene).await?;
    call.engine.registry().resource_changed(SCENES_URI);
    let mut result = json!({ "success": true, "scene": name, "stored": book.is_stored() });
    if !book.is_stored() {
        result["note"] = "The hub has no data folder, so this change lasts only until it stops.".into();
    }
    Ok(result)
}

//! The tools with which an owner edits scenes.

use std::sync::Arc;

use harmony_home::{Catalog, Code, Device, Failure, GET_STATUS, Scene, SceneAction};
use harmony_link::{Hub, Millis};
use serde_json::{Value, json};

use super::{
    Arguments, arguments::bad_request, say_whether_stored, scene_steps::read_actions, targets::is_shown,
};
use crate::{Answer, Invocation, listing::each_device, resources::SCENES_URI};

/// A change that has been read and checked.
struct Edit {
    name: String,
    /// `None` deletes it.
    scene: Option<Scene>,
    /// What the caller is told if it is made.
    result: Value,
}

impl Edit {
    fn new(name: String, scene: Option<Scene>) -> Self {
        let mut result = json!({ "success": true, "scene": name });
        if let Some(scene) = &scene {
            result["total_actions"] = scene.actions.len().into();
        }
        Self { name, scene, result }
    }
}

pub(super) async fn save_scene(call: Invocation) -> Result<Answer, Failure> {
    edit(call, read_save).await
}

pub(super) async fn capture_scene(call: Invocation) -> Result<Answer, Failure> {
    edit(call, read_capture).await
}

pub(super) async fn delete_scene(call: Invocation) -> Result<Answer, Failure> {
    edit(call, read_deletion).await
}

/// The write is no job of the caller's, so that their groups and scenes do not queue behind a slow disk.
async fn edit(
    call: Invocation,
    read: fn(&Invocation, &Catalog) -> Result<Edit, Failure>,
) -> Result<Answer, Failure> {
    let engine = call.engine.clone();
    let caller = call.caller.clone();
    let job = move || read(call.caught_up(), &call.engine.catalog());
    let Edit { name, scene, mut result } = caller.share().work(job).await?;
    let catalog = engine.catalog();
    let book = &engine.0.scenes;
    book.change(name, scene, move |scene| is_shown(&caller, &catalog)(scene)).await?;
    engine.registry().resource_changed(SCENES_URI);
    say_whether_stored(&mut result, book.is_stored());
    Ok(result.into())
}

fn read_save(call: &Invocation, catalog: &Catalog) -> Result<Edit, Failure> {
    let arguments = Arguments(&call.arguments);
    arguments.allow_only(&["scene_name", "description", "aliases", "actions"])?;
    with_actions(call, catalog, read_actions(arguments, &call.caller, catalog)?)
}

fn read_capture(call: &Invocation, catalog: &Catalog) -> Result<Edit, Failure> {
    let arguments = Arguments(&call.arguments);
    arguments.allow_only(&[
        "scene_name",
        "description",
        "aliases",
        "device_ids",
        "room",
        "kind",
        "except",
    ])?;
    let mut devices = devices_to_capture(call, catalog)?;
    let excepted = arguments.excepted(catalog, &call.caller.scope.filter(catalog))?;
    devices.retain(|device| !excepted.contains(device.id.as_str()));
    let mut actions = Vec::new();
    let mut skipped = Vec::new();
    for (device, restoring) in devices.iter().zip(each_device(&call.engine, &devices, actions_to_restore)) {
        match restoring {
            Some(restoring) => actions.extend(restoring),
            None => skipped.push(device.id.as_str()),
        }
    }
    if actions.is_empty() {
        return Err(Failure::no_device("None of those devices is online with a state to restore."));
    }
    let mut edit = with_actions(call, catalog, actions)?;
    edit.result["skipped_offline"] = skipped.into();
    Ok(edit)
}

/// In order of id.
fn devices_to_capture<'a>(call: &Invocation, catalog: &'a Catalog) -> Result<Vec<&'a Arc<Device>>, Failure> {
    let arguments = Arguments(&call.arguments);
    let names = arguments.texts("device_ids")?;
    let visible = call.caller.scope.filter(catalog);
    if names.is_empty() {
        let mut devices = arguments.filtered(catalog, &visible)?;
        devices.retain(|device| device.joins_groups());
        return Ok(devices);
    }
    if arguments.get("room").or(arguments.get("kind")).is_some() {
        return Err(bad_request("Give device_ids, or room and/or kind, but not both."));
    }
    let mut devices =
        names.iter().map(|name| catalog.resolve(name, &visible)).collect::<Result<Vec<_>, _>>()?;
    if let Some(setting) = devices.iter().find(|device| device.is_setting) {
        return Err(bad_request(format!("{} is a setting, and none is captured. Leave it out.", setting.id)));
    }
    devices.sort_by(|a, b| a.id.cmp(&b.id));
    devices.dedup_by(|a, b| a.id == b.id);
    Ok(devices)
}

/// `None` for a device that is offline, or has not reported.
fn actions_to_restore(hub: &Hub, now: Millis, device: &Device) -> Option<Vec<SceneAction>> {
    let view = hub.device(now, &device.id);
    // A button has no state to report, and is not offline for that.
    if view.online && device.actions().all(|action| action == GET_STATUS) {
        return Some(Vec::new());
    }
    let commands = device.commands_to_restore(view.state.filter(|_| view.online)?);
    Some(commands.into_iter().map(|command| SceneAction::new(&device.id, command)).collect())
}

fn read_deletion(call: &Invocation, catalog: &Catalog) -> Result<Edit, Failure> {
    Arguments(&call.arguments).allow_only(&["scene_name"])?;
    let (name, _) = existing(call, catalog)?;
    Ok(Edit::new(name, None))
}

fn existing(call: &Invocation, catalog: &Catalog) -> Result<(String, Arc<Scene>), Failure> {
    let scenes = call.engine.0.scenes.current();
    let shown = is_shown(&call.caller, catalog);
    let (name, scene) = scenes.resolve(&Arguments(&call.arguments).required("scene_name")?, &shown)?;
    if !shown(scene) {
        return Err(Failure::new(
            Code::Forbidden,
            "That scene has devices that this token may not use. Choose another name.",
        ));
    }
    Ok((name.to_owned(), scene.clone()))
}

/// A scene that is replaced keeps its name, and its description and aliases unless new ones are given.
fn with_actions(call: &Invocation, catalog: &Catalog, actions: Vec<SceneAction>) -> Result<Edit, Failure> {
    let arguments = Arguments(&call.arguments);
    let mut scene = Scene { description: None, aliases: Vec::new(), actions };
    let name = match existing(call, catalog) {
        Ok((name, replaced)) => {
            scene.description.clone_from(&replaced.description);
            scene.aliases.clone_from(&replaced.aliases);
            name
        }
        Err(failure) if failure.code == Code::UnknownScene => {
            arguments.required("scene_name")?.trim().to_owned()
        }
        Err(failure) => return Err(failure),
    };
    scene.description = arguments.text("description")?.map(String::from).or(scene.description);
    if arguments.get("aliases").is_some() {
        scene.aliases = arguments.texts("aliases")?;
    }
    Ok(Edit::new(name, Some(scene)))
}

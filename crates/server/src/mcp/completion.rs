//! Completing device, room, zone and scene names.

use harmony_home::fold;
use rmcp::model::{CompleteRequestParams, CompletionInfo, Reference};

use crate::{Caller, Engine, resources::DEVICE_TEMPLATE, tools::is_shown};

/// The most that MCP allows in one answer.
const MOST: usize = 100;

pub(super) fn complete(engine: &Engine, caller: &Caller, request: &CompleteRequestParams) -> CompletionInfo {
    let catalog = engine.catalog();
    let typed = fold(&request.argument.value);
    let fits = |label: &str| fold(label).contains(&typed);
    let is_device_uri =
        matches!(&request.r#ref, Reference::Resource(template) if template.uri == DEVICE_TEMPLATE);
    // A match on any of a thing's names completes to the one that always means it.
    let mut values: Vec<String> = match request.argument.name.as_str() {
        "scene" | "scene_name" => {
            let scenes = engine.0.scenes.current();
            let shown = is_shown(caller, &catalog);
            let fitting = scenes.iter().filter(|(name, scene)| {
                shown(scene) && (fits(name) || scene.aliases.iter().any(|alias| fits(alias)))
            });
            fitting.map(|(name, _)| name.to_owned()).collect()
        }
        name if is_device_uri || name == "device_id" => {
            let visible = caller.scope.filter(&catalog);
            let devices = catalog.devices().iter().filter(|device| visible(device));
            let fitting = devices.filter(|device| {
                [&device.id].into_iter().chain(&device.name).chain(&device.aliases).any(|label| fits(label))
            });
            fitting.map(|device| device.id.clone()).collect()
        }
        "room" => {
            let places = catalog.places_containing(&request.argument.value, &caller.scope.filter(&catalog));
            places.into_iter().map(str::to_owned).collect()
        }
        _ => Vec::new(),
    };
    let total = values.len();
    values.truncate(MOST);
    CompletionInfo::with_pagination(values, u32::try_from(total).ok(), total > MOST).unwrap_or_default()
}

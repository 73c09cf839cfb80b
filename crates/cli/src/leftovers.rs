//! Scenes and routines that name what the home no longer has.

use std::{collections::BTreeSet, time::Duration};

use harmony_home::{Routine, SceneAction, Target, quoted};
use harmony_link::BoardView;
use harmony_server::{Engine, Overview};

use crate::trial::some_of;

/// After a power cut, a gateway or a board may start this much later than the hub.
const MOST_SECONDS_WAITED: u32 = 120;

/// Logs each once the boards have shown their devices. Otherwise nobody learns of one until it runs.
pub async fn warn(engine: Engine) {
    let is_there = |board: &BoardView| board.online && board.trouble.is_none() && !board.devices.is_empty();
    let mut home = engine.overview();
    for _ in 0..MOST_SECONDS_WAITED {
        if home.boards.iter().all(is_there) {
            break;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
        home = engine.overview();
    }
    let of_routines = home.routines.iter().filter_map(|routine| of_routine(routine, &home));
    for leftover in of_scenes(&home).into_iter().chain(of_routines) {
        tracing::warn!("{leftover}");
    }
}

/// A sentence for each such scene.
pub fn of_scenes(home: &Overview) -> Vec<String> {
    let mut sentences = Vec::new();
    for (name, scene) in home.scenes.iter() {
        sentences.extend(sentence(&format!("the scene {}", quoted(name)), missing_in(&scene.actions, home)));
    }
    sentences
}

pub fn of_routine(routine: &Routine, home: &Overview) -> Option<String> {
    let mut missing = missing_in(&routine.actions, home);
    missing.extend(routine.watched_devices().filter(|id| home.catalog.get(id).is_none()).map(quoted));
    if let Some(name) = routine.scene_name.as_ref().filter(|name| home.scenes.get(name).is_none()) {
        missing.insert(format!("the scene {}", quoted(name)));
    }
    match &routine.name {
        Some(name) => sentence(&format!("the routine {}", quoted(name)), missing),
        None => sentence("a routine without a name", missing),
    }
}

fn missing_in(actions: &[SceneAction], home: &Overview) -> BTreeSet<String> {
    let mut missing = BTreeSet::new();
    for command in actions.iter().filter_map(SceneAction::command) {
        match &command.target {
            Target::Device(id) if home.catalog.get(id).is_none() => {
                missing.insert(quoted(id));
            }
            Target::Group(group) if group.members(&home.catalog, &|_| true, command.wish()).is_err() => {
                let kind = group.kind.map_or("device", |kind| kind.name());
                let room = group.room.as_ref().map(|room| format!(" in {}", quoted(room)));
                missing.insert(format!("any {kind}{}", room.unwrap_or_default()));
            }
            _ => {}
        }
    }
    missing
}

fn sentence(subject: &str, missing: BTreeSet<String>) -> Option<String> {
    (!missing.is_empty())
        .then(|| format!("{subject} needs what the hub does not have now: {}", some_of(missing)))
}

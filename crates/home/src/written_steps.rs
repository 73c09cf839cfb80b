//! Checking the home file's scenes and routines against its devices, as far as the file knows them.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::{
    At, Board, Catalog, Code, Document, Driver, Failure, FileError, Home, Routine, RoutineEntry, Scene,
    SceneAction, SceneCommand, Scenes, State, Target, Trigger, action_named, fold::fold_filler,
    home_assistant::is_like_entity_id, quoted,
};

const MAX_ROUTINES: usize = 2000;

pub(crate) struct Checker<'a> {
    home: &'a Home,
    document: &'a Document<'a>,
    catalog: &'a Catalog,
}

impl<'a> Checker<'a> {
    pub fn new(home: &'a Home, document: &'a Document<'a>, catalog: &'a Catalog) -> Self {
        Self { home, document, catalog }
    }

    pub fn scenes(&self, written: BTreeMap<String, Scene>) -> Result<Scenes, FileError> {
        let mut scenes = Scenes::default();
        for (name, mut scene) in written {
            self.actions(["scenes", &name], &mut scene.actions)?;
            scenes.insert(&name, scene).map_err(|cause| self.document.error_at(&["scenes", &name], cause))?;
        }
        Ok(scenes)
    }

    pub fn routines(&self, written: Vec<(String, RoutineEntry)>) -> Result<Vec<Routine>, FileError> {
        if written.len() > MAX_ROUTINES {
            return Err(self
                .document
                .error_at(&["routines"], format!("the limit is {MAX_ROUTINES} routines")));
        }
        let mut first_states = HashMap::new();
        for hosted in self.home.boards.iter().flat_map(|board| &board.devices) {
            if let Driver::Virtual(state) = &hosted.driver {
                first_states.insert(hosted.device.id.as_str(), state);
            }
        }
        let mut names = HashSet::new();
        let mut routines = Vec::new();
        for (key, entry) in written {
            let fail = |failure: Failure| self.document.error_at(&["routines", &key], failure);
            let mut routine = Routine::try_from(entry).map_err(fail)?;
            self.routine(&mut routine, &first_states).map_err(fail)?;
            self.actions(["routines", &key], &mut routine.actions)?;
            let Some(name) = &routine.name else { return Err(fail(mistake("it needs a name"))) };
            if !names.insert(fold_filler(name)) {
                return Err(fail(mistake(&format!("the name {} is repeated", quoted(name)))));
            }
            routines.push(routine);
        }
        Ok(routines)
    }

    fn routine(&self, routine: &mut Routine, first_states: &HashMap<&str, &State>) -> Result<(), Failure> {
        match routine.trigger {
            Trigger::After { .. } => {
                return Err(mistake("a file has no moment to count after_seconds from; use at"));
            }
            Trigger::At { at: At::Next(_), .. } => {
                return Err(mistake("at needs days, such as [\"daily\"], or else a date"));
            }
            _ => {}
        }
        if routine.needs_location() && self.home.time.location.is_none() {
            return Err(mistake("sunrise and sunset need location: { latitude, longitude } in this file"));
        }
        if let Some(name) = &mut routine.scene_name {
            *name = self.home.scenes.resolve(name, &|_| true)?.0.to_owned();
        }
        // What a real device has, only its driver knows.
        let is_excused = |name: &str| match self.catalog.find(name, &|_| true) {
            Some(device) => device.is_behind_gateway || (!device.is_virtual && device.has_only_readings()),
            None => self.imports_devices() && !self.catalog.knows_closely(name),
        };
        let state_of = |id: &str| first_states.get(id).copied().cloned().unwrap_or_default();
        routine.pin_watched(self.catalog, &|_| true, &state_of, &is_excused)
    }

    /// Checks each action and pins its names, so that a new device cannot change its meaning.
    fn actions(&self, [section, key]: [&str; 2], actions: &mut [SceneAction]) -> Result<(), FileError> {
        for (index, action) in actions.iter_mut().enumerate() {
            let SceneAction::Command(command) = action else { continue };
            match self.pinned_target(command) {
                Ok(target) => command.target = target,
                Err(cause) => {
                    return Err(self
                        .document
                        .error_at(&[section, key, "actions", &index.to_string()], cause));
                }
            }
        }
        Ok(())
    }

    fn pinned_target(&self, command: &SceneCommand) -> Result<Target, Failure> {
        match &command.target {
            Target::Device(name) if self.may_be_imported(name, command) => Ok(command.target.clone()),
            Target::Device(name) => self.device_id(name, command).map(Target::Device),
            Target::Group(_) if self.imports_devices() && may_be_action(command) => {
                Ok(command.target.clone())
            }
            Target::Group(group) => {
                let mut group = group.clone();
                group.pin(self.catalog, &|_| true, command.wish())?;
                Ok(Target::Group(group))
            }
        }
    }

    fn device_id(&self, name: &str, command: &SceneCommand) -> Result<String, Failure> {
        let checked = self
            .catalog
            .resolve(name, &|_| true)
            .and_then(|device| device.grant(command.wish()).map(|_| device.id.clone()));
        checked.or_else(|failure| self.left_to_gateway(name, command).ok_or(failure)).map_err(|failure| {
            let error = match (failure.code, failure.candidates.as_deref()) {
                (Code::UnknownDevice, _) if !may_be_action(command) => {
                    format!("no kind of device can do {}", quoted(&command.action))
                }
                (Code::UnknownDevice, Some([near, ..])) => {
                    format!("no device is called {}; is it {near}?", quoted(name))
                }
                (Code::UnknownDevice, _) => format!("no device in this file is called {}", quoted(name)),
                _ => return failure,
            };
            Failure { error, ..failure }
        })
    }

    /// The id for a step that only a gateway can judge, since it says what its devices' ranges are.
    fn left_to_gateway(&self, name: &str, command: &SceneCommand) -> Option<String> {
        let device = self.catalog.find(name, &|_| true)?;
        let is_of_kind = device.kind.actions().any(|action| Some(&*action) == action_named(&command.action));
        let may_fit = is_of_kind || sets_properties(command) || self.may_be_entity(&device.id);
        (device.is_behind_gateway && may_fit).then(|| device.id.clone())
    }

    /// Whether the step may be for an imported device, which the file's own must not catch by a loose spelling.
    fn may_be_imported(&self, name: &str, command: &SceneCommand) -> bool {
        self.imports_devices()
            && !self.catalog.knows_closely(name)
            && (may_be_action(command) || self.may_be_entity(name))
    }

    fn imports_devices(&self) -> bool {
        self.home.boards.iter().any(Board::imports_devices)
    }

    /// An entity may have actions of its own, as a script has `run`.
    fn may_be_entity(&self, id: &str) -> bool {
        is_like_entity_id(id) && self.home.boards.iter().any(|board| board.home_assistant.is_some())
    }
}

fn mistake(cause: &str) -> Failure {
    Failure::new(Code::BadRequest, cause)
}

/// Whether some device could do it, with a property of its own if need be.
fn may_be_action(command: &SceneCommand) -> bool {
    action_named(&command.action).is_some() || sets_properties(command)
}

fn sets_properties(command: &SceneCommand) -> bool {
    command.action == crate::SET || command.action.starts_with("set_")
}

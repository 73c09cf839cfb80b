//! The changes that owners have saved, laid over the home file's scenes. This is a stored format.

use std::{collections::BTreeMap, sync::Arc};

use harmony_home::{Scene, SceneError, Scenes};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{StoreError, shared_file::Content, storage::StoredFile};

const MAX_SCENES: usize = 1000;
const MAX_ACTIONS: usize = 150_000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ChangeError {
    #[error(transparent)]
    Unfit(#[from] SceneError),
    #[error("{MAX_SCENES} scenes are saved already; delete one")]
    TooManyScenes,
    #[error(
        "saved scenes may have {MAX_ACTIONS} actions in all, and this would make {0}; delete or shorten one"
    )]
    TooManyActions(usize),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the hub is stopping")]
    Stopping,
}

/// A clone shares every scene's actions.
#[derive(Clone, Serialize)]
pub(crate) struct SavedScenes {
    /// `null` hides the home file's scene of that name.
    scenes: BTreeMap<String, Option<Arc<Scene>>>,
    #[serde(skip)]
    written: Arc<Scenes>,
    #[serde(skip)]
    pub offered: Arc<Scenes>,
    /// Some scene is kept but not offered, and may fit after a change.
    #[serde(skip)]
    has_misfit: bool,
}

#[derive(Default, Deserialize)]
struct Unread<'a> {
    #[serde(borrow)]
    scenes: BTreeMap<String, Option<&'a RawValue>>,
}

impl Content for SavedScenes {
    const WHAT: &str = "scenes";

    /// Scenes are read one at a time, and one that is here already is shared.
    fn reread(&self, file: &StoredFile, bytes: Option<&[u8]>) -> Result<Self, StoreError> {
        let mut scenes = BTreeMap::new();
        for (name, text) in file.parse::<Unread>(bytes)?.scenes {
            let scene = text.map(|text| serde_json::from_str(text.get())).transpose();
            let scene = scene.map_err(|error| file.error(error))?.map(|scene| match self.saved(&name) {
                Some(known) if **known == scene => known.clone(),
                _ => shared(scene),
            });
            scenes.insert(name, scene);
        }
        let mut saved = Self { scenes, ..self.clone() };
        saved.lay_all();
        Ok(saved)
    }
}

impl SavedScenes {
    pub fn none(written: Scenes) -> Self {
        let written = Arc::new(written);
        Self { scenes: BTreeMap::new(), offered: written.clone(), written, has_misfit: false }
    }

    /// The same changes, laid over other scenes of the home file.
    pub fn over(&self, written: Scenes) -> Self {
        let mut next = Self { written: Arc::new(written), ..self.clone() };
        next.lay_all();
        next
    }

    /// With the scene saved, or deleted for `None`. Only scenes that are `shown` are replaced or named.
    pub fn changed(
        &self,
        name: String,
        scene: Option<Scene>,
        shown: &dyn Fn(&Scene) -> bool,
    ) -> Result<Self, ChangeError> {
        if self.offered.get(&name).or(self.saved(&name)).is_some_and(|replaced| !shown(replaced)) {
            return Err(SceneError::LabelTakenByHidden(name).into());
        }
        let scene = scene.map(shared);
        let mut next = self.clone();
        let offered = Arc::make_mut(&mut next.offered);
        match &scene {
            Some(scene) => {
                offered.insert(&name, scene.clone()).map_err(|cause| self.without_hidden(cause, shown))?;
                self.check_room(&name, scene)?;
            }
            None => offered.remove(&name),
        }
        if scene.is_some() || self.written.get(&name).is_some() {
            next.scenes.insert(name, scene);
        } else {
            next.scenes.remove(&name);
        }
        if next.has_misfit {
            next.lay_all();
        }
        Ok(next)
    }

    fn saved(&self, name: &str) -> Option<&Arc<Scene>> {
        self.scenes.get(name)?.as_ref()
    }

    fn without_hidden(&self, cause: SceneError, shown: &dyn Fn(&Scene) -> bool) -> SceneError {
        match cause {
            SceneError::LabelTaken { label, scene }
                if self.offered.get(&scene).is_none_or(|it| !shown(it)) =>
            {
                SceneError::LabelTakenByHidden(label)
            }
            other => other,
        }
    }

    /// Where a file is over a limit already, a change that adds nothing still has room.
    fn check_room(&self, name: &str, scene: &Scene) -> Result<(), ChangeError> {
        if self.scenes.len() >= MAX_SCENES && !self.scenes.contains_key(name) {
            return Err(ChangeError::TooManyScenes);
        }
        let before: usize = self.scenes.values().flatten().map(|scene| scene.actions.len()).sum();
        let after = before + scene.actions.len() - self.saved(name).map_or(0, |old| old.actions.len());
        if after > MAX_ACTIONS.max(before) { Err(ChangeError::TooManyActions(after)) } else { Ok(()) }
    }

    fn lay_all(&mut self) {
        let mut offered = Scenes::clone(&self.written);
        for name in self.scenes.keys() {
            offered.remove(name);
        }
        self.has_misfit = false;
        for (name, scene) in &self.scenes {
            if let Some(scene) = scene
                && let Err(cause) = offered.insert(name, scene.clone())
            {
                tracing::warn!("the saved scene {name:?} is kept but not offered: {cause}");
                self.has_misfit = true;
            }
        }
        self.offered = Arc::new(offered);
    }
}

fn shared(mut scene: Scene) -> Arc<Scene> {
    scene.actions.shrink_to_fit();
    Arc::new(scene)
}

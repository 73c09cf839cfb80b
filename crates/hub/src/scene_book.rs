//! The home file's scenes, with the changes that owners have saved laid over them.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use harmony_home::{Code, Failure, Scene, SceneError, Scenes};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{StoreError, storage::StoredFile};

const MAX_SAVED: usize = 1000;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Saved {
    /// `null` hides the home file's scene of that name.
    scenes: BTreeMap<String, Option<Scene>>,
}

#[derive(Debug, thiserror::Error)]
enum ChangeError {
    #[error(transparent)]
    Unfit(#[from] SceneError),
    #[error("{MAX_SAVED} scenes are saved already; delete one")]
    Full,
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the hub is stopping")]
    Stopping,
}

pub struct SceneBook {
    written: Scenes,
    file: Option<StoredFile>,
    /// Held across a write, so that changes apply in the order they were asked for.
    saved: tokio::sync::Mutex<Saved>,
    current: Mutex<Arc<Scenes>>,
}

impl Saved {
    fn laid_over(&self, written: &Scenes) -> Scenes {
        let mut scenes = written.clone();
        for name in self.scenes.keys() {
            scenes.remove(name);
        }
        for (name, scene) in &self.scenes {
            if let Some(scene) = scene
                && let Err(cause) = scenes.insert(name, scene.clone())
            {
                tracing::warn!("the saved scene {name:?} is kept but not offered: {cause}");
            }
        }
        scenes
    }

    fn change(&mut self, written: &Scenes, name: String, scene: Option<Scene>) -> Result<Self, ChangeError> {
        if let Some(scene) = &scene {
            self.laid_over(written).insert(&name, scene.clone())?;
            if self.scenes.len() >= MAX_SAVED && !self.scenes.contains_key(&name) {
                return Err(ChangeError::Full);
            }
        }
        if scene.is_some() || written.iter().any(|(own, _)| own == name) {
            self.scenes.insert(name, scene);
        } else {
            self.scenes.remove(&name);
        }
        Ok(self.clone())
    }
}

impl SceneBook {
    pub fn open(written: Scenes, data_dir: Option<&Path>) -> Result<Self, StoreError> {
        let file = data_dir.map(|folder| StoredFile::new(folder, "scenes.json"));
        let saved: Saved = file.as_ref().map(StoredFile::read).transpose()?.unwrap_or_default();
        Ok(Self {
            current: Mutex::new(Arc::new(saved.laid_over(&written))),
            written,
            file,
            saved: saved.into(),
        })
    }

    pub fn current(&self) -> Arc<Scenes> {
        self.current.lock().clone()
    }

    pub fn is_stored(&self) -> bool {
        self.file.is_some()
    }

    /// Saves a scene, or deletes it for `None`. It takes effect only once it is on disk.
    pub async fn change(&self, name: String, scene: Option<Scene>) -> Result<(), Failure> {
        let mut saved = self.saved.lock().await;
        let changed = match self.file.clone() {
            None => saved.clone().change(&self.written, name, scene),
            Some(file) => {
                let written = self.written.clone();
                let write = tokio::task::spawn_blocking(move || {
                    file.update(|saved: &mut Saved| saved.change(&written, name, scene))
                });
                write.await.unwrap_or(Err(ChangeError::Stopping))
            }
        };
        *saved = changed
            .map_err(|cause| Failure::new(Code::BadRequest, format!("No scene was changed: {cause}.")))?;
        *self.current.lock() = Arc::new(saved.laid_over(&self.written));
        Ok(())
    }
}

//! The scenes on offer, kept in step with `scenes.json`, which other hubs may change too.

use std::{path::Path, sync::Arc};

use harmony_home::{Code, Failure, Scene, Scenes};

use crate::{
    StoreError,
    saved_scenes::{ChangeError, SavedScenes},
    shared_file::SharedFile,
    storage::StoredFile,
};

/// Clones share one book.
#[derive(Clone)]
pub struct SceneBook {
    shared: Arc<SharedFile<SavedScenes>>,
    /// Held across a write, so that changes apply in the order they were asked for.
    changes: Arc<tokio::sync::Mutex<()>>,
}

impl SceneBook {
    pub fn open(written: Scenes, data_dir: Option<&Path>) -> Result<Self, StoreError> {
        let file = data_dir.map(|folder| StoredFile::new(folder, "scenes.json"));
        let shared = SharedFile::open(SavedScenes::none(written), file)?;
        Ok(Self { shared: Arc::new(shared), changes: Arc::default() })
    }

    /// Sets, once, who is told when a change that another process made is noticed.
    pub fn on_outside_change(&self, tell: impl Fn() + Send + Sync + 'static) {
        self.shared.on_outside_change(tell);
    }

    /// It looks at the disk, so it is not for the link's thread. While the file cannot be read,
    /// the scenes stay as they were.
    pub fn current(&self) -> Arc<Scenes> {
        self.shared.current().offered.clone()
    }

    /// What is in memory.
    pub fn latest(&self) -> Arc<Scenes> {
        self.shared.latest().offered.clone()
    }

    pub fn is_stored(&self) -> bool {
        self.shared.is_stored()
    }

    /// Takes the home file's scenes as they are now. What owners have saved stays laid over them.
    pub async fn set_written(&self, written: Scenes) {
        let turn = self.changes.clone().lock_owned().await;
        let shared = self.shared.clone();
        let amend = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            shared.amend(|saved| saved.over(written));
        });
        let _ = amend.await;
    }

    /// Saves a scene, or deletes it for `None`. It takes effect only once it is on disk.
    /// A scene that is not `shown` is neither replaced nor named in an error.
    pub async fn change(
        &self,
        name: String,
        scene: Option<Scene>,
        shown: impl Fn(&Scene) -> bool + Send + 'static,
    ) -> Result<(), Failure> {
        let turn = self.changes.clone().lock_owned().await;
        let shared = self.shared.clone();
        let write = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            shared.change(|saved| saved.changed(name, scene, &shown))
        });
        let changed = write.await.unwrap_or(Err(ChangeError::Stopping));
        changed.map_err(|cause| Failure::new(Code::BadRequest, format!("No scene was changed: {cause}.")))
    }
}

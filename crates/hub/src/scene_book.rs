//! The scenes on offer, kept in step with `scenes.json`, which other hubs may change too.

use std::{
    path::Path,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use harmony_home::{Code, Failure, Scene, Scenes};
use parking_lot::Mutex;

use crate::{
    StoreError,
    saved_scenes::{ChangeError, SavedScenes},
    storage::{Edition, Stamp, StoredFile},
};

pub struct SceneBook {
    shared: Arc<Shared>,
    /// Held across a write, so that changes apply in the order they were asked for.
    changes: Arc<tokio::sync::Mutex<()>>,
}

struct Shared {
    file: Option<StoredFile>,
    /// Never held across a use of the disk.
    latest: Mutex<Arc<Snapshot>>,
    /// The last edition that could not be read, and why. Held across a reading, so that readers share one.
    damaged: Mutex<Option<(Stamp, StoreError)>>,
    /// This hub has the file's lock and knows its content, so there is nothing to look for.
    is_writing: AtomicBool,
    on_outside_change: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

struct Snapshot {
    saved: SavedScenes,
    edition: Edition,
}

impl SceneBook {
    pub fn open(written: Scenes, data_dir: Option<&Path>) -> Result<Self, StoreError> {
        let empty = Snapshot { saved: SavedScenes::none(written), edition: Edition::default() };
        let shared = Shared {
            file: data_dir.map(|folder| StoredFile::new(folder, "scenes.json")),
            latest: Mutex::new(Arc::new(empty)),
            damaged: Mutex::default(),
            is_writing: AtomicBool::new(false),
            on_outside_change: OnceLock::new(),
        };
        if let Some(file) = &shared.file {
            shared.reread(file)?;
        }
        Ok(Self { shared: Arc::new(shared), changes: Arc::default() })
    }

    /// Sets, once, who is told when a change that another process made is noticed.
    pub fn on_outside_change(&self, tell: impl Fn() + Send + Sync + 'static) {
        let _ = self.shared.on_outside_change.set(Box::new(tell));
    }

    /// It looks at the disk, so it is not for the link's thread. While the file cannot be read,
    /// the scenes stay as they were.
    pub fn current(&self) -> Arc<Scenes> {
        let shared = &self.shared;
        if let Some(file) = &shared.file
            && !shared.is_writing.load(Ordering::SeqCst)
        {
            let _ = shared.catch_up(file);
        }
        shared.latest().saved.offered.clone()
    }

    pub fn is_stored(&self) -> bool {
        self.shared.file.is_some()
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

impl Shared {
    fn latest(&self) -> Arc<Snapshot> {
        self.latest.lock().clone()
    }

    fn keep(&self, saved: SavedScenes, edition: Edition) {
        // Dropped after the lock, because closing a replaced file frees its blocks.
        let _replaced = std::mem::replace(&mut *self.latest.lock(), Arc::new(Snapshot { saved, edition }));
    }

    /// Reads the file only if it is not the one in memory.
    fn catch_up(&self, file: &StoredFile) -> Result<(), StoreError> {
        let mut damaged = self.damaged.lock();
        let stamp = file.stamp()?;
        if stamp == self.latest().edition.stamp {
            return Ok(());
        }
        if let Some((damaged_stamp, error)) = &*damaged
            && *damaged_stamp == stamp
            && !error.is_of_disk()
        {
            return Err(error.clone());
        }
        if let Err(error) = self.reread(file) {
            if damaged.replace((stamp, error.clone())).is_none() {
                tracing::error!("{error}; the scenes stay as they were, and none can be saved");
            }
            return Err(error);
        }
        *damaged = None;
        if let Some(tell) = self.on_outside_change.get() {
            tell();
        }
        Ok(())
    }

    fn reread(&self, file: &StoredFile) -> Result<(), StoreError> {
        let (edition, bytes) = file.read()?;
        self.keep(self.latest().saved.reread(file, bytes.as_deref())?, edition);
        Ok(())
    }

    fn change(
        &self,
        change: impl FnOnce(&SavedScenes) -> Result<SavedScenes, ChangeError>,
    ) -> Result<(), ChangeError> {
        let Some(file) = &self.file else {
            self.keep(change(&self.latest().saved)?, Edition::default());
            return Ok(());
        };
        let _lock = file.lock()?;
        self.catch_up(file)?;
        let saved = change(&self.latest().saved)?;
        self.is_writing.store(true, Ordering::SeqCst);
        let written = file.write(&saved).map(|edition| self.keep(saved, edition));
        self.is_writing.store(false, Ordering::SeqCst);
        Ok(written?)
    }
}

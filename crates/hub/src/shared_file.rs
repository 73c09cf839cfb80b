//! A stored file's content in memory, kept in step with the file, which other hubs may change too.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering},
};

use parking_lot::Mutex;
use serde::Serialize;

use crate::{
    StoreError,
    storage::{Edition, Stamp, StoredFile},
};

pub(crate) trait Content: Serialize + Sized {
    /// What the log calls it, in the plural.
    const WHAT: &str;

    /// What the file holds, in place of this.
    fn reread(&self, file: &StoredFile, bytes: Option<&[u8]>) -> Result<Self, StoreError>;
}

/// Without a file, the content lasts as long as this value.
pub(crate) struct SharedFile<T> {
    file: Option<StoredFile>,
    /// Never held across a use of the disk.
    latest: Mutex<Snapshot<T>>,
    /// The last edition that could not be read, and why. Held across a reading, so that readers share one.
    damaged: Mutex<Option<(Stamp, StoreError)>>,
    /// This hub has the file's lock and knows its content, so there is nothing to look for.
    is_writing: AtomicBool,
    on_outside_change: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

struct Snapshot<T> {
    content: Arc<T>,
    edition: Edition,
}

impl<T: Content> SharedFile<T> {
    pub fn open(empty: T, file: Option<StoredFile>) -> Result<Self, StoreError> {
        let shared = Self {
            file,
            latest: Mutex::new(Snapshot { content: Arc::new(empty), edition: Edition::default() }),
            damaged: Mutex::default(),
            is_writing: AtomicBool::new(false),
            on_outside_change: OnceLock::new(),
        };
        if let Some(file) = &shared.file {
            shared.reread(file)?;
        }
        Ok(shared)
    }

    /// Sets, once, who is told when a change that another process made is noticed.
    pub fn on_outside_change(&self, tell: impl Fn() + Send + Sync + 'static) {
        let _ = self.on_outside_change.set(Box::new(tell));
    }

    pub fn is_stored(&self) -> bool {
        self.file.is_some()
    }

    /// What is in memory.
    pub fn latest(&self) -> Arc<T> {
        self.latest.lock().content.clone()
    }

    /// It looks at the disk. While the file cannot be read, the content stays as it was.
    pub fn current(&self) -> Arc<T> {
        if let Some(file) = &self.file
            && !self.is_writing.load(Ordering::SeqCst)
        {
            let _ = self.catch_up(file);
        }
        self.latest()
    }

    /// It waits for the disk, and takes effect only once it is there. One change is made at a time.
    pub fn change<E: From<StoreError>>(&self, change: impl FnOnce(&T) -> Result<T, E>) -> Result<(), E> {
        let Some(file) = &self.file else {
            self.keep(change(&self.latest())?, Edition::default());
            return Ok(());
        };
        let _lock = file.lock()?;
        self.catch_up(file)?;
        let content = change(&self.latest())?;
        self.is_writing.store(true, Ordering::SeqCst);
        let written = file.write(&content).map(|edition| self.keep(content, edition));
        self.is_writing.store(false, Ordering::SeqCst);
        Ok(written?)
    }

    /// Changes what is not stored of the content. It may wait for a reading, and must not overlap [`Self::change`].
    pub fn amend(&self, amend: impl FnOnce(&T) -> T) {
        let _no_reading = self.damaged.lock();
        let content = Arc::new(amend(&self.latest()));
        let _replaced = std::mem::replace(&mut self.latest.lock().content, content);
    }

    fn keep(&self, content: T, edition: Edition) {
        let snapshot = Snapshot { content: Arc::new(content), edition };
        // Dropped after the lock, because closing a replaced file frees its blocks.
        let _replaced = std::mem::replace(&mut *self.latest.lock(), snapshot);
    }

    /// Reads the file only if it is not the one in memory.
    fn catch_up(&self, file: &StoredFile) -> Result<(), StoreError> {
        let mut damaged = self.damaged.lock();
        let stamp = file.stamp()?;
        if stamp == self.latest.lock().edition.stamp {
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
                tracing::error!("{error}; the {} stay as they were, and none can be saved", T::WHAT);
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
        self.keep(self.latest().reread(file, bytes.as_deref())?, edition);
        Ok(())
    }
}

//! The catalog that callers see: the link's, under the labels in `devices.json`, which other hubs may change too.

use std::{
    path::Path,
    sync::{Arc, Weak},
    time::Duration,
};

use harmony_home::{Catalog, Code, Failure};
use harmony_link::Link;
use parking_lot::Mutex;

use crate::{
    Caller, DeviceChange, StoreError,
    saved_devices::SavedDevices,
    shared_file::SharedFile,
    storage::{self, StoredFile},
};

/// The link's thread may not look at the disk, so a thread of its own does, this often.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// Clones share one book.
#[derive(Clone)]
pub struct DeviceBook(Arc<Shared>);

struct Shared {
    link: Link,
    file: SharedFile<SavedDevices>,
    /// The link's thread takes it, so it is never held while names are indexed.
    offered: Mutex<Offered>,
    /// Held while a catalog is made ready, so that an older one never replaces a newer.
    publishing: Mutex<()>,
    /// Held across a write, so that changes apply in the order they were asked for.
    changes: Arc<tokio::sync::Mutex<()>>,
}

/// A catalog, and what it was made of.
struct Offered {
    announced: Arc<Catalog>,
    saved: Arc<SavedDevices>,
    catalog: Arc<Catalog>,
}

impl Offered {
    fn new(announced: Arc<Catalog>, saved: Arc<SavedDevices>) -> Self {
        let catalog = if saved.devices.is_empty() {
            announced.clone()
        } else {
            Arc::new(announced.relabelled(&saved.devices))
        };
        Self { announced, saved, catalog }
    }
}

#[derive(Debug, thiserror::Error)]
enum ChangeError {
    #[error(transparent)]
    Refused(#[from] Failure),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the hub is stopping")]
    Stopping,
}

impl DeviceBook {
    pub fn open(link: Link, data_dir: Option<&Path>) -> Result<Self, StoreError> {
        let file = data_dir.map(|folder| StoredFile::new(folder, "devices.json"));
        let file = SharedFile::open(SavedDevices::default(), file)?;
        let shared = Arc::new(Shared {
            link,
            offered: Mutex::new(Offered::new(Arc::default(), file.latest())),
            file,
            publishing: Mutex::default(),
            changes: Arc::default(),
        });
        if let Some(folder) = data_dir {
            let watched = Arc::downgrade(&shared);
            storage::spawn_thread("harmony-devices", move || keep_looking(&watched))
                .map_err(StoreError::at(folder))?;
        }
        Ok(Self(shared))
    }

    /// It uses no disk.
    pub fn catalog(&self) -> Arc<Catalog> {
        let announced = self.0.announced();
        let mut offered = self.0.offered.lock();
        if !Arc::ptr_eq(&offered.announced, &announced) {
            *offered = Offered::new(announced, offered.saved.clone());
        }
        offered.catalog.clone()
    }

    /// Takes in what another hub has just changed. It looks at the disk, so it is not for the link's thread.
    pub fn catch_up(&self) {
        self.0.catch_up();
    }

    pub fn is_stored(&self) -> bool {
        self.0.file.is_stored()
    }

    /// It takes effect only once it is on disk, and is judged against what is there.
    pub async fn change(&self, change: DeviceChange, caller: Arc<Caller>) -> Result<(), Failure> {
        let turn = self.0.changes.clone().lock_owned().await;
        let shared = self.0.clone();
        let write = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let changed = shared.file.change(|saved| {
                saved.changed(change, &shared.announced(), &caller.scope).map_err(ChangeError::from)
            });
            shared.publish();
            changed
        });
        write.await.unwrap_or(Err(ChangeError::Stopping)).map_err(|cause| match cause {
            ChangeError::Refused(failure) => failure,
            cause => Failure::new(Code::BadRequest, format!("No device was changed: {cause}.")),
        })
    }
}

impl Shared {
    fn announced(&self) -> Arc<Catalog> {
        self.link.read(|hub, _| hub.catalog()).unwrap_or_default()
    }

    fn is_offered(&self, saved: &Arc<SavedDevices>) -> bool {
        Arc::ptr_eq(&self.offered.lock().saved, saved)
    }

    fn catch_up(&self) {
        if !self.is_offered(&self.file.current()) {
            self.publish();
        }
    }

    /// Offers the latest labels once their names are indexed, and tells those who follow the devices.
    fn publish(&self) {
        let _publishing = self.publishing.lock();
        let saved = self.file.latest();
        if self.is_offered(&saved) {
            return;
        }
        let next = Offered::new(self.announced(), saved);
        next.catalog.prepare();
        // Dropped after the lock, because a large index takes time to free.
        let _replaced = std::mem::replace(&mut *self.offered.lock(), next);
        self.link.tell_of_relabelling();
    }
}

fn keep_looking(book: &Weak<Shared>) {
    loop {
        std::thread::sleep(LOOK_EVERY);
        let Some(shared) = book.upgrade() else { return };
        shared.catch_up();
    }
}

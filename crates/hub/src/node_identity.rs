//! What makes a node on a broker the same install at each start.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
};

use harmony_link::Id;
use serde::{Deserialize, Serialize};

use crate::{
    StoreError,
    storage::{self, StoredFile},
};

const FILE_NAME: &str = "node.json";

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    network_id: Option<Id>,
}

/// While it is held, no other node can have the folder.
pub struct NodeIdentity {
    pub network_id: String,
    _lock: File,
}

impl NodeIdentity {
    pub fn is_in(data_dir: &Path) -> bool {
        data_dir.join(FILE_NAME).exists()
    }

    /// Reads `node.json`, or writes a first one.
    pub fn claim(data_dir: &Path) -> Result<Self, StoreError> {
        let file = StoredFile::new(data_dir, FILE_NAME);
        let lock = lock_alone(data_dir).map_err(StoreError::at(data_dir))?;
        let stored: Stored = file.parse(file.read()?.1.as_deref())?;
        let network_id = stored.network_id.unwrap_or_else(Id::random);
        if stored.network_id.is_none() {
            file.write(Stored { network_id: Some(network_id) })?;
        }
        Ok(Self { network_id: network_id.to_string(), _lock: lock })
    }
}

fn lock_alone(data_dir: &Path) -> io::Result<File> {
    storage::create_folder(data_dir)?;
    let lock = storage::private_file().open(data_dir.join("node.lock"))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => {
            Err(io::Error::other("another node is running with this data folder; each needs its own"))
        }
        Err(TryLockError::Error(error)) => Err(error),
    }
}

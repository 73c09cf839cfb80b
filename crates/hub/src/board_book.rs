//! The boards' join codes in the data folder, and keeping a running hub in step with them.

use std::{
    path::Path,
    sync::{Arc, Weak},
    time::Duration,
};

use harmony_home::quoted;
use harmony_link::{JoinCode, Keyring, Link};
use parking_lot::Mutex;
use serde::Serialize;

use crate::{
    StoreError,
    shared_file::{Content, SharedFile},
    storage::{self, StoredFile},
};

const MAX_ID_BYTES: usize = 128;
const LOOK_EVERY: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
pub enum BoardError {
    #[error(
        "a board's id has 1 to {MAX_ID_BYTES} bytes, with no control character and no space at either end"
    )]
    BadId,
    #[error("the board {} has a join code already; to make a new one, remove the board first", quoted(.0))]
    HasCode(String),
    #[error("no board {} has been added or seen", quoted(.0))]
    NoSuchBoard(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It has a join code, and has not used it yet.
    Invited,
    Sealed,
    /// It is a paired board with no join code.
    Unsealed,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KnownBoard {
    pub id: String,
    pub standing: Standing,
}

impl Content for Keyring {
    const WHAT: &str = "boards";

    fn reread(&self, file: &StoredFile, bytes: Option<&[u8]>) -> Result<Self, StoreError> {
        file.parse(bytes)
    }
}

/// Clones share it. Every method may wait for the disk.
#[derive(Clone)]
pub struct BoardBook(Arc<Shared>);

struct Shared {
    file: SharedFile<Keyring>,
    /// Held throughout a change or a look, so that an older keyring never reaches the hub after a newer.
    follower: Mutex<Option<Follower>>,
}

struct Follower {
    link: Link,
    given: Arc<Keyring>,
    /// The hub's count when its additions were last saved.
    lessons_saved: u64,
    is_saving_failing: bool,
}

impl BoardBook {
    /// After a change, a hub in another process has seen it within this long.
    pub const SEEN_WITHIN: Duration = LOOK_EVERY.saturating_mul(2);

    /// Without a data folder, codes last as long as this value.
    pub fn open(data_dir: Option<&Path>) -> Result<Self, StoreError> {
        let file = data_dir.map(|folder| StoredFile::new(folder, "boards.json"));
        let file = SharedFile::open(Keyring::default(), file)?;
        Ok(Self(Arc::new(Shared { file, follower: Mutex::default() })))
    }

    /// As it was last read.
    pub fn keyring(&self) -> Keyring {
        Keyring::clone(&self.0.file.latest())
    }

    /// Gives this hub each change, and saves what it sees, until the book is dropped.
    pub fn follow(&self, link: &Link) -> std::io::Result<()> {
        let given = self.0.file.latest();
        link.set_keyring(Keyring::clone(&given));
        let follower = Follower { link: link.clone(), given, lessons_saved: 0, is_saving_failing: false };
        *self.0.follower.lock() = Some(follower);
        if !self.0.file.is_stored() {
            return Ok(());
        }
        let book = Arc::downgrade(&self.0);
        storage::spawn_thread("harmony-boards", move || {
            while let Some(book) = Weak::upgrade(&book) {
                Self(book).catch_up();
                std::thread::sleep(LOOK_EVERY);
            }
        })
    }

    /// Brings the file and the hub into step now.
    pub fn catch_up(&self) {
        if let Some(follower) = &mut *self.0.follower.lock() {
            follower.save_lessons(&self.0.file);
            follower.give(self.0.file.current());
        }
    }

    /// Gives the board's join code.
    pub fn add(&self, id: &str) -> Result<JoinCode, BoardError> {
        if id.is_empty() || id.len() > MAX_ID_BYTES || id.trim() != id || id.contains(char::is_control) {
            return Err(BoardError::BadId);
        }
        self.change(|keyring| match keyring.boards.get(id) {
            Some(member) if member.code.is_some() => Err(BoardError::HasCode(id.to_owned())),
            _ => Ok(keyring.add(id)),
        })
    }

    pub fn remove(&self, id: &str) -> Result<(), BoardError> {
        self.change(|keyring| {
            keyring.boards.get(id).ok_or_else(|| BoardError::NoSuchBoard(id.to_owned()))?;
            keyring.remove(id);
            Ok(())
        })
    }

    pub fn list(&self) -> Vec<KnownBoard> {
        self.catch_up();
        let mut known = Vec::new();
        for (id, member) in &self.0.file.current().boards {
            let standing = match member.code {
                _ if member.is_removed => Standing::Removed,
                Some(_) if member.has_joined => Standing::Sealed,
                Some(_) => Standing::Invited,
                None => Standing::Unsealed,
            };
            known.push(KnownBoard { id: id.clone(), standing });
        }
        known
    }

    fn change<T>(&self, change: impl FnOnce(&mut Keyring) -> Result<T, BoardError>) -> Result<T, BoardError> {
        self.catch_up();
        let mut follower = self.0.follower.lock();
        let mut answer = None;
        self.0.file.change(|old| {
            let mut keyring = old.clone();
            answer = Some(change(&mut keyring)?);
            Ok::<_, BoardError>(keyring)
        })?;
        if let Some(follower) = &mut *follower {
            follower.give(self.0.file.latest());
        }
        Ok(answer.expect("a change that succeeded has run"))
    }
}

impl Follower {
    fn give(&mut self, keyring: Arc<Keyring>) {
        if !Arc::ptr_eq(&keyring, &self.given) {
            self.link.set_keyring(Keyring::clone(&keyring));
            self.given = keyring;
        }
    }

    fn save_lessons(&mut self, file: &SharedFile<Keyring>) {
        let unsaved = self.link.read(|hub, _| {
            let (keyring, lessons) = hub.keyring();
            (lessons != self.lessons_saved).then(|| (keyring.clone(), lessons))
        });
        let Some((seen, lessons)) = unsaved.flatten() else { return };
        let saved = file.change(|old| {
            let mut keyring = old.clone();
            keyring.learn_from(&seen);
            Ok::<_, StoreError>(keyring)
        });
        match &saved {
            Ok(()) => self.lessons_saved = lessons,
            Err(_) if self.is_saving_failing => {}
            Err(error) => tracing::warn!("what the hub has seen of its boards cannot be saved yet: {error}"),
        }
        self.is_saving_failing = saved.is_err();
    }
}

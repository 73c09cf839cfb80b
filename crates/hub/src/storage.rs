//! Small versioned JSON files in the data folder, replaced whole or not at all.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, BufWriter, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::SystemTime,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub(crate) const VERSION: u32 = 1;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct StoreError {
    path: PathBuf,
    cause: Arc<Cause>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error(transparent)]
    Disk(#[from] io::Error),
    #[error(transparent)]
    Damaged(#[from] serde_json::Error),
    #[cfg(feature = "time")]
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    #[cfg(feature = "time")]
    #[error("it is damaged ({0}) and has been left as it is; stop the hub, then restore it or move it away")]
    DamagedDatabase(String),
    #[error("it has version {0} and this release reads version {VERSION}")]
    OtherVersion(u32),
}

impl StoreError {
    pub(crate) fn at<E: Into<Cause>>(path: &Path) -> impl Fn(E) -> Self + use<E> {
        let path = path.to_owned();
        move |cause| Self { path: path.clone(), cause: Arc::new(cause.into()) }
    }

    /// Whether the disk is at fault, and not what the file holds.
    pub(crate) fn is_of_disk(&self) -> bool {
        matches!(*self.cause, Cause::Disk(_))
    }
}

/// A thread for work that waits for the disk. It logs where this one does, and nothing waits for it to end.
pub(crate) fn spawn_thread(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let logs = tracing::dispatcher::get_default(Clone::clone);
    let work = move || tracing::dispatcher::with_default(&logs, work);
    thread::Builder::new().name(name.to_owned()).spawn(work).map(drop)
}

/// Creates the data folder, for its owner alone where the system has such a thing.
pub(crate) fn create_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Creates a missing file, for its owner alone.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.create(true).write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Leaves the hub's files to their owner alone. The folder may hold other things, which stay as they are.
#[cfg(unix)]
pub(crate) fn make_files_private(folder: &Path) {
    use std::os::unix::fs::PermissionsExt;
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_own_file)
            && let Ok(metadata) = entry.metadata()
            && metadata.is_file()
            && metadata.permissions().mode() & 0o077 != 0
            && let Err(error) = fs::set_permissions(entry.path(), fs::Permissions::from_mode(0o600))
        {
            tracing::warn!("{} stays open to other users: {error}", entry.path().display());
        }
    }
}

#[cfg(not(unix))]
pub(crate) fn make_files_private(_: &Path) {}

pub(crate) fn is_own_file(name: &str) -> bool {
    match name.split('.').collect::<Vec<_>>()[..] {
        ["tokens" | "scenes" | "devices" | "boards" | "node", "json" | "lock" | "new"] => true,
        ["keys" | "audit", "jsonl" | "lock" | "new"] => true,
        ["routines" | "history", "db" | "db-wal" | "db-shm" | "lock" | "keeper"] => true,
        ["audit", part, "jsonl" | "new"] => part == "commands" || part.parse::<u8>().is_ok(),
        _ => false,
    }
}

/// Other processes keep off `path` until the result is dropped.
pub(crate) fn lock(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), create_folder)?;
    let lock = private_file().open(path.with_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

/// Those who take the [`lock`] wait until the result is dropped. It creates nothing.
pub(crate) fn lock_to_read(path: &Path) -> io::Result<File> {
    let lock = File::open(path.with_extension("lock"))?;
    lock.lock_shared()?;
    Ok(lock)
}

/// Needs the [`lock`], which makes one fixed name for the draft safe; a kill then leaves no growing litter.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_with(path, |draft| draft.write_all(bytes)).map(drop)
}

/// Gives the new file.
pub(crate) fn replace_with(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<File> {
    let draft_path = path.with_extension("new");
    let mut draft = BufWriter::with_capacity(64 << 10, private_file().truncate(true).open(&draft_path)?);
    let written = write(&mut draft).and_then(|()| draft.flush()).and_then(|()| draft.get_ref().sync_all());
    if let Err(error) = written {
        // On a full disk, half a draft would hold the last of the room.
        let _ = fs::remove_file(draft_path);
        return Err(error);
    }
    fs::rename(draft_path, path)?;
    sync_folder_of(path)?;
    Ok(draft.into_inner()?)
}

/// Makes the file's name outlast a power cut.
pub(crate) fn sync_folder_of(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

/// Differs between two editions of a file. The default is that of a missing one.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Stamp {
    inode: u64,
    length: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(metadata: &fs::Metadata) -> Self {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Self { inode, length: metadata.len(), modified: metadata.modified().ok() }
    }
}

/// A file as it was read or written.
#[derive(Default)]
pub(crate) struct Edition {
    pub stamp: Stamp,
    /// While it is open no later edition gets its inode, so the stamp needs no fine or true clock.
    _file: Option<File>,
}

#[derive(Clone, Debug)]
pub(crate) struct StoredFile {
    path: PathBuf,
}

impl StoredFile {
    pub fn new(folder: &Path, name: &str) -> Self {
        Self { path: folder.join(name) }
    }

    pub fn error(&self, cause: impl Into<Cause>) -> StoreError {
        StoreError::at(&self.path)(cause)
    }

    pub fn lock(&self) -> Result<File, StoreError> {
        lock(&self.path).map_err(|error| self.error(error))
    }

    pub fn stamp(&self) -> Result<Stamp, StoreError> {
        let metadata = self.unless_missing(fs::metadata(&self.path))?;
        Ok(metadata.as_ref().map(Stamp::of).unwrap_or_default())
    }

    /// A missing file has no bytes.
    pub fn read(&self) -> Result<(Edition, Option<Vec<u8>>), StoreError> {
        let read = || {
            let mut file = File::open(&self.path)?;
            let stamp = Stamp::of(&file.metadata()?);
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Ok((Edition { stamp, _file: Some(file) }, Some(bytes)))
        };
        Ok(self.unless_missing(read())?.unwrap_or_default())
    }

    fn unless_missing<T>(&self, result: io::Result<T>) -> Result<Option<T>, StoreError> {
        match result {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            other => other.map(Some).map_err(|error| self.error(error)),
        }
    }

    /// A missing file is empty. A damaged or newer one is an error, so that it is never overwritten.
    pub fn parse<'a, T: Deserialize<'a> + Default>(&self, bytes: Option<&'a [u8]>) -> Result<T, StoreError> {
        let Some(bytes) = bytes else { return Ok(T::default()) };
        let Version { version } = serde_json::from_slice(bytes).map_err(|error| self.error(error))?;
        if version != VERSION {
            return Err(self.error(Cause::OtherVersion(version)));
        }
        serde_json::from_slice(bytes).map_err(|error| self.error(error))
    }

    /// Replaces the file without holding its text in memory. Needs the [`Self::lock`].
    pub fn write(&self, content: impl Serialize) -> Result<Edition, StoreError> {
        let content = Versioned { version: VERSION, content };
        let file = replace_with(&self.path, |draft| Ok(serde_json::to_writer(draft, &content)?));
        let file = file.map_err(|error| self.error(error))?;
        let stamp = Stamp::of(&file.metadata().map_err(|error| self.error(error))?);
        Ok(Edition { stamp, _file: Some(file) })
    }

    /// Reads, changes and replaces a small file under a lock that other processes respect.
    pub fn update<T, E>(&self, change: impl FnOnce(&mut T) -> Result<(), E>) -> Result<(), E>
    where
        T: Serialize + DeserializeOwned + Default,
        E: From<StoreError>,
    {
        let _lock = self.lock()?;
        let mut content = self.parse(self.read()?.1.as_deref())?;
        change(&mut content)?;
        let bytes =
            serde_json::to_vec_pretty(&Versioned { version: VERSION, content }).expect("it is plain data");
        Ok(replace(&self.path, &bytes).map_err(|error| self.error(error))?)
    }

    /// Changes one byte where it lies, which takes no free space and cannot be half done.
    pub fn overwrite(&self, offset: usize, byte: u8) -> Result<(), StoreError> {
        let write = || {
            let mut file = File::options().write(true).open(&self.path)?;
            file.seek(SeekFrom::Start(offset as u64))?;
            file.write_all(&[byte])?;
            file.sync_data()
        };
        write().map_err(|error| self.error(error))
    }
}

//! Small versioned JSON files in the data folder, replaced whole or not at all.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

const VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct StoreError {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error(transparent)]
    Disk(#[from] io::Error),
    #[error(transparent)]
    Damaged(#[from] serde_json::Error),
    #[error("it has version {0} and this release reads version {VERSION}")]
    OtherVersion(u32),
}

impl StoreError {
    pub(crate) fn at<E: Into<Cause>>(path: &Path) -> impl Fn(E) -> Self + use<E> {
        let path = path.to_owned();
        move |cause| Self { path: path.clone(), cause: cause.into() }
    }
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

/// Other processes keep off `path` until the result is dropped.
pub(crate) fn lock(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), create_folder)?;
    let lock = private_file().open(path.with_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

/// Needs the [`lock`], which makes one fixed name for the draft safe; a kill then leaves no growing litter.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft_path = path.with_extension("new");
    let mut draft = private_file().truncate(true).open(&draft_path)?;
    draft.write_all(bytes)?;
    draft.sync_all()?;
    fs::rename(draft_path, path)?;
    sync_folder_of(path)
}

/// Makes the file's name outlast a power cut.
pub(crate) fn sync_folder_of(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Clone, Debug)]
pub(crate) struct StoredFile {
    path: PathBuf,
}

impl StoredFile {
    pub fn new(folder: &Path, name: &str) -> Self {
        Self { path: folder.join(name) }
    }

    fn error(&self, cause: impl Into<Cause>) -> StoreError {
        StoreError::at(&self.path)(cause)
    }

    pub fn bytes(&self) -> Result<Option<Vec<u8>>, StoreError> {
        match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            other => other.map(Some).map_err(|error| self.error(error)),
        }
    }

    pub fn read<T: DeserializeOwned + Default>(&self) -> Result<T, StoreError> {
        self.parse(self.bytes()?.as_deref())
    }

    /// A missing file is empty. A damaged or newer one is an error, so that it is never overwritten.
    pub fn parse<T: DeserializeOwned + Default>(&self, bytes: Option<&[u8]>) -> Result<T, StoreError> {
        let Some(bytes) = bytes else { return Ok(T::default()) };
        let head: Versioned<serde_json::Value> =
            serde_json::from_slice(bytes).map_err(|error| self.error(error))?;
        if head.version != VERSION {
            return Err(self.error(Cause::OtherVersion(head.version)));
        }
        serde_json::from_value(head.content).map_err(|error| self.error(error))
    }

    /// Reads, changes and replaces the file under a lock that other processes respect.
    pub fn update<T, R, E>(&self, change: impl FnOnce(&mut T) -> Result<R, E>) -> Result<R, E>
    where
        T: Serialize + DeserializeOwned + Default,
        E: From<StoreError>,
    {
        let _lock = lock(&self.path).map_err(|error| self.error(error))?;
        let mut content = self.read()?;
        let result = change(&mut content)?;
        let bytes =
            serde_json::to_vec_pretty(&Versioned { version: VERSION, content }).expect("it is plain data");
        replace(&self.path, &bytes).map_err(|error| self.error(error))?;
        Ok(result)
    }
}

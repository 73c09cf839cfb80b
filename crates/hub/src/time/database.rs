//! A versioned SQLite file in the data folder, which several processes may share. One that is damaged is left as it is.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, OptionalExtension, config::DbConfig};

use crate::{
    StoreError,
    storage::{self, Cause, VERSION},
};

const OTHER_WRITER_PATIENCE: Duration = Duration::from_secs(5);
const SETTINGS: &str =
    "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -1024;
    PRAGMA temp_store = MEMORY";
const META: &str = "CREATE TABLE meta (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;";

/// It is opened when it is first used. Without a data folder it is in memory.
pub(super) struct Database {
    path: Option<PathBuf>,
    schema: &'static str,
    is_checked: bool,
    connection: Option<Connection>,
    damage: Option<StoreError>,
}

impl Database {
    pub fn new(data_dir: Option<&Path>, name: &str, schema: &'static str) -> Self {
        let path = data_dir.map(|folder| folder.join(name));
        Self { path, schema, is_checked: false, connection: None, damage: None }
    }

    pub fn exists(&self) -> bool {
        self.connection.is_some() || self.path.as_ref().is_some_and(|path| path.exists())
    }

    /// It waits for the disk. Once the file has shown damage, nothing more is done to it.
    pub fn with<T>(
        &mut self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        if let Some(damage) = &self.damage {
            return Err(damage.clone());
        }
        let connection = match self.connection.take() {
            Some(connection) => Ok(connection),
            None => self.open(),
        };
        let result = connection.and_then(|connection| Ok(work(self.connection.insert(connection))?));
        result.map_err(|cause| self.failed(cause))
    }

    /// As [`Self::with`], after reading the file through once. A write into a damaged one could destroy what is left.
    pub fn once_checked<T>(
        &mut self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        if !self.is_checked {
            let verdict: String =
                self.with(|it| it.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)))?;
            if verdict != "ok" {
                return Err(self.failed(Cause::DamagedDatabase(harmony_home::on_one_line(&verdict))));
            }
            self.is_checked = true;
        }
        self.with(work)
    }

    pub fn close(&mut self) {
        self.connection = None;
    }

    fn failed(&mut self, cause: Cause) -> StoreError {
        let is_damage = |error: &rusqlite::Error| {
            matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
        };
        let cause = match cause {
            Cause::Database(error) if is_damage(&error) => Cause::DamagedDatabase(error.to_string()),
            other => other,
        };
        let is_lasting = matches!(cause, Cause::DamagedDatabase(_) | Cause::OtherVersion(_));
        let error = StoreError::at(self.path.as_deref().unwrap_or(Path::new("memory")))(cause);
        if is_lasting {
            if let Some(connection) = self.connection.take() {
                let _ = set_folds_log_on_close(&connection, false);
            }
            self.damage = Some(error.clone());
        }
        error
    }

    fn open(&self) -> Result<Connection, Cause> {
        let Some(path) = &self.path else { return self.prepared(Connection::open_in_memory()?) };
        let _one_at_a_time = storage::lock(path)?;
        // SQLite would let others read it. Opening a file that is there would drop this process's locks on it.
        match storage::private_file().create_new(true).open(path) {
            Ok(_) => storage::sync_folder_of(path)?,
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error.into()),
        }
        self.prepared(Connection::open(path)?)
    }

    fn prepared(&self, connection: Connection) -> Result<Connection, Cause> {
        connection.busy_timeout(OTHER_WRITER_PATIENCE)?;
        set_folds_log_on_close(&connection, false)?;
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let is_new = !connection.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
        if version != VERSION && !is_new {
            return Err(Cause::OtherVersion(version));
        }
        connection.execute_batch(SETTINGS)?;
        if is_new {
            let schema = self.schema;
            connection
                .execute_batch(&format!("BEGIN; {META} {schema}; PRAGMA user_version = {VERSION}; COMMIT"))?;
        }
        set_folds_log_on_close(&connection, true)?;
        Ok(connection)
    }
}

fn set_folds_log_on_close(connection: &Connection, folds: bool) -> rusqlite::Result<bool> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !folds)
}

pub(super) fn meta(connection: &Connection, name: &str) -> rusqlite::Result<Option<i64>> {
    connection
        .prepare_cached("SELECT value FROM meta WHERE name = ?")?
        .query_row([name], |row| row.get(0))
        .optional()
}

pub(super) fn set_meta(connection: &Connection, name: &str, value: i64) -> rusqlite::Result<()> {
    connection.prepare_cached("REPLACE INTO meta VALUES (?, ?)")?.execute((name, value)).map(drop)
}

pub(super) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("what is stored is plain data")
}

/// A job that one of the hubs on a data folder has. The system takes it from one that dies.
pub(super) struct Keeper {
    path: Option<PathBuf>,
    lock: Option<File>,
    is_ours: bool,
}

impl Keeper {
    pub fn new(data_dir: Option<&Path>, name: &str) -> Self {
        Self { path: data_dir.map(|folder| folder.join(name)), lock: None, is_ours: false }
    }

    pub fn is_ours(&self) -> bool {
        self.is_ours
    }

    /// True if this hub has the job now.
    pub fn try_take(&mut self) -> bool {
        if !self.is_ours {
            let open = |path| storage::private_file().open(path).ok();
            self.lock = self.path.as_ref().and_then(open).filter(|file| file.try_lock().is_ok());
            self.is_ours = self.path.is_none() || self.lock.is_some();
        }
        self.is_ours
    }

    pub fn is_taken(&self) -> bool {
        let file = || File::open(self.path.as_ref()?).ok();
        self.is_ours || file().is_some_and(|file| file.try_lock_shared().is_err())
    }

    pub fn give_up(&mut self) {
        self.lock = None;
        self.is_ours = false;
    }
}

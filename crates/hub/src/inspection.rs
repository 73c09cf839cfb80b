//! Looking over a data folder without changing it, even while a hub uses it.

use std::{
    fmt::Write,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use harmony_home::{Routine, Scenes, on_one_line};
use rusqlite::{Connection, OpenFlags};
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    BoardBook, SceneBook, StoreError, TokenInfo,
    audit::read_audit,
    saved_devices::SavedDevices,
    shared_file::SharedFile,
    storage::{self, Cause, StoredFile, VERSION},
    tokens,
};

const WRITER_PATIENCE: Duration = Duration::from_secs(5);
const LATEST_TIME: &str = "SELECT max(value) FROM meta WHERE name IN ('believed_time', 'watched_until')";

#[derive(Default)]
pub struct Inspection {
    /// Those of the hub's files that are there, each with why it cannot be used, if it cannot.
    pub files: Vec<(PathBuf, Option<StoreError>)>,
    pub tokens: Vec<TokenInfo>,
    pub saved_routines: Vec<Routine>,
    /// The latest time at which a hub is known to have run.
    pub newest_record: Option<SystemTime>,
}

impl Inspection {
    /// It waits for the disk. Not for a process that has a hub on this folder, whose locks it would drop.
    pub fn of(folder: &Path) -> io::Result<Self> {
        let mut names = Vec::new();
        for entry in fs::read_dir(folder)? {
            names.extend(entry?.file_name().into_string().ok().filter(|name| storage::is_own_file(name)));
        }
        names.sort();
        let mut inspection = Self { newest_record: time_of_last_call(folder), ..Self::default() };
        for name in names {
            let error = inspection.read(folder, &name).err();
            inspection.files.push((folder.join(name), error));
        }
        Ok(inspection)
    }

    fn read(&mut self, folder: &Path, name: &str) -> Result<(), StoreError> {
        let file = StoredFile::new(folder, name);
        let path = folder.join(name);
        match name {
            "tokens.json" => self.tokens = tokens::stored_in(&file)?,
            "scenes.json" => drop(SceneBook::open(Scenes::default(), Some(folder))?),
            "devices.json" => drop(SharedFile::open(SavedDevices::default(), Some(file))?),
            "boards.json" => drop(BoardBook::open(Some(folder))?),
            _ if name.ends_with(".json") => _ = file.parse::<IgnoredAny>(file.read()?.1.as_deref())?,
            _ if name.ends_with(".db") => self.read_database(&path).map_err(StoreError::at(&path))?,
            // A torn line costs only itself, so what these hold is never a fault.
            _ if name.ends_with(".jsonl") => drop(File::open(&path).map_err(StoreError::at(&path))?),
            _ => {}
        }
        Ok(())
    }

    fn read_database(&mut self, path: &Path) -> Result<(), Cause> {
        // SQLite would not say why it cannot.
        File::open(path)?;
        let mut connection = open_without_a_trace(path)?;
        let snapshot = connection.transaction()?;
        let verdict: String = snapshot.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(Cause::DamagedDatabase(on_one_line(&verdict)));
        }
        if !snapshot.prepare("SELECT 1 FROM sqlite_schema")?.exists([])? {
            return Ok(());
        }
        let version: u32 = snapshot.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version != VERSION {
            return Err(Cause::OtherVersion(version));
        }
        let millis: Option<i64> = snapshot.query_row(LATEST_TIME, [], |row| row.get(0))?;
        let time = millis.map(|millis| UNIX_EPOCH + Duration::from_millis(millis.max(0) as u64));
        self.newest_record = self.newest_record.max(time);
        if path.ends_with("routines.db") {
            let mut definitions = snapshot.prepare("SELECT routine FROM definitions")?;
            for text in definitions.query_map([], |row| row.get::<_, String>(0))? {
                self.saved_routines.push(serde_json::from_str(&text?)?);
            }
        }
        Ok(())
    }
}

/// Even a reader would make SQLite's two side files where they are missing, and leave them behind.
fn open_without_a_trace(path: &Path) -> rusqlite::Result<Connection> {
    let mut uri = "file:".to_owned();
    for byte in path.as_os_str().as_encoded_bytes() {
        let _ = write!(uri, "%{byte:02x}");
    }
    let has_side_files = ["db-wal", "db-shm"].iter().all(|ending| path.with_extension(ending).exists());
    uri += if has_side_files { "?readonly_shm=1" } else { "?immutable=1" };
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(uri, flags)?;
    connection.busy_timeout(WRITER_PATIENCE)?;
    Ok(connection)
}

fn time_of_last_call(folder: &Path) -> Option<SystemTime> {
    #[derive(Deserialize)]
    struct Line {
        time: String,
    }
    let line: Line = serde_json::from_str(&read_audit(folder).ok()?.last()?).ok()?;
    humantime::parse_rfc3339(&line.time).ok()
}

//! `routines.db`. This is a stored format.

use std::{collections::HashMap, path::Path, sync::Arc};

use harmony_home::Routine;
use harmony_routines::{Millis, Moment, Record, RoutineId, Stored};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
use serde::{Deserialize, Serialize};

use super::{Listed, Maker, Notification, notifications::MOST_KEPT};
use crate::{
    StoreError,
    time::database::{Database, json, meta, set_meta},
};

/// A definition never changes. A routine of the home file has only a state.
const SCHEMA: &str = "
    CREATE TABLE definitions (id TEXT PRIMARY KEY, maker TEXT NOT NULL, routine TEXT NOT NULL);
    CREATE TABLE states (id TEXT PRIMARY KEY, paused INTEGER NOT NULL, record TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE notifications (number INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL);
    CREATE TABLE keys (caller TEXT NOT NULL, key TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (caller, key))";
const BELIEVED_TIME: &str = "believed_time";
const MOST_KEYS_OF_A_CALLER: i64 = 1024;
const MOST_KEYS: i64 = 8192;

pub(super) struct Store {
    database: Database,
    /// Changes when another process writes.
    seen_version: Option<i64>,
    last_notification: i64,
    is_closed: bool,
}

pub(super) struct Row {
    /// With its size. Absent where it is known already, or is the home file's.
    pub definition: Option<(Arc<Routine>, Arc<Maker>, usize)>,
    pub is_paused: bool,
    pub record: Arc<Record>,
}

pub(super) struct Contents {
    pub rows: HashMap<RoutineId, Row>,
    pub notifications: Vec<Notification>,
    pub unreadable: usize,
}

/// What an idempotency key was used for.
#[derive(Serialize, Deserialize)]
pub(super) struct KeyUse {
    pub fingerprint: String,
    pub until: Moment,
    pub answer: serde_json::Value,
}

/// One thing that the runner stores.
pub(super) enum Pending {
    Record {
        id: RoutineId,
        record: Arc<Record>,
        is_of_file: bool,
        /// The firing that waits for it, and whether a pause stops that.
        begins: Option<(harmony_routines::FiringId, bool)>,
    },
    Notification(Arc<Notification>),
    Forget(RoutineId),
}

#[derive(Default)]
pub(super) struct Batch {
    pub items: Vec<Pending>,
    pub must_last: bool,
    pub believed_time: Option<Millis>,
}

impl Store {
    pub fn new(data_dir: Option<&Path>) -> Self {
        let database = Database::new(data_dir, "routines.db", SCHEMA);
        Self { database, seen_version: None, last_notification: 0, is_closed: false }
    }

    pub fn close(&mut self) {
        self.is_closed = true;
        self.database.close();
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Makes the next reading give every row, changed or not.
    pub fn forget_what_was_read(&mut self) {
        self.seen_version = None;
    }

    pub fn remembered_time(&mut self) -> Option<Millis> {
        self.database.exists().then(|| self.database.once_checked(|it| meta(it, BELIEVED_TIME)).ok()?)?
    }

    pub fn read_if_changed(
        &mut self,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Option<Contents>, StoreError> {
        if !self.database.exists() {
            return Ok(None);
        }
        self.database.once_checked(|connection| {
            let snapshot = connection.transaction()?;
            read_if_changed(&snapshot, &mut self.seen_version, &mut self.last_notification, is_known)
        })
    }

    /// Runs `edit` while no other hub can write, with what they have changed so far. It lasts once this returns.
    pub fn edit<T>(
        &mut self,
        is_known: impl Fn(&str) -> bool,
        edit: impl FnOnce(&Connection, Option<Contents>) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        self.database.once_checked(|connection| {
            let transaction = begin(connection, true)?;
            let contents =
                read_if_changed(&transaction, &mut self.seen_version, &mut self.last_notification, is_known)?;
            let result = edit(&transaction, contents)?;
            transaction.commit().map(|()| result)
        })
    }

    /// All of it or none. Gives a result for each firing that waits.
    pub fn write(&mut self, batch: &Batch) -> Result<Vec<Stored>, StoreError> {
        self.database.once_checked(|connection| {
            let transaction = begin(connection, batch.must_last)?;
            let mut results = Vec::new();
            for item in &batch.items {
                results.extend(write_item(&transaction, item)?);
            }
            if let Some(time) = batch.believed_time.filter(|_| batch.must_last) {
                set_believed_time(&transaction, time)?;
            }
            transaction.commit().map(|()| results)
        })
    }
}

fn begin(connection: &mut Connection, must_last: bool) -> rusqlite::Result<Transaction<'_>> {
    connection.execute_batch(if must_last {
        "PRAGMA synchronous = FULL"
    } else {
        "PRAGMA synchronous = NORMAL"
    })?;
    connection.transaction_with_behavior(TransactionBehavior::Immediate)
}

fn read_if_changed(
    connection: &Connection,
    seen_version: &mut Option<i64>,
    last_notification: &mut i64,
    is_known: impl Fn(&str) -> bool,
) -> rusqlite::Result<Option<Contents>> {
    let version = connection.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?;
    if *seen_version == Some(version) {
        return Ok(None);
    }
    let mut contents = Contents { rows: HashMap::new(), notifications: Vec::new(), unreadable: 0 };
    let mut states = connection.prepare_cached("SELECT id, paused, record FROM states")?;
    for state in states.query_map([], |row| <(String, bool, String)>::try_from(row))? {
        let (id, is_paused, record) = state?;
        let texts = if is_known(&id) { None } else { definition_of(connection, &id)? };
        match read_row(texts, is_paused, &record) {
            Ok(row) => drop(contents.rows.insert(id.into(), row)),
            Err(_) => contents.unreadable += 1,
        }
    }
    let mut later = connection.prepare_cached("SELECT number, body FROM notifications WHERE number > ?")?;
    let later: Vec<(i64, String)> =
        later.query_map([*last_notification], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (number, body) in later {
        *last_notification = number;
        contents.notifications.extend(serde_json::from_str(&body).ok());
    }
    *seen_version = Some(version);
    Ok(Some(contents))
}

fn definition_of(connection: &Connection, id: &str) -> rusqlite::Result<Option<(String, String)>> {
    let mut select = connection.prepare_cached("SELECT routine, maker FROM definitions WHERE id = ?")?;
    select.query_row([id], |row| row.try_into()).optional()
}

fn read_row(texts: Option<(String, String)>, is_paused: bool, record: &str) -> serde_json::Result<Row> {
    let definition = match texts {
        Some((routine, maker)) => {
            Some((serde_json::from_str(&routine)?, serde_json::from_str(&maker)?, routine.len()))
        }
        None => None,
    };
    Ok(Row { definition, is_paused, record: serde_json::from_str(record)? })
}

fn write_item(connection: &Connection, item: &Pending) -> rusqlite::Result<Option<Stored>> {
    match item {
        Pending::Record { id, record, is_of_file, begins } => {
            let sql = match is_of_file {
                true => {
                    "INSERT INTO states VALUES (?1, 0, ?2) ON CONFLICT DO UPDATE SET record = ?2 RETURNING paused"
                }
                false => "UPDATE states SET record = ?2 WHERE id = ?1 RETURNING paused",
            };
            let is_paused = connection
                .prepare_cached(sql)?
                .query_row((&**id, json(record)), |row| row.get(0))
                .optional()?;
            Ok(begins.map(|(_, heeds_pause)| match is_paused {
                None => Stored::Withdrawn,
                Some(true) if heeds_pause => Stored::Withdrawn,
                Some(_) => Stored::Yes,
            }))
        }
        Pending::Notification(notification) => {
            connection
                .prepare_cached("INSERT INTO notifications (body) VALUES (?)")?
                .execute([json(notification)])?;
            let oldest = connection.last_insert_rowid() - MOST_KEPT as i64;
            connection.prepare_cached("DELETE FROM notifications WHERE number <= ?")?.execute([oldest])?;
            Ok(None)
        }
        Pending::Forget(id) => remove(connection, id).map(|()| None),
    }
}

pub(super) fn set_believed_time(connection: &Connection, time: Millis) -> rusqlite::Result<()> {
    set_meta(connection, BELIEVED_TIME, time)
}

pub(super) fn insert(connection: &Connection, listed: &Listed) -> rusqlite::Result<()> {
    let id = &*listed.id;
    connection.execute(
        "INSERT INTO definitions VALUES (?, ?, ?)",
        (id, json(&listed.maker), json(&listed.routine)),
    )?;
    connection.execute("INSERT INTO states VALUES (?, 0, ?)", (id, json(&listed.record))).map(drop)
}

pub(super) fn remove(connection: &Connection, id: &str) -> rusqlite::Result<()> {
    connection.execute("DELETE FROM definitions WHERE id = ?", [id])?;
    connection.execute("DELETE FROM states WHERE id = ?", [id]).map(drop)
}

pub(super) fn set_paused(connection: &Connection, listed: &Listed, is_paused: bool) -> rusqlite::Result<()> {
    let sql = "INSERT INTO states VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET paused = ?2";
    connection.execute(sql, (&*listed.id, is_paused, json(&listed.record))).map(drop)
}

pub(super) fn key_use(connection: &Connection, caller: &str, key: &str) -> rusqlite::Result<Option<KeyUse>> {
    let sql = "SELECT body FROM keys WHERE caller = ? AND key = ?";
    let body: Option<String> = connection.query_row(sql, (caller, key), |row| row.get(0)).optional()?;
    Ok(body.and_then(|body| serde_json::from_str(&body).ok()))
}

pub(super) fn keep_key(
    connection: &Connection,
    caller: &str,
    key: &str,
    used: &KeyUse,
) -> rusqlite::Result<()> {
    connection.execute("REPLACE INTO keys VALUES (?, ?, ?)", (caller, key, json(used)))?;
    let sql = "DELETE FROM keys WHERE rowid <= last_insert_rowid() - ?3
        OR rowid IN (SELECT rowid FROM keys WHERE caller = ?1 ORDER BY rowid DESC LIMIT -1 OFFSET ?2)";
    connection.execute(sql, (caller, MOST_KEYS_OF_A_CALLER, MOST_KEYS)).map(drop)
}

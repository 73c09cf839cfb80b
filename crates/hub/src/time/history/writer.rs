//! Writing `history.db`, and keeping it within its limits. This is a stored format.

use std::{collections::HashSet, path::Path, sync::Arc};

use harmony_home::{Catalog, HistoryLimits};
use harmony_link::Link;
use harmony_routines::{EARLIEST_BELIEVED, Millis};
use rusqlite::{CachedStatement, Connection, TransactionBehavior};

use super::{GapCause, Item, entry::Body, readings};
use crate::{
    StoreError,
    time::{
        Clocks,
        database::{Database, Keeper, json, meta, set_meta},
    },
};

/// An entry's key is its time, shifted by [`KEY_BITS`], and a count. A gap is an entry at its end, with `since`.
/// The device is empty for a gap of the whole home. `unsure` marks a time that a clock which was not set gave.
const SCHEMA: &str = "
    CREATE TABLE entries (key INTEGER PRIMARY KEY, device TEXT NOT NULL, body TEXT NOT NULL, since INTEGER, unsure INTEGER NOT NULL);
    CREATE INDEX entries_of_device ON entries (device);
    CREATE INDEX gaps ON entries (key) WHERE since IS NOT NULL;
    CREATE TABLE away (device TEXT PRIMARY KEY, since INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE readings (device TEXT PRIMARY KEY, state TEXT NOT NULL, time INTEGER) WITHOUT ROWID;
    CREATE TABLE last_changes (caller TEXT PRIMARY KEY, changes TEXT NOT NULL)";
pub(super) const KEY_BITS: u32 = 10;
/// Nothing earlier is kept.
pub(super) const BEGINS: &str = "begins";
pub(super) const WATCHED_UNTIL: &str = "watched_until";
const PRUNED_AT: &str = "pruned_at";

pub(super) const DAY: Millis = 86_400_000;
const PRUNE_BY_AGE_EVERY: Millis = 3_600_000;
const MEGABYTES_IN_MEMORY: u16 = 4;
/// Times this close keep the order in which they were learnt, and a smaller step of the clock is no jump.
const CLOSE_TIMES: Millis = 1000;

pub(super) struct Writer {
    pub(super) link: Link,
    pub(super) clocks: Clocks,
    pub(super) database: Database,
    pub(super) limits: HistoryLimits,
    pub(super) is_stored: bool,
    pub(super) trouble: Option<StoreError>,
    keeper: Keeper,
    is_closed: bool,
    /// When this hub began to record, on the link's clock.
    began: harmony_link::Millis,
    /// Absent until the first write.
    progress: Option<Progress>,
}

/// It moves on only when a write has succeeded.
#[derive(Clone, Copy)]
struct Progress {
    /// From the link's clock to the time that is written.
    offset: Millis,
    /// While the clock is not set, times go on from the last that was stored, which is this.
    unsure_since: Option<Millis>,
    last_key: i64,
}

impl Progress {
    /// How far the clock has been moved, if it has. One that falls back to 1970 is not followed.
    fn step_to(self, wall: Millis, now: Millis) -> Option<Millis> {
        let step = wall - now - self.offset;
        (wall >= EARLIEST_BELIEVED && (step.abs() >= CLOSE_TIMES || self.unsure_since.is_some()))
            .then_some(step)
    }
}

fn fitted(mut limits: HistoryLimits, is_stored: bool) -> HistoryLimits {
    if !is_stored {
        limits.megabytes = limits.megabytes.min(MEGABYTES_IN_MEMORY);
    }
    limits
}

impl Writer {
    pub fn new(link: Link, clocks: Clocks, limits: HistoryLimits, data_dir: Option<&Path>) -> Self {
        Self {
            link,
            clocks,
            database: Database::new(data_dir, "history.db", SCHEMA),
            limits: fitted(limits, data_dir.is_some()),
            is_stored: data_dir.is_some(),
            trouble: None,
            keeper: Keeper::new(data_dir, "history.keeper"),
            is_closed: false,
            began: 0,
            progress: None,
        }
    }

    /// Without days it stops recording as a hub that stops does, so that the time until it begins again is a gap.
    pub fn set_limits(&mut self, limits: HistoryLimits) {
        self.limits = fitted(limits, self.is_stored);
        if limits.days == 0 {
            self.keeper.give_up();
            self.progress = None;
        }
    }

    pub fn is_keeper(&self) -> bool {
        self.keeper.is_ours()
    }

    pub fn try_to_keep(&mut self) -> bool {
        self.began = self.link.now();
        !self.is_closed && self.limits.days > 0 && self.keeper.try_take()
    }

    pub fn is_failing(&self) -> bool {
        self.trouble.is_some()
    }

    /// Whether there is something to store even if nothing has happened.
    pub fn owes_write(&self) -> bool {
        let Some(progress) = self.progress else { return true };
        self.is_failing() || progress.step_to(self.clocks.now().wall, self.link.now() as Millis).is_some()
    }

    /// The present, as entries are dated, and whether that is by a clock that was not set.
    pub fn now(&self) -> (Millis, bool) {
        match self.progress {
            Some(progress) => (progress.offset + self.link.now() as Millis, progress.unsure_since.is_some()),
            None => (self.clocks.now().wall, self.clocks.now().wall < EARLIEST_BELIEVED),
        }
    }

    /// True if it is all stored.
    pub fn write(
        &mut self,
        items: &[Item],
        lost: Option<(harmony_link::Millis, harmony_link::Millis)>,
        with_every_reading: bool,
    ) -> bool {
        let catalog = self.link.read(|hub, _| hub.catalog()).unwrap_or_default();
        let wall = self.clocks.now().wall;
        let now = self.link.now() as Millis;
        let written = self.database.once_checked(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let progress = match self.progress {
                Some(progress) => follow_clock(&transaction, progress, wall, now)?,
                None => begin(&transaction, self.began, wall, now)?,
            };
            let mut batch = Batch::new(&transaction, progress)?;
            for item in items {
                batch.add(item)?;
            }
            if let Some((from, to)) = lost {
                batch.gap("", GapCause::Lost, batch.time(from), batch.time(to))?;
            }
            let progress = batch.progress;
            let changed = std::mem::take(&mut batch.changed);
            drop(batch);
            let time = progress.offset + now;
            if self.is_stored {
                let offset = progress.unsure_since.is_none().then_some(progress.offset);
                let only = (!with_every_reading).then_some(&changed);
                readings::store(&transaction, &self.link, &catalog, only, offset)?;
            }
            set_meta(&transaction, WATCHED_UNTIL, time)?;
            if meta(&transaction, PRUNED_AT)?.is_none_or(|at| (time - at).abs() >= PRUNE_BY_AGE_EVERY) {
                set_meta(&transaction, PRUNED_AT, time)?;
                prune_by_age(&transaction, &catalog, time - Millis::from(self.limits.days) * DAY)?;
            }
            prune_by_size(&transaction, i64::from(self.limits.megabytes) << 20)?;
            transaction.commit().map(|()| progress)
        });
        self.progress = self.note(written).or(self.progress);
        self.trouble.is_none()
    }

    /// Logs a failure when it begins.
    pub fn note<T>(&mut self, result: Result<T, StoreError>) -> Option<T> {
        if let (Err(error), None) = (&result, &self.trouble) {
            tracing::error!("history is not being recorded: {error}");
        }
        self.trouble = result.as_ref().err().cloned();
        result.ok()
    }

    pub fn take_last_changes(&mut self) -> Vec<(String, String)> {
        if !self.database.exists() {
            return Vec::new();
        }
        let taken = self.write_aside(|connection| {
            let mut delete = connection.prepare("DELETE FROM last_changes RETURNING caller, changes")?;
            delete.query_map([], |row| row.try_into())?.collect()
        });
        taken.unwrap_or_default()
    }

    /// Where another hub records, that one has read the file through, which would make a one-shot command slow.
    fn write_aside<T>(&mut self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Option<T> {
        let is_anothers = !self.keeper.is_ours() && self.keeper.is_taken();
        let result = if is_anothers { self.database.with(work) } else { self.database.once_checked(work) };
        self.note(result)
    }

    pub fn close(&mut self, last_changes: &[(String, Arc<str>)]) {
        for (caller, changes) in last_changes {
            self.write_aside(|it| {
                it.execute("REPLACE INTO last_changes VALUES (?, ?)", (caller, &**changes))
            });
        }
        self.is_closed = true;
        self.database.close();
        self.keeper.give_up();
    }
}

/// Closes what the last hub left open, and says that nobody watched since.
fn begin(
    connection: &Connection,
    began: harmony_link::Millis,
    wall: Millis,
    now: Millis,
) -> rusqlite::Result<Progress> {
    let until = meta(connection, WATCHED_UNTIL)?;
    let mut progress = Progress { offset: wall - now, unsure_since: None, last_key: 0 };
    if wall < EARLIEST_BELIEVED {
        progress.offset = until.map_or(progress.offset, |until| until + 1 - began as Millis);
        progress.unsure_since = Some(progress.offset + began as Millis);
    }
    let mut batch = Batch::new(connection, progress)?;
    let began = batch.time(began);
    let Some(until) = until else { return set_meta(connection, BEGINS, began).map(|()| progress) };
    let mut delete = connection.prepare("DELETE FROM away RETURNING device, since")?;
    let away: Vec<(String, Millis)> =
        delete.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (device, since) in away {
        batch.gap(&device, GapCause::Offline, since, until)?;
    }
    // If one of the two clocks was wrong, all that is sure is the last entry before now.
    let sql = "SELECT ifnull(max(key) >> ?2, ?1) FROM entries WHERE key < ?1 << ?2";
    let from = if until <= began {
        until
    } else {
        connection.query_row(sql, (began, KEY_BITS), |row| row.get(0))?
    };
    batch.gap("", GapCause::HubDown, from, began)?;
    // A clock that has gone back must not hide what is recorded from now on.
    set_meta(connection, BEGINS, meta(connection, BEGINS)?.unwrap_or(began).min(began))?;
    Ok(batch.progress)
}

/// Once the clock is set, what was dated without it gets its true time.
fn follow_clock(
    connection: &Connection,
    mut progress: Progress,
    wall: Millis,
    now: Millis,
) -> rusqlite::Result<Progress> {
    let Some(step) = progress.step_to(wall, now) else { return Ok(progress) };
    progress.offset += step;
    if let Some(since) = progress.unsure_since.take() {
        let sql = "UPDATE OR IGNORE entries SET key = key + (?2 << ?3), since = since + iif(since >= ?1, ?2, 0), unsure = 0
            WHERE key >= ?1 << ?3 AND unsure";
        connection.execute(sql, (since, step, KEY_BITS))?;
        connection.execute("UPDATE away SET since = since + ?2 WHERE since >= ?1", (since, step))?;
        connection.execute(
            "UPDATE meta SET value = value + ?2 WHERE name = ?3 AND value >= ?1",
            (since, step, BEGINS),
        )?;
    }
    set_meta(connection, BEGINS, meta(connection, BEGINS)?.unwrap_or(wall).min(wall))?;
    Ok(progress)
}

struct Batch<'a> {
    connection: &'a Connection,
    insert_entry: CachedStatement<'a>,
    progress: Progress,
    /// The devices whose readings are to be stored.
    changed: HashSet<&'a str>,
}

impl<'a> Batch<'a> {
    fn new(connection: &'a Connection, progress: Progress) -> rusqlite::Result<Self> {
        let insert_entry =
            connection.prepare_cached("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?)")?;
        Ok(Self { connection, insert_entry, progress, changed: HashSet::new() })
    }

    fn time(&self, on_link: harmony_link::Millis) -> Millis {
        self.progress.offset + on_link as Millis
    }

    fn add(&mut self, item: &'a Item) -> rusqlite::Result<()> {
        match item {
            Item::Happening(entry) => {
                let time = self.time(entry.at);
                self.changed.insert(entry.device());
                self.insert(time, entry.device(), entry.body(), entry.device().is_empty().then_some(time))
            }
            Item::Left(id, at) => {
                let mut insert = self.connection.prepare_cached("REPLACE INTO away VALUES (?, ?)")?;
                insert.execute((&**id, self.time(*at))).map(drop)
            }
            Item::Returned(id, since, at) => {
                self.connection.prepare_cached("DELETE FROM away WHERE device = ?")?.execute([&**id])?;
                self.changed.insert(id);
                since
                    .map_or(Ok(()), |since| self.gap(id, GapCause::Offline, self.time(since), self.time(*at)))
            }
        }
    }

    fn gap(&mut self, device: &str, cause: GapCause, from: Millis, to: Millis) -> rusqlite::Result<()> {
        self.insert(to, device, &json(&Body::gap(cause)), Some(from))
    }

    fn insert(
        &mut self,
        time: Millis,
        device: &str,
        body: &str,
        since: Option<Millis>,
    ) -> rusqlite::Result<()> {
        let mut key = time << KEY_BITS;
        if (0..CLOSE_TIMES << KEY_BITS).contains(&(self.progress.last_key - key)) {
            key = self.progress.last_key + 1;
        }
        let is_unsure = self.progress.unsure_since.is_some();
        while self.insert_entry.execute((key, device, body, since, is_unsure))? == 0 {
            key += 1;
        }
        self.progress.last_key = key;
        Ok(())
    }
}

fn prune_before(connection: &Connection, key: i64) -> rusqlite::Result<()> {
    connection.prepare_cached("DELETE FROM entries WHERE key < ?")?.execute([key])?;
    let time = ((key - 1) >> KEY_BITS) + 1;
    set_meta(connection, BEGINS, meta(connection, BEGINS)?.unwrap_or(time).max(time))
}

/// A day's worth at most, so that a clock which is years ahead for a while does not erase everything.
fn prune_by_age(connection: &Connection, catalog: &Catalog, cutoff: Millis) -> rusqlite::Result<()> {
    let oldest: Option<i64> = connection.query_row("SELECT min(key) FROM entries", [], |row| row.get(0))?;
    if let Some(oldest) = oldest.map(|key| key >> KEY_BITS).filter(|oldest| *oldest < cutoff) {
        let before = cutoff.min(oldest + DAY);
        prune_before(connection, before << KEY_BITS)?;
        readings::prune(connection, catalog, before)?;
    }
    Ok(())
}

/// Freed pages are used again, so the file stops growing.
fn prune_by_size(connection: &Connection, most_bytes: i64) -> rusqlite::Result<()> {
    let pragma = |name: &str| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    while (pragma("page_count")? - pragma("freelist_count")?) * pragma("page_size")? > most_bytes {
        let sql = "SELECT max(key) FROM (SELECT key FROM entries ORDER BY key LIMIT 32)";
        let Some(last) = connection.query_row(sql, [], |row| row.get::<_, Option<i64>>(0))? else { break };
        prune_before(connection, last + 1)?;
    }
    Ok(())
}

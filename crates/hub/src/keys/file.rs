//! `keys.jsonl`: a line for each record, appended under a lock, since hubs may share a data folder.
//!
//! A line is stamped with the system's uptime, because the time of day may be wrong or jump.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use harmony_link::Millis;
use serde::{Deserialize, Serialize};

use super::{KEYS_KEPT_FOR, KeyRecord};
use crate::{StoreError, storage};

const VERSION: u32 = 1;
const LEAST_WORTH_COMPACTING: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Line {
    v: u32,
    uptime_ms: Millis,
    record: KeyRecord,
}

pub(crate) struct KeyFile {
    path: PathBuf,
    compact_at_bytes: u64,
    /// Commands wait while the file is compacted, so that is not done again before its lines can have expired.
    compact_from: Millis,
}

impl KeyFile {
    pub fn new(folder: &Path) -> Self {
        Self { path: folder.join("keys.jsonl"), compact_at_bytes: LEAST_WORTH_COMPACTING, compact_from: 0 }
    }

    /// The records that still count, oldest first, each with the time that it has left.
    pub fn load(&mut self, uptime: impl Fn() -> Millis) -> Result<Vec<(KeyRecord, Millis)>, StoreError> {
        if !self.path.exists() {
            return Ok(Vec::new());
        }
        let _lock = storage::lock(&self.path).map_err(StoreError::at(&self.path))?;
        // Read under the lock, so that another hub's newest line cannot seem to be from the future.
        let now = uptime();
        let mut records = Vec::new();
        let keep = |line: Line| {
            records.push((line.record, line.uptime_ms + KEYS_KEPT_FOR - now));
            Ok(())
        };
        each_current_line(&self.path, now, keep).map_err(StoreError::at(&self.path))?;
        self.compact(now);
        Ok(records)
    }

    /// With `must_last`, it returns only once a power cut would leave them there.
    pub fn append(
        &mut self,
        records: Vec<KeyRecord>,
        must_last: bool,
        uptime: impl Fn() -> Millis,
    ) -> Result<(), StoreError> {
        let _lock = storage::lock(&self.path).map_err(StoreError::at(&self.path))?;
        self.append_locked(records, must_last, uptime()).map_err(StoreError::at(&self.path))
    }

    fn append_locked(&mut self, records: Vec<KeyRecord>, must_last: bool, uptime: Millis) -> io::Result<()> {
        let mut file = storage::private_file().read(true).append(true).open(&self.path)?;
        let length = file.metadata()?.len();
        if length == 0 {
            storage::sync_folder_of(&self.path)?;
        } else if !ends_a_line(&mut file)? {
            file.write_all(b"\n")?;
        }
        let mut buffered = BufWriter::new(&file);
        for record in records {
            write_line(&mut buffered, &Line { v: VERSION, uptime_ms: uptime, record })?;
        }
        buffered.flush()?;
        if must_last {
            file.sync_data()?;
        }
        if length > self.compact_at_bytes && uptime >= self.compact_from {
            self.compact(uptime);
        }
        Ok(())
    }

    /// Leaves the file with only the lines that still count.
    fn compact(&mut self, uptime: Millis) {
        let path = &self.path;
        let compacted = storage::replace_with(path, |draft| {
            each_current_line(path, uptime, |line| write_line(&mut *draft, &line))
        });
        if let Err(error) = compacted {
            tracing::warn!("{} keeps its old lines for now: {error}", path.display());
        }
        self.compact_from = uptime + KEYS_KEPT_FOR;
        self.compact_at_bytes = LEAST_WORTH_COMPACTING + 2 * path.metadata().map_or(0, |file| file.len());
    }
}

fn ends_a_line(file: &mut File) -> io::Result<bool> {
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last == *b"\n")
}

fn write_line(mut sink: impl Write, line: &Line) -> io::Result<()> {
    serde_json::to_writer(&mut sink, line)?;
    sink.write_all(b"\n")
}

/// Reads one line at a time, since each may hold a whole home. A line that a kill tore is passed over.
fn each_line(path: &Path, mut take: impl FnMut(usize, Line) -> io::Result<()>) -> io::Result<()> {
    for (position, text) in BufReader::new(File::open(path)?).split(b'\n').enumerate() {
        if let Some(line) = serde_json::from_slice::<Line>(&text?).ok().filter(|line| line.v == VERSION) {
            take(position, line)?;
        }
    }
    Ok(())
}

/// The last line of each key, oldest first, unless it is certainly too old.
fn each_current_line(
    path: &Path,
    uptime: Millis,
    mut take: impl FnMut(Line) -> io::Result<()>,
) -> io::Result<()> {
    let stamps = current_stamps(path, uptime)?;
    each_line(path, |position, line| match stamps.get(&position) {
        Some(&uptime_ms) => take(Line { uptime_ms, ..line }),
        None => Ok(()),
    })
}

/// The positions of the current lines, each with its stamp on the present uptime.
fn current_stamps(path: &Path, uptime: Millis) -> io::Result<HashMap<usize, Millis>> {
    let mut heads = Vec::new();
    each_line(path, |position, Line { uptime_ms, record, .. }| {
        heads.push((position, uptime_ms, (record.caller, record.key.text)));
        Ok(())
    })?;
    let mut seen = HashSet::new();
    let mut stamps = HashMap::new();
    let mut next_stamp = uptime;
    let mut least_age = 0;
    for (position, stamp, key) in heads.into_iter().rev() {
        // Where the uptime fell, the system was restarted, and only the time since is certain.
        least_age += next_stamp.checked_sub(stamp).unwrap_or(next_stamp);
        next_stamp = stamp;
        if least_age >= KEYS_KEPT_FOR {
            break;
        }
        if seen.insert(key) {
            stamps.insert(position, uptime.saturating_sub(least_age));
        }
    }
    Ok(stamps)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use harmony_home::{Code, Failure};

    use super::*;
    use crate::{Key, Report};

    fn record(key: &str, error: &str) -> KeyRecord {
        let key = Key { text: key.to_owned(), fingerprint: String::new() };
        KeyRecord::new("me", key, &Report::Refused(Failure::new(Code::Busy, error)))
    }

    fn kept(folder: &Path, uptime: Millis) -> Vec<(String, Millis)> {
        let records = KeyFile::new(folder).load(|| uptime).unwrap();
        records.into_iter().map(|(record, left)| (record.key.text, left)).collect()
    }

    #[test]
    fn a_key_lasts_ten_minutes_of_uptime_and_no_less_across_a_reboot() {
        let folder = tempfile::tempdir().unwrap();
        let mut file = KeyFile::new(folder.path());
        file.append(vec![record("a", ""), record("b", "")], true, || 5_000_000).unwrap();
        file.append(vec![record("a", "")], true, || 5_100_000).unwrap();
        assert_eq!(kept(folder.path(), 5_599_000), [("b".into(), 1000), ("a".into(), 101_000)]);
        assert_eq!(kept(folder.path(), 5_600_000), [("a".into(), 100_000)]);
        assert_eq!(kept(folder.path(), 30_000), [("a".into(), 570_000)]);
        assert_eq!(kept(folder.path(), 5_100_001), []);
    }

    #[test]
    fn a_reboot_revives_no_key_that_a_later_line_shows_to_be_old() {
        let folder = tempfile::tempdir().unwrap();
        let mut file = KeyFile::new(folder.path());
        file.append(vec![record("nightly", "")], true, || 86_400_000).unwrap();
        file.append(vec![record("recent", "")], true, || 8 * 86_400_000).unwrap();
        assert_eq!(kept(folder.path(), 30_000), [("recent".into(), 570_000)]);
    }

    #[test]
    fn a_line_torn_anywhere_costs_only_itself() {
        let folder = tempfile::tempdir().unwrap();
        let mut file = KeyFile::new(folder.path());
        file.append(vec![record("torn", "灯")], false, || 0).unwrap();
        let whole = fs::read(&file.path).unwrap();
        for cut in 0..whole.len() - 1 {
            fs::write(&file.path, &whole[..cut]).unwrap();
            file.append(vec![record("next", "")], false, || 0).unwrap();
            assert_eq!(kept(folder.path(), 0), [("next".into(), KEYS_KEPT_FOR)]);
        }
    }

    #[test]
    fn the_file_does_not_grow_with_the_number_of_keys() {
        let folder = tempfile::tempdir().unwrap();
        let mut file = KeyFile::new(folder.path());
        for minute in 0..500 {
            file.append(vec![record(&minute.to_string(), &"x".repeat(10_000))], false, || minute * 60_000)
                .unwrap();
            assert!(fs::metadata(&file.path).unwrap().len() < 1_500_000);
        }
        assert_eq!(kept(folder.path(), 499 * 60_000).len(), 10);
    }
}

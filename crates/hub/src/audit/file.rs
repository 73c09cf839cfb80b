//! `audit.jsonl` and its older parts.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use super::{archive::Archive, entry::Entry};
use crate::storage;

const ROTATE_AT_BYTES: u64 = 5 << 20;
const OLDER_PARTS: usize = 4;
/// Longer than any line.
const TAIL_BYTES: u64 = 256 << 10;

pub(super) fn part(folder: &Path, age: usize) -> PathBuf {
    folder.join(if age == 0 { "audit.jsonl".to_owned() } else { format!("audit.{age}.jsonl") })
}

/// Every entry in the data folder, oldest first, as JSON. A line that a kill tore is passed over.
pub fn read_audit(data_dir: &Path) -> io::Result<impl Iterator<Item = String> + use<>> {
    fs::read_dir(data_dir)?;
    let _no_rotation = storage::lock_to_read(&part(data_dir, 0));
    Ok(entries(data_dir)?.map(|entry| entry.text))
}

/// Opens the files now, and gives what they hold now, oldest first.
pub(super) fn entries(folder: &Path) -> io::Result<impl Iterator<Item = Entry> + Send + use<>> {
    let mut paths = vec![Archive::new(part(folder, OLDER_PARTS)).file().to_owned()];
    paths.extend((0..=OLDER_PARTS).rev().map(|age| part(folder, age)));
    let mut files = Vec::new();
    for path in paths.iter().filter(|path| path.is_file()) {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        files.push(file.take(length));
    }
    let lines = files.into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    Ok(lines.zip(0..).filter_map(|(line, order)| Entry::parse(order, line)))
}

/// Opens the file for each batch, under a lock, because hubs may share a data folder.
pub(super) fn append(folder: &Path, text: &str, may_be_torn: bool, must_last: bool) -> io::Result<()> {
    let _lock = storage::lock(&part(folder, 0))?;
    let mut file = storage::private_file().read(true).open(part(folder, 0))?;
    if may_be_torn {
        cut_torn_line(&file)?;
    }
    if file.seek(SeekFrom::End(0))? >= ROTATE_AT_BYTES && !text.is_empty() {
        Archive::new(part(folder, OLDER_PARTS)).take_oldest_part()?;
        for age in (0..OLDER_PARTS).rev().filter(|age| part(folder, *age).exists()) {
            fs::rename(part(folder, age), part(folder, age + 1))?;
        }
        file = storage::private_file().open(part(folder, 0))?;
    }
    file.write_all(text.as_bytes())?;
    if must_last { file.sync_data() } else { Ok(()) }
}

fn cut_torn_line(mut file: &File) -> io::Result<()> {
    let length = file.metadata()?.len();
    let start = file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES)))?;
    let mut tail = Vec::new();
    file.take(length - start).read_to_end(&mut tail)?;
    let whole = tail.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
    if whole < tail.len() { file.set_len(start + whole as u64) } else { Ok(()) }
}

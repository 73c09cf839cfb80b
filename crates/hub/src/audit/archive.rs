//! `audit.commands.jsonl`: the commands of the parts that have been rotated away.
//!
//! A part is taken in by writing a draft, removing the part, and renaming the draft. Whether the
//! part is still there says whether a draft counts, so a kill neither loses nor doubles a line.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, BufRead, BufReader, BufWriter, Write},
    path::{Path, PathBuf},
};

use super::entry::{Author, Entry};
use crate::storage;

const MOST_BYTES: usize = 16 << 20;

type Sizes = HashMap<Author, usize>;

pub(super) struct Archive {
    path: PathBuf,
    draft: PathBuf,
    oldest_part: PathBuf,
}

impl Archive {
    pub fn new(oldest_part: PathBuf) -> Self {
        let path = oldest_part.with_file_name("audit.commands.jsonl");
        Self { draft: path.with_extension("new"), path, oldest_part }
    }

    /// The file that holds its lines.
    pub fn file(&self) -> &Path {
        if self.is_draft_whole() { &self.draft } else { &self.path }
    }

    fn is_draft_whole(&self) -> bool {
        self.draft.is_file() && !self.oldest_part.exists()
    }

    /// Removes the oldest part, and keeps its commands. Needs the audit's lock.
    pub fn take_oldest_part(&self) -> io::Result<()> {
        if self.oldest_part.exists() {
            self.discard_draft()?;
            if let Err(error) = self.write_draft() {
                self.discard_draft()?;
                return Err(error);
            }
            fs::remove_file(&self.oldest_part)?;
        }
        if self.is_draft_whole() {
            fs::rename(&self.draft, &self.path)?;
        }
        Ok(())
    }

    fn discard_draft(&self) -> io::Result<()> {
        if self.draft.exists() { fs::remove_file(&self.draft) } else { Ok(()) }
    }

    /// Writes none if the part has no command.
    fn write_draft(&self) -> io::Result<()> {
        let mut sizes = Sizes::new();
        add_sizes(&self.oldest_part, &mut sizes)?;
        if sizes.is_empty() {
            return Ok(());
        }
        add_sizes(&self.path, &mut sizes)?;
        let allowance = allowance(&sizes);
        let mut draft = BufWriter::new(storage::private_file().open(&self.draft)?);
        for path in [&self.path, &self.oldest_part] {
            each_command(path, |entry| {
                let size = sizes.entry(entry.author).or_default();
                if *size <= allowance {
                    return writeln!(draft, "{}", entry.text);
                }
                *size = size.saturating_sub(entry.text.len() + 1);
                Ok(())
            })?;
        }
        draft.into_inner()?.sync_all()?;
        storage::sync_folder_of(&self.draft)
    }
}

fn each_command(path: &Path, mut visit: impl FnMut(Entry) -> io::Result<()>) -> io::Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    for line in BufReader::new(File::open(path)?).split(b'\n') {
        if let Some(entry) = Entry::parse(0, line?).filter(|entry| entry.is_command) {
            visit(entry)?;
        }
    }
    Ok(())
}

fn add_sizes(path: &Path, sizes: &mut Sizes) -> io::Result<()> {
    each_command(path, |entry| {
        *sizes.entry(entry.author).or_default() += entry.text.len() + 1;
        Ok(())
    })
}

/// The most that one caller may keep. Those who take less keep all, and the others share what is left.
fn allowance(sizes: &Sizes) -> usize {
    let mut sizes: Vec<usize> = sizes.values().copied().collect();
    sizes.sort_unstable();
    let mut room = MOST_BYTES;
    for (index, size) in sizes.iter().enumerate() {
        let equal_part = room / (sizes.len() - index);
        if *size > equal_part {
            return equal_part;
        }
        room -= size;
    }
    MOST_BYTES
}

//! Lines in bounded room, where one caller's flood does not erase another's few.

use std::{
    cmp::Reverse,
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use super::entry::{Author, Entry};

/// A quarter of the room goes to the newest lines, whoever's they are, so that callers who are
/// long gone cannot crowd out the one who is here. Past that, whoever takes the most loses their oldest.
pub(super) struct FairQueue {
    room: usize,
    weigh: fn(&Entry) -> usize,
    weight: usize,
    newest: Lines,
    older: HashMap<Author, Lines>,
}

#[derive(Default)]
struct Lines {
    entries: VecDeque<Arc<Entry>>,
    weight: usize,
}

impl Lines {
    fn push(&mut self, entry: Arc<Entry>, weigh: fn(&Entry) -> usize) {
        self.weight += weigh(&entry);
        self.entries.push_back(entry);
    }

    fn pop(&mut self, weigh: fn(&Entry) -> usize) -> Arc<Entry> {
        let entry = self.entries.pop_front().expect("whatever has weight has a line");
        self.weight -= weigh(&entry);
        entry
    }
}

impl FairQueue {
    pub fn of_lines(room: usize) -> Self {
        Self::new(room, |_| 1)
    }

    pub fn of_bytes(room: usize) -> Self {
        Self::new(room, |entry| size_of::<Entry>() + entry.text.len())
    }

    fn new(room: usize, weigh: fn(&Entry) -> usize) -> Self {
        Self { room, weigh, weight: 0, newest: Lines::default(), older: HashMap::new() }
    }

    /// Gives the number of lines that had to go.
    pub fn push(&mut self, entry: Arc<Entry>) -> usize {
        self.weight += (self.weigh)(&entry);
        self.newest.push(entry, self.weigh);
        while self.newest.weight > self.room / 4 {
            let entry = self.newest.pop(self.weigh);
            self.older.entry(entry.author.clone()).or_default().push(entry, self.weigh);
        }
        let mut dropped = 0;
        while self.weight > self.room {
            self.drop_one();
            dropped += 1;
        }
        dropped
    }

    fn drop_one(&mut self) {
        let heaviest =
            self.older.values_mut().max_by_key(|lines| (lines.weight, Reverse(lines.entries[0].order)));
        let heaviest = heaviest.expect("the newest alone do not fill the room");
        let entry = heaviest.pop(self.weigh);
        if heaviest.entries.is_empty() {
            self.older.remove(&entry.author);
        }
        self.weight -= (self.weigh)(&entry);
    }

    /// Oldest first.
    pub fn entries(&self) -> Vec<Arc<Entry>> {
        let older = self.older.values().flat_map(|lines| &lines.entries);
        in_order(older.chain(&self.newest.entries).cloned())
    }

    /// Empties it. Oldest first.
    pub fn take(&mut self) -> Vec<Arc<Entry>> {
        std::mem::replace(self, Self::new(self.room, self.weigh)).entries()
    }
}

pub(super) fn in_order(entries: impl IntoIterator<Item = Arc<Entry>>) -> Vec<Arc<Entry>> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort_by_key(|entry| entry.order);
    entries
}

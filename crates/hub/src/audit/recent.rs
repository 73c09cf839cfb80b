//! The lines that are kept in memory, and which of them to show where there is room for few.

use std::sync::Arc;

use super::{
    RECENT,
    entry::Entry,
    fair_queue::{FairQueue, in_order},
};

/// However few are asked for, this many of the latest lines come first, of whatever sort.
const LEAST_OF_ANY_SORT: usize = 5;

pub(super) struct Recent {
    commands: FairQueue,
    /// The first line of each command, which outlasts the many of a large group.
    first_parts: FairQueue,
    others: FairQueue,
}

impl Recent {
    pub fn new() -> Self {
        Self {
            commands: FairQueue::of_lines(RECENT),
            first_parts: FairQueue::of_lines(RECENT),
            others: FairQueue::of_lines(RECENT),
        }
    }

    pub fn push(&mut self, entry: Arc<Entry>) {
        if !entry.is_command {
            self.others.push(entry);
            return;
        }
        if entry.is_first_part {
            self.first_parts.push(entry.clone());
        }
        self.commands.push(entry);
    }

    /// Puts `earlier` before the lines that are here.
    pub fn prepend(&mut self, earlier: Self) {
        let later = std::mem::replace(self, earlier);
        for (queue, later) in [
            (&mut self.commands, later.commands),
            (&mut self.first_parts, later.first_parts),
            (&mut self.others, later.others),
        ] {
            for entry in later.entries() {
                queue.push(entry);
            }
        }
    }

    /// A quarter are the latest lines. The rest are commands, as far as there are any. Oldest first.
    pub fn lines(&self, count: usize) -> Vec<Arc<Entry>> {
        let mut all = in_order(self.commands.entries().into_iter().chain(self.others.entries()));
        let of_any_sort = (count / 4).max(LEAST_OF_ANY_SORT).min(count);
        let mut shown = all.split_off(all.len().saturating_sub(of_any_sort));
        let (commands, others) = all.into_iter().partition(|entry| entry.is_command);
        shown.extend(fair_few(commands, count - shown.len()));
        shown.extend(fair_few(others, count - shown.len()));
        in_order(shown)
    }

    /// One line each for `count` commands, and for the calls among the latest `count` that commanded
    /// nothing. Oldest first.
    pub fn calls(&self, count: usize, is_wanted: impl Fn(&Entry) -> bool) -> Vec<Arc<Entry>> {
        let mut all = in_order(self.first_parts.entries().into_iter().chain(self.others.entries()));
        all.retain(|entry| entry.is_first_part && is_wanted(entry));
        let commands = all.iter().filter(|entry| entry.is_command).cloned().collect();
        let others = all.into_iter().rev().take(count).filter(|entry| !entry.is_command);
        in_order(others.take(LEAST_OF_ANY_SORT).chain(fair_few(commands, count)))
    }
}

fn fair_few(entries: Vec<Arc<Entry>>, count: usize) -> Vec<Arc<Entry>> {
    let mut few = FairQueue::of_lines(count);
    for entry in entries {
        few.push(entry);
    }
    few.entries()
}

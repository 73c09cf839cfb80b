//! Counting the refusals that a caller repeats, so that they take one line.

use std::collections::HashMap;

use serde_json::Value;

use super::{Origin, entry::Author};
use crate::{rfc3339_millis, wall_time};

/// Of each kind, in each period.
const WRITTEN_IN_FULL: usize = 3;
/// A caller can make tools up. Past this many kinds, theirs are told apart by code alone.
const MOST_KINDS: usize = 8;

/// The refusals of one period.
#[derive(Default)]
pub(super) struct Refusals(HashMap<Author, Vec<Kind>>);

struct Kind {
    tool: Option<String>,
    code: Value,
    written: usize,
    merged: Option<Merged>,
}

pub(super) struct Merged {
    pub author: Author,
    pub code: Value,
    /// The last one's.
    pub origin: Origin,
    pub count: u64,
    /// The time of the first.
    pub since: String,
}

impl Refusals {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the refusal has been counted, and so needs no line of its own.
    pub fn merge(&mut self, author: &Author, origin: &Origin, code: &Value) -> bool {
        let kind = self.kind(author, origin.tool(), code);
        if kind.written < WRITTEN_IN_FULL {
            kind.written += 1;
            return false;
        }
        let (count, since) = match kind.merged.take() {
            Some(earlier) => (earlier.count + 1, earlier.since),
            None => (1, rfc3339_millis(wall_time())),
        };
        kind.merged =
            Some(Merged { author: author.clone(), code: code.clone(), origin: origin.clone(), count, since });
        true
    }

    fn kind(&mut self, author: &Author, tool: &str, code: &Value) -> &mut Kind {
        let kinds = self.0.entry(author.clone()).or_default();
        let find = |tool| kinds.iter().position(|kind| kind.tool.as_deref() == tool && kind.code == *code);
        let tool = Some(tool).filter(|tool| kinds.len() < MOST_KINDS || find(Some(tool)).is_some());
        let index = find(tool).unwrap_or(kinds.len());
        if index == kinds.len() {
            kinds.push(Kind { tool: tool.map(String::from), code: code.clone(), written: 0, merged: None });
        }
        &mut kinds[index]
    }

    /// The counts so far, which then start again from nothing.
    pub fn take_counts(&mut self) -> Vec<Merged> {
        let kinds = self.0.values_mut().flatten();
        let mut counts: Vec<Merged> = kinds.filter_map(|kind| kind.merged.take()).collect();
        counts.sort_by(|a, b| a.since.cmp(&b.since));
        counts
    }
}

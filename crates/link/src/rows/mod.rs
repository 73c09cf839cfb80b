//! The rows in the store. This is a stored format: see `docs/protocol.md` before changing it.

mod devices;
mod events;
mod hello;
mod key;
mod lenient;
mod orders;
mod verdicts;
mod vocabulary;

use std::{borrow::Cow, fmt};

pub(crate) use devices::{Announcement, Status};
pub(crate) use events::{Cursor, Item, Page, changed_fields, previous_of};
pub(crate) use hello::{Hello, Progress, Wish};
pub use key::Id;
pub(crate) use key::{HELLO_PREFIX, Key};
pub(crate) use lenient::Entry;
pub(crate) use orders::{Commands, Order, OrderType};
use serde::{Deserialize, Serialize};
pub(crate) use verdicts::{Confirm, Ending, UnderWay, Verdict};
pub(crate) use vocabulary::{UnknownWord, Vocabulary};

use crate::{Millis, Row};

const VERSION: u32 = 1;
/// Counters stay within what every JSON reader holds exactly, which also keeps sums from overflowing.
pub(crate) const MAX_COUNTER: u64 = 1 << 53;
const MAX_CAUSE_BYTES: usize = 300;

/// Why a whole row is ignored.
#[derive(Debug)]
pub(crate) enum RowError {
    OtherFormat(u32),
    Damaged { column: usize },
    ImpossibleStamp,
    UnnumberedStatus,
    BrokenSeal,
    NotSealed,
    NoKey,
}

impl fmt::Display for RowError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherFormat(v) => write!(f, "it has format {v} and this release reads format {VERSION}"),
            Self::Damaged { column } => write!(f, "it is damaged at column {column}"),
            Self::ImpossibleStamp => f.write_str("its stamp is impossible"),
            Self::UnnumberedStatus => f.write_str("it has no report number"),
            Self::BrokenSeal => f.write_str("its seal is broken, so it is damaged or forged"),
            Self::NotSealed => f.write_str("it is not sealed"),
            Self::NoKey => f.write_str("it is sealed, and this board has no join code"),
        }
    }
}

/// Who wrote a row, and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp<'a> {
    pub install: Id,
    pub boot: Id,
    /// Counts this boot's writes.
    pub rev: u64,
    pub clock: Millis,
    #[serde(borrow)]
    pub network_id: Cow<'a, str>,
}

#[derive(Serialize, Deserialize)]
struct Envelope<S, B> {
    v: u32,
    from: S,
    body: B,
}

impl<'a> Stamp<'a> {
    pub fn encode(&self, key: Key, body: &impl Serialize) -> Row {
        let value =
            serde_json::to_string(&Envelope { v: VERSION, from: self, body }).expect("rows are plain data");
        Row { key: key.to_string().into(), value: value.into() }
    }

    pub fn decode<B: Deserialize<'a>>(key: Key, value: &'a str) -> Result<(Self, B), RowError> {
        #[derive(Deserialize)]
        struct Version {
            v: u32,
        }
        let row: Envelope<Stamp, B> =
            serde_json::from_str(value).map_err(|error| match serde_json::from_str(value) {
                Ok(Version { v }) if v != VERSION => RowError::OtherFormat(v),
                _ => RowError::Damaged { column: error.column() },
            })?;
        if row.v != VERSION {
            return Err(RowError::OtherFormat(row.v));
        }
        if row.from.install != key.writer() || row.from.rev > MAX_COUNTER || row.from.clock > MAX_COUNTER {
            return Err(RowError::ImpossibleStamp);
        }
        Ok((row.from, row.body))
    }
}

/// As much of a driver's words as a row carries, to go inside a sentence.
pub(crate) fn bounded(cause: &str) -> &str {
    let end = cause.char_indices().map(|(at, _)| at).find(|at| *at >= MAX_CAUSE_BYTES);
    cause[..end.unwrap_or(cause.len())].trim_end_matches('.')
}

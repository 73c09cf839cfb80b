//! The row in which a board tells one hub how its commands ended.
//!
//! A reader passes over fields that it does not know, and takes a `result` that it does not know
//! as `unknown`. So whatever weakens a verdict is a new `result`, and never a field beside `done`.

use std::borrow::Cow;

use harmony_home::{Code, Failure, State};
use serde::{Deserialize, Serialize};

use super::{Entry, Id, Page, Status, bounded, lenient};
use crate::{Evidence, Millis};

/// These two go in `error`, which is all that a hub of release 0.1 can pass on to its caller.
const GATEWAY_NOTE: &str = "its gateway says that it was done, but the device cannot be asked";
const HELD_NOTE: &str = "; whatever follows, a gateway may still hold it and run it later";
const INTERRUPTED: &str = "a later command interrupted it";
/// JSON spends at most this on one byte of text.
const WORST_ESCAPE: usize = 6;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Confirm<'a> {
    pub hub_boot: Id,
    /// The `rev` of the newest commands row that the board has read from that boot.
    pub ack: u64,
    #[serde(deserialize_with = "lenient::entries")]
    pub verdicts: Vec<Entry<Cow<'a, Verdict>>>,
    /// Some verdicts did not fit, and will come in the answer to the next row.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "std::ops::Not::not")]
    pub more: bool,
    #[serde(default, deserialize_with = "lenient::readable_items", skip_serializing_if = "Vec::is_empty")]
    pub under_way: Vec<Cow<'a, UnderWay>>,
    #[serde(borrow, default, deserialize_with = "lenient::or_default")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events: Option<Page<'a>>,
}

/// A command that has no verdict yet, and whose device has said that it is moving for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct UnderWay {
    pub seq: u64,
    /// On the board's clock: when the device last said so, if that is not the status's own `at`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Millis>,
    pub status: Status,
    /// The fields that the command decides, as they were when it started.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "State::is_empty")]
    pub before: State,
}

impl UnderWay {
    /// A device that has said nothing for this long may have jammed.
    pub const LASTS: Millis = 3000;

    pub fn most_bytes(&self) -> usize {
        most_bytes(Some(&self.status), &self.before, None)
    }
}

/// No less than an entry with these parts takes in a row. It saves writing each entry twice.
fn most_bytes(status: Option<&Status>, fields: &State, error: Option<&str>) -> usize {
    let mut bytes = 320 + WORST_ESCAPE * error.map_or(0, str::len);
    bytes += WORST_ESCAPE * status.and_then(|status| status.cause.as_ref()).map_or(0, String::len);
    for (field, value) in status.into_iter().flat_map(|status| &status.state).chain(fields) {
        bytes += 32 + WORST_ESCAPE * (field.len() + value.as_str().map_or(0, str::len));
    }
    bytes
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub seq: u64,
    pub result: Ending,
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// The fields that the command changed, as they were when it started.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "State::is_empty")]
    pub previous: State,
    /// For `Unknown`: a gateway or a sleeping device may still hold the command.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_still_run: bool,
    /// For `Unknown`, with `status`: the time ran out while the device was on its way.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "std::ops::Not::not")]
    pub in_progress: bool,
    /// A later command interrupted it, for `Unknown`, or passed it, for `Refused`. Release 0.1 has no such code.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "std::ops::Not::not")]
    pub superseded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Done,
    DoneSaysGateway,
    Refused,
    Offline,
    Expired,
    Cancelled,
    /// It started and its end is not known.
    Unknown,
    /// A word of a later release. It is never written.
    #[serde(other)]
    Unreadable,
}

impl Verdict {
    pub fn new(seq: u64, result: Ending) -> Self {
        Self {
            seq,
            result,
            status: None,
            code: None,
            error: None,
            previous: State::new(),
            may_still_run: false,
            in_progress: false,
            superseded: false,
        }
    }

    pub fn with_cause(seq: u64, result: Ending, cause: &str) -> Self {
        Self { error: Some(bounded(cause).to_owned()), ..Self::new(seq, result) }
    }

    pub fn done(seq: u64, evidence: Evidence, status: Status, previous: State) -> Self {
        let verdict = match evidence {
            Evidence::Device => Self::new(seq, Ending::Done),
            Evidence::Gateway => Self::with_cause(seq, Ending::DoneSaysGateway, GATEWAY_NOTE),
        };
        Self { status: Some(status), previous, ..verdict }
    }

    pub fn may_still_run(seq: u64, cause: &str) -> Self {
        let error = Some(format!("{}{HELD_NOTE}", bounded(cause)));
        Self { error, may_still_run: true, ..Self::new(seq, Ending::Unknown) }
    }

    pub fn in_progress(seq: u64, status: Status, previous: State) -> Self {
        let verdict = Self::with_cause(seq, Ending::Unknown, "it is still on its way");
        Self { status: Some(status), previous, in_progress: true, ..verdict }
    }

    pub fn interrupted(seq: u64, may_be_held: bool) -> Self {
        let verdict = if may_be_held {
            Self::may_still_run(seq, INTERRUPTED)
        } else {
            Self::with_cause(seq, Ending::Unknown, INTERRUPTED)
        };
        Self { superseded: true, ..verdict }
    }

    pub fn passed_by_stop(seq: u64) -> Self {
        Self { superseded: true, ..Self::with_cause(seq, Ending::Refused, "it was told to stop first") }
    }

    pub fn most_bytes(&self) -> usize {
        most_bytes(self.status.as_ref(), &self.previous, self.error.as_deref())
    }

    pub fn not_started(seq: u64, result: Ending, failure: Failure) -> Self {
        // A hub of release 0.1 drops the whole row over a code that it does not know.
        let is_safe = matches!(
            failure.code,
            Code::UnknownDevice | Code::UnsupportedAction | Code::BadValue | Code::BadRequest | Code::Offline
        );
        Self { code: is_safe.then_some(failure.code), error: Some(failure.error), ..Self::new(seq, result) }
    }

    /// The board's reason, to go inside a sentence.
    pub fn cause(&self) -> Option<&str> {
        Some(self.error.as_deref()?.trim_end_matches(HELD_NOTE).trim_end_matches('.'))
    }
}

impl From<Entry<Cow<'_, Verdict>>> for Verdict {
    fn from(entry: Entry<Cow<'_, Verdict>>) -> Self {
        match entry {
            Entry::Readable(verdict) => verdict.into_owned(),
            Entry::Unreadable { seq } => Self::new(seq, Ending::Unreadable),
        }
    }
}

//! The rows in the store. This is a stored format: see `docs/protocol.md` before changing it.

use std::{borrow::Cow, fmt};

use harmony_home::{Code, Command, State};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::{Evidence, Millis, Row};

const VERSION: u32 = 1;
/// Counters stay within what every JSON reader holds exactly, which also keeps sums from overflowing.
const MAX_COUNTER: u64 = 1 << 53;
const MAX_CAUSE_BYTES: usize = 300;

pub(crate) const HELLO_PREFIX: &str = "hello_";

/// An install or a boot, written as 16 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u64);

impl Id {
    pub fn random() -> Self {
        Self(getrandom::u64().expect("the system supplies random numbers"))
    }

    /// The platform's device id lasts exactly as long as the install does.
    pub(crate) fn of_install(device_id: &str) -> Self {
        Self(Sha256::digest(device_id)[..8].iter().fold(0, |id, byte| id << 8 | u64::from(*byte)))
    }

    fn parse(text: &str) -> Option<Self> {
        u64::from_str_radix(text, 16).ok().filter(|_| text.len() == 16).map(Self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(<&str>::deserialize(deserializer)?)
            .ok_or_else(|| D::Error::custom("expected 16 hex digits"))
    }
}

/// Every key has one writer, `from`, and is written over rather than deleted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Key<'a> {
    Hello { from: Id },
    Board { from: Id },
    Status { from: Id, device: &'a str },
    Commands { to: Id, from: Id },
    Confirm { to: Id, from: Id },
}

impl<'a> Key<'a> {
    pub fn parse(key: &'a str) -> Option<Self> {
        let (kind, rest) = key.split_once('_')?;
        let (first, second) = rest.split_once('_').unwrap_or((rest, ""));
        let first = Id::parse(first)?;
        let writer = || Id::parse(second.get(..16)?);
        Some(match kind {
            "hello" => Self::Hello { from: first },
            "board" => Self::Board { from: first },
            "status" => Self::Status { from: first, device: second },
            "cmd" => Self::Commands { to: first, from: writer()? },
            "confirm" => Self::Confirm { to: first, from: writer()? },
            _ => return None,
        })
    }

    pub fn writer(self) -> Id {
        let (Self::Hello { from }
        | Self::Board { from }
        | Self::Status { from, .. }
        | Self::Commands { from, .. }
        | Self::Confirm { from, .. }) = self;
        from
    }
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hello { from } => write!(f, "{HELLO_PREFIX}{from}"),
            Self::Board { from } => write!(f, "board_{from}"),
            Self::Status { from, device } => write!(f, "status_{from}_{device}"),
            Self::Commands { to, from } => write!(f, "cmd_{to}_{from}"),
            Self::Confirm { to, from } => write!(f, "confirm_{to}_{from}"),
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

    pub fn decode<B: Deserialize<'a>>(key: Key, value: &'a str) -> Result<(Self, B), String> {
        #[derive(Deserialize)]
        struct Version {
            v: u32,
        }
        let newer = |v: u32| format!("it has format {v} and this release reads format {VERSION}");
        let row: Envelope<Stamp, B> =
            serde_json::from_str(value).map_err(|error| match serde_json::from_str(value) {
                Ok(Version { v }) if v != VERSION => newer(v),
                _ => format!("it is damaged at column {}", error.column()),
            })?;
        if row.v != VERSION {
            return Err(newer(row.v));
        }
        if row.from.install != key.writer() || row.from.rev > MAX_COUNTER || row.from.clock > MAX_COUNTER {
            return Err("its stamp is impossible".to_owned());
        }
        Ok((row.from, row.body))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum CommandType {
    #[serde(rename = "harmony.device.control")]
    Control,
    #[serde(rename = "harmony.scene.activate")]
    Scene,
    #[serde(rename = "harmony.device.query")]
    Query,
    #[serde(rename = "harmony.device.list")]
    List,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Hello {
    /// A hub asks every board that reads this to announce itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#type: Option<CommandType>,
    /// Network ids that the writer has not heard from; each should answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seeking: Vec<String>,
    /// What a hub should hold by now, from a writer that hosts devices.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holdings: Option<Holdings>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Holdings {
    /// The `rev` of the announcement.
    pub announced: u64,
    /// The sum of every device's report number.
    pub reports: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Announcement<'a> {
    pub board_id: String,
    /// Read one by one, so that a device of an unknown kind does not hide the others.
    #[serde(borrow)]
    pub devices: Vec<&'a RawValue>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Status {
    /// Rises with each report during one boot.
    pub report: u64,
    /// When the device reported, on the board's clock.
    pub at: Millis,
    /// How long before `at` it reported, for a reading that is older than the boot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_by: Option<Millis>,
    /// A gateway remembered the state, and nobody knows from when.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undated: bool,
    pub available: bool,
    /// Why it is not available, if its driver says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    pub state: State,
}

impl Status {
    /// How old the state is when the board's clock reads `now`.
    pub fn age(&self, now: Millis) -> Option<Millis> {
        let age = now.saturating_sub(self.at).saturating_add(self.earlier_by.unwrap_or(0));
        (!self.undated).then_some(age)
    }

    /// A reader that knows only `at` takes an undated state to be as old as the boot.
    pub fn set_age(&mut self, now: Millis, age: Option<Millis>) {
        self.at = age.map_or(0, |age| now.saturating_sub(age));
        self.earlier_by = age.filter(|age| *age > now).map(|age| (age - now).min(MAX_COUNTER));
        self.undated = age.is_none();
    }

    /// Why the device takes no commands, if it takes none.
    pub fn offline_cause(&self) -> Option<&str> {
        (!self.available).then(|| self.cause.as_deref().map_or("its driver cannot reach it", bounded))
    }
}

/// As much of a driver's words as a row carries, to go inside a sentence.
pub(crate) fn bounded(cause: &str) -> &str {
    let end = cause.char_indices().map(|(at, _)| at).find(|at| *at >= MAX_CAUSE_BYTES);
    cause[..end.unwrap_or(cause.len())].trim_end_matches('.')
}

/// Every command that a hub is waiting on at one board, oldest first.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Commands<'a> {
    /// The one boot that may run them. `None` asks which boot is running.
    pub to_boot: Option<Id>,
    /// The highest `rev` that the hub has seen from the board.
    pub ack: u64,
    /// `List` asks the board to write its announcement and statuses again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#type: Option<CommandType>,
    #[serde(borrow)]
    pub commands: Vec<Order<'a>>,
    /// Sequence numbers whose callers gave up: stop them if they have not started.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cancelled: Vec<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Order<'a> {
    pub seq: u64,
    pub r#type: CommandType,
    #[serde(borrow)]
    pub device: Cow<'a, str>,
    #[serde(flatten)]
    pub command: Cow<'a, Command>,
    /// On the board's clock. The command starts before this or never.
    pub deadline: Millis,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Confirm<'a> {
    pub hub_boot: Id,
    /// The `rev` of the newest commands row that the board has read from that boot.
    pub ack: u64,
    pub verdicts: Vec<Cow<'a, Verdict>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub seq: u64,
    pub result: Ending,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// For `Done`: the fields that the command changed, as they were.
    #[serde(default, skip_serializing_if = "State::is_empty")]
    pub previous: State,
    /// For `Done`. Without it, it is the device's own word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    /// For `Unknown`: a gateway or a sleeping device may still hold the command.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_still_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Done,
    Refused,
    Offline,
    Expired,
    Cancelled,
    /// It started and its end is not known. An ending from a later release is read as this.
    #[serde(other)]
    Unknown,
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
            evidence: None,
            may_still_run: false,
        }
    }
}

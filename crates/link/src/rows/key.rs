//! The keys of rows, and the ids that they are made of.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use sha2::{Digest, Sha256};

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
        Self::from_digest(&Sha256::digest(device_id))
    }

    pub(crate) fn from_digest(digest: &[u8]) -> Self {
        Self(digest[..8].iter().fold(0, |id, byte| id << 8 | u64::from(*byte)))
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
    Events { from: Id },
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
            "events" => Self::Events { from: first },
            "cmd" => Self::Commands { to: first, from: writer()? },
            "confirm" => Self::Confirm { to: first, from: writer()? },
            _ => return None,
        })
    }

    pub fn writer(self) -> Id {
        let (Self::Hello { from }
        | Self::Board { from }
        | Self::Status { from, .. }
        | Self::Events { from }
        | Self::Commands { from, .. }
        | Self::Confirm { from, .. }) = self;
        from
    }

    pub fn addressee(self) -> Option<Id> {
        match self {
            Self::Commands { to, .. } | Self::Confirm { to, .. } => Some(to),
            _ => None,
        }
    }
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hello { from } => write!(f, "{HELLO_PREFIX}{from}"),
            Self::Board { from } => write!(f, "board_{from}"),
            Self::Status { from, device } => write!(f, "status_{from}_{device}"),
            Self::Events { from } => write!(f, "events_{from}"),
            Self::Commands { to, from } => write!(f, "cmd_{to}_{from}"),
            Self::Confirm { to, from } => write!(f, "confirm_{to}_{from}"),
        }
    }
}

//! Sealed rows, as `docs/protocol.md` describes them. `docs/security.md` says what they protect.

mod code;
mod key;
mod keyring;

pub use code::{BadJoinCode, JoinCode};
pub(crate) use key::{BoardKey, KeyTag};
pub use keyring::{Keyring, Member};

use crate::{
    Id, Row,
    rows::{Hello, Key, Stamp},
};

const OPENING: &str = r#"{"v":2,"sealed":""#;
const CLOSING: &str = r#""}"#;

/// All that a platform may know of a row.
impl Row {
    pub fn is_sealed(&self) -> bool {
        self.value.starts_with(OPENING)
    }

    /// The install that the key names as its writer.
    pub fn writer(&self) -> Option<Id> {
        Key::parse(&self.key).map(Key::writer)
    }

    /// The one install that the row is for, unless it is for every hub or every peer.
    pub fn addressee(&self) -> Option<Id> {
        Key::parse(&self.key)?.addressee()
    }

    /// As much of the row as may go to, or come from, a carrier that nobody trusts.
    pub fn for_strangers(&self) -> Option<Self> {
        if self.is_sealed() {
            return Some(self.clone());
        }
        let key = Key::parse(&self.key).filter(|key| matches!(key, Key::Hello { .. }))?;
        let (stamp, hello): (_, Hello) = Stamp::decode(key, &self.value).ok()?;
        Some(stamp.encode(key, &hello.into_greeting()))
    }
}

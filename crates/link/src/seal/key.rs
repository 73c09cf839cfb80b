//! One board's key, and what it does to a row.

use base64::{Engine, engine::general_purpose::STANDARD};
use ring::{
    aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce},
    hkdf::{HKDF_SHA256, Prk, Salt},
    hmac,
};

use super::{CLOSING, JoinCode, OPENING};
use crate::{
    Id, Row,
    rows::{Key, RowError},
};

const PROTOCOL: &[u8] = b"harmony-mcp sealed rows 2";
const SALT_BYTES: usize = 16;

/// The first half of a sealed board's install id, by which a hub finds its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KeyTag(u32);

impl KeyTag {
    pub fn of(install: Id) -> Self {
        Self((install.0 >> 32) as u32)
    }
}

/// ring's `Debug` prints no secrets.
#[derive(Clone, Debug)]
pub(crate) struct BoardKey {
    pub board_id: String,
    pub tag: KeyTag,
    root: Prk,
    names: hmac::Key,
}

impl BoardKey {
    /// A code gives the right key only for the board that it was made for.
    pub fn new(code: &JoinCode, board_id: &str) -> Self {
        let root = Salt::new(HKDF_SHA256, PROTOCOL).extract(&[&code.0, board_id.as_bytes()].concat());
        let names = root.expand(&[b"names"], hmac::HMAC_SHA256).expect("one block is a valid length").into();
        let tag = KeyTag((hidden(&names, "").0 >> 32) as u32);
        Self { board_id: board_id.to_owned(), tag, root, names }
    }

    pub fn install(&self, unsealed: Id) -> Id {
        Id(u64::from(self.tag.0) << 32 | unsealed.0 & u64::from(u32::MAX))
    }

    /// Each row has a key of its own, so no count of nonces has to outlive a restart.
    fn cipher(&self, salt: &[u8]) -> (LessSafeKey, Nonce) {
        let info = [b"row", salt];
        let key = self.root.expand(&info, &CHACHA20_POLY1305).expect("one block is a valid length");
        (LessSafeKey::new(key.into()), Nonce::assume_unique_for_key([0; 12]))
    }

    fn outer_key(&self, key: &str) -> String {
        match Key::parse(key) {
            Some(Key::Hello { .. }) => format!("{key}_sealed"),
            Some(Key::Status { from, device }) => {
                Key::Status { from, device: &hidden(&self.names, device).to_string() }.to_string()
            }
            _ => key.to_owned(),
        }
    }

    pub fn seal(&self, row: &Row) -> Row {
        let key = self.outer_key(&row.key);
        let mut salt = [0; SALT_BYTES];
        getrandom::fill(&mut salt).expect("the system supplies random numbers");
        let mut bytes = [&salt, row.value.as_bytes(), b"\n", row.key.as_bytes()].concat();
        let (cipher, nonce) = self.cipher(&salt);
        let tag = cipher.seal_in_place_separate_tag(nonce, Aad::from(&key), &mut bytes[SALT_BYTES..]);
        bytes.extend(tag.expect("a row is far below the cipher's limit").as_ref());
        Row { key: key.into(), value: format!("{OPENING}{}{CLOSING}", STANDARD.encode(bytes)).into() }
    }

    pub fn open(&self, row: &Row) -> Result<Row, RowError> {
        let open = || {
            let mut bytes = STANDARD.decode(row.value.strip_prefix(OPENING)?.strip_suffix(CLOSING)?).ok()?;
            let (salt, sealed) = bytes.split_at_mut_checked(SALT_BYTES)?;
            let (cipher, nonce) = self.cipher(salt);
            let plain = cipher.open_in_place(nonce, Aad::from(&*row.key), sealed).ok()?;
            let (value, key) = str::from_utf8(plain).ok()?.split_once('\n')?;
            // Or a board could put another's row inside one of its own.
            (self.outer_key(key) == *row.key).then(|| Row { key: key.into(), value: value.into() })
        };
        open().ok_or(RowError::BrokenSeal)
    }
}

fn hidden(names: &hmac::Key, name: &str) -> Id {
    Id::from_digest(hmac::sign(names, name.as_bytes()).as_ref())
}

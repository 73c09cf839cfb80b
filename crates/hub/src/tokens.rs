//! Bearer tokens. Only their hashes are kept.

use std::{collections::BTreeMap, path::Path};

use harmony_home::quoted;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Role, Scope, StoreError, storage::StoredFile, wall_time};

const PREFIX: &str = "hmcp_";
const MAX_NAME_CHARS: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("a token's name has 1 to {MAX_NAME_CHARS} letters, digits, spaces or . _ - @")]
    BadName,
    #[error("a room or device that limits a token cannot be blank")]
    BlankLimit,
    #[error("there is a token {} already; revoke it or choose another name", quoted(.0))]
    NameTaken(String),
    #[error("there is no token {}", quoted(.0))]
    NoSuchToken(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// For callers whose own errors are sentences, as the engine's are.
impl From<TokenError> for String {
    fn from(error: TokenError) -> Self {
        error.to_string()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TokenInfo {
    pub name: String,
    pub role: Role,
    #[serde(flatten)]
    pub scope: Scope,
    /// In RFC 3339, by the clock of whatever made it.
    #[serde(default)]
    pub created: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Table {
    /// By the SHA-256 of the secret. Secrets are 256 random bits, so a fast hash is enough.
    tokens: BTreeMap<String, TokenInfo>,
}

pub struct Tokens {
    file: Option<StoredFile>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    table: Table,
    /// The bytes of the file that it was read from.
    source: Option<Vec<u8>>,
}

pub fn sha256_hex(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

impl Tokens {
    /// Without a data folder, tokens last as long as this value.
    pub fn new(data_dir: Option<&Path>) -> Self {
        Self { file: data_dir.map(|folder| StoredFile::new(folder, "tokens.json")), known: Mutex::default() }
    }

    /// Gives the secret, which cannot be had again. It waits for the disk.
    pub fn create(&self, name: &str, role: Role, scope: Scope) -> Result<String, TokenError> {
        let is_plain =
            name.chars().all(|c| c.is_alphanumeric() || " ._-@".contains(c)) && name.trim() == name;
        if !is_plain || !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
            return Err(TokenError::BadName);
        }
        if scope.rooms.iter().chain(&scope.devices).any(|limit| limit.trim().is_empty()) {
            return Err(TokenError::BlankLimit);
        }
        let secret = format!("{PREFIX}{}", random_hex(32));
        let created = humantime::format_rfc3339_seconds(wall_time()).to_string();
        self.change(|table| {
            if table.tokens.values().any(|token| token.name == name) {
                return Err(TokenError::NameTaken(name.to_owned()));
            }
            table
                .tokens
                .insert(sha256_hex(&secret), TokenInfo { name: name.to_owned(), role, scope, created });
            Ok(())
        })?;
        Ok(secret)
    }

    /// It waits for the disk.
    pub fn revoke(&self, name: &str) -> Result<(), TokenError> {
        self.change(|table| {
            let before = table.tokens.len();
            table.tokens.retain(|_, token| token.name != name);
            if table.tokens.len() < before { Ok(()) } else { Err(TokenError::NoSuchToken(name.to_owned())) }
        })
    }

    pub fn list(&self) -> Result<Vec<TokenInfo>, TokenError> {
        let mut tokens: Vec<TokenInfo> = self.look(|table| table.tokens.values().cloned().collect())?;
        tokens.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(tokens)
    }

    /// The token whose secret has this [`sha256_hex`].
    pub fn find(&self, hash: &str) -> Result<Option<TokenInfo>, StoreError> {
        self.look(|table| table.tokens.get(hash).cloned())
    }

    /// False too if the tokens cannot be read.
    pub fn holds(&self, hash: &str) -> bool {
        self.look(|table| table.tokens.contains_key(hash)).unwrap_or(false)
    }

    /// False too if the tokens cannot be read.
    pub fn is_empty(&self) -> bool {
        self.look(|table| table.tokens.is_empty()).unwrap_or(false)
    }

    fn change(&self, change: impl FnOnce(&mut Table) -> Result<(), TokenError>) -> Result<(), TokenError> {
        match &self.file {
            Some(file) => file.update(change),
            None => change(&mut self.known.lock().table),
        }
    }

    /// Reads the file every time, from the page cache, so that another process's change holds at once.
    fn look<T>(&self, look: impl FnOnce(&Table) -> T) -> Result<T, StoreError> {
        let mut known = self.known.lock();
        if let Some(file) = &self.file {
            let source = file.bytes()?;
            if source != known.source {
                *known = Known { table: file.parse(source.as_deref())?, source };
            }
        }
        Ok(look(&known.table))
    }
}

/// Unguessable text of this many random bytes.
pub fn random_hex(count: usize) -> String {
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).expect("the system supplies random numbers");
    hex::encode(bytes)
}

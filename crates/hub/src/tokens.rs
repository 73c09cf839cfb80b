//! Bearer tokens. Only their hashes are kept.

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use harmony_home::quoted;
use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Role, Scope, StoreError,
    lookout::Lookout,
    storage::{self, StoredFile},
    wall_time,
};

const PREFIX: &str = "hmcp_";
const MAX_NAME_CHARS: usize = 64;
/// In place of a hash's first digit, it marks a token that was revoked while the disk was full.
const STRUCK_OUT: char = '-';
/// How long a look at the file may take before requests go by what is in memory.
const PATIENCE: Duration = Duration::from_millis(40);
/// The same for a token that memory does not have, which would only be refused sooner.
const PATIENCE_FOR_NEW: Duration = Duration::from_secs(1);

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
    #[serde(deserialize_with = "without_struck_out")]
    tokens: BTreeMap<String, TokenInfo>,
}

fn without_struck_out<'de, D: Deserializer<'de>>(stored: D) -> Result<BTreeMap<String, TokenInfo>, D::Error> {
    let mut tokens = BTreeMap::<String, TokenInfo>::deserialize(stored)?;
    tokens.retain(|hash, _| !hash.starts_with(STRUCK_OUT));
    Ok(tokens)
}

/// Checks are answered from memory. [`Self::refresh`] brings in what other processes have changed.
pub struct Tokens {
    known: Arc<Known>,
    lookout: Option<Lookout>,
}

struct Known {
    file: Option<StoredFile>,
    /// Never held across a use of the disk.
    table: Mutex<Result<Table, StoreError>>,
    /// The bytes that the table was read from. Held across a look, so that an older look never undoes a newer.
    source: Mutex<Option<Vec<u8>>>,
}

impl Known {
    /// It waits for the disk.
    fn look(&self) {
        let Some(file) = &self.file else { return };
        let mut source = self.source.lock();
        let table = match file.read() {
            Ok((_, bytes)) if bytes == *source && self.table.lock().is_ok() => return,
            Ok((_, bytes)) => {
                *source = bytes;
                file.parse(source.as_deref())
            }
            Err(error) => Err(error),
        };
        *self.table.lock() = table;
    }
}

pub fn sha256_hex(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

impl Tokens {
    /// Without a data folder, tokens last as long as this value. It waits for the disk.
    pub fn new(data_dir: Option<&Path>) -> Self {
        if let Some(folder) = data_dir {
            storage::make_files_private(folder);
        }
        let known = Known {
            file: data_dir.map(|folder| StoredFile::new(folder, "tokens.json")),
            table: Mutex::new(Ok(Table::default())),
            source: Mutex::default(),
        };
        known.look();
        Self { known: Arc::new(known), lookout: None }
    }

    /// With the thread that [`Self::refresh`] needs.
    pub(crate) fn for_hub(data_dir: Option<&Path>) -> Result<Self, StoreError> {
        let mut tokens = Self::new(data_dir);
        if let Some(folder) = data_dir {
            let known = tokens.known.clone();
            let lookout = Lookout::start("harmony-tokens", move || known.look());
            tokens.lookout = Some(lookout.map_err(StoreError::at(folder))?);
        }
        Ok(tokens)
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

    /// It waits for the disk, and needs no free space on it.
    pub fn revoke(&self, name: &str) -> Result<(), TokenError> {
        let removed = self.change(|table| {
            let before = table.tokens.len();
            table.tokens.retain(|_, token| token.name != name);
            if table.tokens.len() < before { Ok(()) } else { Err(TokenError::NoSuchToken(name.to_owned())) }
        });
        match (removed, &self.known.file) {
            (Err(TokenError::Store(error)), Some(file)) if error.is_of_disk() => {
                let struck_out = strike_out(file, name);
                self.known.look();
                if struck_out? { Ok(()) } else { Err(error.into()) }
            }
            (removed, _) => removed,
        }
    }

    /// It waits for the disk.
    pub fn list(&self) -> Result<Vec<TokenInfo>, TokenError> {
        self.known.look();
        let mut tokens: Vec<TokenInfo> = self.recall(|table| table.tokens.values().cloned().collect())?;
        tokens.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(tokens)
    }

    /// Brings memory up to date with the file as it is now. False if the disk is too slow for that.
    pub async fn refresh(&self) -> bool {
        self.refresh_within(PATIENCE).await
    }

    /// As [`Self::refresh`], with more patience if `secret` may be a token that has just been made.
    pub async fn refresh_for(&self, secret: &str) -> bool {
        let may_be_new = secret.starts_with(PREFIX) && !self.holds(&sha256_hex(secret));
        self.refresh_within(if may_be_new { PATIENCE_FOR_NEW } else { PATIENCE }).await
    }

    async fn refresh_within(&self, patience: Duration) -> bool {
        match &self.lookout {
            Some(lookout) => lookout.look(patience).await,
            None => self.known.file.is_none(),
        }
    }

    /// The token whose secret has this [`sha256_hex`].
    pub fn find(&self, hash: &str) -> Result<Option<TokenInfo>, StoreError> {
        self.recall(|table| table.tokens.get(hash).cloned())
    }

    /// False too if the tokens cannot be read.
    pub fn holds(&self, hash: &str) -> bool {
        self.recall(|table| table.tokens.contains_key(hash)).unwrap_or(false)
    }

    /// False too if the tokens cannot be read.
    pub fn is_empty(&self) -> bool {
        self.recall(|table| table.tokens.is_empty()).unwrap_or(false)
    }

    pub fn is_readable(&self) -> bool {
        self.known.table.lock().is_ok()
    }

    fn change(&self, change: impl FnOnce(&mut Table) -> Result<(), TokenError>) -> Result<(), TokenError> {
        let Some(file) = &self.known.file else {
            return change(self.known.table.lock().as_mut().map_err(|error| error.clone())?);
        };
        let changed = file.update(change);
        self.known.look();
        changed
    }

    fn recall<T>(&self, read: impl FnOnce(&Table) -> T) -> Result<T, StoreError> {
        self.known.table.lock().as_ref().map(read).map_err(Clone::clone)
    }
}

/// Unlike [`Tokens::new`], it leaves the folder's modes as they are.
#[cfg(feature = "time")]
pub(crate) fn stored_in(file: &StoredFile) -> Result<Vec<TokenInfo>, StoreError> {
    Ok(file.parse::<Table>(file.read()?.1.as_deref())?.tokens.into_values().collect())
}

/// Spoils the token's hash where it lies, if it finds it. The next change of the file leaves the entry out.
fn strike_out(file: &StoredFile, name: &str) -> Result<bool, StoreError> {
    // With no room even for the lock's empty file, nobody else is replacing this one.
    let _lock = file.lock();
    let (_, bytes) = file.read()?;
    let table: Table = file.parse(bytes.as_deref())?;
    let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
    let mut is_found = false;
    for (hash, _) in table.tokens.iter().filter(|(_, token)| token.name == name) {
        for (at, key) in text.match_indices(&format!("\"{hash}\"")) {
            if text[at + key.len()..].trim_start().starts_with(':') {
                file.overwrite(at + 1, STRUCK_OUT as u8)?;
                is_found = true;
            }
        }
    }
    Ok(is_found)
}

/// Unguessable text of this many random bytes.
pub fn random_hex(count: usize) -> String {
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).expect("the system supplies random numbers");
    hex::encode(bytes)
}

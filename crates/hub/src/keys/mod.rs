//! Remembering calls by their idempotency key, so that a repeat runs nothing.

mod file;

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

pub(crate) use file::KeyFile;
use harmony_home::{Code, Failure};
use harmony_link::Millis;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::{CallId, Report};

pub const KEYS_KEPT_FOR: Millis = 600_000;
pub(crate) const MAX_KEY_BYTES: usize = 256;
/// For each caller. Past it new keys are refused, since forgetting an old one would break its promise.
const MAX_BYTES: usize = 20 << 20;
/// Large groups stop sooner, so that they do not shut ordinary commands out.
const MAX_BYTES_FOR_LARGE: usize = 14 << 20;
const LARGE_FROM_STEPS: usize = 257;
const BYTES_PER_ENTRY: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    pub text: String,
    /// Stands for what was asked. The same key with another fingerprint is refused.
    pub fingerprint: String,
}

impl Key {
    pub(crate) fn too_long() -> Failure {
        Failure::new(Code::BadRequest, format!("Use an idempotency_key of at most {MAX_KEY_BYTES} bytes."))
    }

    pub(crate) fn reused() -> Failure {
        let error = "This idempotency_key was used with other arguments. Use a new key for a new command.";
        Failure::new(Code::BadRequest, error)
    }
}

/// What a repeat of a key is to be told. A later record of a key replaces an earlier one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeyRecord {
    /// [`crate::Caller::identity`].
    caller: String,
    key: Key,
    /// A [`Report`], as text, which takes far less room.
    report: Arc<RawValue>,
}

impl KeyRecord {
    pub(crate) fn new(caller: &str, key: Key, report: &Report) -> Self {
        let report = to_raw_value(report).expect("a report is plain data").into();
        Self { caller: caller.to_owned(), key, report }
    }

    pub fn key_text(&self) -> &str {
        &self.key.text
    }
}

pub(crate) enum Claim {
    /// The key is new, and is now this call's.
    First,
    Running(CallId),
    Finished(Report),
}

#[derive(Default)]
pub(crate) struct Keys {
    accounts: HashMap<String, Account>,
}

#[derive(Default)]
struct Account {
    entries: HashMap<String, Entry>,
    /// The finished entries' keys, each with when it is forgotten, soonest first.
    expiries: VecDeque<(Millis, String)>,
    bytes: usize,
}

struct Entry {
    fingerprint: String,
    state: EntryState,
}

enum EntryState {
    Running(CallId),
    Finished(Arc<RawValue>),
}

impl Keys {
    pub fn claim(
        &mut self,
        now: Millis,
        caller: &str,
        key: &Key,
        call: CallId,
        steps: usize,
    ) -> Result<Claim, Failure> {
        if key.text.len() > MAX_KEY_BYTES {
            return Err(Key::too_long());
        }
        self.forget_expired(now);
        let account = self.accounts.entry(caller.to_owned()).or_default();
        let most_bytes = if steps >= LARGE_FROM_STEPS { MAX_BYTES_FOR_LARGE } else { MAX_BYTES };
        match account.entries.get(&key.text) {
            Some(entry) if entry.fingerprint != key.fingerprint => Err(Key::reused()),
            Some(Entry { state: EntryState::Running(first), .. }) => Ok(Claim::Running(*first)),
            Some(Entry { state: EntryState::Finished(report), .. }) => read(report).map(Claim::Finished),
            None if account.bytes > most_bytes => Err(Failure::new(
                Code::Busy,
                "The answers to your idempotency keys fill their room, so nothing ran. Send it without a key, or wait up to ten minutes.",
            )),
            None => {
                let entry = Entry { fingerprint: key.fingerprint.clone(), state: EntryState::Running(call) };
                account.entries.insert(key.text.clone(), entry);
                Ok(Claim::First)
            }
        }
    }

    /// Frees the key of a call that came to nothing and was never answered.
    pub fn release(&mut self, caller: &str, key: &Key) {
        if let Some(account) = self.accounts.get_mut(caller) {
            account.entries.remove(&key.text);
        }
    }

    /// Each key may be kept once, and no `until` may be earlier than the last.
    pub fn keep(&mut self, record: KeyRecord, until: Millis) {
        let KeyRecord { caller, key, report } = record;
        let account = self.accounts.entry(caller).or_default();
        account.bytes += BYTES_PER_ENTRY + report.get().len();
        account.expiries.push_back((until, key.text.clone()));
        let entry = Entry { fingerprint: key.fingerprint, state: EntryState::Finished(report) };
        account.entries.insert(key.text, entry);
    }

    fn forget_expired(&mut self, now: Millis) {
        for account in self.accounts.values_mut() {
            let expired = account.expiries.partition_point(|(until, _)| *until <= now);
            for (_, key) in account.expiries.drain(..expired) {
                if let Some(Entry { state: EntryState::Finished(report), .. }) = account.entries.remove(&key)
                {
                    account.bytes -= BYTES_PER_ENTRY + report.get().len();
                }
            }
        }
        self.accounts.retain(|_, account| !account.entries.is_empty());
    }
}

/// Only a report that a later release wrote can fail.
fn read(report: &RawValue) -> Result<Report, Failure> {
    serde_json::from_str(report.get()).map_err(|_| {
        let error = "This idempotency_key has been used, and its answer cannot be read. Nothing ran now. Check the devices.";
        Failure::new(Code::BadRequest, error)
    })
}

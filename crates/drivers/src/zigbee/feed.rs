//! The messages on one device's topic: what is news in each, since most repeat all that is cached.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use harmony_home::{Device, State};
use harmony_link::Millis;
use serde_json::Value;

use super::probe::LABEL_PREFIX;
use crate::confirmation::{Fields, Report};

/// How many fields a state may hold that the device's description lacks.
const MOST_UNDECLARED: usize = 32;
/// zigbee2mqtt adds these to every message.
const RADIO_FACTS: [&str; 3] = ["elapsed", "last_seen", "linkquality"];

#[derive(Default)]
pub(super) struct Feed {
    /// The last value that zigbee2mqtt showed of each field.
    shown: State,
    last_digest: Option<u64>,
    /// Until then, the next message may be one that zigbee2mqtt makes from its cache alone.
    replay_until: Millis,
    has_spoken_since: bool,
}

/// Lays `fields` over `state`, which a sensor that keeps inventing readings cannot make grow.
pub(super) fn extend_within_limit(device: &Device, state: &mut State, fields: &State) {
    for (field, value) in fields {
        let is_declared = || field == "status" || device.property(field).is_some();
        if state.len() < MOST_UNDECLARED || state.contains_key(field) || is_declared() {
            state.insert(field.clone(), value.clone());
        }
    }
}

impl Feed {
    pub fn shown(&self, field: &str) -> Option<&Value> {
        self.shown.get(field)
    }

    /// True if this is news.
    pub fn expect_replay(&mut self, until: Millis) -> bool {
        let is_news = until != self.replay_until;
        if is_news {
            self.replay_until = until;
            self.has_spoken_since = false;
        }
        is_news
    }

    /// `state` is what `payload` says in our fields.
    pub fn compare(&mut self, device: &Device, payload: &State, state: State, repeats_cache: bool) -> Report {
        let mut changed = Fields::new();
        let mut unseen = Fields::new();
        for (field, value) in &state {
            match self.shown.get(field) {
                Some(shown) if shown == value => continue,
                Some(_) => changed.insert(field.clone()),
                None => unseen.insert(field.clone()),
            };
        }
        extend_within_limit(device, &mut self.shown, &state);
        // A message that other news brought about differs from the last one somewhere.
        let digest = digest(payload);
        let is_same = self.last_digest.replace(digest) == Some(digest);
        let is_restated =
            !repeats_cache || (is_same && !is_answer(payload) && !payload.contains_key("action"));
        Report { state, changed, unseen, is_restated }
    }

    /// Whether this is the message that [`Self::expect_replay`] meant. A device that has not been
    /// heard since zigbee2mqtt started has no link quality.
    pub fn take_replay(&mut self, now: Millis, payload: &State) -> bool {
        let is_first = !std::mem::replace(&mut self.has_spoken_since, true);
        is_first && now < self.replay_until && !payload.contains_key("linkquality") && !is_answer(payload)
    }
}

/// Whether it was published for the sake of a read, of ours or of another hub.
pub(super) fn is_answer(payload: &State) -> bool {
    payload.keys().any(|property| property.starts_with(LABEL_PREFIX))
}

fn digest(payload: &State) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (property, value) in payload {
        if !RADIO_FACTS.contains(&property.as_str()) && !property.starts_with(LABEL_PREFIX) {
            property.hash(&mut hasher);
            value.hash(&mut hasher);
        }
    }
    hasher.finish()
}

/// How long ago zigbee2mqtt last heard the device, if its `last_seen` is `epoch` or `ISO_8601`.
pub(super) fn age_of(payload: &State, now: SystemTime) -> Option<Millis> {
    let seen_at = match payload.get("last_seen")? {
        Value::String(text) => humantime::parse_rfc3339(text).ok()?,
        other => UNIX_EPOCH.checked_add(Duration::from_millis(other.as_u64()?))?,
    };
    now.duration_since(seen_at).ok()?.as_millis().try_into().ok()
}

//! The keys that a provider published at one time, and the signatures that they are known to have made.

use std::collections::{HashSet, VecDeque};

use harmony_hub::sha256_hex;
use jsonwebtoken::{DecodingKey, jwk::Jwk};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::jwt::Signature;

/// One more pushes out the oldest, whose signature is then checked again.
const MAX_REMEMBERED: usize = 1024;

#[derive(Default)]
pub(super) struct KeySet {
    keys: Vec<(Jwk, DecodingKey)>,
    /// It goes with the keys, so that a key that is withdrawn takes its tokens with it.
    remembered: Mutex<Remembered>,
}

/// Hashes of tokens.
#[derive(Default)]
struct Remembered {
    all: HashSet<String>,
    oldest_first: VecDeque<String>,
}

impl Remembered {
    fn add(&mut self, hash: String) {
        if self.all.insert(hash.clone()) {
            self.oldest_first.push_back(hash);
        }
        if self.all.len() > MAX_REMEMBERED
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.all.remove(&oldest);
        }
    }
}

fn hash_of(signature: &Signature) -> String {
    sha256_hex(format!("{}.{}", signature.message, signature.base64).as_str())
}

fn usable(key: &Value) -> Option<(Jwk, DecodingKey)> {
    let is_supported =
        key["kty"] == "RSA" || matches!(key["crv"].as_str(), Some("P-256" | "P-384" | "Ed25519"));
    if !is_supported || key["use"] == "enc" {
        return None;
    }
    let jwk = Jwk::deserialize(key).ok()?;
    let decoding = DecodingKey::from_jwk(&jwk).ok()?;
    Some((jwk, decoding))
}

impl KeySet {
    /// Passes over the keys that the hub cannot use.
    pub fn new(published: &[Value]) -> Self {
        Self { keys: published.iter().filter_map(usable).collect(), remembered: Mutex::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn has_same_keys(&self, other: &Self) -> bool {
        self.keys.iter().map(|(jwk, _)| jwk).eq(other.keys.iter().map(|(jwk, _)| jwk))
    }

    pub fn has_key_named_by(&self, signature: &Signature) -> bool {
        signature.key_id.is_some() && self.keys.iter().any(|(jwk, _)| jwk.common.key_id == signature.key_id)
    }

    pub fn remembers(&self, signature: &Signature) -> bool {
        let hash = hash_of(signature);
        self.remembered.lock().all.contains(&hash)
    }

    pub fn has_key_to_try(&self, signature: &Signature) -> bool {
        self.keys_to_try(signature).next().is_some()
    }

    /// Slow. A good signature is remembered.
    pub fn has_made(&self, signature: &Signature) -> bool {
        let Signature { algorithm, message, base64, .. } = signature;
        let is_good = self.keys_to_try(signature).any(|key| {
            jsonwebtoken::crypto::verify(base64, message.as_bytes(), key, *algorithm).unwrap_or(false)
        });
        if is_good {
            let hash = hash_of(signature);
            self.remembered.lock().add(hash);
        }
        is_good
    }

    /// Where the token or a key has no id, only trying tells.
    fn keys_to_try(&self, signature: &Signature) -> impl Iterator<Item = &DecodingKey> {
        self.keys.iter().filter_map(|(jwk, key)| {
            let id = &jwk.common.key_id;
            let may_be_meant = id.is_none() || signature.key_id.is_none() || *id == signature.key_id;
            (may_be_meant && key.family() == signature.algorithm.family()).then_some(key)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_tokens_are_remembered() {
        let mut remembered = Remembered::default();
        for number in 0..=MAX_REMEMBERED {
            remembered.add(number.to_string());
            remembered.add(number.to_string());
        }
        assert_eq!(remembered.all.len(), MAX_REMEMBERED);
        assert_eq!(remembered.oldest_first.len(), MAX_REMEMBERED);
        assert!(!remembered.all.contains("0") && remembered.all.contains("1"));
    }
}

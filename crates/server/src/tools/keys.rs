//! Idempotency keys, and what makes two calls the same.

use harmony_home::Failure;
use harmony_hub::{Key, sha256_hex};
use serde_json::json;

use super::Arguments;
use crate::Invocation;

pub(super) const KEY: &str = "idempotency_key";
pub(super) const BRIEF: &str = "brief";

pub(super) fn key_of(tool: &str, call: &Invocation) -> Result<Option<Key>, Failure> {
    let text = Arguments(&call.arguments).text(KEY)?;
    Ok(text.map(|text| Key { text: text.into_owned(), fingerprint: fingerprint(tool, call) }))
}

/// The same for two calls exactly when they ask for the same.
pub(super) fn fingerprint(tool: &str, call: &Invocation) -> String {
    let given = Arguments(&call.arguments).given();
    let given: Vec<_> = given.filter(|(name, _)| ![KEY, BRIEF].contains(&name.as_str())).collect();
    sha256_hex(&json!([tool, given]).to_string())
}

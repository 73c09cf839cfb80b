//! The secret that a board and its hubs share, as a person copies it.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

const PREFIX: &str = "hmcj_";
const SECRET_BYTES: usize = 32;

/// `Debug` does not print it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct JoinCode(pub(super) [u8; SECRET_BYTES]);

/// It never repeats the text, which may be most of a code.
#[derive(Debug)]
pub struct BadJoinCode;

impl JoinCode {
    pub fn random() -> Self {
        let mut secret = [0; SECRET_BYTES];
        getrandom::fill(&mut secret).expect("the system supplies random numbers");
        Self(secret)
    }

    pub fn expose(&self) -> String {
        format!("{PREFIX}{}", hex::encode(self.0))
    }
}

impl FromStr for JoinCode {
    type Err = BadJoinCode;

    fn from_str(text: &str) -> Result<Self, BadJoinCode> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').to_ascii_lowercase();
        let digits = text.strip_prefix(PREFIX).ok_or(BadJoinCode)?;
        let mut secret = [0; SECRET_BYTES];
        hex::decode_to_slice(digits, &mut secret).map_err(|_| BadJoinCode)?;
        Ok(Self(secret))
    }
}

impl TryFrom<String> for JoinCode {
    type Error = BadJoinCode;

    fn try_from(text: String) -> Result<Self, BadJoinCode> {
        text.parse()
    }
}

impl From<JoinCode> for String {
    fn from(code: JoinCode) -> Self {
        code.expose()
    }
}

impl fmt::Debug for JoinCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<join code>")
    }
}

impl fmt::Display for BadJoinCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a join code is {PREFIX} and {} hex digits; copy the whole of it", SECRET_BYTES * 2)
    }
}

impl std::error::Error for BadJoinCode {}

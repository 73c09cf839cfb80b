//! The row by which peers find each other.

use serde::{Deserialize, Serialize};

use super::{Id, lenient};

/// What a hub asks of a board as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Wish {
    /// Write the announcement and every status.
    #[serde(rename = "harmony.device.list")]
    List,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Hello {
    /// A hub asks every board that reads this to announce itself.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    pub r#type: Option<Wish>,
    /// Network ids that the writer has not heard from; each should answer.
    #[serde(default, deserialize_with = "lenient::readable_items", skip_serializing_if = "Vec::is_empty")]
    pub seeking: Vec<String>,
    #[serde(rename = "holdings")]
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// The board has had nothing to say, and will rest once these hubs let it. With none, it is resting.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    pub idle: Option<Vec<Id>>,
    /// The board id for which the writer has a join code.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    pub joins: Option<String>,
    /// The installs whose join codes this hub does not know.
    #[serde(default, deserialize_with = "lenient::readable_items", skip_serializing_if = "Vec::is_empty")]
    pub refuses: Vec<Id>,
}

impl Hello {
    /// The part that anyone may read, and that anyone could have written.
    pub fn into_greeting(self) -> Self {
        Self { progress: None, idle: None, ..self }
    }
}

/// How much a board has written about its devices. A hub that has less has missed a row.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The `rev` of the announcement.
    pub announced: u64,
    /// The sum of every device's report number.
    pub reports: u64,
    /// The number of its newest event.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    pub events: Option<u64>,
}

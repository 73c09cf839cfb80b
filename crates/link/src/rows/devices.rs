//! The rows in which a board says what devices it has, and how each is.

use harmony_home::{Layout, State};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{MAX_COUNTER, RowError, Vocabulary, bounded, lenient};
use crate::Millis;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Announcement<'a> {
    pub board_id: String,
    /// Read one by one, so that a device of an unknown kind does not hide the others.
    #[serde(borrow)]
    pub devices: Vec<&'a RawValue>,
    /// Release 0.1 does not say.
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub understands: Option<Vocabulary>,
    /// It numbers its changes and events. Release 0.1 does not.
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub sends_events: bool,
    /// The rooms and zones that its gateway knows.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Layout::is_empty")]
    pub layout: Layout,
    /// Why some of its devices are missing or offline.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Status {
    /// Rises with each report during one boot.
    pub report: u64,
    /// When the device reported, on the board's clock.
    pub at: Millis,
    /// How long before `at` it reported, for a reading that is older than the boot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_by: Option<Millis>,
    /// A gateway remembered the state, and nobody knows from when.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undated: bool,
    pub available: bool,
    /// Why it is not available, if its driver says.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    pub state: State,
}

impl Status {
    /// Of an unreadable status the number still counts, so that an older state does not stand for it.
    pub fn read(raw: &RawValue) -> Result<Self, RowError> {
        #[derive(Deserialize)]
        struct Outline {
            report: u64,
            #[serde(default, deserialize_with = "lenient::or_default")]
            available: bool,
        }
        if let Ok(status) = serde_json::from_str(raw.get()) {
            return Ok(status);
        }
        let Outline { report, available } =
            serde_json::from_str(raw.get()).map_err(|_| RowError::UnnumberedStatus)?;
        let cause =
            (!available).then(|| "this hub cannot read its status, and may need an update".to_owned());
        Ok(Self { report, available, cause, undated: true, ..Self::default() })
    }

    /// How old the state is when the board's clock reads `now`.
    pub fn age(&self, now: Millis) -> Option<Millis> {
        let age = now.saturating_sub(self.at).saturating_add(self.earlier_by.unwrap_or(0));
        (!self.undated).then_some(age)
    }

    /// A reader that knows only `at` takes an undated state to be as old as the boot.
    pub fn set_age(&mut self, now: Millis, age: Option<Millis>) {
        self.at = age.map_or(0, |age| now.saturating_sub(age));
        self.earlier_by = age.filter(|age| *age > now).map(|age| (age - now).min(MAX_COUNTER));
        self.undated = age.is_none();
    }

    /// Why the device takes no commands, if it takes none.
    pub fn offline_cause(&self) -> Option<&str> {
        (!self.available).then(|| self.cause.as_deref().map_or("its driver cannot reach it", bounded))
    }
}

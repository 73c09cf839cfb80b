//! A board's numbered events, which are changes of state and what devices emit, and a hub's place in them.

use std::{borrow::Cow, collections::BTreeMap};

use harmony_home::State;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::Millis;

/// Consecutive events of one boot.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Page<'a> {
    /// The first of `list` has the number after this.
    pub after: u64,
    /// The newest event that the board has had, which may be beyond `list`.
    pub last: u64,
    /// The board no longer holds this event, nor any before it.
    pub dropped: u64,
    /// It answers a hub that has no place yet: all after `after` happened since that hub started.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub start: bool,
    /// Each is an [`Item`], which a hub reads only if it is new.
    #[serde(borrow)]
    pub list: Vec<&'a RawValue>,
}

/// One event. It has either `state`, the fields that changed, or `event`, a name.
/// With neither, and no device, it says that the board's driver may have missed some.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Item<'a, S> {
    /// On the board's clock.
    pub at: Millis,
    #[serde(borrow)]
    pub device: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<S>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
}

/// What a hub has of the events of the boot that it addresses.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Cursor {
    /// It needs none up to this number. Without one, it asks where to start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<u64>,
}

/// The fields of `new` that differ from `old`. One that is no longer known is null.
pub(crate) fn changed_fields<'a>(old: &'a State, new: &'a State) -> BTreeMap<&'a str, &'a Value> {
    let mut changed = BTreeMap::new();
    for (field, value) in new {
        if !old.get(field).is_some_and(|was| is_same(was, value)) {
            changed.insert(field.as_str(), value);
        }
    }
    for field in old.keys() {
        if !new.contains_key(field) {
            changed.insert(field.as_str(), &Value::Null);
        }
    }
    changed
}

/// Those of `before` that `state` no longer has.
pub(crate) fn previous_of(mut before: State, state: &State) -> State {
    before.retain(|field, was| !state.get(field).is_some_and(|is| is_same(was, is)));
    before
}

/// Drivers write one number as 40 or as 40.0.
fn is_same(a: &Value, b: &Value) -> bool {
    a == b || (a.is_number() && a.as_f64() == b.as_f64())
}

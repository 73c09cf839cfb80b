//! The row in which a hub gives one board its commands.

use std::borrow::Cow;

use harmony_home::Command;
use serde::{Deserialize, Serialize};

use super::{Cursor, Entry, Id, Wish, lenient};
use crate::Millis;

/// Every command that a hub is waiting on at one board, oldest first.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Commands<'a> {
    /// The one boot that may run them. `None` asks which boot is running.
    pub to_boot: Option<Id>,
    /// The highest `rev` that the hub has seen from the board.
    pub ack: u64,
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    pub r#type: Option<Wish>,
    #[serde(borrow, deserialize_with = "lenient::entries")]
    pub commands: Vec<Entry<Order<'a>>>,
    /// Sequence numbers whose callers gave up: stop them if they have not started.
    #[serde(default, deserialize_with = "lenient::readable_items", skip_serializing_if = "Vec::is_empty")]
    pub cancelled: Vec<u64>,
    /// Only for a board that sends events.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    pub events: Option<Cursor>,
    /// The `rev` of an idle board's hello, all of whose holdings the hub has. It lets the board rest.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    pub rest: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Order<'a> {
    pub seq: u64,
    pub r#type: OrderType,
    #[serde(borrow)]
    pub device: Cow<'a, str>,
    #[serde(flatten)]
    pub command: Cow<'a, Command>,
    /// On the board's clock. The command starts before this or never.
    pub deadline: Millis,
}

impl Entry<Order<'_>> {
    pub fn seq(&self) -> u64 {
        let (Self::Readable(Order { seq, .. }) | Self::Unreadable { seq }) = self;
        *seq
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "&str")]
pub(crate) enum OrderType {
    Control,
    Scene,
    Query,
}

impl OrderType {
    pub const ALL: [Self; 3] = [Self::Control, Self::Scene, Self::Query];
}

impl From<OrderType> for &'static str {
    fn from(order_type: OrderType) -> Self {
        match order_type {
            OrderType::Control => "harmony.device.control",
            OrderType::Scene => "harmony.scene.activate",
            OrderType::Query => "harmony.device.query",
        }
    }
}

impl TryFrom<&str> for OrderType {
    type Error = &'static str;

    fn try_from(name: &str) -> Result<Self, Self::Error> {
        Self::ALL.into_iter().find(|known| <&str>::from(*known) == name).ok_or("an unknown type of order")
    }
}

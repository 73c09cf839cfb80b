//! What the protocol asks of a platform, and what it hears back. The names are those of OpenHarmony's.

use std::sync::Arc;

use crate::{Clock, Quota, Unlimited};

pub const STORE_ID: &str = "mcp_harmony_bridge";

pub type CallId = u32;

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub key: Arc<str>,
    pub value: Arc<str>,
}

/// One `sync` in `PUSH_ONLY` mode.
#[derive(Clone, Debug, PartialEq)]
pub struct Push {
    /// Never empty, which the store would take to mean everyone.
    pub network_ids: Vec<String>,
    pub key_prefix: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    /// Open the store and subscribe to it.
    Open,
    /// Ask the device manager, and deliver [`Event::Neighbours`] before the reply.
    ListNeighbours,
    /// Reply with the row, or with none where the key is missing.
    Read {
        key: Arc<str>,
    },
    Scan {
        prefix: String,
    },
    /// Store the rows, if any; once that has succeeded, push.
    Write {
        rows: Vec<Row>,
        push: Option<Push>,
    },
}

/// A peer that the platform lists.
#[derive(Clone, Debug, PartialEq)]
pub struct Neighbour {
    pub network_id: String,
    /// The name of a paired device. A peer without one is not shown until it has announced itself.
    pub name: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Event {
    Reply {
        call: CallId,
        result: Result<Vec<Row>, String>,
    },
    /// `dataChange`: rows that peers inserted or updated.
    Arrived(Vec<Row>),
    /// `syncComplete`, which does not say for which push.
    PushEnded {
        failed: bool,
    },
    /// `deviceStateChange`.
    NeighboursChanged,
    Neighbours {
        own_device_id: String,
        own_network_id: String,
        neighbours: Vec<Neighbour>,
    },
    /// The data service or the device manager died, and notifications may have been missed.
    ServiceDied,
    /// Why some peers cannot be reached, or that nothing is amiss any longer.
    Trouble(Option<String>),
}

/// What a peer must know of its platform before it starts.
#[derive(Debug)]
pub struct Terms {
    pub quota: Box<dyn Quota>,
    /// Whether unsealed rows can come from other machines. If not, they are this process's own.
    pub admits_strangers: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self { quota: Box::new(Unlimited), admits_strangers: true }
    }
}

/// A way to find peers and to give them rows. Answers come back through [`crate::Inbox`].
pub trait Platform: Send + 'static {
    /// Starts a call without waiting. It may fail, or never be answered.
    fn call(&mut self, id: CallId, call: Call);

    fn terms(&self) -> Terms {
        Terms::default()
    }

    fn clock(&self) -> Clock {
        Clock::through_suspend()
    }
}

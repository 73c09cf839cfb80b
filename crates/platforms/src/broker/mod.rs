//! Peers on several machines, joined by an MQTT broker that nobody has to trust. See `docs/protocol.md`.
//!
//! Only sealed rows and greetings cross it. Nothing is retained or queued for a peer that is away.

mod beside;
mod line;
mod post;
mod quota;
mod wire;

pub use beside::Beside;
use harmony_home::{Broker, LinkSettings};
use harmony_link::{Call, CallId, Event, Inbox, Mailbox, Neighbour, Platform, Terms};
use harmony_tls::TlsError;
use line::{Line, Shared};
use quota::BrokerQuota;

/// Hubs meet boards, and neither meets its own kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Hub,
    Board,
}

#[derive(Clone, Debug)]
pub struct BrokerSettings {
    broker: Broker,
    base_topic: String,
    part: Part,
}

impl BrokerSettings {
    /// `None` if the home's `link` names no broker.
    pub fn of(link: &LinkSettings, part: Part) -> Option<Self> {
        let (broker, base_topic) = link.broker.clone()?;
        Some(Self { broker, base_topic, part })
    }
}

/// The rows that a peer would take from a message, for the fuzzer.
pub fn rows_in_message(payload: &[u8]) -> Vec<harmony_link::Row> {
    wire::read(payload).map(|(_, rows)| rows).unwrap_or_default()
}

/// The broker alone.
pub struct BrokerPlatform {
    line: Line,
    inbox: Inbox,
    network_id: String,
}

impl BrokerPlatform {
    /// Starts connecting, on the current runtime. `network_id` is letters and digits, and also stands
    /// for the install: no two running peers may share one.
    pub fn open(settings: BrokerSettings, network_id: String) -> Result<(Self, Mailbox), TlsError> {
        let (inbox, mailbox) = Inbox::new();
        Ok((Self { line: Line::open(settings, inbox.clone())?, inbox, network_id }, mailbox))
    }
}

impl Shared {
    /// Connects under this id, unless it has already.
    fn appear_as(&self, network_id: &str) {
        if self.network_id.borrow().as_deref() != Some(network_id) {
            self.network_id.send_replace(Some(network_id.to_owned()));
        }
    }

    /// They have no names, since anyone could give one and callers would be shown it.
    fn neighbours(&self) -> Vec<Neighbour> {
        let as_neighbour = |network_id: &str| Neighbour { network_id: network_id.to_owned(), name: None };
        self.state.lock().post.network_ids().map(as_neighbour).collect()
    }
}

impl Platform for BrokerPlatform {
    fn call(&mut self, id: CallId, call: Call) {
        let shared = &self.line.shared;
        match call {
            Call::ListNeighbours => {
                self.inbox.deliver(Event::Neighbours {
                    own_device_id: self.network_id.clone(),
                    own_network_id: self.network_id.clone(),
                    neighbours: shared.neighbours(),
                });
                shared.appear_as(&self.network_id);
            }
            Call::Write { rows, push } => shared.write(&rows, push.as_ref()),
            // Every row that arrives is delivered, so there is none to look for.
            Call::Open | Call::Read { .. } | Call::Scan { .. } => {}
        }
        self.inbox.deliver(Event::Reply { call: id, result: Ok(Vec::new()) });
    }

    fn terms(&self) -> Terms {
        Terms { quota: Box::new(BrokerQuota), admits_strangers: false }
    }
}

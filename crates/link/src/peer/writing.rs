//! Gathering what the hub and the node have to say into one write, sealed where there is a key.

use super::Peer;
use crate::{
    Hub, Id, Millis, Row,
    node::Node,
    rows::{Hello, Key, Stamp, Wish},
};

impl Peer {
    pub(super) fn compose(&mut self, now: Millis, own: Id) {
        let network_id = self.roster.own_network_id.clone().into();
        let stamp = Stamp { install: own, boot: self.boot, rev: self.rev + 1, clock: now, network_id };
        let mut rows = Vec::new();
        if let Some(hub) = &mut self.hub {
            hub.compose(&stamp, &self.roster, &mut self.store.budget, &mut rows);
        }
        let to_greet = self.roster.take_due(now);
        let is_heartbeat = match &mut self.node {
            Some(node) => node.compose(&stamp, &self.roster, &mut self.store.budget, &mut rows),
            None => false,
        };
        if self.hub.is_none()
            && let Some(at) = self.node.as_ref().and_then(|node| node.rests_until(&self.roster))
        {
            self.roster.put_off_seeking(at);
        }
        if is_heartbeat || !to_greet.is_empty() {
            let hello = self.hello();
            rows.push(stamp.encode(Key::Hello { from: own }, &hello));
            if self.guards_devices() && !to_greet.is_empty() {
                self.store.put(stamp.encode(Key::Hello { from: own }, &hello.into_greeting()));
            }
        }
        for (network_id, group) in &to_greet {
            if self.node.as_ref().is_some_and(|node| node.serves(network_id)) {
                self.store.budget.want(network_id, stamp.rev, true);
            } else {
                self.store.greet(network_id, *group);
            }
        }
        self.rev += u64::from(!rows.is_empty());
        for row in rows {
            if self.hub.is_some() && self.node.is_some() {
                // A hub reaches its own devices by the same rows, without the trip.
                let _ = self.take(now, own, &row, true);
                self.has_news = true;
            }
            if let Some(row) = self.for_the_store(own, row) {
                self.store.put(row);
            }
        }
    }

    fn hello(&self) -> Hello {
        Hello {
            r#type: self.hub.as_ref().map(|_| Wish::List),
            seeking: self.roster.seeking(),
            refuses: self.hub.as_ref().map(Hub::refused).unwrap_or_default(),
            ..self.node.as_ref().map(Node::hello).unwrap_or_default()
        }
    }

    /// The row as others may see it, if they may.
    fn for_the_store(&self, own: Id, row: Row) -> Option<Row> {
        let key = Key::parse(&row.key)?;
        let board_key = match key {
            _ if key.addressee() == Some(own) => return None,
            Key::Commands { to, .. } => self.hub.as_ref()?.key_of(to),
            _ if self.guards_devices() => Some(self.own_key()?),
            _ => None,
        };
        Some(board_key.map(|board_key| board_key.seal(&row)).unwrap_or(row))
    }
}

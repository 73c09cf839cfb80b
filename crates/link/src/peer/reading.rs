//! Deciding whether a row can be believed, and handing it to the hub or the node.

use harmony_home::quoted;

use super::Peer;
use crate::{
    Id, Millis, Row, Safeguard,
    rows::{Hello, Key, RowError, Stamp, Status, Wish},
};

const MOST_COMPLAINTS: usize = 256;
const MOST_KEY_BYTES: usize = 1024;

impl Peer {
    /// For a row from the platform. It is live when it has just arrived, rather than being found in the store.
    pub(super) fn read(&mut self, now: Millis, row: &Row, is_live: bool) {
        if row.key.len() <= MOST_KEY_BYTES
            && let Err(cause) = self.screen(now, row, is_live)
            && self.complaints.len() < MOST_COMPLAINTS
            && self.complaints.insert(row.key.clone())
        {
            tracing::warn!("ignoring the row {}: {cause}", quoted(&row.key));
        }
    }

    fn screen(&mut self, now: Millis, row: &Row, is_live: bool) -> Result<(), RowError> {
        let (Some(key), Some(own)) = (Key::parse(&row.key), self.install) else { return Ok(()) };
        let writer = key.writer();
        // A peer reads its own rows as it writes them, so any other in its name is stale or forged.
        if writer == own || key.addressee().is_some_and(|to| to != own) {
            return Ok(());
        }
        let is_command = matches!(key, Key::Commands { .. });
        if row.is_sealed() {
            let board_key = match &self.hub {
                _ if is_command => Some(self.own_key().ok_or(RowError::NoKey)?),
                Some(hub) => hub.key_of(writer),
                None => None,
            };
            let Some(board_key) = board_key else { return Ok(()) };
            return self.take(now, own, &board_key.open(row)?, is_live);
        }
        let needs_seal = match &self.hub {
            _ if is_command => self.guards_devices() && !self.safeguards.lacks(Safeguard::Sealing),
            Some(hub) => hub.expects_seal_from(writer),
            None => false,
        };
        let is_heeded = self.hub.as_ref().is_none_or(|hub| hub.heeds_unsealed(writer));
        match key {
            Key::Hello { .. } if needs_seal || !is_heeded => {
                let (stamp, hello): (_, Hello) = Stamp::decode(key, &row.value)?;
                self.take_hello(now, own, &stamp, &hello.into_greeting(), is_live);
                Ok(())
            }
            _ if needs_seal => Err(RowError::NotSealed),
            Key::Status { .. } | Key::Events { .. } | Key::Confirm { .. } if !is_heeded => Ok(()),
            _ => self.take(now, own, row, is_live),
        }
    }

    /// For a row that is believed to be its writer's.
    pub(super) fn take(&mut self, now: Millis, own: Id, row: &Row, is_live: bool) -> Result<(), RowError> {
        let Some(key) = Key::parse(&row.key) else { return Ok(()) };
        let store = &mut self.store;
        match (key, &mut self.hub, &mut self.node) {
            (Key::Hello { .. }, ..) => {
                let (stamp, hello) = Stamp::decode(key, &row.value)?;
                self.take_hello(now, own, &stamp, &hello, is_live);
            }
            (Key::Board { .. }, Some(hub), _) => {
                let (stamp, announcement) = Stamp::decode(key, &row.value)?;
                hub.on_announcement(now, &stamp, announcement, is_live, store);
            }
            (Key::Status { device, .. }, Some(hub), _) => {
                let (stamp, status) = Stamp::decode(key, &row.value)?;
                hub.on_status(now, &stamp, device, Status::read(status)?, is_live, store);
            }
            (Key::Events { .. }, Some(hub), _) => {
                let (stamp, page) = Stamp::decode(key, &row.value)?;
                hub.on_events(now, &stamp, &page, is_live, store);
            }
            (Key::Confirm { to, .. }, Some(hub), _) if to == own => {
                let (stamp, confirm) = Stamp::decode(key, &row.value)?;
                hub.on_confirm(now, &stamp, confirm, is_live, store);
            }
            (Key::Commands { to, .. }, _, Some(node)) if to == own => {
                let (stamp, commands) = Stamp::decode(key, &row.value)?;
                node.on_hub(now, &stamp, false, &self.roster);
                node.on_commands(now, &stamp, commands, store);
            }
            _ => {}
        }
        Ok(())
    }

    fn take_hello(&mut self, now: Millis, own: Id, stamp: &Stamp, hello: &Hello, is_live: bool) {
        let seeks_us = is_live && self.roster.on_hello(&stamp.network_id, &hello.seeking);
        if seeks_us {
            self.store.budget.forgive(&stamp.network_id);
        }
        if let Some(node) = &mut self.node
            && hello.r#type == Some(Wish::List)
        {
            node.on_hub(now, stamp, true, &self.roster);
            if seeks_us {
                node.wake(now);
            }
            if is_live && hello.refuses.contains(&own) {
                node.on_refusal(stamp);
            }
        }
        if is_live && let Some(hub) = &mut self.hub {
            hub.on_hello(now, own, stamp, hello, seeks_us, &mut self.store);
            if let Some(board_id) = hello.joins.as_ref().filter(|_| stamp.install != own) {
                hub.on_joining(now, stamp, board_id);
            }
        }
    }
}

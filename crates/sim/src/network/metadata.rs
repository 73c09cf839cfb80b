//! The exchange of metadata that comes before a `sync` when any one of its peers needs it. It is
//! made with all of them, and no rows leave until each has answered or been given up on.

use std::time::Duration;

use super::{
    Network, Place,
    pushes::{MOST_UNFINISHED, Step, TRANSPORT_TIMEOUT},
};
use crate::PlatformError;

#[derive(Debug)]
pub(super) struct Exchange {
    from: Place,
    install: u32,
    prefix: Option<&'static str>,
    /// Peers whose way is shut in either direction.
    stalled: Vec<Place>,
    peers_left: usize,
    answered: Vec<Place>,
}

impl Network {
    pub(super) fn needs_exchange(&self, from: Place, targets: &[Place]) -> bool {
        targets.iter().any(|peer| !self.boards[from].has_metadata_of.contains(peer))
    }

    /// Its peers must exchange metadata with this board again, and it with them.
    pub(super) fn outdate_metadata(&mut self, place: Place) {
        self.boards[place].has_metadata_of.clear();
        for board in &mut self.boards {
            board.has_metadata_of.remove(&place);
        }
    }

    pub(super) fn start_exchange(
        &mut self,
        now: Duration,
        from: Place,
        targets: Vec<Place>,
        prefix: Option<&'static str>,
    ) -> Result<(), PlatformError> {
        // Metadata is kept in a store of its own, which has its own places.
        if self.exchanges.values().filter(|exchange| exchange.from == from).count() >= MOST_UNFINISHED {
            return Err(PlatformError::SyncRefused);
        }
        self.serial += 1;
        let id = self.serial;
        let install = self.boards[from].install;
        let exchange = Exchange {
            from,
            install,
            prefix,
            stalled: Vec::new(),
            peers_left: targets.len(),
            answered: Vec::new(),
        };
        self.exchanges.insert(id, exchange);
        self.ask_for_metadata(now, id, targets);
        if !self.exchanges[&id].stalled.is_empty() {
            self.schedule(now + TRANSPORT_TIMEOUT, Step::GiveUpExchange { id });
        }
        Ok(())
    }

    fn ask_for_metadata(&mut self, now: Duration, id: u64, peers: Vec<Place>) {
        let from = self.exchanges[&id].from;
        for peer in peers {
            if self.is_cut(from, peer) || self.is_cut(peer, from) {
                self.exchanges.get_mut(&id).expect("it has a peer left").stalled.push(peer);
                continue;
            }
            let has_answered = self.is_open(now, from, peer) && self.rng.f64() >= self.conditions.loss;
            let round_trip = self.trip() + self.trip();
            self.schedule(now + round_trip, Step::EndExchange { id, peer, has_answered });
        }
    }

    fn take_stalled_peers(&mut self, id: u64) -> Vec<Place> {
        self.exchanges.get_mut(&id).map(|exchange| std::mem::take(&mut exchange.stalled)).unwrap_or_default()
    }

    pub(super) fn release_stalled_exchanges(&mut self, now: Duration) {
        let ids: Vec<u64> = self.exchanges.keys().copied().collect();
        for id in ids {
            let peers = self.take_stalled_peers(id);
            self.ask_for_metadata(now, id, peers);
        }
    }

    pub(super) fn give_up_exchange(&mut self, now: Duration, id: u64) {
        for peer in self.take_stalled_peers(id) {
            self.end_exchange(now, id, peer, false);
        }
    }

    pub(super) fn end_exchange(&mut self, now: Duration, id: u64, peer: Place, has_answered: bool) {
        let Some(exchange) = self.exchanges.get_mut(&id) else { return };
        exchange.peers_left -= 1;
        if has_answered {
            exchange.answered.push(peer);
        }
        if exchange.peers_left > 0 {
            return;
        }
        let Some(Exchange { from, install, prefix, answered, .. }) = self.exchanges.remove(&id) else {
            return;
        };
        if install != self.boards[from].install {
            return;
        }
        if answered.is_empty() {
            return self.complete(from, prefix, true);
        }
        self.boards[from].has_metadata_of.extend(&answered);
        // The app's call has returned, so a full queue now loses the sync without a word.
        let _ = self.start_sync(now, from, answered, prefix);
    }
}

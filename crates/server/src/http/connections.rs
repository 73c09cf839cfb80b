//! Whose each connection is, and which to close when a token, or the listener, has too many.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{gate::Identity, listener_share::MAX_OPEN};

/// More than its open requests, so that a token at this limit has an idle connection to give up.
const MAX_FOR_A_TOKEN: usize = MAX_OPEN + 36;

/// In the order in which they are given up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Activity {
    Idle,
    /// A stream that its client will open again.
    Listening,
    Asking,
}

/// What a connection does, and since which tick.
type Rank = (Activity, u64);

#[derive(Default)]
pub(super) struct Connections(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// The tokens that close each identity's connections.
    by_identity: HashMap<Identity, BTreeMap<Rank, CancellationToken>>,
    ticks: u64,
}

pub(super) struct Connection {
    all: Arc<Connections>,
    /// Of the token that used it last: a proxy may share it among several.
    entry: Mutex<Option<(Identity, Rank)>>,
    /// Set when it has shown a token, or closed.
    pub known: CancellationToken,
    pub close: CancellationToken,
}

/// The connection is idle once this is dropped.
pub(super) struct InUse {
    connection: Arc<Connection>,
    rank: Rank,
}

impl Table {
    fn insert(&mut self, identity: &Identity, activity: Activity, close: CancellationToken) -> Rank {
        self.ticks += 1;
        let rank = (activity, self.ticks);
        let own = self.by_identity.entry(identity.clone()).or_default();
        while own.len() >= MAX_FOR_A_TOKEN && close_first(own, Activity::Idle) {}
        own.insert(rank, close);
        rank
    }

    fn remove(&mut self, identity: &Identity, rank: Rank) {
        let Some(own) = self.by_identity.get_mut(identity) else { return };
        own.remove(&rank);
        if own.is_empty() {
            self.by_identity.remove(identity);
        }
    }
}

fn close_first(own: &mut BTreeMap<Rank, CancellationToken>, at_most: Activity) -> bool {
    let Some(first) = own.first_entry().filter(|first| first.key().0 <= at_most) else { return false };
    first.remove().cancel();
    true
}

impl Connections {
    pub fn add(self: &Arc<Self>, close: CancellationToken) -> Arc<Connection> {
        Arc::new(Connection {
            all: self.clone(),
            entry: Mutex::default(),
            known: CancellationToken::new(),
            close,
        })
    }

    /// Closes a connection of the token that has the most, if that is more than there are strangers.
    /// A stream goes only when there is no stranger to go instead.
    pub fn make_room(&self, strangers: usize) -> bool {
        let mut table = self.0.lock();
        let largest = table.by_identity.values_mut().max_by_key(|own| own.len());
        let at_most = if strangers == 0 { Activity::Listening } else { Activity::Idle };
        largest.is_some_and(|own| own.len() > strangers && close_first(own, at_most))
    }
}

impl Connection {
    pub fn use_for(self: Arc<Self>, identity: &Identity, activity: Activity) -> InUse {
        self.known.cancel();
        let rank = self.rank_as(&mut self.entry.lock(), identity.clone(), activity);
        InUse { connection: self, rank }
    }

    fn rank_as(&self, entry: &mut Option<(Identity, Rank)>, identity: Identity, activity: Activity) -> Rank {
        let mut table = self.all.0.lock();
        if let Some((last, rank)) = entry.take() {
            table.remove(&last, rank);
        }
        let rank = table.insert(&identity, activity, self.close.clone());
        *entry = Some((identity, rank));
        rank
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let mut entry = self.connection.entry.lock();
        // Unless a pipelined request has begun meanwhile.
        if let Some((identity, _)) = entry.clone().filter(|(_, rank)| *rank == self.rank) {
            self.connection.rank_as(&mut entry, identity, Activity::Idle);
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.known.cancel();
        if let Some((identity, rank)) = self.entry.get_mut().take() {
            self.all.0.lock().remove(&identity, rank);
        }
    }
}

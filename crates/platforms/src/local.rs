//! Peers in one process. Nothing is lost or delayed, and nothing outlives the process.

use std::{collections::BTreeMap, ops::Bound, sync::Arc};

use harmony_link::{Call, CallId, Event, Id, Inbox, Mailbox, Neighbour, Platform, Push, Row, Terms};
use parking_lot::Mutex;

/// Clones share the network. Every member is every other's neighbour.
#[derive(Clone, Default)]
pub struct LocalNetwork(Arc<Mutex<Shared>>);

/// One member's platform. It keeps the default clock, which counts through suspend.
/// Dropping it takes the member and its rows off the network.
pub struct LocalPlatform {
    network: LocalNetwork,
    network_id: String,
    inbox: Inbox,
    /// The keys that it has written, by the number of their last write.
    written: BTreeMap<u64, Arc<str>>,
    last_write: u64,
    /// The last write that each peer has been pushed.
    pushed: BTreeMap<String, u64>,
}

#[derive(Default)]
struct Shared {
    /// By network id.
    members: BTreeMap<String, Member>,
    ever_joined: u64,
    /// Each key has one writer, so one copy serves everyone.
    rows: BTreeMap<Arc<str>, Stored>,
}

struct Member {
    name: String,
    inbox: Inbox,
}

struct Stored {
    value: Arc<str>,
    write: u64,
}

impl LocalNetwork {
    /// Adds a member under this device name, and gives what `Link::start` needs to run on it.
    pub fn join(&self, name: &str) -> (LocalPlatform, Mailbox) {
        let (inbox, mailbox) = Inbox::new();
        let mut shared = self.0.lock();
        shared.announce_change();
        shared.ever_joined += 1;
        // As long as OpenHarmony's, since callers are shown it. A broker may join it to other processes' members.
        let network_id = format!("{:048x}{}", shared.ever_joined, Id::random());
        shared.members.insert(network_id.clone(), Member { name: name.to_owned(), inbox: inbox.clone() });
        let platform = LocalPlatform {
            network: self.clone(),
            network_id,
            inbox,
            written: BTreeMap::new(),
            last_write: 0,
            pushed: BTreeMap::new(),
        };
        (platform, mailbox)
    }
}

impl Shared {
    fn announce_change(&self) {
        for member in self.members.values() {
            member.inbox.deliver(Event::NeighboursChanged);
        }
    }

    fn neighbours_of(&self, own: &str) -> Event {
        let others = self.members.iter().filter(|(network_id, _)| *network_id != own);
        let neighbours = others
            .map(|(network_id, member)| Neighbour {
                network_id: network_id.clone(),
                name: Some(member.name.clone()),
            })
            .collect();
        Event::Neighbours { own_device_id: own.to_owned(), own_network_id: own.to_owned(), neighbours }
    }

    fn get(&self, key: &str) -> Option<Row> {
        self.rows.get_key_value(key).map(to_row)
    }

    fn scan(&self, prefix: &str) -> Vec<Row> {
        let onwards = self.rows.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        onwards.take_while(|(key, _)| key.starts_with(prefix)).map(to_row).collect()
    }
}

fn to_row((key, stored): (&Arc<str>, &Stored)) -> Row {
    Row { key: key.clone(), value: stored.value.clone() }
}

impl LocalPlatform {
    fn put(&mut self, shared: &mut Shared, Row { key, value }: Row) {
        self.last_write += 1;
        self.written.insert(self.last_write, key.clone());
        if let Some(old) = shared.rows.insert(key, Stored { value, write: self.last_write }) {
            self.written.remove(&old.write);
        }
    }

    fn push(&mut self, shared: &Shared, Push { network_ids, key_prefix }: Push) {
        let mut failed = false;
        for network_id in network_ids {
            let Some(peer) = shared.members.get(&network_id) else {
                failed = true;
                continue;
            };
            let pushed = self.pushed.entry(network_id).or_default();
            let keys = self.written.range(*pushed + 1..).map(|(_, key)| key);
            let wanted = keys.filter(|key| key.starts_with(key_prefix.unwrap_or_default()));
            let rows: Vec<Row> = wanted.filter_map(|key| shared.get(key)).collect();
            if !rows.is_empty() {
                peer.inbox.deliver(Event::Arrived(rows));
            }
            if key_prefix.is_none() {
                *pushed = self.last_write;
            }
        }
        if failed {
            self.inbox.deliver(Event::PushEnded { failed });
        }
    }
}

impl Platform for LocalPlatform {
    fn call(&mut self, id: CallId, call: Call) {
        let network = self.network.clone();
        let mut shared = network.0.lock();
        let mut found = Vec::new();
        match call {
            Call::Open => {}
            Call::ListNeighbours => {
                self.pushed.retain(|network_id, _| shared.members.contains_key(network_id));
                self.inbox.deliver(shared.neighbours_of(&self.network_id));
            }
            Call::Read { key } => found.extend(shared.get(&key)),
            Call::Scan { prefix } => found = shared.scan(&prefix),
            Call::Write { rows, push } => {
                for row in rows {
                    self.put(&mut shared, row);
                }
                if let Some(push) = push {
                    self.push(&shared, push);
                }
            }
        }
        self.inbox.deliver(Event::Reply { call: id, result: Ok(found) });
    }

    fn terms(&self) -> Terms {
        Terms { admits_strangers: false, ..Terms::default() }
    }
}

impl Drop for LocalPlatform {
    fn drop(&mut self) {
        let mut shared = self.network.0.lock();
        shared.members.remove(&self.network_id);
        for key in self.written.values() {
            shared.rows.remove(key);
        }
        shared.announce_change();
    }
}

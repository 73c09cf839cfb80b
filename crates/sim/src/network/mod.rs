//! Boards joined by the data service and the device manager.

mod faults;
mod metadata;
mod pushes;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use harmony_link::{Call, CallId, Event, Neighbour, Row};
use metadata::Exchange;
use pushes::{Leg, Step, Sync};

use crate::{Conditions, PlatformError, Store};

const BATCH_ROWS: usize = 128;

/// A board's position in the network, which outlives its ids.
pub type Place = usize;

/// Calls that would each cross between processes on a board.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    pub puts: u64,
    pub reads: u64,
    pub syncs: u64,
    /// The most syncs that were unfinished at once.
    pub most_unfinished: usize,
}

#[derive(Debug, Default)]
struct Board {
    name: String,
    device_id: String,
    network_id: String,
    /// Counts installs, so that a push from before a reinstall cannot move a new watermark.
    install: u32,
    store: Store,
    traffic: Traffic,
    unfinished: usize,
    /// The peers with which a sync needs no exchange of metadata first.
    has_metadata_of: BTreeSet<Place>,
    /// Whether an app is running and has opened the store.
    is_subscribed: bool,
    is_deaf: bool,
    is_mute: bool,
    has_left: bool,
    service_back_at: Duration,
    queue_full_until: Duration,
}

#[derive(Debug)]
pub struct Network {
    pub conditions: Conditions,
    rng: fastrand::Rng,
    boards: Vec<Board>,
    agenda: BTreeMap<(Duration, u64), Step>,
    syncs: BTreeMap<u64, Sync>,
    exchanges: BTreeMap<u64, Exchange>,
    /// Pushes that wait in a cut.
    stalled: BTreeMap<u64, Leg>,
    serial: u64,
    events: VecDeque<(Place, Event)>,
}

impl Network {
    /// Paired boards with empty stores, on a perfect link.
    pub fn new(seed: u64, names: impl IntoIterator<Item = String>) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut boards = Vec::new();
        for name in names {
            boards.push(Board {
                name,
                device_id: new_id(&mut rng),
                network_id: new_id(&mut rng),
                ..Board::default()
            });
        }
        Self {
            conditions: Conditions::default(),
            rng,
            boards,
            agenda: BTreeMap::new(),
            syncs: BTreeMap::new(),
            exchanges: BTreeMap::new(),
            stalled: BTreeMap::new(),
            serial: 0,
            events: VecDeque::new(),
        }
    }

    pub fn store(&mut self, place: Place) -> &mut Store {
        &mut self.boards[place].store
    }

    pub fn traffic(&self, place: Place) -> Traffic {
        self.boards[place].traffic
    }

    pub fn network_id(&self, place: Place) -> &str {
        &self.boards[place].network_id
    }

    /// The next thing that an app is told.
    pub fn next_event(&mut self) -> Option<(Place, Event)> {
        self.events.pop_front()
    }

    /// Carries out an app's call. Its reply is among the events.
    pub fn perform(&mut self, now: Duration, place: Place, id: CallId, call: Call) {
        let result = self.attempt(now, place, call).map_err(|error| error.to_string());
        self.events.push_back((place, Event::Reply { call: id, result }));
    }

    /// Carries out an app's call, and leaves the reply to the caller.
    pub fn attempt(&mut self, now: Duration, place: Place, call: Call) -> Result<Vec<Row>, PlatformError> {
        let board = &mut self.boards[place];
        match call {
            Call::ListNeighbours => self.list_neighbours(place),
            _ if now < board.service_back_at => return Err(PlatformError::ServiceDown),
            Call::Open => board.is_subscribed = true,
            Call::Read { key } => {
                board.traffic.reads += 1;
                return Ok(board.store.get(&key).into_iter().collect());
            }
            Call::Scan { prefix } => {
                board.traffic.reads += 1;
                return board.store.scan(&prefix);
            }
            Call::Write { rows, .. } if rows.len() > BATCH_ROWS => {
                return Err(PlatformError::TooManyRows);
            }
            Call::Write { rows, push } => {
                board.traffic.puts += u64::from(!rows.is_empty());
                for row in rows {
                    board.store.put(&row.key, row.value)?;
                }
                if let Some(push) = push {
                    self.sync(now, place, &push)?;
                }
            }
        }
        Ok(Vec::new())
    }

    fn peers(&self, place: Place) -> impl Iterator<Item = Place> {
        (0..self.boards.len()).filter(move |other| {
            *other != place && !self.boards[place].has_left && !self.boards[*other].has_left
        })
    }

    fn list_neighbours(&mut self, place: Place) {
        let listed = self.peers(place).map(|peer| &self.boards[peer]);
        let neighbours = listed
            .map(|peer| Neighbour { network_id: peer.network_id.clone(), name: Some(peer.name.clone()) })
            .collect();
        let Board { device_id, network_id, .. } = &self.boards[place];
        let event = Event::Neighbours {
            own_device_id: device_id.clone(),
            own_network_id: network_id.clone(),
            neighbours,
        };
        self.events.push_back((place, event));
    }

    /// What an app that is not running misses is gone.
    fn notify(&mut self, place: Place, event: Event) {
        if self.boards[place].is_subscribed {
            self.events.push_back((place, event));
        }
    }
}

fn new_id(rng: &mut fastrand::Rng) -> String {
    format!("{:032x}{:032x}", rng.u128(..), rng.u128(..))
}

//! Which board owns which device, when boards come, go, are reinstalled or clash.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use harmony_home::{Catalog, Device, Home, Layout};

use super::{Change, remote::Remote};
use crate::{Id, Millis, Output, roster::Roster, store::Store};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Owner {
    Board(Id),
    /// Two boards that are both present announce it.
    Disputed,
    Nobody,
}

/// A board's part in the directory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Standing {
    pub is_present: bool,
    /// Another install has taken over its board id or its place on the network.
    pub is_replaced: bool,
}

#[derive(Debug)]
pub(super) struct Directory {
    pub home: Arc<Home>,
    /// Set when presence or announcements may have changed since [`Self::reconcile`].
    pub is_stale: bool,
    pub standings: BTreeMap<Id, Standing>,
    pub neighbours: BTreeMap<String, String>,
    has_new_announcement: bool,
    online: BTreeSet<Id>,
    owners: HashMap<String, (Owner, Arc<Device>)>,
    has_shared_ids: bool,
    /// The home file's, with what the boards announce.
    layout: Layout,
    /// Built when first asked for, so that 32 boards announcing in turn cost one build.
    catalog: OnceCell<Arc<Catalog>>,
}

impl Directory {
    pub fn new(home: Arc<Home>) -> Self {
        Self {
            layout: written_layout(&home),
            home,
            is_stale: true,
            standings: BTreeMap::new(),
            neighbours: BTreeMap::new(),
            has_new_announcement: true,
            online: BTreeSet::new(),
            owners: HashMap::new(),
            has_shared_ids: false,
            catalog: OnceCell::new(),
        }
    }

    pub fn set_home(&mut self, home: Arc<Home>) {
        self.home = home;
        self.on_announcement();
    }

    pub fn forget(&mut self, install: Id) {
        self.standings.remove(&install);
        self.online.remove(&install);
        self.owners.retain(|_, (owner, _)| *owner != Owner::Board(install));
        self.on_announcement();
    }

    pub fn on_announcement(&mut self) {
        self.is_stale = true;
        self.has_new_announcement = true;
    }

    pub fn owner(&self, device_id: &str) -> Owner {
        self.owners.get(device_id).map_or(Owner::Nobody, |(owner, _)| *owner)
    }

    pub fn is_lock(&self, device_id: &str) -> bool {
        self.owners.get(device_id).is_some_and(|(_, device)| device.kind.name() == "lock")
    }

    pub fn reconcile(
        &mut self,
        own: Id,
        roster: &Roster,
        remotes: &mut BTreeMap<Id, Remote>,
        store: &mut Store,
    ) {
        self.is_stale = false;
        self.neighbours =
            roster.neighbours().map(|(network_id, name)| (network_id.to_owned(), name.to_owned())).collect();
        let standings = judge(own, roster, remotes);
        let replaced = |all: &BTreeMap<Id, Standing>| {
            all.iter().filter(|(_, it)| it.is_replaced).map(|(id, _)| *id).collect::<Vec<_>>()
        };
        let may_move = replaced(&standings) != replaced(&self.standings)
            || (self.has_shared_ids && standings != self.standings);
        self.standings = standings;
        if std::mem::take(&mut self.has_new_announcement) || may_move {
            self.assign(remotes);
            store.outputs.push(Output::Changed(Change::Devices));
        }
        let online: BTreeSet<Id> =
            remotes.values().filter(|remote| remote.is_online()).map(|remote| remote.install).collect();
        for install in online.symmetric_difference(&self.online) {
            let devices = remotes[install].inventory.devices.iter();
            store
                .outputs
                .extend(devices.map(|device| Output::Changed(Change::Device(device.id.as_str().into()))));
        }
        self.online = online;
        store.outputs.push(Output::Changed(Change::Boards));
    }

    fn assign(&mut self, remotes: &BTreeMap<Id, Remote>) {
        let mut claimants: Vec<&Remote> =
            remotes.values().filter(|remote| !self.standings[&remote.install].is_replaced).collect();
        claimants.sort_by_key(|remote| {
            std::cmp::Reverse((self.standings[&remote.install].is_present, remote.heard_at))
        });
        self.owners.clear();
        self.has_shared_ids = false;
        self.layout = written_layout(&self.home);
        let mut laid_out: Vec<_> = claimants.iter().map(|remote| &remote.inventory).collect();
        // A disputed word must mean the same whichever board was heard last.
        laid_out.sort_by_key(|inventory| &inventory.board_id);
        for inventory in laid_out.into_iter().filter(|inventory| !inventory.layout.is_empty()) {
            self.layout.add(&inventory.layout);
        }
        for remote in claimants {
            for device in &remote.inventory.devices {
                let Some((owner, _)) = self.owners.get_mut(&device.id) else {
                    self.owners.insert(device.id.clone(), (Owner::Board(remote.install), device.clone()));
                    continue;
                };
                self.has_shared_ids = true;
                if self.standings[&remote.install].is_present {
                    tracing::warn!(
                        "two boards announce the device {:?}; it takes no commands until one is renamed",
                        device.id
                    );
                    *owner = Owner::Disputed;
                }
            }
        }
        self.catalog.take();
    }

    /// Every announced device, and those of the home file that nobody has announced.
    pub fn catalog(&self) -> &Arc<Catalog> {
        self.catalog.get_or_init(|| {
            let mut devices: HashMap<&str, Arc<Device>> =
                self.owners.iter().map(|(id, (_, device))| (id.as_str(), device.clone())).collect();
            for written in self.home.devices() {
                let merged = devices
                    .get(written.id.as_str())
                    .map_or_else(|| written.clone(), |announced| announced.overlaid_with(written));
                devices.insert(&written.id, merged);
            }
            Arc::new(
                Catalog::new(devices.into_values().collect(), &self.layout.rooms)
                    .with_zones(&self.layout.zones),
            )
        })
    }
}

fn written_layout(home: &Home) -> Layout {
    Layout { rooms: home.rooms.clone(), zones: home.zones.clone() }
}

/// Decides who is reachable, and gives each board's standing.
fn judge(own: Id, roster: &Roster, remotes: &mut BTreeMap<Id, Remote>) -> BTreeMap<Id, Standing> {
    // A reinstall keeps the network id, so of those that share one the last to speak is there.
    let mut occupants: BTreeMap<&str, (bool, Option<Millis>, Id)> = BTreeMap::new();
    for remote in remotes.values() {
        let rank = (remote.install == own, remote.heard_at, remote.install);
        occupants.entry(&remote.network_id).and_modify(|best| *best = rank.max(*best)).or_insert(rank);
    }
    let occupants: BTreeSet<Id> = occupants.into_values().map(|(.., install)| install).collect();
    for remote in remotes.values_mut() {
        remote.is_reachable = remote.install == own
            || (occupants.contains(&remote.install) && roster.lists(&remote.network_id));
    }
    let rank = |remote: &Remote| (remote.is_reachable && !remote.is_silent, remote.heard_at, remote.install);
    let standing = |remote: &Remote| {
        let is_present = rank(remote).0;
        let succeeds = |other: &Remote| {
            let has_same_name = other.inventory.board_id == remote.inventory.board_id;
            let has_same_place = other.network_id == remote.network_id && other.heard_at.is_some();
            other.inventory.board_id.is_some()
                && (has_same_name || has_same_place)
                && rank(other) > rank(remote)
        };
        Standing { is_present, is_replaced: !is_present && remotes.values().any(succeeds) }
    };
    remotes.values().map(|remote| (remote.install, standing(remote))).collect()
}

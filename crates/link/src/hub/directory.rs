//! Which board owns which device, when boards come, go, are reinstalled or clash.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use harmony_home::{Catalog, Device, Home, Layout};

use super::{
    Change,
    remote::Remote,
    trust::{Identity, Trust},
};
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
    pub neighbours: BTreeMap<String, Option<String>>,
    /// The boards of the home file that an owner has removed.
    pub removed: BTreeSet<String>,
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
            removed: BTreeSet::new(),
            has_new_announcement: true,
            online: BTreeSet::new(),
            owners: HashMap::new(),
            has_shared_ids: false,
            catalog: OnceCell::new(),
        }
    }

    /// Until the next [`Self::reconcile`], nothing may lead to a board that has been shut out.
    pub fn forget(&mut self, remote: &Remote, store: &mut Store) {
        self.standings.remove(&remote.install);
        self.online.remove(&remote.install);
        self.owners.retain(|_, (owner, _)| *owner != Owner::Board(remote.install));
        tell_of_devices(remote, store);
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
        trust: &mut Trust,
        store: &mut Store,
    ) {
        self.is_stale = false;
        self.neighbours.clone_from(roster.neighbours());
        let standings = judge(own, roster, remotes);
        let replaced = |all: &BTreeMap<Id, Standing>| {
            all.iter().filter(|(_, it)| it.is_replaced).map(|(id, _)| *id).collect::<Vec<_>>()
        };
        let may_move = replaced(&standings) != replaced(&self.standings)
            || (self.has_shared_ids && standings != self.standings);
        self.standings = standings;
        if std::mem::take(&mut self.has_new_announcement) || may_move {
            self.assign(remotes, trust);
            store.outputs.push(Output::Changed(Change::Devices));
        }
        let online: BTreeSet<Id> =
            remotes.values().filter(|remote| remote.is_online()).map(|remote| remote.install).collect();
        for install in online.symmetric_difference(&self.online) {
            tell_of_devices(&remotes[install], store);
        }
        self.online = online;
        store.outputs.push(Output::Changed(Change::Boards));
    }

    fn assign(&mut self, remotes: &BTreeMap<Id, Remote>, trust: &mut Trust) {
        let own = remotes.values().filter(|remote| remote.identity == Identity::Own);
        trust.own_devices =
            own.flat_map(|remote| &remote.inventory.devices).map(|it| it.id.clone()).collect();
        let boards = self.home.boards.iter().map(|board| &board.id);
        self.removed = boards.filter(|id| trust.is_removed(id)).cloned().collect();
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
            for device in remote.inventory.devices.iter().filter(|it| trust.may_own(&remote.identity, &it.id))
            {
                let Some((owner, _)) = self.owners.get_mut(&device.id) else {
                    self.owners.insert(device.id.clone(), (Owner::Board(remote.install), device.clone()));
                    continue;
                };
                self.has_shared_ids = true;
                if self.standings[&remote.install].is_present {
                    tracing::warn!(
                        "two boards announce the device {:?}; it takes no commands until one is stopped or renamed",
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
            for board in &self.home.boards {
                for written in board.devices.iter().map(|hosted| &hosted.device) {
                    let merged = match devices.get(written.id.as_str()) {
                        Some(announced) => announced.overlaid_with(written),
                        None if self.removed.contains(&board.id) => continue,
                        None => written.clone(),
                    };
                    devices.insert(&written.id, merged);
                }
            }
            Arc::new(
                Catalog::new(devices.into_values().collect(), &self.layout.rooms)
                    .with_zones(&self.layout.zones),
            )
        })
    }
}

fn tell_of_devices(remote: &Remote, store: &mut Store) {
    let devices = remote.inventory.devices.iter();
    store.outputs.extend(devices.map(|device| Output::Changed(Change::Device(device.id.as_str().into()))));
}

fn written_layout(home: &Home) -> Layout {
    Layout { rooms: home.rooms.clone(), zones: home.zones.clone() }
}

/// Decides who is reachable, and gives each board's standing.
fn judge(own: Id, roster: &Roster, remotes: &mut BTreeMap<Id, Remote>) -> BTreeMap<Id, Standing> {
    // A reinstall keeps the network id, so of those that share one the last to speak is there.
    // A board can write any network id, so it takes the place only of one with its own key, or with none.
    type Rank = (bool, Option<Millis>, Id);
    let mut occupants: BTreeMap<(&str, Option<&str>), Rank> = BTreeMap::new();
    for remote in remotes.values() {
        let rank = (remote.install == own, remote.heard_at, remote.install);
        occupants
            .entry((&remote.network_id, remote.identity.sealed_as()))
            .and_modify(|best| *best = rank.max(*best))
            .or_insert(rank);
    }
    let occupants: BTreeSet<Id> = occupants.into_values().map(|(.., install)| install).collect();
    for remote in remotes.values_mut() {
        let is_listed = occupants.contains(&remote.install) && roster.lists(&remote.network_id);
        remote.set_reachable(remote.install == own || is_listed);
    }
    let rank = |remote: &Remote| (remote.is_reachable && !remote.is_silent, remote.heard_at, remote.install);
    let standing = |remote: &Remote| {
        let is_present = rank(remote).0;
        let succeeds = |other: &Remote| {
            let has_same_name = other.inventory.board_id == remote.inventory.board_id;
            let has_same_place = other.network_id == remote.network_id && other.heard_at.is_some();
            other.inventory.board_id.is_some()
                && other.identity.sealed_as() == remote.identity.sealed_as()
                && (has_same_name || has_same_place)
                && rank(other) > rank(remote)
        };
        Standing { is_present, is_replaced: !is_present && remotes.values().any(succeeds) }
    };
    remotes.values().map(|remote| (remote.install, standing(remote))).collect()
}

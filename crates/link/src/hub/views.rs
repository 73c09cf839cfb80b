//! What the hub knows, for those who ask without sending a command.

use std::{collections::HashMap, sync::Arc};

use harmony_home::{Catalog, Device, State};
use serde::Serialize;

use super::{Happening, Hub, directory::Owner, remote::Remote};
use crate::Millis;

#[derive(Debug, Default)]
pub struct DeviceView<'a> {
    pub online: bool,
    /// The last reported state, if there has been one.
    pub state: Option<&'a State>,
    /// Unknown when the report is from before the board's present boot was heard, or a gateway did not date it.
    pub age_ms: Option<Millis>,
    pub is_disputed: bool,
    /// The state is what an earlier run of the hub last heard.
    pub is_remembered: bool,
}

#[derive(Debug)]
pub struct Remembered {
    pub state: State,
    /// How old it was when this peer's clock began, if that is known.
    pub age_at_start: Option<Millis>,
}

/// An announced board, a board of the home file that has not spoken, or a paired device that has not.
#[derive(Debug, Default, Serialize)]
pub struct BoardView {
    pub board_id: Option<String>,
    pub online: bool,
    /// Whether its present boot has announced its devices and the state of each.
    pub ready: bool,
    /// Its name in the device manager, while it is listed there.
    pub device_name: Option<String>,
    pub network_id: Option<String>,
    pub install_id: Option<String>,
    pub last_heard_ms: Option<Millis>,
    pub devices: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<String>,
    /// Why its devices are missing or offline although it is there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
}

impl Hub {
    pub fn catalog(&self) -> Arc<Catalog> {
        self.directory.catalog().clone()
    }

    /// Those that are still held, oldest first. If the first is not `number + 1`, the reader fell behind.
    pub fn happenings_after(&self, number: u64) -> impl Iterator<Item = &Arc<Happening>> {
        self.happenings.after(number)
    }

    /// Whether a board is known to have more, which are on their way.
    pub fn awaits_happenings(&self) -> bool {
        self.remotes.values().any(|remote| remote.feed.is_behind())
    }

    /// The number of the newest happening, or 0.
    pub fn last_happening(&self) -> u64 {
        self.happenings.last()
    }

    pub(crate) fn remember(&mut self, states: HashMap<String, Remembered>) {
        self.remembered = states;
    }

    pub fn device(&self, now: Millis, device_id: &str) -> DeviceView<'_> {
        let mut view = self.reported(now, device_id);
        if view.age_ms.is_some() {
            return view;
        }
        let Some(remembered) = self.remembered.get(device_id) else { return view };
        // A lamp that is there can be asked, and its old state would only mislead. A sensor may be silent for hours.
        let fits = |device: &Arc<Device>| {
            (!view.online || device.has_only_readings()) && device.check_state(&remembered.state).is_ok()
        };
        if view.state.is_none() && self.directory.catalog().get(device_id).is_some_and(fits) {
            view.state = Some(&remembered.state);
            view.is_remembered = true;
        }
        if view.state == Some(&remembered.state) {
            view.age_ms = remembered.age_at_start.map(|age| age + now);
        }
        view
    }

    fn reported(&self, now: Millis, device_id: &str) -> DeviceView<'_> {
        let remote = match self.directory.owner(device_id) {
            Owner::Board(install) => &self.remotes[&install],
            owner => return DeviceView { is_disputed: owner == Owner::Disputed, ..DeviceView::default() },
        };
        let status = remote.inventory.status(device_id);
        let reported = status.filter(|(_, status)| !status.state.is_empty());
        DeviceView {
            online: remote.is_online() && status.is_some_and(|(_, status)| status.available),
            state: reported.map(|(_, status)| &status.state),
            age_ms: reported.and_then(|(boot, status)| remote.age(now, boot, status)),
            ..DeviceView::default()
        }
    }

    /// Whether every board of the home file has announced itself and its devices' states.
    pub fn is_ready(&self) -> bool {
        let is_ready = |id: &String| {
            self.current().any(|remote| remote.inventory.board_id.as_ref() == Some(id) && is_ready(remote))
        };
        !self.directory.is_stale && self.directory.home.boards.iter().all(|board| is_ready(&board.id))
    }

    fn current(&self) -> impl Iterator<Item = &Remote> {
        let standings = self.directory.standings.iter().filter(|(_, standing)| !standing.is_replaced);
        standings
            .map(|(install, _)| &self.remotes[install])
            .filter(|remote| remote.inventory.board_id.is_some())
    }

    pub fn boards(&self, now: Millis) -> Vec<BoardView> {
        let mut boards: Vec<BoardView> = self.current().map(|remote| self.board(now, remote)).collect();
        for board in &self.directory.home.boards {
            if !boards.iter().any(|known| known.board_id.as_ref() == Some(&board.id)) {
                let devices = board.devices.iter().map(|hosted| hosted.device.id.clone());
                let devices: Vec<String> =
                    devices.filter(|id| self.directory.owner(id) == Owner::Nobody).collect();
                // A board whose devices are all hosted elsewhere is not missing.
                if !devices.is_empty() || board.devices.is_empty() {
                    boards.push(BoardView {
                        board_id: Some(board.id.clone()),
                        devices,
                        ..BoardView::default()
                    });
                }
            }
        }
        boards.sort_by(|a, b| a.board_id.cmp(&b.board_id));
        for (network_id, name) in &self.directory.neighbours {
            if !boards.iter().any(|known| known.network_id.as_ref() == Some(network_id)) {
                boards.push(BoardView {
                    device_name: Some(name.clone()),
                    network_id: Some(network_id.clone()),
                    ..BoardView::default()
                });
            }
        }
        boards
    }

    /// What the boards that are online say is amiss, such as a gateway that refuses them.
    pub fn troubles(&self) -> impl Iterator<Item = &str> {
        self.current().filter(|remote| remote.is_online()).filter_map(|it| it.inventory.trouble.as_deref())
    }

    fn board(&self, now: Millis, remote: &Remote) -> BoardView {
        let inventory = &remote.inventory;
        let devices: Vec<String> = inventory.devices.iter().map(|device| device.id.clone()).collect();
        let twins = self.current().filter(|other| {
            other.install != remote.install && other.inventory.board_id == inventory.board_id
        });
        let disputed = devices.iter().filter(|id| self.directory.owner(id) == Owner::Disputed);
        let conflicts = (twins
            .map(|twin| format!("the install {} announces the same board id", twin.install)))
        .chain(disputed.map(|id| format!("another board also announces the device {id}")))
        .collect();
        BoardView {
            board_id: inventory.board_id.clone(),
            trouble: inventory.trouble.clone().filter(|_| remote.is_online()),
            online: remote.is_online(),
            ready: is_ready(remote),
            device_name: self.directory.neighbours.get(&remote.network_id).cloned(),
            network_id: Some(remote.network_id.clone()),
            install_id: Some(remote.install.to_string()),
            last_heard_ms: remote.heard_at.map(|at| now.saturating_sub(at)),
            devices,
            conflicts,
        }
    }
}

fn is_ready(remote: &Remote) -> bool {
    remote.running_boot().is_some_and(|boot| remote.inventory.is_complete_for(boot))
}

//! What the hub knows of its boards, and why any is away.

use harmony_home::{Board, quoted};
use serde::Serialize;

use super::{
    Hub,
    directory::Owner,
    refusals::Refusal,
    remote::{Remote, TWINS},
    trust::{Identity, Objection},
};
use crate::Millis;

const NEITHER_HOSTED_NOR_INVITED: &str = "this hub does not host the board, and has no join code for it; \
    use --board to host it, `harmony-mcp board add` for another machine, or --url for a hub that is running";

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
    /// Whether its rows are sealed, or will be when it joins. Absent for a board in the hub's own process.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sealed: Option<bool>,
    /// Why it is away, or why its devices are missing or offline although it is there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
    /// The same for a program, while it is away.
    #[serde(skip)]
    pub absence: Option<Absence>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Absence {
    WrongCode,
    /// It has no join code, and needs one.
    NeedsCode,
    BrokerIsAway,
}

impl Hub {
    /// Whether every board of the home file has announced itself and its devices' states.
    pub fn is_ready(&self) -> bool {
        self.are_ready(self.written_boards().map(|board| board.id.as_str()))
    }

    /// As [`Self::is_ready`], for these boards.
    pub fn are_ready<'a>(&self, mut board_ids: impl Iterator<Item = &'a str>) -> bool {
        let is_ready = |id| {
            self.current().any(|remote| remote.inventory.board_id.as_deref() == Some(id) && remote.is_ready())
        };
        !self.directory.is_stale && board_ids.all(is_ready)
    }

    /// Whether a board that has a join code is not ready, and could be.
    pub fn awaits_sealed_boards(&self) -> bool {
        let invited = self.trust.keyring.boards.keys().filter(|id| self.has_code(id));
        self.trouble.is_none() && !self.are_ready(invited.map(String::as_str))
    }

    fn written_boards(&self) -> impl Iterator<Item = &Board> {
        self.directory.home.boards.iter().filter(|board| !self.directory.removed.contains(&board.id))
    }

    fn current(&self) -> impl Iterator<Item = &Remote> {
        let standings = self.directory.standings.iter().filter(|(_, standing)| !standing.is_replaced);
        standings
            .map(|(install, _)| &self.remotes[install])
            .filter(|remote| remote.inventory.board_id.is_some())
    }

    pub fn boards(&self, now: Millis) -> Vec<BoardView> {
        let mut boards: Vec<BoardView> = self.current().map(|remote| self.board(now, remote)).collect();
        for board in self.written_boards() {
            let devices = board.devices.iter().map(|hosted| hosted.device.id.clone());
            let devices: Vec<String> =
                devices.filter(|id| self.directory.owner(id) == Owner::Nobody).collect();
            // A board whose devices are all hosted elsewhere is not missing.
            if !devices.is_empty() || board.devices.is_empty() {
                self.add_if_absent(&mut boards, &board.id, devices);
            }
        }
        for (board_id, member) in &self.trust.keyring.boards {
            if member.code.is_some() || (!member.is_removed && self.refusal_of(board_id).is_some()) {
                self.add_if_absent(&mut boards, board_id, Vec::new());
            }
        }
        boards.sort_by(|a, b| a.board_id.cmp(&b.board_id));
        for (network_id, name) in &self.directory.neighbours {
            if name.is_some() && !boards.iter().any(|known| known.network_id.as_ref() == Some(network_id)) {
                boards.push(BoardView {
                    device_name: name.clone(),
                    network_id: Some(network_id.clone()),
                    ..BoardView::default()
                });
            }
        }
        boards
    }

    fn add_if_absent(&self, boards: &mut Vec<BoardView>, board_id: &str, devices: Vec<String>) {
        if boards.iter().all(|known| known.board_id.as_deref() != Some(board_id)) {
            boards.push(BoardView {
                board_id: Some(board_id.to_owned()),
                network_id: self.refusal_of(board_id).map(|refusal| refusal.network_id.clone()),
                devices,
                sealed: self.has_code(board_id).then_some(true),
                trouble: self.why_absent(board_id),
                absence: self.absence_of(board_id),
                ..BoardView::default()
            });
        }
    }

    fn has_code(&self, board_id: &str) -> bool {
        self.trust.member(board_id).is_some_and(|member| member.code.is_some())
    }

    fn refusal_of(&self, board_id: &str) -> Option<&Refusal> {
        let mut refusals = self.refusals.told().map(|(_, refusal)| refusal);
        refusals.find(|it| it.board_id == board_id && self.directory.neighbours.contains_key(&it.network_id))
    }

    pub(super) fn why_refused(&self, board_id: &str) -> Option<String> {
        self.refusal_of(board_id).map(|refusal| format!("the board is refused, because {}", refusal.reason()))
    }

    fn absence_of(&self, board_id: &str) -> Option<Absence> {
        let can_only_join = self.directory.home.link.broker.is_some() && !self.trust.admits_strangers;
        match self.refusal_of(board_id).map(|refusal| refusal.objection) {
            Some(Objection::WrongCode) => Some(Absence::WrongCode),
            Some(_) => Some(Absence::NeedsCode),
            None if self.has_code(board_id) => self.trouble.as_ref().map(|_| Absence::BrokerIsAway),
            None => can_only_join.then_some(Absence::NeedsCode),
        }
    }

    /// What is known of why a board is not there.
    fn why_absent(&self, board_id: &str) -> Option<String> {
        match self.absence_of(board_id)? {
            Absence::BrokerIsAway => self.trouble.clone(),
            _ => self.why_refused(board_id).or_else(|| Some(NEITHER_HOSTED_NOR_INVITED.to_owned())),
        }
    }

    /// Why this board has not announced a device that is its own.
    pub(super) fn why_unannounced(&self, board_id: &str) -> Option<String> {
        if self.is_online(board_id) {
            return Some(format!("the board {} is online, and does not host it", quoted(board_id)));
        }
        self.why_absent(board_id)
    }

    fn is_online(&self, board_id: &str) -> bool {
        self.current().any(|it| it.is_online() && it.inventory.board_id.as_deref() == Some(board_id))
    }

    /// Why devices may be missing: what the platform and the boards that are online say is amiss, such as a
    /// gateway that refuses them, and boards whose devices the hub has yet to learn.
    pub fn troubles(&self) -> Vec<String> {
        let online = self.current().filter(|remote| remote.is_online());
        let mut troubles: Vec<String> =
            online.filter_map(|it| it.inventory.trouble.clone()).chain(self.trouble.clone()).collect();
        let has_spoken = |id: &str| self.current().any(|it| it.inventory.board_id.as_deref() == Some(id));
        let importers = self.written_boards().filter(|board| board.imports_devices()).map(|board| &board.id);
        let joined =
            self.trust.keyring.boards.iter().filter(|(_, it)| !it.devices.is_empty()).map(|(id, _)| id);
        for id in importers.chain(joined).filter(|id| !has_spoken(id)) {
            let cause = self.why_absent(id).unwrap_or_else(|| "it does not answer".to_owned());
            troubles.push(format!("the board {} is away: {cause}", quoted(id)));
        }
        troubles
    }

    fn board(&self, now: Millis, remote: &Remote) -> BoardView {
        let inventory = &remote.inventory;
        let announced = inventory.devices.iter().map(|device| device.id.clone());
        let (devices, foreign): (Vec<String>, Vec<String>) =
            announced.partition(|id| self.trust.may_own(&remote.identity, id));
        let twins = self.current().filter(|other| {
            other.install != remote.install && other.inventory.board_id == inventory.board_id
        });
        let disputed = devices.iter().filter(|id| self.directory.owner(id) == Owner::Disputed);
        let conflicts = (twins
            .map(|twin| format!("the install {} announces the same board id", twin.install)))
        .chain(disputed.map(|id| format!("another board also announces the device {id}")))
        .chain(foreign.iter().map(|id| {
            format!("it announces the device {id}, which is another board's; the hub's home file can move it")
        }))
        .chain(remote.has_twin(now).then(|| TWINS.to_owned()))
        .collect();
        let why_absent = || self.why_absent(remote.identity.sealed_as()?);
        BoardView {
            board_id: inventory.board_id.clone(),
            sealed: (remote.identity != Identity::Own).then(|| remote.identity != Identity::Unsealed),
            trouble: if remote.is_online() { inventory.trouble.clone() } else { why_absent() },
            absence: remote
                .identity
                .sealed_as()
                .filter(|_| !remote.is_online())
                .and_then(|id| self.absence_of(id)),
            online: remote.is_online(),
            ready: remote.is_ready(),
            device_name: self.directory.neighbours.get(&remote.network_id).cloned().flatten(),
            network_id: Some(remote.network_id.clone()),
            install_id: Some(remote.install.to_string()),
            last_heard_ms: remote.heard_at.map(|at| now.saturating_sub(at)),
            devices,
            conflicts,
        }
    }
}

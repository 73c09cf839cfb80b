//! The boards of the home file that run in the hub's own process.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::{Context, Result};
use futures::future::join_all;
use harmony_drivers::{BoardChange, HostedBoard};
use harmony_home::{Board, Home, quoted};
use harmony_link::{Config, Link, drivers::VirtualDevices};
use harmony_platforms::LocalNetwork;
use tokio::time::{sleep, timeout};

/// The hub hears a board in a few turns of the runtime. This only bounds the wait.
const HEARING_PATIENCE: Duration = Duration::from_secs(10);

/// Whether this process hosts the board.
pub type BoardFilter = Box<dyn Fn(&Board) -> bool + Send + Sync>;

/// The boards run on whether or not this is kept.
pub struct LocalBoards {
    hub: Link,
    network: LocalNetwork,
    virtual_devices: VirtualDevices,
    is_hosted: BoardFilter,
    boards: BTreeMap<String, HostedBoard>,
}

/// What an edit of the home file asks of the boards, checked and ready for [`LocalBoards::apply`].
pub struct BoardChanges {
    /// By board id. A board that goes is first changed to one without devices.
    changes: Vec<(String, BoardChange)>,
    leaving: Vec<String>,
}

impl BoardChanges {
    pub fn disturbed(&self) -> BTreeSet<String> {
        self.changes.iter().flat_map(|(_, change)| change.disturbed()).cloned().collect()
    }
}

impl LocalBoards {
    /// Returns once each gateway has answered or had its time, and the hub has heard every board.
    pub async fn start(
        hub: &Link,
        network: &LocalNetwork,
        virtual_devices: &VirtualDevices,
        home: &Home,
        is_hosted: BoardFilter,
    ) -> Result<Self> {
        let mut boards = BTreeMap::new();
        let mut gateways = Vec::new();
        for board in home.boards.iter().filter(|board| is_hosted(board)) {
            let (hosted, connecting) = HostedBoard::start(&join(network, &board.id), board, virtual_devices)?;
            boards.insert(board.id.clone(), hosted);
            gateways.push(connecting);
        }
        for connecting in gateways {
            connecting.settled().await;
        }
        let started = Self {
            hub: hub.clone(),
            network: network.clone(),
            virtual_devices: virtual_devices.clone(),
            is_hosted,
            boards,
        };
        started.wait_until_heard().await;
        Ok(started)
    }

    /// Changes nothing, so an edit that one board cannot follow is followed by none.
    pub async fn prepare(&self, home: &Home, takes_new: bool) -> Result<BoardChanges> {
        let is_wanted =
            |board: &&Board| (self.is_hosted)(board) && (takes_new || self.boards.contains_key(&board.id));
        let wanted: Vec<&Board> = home.boards.iter().filter(is_wanted).collect();
        let mut changes = Vec::new();
        let mut leaving = Vec::new();
        for (id, hosted) in &self.boards {
            if wanted.iter().all(|board| board.id != *id) {
                changes.push((id.clone(), hosted.prepare(&Board::empty(id)).await?));
                leaving.push(id.clone());
            }
        }
        for board in wanted {
            let change = match self.boards.get(&board.id) {
                Some(hosted) => hosted.prepare(board).await,
                None => BoardChange::first(board).await,
            };
            changes.push((
                board.id.clone(),
                change.with_context(|| format!("the board {}", quoted(&board.id)))?,
            ));
        }
        Ok(BoardChanges { changes, leaving })
    }

    /// Returns once the hub has heard the result. After an error, all but the device that it names has changed.
    pub async fn apply(&mut self, BoardChanges { changes, leaving }: BoardChanges) -> Result<()> {
        let mut applying = Vec::new();
        for (id, change) in changes {
            let mut hosted = match self.boards.remove(&id) {
                Some(hosted) => hosted,
                None => HostedBoard::empty(&join(&self.network, &id), &id, &self.virtual_devices),
            };
            applying.push(async move {
                let result = hosted.apply(change).await;
                (id, hosted, result)
            });
        }
        let mut outcome = Ok(());
        for (id, hosted, result) in join_all(applying).await {
            outcome = outcome.and(result.with_context(|| format!("the board {}", quoted(&id))));
            self.boards.insert(id, hosted);
        }
        self.wait_until_heard().await;
        for id in leaving {
            self.remove(&id).await;
        }
        outcome
    }

    async fn wait_until_heard(&self) {
        let heard = async {
            for hosted in self.boards.values() {
                self.hub.catch_up_with(hosted.link()).await;
            }
        };
        if timeout(HEARING_PATIENCE, heard).await.is_err() {
            tracing::warn!("the hub has yet to hear all that its own boards have");
        }
    }

    async fn remove(&mut self, id: &str) {
        let Some(hosted) = self.boards.remove(id) else { return };
        hosted.link().stop();
        // Its last rows would bring it back if the hub read them afterwards.
        let has_left = async {
            while self.is_online(id) {
                sleep(Duration::from_millis(2)).await;
            }
        };
        let _ = timeout(HEARING_PATIENCE, has_left).await;
        self.hub.forget_board(id);
    }

    fn is_online(&self, id: &str) -> bool {
        let boards = self.hub.read(|hub, now| hub.boards(now)).unwrap_or_default();
        boards.iter().any(|board| board.online && board.board_id.as_deref() == Some(id))
    }
}

fn join(network: &LocalNetwork, board_id: &str) -> Link {
    let (platform, mailbox) = network.join(board_id);
    Link::start(Config::new(None, Some(board_id.to_owned())), platform, mailbox)
}

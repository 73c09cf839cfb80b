//! A board of the home file on its link, which can be changed while it runs.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use harmony_home::{Board, Device, Driver as Setting, Hosted};
use harmony_link::{HostError, Link, MAX_ANNOUNCEMENT_BYTES, drivers::VirtualDevices};
use tokio::{
    task::spawn_blocking,
    time::{Instant, sleep},
};

use crate::{Absent, BoardError, Connecting, home_assistant, zigbee};

/// How long a change waits for a moment in which its devices have no command, before it makes one.
const LULL_PATIENCE: Duration = Duration::from_millis(500);
const LOOK_EVERY: Duration = Duration::from_millis(2);

/// Its gateways run until the link stops, whether or not this is kept.
pub struct HostedBoard {
    link: Link,
    board: Arc<Board>,
    virtual_devices: VirtualDevices,
    brokers: zigbee::Brokers,
    home_assistant: home_assistant::Instance,
}

/// A board's next description, checked and ready for [`HostedBoard::apply`].
pub struct BoardChange {
    board: Arc<Board>,
    brokers: zigbee::Plans,
    disturbed: BTreeSet<String>,
}

impl BoardChange {
    /// The devices that come, go, or are described or reached in another way. No other notices the change.
    pub fn disturbed(&self) -> &BTreeSet<String> {
        &self.disturbed
    }

    /// For an unsealed board that does not run yet. Apply it to [`HostedBoard::empty`].
    pub async fn first(board: &Board) -> Result<Self, BoardError> {
        Self::between(Arc::new(Board::empty(&board.id)), board, MAX_ANNOUNCEMENT_BYTES).await
    }

    async fn between(former: Arc<Board>, board: &Board, room: usize) -> Result<Self, BoardError> {
        let board = Arc::new(board.clone());
        let check = move || {
            check_size(&board, room)?;
            let disturbed = changed_entries(&former, &board);
            Ok(Self { disturbed, ..Self::check(board, room)? })
        };
        spawn_blocking(check).await.expect("a check neither panics nor is cancelled")
    }

    /// It reads files, and grows with the board.
    fn check(board: Arc<Board>, room: usize) -> Result<Self, BoardError> {
        home_assistant::check(&board)?;
        Ok(Self { brokers: zigbee::Plans::of(&board, room)?, board, disturbed: BTreeSet::new() })
    }
}

impl HostedBoard {
    /// Hosts a board's devices on `link`, each with the driver that the home file names.
    pub fn start(
        link: &Link,
        board: &Board,
        virtual_devices: &VirtualDevices,
    ) -> Result<(Self, Connecting), BoardError> {
        let change = BoardChange::check(Arc::new(board.clone()), link.announcement_room())?;
        let mut hosted = Self::empty(link, &board.id, virtual_devices);
        let connecting = hosted.replace(change)?;
        Ok((hosted, connecting))
    }

    /// A board that has no devices until a change brings them.
    pub fn empty(link: &Link, board_id: &str, virtual_devices: &VirtualDevices) -> Self {
        Self {
            link: link.clone(),
            board: Arc::new(Board::empty(board_id)),
            virtual_devices: virtual_devices.clone(),
            brokers: zigbee::Brokers::default(),
            home_assistant: home_assistant::Instance::default(),
        }
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    /// Follows an edit of the home file. After an error the board is as it was.
    pub async fn update(&mut self, board: &Board) -> Result<(), BoardError> {
        let change = self.prepare(board).await?;
        self.apply(change).await
    }

    /// Finds what could go wrong and which devices are concerned, and changes none of them.
    pub async fn prepare(&self, board: &Board) -> Result<BoardChange, BoardError> {
        let mut change =
            BoardChange::between(self.board.clone(), board, self.link.announcement_room()).await?;
        change.disturbed.extend(self.brokers.disturbed_by(&mut change.brokers).await);
        change.disturbed.extend(self.home_assistant.disturbed_by(&change.board));
        Ok(change)
    }

    /// Lets the disturbed devices finish their commands first, and holds later ones back until their gateways have answered.
    pub async fn apply(&mut self, change: BoardChange) -> Result<(), BoardError> {
        self.drain(&change.disturbed).await;
        for hosted in self.new_virtual_devices(&change.board) {
            self.virtual_devices.reset(&hosted.device.id);
        }
        let result = match self.replace(change) {
            Ok(connecting) => {
                connecting.settled().await;
                Ok(())
            }
            Err(error) => Err(error),
        };
        self.link.hold_back(BTreeSet::new());
        result
    }

    async fn drain(&self, device_ids: &BTreeSet<String>) {
        // In a lull nothing is queued either, which matters for a device that is to go.
        let give_up_at = Instant::now() + LULL_PATIENCE;
        while self.link.is_working_on(device_ids) && Instant::now() < give_up_at {
            sleep(LOOK_EVERY).await;
        }
        self.link.hold_back(device_ids.clone());
        // The link ends every command soon after its deadline.
        while self.link.is_working_on(device_ids) {
            sleep(LOOK_EVERY).await;
        }
    }

    /// Those that begin with the state that the file gives.
    fn new_virtual_devices<'a>(&self, board: &'a Board) -> Vec<&'a Hosted> {
        let former = by_id(&self.board);
        let mut new = Vec::new();
        for hosted in board.devices.iter().filter(|it| matches!(it.driver, Setting::Virtual(_))) {
            if !former.get(hosted.device.id.as_str()).is_some_and(|old| is_same_hardware(old, hosted)) {
                new.push(hosted);
            }
        }
        new
    }

    /// It does not wait, so the hub hears of the whole change at once.
    fn replace(&mut self, change: BoardChange) -> Result<Connecting, BoardError> {
        let BoardChange { board, brokers, .. } = change;
        let former = std::mem::replace(&mut self.board, board.clone());
        // Every driver lets go first, or one could unhost what another has just taken over.
        let entries = by_id(&board);
        for old in former.devices.iter().filter(|it| !is_behind_gateway(it)) {
            if entries.get(old.device.id.as_str()).is_none_or(|new| is_behind_gateway(new)) {
                let _ = self.link.unhost(&old.device.id);
            }
        }
        self.brokers.let_go(&board, &brokers);
        self.home_assistant.let_go(&board);

        let former = by_id(&former);
        let mut result = Ok(());
        for hosted in &board.devices {
            if former.get(hosted.device.id.as_str()) != Some(&hosted) || !self.link.hosts(&hosted.device.id) {
                result = result.and(self.host(hosted));
            }
        }
        let (attempt, connecting) = Connecting::begin();
        self.home_assistant.take_up(&self.link, &board, &attempt);
        self.brokers.take_up(&self.link, brokers, &attempt);
        result?;
        Ok(connecting)
    }

    fn host(&self, Hosted { device, driver }: &Hosted) -> Result<(), HostError> {
        match driver {
            Setting::Virtual(initial) => {
                self.virtual_devices.attach(&self.link, &self.board.id, device, initial)
            }
            // Its gateway has it already, and describes it anew.
            Setting::Zigbee2Mqtt { .. } | Setting::HomeAssistant if self.link.hosts(&device.id) => Ok(()),
            _ => self.link.host(device.clone(), None, Arc::new(Absent)),
        }
    }
}

fn is_behind_gateway(hosted: &Hosted) -> bool {
    matches!(hosted.driver, Setting::Zigbee2Mqtt { .. } | Setting::HomeAssistant)
}

/// Whether they differ only in names, room and guards.
fn is_same_hardware(old: &Hosted, new: &Hosted) -> bool {
    let Device { name, room, aliases, approval, in_groups, .. } = Device::clone(&new.device);
    let relabelled = Device { name, room, aliases, approval, in_groups, ..Device::clone(&old.device) };
    old.driver == new.driver && relabelled == *new.device
}

fn by_id(board: &Board) -> HashMap<&str, &Hosted> {
    board.devices.iter().map(|hosted| (hosted.device.id.as_str(), hosted)).collect()
}

fn changed_entries(former: &Board, board: &Board) -> BTreeSet<String> {
    let mut former = by_id(former);
    let mut changed = BTreeSet::new();
    for hosted in &board.devices {
        if former.remove(hosted.device.id.as_str()) != Some(hosted) {
            changed.insert(hosted.device.id.clone());
        }
    }
    changed.extend(former.into_keys().map(str::to_owned));
    changed
}

/// The link would say so only when half of the devices had been hosted.
fn check_size(board: &Board, room: usize) -> Result<(), HostError> {
    let mut bytes = 0;
    for hosted in &board.devices {
        bytes += serde_json::to_vec(&hosted.device).map_or(0, |text| text.len() + 1);
    }
    if bytes > room { Err(HostError::AnnouncementTooLarge { most_bytes: room }) } else { Ok(()) }
}

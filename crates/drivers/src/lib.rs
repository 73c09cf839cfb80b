//! The last hop: what carries a command from a board to a real device.

pub mod confirmation;
#[cfg_attr(not(feature = "home-assistant"), path = "no_home_assistant.rs")]
mod home_assistant;
mod hosted_board;
pub mod reconnection;
#[cfg_attr(not(feature = "mqtt"), path = "no_zigbee.rs")]
pub mod zigbee;

use std::time::Duration;

use harmony_home::Board;
use harmony_link::{
    JobEnd, Link,
    drivers::{Driver, Task, VirtualDevices},
};
pub use hosted_board::{BoardChange, HostedBoard};
use tokio::{sync::mpsc, time::Instant};

/// How long a start waits for gateways. Their devices are offline until they answer.
const GATEWAY_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum BoardError {
    #[error("{0}")]
    Device(#[from] harmony_link::HostError),
    #[cfg(feature = "mqtt")]
    #[error("{0}")]
    CaFile(harmony_tls::TlsError),
    #[error("zigbee2mqtt needs a build with the feature mqtt")]
    NoMqtt,
    #[error("home_assistant needs a build with the feature home-assistant")]
    NoHomeAssistant,
}

/// Hosts a board that never changes. See [`HostedBoard::start`].
pub fn host_board(
    link: &Link,
    board: &Board,
    virtual_devices: &VirtualDevices,
) -> Result<Connecting, BoardError> {
    HostedBoard::start(link, board, virtual_devices).map(|(_, connecting)| connecting)
}

/// A board's first attempts to reach its gateways. Each holds a sender until it is over.
pub struct Connecting {
    attempts: mpsc::Receiver<()>,
    until: Instant,
}

impl Connecting {
    fn begin() -> (mpsc::Sender<()>, Self) {
        let (attempt, attempts) = mpsc::channel(1);
        (attempt, Self { attempts, until: Instant::now() + GATEWAY_PATIENCE })
    }

    pub async fn settled(mut self) {
        let _ = tokio::time::timeout_at(self.until, self.attempts.recv()).await;
    }
}

/// Stands in until the device's own driver takes over.
pub struct Absent;

impl Driver for Absent {
    fn run(&self, task: Task) {
        task.end(JobEnd::Unreachable("no driver is attached to it".to_owned()));
    }
}

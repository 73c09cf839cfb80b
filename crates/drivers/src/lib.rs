//! The last hop: what carries a command from a board to a real device.

pub mod confirmation;
#[cfg(feature = "home-assistant")]
mod home_assistant;
pub mod reconnection;
#[cfg(feature = "mqtt")]
pub mod zigbee;

use std::{sync::Arc, time::Duration};

use harmony_home::{Board, Driver as Setting};
use harmony_link::{
    JobEnd, Link,
    drivers::{Driver, Task, VirtualDevices},
};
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

/// Hosts a board's devices on `link`, each with the driver that the home file names.
pub fn host_board(
    link: &Link,
    board: &Board,
    virtual_devices: &VirtualDevices,
) -> Result<Connecting, BoardError> {
    for hosted in &board.devices {
        match &hosted.driver {
            Setting::Virtual(initial) => virtual_devices.attach(link, &board.id, &hosted.device, initial)?,
            Setting::App | Setting::Zigbee2Mqtt { .. } | Setting::HomeAssistant => {
                link.host(hosted.device.clone(), None, Arc::new(Absent))?
            }
        }
    }
    let (attempt, attempts) = mpsc::channel(1);
    if let Some(settings) = &board.home_assistant {
        connect_home_assistant(link, board, settings, attempt.clone())?;
    }
    if board.import.is_some()
        || board.devices.iter().any(|it| matches!(it.driver, Setting::Zigbee2Mqtt { .. }))
    {
        connect(link, board, attempt)?;
    }
    Ok(Connecting { attempts, until: Instant::now() + GATEWAY_PATIENCE })
}

#[cfg(feature = "home-assistant")]
use home_assistant::connect as connect_home_assistant;
#[cfg(feature = "mqtt")]
use zigbee::connect;

#[cfg(not(feature = "home-assistant"))]
fn connect_home_assistant(
    _: &Link,
    _: &Board,
    _: &harmony_home::HomeAssistant,
    _: mpsc::Sender<()>,
) -> Result<(), BoardError> {
    Err(BoardError::NoHomeAssistant)
}

#[cfg(not(feature = "mqtt"))]
fn connect(_: &Link, _: &Board, _: mpsc::Sender<()>) -> Result<(), BoardError> {
    Err(BoardError::NoMqtt)
}

/// A board's first attempts to reach its gateways. Each holds a sender until it is over.
pub struct Connecting {
    attempts: mpsc::Receiver<()>,
    until: Instant,
}

impl Connecting {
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

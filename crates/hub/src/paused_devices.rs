//! Keeping commands away from some devices while the home file changes them.

use std::{collections::BTreeSet, time::Duration};

use tokio::time::{Instant, sleep};

use crate::{CommandService, DeviceBook};

const LOOK_EVERY: Duration = Duration::from_millis(5);

/// Dropping it sends the commands that have waited. A service has one at a time.
pub struct PausedDevices {
    service: CommandService,
    devices: DeviceBook,
}

impl PausedDevices {
    /// Returns once the commands that they have been given so far have ended, or after `patience`.
    pub async fn drain(
        service: &CommandService,
        devices: &DeviceBook,
        device_ids: BTreeSet<String>,
        patience: Duration,
    ) -> Self {
        service.change(|dispatcher, _| dispatcher.pause(device_ids));
        let paused = Self { service: service.clone(), devices: devices.clone() };
        let give_up_at = Instant::now() + patience;
        while !service.change(|dispatcher, _| dispatcher.is_drained()) && Instant::now() < give_up_at {
            sleep(LOOK_EVERY).await;
        }
        service.change(|dispatcher, _| dispatcher.seal());
        paused
    }
}

impl Drop for PausedDevices {
    fn drop(&mut self) {
        let catalog = self.devices.catalog();
        self.service.change(|dispatcher, now| dispatcher.resume(now, &catalog));
    }
}

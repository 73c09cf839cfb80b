//! The whole home at one moment, for whoever runs the hub.

use std::sync::Arc;

use harmony_home::{Catalog, Device, Routine, Scenes};
use harmony_link::{BoardView, Hub};

use crate::Engine;

pub struct Overview {
    pub catalog: Arc<Catalog>,
    pub offline_devices: Vec<Arc<Device>>,
    pub boards: Vec<BoardView>,
    pub scenes: Arc<Scenes>,
    pub routines: Vec<Arc<Routine>>,
}

impl Engine {
    /// It uses no disk, but takes longer the larger the home is.
    pub fn overview(&self) -> Overview {
        let catalog = self.catalog();
        let mut offline_devices = Vec::new();
        for device in catalog.devices() {
            if !self.hub(|hub, now| hub.device(now, &device.id).online) {
                offline_devices.push(device.clone());
            }
        }
        Overview {
            catalog,
            offline_devices,
            boards: self.hub(Hub::boards),
            scenes: self.0.scenes.latest(),
            #[cfg(feature = "time")]
            routines: self.0.time.keeper.routines.list().into_iter().map(|listed| listed.routine).collect(),
            #[cfg(not(feature = "time"))]
            routines: Vec::new(),
        }
    }
}

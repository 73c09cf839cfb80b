//! The devices that the app has registered.

use std::{collections::HashSet, sync::Arc};

use harmony_drivers::Absent;
use harmony_home::{Device, DeviceEntry, Driver as Setting, Hosted, State, quoted};
use harmony_link::Link;
use parking_lot::Mutex;

use crate::{Error, app_driver::AppDriver, handlers::Handler};

pub(crate) struct AppDevices {
    link: Link,
    /// The devices that the home file gives to the app driver on this board.
    declared: Vec<Arc<Device>>,
    registered: Mutex<HashSet<String>>,
}

impl AppDevices {
    pub fn new<'a>(link: Link, hosted: impl Iterator<Item = &'a Hosted>) -> Self {
        let declared = hosted
            .filter(|hosted| matches!(hosted.driver, Setting::App))
            .map(|hosted| hosted.device.clone())
            .collect();
        Self { link, declared, registered: Mutex::default() }
    }

    fn declared(&self, id: &str) -> Option<&Arc<Device>> {
        self.declared.iter().find(|device| device.id == id)
    }

    pub fn add(&self, handler: Handler, device_json: &str) -> Result<(), Error> {
        let entry = read_description(device_json)?;
        let (device, report) = entry.into_parts();
        let id = device.id.clone();
        let mut registered = self.registered.lock();
        let declared = self.declared(&id);
        if registered.contains(&id) || (declared.is_none() && self.link.hosts(&id)) {
            return Err(Error::bad_request(format!("this board already hosts a device {}", quoted(&id))));
        }
        let device = Arc::new(device);
        let device = declared.map_or(device.clone(), |written| device.overlaid_with(written));
        let driver = Arc::new(AppDriver::new(self.link.clone(), handler));
        self.link.host(device, Some(report), driver).map_err(Error::bad_request)?;
        registered.insert(id);
        Ok(())
    }

    fn check_registered(&self, id: &str) -> Result<(), Error> {
        if self.registered.lock().contains(id) {
            return Ok(());
        }
        Err(Error::bad_request(format!("the app has registered no device {}", quoted(id))))
    }

    pub fn report(&self, id: &str, state: Option<State>) -> Result<(), Error> {
        self.check_registered(id)?;
        self.link.report(id, state).map_err(Error::bad_request)
    }

    pub fn report_event(&self, id: &str, name: &str) -> Result<(), Error> {
        self.check_registered(id)?;
        self.link.report_event(id, name).map_err(Error::bad_request)
    }

    /// A device of the home file stays listed, as offline.
    pub fn remove(&self, id: &str) -> Result<(), Error> {
        self.check_registered(id)?;
        self.registered.lock().remove(id);
        match self.declared(id) {
            Some(device) => {
                self.link.host(device.clone(), None, Arc::new(Absent)).map_err(Error::bad_request)
            }
            None => self.link.unhost(id).map_err(Error::bad_request),
        }
    }
}

/// A mistake is named by its place, such as `properties.angle.min`: the app never saw this JSON's lines and columns.
fn read_description(json: &str) -> Result<DeviceEntry, Error> {
    let value: serde_json::Value = serde_json::from_str(json)?;
    serde_path_to_error::deserialize(value).map_err(Error::bad_request)
}

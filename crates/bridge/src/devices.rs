//! The app driver: devices whose commands ArkTS code carries out.

use std::{collections::HashSet, sync::Arc, time::Duration};

use harmony_drivers::Absent;
use harmony_home::{Device, DeviceEntry, Driver as Setting, Hosted, State, quoted};
use harmony_link::{
    JobEnd, Link,
    drivers::{Driver, Task},
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    Error,
    asks::{Asks, Unanswered},
};

/// How long past the deadline a handler that has started is waited for.
const GRACE: Duration = Duration::from_secs(10);

pub(crate) struct AppDevices {
    link: Link,
    asks: Arc<Asks>,
    /// The devices that the home file gives to the app driver on this board.
    declared: Vec<Arc<Device>>,
    registered: Mutex<HashSet<String>>,
}

impl AppDevices {
    pub fn new<'a>(link: Link, asks: Arc<Asks>, hosted: impl Iterator<Item = &'a Hosted>) -> Self {
        let declared = hosted
            .filter(|hosted| matches!(hosted.driver, Setting::App))
            .map(|hosted| hosted.device.clone())
            .collect();
        Self { link, asks, declared, registered: Mutex::default() }
    }

    fn declared(&self, id: &str) -> Option<&Arc<Device>> {
        self.declared.iter().find(|device| device.id == id)
    }

    pub fn add(&self, handler: String, entry: DeviceEntry) -> Result<(), Error> {
        let (device, report) = entry.into_parts();
        let (id, mut registered) = (device.id.clone(), self.registered.lock());
        let declared = self.declared(&id);
        if registered.contains(&id) || (declared.is_none() && self.link.hosts(&id)) {
            return Err(Error::bad_request(format!("this board already hosts a device {}", quoted(&id))));
        }
        let device = Arc::new(device);
        let device = declared.map_or(device.clone(), |written| device.overlaid_with(written));
        let driver = Arc::new(AppDriver { asks: self.asks.clone(), handler });
        self.link.host(device, Some(report), driver).map_err(Error::bad_request)?;
        registered.insert(id);
        Ok(())
    }

    fn check_registered(&self, id: &str) -> Result<(), Error> {
        let is_registered = self.registered.lock().contains(id);
        is_registered
            .then_some(())
            .ok_or_else(|| Error::bad_request(format!("the app has registered no device {}", quoted(id))))
    }

    pub fn report(&self, id: &str, state: Option<State>) -> Result<(), Error> {
        self.check_registered(id)?;
        self.link.report(id, state).map_err(Error::bad_request)
    }

    /// A device of the home file stays listed, as offline.
    pub fn remove(&self, id: &str) -> Result<(), Error> {
        self.check_registered(id)?;
        self.registered.lock().remove(id);
        let removed = self.declared(id).map_or_else(
            || self.link.unhost(id),
            |device| self.link.host(device.clone(), None, Arc::new(Absent)),
        );
        removed.map_err(Error::bad_request)
    }
}

struct AppDriver {
    asks: Arc<Asks>,
    handler: String,
}

impl Driver for AppDriver {
    fn run(&self, task: Task) {
        if task.job.command.is_query() {
            // The app reports changes as they happen, so the board's last report is the answer.
            return task.end(JobEnd::Done(State::new()));
        }
        let (asks, handler, task) = (self.asks.clone(), self.handler.clone(), Arc::new(task));
        tokio::spawn(async move {
            let mut payload = json!(task.job.command);
            payload["target"] = task.job.target.clone().into();
            let end = match tokio::time::timeout(
                task.time_left() + GRACE,
                asks.ask(handler, payload, Some(task.clone())),
            )
            .await
            {
                Ok(Ok(Value::Object(reported))) => {
                    JobEnd::Done(task.job.changes().into_iter().chain(reported).collect())
                }
                Ok(Ok(Value::Null)) => JobEnd::Done(task.job.changes()),
                Ok(Ok(_)) => {
                    JobEnd::Unconfirmed("its handler returned something that is not a state".to_owned())
                }
                Ok(Err(Unanswered::Threw(message))) => JobEnd::Failed(message),
                Ok(Err(Unanswered::Late)) => JobEnd::Late,
                Err(_) => JobEnd::Unconfirmed("its handler never returned".to_owned()),
            };
            task.end(end);
        });
    }
}

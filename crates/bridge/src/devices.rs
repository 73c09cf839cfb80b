//! The app driver: devices whose commands ArkTS code carries out.

use std::{collections::HashSet, sync::Arc, time::Duration};

use harmony_drivers::Absent;
use harmony_home::{Command, Device, DeviceEntry, Driver as Setting, Hosted, State, quoted};
use harmony_link::{
    JobEnd, Link,
    drivers::{Driver, Task},
};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use crate::{
    Error,
    handlers::{Handler, HandlerError, Run},
};

/// How long past the deadline a handler that has started is waited for.
const GRACE: Duration = Duration::from_secs(10);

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

    pub fn add(&self, handler: Handler, entry: DeviceEntry) -> Result<(), Error> {
        let (device, report) = entry.into_parts();
        let id = device.id.clone();
        let mut registered = self.registered.lock();
        let declared = self.declared(&id);
        if registered.contains(&id) || (declared.is_none() && self.link.hosts(&id)) {
            return Err(Error::bad_request(format!("this board already hosts a device {}", quoted(&id))));
        }
        let device = Arc::new(device);
        let device = declared.map_or(device.clone(), |written| device.overlaid_with(written));
        let driver = Arc::new(AppDriver { handler });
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

/// `DeviceCommand` in ArkTS.
#[derive(Serialize)]
struct DeviceCommand<'a> {
    #[serde(flatten)]
    command: &'a Command,
    target: &'a State,
}

struct AppDriver {
    handler: Handler,
}

impl Driver for AppDriver {
    fn run(&self, task: Task) {
        if task.job.command.is_query() {
            // The app reports changes as they happen, so the board's last report is the answer.
            return task.end(JobEnd::Done(State::new()));
        }
        let task = Arc::new(task);
        let command = DeviceCommand { command: &task.job.command, target: &task.job.target };
        let run = self.handler.run(&command, Some(task.clone()));
        tokio::spawn(async move { task.end(job_end(&task, run).await) });
    }
}

async fn job_end(task: &Task, run: Run) -> JobEnd {
    let Ok(result) = tokio::time::timeout(task.time_left() + GRACE, run.result()).await else {
        return JobEnd::Unconfirmed("its handler never returned".to_owned());
    };
    match result {
        Ok(Value::Object(reported)) => JobEnd::Done(task.job.changes().into_iter().chain(reported).collect()),
        Ok(Value::Null) => JobEnd::Done(task.job.changes()),
        Ok(_) => JobEnd::Unconfirmed("its handler returned something that is not a state".to_owned()),
        Err(HandlerError::Threw(message)) => JobEnd::Failed(message),
        Err(HandlerError::NeverStarted) => JobEnd::Late,
    }
}

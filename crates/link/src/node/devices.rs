//! The devices that a node hosts, and the rows that tell hubs about them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use harmony_home::{Code, Command, Device, Failure, State};
use serde_json::value::{RawValue, to_raw_value};

use super::error::{HostError, MAX_ANNOUNCEMENT_BYTES};
use crate::{
    Millis, Report, Row,
    rows::{Announcement, Ending, Key, Progress, Stamp, Status, Vocabulary, bounded},
};

/// A command that has been checked against its device, and may start.
pub(super) struct Prepared {
    pub device: Arc<Device>,
    pub command: Command,
    /// The fields that the command decides, as they are now.
    pub before: State,
    /// The state that it should leave.
    pub target: State,
}

/// Why a command will not start.
pub(super) struct Rejection {
    pub result: Ending,
    pub failure: Failure,
}

#[derive(Debug, Default)]
pub(super) struct Devices {
    hosted: BTreeMap<String, Hosted>,
    /// Kept apart, so that removing a device and adding it again cannot overlap two commands.
    busy: BTreeSet<String>,
    unwritten: BTreeSet<String>,
    must_announce: bool,
    announced_rev: u64,
    announcement_bytes: usize,
    last_report: u64,
}

#[derive(Debug)]
struct Hosted {
    device: Arc<Device>,
    description: Box<RawValue>,
    status: Status,
    last_level: Option<f64>,
}

impl Hosted {
    fn take(&mut self, now: Millis, report: Report) -> Result<(), HostError> {
        match report {
            Report::Fresh(fields) if fields.is_empty() => {}
            Report::Fresh(fields) => {
                self.merge(fields)?;
                self.status.set_age(now, Some(0));
            }
            Report::Recalled { state, age_ms } => {
                let known_age = self.status.age(now);
                let is_change = self.merge(state)?;
                let age = if is_change { age_ms } else { known_age.into_iter().chain(age_ms).min() };
                self.status.set_age(now, age);
            }
            Report::Unreachable { cause } => {
                self.status.available = false;
                self.status.cause =
                    cause.as_deref().map(bounded).filter(|it| !it.is_empty()).map(str::to_owned);
                return Ok(());
            }
        }
        self.status.available = true;
        self.status.cause = None;
        Ok(())
    }

    /// True if the state changed.
    fn merge(&mut self, fields: State) -> Result<bool, HostError> {
        if fields.is_empty() {
            return Ok(false);
        }
        self.device.check_state(&fields).map_err(HostError::bad_state)?;
        let reported_level = self.device.level_of(&fields);
        let mut merged = self.status.state.clone();
        self.device.merge(&mut merged, fields);
        self.device.check_state(&merged).map_err(HostError::bad_state)?;
        self.last_level = self.device.level_of(&merged).or(reported_level).or(self.last_level);
        let is_change = merged != self.status.state;
        self.status.state = merged;
        Ok(is_change)
    }
}

impl Devices {
    pub fn new() -> Self {
        Self { must_announce: true, ..Self::default() }
    }

    pub fn add(&mut self, now: Millis, device: Arc<Device>, state: Option<State>) -> Result<(), HostError> {
        device.validate().map_err(|(field, cause)| HostError::BadDescription { field, cause })?;
        if let Some(state) = &state {
            device.check_state(state).map_err(HostError::bad_state)?;
        }
        let description = to_raw_value(&device).expect("a device is plain data");
        let replaced = self.hosted.get(&device.id).map_or(0, |old| old.description.get().len() + 1);
        let bytes = self.announcement_bytes - replaced + description.get().len() + 1;
        if bytes > MAX_ANNOUNCEMENT_BYTES {
            return Err(HostError::AnnouncementTooLarge);
        }
        self.announcement_bytes = bytes;
        self.must_announce = true;
        let status = Status { at: now, ..Status::default() };
        self.hosted.insert(
            device.id.clone(),
            Hosted { device: device.clone(), description, status, last_level: None },
        );
        self.report(now, &device.id, state.into()).map(drop)
    }

    pub fn remove(&mut self, device_id: &str) -> Result<(), HostError> {
        let hosted = self.hosted.remove(device_id).ok_or_else(|| HostError::not_hosted(device_id))?;
        self.announcement_bytes -= hosted.description.get().len() + 1;
        self.unwritten.remove(device_id);
        self.must_announce = true;
        Ok(())
    }

    pub fn report(&mut self, now: Millis, device_id: &str, report: Report) -> Result<&Status, HostError> {
        let hosted = self.hosted.get_mut(device_id).ok_or_else(|| HostError::not_hosted(device_id))?;
        hosted.take(now, report)?;
        self.last_report += 1;
        hosted.status.report = self.last_report;
        self.unwritten.insert(device_id.to_owned());
        Ok(&hosted.status)
    }

    /// Takes a device for one command. `None` while it is busy with another.
    pub fn claim(&mut self, device_id: &str, command: &Command) -> Option<Result<Prepared, Rejection>> {
        if self.busy.contains(device_id) {
            return None;
        }
        let claim = self.prepare(device_id, command);
        if claim.is_ok() {
            self.busy.insert(device_id.to_owned());
        }
        Some(claim)
    }

    fn prepare(&self, device_id: &str, command: &Command) -> Result<Prepared, Rejection> {
        let refusal = |failure| Rejection { result: Ending::Refused, failure };
        let Some(Hosted { device, status, last_level, .. }) = self.hosted.get(device_id) else {
            return Err(refusal(Failure::new(
                Code::UnknownDevice,
                HostError::not_hosted(device_id).to_string(),
            )));
        };
        if let Some(cause) = status.offline_cause() {
            return Err(Rejection { result: Ending::Offline, failure: Failure::new(Code::Offline, cause) });
        }
        let command = device.recheck(command).map_err(refusal)?;
        let mut before = status.state.clone();
        before.retain(|field, _| device.decides(&command, field));
        let mut target = status.state.clone();
        device.apply(&mut target, &command, *last_level);
        Ok(Prepared { device: device.clone(), command, before, target })
    }

    pub fn release(&mut self, device_id: &str) {
        self.busy.remove(device_id);
    }

    pub fn announce_again(&mut self) {
        self.must_announce = true;
        self.unwritten.extend(self.hosted.keys().cloned());
    }

    pub fn has_changes(&self) -> bool {
        self.must_announce || !self.unwritten.is_empty()
    }

    pub fn progress(&self) -> Progress {
        Progress {
            announced: self.announced_rev,
            reports: self.hosted.values().map(|hosted| hosted.status.report).sum(),
        }
    }

    /// True if there was anything to write.
    pub fn compose(&mut self, stamp: &Stamp, board_id: &str, rows: &mut Vec<Row>) -> bool {
        let had_changes = self.has_changes();
        let from = stamp.install;
        if std::mem::take(&mut self.must_announce) {
            let announcement = Announcement {
                board_id: board_id.to_owned(),
                devices: self.hosted.values().map(|hosted| &*hosted.description).collect(),
                understands: Some(Vocabulary::for_devices(
                    self.hosted.values().map(|hosted| &*hosted.device),
                )),
            };
            rows.push(stamp.encode(Key::Board { from }, &announcement));
            self.announced_rev = stamp.rev;
        }
        for device in &std::mem::take(&mut self.unwritten) {
            rows.push(stamp.encode(Key::Status { from, device }, &self.hosted[device].status));
        }
        had_changes
    }
}

//! The devices that a node hosts, and the rows that tell hubs about them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use harmony_home::{Code, Command, Device, Failure, Layout, State};
use serde_json::value::{RawValue, to_raw_value};

use super::{Interrupters, error::HostError, event_log::EventLog};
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

/// Whether a device can take a command now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Turn {
    Idle,
    Busy,
    /// It is busy with a command that this one may interrupt.
    Interrupt,
}

#[derive(Debug)]
pub(super) struct Devices {
    pub log: EventLog,
    /// Of the announcement.
    most_bytes: usize,
    /// The devices that are about to be hosted in another way. Only a `stop` of their motion may start.
    pub held_back: BTreeSet<String>,
    hosted: BTreeMap<String, Hosted>,
    /// Kept apart, so that removing a device and adding it again cannot overlap two commands.
    busy: BTreeMap<String, Claim>,
    unwritten: BTreeSet<String>,
    layout: Layout,
    trouble: Option<String>,
    must_announce: bool,
    announced_rev: u64,
    announcement_bytes: usize,
    last_report: u64,
}

/// The command that has a device.
#[derive(Debug)]
struct Claim {
    command: Command,
    interrupters: Option<Interrupters>,
}

impl Claim {
    fn yields_to(&self, device: &Device, later: &Command) -> bool {
        if self.interrupters.is_none() || !device.is_motion(later) {
            return false;
        }
        if is_stop(later) {
            return !is_stop(&self.command);
        }
        // A tilt does not replace a position, so it must not cut one short.
        let mut fields = device.properties().map(|property| property.name).chain(["status"]);
        self.interrupters == Some(Interrupters::AnyMotion)
            && fields.any(|field| device.decides(&self.command, field) && device.decides(later, field))
    }
}

#[derive(Debug)]
struct Hosted {
    device: Arc<Device>,
    description: Box<RawValue>,
    status: Status,
    last_level: Option<f64>,
    /// Its state under an earlier description, until it has one under this.
    former: Option<Box<State>>,
}

impl Hosted {
    fn take(&mut self, now: Millis, report: Report, log: &mut EventLog) -> Result<(), HostError> {
        match report {
            Report::Fresh(fields) if fields.is_empty() => {}
            Report::Fresh(fields) => {
                let old = self.merge(fields)?;
                self.log_change(now, &old, log);
                self.status.set_age(now, Some(0));
            }
            Report::Recalled { state, age_ms } => {
                let known_age = self.status.age(now);
                let mut is_change = false;
                if !state.is_empty() {
                    let old = self.merge(state)?;
                    is_change = old != self.status.state;
                    // To learn what a gateway remembers is not to see a change.
                    if !old.is_empty() || self.former.is_some() {
                        self.log_change(now, &old, log);
                    }
                }
                let age = if is_change { age_ms } else { known_age.into_iter().chain(age_ms).min() };
                self.status.set_age(now, age);
            }
            Report::Withdrawn(fields) => {
                let old = self.status.state.clone();
                self.status.state.retain(|field, _| !fields.contains(field));
                self.log_change(now, &old, log);
                return Ok(());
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

    fn log_change(&mut self, now: Millis, old: &State, log: &mut EventLog) {
        let former = self.former.take();
        log.add_change(now, &self.device.id, former.as_deref().unwrap_or(old), &self.status.state);
    }

    /// Gives the state as it was.
    fn merge(&mut self, fields: State) -> Result<State, HostError> {
        self.device.check_state(&fields).map_err(HostError::bad_state)?;
        let reported_level = self.device.level_of(&fields);
        let mut merged = self.status.state.clone();
        self.device.merge(&mut merged, fields);
        self.device.check_state(&merged).map_err(HostError::bad_state)?;
        self.last_level = self.device.level_of(&merged).or(reported_level).or(self.last_level);
        Ok(std::mem::replace(&mut self.status.state, merged))
    }

    fn into_last_state(self) -> Option<Box<State>> {
        if self.status.state.is_empty() { self.former } else { Some(Box::new(self.status.state)) }
    }
}

impl Devices {
    pub fn new(log: EventLog, most_bytes: usize) -> Self {
        Self {
            most_bytes,
            log,
            held_back: BTreeSet::new(),
            hosted: BTreeMap::new(),
            busy: BTreeMap::new(),
            unwritten: BTreeSet::new(),
            layout: Layout::default(),
            trouble: None,
            must_announce: true,
            announced_rev: 0,
            announcement_bytes: 0,
            last_report: 0,
        }
    }

    pub fn add(&mut self, now: Millis, device: Arc<Device>, state: Option<State>) -> Result<(), HostError> {
        device.validate().map_err(|(field, cause)| HostError::BadDescription { field, cause })?;
        if let Some(state) = &state {
            device.check_state(state).map_err(HostError::bad_state)?;
        }
        let description = to_raw_value(&device).expect("a device is plain data");
        let replaced = self.hosted.get(&device.id).map_or(0, |old| old.description.get().len() + 1);
        let bytes = self.announcement_bytes - replaced + description.get().len() + 1;
        if bytes > self.most_bytes {
            return Err(HostError::AnnouncementTooLarge { most_bytes: self.most_bytes });
        }
        self.announcement_bytes = bytes;
        self.must_announce = true;
        let status = Status { at: now, ..Status::default() };
        let former = self.hosted.remove(&device.id).and_then(Hosted::into_last_state);
        let hosted = Hosted { device: device.clone(), description, status, last_level: None, former };
        self.hosted.insert(device.id.clone(), hosted);
        // The state that a device comes with is no change, and that is how a recalled one is taken.
        let report = match state {
            Some(state) => Report::Recalled { state, age_ms: Some(0) },
            None => Report::Unreachable { cause: None },
        };
        self.report(now, &device.id, report).map(drop)
    }

    pub fn remove(&mut self, device_id: &str) -> Result<(), HostError> {
        let hosted = self.hosted.remove(device_id).ok_or_else(|| HostError::not_hosted(device_id))?;
        self.announcement_bytes -= hosted.description.get().len() + 1;
        self.unwritten.remove(device_id);
        self.must_announce = true;
        Ok(())
    }

    pub fn set_layout(&mut self, layout: Layout) -> Result<(), HostError> {
        let size = |layout: &Layout| {
            if layout.is_empty() { 0 } else { to_raw_value(layout).map_or(0, |it| it.get().len()) }
        };
        let bytes = self.announcement_bytes - size(&self.layout) + size(&layout);
        if bytes > self.most_bytes {
            return Err(HostError::AnnouncementTooLarge { most_bytes: self.most_bytes });
        }
        self.announcement_bytes = bytes;
        self.must_announce |= self.layout != layout;
        self.layout = layout;
        Ok(())
    }

    pub fn set_trouble(&mut self, trouble: Option<&str>) {
        let trouble = trouble.map(|cause| bounded(cause).to_owned());
        self.must_announce |= self.trouble != trouble;
        self.trouble = trouble;
    }

    pub fn report(&mut self, now: Millis, device_id: &str, report: Report) -> Result<&Status, HostError> {
        let hosted = self.hosted.get_mut(device_id).ok_or_else(|| HostError::not_hosted(device_id))?;
        hosted.take(now, report, &mut self.log)?;
        self.last_report += 1;
        hosted.status.report = self.last_report;
        self.unwritten.insert(device_id.to_owned());
        Ok(&hosted.status)
    }

    pub fn report_event(&mut self, now: Millis, device_id: &str, name: &str) -> Result<(), HostError> {
        let hosted = self.hosted.get(device_id).ok_or_else(|| HostError::not_hosted(device_id))?;
        if !hosted.device.events().any(|event| event == name) {
            return Err(HostError::NoSuchEvent { device_id: device_id.to_owned(), name: name.to_owned() });
        }
        self.log.add_press(now, device_id, name);
        Ok(())
    }

    pub fn status(&self, device_id: &str) -> Option<&Status> {
        self.hosted.get(device_id).map(|hosted| &hosted.status)
    }

    pub fn turn(&self, device_id: &str, command: &Command) -> Turn {
        if self.held_back.contains(device_id) && !(is_stop(command) && self.busy.contains_key(device_id)) {
            return Turn::Busy;
        }
        let Some(claim) = self.busy.get(device_id) else { return Turn::Idle };
        let yields =
            self.hosted.get(device_id).is_some_and(|hosted| claim.yields_to(&hosted.device, command));
        if yields { Turn::Interrupt } else { Turn::Busy }
    }

    pub fn let_interrupt(&mut self, device_id: &str, interrupters: Interrupters) {
        if let Some(claim) = self.busy.get_mut(device_id) {
            claim.interrupters = Some(interrupters);
        }
    }

    /// Takes a device for a command whose turn it is.
    pub fn claim(&mut self, device_id: &str, command: &Command) -> Result<Prepared, Rejection> {
        let claim = self.prepare(device_id, command);
        if claim.is_ok() {
            self.busy.insert(device_id.to_owned(), Claim { command: command.clone(), interrupters: None });
        }
        claim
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
        device.check_basis(&command, &status.state).map_err(refusal)?;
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
            events: Some(self.log.last()).filter(|last| *last > 0),
        }
    }

    /// At least what [`Self::progress`] will be after the next write.
    pub fn progress_once_written(&self) -> Progress {
        Progress { announced: self.announced_rev + u64::from(self.must_announce), ..self.progress() }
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
                sends_events: true,
                layout: self.layout.clone(),
                trouble: self.trouble.clone(),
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

pub(super) fn is_stop(command: &Command) -> bool {
    command.action == "stop"
}

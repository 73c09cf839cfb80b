//! The devices that a node hosts, and the rows that tell hubs about them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use harmony_home::{Code, Command, Device, Failure, State, quoted};
use serde_json::value::{RawValue, to_raw_value};

use crate::{
    Millis, Report, Row,
    rows::{Announcement, Ending, Holdings, Key, Stamp, Status, bounded},
};

/// The store takes a value of just under 4 MiB.
const MAX_ANNOUNCEMENT_BYTES: usize = 4_000_000;

/// The device, the checked command and the state it should leave, or why it will not run.
type Claim = Result<(Arc<Device>, Command, State), (Ending, Failure)>;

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
    fn take(&mut self, now: Millis, report: Report) -> Result<(), String> {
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
    fn merge(&mut self, fields: State) -> Result<bool, String> {
        if fields.is_empty() {
            return Ok(false);
        }
        self.device.check_state(&fields)?;
        let reported_level = self.device.level_of(&fields);
        let mut merged = self.status.state.clone();
        self.device.merge(&mut merged, fields);
        self.device.check_state(&merged)?;
        self.last_level = self.device.level_of(&merged).or(reported_level).or(self.last_level);
        let is_change = merged != self.status.state;
        self.status.state = merged;
        Ok(is_change)
    }
}

fn not_hosted(device_id: &str) -> String {
    format!("this board hosts no device {}", quoted(device_id))
}

impl Devices {
    pub fn new() -> Self {
        Self { must_announce: true, ..Self::default() }
    }

    pub fn add(&mut self, now: Millis, device: Arc<Device>, state: Option<State>) -> Result<(), String> {
        device.validate().map_err(|(field, cause)| format!("{field}: {cause}"))?;
        state.iter().try_for_each(|state| device.check_state(state))?;
        let description = to_raw_value(&device).expect("a device is plain data");
        let replaced = self.hosted.get(&device.id).map_or(0, |old| old.description.get().len() + 1);
        let bytes = self.announcement_bytes - replaced + description.get().len() + 1;
        if bytes > MAX_ANNOUNCEMENT_BYTES {
            return Err(format!(
                "one board's devices must be described in {MAX_ANNOUNCEMENT_BYTES} bytes; use another board"
            ));
        }
        (self.announcement_bytes, self.must_announce) = (bytes, true);
        let status = Status { at: now, ..Status::default() };
        self.hosted.insert(
            device.id.clone(),
            Hosted { device: device.clone(), description, status, last_level: None },
        );
        self.report(now, &device.id, state.into()).map(drop)
    }

    pub fn remove(&mut self, device_id: &str) -> Result<(), String> {
        let hosted = self.hosted.remove(device_id).ok_or_else(|| not_hosted(device_id))?;
        self.announcement_bytes -= hosted.description.get().len() + 1;
        self.unwritten.remove(device_id);
        self.must_announce = true;
        Ok(())
    }

    pub fn report(&mut self, now: Millis, device_id: &str, report: Report) -> Result<&Status, String> {
        let hosted = self.hosted.get_mut(device_id).ok_or_else(|| not_hosted(device_id))?;
        hosted.take(now, report)?;
        self.last_report += 1;
        hosted.status.report = self.last_report;
        self.unwritten.insert(device_id.to_owned());
        Ok(&hosted.status)
    }

    /// Takes a device for one command. `None` while it is busy with another.
    pub fn claim(&mut self, device_id: &str, command: &Command) -> Option<Claim> {
        if self.busy.contains(device_id) {
            return None;
        }
        let claim = self.prepare(device_id, command);
        if claim.is_ok() {
            self.busy.insert(device_id.to_owned());
        }
        Some(claim)
    }

    fn prepare(&self, device_id: &str, command: &Command) -> Claim {
        let unknown = || (Ending::Refused, Failure::new(Code::UnknownDevice, not_hosted(device_id)));
        let hosted = self.hosted.get(device_id).ok_or_else(unknown)?;
        if let Some(cause) = hosted.status.offline_cause() {
            return Err((Ending::Offline, Failure::new(Code::Offline, cause)));
        }
        let command = hosted.device.recheck(command).map_err(|failure| (Ending::Refused, failure))?;
        let mut target = hosted.status.state.clone();
        hosted.device.apply(&mut target, &command, hosted.last_level);
        Ok((hosted.device.clone(), command, target))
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

    pub fn holdings(&self) -> Holdings {
        Holdings {
            announced: self.announced_rev,
            reports: self.hosted.values().map(|hosted| hosted.status.report).sum(),
        }
    }

    /// True if there was anything to write.
    pub fn compose(&mut self, stamp: &Stamp, board_id: &str, rows: &mut Vec<Row>) -> bool {
        let (had_changes, from) = (self.has_changes(), stamp.install);
        if std::mem::take(&mut self.must_announce) {
            let devices = self.hosted.values().map(|hosted| &*hosted.description).collect();
            rows.push(
                stamp.encode(Key::Board { from }, &Announcement { board_id: board_id.to_owned(), devices }),
            );
            self.announced_rev = stamp.rev;
        }
        for device in &std::mem::take(&mut self.unwritten) {
            rows.push(stamp.encode(Key::Status { from, device }, &self.hosted[device].status));
        }
        had_changes
    }
}

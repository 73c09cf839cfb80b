//! What one board has said about its devices, and noticing when some of that was missed.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use harmony_home::{Device, Layout, State};
use serde::Deserialize;

use super::{Change, What};
use crate::{
    Call, Id, Millis, Output,
    rows::{Announcement, Key, Progress, Stamp, Status, Vocabulary, bounded, changed_fields},
    store::Store,
};

/// How long rows that a hello speaks of may take to follow it.
const STRAGGLE: Millis = 2000;

#[derive(Debug)]
pub(super) struct Inventory {
    install: Id,
    pub board_id: Option<String>,
    pub devices: Vec<Arc<Device>>,
    pub layout: Layout,
    pub trouble: Option<String>,
    /// The ids of the announced devices that this release cannot use, sorted.
    unusable: Vec<String>,
    /// `None` from a board of release 0.1.
    understands: Option<Vocabulary>,
    pub sends_events: bool,
    /// For a board that sends no events: how its statuses have differed, until the hub takes these.
    pub changes: VecDeque<What>,
    /// The boot and `rev` of the announcement.
    announced: Option<(Id, u64)>,
    statuses: HashMap<Arc<str>, (Id, Status)>,
    expected: Option<Expected>,
    wishes_list: bool,
}

/// What the board's last hello said that the hub should hold.
#[derive(Clone, Copy, Debug)]
struct Expected {
    boot: Id,
    progress: Progress,
    /// When to ask for the rows, if they have not come.
    ask_at: Millis,
}

/// As much of a description as any release can read.
#[derive(Deserialize)]
struct Named {
    id: String,
}

impl Inventory {
    pub fn new(install: Id) -> Self {
        Self {
            install,
            board_id: None,
            devices: Vec::new(),
            layout: Layout::default(),
            trouble: None,
            unusable: Vec::new(),
            understands: None,
            sends_events: false,
            changes: VecDeque::new(),
            announced: None,
            statuses: HashMap::new(),
            expected: None,
            wishes_list: false,
        }
    }

    pub fn status(&self, device_id: &str) -> Option<(Id, &Status)> {
        self.statuses.get(device_id).map(|(boot, status)| (*boot, status))
    }

    pub fn is_announced_by(&self, boot: Id) -> bool {
        self.announced.is_some_and(|(writer, _)| writer == boot)
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        self.understands.as_ref().unwrap_or(Vocabulary::of_first_release())
    }

    pub fn is_unusable(&self, device_id: &str) -> bool {
        self.unusable.binary_search_by(|id| id.as_str().cmp(device_id)).is_ok()
    }

    /// Release 0.1 does not say which of its real devices are behind a gateway, so any may be.
    pub fn may_hide_gateway(&self, device_id: &str) -> bool {
        let found = || self.devices.binary_search_by(|device| device.id.as_str().cmp(device_id));
        self.understands.is_none() && found().is_ok_and(|index| !self.devices[index].is_virtual)
    }

    /// Whether `boot` has announced its devices and given the state of each.
    pub fn is_complete_for(&self, boot: Id) -> bool {
        self.is_announced_by(boot)
            && self.devices.iter().all(|device| self.report_by(boot, &device.id).is_some())
    }

    fn report_by(&self, boot: Id, device_id: &str) -> Option<u64> {
        self.status(device_id).filter(|(writer, _)| *writer == boot).map(|(_, status)| status.report)
    }

    /// True if anything that callers see has changed.
    pub fn take_announcement(&mut self, stamp: &Stamp, row: Announcement) -> bool {
        if self.announced.is_some_and(|(boot, rev)| boot == stamp.boot && rev >= stamp.rev) {
            return false;
        }
        self.announced = Some((stamp.boot, stamp.rev));
        self.understands = row.understands;
        self.sends_events = row.sends_events;
        self.unusable.clear();
        let mut devices = Vec::with_capacity(row.devices.len());
        for raw in &row.devices {
            match serde_json::from_str::<Device>(raw.get()) {
                Ok(device) if device.validate().is_ok() => devices.push(Arc::new(device)),
                _ => self.unusable.extend(serde_json::from_str(raw.get()).map(|Named { id }| id)),
            }
        }
        self.unusable.sort();
        devices.sort_by(|a, b| a.id.cmp(&b.id));
        devices.dedup_by(|a, b| a.id == b.id);
        if devices.len() < row.devices.len() {
            tracing::warn!(
                "board {:?} announces {} devices that this release cannot use",
                row.board_id,
                row.devices.len() - devices.len()
            );
        }
        let trouble = row.trouble.as_deref().map(|cause| bounded(cause).to_owned());
        let is_change = self.devices != devices
            || self.board_id.as_ref() != Some(&row.board_id)
            || self.layout != row.layout
            || self.trouble != trouble;
        if is_change {
            self.layout = row.layout;
            self.trouble = trouble;
            self.board_id = Some(row.board_id);
            self.devices = devices;
        }
        is_change
    }

    pub fn take_status(&mut self, boot: Id, device_id: &str, status: Status, store: &mut Store) {
        let known = self.statuses.get_key_value(device_id);
        if known.is_some_and(|(_, (writer, old))| *writer == boot && old.report >= status.report) {
            return;
        }
        let is_same =
            known.is_some_and(|(_, (_, old))| old.state == status.state && old.available == status.available);
        let device_id = known.map_or_else(|| device_id.into(), |(key, _)| key.clone());
        if !is_same {
            store.outputs.push(Output::Changed(Change::Device(device_id.clone())));
        }
        if !self.sends_events
            && self.is_announced_by(boot)
            && let Some((_, (writer, old))) = known
            && *writer == boot
        {
            self.changes.extend(change_between(&device_id, old, &status));
        }
        self.statuses.insert(device_id, (boot, status));
    }

    pub fn holds(&self, boot: Id, progress: Progress) -> bool {
        // The board's sum includes the devices that this hub cannot use.
        let ids = self.devices.iter().map(|device| &device.id).chain(&self.unusable);
        let reports = ids.filter_map(|id| self.report_by(boot, id));
        self.announced.is_some_and(|(writer, rev)| writer == boot && rev >= progress.announced)
            && reports.fold(0, u64::saturating_add) >= progress.reports
    }

    /// If rows are missing, first looks in the store, since notifications can be dropped.
    pub fn expect(&mut self, now: Millis, stamp: &Stamp, progress: Progress, store: &mut Store) {
        if self.expected.is_none() && !self.holds(stamp.boot, progress) {
            self.expected = Some(Expected { boot: stamp.boot, progress, ask_at: now + STRAGGLE });
            self.rescan(store);
        }
    }

    pub fn rescan(&self, store: &mut Store) {
        let from = self.install;
        store.call(Call::Read { key: Key::Board { from }.to_string().into() });
        store.call(Call::Scan { prefix: Key::Status { from, device: "" }.to_string() });
    }

    /// True when the board must be asked to write everything again.
    pub fn advance(&mut self, now: Millis) -> bool {
        let due = self.expected.take_if(|expected| expected.ask_at <= now);
        let is_short = due.is_some_and(|expected| !self.holds(expected.boot, expected.progress));
        self.wishes_list |= is_short;
        is_short
    }

    pub fn take_wish_for_list(&mut self) -> bool {
        std::mem::take(&mut self.wishes_list)
    }

    pub fn next_timer(&self) -> Option<Millis> {
        self.expected.map(|expected| expected.ask_at)
    }
}

fn change_between(device_id: &Arc<str>, old: &Status, new: &Status) -> Option<What> {
    let fields = changed_fields(&old.state, &new.state).into_iter();
    let changed: State = fields.map(|(field, value)| (field.to_owned(), value.clone())).collect();
    (!changed.is_empty()).then(|| What::State { device_id: device_id.clone(), changed })
}

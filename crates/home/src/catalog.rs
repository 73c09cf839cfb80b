//! Finding the device or kind that a name means.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use crate::{
    Code, Device, Failure, Kind, Relabelling, Room, Zone,
    fold::{fold_filler, fold_simplified},
    likely::Suggestions,
    names::{MAX_QUERY_BYTES, Names, kind_called},
    quoted,
};

pub(crate) const MOST_LISTED: usize = 20;

/// The devices that a caller may know about.
pub type Visible<'a> = &'a dyn Fn(&Device) -> bool;

impl Kind {
    /// The kind that an everyday word, in Chinese or English, stands for.
    pub fn resolve(word: &str) -> Result<Kind, Failure> {
        let known =
            (word.len() <= MAX_QUERY_BYTES).then(|| kind_called(&fold_simplified(&fold_filler(word))));
        known.flatten().ok_or_else(|| Failure::new(Code::BadRequest, Kind::unknown(word)))
    }
}

/// Devices in order of id, indexed by everything that they are called.
#[derive(Debug, Default)]
pub struct Catalog {
    /// Those that are listed, and then the settings, each in order of id.
    all: Vec<Arc<Device>>,
    listed: usize,
    by_former_id: HashMap<String, Vec<usize>>,
    rooms: Arc<[Room]>,
    zones: Arc<[Zone]>,
    /// Built when first needed, so a catalog that only lies under a relabelled one never has it.
    names: OnceLock<Names>,
    suggestions: OnceLock<Suggestions>,
}

impl Catalog {
    pub fn new(mut all: Vec<Arc<Device>>, rooms: &[Room]) -> Self {
        all.sort_by(|a, b| a.is_setting.cmp(&b.is_setting).then_with(|| a.id.cmp(&b.id)));
        let mut by_former_id: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, device) in all.iter().enumerate() {
            for id in &device.former_ids {
                let claimants = by_former_id.entry(id.clone()).or_default();
                if claimants.last() != Some(&index) {
                    claimants.push(index);
                }
            }
        }
        let listed = all.partition_point(|device| !device.is_setting);
        Self { all, listed, by_former_id, rooms: rooms.into(), ..Self::default() }
    }

    /// Whether the home file or a gateway lists this room, and so gives it a place in their order.
    pub fn is_listed_room(&self, name: &str) -> bool {
        self.rooms.iter().any(|room| room.name == name)
    }

    /// Their ids, and the former ones that still lead to them.
    pub fn every_id_of<'a>(&self, devices: impl IntoIterator<Item = &'a Device>) -> HashSet<String> {
        let mut ids = HashSet::new();
        for device in devices {
            let is_still_its = |id: &&String| self.get(id).is_some_and(|it| it.id == device.id);
            ids.insert(device.id.clone());
            ids.extend(device.former_ids.iter().filter(is_still_its).cloned());
        }
        ids
    }

    pub fn with_zones(self, zones: &[Zone]) -> Self {
        Self { zones: zones.into(), names: OnceLock::new(), suggestions: OnceLock::new(), ..self }
    }

    /// The same devices, under the names and in the rooms that an owner has given them, by id.
    pub fn relabelled(&self, labels: &BTreeMap<String, Relabelling>) -> Self {
        let mut all = self.all.clone();
        for (id, relabelling) in labels {
            let Some(index) = self.index_of(id) else { continue };
            let device = &self.all[index];
            if device.id == *id || !labels.contains_key(&device.id) {
                all[index] = Arc::new(relabelling.laid_over(device));
            }
        }
        Self {
            all,
            listed: self.listed,
            by_former_id: self.by_former_id.clone(),
            rooms: self.rooms.clone(),
            zones: self.zones.clone(),
            ..Self::default()
        }
    }

    /// Indexes the names now, on this thread, so that whoever first uses one need not.
    pub fn prepare(&self) {
        self.names();
    }

    pub(crate) fn names(&self) -> &Names {
        self.names.get_or_init(|| Names::new(self.devices(), self.settings(), &self.rooms, &self.zones))
    }

    /// The devices that are listed, which settings are not.
    pub fn devices(&self) -> &[Arc<Device>] {
        &self.all[..self.listed]
    }

    /// Settings that release 0.1 offered as devices, and that still answer to their ids.
    pub fn settings(&self) -> &[Arc<Device>] {
        &self.all[self.listed..]
    }

    /// The device or setting that has this id, or else the one that had it.
    pub fn get(&self, id: &str) -> Option<&Arc<Device>> {
        self.index_of(id).map(|index| &self.all[index])
    }

    /// What people call the device of this id. One that is not here has only its id.
    pub fn display_name<'a>(&'a self, id: &'a str) -> &'a str {
        self.get(id).map_or(id, |device| device.display_name())
    }

    fn index_of(&self, id: &str) -> Option<usize> {
        let search = |devices: &[Arc<Device>]| devices.binary_search_by(|it| it.id.as_str().cmp(id)).ok();
        let present = search(self.devices()).or_else(|| Some(self.listed + search(self.settings())?));
        present.or_else(|| match self.by_former_id.get(id)?[..] {
            [only] => Some(only),
            _ => None,
        })
    }

    pub(crate) fn at<'a>(&'a self, indexes: &[usize]) -> impl Iterator<Item = &'a Arc<Device>> {
        indexes.iter().map(|index| &self.all[*index])
    }

    pub(crate) fn shown<'a>(
        &'a self,
        indexes: &[usize],
        visible: Visible,
    ) -> impl Iterator<Item = &'a Arc<Device>> {
        self.at(indexes).filter(move |device| visible(device))
    }

    /// As [`Self::resolve`], without the slow search for what else might be meant.
    pub fn find(&self, name: &str, visible: Visible) -> Option<&Arc<Device>> {
        let matches = self.called(name);
        let mut shown = self.shown(&matches, visible);
        shown.next().filter(|_| shown.next().is_none())
    }

    pub(crate) fn called(&self, name: &str) -> Vec<usize> {
        if let Some(index) = self.index_of(name) {
            return vec![index];
        }
        match self.by_former_id.get(name) {
            Some(claimants) => claimants.clone(),
            None => self.names().matches(self.devices(), name),
        }
    }

    /// Whether any device goes by `name` without a loose spelling.
    pub(crate) fn knows_closely(&self, name: &str) -> bool {
        self.get(name).is_some()
            || !self.names().close_matches(self.devices(), name).is_empty()
            || !self.names().settings_called(name).is_empty()
    }

    /// The one device that `name` means. In any doubt it is an error with candidates.
    pub fn resolve(&self, name: &str, visible: Visible) -> Result<&Arc<Device>, Failure> {
        let matches = self.called(name);
        let shown: Vec<&Arc<Device>> = self.shown(&matches, visible).collect();
        match shown[..] {
            [device] => Ok(device),
            [] if matches.is_empty() => Err(self.unknown(name, visible)),
            [] => Err(Failure::new(
                Code::Forbidden,
                "This token may not use that device. get_all_devices lists those it may.",
            )),
            _ => {
                let (listed, ids) = list(&shown);
                let error = format!(
                    "{} fits {} devices: {listed}. Ask which one is meant, then use its id.",
                    quoted(name),
                    shown.len()
                );
                Err(Failure::new(Code::AmbiguousDevice, error).with_candidates(ids))
            }
        }
    }

    /// The visible devices that an unknown name may have meant, best first.
    pub(crate) fn likeliest(&self, name: &str, visible: Visible) -> Vec<&Arc<Device>> {
        let suggestions = self.suggestions.get_or_init(|| Suggestions::new(self.devices(), self.names()));
        let near = suggestions.likeliest(self.names(), name, &|index| visible(&self.all[index]));
        self.at(&near).collect()
    }

    fn unknown(&self, name: &str, visible: Visible) -> Failure {
        let (listed, ids) = list(&self.likeliest(name, visible));
        let next = if ids.is_empty() {
            "Call get_all_devices to see what there is.".to_owned()
        } else {
            format!("Ask whether one of these is meant: {listed}.")
        };
        Failure::new(Code::UnknownDevice, format!("There is no device {}. {next}", quoted(name)))
            .with_candidates(ids)
    }
}

/// The first few devices, as words for a sentence and as ids.
pub(crate) fn list(devices: &[&Arc<Device>]) -> (String, Vec<String>) {
    let first = &devices[..devices.len().min(MOST_LISTED)];
    let described = first.iter().map(|device| match &device.room {
        Some(room) => format!("{} ({}, {room})", device.id, device.display_name()),
        None => format!("{} ({})", device.id, device.display_name()),
    });
    (described.collect::<Vec<_>>().join(", "), first.iter().map(|device| device.id.clone()).collect())
}

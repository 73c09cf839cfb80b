//! Finding the device, room or kind that a name means.

use std::sync::{Arc, OnceLock};

use crate::{
    Code, Device, Failure, Kind, Room,
    fold::{fold_filler, fold_simplified},
    likely::Suggestions,
    names::{MAX_QUERY_BYTES, Names, kind_called},
    quoted,
};

const MOST_LISTED: usize = 20;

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
    devices: Vec<Arc<Device>>,
    names: Names,
    suggestions: OnceLock<Suggestions>,
}

impl Catalog {
    pub fn new(mut devices: Vec<Arc<Device>>, rooms: &[Room]) -> Self {
        devices.sort_by(|a, b| a.id.cmp(&b.id));
        Self { names: Names::new(&devices, rooms), devices, suggestions: OnceLock::new() }
    }

    pub fn devices(&self) -> &[Arc<Device>] {
        &self.devices
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Device>> {
        self.index_of(id).map(|index| &self.devices[index])
    }

    fn index_of(&self, id: &str) -> Option<usize> {
        self.devices.binary_search_by(|device| device.id.as_str().cmp(id)).ok()
    }

    /// The proper name of the room that goes by `name`. A token's limits rest on it, so it takes no loose spelling.
    pub fn room_name(&self, name: &str) -> Option<&str> {
        self.names.room_closely_called(name).map(|room| room.name.as_str())
    }

    /// The visible devices of a room, in order of id.
    pub fn in_room(&self, name: &str, visible: Visible) -> Result<Vec<&Arc<Device>>, Failure> {
        if let Some(room) = self.names.room_called(name) {
            let members: Vec<&Arc<Device>> = self.shown(&room.devices, visible).collect();
            // A room is as hidden as its devices.
            if room.devices.is_empty() || !members.is_empty() {
                return Ok(members);
            }
        }
        let rooms =
            self.names.rooms.iter().filter(|room| self.shown(&room.devices, visible).next().is_some());
        let known: Vec<&str> = rooms.take(MOST_LISTED).map(|room| room.name.as_str()).collect();
        let error = format!("There is no room {}. Rooms: {}.", quoted(name), known.join(", "));
        Err(Failure::new(Code::UnknownRoom, error))
    }

    fn shown<'a>(&'a self, indexes: &[usize], visible: Visible) -> impl Iterator<Item = &'a Arc<Device>> {
        indexes.iter().map(|index| &self.devices[*index]).filter(move |device| visible(device))
    }

    /// As [`Self::resolve`], without the slow search for what else might be meant.
    pub fn find(&self, name: &str, visible: Visible) -> Option<&Arc<Device>> {
        let matches = self.called(name);
        let mut shown = self.shown(&matches, visible);
        shown.next().filter(|_| shown.next().is_none())
    }

    fn called(&self, name: &str) -> Vec<usize> {
        match self.index_of(name) {
            Some(index) => vec![index],
            None => self.names.matches(&self.devices, name),
        }
    }

    /// Whether any device goes by `name` without a loose spelling.
    pub(crate) fn knows_closely(&self, name: &str) -> bool {
        self.get(name).is_some() || !self.names.close_matches(&self.devices, name).is_empty()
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

    fn unknown(&self, name: &str, visible: Visible) -> Failure {
        let suggestions = self.suggestions.get_or_init(|| Suggestions::new(&self.devices, &self.names));
        let near = suggestions.likeliest(&self.names, name, &|index| visible(&self.devices[index]));
        let (listed, ids) = list(&near.iter().map(|index| &self.devices[*index]).collect::<Vec<_>>());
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
fn list(devices: &[&Arc<Device>]) -> (String, Vec<String>) {
    let first = &devices[..devices.len().min(MOST_LISTED)];
    let described = first.iter().map(|device| match &device.room {
        Some(room) => format!("{} ({}, {room})", device.id, device.display_name()),
        None => format!("{} ({})", device.id, device.display_name()),
    });
    (described.collect::<Vec<_>>().join(", "), first.iter().map(|device| device.id.clone()).collect())
}

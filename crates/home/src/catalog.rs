//! Finding the device, room or kind that a name means.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, LazyLock, OnceLock},
};

use crate::{Code, Device, Failure, Kind, Room, fold, fold::fold_filler, quoted, suggest::Sounds};

/// Longer than any room and name said together.
const MAX_QUERY_BYTES: usize = 400;
const MOST_LISTED: usize = 20;
/// What may follow a room in Chinese, as in 卧室里的灯.
const INSIDE: &[&str] = &["", "里", "里面", "里边", "内", "中"];

/// The devices that a caller may know about.
pub type Visible<'a> = &'a dyn Fn(&Device) -> bool;

static KIND_WORDS: LazyLock<HashMap<String, Kind>> = LazyLock::new(|| {
    let words =
        |kind: Kind| kind.0.words.iter().copied().chain([kind.name()]).map(move |word| (fold(word), kind));
    Kind::all().flat_map(words).collect()
});

impl Kind {
    /// The kind that an everyday word, in Chinese or English, stands for.
    pub fn resolve(word: &str) -> Result<Kind, Failure> {
        let known = (word.len() <= MAX_QUERY_BYTES).then(|| KIND_WORDS.get(&fold_filler(word))).flatten();
        known.copied().ok_or_else(|| Failure::new(Code::BadRequest, Kind::unknown(word)))
    }
}

/// Devices in order of id, indexed by everything that they are called.
#[derive(Debug, Default)]
pub struct Catalog {
    devices: Vec<Arc<Device>>,
    /// Folded ids, names and aliases.
    by_label: HashMap<String, Vec<usize>>,
    /// Folded room names and aliases, to the room.
    room_by_label: HashMap<String, usize>,
    rooms: Vec<RoomEntry>,
    room_of: Vec<Option<usize>>,
    /// What a device is called once its room has been said.
    by_room_and_label: HashMap<(usize, String), Vec<usize>>,
    sounds: OnceLock<Sounds>,
}

#[derive(Debug)]
struct RoomEntry {
    name: String,
    labels: Vec<String>,
    devices: Vec<usize>,
}

fn labels(device: &Device) -> impl Iterator<Item = &String> {
    [&device.id].into_iter().chain(&device.name).chain(&device.aliases)
}

impl Catalog {
    pub fn new(mut devices: Vec<Arc<Device>>, rooms: &[Room]) -> Self {
        devices.sort_by(|a, b| a.id.cmp(&b.id));
        let mut catalog = Self::default();
        for room in rooms {
            catalog.add_room(&room.name, &room.aliases);
        }
        for (index, device) in devices.iter().enumerate() {
            let room = device.room.as_ref().map(|name| catalog.add_room(name, &[]));
            catalog.room_of.push(room);
            for label in labels(device).map(|label| fold_filler(label)) {
                if let Some(room) = room {
                    // 卧室台灯 is also "bedroom 台灯".
                    let prefixes = catalog.rooms[room].labels.iter();
                    for short in prefixes.filter_map(|prefix| label.strip_prefix(prefix.as_str())) {
                        catalog.by_room_and_label.entry((room, short.to_owned())).or_default().push(index);
                    }
                }
                catalog.by_label.entry(label).or_default().push(index);
            }
            if let Some(room) = room {
                catalog.rooms[room].devices.push(index);
            }
        }
        Self { devices, ..catalog }
    }

    fn add_room(&mut self, name: &str, aliases: &[String]) -> usize {
        let label = fold_filler(name);
        if let Some(known) = self.room_by_label.get(&label) {
            return *known;
        }
        let labels: Vec<String> =
            [label].into_iter().chain(aliases.iter().map(|alias| fold_filler(alias))).collect();
        self.room_by_label.extend(labels.iter().map(|label| (label.clone(), self.rooms.len())));
        self.rooms.push(RoomEntry { name: name.to_owned(), labels, devices: Vec::new() });
        self.rooms.len() - 1
    }

    pub fn devices(&self) -> &[Arc<Device>] {
        &self.devices
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Device>> {
        self.devices
            .binary_search_by(|device| device.id.as_str().cmp(id))
            .ok()
            .map(|index| &self.devices[index])
    }

    /// The proper name of the room that goes by `name`.
    pub fn room_name(&self, name: &str) -> Option<&str> {
        self.find_room(name).map(|room| room.name.as_str())
    }

    fn find_room(&self, name: &str) -> Option<&RoomEntry> {
        let label = (name.len() <= MAX_QUERY_BYTES).then(|| fold_filler(name))?;
        self.room_labelled(&label).map(|room| &self.rooms[room])
    }

    fn room_labelled(&self, label: &str) -> Option<usize> {
        let bare = INSIDE.iter().filter_map(|word| label.strip_suffix(word));
        bare.filter(|bare| !bare.is_empty()).find_map(|bare| self.room_by_label.get(bare).copied())
    }

    /// The visible devices of a room, in order of id.
    pub fn in_room(&self, name: &str, visible: Visible) -> Result<Vec<&Arc<Device>>, Failure> {
        let members = |room: &RoomEntry| -> Vec<&Arc<Device>> {
            room.devices.iter().map(|index| &self.devices[*index]).filter(|device| visible(device)).collect()
        };
        // A room is as hidden as its devices.
        let is_shown = |room: &&RoomEntry| room.devices.is_empty() || !members(room).is_empty();
        self.find_room(name).filter(is_shown).map(members).ok_or_else(|| {
            let rooms = self.rooms.iter().filter(|room| !members(room).is_empty());
            let known: Vec<&str> = rooms.take(MOST_LISTED).map(|room| room.name.as_str()).collect();
            Failure::new(
                Code::UnknownRoom,
                format!("There is no room {}. Rooms: {}.", quoted(name), known.join(", ")),
            )
        })
    }

    /// As [`Self::resolve`], without the slow search for what else might be meant.
    pub fn find(&self, name: &str, visible: Visible) -> Option<&Arc<Device>> {
        let mut shown = self.called(name).into_iter().filter(|device| visible(device));
        shown.next().filter(|_| shown.next().is_none())
    }

    fn called(&self, name: &str) -> Vec<&Arc<Device>> {
        match self.get(name) {
            Some(device) => vec![device],
            None => self.matches(name).into_iter().map(|index| &self.devices[index]).collect(),
        }
    }

    /// The one device that `name` means. In any doubt it is an error with candidates.
    pub fn resolve(&self, name: &str, visible: Visible) -> Result<&Arc<Device>, Failure> {
        let matches = self.called(name);
        let shown: Vec<&Arc<Device>> = matches.iter().copied().filter(|device| visible(device)).collect();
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

    fn matches(&self, name: &str) -> BTreeSet<usize> {
        let query = if name.len() <= MAX_QUERY_BYTES { fold_filler(name) } else { String::new() };
        let labelled = self.by_label.get(&query).map_or(&[][..], Vec::as_slice);
        let having = |same: &dyn Fn(&str) -> bool| -> BTreeSet<usize> {
            labelled
                .iter()
                .copied()
                .filter(|index| labels(&self.devices[*index]).any(|label| same(label)))
                .collect()
        };
        let exact = having(&|label| label == name.trim());
        if !exact.is_empty() || query.is_empty() {
            return exact;
        }
        if !labelled.is_empty() {
            return labelled.iter().copied().collect();
        }
        if let Some(kind) = KIND_WORDS.get(&query) {
            return (0..self.devices.len()).filter(|index| self.devices[*index].kind == *kind).collect();
        }
        let splits = query.char_indices().skip(1).map(|(at, _)| query.split_at(at));
        let readings = splits.flat_map(|(head, tail)| [(head, tail), (tail, head)]);
        readings
            .filter_map(|(room, rest)| Some(self.within(self.room_labelled(room.trim())?, rest.trim())))
            .flatten()
            .collect()
    }

    /// A name within a room wins over the word for a kind, as it does outside one.
    fn within(&self, room: usize, label: &str) -> Vec<usize> {
        let whole = self
            .by_label
            .get(label)
            .into_iter()
            .flatten()
            .filter(|index| self.room_of[**index] == Some(room));
        let named: Vec<usize> = whole.copied().collect();
        if !named.is_empty() {
            return named;
        }
        let shortened = self.by_room_and_label.get(&(room, label.to_owned())).into_iter().flatten();
        let kind = KIND_WORDS.get(label);
        let of_kind =
            self.rooms[room].devices.iter().filter(|index| Some(&self.devices[**index].kind) == kind);
        shortened.chain(of_kind).copied().collect()
    }

    fn unknown(&self, name: &str, visible: Visible) -> Failure {
        let near = match name.len() {
            ..=MAX_QUERY_BYTES => {
                self.sounds().nearest(&fold_filler(name), |index| visible(&self.devices[index]))
            }
            _ => Vec::new(),
        };
        let (listed, ids) = list(&near.iter().map(|index| &self.devices[*index]).collect::<Vec<_>>());
        let next = if ids.is_empty() {
            "Call get_all_devices to see what there is.".to_owned()
        } else {
            format!("Ask whether one of these is meant: {listed}.")
        };
        Failure::new(Code::UnknownDevice, format!("There is no device {}. {next}", quoted(name)))
            .with_candidates(ids)
    }

    fn sounds(&self) -> &Sounds {
        self.sounds.get_or_init(|| {
            let mut sounds = Sounds::default();
            for (index, device) in self.devices.iter().enumerate() {
                let mut spoken: Vec<String> = labels(device).map(|label| fold_filler(label)).collect();
                let name = fold_filler(device.display_name());
                for room in self.room_of[index].iter().flat_map(|room| &self.rooms[*room].labels) {
                    let kind =
                        device.kind.0.words.iter().find(|word| !word.is_ascii()).filter(|_| !room.is_ascii());
                    spoken.push(format!("{room}{}", kind.copied().unwrap_or(device.kind.name())));
                    spoken.extend((!name.starts_with(room.as_str())).then(|| format!("{room}{name}")));
                }
                for name in &spoken {
                    sounds.add(name, index);
                }
            }
            sounds
        })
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

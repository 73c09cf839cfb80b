//! The devices that an unknown name most likely meant: by its sound, or by a room like the one that it says.

use std::sync::Arc;

use crate::{
    Device,
    fold::loosen,
    names::{MAX_QUERY_BYTES, Names, Spelling, kind_called, labels, splits},
    suggest::Sounds,
};

const MOST: usize = 8;
/// The most ways to read one name as a room and a thing, each of which costs a pass over the rooms.
const MOST_READINGS: usize = 4;

// Likelihoods, on the scale on which a whole name that sounds the same has 1.
const ROOM_SOUNDS_THE_SAME: f64 = 0.9;
const SAME_SORT_OF_ROOM: f64 = 0.84;
const KINDRED_ROOM: f64 = 0.8;
const PART_OF_ROOM_NAME: f64 = 0.66;
const FOR_SHARED_NAME: f64 = 0.04;
const FOR_NAME_OVER_KIND: f64 = 0.05;

/// Sorts of room: what their names contain, and the rooms that are usually of that sort too. Loosened.
const SORTS: &[(&[&str], &[&str])] = &[
    (
        &["卧", "睡房", "寝室", "主人房", "bedroom"],
        &["儿童房", "小孩房", "婴儿房", "老人房", "客房", "nursery", "guestroom", "kidsroom"],
    ),
    (
        &[
            "卫生间",
            "洗手间",
            "厕",
            "浴",
            "主卫",
            "客卫",
            "次卫",
            "公卫",
            "bath",
            "toilet",
            "restroom",
            "washroom",
        ],
        &["ensuite"],
    ),
    (&["客厅", "起居室", "大厅", "livingroom", "lounge", "sittingroom"], &["familyroom"]),
    (&["餐厅", "饭厅", "dining"], &[]),
    (&["书房", "办公室", "工作室", "study", "office"], &[]),
    (&["走廊", "过道", "走道", "hall", "corridor"], &["landing"]),
    (&["玄关", "门厅", "门口", "入户", "entrance", "entry", "foyer"], &["porch"]),
    (&["阳台", "露台", "balcony", "terrace"], &["patio"]),
    (&["花园", "院", "garden", "yard"], &[]),
];

fn sort_of(label: &str) -> Option<(usize, f64)> {
    let has = |words: &[&str]| words.iter().any(|word| label.contains(word));
    let same = SORTS.iter().position(|(words, _)| has(words)).map(|sort| (sort, SAME_SORT_OF_ROOM));
    same.or_else(|| SORTS.iter().position(|(_, kin)| has(kin)).map(|sort| (sort, KINDRED_ROOM)))
}

#[derive(Debug, Default)]
pub(crate) struct Suggestions {
    devices: Sounds,
    rooms: Sounds,
    /// Each room's sort, and how surely it is of it.
    sorts: Vec<Option<(usize, f64)>>,
}

struct Candidate {
    likelihood: f64,
    /// How many of its room came before it, so that one room does not crowd out its equals.
    turn: usize,
    device: usize,
}

impl Suggestions {
    pub fn new(devices: &[Arc<Device>], names: &Names) -> Self {
        let mut suggestions = Self::default();
        for (index, room) in names.places.iter().enumerate() {
            for label in &room.loose_labels {
                suggestions.rooms.add(label, index);
            }
            suggestions.sorts.push(room.loose_labels.iter().find_map(|label| sort_of(label)));
        }
        for (index, device) in devices.iter().enumerate() {
            for label in labels(device) {
                suggestions.devices.add(&loosen(label), index);
            }
            let name = loosen(device.display_name());
            for room in names.room_of[index].iter().flat_map(|room| &names.places[*room].loose_labels) {
                let kind = device.kind.0.words.iter().find(|word| !word.is_ascii() && !room.is_ascii());
                suggestions.devices.add(&format!("{room}{}", kind.unwrap_or(&device.kind.name())), index);
                if !name.starts_with(room.as_str()) {
                    suggestions.devices.add(&format!("{room}{name}"), index);
                }
            }
        }
        suggestions
    }

    /// A few of the devices that are `allowed`, best first.
    pub fn likeliest(&self, names: &Names, name: &str, allowed: &dyn Fn(usize) -> bool) -> Vec<usize> {
        if name.len() > MAX_QUERY_BYTES {
            return Vec::new();
        }
        let query = loosen(name);
        let mut candidates = Vec::new();
        for (likelihood, device) in self.devices.scored(&query, allowed) {
            candidates.push(Candidate { likelihood, turn: 0, device });
        }
        let is_known =
            |thing: &str| kind_called(thing).is_some() || names.named_in_any_room(thing).next().is_some();
        let readings = splits(&query, Spelling::Loose).filter(|(_, thing)| is_known(thing));
        for (place, thing) in readings.take(MOST_READINGS) {
            let rooms = self.rooms_like(names, place, allowed);
            match kind_called(thing) {
                Some(kind) => {
                    add_in_rooms(&mut candidates, names, &rooms, names.of_kind(kind).iter().copied(), 0.0)
                }
                None => add_in_rooms(
                    &mut candidates,
                    names,
                    &rooms,
                    names.named_in_any_room(thing),
                    FOR_NAME_OVER_KIND,
                ),
            }
        }
        candidates.sort_by(|a, b| b.likelihood.total_cmp(&a.likelihood).then(a.turn.cmp(&b.turn)));
        let mut best = Vec::new();
        for Candidate { device, .. } in candidates {
            if best.len() < MOST && !best.contains(&device) && allowed(device) {
                best.push(device);
            }
        }
        best
    }

    /// For each room, how likely it is to be the one meant by `place`.
    fn rooms_like(&self, names: &Names, place: &str, allowed: &dyn Fn(usize) -> bool) -> Vec<f64> {
        let wanted = sort_of(place);
        let is_part = |part: &str, whole: &str| whole.contains(part) && part.chars().nth(1).is_some();
        let mut likelihoods = Vec::with_capacity(names.places.len());
        for (room, sort) in names.places.iter().zip(&self.sorts) {
            let by_sort = match (wanted, sort) {
                (Some((wanted, _)), Some((sort, likelihood))) if wanted == *sort => *likelihood,
                _ => 0.0,
            };
            let shares_name = room.loose_labels.iter().any(|it| is_part(it, place) || is_part(place, it));
            likelihoods.push(if shares_name {
                by_sort.max(PART_OF_ROOM_NAME) + FOR_SHARED_NAME
            } else {
                by_sort
            });
        }
        let is_shown = |room: usize| names.places[room].devices.iter().any(|device| allowed(*device));
        for (similarity, room) in self.rooms.scored(place, is_shown) {
            likelihoods[room] = likelihoods[room].max(similarity * ROOM_SOUNDS_THE_SAME);
        }
        for (index, zone) in names.places.iter().enumerate() {
            for room in &zone.rooms {
                likelihoods[*room] = likelihoods[*room].max(likelihoods[index]);
            }
        }
        likelihoods
    }
}

fn add_in_rooms(
    candidates: &mut Vec<Candidate>,
    names: &Names,
    likelihoods: &[f64],
    devices: impl Iterator<Item = usize>,
    bonus: f64,
) {
    let mut turns = vec![0; likelihoods.len()];
    for device in devices {
        if let Some(room) = names.room_of[device].filter(|room| likelihoods[*room] > 0.0) {
            candidates.push(Candidate { likelihood: likelihoods[room] + bonus, turn: turns[room], device });
            turns[room] += 1;
        }
    }
}

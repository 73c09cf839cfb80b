//! Rooms and zones that a gateway knows, and how they join those of the home file.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::{
    Room, Zone,
    fold::fold_filler,
    validation::{MAX_LABELS, check_labels},
    zone::MAX_ZONES,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    #[serde(default)]
    pub rooms: Vec<Room>,
    #[serde(default)]
    pub zones: Vec<Zone>,
}

impl Layout {
    pub fn is_empty(&self) -> bool {
        self.rooms.is_empty() && self.zones.is_empty()
    }

    /// Takes in another's rooms and zones. No word changes its meaning, and an alias in doubt is left out.
    pub fn add(&mut self, other: &Self) {
        let mut uses: HashMap<String, usize> = HashMap::new();
        let of_rooms = other.rooms.iter().map(|room| (&room.name, &room.aliases));
        for (name, aliases) in of_rooms.chain(other.zones.iter().map(|zone| (&zone.name, &zone.aliases))) {
            let labels: HashSet<String> = aliases.iter().chain([name]).map(|it| fold_filler(it)).collect();
            for label in labels {
                *uses.entry(label).or_default() += 1;
            }
        }
        let mut room_by_label = HashMap::new();
        for (index, room) in self.rooms.iter().enumerate() {
            room_by_label.extend(room.aliases.iter().chain([&room.name]).map(|it| (fold_filler(it), index)));
        }
        let mut taken: HashSet<String> = room_by_label.keys().cloned().collect();
        taken.extend(self.zones.iter().flat_map(Zone::labels).map(|label| fold_filler(label)));
        let is_free = |label: &String| is_label(label) && !taken.contains(&fold_filler(label));
        let free_aliases = |aliases: &[String]| -> Vec<String> {
            let free = aliases.iter().filter(|it| is_free(it) && uses[&fold_filler(it)] == 1);
            free.take(MAX_LABELS).cloned().collect()
        };

        for room in other.rooms.iter().filter(|room| is_label(&room.name)) {
            let aliases = free_aliases(&room.aliases);
            match room_by_label.get(&fold_filler(&room.name)) {
                Some(known) => self.rooms[*known].aliases.extend(aliases),
                None if is_free(&room.name) => self.rooms.push(Room { name: room.name.clone(), aliases }),
                None => {}
            }
        }
        for zone in other.zones.iter().filter(|zone| is_free(&zone.name)).take(MAX_ZONES) {
            self.zones.push(Zone { aliases: free_aliases(&zone.aliases), ..zone.clone() });
        }
    }
}

fn is_label(text: &String) -> bool {
    check_labels([text]).is_ok() && !fold_filler(text).is_empty()
}

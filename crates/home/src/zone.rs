//! Zones: names for several rooms at once.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Catalog, Document, FileError, fold::fold_filler, nearest_name, quoted, validation::check_labels,
};

pub(crate) const MAX_ZONES: usize = 256;

/// Several rooms under one name, such as a floor. It is taken wherever a room is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Zone {
    pub name: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// Each by its name or an alias. A room may be in several zones.
    pub rooms: Vec<String>,
}

impl Zone {
    pub(crate) fn labels(&self) -> impl Iterator<Item = &String> {
        [&self.name].into_iter().chain(&self.aliases)
    }
}

/// `catalog` has the file's rooms and devices, and no zones yet.
pub(crate) fn check_zones(
    document: &Document,
    zones: &[Zone],
    catalog: &Catalog,
    may_import_rooms: bool,
) -> Result<(), FileError> {
    if zones.len() > MAX_ZONES {
        let cause = format!("{} zones are more than the limit of {MAX_ZONES}", zones.len());
        return Err(document.error_at(&["zones"], cause));
    }
    let mut owners = HashMap::new();
    for (index, zone) in zones.iter().enumerate() {
        let number = index.to_string();
        let fail = |field: &str, cause: String| document.error_at(&["zones", &number, field], cause);
        check_labels([&zone.name]).map_err(|cause| fail("name", cause.to_string()))?;
        check_labels(&zone.aliases).map_err(|cause| fail("aliases", cause.to_string()))?;
        for label in zone.labels() {
            let field = if *label == zone.name { "name" } else { "aliases" };
            if let Some(room) = catalog.room_name(label) {
                return Err(fail(
                    field,
                    format!("{} already means the room {}", quoted(label), quoted(room)),
                ));
            }
            let folded = fold_filler(label);
            if folded.is_empty() {
                return Err(fail(field, format!("{} has only filler and punctuation", quoted(label))));
            }
            if let Some(other) = owners.insert(folded, index).filter(|other| *other != index) {
                let other = quoted(&zones[other].name);
                return Err(fail(field, format!("{} already means the zone {other}", quoted(label))));
            }
        }
        if zone.rooms.is_empty() {
            return Err(fail("rooms", "a zone needs at least one room".to_owned()));
        }
        let is_unknown = |room: &String| catalog.room_name(room).is_none() && !may_import_rooms;
        if let Some(at) = zone.rooms.iter().position(is_unknown) {
            let cause = why_no_room(&zone.rooms[at], zones, catalog);
            return Err(document.error_at(&["zones", &number, "rooms", &at.to_string()], cause));
        }
    }
    Ok(())
}

fn why_no_room(name: &str, zones: &[Zone], catalog: &Catalog) -> String {
    let folded = fold_filler(name);
    if zones.iter().flat_map(Zone::labels).any(|label| fold_filler(label) == folded) {
        return format!("{} is a zone, and a zone holds only rooms", quoted(name));
    }
    let rooms: Vec<&str> = catalog.names().places.iter().map(|room| room.name.as_str()).collect();
    match nearest_name(name, &rooms) {
        Some(near) => format!("no room is called {}; is it {near}? If not, add it to rooms", quoted(name)),
        None => format!("no room is called {}; add it to rooms, or put a device in it", quoted(name)),
    }
}

//! Finding one's way about the home: rooms, zones, scenes and search.

use std::collections::BTreeSet;

use harmony_home::{Catalog, Device, Language, lower_simplified};
use serde::Serialize;

use super::phrases::say;
use crate::{Invocation, Role, tools::is_shown};

const GLANCES: [&str; 3] = ["on", "offline", "low_battery"];
const MOST_SEARCH_TERMS: usize = 8;

#[derive(Serialize)]
pub(crate) struct Outline {
    may_control: bool,
    /// Renaming and moving devices, and saving scenes.
    may_edit: bool,
    may_manage_tokens: bool,
    has_sentences: bool,
    /// Routines, history and plots.
    has_time: bool,
    glances: Vec<Glance>,
    /// The zones, and then the rooms.
    places: Vec<Place>,
    /// Why there is no device, if there is none.
    why_empty: &'static str,
}

#[derive(Serialize)]
struct Glance {
    name: &'static str,
    label: &'static str,
}

#[derive(Serialize)]
struct Place {
    name: String,
    is_zone: bool,
    rooms: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct SceneButton {
    name: String,
    label: String,
    alias: Option<String>,
    description: Option<String>,
}

impl Outline {
    pub fn of(call: &Invocation, language: Language) -> Self {
        let catalog = call.engine.catalog();
        let visible = call.caller.scope.filter(&catalog);
        let shown = || catalog.devices().iter().filter(|device| visible(device));
        let occupied: BTreeSet<&str> = shown().filter_map(|device| room_of(&catalog, device)).collect();
        let zones = catalog.places().iter().filter(|place| place.is_zone()).map(|zone| (&*zone.name, true));
        let mut places = Vec::new();
        for (name, is_zone) in zones.chain(rooms_in_order(&catalog).into_iter().map(|room| (room, false))) {
            let rooms = if is_zone { catalog.room_names(name) } else { vec![name] };
            let rooms: Vec<String> =
                rooms.into_iter().filter(|it| occupied.contains(it)).map(Into::into).collect();
            if !rooms.is_empty() {
                places.push(Place { name: name.to_owned(), is_zone, rooms });
            }
        }
        let why_empty = match shown().next() {
            Some(_) => "",
            None if !call.caller.scope.is_whole_home() => say(language, "token_sees_nothing"),
            None => say(language, "no_devices"),
        };
        Self {
            may_control: call.caller.role >= Role::Operator,
            may_edit: call.caller.role == Role::Owner,
            may_manage_tokens: super::tokens::may_manage(&call.caller),
            has_sentences: cfg!(feature = "sentences"),
            has_time: cfg!(feature = "time"),
            glances: GLANCES.map(|name| Glance { name, label: say(language, name) }).into(),
            places,
            why_empty,
        }
    }
}

/// By its proper name, however the device's entry spells it.
pub(super) fn room_of<'a>(catalog: &'a Catalog, device: &'a Device) -> Option<&'a str> {
    let written = device.room.as_deref()?;
    Some(catalog.room_name(written).unwrap_or(written))
}

/// With its room, unless the name says that, since two rooms may each have a "desk lamp".
pub(super) fn device_label(catalog: &Catalog, device: &Device) -> String {
    let name = device.display_name();
    match room_of(catalog, device).filter(|room| !name.contains(room)) {
        Some(room) => format!("{room} {name}"),
        None => name.to_owned(),
    }
}

/// As the home file lists them, and then the others by name.
pub(super) fn rooms_in_order(catalog: &Catalog) -> Vec<&str> {
    let rooms = catalog.places().iter().filter(|place| !place.is_zone());
    let mut names: Vec<&str> = rooms.map(|room| room.name.as_str()).collect();
    names.sort_by_cached_key(|name| (!catalog.is_listed_room(name)).then(|| name_order(name)));
    names
}

/// Puts "Lamp 9" before "lamp 10".
pub(super) fn name_order(name: &str) -> String {
    let chars: Vec<char> = name.to_lowercase().chars().collect();
    let mut key = String::new();
    for run in chars.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.extend(std::iter::repeat_n('0', 8usize.saturating_sub(run.len())));
        }
        key.extend(run);
    }
    key
}

/// The ids of the devices that every word of `text` fits, by a name, a room or a kind.
pub(super) fn search(call: &Invocation, text: &str, language: Language) -> Vec<String> {
    let catalog = call.engine.catalog();
    let visible = call.caller.scope.filter(&catalog);
    let text = lower_simplified(text);
    let terms: Vec<&str> = text.split_whitespace().take(MOST_SEARCH_TERMS).collect();
    let mut places = vec![String::new(); catalog.devices().len()];
    for place in catalog.places() {
        let names = format!("{} {} ", place.name, place.aliases.join(" "));
        for device in &place.devices {
            places[*device] += &names;
        }
    }
    let mut found = Vec::new();
    for (device, places) in catalog.devices().iter().zip(places).filter(|(device, _)| visible(device)) {
        let (name, room) = (device.display_name(), room_of(&catalog, device).unwrap_or_default());
        // Chinese puts no space between a room and its lamp.
        let label =
            format!("{places}{room}{name} {} {}", device.aliases.join(" "), language.kind(device.kind));
        let label = lower_simplified(&label);
        if terms.iter().all(|term| label.contains(term)) {
            found.push(device.id.clone());
        }
    }
    found
}

/// The first of a scene's names that is in the person's language.
pub(super) fn scene_label<'a>(name: &'a str, aliases: &'a [String], language: Language) -> &'a str {
    let mut names = [name].into_iter().chain(aliases.iter().map(String::as_str));
    names.find(|it| Language::of_text(it) == language).unwrap_or(name)
}

pub(crate) fn scene_buttons(call: &Invocation, language: Language) -> Vec<SceneButton> {
    let catalog = call.engine.catalog();
    let shown = is_shown(&call.caller, &catalog);
    let mut buttons = Vec::new();
    for (name, scene) in call.engine.0.scenes.current().iter().filter(|(_, scene)| shown(scene)) {
        buttons.push(SceneButton {
            name: name.to_owned(),
            label: scene_label(name, &scene.aliases, language).to_owned(),
            alias: scene.aliases.first().cloned(),
            description: scene.description.clone(),
        });
    }
    buttons
}

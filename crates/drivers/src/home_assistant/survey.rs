//! What Home Assistant's registries say: where each entity is, what it is called, and whether it is exposed.

use std::collections::{HashMap, HashSet};

use harmony_home::{Entities, Layout, Room, Zone, as_label};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use tokio::sync::{mpsc, oneshot};

use super::{
    connection::ConnectionError,
    entity::{Traits, domain_of},
    messages::Answer,
    profile::Degrees,
    script::Script,
};

/// The events after which a survey is out of date.
pub(super) const REGISTRY_EVENTS: [&str; 5] = [
    "area_registry_updated",
    "core_config_updated",
    "device_registry_updated",
    "entity_registry_updated",
    "floor_registry_updated",
];
/// The name under which it keeps Assist's settings.
const ASSIST: &str = "conversation";

pub(super) type Question = (Value, oneshot::Sender<Answer>);

#[derive(Default)]
pub(super) struct Survey {
    pub degrees: Degrees,
    floors: Vec<Floor>,
    areas: Vec<Area>,
    devices: HashMap<String, Appliance>,
    entries: HashMap<String, Registered>,
    exposed: HashSet<String>,
    exposes_new: bool,
    /// Those whose definitions could be read.
    pub scripts: HashMap<String, Script>,
}

#[derive(Deserialize)]
struct Floor {
    floor_id: String,
    name: String,
    #[serde(default)]
    aliases: Vec<String>,
}

#[derive(Deserialize)]
struct Area {
    area_id: String,
    name: String,
    floor_id: Option<String>,
    #[serde(default)]
    aliases: Vec<String>,
}

/// What Home Assistant calls a device: one piece of hardware, with any number of entities.
#[derive(Deserialize)]
struct Appliance {
    id: String,
    area_id: Option<String>,
    parent_device_id: Option<String>,
}

#[derive(Default, Deserialize)]
pub(super) struct Registered {
    pub entity_id: String,
    /// It outlasts a change of `entity_id`.
    pub id: String,
    /// The integration that it is from.
    #[serde(default)]
    pub platform: String,
    /// A script's is the name of its service, whatever its entity is called.
    #[serde(default)]
    pub unique_id: Value,
    pub device_id: Option<String>,
    area_id: Option<String>,
    /// `config` or `diagnostic`.
    pub entity_category: Option<String>,
    pub hidden_by: Option<String>,
    /// `None` stands for its own name.
    #[serde(default)]
    pub aliases: Vec<Option<String>>,
    #[serde(default)]
    options: Value,
}

#[derive(Deserialize)]
pub(super) struct Config {
    pub state: String,
    unit_system: HashMap<String, String>,
}

/// The answer to a request of this type, or why the connection is of no use.
pub(super) fn read<T: DeserializeOwned>(request: &str, answer: Answer) -> Result<T, ConnectionError> {
    let bad = |cause| ConnectionError::BadAnswer { request: request.to_owned(), cause };
    match answer {
        Ok(result) => serde_json::from_str(result.get()).map_err(|error| bad(error.to_string())),
        Err(refusal) if refusal.is_unauthorized() => Err(ConnectionError::Forbidden(request.to_owned())),
        Err(refusal) => Err(bad(harmony_home::quoted(&refusal.message))),
    }
}

/// Leaves out what cannot be read.
pub(super) fn readable<T: DeserializeOwned>(
    items: impl IntoIterator<Item = Box<RawValue>>,
) -> impl Iterator<Item = T> {
    items.into_iter().filter_map(|item| serde_json::from_str(item.get()).ok())
}

/// Asks over a connection that someone else reads. It blocks, so it belongs on a thread for slow work.
pub(super) struct Asker(pub mpsc::UnboundedSender<Question>);

impl Asker {
    fn ask(&self, request: Value) -> Result<Answer, ConnectionError> {
        let (reply, answer) = oneshot::channel();
        let _ = self.0.send((request, reply));
        answer.blocking_recv().map_err(|_| ConnectionError::Silent)
    }

    fn get<T: DeserializeOwned>(&self, r#type: &str, mut request: Value) -> Result<T, ConnectionError> {
        request["type"] = r#type.into();
        read(r#type, self.ask(request)?)
    }

    fn list<T: DeserializeOwned>(&self, registry: &str) -> Result<Vec<T>, ConnectionError> {
        let items: Vec<Box<RawValue>> = self.get(&format!("config/{registry}_registry/list"), json!({}))?;
        Ok(readable(items).collect())
    }
}

impl Survey {
    pub fn take<'a>(
        asker: &Asker,
        wanted: Entities,
        entity_ids: impl Iterator<Item = &'a String>,
    ) -> Result<Self, ConnectionError> {
        let entity_ids: Vec<&String> = entity_ids.collect();
        let mut survey = Self::default();
        if wanted == Entities::Exposed {
            survey.ask_exposure(asker).map_err(|error| match error {
                ConnectionError::Forbidden(_) => ConnectionError::ExposureForbidden,
                other => other,
            })?;
        }
        let config: Config = asker.get("get_config", json!({}))?;
        survey.degrees =
            config.unit_system.get("temperature").and_then(|it| Degrees::of(it)).unwrap_or_default();
        survey.floors = asker.list("floor")?;
        survey.areas = asker.list("area")?;
        survey.devices =
            asker.list::<Appliance>("device")?.into_iter().map(|it| (it.id.clone(), it)).collect();
        let entries: HashMap<String, Box<RawValue>> =
            asker.get("config/entity_registry/get_entries", json!({ "entity_ids": entity_ids }))?;
        survey.entries =
            readable::<Registered>(entries.into_values()).map(|it| (it.entity_id.clone(), it)).collect();
        for id in entity_ids.into_iter().filter(|id| domain_of(id) == "script") {
            let answer = asker.ask(json!({ "type": "script/config", "entity_id": id }))?;
            if let Ok(Value::Object(result)) = read("script/config", answer)
                && let Some(definition) = result.get("config").filter(|it| it.is_object())
            {
                survey.scripts.insert(id.clone(), Script::read(definition));
            }
        }
        Ok(survey)
    }

    fn ask_exposure(&mut self, asker: &Asker) -> Result<(), ConnectionError> {
        #[derive(Deserialize)]
        struct List {
            exposed_entities: HashMap<String, Value>,
        }
        let list: List = asker.get("homeassistant/expose_entity/list", json!({}))?;
        self.exposed = list
            .exposed_entities
            .into_iter()
            .filter(|(_, to)| to[ASSIST] == true)
            .map(|(id, _)| id)
            .collect();
        let for_new: Value =
            asker.get("homeassistant/expose_new_entities/get", json!({ "assistant": ASSIST }))?;
        self.exposes_new = for_new["expose_new"] == true;
        Ok(())
    }

    /// `None` for an entity that has no unique id.
    pub fn entry(&self, entity_id: &str) -> Option<&Registered> {
        self.entries.get(entity_id)
    }

    pub fn appliance_of(&self, entity_id: &str) -> Option<&str> {
        self.entry(entity_id)?.device_id.as_deref()
    }

    /// The switch that this entity shows as a light, a valve or the like.
    pub fn relay_behind(&self, entity_id: &str) -> Option<&str> {
        self.entry(entity_id)?.options["switch_as_x"]["entity_id"].as_str()
    }

    pub fn is_exposed(&self, entity_id: &str, traits: &Traits) -> bool {
        let Some(entry) = self.entry(entity_id) else { return self.exposed.contains(entity_id) };
        // It writes its default down only when Assist first looks, which may be never.
        let by_default = || {
            let is_everyday = entry.entity_category.is_none() && entry.hidden_by.is_none();
            self.exposes_new
                && is_everyday
                && is_exposed_by_default(domain_of(entity_id), traits.device_class())
        };
        entry.options[ASSIST]["should_expose"].as_bool().unwrap_or_else(by_default)
    }

    pub fn room_of(&self, entity_id: &str) -> Option<String> {
        let entry = self.entry(entity_id)?;
        let appliance = entry.device_id.as_ref().and_then(|id| self.devices.get(id));
        let parent = appliance.and_then(|it| self.devices.get(it.parent_device_id.as_ref()?));
        let of_appliance = [appliance, parent].into_iter().flatten().find_map(|it| it.area_id.as_ref());
        let area_id = entry.area_id.as_ref().or(of_appliance)?;
        as_label(&self.areas.iter().find(|area| area.area_id == *area_id)?.name)
    }

    /// The areas that are among `rooms`, and their floors.
    pub fn layout(&self, rooms: &HashSet<&str>) -> Layout {
        let labels = |texts: &[String]| texts.iter().filter_map(|text| as_label(text)).collect();
        let name_of = |area: &Area| as_label(&area.name).filter(|name| rooms.contains(name.as_str()));
        let mut layout = Layout::default();
        for area in &self.areas {
            layout.rooms.extend(name_of(area).map(|name| Room { name, aliases: labels(&area.aliases) }));
        }
        for floor in &self.floors {
            let areas = self.areas.iter().filter(|area| area.floor_id.as_ref() == Some(&floor.floor_id));
            let rooms: Vec<String> = areas.filter_map(name_of).collect();
            if let Some(name) = as_label(&floor.name).filter(|_| !rooms.is_empty()) {
                layout.zones.push(Zone { name, aliases: labels(&floor.aliases), rooms });
            }
        }
        layout
    }
}

fn is_exposed_by_default(domain: &str, class: &str) -> bool {
    let classes: &[&str] = match domain {
        "climate" | "cover" | "fan" | "humidifier" | "light" | "media_player" | "scene" | "switch"
        | "vacuum" | "water_heater" => return true,
        "binary_sensor" => &["door", "garage_door", "lock", "motion", "opening", "presence", "window"],
        "sensor" => &[
            "aqi",
            "carbon_dioxide",
            "carbon_monoxide",
            "humidity",
            "pm10",
            "pm25",
            "temperature",
            "volatile_organic_compounds",
        ],
        _ => &[],
    };
    classes.contains(&class)
}

//! An entity's state, as Home Assistant holds it.

use std::{collections::BTreeMap, sync::Arc, time::SystemTime};

use harmony_link::Millis;
use serde::Deserialize;
use serde_json::{Map, Value};

/// Attributes that say what an entity is, and not how it is.
pub(super) const TRAITS: &[&str] = &[
    "assumed_state",
    "available_modes",
    "device_class",
    "entity_id",
    "event_types",
    "fan_modes",
    "fan_speed_list",
    "friendly_name",
    "group_entities",
    "hvac_modes",
    "max",
    "max_color_temp_kelvin",
    "max_humidity",
    "max_temp",
    "min",
    "min_color_temp_kelvin",
    "min_humidity",
    "min_temp",
    "operation_list",
    "options",
    "percentage_step",
    "preset_modes",
    "source_list",
    "state_class",
    "step",
    "supported_color_modes",
    "swing_modes",
    "target_humidity_step",
    "target_temp_step",
    "temperature_unit",
    "unit_of_measurement",
];
/// Readings that no feature announces.
pub(super) const READINGS: &[&str] = &[
    "battery_level",
    "current_humidity",
    "current_position",
    "current_temperature",
    "current_tilt_position",
];
const FEATURES: &str = "supported_features";

#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Entity {
    pub entity_id: String,
    pub state: String,
    #[serde(default)]
    pub attributes: Map<String, Value>,
    #[serde(default)]
    pub context: Context,
    last_reported: Option<String>,
}

/// What brought a state about.
#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Context {
    #[serde(default)]
    pub id: String,
    parent_id: Option<String>,
    user_id: Option<String>,
}

impl Context {
    /// Whether neither a person nor an automation is behind it.
    pub fn is_nobodys(&self) -> bool {
        self.parent_id.is_none() && self.user_id.is_none()
    }
}

pub(super) fn domain_of(entity_id: &str) -> &str {
    entity_id.split_once('.').map_or("", |(domain, _)| domain)
}

impl Entity {
    pub fn attribute(&self, name: &str) -> Option<&Value> {
        self.attributes.get(name).filter(|value| !value.is_null())
    }

    pub fn is_available(&self) -> bool {
        self.state != "unavailable"
    }

    pub fn is_known(&self) -> bool {
        self.is_available() && self.state != "unknown"
    }

    /// Whether it only shows what it was last told, as an infrared remote does.
    pub fn is_assumed(&self) -> bool {
        self.attribute("assumed_state") == Some(&Value::Bool(true))
    }

    pub fn is_moving(&self) -> bool {
        matches!(self.state.as_str(), "opening" | "closing")
    }

    pub fn age(&self) -> Option<Millis> {
        let reported_at = humantime::parse_rfc3339(self.last_reported.as_ref()?).ok()?;
        SystemTime::now().duration_since(reported_at).ok()?.as_millis().try_into().ok()
    }
}

/// What an entity has shown of itself so far. One that is off or away shows less, and must not seem to have changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Traits(Map<String, Value>);

impl Traits {
    /// These traits with what `entity` adds or changes, if it does.
    pub fn revised_by(&self, entity: &Entity) -> Option<Self> {
        let mut revised: Option<Self> = None;
        for (name, value) in entity.attributes.iter().filter(|(_, value)| !value.is_null()) {
            let kept;
            let value = if READINGS.contains(&name.as_str()) {
                &Value::Bool(true)
            } else if name == FEATURES && domain_of(&entity.entity_id) == "media_player" {
                // A player's features come and go with what it plays.
                kept = Value::from(value.as_u64().unwrap_or_default() | self.features());
                &kept
            } else if name == FEATURES || TRAITS.contains(&name.as_str()) {
                value
            } else {
                continue;
            };
            if self.0.get(name) != Some(value) {
                revised.get_or_insert_with(|| self.clone()).0.insert(name.clone(), value.clone());
            }
        }
        revised
    }

    fn features(&self) -> u64 {
        self.0.get(FEATURES).and_then(Value::as_u64).unwrap_or_default()
    }

    pub fn supports(&self, feature: u64) -> bool {
        self.features() & feature != 0
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.0.get(name)?.as_f64()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn list(&self, name: &str) -> Vec<&str> {
        let items = self.0.get(name).and_then(Value::as_array);
        items.into_iter().flatten().filter_map(Value::as_str).collect()
    }

    pub fn is_assumed(&self) -> bool {
        self.0.get("assumed_state") == Some(&Value::Bool(true))
    }

    pub fn device_class(&self) -> &str {
        self.text("device_class").unwrap_or_default()
    }

    /// The entities of a group or a scene.
    pub fn members(&self) -> Vec<&str> {
        [self.list("entity_id"), self.list("group_entities")].concat()
    }
}

pub(super) type TraitsById = BTreeMap<String, Arc<Traits>>;

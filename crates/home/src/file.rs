//! The shape of the home file. Comments on these types become the published JSON Schema's text.

use std::{borrow::Cow, collections::BTreeMap, fmt, marker::PhantomData};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::{
    Declaration, Device, HistoryLimits, Kind, Location, Range, RoutineEntry, Scene, State, Webhook, Zone,
    home_assistant::HomeAssistantEntry, number, quoted, routine::routines_by_name_or_listed,
    validation::MAX_LABELS,
};

pub(crate) const VERSION: u32 = 1;

/// The JSON Schema of the home file.
pub fn json_schema() -> Value {
    schemars::schema_for!(HomeFile).to_value()
}

fn routines_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let routine = generator.subschema_for::<RoutineEntry>();
    schemars::json_schema!({ "type": ["object", "array"], "additionalProperties": routine, "items": routine })
}

/// A home for harmony-mcp.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct HomeFile {
    /// Lets an editor find this schema.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The format of this file. Default 1.
    pub version: Option<u32>,
    /// Other names for rooms. A room that only devices name needs no entry.
    #[serde(default)]
    pub rooms: Vec<Room>,
    /// Names for several rooms at once.
    #[serde(default)]
    pub zones: Vec<Zone>,
    pub boards: Vec<BoardEntry>,
    pub link: Option<LinkEntry>,
    #[serde(default, deserialize_with = "unique_keys")]
    pub scenes: BTreeMap<String, Scene>,
    /// An IANA name, such as `Asia/Shanghai`. Default: the system's.
    pub time_zone: Option<String>,
    pub location: Option<Location>,
    /// By name, or in a list where each has a `name`.
    #[serde(default, deserialize_with = "routines_by_name_or_listed", skip_serializing)]
    #[schemars(schema_with = "routines_schema")]
    pub routines: Vec<(String, RoutineEntry)>,
    pub webhook: Option<Webhook>,
    pub history: Option<HistoryLimits>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Room {
    pub name: String,
    #[serde(default)]
    pub aliases: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct BoardEntry {
    pub id: String,
    #[serde(default)]
    pub devices: Vec<DeviceEntry>,
    /// Hosts every supported device that this zigbee2mqtt lists.
    pub zigbee2mqtt: Option<ImportEntry>,
    /// Hosts the entities of this Home Assistant.
    pub home_assistant: Option<HomeAssistantEntry>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeviceEntry {
    pub(crate) id: String,
    #[serde(deserialize_with = "kind_in_any_case")]
    kind: Kind,
    name: Option<String>,
    room: Option<String>,
    #[serde(default)]
    aliases: Vec<String>,
    /// true: a person approves every command. false: none. Default: what opens a lock, a valve or a door, or sounds a siren.
    approval: Option<bool>,
    /// false keeps it out of commands to a room or a kind.
    in_groups: Option<bool>,
    /// The device's own range for a property, such as `temperature` or `color_temperature`.
    #[serde(default, deserialize_with = "unique_keys")]
    ranges: BTreeMap<String, Range>,
    /// Optional properties and actions of its kind that it has, such as `color` or `battery`.
    #[serde(default)]
    with: Vec<String>,
    /// Properties and actions of its kind that it lacks, such as `brightness` on a light that cannot dim.
    #[serde(default)]
    without: Vec<String>,
    /// Properties of its own. One that is named as a property of its kind replaces that one's values.
    #[serde(default, deserialize_with = "unique_keys")]
    properties: BTreeMap<String, Declaration>,
    /// Actions of its own, which take no value.
    #[serde(default)]
    actions: Vec<String>,
    /// What it can tell of, such as a press.
    #[serde(default)]
    events: Vec<String>,
    /// Its modes, where they differ from the usual ones.
    modes: Option<Vec<String>>,
    /// The unit of each of a sensor's readings.
    #[serde(default, deserialize_with = "unique_keys")]
    units: BTreeMap<String, String>,
    /// The first state of a virtual device.
    #[serde(default, deserialize_with = "unique_keys")]
    state: BTreeMap<String, Scalar>,
    /// What carries out its commands. Without one the device is virtual, unless it is an entity of the board's Home Assistant.
    pub(crate) driver: Option<DriverEntry>,
}

fn kind_in_any_case<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Kind, D::Error> {
    let name = String::deserialize(deserializer)?;
    Kind::named(&name.to_lowercase()).ok_or_else(|| de::Error::custom(Kind::unknown(&name)))
}

impl DeviceEntry {
    /// The description and the declared state. Neither has been validated.
    pub fn into_parts(self) -> (Device, State) {
        let mut device = Device {
            name: self.name,
            room: self.room,
            aliases: self.aliases,
            approval: self.approval,
            in_groups: self.in_groups,
            ranges: self.ranges,
            with: self.with,
            modes: self.modes,
            units: self.units,
            properties: self.properties,
            own_actions: self.actions,
            own_events: self.events,
            ..Device::new(self.id, self.kind)
        };
        for name in &self.without {
            // No kind has this many parts, so the description is already wrong.
            if device.lacks.len() <= MAX_LABELS {
                device.leave_out(name);
            }
        }
        let state = self.state.into_iter().map(|(field, value)| (field, value.0)).collect();
        device.take_properties_of(&state);
        (device, state)
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DriverType {
    /// ArkTS code on the board registers a handler for this id.
    App,
    Zigbee2mqtt,
    /// The entity that has this id, in the board's Home Assistant.
    #[serde(rename = "home_assistant")]
    HomeAssistant,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DriverEntry {
    pub r#type: DriverType,
    /// The device's topic, such as `zigbee2mqtt/desk_lamp`. Default: its id, under the board's base topic.
    pub topic: Option<String>,
    /// `mqtt://host:1883` or `mqtts://host:8883`. Default: the broker of the board's `zigbee2mqtt`.
    pub broker: Option<Secret>,
    pub username: Option<String>,
    pub password: Option<Secret>,
    /// A PEM file with the certificate authority of an `mqtts` broker.
    pub ca_file: Option<String>,
}

impl DriverEntry {
    pub fn bare(r#type: DriverType) -> Self {
        Self { r#type, topic: None, broker: None, username: None, password: None, ca_file: None }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ImportEntry {
    /// `mqtt://host:1883` or `mqtts://host:8883`.
    pub broker: Secret,
    /// Default `zigbee2mqtt`.
    pub base_topic: Option<String>,
    pub username: Option<String>,
    pub password: Option<Secret>,
    /// A PEM file with the certificate authority of an `mqtts` broker.
    pub ca_file: Option<String>,
}

/// How a hub and its boards reach each other.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LinkEntry {
    /// `mqtt://host:1883` or `mqtts://host:8883`. Each board then joins with a code from `harmony-mcp board add`.
    pub broker: Option<Secret>,
    pub username: Option<String>,
    pub password: Option<Secret>,
    /// A PEM file with the certificate authority of an `mqtts` broker.
    pub ca_file: Option<String>,
    /// What every topic starts with. Two homes on one broker need one each. Default `harmony-mcp`.
    pub base_topic: Option<String>,
    /// true shuts out paired OpenHarmony boards that have no join code. A broker never carries unsealed rows.
    #[serde(default)]
    pub require_sealed: bool,
}

/// How to reach an MQTT broker.
#[derive(Clone, Debug, PartialEq)]
pub struct Broker {
    pub host: String,
    pub port: u16,
    pub tls: bool,
    pub username: Option<String>,
    pub password: Option<Secret>,
    pub ca_file: Option<String>,
}

/// Text that is never printed.
#[derive(Clone, PartialEq, JsonSchema)]
#[schemars(inline, description = "")]
pub struct Secret(pub(crate) String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The usual error would repeat an unquoted password.
        match Scalar::deserialize(deserializer)?.0 {
            Value::String(text) => Ok(Self(text)),
            _ => Err(de::Error::custom("expected text in quotes")),
        }
    }
}

/// A number, a string or a boolean.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Scalar(pub Value);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Value;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number, a string or a boolean")
            }
            fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
                Ok(value.into())
            }
            fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
                Ok(value.into())
            }
            fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
                Ok(value.into())
            }
            fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
                if value.is_finite() { Ok(number(value)) } else { Err(E::custom("expected a finite number")) }
            }
            fn visit_str<E>(self, value: &str) -> Result<Value, E> {
                Ok(value.into())
            }
        }
        deserializer.deserialize_any(Visitor).map(Scalar)
    }
}

impl JsonSchema for Scalar {
    fn schema_name() -> Cow<'static, str> {
        "Scalar".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": ["number", "string", "boolean"] })
    }
}

/// A map in which a repeated key is a mistake rather than a silent loss.
pub fn unique_keys<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, T>, D::Error> {
    struct Visitor<T>(PhantomData<T>);
    impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
        type Value = BTreeMap<String, T>;
        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }
        fn visit_map<A: de::MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
            let mut map = BTreeMap::new();
            while let Some(key) = fields.next_key::<String>()? {
                if map.contains_key(&key) {
                    return Err(de::Error::custom(format!("{} is given twice", quoted(&key))));
                }
                map.insert(key, fields.next_value()?);
            }
            Ok(map)
        }
    }
    deserializer.deserialize_map(Visitor(PhantomData))
}

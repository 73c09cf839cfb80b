//! What one zigbee2mqtt says about itself, under `BASE/bridge/`.

use std::collections::HashMap;

use harmony_link::Millis;
use serde::Deserialize;
use serde_json::Value;

use super::{
    groups::Group,
    listing::{Listed, Node},
};

/// Below `BASE/bridge/`.
pub(super) const TOPICS: [&str; 7] =
    ["state", "info", "definitions", "groups", "devices", "logging", "response/action"];
/// The most seconds that a Zigbee command can name.
const LONGEST_TRANSITION: f64 = 6553.5;

#[derive(Default)]
pub(super) struct Bridge {
    /// It has published something under this base topic.
    pub is_heard: bool,
    pub is_offline: bool,
    /// When we last heard it come online.
    pub started_at: Option<Millis>,
    pub list: Option<Vec<Listed>>,
    pub groups: Vec<Group>,
    pub config: Option<Config>,
    /// It sends a frame of our own making on request.
    pub has_raw_action: bool,
}

/// The part of `bridge/info` that decides what its messages are worth.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Config {
    advanced: Advanced,
    availability: Value,
    device_options: Options,
    devices: HashMap<String, Options>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Advanced {
    cache_state: Option<bool>,
    output: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Options {
    optimistic: Option<bool>,
    availability: Option<Value>,
    invert_cover: Option<Value>,
    /// In seconds.
    transition: Option<Value>,
    filtered_attributes: Option<Vec<Value>>,
    filtered_optimistic: Option<Vec<Value>>,
}

/// How the device's own answer to a question can be had.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Asking {
    /// `/set` with `read`. The answer comes with the state, under a name of our choosing.
    Read,
    /// A request to the bridge, for settings under which that answer would not be published.
    RawAction,
}

/// The settings that apply to one device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Settings {
    /// It publishes the state that a command should lead to, whatever the device did.
    pub is_optimistic: bool,
    /// Every message repeats all that it remembers.
    pub repeats_cache: bool,
    pub asking: Option<Asking>,
    pub inverts_cover: bool,
    /// How long it tells a lamp to take over a change.
    pub transition: Millis,
}

impl Default for Settings {
    fn default() -> Self {
        Self { is_optimistic: true, repeats_cache: true, asking: None, inverts_cover: false, transition: 0 }
    }
}

impl Bridge {
    pub fn publishes_json(&self) -> bool {
        self.config.as_ref().is_none_or(|config| config.advanced.output.as_deref() != Some("attribute"))
    }

    pub fn settings_of(&self, node: &Node) -> Settings {
        let (Some(config), Some(address)) = (&self.config, &node.ieee_address) else {
            return Settings::default();
        };
        let layers = || config.devices.get(address).into_iter().chain([&config.device_options]);
        let is_optimistic = layers().find_map(|options| options.optimistic).unwrap_or(true);
        let mut filters =
            layers().flat_map(|it| [&it.filtered_attributes, &it.filtered_optimistic]).flatten();
        let is_filtered = filters.any(|patterns| !patterns.is_empty());
        // With a topic for each attribute, each name that we chose would become a topic for good.
        let is_json_alone = config.advanced.output.as_deref().is_none_or(|output| output == "json");
        let asking = if is_optimistic && is_json_alone && !is_filtered {
            Some(Asking::Read)
        } else {
            (self.has_raw_action && node.network_address.is_some()).then_some(Asking::RawAction)
        };
        let inversion = layers().find_map(|options| options.invert_cover.as_ref());
        let seconds = layers().find_map(|options| options.transition.as_ref()?.as_f64()).unwrap_or(0.0);
        Settings {
            is_optimistic,
            repeats_cache: config.advanced.cache_state.unwrap_or(true),
            asking,
            inverts_cover: inversion.is_some_and(|inversion| *inversion == true),
            transition: (seconds.min(LONGEST_TRANSITION) * 1000.0) as Millis,
        }
    }

    /// If not, the availability topic may hold an `offline` that nothing will ever take back.
    pub fn tracks_availability(&self, node: &Node) -> bool {
        let Some(config) = &self.config else { return true };
        let own = node.ieee_address.as_ref().and_then(|address| config.devices.get(address));
        let mut layers = own.into_iter().chain([&config.device_options]);
        let option = layers.find_map(|options| options.availability.as_ref());
        *option.unwrap_or(&config.availability["enabled"]) != false
    }
}

pub(super) fn read_config(info: &[u8]) -> Option<Config> {
    #[derive(Deserialize)]
    struct Info {
        config: Config,
    }
    serde_json::from_slice::<Info>(info).ok().map(|info| info.config)
}

pub(super) fn offers_raw_action(definitions: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Definitions {
        actions: Vec<String>,
    }
    serde_json::from_slice::<Definitions>(definitions)
        .is_ok_and(|it| it.actions.iter().any(|name| name == "raw"))
}

/// It is `{"state":"offline"}` since zigbee2mqtt 2.0, and was the bare word before.
pub(super) fn says_offline(payload: &[u8]) -> bool {
    payload == b"offline" || serde_json::from_slice::<Value>(payload).is_ok_and(|it| it["state"] == "offline")
}

/// A line of `bridge/logging` that says that a frame could not be sent.
#[derive(Debug, PartialEq)]
pub(super) struct Failure {
    pub device_name: String,
    pub is_command: bool,
    pub endpoint: Option<u8>,
    /// The cluster of a read that was answered with "no such attribute".
    pub lacking_cluster: Option<String>,
}

pub(super) fn read_failure(line: &[u8]) -> Option<Failure> {
    #[derive(Deserialize)]
    struct Line<'a> {
        level: &'a str,
        #[serde(borrow)]
        message: &'a serde_json::value::RawValue,
    }
    let line = serde_json::from_slice::<Line>(line).ok().filter(|line| line.level == "error")?;
    let message: String = serde_json::from_str(line.message.get()).ok()?;
    let message = message.strip_prefix("z2m: ").unwrap_or(&message);
    let (property, rest) = message.strip_prefix("Publish 'set' '")?.split_once("' to '")?;
    let (device_name, error) = rest.split_once("' failed: ")?;
    // The error names the frame's target as IEEE_ADDRESS/ENDPOINT.
    let target = error.split(' ').find(|word| word.starts_with("0x"));
    let endpoint = target.and_then(|target| target.split_once('/')?.1.parse().ok());
    let is_command = property != "read";
    let cluster = error.split(' ').find_map(|word| Some(word.split_once(".read(")?.0.to_owned()));
    let lacking_cluster = cluster.filter(|_| !is_command && error.contains("UNSUPPORTED_ATTRIBUTE"));
    Some(Failure { device_name: device_name.to_owned(), is_command, endpoint, lacking_cluster })
}

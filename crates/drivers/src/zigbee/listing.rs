//! Reading `bridge/devices`: which devices zigbee2mqtt has, and where they are on the radio.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{
    exposes::{Output, read_outputs},
    quirks,
};

/// A device as the radio knows it.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Node {
    pub name: String,
    pub ieee_address: Option<String>,
    pub network_address: Option<u16>,
    /// It may have its radio off, and zigbee2mqtt may then keep a command until it wakes.
    pub may_sleep: bool,
    pub endpoints: BTreeMap<u8, Endpoint>,
    /// The properties for which zigbee2mqtt has no optimistic state.
    pub never_hoped_for: Vec<&'static str>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Endpoint {
    name: Option<String>,
    clusters: Clusters,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Clusters {
    input: Vec<String>,
}

impl Endpoint {
    pub fn serves(&self, cluster: &str) -> bool {
        self.clusters.input.iter().any(|name| name == cluster)
    }
}

impl Node {
    /// The endpoint that a topic or a property means by this name or number.
    pub fn endpoint_named(&self, name: &str) -> Option<u8> {
        let named = self.endpoints.iter().find(|(_, endpoint)| endpoint.name.as_deref() == Some(name));
        let numbered = name.parse().ok().filter(|id| self.endpoints.contains_key(id));
        numbered.or(named.map(|(id, _)| *id))
    }
}

pub(super) struct Listed {
    pub node: Arc<Node>,
    /// Their devices have ids, and are valid.
    pub outputs: Vec<Output>,
}

/// `None` if it is no list. An entry that cannot be read costs only itself.
pub(super) fn read_list(payload: &[u8]) -> Option<Vec<Listed>> {
    let entries: Vec<&RawValue> = serde_json::from_slice(payload).ok()?;
    let entries = entries.iter().filter_map(|entry| serde_json::from_str::<Value>(entry.get()).ok());
    Some(entries.filter_map(|entry| read_entry(&entry)).collect())
}

/// A broker drops a client that uses any other.
fn is_topic(name: &str) -> bool {
    (1..=1024).contains(&name.len()) && !name.contains(|c: char| c == '+' || c == '#' || c.is_control())
}

fn read_entry(entry: &Value) -> Option<Listed> {
    let name = entry["friendly_name"].as_str().filter(|name| is_topic(name))?;
    if entry["disabled"] == true || entry["type"] == "Coordinator" {
        return None;
    }
    let exposes = entry["definition"]["exposes"].as_array().filter(|_| entry["supported"] != false);
    let mut outputs = read_outputs(exposes.map_or(&[], Vec::as_slice));
    let model = entry["definition"]["model"].as_str().unwrap_or_default();
    let kept_elsewhere = quirks::kept_elsewhere(model);
    for output in &mut outputs {
        for askable in &mut output.mapping.askable {
            if kept_elsewhere.contains(&askable.property.as_str()) {
                askable.attribute = None;
            }
        }
        output.device.is_behind_gateway = true;
        output.device.id = match &output.suffix {
            Some(suffix) => format!("{name}/{suffix}"),
            None => name.to_owned(),
        };
    }
    outputs.retain(|output| output.device.validate().is_ok());

    let mut endpoints = BTreeMap::new();
    for (id, endpoint) in entry["endpoints"].as_object().into_iter().flatten() {
        if let (Ok(id), Ok(endpoint)) = (id.parse(), Endpoint::deserialize(endpoint)) {
            endpoints.insert(id, endpoint);
        }
    }
    let is_on_mains = entry["power_source"].as_str().is_some_and(|source| source.starts_with("Mains"));
    let is_polled = endpoints.values().any(|endpoint| endpoint.serves("genPollCtrl"));
    let node = Node {
        name: name.to_owned(),
        ieee_address: entry["ieee_address"].as_str().map(str::to_owned),
        network_address: entry["network_address"].as_u64().and_then(|address| address.try_into().ok()),
        may_sleep: is_polled || (entry["type"] == "EndDevice" && !is_on_mains),
        endpoints,
        never_hoped_for: quirks::never_hoped_for(model),
    };
    Some(Listed { node: Arc::new(node), outputs })
}

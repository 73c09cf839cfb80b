//! Reading `bridge/devices`: which devices zigbee2mqtt has, and where they are on the radio.

use std::{collections::BTreeMap, sync::Arc};

use harmony_home::quoted;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{
    exposes::Definition,
    outputs::{Named, Output, read_parts},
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
    /// What of it could not be imported, for the log.
    pub notices: Vec<String>,
}

/// `None` if it is no list. An entry that cannot be read costs only itself.
pub(super) fn read_list(payload: &[u8]) -> Option<Vec<Listed>> {
    let entries: Vec<&RawValue> = serde_json::from_slice(payload).ok()?;
    let entries = entries.iter().filter_map(|entry| serde_json::from_str::<Value>(entry.get()).ok());
    Some(entries.filter_map(|entry| read_entry(&entry)).collect())
}

/// A broker drops a client that uses any other.
pub(super) fn is_topic(name: &str) -> bool {
    (1..=1024).contains(&name.len()) && !name.contains(|c: char| c == '+' || c == '#' || c.is_control())
}

fn read_entry(entry: &Value) -> Option<Listed> {
    let name = entry["friendly_name"].as_str().filter(|name| is_topic(name))?;
    if entry["disabled"] == true || entry["type"] == "Coordinator" {
        return None;
    }
    let definition = if entry["supported"] == false { &Value::Null } else { &entry["definition"] };
    let model = entry["definition"]["model"].as_str().unwrap_or_default();
    let mut notices = Vec::new();
    let outputs = read_outputs(name, model, &Definition::read(definition), &mut notices);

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
    Some(Listed { node: Arc::new(node), outputs, notices })
}

fn read_outputs(name: &str, model: &str, definition: &Definition, notices: &mut Vec<String>) -> Vec<Output> {
    let parts = read_parts(definition);
    if let Some(first) = parts.left_out.first() {
        let count = parts.left_out.len();
        notices.push(format!(
            "{count} of the exposes of {} cannot be offered, such as {}",
            quoted(name),
            quoted(first)
        ));
    }
    let is_one_device = parts.all.iter().filter(|named| !named.part.device.is_setting).count() == 1;
    let is_name_free = parts.all.iter().all(|named| named.suffix.is_some());
    let kept_elsewhere = quirks::kept_elsewhere(model);
    let mut outputs = Vec::new();
    for Named { mut part, suffix, released_as } in parts.all {
        for askable in &mut part.mapping.askable {
            if kept_elsewhere.contains(&askable.property.as_str()) {
                askable.attribute = None;
            }
        }
        let device = &mut part.device;
        device.is_behind_gateway = true;
        device.id = match &suffix {
            Some(suffix) => format!("{name}/{suffix}"),
            None => name.to_owned(),
        };
        // Its id has a suffix only because its settings once passed for devices.
        if is_one_device && is_name_free && !device.is_setting {
            device.former_ids.push(name.to_owned());
        }
        if let Err((place, cause)) = device.validate() {
            notices.push(format!("zigbee2mqtt's {} is not imported: {place}: {cause}", quoted(&device.id)));
            continue;
        }
        let device = Arc::new(part.device);
        let mapping = Arc::new(part.mapping);
        outputs.push(Output { suffix, endpoint: part.endpoint, device, mapping, released_as });
    }
    outputs
}

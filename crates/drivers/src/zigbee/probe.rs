//! Asking a device for the attributes of one cluster, in a way that tells its answer from any other message.

use harmony_home::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    attributes::{Attribute, COLOR_MODE, Key, color_mode, read_response},
    listing::Node,
    mapping::Mapping,
};
use crate::confirmation::{Fields, MessageId};

/// zigbee2mqtt publishes a property that starts with `action_` once, and never caches it. So each
/// question can have a name of its own, and nothing is left behind.
pub(super) const LABEL_PREFIX: &str = "action_hmcp_";
/// Stands in a command's wanted state for the parts that leave nothing to show. No property has such a name.
pub(super) const DELIVERY: &str = "(delivery)";

/// One read.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Probe {
    pub cluster: Key,
    pub endpoint: u8,
    /// Whether a command goes to the same endpoint, so that the read can be part of its message.
    pub is_on_command_endpoint: bool,
    /// Each with zigbee2mqtt's property for it.
    attributes: Vec<(Attribute, String)>,
    /// A lamp that has colours keeps a value for each mode, and shows only one.
    color_mode_property: Option<String>,
    pub fields: Fields,
}

/// The reads that cover what is standard about one output of `node`.
pub(super) fn probes_for(node: &Node, endpoint_name: Option<&str>, mapping: &Mapping) -> Vec<Probe> {
    let mut probes: Vec<Probe> = Vec::new();
    for askable in &mapping.askable {
        let Some(attribute) = askable.attribute else { continue };
        let cluster = attribute.cluster();
        let serves = |id: &u8| node.endpoints[id].serves(cluster.name);
        let endpoint = match endpoint_name {
            Some(name) => node.endpoint_named(name).filter(serves),
            None => node.endpoints.keys().copied().find(serves),
        };
        let Some(endpoint) = endpoint else { continue };
        let index = probes.iter().position(|probe| probe.cluster == cluster).unwrap_or(probes.len());
        if index == probes.len() {
            let is_on_command_endpoint =
                endpoint_name.is_some() || node.endpoints.keys().next() == Some(&endpoint);
            probes.push(Probe::new(cluster, endpoint, is_on_command_endpoint));
        }
        let probe = &mut probes[index];
        probe.attributes.push((attribute, askable.property.clone()));
        if attribute.second_key().is_some() {
            probe.color_mode_property = Some(askable.property.replacen("color", "color_mode", 1));
        }
        if attribute != Attribute::LocalTemperature {
            probe.fields.extend(mapping.fields_of(&askable.property));
        }
    }
    probes
}

/// Names one read of one question to one of our devices.
#[derive(Debug, PartialEq)]
pub(super) struct Label<'a> {
    /// Differs between our devices, and between runs.
    pub asker: &'a str,
    pub question: MessageId,
    pub probe: usize,
}

impl<'a> Label<'a> {
    /// zigbee2mqtt may have added an endpoint's name.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.strip_prefix(LABEL_PREFIX)?.split('_');
        let asker = parts.next()?;
        let question = parts.next()?.parse().ok()?;
        let probe = parts.next()?.parse().ok()?;
        Some(Self { asker, question, probe })
    }

    fn text(&self) -> String {
        format!("{LABEL_PREFIX}{}_{}_{}", self.asker, self.question, self.probe)
    }
}

/// The attributes that a device gave.
pub(super) enum RawAnswer<'a> {
    ByName(&'a Value),
    ByNumber(Vec<(u16, i64)>),
}

/// A message on `bridge/response/action`.
#[derive(Deserialize)]
pub(super) struct ActionResponse {
    pub transaction: String,
    #[serde(default)]
    data: Value,
}

impl ActionResponse {
    /// `None` if the device did not answer.
    pub fn answer(&self) -> Option<RawAnswer<'static>> {
        let frame = Vec::<u8>::deserialize(&self.data["data"]["data"]).ok()?;
        read_response(&frame).map(RawAnswer::ByNumber)
    }
}

impl RawAnswer<'_> {
    /// `None` if it lacks the attribute, and `Some(None)` if that is no whole number.
    fn get(&self, key: Key) -> Option<Option<i64>> {
        match self {
            Self::ByName(values) => values.get(key.name).map(Value::as_i64),
            Self::ByNumber(values) => values.iter().find(|(id, _)| *id == key.id).map(|(_, raw)| Some(*raw)),
        }
    }
}

impl Probe {
    fn new(cluster: Key, endpoint: u8, is_on_command_endpoint: bool) -> Self {
        Self {
            cluster,
            endpoint,
            is_on_command_endpoint,
            attributes: Vec::new(),
            color_mode_property: None,
            fields: Fields::new(),
        }
    }

    /// The read that follows a command which leaves nothing to show. It is never part of the
    /// command's message, since Tuya's converters take every property there for a data point.
    pub fn of_delivery(node: &Node) -> Option<Self> {
        let cluster = Attribute::ZclVersion.cluster();
        let serving = node.endpoints.iter().find(|(_, endpoint)| endpoint.serves(cluster.name));
        let (endpoint, _) = serving.or(node.endpoints.first_key_value())?;
        let mut probe = Self::new(cluster, *endpoint, false);
        probe.attributes.push((Attribute::ZclVersion, String::new()));
        probe.fields.insert(DELIVERY.to_owned());
        Some(probe)
    }

    fn keys(&self) -> Vec<Key> {
        let mut keys = Vec::new();
        if self.color_mode_property.is_some() {
            keys.push(COLOR_MODE);
        }
        for (attribute, _) in &self.attributes {
            keys.push(attribute.key());
            keys.extend(attribute.second_key());
        }
        keys.dedup();
        keys
    }

    pub fn reads(&self, wanted: Attribute) -> bool {
        self.attributes.iter().any(|(attribute, _)| *attribute == wanted)
    }

    /// Goes without the optional attributes from now on, and gives the fields that are lost with them.
    pub fn reduce(&mut self, mapping: &Mapping) -> Fields {
        self.attributes.retain(|(attribute, _)| !attribute.is_optional());
        let kept = self.attributes.iter().flat_map(|(_, property)| mapping.fields_of(property)).collect();
        &std::mem::replace(&mut self.fields, kept) - &self.fields
    }

    /// The value of `read` in a `/set`.
    pub fn as_read(&self, label: &Label) -> Value {
        let names: Vec<&str> = self.keys().iter().map(|key| key.name).collect();
        json!({ "cluster": self.cluster.name, "attributes": names, "state_property": label.text() })
    }

    /// The payload for `bridge/request/action`.
    pub fn as_raw_action(&self, label: &Label, node: &Node) -> Value {
        let records: Vec<Value> = self.keys().iter().map(|key| json!({ "attrId": key.id })).collect();
        let frame = json!({
            "frame_type": 0,
            "direction": 0,
            "disable_default_response": true,
            "command_key": "read",
            "payload": records,
        });
        let params = json!({
            "ieee_address": node.ieee_address,
            "network_address": node.network_address,
            "dst_endpoint": self.endpoint,
            "cluster_key": self.cluster.id,
            "zcl": frame,
        });
        json!({ "action": "raw", "transaction": label.text(), "params": params })
    }

    /// The answer in zigbee2mqtt's properties. `None` if it lacks an attribute.
    pub fn payload_of(&self, answer: &RawAnswer) -> Option<State> {
        let mut payload = State::new();
        let mut mode = None;
        if let Some(property) = &self.color_mode_property {
            // In a mode that is not known, no other attribute says what the lamp shows.
            let Some(name) = answer.get(COLOR_MODE)?.and_then(color_mode) else { return Some(payload) };
            payload.insert(property.clone(), name.into());
            mode = Some(name);
        }
        for (attribute, property) in &self.attributes {
            let raw = answer.get(attribute.key())?;
            let value = match (attribute.second_key(), mode) {
                (Some(key), Some(mode)) => {
                    raw.zip(answer.get(key)?).and_then(|(first, second)| attribute.color(mode, first, second))
                }
                _ => raw.and_then(|raw| attribute.meaning(raw)),
            };
            if let Some(value) = value {
                payload.insert(property.clone(), value);
            }
        }
        Some(payload)
    }
}

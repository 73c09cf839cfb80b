//! Whether a zigbee2mqtt can be used, and which of its settings cost something.

use std::collections::BTreeMap;

use harmony_home::{Broker, quoted};
use serde_json::Value;

use super::{
    broker::{BrokerError, retained},
    some_of,
};

const ANY_BRIDGE: [&str; 2] = ["+/bridge/state", "+/+/bridge/state"];

#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error(transparent)]
    Broker(#[from] BrokerError),
    #[error("no zigbee2mqtt has published under {}", quoted(.base))]
    Absent { base: String, other_bases: Vec<String> },
    #[error("zigbee2mqtt is not running")]
    Stopped,
    #[error("zigbee2mqtt has `output: attribute`, so its devices cannot be asked and are offline")]
    NoJson,
}

impl Obstacle {
    pub fn remedy(&self) -> String {
        match self {
            Self::Broker(error) => error.remedy().to_owned(),
            Self::Absent { other_bases, .. } if other_bases.is_empty() => {
                "Start zigbee2mqtt on this broker, without force_disable_retain, and let this user read its topics."
                    .to_owned()
            }
            Self::Absent { other_bases, .. } => {
                format!("Set the base topic to {}.", some_of(other_bases.iter().map(|base| quoted(base))))
            }
            Self::Stopped => "Start it. Its log says why it stopped.".to_owned(),
            Self::NoJson => "Set advanced.output to json in its configuration.yaml, and restart it.".to_owned(),
        }
    }
}

/// A setting that works, at a price.
pub struct Drawback {
    pub effect: String,
    pub remedy: &'static str,
}

pub async fn examine(broker: &Broker, base: &str) -> Result<Vec<Drawback>, Obstacle> {
    let own = |subject: &str| format!("{base}/bridge/{subject}");
    let mut filters = vec![own("state"), own("info"), own("definitions"), own("devices")];
    filters.extend(ANY_BRIDGE.map(str::to_owned));
    let payloads = retained(broker, &filters).await?;
    if !payloads.keys().any(|topic| topic.starts_with(&own(""))) {
        let others = payloads.keys().filter_map(|topic| topic.strip_suffix("/bridge/state"));
        return Err(Obstacle::Absent {
            base: base.to_owned(),
            other_bases: others.map(str::to_owned).collect(),
        });
    }
    let state = json_in(&payloads, &own("state"));
    if state == "offline" || state["state"] == "offline" {
        return Err(Obstacle::Stopped);
    }
    let config = &json_in(&payloads, &own("info"))["config"];
    if config["advanced"]["output"] == "attribute" {
        return Err(Obstacle::NoJson);
    }
    let definitions = json_in(&payloads, &own("definitions"));
    let has_raw_action = definitions["actions"].as_array().is_some_and(|all| all.contains(&"raw".into()));
    Ok(drawbacks(config, has_raw_action))
}

/// Before zigbee2mqtt 2.0 the state was a bare word.
fn json_in(payloads: &BTreeMap<String, Vec<u8>>, topic: &str) -> Value {
    let Some(payload) = payloads.get(topic) else { return Value::Null };
    serde_json::from_slice(payload).unwrap_or_else(|_| String::from_utf8_lossy(payload).into())
}

fn drawbacks(config: &Value, has_raw_action: bool) -> Vec<Drawback> {
    let mut found = Vec::new();
    let mut add = |effect: String, remedy| found.push(Drawback { effect, remedy });
    if config.is_null() {
        add(
            "zigbee2mqtt's settings cannot be read, so a confirmation may be only its word".to_owned(),
            "Let this user read bridge/info under the base topic.",
        );
        return found;
    }
    if config["availability"] == false || config["availability"]["enabled"] == false {
        add(
            "availability is off, so a command to a device without power ends unknown, not offline"
                .to_owned(),
            "Set availability.enabled to true in zigbee2mqtt.",
        );
    }
    if config["advanced"]["last_seen"].as_str().is_some_and(|form| !matches!(form, "ISO_8601" | "epoch")) {
        add(
            "last_seen gives no usable time, so a retained state has no age".to_owned(),
            "Set advanced.last_seen to ISO_8601 in zigbee2mqtt.",
        );
    }
    let hides_answers = |options: &Value| {
        let filters = |key: &str| options[key].as_array().is_some_and(|patterns| !patterns.is_empty());
        options["optimistic"] == false || filters("filtered_attributes") || filters("filtered_optimistic")
    };
    let unaskable = match config["advanced"]["output"] == "attribute_and_json" {
        true => Some("every device".to_owned()),
        false => devices_where(config, hides_answers),
    };
    if let Some(devices) = unaskable.filter(|_| !has_raw_action) {
        add(
            format!(
                "under these settings this zigbee2mqtt cannot ask {devices}, so a confirmation is only its word"
            ),
            "Upgrade zigbee2mqtt, or use output: json with no filtered attributes and optimistic left on.",
        );
    }
    let merges =
        |options: &Value| ["debounce", "throttle"].iter().any(|key| options[key].as_f64() > Some(0.0));
    if let Some(devices) = devices_where(config, merges) {
        add(
            format!("debounce or throttle merges the presses and positions of {devices}"),
            "Take both off buttons and covers in zigbee2mqtt.",
        );
    }
    found
}

fn devices_where(config: &Value, applies: impl Fn(&Value) -> bool) -> Option<String> {
    if applies(&config["device_options"]) {
        return Some("every device".to_owned());
    }
    let mut names = Vec::new();
    for (address, options) in config["devices"].as_object()? {
        if applies(options) {
            names.push(quoted(options["friendly_name"].as_str().unwrap_or(address)));
        }
    }
    (!names.is_empty()).then(|| some_of(names))
}

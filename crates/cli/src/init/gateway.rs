//! What a newcomer says of their gateway, and the home file for it.

use anyhow::{Result, anyhow};
use harmony_home::Home;
use serde_json::Value;

const ZIGBEE_EXAMPLE: &str = r#"{ id: "desk_lamp", kind: "light", name: "Desk lamp", room: "Study", driver: { type: "zigbee2mqtt" } },"#;
const HOME_ASSISTANT_EXAMPLE: &str =
    r#"{ id: "light.desk", kind: "light", name: "Desk lamp", room: "Study" },"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Zigbee2Mqtt,
    HomeAssistant,
}

impl Kind {
    /// By its scheme, or else by the usual ports.
    pub fn of_address(address: &str) -> Option<Self> {
        match address.to_lowercase().split_once("://") {
            Some(("mqtt" | "mqtts", _)) => Some(Self::Zigbee2Mqtt),
            Some(("http" | "https", _)) => Some(Self::HomeAssistant),
            None if address.ends_with(":1883") => Some(Self::Zigbee2Mqtt),
            None if address.ends_with(":8123") => Some(Self::HomeAssistant),
            _ => None,
        }
    }
}

pub struct Gateway {
    pub kind: Kind,
    address: String,
    pub username: Option<String>,
    /// The broker's password, or Home Assistant's token.
    pub secret: Option<String>,
    pub base_topic: Option<String>,
    pub ca_file: Option<String>,
}

impl Gateway {
    pub fn new(kind: Kind, address: &str) -> Self {
        let address = address.trim();
        let address = match (address.split_once("://"), kind) {
            (Some((scheme, rest)), _) => format!("{}://{rest}", scheme.to_lowercase()),
            (None, Kind::Zigbee2Mqtt) => format!("mqtt://{address}"),
            (None, Kind::HomeAssistant) if address.contains(':') => format!("http://{address}"),
            (None, Kind::HomeAssistant) => format!("http://{address}:8123"),
        };
        Self { kind, address, username: None, secret: None, base_topic: None, ca_file: None }
    }

    pub fn home(&self) -> Result<Home> {
        Home::parse("draft", self.home_file().as_bytes()).map_err(|error| {
            // It starts with a line and a field of a file that nobody has seen.
            anyhow!("{}", error.to_string().splitn(3, ": ").last().unwrap_or_default())
        })
    }

    pub fn home_file(&self) -> String {
        let (board, key, address_key, secret_key, example) = match self.kind {
            Kind::Zigbee2Mqtt => ("zigbee", "zigbee2mqtt", "broker", "password", ZIGBEE_EXAMPLE),
            Kind::HomeAssistant => ("ha", "home_assistant", "url", "token", HOME_ASSISTANT_EXAMPLE),
        };
        let mut settings = String::new();
        for (name, value) in [
            (address_key, Some(&self.address)),
            ("username", self.username.as_ref()),
            (secret_key, self.secret.as_ref()),
            ("base_topic", self.base_topic.as_ref()),
            ("ca_file", self.ca_file.as_ref()),
        ] {
            if let Some(value) = value {
                settings += &format!("        {name}: {},\n", Value::from(value.as_str()));
            }
        }
        format!(
            r#"// A home for harmony-mcp. After an edit, `harmony-mcp doctor` checks it.
{{
  boards: [
    {{
      id: "{board}",
      {key}: {{
{settings}      }},
      // The gateway's devices are imported. An entry gives one another name or a room:
      devices: [
        // {example}
      ],
    }},
  ],
}}
"#
        )
    }
}

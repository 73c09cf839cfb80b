//! The reader of release 0.1, frozen. It drops a whole row over one value that it does not know,
//! so whatever is written today must pass through it.

// Most fields are here only to be parsed as that release parsed them.
#![allow(dead_code)]

use std::collections::BTreeMap;

use harmony_home::State;
use harmony_link::Row;
use serde::{Deserialize, de::DeserializeOwned};

#[derive(Deserialize)]
struct Envelope<B> {
    v: u32,
    from: Stamp,
    body: B,
}

#[derive(Deserialize)]
struct Stamp {
    install: String,
    boot: String,
    rev: u64,
    clock: u64,
    network_id: String,
}

#[derive(Deserialize)]
enum CommandType {
    #[serde(rename = "harmony.device.control")]
    Control,
    #[serde(rename = "harmony.scene.activate")]
    Scene,
    #[serde(rename = "harmony.device.query")]
    Query,
    #[serde(rename = "harmony.device.list")]
    List,
}

#[derive(Deserialize)]
struct Hello {
    r#type: Option<CommandType>,
    #[serde(default)]
    seeking: Vec<String>,
    holdings: Option<Holdings>,
}

#[derive(Deserialize)]
struct Holdings {
    announced: u64,
    reports: u64,
}

#[derive(Deserialize)]
struct Announcement {
    board_id: String,
    devices: Vec<Device>,
}

#[derive(Deserialize)]
struct Device {
    id: String,
    kind: Kind,
    name: Option<String>,
    room: Option<String>,
    #[serde(default)]
    aliases: Vec<String>,
    approval: Option<bool>,
    #[serde(default)]
    ranges: BTreeMap<String, Range>,
    #[serde(default)]
    without: Vec<String>,
    modes: Option<Vec<String>>,
    #[serde(default)]
    units: BTreeMap<String, String>,
    #[serde(default)]
    r#virtual: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Light,
    Ac,
    Curtain,
    Switch,
    Fan,
    Lock,
    Sensor,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Range {
    min: f64,
    max: f64,
    step: Option<f64>,
}

#[derive(Deserialize)]
pub struct Status {
    report: u64,
    pub at: u64,
    available: bool,
    pub state: State,
}

#[derive(Deserialize)]
struct Commands {
    to_boot: Option<String>,
    ack: u64,
    r#type: Option<CommandType>,
    commands: Vec<Order>,
    #[serde(default)]
    cancelled: Vec<u64>,
}

#[derive(Deserialize)]
struct Order {
    seq: u64,
    r#type: CommandType,
    device: String,
    action: String,
    value: Option<f64>,
    mode: Option<String>,
    deadline: u64,
}

#[derive(Deserialize)]
pub struct Confirm {
    hub_boot: String,
    ack: u64,
    pub verdicts: Vec<Verdict>,
}

#[derive(Deserialize)]
pub struct Verdict {
    seq: u64,
    pub result: Ending,
    pub status: Option<Status>,
    code: Option<Code>,
    pub error: Option<String>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    Refused,
    Offline,
    Expired,
    Cancelled,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Code {
    UnknownDevice,
    AmbiguousDevice,
    UnknownRoom,
    UnknownScene,
    UnsupportedAction,
    BadValue,
    BadRequest,
    Forbidden,
    ApprovalRequired,
    RateLimited,
    Busy,
    DeviceError,
    Offline,
    Timeout,
}

pub fn read<B: DeserializeOwned>(row: &Row) -> B {
    let envelope: Envelope<B> = serde_json::from_str(&row.value)
        .unwrap_or_else(|error| panic!("release 0.1 cannot read {}: {error}", row.value));
    assert_eq!(envelope.v, 1);
    envelope.body
}

pub fn assert_readable(row: &Row) {
    match row.key.split('_').next() {
        Some("hello") => drop(read::<Hello>(row)),
        Some("board") => drop(read::<Announcement>(row)),
        Some("status") => drop(read::<Status>(row)),
        Some("cmd") => drop(read::<Commands>(row)),
        Some("confirm") => drop(read::<Confirm>(row)),
        // That release passes over a key of a kind that it does not know.
        Some("events") => {}
        _ => panic!("release 0.1 has no key like {}", row.key),
    }
}

//! The Home Assistant driver, on its WebSocket API. docs/home-assistant.md says what it promises.
//!
//! `runner` holds one `connection` at a time. From a `survey` of the registries and each `entity`'s state,
//! `lineup` decides which devices there are, each with the `profile` that translates it. `installation` hosts
//! them, and gives each command an `errand`, which sends its `orders` and judges what follows.

mod connection;
mod doubts;
mod entity;
mod errand;
mod expectation;
mod guards;
mod installation;
mod known;
mod lineup;
mod messages;
mod motion;
mod orders;
mod profile;
mod pulse;
mod runner;
mod script;
mod survey;
#[cfg(test)]
mod tests;
mod unit;

use std::{collections::BTreeMap, sync::Arc};

use harmony_home::{Board, Device, Driver, Entities, HomeAssistant};
use harmony_link::Link;
use tokio::sync::mpsc;

use crate::BoardError;

/// What the home file says of the entities.
struct Plan {
    entities: Entities,
    /// By entity id.
    entries: BTreeMap<String, Arc<Device>>,
}

pub(crate) fn connect(
    link: &Link,
    board: &Board,
    settings: &HomeAssistant,
    first_attempt: mpsc::Sender<()>,
) -> Result<(), BoardError> {
    let own = board.devices.iter().filter(|hosted| matches!(hosted.driver, Driver::HomeAssistant));
    let entries = own.map(|hosted| (hosted.device.id.clone(), hosted.device.clone())).collect();
    runner::start(link, settings, Plan { entities: settings.entities, entries }, first_attempt);
    Ok(())
}

//! The Home Assistant driver, on its WebSocket API. docs/home-assistant.md says what it promises.
//!
//! | Ours | Is |
//! |---|---|
//! | [`installation`] | One Home Assistant. The [`runner`] gives it one [`connection`] at a time |
//! | [`survey`] | Its registries of floors, areas, devices and entities. We call its devices appliances |
//! | [`profile`] | What one [`entity`] is in our terms |
//! | [`lineup`] | The entities that we host, with their names and [`guards`] |
//! | [`unit`](mod@unit) | One of those, as a device on the link |
//! | [`errand`] | One command: the service calls of its [`orders`], and the verdict on what follows |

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

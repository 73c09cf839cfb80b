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
mod field;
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

use harmony_home::{Board, Device, Driver, Entities};
use harmony_link::Link;
use runner::Runner;
use tokio::sync::mpsc;

use crate::BoardError;

/// What the home file says of the entities.
#[derive(PartialEq)]
struct Plan {
    entities: Entities,
    /// By entity id.
    entries: BTreeMap<String, Arc<Device>>,
}

/// Its files are read at each attempt to connect, so only a build without this driver refuses a board.
pub(crate) fn check(_: &Board) -> Result<(), BoardError> {
    Ok(())
}

/// A board's Home Assistant, if it has one, kept in step with the home file.
#[derive(Default)]
pub(crate) struct Instance(Option<Runner>);

impl Instance {
    /// Beside the entries that change. A device that is only described anew keeps its command.
    pub fn disturbed_by(&self, board: &Board) -> Vec<String> {
        match &self.0 {
            Some(runner) if board.home_assistant.as_ref() != Some(&runner.settings) => runner.device_ids(),
            _ => Vec::new(),
        }
    }

    /// Unhosts the devices that the board gives another driver, or all if it has no Home Assistant now.
    pub fn let_go(&mut self, board: &Board) {
        if let Some(runner) = self.0.take_if(|_| board.home_assistant.is_none()) {
            runner.stop();
        }
        if let Some(runner) = &self.0 {
            let others = board.devices.iter().filter(|hosted| hosted.driver != Driver::HomeAssistant);
            runner.release(others.map(|hosted| hosted.device.id.as_str()));
        }
    }

    /// `attempt` is held until the devices are as the board says, or Home Assistant is known to be away.
    pub fn take_up(&mut self, link: &Link, board: &Board, attempt: &mpsc::Sender<()>) {
        let Some(settings) = &board.home_assistant else { return };
        let own = board.devices.iter().filter(|hosted| hosted.driver == Driver::HomeAssistant);
        let entries = own.map(|hosted| (hosted.device.id.clone(), hosted.device.clone())).collect();
        let plan = Plan { entities: settings.entities, entries };
        match &mut self.0 {
            Some(runner) => runner.update(link, settings, plan, attempt),
            None => self.0 = Some(Runner::start(link, settings, plan, attempt.clone())),
        }
    }
}

//! The boards of a simulated home, and the one kind of device that they host.
//!
//! Every device is a dial with a billion positions, and every command sets its own position.
//! So what a device did names the command, with no help from the protocol.

use harmony_home::{Command, Device, Kind, Range, State};
use harmony_link::{DEFAULT_TIMEOUT_MS, Millis};
use harmony_sim::Place;

const DIAL: &str = "temperature";

/// A device's position among all those of a layout, in the order of their boards.
pub type DeviceIndex = usize;

#[derive(Clone, Debug, Default)]
pub struct Role {
    pub name: String,
    pub is_hub: bool,
    /// Hosting any makes it a node, with `name` as its board id.
    pub devices: Vec<String>,
    /// Its devices are behind a gateway, which may keep a command past its deadline.
    pub has_gateway: bool,
}

impl Role {
    pub fn new(name: String, is_hub: bool, devices: usize) -> Self {
        let devices = (0..devices).map(|index| format!("{name}.{index}")).collect();
        Self { name, is_hub, devices, has_gateway: false }
    }
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub roles: Vec<Role>,
    pub timeout_ms: Millis,
}

impl Layout {
    /// One hub at place 0, then `boards` nodes.
    pub fn star(boards: usize, devices_each: usize) -> Self {
        let nodes = (1..=boards).map(|place| Role::new(format!("board{place}"), false, devices_each));
        let roles = [Role::new("hub0".to_owned(), true, 0)].into_iter().chain(nodes).collect();
        Self { roles, timeout_ms: DEFAULT_TIMEOUT_MS }
    }

    pub fn hubs(&self) -> Vec<Place> {
        (0..self.roles.len()).filter(|place| self.roles[*place].is_hub).collect()
    }

    /// Each device's board and id, by [`DeviceIndex`].
    pub fn devices(&self) -> impl Iterator<Item = (Place, &str)> {
        let roles = self.roles.iter().enumerate();
        roles.flat_map(|(place, role)| role.devices.iter().map(move |id| (place, id.as_str())))
    }
}

pub(crate) fn dial(id: &str, is_behind_gateway: bool) -> Device {
    let mut device = Device::new(id, Kind::named("ac").expect("an air conditioner is a kind"));
    device.ranges.insert(DIAL.to_owned(), Range { min: 0.0, max: 1e9, step: 1.0 });
    Device { is_behind_gateway, ..device }
}

pub(crate) fn set_dial(position: usize) -> Command {
    Command { value: Some(position as f64), ..Command::new(format!("set_{DIAL}")) }
}

pub(crate) fn dial_state(position: usize) -> State {
    [("status".to_owned(), "on".into()), (DIAL.to_owned(), position.into())].into_iter().collect()
}

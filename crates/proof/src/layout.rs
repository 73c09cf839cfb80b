//! The boards of a simulated home, and the devices that they host.
//!
//! Every device is a dial with a billion positions, and every command sets its own position.
//! So what a device did names the command, with no help from the protocol. A curtain is a dial that
//! takes time, and a button has a name for each press.

use harmony_home::{Command, Device, GET_STATUS, Kind, Range, State};
use harmony_link::{DEFAULT_TIMEOUT_MS, JoinCode, Keyring, Member, Millis};
use harmony_sim::Place;

const DIAL: &str = "temperature";
const CURTAIN: &str = "position";
const PRESS: &str = "press";
const PRESSES: usize = 32;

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
    /// Its devices are curtains.
    pub has_curtains: bool,
    /// Its first device is also a button.
    pub has_button: bool,
    /// It has a join code, which every hub knows.
    pub is_sealed: bool,
    /// It has no devices, and passes itself off as the sealed boards.
    pub is_impostor: bool,
}

impl Role {
    pub fn new(name: String, is_hub: bool, devices: usize) -> Self {
        let devices = (0..devices).map(|index| format!("{name}.{index}")).collect();
        Self { name, is_hub, devices, ..Self::default() }
    }

    /// Made of its name, so that it is the same in every run.
    pub(crate) fn join_code(&self) -> Option<JoinCode> {
        let digits: String = self.name.bytes().map(|byte| format!("{byte:02x}")).collect();
        self.is_sealed.then(|| format!("hmcj_{digits:0>64}").parse().expect("a name is short"))
    }
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub roles: Vec<Role>,
    pub timeout_ms: Millis,
    /// Makes each board's ring of events this small, so that it overflows.
    pub most_events: Option<usize>,
}

impl Layout {
    /// One hub at place 0, then `boards` nodes.
    pub fn star(boards: usize, devices_each: usize) -> Self {
        let nodes = (1..=boards).map(|place| Role::new(format!("board{place}"), false, devices_each));
        let roles = [Role::new("hub0".to_owned(), true, 0)].into_iter().chain(nodes).collect();
        Self { roles, timeout_ms: DEFAULT_TIMEOUT_MS, most_events: None }
    }

    pub fn hubs(&self) -> Vec<Place> {
        (0..self.roles.len()).filter(|place| self.roles[*place].is_hub).collect()
    }

    /// As a hub has it once each sealed board has joined.
    pub(crate) fn keyring(&self) -> Keyring {
        let mut keyring = Keyring::default();
        for role in self.roles.iter().filter(|role| role.is_sealed) {
            let devices = role.devices.iter().cloned().collect();
            let member = Member { code: role.join_code(), has_joined: true, is_removed: false, devices };
            keyring.boards.insert(role.name.clone(), member);
        }
        keyring
    }

    /// Each device's board and id, by [`DeviceIndex`].
    pub fn devices(&self) -> impl Iterator<Item = (Place, &str)> {
        let roles = self.roles.iter().enumerate();
        roles.flat_map(|(place, role)| role.devices.iter().map(move |id| (place, id.as_str())))
    }
}

/// What a command asks. Only a curtain is asked anything but `Set`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Action {
    #[default]
    Set,
    Stop,
    Query,
}

fn field(is_curtain: bool) -> &'static str {
    if is_curtain { CURTAIN } else { DIAL }
}

pub(crate) fn dial(id: &str, role: &Role) -> Device {
    let kind = Kind::named(if role.has_curtains { "curtain" } else { "ac" }).expect("both are kinds");
    let mut device = Device::new(id, kind);
    device.ranges.insert(field(role.has_curtains).to_owned(), Range { min: 0.0, max: 1e9, step: 1.0 });
    if role.has_button && role.devices[0] == id {
        device.own_events = (0..PRESSES).map(|number| format!("{PRESS}{number}")).collect();
    }
    Device { is_behind_gateway: role.has_gateway, ..device }
}

pub(crate) fn command(is_curtain: bool, action: Action, position: usize) -> Command {
    match action {
        Action::Set => {
            Command { value: Some(position as f64), ..Command::new(format!("set_{}", field(is_curtain))) }
        }
        Action::Stop => Command::new("stop"),
        Action::Query => Command::new(GET_STATUS),
    }
}

pub(crate) fn state_at(is_curtain: bool, position: usize) -> State {
    let status = if is_curtain && position == 0 { "off" } else { "on" };
    State::from_iter([("status".to_owned(), status.into()), (field(is_curtain).to_owned(), position.into())])
}

pub(crate) fn position_in(state: &State) -> Option<usize> {
    Some(state.get(DIAL).or(state.get(CURTAIN))?.as_u64()? as usize)
}

pub(crate) fn press_number(name: &str) -> Option<usize> {
    name.strip_prefix(PRESS)?.parse().ok()
}

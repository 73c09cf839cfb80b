//! A home in virtual time: apps on boards, the network between them, and devices.
//!
//! Everything is drawn from one seeded generator and kept in ordered maps, so a run replays exactly.

mod app;
mod audit;
mod callers;
mod calls;
mod curtains;
mod deceit;
mod devices;
mod disk;
mod events;
mod mishaps;

use std::{collections::BTreeMap, time::Duration};

use app::{App, Input};
pub use callers::{Intervention, Order, OrderStep};
pub use deceit::Deceit;
use deceit::Eavesdropper;
use devices::Dial;
use disk::Disk;
use harmony_link::{Change, DeviceView, Hub};
use harmony_sim::{Network, Place};
pub use mishaps::{Mishap, Moment};

use crate::{Checker, Design, Detail, DeviceIndex, EventChecker, Layout, Serial, Timeline, checker::Run};

/// How a board's own platform and drivers misbehave. The default is not at all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quirks {
    /// Each call, reply and notification takes up to this, so they overtake each other.
    pub call_delay: Duration,
    /// The chance that one takes up to a second and a half.
    pub call_stall: f64,
    /// The chance that a call fails or is never answered, whether or not it took effect.
    pub call_failure: f64,
    /// A job takes up to this to reach its driver.
    pub driver_hop: Duration,
    /// The chance that a driver refuses, loses a job, or acts and cannot say so.
    pub driver_failure: f64,
    /// The chance that a gateway keeps a command for a while.
    pub gateway_delay: f64,
    /// A curtain takes from half of this to all of it to arrive.
    pub travel: Duration,
    /// The chance that a curtain does not say that it is moving, and the chance that only `stop` interrupts it.
    pub odd_curtain: f64,
    /// A write to the hub's disk takes up to this.
    pub disk_delay: Duration,
    pub disk_failure: f64,
}

/// When something happens, and a serial number that breaks ties.
type Slot = (Duration, u64);

enum Happening {
    Start(Place),
    /// A gateway passes on what it has kept, whatever has become of its board.
    GatewayWakes(DeviceIndex),
    /// A curtain ends one leg of its way for this command.
    Moves(DeviceIndex, Serial),
    DriverGivesUp(DeviceIndex, Serial),
    /// For one run of an app, and lost with it.
    For(Place, Run, Input),
}

/// What outlives a board's app.
#[derive(Default)]
struct Board {
    app: Option<App>,
    /// Set while the app is down.
    starts_at: Option<Slot>,
    installs: usize,
    disk: Disk,
    /// The first call with each key since the last install.
    first_calls: BTreeMap<u64, Serial>,
    wall_clock_error: i64,
    slowness: Duration,
    is_jammed: bool,
    crashes_at: Option<Moment>,
}

pub struct World {
    pub network: Network,
    pub quirks: Quirks,
    pub checker: Checker,
    events: EventChecker,
    pub timeline: Timeline,
    /// Once this is `Some`, it collects the changes that hubs publish.
    pub changes: Option<Vec<Change>>,
    layout: Layout,
    design: Design,
    now: Duration,
    rng: fastrand::Rng,
    boards: Vec<Board>,
    dials: Vec<Dial>,
    eavesdropper: Eavesdropper,
    agenda: BTreeMap<Slot, Happening>,
    last_slot: u64,
    positions_used: usize,
    last_run: Run,
}

impl World {
    /// Every app starts at time zero.
    pub fn new(seed: u64, layout: Layout, design: Design, detail: Detail) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut world = Self {
            network: Network::new(rng.u64(..), layout.roles.iter().map(|role| role.name.clone())),
            quirks: Quirks::default(),
            checker: Checker::new(crate::ms(layout.timeout_ms)),
            events: EventChecker::default(),
            timeline: Timeline::new(detail),
            changes: None,
            design,
            now: Duration::ZERO,
            rng,
            boards: layout.roles.iter().map(|_| Board { installs: 1, ..Board::default() }).collect(),
            dials: layout.devices().map(|(place, id)| Dial::new(place, id, &layout.roles[place])).collect(),
            eavesdropper: Eavesdropper::default(),
            layout,
            agenda: BTreeMap::new(),
            last_slot: 0,
            positions_used: 0,
            last_run: 0,
        };
        for place in 0..world.boards.len() {
            world.restart(place, Duration::ZERO);
        }
        world
    }

    /// A world whose boards have met over a perfect network.
    pub fn settled(seed: u64, layout: Layout, design: Design) -> Self {
        let mut world = Self::new(seed, layout, design, Detail::Nothing);
        world.run_for(crate::ms(1000));
        world
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    pub fn run_for(&mut self, span: Duration) {
        self.run_until(self.now + span);
    }

    pub fn run_until(&mut self, end: Duration) {
        loop {
            self.forward_events();
            let own = self.agenda.keys().next().map(|(at, _)| *at);
            let Some(next) = own.into_iter().chain(self.network.next_due()).min().filter(|at| *at <= end)
            else {
                break;
            };
            self.now = self.now.max(next);
            if own != Some(next) {
                self.network.advance(self.now);
            } else if let Some((_, happening)) = self.agenda.pop_first() {
                match happening {
                    Happening::Start(place) => self.start(place),
                    Happening::GatewayWakes(device) => self.flush_gateway(device),
                    Happening::Moves(device, serial) => self.move_on(device, serial),
                    Happening::DriverGivesUp(device, serial) => self.give_up_travel(device, serial),
                    Happening::For(place, run, input) => self.give(place, run, input),
                }
            }
        }
        self.now = self.now.max(end);
    }

    /// What the hub at `place` knows, and the time on its clock.
    pub fn hub(&self, place: Place) -> Option<(&Hub, u64)> {
        let app = self.boards[place].app.as_ref()?;
        Some((app.bridge.hub()?, app.clock(self.now)))
    }

    pub fn view(&self, hub: Place, device: DeviceIndex) -> DeviceView<'_> {
        self.hub(hub)
            .map(|(hub, now)| hub.device(now, &self.dials[device].description.id))
            .unwrap_or_default()
    }

    fn schedule(&mut self, at: Duration, happening: Happening) -> Slot {
        self.last_slot += 1;
        self.agenda.insert((at, self.last_slot), happening);
        (at, self.last_slot)
    }

    /// Gives `input` to the app that is running now, after `delay`.
    fn send(&mut self, place: Place, delay: Duration, input: Input) {
        if let Some(run) = self.boards[place].app.as_ref().map(|app| app.run) {
            self.schedule(self.now + delay, Happening::For(place, run, input));
        }
    }

    fn tell(&mut self, place: Place, text: impl FnOnce() -> String) {
        self.timeline.note(Detail::Story, self.now, place, text);
    }

    fn up_to(&mut self, longest: Duration) -> Duration {
        Duration::from_micros(self.rng.u64(..=longest.as_micros() as u64))
    }

    fn chance(&mut self, chance: f64) -> bool {
        self.rng.f64() < chance
    }
}

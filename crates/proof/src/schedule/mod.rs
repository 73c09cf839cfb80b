//! From a seed to a home, its traffic and its faults.
//!
//! Each schedule turns on its own few kinds of fault, since some bugs hide while all are on.

mod habits;

use std::{collections::BTreeMap, fmt, time::Duration};

use fastrand::Rng;
use habits::Habits;
use harmony_hub::APPROVAL_PATIENCE;
use harmony_link::DEFAULT_TIMEOUT_MS;
use harmony_sim::{Conditions, Fault, Place};

use crate::{
    Action, Deceit, Design, Detail, DeviceIndex, Intervention, Layout, Mishap, Moment, Order, OrderStep,
    Quirks, Role, World, ms,
};

/// Enough for a driver that never answered to be given up on, and for two heartbeats.
const RECOVERY: Duration = ms(25_000);
const YEAR_MS: i64 = 365 * 86_400_000;

/// Each kind of mishap, given how long it lasts.
const MISHAPS: [fn(Duration) -> Mishap; 21] = [
    |_| Mishap::Fault(Fault::Cut),
    |_| Mishap::Fault(Fault::Mute),
    |_| Mishap::Fault(Fault::Deaf),
    |_| Mishap::Fault(Fault::Leave),
    |_| Mishap::Fault(Fault::Reboot),
    |_| Mishap::Fault(Fault::Reinstall),
    |_| Mishap::Wipe,
    |_| Mishap::Crash(Moment::BetweenPutAndSync),
    |_| Mishap::Crash(Moment::BetweenActingAndConfirming),
    |_| Mishap::Crash(Moment::AmidOutputs),
    |span| Mishap::Fault(Fault::Down(span)),
    |_| Mishap::Fault(Fault::Replay),
    |span| Mishap::Fault(Fault::Skew { ms: YEAR_MS * span.as_secs() as i64 }),
    |span| Mishap::Fault(Fault::Skew { ms: -YEAR_MS * span.as_secs() as i64 }),
    |span| Mishap::Fault(Fault::Suspend(span)),
    |_| Mishap::Fault(Fault::Rotate),
    |span| Mishap::Fault(Fault::FillQueue(span)),
    |span| Mishap::Fault(Fault::RestartService(span)),
    |span| Mishap::Fault(Fault::Slow(span / 3)),
    |_| Mishap::Fault(Fault::Jam),
    |_| Mishap::Fault(Fault::Corrupt),
];

#[derive(Clone, Debug)]
enum Step {
    /// A repeat has the number of the call that it repeats.
    Call {
        number: usize,
        hub: Place,
        order: Order,
    },
    Intervene {
        number: usize,
        intervention: Intervention,
    },
    CancelLatest,
    TurnByHand(DeviceIndex),
    Press(DeviceIndex),
    Plug(DeviceIndex, bool),
    Inject(Place, Mishap),
    Deceive(Deceit, DeviceIndex),
}

#[derive(Clone, Debug)]
pub struct Schedule {
    seed: u64,
    layout: Layout,
    conditions: Conditions,
    quirks: Quirks,
    habits: Habits,
    steps: Vec<(Duration, Step)>,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// From nothing up to `longest`, with short spans as likely as long ones.
fn span(rng: &mut Rng, longest: Duration) -> Duration {
    let longest = longest.as_micros() as u64 >> rng.u32(..8);
    Duration::from_micros(rng.u64(..=longest))
}

impl Schedule {
    /// Tries to give `commands` commands. Those that fall while their hub is down are skipped.
    pub fn new(seed: u64, commands: usize) -> Self {
        let mut schedule = Self::of_single_commands(seed, commands);
        let rng = &mut Rng::with_seed(!seed);
        schedule.habits = Habits::random(rng);
        schedule.steps = schedule.habits.apply(rng, schedule.steps);
        schedule.quirks.disk_delay = ms(pick(rng, &[0, 5, 5, 200, 2500]));
        schedule.quirks.disk_failure = pick(rng, &[0.0, 0.0, 0.05]);
        schedule.quirks.gateway_delay = pick(rng, &[0.01, 0.1]);
        schedule.quirks.travel = ms(pick(rng, &[30, 300, 3000, 8000]));
        schedule.quirks.odd_curtain = pick(rng, &[0.0, 0.3]);
        schedule.layout.most_events = pick(rng, &[Some(8), Some(64), None]);
        for role in &mut schedule.layout.roles {
            role.has_gateway = rng.u8(..8) == 0;
            role.has_curtains = rng.u8(..4) == 0;
            role.has_button = rng.bool();
        }
        schedule.add_hands(rng);
        schedule
    }

    /// Gives most boards a join code, and adds an impostor and a carrier that lies.
    pub fn with_liars(mut self) -> Self {
        let rng = &mut Rng::with_seed(self.seed.rotate_left(32) ^ 1);
        let share = pick(rng, &[0.7, 1.0]);
        for role in self.layout.roles.iter_mut().filter(|role| !role.devices.is_empty()) {
            role.is_sealed = rng.f64() < share;
        }
        self.layout.roles.push(Role {
            is_sealed: true,
            is_impostor: true,
            ..Role::new("liar".to_owned(), false, 0)
        });
        let devices = self.layout.devices().count();
        let others = self.steps.len();
        for _ in 0..pick(rng, &[20, 100]) {
            let at = self.steps[rng.usize(..others)].0 + span(rng, ms(200));
            self.steps.push((at, Step::Deceive(pick(rng, &Deceit::ALL), rng.usize(..devices))));
        }
        self.steps.sort_by_key(|(at, _)| *at);
        self
    }

    /// People press buttons and twirl dials, mostly around the time of something else.
    fn add_hands(&mut self, rng: &mut Rng) {
        let devices = self.layout.devices().count();
        let others = self.steps.len();
        for _ in 0..pick(rng, &[2, 8, 16]) {
            let mut at = self.steps[rng.usize(..others)].0 + span(rng, ms(2000));
            let device = rng.usize(..devices);
            let gap = ms(pick(rng, &[3, 100, 2000]));
            for _ in 0..pick(rng, &[1, 2, 2, 6, 24]) {
                self.steps
                    .push((at, if rng.bool() { Step::Press(device) } else { Step::TurnByHand(device) }));
                at += span(rng, gap);
            }
        }
        self.steps.sort_by_key(|(at, _)| *at);
    }

    /// The same home and faults, with no scenes, approvals, keys, gateways, curtains or buttons.
    pub fn of_single_commands(seed: u64, commands: usize) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let layout = random_layout(rng);
        let latency = ms(pick(rng, &[0, 2, 15, 15, 50, 150]).min(layout.timeout_ms / 10));
        let conditions = Conditions {
            latency,
            jitter: pick(rng, &[Duration::ZERO, latency / 4, latency, latency, ms(1500)]),
            loss: pick(rng, &[0.0, 0.0, 0.05, 0.2, 0.5]),
            duplicate: pick(rng, &[0.0, 0.05, 0.5]),
            drop_notifications: pick(rng, &[0.0, 0.0, 0.05, 0.5]),
        };
        let quirks = Quirks {
            call_delay: ms(pick(rng, &[0, 1, 5, 30])),
            call_stall: pick(rng, &[0.0, 0.0, 0.01, 0.05]),
            call_failure: pick(rng, &[0.0, 0.0, 0.01, 0.1]),
            driver_hop: ms(pick(rng, &[0, 0, 2, 20, 1500])),
            driver_failure: pick(rng, &[0.0, 0.0, 0.01, 0.1]),
            ..Quirks::default()
        };
        let mut schedule =
            Self { seed, layout, conditions, quirks, habits: Habits::default(), steps: Vec::new() };
        // The longest outlasts a board's memory of a hub that has gone quiet.
        let length = ms(pick(rng, &[5000, 20_000, 20_000, 60_000, 60_000, 120_000, 120_000, 1_500_000]));
        schedule.add_traffic(rng, commands, length);
        schedule.add_mishaps(rng, length);
        schedule.steps.sort_by_key(|(at, _)| *at);
        schedule
    }

    fn add_traffic(&mut self, rng: &mut Rng, mut commands: usize, length: Duration) {
        let hubs = self.layout.hubs();
        let devices = self.layout.devices().count();
        while commands > 0 {
            let mut at = length.mul_f64(rng.f64());
            let hub = pick(rng, &hubs);
            let first = rng.usize(..devices);
            // One command, a run of them for one device, or a scene across many.
            let burst = pick(rng, &[1, 1, 1, 2, 5, 5, 12, 30, 80]).min(commands);
            let stride = rng.usize(..2);
            let gap = ms(pick(rng, &[0, 0, 3, 100]));
            for index in 0..burst {
                let device = (first + index * stride) % devices;
                let step = OrderStep { device, action: Action::Set, needs_approval: false };
                let order = Order { steps: vec![step], key: None };
                self.steps.push((at, Step::Call { number: self.steps.len(), hub, order }));
                at += span(rng, gap);
            }
            commands -= burst;
            match rng.u8(..16) {
                0..=2 => self.steps.push((at + span(rng, ms(500)), Step::CancelLatest)),
                3..=5 => self.steps.push((at + span(rng, length / 4), Step::TurnByHand(first))),
                6 => {
                    let back_at = at + span(rng, ms(10_000));
                    self.steps.extend([(at, Step::Plug(first, false)), (back_at, Step::Plug(first, true))]);
                }
                _ => {}
            }
        }
    }

    fn add_mishaps(&mut self, rng: &mut Rng, length: Duration) {
        let kinds: Vec<_> = (0..pick(rng, &[1, 2, 4, 8, 40])).map(|_| pick(rng, &MISHAPS)).collect();
        let hubs = self.layout.hubs();
        let traffic = self.steps.len();
        for _ in 0..pick(rng, &[2, 6, 15, 40]) {
            // Most land on the heels of some traffic, where they can do harm.
            let at = self.steps[rng.usize(..traffic)].0 + span(rng, ms(2000));
            let place =
                if rng.u8(..4) == 0 { pick(rng, &hubs) } else { rng.usize(..self.layout.roles.len()) };
            let lasts = span(rng, length / 2);
            self.steps.push((at, Step::Inject(place, pick(rng, &kinds)(lasts))));
            self.steps.push((at + lasts, Step::Inject(place, Fault::Heal.into())));
        }
    }

    /// Plays the schedule, ends its faults, and makes the closing checks.
    pub fn play(&self, design: Design, detail: Detail) -> World {
        let mut world = World::new(self.seed, self.layout.clone(), design, detail);
        world.network.conditions = self.conditions;
        world.quirks = self.quirks;
        world.checker.allows_for_disk = self.habits.keys > 0.0;
        // The hub and the serial of each number's latest call.
        let mut calls = BTreeMap::new();
        let mut latest = None;
        let mut slowest = Duration::ZERO;
        for (at, step) in &self.steps {
            world.run_until(*at);
            match *step {
                Step::Call { number, hub, ref order } => {
                    latest = world.call(hub, order).map(|serial| (hub, serial));
                    calls.extend(latest.map(|call| (number, call)));
                }
                Step::Intervene { number, intervention } => {
                    if let Some((hub, serial)) = calls.get(&number) {
                        world.intervene(*hub, *serial, intervention);
                    }
                }
                Step::CancelLatest => {
                    if let Some((hub, serial)) = latest {
                        world.cancel(hub, serial);
                    }
                }
                Step::TurnByHand(device) => world.turn_by_hand(device),
                Step::Press(device) => world.press(device),
                Step::Plug(device, is_plugged_in) => world.plug(device, is_plugged_in),
                Step::Inject(place, mishap) => world.inject(place, mishap),
                Step::Deceive(deceit, device) => world.deceive(deceit, device),
            }
            if let Step::Inject(_, Mishap::Fault(Fault::Slow(each))) = step {
                slowest = slowest.max(*each);
            }
        }
        // A slow driver may have taken its last command just before it was healed.
        world.run_for(slowest);
        world.call_off_crashes();
        if self.habits.approvals > 0.0 {
            world.run_for(ms(APPROVAL_PATIENCE));
        }
        world.network.conditions = Conditions { latency: self.conditions.latency, ..Conditions::default() };
        world.quirks = Quirks::default();
        world.run_for(RECOVERY);
        // The baseline keeps no view of the devices to recover.
        if design != Design::Obvious {
            world.check_recovery();
            world.check_nothing_hidden();
        }
        world.check_bounds();
        world.checker.check_all_answered(world.now());
        world
    }
}

fn random_layout(rng: &mut Rng) -> Layout {
    let hubs = rng.usize(1..=2);
    let boards = pick(rng, &[1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 6, 8, 8, 12, 16, 32]);
    let roles = (0..hubs + boards).map(|place| match place < hubs {
        true => Role::new(format!("hub{place}"), true, pick(rng, &[0, 0, 2])),
        false => Role::new(format!("board{place}"), false, rng.usize(1..=3)),
    });
    let roles = roles.collect();
    let timeout_ms = pick(rng, &[500, DEFAULT_TIMEOUT_MS, DEFAULT_TIMEOUT_MS, 5000]);
    Layout { roles, timeout_ms, most_events: None }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, layout, conditions, quirks, habits, .. } = self;
        let boards = layout.roles.len();
        let hubs = layout.hubs().len();
        writeln!(
            f,
            "seed {seed}: {boards} boards, {hubs} of them hubs, a timeout of {} ms",
            layout.timeout_ms
        )?;
        write!(f, "{conditions:?}\n{quirks:?}\n{habits:?}")
    }
}

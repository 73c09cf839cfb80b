//! The dials themselves, and their drivers.

use std::{sync::Arc, time::Duration};

use harmony_home::{Device, State};
use harmony_hub::Step;
use harmony_link::{Interrupters, Job, JobEnd, JobId, Millis};
use harmony_sim::Place;

use super::{Happening, Input, Moment, World, curtains::Travel};
use crate::{
    Action, Checker, DeviceIndex, Role, Serial,
    checker::Run,
    layout::{command, dial, state_at},
    ms,
};

/// Positions from here up are set by hand or passed on the way, and those below by commands.
const FIRST_BY_HAND: usize = 900_000_000;

const LONGEST_GATEWAY_DELAY: Duration = ms(8000);
/// Longer than a command can spend in a hub, on its way and in a gateway.
const STOP_LIFETIME: Duration = ms(30_000);

pub(super) struct Dial {
    pub place: Place,
    pub description: Arc<Device>,
    pub is_curtain: bool,
    /// The same, for a command that a person must approve.
    guarded: Arc<Device>,
    /// What its gateway has yet to pass on, oldest first.
    kept_by_gateway: Vec<Serial>,
    /// How many jobs its driver has and will answer.
    pub jobs: u32,
    pub travel: Option<Travel>,
    pub presses: usize,
    /// A `stop` has no value to name it by, so a device is asked for one at a time.
    latest_stop: Option<Serial>,
    position: usize,
    is_plugged_in: bool,
}

impl Dial {
    pub fn new(place: Place, id: &str, role: &Role) -> Self {
        let description = dial(id, role);
        Self {
            place,
            guarded: Arc::new(Device { approval: Some(true), ..description.clone() }),
            description: Arc::new(description),
            kept_by_gateway: Vec::new(),
            is_curtain: role.has_curtains,
            jobs: 0,
            travel: None,
            presses: 0,
            latest_stop: None,
            position: FIRST_BY_HAND,
            is_plugged_in: true,
        }
    }

    pub fn can_be_asked(&self, action: Action, now: Duration, checker: &Checker) -> bool {
        let is_open = |serial| {
            let record = checker.record(serial);
            record.times_run == 0 && record.ruled_out_by.is_none() && now < record.asked_at + STOP_LIFETIME
        };
        self.is_curtain && (action != Action::Stop || !self.latest_stop.is_some_and(is_open))
    }

    /// The command that a job is for, unless it is a query.
    fn serial_of(&self, job: &Job) -> Option<Serial> {
        match job.command.value {
            Some(position) => Some(position as Serial),
            None => self.latest_stop.filter(|_| !job.command.is_query()),
        }
    }

    pub fn step(&mut self, serial: Serial, action: Action, needs_approval: bool) -> Step {
        if action == Action::Stop {
            self.latest_stop = Some(serial);
        }
        let device = if needs_approval { &self.guarded } else { &self.description };
        Step {
            device_id: device.id.clone(),
            device_name: None,
            checked: Ok((device.clone(), command(self.is_curtain, action, serial))),
        }
    }

    /// The command that left it where it is.
    pub fn last_command(&self) -> Option<Serial> {
        Some(self.position).filter(|position| !self.is_curtain && *position < FIRST_BY_HAND)
    }

    pub fn state(&self) -> Option<State> {
        self.is_plugged_in.then(|| self.state_now())
    }

    pub fn state_now(&self) -> State {
        state_at(self.is_curtain, self.position)
    }
}

impl World {
    /// What the device would say of itself, or `None` while it is unplugged.
    pub fn true_state(&self, device: DeviceIndex) -> Option<State> {
        self.dials[device].state()
    }

    /// Someone turns the dial, unless a command has hold of it.
    pub fn turn_by_hand(&mut self, device: DeviceIndex) {
        if self.dials[device].jobs == 0 && self.dials[device].travel.is_none() {
            let position = self.unused_position();
            self.move_to(device, position);
            self.notice(device, "is turned by hand");
        }
    }

    pub(super) fn unused_position(&mut self) -> usize {
        self.positions_used += 1;
        FIRST_BY_HAND + self.positions_used
    }

    pub(super) fn move_to(&mut self, device: DeviceIndex, position: usize) {
        self.dials[device].position = position;
        if self.dials[device].is_curtain {
            self.checker.curtain_is_at(device, position);
        }
    }

    pub fn plug(&mut self, device: DeviceIndex, is_plugged_in: bool) {
        self.dials[device].is_plugged_in = is_plugged_in;
        self.notice(device, if is_plugged_in { "is plugged in" } else { "is unplugged" });
    }

    fn notice(&mut self, device: DeviceIndex, what: &str) {
        let place = self.dials[device].place;
        let id = self.dials[device].description.id.clone();
        self.tell(place, || format!("{id} {what}"));
        self.send(place, Duration::ZERO, Input::Report(device));
    }

    fn device_of(&self, place: Place, job: &Job) -> DeviceIndex {
        let is_meant = |dial: &Dial| dial.place == place && dial.description.id == job.device.id;
        self.dials.iter().position(is_meant).expect("jobs are for hosted devices")
    }

    pub(super) fn begin_job(&mut self, place: Place, job: Job) {
        if let Some(serial) = self.dials[self.device_of(place, &job)].serial_of(&job) {
            self.checker.handed(serial);
        }
        let hop = self.up_to(self.quirks.driver_hop);
        self.send(place, hop, Input::ReachDriver(job));
    }

    /// A driver as the link requires it: the deadline is checked with nothing between that and acting.
    pub(super) fn drive(&mut self, place: Place, run: Run, clock: Millis, job: Job) {
        let device = self.device_of(place, &job);
        let trouble = self.chance(self.quirks.driver_failure).then(|| self.rng.u8(..4));
        let is_kept = job.device.is_behind_gateway && self.chance(self.quirks.gateway_delay);
        let travels =
            self.dials[device].is_curtain && job.command.value.is_some() && !self.quirks.travel.is_zero();
        let end = match (self.dials[device].serial_of(&job), trouble) {
            _ if clock >= job.deadline => Some(JobEnd::Late),
            _ if !self.dials[device].is_plugged_in => Some(JobEnd::Unreachable("it is unplugged".to_owned())),
            _ if self.boards[place].is_jammed => Some(JobEnd::Failed("it is jammed".to_owned())),
            (None, _) => {
                self.send(place, Duration::ZERO, Input::Yield(job.id, Interrupters::Stop));
                Some(JobEnd::Done(self.dials[device].state_now()))
            }
            (Some(serial), _) if is_kept => {
                self.dials[device].kept_by_gateway.push(serial);
                self.send(place, Duration::ZERO, Input::Yield(job.id, Interrupters::AnyMotion));
                let wakes_at = self.now + self.up_to(LONGEST_GATEWAY_DELAY);
                self.schedule(wakes_at, Happening::GatewayWakes(device));
                self.rng.bool().then(|| JobEnd::MayStillRun("it is asleep".to_owned()))
            }
            (_, Some(0)) => Some(JobEnd::Failed("it said no".to_owned())),
            (_, Some(1)) => None,
            (Some(serial), Some(unsure)) => {
                self.act(device, serial);
                self.send(place, Duration::ZERO, Input::Report(device));
                (unsure == 2).then(|| JobEnd::Unconfirmed("no acknowledgement".to_owned()))
            }
            (Some(serial), None) if travels => {
                self.give_to_device(device, serial);
                self.set_off(device, serial, run, clock, &job);
                self.crashes(place, Moment::BetweenActingAndConfirming);
                None
            }
            (Some(serial), None) => {
                self.act(device, serial);
                Some(JobEnd::Done(self.dials[device].state_now()))
            }
        };
        if let Some(end) = end {
            self.end_job(device, job.id, end);
        }
    }

    pub(super) fn end_job(&mut self, device: DeviceIndex, job: JobId, end: JobEnd) {
        let place = self.dials[device].place;
        self.dials[device].jobs += 1;
        self.send(place, self.boards[place].slowness, Input::Finish(device, job, end));
    }

    pub(super) fn take_end(&mut self, clock: Millis, device: DeviceIndex, job: JobId, end: JobEnd) {
        self.dials[device].jobs -= 1;
        self.tell_board(device, |bridge, _| bridge.finish(clock, job, end));
        // A curtain may have moved on since, or the job may have been interrupted.
        if self.dials[device].is_curtain {
            self.send(self.dials[device].place, Duration::ZERO, Input::Report(device));
        }
    }

    /// A gateway keeps a device's commands in order, however late it is.
    pub(super) fn flush_gateway(&mut self, device: DeviceIndex) {
        for serial in std::mem::take(&mut self.dials[device].kept_by_gateway) {
            self.act(device, serial);
            let delay = self.boards[self.dials[device].place].slowness;
            self.send(self.dials[device].place, delay, Input::Report(device));
        }
    }

    /// Whatever the device was doing ends here.
    fn give_to_device(&mut self, device: DeviceIndex, serial: Serial) {
        self.flush_gateway(device);
        self.dials[device].travel = None;
        self.checker.did(self.now, device, serial);
        let description = self.dials[device].description.clone();
        self.tell(self.dials[device].place, || format!("#{serial} runs on {}", description.id));
    }

    /// Carries out a command at once.
    fn act(&mut self, device: DeviceIndex, serial: Serial) {
        self.give_to_device(device, serial);
        if self.checker.record(serial).asked.action == Action::Set {
            self.move_to(device, serial);
            self.checker.arrived(serial);
        }
        self.crashes(self.dials[device].place, Moment::BetweenActingAndConfirming);
    }
}

//! The dials themselves, and their drivers.

use std::{sync::Arc, time::Duration};

use harmony_home::{Device, State};
use harmony_hub::Step;
use harmony_link::{Job, JobEnd, Millis};
use harmony_sim::Place;

use super::{Happening, Input, Moment, World};
use crate::{
    DeviceIndex,
    layout::{dial, dial_state, set_dial},
    ms,
};

/// Positions from here up are set by hand, and those below by commands.
const FIRST_BY_HAND: usize = 900_000_000;

const LONGEST_GATEWAY_DELAY: Duration = ms(8000);

pub(super) struct Dial {
    pub place: Place,
    pub description: Arc<Device>,
    /// The same, for a command that a person must approve.
    guarded: Arc<Device>,
    /// What its gateway has yet to pass on, oldest first.
    kept_by_gateway: Vec<Job>,
    /// How many jobs its driver has and will answer.
    pub jobs: u32,
    position: usize,
    is_plugged_in: bool,
}

impl Dial {
    pub fn new(place: Place, id: &str, is_behind_gateway: bool) -> Self {
        let description = dial(id, is_behind_gateway);
        Self {
            place,
            guarded: Arc::new(Device { approval: Some(true), ..description.clone() }),
            description: Arc::new(description),
            kept_by_gateway: Vec::new(),
            jobs: 0,
            position: FIRST_BY_HAND,
            is_plugged_in: true,
        }
    }

    pub fn step_to(&self, position: usize, needs_approval: bool) -> Step {
        let device = if needs_approval { &self.guarded } else { &self.description };
        Step {
            device_id: device.id.clone(),
            device_name: None,
            checked: Ok((device.clone(), set_dial(position))),
        }
    }

    pub fn state(&self) -> Option<State> {
        self.is_plugged_in.then(|| dial_state(self.position))
    }
}

impl World {
    /// What the device would say of itself, or `None` while it is unplugged.
    pub fn true_state(&self, device: DeviceIndex) -> Option<State> {
        self.dials[device].state()
    }

    /// Someone turns the dial, unless a command has hold of it.
    pub fn turn_by_hand(&mut self, device: DeviceIndex) {
        if self.dials[device].jobs == 0 {
            self.dials[device].position = FIRST_BY_HAND + self.rng.usize(1..1_000_000);
            self.notice(device, "is turned by hand");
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

    pub(super) fn begin_job(&mut self, place: Place, job: Job) {
        let hop = self.up_to(self.quirks.driver_hop);
        self.send(place, hop, Input::ReachDriver(job));
    }

    /// A driver as the link requires it: the deadline is checked with nothing between that and acting.
    pub(super) fn drive(&mut self, place: Place, clock: Millis, job: Job) {
        let is_meant = |dial: &Dial| dial.place == place && dial.description.id == job.device.id;
        let device = self.dials.iter().position(is_meant).expect("jobs are for hosted devices");
        let trouble = self.chance(self.quirks.driver_failure).then(|| self.rng.u8(..4));
        let is_kept = job.device.is_behind_gateway && self.chance(self.quirks.gateway_delay);
        let end = match trouble {
            _ if clock >= job.deadline => Some(JobEnd::Late),
            _ if !self.dials[device].is_plugged_in => Some(JobEnd::Unreachable("it is unplugged".to_owned())),
            _ if self.boards[place].is_jammed => Some(JobEnd::Failed("it is jammed".to_owned())),
            _ if is_kept => {
                self.dials[device].kept_by_gateway.push(job.clone());
                let wakes_at = self.now + self.up_to(LONGEST_GATEWAY_DELAY);
                self.schedule(wakes_at, Happening::GatewayWakes(device));
                self.rng.bool().then(|| JobEnd::MayStillRun("it is asleep".to_owned()))
            }
            Some(0) => Some(JobEnd::Failed("it said no".to_owned())),
            Some(1) => None,
            Some(unsure) => {
                self.act(device, &job);
                self.send(place, Duration::ZERO, Input::Report(device));
                (unsure == 2).then(|| JobEnd::Unconfirmed("no acknowledgement".to_owned()))
            }
            None => Some(JobEnd::Done(self.act(device, &job))),
        };
        if let Some(end) = end {
            self.dials[device].jobs += 1;
            self.send(place, self.boards[place].slowness, Input::Finish(device, job.id, end));
        }
    }

    /// A gateway keeps a device's commands in order, however late it is.
    pub(super) fn flush_gateway(&mut self, device: DeviceIndex) {
        for job in std::mem::take(&mut self.dials[device].kept_by_gateway) {
            self.act(device, &job);
            let delay = self.boards[self.dials[device].place].slowness;
            self.send(self.dials[device].place, delay, Input::Report(device));
        }
    }

    fn act(&mut self, device: DeviceIndex, job: &Job) -> State {
        self.flush_gateway(device);
        let place = self.dials[device].place;
        let serial = job.command.value.unwrap_or_default() as usize;
        self.dials[device].position = serial;
        self.checker.did(self.now, device, serial);
        self.tell(place, || format!("#{serial} runs on {}", job.device.id));
        self.crashes(place, Moment::BetweenActingAndConfirming);
        dial_state(serial)
    }
}

//! Dials that take time to reach their position, say that they are on their way, and can be stopped.

use std::time::Duration;

use harmony_link::{Interrupters, Job, JobEnd, JobId, Millis};

use super::{Happening, Input, World};
use crate::{DeviceIndex, Serial, checker::Run, ms};

/// How many positions it passes through, the last of which is its goal.
const LEGS: u32 = 3;
/// A driver that gives up does so this long before the deadline.
const MARGIN: Millis = 100;

pub(super) struct Travel {
    serial: Serial,
    leg: Duration,
    legs_left: u32,
    /// The app whose driver is waiting on it, and that driver's job.
    job: Option<(Run, JobId)>,
    /// Some curtains say nothing until they have arrived.
    is_silent: bool,
}

impl World {
    /// The curtain has been given `job`, and sets off.
    pub(super) fn set_off(
        &mut self,
        device: DeviceIndex,
        serial: Serial,
        run: Run,
        clock: Millis,
        job: &Job,
    ) {
        let leg = self.quirks.travel / 2 / LEGS + self.up_to(self.quirks.travel / 2 / LEGS);
        let is_silent = self.chance(self.quirks.odd_curtain);
        self.dials[device].travel =
            Some(Travel { serial, leg, legs_left: LEGS, job: Some((run, job.id)), is_silent });
        let yields_to =
            if self.chance(self.quirks.odd_curtain) { Interrupters::Stop } else { Interrupters::AnyMotion };
        let place = self.dials[device].place;
        self.schedule(self.now, Happening::For(place, run, Input::Yield(job.id, yields_to)));
        self.schedule(self.now + leg, Happening::Moves(device, serial));
        let patience = ms(job.deadline.saturating_sub(clock + MARGIN));
        if patience < leg * LEGS && self.rng.bool() {
            self.schedule(self.now + patience, Happening::DriverGivesUp(device, serial));
        }
    }

    pub(super) fn move_on(&mut self, device: DeviceIndex, serial: Serial) {
        let Some(mut travel) = self.dials[device].travel.take_if(|it| it.serial == serial) else { return };
        let place = self.dials[device].place;
        travel.legs_left -= 1;
        if self.chance(self.quirks.driver_failure) {
            self.tell(place, || format!("#{serial} jams"));
            if let Some((run, job)) = travel.job {
                self.schedule(self.now, Happening::For(place, run, Input::Halt(job)));
            }
            return self.end_travel(device, &mut travel, JobEnd::Failed("it jammed".to_owned()));
        }
        if travel.legs_left == 0 {
            self.tell(place, || format!("#{serial} arrives"));
            self.move_to(device, serial);
            self.checker.arrived(serial);
            self.end_travel(device, &mut travel, JobEnd::Done(self.dials[device].state_now()));
        } else {
            let position = self.unused_position();
            self.move_to(device, position);
            if let Some((run, job)) = travel.job.filter(|_| !travel.is_silent) {
                self.checker.said_it_was_moving(serial);
                let word = Input::UnderWay(device, job, self.dials[device].state_now());
                self.schedule(self.now, Happening::For(place, run, word));
            }
            self.schedule(self.now + travel.leg, Happening::Moves(device, serial));
            self.dials[device].travel = Some(travel);
        }
        self.send(place, Duration::ZERO, Input::Report(device));
    }

    pub(super) fn give_up_travel(&mut self, device: DeviceIndex, serial: Serial) {
        let Some(mut travel) = self.dials[device].travel.take_if(|it| it.serial == serial) else { return };
        self.end_travel(device, &mut travel, JobEnd::Unconfirmed("it has not arrived".to_owned()));
        self.dials[device].travel = Some(travel);
    }

    fn end_travel(&mut self, device: DeviceIndex, travel: &mut Travel, end: JobEnd) {
        let place = self.dials[device].place;
        let Some((run, job)) = travel.job.take() else { return };
        if self.boards[place].app.as_ref().is_some_and(|app| app.run == run) {
            // Only a driver that has seen it move can know that it ran.
            let end = match end {
                JobEnd::Failed(cause) if travel.is_silent || travel.legs_left == LEGS - 1 => {
                    JobEnd::Unconfirmed(cause)
                }
                end => end,
            };
            self.end_job(device, job, end);
        }
    }
}

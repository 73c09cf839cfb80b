//! One run of a board's app: its clock, what it is given, and what it asks for.

use std::time::Duration;

use harmony_home::State;
use harmony_hub::{KeyRecord, WriteId};
use harmony_link::{Call, CallId, Change, Event, Id, Interrupters, Job, JobEnd, JobId, Millis, Output};
use harmony_sim::{Fault, Place};

use super::{Happening, Intervention, Moment, Slot, World, callers::Service};
use crate::{Detail, DeviceIndex, Promise, Serial, bridge::Bridge, checker::Run, ms};

/// Each clock is fast or slow by up to this many parts in a million, so two differ by just
/// under the 1,000 that the protocol allows for.
const MOST_DRIFT: i64 = 495;
const MILLION: u128 = 1_000_000;
/// An app may ask to be polled again at once, but not for ever.
const MOST_IDLE_POLLS: u32 = 8;
const SUPERVISOR_PAUSE: Duration = ms(100);

pub(super) struct App {
    pub bridge: Box<dyn Bridge>,
    pub run: Run,
    pub service: Service,
    pub suspended_until: Duration,
    /// The last that its callers have read.
    pub last_happening: u64,
    started_at: Duration,
    /// What its clock counts while a million true units pass.
    rate: u128,
    wake: Option<Slot>,
    idle_polls: u32,
}

pub(super) enum Input {
    Wake,
    Event(Event),
    Perform(CallId, Call),
    ReachDriver(Job),
    Finish(DeviceIndex, JobId, JobEnd),
    Yield(JobId, Interrupters),
    UnderWay(DeviceIndex, JobId, State),
    Halt(JobId),
    Report(DeviceIndex),
    Press(DeviceIndex, usize),
    Intervene(Serial, Intervention),
    Proceed(harmony_hub::CallId),
    Write(WriteId, KeyRecord),
}

impl App {
    pub fn clock(&self, now: Duration) -> Millis {
        ((now - self.started_at).as_micros() * self.rate / MILLION / 1000) as Millis
    }

    fn when_clock_reads(&self, reading: Millis) -> Duration {
        let micros = (u128::from(reading) * 1000 * MILLION).div_ceil(self.rate);
        self.started_at + Duration::from_micros(micros as u64)
    }
}

impl World {
    /// Ends the app as a power cut would, and starts it again after `pause`.
    pub(super) fn restart(&mut self, place: Place, pause: Duration) {
        self.network.inject(self.now, place, Fault::Reboot);
        if let Some(app) = self.boards[place].app.take() {
            self.checker.excuse(app.run, Duration::MAX);
        }
        let slot = self.schedule(self.now + pause, Happening::Start(place));
        if let Some(earlier) = self.boards[place].starts_at.replace(slot) {
            self.agenda.remove(&earlier);
        }
    }

    pub(super) fn start(&mut self, place: Place) {
        let boot = Id(self.rng.u64(..));
        let mut bridge = self.design.start(&self.layout, &self.layout.roles[place], boot);
        for device in self.dials.iter_mut().filter(|device| device.place == place) {
            device.jobs = 0;
            bridge.host(0, device.description.clone(), device.state());
        }
        // The extremes are where a margin that is too small would show.
        let drift = [-MOST_DRIFT, MOST_DRIFT, self.rng.i64(-MOST_DRIFT..=MOST_DRIFT)][self.rng.usize(..3)];
        let mut service = Service::new(self.design.safeguards());
        self.boards[place].disk.restore(self.now, &mut service.dispatcher);
        self.last_run += 1;
        if self.layout.roles[place].is_hub {
            self.events.hub_started(self.last_run);
        }
        self.boards[place].starts_at = None;
        self.boards[place].app = Some(App {
            bridge,
            run: self.last_run,
            service,
            suspended_until: Duration::ZERO,
            last_happening: 0,
            started_at: self.now,
            rate: MILLION.saturating_add_signed(drift.into()),
            wake: None,
            idle_polls: 0,
        });
        self.tell(place, || format!("starts as boot {boot}, with a clock {drift:+} ppm out"));
        self.wake_at(place, Some(self.now));
    }

    pub(super) fn give(&mut self, place: Place, run: Run, input: Input) {
        let Some(app) = self.boards[place].app.as_mut().filter(|app| app.run == run) else { return };
        if self.now < app.suspended_until {
            let until = app.suspended_until;
            return match input {
                Input::Wake => self.wake_at(place, Some(until)),
                input => drop(self.schedule(until, Happening::For(place, run, input))),
            };
        }
        let clock = app.clock(self.now);
        match input {
            Input::Wake => return self.poll(place, clock),
            Input::Perform(id, call) => return self.perform(place, id, call),
            Input::ReachDriver(job) => return self.drive(place, run, clock, job),
            Input::Event(event) => {
                self.timeline.note(Detail::Rows, self.now, place, || format!("  hears {event:?}"));
                app.bridge.handle(clock, event);
            }
            Input::Finish(device, job, end) => self.take_end(clock, device, job, end),
            Input::Yield(job, interrupters) => app.bridge.yield_to(job, interrupters),
            Input::UnderWay(device, job, state) => {
                self.tell_board(device, |bridge, _| bridge.under_way(clock, job, state));
            }
            Input::Halt(job) => app.bridge.no_longer_under_way(job),
            Input::Report(device) => {
                let state = self.dials[device].state();
                self.tell_board(device, |bridge, id| bridge.report(clock, id, state));
            }
            Input::Press(device, number) => self.take_press(clock, device, number),
            Input::Intervene(call, intervention) => self.take_intervention(place, call, intervention),
            Input::Proceed(call) => self.proceed(place, call),
            Input::Write(write, record) => self.end_write(place, write, record),
        }
        self.serve(place);
        if let Some(app) = &mut self.boards[place].app {
            app.idle_polls = 0;
        }
        self.wake_at(place, Some(self.now));
    }

    pub(super) fn wake_at(&mut self, place: Place, at: Option<Duration>) {
        let Some(run) = self.boards[place].app.as_ref().map(|app| app.run) else { return };
        let slot = at.map(|at| self.schedule(at.max(self.now), Happening::For(place, run, Input::Wake)));
        let earlier = self.boards[place].app.as_mut().and_then(|app| std::mem::replace(&mut app.wake, slot));
        if let Some(earlier) = earlier {
            self.agenda.remove(&earlier);
        }
    }

    fn poll(&mut self, place: Place, clock: Millis) {
        let Some(app) = &mut self.boards[place].app else { return };
        app.service.dispatcher.advance(clock);
        let outputs = app.bridge.poll(clock);
        let is_idle = outputs.is_empty();
        for output in outputs {
            if self.crashes(place, Moment::AmidOutputs) {
                return;
            }
            self.carry_out(place, output);
        }
        let is_idle = !self.serve(place) && is_idle;
        let Some(app) = &mut self.boards[place].app else { return };
        let mut wake = app.bridge.next_wake().into_iter().chain(app.service.dispatcher.next_wake()).min();
        app.idle_polls = if wake.is_some_and(|at| at <= clock) { app.idle_polls + 1 } else { 0 };
        if app.idle_polls > MOST_IDLE_POLLS && is_idle {
            let name = &self.layout.roles[place].name;
            self.checker.broke(self.now, Promise::Rests, None, format!("{name} spins"));
            wake = Some(clock + 100);
        }
        let wake = wake.map(|at| app.when_clock_reads(at));
        self.wake_at(place, wake);
    }

    fn carry_out(&mut self, place: Place, output: Output) {
        match output {
            Output::Call(id, call) => self.begin_call(place, id, call),
            Output::Run(job) => self.begin_job(place, job),
            Output::Started(Ok(())) => {}
            Output::Started(Err(cause)) => {
                self.tell(place, || format!("fails to start: {cause}"));
                // Its callers hear of it from the failed start.
                self.restart(place, SUPERVISOR_PAUSE);
            }
            Output::Changed(change) => {
                if change == Change::Happened {
                    self.read_happenings(place);
                }
                if let Some(changes) = &mut self.changes {
                    changes.push(change);
                }
            }
            Output::Settled(ticket, outcome) => self.settle(place, ticket, outcome),
        }
    }
}

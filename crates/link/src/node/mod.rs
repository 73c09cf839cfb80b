//! The node's side: hosting devices, running each command once, and saying what happened.

mod devices;
mod error;
mod event_log;
mod heartbeat;
mod hubs;
mod job;
mod overdue;
mod running;
mod session;
mod talk;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use devices::{Devices, Prepared};
pub(crate) use error::announcement_room;
pub use error::{HostError, MAX_ANNOUNCEMENT_BYTES};
use event_log::EventLog;
use harmony_home::{Device, Layout, State};
use heartbeat::Heartbeat;
use hubs::Hubs;
pub use hubs::JoinStatus;
pub use job::{Interrupters, Job, JobEnd, JobId, Report};
use overdue::Overdue;
use running::Running;
use session::{Due, Session};

use crate::{
    Evidence, Id, MAX_TIMEOUT_MS, Millis, Output, Safeguard, Safeguards,
    rows::{Ending, Progress, UnderWay, Verdict, previous_of},
    seal::BoardKey,
    store::Store,
};

/// How long past its deadline a driver may keep a device before the next command may have it.
const DRIVER_GRACE: Millis = 10_000;

/// A hub's install and boot.
type SessionId = (Id, Id);

#[derive(Debug)]
pub(crate) struct Node {
    boot: Id,
    board_id: String,
    safeguards: Safeguards,
    devices: Devices,
    /// With one, it takes only sealed commands, and seals what it writes.
    pub key: Option<BoardKey>,
    pub join_status: Option<JoinStatus>,
    hubs: Hubs,
    sessions: BTreeMap<SessionId, Session>,
    running: BTreeMap<JobId, Running>,
    overdue: Overdue,
    last_job: JobId,
    may_start_jobs: bool,
    heartbeat: Heartbeat,
    repush_at: Option<Millis>,
    repushes: u32,
}

impl Node {
    pub fn new(
        boot: Id,
        board_id: String,
        key: Option<BoardKey>,
        most_events: usize,
        safeguards: Safeguards,
    ) -> Self {
        let room = announcement_room(key.is_some());
        Self {
            boot,
            board_id,
            safeguards,
            devices: Devices::new(EventLog::new(most_events, safeguards), room),
            key,
            join_status: None,
            hubs: Hubs::default(),
            sessions: BTreeMap::new(),
            running: BTreeMap::new(),
            overdue: Overdue::default(),
            last_job: 0,
            may_start_jobs: false,
            heartbeat: Heartbeat::default(),
            repush_at: None,
            repushes: 0,
        }
    }

    pub fn host(&mut self, now: Millis, device: Arc<Device>, state: Option<State>) -> Result<(), HostError> {
        let moving = self.job_under_way(&device.id);
        self.devices.add(now, device, state)?;
        if let Some(job) = moving {
            self.no_longer_under_way(job);
        }
        Ok(())
    }

    pub fn unhost(&mut self, device_id: &str) -> Result<(), HostError> {
        self.may_start_jobs = true;
        if let Some(job) = self.job_under_way(device_id) {
            self.no_longer_under_way(job);
        }
        self.devices.remove(device_id)
    }

    pub fn hold_back(&mut self, device_ids: BTreeSet<String>) {
        self.devices.held_back = device_ids;
        self.may_start_jobs = true;
    }

    pub fn is_working_on(&self, device_ids: &BTreeSet<String>) -> bool {
        self.running.values().any(|running| device_ids.contains(&running.device.id))
    }

    pub fn progress_once_written(&self) -> Progress {
        self.devices.progress_once_written()
    }

    pub fn report(&mut self, now: Millis, device_id: &str, report: Report) -> Result<(), HostError> {
        // What a gateway remembers may be older than a driver's late answer.
        let is_current = !matches!(report, Report::Recalled { .. });
        let moving =
            self.job_under_way(device_id).and_then(|job| Some((job, self.state(device_id)?.clone())));
        let status = self.devices.report(now, device_id, report)?;
        if let Some((job, old)) = moving
            && (!status.available || self.running[&job].goes_back(&old, &status.state))
        {
            self.no_longer_under_way(job);
        }
        if is_current {
            self.overdue.outdate(device_id, self.last_job);
        }
        Ok(())
    }

    pub fn set_layout(&mut self, layout: Layout) -> Result<(), HostError> {
        self.devices.set_layout(layout)
    }

    pub fn set_trouble(&mut self, trouble: Option<&str>) {
        self.devices.set_trouble(trouble);
    }

    pub fn report_event(&mut self, now: Millis, device_id: &str, name: &str) -> Result<(), HostError> {
        self.devices.report_event(now, device_id, name)
    }

    pub fn report_gap(&mut self, now: Millis) {
        self.devices.log.add_gap(now);
    }

    pub fn state(&self, device_id: &str) -> Option<&State> {
        self.devices.status(device_id).map(|status| &status.state)
    }

    /// Hands each device whose turn has come its next command. True if any was started.
    pub fn start_jobs(&mut self, now: Millis, store: &mut Store) -> bool {
        while let Some((job, running)) = self.running.iter().find(|(_, running)| now >= running.give_up_at) {
            self.overdue.add(*job, &running.device.id);
            let end = JobEnd::in_doubt(&running.device, "its driver never answered");
            self.finish(now, *job, end);
        }
        if !std::mem::take(&mut self.may_start_jobs) {
            return false;
        }
        let last_before = self.last_job;
        let mut due = Vec::new();
        for (session_id, session) in &mut self.sessions {
            for command in session.start_due(now, self.safeguards, &mut self.devices) {
                due.push((*session_id, command));
            }
        }
        for (session_id, command) in due {
            let job = self.start(now, session_id, command);
            store.outputs.push(Output::Run(job));
        }
        self.last_job > last_before
    }

    fn start(&mut self, now: Millis, session: SessionId, due: Due) -> Job {
        let Due { seq, deadline, prepared, interrupts } = due;
        let Prepared { device, command, before, target } = prepared;
        if interrupts {
            self.interrupt(&device.id);
        }
        self.last_job += 1;
        let id = self.last_job;
        let job = Job { id, device: device.clone(), command, target, deadline };
        let is_motion = device.is_motion(&job.command);
        let running = Running {
            session,
            seq,
            device,
            before,
            goal: if is_motion { job.changes() } else { State::new() },
            deadline,
            give_up_at: deadline.clamp(now, now + MAX_TIMEOUT_MS) + DRIVER_GRACE,
            is_query: job.command.is_query(),
            is_motion,
            has_moved: false,
            under_way_at: None,
        };
        self.running.insert(id, running);
        if self.safeguards.lacks(Safeguard::Handover) {
            self.yield_to(id, Interrupters::AnyMotion);
        }
        if self.safeguards.lacks(Safeguard::UnderWay) {
            self.under_way(now, id, State::new());
        }
        job
    }

    /// Ends the device's running job. Whatever its driver says of it later is ignored.
    fn interrupt(&mut self, device_id: &str) {
        let job =
            self.running.iter().find(|(_, running)| running.device.id == device_id).map(|(job, _)| *job);
        let Some(running) = job.and_then(|job| self.running.remove(&job)) else { return };
        let verdict = match self.devices.status(device_id) {
            Some(status) if self.safeguards.lacks(Safeguard::Interruption) => {
                Verdict::done(running.seq, Evidence::Device, status.clone(), State::new())
            }
            _ => running.interrupted(),
        };
        self.give_verdict(running.session, verdict);
    }

    pub fn yield_to(&mut self, job: JobId, interrupters: Interrupters) {
        if let Some(running) = self.running.get(&job) {
            self.devices.let_interrupt(&running.device.id, interrupters);
            self.may_start_jobs = true;
        }
    }

    pub fn under_way(&mut self, now: Millis, job: JobId, state: State) {
        let Some(running) = self.running.get_mut(&job) else { return };
        let Ok(status) = self.devices.report(now, &running.device.id, Report::Fresh(state)) else { return };
        self.overdue.outdate(&running.device.id, job);
        running.has_moved = true;
        // A lock that is turning is not locked.
        running.under_way_at = running.is_motion.then_some(now);
        if running.is_motion
            && let Some(session) = self.sessions.get_mut(&running.session)
        {
            let before = running.before.clone();
            let at = (now != status.at).then_some(now);
            session.set_under_way(UnderWay { seq: running.seq, at, status: status.clone(), before });
        }
    }

    fn job_under_way(&self, device_id: &str) -> Option<JobId> {
        let mut moving = self.running.iter().filter(|(_, running)| running.under_way_at.is_some());
        moving.find(|(_, running)| running.device.id == device_id).map(|(job, _)| *job)
    }

    pub fn no_longer_under_way(&mut self, job: JobId) {
        let Some(running) = self.running.get_mut(&job) else { return };
        running.under_way_at = None;
        if let Some(session) = self.sessions.get_mut(&running.session) {
            session.end_under_way(running.seq);
        }
    }

    pub fn finish(&mut self, now: Millis, job: JobId, end: JobEnd) {
        let Some(running) = self.running.remove(&job) else {
            return self.finish_overdue(now, job, end);
        };
        self.devices.release(&running.device.id);
        self.may_start_jobs = true;
        let session = running.session;
        let verdict = match end {
            JobEnd::Done(state) => self.confirm(now, job, running, state, Evidence::Device),
            JobEnd::DoneSaysGateway(state) => self.confirm(now, job, running, state, Evidence::Gateway),
            end => {
                let status = self.devices.status(&running.device.id);
                running.unconfirmed(now, end, status)
            }
        };
        self.give_verdict(session, verdict);
    }

    fn give_verdict(&mut self, session: SessionId, verdict: Verdict) {
        if let Some(session) = self.sessions.get_mut(&session) {
            session.end(verdict);
        }
    }

    fn finish_overdue(&mut self, now: Millis, job: JobId, end: JobEnd) {
        if let Some(device_id) = self.overdue.take(job)
            && let JobEnd::Done(state) = end
            && self.devices.report(now, &device_id, Report::Fresh(state)).is_ok()
        {
            self.overdue.outdate(&device_id, job);
        }
    }

    fn confirm(
        &mut self,
        now: Millis,
        job: JobId,
        running: Running,
        state: State,
        evidence: Evidence,
    ) -> Verdict {
        let Running { seq, device, before, .. } = running;
        match self.devices.report(now, &device.id, Report::Fresh(state)) {
            Ok(status) => {
                self.overdue.outdate(&device.id, job);
                Verdict::done(seq, evidence, status.clone(), previous_of(before, &status.state))
            }
            Err(error) => Verdict::with_cause(
                seq,
                Ending::Unknown,
                &format!("its driver's answer made no sense: {error}"),
            ),
        }
    }

    pub fn next_timer(&self) -> Option<Millis> {
        self.running.values().map(|running| running.give_up_at).min()
    }
}

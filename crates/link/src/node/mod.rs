//! The node's side: hosting devices, running each command once, and saying what happened.

mod devices;
mod error;
mod job;
mod overdue;
mod session;

use std::{collections::BTreeMap, sync::Arc};

use devices::{Devices, Prepared};
pub use error::HostError;
use harmony_home::{Device, State};
pub use job::{Job, JobEnd, JobId, Report};
use overdue::Overdue;
use serde_json::Value;
use session::{Due, Session};

use crate::{
    Evidence, Id, MAX_TIMEOUT_MS, Millis, Output, Row, Safeguards,
    roster::{HEARTBEAT, Roster},
    rows::{Commands, Ending, Key, Progress, Stamp, Verdict, Wish},
    store::{Budget, Store},
};

/// After this long every deadline that a session has seen is past, so its replays are harmless.
const REMEMBER_SESSION: Millis = MAX_TIMEOUT_MS + 60_000;
/// How long past its deadline a driver may keep a device before the next command may have it.
const DRIVER_GRACE: Millis = 10_000;
const REPUSH_AFTER: Millis = 250;
const MOST_REPUSHES: u32 = 3;

/// A hub's install and boot.
type SessionId = (Id, Id);

#[derive(Debug)]
struct Running {
    session: SessionId,
    seq: u64,
    device: Arc<Device>,
    /// The fields that the command decides, as they were when it started.
    before: State,
    give_up_at: Millis,
}

#[derive(Debug)]
pub(crate) struct Node {
    boot: Id,
    board_id: String,
    safeguards: Safeguards,
    devices: Devices,
    /// Each hub's install, to its network id.
    hubs: BTreeMap<Id, String>,
    sessions: BTreeMap<SessionId, Session>,
    running: BTreeMap<JobId, Running>,
    overdue: Overdue,
    last_job: JobId,
    may_start_jobs: bool,
    heartbeat_at: Millis,
    repush_at: Option<Millis>,
    repushes: u32,
}

impl Node {
    pub fn new(boot: Id, board_id: String, safeguards: Safeguards) -> Self {
        Self {
            boot,
            board_id,
            safeguards,
            devices: Devices::new(),
            hubs: BTreeMap::new(),
            sessions: BTreeMap::new(),
            running: BTreeMap::new(),
            overdue: Overdue::default(),
            last_job: 0,
            may_start_jobs: false,
            heartbeat_at: 0,
            repush_at: None,
            repushes: 0,
        }
    }

    pub fn host(&mut self, now: Millis, device: Arc<Device>, state: Option<State>) -> Result<(), HostError> {
        self.devices.add(now, device, state)
    }

    pub fn unhost(&mut self, device_id: &str) -> Result<(), HostError> {
        self.may_start_jobs = true;
        self.devices.remove(device_id)
    }

    pub fn report(&mut self, now: Millis, device_id: &str, report: Report) -> Result<(), HostError> {
        // What a gateway remembers may be older than a driver's late answer.
        let is_current = !matches!(report, Report::Recalled { .. });
        self.devices.report(now, device_id, report)?;
        if is_current {
            self.overdue.outdate(device_id, self.last_job);
        }
        Ok(())
    }

    pub fn progress(&self) -> Progress {
        self.devices.progress()
    }

    pub fn serves(&self, network_id: &str) -> bool {
        self.hubs.values().any(|hub| hub == network_id)
    }

    /// An old row names an old network id, so a hub moves only to one that is listed now.
    pub fn on_hub(&mut self, stamp: &Stamp, roster: &Roster) {
        let has_moved = |known: &String| *known != stamp.network_id && roster.lists(&stamp.network_id);
        if self.hubs.get(&stamp.install).is_none_or(has_moved) {
            self.hubs.insert(stamp.install, stamp.network_id.to_string());
            self.heartbeat_at = 0;
        }
    }

    pub fn on_commands(&mut self, now: Millis, stamp: &Stamp, row: Commands, store: &mut Store) {
        let session = self.sessions.entry((stamp.install, stamp.boot)).or_default();
        if !session.is_news(stamp.rev, self.safeguards) {
            return;
        }
        if row.to_boot == Some(self.boot) {
            store.budget.on_answer(now, &stamp.network_id, row.ack);
        }
        if row.r#type == Some(Wish::List) {
            self.devices.announce_again();
        }
        session.read(now, stamp.rev, row, self.boot, self.safeguards);
        self.may_start_jobs = true;
    }

    /// Statuses have no acknowledgement, so a push that failed is made again a few times.
    pub fn on_push_ended(&mut self, now: Millis, failed: bool) {
        if failed && self.repushes < MOST_REPUSHES && self.repush_at.is_none() {
            self.repushes += 1;
            self.repush_at = Some(now + REPUSH_AFTER);
        }
    }

    /// Hands each idle device its next command. True if any was started.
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
        for (session_id, session) in &mut self.sessions {
            for Due { seq, deadline, prepared } in session.start_due(now, self.safeguards, &mut self.devices)
            {
                let Prepared { device, command, before, target } = prepared;
                self.last_job += 1;
                let id = self.last_job;
                let give_up_at = deadline.clamp(now, now + MAX_TIMEOUT_MS) + DRIVER_GRACE;
                self.running.insert(
                    id,
                    Running { session: *session_id, seq, device: device.clone(), before, give_up_at },
                );
                store.outputs.push(Output::Run(Job { id, device, command, target, deadline }));
            }
        }
        self.last_job > last_before
    }

    pub fn finish(&mut self, now: Millis, job: JobId, end: JobEnd) {
        let Some(running) = self.running.remove(&job) else {
            return self.finish_overdue(now, job, end);
        };
        self.devices.release(&running.device.id);
        self.may_start_jobs = true;
        let Running { session, seq, .. } = running;
        let verdict = match end {
            JobEnd::Done(state) => self.confirm(now, job, running, state, Evidence::Device),
            JobEnd::DoneSaysGateway(state) => self.confirm(now, job, running, state, Evidence::Gateway),
            JobEnd::Failed(cause) => Verdict::with_cause(seq, Ending::Refused, &cause),
            JobEnd::Unreachable(cause) => Verdict::with_cause(seq, Ending::Offline, &cause),
            JobEnd::Unconfirmed(cause) => Verdict::with_cause(seq, Ending::Unknown, &cause),
            JobEnd::MayStillRun(cause) => Verdict::may_still_run(seq, &cause),
            JobEnd::Late => Verdict::new(seq, Ending::Expired),
        };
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
        let Running { seq, device, before: mut previous, .. } = running;
        match self.devices.report(now, &device.id, Report::Fresh(state)) {
            Ok(status) => {
                self.overdue.outdate(&device.id, job);
                previous.retain(|field, was| !status.state.get(field).is_some_and(|is| is_same(was, is)));
                Verdict::done(seq, evidence, status.clone(), previous)
            }
            Err(error) => Verdict::with_cause(
                seq,
                Ending::Unknown,
                &format!("its driver's answer made no sense: {error}"),
            ),
        }
    }

    /// Writes what has changed and asks for the pushes. True if a heartbeat is due as well.
    pub fn compose(
        &mut self,
        stamp: &Stamp,
        roster: &Roster,
        budget: &mut Budget,
        rows: &mut Vec<Row>,
    ) -> bool {
        let now = stamp.clock;
        let is_heartbeat = now >= self.heartbeat_at;
        if is_heartbeat {
            self.heartbeat_at = now + HEARTBEAT;
            self.sessions.retain(|_, session| now < session.heard_at + REMEMBER_SESSION);
        }
        let has_changes = self.devices.compose(stamp, &self.board_id, rows);
        if has_changes {
            self.repushes = 0;
        }
        let is_repush = self.repush_at.take_if(|at| *at <= now).is_some();
        let is_for_all = is_heartbeat || has_changes || is_repush;
        let mut want = |network_id: &String| {
            if roster.lists(network_id) {
                budget.want(network_id, stamp.rev, is_heartbeat);
            }
        };
        for ((hub, hub_boot), session) in &mut self.sessions {
            if let Some(confirm) = session.take_answer(now, *hub_boot) {
                rows.push(stamp.encode(Key::Confirm { to: *hub, from: stamp.install }, &confirm));
                if let Some(network_id) = self.hubs.get(hub) {
                    want(network_id);
                }
            }
        }
        if is_for_all {
            for network_id in self.hubs.values() {
                want(network_id);
            }
        }
        is_heartbeat
    }

    pub fn next_write(&self) -> Millis {
        let answers = self.sessions.values().filter_map(|session| session.answer_at);
        let changes = self.devices.has_changes().then_some(0);
        answers.chain(changes).chain(self.repush_at).fold(self.heartbeat_at, Millis::min)
    }

    pub fn next_timer(&self) -> Option<Millis> {
        self.running.values().map(|running| running.give_up_at).min()
    }
}

/// Drivers write one number as 40 or as 40.0.
fn is_same(a: &Value, b: &Value) -> bool {
    a == b || (a.is_number() && a.as_f64() == b.as_f64())
}

//! The node's side: hosting devices, running each command once, and saying what happened.

mod devices;
mod overdue;
mod session;

use std::{collections::BTreeMap, sync::Arc};

use devices::Devices;
use harmony_home::{Command, Device, State};
use overdue::Overdue;
use session::Session;

use crate::{
    Evidence, Id, MAX_TIMEOUT_MS, Millis, Output, Row, Safeguards,
    roster::{HEARTBEAT, Roster},
    rows::{CommandType, Commands, Ending, Holdings, Key, Stamp, Verdict, bounded},
    store::{Budget, Store},
};

/// After this long every deadline that a session has seen is past, so its replays are harmless.
const REMEMBER_SESSION: Millis = MAX_TIMEOUT_MS + 60_000;
/// How long past its deadline a driver may keep a device before the next command may have it.
const DRIVER_GRACE: Millis = 10_000;
const REPUSH_AFTER: Millis = 250;
const MOST_REPUSHES: u32 = 3;

pub type JobId = u64;

/// A command whose turn has come.
#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub device: Arc<Device>,
    pub command: Command,
    /// The state that the command should leave.
    pub target: State,
    /// On the node's clock. A driver that cannot start before this ends the job as late.
    pub deadline: Millis,
}

impl Job {
    /// The fields of the target that this command decides. The rest may change while it runs.
    pub fn changes(&self) -> State {
        let decided = self.target.iter().filter(|(field, _)| self.device.decides(&self.command, field));
        decided.map(|(field, value)| (field.clone(), value.clone())).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum JobEnd {
    /// With the fields of the state that the device reported.
    Done(State),
    /// A gateway says that it was done, with these fields, and the device cannot be asked.
    DoneSaysGateway(State),
    /// The device said no, or failed.
    Failed(String),
    /// Nothing was sent, because the device cannot be reached.
    Unreachable(String),
    /// Nothing was sent, because the deadline had passed.
    Late,
    /// It was sent, and nothing says whether it ran. It will not start now.
    Unconfirmed(String),
    /// It was sent, and something that we do not control may still hold it.
    MayStillRun(String),
}

impl JobEnd {
    /// The end of a job that a driver took and said no more about.
    pub(crate) fn in_doubt(device: &Device, cause: &str) -> Self {
        if device.is_behind_gateway {
            Self::MayStillRun(cause.to_owned())
        } else {
            Self::Unconfirmed(cause.to_owned())
        }
    }
}

/// What a driver says of a device outside any command.
#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    /// Some or all of its state, as the device has just given it.
    Fresh(State),
    /// A state that a gateway remembered, with the age of the reading if the gateway knows it.
    Recalled {
        state: State,
        age_ms: Option<Millis>,
    },
    Unreachable {
        cause: Option<String>,
    },
}

impl From<Option<State>> for Report {
    fn from(state: Option<State>) -> Self {
        state.map_or(Self::Unreachable { cause: None }, Self::Fresh)
    }
}

/// A hub's install and boot.
type SessionId = (Id, Id);

#[derive(Debug)]
struct Running {
    session: SessionId,
    seq: u64,
    device: Arc<Device>,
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

    pub fn host(&mut self, now: Millis, device: Arc<Device>, state: Option<State>) -> Result<(), String> {
        self.devices.add(now, device, state)
    }

    pub fn unhost(&mut self, device_id: &str) -> Result<(), String> {
        self.may_start_jobs = true;
        self.devices.remove(device_id)
    }

    pub fn report(&mut self, now: Millis, device_id: &str, report: Report) -> Result<(), String> {
        // What a gateway remembers may be older than a driver's late answer.
        let is_current = !matches!(report, Report::Recalled { .. });
        self.devices.report(now, device_id, report)?;
        if is_current {
            self.overdue.outdate(device_id, self.last_job);
        }
        Ok(())
    }

    pub fn holdings(&self) -> Holdings {
        self.devices.holdings()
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
        if row.r#type == Some(CommandType::List) {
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
        let before = self.last_job;
        for (id, session) in &mut self.sessions {
            session.start_due(
                now,
                self.safeguards,
                &mut self.devices,
                |seq, device, command, target, deadline| {
                    self.last_job += 1;
                    let give_up_at = deadline.clamp(now, now + MAX_TIMEOUT_MS) + DRIVER_GRACE;
                    self.running.insert(
                        self.last_job,
                        Running { session: *id, seq, device: device.clone(), give_up_at },
                    );
                    store.outputs.push(Output::Run(Job {
                        id: self.last_job,
                        device,
                        command,
                        target,
                        deadline,
                    }));
                },
            );
        }
        self.last_job > before
    }

    pub fn finish(&mut self, now: Millis, job: JobId, end: JobEnd) {
        let Some(Running { session, seq, device, .. }) = self.running.remove(&job) else {
            if let (Some(device_id), JobEnd::Done(state)) = (self.overdue.take(job), end)
                && self.devices.report(now, &device_id, Report::Fresh(state)).is_ok()
            {
                self.overdue.outdate(&device_id, job);
            }
            return;
        };
        self.devices.release(&device.id);
        self.may_start_jobs = true;
        let with_error = |result: Ending, error: String| Verdict {
            error: Some(bounded(&error).to_owned()),
            ..Verdict::new(seq, result)
        };
        let evidence = matches!(end, JobEnd::DoneSaysGateway(_)).then_some(Evidence::Gateway);
        let verdict = match end {
            JobEnd::Done(state) | JobEnd::DoneSaysGateway(state) => {
                match self.devices.report(now, &device.id, Report::Fresh(state)) {
                    Ok(status) => {
                        self.overdue.outdate(&device.id, job);
                        Verdict { status: Some(status.clone()), evidence, ..Verdict::new(seq, Ending::Done) }
                    }
                    Err(cause) => {
                        with_error(Ending::Unknown, format!("its driver's answer made no sense: {cause}"))
                    }
                }
            }
            JobEnd::Failed(error) => with_error(Ending::Refused, error),
            JobEnd::Unreachable(error) => with_error(Ending::Offline, error),
            JobEnd::Unconfirmed(error) => with_error(Ending::Unknown, error),
            JobEnd::MayStillRun(error) => {
                Verdict { may_still_run: true, ..with_error(Ending::Unknown, error) }
            }
            JobEnd::Late => Verdict::new(seq, Ending::Expired),
        };
        if let Some(session) = self.sessions.get_mut(&session) {
            session.end(verdict);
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
        let is_for_all = is_heartbeat | has_changes | self.repush_at.take_if(|at| *at <= now).is_some();
        let mut want = |network_id: &String| {
            if roster.lists(network_id) {
                budget.want(network_id, stamp.rev, is_heartbeat);
            }
        };
        for ((hub, hub_boot), session) in &mut self.sessions {
            if let Some(confirm) = session.take_answer(now, *hub_boot) {
                rows.push(stamp.encode(Key::Confirm { to: *hub, from: stamp.install }, &confirm));
                self.hubs.get(hub).into_iter().for_each(&mut want);
            }
        }
        self.hubs.values().filter(|_| is_for_all).for_each(want);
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

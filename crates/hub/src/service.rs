//! Runs a [`Dispatcher`] on Tokio, over a link and a data folder.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    sync::{Arc, Weak},
    time::Duration,
};

use harmony_home::{Code, Failure};
use harmony_link::{Link, Millis, Outcome, Request, Safeguards, Ticket, system_uptime};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use crate::{
    Accepted, Call, CallId, Caller, Dispatcher, Effect, KeyRecord, PendingApprovals, Plan, Planner, Progress,
    Reply, StepId, StoreError, Tally, Tokens, WriteId,
    audit::{Audit, Origin},
    keys::KeyFile,
    undo::LastChanges,
};

/// The records that may wait for a disk that has stalled.
const WRITE_BACKLOG: usize = 16_384;

/// Clones share one service.
#[derive(Clone)]
pub struct CommandService(Arc<Shared>);

struct Shared {
    link: Link,
    core: Mutex<Core>,
    wake_at: watch::Sender<Option<Millis>>,
    writes: mpsc::Sender<(WriteId, KeyRecord)>,
    approvals: PendingApprovals,
    audit: Audit,
    tokens: Tokens,
}

struct Core {
    dispatcher: Dispatcher,
    waiting: HashMap<CallId, Waiting>,
    /// With when each was sent.
    tickets: BTreeMap<StepId, (Ticket, Millis)>,
    tally: Tally,
    last_changes: LastChanges,
    #[cfg(feature = "time")]
    causes: crate::causes::Causes,
}

/// Where a call comes from, as far as undo and routines care.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Caller,
    Undo,
    /// With the routines that led to it, the last of which gives it.
    #[cfg(feature = "time")]
    Routine(harmony_routines::Chain),
}

/// Who is to hear of a call's end: its caller, if they are still there, and the audit.
struct Waiting {
    caller: Arc<Caller>,
    origin: Origin,
    source: Source,
    since: Millis,
    has_several_steps: bool,
    updates: mpsc::UnboundedSender<Update>,
}

pub(crate) enum Update {
    QuestionOver(usize),
    Decided,
    Progress(Progress),
    Answer(Reply),
}

impl CommandService {
    /// Must be called on a Tokio runtime. Without a data folder nothing is stored.
    pub fn start(link: Link, data_dir: Option<&Path>) -> Result<Self, StoreError> {
        if let Some(folder) = data_dir.filter(|folder| !folder.exists()) {
            tracing::info!("the data folder {} is new, and has no token, scene or history", folder.display());
        }
        let tokens = Tokens::for_hub(data_dir)?;
        let audit = Audit::open(data_dir)?;
        let mut dispatcher = Dispatcher::new(data_dir.is_some(), Safeguards::default());
        let mut key_file = data_dir.map(KeyFile::new);
        if let Some(file) = &mut key_file {
            for (record, time_left) in file.load(system_uptime)? {
                dispatcher.restore(record, link.now() + time_left);
            }
        }
        let (writes, queued_writes) = mpsc::channel(WRITE_BACKLOG);
        let shared = Arc::new(Shared {
            link,
            core: Mutex::new(Core {
                dispatcher,
                waiting: HashMap::new(),
                tickets: BTreeMap::new(),
                tally: Tally::default(),
                last_changes: LastChanges::default(),
                #[cfg(feature = "time")]
                causes: Default::default(),
            }),
            wake_at: watch::Sender::new(None),
            writes,
            approvals: PendingApprovals::default(),
            audit,
            tokens,
        });
        tokio::spawn(keep_time(Arc::downgrade(&shared), shared.link.clone(), shared.wake_at.subscribe()));
        if let Some(file) = key_file {
            tokio::spawn(keep_writing(Arc::downgrade(&shared), file, queued_writes));
        }
        Ok(Self(shared))
    }

    pub fn approvals(&self) -> &PendingApprovals {
        &self.0.approvals
    }

    pub fn audit(&self) -> &Audit {
        &self.0.audit
    }

    pub fn tokens(&self) -> &Tokens {
        &self.0.tokens
    }

    pub fn tally(&self) -> Tally {
        let core = self.0.core.lock();
        Tally { open_calls: core.waiting.len(), ..core.tally.clone() }
    }

    /// The call's commands take their places in line now, not when the result is awaited.
    pub fn accept(&self, call: Call, origin: Origin, source: Source) -> Accepted {
        let (updates, received) = mpsc::unbounded_channel();
        let caller = call.caller.clone();
        let has_several_steps = call.plan.as_ref().is_ok_and(|plan| plan.steps.len() > 1);
        let scene_name = call.plan.as_ref().ok().and_then(|plan| plan.shape.scene_name()).map(str::to_owned);
        let (id, is_held) = self.change_core(|core, now| {
            let id = core.dispatcher.accept(now, call);
            core.waiting.insert(
                id,
                Waiting { caller: caller.clone(), origin, source, since: now, has_several_steps, updates },
            );
            (id, core.dispatcher.is_held(id))
        });
        Accepted { service: self.clone(), id, caller, scene_name, is_held, updates: received }
    }

    /// Whether a call of this caller's own has yet to be answered.
    pub fn is_busy_for(&self, caller: &Caller) -> bool {
        let is_theirs = |it: &Waiting| {
            it.caller.identity() == caller.identity() && matches!(it.source, Source::Caller | Source::Undo)
        };
        self.0.core.lock().waiting.values().any(is_theirs)
    }

    /// Puts back what the planner's caller last changed. Accept it as [`Source::Undo`].
    pub fn plan_undo(&self, caller: &Caller, planner: &Planner) -> Result<Plan, Failure> {
        let changes = self.with_last_changes(|all| all.of(caller.identity()));
        let state_of = |id: &str| self.0.link.read(|hub, now| hub.device(now, id).state.cloned()).flatten();
        crate::undo::plan(changes.as_deref(), planner, state_of)
    }

    pub(crate) fn with_last_changes<T>(&self, look: impl FnOnce(&mut LastChanges) -> T) -> T {
        look(&mut self.0.core.lock().last_changes)
    }

    #[cfg(feature = "time")]
    pub(crate) fn with_causes<T>(&self, look: impl FnOnce(&mut crate::causes::Causes) -> T) -> T {
        look(&mut self.0.core.lock().causes)
    }

    /// Refuses new calls, and withdraws those that wait for a person. The rest run to their ends.
    pub fn close(&self) {
        self.change(Dispatcher::close);
    }

    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut Dispatcher, Millis) -> T) -> T {
        self.change_core(|core, now| change(&mut core.dispatcher, now))
    }

    /// Effects are carried out under the same lock, so commands reach the link in the dispatcher's order.
    fn change_core<T>(&self, change: impl FnOnce(&mut Core, Millis) -> T) -> T {
        let mut core = self.0.core.lock();
        let now = self.0.link.now();
        let result = change(&mut core, now);
        loop {
            let effects = core.dispatcher.take_effects();
            if effects.is_empty() {
                break;
            }
            for effect in effects {
                self.carry_out(&mut core, now, effect);
            }
        }
        let wake_at = core.dispatcher.next_wake();
        self.0.wake_at.send_if_modified(|set| std::mem::replace(set, wake_at) != wake_at);
        result
    }

    fn carry_out(&self, core: &mut Core, now: Millis, effect: Effect) {
        match effect {
            Effect::Send(step, request) => self.send(core, now, step, request),
            Effect::Cancel(step) => {
                if let Some((ticket, _)) = core.tickets.get(&step) {
                    self.0.link.cancel(*ticket);
                }
            }
            Effect::Store(write, record) => {
                if self.0.writes.try_send((write, record)).is_err() {
                    core.dispatcher.stored(now, write, false);
                }
            }
            Effect::QuestionOver(step) => core.tell(step.call, Update::QuestionOver(step.index)),
            Effect::Decided(call) => core.tell(call, Update::Decided),
            Effect::Answer(call, reply) => {
                let Some(Waiting { caller, origin, source, since, updates, .. }) = core.waiting.remove(&call)
                else {
                    return;
                };
                self.0.audit.record_reply(&caller, &origin, &reply, Duration::from_millis(now - since));
                core.tally.count(&reply);
                core.last_changes.note(caller.identity(), call, &source, &reply);
                let _ = updates.send(Update::Answer(reply));
            }
        }
    }

    fn send(&self, core: &mut Core, now: Millis, step: StepId, request: Request) {
        #[cfg(feature = "time")]
        if let Some(Waiting { caller, source, .. }) = core.waiting.get(&step.call) {
            core.causes.on_sent(step, &request, caller, source);
        }
        let service = self.clone();
        let on_outcome = move |outcome| service.change_core(|core, now| core.settle(now, step, outcome));
        match self.0.link.submit(request, on_outcome) {
            Some(ticket) => {
                core.tickets.insert(step, (ticket, now));
            }
            None => {
                let error = "No hub is running here, so nothing was sent. Call the hub.";
                core.settle(now, step, Outcome::Refused(Failure::new(Code::BadRequest, error)));
            }
        }
    }
}

impl Core {
    fn tell(&self, call: CallId, update: Update) {
        if let Some(waiting) = self.waiting.get(&call) {
            let _ = waiting.updates.send(update);
        }
    }

    fn settle(&mut self, now: Millis, step: StepId, outcome: Outcome) {
        if let Some((_, sent_at)) = self.tickets.remove(&step)
            && matches!(outcome, Outcome::Confirmed(_))
        {
            self.tally.latencies.add(now - sent_at);
        }
        #[cfg(feature = "time")]
        self.causes.on_settled(now, step, &outcome);
        if self.waiting.get(&step.call).is_some_and(|waiting| waiting.has_several_steps)
            && let Some(progress) = self.dispatcher.progress_with(step, &outcome)
        {
            self.tell(step.call, Update::Progress(progress));
        }
        self.dispatcher.settle(now, step, outcome);
    }
}

async fn keep_time(service: Weak<Shared>, link: Link, mut wake_at: watch::Receiver<Option<Millis>>) {
    loop {
        let due = *wake_at.borrow_and_update();
        let pause = Duration::from_millis(due.unwrap_or(0).saturating_sub(link.now()));
        tokio::select! {
            changed = wake_at.changed() => if changed.is_err() { return },
            () = tokio::time::sleep(pause), if due.is_some() => {
                let Some(shared) = service.upgrade() else { return };
                CommandService(shared).change(Dispatcher::advance);
            }
        }
    }
}

/// Whatever has gathered during one write shares the next.
async fn keep_writing(
    service: Weak<Shared>,
    file: KeyFile,
    mut queued: mpsc::Receiver<(WriteId, KeyRecord)>,
) {
    let file = Arc::new(Mutex::new(file));
    let mut batch = Vec::new();
    let mut was_failing = false;
    while queued.recv_many(&mut batch, WRITE_BACKLOG).await > 0 {
        let (writes, records): (Vec<WriteId>, Vec<KeyRecord>) = batch.drain(..).unzip();
        let must_last = writes.iter().any(|write| matches!(write, WriteId::Key(_)));
        let file = file.clone();
        let append = move || file.lock().append(records, must_last, system_uptime);
        let Ok(written) = tokio::task::spawn_blocking(append).await else { return };
        if let Err(error) = &written
            && !was_failing
        {
            tracing::error!(
                "{error}; commands that have an idempotency key are refused until it can be written"
            );
        }
        was_failing = written.is_err();
        let Some(shared) = service.upgrade() else { return };
        CommandService(shared).change(|dispatcher, now| {
            for write in writes {
                dispatcher.stored(now, write, written.is_ok());
            }
        });
    }
}

//! Runs a [`Peer`] on Tokio, over a real or simulated platform.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use harmony_home::{Device, Home, Layout, State};
use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::{
    Change, Clock, Config, Event, HostError, Hub, Interrupters, JobEnd, JobId, JoinStatus, Keyring, Millis,
    Outcome, Output, Peer, Platform, Remembered, Report, Request, Ticket,
    drivers::{Driver, Task},
};

const CHANGE_BACKLOG: usize = 1024;
/// After more outputs at once, the link lets sockets be read. Tokio would do that only every 61 turns.
const LIGHT_STEP: usize = 64;

#[derive(Debug)]
pub(crate) enum Input {
    Event(Event),
    Yielded(JobId, Interrupters),
    UnderWay(JobId, State),
    NoLongerUnderWay(JobId),
    Finished(JobId, JobEnd),
}

/// The way in for a platform's events, from any thread and without waiting.
#[derive(Clone, Debug)]
pub struct Inbox(pub(crate) mpsc::UnboundedSender<Input>);

/// The other end of an [`Inbox`], which a link reads.
pub struct Mailbox(Inbox, mpsc::UnboundedReceiver<Input>);

impl Inbox {
    pub fn new() -> (Self, Mailbox) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender.clone()), Mailbox(Self(sender), receiver))
    }

    /// An event for a link that has stopped is dropped.
    pub fn deliver(&self, event: Event) {
        let _ = self.0.send(Input::Event(event));
    }
}

impl Mailbox {
    /// For a platform that passes on the events of another.
    pub async fn next_event(&mut self) -> Event {
        loop {
            if let Some(Input::Event(event)) = self.1.recv().await {
                return event;
            }
        }
    }
}

/// A running peer. Clones share it.
#[derive(Clone)]
pub struct Link(Arc<Shared>);

struct Shared {
    clock: Clock,
    announcement_room: usize,
    core: Mutex<Core>,
    wake: Notify,
    changes: broadcast::Sender<Change>,
    started: watch::Sender<Option<Result<(), String>>>,
    stopped: CancellationToken,
}

struct Waiter {
    device_id: String,
    on_outcome: Box<dyn FnOnce(Outcome) + Send>,
}

struct Core {
    peer: Peer,
    waiters: HashMap<Ticket, Waiter>,
    drivers: HashMap<String, Arc<dyn Driver>>,
    is_stopped: bool,
}

impl Link {
    /// Spawns the peer on the current runtime.
    pub fn start(config: Config, platform: impl Platform, Mailbox(inbox, inputs): Mailbox) -> Self {
        let announcement_room = crate::node::announcement_room(config.join_code.is_some());
        let core = Core {
            peer: Peer::new(config, platform.terms()),
            waiters: HashMap::new(),
            drivers: HashMap::new(),
            is_stopped: false,
        };
        let link = Self(Arc::new(Shared {
            clock: platform.clock(),
            announcement_room,
            core: Mutex::new(core),
            wake: Notify::new(),
            changes: broadcast::Sender::new(CHANGE_BACKLOG),
            started: watch::Sender::new(None),
            stopped: CancellationToken::new(),
        }));
        tokio::spawn(link.clone().run(platform, inbox, inputs));
        link
    }

    /// Waits until the store is open and has been read.
    pub async fn started(&self) -> Result<(), String> {
        let mut started = self.0.started.subscribe();
        let result = started.wait_for(Option::is_some).await.ok().and_then(|result| result.clone());
        result.unwrap_or(Ok(()))
    }

    /// Waits until every board of the home has announced its devices, if this peer is a hub.
    pub async fn ready(&self) {
        self.until(Hub::is_ready).await;
    }

    /// Waits until this is true of the hub, if this peer is one.
    pub async fn until(&self, is_so: impl Fn(&Hub) -> bool) {
        let mut changes = self.changes();
        while !self.0.stopped.is_cancelled() && self.read(|hub, _| is_so(hub)) == Some(false) {
            // A status that repeats what the hub knew is no change, hence the short wait.
            let _ = tokio::time::timeout(Duration::from_millis(5), changes.recv()).await;
            changes = changes.resubscribe();
        }
    }

    /// Stops at once, as a power cut would. No driver is called after this.
    pub fn stop(&self) {
        let waiters = self.change(|core, _| {
            core.is_stopped = true;
            core.drivers.clear();
            std::mem::take(&mut core.waiters)
        });
        for Waiter { device_id, on_outcome } in waiters.into_values() {
            // A board may start a command until its deadline, whether or not its hub is still up.
            on_outcome(Outcome::unknown(&device_id, "the hub stopped first", true));
        }
        self.0.started.send_replace(Some(Err("the bridge was closed".to_owned())));
        self.0.stopped.cancel();
    }

    /// Waits for [`Self::stop`], or for a panic in the link.
    pub async fn stopped(&self) {
        self.0.stopped.cancelled().await;
    }

    /// Runs a driver's own work for as long as the link does.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.0.stopped.clone().run_until_cancelled_owned(work));
    }

    fn change<T>(&self, change: impl FnOnce(&mut Core, Millis) -> T) -> T {
        let mut core = self.0.core.lock();
        self.0.wake.notify_one();
        change(&mut core, self.0.clock.now())
    }

    /// The time on this peer's clock.
    pub fn now(&self) -> Millis {
        self.0.clock.now()
    }

    /// Queues a command behind its device's earlier ones. `on_outcome` is called once, later, and must
    /// not block. If no hub is running here, this gives `None` and it is never called.
    pub fn submit(
        &self,
        request: Request,
        on_outcome: impl FnOnce(Outcome) + Send + 'static,
    ) -> Option<Ticket> {
        let waiter = Waiter { device_id: request.device_id.clone(), on_outcome: Box::new(on_outcome) };
        self.change(|core, now| {
            let ticket = if core.is_stopped { None } else { core.peer.submit(now, request) }?;
            core.waiters.insert(ticket, waiter);
            Some(ticket)
        })
    }

    pub fn cancel(&self, ticket: Ticket) {
        self.change(|core, _| core.peer.cancel(ticket));
    }

    /// Looks at what the hub knows. `None` if this peer is not a hub.
    pub fn read<T>(&self, look: impl FnOnce(&Hub, Millis) -> T) -> Option<T> {
        self.0.core.lock().peer.hub().map(|hub| look(hub, self.0.clock.now()))
    }

    /// Gives a hub the states that an earlier run last heard, to show until their devices report.
    pub fn remember(&self, states: HashMap<String, Remembered>) {
        self.0.core.lock().peer.remember(states);
    }

    /// See [`Peer::set_home`].
    pub fn set_home(&self, home: Arc<Home>) {
        self.change(|core, now| core.peer.set_home(now, home));
    }

    /// See [`Peer::set_keyring`].
    pub fn set_keyring(&self, keyring: Keyring) {
        self.change(|core, now| core.peer.set_keyring(now, keyring));
    }

    /// See [`Peer::join_status`].
    pub fn join_status(&self) -> Option<JoinStatus> {
        self.0.core.lock().peer.join_status()
    }

    /// Makes a hub drop all that it knows of a board that has stopped for good.
    pub fn forget_board(&self, board_id: &str) {
        self.change(|core, _| core.peer.forget_board(board_id));
    }

    /// Waits until this hub knows all that `board`, a node in this process, has hosted and reported so far.
    pub async fn catch_up_with(&self, board: &Self) {
        let progress = || board.0.core.lock().peer.progress_once_written();
        let is_held = |mark: Option<_>| {
            mark.is_none_or(|(boot, progress)| self.read(|hub, _| hub.holds(boot, progress)) != Some(false))
        };
        let first = progress();
        let mut changes = self.changes();
        // A board that has since lost a device may never reach the first mark, and a busy one never its latest.
        while !self.0.stopped.is_cancelled() && !is_held(first) && !is_held(progress()) {
            let _ = tokio::time::timeout(Duration::from_millis(5), changes.recv()).await;
            changes = changes.resubscribe();
        }
    }

    /// Commands to these hosted devices wait, within their deadlines, until a later call leaves them out.
    pub fn hold_back(&self, device_ids: BTreeSet<String>) {
        self.change(|core, _| core.peer.hold_back(device_ids));
    }

    /// Whether a driver has a command in hand for any of these devices.
    pub fn is_working_on(&self, device_ids: &BTreeSet<String>) -> bool {
        self.0.core.lock().peer.is_working_on(device_ids)
    }

    /// Tells those who follow [`Self::changes`] that devices have other names or rooms, which are kept above the link.
    pub fn tell_of_relabelling(&self) {
        let _ = self.0.changes.send(Change::Devices);
    }

    /// A receiver that falls behind is told so, and should take everything to have changed.
    pub fn changes(&self) -> broadcast::Receiver<Change> {
        self.0.changes.subscribe()
    }

    /// See [`Peer::host`].
    pub fn host(
        &self,
        device: Arc<Device>,
        state: Option<State>,
        driver: Arc<dyn Driver>,
    ) -> Result<(), HostError> {
        self.change(|core, now| {
            let id = device.id.clone();
            core.peer.host(now, device, state)?;
            core.drivers.insert(id, driver);
            Ok(())
        })
    }

    /// How many bytes this board's descriptions may have together.
    pub fn announcement_room(&self) -> usize {
        self.0.announcement_room
    }

    pub fn hosts(&self, device_id: &str) -> bool {
        self.0.core.lock().drivers.contains_key(device_id)
    }

    pub fn unhost(&self, device_id: &str) -> Result<(), HostError> {
        self.change(|core, _| {
            core.peer.unhost(device_id)?;
            core.drivers.remove(device_id);
            Ok(())
        })
    }

    /// Takes some or all of a hosted device's state, or `None` when it has become unreachable.
    pub fn report(&self, device_id: &str, state: Option<State>) -> Result<(), HostError> {
        self.change(|core, now| core.peer.report(now, device_id, state))
    }

    /// Until the next state is reported, callers are told `offline` with this cause.
    pub fn report_unreachable(&self, device_id: &str, cause: &str) -> Result<(), HostError> {
        let report = Report::Unreachable { cause: Some(cause.to_owned()) };
        self.change(|core, now| core.peer.report(now, device_id, report))
    }

    /// Takes a state that a gateway remembered. The device is reachable, and the state is `age_ms`
    /// old, or of unknown age. One that changes nothing keeps the known age, if that is less.
    pub fn report_recalled(
        &self,
        device_id: &str,
        state: State,
        age_ms: Option<Millis>,
    ) -> Result<(), HostError> {
        self.change(|core, now| core.peer.report(now, device_id, Report::Recalled { state, age_ms }))
    }

    /// Drops these fields from a hosted device's state, since their values are no longer known.
    pub fn report_withdrawn(&self, device_id: &str, fields: Vec<String>) -> Result<(), HostError> {
        self.change(|core, now| core.peer.report(now, device_id, Report::Withdrawn(fields)))
    }

    /// Announces the rooms and zones that this board's gateway knows.
    pub fn set_layout(&self, layout: Layout) -> Result<(), HostError> {
        self.change(|core, _| core.peer.set_layout(layout))
    }

    /// Tells callers why this board's devices are missing or offline, or that nothing is amiss any longer.
    pub fn set_trouble(&self, trouble: Option<&str>) {
        self.change(|core, _| core.peer.set_trouble(trouble));
    }

    /// Takes one of a hosted device's events, such as a press.
    pub fn report_event(&self, device_id: &str, name: &str) -> Result<(), HostError> {
        self.change(|core, now| core.peer.report_event(now, device_id, name))
    }

    /// Says that events of this board may have been lost, as when its gateway was away.
    pub fn report_gap(&self) {
        self.change(|core, now| core.peer.report_gap(now));
    }

    async fn run(
        self,
        mut platform: impl Platform,
        inbox: Inbox,
        mut inputs: mpsc::UnboundedReceiver<Input>,
    ) {
        // Whatever ends this task, a panic included, no caller is left waiting.
        let _stop = StopOnDrop(self.clone());
        let mut batch = Vec::new();
        let mut timer = std::pin::pin!(tokio::time::sleep(Duration::ZERO));
        let mut timer_at = Some(0);
        while let Some((outputs, wake_at)) = self.step(&mut batch, &mut inputs) {
            let is_heavy = outputs.len() > LIGHT_STEP;
            for output in outputs {
                self.carry_out(output, &mut platform, &inbox);
            }
            if is_heavy {
                tokio::task::yield_now().await;
            }
            let now = self.0.clock.now();
            match wake_at {
                Some(at) if at <= now => {
                    tokio::task::coop::consume_budget().await;
                    continue;
                }
                // Waking early is harmless and cheaper than moving the timer for every command.
                Some(at) if timer_at.is_none_or(|set| at < set) => {
                    timer.as_mut().reset(tokio::time::Instant::now() + Duration::from_millis(at - now));
                    timer_at = Some(at);
                }
                _ => {}
            }
            tokio::select! {
                _ = inputs.recv_many(&mut batch, usize::MAX) => {}
                () = self.0.wake.notified() => {}
                () = &mut timer, if timer_at.is_some() => timer_at = None,
            }
        }
    }

    /// Feeds the peer all that has arrived and polls it. `None` once the link has stopped.
    fn step(
        &self,
        batch: &mut Vec<Input>,
        inputs: &mut mpsc::UnboundedReceiver<Input>,
    ) -> Option<(Vec<Output>, Option<Millis>)> {
        while let Ok(input) = inputs.try_recv() {
            batch.push(input);
        }
        let mut core = self.0.core.lock();
        if core.is_stopped {
            return None;
        }
        let now = self.0.clock.now();
        for input in batch.drain(..) {
            match input {
                Input::Event(event) => core.peer.handle(now, event),
                Input::Yielded(job, interrupters) => core.peer.yield_to(job, interrupters),
                Input::UnderWay(job, state) => core.peer.under_way(now, job, state),
                Input::NoLongerUnderWay(job) => core.peer.no_longer_under_way(job),
                Input::Finished(job, end) => core.peer.finish(now, job, end),
            }
        }
        Some((core.peer.poll(self.0.clock.now()), core.peer.next_wake()))
    }

    fn carry_out(&self, output: Output, platform: &mut impl Platform, inbox: &Inbox) {
        match output {
            Output::Call(id, call) => platform.call(id, call),
            Output::Started(result) => drop(self.0.started.send_replace(Some(result))),
            Output::Changed(change) => drop(self.0.changes.send(change)),
            Output::Settled(ticket, outcome) => {
                // The lock is let go first, since the waiter may submit another command.
                let waiter = self.0.core.lock().waiters.remove(&ticket);
                if let Some(waiter) = waiter {
                    (waiter.on_outcome)(outcome);
                }
            }
            Output::Run(job) => {
                let driver = self.0.core.lock().drivers.get(&job.device.id).cloned();
                let task = Task::new(job, self.0.clock, inbox.clone());
                match driver {
                    Some(driver) => driver.run(task),
                    None => task.end(JobEnd::Unreachable("it has been removed".to_owned())),
                }
            }
        }
    }
}

struct StopOnDrop(Link);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}

//! One board's whole side of the protocol: a hub, a node or both, over one store.

mod reading;
mod writing;

use std::{collections::BTreeSet, sync::Arc};

use harmony_home::{Device, Home, Layout, State};

use crate::{
    Call, CallId, Change, Event, HostError, Hub, Id, Interrupters, Job, JobEnd, JobId, JoinCode, JoinStatus,
    Keyring, Millis, Outcome, Report, Request, Safeguards, Terms, Ticket, node::Node, roster::Roster,
    rows::HELLO_PREFIX, seal::BoardKey, store::Store,
};

pub const DEFAULT_TIMEOUT_MS: Millis = 2000;
/// The default for a lock, whose motor takes seconds and which is never said to be on its way.
pub const LOCK_TIMEOUT_MS: Millis = 10_000;
/// A board remembers a hub's commands for longer than this, so it is part of the protocol.
pub const MAX_TIMEOUT_MS: Millis = 600_000;
const START_PATIENCE: Millis = 5000;
/// The platform renews its subscriptions every 500 ms, and a service may be slow to come back.
const RECOVER_AFTER: [Millis; 3] = [600, 3000, 15_000];
const MOST_EVENTS: usize = 4096;

#[derive(Clone, Debug)]
pub struct Config {
    /// Must differ at every start.
    pub boot: Id,
    /// Makes it a hub of this home.
    pub hub_of: Option<Arc<Home>>,
    /// Makes it a node that announces its devices under this board id.
    pub board_id: Option<String>,
    /// Makes a node seal its rows, and take only sealed commands.
    pub join_code: Option<JoinCode>,
    /// The boards that a hub knows of when it starts.
    pub keyring: Keyring,
    /// For every command. Without it, each has the default for its device.
    pub timeout_ms: Option<Millis>,
    /// How many unacknowledged events a node keeps.
    pub most_events: usize,
    pub safeguards: Safeguards,
}

impl Config {
    pub fn new(hub_of: Option<Arc<Home>>, board_id: Option<String>) -> Self {
        Self {
            boot: Id::random(),
            hub_of,
            board_id,
            join_code: None,
            keyring: Keyring::default(),
            timeout_ms: None,
            most_events: MOST_EVENTS,
            safeguards: Safeguards::default(),
        }
    }
}

#[derive(Debug)]
pub enum Output {
    Call(CallId, Call),
    /// The store is open and has been read, or why not.
    Started(Result<(), String>),
    /// Hand this to the device's driver, then call [`Peer::finish`].
    Run(Job),
    Settled(Ticket, Outcome),
    Changed(Change),
}

#[derive(Debug)]
enum Phase {
    /// Each step is a call that must succeed before the next is made.
    Starting {
        step: usize,
        call: CallId,
    },
    Running,
    Failed,
}

#[derive(Debug)]
pub struct Peer {
    boot: Id,
    safeguards: Safeguards,
    install: Option<Id>,
    rev: u64,
    phase: Phase,
    store: Store,
    roster: Roster,
    hub: Option<Hub>,
    node: Option<Node>,
    recover_at: Vec<Millis>,
    /// Keys whose bad rows have been logged, so that one writer cannot flood the log.
    complaints: BTreeSet<Arc<str>>,
    has_news: bool,
}

impl Peer {
    pub fn new(config: Config, terms: Terms) -> Self {
        let Config { boot, hub_of, board_id, join_code, keyring, timeout_ms, most_events, safeguards } =
            config;
        let timeout_ms = timeout_ms.map(|given| given.min(MAX_TIMEOUT_MS));
        let mut store = Store::new(terms.quota);
        let key = join_code.zip(board_id.as_ref()).map(|(code, board_id)| BoardKey::new(&code, board_id));
        Self {
            boot,
            safeguards,
            install: None,
            rev: 0,
            phase: Phase::Starting { step: 0, call: store.call(Call::Open) },
            store,
            roster: Roster::default(),
            hub: hub_of
                .map(|home| Hub::new(boot, home, keyring, terms.admits_strangers, timeout_ms, safeguards)),
            node: board_id.map(|board_id| Node::new(boot, board_id, key, most_events, safeguards)),
            recover_at: Vec::new(),
            complaints: BTreeSet::new(),
            has_news: true,
        }
    }

    pub(crate) fn remember(&mut self, states: std::collections::HashMap<String, crate::Remembered>) {
        if let Some(hub) = &mut self.hub {
            hub.remember(states);
        }
    }

    /// Gives a hub its home file as it is now. The catalog follows at the next poll.
    pub fn set_home(&mut self, now: Millis, home: Arc<Home>) {
        self.has_news = true;
        if self.hub.as_mut().is_some_and(|hub| hub.set_home(now, home, &mut self.store)) {
            self.recover_at.push(now);
        }
    }

    /// Gives a hub its keyring as it is now. A board that has been removed is shut out before this returns.
    pub fn set_keyring(&mut self, now: Millis, keyring: Keyring) {
        self.has_news = true;
        if self.hub.as_mut().is_some_and(|hub| hub.set_keyring(now, keyring, &mut self.store)) {
            self.recover_at.push(now);
        }
    }

    /// `None` unless this peer has a join code.
    pub fn join_status(&self) -> Option<JoinStatus> {
        self.node.as_ref().filter(|node| node.key.is_some()).map(|node| node.join_status.unwrap_or_default())
    }

    fn own_key(&self) -> Option<&BoardKey> {
        self.node.as_ref()?.key.as_ref()
    }

    /// Whether this peer's devices are kept from whoever has no key to them.
    fn guards_devices(&self) -> bool {
        self.own_key().is_some() || self.hub.as_ref().is_some_and(Hub::is_guarded)
    }

    pub(crate) fn forget_board(&mut self, board_id: &str) {
        self.has_news = true;
        if let Some(hub) = &mut self.hub {
            hub.forget_board(board_id, &mut self.store);
        }
    }

    pub(crate) fn progress_once_written(&self) -> Option<(Id, crate::rows::Progress)> {
        Some((self.boot, self.node.as_ref()?.progress_once_written()))
    }

    pub(crate) fn hold_back(&mut self, device_ids: BTreeSet<String>) {
        if let Ok(node) = self.node() {
            node.hold_back(device_ids);
        }
    }

    pub(crate) fn is_working_on(&self, device_ids: &BTreeSet<String>) -> bool {
        self.node.as_ref().is_some_and(|node| node.is_working_on(device_ids))
    }

    pub fn hub(&self) -> Option<&Hub> {
        self.hub.as_ref()
    }

    /// Queues a command behind the device's earlier ones. Its outcome comes as [`Output::Settled`].
    pub fn submit(&mut self, now: Millis, request: Request) -> Option<Ticket> {
        self.has_news = true;
        let has_started = matches!(self.phase, Phase::Running);
        Some(self.hub.as_mut()?.submit(now, request, has_started, &mut self.store))
    }

    /// Stops retrying a command. It still settles, with what really happened.
    pub fn cancel(&mut self, ticket: Ticket) {
        self.has_news = true;
        if let Some(hub) = &mut self.hub {
            hub.cancel(ticket, &mut self.store);
        }
    }

    fn node(&mut self) -> Result<&mut Node, HostError> {
        self.has_news = true;
        self.node.as_mut().ok_or(HostError::NotABoard)
    }

    /// Hosts a device, or replaces the description of one. `state` is `None` while it is unreachable.
    pub fn host(&mut self, now: Millis, device: Arc<Device>, state: Option<State>) -> Result<(), HostError> {
        self.node()?.host(now, device, state)
    }

    pub fn unhost(&mut self, device_id: &str) -> Result<(), HostError> {
        self.node()?.unhost(device_id)
    }

    pub fn report(
        &mut self,
        now: Millis,
        device_id: &str,
        report: impl Into<Report>,
    ) -> Result<(), HostError> {
        self.node()?.report(now, device_id, report.into())
    }

    pub fn set_layout(&mut self, layout: Layout) -> Result<(), HostError> {
        self.node()?.set_layout(layout)
    }

    pub fn set_trouble(&mut self, trouble: Option<&str>) {
        if let Ok(node) = self.node() {
            node.set_trouble(trouble);
        }
    }

    pub fn report_event(&mut self, now: Millis, device_id: &str, name: &str) -> Result<(), HostError> {
        self.node()?.report_event(now, device_id, name)
    }

    pub fn report_gap(&mut self, now: Millis) {
        if let Ok(node) = self.node() {
            node.report_gap(now);
        }
    }

    /// The state of a device that this peer hosts.
    pub fn hosted_state(&self, device_id: &str) -> Option<&State> {
        self.node.as_ref()?.state(device_id)
    }

    /// See [`crate::drivers::Task::yield_to`].
    pub fn yield_to(&mut self, job: JobId, interrupters: Interrupters) {
        if let Ok(node) = self.node() {
            node.yield_to(job, interrupters);
        }
    }

    /// See [`crate::drivers::Task::under_way`].
    pub fn under_way(&mut self, now: Millis, job: JobId, state: State) {
        if let Ok(node) = self.node() {
            node.under_way(now, job, state);
        }
    }

    /// See [`crate::drivers::Task::no_longer_under_way`].
    pub fn no_longer_under_way(&mut self, job: JobId) {
        if let Ok(node) = self.node() {
            node.no_longer_under_way(job);
        }
    }

    pub fn finish(&mut self, now: Millis, job: JobId, end: JobEnd) {
        if let Ok(node) = self.node() {
            node.finish(now, job, end);
        }
    }

    /// `now` must be read after the event was received: deadlines are reckoned from it.
    pub fn handle(&mut self, now: Millis, event: Event) {
        self.has_news = true;
        match event {
            Event::Reply { call, result } => {
                self.store.on_reply(now, call, result.as_ref().err().map(String::as_str));
                for row in result.iter().flatten() {
                    self.read(now, row, false);
                }
                self.continue_start(call, result.err());
            }
            Event::Arrived(rows) => {
                for row in &rows {
                    self.read(now, row, true);
                }
            }
            Event::PushEnded { failed } => {
                self.store.budget.on_push_ended(now);
                if let Some(node) = &mut self.node {
                    node.on_push_ended(now, failed);
                }
            }
            Event::NeighboursChanged => self.roster.list_again(),
            Event::Neighbours { own_device_id, own_network_id, neighbours } => {
                if self.install.is_none() {
                    self.take_identity(&own_device_id);
                }
                let has_changed = self.roster.update(now, own_network_id, neighbours);
                self.store.keep_only(|network_id| self.roster.lists(network_id));
                match &mut self.hub {
                    Some(hub) if has_changed => hub.on_roster_changed(),
                    Some(hub) => self.roster.doubt(hub.hiding_places(&self.roster)),
                    None => {}
                }
                if has_changed && let Some(node) = &mut self.node {
                    node.wake(now);
                }
            }
            Event::Trouble(trouble) => {
                if let Some(hub) = &mut self.hub {
                    hub.set_trouble(trouble);
                }
            }
            Event::ServiceDied => {
                self.recover_at = RECOVER_AFTER.iter().rev().map(|delay| now + delay).collect()
            }
        }
    }

    fn take_identity(&mut self, device_id: &str) {
        let unsealed = Id::of_install(device_id);
        let own = self.own_key().map_or(unsealed, |key| key.install(unsealed));
        self.install = Some(own);
        if let Some(hub) = &mut self.hub {
            hub.set_install(own);
        }
    }

    /// What may have arrived unnoticed. Announcements come before the statuses that they explain.
    fn scans(&self) -> Vec<Call> {
        let mut prefixes = Vec::new();
        if self.hub.is_some() {
            prefixes.extend(["board_".to_owned(), "status_".to_owned()]);
        }
        if self.node.is_some()
            && let Some(own) = self.install
        {
            prefixes.extend([HELLO_PREFIX.to_owned(), format!("cmd_{own}_")]);
        }
        prefixes.into_iter().map(|prefix| Call::Scan { prefix }).collect()
    }

    fn continue_start(&mut self, answered: CallId, error: Option<String>) {
        let Phase::Starting { step, call } = self.phase else { return };
        if call != answered {
            return;
        }
        let next = [Call::ListNeighbours].into_iter().chain(self.scans()).nth(step);
        match (error, next) {
            (Some(error), _) => self.end_start(Err(error)),
            (None, Some(next)) => {
                self.phase = Phase::Starting { step: step + 1, call: self.store.call(next) }
            }
            (None, None) => self.end_start(Ok(())),
        }
    }

    fn end_start(&mut self, result: Result<(), String>) {
        self.phase = if result.is_ok() { Phase::Running } else { Phase::Failed };
        self.store.outputs.push(Output::Started(result));
    }

    /// Does what is due and gives what the caller must do. Call it again at [`Self::next_wake`].
    pub fn poll(&mut self, now: Millis) -> Vec<Output> {
        self.has_news = false;
        match self.phase {
            Phase::Starting { .. } if now >= START_PATIENCE => {
                self.end_start(Err(format!("the platform did not answer within {START_PATIENCE} ms")));
            }
            Phase::Running => self.advance(now),
            _ => {}
        }
        std::mem::take(&mut self.store.outputs)
    }

    fn advance(&mut self, now: Millis) {
        if self.recover_at.pop_if(|at| *at <= now).is_some() {
            for call in self.scans() {
                self.store.call(call);
            }
            self.roster.list_again();
            self.roster.seek_all(now);
            if let Some(node) = &mut self.node {
                node.wake(now);
            }
        }
        if self.roster.take_listing(now) {
            self.store.call(Call::ListNeighbours);
        }
        let Some(own) = self.install else { return };
        if let Some(hub) = &mut self.hub {
            hub.advance(now, own, &mut self.roster, &mut self.store);
        }
        // A driver may answer at once; waiting one turn lets its verdict share the write.
        if let Some(node) = &mut self.node {
            node.review_joining(&self.roster);
            self.has_news = node.start_jobs(now, &mut self.store);
        }
        if !self.has_news && self.store.is_free(now) {
            self.compose(now, own);
            self.store.write(now, &self.roster);
        }
    }

    pub fn next_wake(&self) -> Option<Millis> {
        match self.phase {
            _ if self.has_news => Some(0),
            Phase::Starting { .. } => Some(START_PATIENCE),
            Phase::Failed => None,
            Phase::Running => {
                let hub = self.hub.as_ref();
                let node = self.node.as_ref();
                let writes =
                    [hub.and_then(Hub::next_write), node.map(Node::next_write), self.roster.next_wake()];
                let write = writes.into_iter().flatten().min().map(|at| at.max(self.store.free_at()));
                let recover = self.recover_at.last().copied();
                let timers = [
                    hub.and_then(Hub::next_timer),
                    node.and_then(Node::next_timer),
                    recover,
                    self.roster.list_at,
                ];
                timers.into_iter().chain([write, self.store.next_wake()]).flatten().min()
            }
        }
    }
}

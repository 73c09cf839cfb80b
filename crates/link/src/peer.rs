//! One board's whole side of the protocol: a hub, a node or both, over one store.

use std::{collections::BTreeSet, sync::Arc};

use harmony_home::{Device, Home, Layout, State};

use crate::{
    Call, CallId, Change, Event, HostError, Hub, Id, Interrupters, Job, JobEnd, JobId, Millis, Outcome,
    Report, Request, Row, Safeguards, Ticket,
    node::Node,
    roster::Roster,
    rows::{HELLO_PREFIX, Hello, Key, RowError, Stamp, Status, Wish},
    store::Store,
};

pub const DEFAULT_TIMEOUT_MS: Millis = 2000;
/// The default for a lock, whose motor takes seconds and which is never said to be on its way.
pub const LOCK_TIMEOUT_MS: Millis = 10_000;
/// A board remembers a hub's commands for longer than this, so it is part of the protocol.
pub const MAX_TIMEOUT_MS: Millis = 600_000;
const START_PATIENCE: Millis = 5000;
/// The platform renews its subscriptions every 500 ms, and a service may be slow to come back.
const RECOVER_AFTER: [Millis; 3] = [600, 3000, 15_000];
const MOST_COMPLAINTS: usize = 256;
const MOST_EVENTS: usize = 4096;

#[derive(Clone, Debug)]
pub struct Config {
    /// Must differ at every start.
    pub boot: Id,
    /// Makes it a hub of this home.
    pub hub_of: Option<Arc<Home>>,
    /// Makes it a node that announces its devices under this board id.
    pub board_id: Option<String>,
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
    pub fn new(config: Config) -> Self {
        let Config { boot, hub_of, board_id, timeout_ms, most_events, safeguards } = config;
        let timeout_ms = timeout_ms.map(|given| given.min(MAX_TIMEOUT_MS));
        let mut store = Store::default();
        Self {
            boot,
            install: None,
            rev: 0,
            phase: Phase::Starting { step: 0, call: store.call(Call::Open) },
            store,
            roster: Roster::default(),
            hub: hub_of.map(|home| Hub::new(boot, home, timeout_ms, safeguards)),
            node: board_id.map(|board_id| Node::new(boot, board_id, most_events, safeguards)),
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
    pub fn set_home(&mut self, home: Arc<Home>) {
        self.has_news = true;
        if let Some(hub) = &mut self.hub {
            hub.set_home(home);
        }
    }

    pub(crate) fn forget_board(&mut self, board_id: &str) {
        self.has_news = true;
        if let Some(hub) = &mut self.hub {
            hub.forget_board(board_id);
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
                self.install.get_or_insert_with(|| Id::of_install(&own_device_id));
                let has_changed = self.roster.update(now, own_network_id, neighbours);
                self.store.keep_only(|network_id| self.roster.lists(network_id));
                if has_changed && let Some(hub) = &mut self.hub {
                    hub.on_roster_changed();
                }
            }
            Event::ServiceDied => {
                self.recover_at = RECOVER_AFTER.iter().rev().map(|delay| now + delay).collect()
            }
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

    fn read(&mut self, now: Millis, row: &Row, is_live: bool) {
        if let Err(cause) = self.try_read(now, row, is_live)
            && self.complaints.len() < MOST_COMPLAINTS
            && self.complaints.insert(row.key.clone())
        {
            tracing::warn!("ignoring the row {}: {cause}", row.key);
        }
    }

    /// A row is live when it has just arrived, rather than being found in the store.
    fn try_read(&mut self, now: Millis, row: &Row, is_live: bool) -> Result<(), RowError> {
        let Some(key) = Key::parse(&row.key) else { return Ok(()) };
        let Some(own) = self.install else { return Ok(()) };
        let store = &mut self.store;
        match (key, &mut self.hub, &mut self.node) {
            (Key::Hello { .. }, hub, node) => {
                let (stamp, hello): (_, Hello) = Stamp::decode(key, &row.value)?;
                if is_live && self.roster.on_hello(&stamp.network_id, &hello.seeking) {
                    store.budget.forgive(&stamp.network_id);
                }
                if let Some(node) = node
                    && hello.r#type == Some(Wish::List)
                {
                    node.on_hub(&stamp, &self.roster);
                }
                if is_live
                    && let Some(hub) = hub
                    && let Some(progress) = hello.progress
                {
                    hub.on_hello(now, &stamp, progress, store);
                }
            }
            (Key::Board { .. }, Some(hub), _) => {
                let (stamp, announcement) = Stamp::decode(key, &row.value)?;
                hub.on_announcement(now, &stamp, announcement, is_live, store);
            }
            (Key::Status { device, .. }, Some(hub), _) => {
                let (stamp, status) = Stamp::decode(key, &row.value)?;
                hub.on_status(now, &stamp, device, Status::read(status)?, is_live, store);
            }
            (Key::Events { .. }, Some(hub), _) => {
                let (stamp, page) = Stamp::decode(key, &row.value)?;
                hub.on_events(now, &stamp, &page, is_live, store);
            }
            (Key::Confirm { to, .. }, Some(hub), _) if to == own => {
                let (stamp, confirm) = Stamp::decode(key, &row.value)?;
                hub.on_confirm(now, &stamp, confirm, is_live, store);
            }
            (Key::Commands { to, .. }, _, Some(node)) if to == own => {
                let (stamp, commands) = Stamp::decode(key, &row.value)?;
                node.on_hub(&stamp, &self.roster);
                node.on_commands(now, &stamp, commands, store);
            }
            _ => {}
        }
        Ok(())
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
        }
        if self.roster.take_listing(now) {
            self.store.call(Call::ListNeighbours);
        }
        let Some(own) = self.install else { return };
        if let Some(hub) = &mut self.hub {
            hub.advance(now, own, &self.roster, &mut self.store);
        }
        // A driver may answer at once; waiting one turn lets its verdict share the write.
        if let Some(node) = &mut self.node {
            self.has_news = node.start_jobs(now, &mut self.store);
        }
        if !self.has_news && self.store.is_free(now) {
            self.compose(now, own);
            self.store.write(now, &self.roster);
        }
    }

    fn compose(&mut self, now: Millis, own: Id) {
        let network_id = self.roster.own_network_id.clone().into();
        let stamp = Stamp { install: own, boot: self.boot, rev: self.rev + 1, clock: now, network_id };
        let mut rows = Vec::new();
        if let Some(hub) = &mut self.hub {
            hub.compose(&stamp, &self.roster, &mut self.store.budget, &mut rows);
        }
        let to_greet = self.roster.take_due(now);
        let is_heartbeat = match &mut self.node {
            Some(node) => node.compose(&stamp, &self.roster, &mut self.store.budget, &mut rows),
            None => false,
        };
        if is_heartbeat || !to_greet.is_empty() {
            let hello = Hello {
                r#type: self.hub.as_ref().map(|_| Wish::List),
                seeking: self.roster.seeking(),
                progress: self.node.as_ref().map(Node::progress),
            };
            rows.push(stamp.encode(Key::Hello { from: own }, &hello));
        }
        for (network_id, group) in &to_greet {
            if self.node.as_ref().is_some_and(|node| node.serves(network_id)) {
                self.store.budget.want(network_id, stamp.rev, true);
            } else {
                self.store.greet(network_id, *group);
            }
        }
        self.rev += u64::from(!rows.is_empty());
        for row in rows {
            if self.hub.is_some() && self.node.is_some() {
                // A hub reaches its own devices by the same rows, without the trip.
                self.read(now, &row, true);
                self.has_news = true;
            }
            self.store.put(row);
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

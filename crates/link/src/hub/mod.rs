//! The hub's side: sending each command to the board that owns its device, and judging the answer.

mod admission;
mod board_views;
mod boot;
mod directory;
mod feed;
mod happenings;
mod inventory;
mod moving;
mod outcome;
mod pulse;
mod refusals;
mod remote;
mod trust;
mod views;
mod window;

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
};

use admission::Expulsion;
pub use board_views::{Absence, BoardView};
use directory::{Directory, Owner};
use feed::Arrival;
use happenings::Happenings;
pub use happenings::{Happening, MOST_HAPPENINGS, What};
use harmony_home::{Command, Home};
pub use outcome::{Confirmation, Evidence, Outcome};
use refusals::Refusals;
use remote::{Admission, Remote};
use trust::Trust;
pub use views::{DeviceView, Remembered};
use window::Waiting;

use crate::{
    DEFAULT_TIMEOUT_MS, Id, Keyring, LOCK_TIMEOUT_MS, Millis, Output, Row, Safeguard, Safeguards,
    roster::Roster,
    rows::{Confirm, Hello, OrderType, Page, Progress, Stamp, Status, UnknownWord, Vocabulary},
    store::{Budget, Store},
};

/// Of all callers together. It is several times what one of them may have.
pub const MAX_IN_FLIGHT: usize = 16_384;
/// How often held commands are looked at while nothing else happens.
const REVIEW_EVERY: Millis = 50;

/// Names a command between [`crate::Peer::submit`] and its outcome.
pub type Ticket = u64;

#[derive(Clone, Debug)]
pub struct Request {
    pub device_id: String,
    pub command: Command,
    pub is_in_scene: bool,
    /// As [`harmony_home::Device::is_behind_gateway`]: if no verdict comes, it may still run.
    pub is_behind_gateway: bool,
}

impl Request {
    fn order_type(&self) -> OrderType {
        if self.command.is_query() {
            OrderType::Query
        } else if self.is_in_scene {
            OrderType::Scene
        } else {
            OrderType::Control
        }
    }

    fn first_unknown_to(&self, vocabulary: &Vocabulary) -> Option<UnknownWord<'_>> {
        vocabulary.first_unknown(self.order_type(), &self.command)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// This device's state or reachability.
    Device(Arc<str>),
    /// Which devices there are.
    Devices,
    Boards,
    /// There is more in [`Hub::happenings_after`].
    Happened,
}

#[derive(Debug)]
pub struct Hub {
    boot: Id,
    timeout_ms: Millis,
    lock_timeout_ms: Millis,
    safeguards: Safeguards,
    remotes: BTreeMap<Id, Remote>,
    directory: Directory,
    trust: Trust,
    refusals: Refusals,
    last_expulsion: Option<Expulsion>,
    /// Why the platform cannot reach some boards.
    trouble: Option<String>,
    happenings: Happenings,
    /// By device: what an earlier run of the hub last heard.
    remembered: HashMap<String, Remembered>,
    /// Each device's commands that are in no board's window yet, oldest first.
    held: BTreeMap<String, VecDeque<Waiting>>,
    review_at: Option<Millis>,
    last_ticket: Ticket,
    last_rev: u64,
    /// Commands that have been accepted and have not settled, as of the last count.
    in_flight: usize,
}

impl Hub {
    pub(crate) fn new(
        boot: Id,
        home: Arc<Home>,
        keyring: Keyring,
        admits_strangers: bool,
        timeout_ms: Option<Millis>,
        safeguards: Safeguards,
    ) -> Self {
        Self {
            boot,
            timeout_ms: timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS),
            lock_timeout_ms: timeout_ms.unwrap_or(LOCK_TIMEOUT_MS),
            safeguards,
            remotes: BTreeMap::new(),
            trust: Trust::new(&home, keyring, admits_strangers, safeguards),
            directory: Directory::new(home),
            refusals: Refusals::default(),
            last_expulsion: None,
            trouble: None,
            happenings: Happenings::default(),
            remembered: HashMap::new(),
            held: BTreeMap::new(),
            review_at: None,
            last_ticket: 0,
            last_rev: 0,
            in_flight: 0,
        }
    }

    /// The longest that a command waits for its confirmation.
    pub fn longest_timeout_ms(&self) -> Millis {
        self.timeout_ms.max(self.lock_timeout_ms)
    }

    pub(crate) fn submit(
        &mut self,
        now: Millis,
        request: Request,
        has_started: bool,
        store: &mut Store,
    ) -> Ticket {
        self.last_ticket += 1;
        let is_lock = self.directory.is_lock(&request.device_id);
        let timeout_ms = if is_lock { self.lock_timeout_ms } else { self.timeout_ms };
        let waiting = Waiting::new(self.last_ticket, request, now + timeout_ms);
        if !has_started {
            let outcome = Outcome::offline(&waiting.request.device_id, "the hub has not opened its store");
            waiting.settle(outcome, store);
        } else if self.in_flight < MAX_IN_FLIGHT {
            self.in_flight += 1;
            self.held.entry(waiting.request.device_id.clone()).or_default().push_back(waiting);
        } else {
            waiting.settle(Outcome::busy(), store);
        }
        self.last_ticket
    }

    pub(crate) fn cancel(&mut self, ticket: Ticket, store: &mut Store) {
        for queue in self.held.values_mut() {
            if let Some(index) = queue.iter().position(|it| it.ticket == ticket)
                && let Some(waiting) = queue.remove(index)
            {
                return waiting.settle(Outcome::cancelled(), store);
            }
        }
        for remote in self.remotes.values_mut() {
            remote.window.cancel(ticket);
        }
    }

    pub(crate) fn set_trouble(&mut self, trouble: Option<String>) {
        self.trouble = trouble;
        self.directory.is_stale = true;
    }

    pub(crate) fn holds(&self, boot: Id, progress: Progress) -> bool {
        let is_heard = |remote: &Remote| remote.is_announced() && remote.inventory.holds(boot, progress);
        !self.directory.is_stale && self.remotes.values().any(is_heard)
    }

    pub(crate) fn on_roster_changed(&mut self) {
        self.directory.is_stale = true;
    }

    /// Notes who wrote a row, and gives their record.
    fn hear(&mut self, now: Millis, stamp: &Stamp, is_live: bool, store: &mut Store) -> &mut Remote {
        let remote = self.remotes.entry(stamp.install).or_insert_with(|| {
            let remote = Remote::new(stamp, self.trust.identity(stamp.install), self.last_rev);
            match self.last_expulsion {
                Some(expulsion) => expulsion.continued_by(remote),
                None => remote,
            }
        });
        self.directory.is_stale |=
            remote.hear(now, stamp, is_live, self.last_rev, now + self.timeout_ms, store);
        remote
    }

    pub(crate) fn on_hello(
        &mut self,
        now: Millis,
        own: Id,
        stamp: &Stamp,
        hello: &Hello,
        seeks_us: bool,
        store: &mut Store,
    ) {
        if hello.progress.is_some() {
            self.hear(now, stamp, true, store).take_hello(now, own, stamp, hello, seeks_us, store);
        }
    }

    pub(crate) fn on_status(
        &mut self,
        now: Millis,
        stamp: &Stamp,
        device: &str,
        status: Status,
        is_live: bool,
        store: &mut Store,
    ) {
        let remote = self.hear(now, stamp, is_live, store);
        if remote.believes(stamp.boot) {
            remote.inventory.take_status(stamp.boot, device, status, store);
        }
    }

    pub(crate) fn on_confirm(
        &mut self,
        now: Millis,
        stamp: &Stamp,
        mut confirm: Confirm,
        is_live: bool,
        store: &mut Store,
    ) {
        // Without the boot id, yesterday's row would confirm today's command of the same number.
        let is_ours = confirm.hub_boot == self.boot || self.safeguards.lacks(Safeguard::BootId);
        let last_rev = self.last_rev;
        let timeout_ms = self.timeout_ms;
        let remote = self.hear(now, stamp, is_live, store);
        if is_ours {
            let events = confirm.events.take();
            let was_unproven = remote.is_unproven();
            let is_change = remote.take_confirm(now, stamp, confirm, last_rev, timeout_ms, store);
            let is_proven_now = was_unproven && !remote.is_unproven();
            self.directory.is_stale |= is_change;
            if is_proven_now {
                self.refusals.forget_at(&stamp.network_id);
            }
            if let Some(page) = &events {
                self.take_page(now, stamp, page, true);
            }
        }
    }

    pub(crate) fn on_events(
        &mut self,
        now: Millis,
        stamp: &Stamp,
        page: &Page,
        is_live: bool,
        store: &mut Store,
    ) {
        self.hear(now, stamp, is_live, store);
        self.take_page(now, stamp, page, false);
    }

    fn take_page(&mut self, now: Millis, stamp: &Stamp, page: &Page, is_answer: bool) {
        if let Some(remote) = self.remotes.get_mut(&stamp.install)
            && let Some(board_clock) = remote.clock(now, stamp.boot)
        {
            let may_speak_of = &|device_id: &str| self.trust.may_own(&remote.identity, device_id);
            let arrival = Arrival { now, board_clock, is_answer, may_speak_of, safeguards: self.safeguards };
            remote.feed.take(page, arrival, &mut self.happenings);
        }
    }

    /// Begins to take the events of a boot that has announced itself. Nobody can say what the board's
    /// earlier boot or install had yet to send.
    fn follow(&mut self, now: Millis, install: Id) {
        let board_id = self.remotes[&install].inventory.board_id.clone();
        let is_reinstalled = self.remotes.values().any(|other| {
            other.install != install && other.running_boot().is_some() && other.inventory.board_id == board_id
        });
        let Some(remote) = self.remotes.get_mut(&install) else { return };
        remote.feed.board_id = board_id;
        if (remote.feed.follows_restart || is_reinstalled) && !self.safeguards.lacks(Safeguard::RestartGap) {
            self.happenings.add(now, remote.feed.gap(None));
        }
    }

    pub(crate) fn advance(&mut self, now: Millis, own: Id, roster: &mut Roster, store: &mut Store) {
        for network_id in self.refusals.take_due(now) {
            roster.owe_hello(&network_id);
            self.directory.is_stale = true;
        }
        let mut to_follow = Vec::new();
        for remote in self.remotes.values_mut() {
            self.directory.is_stale |= remote.advance(now, own, store);
            while let Some(what) = remote.inventory.changes.pop_front() {
                if what.device_id().is_none_or(|id| self.trust.may_own(&remote.identity, id)) {
                    self.happenings.add(now, what);
                }
            }
            if remote.feed.board_id.is_none() && remote.is_announced() {
                to_follow.push(remote.install);
            }
        }
        for install in to_follow {
            self.follow(now, install);
        }
        if self.happenings.take_news() {
            store.outputs.push(Output::Changed(Change::Happened));
        }
        if self.directory.is_stale {
            self.directory.reconcile(own, roster, &mut self.remotes, &mut self.trust, store);
        }
        let mut held = std::mem::take(&mut self.held);
        for (device_id, queue) in &mut held {
            self.route(now, device_id, queue, roster, store);
        }
        held.retain(|_, queue| !queue.is_empty());
        self.review_at = held.values().map(|queue| queue[0].deadline.min(now + REVIEW_EVERY)).min();
        let sent: usize = self.remotes.values().map(|remote| remote.window.len()).sum();
        self.in_flight = sent + held.values().map(VecDeque::len).sum::<usize>();
        self.held = held;
    }

    /// Moves a device's held commands into its board's window, or settles those that cannot go.
    fn route(
        &mut self,
        now: Millis,
        device_id: &str,
        queue: &mut VecDeque<Waiting>,
        roster: &Roster,
        store: &mut Store,
    ) {
        if let Some(outcome) = self.obstacle(now, device_id, roster) {
            for waiting in queue.drain(..) {
                waiting.settle(outcome.clone(), store);
            }
            return;
        }
        let install = self.reachable_owner(device_id).map(|remote| remote.install);
        let mut remote = install.and_then(|install| self.remotes.get_mut(&install));
        while let Some(waiting) = queue.pop_front() {
            let admission = match &mut remote {
                Some(remote) => remote.admission(&waiting.request, waiting.deadline),
                None => Admission::Later,
            };
            let is_late = now >= waiting.deadline;
            let outcome = match (admission, &mut remote) {
                (Admission::Never(word), _) => Outcome::not_understood(device_id, &word),
                (Admission::Later, _) if is_late => Outcome::offline(device_id, "its board does not answer"),
                (Admission::Now, _) if is_late => Outcome::busy(),
                (Admission::Now, Some(remote)) if remote.window.has_room_for(&waiting.request) => {
                    remote.window.admit(waiting);
                    continue;
                }
                _ => return queue.push_front(waiting),
            };
            waiting.settle(outcome, store);
        }
    }

    fn reachable_owner(&self, device_id: &str) -> Option<&Remote> {
        let Owner::Board(install) = self.directory.owner(device_id) else { return None };
        self.remotes.get(&install).filter(|remote| remote.is_reachable)
    }

    /// What every command to this device is told now, if none can go and none should wait.
    fn obstacle(&self, now: Millis, device_id: &str, roster: &Roster) -> Option<Outcome> {
        if let Some(remote) = self.reachable_owner(device_id) {
            let refused = remote.identity.sealed_as().filter(|_| remote.is_unproven());
            let refusal = refused.and_then(|board_id| self.why_refused(board_id));
            let cause = refusal.as_deref().or(remote.offline_cause(device_id));
            return cause.map(|cause| Outcome::offline(device_id, cause));
        }
        if self.directory.owner(device_id) == Owner::Disputed {
            return Some(Outcome::disputed(device_id));
        }
        if self.remotes.values().any(|remote| remote.is_reachable && remote.inventory.is_unusable(device_id))
        {
            return Some(Outcome::unusable(device_id));
        }
        let may_turn_up =
            roster.expects_newcomer(now) || self.remotes.values().any(|remote| remote.is_introducing(now));
        let cause = self.trust.holder(device_id).and_then(|board_id| self.why_unannounced(board_id));
        (!may_turn_up).then(|| {
            Outcome::offline(device_id, cause.as_deref().unwrap_or("its board is not on the network"))
        })
    }

    pub(crate) fn compose(
        &mut self,
        stamp: &Stamp,
        roster: &Roster,
        budget: &mut Budget,
        rows: &mut Vec<Row>,
    ) {
        for remote in self.remotes.values_mut() {
            if let Some(mut row) = remote.compose(stamp, roster, budget) {
                if self.safeguards.lacks(Safeguard::KeyReuse) {
                    row.key = format!("{}_{}", row.key, stamp.rev).into();
                }
                rows.push(row);
                self.last_rev = stamp.rev;
            }
        }
    }

    pub(crate) fn next_write(&self) -> Option<Millis> {
        self.remotes.values().filter_map(Remote::next_write).min()
    }

    pub(crate) fn next_timer(&self) -> Option<Millis> {
        let remotes = self.remotes.values().filter_map(Remote::next_timer);
        remotes.chain(self.review_at).chain(self.refusals.next_timer()).min()
    }
}

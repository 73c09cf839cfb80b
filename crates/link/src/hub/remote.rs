//! The hub's conversation with one install of one board.

use harmony_home::quoted;

use super::{
    Outcome, Request,
    boot::{Boot, doubt},
    feed::Feed,
    inventory::Inventory,
    moving::Moving,
    pulse::Pulse,
    trust::Identity,
    window::Window,
};
use crate::{
    Call, Id, Millis, Row,
    roster::{INTRODUCTION, RESTING_HEARTBEAT, Roster},
    rows::{Commands, Confirm, Hello, Key, Stamp, Status, UnknownWord, Verdict, Vocabulary, Wish},
    store::{Budget, Store},
};

pub(super) const TWINS: &str =
    "two machines run as one board, with copies of one data folder; stop one of them";
const POLL_EVERY: Millis = 100;
const FIRST_ROUND_TRIP: Millis = 100;
const LEAST_RETRY: Millis = 20;

#[derive(Debug)]
pub(super) struct Remote {
    pub install: Id,
    pub identity: Identity,
    pub network_id: String,
    pub inventory: Inventory,
    pub window: Window,
    pub feed: Feed,
    pub heard_at: Option<Millis>,
    /// Set by the directory: the device manager lists it, and no later install has its place.
    pub is_reachable: bool,
    pub is_silent: bool,
    /// A command went unanswered and nothing has been heard since.
    pub has_missed: bool,
    /// Until a sealed board answers a row after this `rev`, all of its rows may be replays.
    unproven_after: Option<u64>,
    /// The boot that the running one took over from.
    former_boot: Option<Id>,
    /// When that boot last came back, which a dead one cannot.
    twin_seen_at: Option<Millis>,
    pulse: Pulse,
    boot: Option<Boot>,
    moving: Moving,
    /// While set, the hub is asking which boot is running and holds new commands back.
    probe: Option<Probe>,
    round_trip: Millis,
    /// Of the last commands row.
    written_rev: u64,
    written_at: Millis,
    is_acknowledged: bool,
    poll_at: Option<Millis>,
}

#[derive(Clone, Copy, Debug)]
struct Probe {
    after_rev: u64,
    until: Millis,
}

/// Whether a command may go into a board's window.
pub(super) enum Admission<'a> {
    Now,
    /// Not until the running boot has been found, or has said what it understands.
    Later,
    Never(UnknownWord<'a>),
}

impl Remote {
    pub fn new(stamp: &Stamp, identity: Identity, own_rev: u64) -> Self {
        Self {
            install: stamp.install,
            network_id: stamp.network_id.to_string(),
            inventory: Inventory::new(stamp.install),
            window: Window::default(),
            feed: Feed::default(),
            heard_at: None,
            is_reachable: false,
            is_silent: false,
            has_missed: false,
            unproven_after: identity.sealed_as().map(|_| own_rev),
            former_boot: None,
            twin_seen_at: None,
            identity,
            pulse: Pulse::default(),
            boot: None,
            moving: Moving::default(),
            probe: None,
            round_trip: FIRST_ROUND_TRIP,
            written_rev: 0,
            written_at: 0,
            is_acknowledged: false,
            poll_at: None,
        }
    }

    /// Until some boot has been heard, whatever the store holds is the best there is.
    pub fn believes(&self, boot: Id) -> bool {
        self.boot.is_none_or(|known| known.id == boot)
    }

    pub fn running_boot(&self) -> Option<Id> {
        self.boot.map(|boot| boot.id)
    }

    /// The age of a status that `boot` wrote, if that boot is the running one.
    pub fn age(&self, now: Millis, boot: Id, status: &Status) -> Option<Millis> {
        status.age(self.clock(now, boot)?)
    }

    /// About what the clock of `boot` reads, if that boot is the running one.
    pub fn clock(&self, now: Millis, boot: Id) -> Option<Millis> {
        self.boot.filter(|known| known.id == boot).map(|known| known.clock(now))
    }

    /// Whether the running boot has announced itself.
    pub fn is_announced(&self) -> bool {
        self.boot.is_some_and(|boot| self.inventory.is_announced_by(boot.id))
    }

    pub fn is_online(&self) -> bool {
        self.is_reachable
            && self.heard_at.is_some()
            && !self.is_silent
            && !self.has_missed
            && !self.is_unproven()
    }

    pub fn is_unproven(&self) -> bool {
        self.unproven_after.is_some()
    }

    /// Anyone can get a network id listed, so a sealed board that has been away must answer again.
    pub fn set_reachable(&mut self, is_reachable: bool) {
        if self.is_reachable && !is_reachable {
            self.unproven_after = self.identity.sealed_as().map(|_| self.written_rev);
        }
        self.is_reachable = is_reachable;
    }

    /// Whether two machines run under this install, as after a copy of a node's folder.
    pub fn has_twin(&self, now: Millis) -> bool {
        self.twin_seen_at.is_some_and(|at| now < at + 2 * RESTING_HEARTBEAT)
    }

    /// Whether the running boot has announced its devices and given the state of each.
    pub fn is_ready(&self) -> bool {
        !self.is_unproven() && self.boot.is_some_and(|boot| self.inventory.is_complete_for(boot.id))
    }

    pub fn is_introducing(&self, now: Millis) -> bool {
        self.boot.is_some_and(|boot| {
            now < boot.adopted_at + INTRODUCTION && !self.inventory.is_announced_by(boot.id)
        })
    }

    /// Why the running boot cannot reach a device, if it has said that it cannot.
    pub fn offline_cause(&self, device_id: &str) -> Option<&str> {
        let (boot, status) = self.inventory.status(device_id)?;
        status.offline_cause().filter(|_| self.probe.is_none() && Some(boot) == self.running_boot())
    }

    /// If no boot is known, the board is asked until `deadline`.
    pub fn admission<'a>(&mut self, request: &'a Request, deadline: Millis) -> Admission<'a> {
        let Some(boot) = self.boot.filter(|_| !self.is_unproven()) else {
            self.start_probe(deadline);
            return Admission::Later;
        };
        if self.probe.is_some() {
            return Admission::Later;
        }
        let is_announced = self.inventory.is_announced_by(boot.id);
        match request.first_unknown_to(self.inventory.vocabulary()) {
            Some(word) if is_announced => Admission::Never(word),
            None if is_announced || suits_any_release(request) => Admission::Now,
            _ => Admission::Later,
        }
    }

    fn unanswered(&self, request: &Request, cause: &str) -> Outcome {
        Outcome::unanswered(request, self.inventory.may_hide_gateway(&request.device_id), cause)
    }

    fn start_probe(&mut self, until: Millis) {
        self.window.has_news |= self.probe.is_none();
        let probe = self.probe.get_or_insert(Probe { after_rev: self.written_rev, until });
        probe.until = probe.until.max(until);
    }

    /// Learns from any row's stamp. True if the board's presence may have changed.
    pub fn hear(
        &mut self,
        now: Millis,
        stamp: &Stamp,
        is_live: bool,
        own_rev: u64,
        until: Millis,
        store: &mut Store,
    ) -> bool {
        if self.boot.is_none() && is_live {
            self.boot = Some(Boot::new(now, stamp, own_rev));
            self.probe = None;
        }
        if self.is_unproven() && is_live {
            self.start_probe(until);
        }
        match &mut self.boot {
            Some(boot) if boot.id == stamp.boot => {
                boot.take_clock(now, stamp.clock);
                if stamp.rev <= boot.newest_rev {
                    return false;
                }
                boot.newest_rev = stamp.rev;
                let is_change = !self.is_online() || self.network_id != stamp.network_id;
                if is_change {
                    stamp.network_id.as_ref().clone_into(&mut self.network_id);
                    store.budget.forgive(&self.network_id);
                }
                self.heard_at = Some(now);
                self.is_silent = false;
                self.has_missed = false;
                is_change
            }
            // A reboot, or a straggler from a dead boot: only an answer to a new row can tell.
            Some(_) if is_live => {
                self.start_probe(until);
                let has_moved = !self.is_reachable && self.network_id != stamp.network_id;
                if has_moved {
                    stamp.network_id.as_ref().clone_into(&mut self.network_id);
                }
                has_moved
            }
            _ => false,
        }
    }

    pub fn take_hello(
        &mut self,
        now: Millis,
        own: Id,
        stamp: &Stamp,
        hello: &Hello,
        seeks_us: bool,
        store: &mut Store,
    ) {
        let Some(progress) = hello.progress.filter(|_| self.believes(stamp.boot)) else { return };
        self.inventory.expect(now, stamp, progress, store);
        self.feed.expect(now, progress.events.unwrap_or(0));
        let holds_all = self.inventory.holds(stamp.boot, progress) && self.feed.holds_all();
        self.pulse.on_hello(own, stamp.rev, hello.idle.as_deref(), holds_all && !seeks_us);
    }

    /// Ends the commands of a board that is no longer believed. It may have them all the same.
    pub fn abandon(mut self, store: &mut Store) {
        for waiting in self.window.remove_where(|_| true) {
            let device_id = &waiting.request.device_id;
            let cause = "its board has been shut out";
            let outcome = match waiting.written_at {
                Some(_) => Outcome::unknown(device_id, cause, !waiting.request.command.is_query()),
                None => Outcome::offline(device_id, cause),
            };
            waiting.settle(outcome, store);
        }
    }

    /// Takes an answer to this boot of the hub. True if the board's presence may have changed.
    pub fn take_confirm(
        &mut self,
        now: Millis,
        stamp: &Stamp,
        confirm: Confirm,
        own_rev: u64,
        timeout_ms: Millis,
        store: &mut Store,
    ) -> bool {
        let mut is_change = false;
        if self.running_boot() != Some(stamp.boot) {
            if self.boot.is_some_and(|known| confirm.ack <= known.adopted_rev) {
                return false;
            }
            self.adopt(now, stamp, own_rev, store);
            self.hear(now, stamp, true, own_rev, now, store);
            is_change = true;
        }
        is_change |= self.unproven_after.take_if(|rev| confirm.ack > *rev).is_some();
        if is_change && matches!(self.identity, Identity::Sealed(_)) && !self.is_ready() {
            // A broker keeps no rows to scan for.
            self.inventory.wishes_list = true;
            self.window.has_news = true;
        }
        self.probe.take_if(|probe| confirm.ack > probe.after_rev);
        self.is_acknowledged |= confirm.ack >= self.written_rev;
        if let Some(sample) = store.budget.on_answer(now, &self.network_id, confirm.ack) {
            // A push that sat in a cut says little about the link.
            self.round_trip = (self.round_trip + sample.min(timeout_ms / 4)) / 2;
        }
        self.moving.take(now, stamp, confirm.under_way, &self.window, &mut self.inventory, store);
        let waited_on = self.window.len();
        for verdict in confirm.verdicts.into_iter().map(Verdict::from) {
            let Some(waiting) = self.window.remove(verdict.seq) else { continue };
            let device_id = &waiting.request.device_id;
            if let Some(status) = &verdict.status {
                self.inventory.take_status(stamp.boot, device_id, status.clone(), store);
            }
            let outcome =
                Outcome::of_verdict(&waiting.request, self.inventory.may_hide_gateway(device_id), verdict);
            waiting.settle(outcome, store);
        }
        self.window.has_news |= confirm.more && self.window.len() < waited_on;
        is_change
    }

    /// `stamp`'s boot has read a row written after the known boot began, so it is the later one
    /// and the known boot is dead.
    fn adopt(&mut self, now: Millis, stamp: &Stamp, own_rev: u64, store: &mut Store) {
        if std::mem::replace(&mut self.former_boot, self.boot.map(|it| it.id)) == Some(stamp.boot) {
            if !self.has_twin(now) {
                tracing::warn!("{TWINS}: {}", quoted(self.inventory.board_id.as_deref().unwrap_or_default()));
            }
            self.twin_seen_at = Some(now);
        }
        // A sealed board's identity is a file, which can be copied. Then the known boot is not dead.
        let may_be_twin = self.identity.sealed_as().is_some();
        let doubtful = self.window.remove_where(|waiting| {
            // If the new boot was already up at the first write, the old one never saw the command.
            let since_write = waiting.written_at.map(|at| now.saturating_sub(at));
            since_write.is_some_and(|elapsed| may_be_twin || stamp.clock < elapsed + doubt(elapsed))
        });
        for waiting in doubtful {
            let outcome = self.unanswered(&waiting.request, "its board restarted");
            waiting.settle(outcome, store);
        }
        // The new boot may be of an earlier release.
        for waiting in self.window.remove_where(|waiting| !suits_any_release(&waiting.request)) {
            let outcome = Outcome::offline(&waiting.request.device_id, "its board is restarting");
            waiting.settle(outcome, store);
        }
        if self.boot.replace(Boot::new(now, stamp, own_rev)).is_some() {
            self.feed = Feed::after_restart();
        }
        self.probe = None;
        self.moving = Moving::default();
        self.pulse = Pulse::default();
        self.window.readdress();
        self.inventory.rescan(store);
    }

    /// Ends what has run out of time, and polls. True if the board's presence may have changed.
    pub fn advance(&mut self, now: Millis, own: Id, store: &mut Store) -> bool {
        let was_silent = self.is_silent;
        let had_missed = self.has_missed;
        for waiting in self.window.remove_where(|waiting| now >= waiting.deadline) {
            if let Some(boot) = self.boot.filter(|_| self.is_online())
                && let Some(outcome) = self.moving.outcome(now, boot.clock(now), &waiting, &self.inventory)
            {
                waiting.settle(outcome, store);
                continue;
            }
            let device_id = &waiting.request.device_id;
            let outcome = match waiting.written_at {
                Some(_) => self.unanswered(&waiting.request, "no answer came in time"),
                None => Outcome::offline(device_id, "the store did not take the command in time"),
            };
            self.has_missed |=
                waiting.written_at.is_some_and(|at| self.heard_at.is_none_or(|heard| heard <= at));
            waiting.settle(outcome, store);
        }
        self.probe.take_if(|probe| now >= probe.until);
        self.feed.advance(now);
        self.is_silent = now >= self.silent_at();
        self.window.has_news |= self.inventory.advance(now);
        if self.window.len() == 0 && self.probe.is_none() {
            self.poll_at = None;
        } else if now >= *self.poll_at.get_or_insert(now + POLL_EVERY) {
            self.poll_at = Some(now + POLL_EVERY);
            store.call(Call::Read { key: Key::Confirm { to: own, from: self.install }.to_string().into() });
        }
        was_silent != self.is_silent || had_missed != self.has_missed
    }

    /// The commands row, if it has news or is due to be tried again.
    pub fn compose(&mut self, stamp: &Stamp, roster: &Roster, budget: &mut Budget) -> Option<Row> {
        let now = stamp.clock;
        self.next_write().filter(|at| *at <= now)?;
        if !self.window.has_news && budget.is_waiting(&self.network_id) {
            // The last attempt has not left yet.
            self.written_at = now;
            self.pulse.take_grant();
            if self.has_business() {
                budget.set_can_wait(&self.network_id, false);
            }
            return None;
        }
        self.written_rev = stamp.rev;
        self.written_at = now;
        self.is_acknowledged = false;
        let is_pulse = !self.window.has_news && !self.has_business();
        if roster.lists(&self.network_id) {
            budget.want(&self.network_id, stamp.rev, false);
            budget.set_can_wait(&self.network_id, is_pulse);
        }
        let boot = self.boot;
        let (commands, cancelled) =
            self.window.write(now, |deadline| boot.map_or(0, |boot| boot.at_least(deadline)));
        let row = Commands {
            to_boot: boot.map(|boot| boot.id),
            ack: boot.map_or(0, |boot| boot.newest_rev),
            r#type: self.inventory.take_wish_for_list().then_some(Wish::List),
            commands,
            cancelled,
            // A pulse may sit in a cut, and a late request for a starting place skips events.
            events: Some(self.feed.write())
                .filter(|cursor| self.inventory.sends_events && (cursor.after.is_some() || !is_pulse)),
            rest: self.pulse.take_grant(),
        };
        Some(stamp.encode(Key::Commands { to: self.install, from: stamp.install }, &row))
    }

    /// Retries come every 1.1 round trips, without backoff: loss here is not congestion.
    pub fn next_write(&self) -> Option<Millis> {
        if self.window.has_news {
            return Some(0);
        }
        // Rows about events go one at a time, so that a chatty device leaves the syncs to commands.
        if self.feed.wants_row() && (self.is_acknowledged || self.written_rev == 0) {
            return Some(self.written_at + LEAST_RETRY);
        }
        let least = if self.is_acknowledged { POLL_EVERY } else { LEAST_RETRY };
        let retry_at = self.written_at + (self.round_trip * 11 / 10 + 5).max(least);
        if self.has_business() {
            return Some(retry_at);
        }
        let heard_at = self.heard_at.filter(|_| self.is_reachable)?;
        Some(self.pulse.next_row(heard_at, self.written_at, self.is_online()))
    }

    fn has_business(&self) -> bool {
        self.probe.is_some() || self.window.wants_retries() || self.feed.wants_row()
    }

    fn silent_at(&self) -> Millis {
        self.pulse.silent_at(self.heard_at.unwrap_or(0))
    }

    pub fn next_timer(&self) -> Option<Millis> {
        let silent_at = (!self.is_silent).then(|| self.silent_at());
        let first_poll =
            (self.poll_at.is_none() && (self.window.len() > 0 || self.probe.is_some())).then_some(0);
        let probe_ends = self.probe.map(|probe| probe.until);
        [
            self.window.next_deadline(),
            self.poll_at,
            first_poll,
            probe_ends,
            silent_at,
            self.inventory.next_timer(),
        ]
        .into_iter()
        .flatten()
        .min()
    }
}

fn suits_any_release(request: &Request) -> bool {
    request.first_unknown_to(Vocabulary::of_first_release()).is_none()
}

//! What a node hears from its hubs, and what it writes to them.

use harmony_home::quoted;

use super::{JoinStatus, Node};
use crate::{
    MAX_TIMEOUT_MS, Millis, Row,
    roster::Roster,
    rows::{Commands, Cursor, Hello, Key, Stamp, Wish},
    store::{Budget, Store},
};

/// After this long every deadline that a session has seen is past, so its replays are harmless.
const REMEMBER_SESSION: Millis = MAX_TIMEOUT_MS + 60_000;
const REPUSH_AFTER: Millis = 250;
const MOST_REPUSHES: u32 = 3;

impl Node {
    pub fn serves(&self, network_id: &str) -> bool {
        self.hubs.iter().any(|(_, hub)| hub == network_id)
    }

    /// Something has happened that may have cost a hub a row.
    pub fn wake(&mut self, now: Millis) {
        self.heartbeat.wake(now);
    }

    /// When a node that is resting, with its hubs' consent, next says hello.
    pub fn rests_until(&self, roster: &Roster) -> Option<Millis> {
        let has_hub = self.hubs.present(roster).next().is_some();
        (self.heartbeat.is_resting() && has_hub).then_some(self.heartbeat.due_at)
    }

    /// The node's part of a hello.
    pub fn hello(&self) -> Hello {
        Hello {
            progress: Some(self.devices.progress()),
            idle: self.heartbeat.idle(),
            joins: self.key.as_ref().map(|key| key.board_id.clone()),
            ..Hello::default()
        }
    }

    pub fn on_hub(&mut self, now: Millis, stamp: &Stamp, is_hello: bool, roster: &Roster) {
        if self.hubs.meet(stamp, is_hello && self.key.is_some(), roster) {
            self.devices.log.add_hub(stamp.install);
            self.heartbeat.wake(now);
            self.heartbeat.due_at = 0;
            if let Some(forgotten) = self.hubs.forget_surplus(roster) {
                self.devices.log.remove_hub(forgotten);
            }
        }
    }

    pub fn on_refusal(&mut self, stamp: &Stamp) {
        self.hubs.set_status(stamp.install, JoinStatus::Refused);
    }

    /// Logs each change of what the hubs make of the join code.
    pub fn review_joining(&mut self, roster: &Roster) {
        let Some(key) = &self.key else { return };
        let status = self.hubs.status(roster);
        if self.join_status.replace(status) == Some(status) {
            return;
        }
        let board = quoted(&key.board_id);
        match status {
            JoinStatus::Waiting => tracing::info!("the board {board} is waiting for a hub"),
            JoinStatus::Joined => tracing::info!("the board {board} has joined its hub"),
            JoinStatus::Refused => tracing::error!(
                "the hub refuses the board {board}: its join code is wrong, was made for another board, or has been removed"
            ),
        }
    }

    pub fn on_commands(&mut self, now: Millis, stamp: &Stamp, row: Commands, store: &mut Store) {
        let session = self.sessions.entry((stamp.install, stamp.boot)).or_default();
        if !session.is_news(stamp.rev, self.safeguards) {
            return;
        }
        if row.to_boot == Some(self.boot) {
            store.budget.on_answer(now, &stamp.network_id, row.ack);
            self.hubs.set_status(stamp.install, JoinStatus::Joined);
        }
        match row.rest {
            Some(rev) if row.to_boot == Some(self.boot) && row.commands.is_empty() => {
                self.heartbeat.on_grant(stamp.install, rev);
            }
            _ => self.heartbeat.wake(now),
        }
        if row.r#type == Some(Wish::List) {
            self.devices.announce_again();
        }
        // A number from another boot means nothing here.
        let cursor =
            row.events.map(|it| Cursor { after: it.after.filter(|_| row.to_boot == Some(self.boot)) });
        session.reader = cursor.map(|it| self.devices.log.take_cursor(now, stamp.install, stamp.clock, it));
        session.read(now, stamp.rev, row, self.boot, self.safeguards);
        self.may_start_jobs = true;
    }

    /// Statuses have no acknowledgement, so a push that failed is made again a few times.
    pub fn on_push_ended(&mut self, now: Millis, failed: bool) {
        if failed {
            self.heartbeat.wake(now);
        }
        if failed && self.repushes < MOST_REPUSHES && self.repush_at.is_none() {
            self.repushes += 1;
            self.repush_at = Some(now + REPUSH_AFTER);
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
        if self.devices.has_changes() || self.devices.log.next_write().is_some() {
            self.heartbeat.wake(now);
        }
        let is_heartbeat = self.heartbeat.beat(now, stamp.rev, self.hubs.present(roster));
        if is_heartbeat {
            self.sessions.retain(|_, session| now < session.heard_at + REMEMBER_SESSION);
        }
        let mut has_changes = self.devices.compose(stamp, &self.board_id, rows);
        let want = |budget: &mut Budget, network_id: &str| {
            if roster.lists(network_id) {
                budget.want(network_id, stamp.rev, is_heartbeat);
            }
        };
        let mut hubs_sent_events = 0;
        for ((hub, hub_boot), session) in &mut self.sessions {
            if let Some(confirm) = session.take_answer(now, *hub_boot, &self.devices.log) {
                hubs_sent_events += usize::from(confirm.events.is_some());
                rows.push(stamp.encode(Key::Confirm { to: *hub, from: stamp.install }, &confirm));
                if let Some(network_id) = self.hubs.network_id(*hub) {
                    want(budget, network_id);
                    if std::mem::take(&mut session.has_new_verdict) {
                        budget.add_verdict(network_id);
                    }
                }
            }
        }
        if hubs_sent_events >= self.hubs.present(roster).count().max(1) {
            self.devices.log.skip_news();
        }
        if let Some(page) = self.devices.log.take_news(now) {
            rows.push(stamp.encode(Key::Events { from: stamp.install }, &page));
            has_changes = true;
        }
        if has_changes {
            self.repushes = 0;
        }
        let is_repush = self.repush_at.take_if(|at| *at <= now).is_some();
        if is_heartbeat || has_changes || is_repush {
            for (_, network_id) in self.hubs.iter() {
                want(budget, network_id);
            }
        }
        is_heartbeat
    }

    pub fn next_write(&self) -> Millis {
        let answers = self.sessions.values().filter_map(|session| session.answer_at);
        let changes = self.devices.has_changes().then_some(0);
        let events = self.devices.log.next_write();
        answers.chain(changes).chain(events).chain(self.repush_at).fold(self.heartbeat.due_at, Millis::min)
    }
}

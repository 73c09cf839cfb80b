//! Who is out there: the device manager's list, and which of them have said hello.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Millis, Neighbour};

pub(crate) const HEARTBEAT: Millis = 10_000;
pub(crate) const RESTING_HEARTBEAT: Millis = 75_000;
/// How long a newcomer is given to say which board it is.
pub(crate) const INTRODUCTION: Millis = 1500;
const FIRST_REPEAT: Millis = 500;
const LIST_PATIENCE: Millis = 1000;
/// Only an app's newest device manager is told of changes, and that may not be ours.
const LIST_INTERVAL: Millis = 10_000;

/// The most syncs that newcomers are greeted in. Each may hold one of the store's places for 30 s.
const NEWCOMER_GROUPS: usize = 4;

/// Peers of one group share a `sync`, where a dead one can hold up the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum GreetingGroup {
    /// They have just asked for a hello, so they are alive.
    Asking,
    Newcomers(usize),
    /// They have been greeted before, and have said nothing.
    Silent,
}

#[derive(Debug, Default)]
pub(crate) struct Roster {
    pub own_network_id: String,
    /// When to ask the device manager. Soon until it has answered, since a change is told only once.
    pub list_at: Option<Millis>,
    /// Network ids to device names.
    listed: BTreeMap<String, Option<String>>,
    unheard: BTreeSet<String>,
    owed_answer: BTreeSet<String>,
    last_newcomer_at: Millis,
    seek_at: Millis,
    repeat_after: Millis,
}

impl Roster {
    /// True if the list differs from the last.
    pub fn update(&mut self, now: Millis, own_network_id: String, neighbours: Vec<Neighbour>) -> bool {
        self.list_at = Some(now + LIST_INTERVAL);
        let has_new_id = self.own_network_id != own_network_id;
        if has_new_id {
            // Everyone knows this peer under its old id, so all are newcomers again.
            self.listed.clear();
            self.own_network_id = own_network_id;
        }
        let others = neighbours
            .into_iter()
            .filter(|it| !it.network_id.is_empty() && it.network_id != self.own_network_id);
        let listed: BTreeMap<_, _> = others.map(|it| (it.network_id, it.name)).collect();
        let newcomers: Vec<String> =
            listed.keys().filter(|id| !self.listed.contains_key(*id)).cloned().collect();
        self.unheard.retain(|id| listed.contains_key(id));
        self.owed_answer.retain(|id| listed.contains_key(id));
        let has_changed = has_new_id || listed != self.listed;
        self.listed = listed;
        self.seek(now, newcomers);
        has_changed
    }

    pub fn list_again(&mut self) {
        self.list_at = Some(0);
    }

    /// Whether the device manager should be asked now.
    pub fn take_listing(&mut self, now: Millis) -> bool {
        let is_due = self.list_at.is_some_and(|at| at <= now);
        if is_due {
            self.list_at = Some(now + LIST_PATIENCE);
        }
        is_due
    }

    /// Asks everyone to speak again, after notifications may have been missed.
    pub fn seek_all(&mut self, now: Millis) {
        self.seek(now, self.listed.keys().cloned().collect());
    }

    /// Goes on seeking these, although a hello has come in their name.
    pub fn doubt(&mut self, network_ids: Vec<String>) {
        self.unheard.extend(network_ids);
    }

    fn seek(&mut self, now: Millis, network_ids: Vec<String>) {
        if !network_ids.is_empty() {
            self.unheard.extend(network_ids.iter().cloned());
            self.owed_answer.extend(network_ids);
            self.last_newcomer_at = now;
            self.seek_at = now;
            self.repeat_after = FIRST_REPEAT;
        }
    }

    pub fn neighbours(&self) -> &BTreeMap<String, Option<String>> {
        &self.listed
    }

    pub fn lists(&self, network_id: &str) -> bool {
        self.listed.contains_key(network_id)
    }

    /// Whether it is listed, or is this peer.
    pub fn reaches(&self, network_id: &str) -> bool {
        self.lists(network_id) || self.own_network_id == network_id
    }

    pub fn owe_hello(&mut self, network_id: &str) {
        if self.lists(network_id) {
            self.owed_answer.insert(network_id.to_owned());
        }
    }

    /// Whether it has said no hello since it was last listed or sought.
    pub fn has_not_heard(&self, network_id: &str) -> bool {
        self.unheard.contains(network_id)
    }

    /// Only a hello ends the search for a peer, since no other row says whether it is a hub.
    /// True if the peer is seeking this one.
    pub fn on_hello(&mut self, network_id: &str, seeking: &[String]) -> bool {
        self.unheard.remove(network_id);
        let seeks_us = seeking.contains(&self.own_network_id);
        if seeks_us {
            self.owe_hello(network_id);
        }
        seeks_us
    }

    /// Whether a board that seems to be gone may be about to speak under a new id.
    pub fn expects_newcomer(&self, now: Millis) -> bool {
        !self.unheard.is_empty() && now < self.last_newcomer_at + INTRODUCTION
    }

    pub fn seeking(&self) -> Vec<String> {
        self.unheard.iter().cloned().collect()
    }

    /// Those who should get a hello now.
    pub fn take_due(&mut self, now: Millis) -> BTreeMap<String, GreetingGroup> {
        let mut due = BTreeMap::new();
        for (index, network_id) in std::mem::take(&mut self.owed_answer).into_iter().enumerate() {
            let is_newcomer = self.has_not_heard(&network_id);
            let group = if is_newcomer {
                GreetingGroup::Newcomers(index % NEWCOMER_GROUPS)
            } else {
                GreetingGroup::Asking
            };
            due.insert(network_id, group);
        }
        if !self.unheard.is_empty() && now >= self.seek_at {
            for network_id in &self.unheard {
                due.entry(network_id.clone()).or_insert(GreetingGroup::Silent);
            }
            self.seek_at = now + self.repeat_after;
            self.repeat_after = (self.repeat_after * 4).min(HEARTBEAT);
        }
        due
    }

    /// Has the next search share a resting node's hello. A paired phone or television never answers.
    pub fn put_off_seeking(&mut self, at: Millis) {
        if self.repeat_after == HEARTBEAT {
            self.seek_at = at;
        }
    }

    pub fn next_wake(&self) -> Option<Millis> {
        if self.owed_answer.is_empty() { (!self.unheard.is_empty()).then_some(self.seek_at) } else { Some(0) }
    }
}

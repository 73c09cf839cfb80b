//! Who is owed a push, and what each has left unanswered. The platform's quota says whose turn it is.

use std::collections::{BTreeMap, VecDeque};

use crate::{Claim, Millis, Quota, roster::Roster};

const MOST_REMEMBERED: usize = 64;

#[derive(Debug)]
pub(crate) struct Budget {
    quota: Box<dyn Quota>,
    peers: BTreeMap<String, Account>,
    /// Set while a wanted push has not been considered, or has been put off.
    consider_at: Option<Millis>,
}

#[derive(Debug, Default)]
struct Account {
    /// The `rev` that is waiting to be pushed.
    wanted: Option<u64>,
    is_urgent: bool,
    has_verdict: bool,
    can_wait: bool,
    unanswered: VecDeque<Unanswered>,
    /// When it was first pushed to since it last answered.
    awaited_since: Option<Millis>,
    last_pushed_at: Millis,
}

/// A push that the peer has not acknowledged.
#[derive(Clone, Copy, Debug)]
struct Unanswered {
    rev: u64,
    at: Millis,
}

impl Account {
    fn record_push(&mut self, now: Millis) {
        self.awaited_since.get_or_insert(now);
        self.last_pushed_at = now;
        self.is_urgent = false;
        self.has_verdict = false;
        if self.unanswered.len() == MOST_REMEMBERED {
            self.unanswered.pop_front();
        }
        if let Some(rev) = self.wanted.take() {
            self.unanswered.push_back(Unanswered { rev, at: now });
        }
    }
}

impl Budget {
    pub fn new(quota: Box<dyn Quota>) -> Self {
        Self { quota, peers: BTreeMap::new(), consider_at: None }
    }

    /// Asks for a push. An urgent one is rare by construction and is never put off.
    pub fn want(&mut self, network_id: &str, rev: u64, is_urgent: bool) {
        if !self.peers.contains_key(network_id) {
            self.peers.insert(network_id.to_owned(), Account::default());
        }
        if let Some(account) = self.peers.get_mut(network_id) {
            account.wanted = Some(rev);
            account.is_urgent |= is_urgent;
            account.can_wait = false;
        }
        self.consider_at = Some(0);
    }

    /// The push that this peer is waiting for carries a verdict that it has not been sent before.
    pub fn add_verdict(&mut self, network_id: &str) {
        if let Some(account) = self.peers.get_mut(network_id) {
            account.has_verdict = true;
        }
    }

    /// Says whether the push that this peer is waiting for should give way to all others.
    pub fn set_can_wait(&mut self, network_id: &str, can_wait: bool) {
        if let Some(account) = self.peers.get_mut(network_id) {
            account.can_wait = can_wait;
        }
    }

    pub fn is_waiting(&self, network_id: &str) -> bool {
        self.peers.get(network_id).is_some_and(|account| account.wanted.is_some())
    }

    /// The peers to push to now, all in one `sync`.
    pub fn spend(&mut self, now: Millis, roster: &Roster) -> Vec<String> {
        if self.consider_at.take_if(|at| *at <= now).is_none() {
            return Vec::new();
        }
        let mut claims = Vec::new();
        for (network_id, account) in self.peers.iter().filter(|(_, account)| account.wanted.is_some()) {
            claims.push(Claim {
                network_id,
                unanswered: account.unanswered.len(),
                awaited_since: account.awaited_since,
                last_pushed_at: account.last_pushed_at,
                is_urgent: account.is_urgent,
                has_verdict: account.has_verdict,
                can_wait: account.can_wait,
                is_unheard: roster.has_not_heard(network_id),
            });
        }
        let grant = self.quota.grant(now, &claims);
        self.consider_at = grant.ask_again_at;
        for network_id in &grant.chosen {
            if let Some(account) = self.peers.get_mut(network_id) {
                account.record_push(now);
            }
        }
        grant.chosen
    }

    /// Undoes the last [`Self::spend`], whose push the platform did not take.
    pub fn refund(&mut self, network_ids: &[String]) {
        self.quota.refund();
        for network_id in network_ids {
            if let Some(account) = self.peers.get_mut(network_id) {
                let undone = account.unanswered.pop_back();
                account.wanted = account.wanted.or(undone.map(|push| push.rev));
            }
        }
        self.consider_at = Some(0);
    }

    pub fn on_push_ended(&mut self, now: Millis) {
        self.quota.on_push_ended(now);
        self.reconsider();
    }

    /// The peer has seen everything up to `rev`. Gives the round trip, where that push is known.
    pub fn on_answer(&mut self, now: Millis, network_id: &str, rev: u64) -> Option<Millis> {
        self.reconsider();
        let Account { unanswered, awaited_since, .. } = self.peers.get_mut(network_id)?;
        *awaited_since = None;
        let round_trip =
            unanswered.iter().find(|push| push.rev == rev).map(|push| now.saturating_sub(push.at));
        unanswered.retain(|push| push.rev > rev);
        round_trip
    }

    /// The peer's app has started or come back, so what it left unanswered says nothing.
    pub fn forgive(&mut self, network_id: &str) {
        self.on_answer(0, network_id, u64::MAX);
    }

    fn reconsider(&mut self) {
        self.consider_at = self.consider_at.map(|_| 0);
    }

    pub fn keep_only(&mut self, is_listed: impl Fn(&str) -> bool) {
        self.peers.retain(|network_id, _| is_listed(network_id));
    }

    pub fn next_wake(&self) -> Option<Millis> {
        self.consider_at
    }
}

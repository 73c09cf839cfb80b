//! Sharing the store's 32 unfinished syncs, so that silent peers cannot take them all.
//!
//! `syncComplete` says that some push ended, not which. So the number of places held is known, but
//! who holds them is judged by who answers: a lossy peer soon does, and one behind a cut does not.
//!
//! If one peer of a `sync` needs an exchange of metadata, all of them wait for the slowest. So the
//! doubtful peers, which are silent or have not spoken since they were listed, get a call of their own.

use std::collections::{BTreeMap, VecDeque};

use crate::{Millis, roster::Roster};

/// The platform gives up on a push after this long.
const PUSH_LIFETIME: Millis = 30_000;
/// A peer that answers nothing for this long is silent, and a push this old is stuck.
const PATIENCE: Millis = 2000;
/// While so few places are held, nobody needs a limit.
const FEW: usize = 4;
/// The places that recent pushes may take before repeats have to wait.
const RECENT_SHARE: usize = 12;
/// A new verdict may go beyond that share, which a chatty device can fill.
const VERDICT_SHARE: usize = RECENT_SHARE + FEW;
/// The rest are kept for the first push to a peer.
const REPEAT_CEILING: usize = 28;
/// Half of the store's places.
const SILENT_CEILING: usize = 16;
/// Silent peers share one push this often, which over a lifetime is 12 places.
const SILENT_TURN: Millis = 2500;
const RECONSIDER_EVERY: Millis = 250;
const MOST_REMEMBERED: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Budget {
    peers: BTreeMap<String, Account>,
    /// When each push that has not ended began, oldest first.
    unfinished: VecDeque<Millis>,
    /// Set while a wanted push has not been considered, or has been put off.
    consider_at: Option<Millis>,
    silent_turn_at: Millis,
    /// The doubtful peers were left for the next call, so a busy peer cannot keep them out.
    is_doubtful_next: bool,
}

#[derive(Debug, Default)]
struct Account {
    /// The `rev` that is waiting to be pushed.
    wanted: Option<u64>,
    is_urgent: bool,
    has_verdict: bool,
    unanswered: VecDeque<Unanswered>,
    /// When it was first pushed to since it last answered.
    awaited_since: Option<Millis>,
}

/// A push that the peer has not acknowledged.
#[derive(Clone, Copy, Debug)]
struct Unanswered {
    rev: u64,
    at: Millis,
}

/// How full the store's queue is.
#[derive(Clone, Copy)]
struct Load {
    held: usize,
    recent: usize,
    is_silent_turn: bool,
}

impl Account {
    fn is_silent(&self, now: Millis) -> bool {
        self.awaited_since.is_some_and(|at| now >= at + PATIENCE)
    }

    fn may_push(&self, now: Millis, Load { held, recent, is_silent_turn }: Load) -> bool {
        let own = self.unanswered.len();
        // The more a peer holds the sooner it is stopped, which leaves room for the next one.
        let has_share =
            recent < FEW || recent + own < RECENT_SHARE || (self.has_verdict && recent < VERDICT_SHARE);
        let may_repeat = held < REPEAT_CEILING && has_share;
        let has_room = if self.is_silent(now) { is_silent_turn } else { own == 0 || may_repeat };
        has_room || held < FEW || self.is_urgent
    }

    fn record_push(&mut self, now: Millis) {
        self.awaited_since.get_or_insert(now);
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
    /// Asks for a push. An urgent one is rare by construction and is never put off.
    pub fn want(&mut self, network_id: &str, rev: u64, is_urgent: bool) {
        if !self.peers.contains_key(network_id) {
            self.peers.insert(network_id.to_owned(), Account::default());
        }
        if let Some(account) = self.peers.get_mut(network_id) {
            account.wanted = Some(rev);
            account.is_urgent |= is_urgent;
        }
        self.consider_at = Some(0);
    }

    /// The push that this peer is waiting for carries a verdict that it has not been sent before.
    pub fn add_verdict(&mut self, network_id: &str) {
        if let Some(account) = self.peers.get_mut(network_id) {
            account.has_verdict = true;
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
        while self.unfinished.front().is_some_and(|at| now > at + PUSH_LIFETIME + PATIENCE) {
            self.unfinished.pop_front();
        }
        let held = self.unfinished.len();
        let recent = self.unfinished.iter().rev().take_while(|at| now < **at + PATIENCE).count();
        let is_silent_turn = now >= self.silent_turn_at && held < SILENT_CEILING;
        let load = Load { held, recent, is_silent_turn };
        let mut answering = Vec::new();
        let mut doubtful = Vec::new();
        for (network_id, account) in self.peers.iter_mut().filter(|(_, account)| account.wanted.is_some()) {
            if !account.may_push(now, load) {
                self.consider_at = Some(now + RECONSIDER_EVERY);
            } else if account.is_silent(now) || roster.has_not_heard(network_id) {
                doubtful.push((network_id, account));
            } else {
                answering.push((network_id, account));
            }
        }
        let has_both = !answering.is_empty() && !doubtful.is_empty();
        if has_both {
            self.consider_at = Some(0);
        }
        let takes_doubtful = answering.is_empty() || (has_both && self.is_doubtful_next);
        self.is_doubtful_next = has_both && !takes_doubtful;
        let mut chosen = Vec::new();
        for (network_id, account) in if takes_doubtful { doubtful } else { answering } {
            if account.is_silent(now) {
                self.silent_turn_at = now + SILENT_TURN;
            }
            account.record_push(now);
            chosen.push(network_id.clone());
        }
        if !chosen.is_empty() {
            self.unfinished.push_back(now);
        }
        chosen
    }

    /// Undoes the last [`Self::spend`], whose push the platform did not take.
    pub fn refund(&mut self, network_ids: &[String]) {
        self.unfinished.pop_back();
        for network_id in network_ids {
            if let Some(account) = self.peers.get_mut(network_id) {
                let undone = account.unanswered.pop_back();
                account.wanted = account.wanted.or(undone.map(|push| push.rev));
            }
        }
        self.consider_at = Some(0);
    }

    pub fn on_push_ended(&mut self, now: Millis) {
        // A stuck push ends only at its lifetime, so any other ending is of a recent one.
        if self.unfinished.front().is_some_and(|at| now + PATIENCE >= at + PUSH_LIFETIME) {
            self.unfinished.pop_front();
        } else {
            self.unfinished.pop_back();
        }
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

//! Sharing the KV store's 32 unfinished syncs, so that silent peers cannot take them all.
//!
//! `syncComplete` says that some push ended, not which. So the number of places held is known, but
//! who holds them is judged by who answers: a lossy peer soon does, and one behind a cut does not.
//!
//! If one peer of a `sync` needs an exchange of metadata, all of them wait for the slowest. So the
//! doubtful peers, which are silent or have not spoken since they were listed, get a call of their own.

use std::collections::VecDeque;

use harmony_link::{Claim, Grant, Millis, Quota, Terms};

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

#[derive(Debug, Default)]
pub struct StoreQuota {
    /// When each push that has not ended began, oldest first.
    unfinished: VecDeque<Millis>,
    silent_turn_at: Millis,
    /// The doubtful peers were left for the next call, so a busy peer cannot keep them out.
    is_doubtful_next: bool,
}

/// How full the store's queue is.
#[derive(Clone, Copy)]
struct Load {
    held: usize,
    recent: usize,
    is_silent_turn: bool,
}

fn is_silent(claim: &Claim, now: Millis) -> bool {
    claim.awaited_since.is_some_and(|at| now >= at + PATIENCE)
}

fn may_push(claim: &Claim, now: Millis, Load { held, recent, is_silent_turn }: Load) -> bool {
    if claim.can_wait && held >= SILENT_CEILING {
        return false;
    }
    let own = claim.unanswered;
    // The more a peer holds the sooner it is stopped, which leaves room for the next one.
    let has_share =
        recent < FEW || recent + own < RECENT_SHARE || (claim.has_verdict && recent < VERDICT_SHARE);
    let may_repeat = held < REPEAT_CEILING && has_share;
    let has_room = if is_silent(claim, now) { is_silent_turn } else { own == 0 || may_repeat };
    has_room || held < FEW || claim.is_urgent
}

impl StoreQuota {
    /// The terms of OpenHarmony's store, in which every paired board can write.
    pub fn terms() -> Terms {
        Terms { quota: Box::new(Self::default()), admits_strangers: true }
    }

    fn load(&mut self, now: Millis) -> Load {
        while self.unfinished.front().is_some_and(|at| now > at + PUSH_LIFETIME + PATIENCE) {
            self.unfinished.pop_front();
        }
        let held = self.unfinished.len();
        let recent = self.unfinished.iter().rev().take_while(|at| now < **at + PATIENCE).count();
        Load { held, recent, is_silent_turn: now >= self.silent_turn_at && held < SILENT_CEILING }
    }
}

impl Quota for StoreQuota {
    fn grant(&mut self, now: Millis, claims: &[Claim]) -> Grant {
        let load = self.load(now);
        let mut grant = Grant::default();
        let mut answering = Vec::new();
        let mut doubtful = Vec::new();
        for claim in claims {
            if !may_push(claim, now, load) {
                grant.ask_again_at = Some(now + RECONSIDER_EVERY);
            } else if is_silent(claim, now) || claim.is_unheard {
                doubtful.push(claim);
            } else {
                answering.push(claim);
            }
        }
        let has_both = !answering.is_empty() && !doubtful.is_empty();
        if has_both {
            grant.ask_again_at = Some(0);
        }
        let takes_doubtful = answering.is_empty() || (has_both && self.is_doubtful_next);
        self.is_doubtful_next = has_both && !takes_doubtful;
        for claim in if takes_doubtful { doubtful } else { answering } {
            if is_silent(claim, now) {
                self.silent_turn_at = now + SILENT_TURN;
            }
            grant.chosen.push(claim.network_id.to_owned());
        }
        if !grant.chosen.is_empty() {
            self.unfinished.push_back(now);
        }
        grant
    }

    fn refund(&mut self) {
        self.unfinished.pop_back();
    }

    fn on_push_ended(&mut self, now: Millis) {
        // A stuck push ends only at its lifetime, so any other ending is of a recent one.
        if self.unfinished.front().is_some_and(|at| now + PATIENCE >= at + PUSH_LIFETIME) {
            self.unfinished.pop_front();
        } else {
            self.unfinished.pop_back();
        }
    }
}

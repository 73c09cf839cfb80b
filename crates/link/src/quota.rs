//! How many pushes a platform can bear. The link says who is owed one, and the platform's quota chooses.

use std::fmt::Debug;

use crate::Millis;

/// A peer that is owed a push.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    pub network_id: &'a str,
    /// How many earlier pushes it has not acknowledged.
    pub unanswered: usize,
    /// When it was first pushed to since it last answered.
    pub awaited_since: Option<Millis>,
    pub last_pushed_at: Millis,
    /// Such pushes are rare by construction, and should never be put off.
    pub is_urgent: bool,
    /// The push carries a verdict that this peer has not been sent before.
    pub has_verdict: bool,
    /// The push only asks whether the peer is there, or lets it rest.
    pub can_wait: bool,
    /// It has said no hello since it was listed.
    pub is_unheard: bool,
}

#[derive(Debug, Default)]
pub struct Grant {
    /// The network ids that share one push now.
    pub chosen: Vec<String>,
    /// When to ask about those that were put off. An answer or an ended push brings that forward.
    pub ask_again_at: Option<Millis>,
}

pub trait Quota: Debug + Send {
    fn grant(&mut self, now: Millis, claims: &[Claim]) -> Grant;

    /// The platform did not take the last push that was granted.
    fn refund(&mut self) {}

    fn on_push_ended(&mut self, _now: Millis) {}
}

#[derive(Debug)]
pub struct Unlimited;

impl Quota for Unlimited {
    fn grant(&mut self, _: Millis, claims: &[Claim]) -> Grant {
        Grant { chosen: claims.iter().map(|claim| claim.network_id.to_owned()).collect(), ask_again_at: None }
    }
}

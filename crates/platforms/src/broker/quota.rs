//! A broker has no limit of its own, but queues what a stopped peer does not read. This keeps that queue short.

use harmony_link::{Claim, Grant, Millis, Quota};

const MOST_UNANSWERED: usize = 8;
/// Between further pushes to a peer that has left that many unanswered.
const PAUSE: Millis = 100;

#[derive(Debug)]
pub(super) struct BrokerQuota;

impl Quota for BrokerQuota {
    fn grant(&mut self, now: Millis, claims: &[Claim]) -> Grant {
        let mut grant = Grant::default();
        for claim in claims {
            let turn_at = claim.last_pushed_at + PAUSE;
            if claim.unanswered < MOST_UNANSWERED || claim.is_urgent || claim.has_verdict || now >= turn_at {
                grant.chosen.push(claim.network_id.to_owned());
            } else {
                grant.ask_again_at = grant.ask_again_at.into_iter().chain([turn_at]).min();
            }
        }
        grant
    }
}

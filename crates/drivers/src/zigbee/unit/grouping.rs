//! A [`Unit`] that is a group, or one of a group's members.

use harmony_home::State;
use harmony_link::{JobEnd, Millis};

use super::Unit;
use crate::zigbee::{
    description::Members,
    errand::{Errand, joint_state},
};

impl Unit {
    /// The node gives a device one task at a time, but does not know that a group's is its members' too.
    pub fn take(&mut self, now: Millis, errand: Errand) {
        match &self.task {
            // The node has ended the one before.
            Some(running) if running.is_own() && errand.is_own() => {}
            Some(running) if self.description.runs_motor(&errand.command) => {
                running.under_way(None);
                self.confirmer.abandon();
                let cause = "a later command took over";
                self.end(JobEnd::MayStillRun(cause.to_owned()));
            }
            Some(_) => return self.waiting.push_back(errand),
            None => {}
        }
        self.start(now, errand);
    }

    pub fn is_run_by_members(&self) -> bool {
        matches!(self.description.members, Members::Known(_))
    }

    /// Its state, and when it last said any of it.
    pub fn last_word(&self) -> (State, Option<i64>) {
        (self.state(), self.heard_at)
    }

    pub fn follow_members(&mut self, now: Millis, words: &[(State, Option<i64>)]) {
        let state = joint_state(&self.description.device, words.iter().map(|(state, _)| state));
        let heard_at = words.iter().filter_map(|(_, at)| *at).max();
        if state == self.known && heard_at == self.heard_at {
            return;
        }
        self.known = state.clone();
        self.heard_at = heard_at;
        if heard_at == Some(now as i64) { self.tell_heard(now, &state) } else { self.tell_recalled(now) }
    }

    /// The members to read, once, after a command that only the group's frame carried.
    pub fn take_members_to_read(&mut self) -> Vec<String> {
        std::mem::take(&mut self.members_to_read)
    }

    /// What zigbee2mqtt shows of a group confirms nothing while its members could say otherwise.
    pub(super) fn doubted(&mut self, end: JobEnd) -> JobEnd {
        let Members::Unclear(ids) = &self.description.members else { return end };
        self.members_to_read = ids.clone();
        match end {
            JobEnd::Done(_) | JobEnd::DoneSaysGateway(_) | JobEnd::Unconfirmed(_) | JobEnd::MayStillRun(_) => JobEnd::MayStillRun(
                "only its members can confirm it, and not all are known to be of its kind, so command the members"
                    .to_owned(),
            ),
            other => other,
        }
    }
}

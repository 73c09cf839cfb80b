//! A command that a driver has, and the verdict that each way of ending earns it.

use std::sync::Arc;

use harmony_home::{Device, State};

use super::{JobEnd, SessionId};
use crate::{
    Millis,
    rows::{Ending, Status, UnderWay, Verdict, previous_of},
};

/// A driver gives up a little before the deadline, so that its word arrives in time.
const LAST_MOMENTS: Millis = 250;

#[derive(Debug)]
pub(super) struct Running {
    pub session: SessionId,
    pub seq: u64,
    pub device: Arc<Device>,
    /// The fields that the command decides, as they were when it started.
    pub before: State,
    /// The same fields, as it should leave them.
    pub goal: State,
    pub deadline: Millis,
    pub give_up_at: Millis,
    pub is_query: bool,
    pub is_motion: bool,
    /// The device has itself said that it is moving for this command.
    pub has_moved: bool,
    /// When it last did, if that was a motion and nothing has since spoken against it.
    pub under_way_at: Option<Millis>,
}

impl Running {
    /// For any end but a `Done`. `status` is the device's, if it is still hosted.
    pub fn unconfirmed(self, now: Millis, end: JobEnd, status: Option<&Status>) -> Verdict {
        let seq = self.seq;
        let is_out_of_time = now + LAST_MOMENTS >= self.deadline;
        let is_under_way = self.under_way_at.is_some_and(|at| now < at + UnderWay::LASTS);
        let status = status.filter(|status| is_under_way && is_out_of_time && status.available);
        match (end, status) {
            (JobEnd::Unconfirmed(_) | JobEnd::MayStillRun(_), Some(status)) => {
                Verdict::in_progress(seq, status.clone(), previous_of(self.before, &status.state))
            }
            (JobEnd::Unconfirmed(cause), _) => Verdict::with_cause(seq, Ending::Unknown, &cause),
            (JobEnd::MayStillRun(cause), _) => Verdict::may_still_run(seq, &cause),
            // What has moved cannot be said not to have run.
            (JobEnd::Failed(cause) | JobEnd::Unreachable(cause), _) if self.has_moved => {
                Verdict::with_cause(seq, Ending::Unknown, &cause)
            }
            (JobEnd::Failed(cause), _) => Verdict::with_cause(seq, Ending::Refused, &cause),
            (JobEnd::Unreachable(cause), _) => Verdict::with_cause(seq, Ending::Offline, &cause),
            (JobEnd::Late, _) if !self.has_moved => Verdict::new(seq, Ending::Expired),
            _ => Verdict::with_cause(seq, Ending::Unknown, "its driver's answer made no sense"),
        }
    }

    /// Whether `new` is further from the goal than `old` in any field.
    pub fn goes_back(&self, old: &State, new: &State) -> bool {
        self.goal.iter().any(|(field, goal)| {
            let (Some(old), Some(new)) = (old.get(field), new.get(field)) else { return false };
            match (goal.as_f64(), old.as_f64(), new.as_f64()) {
                (Some(goal), Some(old), Some(new)) => (new - goal).abs() > (old - goal).abs(),
                _ => old == goal && new != goal,
            }
        })
    }

    /// A gateway may hold a command until the device is seen to move.
    pub fn interrupted(&self) -> Verdict {
        let may_be_held = self.device.is_behind_gateway && !self.has_moved && !self.is_query;
        Verdict::interrupted(self.seq, may_be_held)
    }
}

//! A command that a driver has, and the verdict that each way of ending earns it.

use std::sync::Arc;

use harmony_home::{Device, State};

use super::{JobEnd, SessionId};
use crate::{
    Millis,
    rows::{Ending, Status, Verdict, previous_of},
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
    pub deadline: Millis,
    pub give_up_at: Millis,
    pub is_query: bool,
    pub is_motion: bool,
    /// The device has itself said that it is moving for this command.
    pub has_moved: bool,
    /// That was a motion, and the driver has not taken it back.
    pub is_under_way: bool,
}

impl Running {
    /// For any end but a `Done`. `status` is the device's, if it is still hosted.
    pub fn unconfirmed(self, now: Millis, end: JobEnd, status: Option<&Status>) -> Verdict {
        let seq = self.seq;
        let is_out_of_time = now + LAST_MOMENTS >= self.deadline;
        let status = status.filter(|status| self.is_under_way && is_out_of_time && status.available);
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

    /// A gateway may hold a command until the device is seen to move.
    pub fn interrupted(&self) -> Verdict {
        let may_be_held = self.device.is_behind_gateway && !self.has_moved && !self.is_query;
        Verdict::interrupted(self.seq, may_be_held)
    }
}

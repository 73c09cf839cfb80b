//! What a node asks of whatever carries a command to the device itself, and the devices that need
//! nothing more. The drivers of real devices are in `harmony-drivers`.

mod virtual_devices;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use harmony_home::State;
pub use virtual_devices::VirtualDevices;

use crate::{Clock, Inbox, Interrupters, Job, JobEnd, link::Input};

pub trait Driver: Send + Sync + 'static {
    /// Starts the task without waiting. A device has one task at a time, unless that one has called
    /// [`Task::yield_to`].
    fn run(&self, task: Task);
}

/// A job in a driver's hands. Dropping it unended tells the hub that its fate is unknown.
#[derive(Debug)]
pub struct Task {
    pub job: Job,
    clock: Clock,
    inbox: Inbox,
    has_ended: AtomicBool,
}

impl Task {
    pub(crate) fn new(job: Job, clock: Clock, inbox: Inbox) -> Self {
        Self { job, clock, inbox, has_ended: AtomicBool::new(false) }
    }

    /// The last check of "never late": make it immediately before touching the device, and end
    /// the task as [`JobEnd::Late`] if it fails.
    pub fn is_in_time(&self) -> bool {
        !self.inbox.0.is_closed() && self.clock.now() < self.job.deadline
    }

    pub fn time_left(&self) -> Duration {
        Duration::from_millis(self.job.deadline.saturating_sub(self.clock.now()))
    }

    /// Says that the device has been given this command. From now on the driver may be handed one of
    /// `interrupters` for the same device. The node then ends this task itself, and ignores the rest of
    /// what it says.
    pub fn yield_to(&self, interrupters: Interrupters) {
        let _ = self.inbox.0.send(Input::Yielded(self.job.id, interrupters));
    }

    /// The device itself says that it is moving for this command, and is now at `state`. If the time
    /// runs out first, the caller is told so. That holds if the task is then ended as unconfirmed, in
    /// its last 250 ms or later.
    pub fn under_way(&self, state: State) {
        let _ = self.inbox.0.send(Input::UnderWay(self.job.id, state));
    }

    /// Takes back [`Self::under_way`], for a device that has jammed or turned back.
    pub fn no_longer_under_way(&self) {
        let _ = self.inbox.0.send(Input::NoLongerUnderWay(self.job.id));
    }

    /// Only the first ending counts.
    pub fn end(&self, end: JobEnd) {
        if !self.has_ended.swap(true, Ordering::Relaxed) {
            let _ = self.inbox.0.send(Input::Finished(self.job.id, end));
        }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if !*self.has_ended.get_mut() {
            self.end(JobEnd::in_doubt(&self.job.device, "its driver stopped"));
        }
    }
}

//! What passes between a node and a driver.

use std::sync::Arc;

use harmony_home::{Command, Device, State};

use crate::Millis;

pub type JobId = u64;

/// A command whose turn has come.
#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub device: Arc<Device>,
    pub command: Command,
    /// The state that the command should leave.
    pub target: State,
    /// On the node's clock. A driver that cannot start before this ends the job as late.
    pub deadline: Millis,
}

impl Job {
    /// The fields of the target that this command decides. The rest may change while it runs.
    pub fn changes(&self) -> State {
        let decided = self.target.iter().filter(|(field, _)| self.device.decides(&self.command, field));
        decided.map(|(field, value)| (field.clone(), value.clone())).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum JobEnd {
    /// With the fields of the state that the device reported.
    Done(State),
    /// A gateway says that it was done, with these fields, and the device cannot be asked.
    DoneSaysGateway(State),
    /// The device said no, or failed.
    Failed(String),
    /// Nothing was sent, because the device cannot be reached.
    Unreachable(String),
    /// Nothing was sent, because the deadline had passed.
    Late,
    /// It was sent, and nothing says whether it ran. It will not start now.
    Unconfirmed(String),
    /// It was sent, and something that we do not control may still hold it.
    MayStillRun(String),
}

impl JobEnd {
    /// The end of a job that a driver took and said no more about.
    pub(crate) fn in_doubt(device: &Device, cause: &str) -> Self {
        if device.is_behind_gateway {
            Self::MayStillRun(cause.to_owned())
        } else {
            Self::Unconfirmed(cause.to_owned())
        }
    }
}

/// The later commands that may take a device from the one that it has been given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interrupters {
    Stop,
    /// Also any of [`Device::is_motion`] that decides a field which the running one decides.
    AnyMotion,
}

/// What a driver says of a device outside any command.
#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    /// Some or all of its state, as the device has just given it.
    Fresh(State),
    /// A state that a gateway remembered, with the age of the reading if the gateway knows it.
    Recalled {
        state: State,
        age_ms: Option<Millis>,
    },
    /// These fields no longer have a known value.
    Withdrawn(Vec<String>),
    Unreachable {
        cause: Option<String>,
    },
}

impl From<Option<State>> for Report {
    fn from(state: Option<State>) -> Self {
        state.map_or(Self::Unreachable { cause: None }, Self::Fresh)
    }
}

//! Runs that a later command has interrupted. If that command fails, where they end is still news.

use std::{collections::HashMap, sync::Arc};

use harmony_home::State;

use crate::{app_driver::AppJob, handlers::RunId};

struct Interrupted {
    run: RunId,
    job: Arc<AppJob>,
    /// `None` once it has failed without moving the device.
    successor: Option<RunId>,
    final_state: Option<State>,
}

/// At most one for each device.
#[derive(Default)]
pub(crate) struct InterruptedRuns(HashMap<String, Interrupted>);

impl InterruptedRuns {
    pub fn add(&mut self, device_id: &str, run: RunId, job: Arc<AppJob>, successor: RunId) {
        let interrupted = Interrupted { run, job, successor: Some(successor), final_state: None };
        self.0.insert(device_id.to_owned(), interrupted);
    }

    pub fn on_motion_begun(&mut self, device_id: &str, run: RunId) {
        if let Some(interrupted) = self.0.get_mut(device_id) {
            interrupted.successor = Some(run);
        }
    }

    /// Gives a state that is now to be reported, as does [`Self::on_returned`].
    pub fn on_motion_ended(&mut self, device_id: &str, has_run: bool) -> Option<(Arc<AppJob>, State)> {
        if has_run {
            self.0.remove(device_id);
        }
        self.0.get_mut(device_id)?.successor = None;
        self.take_due(device_id)
    }

    pub fn on_returned(&mut self, run: RunId, state: State) -> Option<(Arc<AppJob>, State)> {
        let (device_id, interrupted) = self.0.iter_mut().find(|(_, interrupted)| interrupted.run == run)?;
        interrupted.final_state = Some(state);
        let device_id = device_id.clone();
        self.take_due(&device_id)
    }

    fn take_due(&mut self, device_id: &str) -> Option<(Arc<AppJob>, State)> {
        self.0.get(device_id).filter(|it| it.successor.is_none() && it.final_state.is_some())?;
        let Interrupted { job, final_state, .. } = self.0.remove(device_id)?;
        Some((job, final_state?))
    }
}

//! While an edit of the home file changes some devices, earlier commands to them finish and later ones wait in line.

use std::{collections::HashMap, sync::Arc};

use harmony_home::{Catalog, Code, Command, Device, Failure};
use harmony_link::{Millis, Outcome};

use super::{
    CallId, Dispatcher, StepId,
    open_call::{OpenCall, Stage},
};

#[derive(Default)]
pub(super) struct Pause {
    /// For each paused device, the last call whose steps may still leave.
    last_to_leave: HashMap<String, CallId>,
    /// The devices may be changing now, so nothing at all leaves for them.
    is_sealed: bool,
}

impl Pause {
    pub fn holds_back(&self, device_id: &str, step: StepId) -> bool {
        self.last_to_leave.get(device_id).is_some_and(|last| self.is_sealed || step.call > *last)
    }

    /// A `stop` must not wait for the motion that it is to end. To keep the order, nor does what is before it.
    pub fn let_stops_through(&mut self, id: CallId, call: &OpenCall) {
        if self.last_to_leave.is_empty() {
            return;
        }
        for (device, command) in call.steps.iter().filter_map(|step| step.checked.as_ref().ok()) {
            if let Some(last) = self.last_to_leave.get_mut(&device.id).filter(|_| command.action == "stop") {
                *last = id;
            }
        }
    }

    fn awaits(&self, id: CallId, call: &OpenCall) -> bool {
        call.steps.iter().zip(&call.stages).any(|(step, stage)| match stage {
            Stage::Sent => self.last_to_leave.contains_key(&step.device_id),
            Stage::Unsent if !call.is_held() => {
                self.last_to_leave.get(&step.device_id).is_some_and(|last| id <= *last)
            }
            _ => false,
        })
    }
}

impl Dispatcher {
    /// Keeps the steps of later calls to these devices in line. They still go stale, as any that waits does.
    pub(crate) fn pause(&mut self, device_ids: impl IntoIterator<Item = String>) {
        let last_to_leave = device_ids.into_iter().map(|id| (id, self.last_call)).collect();
        self.pause = Pause { last_to_leave, is_sealed: false };
    }

    /// Whether every earlier step to a paused device has ended. One that waits for a person does not count.
    pub(crate) fn is_drained(&self) -> bool {
        !self.calls.iter().any(|(id, call)| self.pause.awaits(*id, call))
    }

    pub(crate) fn seal(&mut self) {
        self.pause.is_sealed = true;
    }

    /// Sends what has waited, where it is still what its caller was allowed.
    pub(crate) fn resume(&mut self, now: Millis, catalog: &Catalog) {
        let mut paused: Vec<String> = std::mem::take(&mut self.pause).last_to_leave.into_keys().collect();
        paused.retain(|device_id| self.lines.contains_key(device_id));
        paused.sort();
        for device_id in &paused {
            for step in self.steps_in_line(device_id) {
                if let Err(failure) = self.redescribe(step, catalog.get(device_id)) {
                    self.end_step(now, step, Outcome::Refused(failure));
                }
            }
            self.send_due(now, device_id);
        }
    }

    fn redescribe(&mut self, step: StepId, described: Option<&Arc<Device>>) -> Result<(), Failure> {
        let Some(call) = self.calls.get_mut(&step.call) else { return Ok(()) };
        let Ok((device, command)) = &mut call.steps[step.index].checked else { return Ok(()) };
        let id = &device.id;
        let Some(described) = described else {
            let error = format!("{id} has just been taken out of the home, so this command was not sent.");
            return Err(Failure::new(Code::UnknownDevice, error).with_candidates(Vec::new()));
        };
        if needs_more_consent(device, described, command) {
            let error = format!(
                "The home file has just changed what {id} is, so this command was not sent. Send it again if it is still wanted."
            );
            return Err(Failure::new(Code::Busy, error));
        }
        *device = described.clone();
        Ok(())
    }
}

fn needs_more_consent(was: &Device, is: &Device, command: &Command) -> bool {
    was.kind != is.kind
        || was.is_virtual != is.is_virtual
        || (is.needs_approval(command) && !was.needs_approval(command))
        || (is.needs_owner(command) && !was.needs_owner(command))
}

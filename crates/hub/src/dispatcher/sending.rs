//! Each device's line of unsent steps, in the order they were accepted, and what may leave it.

use std::collections::BTreeSet;

use harmony_home::{Code, Failure};
use harmony_link::{Millis, Outcome, Safeguard};

use super::{
    Dispatcher, Effect, StepId,
    open_call::{Phase, Stage},
};

#[derive(Default)]
pub(super) struct Line {
    steps: BTreeSet<StepId>,
    /// The latest step that need not wait for a wave. To keep the order, nor do those before it.
    released: Option<StepId>,
}

pub(super) fn waited_too_long() -> Outcome {
    let error = "The hub was held up, so this command was not sent. Send it again if it is still wanted.";
    Outcome::Refused(Failure::new(Code::Busy, error))
}

impl Dispatcher {
    pub(super) fn join_line(&mut self, device_id: &str, step: StepId) {
        self.lines.entry(device_id.to_owned()).or_default().steps.insert(step);
    }

    pub(super) fn leave_line(&mut self, device_id: &str, step: StepId) {
        if let Some(line) = self.lines.get_mut(device_id) {
            line.steps.remove(&step);
            if line.steps.is_empty() {
                self.lines.remove(device_id);
            }
        }
    }

    pub(super) fn steps_in_line(&self, device_id: &str) -> Vec<StepId> {
        self.lines.get(device_id).map(|line| line.steps.iter().copied().collect()).unwrap_or_default()
    }

    pub(super) fn devices_of(&self, steps: &[StepId]) -> Vec<String> {
        steps.iter().map(|step| self.calls[&step.call].steps[step.index].device_id.clone()).collect()
    }

    /// Sends these steps, or has them go as soon as what is before them has.
    pub(super) fn release(&mut self, now: Millis, steps: &[StepId]) {
        let devices = self.devices_of(steps);
        for (step, device_id) in steps.iter().zip(&devices) {
            if let Some(line) = self.lines.get_mut(device_id) {
                line.released = line.released.max(Some(*step));
            }
        }
        for device_id in &devices {
            self.send_due(now, device_id);
        }
    }

    /// Sends all that may go to this device now.
    pub(super) fn send_due(&mut self, now: Millis, device_id: &str) {
        while let Some(step) = self.next_due(device_id) {
            let Some(call) = self.calls.get_mut(&step.call) else { return };
            if now >= call.send_by && !self.safeguards.lacks(Safeguard::Staleness) {
                self.end_step(now, step, waited_too_long());
                continue;
            }
            call.stages[step.index] = Stage::Sent;
            let mut request = call.request(step.index);
            request.is_behind_gateway &= !self.safeguards.lacks(Safeguard::GatewayDoubt);
            self.load_of(step.call).waves.on_sent(step);
            self.leave_line(device_id, step);
            if !request.command.is_query() && !self.safeguards.lacks(Safeguard::Supersede) {
                self.supersede_before(now, device_id, step);
            }
            self.effects.push(Effect::Send(step, request));
        }
    }

    /// A step may pass those that wait for a person, who can take a minute. It may not pass one
    /// that waits for the disk, which is about to go.
    fn next_due(&self, device_id: &str) -> Option<StepId> {
        let line = self.lines.get(device_id)?;
        for step in line.steps.range(..=line.released?) {
            match self.calls[&step.call].phase {
                _ if self.pause.holds_back(device_id, *step) => return None,
                Phase::Queued { .. } | Phase::Running => return Some(*step),
                Phase::StoringKey { .. } if !self.safeguards.lacks(Safeguard::PlaceInLine) => return None,
                _ => {}
            }
        }
        None
    }

    /// The steps that `later` has passed would now be out of order, so they never run.
    fn supersede_before(&mut self, now: Millis, device_id: &str, later: StepId) {
        let Some(line) = self.lines.get(device_id) else { return };
        let passed: Vec<StepId> =
            line.steps.range(..later).copied().filter(|it| self.calls[&it.call].is_held()).collect();
        for step in passed {
            let error = format!(
                "{device_id} was given a later command while this one waited for a person, so this one did not run. Do not repeat it unless they ask for it."
            );
            self.end_step(now, step, Outcome::Refused(Failure::new(Code::Superseded, error)));
        }
    }
}

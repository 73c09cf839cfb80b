//! A caller's groups and scenes leave in waves, so that another's command never queues behind
//! thousands, and no step's timeout is spent waiting for room on its board.

use std::collections::BTreeSet;

use harmony_link::Millis;

use super::{CallId, Dispatcher, StepId, open_call::Phase};

const WAVE: usize = 256;
/// After this a wave's unanswered steps stop holding the next one back.
const WAVE_PATIENCE: Millis = 100;
/// Leaves others room in a board's window, even if all of them are slow and on one board.
const MOST_OUT: usize = 3 * WAVE;

#[derive(Default)]
pub(super) struct Waves {
    waiting: BTreeSet<StepId>,
    /// Let go, and not ended.
    out: BTreeSet<StepId>,
    /// Those of `out` that belong to the present wave.
    wave: BTreeSet<StepId>,
    wave_ends: Millis,
}

impl Waves {
    pub fn add(&mut self, steps: impl Iterator<Item = StepId>) {
        self.waiting.extend(steps);
    }

    /// A later command to its device may take a step along before its wave has come.
    pub fn on_sent(&mut self, step: StepId) {
        if self.waiting.remove(&step) {
            self.out.insert(step);
        }
    }

    pub fn on_ended(&mut self, step: StepId) {
        self.waiting.remove(&step);
        self.out.remove(&step);
        self.wave.remove(&step);
    }

    pub fn next_wake(&self) -> Option<Millis> {
        (!self.waiting.is_empty()).then_some(self.wave_ends)
    }

    /// False if the present wave still has time.
    fn begin_next(&mut self, now: Millis) -> bool {
        if now < self.wave_ends {
            return false;
        }
        self.wave.clear();
        self.wave_ends = now + WAVE_PATIENCE;
        true
    }

    fn let_go(&mut self) -> Vec<StepId> {
        let mut steps = Vec::new();
        while self.wave.len() < WAVE
            && self.out.len() < MOST_OUT
            && let Some(step) = self.waiting.pop_first()
        {
            self.wave.insert(step);
            self.out.insert(step);
            steps.push(step);
        }
        steps
    }

    fn waiting_calls(&self) -> Vec<CallId> {
        let mut calls = Vec::new();
        let mut from = StepId { call: 0, index: 0 };
        while let Some(step) = self.waiting.range(from..).next() {
            calls.push(step.call);
            from.call = step.call + 1;
        }
        calls
    }
}

impl Dispatcher {
    /// The steps that wait for no wave, because something is moving: at most a wave's worth.
    pub(super) fn stops_among(&self, steps: &[StepId]) -> Vec<StepId> {
        let is_stop = |step: &StepId| {
            let checked = &self.calls[&step.call].steps[step.index].checked;
            checked.as_ref().is_ok_and(|(_, command)| command.action == "stop")
        };
        steps.iter().copied().filter(is_stop).take(WAVE).collect()
    }

    /// Sends as many of this caller's waiting steps as there is room for.
    pub(super) fn send_wave(&mut self, now: Millis, caller: &str) {
        let Some(load) = self.loads.get_mut(caller).filter(|load| !load.waves.waiting.is_empty()) else {
            return;
        };
        let is_new_wave = load.waves.begin_next(now);
        let steps = load.waves.let_go();
        if is_new_wave {
            for id in load.waves.waiting_calls() {
                self.keep_fresh(now, id);
            }
        }
        self.release(now, &steps);
    }

    /// Waiting for a wave does not make a step stale, as the hub's standing still does.
    fn keep_fresh(&mut self, now: Millis, id: CallId) {
        let Some(call) = self.calls.get_mut(&id).filter(|call| now < call.send_by) else { return };
        call.send_by = now + super::SEND_WITHIN;
        let until = call.send_by;
        self.enter(id, Phase::Queued { until });
    }

    pub(super) fn send_due_waves(&mut self, now: Millis) {
        let due = self.loads.iter().filter(|(_, load)| load.waves.next_wake().is_some_and(|at| at <= now));
        for caller in due.map(|(caller, _)| caller.clone()).collect::<Vec<_>>() {
            self.send_wave(now, &caller);
        }
    }
}

//! How a schedule's callers behave: which commands form scenes, wait for a person or carry keys.

use std::time::Duration;

use fastrand::Rng;
use harmony_sim::{Fault, Place};

use super::{Step, pick, span};
use crate::{Action, Intervention, Mishap, Moment, Order, ms};

/// What a curtain is asked.
const ACTIONS: [Action; 6] =
    [Action::Set, Action::Set, Action::Set, Action::Set, Action::Stop, Action::Query];

/// Each is the chance that a call or a step is of that sort.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Habits {
    pub scenes: f64,
    pub approvals: f64,
    pub keys: f64,
}

impl Habits {
    pub fn random(rng: &mut Rng) -> Self {
        Self {
            scenes: pick(rng, &[0.0, 0.5, 1.0]),
            approvals: pick(rng, &[0.0, 0.02, 0.1, 0.4]),
            keys: pick(rng, &[0.0, 0.0, 0.1, 0.6]),
        }
    }

    /// Takes single commands in order of time, and gives the calls that they become, with what follows each.
    pub fn apply(self, rng: &mut Rng, plain: Vec<(Duration, Step)>) -> Vec<(Duration, Step)> {
        let mut steps = Vec::new();
        for (at, step) in self.gather_scenes(rng, plain) {
            let Step::Call { number, hub, mut order } = step else {
                steps.push((at, step));
                continue;
            };
            for step in &mut order.steps {
                step.needs_approval = rng.f64() < self.approvals;
                step.action = pick(rng, &ACTIONS);
            }
            order.key = (rng.f64() < self.keys).then_some(number as u64);
            add_call(rng, &mut steps, at, number, hub, &order);
            if order.key.is_some() {
                add_repeats(rng, &mut steps, at, number, hub, &order);
            }
        }
        steps.sort_by_key(|(at, _)| *at);
        steps
    }

    fn gather_scenes(self, rng: &mut Rng, plain: Vec<(Duration, Step)>) -> Vec<(Duration, Step)> {
        let mut steps: Vec<(Duration, Step)> = Vec::new();
        for (at, step) in plain {
            if let (
                Some((scene_at, Step::Call { hub: scene_hub, order: scene, .. })),
                Step::Call { hub, order, .. },
            ) = (steps.last_mut(), &step)
                && *scene_at == at
                && scene_hub == hub
                && rng.f64() < self.scenes
            {
                scene.steps.extend(&order.steps);
            } else {
                steps.push((at, step));
            }
        }
        steps
    }
}

/// A person answers at once, slowly, too late or never, and the caller may go away, or the hub
/// be suspended, first.
fn add_call(
    rng: &mut Rng,
    steps: &mut Vec<(Duration, Step)>,
    at: Duration,
    number: usize,
    hub: Place,
    order: &Order,
) {
    steps.push((at, Step::Call { number, hub, order: order.clone() }));
    let may_wait = order.key.is_some() || order.steps.iter().any(|step| step.needs_approval);
    if may_wait && rng.u16(..400) == 0 {
        let lasts = ms(pick(rng, &[5000, 15_000, 90_000]));
        let from = at + span(rng, ms(20));
        steps.push((from, Step::Inject(hub, Fault::Suspend(lasts).into())));
        steps.push((from + lasts, Step::Inject(hub, Fault::Heal.into())));
    }
    for (index, _) in order.steps.iter().enumerate().filter(|(_, step)| step.needs_approval) {
        let longest = ms(pick(rng, &[100, 2000, 20_000, 80_000]));
        let intervention = match rng.u8(..16) {
            0 => continue,
            1 => Intervention::Withdraw,
            2 => Intervention::Cancel,
            choice => Intervention::Answer { index, approves: choice > 5 },
        };
        steps.push((at + span(rng, longest), Step::Intervene { number, intervention }));
    }
}

/// Repeats come well within the ten minutes that a key lasts, some of them after a crash of the hub.
fn add_repeats(
    rng: &mut Rng,
    steps: &mut Vec<(Duration, Step)>,
    at: Duration,
    number: usize,
    hub: Place,
    order: &Order,
) {
    if rng.u8(..100) == 0 {
        let crash = pick(rng, &[Moment::BeforeAWriteLands, Moment::AmidOutputs]);
        steps.push((at + span(rng, ms(20)), Step::Inject(hub, Mishap::Crash(crash))));
    }
    for _ in 0..pick(rng, &[0, 0, 1, 1, 2]) {
        let longest = ms(pick(rng, &[100, 3000, 20_000]));
        let repeat_at = at + span(rng, longest);
        add_call(rng, steps, repeat_at, number, hub, order);
    }
}

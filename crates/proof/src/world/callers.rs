//! Callers and the people who approve for them, in front of each hub's real command service.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use harmony_hub::{
    Call, CallId, Caller, Decision, Dispatcher, Effect, Key, Plan, Reply, Report, Shape, StepId, Withdrawal,
};
use harmony_link::{Outcome, Safeguards, Ticket};
use harmony_sim::Place;

use super::{Input, World};
use crate::{Action, Asked, DeviceIndex, Promise, Serial};

/// What a caller asks for in one call. Giving the same order again repeats its key.
#[derive(Clone, Debug, Default)]
pub struct Order {
    pub steps: Vec<OrderStep>,
    pub key: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct OrderStep {
    pub device: DeviceIndex,
    /// It is taken as `Set` where the checker could not tell this command from another.
    pub action: Action,
    pub needs_approval: bool,
}

/// What can be done to a call that is open.
#[derive(Clone, Copy, Debug)]
pub enum Intervention {
    /// A person answers for this step.
    Answer {
        index: usize,
        approves: bool,
    },
    /// The caller goes away.
    Withdraw,
    Cancel,
}

pub(super) struct Service {
    pub dispatcher: Dispatcher,
    caller: Arc<Caller>,
    open: BTreeMap<CallId, OpenCall>,
    steps_by_ticket: BTreeMap<Ticket, StepId>,
}

struct OpenCall {
    serials: Range<Serial>,
    waits_for_person: bool,
}

impl Service {
    pub fn new(safeguards: Safeguards) -> Self {
        Self {
            dispatcher: Dispatcher::new(true, safeguards),
            caller: Caller::local("proof"),
            open: BTreeMap::new(),
            steps_by_ticket: BTreeMap::new(),
        }
    }
}

impl World {
    /// Asks a hub to turn one dial.
    pub fn command(&mut self, hub: Place, device: DeviceIndex) -> Option<Serial> {
        self.ask(hub, device, Action::Set)
    }

    pub fn ask(&mut self, hub: Place, device: DeviceIndex, action: Action) -> Option<Serial> {
        self.call(hub, &Order { steps: vec![OrderStep { device, action, needs_approval: false }], key: None })
    }

    /// Gives the serial of the first step, which names the call. `None` if the hub's app is down or
    /// suspended, so that nobody could ask.
    pub fn call(&mut self, hub: Place, order: &Order) -> Option<Serial> {
        let now = self.now;
        let board = &mut self.boards[hub];
        let app = board.app.as_mut().filter(|app| now >= app.suspended_until)?;
        let first = self.checker.tally.commands as Serial;
        let original =
            order.key.map(|key| *board.first_calls.entry(key).or_insert(first)).filter(|it| *it != first);
        let waits_for_person = order.steps.iter().any(|step| step.needs_approval);
        let mut steps = Vec::with_capacity(order.steps.len());
        for (index, &OrderStep { device, action, needs_approval }) in order.steps.iter().enumerate() {
            let dial = &mut self.dials[device];
            let is_plain = !waits_for_person && order.key.is_none();
            let action =
                if is_plain && dial.can_be_asked(action, now, &self.checker) { action } else { Action::Set };
            let asked = Asked {
                hub: app.run,
                device,
                is_curtain: dial.is_curtain,
                action,
                needs_approval,
                waits_for_person,
                is_behind_gateway: dial.description.is_behind_gateway,
                repeat_of: original.map(|original| original + index),
            };
            steps.push(dial.step(self.checker.asked(now, asked), action, needs_approval));
        }
        let shape = if steps.len() == 1 { Shape::Single } else { Shape::Scene("scene".to_owned()) };
        // A repeat sets positions of its own, so that the checker can tell which of the two ran.
        let key = order.key.map(|key| Key { text: key.to_string(), fingerprint: String::new() });
        let call = Call { caller: app.service.caller.clone(), plan: Ok(Plan { shape, steps }), key };
        let id = app.service.dispatcher.accept(app.clock(now), call);
        app.service.open.insert(id, OpenCall { serials: first..first + order.steps.len(), waits_for_person });
        self.tell_of_call(hub, first, order);
        self.serve(hub);
        self.wake_at(hub, Some(now));
        Some(first)
    }

    fn tell_of_call(&mut self, hub: Place, first: Serial, order: &Order) {
        for (serial, step) in (first..).zip(&order.steps) {
            let id = &self.dials[step.device].description.id;
            let action = self.checker.record(serial).asked.action;
            self.timeline.note(crate::Detail::Story, self.now, hub, || {
                let scene =
                    if order.steps.len() > 1 { format!(", in the scene #{first}") } else { String::new() };
                let key = order.key.map(|key| format!(", with key {key}")).unwrap_or_default();
                let approval = if step.needs_approval { ", if a person approves" } else { "" };
                format!("#{serial} is asked of {id} ({action:?}){scene}{key}{approval}")
            });
        }
    }

    /// Does nothing once the call has been answered, or its hub has restarted.
    pub fn intervene(&mut self, hub: Place, call: Serial, intervention: Intervention) {
        self.give(hub, self.checker.record(call).asked.hub, Input::Intervene(call, intervention));
    }

    pub fn cancel(&mut self, hub: Place, call: Serial) {
        self.intervene(hub, call, Intervention::Cancel);
    }

    pub(super) fn take_intervention(&mut self, hub: Place, first: Serial, intervention: Intervention) {
        let Some(app) = &mut self.boards[hub].app else { return };
        let clock = app.clock(self.now);
        let Service { dispatcher, open, .. } = &mut app.service;
        let Some((&id, call)) = open.iter_mut().find(|(_, call)| call.serials.start == first) else { return };
        match intervention {
            Intervention::Answer { index, approves } => {
                if approves {
                    self.checker.approved(first + index);
                }
                dispatcher.decide(clock, StepId { call: id, index }, Decision::of(approves));
            }
            Intervention::Withdraw => dispatcher.withdraw(clock, id, Withdrawal::NotWanted),
            Intervention::Cancel => dispatcher.cancel(clock, id),
        }
        if !matches!(intervention, Intervention::Answer { .. }) && std::mem::take(&mut call.waits_for_person)
        {
            for serial in call.serials.clone() {
                self.checker.withdrawn(serial);
            }
        }
        self.tell(hub, || format!("#{first}: {intervention:?}"));
    }

    pub(super) fn proceed(&mut self, hub: Place, id: CallId) {
        let Some(app) = &mut self.boards[hub].app else { return };
        let Some(call) = app.service.open.get_mut(&id) else { return };
        if std::mem::take(&mut call.waits_for_person) {
            for serial in call.serials.clone() {
                self.checker.released(self.now, serial);
            }
            app.service.dispatcher.proceed(app.clock(self.now), id);
        }
    }

    pub(super) fn settle(&mut self, hub: Place, ticket: Ticket, outcome: Outcome) {
        let Some(app) = &mut self.boards[hub].app else { return };
        let Some(step) = app.service.steps_by_ticket.remove(&ticket) else {
            let what = format!("ticket {ticket} was answered twice");
            return self.checker.broke(self.now, Promise::Answered, None, what);
        };
        if let (Outcome::Confirmed(_), Some(call)) = (&outcome, app.service.open.get(&step.call)) {
            let device = self.checker.record(call.serials.start + step.index).asked.device;
            self.events.in_touch(app.run, self.dials[device].place);
        }
        app.service.dispatcher.settle(app.clock(self.now), step, outcome);
    }

    /// Carries out what the hub's dispatcher has decided. True if there was anything.
    pub(super) fn serve(&mut self, hub: Place) -> bool {
        let Some(app) = &mut self.boards[hub].app else { return false };
        let effects = app.service.dispatcher.take_effects();
        let had_effects = !effects.is_empty();
        for effect in effects {
            self.take_effect(hub, effect);
        }
        had_effects
    }

    fn take_effect(&mut self, hub: Place, effect: Effect) {
        let board = &mut self.boards[hub];
        let Some(app) = &mut board.app else { return };
        match effect {
            Effect::Send(step, request) => {
                let wall_clock = self.now.as_millis() as i64 + board.wall_clock_error;
                let ticket = app.bridge.submit(app.clock(self.now), wall_clock, request);
                app.service.steps_by_ticket.insert(ticket, step);
            }
            Effect::Cancel(step) => {
                if let Some((ticket, _)) = app.service.steps_by_ticket.iter().find(|(_, it)| **it == step) {
                    app.bridge.cancel(*ticket);
                }
            }
            Effect::Store(write, record) => self.begin_write(hub, write, record),
            Effect::QuestionOver(_) => {}
            // The caller's task runs a little later, and much can happen first.
            Effect::Decided(id) => {
                let delay = self.up_to(self.quirks.call_delay);
                self.send(hub, delay, Input::Proceed(id));
            }
            Effect::Answer(id, reply) => {
                let call = app.service.open.remove(&id).expect("each call is answered once");
                self.hear(hub, call.serials, reply);
            }
        }
    }

    fn hear(&mut self, hub: Place, serials: Range<Serial>, reply: Reply) {
        let outcomes: Vec<Outcome> = match reply.report {
            Report::Refused(failure) => vec![Outcome::Refused(failure); serials.len()],
            Report::Steps { steps, .. } => steps.into_iter().map(|step| step.outcome).collect(),
        };
        for (serial, outcome) in serials.zip(outcomes) {
            if reply.is_repeat {
                self.checker.told_as_repeat(self.now, serial, &outcome);
            } else {
                self.checker.told(self.now, serial, &outcome);
            }
            self.tell(hub, || {
                let code =
                    outcome.failure().map(|failure| format!(" ({:?})", failure.code)).unwrap_or_default();
                let repeat = if reply.is_repeat { ", as a repeat" } else { "" };
                format!("#{serial} is answered: {}{code}{repeat}", outcome.name())
            });
        }
    }
}

//! Which command, if any, made a change of state. A board reports the two apart, and either may arrive first.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
};

use harmony_home::{Command, Device, State};
use harmony_link::{Millis, Outcome, Request};
use harmony_routines::Chain;
use serde_json::Value;

use crate::{Caller, Source, StepId};

/// How long after its outcome a command's change may still arrive.
const CHANGE_FOLLOWS_WITHIN: Millis = 5000;
/// For one that seems to have changed nothing, and may only have had no earlier state to compare with.
const FIRST_STATE_FOLLOWS_WITHIN: Millis = 300;
const TRAVELS_WITHIN: Millis = 60_000;

#[derive(Clone)]
pub(crate) struct Cause {
    pub caller: Arc<Caller>,
    pub chain: Chain,
}

struct Sent {
    step: StepId,
    command: Command,
    cause: Cause,
    has_changed_something: bool,
    /// One field as the device confirmed it.
    left: Option<(String, Value)>,
    /// Absent until its outcome.
    forget_at: Option<Millis>,
}

#[derive(Default)]
pub(crate) struct Causes {
    /// In the order sent.
    by_device: HashMap<Arc<str>, VecDeque<Sent>>,
    open: BTreeMap<StepId, Arc<str>>,
    sweep_at: Millis,
}

impl Sent {
    fn ends_with(&self, device: &Device, changed: &State) -> bool {
        let mut target = changed.clone();
        device.apply(&mut target, &self.command, None);
        changed.iter().all(|(field, value)| target.get(field) == Some(value))
    }

    fn could_make(&self, device: &Device, changed: &State) -> bool {
        if let Some((field, value)) = &self.left {
            return changed.get(field) == Some(value);
        }
        if !changed.keys().any(|field| device.decides(&self.command, field)) {
            return false;
        }
        // A device may round a level, but "on" never switches it off. From either side, a toggle can do both.
        let Some(status) = changed.get("status").filter(|_| device.status_words().is_some()) else {
            return true;
        };
        let mut state = State::new();
        let other = device.status_words().into_iter().flatten().find(|word| status != word);
        state.insert("status".into(), other.into());
        device.apply(&mut state, &self.command, None);
        state.get("status") == Some(status) || self.command.action.starts_with("adjust_")
    }
}

impl Causes {
    pub fn on_sent(&mut self, step: StepId, request: &Request, caller: &Arc<Caller>, source: &Source) {
        if request.command.is_query() {
            return;
        }
        let chain = if let Source::Routine(chain) = source { chain.clone() } else { Chain::new() };
        let cause = Cause { caller: caller.clone(), chain };
        let command = request.command.clone();
        let known = self.by_device.get_key_value(request.device_id.as_str()).map(|(id, _)| id.clone());
        let device_id = known.unwrap_or_else(|| request.device_id.as_str().into());
        let sent = Sent { step, command, cause, has_changed_something: false, left: None, forget_at: None };
        self.by_device.entry(device_id.clone()).or_insert_with(|| VecDeque::with_capacity(1)).push_back(sent);
        self.open.insert(step, device_id);
    }

    pub fn on_settled(&mut self, now: Millis, step: StepId, outcome: &Outcome) {
        self.sweep(now);
        let Some(line) = self.open.remove(&step).and_then(|id| self.by_device.get_mut(&id)) else { return };
        let by_order = line.binary_search_by_key(&step, |sent| sent.step).ok();
        let Some(index) = by_order.or_else(|| line.iter().position(|sent| sent.step == step)) else { return };
        let sent = &mut line[index];
        let lasts = match outcome {
            Outcome::Confirmed(done) if done.is_in_progress => Some(TRAVELS_WITHIN),
            _ if sent.has_changed_something => None,
            Outcome::Confirmed(done) => {
                let field = done.previous.keys().next().map_or("status", String::as_str);
                sent.left = done.state.get(field).map(|value| (field.to_owned(), value.clone()));
                Some(if done.previous.is_empty() {
                    FIRST_STATE_FOLLOWS_WITHIN
                } else {
                    CHANGE_FOLLOWS_WITHIN
                })
            }
            Outcome::Unknown { .. } => Some(CHANGE_FOLLOWS_WITHIN),
            Outcome::Refused(_) | Outcome::Offline(_) => None,
        };
        match lasts {
            Some(lasts) => sent.forget_at = Some(now + lasts),
            None => drop(line.remove(index)),
        }
    }

    /// Give each change once, in order.
    pub fn of_change(&mut self, now: Millis, device: &Device, changed: &State) -> Option<Cause> {
        let line = self.by_device.get_mut(device.id.as_str())?;
        let fits = |sent: &Sent| sent.forget_at.is_none_or(|at| now < at) && sent.could_make(device, changed);
        let first = line.iter().position(fits)?;
        // A curtain changes bit by bit. Otherwise a command that has yet to show is likelier than one that has.
        let is_likelier =
            |next: &Sent| !next.has_changed_something && (next.left.is_some() || !device.kind.travels());
        let later =
            || (first + 1..line.len()).find(|index| is_likelier(&line[*index]) && fits(&line[*index]));
        let index = if line[first].has_changed_something { later().unwrap_or(first) } else { first };
        let sent = &mut line[index];
        sent.has_changed_something = true;
        let cause = sent.cause.clone();
        let has_arrived = sent.left.is_some() || !device.kind.travels() || sent.ends_with(device, changed);
        // Changes come in order, so those that ended before this one have had theirs.
        for _ in 0..index + usize::from(has_arrived) {
            if line.front().is_some_and(|sent| sent.forget_at.is_some()) {
                line.pop_front();
            }
        }
        Some(cause)
    }

    fn sweep(&mut self, now: Millis) {
        if now < self.sweep_at {
            return;
        }
        self.sweep_at = now + FIRST_STATE_FOLLOWS_WITHIN;
        self.by_device.retain(|_, line| {
            line.retain(|sent| sent.forget_at.is_none_or(|at| now < at));
            !line.is_empty()
        });
    }
}

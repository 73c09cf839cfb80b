//! One hosted device: what it has told the link, and the command that it has in hand.

use std::{collections::HashMap, sync::Arc};

use harmony_home::{State, as_label};
use harmony_link::{Interrupters, JobEnd, Link, Millis, drivers::Task};
use serde_json::{Value, json};

use super::{
    connection::Outbox, doubts::Doubts, entity::Entity, errand::Errand, expectation::has_shifted,
    lineup::Description, messages::Answer, orders::Orders,
};

const UNAVAILABLE: &str = "Home Assistant lists it as unavailable";
pub(super) const MISSING: &str = "Home Assistant has no such entity";
/// A cover that has changed its place this lately may still be moving.
const LATELY: Millis = 2000;

pub(super) type States = HashMap<String, Arc<Entity>>;

pub(super) struct Unit {
    pub description: Description,
    /// What the link holds of its state, or `None` while it is offline.
    shown: Option<State>,
    /// The fields that the link holds, which outlast its being offline.
    fields: Vec<String>,
    last_event: Option<(String, Option<Value>)>,
    shifted_at: Option<Millis>,
    work: Option<Work>,
    doubts: Doubts,
}

enum Work {
    /// Home Assistant cannot ask a device, so a query only shows that what it has told us is current.
    Query {
        task: Task,
        ping: u64,
    },
    Command {
        task: Task,
        errand: Box<Errand>,
    },
}

impl Unit {
    pub fn new(description: Description) -> Self {
        let doubts = Doubts::default();
        Self {
            description,
            shown: None,
            fields: Vec::new(),
            last_event: None,
            shifted_at: None,
            work: None,
            doubts,
        }
    }

    /// For a device that has been hosted anew, of which the link holds nothing.
    pub fn forget_state(&mut self) {
        self.shown = None;
        self.fields.clear();
    }

    fn id(&self) -> &str {
        &self.description.device.id
    }

    pub fn is_busy(&self) -> bool {
        self.work.is_some()
    }

    /// Tells the link how it is, unless the link knows. `is_news` is false for what Home Assistant only remembered.
    pub fn show(&mut self, link: &Link, states: &States, is_news: bool) {
        let Description { device, entity_id, profile, meters, .. } = &self.description;
        let entity = match states.get(entity_id) {
            Some(entity) if entity.is_available() => entity,
            Some(_) => return self.go_offline(link, UNAVAILABLE),
            None => return self.go_offline(link, MISSING),
        };
        let mut state = profile.read(entity);
        for (meter, field) in meters {
            state.extend(
                states.get(meter).and_then(|it| field.read(it)).map(|value| (field.name.clone(), value)),
            );
        }
        state.retain(|name, _| {
            name != "status" || device.status_words().is_some() || device.property(name).is_some()
        });
        if self.shown.as_ref() != Some(&state) {
            let mut gone = std::mem::take(&mut self.fields);
            gone.retain(|field| !state.contains_key(field));
            // What it is set to outlasts being off, though it shows none of that meanwhile. A reading does not.
            let is_off = profile.status.is_on(entity) == Some(false);
            let (kept, gone): (Vec<_>, Vec<_>) = gone
                .into_iter()
                .partition(|field| is_off && device.property(field).is_some_and(|it| it.is_writable()));
            self.fields = state.keys().cloned().chain(kept).collect();
            if !gone.is_empty() {
                let _ = link.report_withdrawn(&device.id, gone);
            }
            let reported = if is_news {
                link.report(&device.id, Some(state.clone()))
            } else {
                link.report_recalled(&device.id, state.clone(), entity.age())
            };
            if let Err(error) = reported {
                return self
                    .go_offline(link, &format!("its state in Home Assistant cannot be read: {error}"));
            }
            self.shown = Some(state);
        }
        if profile.has_events() {
            // The state is the time of the last event, and comes back unchanged after an absence.
            let event = (entity.state.clone(), entity.attribute("event_type").cloned());
            let name = event.1.as_ref().and_then(Value::as_str).and_then(as_label);
            let is_new = self.last_event.replace(event.clone()).is_some_and(|last| last != event);
            if let Some(name) = name.filter(|_| is_new && is_news && entity.is_known())
                && link.report_event(&device.id, &name).is_err()
            {
                link.report_gap();
            }
        }
    }

    fn go_offline(&mut self, link: &Link, cause: &str) {
        self.shown = None;
        let _ = link.report_unreachable(self.id(), cause);
    }

    /// The connection, or its entity, is gone.
    pub fn lose(&mut self, link: &Link, states: &States, cause: &str) {
        self.go_offline(link, cause);
        match &self.work {
            Some(Work::Command { errand, .. }) if errand.has_sent() => {
                self.end(link.now(), states, errand.in_doubt(cause))
            }
            _ => self.end(link.now(), states, JobEnd::Unreachable(cause.to_owned())),
        }
        self.doubts.give_up_on_answers(link.now());
    }

    /// Gives the id of a request that it has added to `outbox`.
    pub fn start(&mut self, now: Millis, states: &States, task: Task, outbox: &mut Outbox) -> Option<u64> {
        // The node has ended a command that is interrupted, or whose time is up.
        self.end(now, states, JobEnd::MayStillRun("a later command took its place".to_owned()));
        let Some(entity) = states.get(&self.description.entity_id).filter(|entity| entity.is_available())
        else {
            task.end(JobEnd::Unreachable(UNAVAILABLE.to_owned()));
            return None;
        };
        if task.job.command.is_query() {
            let ping = outbox.add(json!({ "type": "ping" }));
            self.work = Some(Work::Query { task, ping });
            return Some(ping);
        }
        let profile = &self.description.profile;
        match Orders::of(&task.job, profile, entity) {
            Ok(orders) => {
                let was_shifting = self.shifted_at.is_some_and(|at| now < at + LATELY);
                let errand =
                    Errand::new(now, task.job.deadline, orders, profile.status, entity.clone(), was_shifting);
                self.work = Some(Work::Command { task, errand: Box::new(errand) });
            }
            Err(objection) => task.end(JobEnd::Failed(objection.to_string())),
        }
        None
    }

    pub fn take_change(&mut self, now: Millis, old: &Entity, new: &Entity) {
        if has_shifted(old, new) && !old.is_moving() && old.is_available() {
            self.shifted_at = Some(now);
        }
        let is_explained = self.doubts.explain(now, old, new);
        let Some(Work::Command { task, errand }) = &mut self.work else { return };
        let was_under_way = errand.is_under_way();
        if errand.take_change(old, new, is_explained, &mut self.doubts) {
            task.under_way(State::new());
        } else if was_under_way && !errand.is_under_way() {
            task.no_longer_under_way();
        }
    }

    pub fn take_answer(&mut self, now: Millis, states: &States, id: u64, answer: Answer) {
        let verdict = match &mut self.work {
            Some(Work::Query { ping, .. }) if *ping == id => Some(JobEnd::DoneSaysGateway(State::new())),
            Some(Work::Command { errand, .. }) if errand.awaits(id) => errand.take_answer(answer),
            _ => return self.doubts.answer(now, id, answer.is_err_and(|refusal| refusal.came_first())),
        };
        if let Some(verdict) = verdict {
            self.end(now, states, verdict);
        }
    }

    /// Sends its next call, whose id it gives, or ends its command if that can be judged.
    pub fn advance(&mut self, now: Millis, states: &States, outbox: &mut Outbox) -> Option<u64> {
        let (task, errand) = match self.work.as_mut()? {
            Work::Command { task, errand } => (task, errand),
            Work::Query { task, .. } => {
                if !task.is_in_time() {
                    self.end(now, states, JobEnd::Unconfirmed("Home Assistant has not answered".to_owned()));
                }
                return None;
            }
        };
        let Description { entity_id, members, .. } = &self.description;
        let verdict = match states.get(entity_id) {
            None if errand.has_sent() => Some(errand.in_doubt(MISSING)),
            None => Some(JobEnd::Unreachable(MISSING.to_owned())),
            Some(_) if !errand.has_sent() && !task.is_in_time() => Some(JobEnd::Late),
            Some(entity) => {
                if let Some(call) = task.is_in_time().then(|| errand.next_call(now)).flatten() {
                    let id = outbox.add(call.into_request(entity_id));
                    errand.note_sent(id);
                    if task.job.device.is_motion(&task.job.command) {
                        task.yield_to(if errand.has_sent_all() {
                            Interrupters::AnyMotion
                        } else {
                            Interrupters::Stop
                        });
                    }
                    return Some(id);
                }
                let members: Vec<_> = members.iter().map(|id| states.get(id).map(Arc::as_ref)).collect();
                errand.judge(now, entity, &members, &self.doubts)
            }
        };
        self.end(now, states, verdict?);
        None
    }

    fn end(&mut self, now: Millis, states: &States, verdict: JobEnd) {
        let (task, errand) = match self.work.take() {
            Some(Work::Command { task, errand }) => (task, errand),
            Some(Work::Query { task, .. }) => return task.end(verdict),
            None => return,
        };
        if !matches!(verdict, JobEnd::Done(_) | JobEnd::DoneSaysGateway(_)) {
            let entity = states.get(&self.description.entity_id).cloned().unwrap_or_default();
            if let Some(doubt) = errand.into_doubt(now, &entity) {
                self.doubts.add(doubt);
            }
        }
        task.end(verdict);
    }
}

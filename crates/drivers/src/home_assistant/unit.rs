//! One hosted device: what it has told the link, and the command that it has in hand.

use harmony_home::{State, as_label};
use harmony_link::{Interrupters, JobEnd, Link, Millis, drivers::Task};
use serde_json::{Value, json};

use super::{
    connection::Outbox,
    entity::Entity,
    errand::{Errand, Subject},
    expectation::has_shifted,
    known::{Known, States},
    lineup::Description,
    messages::Answer,
    motion::Journey,
    orders::Orders,
};

const UNAVAILABLE: &str = "Home Assistant lists it as unavailable";
pub(super) const MISSING: &str = "Home Assistant has no such entity";
/// A cover that has changed its place this lately may still be moving.
const LATELY: Millis = 2000;

pub(super) struct Unit {
    pub description: Description,
    /// What the link holds of its state, or `None` while it is offline.
    shown: Option<State>,
    /// The fields that the link holds, which outlast its being offline.
    fields: Vec<String>,
    last_event: Option<(String, Option<Value>)>,
    shifted_at: Option<Millis>,
    destination: Option<f64>,
    work: Option<Work>,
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
        Self {
            description,
            shown: None,
            fields: Vec::new(),
            last_event: None,
            shifted_at: None,
            destination: None,
            work: None,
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
    pub fn lose(&mut self, link: &Link, known: &mut Known, cause: &str) {
        self.go_offline(link, cause);
        let verdict = match &self.work {
            Some(Work::Command { errand, .. }) if errand.has_sent() => errand.in_doubt(cause),
            _ => JobEnd::Unreachable(cause.to_owned()),
        };
        self.end(link.now(), known, verdict);
    }

    /// Gives the id of a request that it has added to `outbox`.
    pub fn start(&mut self, now: Millis, known: &mut Known, task: Task, outbox: &mut Outbox) -> Option<u64> {
        // The node has ended a command that is interrupted, or whose time is up.
        self.end(now, known, JobEnd::MayStillRun("a later command took its place".to_owned()));
        let Description { entity_id, profile, members, is_second_hand, .. } = &self.description;
        let Some(entity) = known.states.get(entity_id).filter(|entity| entity.is_available()) else {
            task.end(JobEnd::Unreachable(UNAVAILABLE.to_owned()));
            return None;
        };
        if task.job.command.is_query() {
            let ping = outbox.add(json!({ "type": "ping" }));
            self.work = Some(Work::Query { task, ping });
            return Some(ping);
        }
        match Orders::of(&task.job, profile, entity) {
            Ok(orders) => {
                let is_shifting = self.shifted_at.is_some_and(|at| now < at + LATELY);
                let journey = Journey { is_shifting, destination: self.destination };
                self.destination = orders.goal.position().or(self.destination);
                let subject = Subject {
                    entity,
                    status: profile.status,
                    members,
                    is_second_hand: *is_second_hand,
                    journey,
                };
                let errand = Box::new(Errand::new(now, task.job.deadline, orders, subject, known));
                self.work = Some(Work::Command { task, errand });
            }
            Err(objection) => task.end(JobEnd::Failed(objection.to_string())),
        }
        None
    }

    /// `is_explained` means that an earlier command accounts for the change.
    pub fn take_change(&mut self, now: Millis, old: &Entity, new: &Entity, is_explained: bool) {
        if has_shifted(old, new) && !old.is_moving() && old.is_available() {
            self.shifted_at = Some(now);
        }
        self.tell_errand(|errand| errand.take_change(old, new, is_explained));
    }

    /// Passes on what the news makes of the device's being on its way.
    fn tell_errand<T>(&mut self, tell: impl FnOnce(&mut Errand) -> T) -> Option<T> {
        let Some(Work::Command { task, errand }) = &mut self.work else { return None };
        let was_under_way = errand.is_under_way();
        let result = tell(errand);
        if errand.take_news_of_motion() {
            task.under_way(State::new());
        } else if was_under_way && !errand.is_under_way() {
            task.no_longer_under_way();
        }
        Some(result)
    }

    pub fn awaits(&self, id: u64) -> bool {
        match &self.work {
            Some(Work::Query { ping, .. }) => *ping == id,
            Some(Work::Command { errand, .. }) => errand.awaits(id),
            None => false,
        }
    }

    /// Takes the answer that it awaits.
    pub fn take_answer(&mut self, now: Millis, known: &mut Known, answer: Answer) {
        let of_query = Some(JobEnd::DoneSaysGateway(State::new()));
        if let Some(verdict) = self.tell_errand(|errand| errand.take_answer(answer)).unwrap_or(of_query) {
            self.end(now, known, verdict);
        }
    }

    /// Sends its next call, whose id it gives, or ends its command if that can be judged.
    pub fn advance(&mut self, now: Millis, known: &mut Known, outbox: &mut Outbox) -> Option<u64> {
        let (task, errand) = match self.work.as_mut()? {
            Work::Command { task, errand } => (task, errand),
            Work::Query { task, .. } => {
                if !task.is_in_time() {
                    self.end(now, known, JobEnd::Unconfirmed("Home Assistant has not answered".to_owned()));
                }
                return None;
            }
        };
        let verdict = match known.states.get(&self.description.entity_id).cloned() {
            None if errand.has_sent() => errand.in_doubt(MISSING),
            None => JobEnd::Unreachable(MISSING.to_owned()),
            Some(_) if !errand.has_sent() && !task.is_in_time() => JobEnd::Late,
            Some(entity) => match task.is_in_time().then(|| errand.next_call(now)).flatten() {
                Some(call) => return Some(send(task, errand, call.into_request(&entity.entity_id), outbox)),
                None => errand.judge(now, &entity, known)?,
            },
        };
        self.end(now, known, verdict);
        None
    }

    fn end(&mut self, now: Millis, known: &mut Known, verdict: JobEnd) {
        let (task, errand) = match self.work.take() {
            Some(Work::Command { task, errand }) => (task, errand),
            Some(Work::Query { task, .. }) => return task.end(verdict),
            None => return,
        };
        if !matches!(verdict, JobEnd::Done(_) | JobEnd::DoneSaysGateway(_)) {
            errand.leave_doubts(now, known);
        } else if task.job.device.is_motion(&task.job.command) {
            (self.shifted_at, self.destination) = (None, None);
        }
        task.end(verdict);
    }
}

fn send(task: &Task, errand: &mut Errand, request: Value, outbox: &mut Outbox) -> u64 {
    let id = outbox.add(request);
    errand.note_sent(id);
    if task.job.device.is_motion(&task.job.command) {
        task.yield_to(if errand.has_sent_all() { Interrupters::AnyMotion } else { Interrupters::Stop });
    }
    id
}

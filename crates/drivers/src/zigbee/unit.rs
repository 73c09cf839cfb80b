//! One device: sending it a command, and deciding which report confirms it.

use std::sync::Arc;

use harmony_home::{Command, Device, State};
use rumqttc::{AsyncClient, QoS};

use super::mapping::Mapping;
use harmony_link::{JobEnd, JobId, Link, drivers::Task};

/// Publishes on one connection, and counts what has left.
pub(super) struct Outbox {
    client: AsyncClient,
    queued: u64,
    sent: u64,
}

impl Outbox {
    pub fn new(client: AsyncClient) -> Self {
        Self { client, queued: 0, sent: 0 }
    }

    pub fn on_sent(&mut self) {
        self.sent += 1;
    }

    /// Gives the message's number. At QoS 0 and unretained, no broker keeps it or sends it twice.
    fn publish(&mut self, topic: String, payload: State) -> Option<u64> {
        let payload = serde_json::Value::from(payload).to_string();
        self.client.try_publish(topic, QoS::AtMostOnce, false, payload).ok()?;
        self.queued += 1;
        Some(self.queued)
    }
}

struct Waiting {
    task: Task,
    /// Only reports that come after this message has left count.
    message: u64,
    /// The state that was asked for. `None` while the device has only been asked how it is.
    wanted: Option<State>,
    heard: State,
}

pub(super) struct Unit {
    pub topic: String,
    pub device: Arc<Device>,
    pub is_reachable: bool,
    mapping: Mapping,
    state: State,
    /// What it said while it was not reachable: a retained state, mostly.
    unreported: State,
    waiting: Option<Waiting>,
}

impl Unit {
    pub fn new(topic: String, device: Arc<Device>, mapping: Mapping) -> Self {
        Self {
            topic,
            device,
            is_reachable: false,
            mapping,
            state: State::new(),
            unreported: State::new(),
            waiting: None,
        }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (&self.topic, &self.device, &self.mapping) == (&other.topic, &other.device, &other.mapping)
    }

    /// It is reachable where there is an outbox, and is then asked how it is.
    pub fn set_reachable(&mut self, link: &Link, outbox: Option<&mut Outbox>) {
        if std::mem::replace(&mut self.is_reachable, outbox.is_some()) == self.is_reachable {
            return;
        }
        match outbox {
            Some(outbox) => {
                let _ = link.report(&self.device.id, Some(std::mem::take(&mut self.unreported)));
                self.ask(outbox);
            }
            None => {
                let _ = link.report(&self.device.id, None);
                self.end_waiting("the connection to it was lost");
            }
        }
    }

    fn ask(&self, outbox: &mut Outbox) -> Option<u64> {
        outbox.publish(format!("{}/get", self.topic), self.mapping.question()?)
    }

    pub fn run(&mut self, task: Task, outbox: &mut Outbox) {
        let command = &task.job.command;
        if !command.is_query() && self.knows_enough_for(command) {
            return self.send(task, outbox);
        }
        match self.ask(outbox) {
            Some(message) => {
                self.waiting = Some(Waiting { task, message, wanted: None, heard: State::new() })
            }
            None if command.is_query() && self.state.is_empty() => {
                task.end(JobEnd::Failed("it cannot be asked, and has not reported yet".to_owned()))
            }
            // It sleeps between reports, so its last one is all that there is.
            None if command.is_query() => task.end(JobEnd::Done(State::new())),
            None => task.end(state_unknown()),
        }
    }

    /// `toggle` and `adjust_*` are sent as the state that they lead to, so that a report can confirm them.
    fn knows_enough_for(&self, command: &Command) -> bool {
        let basis =
            command.action.strip_prefix("adjust_").or((command.action == "toggle").then_some("status"));
        basis.is_none_or(|field| self.state.contains_key(field))
    }

    fn send(&mut self, task: Task, outbox: &mut Outbox) {
        let mut target = self.state.clone();
        self.device.apply(&mut target, &task.job.command, None);
        let payload = match self.mapping.write(&self.device, &task.job.command, &self.state, &target) {
            Ok(payload) => payload,
            Err(cause) => return task.end(JobEnd::Failed(cause.to_owned())),
        };
        // Read back through the device's own scale, the wish and the report round alike.
        let wanted = self.mapping.read(&self.device, &payload);
        if wanted.is_empty() {
            return task.end(JobEnd::Failed("no report could confirm this".to_owned()));
        }
        if !task.is_in_time() {
            return task.end(JobEnd::Late);
        }
        match outbox.publish(format!("{}/set", self.topic), payload) {
            Some(message) => {
                self.waiting = Some(Waiting { task, message, wanted: Some(wanted), heard: State::new() })
            }
            None => task.end(JobEnd::Unreachable("the broker is not taking messages".to_owned())),
        }
    }

    pub fn on_report(&mut self, link: &Link, outbox: Option<&mut Outbox>, report: &State, is_retained: bool) {
        let fields = self.mapping.read(&self.device, report);
        if fields.is_empty() {
            return;
        }
        self.device.merge(&mut self.state, fields.clone());
        if !self.is_reachable {
            return self.unreported.extend(fields);
        }
        if let Err(cause) = link.report(&self.device.id, Some(fields.clone())) {
            tracing::debug!("a report of {:?} is passed over: {cause}", self.device.id);
        }
        let Some(outbox) = outbox.filter(|_| !is_retained) else { return };
        let Some(mut waiting) = self.waiting.take_if(|waiting| waiting.message <= outbox.sent) else {
            return;
        };
        waiting.heard.extend(fields);
        let command = &waiting.task.job.command;
        match &waiting.wanted {
            Some(wanted) if wanted.iter().all(|(field, value)| waiting.heard.get(field) == Some(value)) => {
                waiting.task.end(JobEnd::Done(waiting.heard))
            }
            None if command.is_query() => waiting.task.end(JobEnd::Done(waiting.heard)),
            None if self.knows_enough_for(command) => self.send(waiting.task, outbox),
            _ => self.waiting = Some(waiting),
        }
    }

    pub fn give_up(&mut self, job: JobId) {
        if self.waiting.as_ref().is_some_and(|waiting| waiting.task.job.id == job) {
            self.end_waiting("zigbee2mqtt did not report that state in time");
        }
    }

    fn end_waiting(&mut self, cause: &str) {
        let Some(Waiting { task, wanted, .. }) = self.waiting.take() else { return };
        let was_sent = wanted.is_some() || task.job.command.is_query();
        task.end(if was_sent { JobEnd::Unconfirmed(cause.to_owned()) } else { state_unknown() });
    }
}

fn state_unknown() -> JobEnd {
    JobEnd::Failed("its state is not known, so use on, off or a set_ action".to_owned())
}

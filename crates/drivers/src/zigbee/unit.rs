//! One device: its state as far as it is known, and its job, between the broker and the link.

use std::time::{Duration, SystemTime};

use harmony_home::{Intent, State, number};
use harmony_link::{Id, JobEnd, Link, Millis, drivers::Task};
use serde_json::Value;

use super::{
    bridge::Failure,
    feed::{self, Feed, extend_within_limit},
    lift::Lift,
    lineup::Description,
    probe::{Label, RawAnswer},
};
use crate::{
    confirmation::{Confirmer, Fields, MessageId, Step},
    mqtt::Outbox,
};

/// How long after its start zigbee2mqtt may still be publishing its cache.
const REPLAY_AFTER_START: Millis = 60_000;
/// It publishes a device's cache again right after renaming it.
const REPLAY_AFTER_RENAMING: Millis = 1000;
/// More than the margin by which a job gives up before its deadline.
const RESET_MARGIN: Duration = Duration::from_millis(250);

pub(super) struct Unit {
    pub description: Description,
    /// Marks our questions.
    pub asker: String,
    link: Link,
    /// The way to it, or why there is none.
    outbox: Result<Outbox, String>,
    /// Each field's last value, with a level kept while the device is off.
    known: State,
    /// When the device last said any of it. It is negative for a time before our own start.
    heard_at: Option<i64>,
    renamed_at: Option<Millis>,
    feed: Feed,
    lift: Lift,
    confirmer: Confirmer,
    task: Option<Task>,
}

/// When zigbee2mqtt last heard the device, on our clock, if the message says.
fn seen_at(now: Millis, payload: &State) -> Option<i64> {
    let age = feed::age_of(payload, SystemTime::now())?;
    (now as i64).checked_sub_unsigned(age)
}

impl Unit {
    pub fn new(link: Link, description: Description) -> Self {
        Self {
            description,
            asker: Id::random().to_string(),
            link,
            outbox: Err(String::new()),
            known: State::new(),
            heard_at: None,
            renamed_at: None,
            feed: Feed::default(),
            lift: Lift::default(),
            confirmer: Confirmer::default(),
            task: None,
        }
    }

    fn id(&self) -> &str {
        &self.description.device.id
    }

    /// Whether it can go on under this description, and so keep its state and its job.
    pub fn fits(&self, description: &Description) -> bool {
        let own = &self.description;
        own.device == description.device
            && own.mapping == description.mapping
            && own.probes == description.probes
            && own.node.ieee_address == description.node.ieee_address
    }

    pub fn redescribe(&mut self, now: Millis, description: Description) {
        if description.topic != self.description.topic {
            self.renamed_at = Some(now);
        }
        if description.settings != self.description.settings {
            self.lift = Lift::default();
        }
        self.description = description;
    }

    /// Takes over what was known of the same device under another id or description.
    pub fn inherit(&mut self, now: Millis, former: &Self) {
        let device = &self.description.device;
        self.known = former.known.clone();
        self.known.retain(|field, value| {
            device.check_state(&State::from_iter([(field.clone(), value.clone())])).is_ok()
        });
        self.heard_at = former.heard_at;
        if self.description.topic != former.description.topic {
            self.renamed_at = Some(now);
        }
    }

    pub fn on_bridge_started(&mut self, at: Millis) {
        self.feed.expect_replay(at + REPLAY_AFTER_START);
    }

    /// A device that has become reachable is asked how it is.
    pub fn set_reachable(&mut self, now: Millis, outbox: Result<&Outbox, String>) {
        match outbox {
            Ok(_) if self.outbox.is_ok() => {}
            Ok(outbox) => {
                self.outbox = Ok(outbox.clone());
                self.tell_recalled(now);
                if let Some(message) = self.description.fetch(&self.description.fetchable_fields()) {
                    outbox.publish(message.topic, message.payload);
                }
            }
            Err(cause) if self.outbox.as_ref().err() == Some(&cause) => {}
            Err(cause) => {
                if let Some(end) = self.confirmer.interrupt(&cause) {
                    self.end(end);
                }
                let _ = self.link.report_unreachable(self.id(), &cause);
                self.outbox = Err(cause);
            }
        }
    }

    /// What is known, as the link takes it: there a level alone would mean "on".
    fn state(&self) -> State {
        let mut state = self.known.clone();
        if state.contains_key("position") && self.description.mapping.has_position() {
            state.remove("status");
        } else if let Some(level) = self.description.device.level_name()
            && self.description.mapping.power.is_some()
            && !state.contains_key("status")
        {
            state.remove(level);
        }
        state
    }

    fn tell_recalled(&self, now: Millis) {
        if self.outbox.is_ok() {
            let age = self.heard_at.and_then(|at| Millis::try_from((now as i64).saturating_sub(at)).ok());
            self.log_refusal(self.link.report_recalled(self.id(), self.state(), age));
        }
    }

    fn tell_heard(&mut self, now: Millis, fields: &State) {
        if fields.is_empty() {
            return;
        }
        extend_within_limit(&mut self.known, fields);
        self.heard_at = Some(now as i64);
        if self.outbox.is_ok() {
            self.log_refusal(self.link.report(self.id(), Some(self.state())));
        }
    }

    fn log_refusal(&self, result: Result<(), impl std::fmt::Display>) {
        if let Err(cause) = result {
            tracing::debug!("a report of {:?} is passed over: {cause}", self.id());
        }
    }

    pub fn on_message(&mut self, now: Millis, payload: &State, is_retained: bool) {
        let state = self.description.mapping.read(&self.description.device, payload);
        let mut report = self.feed.compare(payload, state, self.description.settings.repeats_cache);
        if is_retained {
            return self.take_retained(now, payload, &report.state);
        }
        let is_just_renamed = self.renamed_at.take().is_some_and(|at| now < at + REPLAY_AFTER_RENAMING);
        let is_known = report.state.iter().all(|(field, value)| self.known.get(field) == Some(value));
        if self.feed.take_replay(now, payload) || (is_just_renamed && is_known) {
            return self.take_replay(now, payload, report.state);
        }

        let is_answer = feed::is_answer(payload);
        if let Some(position) = report.state.get("position").and_then(Value::as_f64) {
            self.lift.on_position_shown(position);
        }
        self.confirmer.on_report(now, &report);
        report.state.retain(|field, value| {
            let is_only_cache =
                is_answer && !report.changed.contains(field) && self.known.contains_key(field);
            !is_only_cache && !self.confirmer.doubts(field, value)
        });
        self.tell_heard(now, &report.state);

        for (property, value) in payload {
            if let Some(label) = Label::parse(property).filter(|label| label.asker == self.asker) {
                self.on_answer(now, &label, Some(RawAnswer::ByName(value)));
            }
        }
    }

    /// The broker kept it, for who knows how long. It is the latest, though.
    fn take_retained(&mut self, now: Millis, payload: &State, state: &State) {
        let seen_at = seen_at(now, payload);
        if seen_at.is_some() || state.iter().any(|(field, value)| self.known.get(field) != Some(value)) {
            extend_within_limit(&mut self.known, state);
            self.heard_at = seen_at;
        }
        self.tell_recalled(now);
    }

    /// zigbee2mqtt's cache may have been saved before what we heard last, so it only fills gaps.
    fn take_replay(&mut self, now: Millis, payload: &State, mut state: State) {
        if self.known.is_empty() {
            self.heard_at = seen_at(now, payload);
        }
        state.retain(|field, _| !self.known.contains_key(field));
        extend_within_limit(&mut self.known, &state);
        self.tell_recalled(now);
    }

    /// `answer` is `None` if the device gave none.
    pub fn on_answer(&mut self, now: Millis, label: &Label, answer: Option<RawAnswer>) {
        let Some(probe) = self.description.probes.get(label.probe) else { return };
        let Some(payload) = answer.and_then(|answer| probe.payload_of(&answer)) else {
            self.confirmer.on_receipt(now, label.question);
            return self.confirmer.on_question_failed(now, false);
        };
        let mut fields = probe.fields.clone();
        let mut state = self.description.mapping.read(&self.description.device, &payload);
        if probe.is_for_lift()
            && let Some(answer) = state.remove("position").as_ref().and_then(Value::as_f64)
        {
            match self.lift.on_answer(answer) {
                Some(position) => state.extend([("position".to_owned(), number(position))]),
                None => fields.clear(),
            }
        }
        self.tell_heard(now, &state);
        self.confirmer.on_answer(now, label.question, &fields, &state);
    }

    pub fn on_failure(&mut self, now: Millis, failure: &Failure) {
        let node = &self.description.node;
        let endpoint = self.description.endpoint_name.as_ref().and_then(|name| node.endpoint_named(name));
        if endpoint.zip(failure.endpoint).is_some_and(|(ours, failed)| ours != failed) {
            return;
        }
        if failure.is_command {
            self.confirmer.on_command_failed(now);
        } else {
            // In a sleeping device's queue a question is dropped for its like, and the command stays.
            self.confirmer.on_question_failed(now, !node.may_sleep);
        }
    }

    pub fn start(&mut self, now: Millis, task: Task) {
        if let Err(cause) = &self.outbox {
            return task.end(JobEnd::Unreachable(cause.clone()));
        }
        let deadline = now + task.time_left().as_millis() as Millis;
        let askable = self.description.askable_fields();
        let intent = self.description.device.intent(&task.job.command);
        self.lift.forget_answers();
        if intent == Intent::Query {
            let fields = self.description.fetchable_fields();
            if fields.is_empty() && self.known.is_empty() {
                return task.end(JobEnd::Failed("it cannot be asked, and has not reported yet".to_owned()));
            } else if fields.is_empty() {
                // It sleeps between reports, so its last one is all that there is.
                return task.end(JobEnd::DoneSaysGateway(State::new()));
            }
            self.confirmer.start_query(now, deadline, askable, fields);
        } else {
            self.confirmer.start_command(
                now,
                deadline,
                askable,
                self.description.basis(&intent, &self.known),
            );
        }
        self.task = Some(task);
    }

    /// Does what is due, and says when to call it again if nothing is heard.
    pub fn advance(&mut self, now: Millis) -> Option<Millis> {
        while let Some(step) = self.confirmer.poll(now) {
            match step {
                Step::Ask(question, fields) => self.ask(question, &fields),
                Step::Send(id) => {
                    if let Err(end) = self.send(now, id) {
                        self.confirmer.abandon();
                        self.end(end);
                    }
                }
                Step::End(end) => self.end(end),
            }
        }
        self.confirmer.wake_at(now)
    }

    fn ask(&self, question: MessageId, fields: &Fields) {
        let Ok(outbox) = &self.outbox else { return };
        for message in self.description.questions(&self.asker, question, fields) {
            outbox.publish(message.topic, message.payload);
        }
    }

    fn send(&mut self, now: Millis, id: MessageId) -> Result<(), JobEnd> {
        let outbox = self.outbox.as_ref().map_err(|cause| JobEnd::Unreachable(cause.clone()))?;
        let task = self.task.as_ref().filter(|task| task.is_in_time()).ok_or(JobEnd::Late)?;
        let (message, sent) = (self.description)
            .command(&self.asker, id, &task.job.command, &self.known, &self.feed)
            .map_err(|cause| JobEnd::Failed(cause.to_string()))?;
        // The socket is to be gone by the time that the caller hears the deadline's verdict.
        let time_left = task.time_left().saturating_sub(RESET_MARGIN);
        if !outbox.publish_within(message.topic, message.payload, time_left) {
            return Err(JobEnd::Unreachable("the MQTT broker is not taking messages".to_owned()));
        }
        self.lift.forget_answers();
        self.confirmer.on_sent(now, sent);
        Ok(())
    }

    fn end(&mut self, end: JobEnd) {
        let Some(task) = self.task.take() else { return };
        let explained = |cause: String| match &self.description.mistake {
            Some(mistake) if !mistake.is_certain() => format!("{cause}, and {mistake}"),
            _ => cause,
        };
        // What confirmed it has been heard, so it is part of what is known.
        task.end(match end {
            JobEnd::Done(_) => JobEnd::Done(self.state()),
            JobEnd::DoneSaysGateway(_) => JobEnd::DoneSaysGateway(self.state()),
            JobEnd::Unconfirmed(cause) => JobEnd::Unconfirmed(explained(cause)),
            JobEnd::MayStillRun(cause) => JobEnd::MayStillRun(explained(cause)),
            other => other,
        });
    }
}

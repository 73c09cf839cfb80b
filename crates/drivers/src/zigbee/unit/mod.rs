//! One device: its state as far as it is known, and its job, between the broker and the link.

mod fetching;
mod grouping;
mod hearing;

use std::{collections::VecDeque, time::Duration};

use fetching::Readings;
use harmony_home::{Intent, State};
use harmony_link::{Id, Interrupters, JobEnd, Link, Millis};
use harmony_mqtt::Outbox;
use serde_json::Value;

use super::{
    description::Description,
    errand::Errand,
    feed::{Feed, extend_within_limit},
    hopes::Hopes,
    lift::Lift,
    mapping::Unwritable,
};
use crate::confirmation::{Confirmer, Fields, MessageId, Step};

/// How long after its start zigbee2mqtt may still be publishing its cache.
const REPLAY_AFTER_START: Millis = 60_000;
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
    hopes: Hopes,
    lift: Lift,
    tilt: Lift,
    /// The colour that it was last sent. Rounding on the way does not make that another one.
    color: Option<Value>,
    /// The clusters in which it has turned out to lack an optional attribute.
    lacking_clusters: Vec<u16>,
    must_fetch_state: bool,
    readings: Readings,
    confirmer: Confirmer,
    task: Option<Errand>,
    waiting: VecDeque<Errand>,
    members_to_read: Vec<String>,
    /// Whether its status has been seen to change since the last outage and the last pulse. Any other
    /// message may only repeat zigbee2mqtt's cache.
    is_status_fresh: bool,
    has_logged_unlisted_action: bool,
    /// Where the task was last said to be under way.
    told_place: Option<State>,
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
            hopes: Hopes::default(),
            lift: Lift::default(),
            tilt: Lift::default(),
            color: None,
            lacking_clusters: Vec::new(),
            must_fetch_state: false,
            readings: Readings::Unplanned,
            confirmer: Confirmer::default(),
            task: None,
            waiting: VecDeque::new(),
            members_to_read: Vec::new(),
            is_status_fresh: false,
            has_logged_unlisted_action: false,
            told_place: None,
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
            && own.probes == self.reduced(description.clone()).probes
            && own.node.ieee_address == description.node.ieee_address
    }

    fn reduced(&self, mut description: Description) -> Description {
        for probe in &mut description.probes {
            if self.lacking_clusters.contains(&probe.cluster.id) {
                probe.reduce(&description.mapping);
            }
        }
        description
    }

    pub fn redescribe(&mut self, now: Millis, description: Description) {
        if description.topic != self.description.topic {
            self.renamed_at = Some(now);
        }
        if description.settings != self.description.settings {
            self.lift = Lift::default();
            self.tilt = Lift::default();
        }
        self.description = self.reduced(description);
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
        if self.feed.expect_replay(at + REPLAY_AFTER_START) {
            self.is_status_fresh = false;
        }
    }

    /// A device that has become reachable is asked how it is, when its turn comes.
    pub fn set_reachable(&mut self, now: Millis, outbox: Result<&Outbox, String>) {
        match outbox {
            Ok(_) if self.outbox.is_ok() => {}
            Ok(outbox) => {
                self.outbox = Ok(outbox.clone());
                self.tell_recalled(now);
                self.plan_survey();
            }
            Err(cause) if self.outbox.as_ref().err() == Some(&cause) => {}
            Err(cause) => {
                if let Some(end) = self.confirmer.interrupt(&cause) {
                    self.end(end);
                }
                let _ = self.link.report_unreachable(self.id(), &cause);
                self.outbox = Err(cause);
                self.is_status_fresh = false;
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
        extend_within_limit(&self.description.device, &mut self.known, fields);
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

    fn start(&mut self, now: Millis, task: Errand) {
        if let Err(cause) = &self.outbox {
            return task.end(JobEnd::Unreachable(cause.clone()));
        }
        let deadline = now + task.time_left().as_millis() as Millis;
        let intent = self.description.device.intent(&task.command);
        self.forget_places();
        if intent == Intent::Query {
            return self.start_query(now, deadline, task);
        }
        let askable = self.description.checkable_fields();
        let basis = self.description.basis(&task.command, &self.known);
        if self.description.runs_motor(&task.command) {
            self.confirmer.start_motion(now, deadline, askable, basis);
        } else {
            self.confirmer.start_command(now, deadline, askable, basis);
        }
        self.take_task(task);
    }

    fn start_query(&mut self, now: Millis, deadline: Millis, task: Errand) {
        let askable = self.description.askable_fields();
        let mut fields = self.description.state_fields();
        let mut readings = self.description.reading_fields();
        // A reading's answer could pass for the gateway's word on the state, or hold up a sleeper's commands.
        let may_fetch_readings = fields.is_subset(&askable) && !self.description.node.may_sleep;
        if fields.is_empty() && self.known.is_empty() {
            fields.extend(readings.pop_first());
            if fields.is_empty() {
                return task.end(JobEnd::Failed("it cannot be asked, and has not reported yet".to_owned()));
            }
        }
        if may_fetch_readings {
            self.fetch(&self.description.without_read_along(readings));
        }
        if fields.is_empty() {
            // It sleeps between reports, so its last one is all that there is.
            return task.end(JobEnd::DoneSaysGateway(State::new()));
        }
        self.confirmer.start_query(now, deadline, askable, fields);
        self.take_task(task);
    }

    fn take_task(&mut self, task: Errand) {
        self.task = Some(task);
        self.told_place = None;
    }

    fn forget_places(&mut self) {
        self.lift.forget_answers();
        self.tilt.forget_answers();
    }

    /// Does what is due, and says when to call it again if nothing is heard.
    pub fn advance(&mut self, now: Millis) -> Option<Millis> {
        self.tell_progress(now);
        self.take_steps(now);
        while self.task.is_none()
            && let Some(errand) = self.waiting.pop_front()
        {
            self.start(now, errand);
            self.take_steps(now);
        }
        self.confirmer.wake_at(now)
    }

    fn take_steps(&mut self, now: Millis) {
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
    }

    fn tell_progress(&mut self, now: Millis) {
        let Some(task) = &self.task else { return };
        let place = self.confirmer.is_under_way(now).then(|| self.state());
        if place != self.told_place {
            task.under_way(place.clone());
            self.told_place = place;
        }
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
        let (messages, sent) = (self.description)
            .command(&self.asker, id, &task.command, &self.known, &self.feed)
            .map_err(|cause| JobEnd::Failed(cause.to_string()))?;
        if self.description.mapping.power.as_ref().is_some_and(|power| power.is_pulse)
            && sent.wanted.contains_key("status")
        {
            if !self.is_status_fresh && !self.description.device.is_on(&sent.wanted) {
                return Err(JobEnd::Failed(Unwritable::MayHaveClosed.to_string()));
            }
            self.is_status_fresh = false;
        }
        // The socket is to be gone by the time that the caller hears the deadline's verdict.
        let time_left = task.time_left().saturating_sub(RESET_MARGIN);
        for (index, message) in messages.into_iter().enumerate() {
            if !outbox.publish_within(message.topic, message.payload, time_left) {
                let cause = "the MQTT broker is not taking messages".to_owned();
                return Err(if index == 0 { JobEnd::Unreachable(cause) } else { JobEnd::MayStillRun(cause) });
            }
        }
        if self.description.runs_motor(&task.command) {
            task.yield_to(Interrupters::AnyMotion);
        }
        if let Some(color) = sent.wanted.get("color") {
            self.color = Some(color.clone());
        }
        self.forget_places();
        self.confirmer.on_sent(now, sent);
        Ok(())
    }

    fn end(&mut self, end: JobEnd) {
        let Some(task) = self.task.take() else { return };
        let end = self.doubted(end);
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

//! What a [`Unit`] makes of zigbee2mqtt's messages: reports, events, answers and failures.

use std::time::SystemTime;

use harmony_home::{State, number, quoted};
use harmony_link::Millis;
use serde_json::Value;

use super::{Readings, Unit};
use crate::{
    confirmation::{Fields, Report},
    zigbee::{
        attributes::Attribute,
        bridge::Failure,
        color,
        feed::{self, extend_within_limit},
        probe::{DELIVERY, Label, RawAnswer},
    },
};

/// zigbee2mqtt publishes a device's cache again right after renaming it.
const REPLAY_AFTER_RENAMING: Millis = 1000;

/// When zigbee2mqtt last heard the device, on our clock, if the message says.
fn seen_at(now: Millis, payload: &State) -> Option<i64> {
    let age = feed::age_of(payload, SystemTime::now())?;
    (now as i64).checked_sub_unsigned(age)
}

impl Unit {
    fn read(&self, payload: &State) -> State {
        let mut state = self.description.mapping.read(&self.description.device, payload);
        if !state.contains_key("color_temperature")
            && let (Some(shown), Some(sent)) = (state.get_mut("color"), &self.color)
            && color::is_near(shown, sent)
        {
            *shown = sent.clone();
        }
        state
    }

    pub fn on_message(&mut self, now: Millis, payload: &State, is_retained: bool) {
        if self.is_run_by_members() {
            return;
        }
        let state = self.read(payload);
        let mut idle = self.description.mapping.idle_temperature(&self.description.device, payload);
        let repeats_cache = self.description.settings.repeats_cache;
        let report = self.feed.compare(&self.description.device, payload, state, repeats_cache);
        if is_retained {
            idle.extend(report.state);
            return self.take_retained(now, payload, &idle);
        }
        let event = self.description.mapping.event_of(payload);
        let is_just_renamed = self.renamed_at.take().is_some_and(|at| now < at + REPLAY_AFTER_RENAMING);
        let is_known = report.state.iter().all(|(field, value)| self.known.get(field) == Some(value));
        if self.feed.take_replay(now, payload) || (is_just_renamed && is_known && event.is_none()) {
            idle.extend(report.state);
            return self.take_replay(now, payload, idle);
        }
        self.is_status_fresh |= report.changed.contains("status");
        self.readings = match self.readings {
            Readings::WantedOnceAwake => Readings::Wanted,
            Readings::Owed => Readings::Heard,
            other => other,
        };

        let mut hoped = self.take_report(now, report, idle, feed::is_answer(payload));
        for (property, value) in payload {
            if let Some(label) = Label::parse(property).filter(|label| label.asker == self.asker) {
                self.on_answer(now, &label, Some(RawAnswer::ByName(value)));
            }
        }
        // The answer that comes with a command was given before zigbee2mqtt cached its hope.
        hoped.retain(|field, value| self.known.get(field) != Some(value));
        self.hopes.add(hoped);

        if let Some(name) = event {
            self.log_refusal(self.link.report_event(self.id(), &name));
        } else if let Some(action) = self.description.mapping.events.unlisted_in(payload) {
            self.on_unlisted_action(action);
        }
    }

    fn on_unlisted_action(&mut self, action: &str) {
        // Where no list describes it, its entry has chosen the events.
        if self.description.node.ieee_address.is_none() || self.description.is_hidden() {
            return;
        }
        self.link.report_gap();
        if !std::mem::replace(&mut self.has_logged_unlisted_action, true) {
            let (id, action) = (quoted(self.id()), quoted(action));
            tracing::warn!(
                "{id} sent the action {action}, which zigbee2mqtt does not list for it; each such is told as a gap"
            );
        }
    }

    /// Passes on what is the device's own, and gives what may be only zigbee2mqtt's hope.
    fn take_report(&mut self, now: Millis, report: Report, idle: State, is_answer: bool) -> State {
        let mut hoped = State::new();
        for (field, value) in &report.state {
            let is_new_word = !self.description.settings.is_optimistic && report.changed.contains(field);
            let is_askable = self.description.probes.iter().any(|probe| probe.fields.contains(field));
            if is_askable && !is_new_word && self.confirmer.doubts(field, value) {
                hoped.insert(field.clone(), value.clone());
            }
        }
        for (field, lift) in [("position", &mut self.lift), ("tilt", &mut self.tilt)] {
            if let Some(place) = report.state.get(field).and_then(Value::as_f64) {
                lift.on_position_shown(place);
            }
        }
        self.confirmer.on_report(now, &report);

        let Report { mut state, changed, .. } = report;
        let shows_white = state.contains_key("color_temperature");
        let still_hoped = self.hopes.sift(&mut state);
        // zigbee2mqtt works it out from the colour, and so from a colour that it only hopes for.
        let is_idle_sound = !is_answer && !hoped.contains_key("color") && !still_hoped.contains("color");
        if !is_answer && self.task.is_none() {
            // The device has just spoken, and may have done it after all.
            self.confirmer.refresh(still_hoped);
        }
        state.retain(|field, _| {
            let is_only_cache = is_answer && !changed.contains(field) && self.known.contains_key(field);
            !is_only_cache && !hoped.contains_key(field)
        });
        if shows_white && !state.contains_key("color_temperature") {
            // It was worked out from that.
            state.remove("color");
        }
        if is_idle_sound || !self.known.contains_key("color_temperature") {
            state.extend(idle);
        }
        self.tell_heard(now, &state);
        hoped
    }

    /// The broker kept it, for who knows how long. It is the latest, though.
    fn take_retained(&mut self, now: Millis, payload: &State, state: &State) {
        let seen_at = seen_at(now, payload);
        if seen_at.is_some() || state.iter().any(|(field, value)| self.known.get(field) != Some(value)) {
            extend_within_limit(&self.description.device, &mut self.known, state);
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
        extend_within_limit(&self.description.device, &mut self.known, &state);
        self.tell_recalled(now);
    }

    /// `answer` is `None` if the device gave none.
    pub fn on_answer(&mut self, now: Millis, label: &Label, answer: Option<RawAnswer>) {
        if label.probe == self.description.probes.len() && answer.is_some() {
            let state = State::from_iter([(DELIVERY.to_owned(), true.into())]);
            let fields = Fields::from([DELIVERY.to_owned()]);
            return self.confirmer.on_answer(now, label.question, &fields, &state);
        }
        let probe = self.description.probes.get(label.probe);
        let payload = probe.zip(answer.as_ref()).and_then(|(probe, answer)| probe.payload_of(answer));
        let (Some(probe), Some(payload)) = (probe, payload) else {
            if answer.is_some() {
                self.reduce_probe(label.probe);
            }
            self.confirmer.on_receipt(now, label.question);
            return self.confirmer.on_question_failed(now, false);
        };
        let mut state = self.read(&payload);
        if !probe.fields.contains("color") {
            // Without the colour mode, a colour temperature does not say that the lamp is white.
            state.remove("color");
        }
        let mut fields = probe.fields.clone();
        let lifts =
            [(Attribute::Lift, "position", &mut self.lift), (Attribute::Tilt, "tilt", &mut self.tilt)];
        for (attribute, field, lift) in lifts {
            if probe.reads(attribute)
                && let Some(answer) = state.remove(field).as_ref().and_then(Value::as_f64)
            {
                match lift.on_answer(answer) {
                    Some(place) => state.extend([(field.to_owned(), number(place))]),
                    None => fields.retain(|other| other != field),
                }
            }
        }
        let is_partial = !fields.is_empty() && fields != probe.fields;
        self.hopes.on_answer(&probe.fields);
        self.tell_heard(now, &state);
        if fields.contains("color_temperature") && state.contains_key("color") {
            // A lamp that shows a colour has given a valid answer, and not the wanted one.
            state.entry("color_temperature").or_insert_with(|| "not in use".into());
        }
        self.confirmer.on_answer(now, label.question, &fields, &state);
        if is_partial {
            self.confirmer.on_answer(now, label.question, &Fields::new(), &State::new());
        }
    }

    /// The device lacks one of this read's attributes, which is likely to be an optional one.
    fn reduce_probe(&mut self, index: usize) {
        let Some(probe) = self.description.probes.get_mut(index) else { return };
        if !self.lacking_clusters.contains(&probe.cluster.id) {
            self.lacking_clusters.push(probe.cluster.id);
            self.confirmer.on_unsupported(&probe.reduce(&self.description.mapping));
        }
    }

    pub fn on_failure(&mut self, now: Millis, failure: &Failure) {
        let node = &self.description.node;
        let endpoint = self.description.endpoint_name.as_ref().and_then(|name| node.endpoint_named(name));
        if endpoint.zip(failure.endpoint).is_some_and(|(ours, failed)| ours != failed) {
            return;
        }
        if failure.is_command {
            return self.confirmer.on_command_failed(now);
        }
        // In a sleeping device's queue a question is dropped for its like, and the command stays.
        let is_in_order = !node.may_sleep || failure.lacking_cluster.is_some();
        let lacking = failure.lacking_cluster.as_deref();
        if let Some(index) = self.description.probes.iter().position(|it| Some(it.cluster.name) == lacking) {
            self.reduce_probe(index);
        }
        self.confirmer.on_question_failed(now, is_in_order);
    }
}

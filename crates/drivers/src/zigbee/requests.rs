//! The messages that command and question one device, and what may be expected of each.

use harmony_home::{Command, Intent, State};
use harmony_link::Millis;
use serde_json::{Value, json};

use super::{
    bridge::Asking,
    feed::Feed,
    lineup::Description,
    mapping::Unwritable,
    probe::{Label, Probe},
};
use crate::confirmation::{Basis, Fields, MessageId, Sent};

/// The longest that a bolt, and a cover, are taken to need from one end to the other.
const BOLT_TIME: Millis = 10_000;
const COVER_TIME: Millis = 60_000;
/// A lamp's clock is not exact.
const FADE_MARGIN: Millis = 500;

pub(super) struct Message {
    pub topic: String,
    pub payload: String,
}

impl Description {
    /// The fields that the device itself answers for.
    pub fn askable_fields(&self) -> Fields {
        self.probes.iter().flat_map(|probe| probe.fields.iter().cloned()).collect()
    }

    /// The fields that zigbee2mqtt will fetch on a `/get`. They include the askable ones.
    pub fn fetchable_fields(&self) -> Fields {
        let mut fields: Fields =
            self.mapping.askable.iter().flat_map(|it| self.mapping.fields_of(&it.property)).collect();
        fields.retain(|field| match field.as_str() {
            "status" => true,
            "mode" => !self.device.mode_names().is_empty(),
            property => self.device.range(property).is_some(),
        });
        fields
    }

    /// What must be learnt before a command can be put as the state that it leads to.
    pub fn basis(&self, intent: &Intent, known: &State) -> Basis {
        let mut fields = Fields::new();
        let is_relative = matches!(intent, Intent::Toggle | Intent::Adjust(_));
        if is_relative || (self.mapping.mode.is_some() && !intent.sets("mode")) {
            fields.insert("status".to_owned());
        }
        if let Intent::Adjust(property) = intent {
            fields.insert(property.to_owned());
        }
        let askable = self.askable_fields();
        let fetchable = self.fetchable_fields();
        fields.retain(|field| {
            askable.contains(field) || (fetchable.contains(field) && !known.contains_key(field))
        });
        Basis { fields, is_required: is_relative && !self.node.may_sleep }
    }

    pub fn questions(&self, asker: &str, question: MessageId, fields: &Fields) -> Vec<Message> {
        let mut messages = Vec::new();
        for (index, probe) in self.probes.iter().enumerate() {
            if !probe.fields.is_disjoint(fields) {
                messages.push(self.read(probe, &Label { asker, question, probe: index }));
            }
        }
        messages.extend(self.fetch(&(fields - &self.askable_fields())));
        messages
    }

    fn read(&self, probe: &Probe, label: &Label) -> Message {
        if let (Some(Asking::RawAction), Some(base)) = (self.settings.asking, &self.base) {
            let payload = probe.as_raw_action(label, &self.node).to_string();
            return Message { topic: format!("{base}/bridge/request/action"), payload };
        }
        if probe.is_on_command_endpoint {
            let payload = json!({ self.read_key(): probe.as_read(label) }).to_string();
            return Message { topic: format!("{}/set", self.topic), payload };
        }
        let payload = json!({ "read": probe.as_read(label) }).to_string();
        Message { topic: format!("{}/{}/set", self.topic, probe.endpoint), payload }
    }

    fn read_key(&self) -> String {
        match &self.endpoint_name {
            Some(endpoint) => format!("read_{endpoint}"),
            None => "read".to_owned(),
        }
    }

    /// A `/get`, whose answer looks like any other report.
    pub fn fetch(&self, fields: &Fields) -> Option<Message> {
        let mut payload = State::new();
        for askable in &self.mapping.askable {
            if !self.mapping.fields_of(&askable.property).is_disjoint(fields) {
                payload.insert(askable.property.clone(), "".into());
            }
        }
        let topic = format!("{}/get", self.topic);
        (!payload.is_empty()).then(|| Message { topic, payload: Value::from(payload).to_string() })
    }

    /// The `/set` for a command. `known` is the device's state, and `feed` what zigbee2mqtt takes it to be.
    pub fn command(
        &self,
        asker: &str,
        id: MessageId,
        command: &Command,
        known: &State,
        feed: &Feed,
    ) -> Result<(Message, Sent), Unwritable> {
        let payload = self.payload(command, known)?;
        // Read back through the device's own scale, the wish and the report round alike.
        let mut wanted = self.mapping.wanted(&self.device, &payload);
        if wanted.is_empty() {
            return Err(Unwritable::NoSuchSetting);
        }
        if self.mapping.mode.is_some() && self.askable_fields().contains("status") {
            // It was left in its mode because it was taken to be on.
            wanted.entry("status").or_insert_with(|| "on".into());
        }
        let mut sent = self.expectation(id, wanted, known, self.may_show_hope(&payload, feed));
        let mut text = Value::from(payload.clone()).to_string();

        // zigbee2mqtt works through a message's properties in turn and publishes once, at the end. So
        // a read that comes last is both the question and the receipt. It moves `state: OFF` behind
        // the read, though; then the change in what it shows is the better receipt, if there will be one.
        let is_read_first = payload.get("state").is_some_and(|state| state == "OFF");
        let will_show = feed.shown("status").is_some_and(|shown| Some(shown) != sent.wanted.get("status"));
        let is_wanted = |probe: &Probe| sent.wanted.keys().any(|field| probe.fields.contains(field));
        let index = self.probes.iter().position(|probe| probe.is_on_command_endpoint && is_wanted(probe));
        if let Some(index) = index.filter(|_| self.settings.asking == Some(Asking::Read)) {
            sent.has_receipt = true;
            if !(is_read_first && will_show) {
                let read = self.probes[index].as_read(&Label { asker, question: id, probe: index });
                text.pop();
                text = format!("{text},{}:{read}}}", Value::from(self.read_key()));
                sent.asked_with_it = self.probes[index].fields.clone();
            }
        }
        Ok((Message { topic: format!("{}/set", self.topic), payload: text }, sent))
    }

    /// `toggle` and `adjust_*` are sent as the state that they lead to, so that an answer can confirm them.
    fn payload(&self, command: &Command, known: &State) -> Result<State, Unwritable> {
        let intent = self.device.intent(command);
        let mut state = State::new();
        self.device.merge(&mut state, known.clone());
        let lacks_basis = match &intent {
            Intent::Toggle => !state.contains_key("status"),
            Intent::Adjust(property) => !state.contains_key(property),
            _ => false,
        };
        if lacks_basis {
            return Err(Unwritable::StateUnknown);
        }
        let mut target = state.clone();
        self.device.apply(&mut target, command, None);
        self.mapping.write(&self.device, &intent, &state, &target)
    }

    /// Whether zigbee2mqtt could show all that this payload asks for without a word from the device.
    fn may_show_hope(&self, payload: &State, feed: &Feed) -> bool {
        let wanted = self.mapping.read(&self.device, payload);
        let needs_device = |property: &String| {
            let is_new = |field: &String| feed.shown(field) != wanted.get(field);
            self.node.never_hoped_for.contains(&property.as_str())
                && (payload.len() == 1 || self.mapping.fields_of(property).iter().any(is_new))
        };
        self.settings.is_optimistic && !payload.keys().any(needs_device)
    }

    fn motion_time(&self) -> Millis {
        match self.device.kind.name() {
            _ if self.device.kind.is_guarded() => BOLT_TIME,
            "curtain" => COVER_TIME,
            "light" if self.settings.transition > 0 => self.settings.transition + FADE_MARGIN,
            _ => 0,
        }
    }

    fn expectation(&self, id: MessageId, wanted: State, known: &State, may_show_hope: bool) -> Sent {
        let is_lock = self.device.kind.is_guarded();
        let has_motor = is_lock || self.device.kind.name() == "curtain";
        let may_act_later = has_motor || self.node.may_sleep;
        // For some thermostats zigbee2mqtt only notes the wish, for the device to fetch.
        let may_be_only_noted = wanted.contains_key("temperature")
            || (self.mapping.mode.is_some() && self.mapping.power.is_none());
        let is_hope_too_little = may_show_hope && (may_act_later || may_be_only_noted);
        let can_be_fetched = self.fetchable_fields().iter().any(|field| wanted.contains_key(field));
        Sent {
            id,
            wanted,
            before: known.clone(),
            has_receipt: false,
            asked_with_it: Fields::new(),
            may_act_later,
            motion_time: self.motion_time(),
            reports_needed: if is_hope_too_little || can_be_fetched { 2 } else { 1 },
            // With nothing fetched, a repeat is as likely to come from any report that changed nothing.
            ignores_repeats: is_hope_too_little && !can_be_fetched && self.settings.repeats_cache,
            needs_change: is_lock,
        }
    }
}

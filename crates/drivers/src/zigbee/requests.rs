//! The messages that question one device, and which of its fields can be had by each.

use harmony_home::{Access, Command, Intent, State};
use serde_json::{Value, json};

use super::{
    attributes::Attribute,
    bridge::Asking,
    description::Description,
    mapping::Askable,
    probe::{DELIVERY, Label, Probe},
};
use crate::confirmation::{Basis, Fields, MessageId};

const MAIN_FIELDS: [&str; 7] =
    ["status", "mode", "brightness", "color_temperature", "position", "speed", "temperature"];

pub(super) struct Message {
    pub topic: String,
    pub payload: String,
}

impl Description {
    /// The fields that the device itself answers for.
    pub fn askable_fields(&self) -> Fields {
        self.probes.iter().flat_map(|probe| probe.fields.iter().cloned()).collect()
    }

    /// The same, and whether a command that leaves nothing to show has gone out.
    pub fn checkable_fields(&self) -> Fields {
        let mut fields = self.askable_fields();
        if self.delivery_probe().is_some() {
            fields.insert(DELIVERY.to_owned());
        }
        fields
    }

    fn delivery_probe(&self) -> Option<Probe> {
        self.settings.asking.and_then(|_| Probe::of_delivery(&self.node))
    }

    /// The fields that zigbee2mqtt will fetch on a `/get`. They include the askable ones.
    pub fn fetchable_fields(&self, is_wanted: impl Fn(&Askable) -> bool) -> Fields {
        let askables = self.mapping.askable.iter().filter(|askable| is_wanted(askable));
        let mut fields: Fields = askables.flat_map(|it| self.mapping.fields_of(&it.property)).collect();
        fields.retain(|field| match field.as_str() {
            "status" => self.device.status_words().is_some(),
            property => self.device.property(property).is_some(),
        });
        fields
    }

    /// What `get_status` waits for. Many models answer for their presets and the like late or never.
    pub fn state_fields(&self) -> Fields {
        let askable = self.askable_fields();
        let mut fields = self.fetchable_fields(|it| !it.is_setting);
        fields.retain(|field| askable.contains(field) || MAIN_FIELDS.contains(&field.as_str()));
        fields.retain(|field| self.device.property(field).is_none_or(|it| it.access != Access::ReadOnly));
        fields
    }

    /// What else can be fetched, but for settings.
    pub fn reading_fields(&self) -> Fields {
        &self.fetchable_fields(|it| !it.is_setting) - &self.state_fields()
    }

    /// Leaves out the room temperature, where the read of the state brings it anyway.
    pub fn without_read_along(&self, mut fields: Fields) -> Fields {
        if self
            .probes
            .iter()
            .any(|probe| probe.reads(Attribute::LocalTemperature) && !probe.fields.is_empty())
        {
            fields.remove("current_temperature");
        }
        fields
    }

    pub fn takes_commands(&self) -> bool {
        self.device.status_words().is_some()
            || self.device.properties().any(|it| it.access == Access::Writable)
    }

    /// Whether it starts, turns or stops a motor, and so takes over from any such command before it. A valve
    /// that is only a relay is done at once, and a second pulse to a door may move it either way.
    pub fn runs_motor(&self, command: &Command) -> bool {
        let is_steered = self.mapping.has_position() || self.mapping.stop.is_some();
        self.device.is_motion(command) && (is_steered || self.device.kind.name() == "curtain")
    }

    /// The fields that show a motor's way. A tilt counts only if it is known as well as the position.
    pub fn travelling_fields(&self) -> Fields {
        let askable = self.askable_fields();
        let mut fields = Fields::from(["position", "tilt"].map(str::to_owned));
        fields.retain(|field| self.device.property(field).is_some());
        if fields.len() > 1 && askable.contains("tilt") != askable.contains("position") {
            fields.remove("tilt");
        }
        fields
    }

    /// What must be learnt before a command can be put as the state that it leads to.
    pub fn basis(&self, command: &Command, known: &State) -> Basis {
        let intent = self.device.intent(command);
        let mut fields = Fields::new();
        let is_relative = matches!(intent, Intent::Toggle | Intent::Adjust(_));
        let sets_mode = matches!(&intent, Intent::Set(settings) if settings.contains_key("mode"));
        let needs_mode = self.mapping.mode.is_some() && !sets_mode && self.device.decides(command, "status");
        if is_relative || needs_mode {
            fields.insert("status".to_owned());
        }
        if let Intent::Adjust(property) = intent {
            fields.insert(property);
        }
        let askable = self.askable_fields();
        let fetchable = self.fetchable_fields(|_| true);
        fields.retain(|field| {
            askable.contains(field) || (fetchable.contains(field) && !known.contains_key(field))
        });
        Basis { fields, is_required: is_relative && !self.node.may_sleep }
    }

    pub fn questions(&self, asker: &str, question: MessageId, fields: &Fields) -> Vec<Message> {
        let mut messages = Vec::new();
        let delivery = self.delivery_probe().filter(|_| fields.contains(DELIVERY));
        for (index, probe) in self.probes.iter().chain(&delivery).enumerate() {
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

    pub fn read_key(&self) -> String {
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
}

//! The messages that command one device, and what may be expected of each.

use harmony_home::{Command, Intent, State};
use harmony_link::Millis;
use serde_json::Value;

use super::{
    bridge::Asking,
    color,
    description::Description,
    feed::Feed,
    mapping::Unwritable,
    probe::{DELIVERY, Label, Probe},
    requests::Message,
};
use crate::confirmation::{Fields, MessageId, Sent};

/// The longest that a bolt, and a cover, are taken to need from one end to the other.
const BOLT_TIME: Millis = 10_000;
const COVER_TIME: Millis = 60_000;
/// A lamp's clock is not exact.
const FADE_MARGIN: Millis = 500;

impl Description {
    /// The `/set` for a command. `known` is the device's state, and `feed` what zigbee2mqtt takes it to be.
    pub fn command(
        &self,
        asker: &str,
        id: MessageId,
        command: &Command,
        known: &State,
        feed: &Feed,
    ) -> Result<(Vec<Message>, Sent), Unwritable> {
        let mut payload = self.payload(command, known)?;
        let mut sent = self.expectation(command, &payload, known, feed);
        sent.id = id;
        let topic = format!("{}/set", self.topic);
        let mut messages = Vec::new();
        if let Some(lift) = self.take_lift_beside_tilt(&mut payload) {
            messages.push(Message { topic: topic.clone(), payload: Value::from(lift).to_string() });
        }
        let mut text = Value::from(payload.clone()).to_string();

        // zigbee2mqtt works through a message's properties in turn and publishes once, at the end. So
        // a read that comes last is both the question and the receipt. It moves `state: OFF` behind
        // the read, though; then the change in what it shows is the better receipt, if there will be one.
        let is_read_first = payload.get("state").is_some_and(|state| state == "OFF");
        let will_show = feed.shown("status").is_some_and(|shown| Some(shown) != sent.wanted.get("status"));
        let fields = sent.fields();
        let is_wanted = |probe: &Probe| !probe.fields.is_disjoint(&fields);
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
        messages.push(Message { topic, payload: text });
        Ok((messages, sent))
    }

    /// One converter sets both, and zigbee2mqtt runs a converter only once for a message.
    fn take_lift_beside_tilt(&self, payload: &mut State) -> Option<State> {
        let property_for =
            |field: &str| payload.keys().find(|property| self.mapping.fields_of(property).contains(field));
        let property = property_for("tilt").and(property_for("position"))?.clone();
        Some(State::from_iter(payload.remove_entry(&property)))
    }

    /// `toggle` and `adjust_*` are sent as the state that they lead to, so that an answer can confirm them.
    fn payload(&self, command: &Command, known: &State) -> Result<State, Unwritable> {
        let intent = self.device.intent(command);
        let mut state = State::new();
        self.device.merge(&mut state, known.clone());
        let lacks_basis = match &intent {
            Intent::Toggle => !state.contains_key("status"),
            Intent::Adjust(property) => !state.contains_key(property),
            Intent::Query | Intent::Switch(_) | Intent::Set(_) | Intent::Stop | Intent::Act(_) => false,
        };
        if lacks_basis {
            return Err(Unwritable::StateUnknown);
        }
        let mut target = state.clone();
        self.device.apply(&mut target, command, None);
        let payload = self.mapping.write(&self.device, &intent, &state, &target)?;
        if payload.is_empty() { Err(Unwritable::NoSuchSetting) } else { Ok(payload) }
    }

    /// What the device must show once it has taken this payload.
    fn wanted(&self, command: &Command, payload: &State) -> State {
        // Read back through the device's own scale, the wish and the report round alike.
        let mut wanted = self.mapping.wanted(&self.device, payload);
        if wanted.contains_key("color_temperature") {
            wanted.remove("color");
        } else if let Intent::Set(settings) = self.device.intent(command)
            && let (Some(color), Some(asked)) = (wanted.get_mut("color"), settings.get("color"))
            && color::is_near(color, asked)
        {
            *color = asked.clone();
        }
        let count = wanted.len();
        wanted.retain(|field, _| !self.mapping.is_write_only(field));
        if wanted.is_empty() || wanted.len() < count {
            wanted.insert(DELIVERY.to_owned(), true.into());
        }
        if self.mapping.mode.is_some()
            && self.device.decides(command, "status")
            && self.askable_fields().contains("status")
        {
            // It was left in its mode because it was taken to be on.
            wanted.entry("status").or_insert_with(|| "on".into());
        }
        wanted
    }

    /// Whether zigbee2mqtt could show all that this payload asks for without a word from the device.
    fn may_show_hope(&self, payload: &State, feed: &Feed) -> bool {
        let hope = self.mapping.read(&self.device, payload);
        let needs_device = |property: &String| {
            let is_new = |field: &String| feed.shown(field) != hope.get(field);
            self.node.never_hoped_for.contains(&property.as_str())
                && (payload.len() == 1 || self.mapping.fields_of(property).iter().any(is_new))
        };
        self.settings.is_optimistic && !hope.is_empty() && !payload.keys().any(needs_device)
    }

    fn expectation(&self, command: &Command, payload: &State, known: &State, feed: &Feed) -> Sent {
        let runs_motor = self.runs_motor(command);
        let mut travelling = if runs_motor { self.travelling_fields() } else { Fields::new() };
        if self.device.intent(command) == Intent::Stop {
            // Slats that keep their tilt do not show that the blind stands still.
            if !travelling.contains("position") {
                travelling.clear();
            }
            return Sent { is_stop: true, travelling, ..Sent::default() };
        }
        let wanted = self.wanted(command, payload);
        let kind = self.device.kind.name();
        let moves_bolt = kind == "lock" && wanted.contains_key("status");
        let moves_cover = runs_motor || wanted.contains_key("position") || wanted.contains_key("tilt");
        let motion_time = match kind {
            _ if moves_bolt => BOLT_TIME,
            _ if moves_cover => COVER_TIME,
            "light" if self.settings.transition > 0 => self.settings.transition + FADE_MARGIN,
            _ => 0,
        };
        let may_act_later = moves_bolt || moves_cover || kind == "garage_door" || self.node.may_sleep;
        // For some thermostats zigbee2mqtt only notes the wish, for the device to fetch.
        let may_be_only_noted = wanted.contains_key("temperature")
            || (self.mapping.mode.is_some() && self.mapping.power.is_none());
        let is_hope_too_little = self.may_show_hope(payload, feed) && (may_act_later || may_be_only_noted);
        let can_be_fetched = self.fetchable_fields(|_| true).iter().any(|field| wanted.contains_key(field));
        Sent {
            is_blind: wanted.contains_key(DELIVERY),
            wanted,
            before: known.clone(),
            may_act_later,
            motion_time,
            reports_needed: if is_hope_too_little || can_be_fetched { 2 } else { 1 },
            // With nothing fetched, a repeat is as likely to come from any report that changed nothing.
            ignores_repeats: is_hope_too_little && !can_be_fetched && self.settings.repeats_cache,
            needs_change: moves_bolt,
            travelling,
            ..Sent::default()
        }
    }
}

//! The devices that one model amounts to, and the id of each.

use std::sync::Arc;

use harmony_home::Device;

use super::{
    events::Events,
    exposes::{Definition, Expose},
    extras::{COMMON, is_offered},
    guarded,
    mapping::Mapping,
    part::Part,
    released::Released,
    standard,
};

const REMOTE_WORDS: &[&str] =
    &["button", "buttons", "remote", "switch", "dimmer", "knob", "cube", "keypad", "keyfob"];
/// Readings that say how a button is, and not what it senses.
const UPKEEP: &[&str] = &["battery", "battery_low", "battery_state", "voltage", "tamper"];

/// One of our devices.
#[derive(Clone)]
pub(super) struct Output {
    /// What follows the device's name in the id, if anything does.
    pub suffix: Option<String>,
    /// zigbee2mqtt's name for the endpoint that it is on.
    pub endpoint: Option<String>,
    pub device: Arc<Device>,
    pub mapping: Arc<Mapping>,
    /// The kind that release 0.1 gave this id, if it gave the id at all.
    pub released_as: Option<&'static str>,
}

/// A part with its place in the id.
pub(super) struct Named {
    pub part: Part,
    pub suffix: Option<String>,
    pub released_as: Option<&'static str>,
}

#[derive(Default)]
pub(super) struct Parts {
    pub all: Vec<Named>,
    /// The properties that could not be offered.
    pub left_out: Vec<String>,
}

/// Every id of release 0.1 stays with the part that it meant.
pub(super) fn read_parts(definition: &Definition) -> Parts {
    let released = Released::of(definition);
    let mut parts = Parts::default();
    let mut new = Vec::new();
    for output in definition.exposes.iter().filter(|it| it.is_output() && it.category.is_none()) {
        let Some(part) = standard::read_output(output, definition) else { continue };
        match released.suffix_of(output) {
            Some(suffix) => parts.all.push(Named { part, suffix, released_as: Some(released_kind(output)) }),
            None if part.device.is_setting => {}
            None => new.push(part),
        }
    }
    if new.is_empty() && parts.listed().next().is_none() {
        new = read_bare_parts(definition);
    }
    if !parts.listed().map(|named| &named.part).chain(&new).any(|part| part.is("siren")) {
        new.extend(guarded::read_siren(definition));
    }
    let mut events = Events::of(definition).into_iter();
    let first_events = events.next();
    let was_sensor = !released.readings.is_empty();
    if parts.listed().next().is_none() {
        let is_whole = |part: &Part| match part.device.kind.name() {
            "siren" => !guarded::is_detector(definition),
            _ => part.device.kind.is_guarded() || !was_sensor,
        };
        match new.as_slice() {
            [only] if is_whole(only) => {}
            [_, _, ..] if !was_sensor => {}
            _ => new.insert(0, holder(definition, first_events.is_some())),
        }
    }
    for (index, batch) in events.enumerate() {
        let mut part = Part::new("button", &format!("buttons_{}", index + 2), None);
        part.take_events(batch);
        new.push(part);
    }
    parts.name(new, was_sensor);
    parts.share_out(definition, &released, first_events);
    parts.all.retain(|named| named.released_as.is_some() || !named.part.is_empty());
    parts
}

fn released_kind(output: &Expose) -> &'static str {
    match output.r#type.as_str() {
        "light" => "light",
        "fan" => "fan",
        "lock" => "lock",
        "cover" => "curtain",
        "climate" => "ac",
        _ => "switch",
    }
}

fn read_bare_parts(definition: &Definition) -> Vec<Part> {
    if let Some(door) = guarded::read_door(definition) {
        return vec![door];
    }
    let valves = guarded::read_valves(definition);
    if valves.is_empty() { standard::read_bare_outputs(definition) } else { valves }
}

/// The device that has a model's readings, settings and events when no output does.
fn holder(definition: &Definition, has_events: bool) -> Part {
    let mut readings = definition.values().filter(|it| is_offered(it) && !it.is_settable()).peekable();
    let has_readings = readings.peek().is_some();
    let senses = readings.any(|it| it.category.is_none() && !UPKEEP.contains(&it.name.as_str()));
    let is_remote = definition.says(REMOTE_WORDS) && !definition.says(&["sensor", "detector"]);
    let kind = match has_events {
        true if is_remote || !senses => "button",
        _ if has_readings || !Released::of(definition).readings.is_empty() => "sensor",
        _ => "custom",
    };
    Part::new(kind, if kind == "custom" { "device" } else { kind }, None)
}

impl Part {
    fn take_events(&mut self, events: Events) {
        self.device.own_events = events.names.clone();
        self.mapping.events = events;
    }

    fn is_empty(&self) -> bool {
        self.mapping == Mapping::default()
    }

    /// A value's name here, if its property says that it is this part's.
    fn own_name<'a>(&self, expose: &'a Expose) -> Option<&'a str> {
        let is_one_of_several = self.endpoint.is_some() || self.label.parse::<u8>().is_ok();
        expose.property_before(&self.label).filter(|_| is_one_of_several)
    }
}

impl Parts {
    fn listed(&self) -> impl Iterator<Item = &Named> {
        self.all.iter().filter(|named| !named.part.device.is_setting)
    }

    fn is_taken(&self, suffix: Option<&str>) -> bool {
        self.all.iter().any(|named| named.suffix.as_deref() == suffix)
    }

    /// Gives an id to each part that release 0.1 did not have as an output.
    fn name(&mut self, new: Vec<Part>, was_sensor: bool) {
        let has_peers = new.get(1).is_some_and(|second| second.device.kind == new[0].device.kind);
        for part in new {
            if self.all.is_empty() && (was_sensor || !has_peers || part.is("button")) {
                self.all.push(Named { part, suffix: None, released_as: was_sensor.then_some("sensor") });
                continue;
            }
            let property = part.mapping.power.as_ref().map(|power| &power.property);
            let free = [&part.label].into_iter().chain(property).find(|it| !self.is_taken(Some(it))).cloned();
            match free {
                Some(suffix) => self.all.push(Named { part, suffix: Some(suffix), released_as: None }),
                None => self.left_out.push(part.label),
            }
        }
    }

    /// The part that has what belongs to the whole model.
    fn main(&self) -> Option<usize> {
        let is_climate = |named: &Named| named.part.is("thermostat") || named.part.is("ac");
        let first = || self.all.iter().position(|named| !named.part.device.is_setting);
        self.all.iter().position(is_climate).or_else(first)
    }

    /// Gives each reading and setting to the part that it belongs to.
    fn share_out(&mut self, definition: &Definition, released: &Released, events: Option<Events>) {
        let Some(main) = self.main() else { return };
        if let Some(events) = events {
            self.all[main].part.take_events(events);
        }
        let mut rest: Vec<&Expose> = definition.values().filter(|it| is_offered(it)).collect();
        for reading in &released.readings {
            if !self.all[main].part.offer_as_released(reading) {
                self.left_out.push(reading.property.clone());
            }
        }
        rest.retain(|expose| !released.has_reading(expose));
        // If there is no room for all, readings matter more.
        rest.sort_by_key(|expose| expose.is_settable());
        for expose in rest {
            if self.listed().any(|named| named.part.mapping.uses(&expose.property)) {
                continue;
            }
            let (owner, name) = self.owner_of(expose).unwrap_or((main, &expose.property));
            if !self.all[owner].part.offer(name, expose) {
                self.left_out.push(expose.property.clone());
            }
        }
        self.offer_common_of_other_endpoints(main, definition);
    }

    fn owner_of<'a>(&self, expose: &'a Expose) -> Option<(usize, &'a str)> {
        for (index, Named { part, .. }) in
            self.all.iter().enumerate().filter(|(_, it)| !it.part.device.is_setting)
        {
            if let Some(name) = part.own_name(expose) {
                return Some((index, name));
            } else if part.is("siren") && guarded::is_of_siren(expose) {
                return Some((index, &expose.property));
            }
        }
        None
    }

    /// A meter or a battery on an endpoint of its own is the whole model's, if it is the only one.
    fn offer_common_of_other_endpoints(&mut self, main: usize, definition: &Definition) {
        for name in COMMON {
            let mut exposes = definition.exposes.iter().filter(|it| it.name == name && !it.is_settable());
            if let (Some(only), None) = (exposes.next(), exposes.next())
                && !self.listed().any(|named| named.part.has_field(name))
            {
                self.all[main].part.offer_common(name, only);
            }
        }
    }
}

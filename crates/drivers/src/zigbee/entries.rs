//! What an entry of the home file makes of the output that it names.

use std::sync::Arc;

use harmony_home::{Device, quoted};

use super::{mapping::Mapping, outputs::Output, usual::add_by_name};

const MOST_UNITS: usize = 32;
/// What a plain relay may be feeding.
const LOADS: &[&str] =
    &["switch", "light", "fan", "valve", "siren", "garage_door", "water_heater", "humidifier", "purifier"];

/// How an entry's kind stands to an output's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    Same,
    /// The entry knows better, as that a switch feeds a light.
    Written,
    /// The entry has the kind that release 0.1 knew the device by.
    Corrected,
}

pub(super) fn fit(output: &Output, written: &Device) -> Option<Fit> {
    match (output.device.kind.name(), written.kind.name()) {
        (found, written) if found == written => Some(Fit::Same),
        ("switch", written) if LOADS.contains(&written) => Some(Fit::Written),
        ("curtain", "garage_door" | "valve") | ("ac", "thermostat") | ("sensor", "button") => {
            Some(Fit::Written)
        }
        ("valve" | "siren" | "garage_door", "switch" | "light" | "fan" | "curtain")
        | ("thermostat", "ac")
        | ("button" | "custom", "sensor") => Some(Fit::Corrected),
        (_, "sensor") if output.released_as == Some("sensor") => Some(Fit::Corrected),
        _ => None,
    }
}

/// An entry, completed with what it leaves unsaid.
pub(super) struct Completed {
    pub device: Arc<Device>,
    pub mapping: Arc<Mapping>,
    /// What the entry says in vain.
    pub notices: Vec<String>,
}

pub(super) fn complete(written: &Device, output: &Output, fit: Fit) -> Completed {
    let mut mapping = Mapping::clone(&output.mapping);
    let mut device = match fit {
        Fit::Written => as_kind_of(written, &output.device),
        Fit::Same | Fit::Corrected => Device::clone(&output.device),
    };
    let found_id = std::mem::replace(&mut device.id, written.id.clone());
    device.name = written.name.clone();
    device.room = written.room.clone();
    device.aliases = written.aliases.clone();
    device.approval = written.approval;
    device.in_groups = written.in_groups.or(device.in_groups);
    // It takes the place of the imported device, which scenes and tokens may name.
    if output.released_as.is_some() && output.suffix.is_some() {
        device.former_ids.push(found_id);
    }
    device.former_ids.retain(|id| *id != written.id);

    let mut notices = Vec::new();
    for name in lay_over(&mut device, written, &mapping) {
        let id = quoted(&written.id);
        notices.push(format!("check the entry {id}: zigbee2mqtt offers no such {} for it", quoted(&name)));
    }
    fit_mapping(&mut mapping, &device);
    Completed { device: Arc::new(device), mapping: Arc::new(mapping), notices }
}

/// False, with the device as it was, if the change would spoil it.
fn attempt(device: &mut Device, change: impl FnOnce(&mut Device)) -> bool {
    let mut changed = device.clone();
    change(&mut changed);
    let is_valid = changed.validate().is_ok();
    if is_valid {
        *device = changed;
    }
    is_valid
}

/// The found device under the entry's kind, with no more than it really has.
fn as_kind_of(written: &Device, found: &Device) -> Device {
    let mut device = Device::new(&found.id, written.kind);
    device.own_events = found.own_events.clone();
    device.units = found.units.clone();
    device.former_ids = found.former_ids.clone();
    device.in_groups = found.in_groups;
    device.is_setting = found.is_setting;
    device.is_behind_gateway = true;
    let is_shared = |name: &str| found.kind.has_property(name) && found.property(name).is_some();
    let lacking: Vec<String> =
        device.properties().filter(|it| !is_shared(it.name)).map(|it| it.name.to_owned()).collect();
    for name in lacking.iter().chain(&found.lacks) {
        attempt(&mut device, |device| device.leave_out(name));
    }
    let has_stop = found.actions().any(|action| action == "stop");
    let presets = found.properties().map(|it| it.name).filter(|name| is_shared(name));
    for name in presets.chain(has_stop.then_some("stop")) {
        attempt(&mut device, |device| device.with.push(name.to_owned()));
    }
    attempt(&mut device, |device| device.ranges = found.ranges.clone());
    let mut modes = found.modes.clone();
    if let Some(modes) = &mut modes {
        modes.retain(|mode| !matches!(mode.as_str(), "cool" | "dry"));
    }
    attempt(&mut device, |device| device.modes = modes);
    for (name, declared) in &found.properties {
        if found.kind.has_property(name) || !written.kind.has_property(name) {
            attempt(&mut device, |device| drop(device.properties.insert(name.clone(), declared.clone())));
        }
    }
    device
}

/// Applies what the entry says of the device's abilities. Gives what it asks for and cannot have.
fn lay_over(device: &mut Device, written: &Device, mapping: &Mapping) -> Vec<String> {
    let mut refused = Vec::new();
    for (name, range) in written.ranges.iter().filter(|(name, _)| mapping.has_dial(name)) {
        attempt(device, |device| {
            device.ranges.insert(name.clone(), *range);
        });
    }
    if written.modes.is_some() && mapping.mode.is_some() {
        attempt(device, |device| device.modes = written.modes.clone());
    }
    for (name, unit) in &written.units {
        if device.units.len() < MOST_UNITS || device.units.contains_key(name) {
            device.units.insert(name.clone(), unit.clone());
        }
    }
    for (name, declared) in &written.properties {
        let fits = match device.property(name) {
            Some(found) => {
                found.values.r#type() == declared.r#type && (found.is_writable() || declared.read_only)
            }
            None => !device.kind.has_property(name) && !mapping.uses(name),
        };
        if !fits || !attempt(device, |device| drop(device.properties.insert(name.clone(), declared.clone())))
        {
            refused.push(name.clone());
        }
    }
    for name in written.without.iter().chain(&written.lacks) {
        attempt(device, |device| {
            device.with.retain(|taken| taken != name);
            device.properties.remove(name);
            device.leave_out(name);
        });
    }
    let has = |name: &&String| device.property(name).is_some() || device.actions().any(|it| it == **name);
    refused.extend(written.with.iter().filter(|name| !has(name)).cloned());
    refused
}

/// Drops what the device no longer has, so that it is neither read nor asked for.
fn fit_mapping(mapping: &mut Mapping, device: &Device) {
    let has = |field: &str| device.property(field).is_some();
    let is_dropped = |field: &str| device.lacks.iter().any(|name| name == field);
    mapping.dials.retain(|dial| has(dial.field));
    mapping.extras.retain(|it| has(&it.field) || (device.has_only_readings() && !is_dropped(&it.field)));
    if !has("color") {
        mapping.color = None;
    }
    let mut askable = std::mem::take(&mut mapping.askable);
    askable.retain(|it| mapping.uses(&it.property) || !mapping.fields_of(&it.property).is_empty());
    mapping.askable = askable;
    add_by_name(mapping, device);
}

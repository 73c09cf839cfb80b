//! Which of zigbee2mqtt's devices and groups are imported, within what one board can announce.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use harmony_home::{Device, quoted};

use super::{
    bridge::Bridge,
    description::{Description, Index},
    entries::fit,
    groups::{Group, is_guarded},
    mapping::Mapping,
    outputs::Output,
};

const MAX_IMPORTED: usize = 10_000;

/// The file's entries under one base topic, by device and output.
pub(super) struct Claims<'a>(HashMap<(&'a str, Option<&'a str>), Vec<&'a Description>>);

impl<'a> Claims<'a> {
    pub fn new(base: &str, entries: &'a [Description]) -> Self {
        let mut claims: HashMap<_, Vec<_>> = HashMap::new();
        for entry in entries.iter().filter(|entry| entry.base.as_deref() == Some(base)) {
            claims.entry((entry.node.name.as_str(), entry.suffix.as_deref())).or_default().push(entry);
        }
        Self(claims)
    }

    /// The entries that take the output's place. A sensor that the file reads from a plug's topic does not.
    fn on(&self, name: &'a str, output: &'a Output) -> impl Iterator<Item = &'a Device> {
        let entries = self.0.get(&(name, output.suffix.as_deref())).into_iter().flatten();
        let devices = entries.map(|entry| &*entry.device);
        devices.filter(|device| !device.has_only_readings() || output.device.has_only_readings())
    }

    /// Each member's output, and whether it is guarded.
    pub fn members(&self, group: &Group, index: &Index<'a>) -> Vec<(&'a Device, bool)> {
        let mut members = Vec::new();
        for member in &group.members {
            let Some(listed) = index.get(member.ieee_address.as_str()).copied() else { continue };
            for output in member.outputs(listed) {
                let by_entries = self.on(&listed.node.name, output).map(is_guarded).max();
                members.push((&*output.device, by_entries.unwrap_or(is_guarded(&output.device))));
            }
        }
        members
    }
}

pub(super) fn import(
    base: &str,
    bridge: &Bridge,
    index: &Index,
    entries: &[Description],
    notices: &mut BTreeSet<String>,
) -> Vec<Description> {
    let claims = Claims::new(base, entries);
    // A guarded device that was renamed while we were not running is one of the others now.
    let lost_guards: Vec<&Description> = entries.iter().filter(|entry| entry.is_lost_guard()).collect();
    let entry_nodes: HashMap<&str, &str> =
        entries.iter().map(|entry| (entry.device.id.as_str(), entry.node.name.as_str())).collect();

    let mut outputs = Vec::new();
    for listed in bridge.list.iter().flatten() {
        notices.extend(listed.notices.iter().cloned());
        outputs.extend(listed.outputs.iter().map(|output| (&listed.node, output)));
    }
    // An id that release 0.1 gave comes before any that is new, for its name and for the room that is left.
    outputs.sort_by_key(|(_, output)| output.released_as.is_none());
    let mut ids = HashSet::new();
    let mut imported = Vec::new();
    for (node, output) in outputs {
        let id = output.device.id.as_str();
        if claims.on(&node.name, output).next().is_some() || entry_nodes.get(id) == Some(&node.name.as_str())
        {
            continue;
        }
        if !ids.insert(id) {
            notices.insert(format!(
                "a part of {} is not imported: {} is another device",
                quoted(&node.name),
                quoted(id)
            ));
            continue;
        }
        let mut description = Description::listed(base, bridge, node, output);
        if lost_guards.iter().any(|entry| fit(output, &entry.device).is_some()) {
            Arc::make_mut(&mut description.device).approval = Some(true);
        }
        notices.extend(output.released_as.and_then(|kind| new_guard(&output.device, kind)));
        imported.push(description);
    }

    let entry_topics: HashSet<&str> = entries.iter().map(|entry| entry.topic.as_str()).collect();
    for group in bridge.groups.iter().filter(|group| group.is_wanted()) {
        let members = claims.members(group, index);
        let topic = format!("{base}/{}", group.name);
        if members.is_empty() || entry_topics.contains(topic.as_str()) {
            continue;
        }
        let devices: Vec<&Device> = members.iter().map(|(device, _)| *device).collect();
        let device = group.device(&devices).filter(|device| device.validate().is_ok());
        let Some(mut device) = device.filter(|_| ids.insert(&group.name)) else {
            let name = quoted(&group.name);
            notices.insert(format!("the group {name} is not imported: it needs a name of its own, and members that are all covers, or lamps and switches"));
            continue;
        };
        if !lost_guards.is_empty() || members.iter().any(|(_, is_guarded)| *is_guarded) {
            device.approval = Some(true);
        }
        let description = Description::usual(Arc::new(device), topic, Some(base), None);
        imported.push(Description { is_imported: true, ..description });
    }
    imported
}

/// Says so, if a device that was known as `former_kind` is now harder to command.
pub(super) fn new_guard(device: &Device, former_kind: &str) -> Option<String> {
    let guard = if device.approval == Some(false) || former_kind == "sensor" {
        return None;
    } else if device.is_setting {
        "a setting, so it is not listed, joins no group, and only an owner sets it".to_owned()
    } else if device.kind.is_guarded() && device.kind.name() != former_kind {
        format!("a {}, so it joins no group, and to open or start it needs approval", device.kind.name())
    } else {
        return None;
    };
    let id = quoted(&device.id);
    Some(format!("{id} is no {former_kind} but {guard}; approval: false in its entry lifts the guard"))
}

pub(super) fn bytes_to_announce(device: &Device) -> usize {
    serde_json::to_vec(device).map_or(0, |text| text.len() + 1)
}

/// Settings are given up first, from the device that has most, and then the last devices.
pub(super) fn fit_within(imported: &mut Vec<Description>, room: usize, notices: &mut BTreeSet<String>) {
    if let Some(first) = imported.get(MAX_IMPORTED) {
        notices.insert(cut_off(imported.len() - MAX_IMPORTED, first, &format!("{MAX_IMPORTED} devices")));
        imported.truncate(MAX_IMPORTED);
    }
    let mut sizes: Vec<usize> = imported.iter().map(|it| bytes_to_announce(&it.device)).collect();
    let mut total: usize = sizes.iter().sum();
    if total <= room {
        return;
    }
    let mut order: Vec<usize> = (0..imported.len()).collect();
    order.sort_by_key(|index| std::cmp::Reverse(sizes[*index]));
    let mut stripped = Vec::new();
    for index in order {
        if total > room && imported[index].give_up_settings() {
            let size = bytes_to_announce(&imported[index].device);
            total -= std::mem::replace(&mut sizes[index], size) - size;
            stripped.push(index);
        }
    }
    if let Some(first) = stripped.first() {
        let id = quoted(&imported[*first].device.id);
        let count = stripped.len();
        notices.insert(format!(
            "{count} of zigbee2mqtt's devices, such as {id}, are imported without their settings: one board cannot announce more"
        ));
    }
    let mut kept = imported.len();
    while total > room {
        kept -= 1;
        total -= sizes[kept];
    }
    if let Some(first) = imported.get(kept) {
        notices.insert(cut_off(imported.len() - kept, first, &format!("{room} bytes of descriptions")));
        imported.truncate(kept);
    }
}

fn cut_off(count: usize, first: &Description, limit: &str) -> String {
    let id = quoted(&first.device.id);
    format!("{count} of zigbee2mqtt's devices, from {id} on, are not imported: the limit is {limit}")
}

impl Description {
    /// False if it has none.
    fn give_up_settings(&mut self) -> bool {
        if !self.device.properties.values().any(|declared| declared.setting) {
            return false;
        }
        let mapping: &mut Mapping = Arc::make_mut(&mut self.mapping);
        mapping.extras.retain(|extra| !self.device.is_configuration(&extra.field));
        mapping.askable.retain(|askable| !askable.is_setting);
        Arc::make_mut(&mut self.device).properties.retain(|_, declared| !declared.setting);
        true
    }
}

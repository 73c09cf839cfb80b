//! The devices that the home file and zigbee2mqtt's lists add up to.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use harmony_home::{Device, nearest_name, quoted};

use super::{
    bridge::{Bridge, Settings},
    description::{Description, Index, Mistake},
    entries::{Fit, complete, fit},
    import::{Claims, bytes_to_announce, fit_within, import, new_guard},
    listing::Listed,
    members::add_members,
    outputs::Output,
};

/// What the home file asks of one broker.
#[derive(Default)]
pub(super) struct Plan {
    /// The base topic whose every device is wanted.
    pub import: Option<String>,
    pub entries: Vec<Entry>,
    /// The bytes of the board's announcement that its other devices leave.
    pub room: usize,
    /// What the last line-up left out or corrected, for the log.
    pub notices: BTreeSet<String>,
}

/// A device that the home file lists.
pub(super) struct Entry {
    topic: String,
    device: Arc<Device>,
    /// The IEEE address and the output that the topic first meant. They outlast a renaming.
    pinned: Option<(String, Option<String>)>,
}

/// A device's topic does not show where its base ends, since both may hold a `/`.
fn possible_bases(topic: &str) -> impl DoubleEndedIterator<Item = &str> {
    topic.match_indices('/').map(|(at, _)| &topic[..at])
}

fn index(bridge: &Bridge) -> Index<'_> {
    let mut index = Index::new();
    for listed in bridge.list.iter().flatten() {
        index.extend(listed.node.ieee_address.as_deref().map(|address| (address, listed)));
        index.insert(&listed.node.name, listed);
    }
    index
}

impl Plan {
    pub fn bases(&self) -> BTreeSet<String> {
        let of_entries = self.entries.iter().flat_map(|entry| possible_bases(&entry.topic));
        of_entries.chain(self.import.as_deref()).map(str::to_owned).collect()
    }

    pub fn asks_the_same_as(&self, other: &Self) -> bool {
        let is_same = |(own, other): (&Entry, &Entry)| own.topic == other.topic && own.device == other.device;
        self.import == other.import
            && self.room == other.room
            && self.entries.len() == other.entries.len()
            && self.entries.iter().zip(&other.entries).all(is_same)
    }

    /// An entry whose topic is as it was still means the same device, even if that has been renamed.
    pub fn keep_pins_of(&mut self, former: &Self) {
        let former: HashMap<&str, &Entry> =
            former.entries.iter().map(|it| (it.device.id.as_str(), it)).collect();
        for entry in &mut self.entries {
            if let Some(old) = former.get(entry.device.id.as_str()).filter(|old| old.topic == entry.topic) {
                entry.pinned.clone_from(&old.pinned);
            }
        }
    }

    /// What keeps the import from working. `strays` are base topics that the file does not name.
    pub fn import_mistake(
        &self,
        bridges: &BTreeMap<String, Bridge>,
        strays: &BTreeSet<String>,
    ) -> Option<Mistake> {
        let base = self.import.as_ref()?;
        let bridge = &bridges[base];
        if !bridge.is_heard {
            return Some(wrong_base(base, strays));
        }
        (!bridge.publishes_json()).then_some(Mistake::NoJson)
    }

    /// The file's entries come first.
    pub fn line_up(
        &mut self,
        bridges: &BTreeMap<String, Bridge>,
        strays: &BTreeSet<String>,
    ) -> Vec<Description> {
        let indexes: HashMap<&str, Index> =
            bridges.iter().map(|(base, it)| (base.as_str(), index(it))).collect();
        let notices = &mut self.notices;
        notices.clear();
        let mut lineup = Vec::new();
        for entry in &mut self.entries {
            let base = possible_bases(&entry.topic).rfind(|base| bridges[*base].is_heard).map(str::to_owned);
            lineup.push(match base {
                Some(base) => entry.describe(&base, &bridges[&base], &indexes[base.as_str()], notices),
                None => {
                    let base = possible_bases(&entry.topic).next_back().unwrap_or(&entry.topic);
                    entry.usual(None, Some(wrong_base(base, strays)))
                }
            });
        }
        for (base, bridge) in bridges {
            guard_groups(base, bridge, &indexes[base.as_str()], &mut lineup, notices);
        }
        if let Some(base) = &self.import {
            let mut imported = import(base, &bridges[base], &indexes[base.as_str()], &lineup, notices);
            let of_entries = lineup.iter().map(|entry| bytes_to_announce(&entry.device)).sum();
            fit_within(&mut imported, self.room.saturating_sub(of_entries), notices);
            lineup.extend(imported);
        }
        for (base, bridge) in bridges {
            add_members(base, bridge, &indexes[base.as_str()], &mut lineup);
        }
        lineup
    }
}

/// An entry for a group must not get round a member's guard, or its `in_groups: false`.
fn guard_groups(
    base: &str,
    bridge: &Bridge,
    index: &Index,
    entries: &mut [Description],
    notices: &mut BTreeSet<String>,
) {
    let claims = Claims::new(base, entries);
    let mut topics = BTreeSet::new();
    for group in &bridge.groups {
        if claims.members(group, index).iter().any(|(_, is_guarded)| *is_guarded) {
            topics.insert(format!("{base}/{}", group.name));
        }
    }
    let groups: BTreeSet<String> = bridge.groups.iter().map(|it| format!("{base}/{}", it.name)).collect();
    for entry in entries.iter_mut().filter(|entry| groups.contains(&entry.topic)) {
        Arc::make_mut(&mut entry.device).in_groups.get_or_insert(false);
    }
    for entry in entries.iter_mut().filter(|entry| topics.contains(&entry.topic)) {
        entry.guard("a member of its group is guarded", notices);
    }
}

fn wrong_base(base: &str, strays: &BTreeSet<String>) -> Mistake {
    let strays: Vec<&str> = strays.iter().map(String::as_str).collect();
    let near = nearest_name(base, &strays).or(strays.first().copied());
    Mistake::WrongBase { base: base.to_owned(), near: near.map(str::to_owned) }
}

impl Entry {
    pub fn new(topic: String, device: Arc<Device>) -> Self {
        Self { topic, device, pinned: None }
    }

    fn usual(&self, base: Option<&str>, mistake: Option<Mistake>) -> Description {
        Description::usual(self.device.clone(), self.topic.clone(), base, mistake)
    }

    fn describe(
        &mut self,
        base: &str,
        bridge: &Bridge,
        index: &Index,
        notices: &mut BTreeSet<String>,
    ) -> Description {
        let name = &self.topic[base.len() + 1..];
        let no_json = (!bridge.publishes_json()).then_some(Mistake::NoJson);
        let Some((listed, suffix)) = self.find(name, index) else {
            let is_missing = bridge.list.is_some() && bridge.groups.iter().all(|group| group.name != name);
            let mistake = is_missing.then(|| unlisted(name, bridge));
            return self.usual(Some(base), mistake.or(no_json));
        };
        self.pinned = listed.node.ieee_address.clone().map(|address| (address, suffix.clone()));
        if let Some((output, fit)) = self.output_of(listed, suffix.as_deref()) {
            let completed = complete(&self.device, output, fit);
            notices.extend(completed.notices);
            notices.extend(self.correction(&completed.device));
            let output = Output { device: completed.device, mapping: completed.mapping, ..output.clone() };
            return Description {
                is_imported: false,
                ..Description::listed(base, bridge, &listed.node, &output)
            };
        }
        let mut topic = format!("{base}/{}", listed.node.name);
        if let Some(suffix) = &suffix {
            topic = format!("{topic}/{suffix}");
        }
        let settings = Settings { asking: None, ..bridge.settings_of(&listed.node) };
        let mut description = Description {
            topic,
            node: listed.node.clone(),
            suffix,
            settings,
            ..self.usual(Some(base), no_json)
        };
        if let Some(guarded) = listed.outputs.iter().find(|output| output.device.kind.is_guarded()) {
            description.guard(&format!("it may reach a {}", guarded.device.kind.name()), notices);
        }
        description
    }

    fn correction(&self, device: &Device) -> Option<String> {
        let written = self.device.kind.name();
        let plainly = || {
            let id = quoted(&device.id);
            format!("{id} is no {written} but a {}, and is listed as that", device.kind.name())
        };
        new_guard(device, written).or_else(|| (device.kind != self.device.kind).then(plainly))
    }

    /// A bare name also means the one output that suits the entry, or the one that zigbee2mqtt would command.
    fn output_of<'a>(&self, listed: &'a Listed, suffix: Option<&str>) -> Option<(&'a Output, Fit)> {
        let mut suited: Vec<(&Output, Fit)> =
            listed.outputs.iter().filter_map(|output| Some((output, fit(output, &self.device)?))).collect();
        let named = suited.iter().find(|(output, _)| output.suffix.as_deref() == suffix).copied();
        if named.is_some() || suffix.is_some() {
            return named;
        }
        suited.retain(|(output, _)| !output.device.is_setting);
        if suited.iter().any(|(_, fit)| *fit == Fit::Same) {
            suited.retain(|(_, fit)| *fit == Fit::Same);
        }
        let node = &listed.node;
        let may_be_first = |output: &Output| {
            let endpoint = output.endpoint.as_ref().and_then(|name| node.endpoint_named(name));
            endpoint.is_none_or(|endpoint| node.endpoints.keys().next() == Some(&endpoint))
        };
        suited.iter().find(|(output, _)| suited.len() == 1 || may_be_first(output)).copied()
    }

    /// The device that the entry means, and which of its outputs.
    fn find<'a>(&self, name: &str, index: &Index<'a>) -> Option<(&'a Listed, Option<String>)> {
        if let Some((address, suffix)) = &self.pinned
            && let Some(listed) = index.get(address.as_str())
        {
            return Some((listed, suffix.clone()));
        }
        if let Some(listed) = index.get(name) {
            return Some((listed, None));
        }
        let (name, suffix) = name.rsplit_once('/')?;
        let listed = index.get(name)?;
        let is_output = listed.outputs.iter().any(|output| output.suffix.as_deref() == Some(suffix));
        (is_output || listed.node.endpoint_named(suffix).is_some())
            .then(|| (*listed, Some(suffix.to_owned())))
    }
}

fn unlisted(name: &str, bridge: &Bridge) -> Mistake {
    let outputs = bridge.list.iter().flatten().flat_map(|listed| &listed.outputs);
    let names: Vec<&str> = outputs.map(|output| output.device.id.as_str()).collect();
    Mistake::Unlisted { name: name.to_owned(), near: nearest_name(name, &names).map(str::to_owned) }
}

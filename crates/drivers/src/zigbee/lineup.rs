//! The devices that the home file and zigbee2mqtt's lists add up to.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use harmony_home::{Device, Kind, nearest_name, quoted};

use super::{
    bridge::{Bridge, Settings},
    exposes::{Output, usual_mapping},
    listing::{Listed, Node},
    mapping::Mapping,
    probe::{Probe, probes_for},
};

const MAX_IMPORTED: usize = 10_000;
const MOST_READINGS: usize = 32;

/// What the home file asks of one broker.
#[derive(Default)]
pub(super) struct Plan {
    /// The base topic whose every device is wanted.
    pub import: Option<String>,
    pub entries: Vec<Entry>,
}

/// A device that the home file lists.
pub(super) struct Entry {
    topic: String,
    device: Arc<Device>,
    /// The IEEE address and the output that the topic first meant. They outlast a renaming.
    pinned: Option<(String, Option<String>)>,
}

/// A mistake in the home file, or in zigbee2mqtt's settings.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Mistake {
    #[error("zigbee2mqtt lists no device {}{}", quoted(.name), suggestion(.near))]
    Unlisted { name: String, near: Option<String> },
    #[error("no zigbee2mqtt publishes under the base topic {}{}", quoted(.base), suggestion(.near))]
    WrongBase { base: String, near: Option<String> },
    #[error("zigbee2mqtt is set to output: attribute, and must be set to json or attribute_and_json")]
    NoJson,
}

impl Mistake {
    /// A zigbee2mqtt that retains nothing is silent until it is spoken to, so that is worth a try.
    pub fn is_certain(&self) -> bool {
        !matches!(self, Self::WrongBase { near: None, .. })
    }
}

fn suggestion(near: &Option<String>) -> String {
    near.as_ref().map(|near| format!(" (is it {}?)", quoted(near))).unwrap_or_default()
}

/// All that is known of one of our devices, but its state.
#[derive(Clone, PartialEq)]
pub(super) struct Description {
    pub device: Arc<Device>,
    pub mapping: Mapping,
    pub is_imported: bool,
    pub topic: String,
    /// Of the zigbee2mqtt that it belongs to, where one has been heard.
    pub base: Option<String>,
    pub node: Arc<Node>,
    pub suffix: Option<String>,
    pub endpoint_name: Option<String>,
    pub probes: Vec<Probe>,
    pub settings: Settings,
    pub mistake: Option<Mistake>,
}

impl Description {
    /// Whether it is an entry that asks for approval, and whose device cannot be found.
    pub fn is_lost_guard(&self) -> bool {
        self.device.approval == Some(true) && matches!(self.mistake, Some(Mistake::Unlisted { .. }))
    }

    /// For an entry that no list describes.
    fn usual(entry: &Entry, base: Option<&str>, mistake: Option<Mistake>) -> Self {
        Self {
            device: entry.device.clone(),
            mapping: usual_mapping(entry.device.kind),
            is_imported: false,
            topic: entry.topic.clone(),
            base: base.map(str::to_owned),
            node: Arc::default(),
            suffix: None,
            endpoint_name: None,
            probes: Vec::new(),
            settings: Settings::default(),
            mistake,
        }
    }

    fn listed(base: &str, bridge: &Bridge, node: &Arc<Node>, output: &Output) -> Self {
        let settings = bridge.settings_of(node);
        let probes = match settings.asking {
            Some(_) => probes_for(node, output.endpoint.as_deref(), &output.mapping),
            None => Vec::new(),
        };
        Self {
            device: Arc::new(output.device.clone()),
            mapping: output.mapping.clone(),
            is_imported: true,
            topic: format!("{base}/{}", node.name),
            base: Some(base.to_owned()),
            node: node.clone(),
            suffix: output.suffix.clone(),
            endpoint_name: output.endpoint.clone(),
            probes,
            settings,
            mistake: (!bridge.publishes_json()).then_some(Mistake::NoJson),
        }
    }
}

/// A device's topic does not show where its base ends, since both may hold a `/`.
fn possible_bases(topic: &str) -> impl DoubleEndedIterator<Item = &str> {
    topic.match_indices('/').map(|(at, _)| &topic[..at])
}

/// One bridge's devices by name and by IEEE address.
type Index<'a> = HashMap<&'a str, &'a Listed>;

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
        let mut lineup = Vec::new();
        for entry in &mut self.entries {
            let base = possible_bases(&entry.topic).rfind(|base| bridges[*base].is_heard).map(str::to_owned);
            lineup.push(match base {
                Some(base) => entry.describe(&base, &bridges[&base], &indexes[base.as_str()]),
                None => {
                    let base = possible_bases(&entry.topic).next_back().unwrap_or(&entry.topic);
                    Description::usual(entry, None, Some(wrong_base(base, strays)))
                }
            });
        }
        if let Some(base) = &self.import {
            let imported = import(base, &bridges[base], &lineup);
            lineup.extend(imported);
        }
        lineup
    }
}

fn wrong_base(base: &str, strays: &BTreeSet<String>) -> Mistake {
    let strays: Vec<&str> = strays.iter().map(String::as_str).collect();
    let near = nearest_name(base, &strays).or(strays.first().copied());
    Mistake::WrongBase { base: base.to_owned(), near: near.map(str::to_owned) }
}

fn import(base: &str, bridge: &Bridge, entries: &[Description]) -> Vec<Description> {
    // A sensor that the file reads from a plug's topic does not hide the plug.
    let mut taken = HashMap::new();
    for entry in entries.iter().filter(|entry| entry.base.as_deref() == Some(base)) {
        *taken.entry((&entry.node.name, &entry.suffix)).or_default() |= !entry.device.has_only_readings();
    }
    // A guarded device that was renamed while we were not running is one of the others now.
    let lost_guards: Vec<&Description> = entries.iter().filter(|entry| entry.is_lost_guard()).collect();

    let mut imported = Vec::new();
    for listed in bridge.list.iter().flatten() {
        for output in &listed.outputs {
            let entry_takes_commands: Option<&bool> = taken.get(&(&listed.node.name, &output.suffix));
            if entry_takes_commands.is_some_and(|it| *it || output.device.has_only_readings()) {
                continue;
            }
            let mut description = Description::listed(base, bridge, &listed.node, output);
            if lost_guards.iter().any(|entry| suits(output, &entry.device)) {
                Arc::make_mut(&mut description.device).approval = Some(true);
            }
            imported.push(description);
        }
    }
    if imported.len() > MAX_IMPORTED {
        tracing::warn!("zigbee2mqtt lists {} devices, and only {MAX_IMPORTED} are imported", imported.len());
        imported.truncate(MAX_IMPORTED);
    }
    imported
}

impl Entry {
    pub fn new(topic: String, device: Arc<Device>) -> Self {
        Self { topic, device, pinned: None }
    }

    fn describe(&mut self, base: &str, bridge: &Bridge, index: &Index) -> Description {
        let name = &self.topic[base.len() + 1..];
        let no_json = (!bridge.publishes_json()).then_some(Mistake::NoJson);
        let Some((listed, suffix)) = self.find(name, index) else {
            let is_missing = bridge.list.is_some() && !bridge.groups.contains(name);
            let mistake = is_missing.then(|| unlisted(name, bridge));
            return Description::usual(self, Some(base), mistake.or(no_json));
        };
        self.pinned = listed.node.ieee_address.clone().map(|address| (address, suffix.clone()));
        let output =
            listed.outputs.iter().find(|output| output.suffix == suffix && suits(output, &self.device));
        if let Some(output) = output {
            let device = completed(&self.device, &output.device);
            return Description {
                device,
                is_imported: false,
                ..Description::listed(base, bridge, &listed.node, output)
            };
        }
        let mut topic = format!("{base}/{}", listed.node.name);
        if let Some(suffix) = &suffix {
            topic = format!("{topic}/{suffix}");
        }
        let settings = Settings { asking: None, ..bridge.settings_of(&listed.node) };
        Description {
            topic,
            node: listed.node.clone(),
            suffix,
            settings,
            ..Description::usual(self, Some(base), no_json)
        }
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

/// Whether the home file's entry can mean this. A wall switch is often known as the light that it feeds.
fn suits(output: &Output, written: &Device) -> bool {
    written.kind == output.device.kind
        || (output.device.kind.name() == "switch" && level_lost_to_switch(written.kind).is_some())
}

/// What a kind loses when a plain switch feeds it.
fn level_lost_to_switch(kind: Kind) -> Option<&'static str> {
    match kind.name() {
        "light" => Some("brightness"),
        "fan" => Some("speed"),
        _ => None,
    }
}

/// The home file's entry, completed with what it leaves unsaid.
fn completed(written: &Device, found: &Device) -> Arc<Device> {
    let mut device = written.clone();
    let mut found = found.clone();
    if found.kind != written.kind {
        found.without.extend(level_lost_to_switch(written.kind).map(String::from));
    }
    device.ranges = found.ranges.into_iter().chain(device.ranges).collect();
    device.units = found.units.into_iter().chain(device.units).take(MOST_READINGS).collect();
    device.without.extend(found.without.into_iter().filter(|field| !written.without.contains(field)));
    device.modes = device.modes.or(found.modes);
    Arc::new(device)
}

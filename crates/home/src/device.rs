//! A device's description of itself.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    Choices, Declaration, Kind, Property, Range, State, Values,
    presets::{Presence, PresetProperty},
};

/// Those of release 0.1, which cannot use a description whose `without` has any other name.
pub(crate) const FIRST_PROPERTIES: [&str; 5] =
    ["brightness", "color_temperature", "position", "speed", "temperature"];

/// What a board announces about one device. It never holds a driver's settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub id: String,
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_groups: Option<bool>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ranges: BTreeMap<String, Range>,
    /// The optional properties and actions of its kind that it has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<String>,
    /// This and `lacks` are filled by [`Self::leave_out`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lacks: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modes: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub units: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<String, Declaration>,
    #[serde(default, rename = "actions", skip_serializing_if = "Vec::is_empty")]
    pub own_actions: Vec<String>,
    #[serde(default, rename = "events", skip_serializing_if = "Vec::is_empty")]
    pub own_events: Vec<String>,
    /// Ids that an earlier release gave this same device.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_ids: Vec<String>,
    /// It is another device's setting, to which an earlier release gave an id. That id still works, but is never listed.
    #[serde(default, rename = "setting", skip_serializing_if = "std::ops::Not::not")]
    pub is_setting: bool,
    #[serde(default, rename = "virtual", skip_serializing_if = "std::ops::Not::not")]
    pub is_virtual: bool,
    /// Something that we do not control stands before it, and may keep a command past its deadline.
    #[serde(default, rename = "behind_gateway", skip_serializing_if = "std::ops::Not::not")]
    pub is_behind_gateway: bool,
}

impl Device {
    pub fn new(id: impl Into<String>, kind: Kind) -> Self {
        Self {
            id: id.into(),
            kind,
            name: None,
            room: None,
            aliases: Vec::new(),
            approval: None,
            in_groups: None,
            ranges: BTreeMap::new(),
            with: Vec::new(),
            without: Vec::new(),
            lacks: Vec::new(),
            modes: None,
            units: BTreeMap::new(),
            properties: BTreeMap::new(),
            own_actions: Vec::new(),
            own_events: Vec::new(),
            former_ids: Vec::new(),
            is_setting: false,
            is_virtual: false,
            is_behind_gateway: false,
        }
    }

    /// Its driver knows what it can do; a home file may rename it, ask for approval and keep it out of groups.
    pub fn overlaid_with(&self, written: &Arc<Device>) -> Arc<Device> {
        if *self == **written {
            return written.clone();
        }
        let mut device = self.clone();
        device.name = written.name.clone().or(device.name);
        device.room = written.room.clone().or(device.room);
        device.aliases.extend(written.aliases.iter().filter(|alias| !self.aliases.contains(alias)).cloned());
        // Only the file can take away a guard that the file's kind has.
        let announced = device.approval.filter(|asks| *asks || !written.kind.is_guarded());
        device.approval = written.approval.max(announced);
        device.in_groups = written.in_groups.or(device.in_groups);
        device.is_behind_gateway |= written.is_behind_gateway;
        // The file may know that a plain switch works a valve.
        if written.kind.is_guarded() && !self.kind.is_guarded() {
            device.approval.get_or_insert(true);
            device.in_groups = Some(false);
        }
        Arc::new(device)
    }

    pub fn display_name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.id)
    }

    /// Drops a property, an action or an event of its kind, or `status`.
    pub fn leave_out(&mut self, name: &str) {
        if !self.is_without(name) {
            let list = if FIRST_PROPERTIES.contains(&name) { &mut self.without } else { &mut self.lacks };
            list.push(name.to_owned());
        }
    }

    pub(crate) fn is_without(&self, name: &str) -> bool {
        self.without.iter().chain(&self.lacks).any(|dropped| dropped == name)
    }

    pub(crate) fn is_with(&self, name: &str) -> bool {
        self.with.iter().any(|taken| taken == name)
    }

    /// Takes the optional properties that a written state gives a value for. A sensor's readings need no declaring.
    pub(crate) fn take_properties_of(&mut self, state: &State) {
        if self.has_only_readings() {
            return;
        }
        for field in state.keys() {
            if self.property(field).is_none()
                && self.kind.property(field).is_some()
                && !self.is_without(field)
            {
                self.with.push(field.clone());
            }
        }
    }

    /// Those of its kind, and then its own in order of name.
    pub fn properties(&self) -> impl Iterator<Item = Property<'_>> {
        let own = self.properties.iter().filter(|(name, _)| self.kind.property(name).is_none());
        self.preset_properties().chain(own.map(|(name, declared)| declared.over(name, None)))
    }

    fn preset_properties(&self) -> impl Iterator<Item = Property<'_>> {
        self.kind.properties().filter_map(|preset| self.version_of(preset))
    }

    pub fn property(&self, name: &str) -> Option<Property<'_>> {
        match self.kind.property(name) {
            Some(preset) => self.version_of(preset),
            None => self.properties.get_key_value(name).map(|(name, declared)| declared.over(name, None)),
        }
    }

    fn version_of(&self, preset: &'static PresetProperty) -> Option<Property<'_>> {
        let mut property: Property = preset.property;
        let name = property.name;
        if self.is_without(name) {
            return None;
        }
        let mut is_taken = preset.presence == Presence::Usual || self.is_with(name);
        if let (Some(own), Values::Number { range, .. }) = (self.ranges.get(name), &mut property.values) {
            *range = Some(*own);
            is_taken = true;
        }
        if let Some(modes) = self.modes.as_ref().filter(|_| name == "mode") {
            property.values = Values::Choice(Choices::own(modes));
            is_taken = !modes.is_empty();
        }
        match self.properties.get(name) {
            Some(declared) => Some(declared.over(name, Some(property))),
            None => is_taken.then_some(property),
        }
    }

    pub fn range(&self, property: &str) -> Option<Range> {
        self.property(property)?.range()
    }

    /// The property that is zero exactly when the device is off.
    pub(crate) fn level(&self) -> Option<Property<'_>> {
        let preset = self.kind.0.properties.iter().find(|preset| preset.property.is_level())?;
        self.version_of(preset).filter(|property| property.is_level())
    }

    pub fn level_name(&self) -> Option<&str> {
        self.level().map(|level| level.name)
    }

    pub fn mode_names(&self) -> Vec<&str> {
        match self.property("mode").map(|mode| mode.values) {
            Some(Values::Choice(modes)) => modes.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// The two values of its `status`, the resting one first, if it is switched or opened at all.
    pub fn status_words(&self) -> Option<[&'static str; 2]> {
        self.kind.0.statuses.filter(|_| !self.is_without("status"))
    }

    pub fn events(&self) -> impl Iterator<Item = &str> {
        let usual = if self.own_events.is_empty() { self.kind.0.events } else { &[] };
        let usual = usual.iter().copied().filter(|event| !self.is_without(event));
        usual.chain(self.own_events.iter().map(String::as_str))
    }

    /// Whether it is a sensor, whose readings need not be declared.
    pub fn has_only_readings(&self) -> bool {
        self.kind.0.takes_any_reading
    }
}

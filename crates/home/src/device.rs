//! A device's description of itself.

use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    GET_STATUS, Kind, LabelError,
    kind::{Effect, Property, Role},
    number, quoted,
};

/// The longest id, name, alias, room, mode or unit, in bytes.
pub(crate) const MAX_LABEL_BYTES: usize = 128;
/// The most aliases, modes or readings of one device.
pub(crate) const MAX_LABELS: usize = 32;

/// The values that a property takes: `min`, `min + step`, and so on up to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Range {
    pub min: f64,
    pub max: f64,
    #[serde(default = "one")]
    pub step: f64,
}

fn one() -> f64 {
    1.0
}

impl Range {
    /// The allowed value that is closest to `value`.
    pub fn nearest(self, value: f64) -> f64 {
        let last = ((self.max - self.min) / self.step + 1e-6).floor();
        let steps = ((value - self.min) / self.step).round().clamp(0.0, last);
        // Rounding removes binary noise, so that 16 + 3 × 0.1 is shown as 16.3.
        ((self.min + steps * self.step) * 1e6).round() / 1e6
    }

    pub(crate) fn holds(self, value: f64) -> bool {
        (self.nearest(value) - value).abs() < 1e-6
    }

    fn is_sound(self) -> bool {
        self.min >= -1e9
            && self.min < self.max
            && self.max <= 1e9
            && (0.001..=self.max - self.min).contains(&self.step)
    }
}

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
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ranges: BTreeMap<String, Range>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modes: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub units: BTreeMap<String, String>,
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
            ranges: BTreeMap::new(),
            without: Vec::new(),
            modes: None,
            units: BTreeMap::new(),
            is_virtual: false,
            is_behind_gateway: false,
        }
    }

    /// Its driver knows what it can do; a home file may rename it, and ask for approval.
    pub fn overlaid_with(&self, written: &Arc<Device>) -> Arc<Device> {
        if *self == **written {
            return written.clone();
        }
        let mut device = self.clone();
        device.name = written.name.clone().or(device.name);
        device.room = written.room.clone().or(device.room);
        device.aliases.extend(written.aliases.iter().filter(|alias| !self.aliases.contains(alias)).cloned());
        device.approval = written.approval.max(device.approval);
        device.is_behind_gateway |= written.is_behind_gateway;
        Arc::new(device)
    }

    pub fn display_name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.id)
    }

    /// The properties of its kind that this device has, each with its own range.
    pub(crate) fn properties(&self) -> impl Iterator<Item = (&'static Property, Range)> {
        let kept = self.kind.0.properties.iter().filter(|p| !self.without.iter().any(|name| name == p.name));
        kept.filter_map(|p| Some((p, self.ranges.get(p.name).copied().or(p.range)?)))
    }

    pub(crate) fn property(&self, name: &str) -> Option<(&'static Property, Range)> {
        self.properties().find(|(property, _)| property.name == name)
    }

    pub fn range(&self, property: &str) -> Option<Range> {
        self.property(property).map(|(_, range)| range)
    }

    /// The property that is zero when the device is off.
    pub(crate) fn level(&self) -> Option<(&'static Property, Range)> {
        self.properties().find(|(property, _)| property.role != Role::Setting)
    }

    pub fn mode_names(&self) -> Vec<&str> {
        match &self.modes {
            Some(own) => own.iter().map(String::as_str).collect(),
            None => self.kind.0.modes.to_vec(),
        }
    }

    pub(crate) fn effects(&self) -> impl Iterator<Item = (&'static str, Effect)> {
        self.kind.0.actions.iter().copied().filter(|(_, effect)| match effect {
            Effect::Set(name) | Effect::Adjust(name) => self.property(name).is_some(),
            Effect::SetMode => !self.mode_names().is_empty(),
            Effect::On | Effect::Off | Effect::Toggle => true,
        })
    }

    pub fn actions(&self) -> impl Iterator<Item = &'static str> {
        self.effects().map(|(name, _)| name).chain([GET_STATUS])
    }

    pub fn needs_approval(&self, action: &str) -> bool {
        action != GET_STATUS && self.approval.unwrap_or_else(|| self.kind.0.guarded.contains(&action))
    }

    /// The actions, ranges, modes and units that it takes, as callers are shown them.
    pub fn capabilities(&self) -> Map<String, Value> {
        let ranges = self.properties().map(|(property, Range { min, max, step })| {
            let unit = property.unit.symbol();
            (
                property.name,
                json!({ "min": number(min), "max": number(max), "step": number(step), "unit": unit }),
            )
        });
        let guarded: Vec<&str> = self.actions().filter(|action| self.needs_approval(action)).collect();
        let mut shown = Map::new();
        shown.insert("actions".into(), self.actions().collect());
        shown.insert("ranges".into(), ranges.collect());
        for (key, list) in [("modes", self.mode_names()), ("needs_approval", guarded)] {
            if !list.is_empty() {
                shown.insert(key.into(), list.into());
            }
        }
        shown
    }

    /// The first mistake in the description: the field that holds it, and its cause.
    pub fn validate(&self) -> Result<(), (&'static str, String)> {
        let modes = self.modes.as_deref().unwrap_or_default();
        check_labels([&self.id]).map_err(in_field("id"))?;
        check_labels(&self.name).map_err(in_field("name"))?;
        check_labels(&self.room).map_err(in_field("room"))?;
        check_labels(&self.aliases).map_err(in_field("aliases"))?;
        check_labels(modes).map_err(in_field("modes"))?;
        check_labels(self.units.keys()).and(check_labels(self.units.values())).map_err(in_field("units"))?;
        let kind = self.kind.name();
        if !modes.is_empty() && self.kind.0.modes.is_empty() {
            return Err(("modes", format!("a {kind} has no modes")));
        }
        let of_kind = |field: &'static str, name: &str| {
            let properties = self.kind.0.properties;
            properties.iter().find(|property| property.name == name).ok_or_else(|| {
                let known: Vec<&str> = properties.iter().map(|property| property.name).collect();
                (field, format!("a {kind} has no {}; it has [{}]", quoted(name), known.join(", ")))
            })
        };
        for name in &self.without {
            of_kind("without", name)?;
        }
        for (name, range) in &self.ranges {
            let is_level = of_kind("ranges", name)?.role != Role::Setting;
            if !range.is_sound() || (is_level && range.min < 0.0) {
                let cause = "needs min below max, a step from 0.001 up to max - min, and no negative level";
                return Err(("ranges", format!("{name} {cause}")));
            }
        }
        Ok(())
    }
}

pub(crate) fn in_field<E: ToString>(field: &'static str) -> impl Fn(E) -> (&'static str, String) {
    move |cause| (field, cause.to_string())
}

/// Labels end up in keys, logs and sentences, so they are short, visible and on one line.
pub(crate) fn check_labels<'a>(labels: impl IntoIterator<Item = &'a String>) -> Result<(), LabelError> {
    for (index, label) in labels.into_iter().enumerate() {
        let fault = if index == MAX_LABELS {
            LabelError::OneTooMany
        } else if label.trim().is_empty() {
            LabelError::Blank
        } else if label.len() > MAX_LABEL_BYTES {
            LabelError::TooLong
        } else if label.trim() != label || label.contains(char::is_control) {
            LabelError::NotPlain
        } else {
            continue;
        };
        return Err(fault(label.clone()));
    }
    Ok(())
}

//! A routine as it is written: in the home file, in `save_routine` and in the store.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use super::{At, Condition, Days, Routine, Trigger, bad_request};
use crate::{
    Failure, SceneAction, command::plain_number, scene_action::check_actions, validation::check_labels,
    value::bad_value,
};

pub(super) const USUAL_GRACE_MILLIS: u64 = 60_000;
const DAY: f64 = 86_400.0;
const MAX_OFFSET_MINUTES: f64 = 720.0;
const MAX_CONDITIONS: usize = 16;
const MAX_NOTIFY_CHARS: usize = 500;

/// One trigger (`at` or `when`), and `actions`, `scene_name` or `notify`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Routine")]
pub struct RoutineEntry {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "plain_number")]
    #[schemars(skip)]
    pub after_seconds: Option<f64>,
    /// `07:00`, `sunrise` or `sunset`, with `days`; or a date and time, such as `2030-01-31T07:00`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// `mon` to `sun`, `weekdays`, `weekends` or `daily`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub days: Vec<String>,
    /// Moves `at` later, or earlier if it is negative.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "plain_number")]
    pub offset_minutes: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<WhenEntry>,
    /// All must hold when it fires.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only_if: Vec<Condition>,
    /// It fires only within these hours, such as `22:00-06:00` or `sunset-sunrise`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub between: Option<String>,
    /// How late it may still start. Default 60.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "plain_number")]
    pub grace_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<SceneAction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scene_name: Option<String>,
    /// Text for the people at home.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notify: Option<String>,
    /// Only the hub writes this.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schemars(skip)]
    pub rest: bool,
}

/// A device's `event`, or a condition on its `property`, which fires when it becomes true.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "When")]
pub struct WhenEntry {
    pub device_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub property: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub equals: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub above: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub below: Option<Value>,
    /// How long the condition must hold first.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "plain_number")]
    pub for_seconds: Option<f64>,
}

fn millis(field: &str, seconds: f64, least: f64, most: f64) -> Result<u64, Failure> {
    if !(least..=most).contains(&seconds) {
        return Err(bad_value(format!("{field} must be from {least} to {most}.")));
    }
    Ok((seconds * 1000.0).round() as u64)
}

fn seconds(millis: u64) -> f64 {
    millis as f64 / 1000.0
}

impl WhenEntry {
    fn into_trigger(self) -> Result<Trigger, Failure> {
        let Self { device_id, event, property, equals, above, below, for_seconds } = self;
        let for_millis = millis("for_seconds", for_seconds.unwrap_or(0.0), 0.0, 30.0 * DAY)?;
        let compares = equals.is_some() || above.is_some() || below.is_some();
        match (event, property) {
            (Some(event), None) if !compares && for_millis == 0 => Ok(Trigger::Event { device_id, event }),
            (None, Some(property)) => {
                let condition = Condition { device_id, property, equals, above, below };
                condition.check_shape()?;
                Ok(Trigger::Becomes { condition, for_millis })
            }
            _ => Err(bad_request(
                "when takes either an event alone, or a property with equals, above or below.",
            )),
        }
    }
}

impl RoutineEntry {
    fn take_trigger(&mut self) -> Result<Trigger, Failure> {
        let offset = self.offset_minutes.unwrap_or(0.0);
        if self.at.is_none() && (!self.days.is_empty() || offset != 0.0) {
            return Err(bad_request("days and offset_minutes go only with at."));
        }
        if offset.fract() != 0.0 || offset.abs() > MAX_OFFSET_MINUTES {
            return Err(bad_value(format!(
                "offset_minutes is a whole number, at most {MAX_OFFSET_MINUTES} either way."
            )));
        }
        match (self.after_seconds, &self.at, self.when.take()) {
            (Some(after), None, None) => {
                Ok(Trigger::After { millis: millis("after_seconds", after, 0.001, 366.0 * DAY)? })
            }
            (None, Some(at), None) => {
                Ok(Trigger::At { at: At::read(at, Days::read(&self.days)?)?, offset_minutes: offset as i32 })
            }
            (None, None, Some(when)) => when.into_trigger(),
            _ => Err(bad_request("Give exactly one trigger: after_seconds, at or when.")),
        }
    }

    fn check_deed(&self) -> Result<(), Failure> {
        match (&self.actions[..], &self.scene_name, &self.notify) {
            ([], None, None) => {
                return Err(bad_request("It would do nothing. Give actions, scene_name or notify."));
            }
            ([_, ..], Some(_), _) => return Err(bad_request("Give actions or scene_name, but not both.")),
            ([], ..) => {}
            (actions, ..) => {
                check_actions(actions).map_err(|cause| bad_request(format!("In actions, {cause}.")))?
            }
        }
        let is_fit = |text: &String| !text.trim().is_empty() && text.chars().nth(MAX_NOTIFY_CHARS).is_none();
        if !self.notify.as_ref().is_none_or(is_fit) {
            return Err(bad_value(format!("notify has from 1 to {MAX_NOTIFY_CHARS} characters.")));
        }
        Ok(())
    }
}

impl TryFrom<RoutineEntry> for Routine {
    type Error = Failure;

    fn try_from(mut entry: RoutineEntry) -> Result<Self, Failure> {
        check_labels(&entry.name).map_err(|cause| bad_request(format!("The name {cause}.")))?;
        let trigger = entry.take_trigger()?;
        entry.check_deed()?;
        if entry.only_if.len() > MAX_CONDITIONS {
            return Err(bad_request(format!("only_if takes at most {MAX_CONDITIONS} conditions.")));
        }
        for condition in &entry.only_if {
            condition.check_shape()?;
        }
        let grace = entry.grace_seconds.unwrap_or(seconds(USUAL_GRACE_MILLIS));
        Ok(Self {
            name: entry.name,
            is_rest: entry.rest && matches!(trigger, Trigger::After { .. }),
            trigger,
            only_if: entry.only_if,
            between: entry.between.as_deref().map(str::parse).transpose()?,
            grace_millis: millis("grace_seconds", grace, 0.0, DAY)?,
            actions: entry.actions,
            scene_name: entry.scene_name,
            notify: entry.notify,
        })
    }
}

impl From<Routine> for RoutineEntry {
    fn from(routine: Routine) -> Self {
        let mut entry = Self {
            name: routine.name,
            rest: routine.is_rest,
            only_if: routine.only_if,
            between: routine.between.map(|window| window.to_string()),
            grace_seconds: Some(seconds(routine.grace_millis)),
            actions: routine.actions,
            scene_name: routine.scene_name,
            notify: routine.notify,
            ..Self::default()
        };
        match routine.trigger {
            Trigger::After { millis } => entry.after_seconds = Some(seconds(millis)),
            Trigger::At { at, offset_minutes } => {
                entry.at = Some(at.to_string());
                entry.offset_minutes = (offset_minutes != 0).then_some(offset_minutes.into());
                if let At::Every(_, days) = at {
                    entry.days = days.names();
                }
            }
            Trigger::Event { device_id, event } => {
                entry.when = Some(WhenEntry { device_id, event: Some(event), ..WhenEntry::default() });
            }
            Trigger::Becomes { condition, for_millis } => {
                let Condition { device_id, property, equals, above, below } = condition;
                let for_seconds = (for_millis > 0).then(|| seconds(for_millis));
                let property = Some(property);
                entry.when =
                    Some(WhenEntry { device_id, event: None, property, equals, above, below, for_seconds });
            }
        }
        entry
    }
}

/// People write them by name, as scenes are, or in a list, as devices are. Each comes with its key in the file.
pub(crate) fn routines_by_name_or_listed<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<(String, RoutineEntry)>, D::Error> {
    struct Visitor;
    impl<'de> de::Visitor<'de> for Visitor {
        type Value = Vec<(String, RoutineEntry)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("routines, by name or in a list")
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            let mut entries = Vec::new();
            while let Some(entry) = items.next_element()? {
                entries.push((entries.len().to_string(), entry));
            }
            Ok(entries)
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
            let mut entries = Vec::new();
            while let Some((key, mut entry)) = fields.next_entry::<String, RoutineEntry>()? {
                entry.name.get_or_insert_with(|| key.clone());
                entries.push((key, entry));
            }
            Ok(entries)
        }
    }
    deserializer.deserialize_any(Visitor)
}

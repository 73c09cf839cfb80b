//! Something that is true or false of one field of a device's state.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bad_request;
use crate::{
    Catalog, Device, Failure, Language, Property, State, Values, Visible,
    action::Effect,
    fold::fold_simplified,
    number,
    quantity::amount_of,
    quoted,
    settings::is_status,
    state_filter::statuses_meant,
    value::{bad_value, read_value},
};

/// A device's `property`, with `equals`, or with `above` and/or `below`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    pub device_id: String,
    /// `status`, or any other field of its state.
    pub property: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub equals: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub above: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub below: Option<Value>,
}

impl Condition {
    /// `None` where the state does not say.
    pub fn holds_in(&self, state: &State) -> Option<bool> {
        let value = state.get(&self.property).filter(|value| !value.is_null())?;
        if let Some(wanted) = &self.equals {
            return Some(value == wanted || (value.is_number() && value.as_f64() == wanted.as_f64()));
        }
        let amount = value.as_f64()?;
        let passes = |limit: &Option<Value>, test: fn(&f64, &f64) -> bool| match limit {
            Some(limit) => limit.as_f64().is_some_and(|limit| test(&amount, &limit)),
            None => true,
        };
        Some(passes(&self.above, f64::gt) && passes(&self.below, f64::lt))
    }

    /// Whether the two can never hold together.
    pub(super) fn rules_out(&self, other: &Self) -> bool {
        if self.device_id != other.device_id || self.property != other.property {
            return false;
        }
        let rejects = |test: &Self, exact: &Self| {
            let state = exact.equals.clone().map(|value| State::from_iter([(exact.property.clone(), value)]));
            state.is_some_and(|state| test.holds_in(&state) == Some(false))
        };
        let is_apart = |high: &Self, low: &Self| {
            let limits =
                high.above.as_ref().and_then(Value::as_f64).zip(low.below.as_ref().and_then(Value::as_f64));
            limits.is_some_and(|(above, below)| above >= below)
        };
        rejects(self, other) || rejects(other, self) || is_apart(self, other) || is_apart(other, self)
    }

    pub(super) fn check_shape(&self) -> Result<(), Failure> {
        if self.equals.is_some() == (self.above.is_some() || self.below.is_some()) {
            return Err(bad_request("A condition takes equals, or else above and/or below."));
        }
        Ok(())
    }

    /// It changes nothing unless all of it is good.
    pub(super) fn pin(
        &mut self,
        catalog: &Catalog,
        visible: Visible,
        state_of: &dyn Fn(&str) -> State,
    ) -> Result<(), Failure> {
        let device = catalog.resolve(&self.device_id, visible)?;
        let mut pinned = Self { device_id: device.id.clone(), ..self.clone() };
        if let Some(words) = device.status_words().filter(|_| is_status(self.property.trim())) {
            pinned.property = "status".to_owned();
            pinned.equals = Some(read_status(device, words, self.equals.as_ref())?.into());
        } else {
            let state = state_of(&device.id);
            let property = find_property(device, &state, &self.property)?;
            pinned.property = property.name.to_owned();
            pinned.read_values(property, &format!("{} of {}", property.name, device.id))?;
        }
        *self = pinned;
        Ok(())
    }

    fn read_values(&mut self, property: Property, subject: &str) -> Result<(), Failure> {
        if let Some(given) = &self.equals {
            if let Some(flag) = read_flag_word(property, given)? {
                self.equals = Some(flag.into());
                return Ok(());
            }
            let value = read_value(property, Some(given)).map_err(|it| it.failure(subject, Some(given)))?;
            self.equals = Some(value);
            return Ok(());
        }
        if !matches!(property.values, Values::Number { .. }) {
            return Err(bad_value(format!("{subject} is not a number. Use equals.")));
        }
        let read = |limit: &Option<Value>| match limit {
            Some(given) => amount_of(given, property.unit())
                .map(Some)
                .ok_or_else(|| bad_value(format!("above and below need a number for {subject}."))),
            None => Ok(None),
        };
        let above = read(&self.above)?;
        let below = read(&self.below)?;
        if above.zip(below).is_some_and(|(above, below)| above >= below) {
            return Err(bad_value("above must be less than below, or it would never hold.".to_owned()));
        }
        if let Some(range) = property.range() {
            let least = if property.is_level() { 0.0 } else { range.min };
            let is_above_sound = above.is_none_or(|it| (least..range.max).contains(&it));
            let is_below_sound = below.is_none_or(|it| it > least && it <= range.max);
            if !is_above_sound || !is_below_sound {
                let error =
                    format!("{subject} is from {least} to {}, so it would never cross that.", range.max);
                return Err(bad_value(error));
            }
        }
        self.above = above.map(number);
        self.below = below.map(number);
        Ok(())
    }
}

/// The value that a flag has while its door or window is open, if it is such a flag.
pub(super) fn value_when_open(property: &str) -> Option<bool> {
    match property {
        "open" => Some(true),
        "contact" => Some(false),
        _ => None,
    }
}

/// A flag may be given by its own word, such as 有人. For a door, 开 means open, and not that `contact` is true.
fn read_flag_word(property: Property, given: &Value) -> Result<Option<bool>, Failure> {
    let Some(word) = given.as_str().filter(|_| matches!(property.values, Values::Boolean)) else {
        return Ok(None);
    };
    let Some(when_open) = value_when_open(property.name) else {
        return Ok(is_word_for(word, |language| language.property(None, property.name)).then_some(true));
    };
    let meant = statuses_meant(word).unwrap_or_default();
    match ["open", "closed", "on", "off"].into_iter().find(|status| meant.iter().any(|it| it == status)) {
        Some("open") => Ok(Some(when_open)),
        Some("closed") => Ok(Some(!when_open)),
        Some(_) if !when_open => {
            Err(bad_value("contact is true while it is closed. Give open or closed.".to_owned()))
        }
        _ => Ok(None),
    }
}

/// Whether a summary would call something by this word.
fn is_word_for(word: &str, in_language: impl Fn(Language) -> Option<&'static str>) -> bool {
    let mut words = [Language::Chinese, Language::English].into_iter().filter_map(in_language);
    words.any(|known| fold_simplified(known) == fold_simplified(word))
}

/// Takes a status, an everyday word for one, or the action that leaves it.
fn read_status<'a>(device: &Device, words: [&'a str; 2], given: Option<&Value>) -> Result<&'a str, Failure> {
    let [resting, active] = words;
    let word = given
        .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        .unwrap_or_default();
    let word = match word.trim() {
        "true" if active == "on" => active,
        "false" if active == "on" => resting,
        word => word,
    };
    let meant = statuses_meant(word).unwrap_or_default();
    let mut all = [resting, active].into_iter().chain(device.kind.0.faults.iter().copied());
    let by_action = || match device.find_action(word)?.1 {
        Effect::On => Some(active),
        Effect::Off => Some(resting),
        _ => None,
    };
    // A curtain's status is on or off, and people say open or closed.
    let of_curtain = || match &meant[..] {
        [only] if only == "closed" && device.kind.travels() => Some(resting),
        _ => None,
    };
    let found = all.find(|status| meant.iter().any(|it| it == status)).or_else(by_action).or_else(of_curtain);
    found.ok_or_else(|| {
        bad_value(format!("The status of {} needs equals, with {resting} or {active}.", device.id))
    })
}

/// A sensor's reading need not be declared, and is then known by its unit or by having been reported.
fn find_property<'a>(device: &'a Device, state: &'a State, word: &str) -> Result<Property<'a>, Failure> {
    if let Some(property) = device.property_called(word.trim()) {
        return Ok(property);
    }
    let readings = || device.units.keys().chain(state.keys());
    let is_worded = |name: &str| is_word_for(word, |language| language.property(Some(device.kind), name));
    if let Some(property) = device.properties().find(|property| is_worded(property.name)) {
        return Ok(property);
    }
    let exact = readings().find(|name| fold_simplified(name) == fold_simplified(word));
    if let Some(name) = exact.or_else(|| readings().find(|name| is_worded(name))) {
        let values = match state.get(name) {
            Some(Value::Bool(_)) => Values::Boolean,
            Some(Value::String(_)) => Values::Text { max_length: crate::validation::MAX_LABEL_BYTES },
            _ => Values::Number { range: None, unit: device.units.get(name).map_or("", String::as_str) },
        };
        return Ok(Property::plain(name, values));
    }
    let mut known: Vec<&str> = device.status_words().map(|_| "status").into_iter().collect();
    known.extend(device.properties().map(|it| it.name).chain(readings().map(String::as_str)));
    known.sort_unstable();
    known.dedup();
    let advice = match known[..] {
        [] => "It has declared and reported none so far.".to_owned(),
        _ => format!("Use one of: {}.", known.join(", ")),
    };
    Err(bad_value(format!("{} has no property {}. {advice}", device.id, quoted(word))))
}

pub(super) fn pin_event(
    device_id: &mut String,
    event: &mut String,
    catalog: &Catalog,
    visible: Visible,
) -> Result<(), Failure> {
    let device = catalog.resolve(device_id, visible)?;
    let folded = fold_simplified(event);
    let alike: Vec<&str> = device
        .events()
        .filter(|name| fold_simplified(name) == folded || is_word_for(event, |it| it.event(name)))
        .collect();
    let found = match alike[..] {
        [only] => Some(only),
        _ => alike.into_iter().find(|name| name == event),
    };
    let Some(found) = found else {
        let advice = match device.events().collect::<Vec<_>>()[..] {
            [] => "It has none; give a property instead.".to_owned(),
            ref known => format!("Use one of: {}.", known.join(", ")),
        };
        return Err(bad_value(format!("{} has no event {}. {advice}", device.id, quoted(event))));
    };
    *event = found.to_owned();
    device_id.clone_from(&device.id);
    Ok(())
}

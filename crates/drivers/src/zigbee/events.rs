//! A button's `action` as our events.

use harmony_home::State;

use super::exposes::{Definition, Expose};

/// What `*` in an action's name is spelt out as. `any` stands for all the rest.
const WILDCARDS: [&str; 9] = ["1", "2", "3", "4", "5", "6", "7", "8", ANY];
const ANY: &str = "any";
const MAX_NAME_BYTES: usize = 64;
const MOST_EVENTS: usize = 256;
/// Of one device. A keypad has 800 actions.
const MOST_BATCHES: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Events {
    /// `action`, and such as `action_left`, whose end is added to the event's name.
    properties: Vec<String>,
    pub names: Vec<String>,
    /// The start and the end of each action that has a `*`, and `names` holds with `any` there.
    patterns: Vec<(String, String)>,
    /// Those of the same device that did not fit in `names`, and so are not `any`.
    others: Vec<String>,
}

pub(super) fn is_action(expose: &Expose) -> bool {
    expose.r#type == "enum" && expose.plain_property() == "action"
}

/// The text in the letters that a name may have.
pub(super) fn as_name(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric() && !"_-.".contains(c), "_")
}

fn name_of(property: &str, action: &str) -> String {
    as_name(&format!("{action}{}", property.strip_prefix("action").unwrap_or_default()))
}

fn fits(name: &str, (start, end): &(String, String)) -> bool {
    name.starts_with(start) && name.ends_with(end)
}

impl Events {
    /// For a button that no list describes.
    pub fn named(names: Vec<String>) -> Self {
        Self { properties: vec!["action".to_owned()], names, ..Self::default() }
    }

    /// All of a model's, in batches of as many as one device may have.
    pub fn of(definition: &Definition) -> Vec<Self> {
        let mut all = Self::named(Vec::new());
        for expose in definition.exposes.iter().filter(|expose| is_action(expose)) {
            if !all.properties.contains(&expose.property) {
                all.properties.push(expose.property.clone());
            }
            for action in expose.values.iter().filter_map(|value| value.as_str()) {
                all.add(&expose.property, action);
            }
        }
        let mut batches = Vec::new();
        for names in all.names.chunks(MOST_EVENTS) {
            let others = all.names.iter().filter(|name| !names.contains(name)).cloned().collect();
            batches.push(Self { names: names.to_vec(), others, ..all.clone() });
        }
        batches
    }

    fn add(&mut self, property: &str, action: &str) {
        let mut names = Vec::new();
        if let Some((start, end)) = action.split_once('*') {
            names.extend(WILDCARDS.map(|word| name_of(property, &action.replace('*', word))));
            if names.iter().all(|name| self.has_room_for(name)) {
                let last = end.rsplit('*').next().unwrap_or(end);
                self.patterns.push((as_name(start), name_of(property, last)));
            }
        } else {
            names.push(name_of(property, action));
        }
        for name in names {
            if !action.is_empty() && self.has_room_for(&name) && !self.names.contains(&name) {
                self.names.push(name);
            }
        }
    }

    fn has_room_for(&self, name: &str) -> bool {
        name.len() <= MAX_NAME_BYTES && self.names.len() < MOST_EVENTS * MOST_BATCHES
    }

    pub fn name_in(&self, payload: &State) -> Option<String> {
        self.properties.iter().find_map(|property| {
            let action = payload.get(property)?.as_str().filter(|action| !action.is_empty())?;
            self.listed_name(name_of(property, action))
        })
    }

    /// An action for which the device has no event.
    pub fn unlisted_in<'a>(&self, payload: &'a State) -> Option<&'a str> {
        self.properties.iter().filter(|_| !self.names.is_empty()).find_map(|property| {
            let action = payload.get(property)?.as_str().filter(|action| !action.is_empty())?;
            let name = name_of(property, action);
            let is_known = self.others.contains(&name) || self.patterns.iter().any(|it| fits(&name, it));
            (!is_known && !self.names.contains(&name)).then_some(action)
        })
    }

    fn listed_name(&self, name: String) -> Option<String> {
        if self.names.contains(&name) {
            return Some(name);
        }
        if self.others.contains(&name) {
            return None;
        }
        let patterns = self.patterns.iter().filter(|pattern| fits(&name, pattern));
        let pattern = patterns.max_by_key(|(start, end)| start.len() + end.len())?;
        let is_its_name = |listed: &&String| {
            fits(listed, pattern) && listed.get(pattern.0.len()..).is_some_and(|rest| rest.starts_with(ANY))
        };
        self.names.iter().filter(is_its_name).min_by_key(|listed| listed.len()).cloned()
    }
}

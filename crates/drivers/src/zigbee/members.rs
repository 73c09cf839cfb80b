//! Which units stand behind a group, and what each is told for a command to the group.

use std::{collections::HashMap, sync::Arc};

use harmony_home::{Command, Device, Intent, State};

use super::{
    bridge::Bridge,
    description::{Description, Index, Members},
    groups::Group,
    listing::Listed,
    mapping::Unwritable,
    outputs::Output,
};

/// No device of a home has it in its id.
pub(super) const HIDDEN_MARK: char = '\0';

impl Description {
    /// Whether it is there only for a group's sake, and is not hosted.
    pub fn is_hidden(&self) -> bool {
        self.device.id.starts_with(HIDDEN_MARK)
    }
}

/// Gives each group in the line-up its members, and adds those that are not in it.
pub(super) fn add_members(base: &str, bridge: &Bridge, index: &Index, lineup: &mut Vec<Description>) {
    let groups: HashMap<String, &Group> =
        bridge.groups.iter().map(|group| (format!("{base}/{}", group.name), group)).collect();
    for at in 0..lineup.len() {
        let Some(group) = groups.get(&lineup[at].topic) else { continue };
        let device = lineup[at].device.clone();
        let mut outputs: Vec<(&Listed, &Output)> = Vec::new();
        let mut is_clear = true;
        for member in &group.members {
            let Some(listed) = index.get(member.ieee_address.as_str()).copied() else {
                is_clear = false;
                continue;
            };
            let own: Vec<&Output> = member.outputs(listed).filter(|it| !it.device.is_setting).collect();
            is_clear &= matches!(own[..], [output] if is_commanded_alike(&device, &output.device));
            outputs.extend(own.into_iter().map(|output| (listed, output)));
        }
        let members: Vec<Description> = outputs
            .iter()
            .map(|(listed, output)| Description::listed(base, bridge, &listed.node, output))
            .collect();
        let is_askable = members.iter().any(|member| !member.probes.is_empty());
        let has_motors = is_clear && !members.is_empty() && device.kind.name() == "curtain";
        if device.has_only_readings() || !(is_askable || has_motors) {
            continue;
        }
        let mut ids: Vec<String> = members.into_iter().map(|member| unit_for(member, lineup)).collect();
        ids.sort();
        ids.dedup();
        lineup[at].members = if is_clear { Members::Known(ids) } else { Members::Unclear(ids) };
    }
}

fn is_commanded_alike(group: &Device, member: &Device) -> bool {
    let is_switched = |device: &Device| matches!(device.kind.name(), "light" | "switch" | "valve");
    group.kind == member.kind || (is_switched(group) && is_switched(member))
}

fn unit_for(mut member: Description, lineup: &mut Vec<Description>) -> String {
    let is_same = |other: &&Description| {
        other.topic == member.topic
            && other.suffix == member.suffix
            && other.probes == member.probes
            && other.mapping.power == member.mapping.power
            && other.device.status_words().is_some()
    };
    if let Some(same) = lineup.iter().find(is_same) {
        return same.device.id.clone();
    }
    Arc::make_mut(&mut member.device).id.insert(0, HIDDEN_MARK);
    let id = member.device.id.clone();
    lineup.push(member);
    id
}

/// A group's `toggle` or `adjust_*` as the state that it leads to, so that all members end alike.
pub(super) fn absolute_intent(
    group: &Device,
    command: &Command,
    known: &State,
) -> Result<Intent, Unwritable> {
    let mut state = State::new();
    group.merge(&mut state, known.clone());
    match group.intent(command) {
        Intent::Toggle if state.contains_key("status") => Ok(Intent::Switch(!group.is_on(&state))),
        Intent::Adjust(field) if state.contains_key(&field) => {
            group.apply(&mut state, command, None);
            state.retain(|other, _| *other == field);
            Ok(Intent::Set(state))
        }
        Intent::Toggle | Intent::Adjust(_) => Err(Unwritable::StateUnknown),
        Intent::Act(_) => Err(Unwritable::NoSuchSetting),
        other => Ok(other),
    }
}

/// `None` if the member cannot do all of it.
pub(super) fn command_for(member: &Device, intent: &Intent) -> Option<Command> {
    match intent {
        Intent::Query => Some(Command::new("get_status")),
        Intent::Switch(is_on) => member.switch_action(*is_on).map(Command::new),
        Intent::Stop => member.actions().any(|action| action == "stop").then(|| Command::new("stop")),
        Intent::Set(settings) => {
            let mut settings = settings.clone();
            for (field, value) in &mut settings {
                member.property(field)?;
                // A lamp does the same with a group's frame.
                if let Some((range, amount)) = member.range(field).zip(value.as_f64()) {
                    *value = harmony_home::number(amount.max(range.min).min(range.max));
                }
            }
            Some(Command { settings, ..Command::new("set") })
        }
        Intent::Toggle | Intent::Adjust(_) | Intent::Act(_) => None,
    }
}

//! zigbee2mqtt's groups, which reach all their members with one frame.

use harmony_home::{Device, Range};
use serde::Deserialize;
use serde_json::Value;

use super::{
    listing::{Listed, is_topic},
    outputs::Output,
    part::{is_sound, kind},
};

/// zigbee2mqtt makes it for itself, to hear remotes by.
const OWN_GROUP: &str = "default_bind_group";

pub(super) struct Group {
    pub name: String,
    pub members: Vec<Member>,
}

#[derive(Deserialize)]
pub(super) struct Member {
    pub ieee_address: String,
    endpoint: Option<u8>,
}

/// A group or a member that cannot be read costs only itself.
pub(super) fn read_groups(payload: &[u8]) -> Vec<Group> {
    let mut groups = Vec::new();
    for group in serde_json::from_slice::<Vec<Value>>(payload).unwrap_or_default() {
        let Some(name) = group["friendly_name"].as_str().filter(|name| is_topic(name)) else { continue };
        let members = group["members"].as_array().into_iter().flatten();
        let members = members.filter_map(|member| Member::deserialize(member).ok()).collect();
        groups.push(Group { name: name.to_owned(), members });
    }
    groups
}

impl Member {
    /// Those that a command to the group may reach. Where the list does not tell, that is all of them.
    pub fn outputs<'a>(&self, listed: &'a Listed) -> impl Iterator<Item = &'a Output> {
        listed.outputs.iter().filter(|output| {
            let own = output.endpoint.as_ref().and_then(|name| listed.node.endpoint_named(name));
            let is_elsewhere = own.zip(self.endpoint).is_some_and(|(own, member)| own != member);
            !is_elsewhere && output.device.status_words().is_some()
        })
    }
}

/// Whether commanding it with others would get round something that protects it.
pub(super) fn is_guarded(member: &Device) -> bool {
    member.approval.unwrap_or(member.kind.is_guarded() || member.is_setting)
}

impl Group {
    pub fn is_wanted(&self) -> bool {
        self.name != OWN_GROUP
    }

    /// What all of `members` can do, or `None` if they have nothing in common.
    pub fn device(&self, members: &[&Device]) -> Option<Device> {
        let are_all = |kinds: &[&str]| members.iter().all(|member| kinds.contains(&member.kind.name()));
        let (kind_name, optional): (_, &[&str]) = if are_all(&["light"]) {
            ("light", &["brightness", "color"])
        } else if are_all(&["curtain"]) {
            ("curtain", &["position", "tilt", "stop"])
        } else if are_all(&["light", "switch", "valve"]) {
            ("switch", &[])
        } else {
            return None;
        };
        let mut device = Device::new(&self.name, kind(kind_name));
        for name in optional {
            let has =
                |device: &Device| device.property(name).is_some() || device.actions().any(|it| it == *name);
            if !members.iter().all(|member| has(member)) {
                device.leave_out(name);
            } else if !has(&device) {
                device.with.push((*name).to_owned());
            }
        }
        if let Some(range) = shared_range(members, "color_temperature").filter(|_| kind_name == "light") {
            device.ranges.insert("color_temperature".to_owned(), range);
        }
        // A command to its room would reach each member twice.
        device.in_groups = Some(false);
        device.is_behind_gateway = true;
        Some(device)
    }
}

fn shared_range(members: &[&Device], property: &str) -> Option<Range> {
    let mut shared = members.first()?.range(property)?;
    for member in members {
        let range = member.range(property)?;
        shared.min = shared.min.max(range.min);
        shared.max = shared.max.min(range.max);
    }
    is_sound(shared).then_some(shared)
}

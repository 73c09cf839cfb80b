//! Which devices a command to a room or a kind was meant for, and which it takes.

use harmony_home::{Code, GET_STATUS, Kind, SET, action_named};
use serde::Deserialize;

use super::{EndedCall, intent::is_same_name};

/// A device as `get_all_devices` lists it.
#[derive(Deserialize)]
struct Listed {
    device_id: String,
    device_type: String,
    room: Option<String>,
}

impl EndedCall {
    /// Whether this call's room, kind and action take in every device that the failed one was meant for.
    pub(super) fn covers_group_of(&self, failed: &Self) -> bool {
        let ours = &self.arguments;
        let is_group = ours.devices().next().is_none() && (ours.room.is_some() || ours.kind.is_some());
        let covers_room = ours.room.is_none() || is_same(&ours.room, &failed.arguments.room);
        // Where none of the devices had the action, a wider group passes over them too.
        let had_no_taker = failed.report.code() == Some(Code::UnknownDevice)
            && is_same(&ours.action, &failed.arguments.action);
        let meant = failed.kinds_meant();
        let covers_kinds = !meant.is_empty() && meant.into_iter().all(|kind| self.takes(kind));
        let was_excepted = |name: &String| failed.arguments.except.iter().any(|its| is_same_name(its, name));
        is_group && covers_room && covers_kinds && !had_no_taker && ours.except.iter().all(was_excepted)
    }

    /// The ids of the devices that this group was meant for, if `listing` is known to show them all.
    pub(super) fn members_in(&self, listing: &Self) -> Option<Vec<String>> {
        let filter = &listing.arguments;
        let is_whole = filter.cursor.is_none() && !listing.report.rest.contains_key("next_cursor");
        let is_narrowed = filter.status.is_some() || filter.battery_below.is_some();
        let meant = self.kinds_meant();
        let shows_room = filter.room.is_none() || is_same(&filter.room, &self.arguments.room);
        let shows_kinds = meant.iter().all(|kind| listing.allows(*kind));
        if listing.server != self.server || !is_whole || is_narrowed || !shows_room || !shows_kinds {
            return None;
        }
        let mut devices = Vec::<Listed>::deserialize(listing.report.rest.get("devices")?).ok()?;
        devices.retain(|device| meant.iter().any(|kind| kind.name() == device.device_type));
        // A listing of the room itself may have been asked for by an alias.
        if filter.room.is_none() && self.arguments.room.is_some() {
            devices.retain(|device| is_same(&device.room, &self.arguments.room));
        }
        (!devices.is_empty()).then(|| devices.into_iter().map(|device| device.device_id).collect())
    }

    /// The kind that it names, or else those that have its action. Empty if that cannot be told.
    fn kinds_meant(&self) -> Vec<Kind> {
        if let Some(word) = &self.arguments.kind {
            return Kind::resolve(word).into_iter().collect();
        }
        let mut kinds: Vec<Kind> = Kind::all().filter(|kind| self.is_action_of(*kind)).collect();
        if kinds.is_empty() {
            kinds.extend(Kind::all().filter(|kind| kind.actions().any(|action| self.intent.spells(&action))));
        }
        // `off` to a room was not meant for its valves, while `unlock` can only have been meant for locks.
        if kinds.iter().any(|kind| !kind.is_guarded()) {
            kinds.retain(|kind| !kind.is_guarded());
        }
        kinds
    }

    /// The hub takes the devices that have the action, and never a guarded kind.
    fn takes(&self, kind: Kind) -> bool {
        self.allows(kind) && self.is_action_of(kind) && !kind.is_guarded()
    }

    fn allows(&self, kind: Kind) -> bool {
        self.arguments.kind.as_deref().is_none_or(|word| Kind::resolve(word).ok() == Some(kind))
    }

    fn is_action_of(&self, kind: Kind) -> bool {
        let Some(ours) = self.arguments.action.as_deref().and_then(action_named) else { return false };
        kind.actions().chain([GET_STATUS.into(), SET.into()]).any(|action| action == ours)
    }
}

fn is_same(one: &Option<String>, other: &Option<String>) -> bool {
    matches!((one, other), (Some(one), Some(other)) if is_same_name(one, other))
}

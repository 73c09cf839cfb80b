//! The names, aliases and rooms that owners have given to devices. This is a stored format.

use std::collections::BTreeMap;

use harmony_home::{Catalog, Code, Device, Failure, Relabelling, quoted};
use serde::{Deserialize, Serialize, de::Error};

use crate::{Scope, StoreError, shared_file::Content, storage::StoredFile};

/// A device that has gone keeps its labels, in case it comes back, until there are this many.
const MOST_KEPT: usize = 20_000;

#[derive(Clone, Debug)]
pub enum LabelChange<T> {
    Keep,
    Set(T),
    /// Back to what the home file or the board says.
    Reset,
}

impl<T> LabelChange<T> {
    fn applied_to(self, saved: Option<T>) -> Option<T> {
        match self {
            Self::Keep => saved,
            Self::Set(value) => Some(value),
            Self::Reset => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct DeviceChange {
    pub device_id: String,
    pub name: LabelChange<String>,
    pub aliases: LabelChange<Vec<String>>,
    pub room: LabelChange<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SavedDevices {
    /// By id.
    pub devices: BTreeMap<String, Relabelling>,
}

impl Content for SavedDevices {
    const WHAT: &str = "devices' names and rooms";

    fn reread(&self, file: &StoredFile, bytes: Option<&[u8]>) -> Result<Self, StoreError> {
        let saved: Self = file.parse(bytes)?;
        for (id, labels) in &saved.devices {
            if let Err((field, cause)) = labels.validate() {
                let cause = format!("in the {field} of {}, {cause}", quoted(id));
                return Err(file.error(serde_json::Error::custom(cause)));
            }
        }
        Ok(saved)
    }
}

impl SavedDevices {
    /// With the change made, if a caller of this scope may make it. `announced` has none of these labels.
    pub fn changed(&self, change: DeviceChange, announced: &Catalog, scope: &Scope) -> Result<Self, Failure> {
        let catalog = announced.relabelled(&self.devices);
        let visible = scope.filter(&catalog);
        let before = catalog.get(&change.device_id).filter(|device| visible(device));
        let (Some(before), Some(bare)) = (before, announced.get(&change.device_id)) else {
            let error = "That device has just gone. Call get_all_devices to see what there is.";
            return Err(Failure::new(Code::UnknownDevice, error).with_candidates(Vec::new()));
        };
        let mut next = self.clone();
        let saved = next.take(bare, announced);
        let room = match change.room {
            LabelChange::Set(name) => LabelChange::Set(room_to_enter(&name, before, &catalog, scope)?),
            other => other,
        };
        let labels = Relabelling {
            name: change.name.applied_to(saved.name),
            aliases: change.aliases.applied_to(saved.aliases),
            room: room.applied_to(saved.room),
        };
        if let Err((field, cause)) = labels.validate() {
            return Err(Failure::new(Code::BadRequest, format!("In {field}, {cause}. Correct it.")));
        }
        let after = labels.laid_over(bare);
        if !may_move(before, after.room.as_deref(), &catalog, scope) {
            return Err(not_their_room());
        }
        // Its own labels may clash in the home file too, and it can always go back to them.
        let is_new = |label: &&String| !has_label(before, label) && !has_label(bare, label);
        for label in after.name.iter().chain(&after.aliases).filter(is_new) {
            catalog.check_new_label(&after, label, &visible)?;
        }
        if next.devices.len() >= MOST_KEPT {
            next.devices.retain(|id, _| announced.get(id).is_some());
        }
        if !labels.is_empty() {
            next.devices.insert(after.id, labels);
        }
        Ok(next)
    }

    /// Takes out what is saved for the device, under its id or under one that it had.
    fn take(&mut self, device: &Device, announced: &Catalog) -> Relabelling {
        let mut saved = Relabelling::default();
        for id in device.former_ids.iter().chain([&device.id]) {
            if announced.get(id).is_some_and(|owner| owner.id == device.id)
                && let Some(labels) = self.devices.remove(id)
            {
                saved = labels;
            }
        }
        saved
    }
}

fn has_label(device: &Device, label: &String) -> bool {
    device.name.as_ref() == Some(label) || device.aliases.contains(label)
}

/// A limited caller is told the same of a room that is not theirs, a zone, and a name that means nothing.
fn room_to_enter(name: &str, device: &Device, catalog: &Catalog, scope: &Scope) -> Result<String, Failure> {
    match catalog.room_to_enter(name) {
        Ok(room) if may_move(device, Some(room), catalog, scope) => Ok(room.to_owned()),
        Err(failure) if scope.is_whole_home() => Err(failure),
        _ => Err(not_their_room()),
    }
}

/// A room decides which tokens reach a device, so a limited caller moves one only into a room of their own.
fn may_move(device: &Device, room: Option<&str>, catalog: &Catalog, scope: &Scope) -> bool {
    if scope.is_whole_home() || room == device.room.as_deref() {
        return true;
    }
    let Some(room) = room else { return false };
    let Some(room) = catalog.room_name(room) else {
        // A room that only devices named is gone when its last device has left.
        return scope.rooms.iter().any(|own| own == room);
    };
    let present = device.room.as_deref().and_then(|name| catalog.room_name(name));
    present == Some(room) || scope.room_names(catalog).contains(&room)
}

fn not_their_room() -> Failure {
    let error = "This token may move a device only into a room that it is limited to. Ask the home's owner.";
    Failure::new(Code::Forbidden, error)
}

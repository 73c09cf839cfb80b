//! What an owner has changed of a device's name, aliases and room, and which changes are allowed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Catalog, Code, Device, Failure, LabelError, Visible, catalog::list, fold::fold_filler, quoted,
    validation::check_labels,
};

/// A field that is `None` stays as the home file or the board has it. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Relabelling {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aliases: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room: Option<String>,
}

impl Relabelling {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The first mistake: the field that holds it, and its cause.
    pub fn validate(&self) -> Result<(), (&'static str, LabelError)> {
        check_labels(&self.name).map_err(|cause| ("name", cause))?;
        check_labels(self.aliases.iter().flatten()).map_err(|cause| ("aliases", cause))?;
        check_labels(&self.room).map_err(|cause| ("room", cause))
    }

    pub fn laid_over(&self, device: &Device) -> Device {
        let mut device = device.clone();
        device.name = self.name.clone().or(device.name);
        device.aliases = self.aliases.clone().unwrap_or(device.aliases);
        device.room = self.room.clone().or(device.room);
        device
    }
}

impl Catalog {
    /// The proper name of the room that a device is to be put in: one that there is, or a new one.
    pub fn room_to_enter<'a>(&'a self, name: &'a str) -> Result<&'a str, Failure> {
        match self.names().place_called(name) {
            Some(zone) if zone.is_zone() => {
                let error = format!("{} is a zone. Name one of its rooms.", quoted(name));
                Err(Failure::new(Code::BadRequest, error))
            }
            Some(room) => Ok(&room.name),
            None => says_something(name).map(|()| name),
        }
    }

    /// Whether `device`, as it is about to be, may take a label that it did not have.
    pub fn check_new_label(&self, device: &Device, label: &str, visible: Visible) -> Result<(), Failure> {
        says_something(label)?;
        // A name wins over a room and a kind, so it could catch commands that are meant for another's devices.
        if self.at(&self.called(label)).any(|other| !visible(other)) {
            let error = format!("This token may not give the name {}. Choose another.", quoted(label));
            return Err(Failure::new(Code::Forbidden, error));
        }
        let room_of = |device: &Device| device.room.as_deref().map(fold_filler);
        let mut rivals = self.namesakes(device, label, visible);
        rivals.retain(|other| room_of(other) == room_of(device));
        // An id wins over a name, in any room.
        rivals.extend(self.get(label).filter(|other| other.id != device.id));
        rivals.truncate(1);
        if rivals.is_empty() {
            return Ok(());
        }
        let error = format!("{} already means {}. Choose another name.", quoted(label), list(&rivals).0);
        Err(Failure::new(Code::BadRequest, error))
    }

    /// The other visible devices that have `label` as an id, a name or an alias.
    pub fn namesakes(&self, device: &Device, label: &str, visible: Visible) -> Vec<&Arc<Device>> {
        let labelled = self.names().closely_labelled(label);
        self.shown(&labelled, visible).filter(|other| other.id != device.id).collect()
    }
}

fn says_something(label: &str) -> Result<(), Failure> {
    if fold_filler(label).is_empty() {
        let error = format!("{} has only filler and punctuation. Choose another name.", quoted(label));
        return Err(Failure::new(Code::BadRequest, error));
    }
    Ok(())
}

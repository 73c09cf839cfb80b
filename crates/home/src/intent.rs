//! What a command means, for a driver that must put it in a device's own terms.

use crate::{Command, Device, State, action::Effect};

#[derive(Clone, Debug, PartialEq)]
pub enum Intent {
    /// Say how it is, and change nothing.
    Query,
    /// Turn it on or off, open or close it, unlock or lock it.
    Switch(bool),
    Toggle,
    /// Give these properties these values. `status` is among them only where none of the others implies it.
    Set(State),
    /// Move this property from where it is.
    Adjust(String),
    /// Stand still, wherever it is.
    Stop,
    /// Do the action of this name, which takes no value.
    Act(String),
}

impl Intent {
    /// Whether the command names a value for this property.
    pub fn sets(&self, property: &str) -> bool {
        match self {
            Self::Set(values) => values.contains_key(property),
            Self::Adjust(name) => name == property,
            Self::Query | Self::Switch(_) | Self::Toggle | Self::Stop | Self::Act(_) => false,
        }
    }
}

impl Device {
    /// The meaning of a command that was checked against this device.
    pub fn intent(&self, command: &Command) -> Intent {
        match self.effect(&command.action) {
            None | Some(Effect::Query) => Intent::Query,
            Some(Effect::On) if command.value.is_none() => Intent::Switch(true),
            Some(Effect::On | Effect::Set(_) | Effect::SetSeveral) => Intent::Set(self.settings_of(command)),
            Some(Effect::Off) => Intent::Switch(false),
            Some(Effect::Toggle) => Intent::Toggle,
            Some(Effect::Adjust(name)) => Intent::Adjust(name.to_owned()),
            Some(Effect::Stop) => Intent::Stop,
            Some(Effect::Leave(..) | Effect::Act) => Intent::Act(command.action.clone()),
        }
    }

    /// Whether the command moves or stops something that travels. Such commands may interrupt each other.
    pub fn is_motion(&self, command: &Command) -> bool {
        let moves = |field: &str| matches!(field, "status" | "position" | "tilt");
        self.kind.travels()
            && match self.effect(&command.action) {
                Some(Effect::On | Effect::Off | Effect::Toggle | Effect::Stop) => true,
                Some(Effect::Set(name) | Effect::Adjust(name)) => moves(name),
                Some(Effect::SetSeveral) => command.settings.keys().any(|name| moves(name)),
                _ => false,
            }
    }
}

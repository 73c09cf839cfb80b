//! What a command means, for a driver that must put it in a device's own terms.

use crate::{Command, Device, kind::Effect};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// Say how it is, and change nothing.
    Query,
    /// Turn it on or off, open or close it, lock or unlock it.
    Switch,
    Toggle,
    /// Give this property a value.
    Set(&'static str),
    /// Move this property from where it is.
    Adjust(&'static str),
    SetMode,
}

impl Intent {
    /// The property that the command names a value for.
    pub fn property(self) -> Option<&'static str> {
        match self {
            Self::Set(name) | Self::Adjust(name) => Some(name),
            Self::Query | Self::Switch | Self::Toggle | Self::SetMode => None,
        }
    }
}

impl Device {
    /// The meaning of a command that was checked against this device.
    pub fn intent(&self, command: &Command) -> Intent {
        match self.effect(&command.action) {
            None => Intent::Query,
            Some(Effect::On) => match self.level() {
                Some((level, _)) if command.value.is_some() => Intent::Set(level.name),
                _ => Intent::Switch,
            },
            Some(Effect::Off) => Intent::Switch,
            Some(Effect::Toggle) => Intent::Toggle,
            Some(Effect::Set(name)) => Intent::Set(name),
            Some(Effect::Adjust(name)) => Intent::Adjust(name),
            Some(Effect::SetMode) => Intent::SetMode,
        }
    }

    /// The property that is zero exactly when the device is off.
    pub fn level_name(&self) -> Option<&'static str> {
        self.level().map(|(level, _)| level.name)
    }

    /// Whether it has readings in place of a status, and takes no commands.
    pub fn has_only_readings(&self) -> bool {
        self.kind.0.statuses.is_none()
    }
}

//! What keeps a device from being commanded by accident, or by the wrong person.

use crate::{Access, Command, Device, GET_STATUS, action::Effect};

impl Device {
    /// Whether a command to a whole room or kind takes it.
    pub fn joins_groups(&self) -> bool {
        self.in_groups != Some(false) && !self.kind.is_guarded() && !self.is_setting
    }

    pub fn needs_approval(&self, command: &Command) -> bool {
        let sets_level = matches!(self.effect(&command.action), Some(Effect::Set(name)) if self.level_name() == Some(name));
        let only_closes = sets_level && command.value == Some(0.0);
        self.guards(&command.action) && !(only_closes && self.approval.is_none())
    }

    /// Whether the action may need approval. On a guarded kind all do but those that close or stop it,
    /// since even a setting such as a countdown can open a valve.
    pub(crate) fn guards(&self, action: &str) -> bool {
        let is_safe = || matches!(self.effect(action), Some(Effect::Off | Effect::Stop));
        action != GET_STATUS && self.approval.unwrap_or_else(|| self.kind.is_guarded() && !is_safe())
    }

    /// Whether the command changes configuration, which only an owner may.
    pub fn needs_owner(&self, command: &Command) -> bool {
        if self.is_setting {
            return !command.is_query() && self.approval != Some(false);
        }
        match self.effect(&command.action) {
            Some(Effect::Set(name) | Effect::Adjust(name)) => self.is_configuration(name),
            _ => command.settings.keys().any(|name| self.is_configuration(name)),
        }
    }

    pub(crate) fn has_settings(&self) -> bool {
        self.properties.keys().any(|name| self.is_configuration(name))
    }

    /// Whether the field is a property marked `setting`.
    pub fn is_configuration(&self, field: &str) -> bool {
        self.properties.contains_key(field)
            && self.property(field).is_some_and(|it| it.access == Access::Setting)
    }
}

//! The commands that put back what one command changed.

use crate::{Command, Device, SET, State, Wish, action::Effect, property::Role, settings::command_to_set};

impl Device {
    /// From `after` back to `before`, touching nothing else. A field that `before` lacks is left as it is.
    pub fn commands_to_undo(&self, before: &State, after: &State) -> Vec<Command> {
        let has_changed = |name: &str| before.get(name).is_some_and(|old| Some(old) != after.get(name));
        let has_status =
            self.status_words().is_some() && before.get("status").is_some_and(|it| !self.is_fault(it));
        let was_off = has_status && !self.is_on(before);
        let mut commands = Vec::new();
        let mut switches_on = false;
        for property in self.properties() {
            // A lamp goes back from a colour to white by its colour temperature, which has not changed.
            let is_wanted =
                has_changed(property.name) || (property.name == "color_temperature" && has_changed("color"));
            let follows_status = was_off && (property.is_level() || property.role == Role::Activity);
            if !is_wanted || follows_status {
                continue;
            }
            if !property.is_writable() {
                commands.extend(self.action_that_leaves(property.name, before).map(Command::new));
            } else if let Some(value) = self.value_to_restore(property, before) {
                switches_on |= property.is_level() || property.role == Role::Target;
                commands.push(command_to_set(property, value));
            }
        }
        let mut commands = self.as_one(commands);
        if was_off && (has_changed("status") || switches_on) {
            commands.extend(self.switch_action(false).map(Command::new));
        } else if has_status && has_changed("status") && !switches_on {
            commands.splice(..0, self.switch_action(true).map(Command::new));
        }
        commands
    }

    /// Whether anything that a command can decide differs. Readings drift by themselves, and do not count.
    pub fn has_changed_since(&self, then: &State, now: &State) -> bool {
        let is_decided =
            |name: &str| name == "status" || self.property(name).is_some_and(|it| it.is_writable());
        then.iter().any(|(name, value)| is_decided(name) && now.get(name) != Some(value))
    }

    fn action_that_leaves(&self, property: &str, state: &State) -> Option<String> {
        let leaves_it = |action: &str| match self.effect(action) {
            Some(Effect::Leave(name, value)) => name == property && state.get(name) == Some(&value.into()),
            _ => false,
        };
        self.actions().find(|action| leaves_it(action)).map(String::from)
    }

    /// Several settings as one command, where the device takes that.
    fn as_one(&self, commands: Vec<Command>) -> Vec<Command> {
        if commands.len() < 2 || !commands.iter().all(|command| command.action.starts_with("set_")) {
            return commands;
        }
        let settings: State = commands.iter().flat_map(|command| self.settings_of(command)).collect();
        let whole = self.grant(Wish { action: SET, settings: Some(&settings.into()), ..Wish::default() });
        whole.map_or(commands, |whole| vec![whole])
    }
}

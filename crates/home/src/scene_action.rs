//! One step of a scene or a routine: a command to a device or to a group, or a wait. This is a stored format.

use std::{borrow::Cow, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Catalog, Code, Command, Device, Failure, Kind, SceneError, Visible, Wish, file::Scalar, number, quoted,
    scene::MAX_ACTIONS,
};

const MAX_WAIT_SECONDS: f64 = 86_400.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "ActionEntry", into = "ActionEntry")]
pub enum SceneAction {
    Command(SceneCommand),
    Wait { millis: u64 },
}

#[derive(Clone, Debug, PartialEq)]
pub struct SceneCommand {
    pub target: Target,
    pub action: String,
    value: Option<Scalar>,
    mode: Option<String>,
    settings: Option<Box<Value>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Device(String),
    Group(Box<Group>),
}

/// The devices of a room, a kind or both. They are found anew each time, so a new lamp joins in.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub room: Option<String>,
    pub kind: Option<Kind>,
    pub except: Vec<String>,
}

/// A command to a device, a command to a room and/or a kind, or a wait.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ActionEntry {
    #[serde(skip_serializing_if = "Option::is_none")]
    device_id: Option<String>,
    /// A room or a zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    room: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    /// Devices, rooms and zones to leave out of the room or the kind.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    except: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Scalar>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<String>,
    /// For the action `set`: an object, or a list of `{name, value}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("type" = ["object", "array"]))]
    settings: Option<Box<Value>>,
    /// Alone: how long to wait before the actions that follow.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "crate::command::plain_number")]
    wait_seconds: Option<f64>,
}

impl JsonSchema for SceneAction {
    fn schema_name() -> Cow<'static, str> {
        "SceneAction".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        ActionEntry::json_schema(generator)
    }
}

impl TryFrom<ActionEntry> for SceneAction {
    type Error = Failure;

    fn try_from(entry: ActionEntry) -> Result<Self, Failure> {
        let ActionEntry { device_id, room, kind, except, action, value, mode, settings, wait_seconds } =
            entry;
        let bad = |error: &str| Failure::new(Code::BadRequest, error);
        let has_filter = room.is_some() || kind.is_some();
        if let Some(seconds) = wait_seconds {
            let has_values = value.is_some() || mode.is_some() || settings.is_some();
            if device_id.is_some() || has_filter || !except.is_empty() || action.is_some() || has_values {
                return Err(bad("wait_seconds is an action of its own; put it between two others"));
            }
            return Self::wait(seconds);
        }
        let target = match device_id {
            Some(id) if !has_filter && except.is_empty() => Target::Device(id),
            Some(_) => return Err(bad("give device_id, or room and/or kind, but not both")),
            None if has_filter => {
                let kind = kind.as_deref().map(Kind::resolve).transpose()?;
                Target::Group(Box::new(Group { room, kind, except }))
            }
            None => return Err(bad("missing field `device_id`, or `room` or `kind`")),
        };
        let action = action.ok_or_else(|| bad("missing field `action`"))?;
        Ok(Self::Command(SceneCommand { target, action, value, mode, settings }))
    }
}

impl From<SceneAction> for ActionEntry {
    fn from(step: SceneAction) -> Self {
        let SceneCommand { target, action, value, mode, settings } = match step {
            SceneAction::Command(command) => command,
            SceneAction::Wait { millis } => {
                return Self { wait_seconds: Some(millis as f64 / 1000.0), ..Self::default() };
            }
        };
        let command = Self { action: Some(action), value, mode, settings, ..Self::default() };
        match target {
            Target::Device(id) => Self { device_id: Some(id), ..command },
            Target::Group(group) => Self {
                room: group.room,
                kind: group.kind.map(|kind| kind.name().to_owned()),
                except: group.except,
                ..command
            },
        }
    }
}

impl SceneAction {
    pub fn new(device_id: &str, command: Command) -> Self {
        Self::for_target(Target::Device(device_id.to_owned()), command)
    }

    pub fn for_target(target: Target, command: Command) -> Self {
        let Command { action, value, mode, settings } = command;
        let value = value.map(|value| Scalar(number(value)));
        let settings = (!settings.is_empty()).then(|| Box::new(settings.into()));
        Self::Command(SceneCommand { target, action, value, mode, settings })
    }

    pub fn wait(seconds: f64) -> Result<Self, Failure> {
        if !(0.001..=MAX_WAIT_SECONDS).contains(&seconds) {
            let error = format!("wait_seconds must be more than 0 and at most {MAX_WAIT_SECONDS}");
            return Err(Failure::new(Code::BadValue, error));
        }
        Ok(Self::Wait { millis: (seconds * 1000.0).round() as u64 })
    }

    pub fn command(&self) -> Option<&SceneCommand> {
        match self {
            Self::Command(command) => Some(command),
            Self::Wait { .. } => None,
        }
    }

    /// Of a command to one device.
    pub fn device_id(&self) -> Option<&str> {
        match &self.command()?.target {
            Target::Device(id) => Some(id),
            Target::Group(_) => None,
        }
    }

    /// Whether every device that it would command now is visible.
    pub fn is_within(&self, catalog: &Catalog, visible: Visible) -> bool {
        let Some(command) = self.command() else { return true };
        match &command.target {
            Target::Device(id) => catalog.get(id).is_some_and(|device| visible(device)),
            Target::Group(group) => {
                let members = group.members(catalog, &|_| true, command.wish());
                members.is_ok_and(|members| members.into_iter().all(|device| visible(device)))
            }
        }
    }
}

impl SceneCommand {
    pub fn wish(&self) -> Wish<'_> {
        Wish {
            action: &self.action,
            value: self.value.as_ref().map(|scalar| &scalar.0),
            mode: self.mode.as_deref(),
            settings: self.settings.as_deref(),
        }
    }
}

impl Group {
    /// The visible devices that the wish is for, in order of id. There is at least one.
    pub fn members<'a>(
        &self,
        catalog: &'a Catalog,
        visible: Visible,
        wish: Wish,
    ) -> Result<Vec<&'a Arc<Device>>, Failure> {
        let mut devices = catalog.of_room_and_kind(self.room.as_deref(), self.kind, visible)?;
        let is_setting =
            |device: &Device| device.grant(wish).is_ok_and(|command| device.needs_owner(&command));
        devices.retain(|device| {
            device.joins_groups() && device.could_take(wish) && !(device.has_settings() && is_setting(device))
        });
        if devices.is_empty() {
            return Err(Failure::no_device(format!(
                "No device of that room and kind can do {}{}. See get_all_devices, and give device_ids; a lock always \
                 needs them, as do a valve, a garage door, a siren, a setting and a device that is kept out of groups.",
                quoted(wish.action),
                if wish.settings.is_some() { " with those settings" } else { "" }
            )));
        }
        let excepted = catalog.excepted(&self.except, visible)?;
        devices.retain(|device| !excepted.contains(device.id.as_str()));
        if devices.is_empty() {
            return Err(Failure::none_left());
        }
        Ok(devices)
    }

    /// Checks the wish against every member, and replaces loose names with proper ones. Gives the first one's command.
    pub fn pin(&mut self, catalog: &Catalog, visible: Visible, wish: Wish) -> Result<Command, Failure> {
        let members = self.members(catalog, visible, wish)?;
        let command = members[0].grant(wish)?;
        for device in members {
            if device.grant(wish)? != command {
                let error = "The devices of that room and kind read this command differently. Give a kind, or each device.";
                return Err(Failure::new(Code::BadValue, error));
            }
        }
        if let Some(room) = &mut self.room {
            *room = catalog.place_name(room, visible)?.to_owned();
        }
        for name in &mut self.except {
            *name = catalog.exception_name(name, visible)?;
        }
        Ok(command)
    }
}

/// The commands before the first wait, and what follows it.
pub struct Part<'a> {
    pub now: &'a [SceneAction],
    pub wait_millis: u64,
    pub rest: &'a [SceneAction],
}

impl<'a> Part<'a> {
    pub fn first_of(actions: &'a [SceneAction]) -> Self {
        let (now, mut rest) = actions.split_at(actions.iter().map_while(SceneAction::command).count());
        let mut wait_millis = 0;
        while let [SceneAction::Wait { millis }, after @ ..] = rest {
            wait_millis += millis;
            rest = after;
        }
        Self { now, wait_millis, rest }
    }
}

pub(crate) fn check_actions(actions: &[SceneAction]) -> Result<(), SceneError> {
    match actions {
        [] => Err(SceneError::ActionCount),
        _ if actions.len() > MAX_ACTIONS => Err(SceneError::ActionCount),
        [.., SceneAction::Wait { .. }] => Err(SceneError::EndsWithWait),
        _ => Ok(()),
    }
}

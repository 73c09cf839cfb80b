//! What a caller wants done: commands whose names and values have been checked, within their scope.

use std::sync::Arc;

use harmony_home::{Catalog, Code, Command, Device, Failure, Kind, SceneAction, SceneCommand, Target, Wish};
use serde::{Deserialize, Serialize};

use crate::{Caller, Role};

const MAX_NAME_CHARS: usize = 128;
/// As many as a home has devices, twice over.
const MAX_STEPS: usize = 20_000;

#[derive(Clone, Debug)]
pub struct Plan {
    pub shape: Shape,
    pub steps: Vec<Step>,
}

impl Plan {
    /// The same plan, of which nothing is to run.
    pub fn refused(mut self, failure: &Failure) -> Self {
        for step in self.steps.iter_mut().filter(|step| step.checked.is_ok()) {
            step.checked = Err(failure.clone());
        }
        self
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Single,
    Group,
    Scene(String),
}

impl Shape {
    pub fn scene_name(&self) -> Option<&str> {
        if let Self::Scene(name) = self { Some(name) } else { None }
    }
}

/// One command of a plan: checked and ready, or already refused.
#[derive(Clone, Debug)]
pub struct Step {
    /// The device's id, or what the caller wrote where that names no device.
    pub device_id: String,
    pub device_name: Option<String>,
    pub checked: Result<(Arc<Device>, Command), Failure>,
}

impl Step {
    pub fn new(device: &Arc<Device>, wish: Wish) -> Self {
        let command = device.grant(wish);
        Self {
            device_id: device.id.clone(),
            device_name: device.name.clone(),
            checked: command.map(|command| (device.clone(), command)),
        }
    }

    pub(crate) fn without_device(name: &str, failure: Failure) -> Self {
        let device_id = name.chars().take(MAX_NAME_CHARS).collect();
        Self { device_id, device_name: None, checked: Err(failure) }
    }

    pub fn needs_owner(&self) -> bool {
        self.checked.as_ref().is_ok_and(|(device, command)| device.needs_owner(command))
    }

    pub fn needs_approval(&self) -> bool {
        self.checked.as_ref().is_ok_and(|(device, command)| device.needs_approval(command))
    }
}

/// Turns names into steps, as one caller may.
pub struct Planner<'a> {
    pub catalog: &'a Catalog,
    pub visible: Box<dyn Fn(&Device) -> bool + 'a>,
    role: Role,
}

impl<'a> Planner<'a> {
    pub fn new(catalog: &'a Catalog, caller: &'a Caller) -> Self {
        Self { catalog, visible: Box::new(caller.scope.filter(catalog)), role: caller.role }
    }

    /// For a device that is visible.
    pub fn step(&self, device: &Arc<Device>, wish: Wish) -> Step {
        let mut step = Step::new(device, wish);
        if self.role < Role::Owner && step.needs_owner() {
            let error = format!(
                "That changes a setting ({}), which needs the role owner, and this token has {}. Ask the home's owner.",
                device.id, self.role
            );
            step.checked = Err(Failure::new(Code::Forbidden, error));
        }
        step
    }

    pub fn named(&self, name: &str, wish: Wish) -> Step {
        match self.catalog.resolve(name, &self.visible) {
            Ok(device) => self.step(device, wish),
            Err(failure) => Step::without_device(name, failure),
        }
    }

    /// The commands before the first wait, if there is one.
    pub fn scene(&self, name: &str, actions: &[SceneAction]) -> Plan {
        let mut steps = Vec::with_capacity(actions.len());
        for command in actions.iter().map_while(SceneAction::command) {
            if steps.len() > MAX_STEPS {
                let error =
                    format!("Its groups come to over {MAX_STEPS} commands, so nothing ran. Split it.");
                let plan = Plan { shape: Shape::Scene(name.to_owned()), steps };
                return plan.refused(&Failure::new(Code::BadRequest, error));
            }
            self.add_steps(command, &mut steps);
        }
        Plan { shape: Shape::Scene(name.to_owned()), steps }
    }

    fn add_steps(&self, command: &SceneCommand, steps: &mut Vec<Step>) {
        let wish = command.wish();
        match &command.target {
            // A scene holds ids. Were a vanished one read as a name, it could land on another device.
            Target::Device(id) => steps.push(match self.catalog.get(id) {
                Some(device) if (self.visible)(device) => self.step(device, wish),
                Some(_) => Step::without_device(id, out_of_reach()),
                None => Step::without_device(id, vanished(id)),
            }),
            Target::Group(group) => match group.members(self.catalog, &self.visible, wish) {
                Ok(members) => steps.extend(members.into_iter().map(|device| Step::new(device, wish))),
                Err(failure) => {
                    let name = group.room.as_deref().or(group.kind.map(Kind::name));
                    steps.push(Step::without_device(name.unwrap_or_default(), failure));
                }
            },
        }
    }
}

pub(crate) fn out_of_reach() -> Failure {
    Failure::new(Code::Forbidden, "This token may no longer use that device. Ask the home's owner.")
}

fn vanished(device_id: &str) -> Failure {
    let error = format!(
        "The scene's device {device_id} is not in the home now. If it is gone for good, save the scene again without it."
    );
    Failure::new(Code::UnknownDevice, error).with_candidates(Vec::new())
}

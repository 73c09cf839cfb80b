//! What a caller wants done: commands whose names and values have been checked, within their scope.

use std::sync::Arc;

use harmony_home::{Catalog, Code, Command, Device, Failure, Scene, Wish};
use serde::{Deserialize, Serialize};

use crate::{Caller, Role};

const MAX_NAME_CHARS: usize = 128;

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

    fn without_device(name: &str, failure: Failure) -> Self {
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

    pub fn scene(&self, name: &str, scene: &Scene) -> Plan {
        let mut steps = Vec::with_capacity(scene.actions.len());
        for action in &scene.actions {
            // A scene holds ids. Were a vanished one read as a name, it could land on another device.
            steps.push(match self.catalog.get(&action.device_id).filter(|device| (self.visible)(device)) {
                Some(device) => self.step(device, action.wish()),
                None => Step::without_device(&action.device_id, vanished(&action.device_id)),
            });
        }
        Plan { shape: Shape::Scene(name.to_owned()), steps }
    }
}

fn vanished(device_id: &str) -> Failure {
    let error = format!(
        "The scene's device {device_id} is not in the home now. If it is gone for good, save the scene again without it."
    );
    Failure::new(Code::UnknownDevice, error).with_candidates(Vec::new())
}

//! Stands in for `scene_rest.rs` in a build without timers.

use harmony_home::{Failure, Part};
use harmony_hub::Reply;
use serde_json::Value;

use super::arguments::bad_request;
use crate::Invocation;

pub(super) enum Rest {}

impl Rest {
    pub async fn reserve(call: &Invocation, scene_name: &str) -> Result<Option<Self>, Failure> {
        match call.engine.0.scenes.latest().get(scene_name) {
            Some(scene) if !Part::first_of(&scene.actions).rest.is_empty() => Err(bad_request(
                "That scene has a wait, which needs a hub that is built with the feature time.",
            )),
            _ => Ok(None),
        }
    }

    pub async fn settle(self, _: &Invocation, _: &Reply) -> Result<Value, Failure> {
        match self {}
    }
}

//! Scenes: named lists of commands.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Code, Failure, SceneAction, SceneError,
    fold::fold_filler,
    quoted,
    scene_action::check_actions,
    suggest::Sounds,
    validation::{MAX_LABEL_BYTES, check_labels},
};

/// As many commands as may be in flight.
pub(crate) const MAX_ACTIONS: usize = 4096;
pub(crate) const MAX_DESCRIPTION_BYTES: usize = 1024;
const MOST_LISTED: usize = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scene {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    pub actions: Vec<SceneAction>,
}

/// A home's scenes. No two share a name or an alias.
#[derive(Clone, Debug, Default)]
pub struct Scenes {
    by_name: BTreeMap<String, Arc<Scene>>,
    name_by_label: BTreeMap<String, String>,
}

impl Scenes {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Arc<Scene>)> {
        self.by_name.iter().map(|(name, scene)| (name.as_str(), scene))
    }

    /// The scene of exactly that name.
    pub fn get(&self, name: &str) -> Option<&Arc<Scene>> {
        self.by_name.get(name)
    }

    /// Adds a scene, or replaces the one of exactly that name.
    pub fn insert(&mut self, name: &str, scene: impl Into<Arc<Scene>>) -> Result<(), SceneError> {
        let scene = scene.into();
        let name = name.to_owned();
        check_labels([&name]).and(check_labels(&scene.aliases))?;
        check_actions(&scene.actions)?;
        if scene.description.as_ref().is_some_and(|text| text.len() > MAX_DESCRIPTION_BYTES) {
            return Err(SceneError::LongDescription);
        }
        let labels = || [&name].into_iter().chain(&scene.aliases);
        for label in labels() {
            if let Some(other) = self.name_by_label.get(&fold_filler(label)).filter(|other| **other != name) {
                return Err(SceneError::LabelTaken { label: label.clone(), scene: other.clone() });
            }
        }
        self.remove(&name);
        self.name_by_label.extend(labels().map(|label| (fold_filler(label), name.clone())));
        self.by_name.insert(name, scene);
        Ok(())
    }

    pub fn remove(&mut self, name: &str) {
        if let Some(scene) = self.by_name.remove(name) {
            for label in scene.aliases.iter().map(String::as_str).chain([name]) {
                self.name_by_label.remove(&fold_filler(label));
            }
        }
    }

    /// The scene that `spoken` means. An error names only scenes that are `shown`.
    pub fn resolve(
        &self,
        spoken: &str,
        shown: &dyn Fn(&Scene) -> bool,
    ) -> Result<(&str, &Arc<Scene>), Failure> {
        let label = if spoken.len() <= 2 * MAX_LABEL_BYTES { fold_filler(spoken) } else { String::new() };
        let name =
            self.name_by_label.get(&label).filter(|_| !label.is_empty()).map_or(spoken, String::as_str);
        if let Some((name, scene)) = self.by_name.get_key_value(name) {
            return Ok((name, scene));
        }
        let mut sounds = Sounds::default();
        let names: BTreeSet<&str> =
            self.iter().filter(|(_, scene)| shown(scene)).map(|(name, _)| name).collect();
        let labelled: Vec<(&String, &String)> = self.name_by_label.iter().collect();
        for (index, (label, _)) in labelled.iter().enumerate() {
            sounds.add(without_suffix(label), index);
        }
        let nearest =
            sounds.nearest(without_suffix(&label), |index| names.contains(labelled[index].1.as_str()));
        let hint =
            nearest.first().map(|index| format!(" Ask whether {} is meant.", quoted(labelled[*index].1)));
        let known: Vec<&str> = names.into_iter().take(MOST_LISTED).collect();
        let error = format!(
            "There is no scene {}.{} Scenes: {}.",
            quoted(spoken),
            hint.unwrap_or_default(),
            known.join(", ")
        );
        Err(Failure::new(Code::UnknownScene, error))
    }
}

/// Half the scenes in a home end in 模式, which would make them all sound alike.
fn without_suffix(label: &str) -> &str {
    ["模式", "场景", "mode", "scene"].iter().find_map(|suffix| label.strip_suffix(suffix)).unwrap_or(label)
}

//! Finding a scene by a loose spelling of its name.

use std::sync::Arc;

use crate::{
    Failure, Scene, Scenes,
    fold::{loose_readings, loosen},
    names::MAX_QUERY_BYTES,
};

impl Scenes {
    /// As [`Self::resolve`], or else the one shown scene that `spoken` loosely fits.
    pub fn resolve_loosely(
        &self,
        spoken: &str,
        shown: &dyn Fn(&Scene) -> bool,
    ) -> Result<(&str, &Arc<Scene>), Failure> {
        self.resolve(spoken, shown).or_else(|failure| {
            if spoken.len() > MAX_QUERY_BYTES {
                return Err(failure);
            }
            let readings = loose_readings(spoken);
            let mut fitting = self.iter().filter(|(name, scene)| {
                let mut labels = scene.aliases.iter().map(String::as_str).chain([*name]);
                labels.any(|label| readings.contains(&loosen(label))) && shown(scene)
            });
            fitting.next().filter(|_| fitting.next().is_none()).ok_or(failure)
        })
    }
}

//! What every command is judged by: each entity's state, and the commands that may still reach it.

use std::{collections::HashMap, sync::Arc};

use harmony_link::Millis;

use super::{doubts::Doubts, entity::Entity};

pub(super) type States = HashMap<String, Arc<Entity>>;

#[derive(Default)]
pub(super) struct Known {
    pub states: States,
    pub doubts: Doubts,
}

impl Known {
    /// Replaces every state, at the start of a connection.
    pub fn take_states(&mut self, now: Millis, entities: Vec<Entity>) {
        let states = entities.into_iter().map(|entity| (entity.entity_id.clone(), Arc::new(entity)));
        let former = std::mem::replace(&mut self.states, states.collect());
        let mut has_restarted = true;
        for (old, new) in former.iter().filter_map(|(id, old)| Some((old, self.states.get(id)?))) {
            // A start gives every state a new context.
            has_restarted &= old.context.id != new.context.id;
            self.doubts.explain(now, old, new);
        }
        if has_restarted {
            self.doubts.take_restart(now);
        }
    }
}

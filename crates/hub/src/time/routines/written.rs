//! The routines that the home file has, and what becomes of them when it is edited.

use std::{collections::BTreeMap, sync::Arc};

use harmony_home::{Routine, RoutineEntry};
use harmony_routines::{Calendar, Clock, Record, RoutineId};

use super::{Listed, RoutineBook, Use};
use crate::{sha256_hex, time::database::json};

/// A changed trigger makes another routine, whose past does not count.
fn id_in_file(routine: &Routine) -> RoutineId {
    let RoutineEntry { name, at, days, offset_minutes, when, .. } = routine.clone().into();
    format!("f{}", &sha256_hex(&json(&(name, at, days, offset_minutes, when)))[..10]).into()
}

/// As they are before they have any past.
pub(super) fn list(written: &[Routine], clock: &Clock) -> BTreeMap<RoutineId, Listed> {
    let mut routines = BTreeMap::new();
    for routine in written {
        let id = id_in_file(routine);
        let record = Arc::new(Record::new(routine, clock));
        let routine = Arc::new(routine.clone());
        routines.insert(id.clone(), Listed { id, routine, maker: None, is_paused: false, record, bytes: 0 });
    }
    routines
}

/// Stands for a routine that has been changed in the home file, or taken out, while a valve may stand open.
pub(super) fn orphan(record: &Record) -> Arc<Routine> {
    let actions = record.rest.as_ref().map(|rest| rest.actions.to_vec());
    Arc::new(Routine::rest("(home file)", 1, actions.unwrap_or_default()))
}

impl RoutineBook {
    /// One that keeps its name and trigger keeps its past. One that goes still finishes what it has begun.
    /// It waits for the disk.
    pub(in crate::time) fn set_written(&self, written: &[Routine], calendar: Calendar) {
        let mut written = list(written, &self.clock());
        let mut store = self.0.store.lock();
        let mut state = self.0.state.lock();
        if *state.calendar != calendar {
            state.calendar = Arc::new(calendar);
        }
        let is_running = state.is_running;
        state.routines.retain(|id, listed| {
            match written.remove(id) {
                Some(new) if new.routine != listed.routine => listed.routine = new.routine,
                None if listed.maker.is_none() && !listed.is_orphan() => {
                    listed.routine = orphan(&listed.record);
                    // The runner alone knows whether a firing is about to begin.
                    return is_running || listed.record.rest.is_some();
                }
                _ => {}
            }
            true
        });
        let has_new = !written.is_empty();
        state.routines.append(&mut written);
        self.0.tell_of_edit(&mut state);
        drop(state);
        // The disk may know one of them as paused.
        if has_new && !store.is_closed() {
            store.forget_what_was_read();
            let _ = self.0.note(Use::Reading, self.0.catch_up(&mut store));
        }
    }
}

//! The routines of a data folder, kept in step with `routines.db`, which other hubs may change too.

mod carrying_out;
mod editing;
mod maker;
mod notifications;
mod runner;
mod store;
mod written;

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, Weak},
    time::Duration,
};

pub use editing::{Edit, Saved};
use harmony_home::Routine;
use harmony_routines::{Calendar, Clock, Record, RoutineId};
pub use maker::{Maker, Reach};
pub use notifications::Notification;
use notifications::Notifications;
use parking_lot::Mutex;
pub(super) use runner::Runner;
use store::Store;
use tokio::sync::{Notify, watch};

use super::{Clocks, database::Keeper};
use crate::{StoreError, storage};

const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Listed {
    pub id: RoutineId,
    pub routine: Arc<Routine>,
    /// `None` for one of the home file.
    pub maker: Option<Arc<Maker>>,
    pub is_paused: bool,
    pub record: Arc<Record>,
    /// Of its definition, as it is stored.
    pub bytes: usize,
}

impl Listed {
    /// What was left of a routine that the home file no longer has.
    fn is_orphan(&self) -> bool {
        self.maker.is_none() && self.routine.is_rest
    }
}

/// Clones share one book.
#[derive(Clone)]
pub struct RoutineBook(Arc<Shared>);

struct Shared {
    clocks: Clocks,
    is_stored: bool,
    /// Held across every use of the disk.
    store: Mutex<Store>,
    keeper: Mutex<Keeper>,
    /// Never held across a use of the disk.
    state: Mutex<State>,
    /// Tells the runner that there is a new edition.
    edited: Notify,
    /// Anything that a person would see has changed.
    changes: watch::Sender<()>,
}

struct State {
    routines: BTreeMap<RoutineId, Listed>,
    calendar: Arc<Calendar>,
    /// Rises when a routine comes, goes, changes or is paused, and with a new calendar.
    edition: u64,
    notifications: Notifications,
    clock: Clock,
    may_run: bool,
    is_running: bool,
    /// Why the store cannot be read, and why it could not last be written.
    troubles: [Option<StoreError>; 2],
    unreadable: usize,
}

#[derive(Clone, Copy)]
enum Use {
    Reading,
    Writing,
}

impl RoutineBook {
    pub(super) fn open(
        written: &[Routine],
        calendar: Calendar,
        clocks: Clocks,
        data_dir: Option<&Path>,
        is_lasting: bool,
    ) -> Result<Self, StoreError> {
        let mut store = Store::new(data_dir);
        let clock = clocks.clock(store.remembered_time());
        let state = State {
            routines: written::list(written, &clock),
            calendar: Arc::new(calendar),
            edition: 1,
            notifications: Notifications::default(),
            clock,
            may_run: is_lasting,
            is_running: false,
            troubles: [None, None],
            unreadable: 0,
        };
        let shared = Arc::new(Shared {
            clocks,
            is_stored: data_dir.is_some(),
            store: Mutex::new(store),
            keeper: Mutex::new(Keeper::new(data_dir, "routines.keeper")),
            state: Mutex::new(state),
            edited: Notify::new(),
            changes: watch::Sender::new(()),
        });
        shared.look();
        shared.state.lock().notifications.take_as_old();
        if let Some(folder) = data_dir {
            let watched = Arc::downgrade(&shared);
            storage::spawn_thread("harmony-routines", move || keep_looking(&watched))
                .map_err(StoreError::at(folder))?;
        }
        Ok(Self(shared))
    }

    pub fn calendar(&self) -> Arc<Calendar> {
        self.0.state.lock().calendar.clone()
    }

    /// As it is now.
    pub fn clock(&self) -> Clock {
        let mut state = self.0.state.lock();
        state.clock.advance(self.0.clocks.now());
        state.clock.clone()
    }

    pub fn is_stored(&self) -> bool {
        self.0.is_stored
    }

    /// In order of id. It looks at the disk, so it is not for the link's thread.
    pub fn list(&self) -> Vec<Listed> {
        self.0.look();
        self.0.state.lock().routines.values().cloned().collect()
    }

    pub fn is_run_here(&self) -> bool {
        self.0.state.lock().is_running
    }

    /// Whether any hub runs them now. It looks at the disk.
    pub fn is_run(&self) -> bool {
        self.0.keeper.lock().is_taken()
    }

    /// What is wrong with the store, as a sentence.
    pub fn trouble(&self) -> Option<String> {
        let state = self.0.state.lock();
        match (state.troubles.iter().flatten().next(), state.unreadable) {
            (Some(error), _) => Some(trouble_in_words(error)),
            (None, 0) => None,
            (None, count) => {
                Some(format!("{count} stored routines cannot be read. They are kept, and do not run."))
            }
        }
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    /// Those that are held and are later than this number, oldest first.
    pub fn notifications_after(&self, number: u64) -> Vec<Arc<Notification>> {
        self.0.state.lock().notifications.after(number)
    }

    /// The number of the last notification that was stored before this hub started.
    pub fn last_old_notification(&self) -> u64 {
        self.0.state.lock().notifications.last_old
    }

    /// Lets another hub take over.
    pub(super) fn stand_down(&self) {
        let mut keeper = self.0.keeper.lock();
        let mut state = self.0.state.lock();
        state.may_run = false;
        state.is_running = false;
        keeper.give_up();
        if let Some(mut store) = self.0.store.try_lock().filter(|_| self.0.is_stored) {
            drop(state);
            store.close();
        }
    }
}

fn trouble_in_words(error: &StoreError) -> String {
    format!("Routines cannot be saved or run: {error}.")
}

impl Shared {
    /// Takes in what other hubs have changed, and takes over from one that has gone. It waits for the disk.
    fn look(&self) {
        let takes_over = {
            let mut keeper = self.keeper.lock();
            let state = self.state.lock();
            let wants_to = state.may_run && !state.is_running;
            drop(state);
            wants_to && keeper.try_take()
        };
        let mut store = self.store.lock();
        let caught_up = self.catch_up(&mut store);
        // Without its record, a routine could fire twice.
        if self.note(Use::Reading, caught_up).is_ok() && takes_over {
            let mut state = self.state.lock();
            state.is_running = state.may_run;
            self.tell_of_edit(&mut state);
        }
    }

    fn catch_up(&self, store: &mut Store) -> Result<(), StoreError> {
        let is_known = |id: &str| self.state.lock().routines.contains_key(id);
        if let Some(contents) = store.read_if_changed(is_known)? {
            self.take_in(contents);
        }
        Ok(())
    }

    fn take_in(&self, contents: store::Contents) {
        let store::Contents { mut rows, notifications, unreadable } = contents;
        let mut state = self.state.lock();
        let is_running = state.is_running;
        state.routines.retain(|id, listed| {
            let Some(row) = rows.remove(id) else { return listed.maker.is_none() };
            if listed.is_orphan() && row.record.rest.is_none() && !is_running {
                return false;
            }
            listed.is_paused = row.is_paused;
            // The runner's own are ahead of the disk.
            if !is_running {
                listed.record = row.record;
            }
            true
        });
        for (id, row) in rows {
            let (routine, maker, bytes) = match (row.definition, &row.record.rest) {
                (Some((routine, maker, bytes)), _) => (routine, Some(maker), bytes),
                (None, Some(_)) => (written::orphan(&row.record), None, 0),
                (None, None) => continue,
            };
            state.routines.insert(
                id.clone(),
                Listed { id, routine, maker, is_paused: row.is_paused, record: row.record, bytes },
            );
        }
        for notification in notifications {
            state.notifications.add_stored(notification);
        }
        state.unreadable = unreadable;
        self.tell_of_edit(&mut state);
    }

    fn tell_of_edit(&self, state: &mut State) {
        state.edition += 1;
        self.edited.notify_one();
        self.changes.send_replace(());
    }

    /// Reports a failure when it begins.
    fn note<T>(&self, purpose: Use, result: Result<T, StoreError>) -> Result<T, StoreError> {
        let mut state = self.state.lock();
        let was_well = state.troubles.iter().all(Option::is_none);
        state.troubles[purpose as usize] = result.as_ref().err().cloned();
        if let Err(error) = &result
            && was_well
        {
            tracing::error!("{}", trouble_in_words(error));
            let text = "自动化的存储出错，暂时无法保存或执行。Routines cannot be saved or run; the hub's log says why.";
            state.notifications.add(Notification::of_hub(self.clocks.now().wall, text.to_owned()));
            self.changes.send_replace(());
        }
        result
    }
}

fn keep_looking(book: &Weak<Shared>) {
    loop {
        std::thread::sleep(LOOK_EVERY);
        let Some(shared) = book.upgrade().filter(|shared| !shared.store.lock().is_closed()) else { return };
        shared.look();
    }
}

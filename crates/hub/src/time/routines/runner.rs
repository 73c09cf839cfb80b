//! Runs a [`Scheduler`] over the book and the command service, in the one hub whose job that is.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::future::OptionFuture;
use harmony_home::{Language, Routine, Trigger};
use harmony_link::{Happening, Hub, What};
use harmony_routines::{
    Calendar, Change, Effect, Ending, FiringId, LOOK_AT_CLOCK_EVERY, Millis, RoutineId, Safeguards,
    Scheduler, Sighting, Start, Stored, Why, Write,
};
use tokio::{
    sync::mpsc,
    task::{JoinHandle, JoinSet, spawn_blocking},
};
use tokio_util::sync::CancellationToken;

use super::{
    Listed, Notification, RoutineBook, Use,
    carrying_out::Errand,
    notifications::MOST_KEPT,
    store::{Batch, Pending},
};
use crate::{
    Arrivals,
    causes::Cause,
    time::{Clocks, Surroundings},
};

const RETRY_AFTER: Millis = 5000;
/// Behind a disk that has stalled, more than this counts as failed.
const MOST_UNWRITTEN: usize = 32_768;

pub(in crate::time) struct Runner {
    around: Surroundings,
    clocks: Clocks,
    book: RoutineBook,
    scheduler: Scheduler,
    calendar: Arc<Calendar>,
    edition: u64,
    /// Each routine that the scheduler has, and what its deletion cancels.
    known: HashMap<RoutineId, (Listed, CancellationToken)>,
    /// Those that an edit has taken out of the home file. Each goes once it has finished what it began.
    leaving: HashSet<RoutineId>,
    keeps_time: bool,
    is_stopping: bool,
    unwritten: Batch,
    /// After a failure, what is only a record waits until then.
    retry_at: Option<Millis>,
    /// It gives the batch back, with `None` if it failed.
    writing: Option<JoinHandle<(Batch, Option<Vec<Stored>>)>>,
    errands: JoinSet<(FiringId, Ending)>,
    /// What firings have to say, which does not wait for their commands.
    messages: mpsc::UnboundedSender<Notification>,
    unsent_messages: mpsc::UnboundedReceiver<Notification>,
    /// Keeps firings in order up to the command service.
    arrivals: Arrivals,
}

impl Runner {
    pub fn new(around: Surroundings, clocks: Clocks, book: RoutineBook) -> Self {
        let (messages, unsent_messages) = mpsc::unbounded_channel();
        let calendar = book.calendar();
        Self {
            messages,
            unsent_messages,
            scheduler: Scheduler::new(Calendar::clone(&calendar), book.clock(), Safeguards::default()),
            calendar,
            around,
            clocks,
            book,
            edition: 0,
            known: HashMap::new(),
            leaving: HashSet::new(),
            keeps_time: false,
            is_stopping: false,
            unwritten: Batch::default(),
            retry_at: None,
            writing: None,
            errands: JoinSet::new(),
            arrivals: Arrivals::default(),
        }
    }

    pub fn begin_keeping_time(&mut self) {
        self.keeps_time = true;
    }

    pub fn stop_firing(&mut self) {
        self.is_stopping = true;
    }

    /// Brings the scheduler up to date with the book.
    pub fn take_edits(&mut self) {
        let state = self.book.0.state.lock();
        if !state.is_running || std::mem::replace(&mut self.edition, state.edition) == state.edition {
            return;
        }
        let mut revised = Vec::new();
        self.known.retain(|id, (known, deleted)| {
            let Some(listed) = state.routines.get(id) else {
                self.scheduler.remove(id);
                deleted.cancel();
                return false;
            };
            if std::mem::replace(&mut known.is_paused, listed.is_paused) != listed.is_paused {
                self.scheduler.set_paused(id, listed.is_paused);
            }
            if listed.maker.is_none() && !Arc::ptr_eq(&known.routine, &listed.routine) {
                known.routine = listed.routine.clone();
                revised.push((id.clone(), listed.routine.clone()));
            }
            true
        });
        let new: Vec<Listed> =
            state.routines.values().filter(|it| !self.known.contains_key(&it.id)).cloned().collect();
        let calendar = state.calendar.clone();
        drop(state);
        if !Arc::ptr_eq(&self.calendar, &calendar) {
            self.scheduler.set_calendar(self.clocks.now(), Calendar::clone(&calendar));
            self.calendar = calendar;
        }
        for (id, routine) in revised {
            self.revise(id, &routine);
        }
        for listed in new {
            self.add(listed);
        }
    }

    fn revise(&mut self, id: RoutineId, routine: &Arc<Routine>) {
        let unseen = self.unseen_devices(routine);
        self.scheduler.revise(self.clocks.now(), &id, routine.clone());
        self.see_each(unseen);
        if routine.is_rest {
            self.leaving.insert(id);
        }
    }

    /// Only once its last record is stored, or a wait that has ended would be read back as pending.
    fn drop_those_that_left(&mut self) {
        if self.leaving.is_empty() || self.writing.is_some() || !self.unwritten.items.is_empty() {
            return;
        }
        let shared = &self.book.0;
        let mut state = shared.state.lock();
        for id in self.leaving.extract_if(|id| self.scheduler.is_at_rest(id)) {
            // A later edit may have brought it back.
            if state.routines.get(&id).is_some_and(Listed::is_orphan) {
                state.routines.remove(&id);
                shared.tell_of_edit(&mut state);
            }
        }
    }

    fn unseen_devices<'a>(&self, routine: &'a Routine) -> Vec<&'a str> {
        routine.watched_devices().filter(|device| !self.scheduler.watches(device)).collect()
    }

    fn see_each(&mut self, device_ids: Vec<&str>) {
        for device_id in device_ids {
            self.around.link.clone().read(|hub, now| self.see(hub, now, device_id));
        }
    }

    fn add(&mut self, listed: Listed) {
        let Listed { id, routine, record, is_paused, .. } = listed.clone();
        // Nothing else has stored from when the file's routine is owed its days.
        if listed.maker.is_none() && matches!(routine.trigger, Trigger::At { .. }) {
            let first =
                Pending::Record { id: id.clone(), record: record.clone(), is_of_file: true, begins: None };
            self.unwritten.items.push(first);
            self.unwritten.must_last = true;
        }
        let unseen = self.unseen_devices(&routine);
        self.known.insert(id.clone(), (listed, CancellationToken::new()));
        self.scheduler.add(self.clocks.now(), id, routine.clone(), Arc::unwrap_or_clone(record), is_paused);
        self.see_each(unseen);
    }

    pub fn see(&mut self, hub: &Hub, now: harmony_link::Millis, device_id: &str) {
        if self.scheduler.watches(device_id) {
            let view = hub.device(now, device_id);
            let sighting = Sighting {
                device: hub.catalog().get(device_id).cloned(),
                online: view.online,
                state: view.state.cloned().unwrap_or_default(),
                is_remembered: view.is_remembered,
            };
            self.scheduler.see(self.clocks.now(), device_id, sighting);
        }
    }

    pub fn see_all(&mut self, hub: &Hub, now: harmony_link::Millis) {
        let watched: Vec<String> = self.scheduler.watched_devices().map(str::to_owned).collect();
        for device_id in &watched {
            self.see(hub, now, device_id);
        }
    }

    pub fn on_happening(&mut self, happening: &Happening, cause: Option<&Cause>) {
        let at = self.clocks.uptime_at(happening.at);
        match &happening.what {
            _ if self.is_stopping => {}
            What::State { device_id, changed } if self.scheduler.watches(device_id) => {
                // A gateway may pass on now what it learnt long ago, or does not know when.
                let age = self.around.link.read(|hub, now| {
                    let view = hub.device(now, device_id);
                    let is_this = view.state.is_some_and(|state| {
                        changed.iter().all(|(field, value)| state.get(field) == Some(value))
                    });
                    if is_this && cause.is_none() { view.age_ms } else { Some(0) }
                });
                let now = self.clocks.now();
                let at = age.flatten().map(|age| at.min(now.uptime - age as Millis));
                self.scheduler
                    .on_change(now, Change { device_id, changed, at, cause: cause.map(|it| &it.chain) });
            }
            What::Event { device_id, name } if self.scheduler.watches(device_id) => {
                self.scheduler.on_event(self.clocks.now(), device_id, name, at);
            }
            _ => {}
        }
    }

    /// Does what is due. Gives the uptime at which to do so again, and how long that is.
    pub fn step(&mut self) -> Option<(Millis, Duration)> {
        if self.known.is_empty() && self.unwritten.items.is_empty() && !self.scheduler.has_open_firings() {
            return None;
        }
        let now = self.clocks.now();
        let keeps_time = self.keeps_time && !self.is_stopping;
        if keeps_time {
            self.scheduler.advance(now);
        }
        for effect in self.scheduler.take_effects() {
            match effect {
                Effect::Store(write) => self.store(write),
                Effect::Run(start) => self.run(start),
                Effect::Forget(id) => self.forget(id),
            }
        }
        if self.unwritten.items.len() > MOST_UNWRITTEN {
            let batch = std::mem::take(&mut self.unwritten);
            self.on_written(batch, None);
        }
        self.begin_write(now.uptime);
        self.drop_those_that_left();
        let due = self.scheduler.next_wake().filter(|_| keeps_time);
        let at = due.unwrap_or(Millis::MAX).clamp(now.uptime, now.uptime + LOOK_AT_CLOCK_EVERY);
        Some((at, Duration::from_millis((at - now.uptime) as u64)))
    }

    /// Waits for an edit, the disk or a firing, and takes its result. It may be dropped at any time.
    pub async fn next_result(&mut self) {
        tokio::select! {
            biased;
            Some(written) = OptionFuture::from(self.writing.as_mut()) => {
                self.writing = None;
                if let Ok((batch, results)) = written {
                    self.on_written(batch, results);
                }
            }
            Some(message) = self.unsent_messages.recv() => self.notify(message),
            Some(Ok((firing, ending))) = self.errands.join_next() => self.scheduler.ended(self.clocks.now(), firing, ending),
            () = self.book.0.edited.notified() => {}
        }
    }

    /// Sees the firings under way to their ends, and tries once to store what is left.
    pub async fn finish(&mut self) {
        self.is_stopping = true;
        self.retry_at = None;
        self.step();
        while self.writing.is_some() || !self.errands.is_empty() {
            self.next_result().await;
            self.step();
        }
    }

    fn store(&mut self, Write { routine: id, record, report, begins, must_last, believed_time }: Write) {
        let Some((listed, _)) = self.known.get(&id) else { return };
        let record = Arc::new(record);
        if let Some(shown) = self.book.0.state.lock().routines.get_mut(&id) {
            shown.record = record.clone();
        }
        let begins = begins.map(|firing| (firing, !self.scheduler.is_rest(firing)));
        let is_of_file = listed.maker.is_none();
        self.unwritten.items.push(Pending::Record { id: id.clone(), record, is_of_file, begins });
        self.unwritten.must_last |= must_last;
        self.unwritten.believed_time = believed_time;
        if let Some(run) = report {
            let cause = run.why.map_or("a command was not confirmed", |why| why.in_words(Language::English));
            tracing::warn!("routine {id} did not do as it was told: {cause}");
            let catalog = self.around.devices.catalog();
            let report = Notification::report(
                self.clocks.now().wall,
                run,
                listed,
                &self.around.scenes.latest(),
                &catalog,
            );
            self.notify(report);
        }
    }

    fn notify(&mut self, notification: Notification) {
        let added = self.book.0.state.lock().notifications.add(notification);
        self.unwritten.items.push(Pending::Notification(added));
        self.book.0.changes.send_replace(());
    }

    fn forget(&mut self, id: RoutineId) {
        // One of the home file would be taken for new.
        if self.known.get(&id).is_some_and(|(listed, _)| listed.maker.is_some()) {
            self.unwritten.items.push(Pending::Forget(id));
        }
    }

    fn run(&mut self, start: Start) {
        let Some((listed, deleted)) = self.known.get(&start.routine).cloned() else {
            return self.scheduler.ended(self.clocks.now(), start.firing, Ending::Skipped(Why::Paused));
        };
        let firing = start.firing;
        let errand = Errand {
            around: self.around.clone(),
            clocks: self.clocks.clone(),
            listed,
            deleted,
            start: Arc::new(start),
        };
        let place = self.arrivals.take_place();
        let messages = self.messages.clone();
        self.errands.spawn(async move { (firing, errand.carry_out(place, messages).await) });
    }

    fn begin_write(&mut self, uptime: Millis) {
        let is_awaited = |item: &Pending| matches!(item, Pending::Record { begins: Some(_), .. });
        let may_wait =
            self.retry_at.is_some_and(|at| uptime < at) && !self.unwritten.items.iter().any(is_awaited);
        if self.writing.is_some() || self.unwritten.items.is_empty() || may_wait {
            return;
        }
        let batch = std::mem::take(&mut self.unwritten);
        let shared = self.book.0.clone();
        self.writing = Some(spawn_blocking(move || {
            let mut store = shared.store.lock();
            let results = shared.note(Use::Writing, store.write(&batch)).ok();
            for item in batch.items.iter().filter(|_| results.is_some()) {
                if let Pending::Forget(id) = item {
                    let mut state = shared.state.lock();
                    state.routines.remove(id);
                    shared.tell_of_edit(&mut state);
                }
            }
            (batch, results)
        }));
    }

    fn on_written(&mut self, mut batch: Batch, results: Option<Vec<Stored>>) {
        let now = self.clocks.now();
        self.retry_at = results.is_none().then_some(now.uptime + RETRY_AFTER);
        let mut results = results.into_iter().flatten();
        for item in &mut batch.items {
            if let Pending::Record { begins, .. } = item
                && let Some((firing, _)) = begins.take()
            {
                self.scheduler.stored(now, firing, results.next().unwrap_or(Stored::Failed));
            }
        }
        if self.retry_at.is_some() {
            batch.items.append(&mut self.unwritten.items);
            self.unwritten.items = without_outdated(batch.items);
            self.unwritten.must_last = true;
        }
        self.book.0.changes.send_replace(());
    }
}

/// Keeps what waits for a full disk bounded: each routine's last record, and the latest notifications.
fn without_outdated(items: Vec<Pending>) -> Vec<Pending> {
    let mut recorded = HashSet::new();
    let mut notifications = 0;
    let mut kept = Vec::new();
    for item in items.into_iter().rev() {
        let is_wanted = match &item {
            Pending::Record { id, begins, .. } => recorded.insert(id.clone()) || begins.is_some(),
            Pending::Notification(_) => {
                notifications += 1;
                notifications <= MOST_KEPT
            }
            Pending::Forget(_) => true,
        };
        if is_wanted {
            kept.push(item);
        }
    }
    kept.reverse();
    kept
}

//! Every decision about routines. A firing is triggered, passes its conditions, is recorded, runs, and ends.

mod alarms;
mod firing;
mod loops;
mod revising;
mod timing;
mod watching;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use alarms::{Alarm, Alarms};
use firing::Firing;
pub use firing::{Ending, Stored};
use harmony_home::{Routine, SceneAction, Trigger};
use loops::Cascades;
pub use loops::Chain;
pub use watching::{Change, Sighting};
use watching::{Watch, Watched};

use crate::{Calendar, Clock, Millis, Now, Record, RoutineId, Run, RunResult, Safeguard, Safeguards, Why};

/// A routine that a device triggers makes the same report no more often than this.
const REPORT_EVERY: Millis = 600_000;
/// Nor does it write more often than this that it did nothing.
const QUIET_WRITE_EVERY: Millis = 1000;

pub type FiringId = u64;

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "most effects are writes, and none is kept")]
pub enum Effect {
    /// Write these in the order given, each whole or not at all.
    Store(Write),
    /// Carry out the routine up to its first wait, or else `rest`, and then call [`Scheduler::ended`].
    Run(Start),
    /// It finished a day ago, and has been removed here.
    Forget(RoutineId),
}

#[derive(Debug)]
pub struct Start {
    pub firing: FiringId,
    pub routine: RoutineId,
    pub rest: Option<Arc<[SceneAction]>>,
    pub chain: Chain,
    /// An uptime. If it has passed before the commands are given, it is skipped as [`Why::Late`].
    pub start_by: Millis,
}

#[derive(Debug)]
pub struct Write {
    pub routine: RoutineId,
    pub record: Record,
    /// Tell people of this, and keep it with the record.
    pub report: Option<Run>,
    /// This waits for [`Scheduler::stored`].
    pub begins: Option<FiringId>,
    /// It must outlast a power cut. A change or an event does not come again, so its firing need only outlast a kill.
    pub must_last: bool,
    /// To remember for [`Clock::new`].
    pub believed_time: Option<Millis>,
}

struct Entry {
    routine: Arc<Routine>,
    record: Record,
    is_paused: bool,
    /// An uptime.
    added_at: Millis,
    watch: Watch,
    /// What led to its pending hold or deferred firing, and to its pending rest.
    due_chain: Chain,
    rest_chain: Chain,
    open_firings: usize,
    /// The uptime at which its wait ran out, while that is kept back by an open firing.
    rest_overdue: Option<Millis>,
    reported: Vec<(Option<Why>, Millis)>,
    quiet_until: Millis,
}

impl Entry {
    fn is_triggered_by_device(&self) -> bool {
        self.routine.trigger.device_id().is_some()
    }

    /// Whether what is on disk would fire it again, if a power cut took the record of its firing.
    fn has_stored_trigger(&self) -> bool {
        !matches!(self.routine.trigger, Trigger::Event { .. } | Trigger::Becomes { for_millis: 0, .. })
    }

    /// No timer is exact, so even a grace of nothing allows a second.
    fn grace(&self, safeguards: Safeguards) -> Millis {
        if safeguards.lacks(Safeguard::Grace) {
            return Millis::MAX / 4;
        }
        (self.routine.grace_millis as Millis).max(1000)
    }
}

pub struct Scheduler {
    calendar: Calendar,
    clock: Clock,
    /// The uptime at which a believed clock was last read.
    believed_until: Millis,
    entries: BTreeMap<RoutineId, Entry>,
    watched: HashMap<String, Watched>,
    /// By uptime.
    alarms: Alarms,
    /// By the time of day.
    slots: Alarms,
    firings: BTreeMap<FiringId, Firing>,
    last_firing: FiringId,
    cascades: Cascades,
    effects: Vec<Effect>,
    safeguards: Safeguards,
}

impl Scheduler {
    pub fn new(calendar: Calendar, clock: Clock, safeguards: Safeguards) -> Self {
        Self {
            calendar,
            clock,
            believed_until: Millis::MIN,
            entries: BTreeMap::new(),
            watched: HashMap::new(),
            alarms: Alarms::default(),
            slots: Alarms::default(),
            firings: BTreeMap::new(),
            last_firing: 0,
            cascades: Cascades::default(),
            effects: Vec::new(),
            safeguards,
        }
    }

    /// Takes a routine that is new, or was stored by an earlier run. Then [`Self::see`] the devices that it watches.
    pub fn add(&mut self, now: Now, id: RoutineId, routine: Arc<Routine>, record: Record, is_paused: bool) {
        self.set_time(now);
        let entry = Entry {
            routine,
            record,
            is_paused,
            added_at: now.uptime,
            watch: Watch::default(),
            due_chain: Chain::new(),
            rest_chain: Chain::new(),
            open_firings: 0,
            rest_overdue: None,
            reported: Vec::new(),
            quiet_until: Millis::MIN,
        };
        self.entries.insert(id.clone(), entry);
        self.begin_watching(&id);
        if let Some(began) = self.entry(&id).record.under_way.take()
            && !self.safeguards.lacks(Safeguard::InterruptedReport)
        {
            self.conclude(&id, Run::new(began, RunResult::Interrupted, Why::HubStopped));
        }
        self.place_moments(&id);
        self.place_slot(&id);
    }

    /// What follows a wait of its does not run. A firing that is recorded and has not started never does.
    pub fn remove(&mut self, id: &RoutineId) {
        if let Some(entry) = self.entries.remove(id) {
            self.end_watching(id, &entry.routine);
            self.alarms.clear_all(id);
            self.slots.clear_all(id);
        }
    }

    /// A paused routine is not triggered. What follows a wait still runs, since it may close what was opened.
    pub fn set_paused(&mut self, id: &RoutineId, is_paused: bool) {
        if let Some(entry) = self.entries.get_mut(id) {
            entry.is_paused = is_paused;
        }
    }

    /// Call it at [`Self::next_wake`], and at least every [`crate::LOOK_AT_CLOCK_EVERY`].
    pub fn advance(&mut self, now: Now) {
        self.set_time(now);
        loop {
            let alarm = self.alarms.first().filter(|at| *at <= now.uptime);
            let slot = self.slots.first().filter(|at| *at <= now.wall).map(|at| at - now.wall + now.uptime);
            // After an outage, "on at 7:00" must still come before "off after a minute".
            let is_slot_first = slot.is_some_and(|slot| alarm.is_none_or(|alarm| slot < alarm));
            if is_slot_first && let Some((_, id, _)) = self.slots.pop() {
                self.on_slot(&id);
            } else if alarm.is_some()
                && let Some((at, id, alarm)) = self.alarms.pop()
            {
                self.on_alarm(&id, alarm, at);
            } else {
                return;
            }
        }
    }

    fn on_alarm(&mut self, id: &RoutineId, alarm: Alarm, at: Millis) {
        match alarm {
            Alarm::Due => self.on_due(id, at),
            Alarm::Rest => self.on_rest(id, at),
            Alarm::Deferred => self.on_deferred(id, at),
            Alarm::Drift => self.on_drift(id),
            Alarm::Forget => {
                self.remove(id);
                self.effects.push(Effect::Forget(id.clone()));
            }
        }
    }

    /// An uptime.
    pub fn next_wake(&self) -> Option<Millis> {
        let now = self.clock.now();
        let slot = self.slots.first().map(|at| at - now.wall + now.uptime);
        slot.into_iter().chain(self.alarms.first()).min()
    }

    /// What must now be done, in order. Take it after every other call.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn has_open_firings(&self) -> bool {
        !self.firings.is_empty()
    }

    fn entry(&mut self, id: &RoutineId) -> &mut Entry {
        self.entries.get_mut(id).expect("alarms and watches go with their routine")
    }

    fn store(&mut self, id: &RoutineId, report: Option<Run>, begins: Option<FiringId>, must_last: bool) {
        self.mark_if_finished(id);
        let record = self.entry(id).record.clone();
        let believed_time = self.clock.believed();
        self.effects.push(Effect::Store(Write {
            routine: id.clone(),
            record,
            report,
            begins,
            must_last,
            believed_time,
        }));
    }

    /// Records how a firing ended, and reports it if that is news.
    fn conclude(&mut self, id: &RoutineId, run: Run) {
        let report = self.as_report(id, &run);
        let entry = self.entry(id);
        entry.record.last_run = Some(run);
        // What follows a wait may close what was opened, so no power cut may take it.
        let must_last = report.is_some() || entry.has_stored_trigger() || entry.record.rest.is_some();
        self.store(id, report, None, must_last);
    }

    /// As [`Self::conclude`], for a trigger that changed nothing else. A flood of them does not wear the disk.
    fn pass_over(&mut self, id: &RoutineId, run: Run) {
        let uptime = self.clock.now().uptime;
        let is_quiet = !run.is_news() || self.was_reported(id, run.why);
        let entry = self.entry(id);
        if is_quiet && entry.is_triggered_by_device() && uptime < entry.quiet_until {
            return;
        }
        entry.quiet_until = uptime + QUIET_WRITE_EVERY;
        self.conclude(id, run);
    }

    fn was_reported(&self, id: &RoutineId, why: Option<Why>) -> bool {
        let uptime = self.clock.now().uptime;
        self.entries[id].reported.iter().any(|(reported, at)| *reported == why && uptime < at + REPORT_EVERY)
    }

    fn as_report(&mut self, id: &RoutineId, run: &Run) -> Option<Run> {
        let is_withheld = run.result == RunResult::Missed && self.safeguards.lacks(Safeguard::MissedReport);
        let is_repeat = run.result != RunResult::Interrupted && self.was_reported(id, run.why);
        if !run.is_news() || is_withheld || is_repeat {
            return None;
        }
        let uptime = self.clock.now().uptime;
        let entry = self.entry(id);
        if entry.is_triggered_by_device() {
            entry.reported.retain(|(why, _)| *why != run.why);
            entry.reported.push((run.why, uptime));
        }
        Some(run.clone())
    }
}

//! What the hub's runner does with a scheduler's effects: one write at a time, and then the commands.

use std::{collections::BTreeMap, sync::Arc};

use harmony_home::{Part, SceneAction};
use harmony_routines::{Clock, Effect, Ending, FiringId, Millis, Scheduler, Start, Stored};

use super::{Happening, World, disk::Batch, id_of, index_of};
use crate::year::{Count, MINUTE, SECOND, plan::span};

const RETRY_AFTER: Millis = 5 * SECOND;

/// All that a kill takes.
pub(super) struct Hub {
    pub scheduler: Scheduler,
    /// For saving, as the hub's book has one.
    pub clock: Clock,
    unwritten: Batch,
    writing: Option<Batch>,
    retry_at: Millis,
    /// Each with its routine and its actions.
    errands: BTreeMap<FiringId, (usize, Arc<[SceneAction]>)>,
}

impl World {
    fn hub(&mut self) -> &mut Hub {
        self.hub.as_mut().expect("a kill takes the hub's happenings with it")
    }

    pub(super) fn start_hub(&mut self) {
        let now = self.clocks();
        let clock = Clock::new(self.boot.to_string(), now, self.disk.believed_time);
        let mut scheduler = Scheduler::new(self.calendar.clone(), clock.clone(), self.safeguards);
        self.checker.restarted(self.now, now.wall, self.boot, self.disk.believed_time);
        for (routine, record) in self.disk.read() {
            let record = serde_json::from_str(&record).expect("a record reads as it was written");
            scheduler.add(now, id_of(routine), self.routines[routine].clone(), record, false);
        }
        self.see_devices(&mut scheduler);
        self.hub = Some(Hub {
            scheduler,
            clock,
            unwritten: Batch::default(),
            writing: None,
            retry_at: 0,
            errands: BTreeMap::new(),
        });
    }

    /// Does what is due.
    pub(super) fn advance(&mut self) {
        let now = self.clocks();
        let Some(hub) = &mut self.hub else { return };
        hub.clock.advance(now);
        hub.scheduler.advance(now);
        for effect in hub.scheduler.take_effects() {
            match effect {
                Effect::Store(write) => {
                    let routine = index_of(&write.routine);
                    let record = serde_json::to_string(&write.record).expect("a record is JSON");
                    let batch = &mut self.hub().unwritten;
                    batch.records.push((routine, Some(record)));
                    batch.begins.extend(write.begins);
                    batch.must_last |= write.must_last;
                    batch.believed_time = write.believed_time;
                    if let Some(run) = &write.report {
                        self.checker.reported(routine, run);
                    }
                }
                Effect::Run(start) => self.run(start),
                Effect::Forget(id) => self.hub().unwritten.records.push((index_of(&id), None)),
            }
        }
    }

    fn run(&mut self, start: Start) {
        let routine = index_of(&start.routine);
        let all = &self.routines[routine].actions;
        let wait = start.rest.as_ref().map(|rest| (all.len() - rest.len()) / 2 - 1);
        let actions = start.rest.unwrap_or_else(|| all.as_slice().into());
        self.checker.started(routine, start.firing, wait, start.start_by + self.booted_at);
        self.hub().errands.insert(start.firing, (routine, actions));
        // A person may take minutes to approve.
        let longest = if self.rng.u8(..20) == 0 { 2 * MINUTE } else { 2 * SECOND };
        let takes = span(&mut self.rng, 10, longest);
        self.after(takes, Happening::Outcomes(start.firing));
        self.aim_fault(takes);
    }

    pub(super) fn on_outcomes(&mut self, firing: FiringId) {
        let now = self.clocks();
        let hub = self.hub();
        let (routine, actions) = hub.errands.remove(&firing).expect("a firing ends once");
        let part = Part::first_of(&actions);
        let rest = (!part.rest.is_empty()).then(|| (part.wait_millis as Millis, part.rest.into()));
        hub.scheduler.ended(now, firing, Ending::Ran { failed: Vec::new(), rest });
        self.checker.finished(routine, firing);
    }

    pub(super) fn begin_write(&mut self) {
        let Some(hub) = self.hub.as_mut().filter(|hub| hub.writing.is_none()) else { return };
        if hub.unwritten.records.is_empty() {
            if hub.errands.is_empty() {
                self.checker.idle();
            }
            return;
        }
        if self.now < hub.retry_at && hub.unwritten.begins.is_empty() {
            return;
        }
        hub.writing = Some(Batch { mark: self.checker.mark(), ..std::mem::take(&mut hub.unwritten) });
        let longest = if self.now < self.disk_slow_until { 3 * MINUTE } else { 50 };
        let takes = span(&mut self.rng, 2, longest);
        if self.now < self.disk_full_until {
            self.after(takes, Happening::Written(Stored::Failed));
        } else {
            self.after(takes / 2, Happening::Lands);
            self.after(takes, Happening::Written(Stored::Yes));
        }
        self.aim_fault(takes);
    }

    pub(super) fn on_landing(&mut self) {
        if let Some(batch) = self.hub.as_mut().and_then(|hub| hub.writing.as_mut()) {
            self.disk.write(batch);
            self.checker.lasts(self.disk.lasting);
        }
    }

    pub(super) fn on_written(&mut self, stored: Stored) {
        let now = self.clocks();
        let retry_at = self.now + RETRY_AFTER;
        let hub = self.hub();
        let mut batch = hub.writing.take().expect("a write ends once");
        for firing in batch.begins {
            hub.scheduler.stored(now, firing, stored);
        }
        if stored == Stored::Failed {
            batch.records.append(&mut hub.unwritten.records);
            let latest: BTreeMap<_, _> = batch.records.into_iter().collect();
            hub.unwritten.records.extend(latest);
            hub.unwritten.must_last = true;
            hub.retry_at = retry_at;
            self.after(RETRY_AFTER, Happening::Look);
            self.checker.write_failed();
            self.checker.totals.add(Count::FailedWrites);
        }
    }
}

//! The hub's clock, routines and history, as sentences need them. All but the clock may wait for the disk.

use harmony_home::{At, Code, Failure, Routine};
use harmony_hub::time::{Edit, GapCause, HistoryQuery, Recorded, RoutineBook};
use harmony_language::{Past, PastEntry, PastQuery, Records, Timer, Upkeep};
use harmony_routines::Outlook;
use jiff::civil::DateTime;
use serde_json::Value;

use crate::{
    Invocation,
    tools::{routine_arguments::check_time, routines::View},
};

/// Pages of history that one question reads.
const MOST_PAGES: usize = 8;

fn book(call: &Invocation) -> &RoutineBook {
    &call.engine.0.time.keeper.routines
}

pub(super) fn now(call: &Invocation) -> Option<DateTime> {
    let book = book(call);
    Some(book.calendar().local(book.clock().believed()?).datetime())
}

/// Whether a lasting hub runs the routines.
pub(super) fn is_kept(call: &Invocation) -> bool {
    book(call).is_run()
}

pub(super) fn save(call: &Invocation, routine: Routine) -> Result<Value, Failure> {
    let book = book(call);
    if !book.is_run() && !book.is_stored() {
        return Err(Failure::new(
            Code::NoLastingHub,
            "No lasting hub would run it, so it was not saved. Use harmony-mcp serve.",
        ));
    }
    View::new(call).save(check_time(routine, book), None, &|_| false)
}

pub(super) fn upkeep(call: &Invocation, routine: &Routine) -> Upkeep {
    let view = View::new(call);
    Upkeep {
        has_no_lasting_hub: !view.book.is_run(),
        is_unstored: !view.book.is_stored(),
        needs_approval: view.needs_approval(routine),
    }
}

pub(super) fn delete(call: &Invocation, timer: &Timer) -> Result<(), Failure> {
    book(call).edit(&timer.id, Edit::Delete, &|listed| *listed.id == timer.id).map(drop)
}

pub(super) struct HubRecords<'a>(pub &'a Invocation);

impl Records for HubRecords<'_> {
    fn past(&self, query: &PastQuery) -> Option<Past> {
        let calendar = &*book(self.0).calendar();
        let instant = |time: Option<DateTime>| calendar.instant(At::Date(time?, None));
        let devices = Some(query.device_ids.iter().cloned().collect());
        let mut query =
            HistoryQuery { devices, since: instant(query.since), until: instant(query.until), before: None };
        let mut past = Past::default();
        for _ in 0..MOST_PAGES {
            let page = self.0.engine.0.time.keeper.history.read(&query).ok().filter(|page| !page.is_off)?;
            for entry in page.entries {
                let time = calendar.local(entry.time).datetime();
                let (changed, event, by) = match entry.what {
                    Recorded::State { changed, by } => (changed, None, by),
                    Recorded::Event(name) => (Default::default(), Some(name), None),
                    Recorded::Gap(gap) => {
                        let end = gap
                            .to
                            .or((gap.cause == GapCause::NotKept).then_some(entry.time))
                            .unwrap_or(page.now);
                        past.last_gap = past.last_gap.max(Some(calendar.local(end).datetime()));
                        continue;
                    }
                };
                let age_millis = u64::try_from(page.now - entry.time).unwrap_or(0);
                past.entries.push(PastEntry {
                    time,
                    age_millis,
                    device_id: entry.device_id.unwrap_or_default(),
                    changed,
                    event,
                    by,
                });
            }
            query.before = page.next;
            past.is_cut_short = page.next.is_some();
            if !past.is_cut_short {
                break;
            }
        }
        Some(past)
    }

    fn timers(&self) -> Vec<Timer> {
        let view = View::new(self.0);
        let calendar = &*view.book.calendar();
        let mut timers = Vec::new();
        for listed in view.book.list() {
            if listed.routine.trigger.device_id().is_some()
                || listed.record.is_finished()
                || listed.is_paused
                || !view.shows(&listed)
            {
                continue;
            }
            let outlook = Outlook::of(&listed.routine, &listed.record, false, calendar, &view.book.clock());
            timers.push(Timer {
                id: listed.id.to_string(),
                next_run: outlook.next_run.map(|time| calendar.local(time).datetime()),
                is_own: listed.maker.is_some_and(|maker| maker.identity() == self.0.caller.identity()),
                routine: listed.routine,
            });
        }
        timers.sort_by_key(|timer| timer.next_run.unwrap_or(DateTime::MAX));
        timers
    }
}

//! Holds what was started and reported against what is owed.

use harmony_routines::{FiringId, Millis, Run, RunResult, Why};

use super::{Cause, Checker, Debt, Stage};
use crate::year::{Breach, Count, MINUTE, plan::When};

/// A routine that a device triggers makes the same report no more often than this.
const REPORT_EVERY: Millis = 10 * MINUTE;

impl Checker {
    /// `wait` is the index of the wait that it follows. `claimed_limit` only chooses among debts, and excuses nothing.
    pub fn started(&mut self, routine: usize, firing: FiringId, wait: Option<usize>, claimed_limit: Millis) {
        self.totals.add(Count::Firings);
        let now = self.time.now;
        let ledger = &self.ledgers[routine];
        let grace = ledger.grace();
        let fits = |debt: &Debt| debt.is_due() && debt.cause.wait() == wait;
        let rank = |debt: &Debt| (debt.due + grace != claimed_limit, now > debt.due + grace);
        let Some(index) = best(&ledger.book.debts, fits, rank) else {
            let is_cut = ledger.book.debts.iter().any(|it| it.stage == Stage::Cut && it.cause.wait() == wait);
            let is_repeat = is_cut || now <= ledger.repeats_until;
            return self.breach(if is_repeat { Breach::Twice } else { Breach::Early }, routine, &wait);
        };
        let debt = &mut self.edit(routine).debts[index];
        debt.stage = Stage::Running(firing);
        debt.is_excused = false;
        let debt = debt.clone();
        if now > debt.due + grace {
            self.breach(Breach::Late, routine, &debt);
        }
        let ledger = &mut self.ledgers[routine];
        ledger.started.insert(debt.number);
        if let (Cause::Slot(day), When::At { hour, .. }) = (debt.cause, ledger.plan.when) {
            ledger.days.starts(day);
            if self.almanac.is_in_changed_hour(day, hour) {
                self.totals.add(Count::InChangedHours);
            }
        }
        if wait.is_some() {
            self.totals.add(Count::AfterWaits);
        }
    }

    /// Its commands have their outcomes.
    pub fn finished(&mut self, routine: usize, firing: FiringId) {
        let debts = &mut self.edit(routine).debts;
        let Some(index) = debts.iter().position(|it| it.stage == Stage::Running(firing)) else { return };
        let next = debts.remove(index).cause.wait().map_or(0, |wait| wait + 1);
        let is_waiting =
            |debt: &Debt| debt.cause.wait().is_some() && !matches!(debt.stage, Stage::Running(_));
        // A routine that fires again starts its wait again, and the older firing does not take that back.
        if next > 0 && debts.iter().any(is_waiting) {
            return;
        }
        if let Some(length) = self.ledgers[routine].plan.waits.get(next).copied() {
            self.edit(routine).debts.retain(|debt| !is_waiting(debt));
            self.count_down(routine, Cause::Wait(next), length);
        }
    }

    pub fn reported(&mut self, routine: usize, run: &Run) {
        self.totals.add(match run.result {
            RunResult::Missed => Count::Missed,
            RunResult::Interrupted => Count::Interrupted,
            RunResult::Skipped | RunResult::Ran => Count::Skipped,
        });
        let is_true = if run.why == Some(Why::HubStopped) {
            self.settle_cut(routine)
        } else {
            self.settle(routine, run)
        };
        if !is_true {
            self.breach(Breach::UntrueReport, routine, run);
        }
        if self.ledgers[routine].is_of_device() {
            self.ledgers[routine].quiet_until = self.time.now + REPORT_EVERY;
            for debt in &mut self.edit(routine).debts {
                debt.is_excused |= debt.is_due() && debt.cause.is_of_device();
            }
        }
    }

    /// One report stands for all of a routine's firings that were open.
    fn settle_cut(&mut self, routine: usize) -> bool {
        let debts = &mut self.edit(routine).debts;
        let was_any_open = debts.iter().any(|debt| debt.stage == Stage::Cut || debt.may_be_cut);
        debts.retain(|debt| debt.stage != Stage::Cut);
        for debt in debts {
            debt.is_excused |= debt.may_be_cut;
        }
        was_any_open
    }

    fn settle(&mut self, routine: usize, run: &Run) -> bool {
        let ledger = &self.ledgers[routine];
        let fits = |debt: &Debt| {
            let is_so = match run.why {
                Some(Why::Late | Why::TimeLost) => self.time.now > debt.due + ledger.grace(),
                Some(Why::NotRecorded) => self.failed_write == Some(self.step),
                _ => false,
            };
            is_so && debt.is_due() && debt.cause.wait().is_some() == (run.result == RunResult::Interrupted)
        };
        let is_for_outage =
            |debt: &Debt| run.why == Some(Why::Late) && debt.stage == Stage::Due(self.time.shown);
        let is_named = |debt: &Debt| debt.stage == Stage::Due(run.time) || is_for_outage(debt);
        let Some(index) = best(&ledger.book.debts, fits, |debt| (!is_named(debt), debt.is_excused)) else {
            return false;
        };
        self.edit(routine).debts.remove(index);
        true
    }

    /// The hub has nothing left to write or to carry out, so nothing that has come due may still be owed.
    pub fn idle(&mut self) {
        for routine in std::mem::take(&mut self.touched) {
            while let Some(index) = self.ledgers[routine].book.debts.iter().position(Debt::has_begun) {
                let debt = self.edit(routine).debts.remove(index);
                if !debt.is_excused {
                    self.breach(Breach::Lost, routine, &debt);
                }
            }
        }
    }
}

fn best(debts: &[Debt], fits: impl Fn(&Debt) -> bool, rank: impl Fn(&Debt) -> (bool, bool)) -> Option<usize> {
    (0..debts.len()).filter(|index| fits(&debts[*index])).min_by_key(|index| rank(&debts[*index]))
}

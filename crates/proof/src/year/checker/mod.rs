//! Judges a year by `docs/routines.md`. It sees what was saved, the true and the shown time, what devices did, when
//! writes landed, and what was started and reported. It never sees a record.
//!
//! Each firing that the specification calls for is a [`Debt`]. A start or a report needs one, and each needs either.

mod belief;
mod countdowns;
mod days;
mod ledger;
mod slots;
mod verdicts;

use std::{collections::BTreeSet, fmt::Debug};

use belief::Belief;
use harmony_routines::Millis;
use ledger::{Book, Cause, Debt, Ledger, Stage};

use super::{
    Breach, Count, Totals,
    almanac::Almanac,
    plan::{Plan, When},
};

/// Counts the hub's steps. A write holds all that was decided up to its mark.
pub(super) type Mark = u64;

pub(super) struct Checker {
    pub totals: Totals,
    seed: u64,
    almanac: Almanac,
    ledgers: Vec<Ledger>,
    time: Belief,
    boot: u64,
    step: Mark,
    lasting: Mark,
    failed_write: Option<Mark>,
    last_debt: u64,
    /// True times at which a routine may come to owe something.
    agenda: BTreeSet<(Millis, usize)>,
    /// Routines whose books have changed since the hub was last idle.
    touched: BTreeSet<usize>,
}

impl Checker {
    pub fn new(seed: u64, almanac: Almanac) -> Self {
        Self {
            totals: Totals::default(),
            seed,
            almanac,
            ledgers: Vec::new(),
            time: Belief::default(),
            boot: 0,
            step: 0,
            lasting: 0,
            failed_write: None,
            last_debt: 0,
            agenda: BTreeSet::new(),
            touched: BTreeSet::new(),
        }
    }

    pub fn mark(&self) -> Mark {
        self.step
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.agenda.first().map(|(time, _)| *time)
    }

    /// Routines are numbered in the order saved.
    pub fn saved(&mut self, plan: Plan) {
        self.totals.add(Count::Saved);
        let routine = self.ledgers.len();
        let when = plan.when;
        self.ledgers.push(Ledger::new(plan, self.time.now));
        match when {
            When::After(length) => self.count_down(routine, Cause::Timer, length),
            When::At { .. } => self.ledgers[routine].book.passed = self.time.believed_at(self.time.now),
            When::Pressed { .. } | When::Opened { .. } => {}
        }
        self.ledgers[routine].forget_copies();
        self.pass_slots(routine);
    }

    /// The hub can read its clocks.
    pub fn look(&mut self, now: Millis, shown: Millis) {
        self.step += 1;
        if self.time.look(now, shown) {
            self.follow_new_clock();
        }
        while self.next_due().is_some_and(|due| due <= now)
            && let Some((_, routine)) = self.agenda.pop_first()
        {
            self.pass_slots(routine);
            self.pass_countdowns(routine);
        }
    }

    fn follow_new_clock(&mut self) {
        for routine in 0..self.ledgers.len() {
            self.place_countdowns(routine);
            self.follow_clock(routine);
            self.pass_slots(routine);
        }
    }

    pub fn pressed(&mut self, routine: usize) {
        let now = self.time.now;
        self.owe(routine, Cause::Device, now);
        self.pass_countdowns(routine);
    }

    /// Its condition has just become true.
    pub fn opened(&mut self, routine: usize) {
        match self.ledgers[routine].plan.when {
            When::Opened { held_for: 0, .. } => self.pressed(routine),
            When::Opened { held_for, .. } => self.count_down(routine, Cause::Hold, held_for),
            _ => {}
        }
    }

    /// Its condition is seen to be false.
    pub fn closed(&mut self, routine: usize) {
        let is_holding = |debt: &Debt| debt.cause == Cause::Hold && !debt.has_begun();
        if self.ledgers[routine].book.debts.iter().any(is_holding) {
            self.edit(routine).debts.retain(|debt| !is_holding(debt));
        }
    }

    /// Its condition is false as the hub starts, so a hold that ran out meanwhile may not have lasted.
    pub fn found_closed(&mut self, routine: usize) {
        if self.ledgers[routine].book.debts.is_empty() {
            return;
        }
        self.closed(routine);
        for debt in &mut self.edit(routine).debts {
            if debt.cause == Cause::Hold && debt.is_due() {
                // It may be reported, and must not run.
                debt.due = countdowns::LONG_AGO;
                debt.is_excused = true;
            }
        }
    }

    pub fn write_failed(&mut self) {
        self.failed_write = Some(self.step);
    }

    /// Not even a power cut takes what was written up to here.
    pub fn lasts(&mut self, mark: Mark) {
        self.lasting = mark;
    }

    pub fn killed(&mut self, written: Mark, survived: Mark) {
        for ledger in &mut self.ledgers {
            ledger.fall_back(written, survived);
            ledger.quiet_until = Millis::MIN;
        }
        self.agenda.clear();
    }

    /// `stored` is the last believed time on the disk.
    pub fn restarted(&mut self, now: Millis, shown: Millis, boot: u64, stored: Option<Millis>) {
        self.step += 1;
        self.boot = boot;
        self.time = Belief::new(now, shown, stored);
        for routine in 0..self.ledgers.len() {
            self.carry_over(routine);
        }
        self.follow_new_clock();
        for routine in 0..self.ledgers.len() {
            self.pass_countdowns(routine);
        }
    }

    fn edit(&mut self, routine: usize) -> &mut Book {
        self.touched.insert(routine);
        let ledger = &mut self.ledgers[routine];
        ledger.keep_copy(self.step, self.lasting);
        &mut ledger.book
    }

    fn owe(&mut self, routine: usize, cause: Cause, due: Millis) -> &mut Debt {
        self.last_debt += 1;
        let number = self.last_debt;
        if due > self.time.now {
            self.agenda.insert((due, routine));
        }
        let debts = &mut self.edit(routine).debts;
        let stage = Stage::Ahead;
        debts.push(Debt { number, cause, stage, due, countdown: None, is_excused: false, may_be_cut: false });
        debts.last_mut().expect("it was just added")
    }

    fn breach(&mut self, breach: Breach, routine: usize, detail: &dyn Debug) {
        let Self { seed, time: Belief { now, shown, .. }, ledgers, totals, .. } = self;
        let Ledger { plan, book, .. } = &ledgers[routine];
        totals.add_breach(breach, || {
            format!("{breach:?}: seed {seed}, at {now} (shown {shown}), r{routine} {plan:?}: {detail:?} in {book:?}")
        });
    }
}

//! When timers, waits and holds are due: by the true time while the hub is up, and else by the earlier clock.

use harmony_routines::Millis;

use super::{Cause, Checker, Stage, ledger::Countdown};

/// Of a countdown whose end no clock can tell. It can only be reported.
pub(super) const LONG_AGO: Millis = 0;

impl Checker {
    pub(super) fn count_down(&mut self, routine: usize, cause: Cause, length: Millis) {
        let due = self.time.now + length;
        let countdown = Countdown { boot: self.boot, due, shown: self.time.believed_at(due) };
        self.owe(routine, cause, due).countdown = Some(countdown);
    }

    /// After a jump or a restart.
    pub(super) fn place_countdowns(&mut self, routine: usize) {
        if self.ledgers[routine].book.debts.is_empty() {
            return;
        }
        self.edit(routine);
        for debt in &mut self.ledgers[routine].book.debts {
            let Some(countdown) = &mut debt.countdown else { continue };
            if debt.stage != Stage::Held {
                *countdown =
                    Countdown { boot: self.boot, due: debt.due, shown: self.time.believed_at(debt.due) };
                continue;
            }
            let by_uptime = (countdown.boot == self.boot).then_some(countdown.due);
            let by_clock =
                countdown.shown.filter(|_| self.time.is_believed).map(|it| self.time.true_time_of(it));
            debt.due = match by_uptime.into_iter().chain(by_clock).min() {
                Some(due) => due,
                None if countdown.shown.is_some() => continue,
                None => LONG_AGO,
            };
            debt.stage = Stage::Ahead;
            self.agenda.insert((debt.due, routine));
        }
    }

    pub(super) fn pass_countdowns(&mut self, routine: usize) {
        for index in 0..self.ledgers[routine].book.debts.len() {
            let ledger = &self.ledgers[routine];
            let debt = &ledger.book.debts[index];
            if debt.stage == Stage::Ahead && debt.due <= self.time.now {
                let is_quiet = debt.cause.is_of_device() && self.time.now < ledger.quiet_until;
                let stage = Stage::Due(self.time.shown);
                let debt = &mut self.edit(routine).debts[index];
                debt.stage = stage;
                debt.is_excused |= is_quiet;
            }
        }
    }

    /// What had begun must be reported, and what had not is placed anew.
    pub(super) fn carry_over(&mut self, routine: usize) {
        if self.ledgers[routine].book.debts.is_empty() {
            return;
        }
        self.edit(routine);
        let ledger = &mut self.ledgers[routine];
        for debt in &mut ledger.book.debts {
            let has_started = ledger.started.contains(&debt.number);
            if debt.cause.wait().is_some() && debt.is_due() && !has_started {
                debt.may_be_cut = true;
                debt.stage = Stage::Held;
            } else if has_started || debt.has_begun() {
                debt.stage = Stage::Cut;
            } else {
                debt.stage = Stage::Held;
            }
        }
    }
}

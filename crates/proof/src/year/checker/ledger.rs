//! What one routine owes, now and as of each write that a kill could fall back to.

use std::collections::BTreeSet;

use harmony_routines::{FiringId, Millis};

use super::{Mark, days::UsedDays};
use crate::year::{
    SECOND,
    almanac::Day,
    plan::{Plan, When},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cause {
    Slot(Day),
    Timer,
    /// The routine's wait of this index.
    Wait(usize),
    /// `for_seconds`.
    Hold,
    Device,
}

/// What a restarted hub can know of when a timer, a wait or a hold ends.
#[derive(Clone, Copy, Debug)]
pub(super) struct Countdown {
    pub boot: u64,
    pub due: Millis,
    pub shown: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stage {
    /// For a clock that can tell when it is due.
    Held,
    Ahead,
    /// With what the clock showed when it came due.
    Due(Millis),
    Running(FiringId),
    /// A kill came after it was recorded, and before its end was.
    Cut,
}

/// One firing, which must run or be reported.
#[derive(Clone, Debug)]
pub(super) struct Debt {
    pub number: u64,
    pub cause: Cause,
    pub stage: Stage,
    /// A true time.
    pub due: Millis,
    pub countdown: Option<Countdown>,
    /// A rule of the specification allows silence.
    pub is_excused: bool,
    /// A wait that had run out at a kill. It had either begun, or was kept back by an open firing.
    pub may_be_cut: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Book {
    /// The shown time up to which its slots have become debts.
    pub passed: Option<Millis>,
    pub is_over: bool,
    pub debts: Vec<Debt>,
}

pub(super) struct Ledger {
    pub plan: Plan,
    pub saved_at: Millis,
    pub book: Book,
    /// The book as it was before each step that changed it.
    earlier: Vec<(Mark, Book)>,
    /// What ran stays so, whatever the disk loses.
    pub started: BTreeSet<u64>,
    pub days: UsedDays,
    /// Until this true time, a start without a debt repeats a day.
    pub repeats_until: Millis,
    /// Until this true time, it may keep a report to itself.
    pub quiet_until: Millis,
}

impl Cause {
    pub fn is_of_device(self) -> bool {
        matches!(self, Self::Hold | Self::Device)
    }

    pub fn wait(self) -> Option<usize> {
        if let Self::Wait(index) = self { Some(index) } else { None }
    }
}

impl Debt {
    pub fn is_due(&self) -> bool {
        matches!(self.stage, Stage::Due(_))
    }

    pub fn has_begun(&self) -> bool {
        !matches!(self.stage, Stage::Held | Stage::Ahead)
    }
}

impl Ledger {
    pub fn new(plan: Plan, saved_at: Millis) -> Self {
        Self {
            plan,
            saved_at,
            book: Book::default(),
            earlier: Vec::new(),
            started: BTreeSet::new(),
            days: UsedDays::default(),
            repeats_until: Millis::MIN,
            quiet_until: Millis::MIN,
        }
    }

    pub fn grace(&self) -> Millis {
        self.plan.grace.max(SECOND)
    }

    pub fn is_of_device(&self) -> bool {
        matches!(self.plan.when, When::Pressed { .. } | When::Opened { .. })
    }

    /// Call it before the book changes. Nothing falls back further than `lasting`.
    pub fn keep_copy(&mut self, step: Mark, lasting: Mark) {
        self.earlier.retain(|(changed, _)| *changed > lasting);
        if self.earlier.last().is_none_or(|(changed, _)| *changed < step) {
            self.earlier.push((step, self.book.clone()));
        }
    }

    /// What has been saved is on disk at once.
    pub fn forget_copies(&mut self) {
        self.earlier.clear();
    }

    fn book_at(&self, mark: Mark) -> &Book {
        self.earlier.iter().find(|(changed, _)| *changed > mark).map_or(&self.book, |(_, book)| book)
    }

    /// Everything that was `written` must have outlasted the kill, except that a power cut may take what a device began.
    pub fn fall_back(&mut self, written: Mark, survived: Mark) {
        if self.earlier.is_empty() {
            return;
        }
        let mut book = self.book_at(written).clone();
        book.debts.retain(|debt| !debt.cause.is_of_device());
        book.debts.extend(self.book_at(survived).debts.iter().filter(|it| it.cause.is_of_device()).cloned());
        self.book = book;
        self.earlier.retain(|(changed, _)| *changed <= survived);
        self.days.fall_back(written);
    }
}

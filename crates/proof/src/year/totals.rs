//! What years add up to, and that as Markdown.

use std::{collections::BTreeMap, ops::AddAssign};

use harmony_routines::Safeguard;

use crate::figures::tables::{grouped, table};

const MOST_EXAMPLES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breach {
    Twice,
    /// Or with no cause at all, or by a clock that is not to be believed.
    Early,
    Late,
    /// It neither ran to its end nor was reported.
    Lost,
    /// So a scheduler cannot pass by reporting everything as missed.
    UntrueReport,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Count {
    Years,
    Saved,
    Firings,
    AfterWaits,
    InChangedHours,
    Kills,
    Reboots,
    PowerCuts,
    Suspensions,
    FailedWrites,
    Jumps,
    DaysNotRepeated,
    Missed,
    Interrupted,
    Skipped,
}

impl Breach {
    const ALL: [(Self, &str); 5] = [
        (Self::Twice, "Twice"),
        (Self::Early, "Early or without cause"),
        (Self::Late, "Late"),
        (Self::Lost, "Lost without a report"),
        (Self::UntrueReport, "Untrue reports"),
    ];
}

impl Count {
    const ALL: [(Self, &str); 15] = [
        (Self::Years, "Years"),
        (Self::Saved, "Routines saved"),
        (Self::Firings, "Firings"),
        (Self::AfterWaits, "Of those, after a wait"),
        (Self::InChangedHours, "Of those, at a time that summer time skips or repeats"),
        (Self::Kills, "Kills"),
        (Self::Reboots, "Of those, with a reboot"),
        (Self::PowerCuts, "Of those, by a power cut"),
        (Self::Suspensions, "Suspensions"),
        (Self::FailedWrites, "Failed writes"),
        (Self::Jumps, "Jumps of the clock"),
        (Self::DaysNotRepeated, "Times that a clock brought back, and that had to stay unused"),
        (Self::Missed, "Reported `missed`"),
        (Self::Interrupted, "Reported `interrupted`"),
        (Self::Skipped, "Reported `skipped`"),
    ];
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    counts: BTreeMap<Count, u64>,
    breaches: BTreeMap<Breach, u64>,
    /// The first few breaches, in words.
    pub examples: Vec<String>,
}

impl Totals {
    pub fn count(&self, count: Count) -> u64 {
        self.counts.get(&count).copied().unwrap_or(0)
    }

    pub fn breaches(&self, breach: Breach) -> u64 {
        self.breaches.get(&breach).copied().unwrap_or(0)
    }

    pub(super) fn add(&mut self, count: Count) {
        *self.counts.entry(count).or_default() += 1;
    }

    pub(super) fn add_breach(&mut self, breach: Breach, describe: impl FnOnce() -> String) {
        *self.breaches.entry(breach).or_default() += 1;
        if self.examples.len() < MOST_EXAMPLES {
            self.examples.push(describe());
        }
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        for (count, more) in other.counts {
            *self.counts.entry(count).or_default() += more;
        }
        for (breach, more) in other.breaches {
            *self.breaches.entry(breach).or_default() += more;
        }
        self.examples.extend(other.examples);
        self.examples.truncate(MOST_EXAMPLES);
    }
}

pub fn totals_table(totals: &Totals) -> String {
    let mut rows = Vec::new();
    for (count, name) in Count::ALL {
        rows.push(vec![name.to_owned(), grouped(totals.count(count))]);
    }
    for (breach, name) in Breach::ALL {
        rows.push(vec![name.to_owned(), grouped(totals.breaches(breach))]);
    }
    table(&["Routines", "Count"], rows)
}

pub fn sabotage_table(sabotaged: &[(Safeguard, Totals)]) -> String {
    let mut heads = vec!["Without", "Firings"];
    heads.extend(Breach::ALL.map(|(_, name)| name));
    let mut rows = Vec::new();
    for (safeguard, totals) in sabotaged {
        let mut row = vec![format!("`{safeguard:?}`"), grouped(totals.count(Count::Firings))];
        row.extend(Breach::ALL.map(|(breach, _)| grouped(totals.breaches(breach))));
        rows.push(row);
    }
    table(&heads, rows)
}

//! A year of routines on the real scheduler, through kills, power cuts and wrong clocks, in virtual time.

mod almanac;
mod checker;
mod plan;
mod totals;
mod world;

use std::{num::NonZero, ops::Range, thread};

use harmony_routines::{Millis, Safeguard};
pub use totals::{Breach, Count, Totals, sabotage_table, totals_table};

const SECOND: Millis = 1000;
const MINUTE: Millis = 60 * SECOND;
const HOUR: Millis = 60 * MINUTE;
const DAY: Millis = 24 * HOUR;

/// Each safeguard, and what happens without it.
pub const SAFEGUARDS: [(Safeguard, Breach); 7] = [
    (Safeguard::WriteAhead, Breach::Twice),
    (Safeguard::SpentDays, Breach::Twice),
    (Safeguard::Grace, Breach::Late),
    (Safeguard::MissedReport, Breach::Lost),
    (Safeguard::InterruptedReport, Breach::Lost),
    (Safeguard::ClockDoubt, Breach::Early),
    (Safeguard::MonotonicTimers, Breach::Early),
];

/// Plays the first days of a seed's year.
pub fn play(seed: u64, days: i64, removed: Option<Safeguard>) -> Totals {
    world::World::new(seed, removed).play(days)
}

/// Plays each seed, on every core.
pub fn play_all(seeds: Range<u64>, days: i64, removed: Option<Safeguard>) -> Totals {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let play_share = |core| {
        let mut totals = Totals::default();
        for seed in seeds.clone().skip(core).step_by(cores) {
            totals += play(seed, days, removed);
            totals.add(Count::Years);
        }
        totals
    };
    thread::scope(|scope| {
        let shares: Vec<_> = (0..cores).map(|core| scope.spawn(move || play_share(core))).collect();
        let mut totals = Totals::default();
        for share in shares {
            totals += share.join().expect("a year does not panic");
        }
        totals
    })
}

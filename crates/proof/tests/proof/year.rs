//! Routines through kills and wrong clocks. `harmony-proof year` plays whole years.

use harmony_proof::year::{Count, SAFEGUARDS, Totals, play};

/// Summer time has begun or ended in each zone by then.
const SPRING: i64 = 45;

#[test]
fn no_firing_is_twice_early_late_or_lost_in_any_zone() {
    let mut totals = Totals::default();
    for seed in 0..4 {
        totals += play(seed, SPRING, None);
    }
    assert_eq!(totals.examples, [""; 0]);
    let reached = [
        Count::AfterWaits,
        Count::InChangedHours,
        Count::PowerCuts,
        Count::Suspensions,
        Count::FailedWrites,
        Count::DaysNotRepeated,
        Count::Missed,
        Count::Interrupted,
        Count::Skipped,
    ];
    for count in reached {
        assert!(totals.count(count) > 0, "{count:?}");
    }
}

#[test]
fn the_checker_notices_the_loss_of_each_safeguard() {
    for (safeguard, breach) in SAFEGUARDS {
        let is_noticed = (0..8).any(|seed| play(seed, 15, Some(safeguard)).breaches(breach) > 0);
        assert!(is_noticed, "{safeguard:?}");
    }
}

#[test]
fn a_seed_plays_the_same_each_time() {
    assert_eq!(play(5, 5, None), play(5, 5, None));
}

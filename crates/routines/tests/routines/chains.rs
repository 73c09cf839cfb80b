//! Loops and floods.

use harmony_routines::{Chain, RunResult::Skipped, Why};
use serde_json::json;

use crate::bench::{Bench, MINUTE, SECOND, on_opening, on_press, sensor};

/// The door is shut and opened by a command that these routines led to.
fn reopen(bench: &mut Bench, chain: &Chain) {
    for is_open in [false, true] {
        bench.see(sensor(json!({ "open": is_open })));
        bench.tell(is_open, Some(0), Some(chain));
    }
}

/// The routine's own commands trigger it again, up to ten times.
fn feed_back(for_seconds: u32) -> Bench {
    let mut bench = Bench::of(on_opening(for_seconds));
    for _ in 0..10 {
        let chain = bench.last_chain.clone();
        reopen(&mut bench, &chain);
        bench.pass(i64::from(for_seconds) * SECOND + SECOND);
    }
    bench
}

#[test]
fn a_routine_that_sets_itself_off_is_stopped_the_third_time() {
    for for_seconds in [0, 59] {
        let bench = feed_back(for_seconds);
        assert_eq!(bench.ran.len(), 2);
        assert_eq!(bench.reports, [(Skipped, Why::Loop)]);
    }
}

#[test]
fn turns_a_minute_apart_are_meant() {
    let bench = feed_back(60);
    assert_eq!((bench.ran.len(), bench.reports), (10, vec![]));
}

#[test]
fn a_flood_of_events_runs_five_and_then_about_one_a_second() {
    let mut bench = Bench::of(on_press());
    for _ in 0..100 {
        bench.press();
    }
    assert_eq!(bench.ran.len(), 5);
    for _ in 0..900 {
        bench.pass(10);
        bench.press();
    }
    assert_eq!(bench.ran.len(), 15);
    assert_eq!(bench.reports, [(Skipped, Why::TooOften)]);
    assert!(bench.writes < 50, "{} writes", bench.writes);
    bench.pass(10 * MINUTE);
    for _ in 0..6 {
        bench.press();
    }
    assert_eq!(bench.reports.len(), 2);
}

#[test]
fn events_a_second_apart_all_run() {
    let mut bench = Bench::of(on_press());
    for _ in 0..100 {
        bench.press();
        bench.pass(SECOND);
    }
    assert_eq!((bench.ran.len(), bench.reports), (100, vec![]));
}

#[test]
fn a_flapping_sensors_last_word_counts() {
    for (ends_open, runs) in [(true, 6), (false, 5)] {
        let mut bench = Bench::of(on_opening(0));
        for _ in 0..50 {
            bench.door(true);
            bench.door(false);
        }
        bench.door(ends_open);
        assert_eq!(bench.ran.len(), 5);
        bench.pass(MINUTE);
        assert_eq!(bench.ran.len(), runs);
    }
}

//! What follows a wait.

use harmony_routines::{Ending, RunResult::Interrupted, Why};
use serde_json::{Value, json};

use crate::bench::{Bench, DAY, HOUR, MINUTE, SECOND, on_press, with};

/// A press runs these actions, a minute apart.
fn steps(names: &[&str]) -> Bench {
    let mut actions: Vec<Value> = Vec::new();
    for name in names {
        actions.extend([json!({ "wait_seconds": 60 }), json!({ "device_id": "lamp", "action": name })]);
    }
    Bench::of(with(on_press(), "actions", actions[1..].into()))
}

#[test]
fn firing_again_starts_the_wait_again() {
    let mut bench = steps(&["on", "off"]);
    bench.press();
    bench.pass(50 * SECOND);
    bench.press();
    bench.pass(MINUTE - 1);
    assert_eq!(bench.ran, ["on", "on"]);
    bench.pass(DAY);
    assert_eq!(bench.ran, ["on", "on", "off"]);
}

#[test]
fn a_wait_counts_from_the_outcomes() {
    let mut bench = steps(&["on", "off"]);
    bench.is_slow = true;
    bench.press();
    bench.pass(HOUR);
    let first = bench.open.remove(0);
    bench.end(first);
    bench.pass(MINUTE - 1);
    assert_eq!(bench.ran, ["on"]);
    bench.pass(1);
    assert_eq!(bench.ran, ["on", "off"]);
}

#[test]
fn an_earlier_firing_that_ends_later_does_not_replace_the_new_wait() {
    let mut bench = steps(&["on", "dim", "off"]);
    bench.press();
    bench.is_slow = true;
    bench.pass(MINUTE);
    bench.is_slow = false;
    bench.press();
    let dimming = bench.open.remove(0);
    bench.end(dimming);
    bench.pass(HOUR);
    assert_eq!(bench.ran, ["on", "dim", "on", "dim", "off"]);
}

#[test]
fn a_wait_that_was_kept_back_by_a_declined_firing_runs_whatever_the_clock_did() {
    for jump in [0, DAY, -DAY] {
        let mut bench = steps(&["on", "off"]);
        bench.press();
        bench.is_slow = true;
        bench.pass(59 * SECOND);
        bench.press();
        bench.pass(2 * SECOND);
        bench.set_clock(bench.now.wall + jump);
        assert_eq!(bench.ran, ["on", "on"]);
        bench.scheduler.ended(bench.now, bench.open[0].firing, Ending::Skipped(Why::NotApproved));
        bench.settle();
        assert_eq!(bench.ran, ["on", "on", "off"], "{jump}");
    }
}

#[test]
fn a_wait_outlasts_a_power_cut_or_is_reported() {
    let mut bench = steps(&["open", "close"]);
    bench.press();
    bench.cut_power(30 * SECOND);
    bench.pass(30 * SECOND);
    assert_eq!(bench.ran, ["open", "close"]);
    bench.press();
    bench.cut_power(HOUR);
    bench.settle();
    assert_eq!((bench.ran.len(), bench.reports), (3, vec![(Interrupted, Why::Late)]));
}

#[test]
fn pausing_lets_the_rest_run_and_deleting_does_not() {
    let mut bench = steps(&["on", "off"]);
    bench.press();
    bench.scheduler.set_paused(&"r".into(), true);
    bench.pass(HOUR);
    assert_eq!(bench.ran, ["on", "off"]);
    bench.scheduler.set_paused(&"r".into(), false);
    bench.press();
    bench.scheduler.remove(&"r".into());
    bench.pass(HOUR);
    assert_eq!(bench.ran, ["on", "off", "on"]);
    assert!(!bench.scheduler.watches("button"));
}

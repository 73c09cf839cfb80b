//! Clocks that are not set, or are set late.

use harmony_routines::{
    Clock, Doubt, Now,
    RunResult::{Missed, Skipped},
    Why,
};
use serde_json::json;

use crate::bench::{Bench, DAY, HOUR, MINUTE, MORNING, SECOND, instant, on_press, shanghai, with};

fn unset() -> Bench {
    Bench::at(shanghai(), "1970-01-01T00:00Z")
}

#[test]
fn a_time_that_passed_while_it_was_held_runs_within_its_grace_or_is_missed() {
    let cases = [("07:00:30", 1, vec![]), ("07:10", 0, vec![(Missed, Why::Late)]), ("08:00", 0, vec![])];
    for (set_to, runs, reports) in cases {
        for routine in [json!({ "at": "07:00", "days": ["daily"] }), json!({ "at": "07:00" })] {
            let mut bench = unset();
            bench.save("r", routine);
            bench.pass(30 * MINUTE);
            bench.set_clock(instant(&format!("2030-01-07T{set_to}+08:00")));
            assert_eq!((bench.ran.len(), &bench.reports), (runs, &reports), "{set_to}");
        }
    }
}

#[test]
fn a_time_just_after_a_jump_back_is_not_lost_before_the_next_look() {
    let mut bench = Bench::of(json!({ "at": "05:00", "days": ["daily"] }));
    bench.now.wall -= HOUR + 500;
    bench.skip(SECOND);
    bench.settle();
    assert_eq!(bench.ran, ["r"]);
}

#[test]
fn hours_cannot_be_told_without_a_clock() {
    let mut bench = unset();
    bench.save("r", with(on_press(), "between", json!("00:00-23:59")));
    bench.press();
    assert_eq!((bench.ran.len(), bench.reports), (0, vec![(Skipped, Why::ClockInDoubt)]));
}

#[test]
fn a_clock_that_starts_behind_is_doubted_until_it_is_set_or_for_an_hour() {
    let stored = instant(MORNING);
    let start = |behind| Clock::new("boot".into(), Now { uptime: 0, wall: stored - behind }, Some(stored));
    assert_eq!(start(MINUTE).doubt(), None);
    let cases = [(HOUR - 1, 0, Some(Doubt::Behind)), (HOUR, 0, None), (SECOND, MINUTE, None)];
    for (uptime, jump, doubt) in cases {
        let mut clock = start(DAY);
        clock.advance(Now { uptime, wall: stored - DAY + uptime + jump });
        assert_eq!(clock.doubt(), doubt);
    }
}

#[test]
fn a_finished_routine_stays_for_a_day() {
    let mut bench = Bench::of(json!({ "after_seconds": 60 }));
    bench.pass(MINUTE + DAY - 1);
    assert!(bench.record().unwrap().is_finished());
    bench.pass(1);
    assert_eq!(bench.record(), None);
}

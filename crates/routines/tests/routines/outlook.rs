//! What a listing says will happen.

use harmony_routines::{Doubt, Outlook};
use serde_json::json;

use crate::bench::{Bench, DAY, HOUR, MINUTE, MORNING, instant, on_opening, shanghai};

#[test]
fn the_next_run_is_when_it_runs() {
    let cases = [
        (json!({ "after_seconds": 90 }), "2030-01-07T06:01:30"),
        (json!({ "at": "06:00" }), "2030-01-08T06:00"),
        (json!({ "at": "07:00", "days": ["weekends"] }), "2030-01-12T07:00"),
        (json!({ "at": "00:10", "days": ["wed"], "offset_minutes": -30 }), "2030-01-08T23:40"),
        (json!({ "at": "23:00", "days": ["sun"], "offset_minutes": 720 }), "2030-01-07T11:00"),
        (json!({ "at": "2030-02-01T00:00Z" }), "2030-02-01T08:00"),
    ];
    for (routine, due) in cases {
        let due = instant(&format!("{due}+08:00"));
        let mut bench = Bench::of(routine);
        assert_eq!(bench.outlook(false).next_run, Some(due));
        assert_eq!(bench.outlook(true), Outlook::default());
        bench.pass(due - bench.now.wall - 1);
        assert!(bench.ran.is_empty());
        bench.pass(1);
        assert_eq!(bench.ran, ["r"]);
        assert!(bench.outlook(false).next_run.is_none_or(|next| next > due));
    }
}

#[test]
fn without_a_clock_a_timer_has_time_left_and_a_schedule_is_held() {
    let cases = [
        (json!({ "after_seconds": 120 }), Outlook { time_left: Some(MINUTE), ..Outlook::default() }),
        (json!({ "at": "07:00" }), Outlook { held: Some(Doubt::NotSet), ..Outlook::default() }),
        (on_opening(0), Outlook::default()),
    ];
    for (routine, outlook) in cases {
        let mut bench = Bench::at(shanghai(), "1970-01-01T00:00Z");
        bench.save("r", routine);
        bench.pass(MINUTE);
        assert_eq!(bench.outlook(false), outlook);
    }
}

#[test]
fn a_hold_shows_its_end() {
    let mut bench = Bench::of(on_opening(60));
    bench.door(true);
    assert_eq!(bench.outlook(false).next_run, Some(instant(MORNING) + MINUTE));
}

#[test]
fn what_is_overdue_is_next_only_within_its_grace() {
    let mut bench = Bench::of(json!({ "at": "07:00", "days": ["daily"] }));
    bench.skip(HOUR + MINUTE / 2);
    assert_eq!(bench.outlook(false).next_run, Some(instant(MORNING) + HOUR));
    bench.skip(MINUTE);
    assert_eq!(bench.outlook(false).next_run, Some(instant(MORNING) + HOUR + DAY));
}

#[test]
fn it_says_when_days_that_have_run_will_be_left_out() {
    let mut bench = Bench::of(json!({ "at": "07:00", "days": ["daily"] }));
    bench.pass(3 * DAY);
    assert!(!bench.outlook(false).skips_spent_days);
    bench.set_clock(instant(MORNING));
    let outlook = bench.outlook(false);
    assert!(outlook.skips_spent_days);
    assert_eq!(outlook.next_run, Some(instant(MORNING) + HOUR + 3 * DAY));
}

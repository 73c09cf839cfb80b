//! What is a trigger and what is not; conditions, holds and pauses.

use std::sync::Arc;

use harmony_home::{Device, Kind};
use harmony_routines::{
    RunResult::{Missed, Skipped},
    Sighting, Why,
};
use serde_json::json;

use crate::bench::{Bench, DAY, HOUR, MINUTE, SECOND, on_opening, on_press, sensor, with};

fn door(is_open: bool) -> Sighting {
    sensor(json!({ "open": is_open }))
}

fn offline(is_open: bool) -> Sighting {
    Sighting { online: false, ..door(is_open) }
}

#[test]
fn a_condition_that_is_true_already_must_become_false_first() {
    let mut bench = Bench::new();
    bench.save("r", on_opening(0));
    bench.see(door(true));
    bench.door(true);
    assert!(bench.ran.is_empty());
    bench.door(false);
    bench.door(true);
    bench.door(true);
    assert_eq!((bench.ran.len(), bench.reports), (1, vec![]));
}

#[test]
fn a_change_that_is_old_or_of_unknown_age_is_missed() {
    for (age, is_trigger) in [(Some(5000), true), (Some(5001), false), (None, false)] {
        let mut bench = Bench::of(on_opening(0));
        bench.see(door(true));
        bench.tell(true, age, None);
        bench.pass(MINUTE);
        assert_eq!(bench.ran.len(), usize::from(is_trigger), "{age:?}");
        assert_eq!(bench.reports, Vec::from_iter((!is_trigger).then_some((Missed, Why::Unwatched))));
    }
}

#[test]
fn an_old_event_is_missed_and_another_event_is_nothing() {
    let mut bench = Bench::of(on_press());
    bench.scheduler.on_event(bench.now, "button", "double", bench.now.uptime);
    bench.scheduler.on_event(bench.now, "button", "single", bench.now.uptime - 5001);
    bench.settle();
    assert_eq!((bench.ran.len(), bench.reports), (0, vec![(Missed, Why::Unwatched)]));
}

#[test]
fn what_a_device_says_as_it_comes_back_is_no_trigger() {
    let mut bench = Bench::of(on_opening(0));
    bench.see(offline(false));
    bench.pass(MINUTE);
    bench.door(true);
    assert_eq!((bench.ran.len(), &bench.reports[..]), (0, &[(Missed, Why::Unwatched)][..]));
    bench.pass(SECOND);
    bench.door(false);
    bench.door(true);
    assert_eq!(bench.ran, ["r"]);
}

#[test]
fn a_gateway_has_two_seconds_to_say_how_a_device_came_back() {
    for (delay, runs) in [(2000, 0), (2001, 1)] {
        let mut device = Device::new("door", Kind::named("sensor").unwrap());
        device.is_behind_gateway = true;
        let mut bench = Bench::of(on_opening(0));
        bench.see(offline(false));
        bench.see(Sighting { device: Some(Arc::new(device)), ..door(false) });
        bench.pass(delay);
        bench.door(true);
        assert_eq!((bench.ran.len(), bench.reports.len()), (runs, 1 - runs));
    }
}

#[test]
fn a_state_whose_change_never_comes_is_missed() {
    let mut bench = Bench::of(on_opening(0));
    bench.see(door(true));
    bench.pass(MINUTE);
    assert_eq!((bench.ran.len(), bench.reports), (0, vec![(Missed, Why::Unwatched)]));
}

#[test]
fn a_first_report_counts_only_as_a_sensors_alarm() {
    let cases = [
        ("sensor", None, true, 1),
        ("sensor", None, false, 0),
        ("sensor", Some(true), false, 1),
        ("sensor", Some(true), true, 0),
        ("custom", None, true, 0),
        ("custom", Some(false), true, 0),
    ];
    for (kind, stored, wanted, runs) in cases {
        let device = Some(Arc::new(Device::new("door", Kind::named(kind).unwrap())));
        let mut bench = Bench::new();
        bench.save("r", json!({ "when": { "device_id": "door", "property": "open", "equals": wanted } }));
        let before = stored.map_or(sensor(json!({})), |it| Sighting { is_remembered: true, ..door(it) });
        bench.see(Sighting { device: device.clone(), ..before });
        bench.pass(MINUTE);
        bench.see(Sighting { device, ..door(wanted) });
        bench.tell(wanted, Some(0), None);
        bench.pass(MINUTE);
        assert_eq!((bench.ran.len(), bench.reports), (runs, vec![]), "{kind} {stored:?} {wanted}");
    }
}

#[test]
fn a_hold_starts_again_when_it_is_broken_off() {
    let mut bench = Bench::of(on_opening(60));
    bench.door(true);
    bench.pass(59 * SECOND);
    bench.door(false);
    bench.door(true);
    bench.pass(MINUTE - 1);
    assert!(bench.ran.is_empty());
    bench.pass(1);
    assert_eq!(bench.ran, ["r"]);
    bench.pass(DAY);
    assert_eq!(bench.ran, ["r"]);
}

#[test]
fn a_hold_that_ends_with_its_device_offline_is_reported() {
    let mut bench = Bench::of(on_opening(60));
    bench.door(true);
    bench.see(offline(true));
    bench.pass(HOUR);
    assert_eq!((bench.ran.len(), bench.reports), (0, vec![(Skipped, Why::ConditionUnknown)]));
}

#[test]
fn a_power_cut_does_not_fire_a_hold_again() {
    let mut bench = Bench::of(on_opening(60));
    bench.door(true);
    // Any write that must last takes the hold with it.
    bench.save("other", on_press());
    bench.is_slow = true;
    bench.pass(MINUTE);
    bench.cut_power(10 * SECOND);
    bench.see(door(true));
    assert_eq!(bench.ran, ["r"]);
    assert_eq!(bench.last_why(), Some(Why::HubStopped));
}

#[test]
fn only_if_is_quiet_when_false_and_reported_when_unknown() {
    let cases = [
        (door(true), None, 0),
        (door(false), Some(Why::ConditionFalse), 0),
        (offline(true), Some(Why::ConditionUnknown), 1),
        (Sighting { is_remembered: true, ..door(true) }, Some(Why::ConditionUnknown), 1),
        (sensor(json!({})), Some(Why::ConditionUnknown), 1),
    ];
    for (sighting, why, reports) in cases {
        let only_if = json!([{ "device_id": "door", "property": "open", "equals": true }]);
        let mut bench = Bench::of(with(on_press(), "only_if", only_if));
        bench.see(sighting);
        bench.press();
        assert_eq!((bench.last_why(), bench.reports.len()), (why, reports));
        assert_eq!(bench.ran.is_empty(), why.is_some());
    }
}

#[test]
fn a_pause_is_quiet_and_nothing_is_made_up_for() {
    let daily = json!({ "at": "07:00", "days": ["daily"], "grace_seconds": 86400 });
    for routine in [daily, on_press(), on_opening(0), on_opening(60)] {
        let mut bench = Bench::of(routine);
        for (is_paused, runs) in [(true, 0), (false, 1)] {
            bench.scheduler.set_paused(&"r".into(), is_paused);
            bench.pass(MINUTE);
            assert!(bench.ran.is_empty());
            bench.door(false);
            bench.door(true);
            bench.press();
            bench.pass(DAY);
            assert_eq!((bench.ran.len(), bench.reports.len()), (runs, 0));
        }
    }
}

//! The sun, summer time, `between`, and how times are written.

use harmony_routines::{Calendar, Millis};
use serde_json::json;

use crate::bench::{Bench, DAY, MINUTE, instant, on_press, place, shanghai, with};

fn london() -> Calendar {
    place("Europe/London", 51.507, -0.128)
}

fn tromso() -> Calendar {
    place("Europe/Oslo", 69.65, 18.96)
}

fn reykjavik() -> Calendar {
    place("Atlantic/Reykjavik", 64.15, -21.94)
}

fn next(calendar: Calendar, at: &str, days: &str, from: &str) -> Millis {
    let mut bench = Bench::at(calendar, from);
    bench.save("r", json!({ "at": at, "days": [days] }));
    bench.outlook(false).next_run.unwrap()
}

fn is_within(calendar: &Calendar, window: &str, time: &str) -> bool {
    let mut bench = Bench::at(calendar.clone(), time);
    bench.save("r", with(on_press(), "between", json!(window)));
    bench.press();
    assert_eq!(bench.reports, []);
    !bench.ran.is_empty()
}

fn check_windows(calendar: &Calendar, date: &str, offset: &str, cases: &[(&str, &[&str], &[&str])]) {
    for (window, inside, outside) in cases {
        for time in inside.iter().chain(*outside) {
            let is_in = is_within(calendar, window, &format!("{date}T{time}{offset}"));
            assert_eq!(is_in, inside.contains(time), "{window} at {time}");
        }
    }
}

/// The times are the solstices' well-known ones, which hardly change from year to year.
#[test]
fn the_sun_rises_and_sets_when_it_is_known_to() {
    let new_york = place("America/New_York", 40.713, -74.006);
    let sydney = place("Australia/Sydney", -33.869, 151.209);
    let cases = [
        (london(), "2030-06-21", "+01:00", "04:43", "21:21"),
        (london(), "2030-12-21", "+00:00", "08:04", "15:53"),
        (new_york, "2030-06-21", "-04:00", "05:25", "20:31"),
        (sydney, "2030-12-21", "+11:00", "05:41", "20:05"),
        (shanghai(), "2030-06-21", "+08:00", "04:50", "19:01"),
    ];
    for (calendar, date, offset, sunrise, sunset) in cases {
        for (event, time) in [("sunrise", sunrise), ("sunset", sunset)] {
            let found = next(calendar.clone(), event, "daily", &format!("{date}T00:00{offset}"));
            let error = found - instant(&format!("{date}T{time}{offset}"));
            assert!(error.abs() < 3 * MINUTE, "{event}: {}", calendar.written(found));
        }
    }
}

#[test]
fn a_polar_day_or_night_is_waited_out() {
    let sunrise = next(tromso(), "sunrise", "daily", "2030-12-10T00:00Z");
    assert!((sunrise - instant("2031-01-15T11:00Z")).abs() < 2 * DAY, "{}", tromso().written(sunrise));
    let sunset = next(tromso(), "sunset", "daily", "2030-06-10T00:00Z");
    assert!((sunset - instant("2030-07-26T00:00Z")).abs() < 2 * DAY, "{}", tromso().written(sunset));
}

#[test]
fn mondays_sunrise_is_on_monday_on_either_side_of_the_date_line() {
    let places = [
        place("Pacific/Kiritimati", 1.87, -157.43),
        place("Pacific/Apia", -13.83, -171.77),
        place("Pacific/Pago_Pago", -14.28, -170.70),
        place("Pacific/Fiji", -18.14, 178.44),
    ];
    for calendar in places {
        let sunrise = calendar.written(next(calendar.clone(), "sunrise", "mon", "2030-03-21T00:00Z"));
        assert!(sunrise.starts_with("2030-03-25T06:"), "{sunrise}");
    }
}

#[test]
fn a_skipped_time_runs_later_and_a_repeated_one_runs_first() {
    let cases =
        [("2030-03-30T12:00Z", "2030-03-31T02:30+01:00"), ("2030-10-26T12:00Z", "2030-10-27T01:30+01:00")];
    for (from, due) in cases {
        let mut bench = Bench::at(london(), from);
        bench.save("r", json!({ "at": "01:30", "days": ["daily"] }));
        bench.pass(DAY);
        assert_eq!(bench.ran, ["r"]);
        assert_eq!(bench.record().unwrap().last_run.as_ref().unwrap().time, instant(due));
    }
}

#[test]
fn a_window_has_its_start_and_not_its_end() {
    // The sun is up from 04:43 to 21:21.
    let cases: &[(&str, &[&str], &[&str])] = &[
        ("09:00-17:00", &["09:00", "16:59:59"], &["08:59:59", "17:00"]),
        ("22:00-06:00", &["22:00", "00:00", "05:59:59"], &["21:59:59", "06:00"]),
        ("18:00-24:00", &["18:00", "23:59:59"], &["00:00"]),
        ("sunset-sunrise", &["21:30", "04:30"], &["21:10", "05:00"]),
        ("sunrise-sunset", &["05:00", "21:10"], &["04:30", "21:30"]),
        ("sunset-23:00", &["22:00"], &["21:10", "23:00", "01:00"]),
        ("sunset-01:00", &["22:00", "00:30"], &["21:10", "01:00"]),
        ("23:00-sunrise", &["23:00", "04:30"], &["22:00", "05:00"]),
        ("03:00-sunrise", &["04:00"], &["02:00", "05:00", "23:00"]),
        ("sunrise-08:00", &["05:00"], &["04:30", "08:00"]),
        ("sunrise-24:00", &["05:00", "23:59"], &["00:00", "04:30"]),
        ("17:00-sunset", &["21:10"], &["16:00", "21:30"]),
        // The sun has overtaken the clock, which leaves nothing.
        ("sunset-21:00", &[], &["20:00", "21:10", "22:00", "03:00"]),
        ("06:00-sunrise", &[], &["04:00", "05:00", "07:00", "23:00"]),
        ("sunrise-04:00", &[], &["03:00", "05:00", "23:00"]),
        ("22:00-sunset", &[], &["21:00", "23:00", "03:00"]),
    ];
    check_windows(&london(), "2030-06-21", "+01:00", cases);
}

#[test]
fn a_sunset_after_midnight_belongs_to_the_day_before() {
    // It sets at about 00:04, and rises at about 02:55.
    let cases: &[(&str, &[&str], &[&str])] = &[
        ("sunset-23:00", &[], &["01:00", "12:00", "22:00"]),
        ("sunset-02:00", &["01:00"], &["12:00", "23:50"]),
        ("18:00-sunset", &["23:50", "00:00"], &["01:00", "12:00"]),
        ("sunset-sunrise", &["01:00"], &["12:00", "23:50"]),
        ("sunrise-sunset", &["12:00", "00:00"], &["01:00"]),
    ];
    check_windows(&reykjavik(), "2030-06-21", "Z", cases);
}

#[test]
fn a_polar_night_is_all_night_and_a_polar_day_all_day() {
    let hours = &["00:30", "09:00", "13:00", "23:00"];
    let antarctica = place("Antarctica/McMurdo", -77.85, 166.67);
    for (calendar, offset, night, day) in
        [(tromso(), "+01:00", "12", "06"), (antarctica, "+12:00", "06", "12")]
    {
        let dark: &[(&str, &[&str], &[&str])] =
            &[("sunset-sunrise", hours, &[]), ("sunrise-sunset", &[], hours)];
        check_windows(&calendar, &format!("2030-{night}-21"), offset, dark);
        let light: &[(&str, &[&str], &[&str])] =
            &[("sunset-sunrise", &[], hours), ("sunrise-sunset", hours, &[])];
        check_windows(&calendar, &format!("2030-{day}-21"), offset, light);
    }
}

#[test]
fn times_are_written_in_rfc_3339_with_the_homes_offset() {
    let cases = [
        (shanghai(), "2030-01-31T07:00:00+08:00"),
        (shanghai(), "2030-01-31T07:00:02.110+08:00"),
        (london(), "2030-01-31T07:00:00+00:00"),
        (london(), "2030-10-27T01:30:00+01:00"),
        (london(), "2030-10-27T01:30:00+00:00"),
        (place("America/St_Johns", 47.56, -52.71), "1999-12-31T23:59:59.999-03:30"),
    ];
    for (calendar, text) in cases {
        assert_eq!(calendar.written(instant(text)), text);
    }
}

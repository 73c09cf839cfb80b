//! The judge of real runs, given each kind of wrong record.

use harmony_proof::{Promise, judge, ms};
use serde_json::{Value, json};

const LIMIT_MS: u64 = 3000;

fn asked(at_ms: u64, serial: usize) -> Value {
    json!({ "uptime_us": at_ms * 1000, "event": "asked", "serial": serial, "hub": 1, "device_id": "dial" })
}

fn told(at_ms: u64, serial: usize, result: Value) -> Value {
    json!({ "uptime_us": at_ms * 1000, "event": "told", "serial": serial, "result": result })
}

fn confirmed(at_ms: u64, serial: usize) -> Value {
    let state = json!({ "status": "on", "temperature": serial });
    told(at_ms, serial, json!({ "success": true, "outcome": "confirmed", "state": state }))
}

fn failed(at_ms: u64, serial: usize, outcome: &str) -> Value {
    told(at_ms, serial, json!({ "success": false, "outcome": outcome, "code": "timeout", "error": "" }))
}

fn hub(at_ms: u64, event: &str) -> Value {
    json!({ "uptime_us": at_ms * 1000, "event": event, "hub": 1 })
}

fn did(at_ms: u64, serial: usize) -> Value {
    json!({ "uptime_us": at_ms * 1000, "device_id": "dial", "action": "set_temperature", "value": serial })
}

fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

fn broken(calls: &[Value], deeds: &[Value]) -> Vec<Promise> {
    let checker = judge::judge(&lines(calls), &lines(deeds), ms(LIMIT_MS)).unwrap();
    checker.violations.iter().map(|violation| violation.promise).collect()
}

#[test]
fn a_doubled_or_swapped_command_is_caught() {
    let calls = [asked(0, 0), asked(1, 1), confirmed(10, 0), confirmed(11, 1)];
    assert_eq!(broken(&calls, &[did(5, 0), did(6, 1)]), []);
    assert_eq!(broken(&calls, &[did(6, 1), did(5, 0)]), [], "times count, and not the order of lines");
    assert_eq!(broken(&calls, &[did(5, 0), did(6, 1), did(60_000, 1)]), [Promise::AtMostOnce]);
    assert_eq!(broken(&calls, &[did(5, 1), did(6, 0)]), [Promise::InOrder]);
}

#[test]
fn a_false_answer_is_caught() {
    let calls = [asked(0, 0), confirmed(10, 0)];
    assert_eq!(broken(&calls, &[]), [Promise::Truth]);
    assert_eq!(broken(&calls, &[did(11, 0)]), [Promise::Truth, Promise::NeverLate]);
    assert_eq!(broken(&calls, &[did(5, 0), did(6, 7)]), [Promise::Truth]);
    for outcome in ["refused", "offline"] {
        assert_eq!(broken(&[asked(0, 0), failed(10, 0, outcome)], &[did(5, 0)]), [Promise::Truth]);
    }
}

#[test]
fn a_late_command_is_caught_whether_or_not_its_hub_lived_to_answer() {
    let answered = [asked(0, 0), failed(2000, 0, "unknown")];
    assert_eq!(broken(&answered, &[did(1999, 0)]), []);
    assert_eq!(broken(&answered, &[did(2001, 0)]), [Promise::NeverLate]);
    let killed = [asked(0, 0), hub(10, "hub_killed")];
    assert_eq!(broken(&killed, &[did(1999, 0)]), []);
    assert_eq!(broken(&killed, &[did(LIMIT_MS + 100, 0)]), [Promise::NeverLate]);
}

#[test]
fn only_a_hub_that_was_struck_in_time_may_keep_its_caller_waiting() {
    assert_eq!(broken(&[asked(0, 0)], &[]), [Promise::Answered]);
    assert_eq!(broken(&[asked(0, 0), hub(5000, "hub_killed")], &[]), [Promise::Answered]);
    let stopped_at =
        |at_ms| [asked(0, 0), hub(at_ms, "hub_stopped"), hub(9000, "hub_continued"), confirmed(9010, 0)];
    assert_eq!(broken(&stopped_at(1), &[did(9005, 0)]), []);
    assert_eq!(broken(&stopped_at(5000), &[did(9005, 0)]), [Promise::Answered]);
}

#[test]
fn a_record_that_cannot_be_judged_is_an_error() {
    let is_refused = |calls: &[Value], traces| judge::judge(&lines(calls), traces, ms(LIMIT_MS)).is_err();
    assert!(is_refused(&[], ""));
    assert!(is_refused(&[asked(0, 1)], ""));
    assert!(is_refused(&[confirmed(0, 0)], ""));
    assert!(is_refused(&[asked(0, 0)], r#"{"at_ms":5,"device_id":"dial","value":0}"#));
}

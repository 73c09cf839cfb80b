//! Devices that take time: what their callers are told, and what may interrupt them.

use harmony_home::Code;
use harmony_link::{Interrupters, JobEnd, JobId, Outcome, Report};
use serde_json::{Value, json};

use crate::{
    ByHand, first_release,
    pair::{Pair, may_still_run, state, to_device},
};

/// A device whose driver has been handed `action`, and has not answered.
fn doing(mut description: Value, action: &str) -> (Pair, JobId) {
    description["id"] = "slow".into();
    let mut pair = Pair::meeting(ByHand::node().with(description), |_| {});
    pair.node.jobs = Some(Vec::new());
    ask(&mut pair, &[action]);
    let job = latest_job(&pair);
    (pair, job)
}

fn opening() -> (Pair, JobId) {
    doing(json!({ "kind": "curtain" }), "open")
}

fn ask(pair: &mut Pair, actions: &[&str]) {
    for action in actions {
        pair.submit(to_device("slow", json!({ "action": action })));
    }
    pair.talk();
}

fn latest_job(pair: &Pair) -> JobId {
    pair.node.jobs.iter().flatten().last().expect("a job has started").id
}

fn move_to(pair: &mut Pair, job: JobId, position: u64) {
    pair.node.peer.under_way(pair.now, job, state(json!({ "position": position })));
    pair.talk();
}

fn end(pair: &mut Pair, job: JobId, end: JobEnd) {
    pair.node.peer.finish(pair.now, job, end);
    pair.talk();
}

/// The board answers until the end.
fn at_the_deadline(mut pair: Pair) -> Outcome {
    pair.now = 1900;
    pair.talk();
    pair.hub.exchange(2010, &[]);
    for row in &pair.written {
        first_release::assert_readable(row);
    }
    pair.hub.outcomes.pop().expect("its time has run out")
}

fn told(pair: &Pair) -> Vec<(&'static str, Option<Code>)> {
    pair.hub.outcomes.iter().map(|it| (it.name(), it.failure().map(|failure| failure.code))).collect()
}

#[test]
fn a_curtain_on_its_way_is_in_progress_at_the_deadline_and_not_before() {
    let (mut pair, job) = opening();
    move_to(&mut pair, job, 10);
    move_to(&mut pair, job, 30);
    assert_eq!(pair.hub.outcomes, []);
    let Outcome::Confirmed(confirmation) = at_the_deadline(pair) else { panic!("it was not confirmed") };
    assert!(confirmation.is_in_progress);
    assert_eq!(confirmation.state["position"], 30);
    assert_eq!(confirmation.previous["position"], 0);
}

#[test]
fn a_driver_that_gives_up_means_in_progress_only_in_the_last_moments() {
    for (now, name) in [(500, "unknown"), (1800, "confirmed")] {
        let (mut pair, job) = opening();
        move_to(&mut pair, job, 10);
        pair.now = now;
        end(&mut pair, job, JobEnd::MayStillRun("it has not arrived".into()));
        assert_eq!(pair.hub.outcomes[0].name(), name);
        assert!(!matches!(&pair.hub.outcomes[0], Outcome::Confirmed(it) if !it.is_in_progress));
    }
}

#[test]
fn a_curtain_that_is_silent_or_has_jammed_is_unknown() {
    assert_eq!(at_the_deadline(opening().0).name(), "unknown");

    let (mut pair, job) = opening();
    move_to(&mut pair, job, 10);
    let stale = pair.written.clone();
    pair.node.peer.no_longer_under_way(job);
    pair.talk();
    pair.hub_turn(&stale);
    assert_eq!(at_the_deadline(pair).name(), "unknown");

    let (mut pair, job) = opening();
    move_to(&mut pair, job, 10);
    end(&mut pair, job, JobEnd::Failed("it jammed".into()));
    assert_eq!(pair.hub.outcomes[0].name(), "unknown");
}

#[test]
fn what_speaks_against_a_motion_withdraws_it() {
    let at = |position: u64| Some(Report::Fresh(state(json!({ "position": position }))));
    let unreachable = Some(Report::Unreachable { cause: None });
    for (report, name) in
        [(at(20), "confirmed"), (at(0), "unknown"), (unreachable, "unknown"), (None, "unknown")]
    {
        let (mut pair, job) = opening();
        move_to(&mut pair, job, 10);
        match report {
            Some(report) => {
                pair.node.peer.report(pair.now, "slow", report).unwrap();
                pair.node.peer.report(pair.now, "slow", Report::Fresh(state(json!({})))).unwrap();
            }
            None => pair.node.peer.unhost("slow").unwrap(),
        }
        assert_eq!(at_the_deadline(pair).name(), name);
    }
}

#[test]
fn a_board_that_has_fallen_silent_has_nothing_in_progress() {
    let (mut pair, job) = opening();
    move_to(&mut pair, job, 10);
    pair.hub.exchange(2010, &[]);
    assert_eq!(pair.hub.outcomes[0].name(), "unknown");
}

#[test]
fn a_tilt_waits_for_a_position_and_a_stop_for_a_stop() {
    let (mut pair, job) = doing(json!({ "kind": "curtain", "with": ["tilt"] }), "open");
    pair.node.peer.yield_to(job, Interrupters::AnyMotion);
    pair.submit(to_device("slow", json!({ "action": "set_tilt", "value": 30 })));
    pair.talk();
    assert_eq!(pair.node.ran, ["open"]);

    let (mut pair, job) = doing(json!({ "kind": "curtain" }), "stop");
    pair.node.peer.yield_to(job, Interrupters::AnyMotion);
    ask(&mut pair, &["stop"]);
    assert_eq!(told(&pair), []);
    end(&mut pair, job, JobEnd::Done(state(json!({ "position": 20 }))));
    assert_eq!(pair.node.ran, ["stop", "stop"]);
}

#[test]
fn a_lock_is_waited_for_longer_and_is_never_in_progress() {
    let (mut pair, job) = doing(json!({ "kind": "lock" }), "unlock");
    pair.now = 9900;
    pair.node.peer.under_way(pair.now, job, state(json!({ "status": "locked" })));
    pair.talk();
    assert_eq!(pair.hub.outcomes, []);
    pair.hub.exchange(10_010, &[]);
    assert_eq!(pair.hub.outcomes[0].name(), "unknown");
}

#[test]
fn a_motion_interrupts_only_what_the_device_has_been_given() {
    let (mut pair, job) = opening();
    ask(&mut pair, &["close"]);
    assert_eq!(pair.node.ran, ["open"]);
    pair.node.peer.yield_to(job, Interrupters::Stop);
    pair.talk();
    assert_eq!(pair.node.ran, ["open"]);
    pair.node.peer.yield_to(job, Interrupters::AnyMotion);
    pair.talk();
    assert_eq!(pair.node.ran, ["open", "close"]);
    end(&mut pair, job, JobEnd::Done(state(json!({ "position": 100 }))));
    assert_eq!(told(&pair), [("unknown", Some(Code::Superseded))]);
    assert_eq!(pair.happened(), []);
}

#[test]
fn stop_passes_the_queue_and_only_the_queries_run_after_it() {
    let (mut pair, job) = opening();
    pair.node.peer.yield_to(job, Interrupters::AnyMotion);
    ask(&mut pair, &["get_status", "close", "open", "stop", "close"]);
    assert_eq!(pair.node.ran, ["open", "stop"]);
    let passed = ("refused", Some(Code::Superseded));
    assert_eq!(told(&pair), [("unknown", Some(Code::Superseded)), passed, passed]);
    for _ in 0..3 {
        let job = latest_job(&pair);
        end(&mut pair, job, JobEnd::Done(state(json!({ "position": 20 }))));
    }
    assert_eq!(pair.node.ran, ["open", "stop", "get_status", "close"]);
    assert_eq!(told(&pair)[3..], [("confirmed", None); 3]);
}

#[test]
fn a_new_position_does_not_pass_a_command_that_is_no_motion() {
    let (mut pair, job) = doing(json!({ "kind": "curtain", "actions": ["calibrate"] }), "open");
    pair.node.peer.yield_to(job, Interrupters::AnyMotion);
    ask(&mut pair, &["calibrate", "close"]);
    assert_eq!(pair.node.ran, ["open"]);
}

#[test]
fn an_interrupted_command_may_still_run_only_while_a_gateway_may_hold_it() {
    for (is_behind_gateway, has_moved) in [(false, false), (true, false), (true, true)] {
        let (mut pair, job) =
            doing(json!({ "kind": "curtain", "behind_gateway": is_behind_gateway }), "open");
        if has_moved {
            move_to(&mut pair, job, 10);
        }
        pair.node.peer.yield_to(job, Interrupters::Stop);
        ask(&mut pair, &["stop"]);
        assert_eq!(may_still_run(&pair.hub.outcomes[0]), is_behind_gateway && !has_moved);
    }
}

//! Slow devices over a network, and the checker given wrong stories about them.

use harmony_home::{Code, Failure};
use harmony_link::{Confirmation, Outcome};
use harmony_proof::{Action, Asked, Checker, Layout, Promise, Role, World, ms};
use harmony_sim::Fault;
use serde_json::json;

use crate::{HUB, LATENCY_MS, home};

const BOARD: usize = 1;
const OTHER_HUB: usize = 2;

/// Its one curtain takes from 2.5 s to 5 s.
fn with_curtain(timeout_ms: u64) -> World {
    let mut layout = Layout { timeout_ms, ..Layout::star(1, 1) };
    layout.roles[BOARD].has_curtains = true;
    layout.roles.push(Role::new("hub2".to_owned(), true, 0));
    let mut world = home(layout);
    world.quirks.travel = ms(5000);
    world
}

#[test]
fn stop_from_either_hub_takes_one_round_trip_whatever_is_queued() {
    for hub in [HUB, OTHER_HUB] {
        let mut world = with_curtain(2000);
        let first = world.command(HUB, 0).unwrap();
        for _ in 0..10 {
            world.ask(HUB, 0, Action::Query);
        }
        world.run_for(ms(500));
        let stop = world.ask(hub, 0, Action::Stop).unwrap();
        world.run_for(ms(3000));
        assert_eq!(world.checker.record(stop).answered_after, Some(ms(2 * LATENCY_MS)));
        assert_eq!(world.checker.record(first).code, Some(Code::Superseded));
        assert_eq!(world.checker.tally.outcomes["confirmed"], 11);
        assert_eq!(world.checker.violations, []);
    }
}

#[test]
fn a_new_position_starts_in_one_trip_and_is_in_progress_at_its_timeout() {
    let mut world = with_curtain(2000);
    world.command(HUB, 0);
    world.run_for(ms(500));
    let second = world.command(HUB, 0).unwrap();
    world.run_for(ms(LATENCY_MS + 1));
    assert_eq!(world.checker.record(second).times_run, 1);
    world.run_for(ms(2000));
    assert!(world.checker.record(second).is_in_progress);
    assert_eq!(world.checker.violations, []);
}

#[test]
fn a_word_from_a_board_that_has_long_been_silent_is_not_in_progress() {
    let mut world = with_curtain(10_000);
    let serial = world.command(HUB, 0).unwrap();
    world.run_for(ms(2000));
    world.inject(BOARD, Fault::Cut);
    world.run_for(ms(9000));
    assert_eq!(world.checker.record(serial).outcome, Some("unknown"));
}

/// Command 1 has been given to a curtain, which has reached 77.
fn judge(story: fn(&mut Checker), outcome: &Outcome) -> Vec<Promise> {
    let mut checker = Checker::new(ms(2000));
    for _ in 0..3 {
        checker.asked(ms(0), Asked { is_curtain: true, ..Asked::default() });
    }
    checker.curtain_is_at(0, 66);
    checker.handed(1);
    checker.did(ms(1), 0, 1);
    checker.curtain_is_at(0, 77);
    story(&mut checker);
    checker.told(ms(2), 1, outcome);
    checker.violations.iter().map(|violation| violation.promise).collect()
}

fn confirmed(position: u64, is_in_progress: bool) -> Outcome {
    let state = serde_json::from_value(json!({ "status": "on", "position": position })).unwrap();
    Outcome::Confirmed(Confirmation { state, is_in_progress, ..Confirmation::default() })
}

#[test]
fn a_curtain_is_confirmed_only_once_there_and_in_progress_only_by_its_own_word() {
    assert_eq!(judge(|checker| checker.arrived(1), &confirmed(1, false)), []);
    assert_eq!(judge(|_| {}, &confirmed(1, false)), [Promise::Truth]);
    assert_eq!(judge(|checker| checker.said_it_was_moving(1), &confirmed(77, true)), []);
    assert_eq!(judge(|checker| checker.said_it_was_moving(1), &confirmed(66, true)), [Promise::Truth]);
    assert_eq!(judge(|_| {}, &confirmed(77, true)), [Promise::Truth]);
}

#[test]
fn interrupted_is_true_only_once_the_driver_has_a_later_command() {
    let failure = Failure::new(Code::Superseded, "");
    let interrupted = Outcome::Unknown { failure: failure.clone(), may_still_run: false };
    assert_eq!(judge(|checker| checker.handed(2), &interrupted), []);
    assert_eq!(judge(|_| {}, &interrupted), [Promise::Truth]);
    assert_eq!(judge(|checker| checker.handed(2), &Outcome::Refused(failure)), [Promise::Truth]);
}

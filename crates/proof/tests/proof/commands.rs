//! Limits and cancellation.

use harmony_home::Code;
use harmony_hub::MOST_OPEN_CALLS;
use harmony_proof::{Design, Detail, Layout, Serial, World, ms};
use harmony_sim::Fault;

use crate::{HUB, ask, home};

const BOARD: usize = 1;

/// The outcome, and how often the command ran, long after.
fn fate(world: &mut World, serial: Serial) -> (Option<&'static str>, u32) {
    world.run_for(ms(60_000));
    assert_eq!(world.checker.violations, []);
    (world.checker.record(serial).outcome, world.checker.record(serial).times_run)
}

#[test]
fn past_the_limit_in_flight_the_answer_is_busy_and_the_rest_go_on() {
    let mut world = home(Layout::star(8, 16));
    let serials: Vec<Serial> =
        (0..=MOST_OPEN_CALLS).filter_map(|index| world.command(HUB, index % 128)).collect();
    world.run_for(ms(2100));
    let extra = world.checker.record(serials[MOST_OPEN_CALLS]);
    assert_eq!((extra.code, extra.answered_after, extra.times_run), (Some(Code::Busy), Some(ms(0)), 0));
    assert_eq!(world.checker.tally.truly_confirmed, MOST_OPEN_CALLS as u64);
    assert_eq!(ask(&mut world, 0).outcome, Some("confirmed"));
}

#[test]
fn a_command_given_before_the_store_is_open_is_answered_at_once() {
    let mut world = World::new(7, Layout::star(1, 1), Design::Link, Detail::Nothing);
    world.quirks.call_delay = ms(60_000);
    world.run_for(ms(1));
    let record = ask(&mut world, 0);
    assert_eq!((record.outcome, record.answered_after), (Some("offline"), Some(ms(0))));
}

#[test]
fn a_command_cancelled_before_it_is_written_never_runs() {
    let mut world = home(Layout::star(1, 1));
    let serial = world.command(HUB, 0).unwrap();
    world.cancel(HUB, serial);
    assert_eq!(fate(&mut world, serial), (Some("refused"), 0));
}

#[test]
fn a_command_cancelled_while_it_waits_at_the_board_never_runs() {
    let mut world = home(Layout::star(1, 1));
    world.inject(BOARD, Fault::Slow(ms(500)));
    let [first, second] = [(); 2].map(|()| world.command(HUB, 0).unwrap());
    world.run_for(ms(100));
    world.cancel(HUB, second);
    assert_eq!(fate(&mut world, second), (Some("refused"), 0));
    assert_eq!(fate(&mut world, first), (Some("confirmed"), 1));
}

#[test]
fn a_command_cancelled_too_late_ends_as_confirmed() {
    let mut world = home(Layout::star(1, 1));
    let serial = world.command(HUB, 0).unwrap();
    world.run_for(ms(1));
    world.cancel(HUB, serial);
    assert_eq!(fate(&mut world, serial), (Some("confirmed"), 1));
}

#[test]
fn a_cancelled_command_is_not_retried() {
    let mut world = home(Layout::star(1, 1));
    world.network.conditions.loss = 1.0;
    let serial = world.command(HUB, 0).unwrap();
    world.run_for(ms(300));
    let retried = world.network.traffic(HUB).syncs;
    world.cancel(HUB, serial);
    world.run_for(ms(500));
    world.network.conditions.loss = 0.0;
    world.run_for(ms(3000));
    // The one push is the cancellation itself.
    assert_eq!(world.network.traffic(HUB).syncs, retried + 1);
    assert_eq!(fate(&mut world, serial), (Some("unknown"), 0));
}

#[test]
fn commands_are_confirmed_by_polling_when_the_hub_is_told_nothing() {
    let mut world = home(Layout::star(1, 1));
    let serial = world.command(HUB, 0).unwrap();
    world.run_for(ms(crate::LATENCY_MS + 1));
    world.network.conditions.drop_notifications = 1.0;
    assert_eq!(fate(&mut world, serial), (Some("confirmed"), 1));
}

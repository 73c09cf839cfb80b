//! What a home writes when nothing happens, and that its rest hides nothing.

use harmony_proof::{Layout, Role, World, ms};
use harmony_sim::Fault;

use crate::{HUB, ask, home};

const BOARD: usize = 1;
const TEN_MINUTES: u64 = 600_000;
/// What a board of release 0.1 writes in that time.
const FIRST_RELEASE_WRITES: u64 = 60;

/// A home that has been used, and then left alone for a minute.
fn resting(layout: Layout) -> World {
    let devices = layout.devices().count();
    let mut world = home(layout);
    (0..devices).for_each(|device| assert_eq!(ask(&mut world, device).outcome, Some("confirmed")));
    world.run_for(ms(60_000));
    world
}

fn writes_in_ten_minutes(world: &mut World, place: usize) -> u64 {
    let before = world.network.traffic(place).puts;
    for _ in 0..TEN_MINUTES / 1000 {
        world.run_for(ms(1000));
        assert!(world.view(HUB, 0).online, "at {:?}", world.now());
    }
    world.network.traffic(place).puts - before
}

#[test]
fn an_idle_board_writes_a_sixth_as_much_and_its_hub_neither_writes_nor_polls() {
    for is_sealed in [false, true] {
        let mut layout = Layout::star(4, 2);
        layout.roles[BOARD].is_sealed = is_sealed;
        let mut world = resting(layout);
        let before = world.network.traffic(HUB);
        assert_eq!(writes_in_ten_minutes(&mut world, BOARD), 8);
        assert_eq!(world.network.traffic(HUB), before);
    }
}

#[test]
fn that_holds_from_the_last_command_on() {
    for wait in [0, 3000, 6000, 8500] {
        let mut world = home(Layout::star(1, 1));
        world.run_for(ms(wait));
        ask(&mut world, 0);
        assert!(writes_in_ten_minutes(&mut world, BOARD) <= FIRST_RELEASE_WRITES / 6, "after {wait} ms");
    }
}

#[test]
fn that_holds_with_two_hubs_and_a_paired_device_that_never_answers() {
    let mut layout = Layout::star(1, 1);
    layout
        .roles
        .extend([Role::new("hub2".to_owned(), true, 0), Role::new("television".to_owned(), false, 0)]);
    let mut world = World::new(7, layout, harmony_proof::Design::Link, Default::default());
    world.inject(3, Fault::Down(ms(10 * TEN_MINUTES)));
    world.run_for(ms(120_000));
    // The hubs go on seeking the television, but not through the board.
    assert!(writes_in_ten_minutes(&mut world, BOARD) <= FIRST_RELEASE_WRITES / 6);
}

#[test]
fn a_change_that_the_hub_missed_keeps_the_board_awake_until_the_hub_has_it() {
    let mut world = resting(Layout::star(1, 1));
    world.network.conditions.drop_notifications = 1.0;
    world.turn_by_hand(0);
    world.run_for(ms(25_000));
    world.network.conditions.drop_notifications = 0.0;
    assert_ne!(world.view(HUB, 0).state, world.true_state(0).as_ref());
    world.run_for(ms(10_000));
    assert_eq!(world.view(HUB, 0).state, world.true_state(0).as_ref());
}

#[test]
fn one_lost_hello_does_not_take_a_resting_board_offline() {
    let mut world = resting(Layout::star(1, 1));
    let syncs = world.network.traffic(BOARD).syncs;
    world.network.conditions.drop_notifications = 1.0;
    while world.network.traffic(BOARD).syncs == syncs {
        world.run_for(ms(500));
    }
    world.run_for(ms(500));
    world.network.conditions.drop_notifications = 0.0;
    writes_in_ten_minutes(&mut world, BOARD);
}

#[test]
fn a_resting_board_that_dies_is_offline_within_ninety_seconds_or_by_a_missed_command() {
    let mut world = resting(Layout::star(2, 1));
    (1..=2).for_each(|board| world.inject(board, Fault::Down(ms(TEN_MINUTES))));
    assert_eq!(ask(&mut world, 0).outcome, Some("unknown"));
    assert!(!world.view(HUB, 0).online);
    world.run_for(ms(88_000));
    assert!(!world.view(HUB, 1).online);
}

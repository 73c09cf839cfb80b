//! What the hub says about boards and devices without being given a command.

use harmony_link::Change;
use harmony_proof::{Layout, Mishap, World, ms};
use harmony_sim::Fault;

use crate::{HUB, LATENCY_MS, ask, home};

const BOARD: usize = 1;
const ONE_TRIP_MS: u64 = LATENCY_MS + 5;

fn one_board() -> World {
    home(Layout::star(1, 1))
}

fn sees_the_truth(world: &World) -> bool {
    world.view(HUB, 0).state == world.true_state(0).as_ref()
}

#[test]
fn a_board_that_the_device_manager_drops_is_offline_at_once() {
    let mut world = one_board();
    assert!(world.view(HUB, 0).online);
    world.inject(BOARD, Fault::Leave);
    world.run_for(ms(1));
    assert!(!world.view(HUB, 0).online);
    let record = ask(&mut world, 0);
    assert_eq!((record.outcome, record.answered_after), (Some("offline"), Some(ms(0))));
}

#[test]
fn an_app_that_stops_answering_goes_offline_by_silence_or_by_a_missed_command() {
    let mut world = home(Layout::star(2, 1));
    (1..=2).for_each(|board| world.inject(board, Fault::Down(ms(100_000))));
    assert_eq!(ask(&mut world, 0).outcome, Some("unknown"));
    assert_eq!((world.view(HUB, 0).online, world.view(HUB, 1).online), (false, true));
    world.run_for(ms(35_000));
    assert!(!world.view(HUB, 1).online);
}

#[test]
fn the_first_command_after_a_board_returns_works() {
    let absences: [fn(u64) -> Fault; 6] = [
        |_| Fault::Cut,
        |_| Fault::Mute,
        |_| Fault::Deaf,
        |_| Fault::Leave,
        |away| Fault::Down(ms(away)),
        |away| Fault::Suspend(ms(away)),
    ];
    for (absence, away) in
        absences.iter().flat_map(|it| [3000, 45_000, 1_000_000].map(|away| (it(away), away)))
    {
        let mut world = one_board();
        let back_at = world.now() + ms(away);
        world.inject(BOARD, absence);
        assert_ne!(ask(&mut world, 0).outcome, Some("confirmed"));
        world.run_until(back_at);
        world.inject(BOARD, Fault::Heal);
        world.run_for(ms(if matches!(absence, Fault::Down(_)) { ONE_TRIP_MS } else { 1 }));
        assert_eq!(ask(&mut world, 0).outcome, Some("confirmed"), "after {absence:?} for {away} ms");
        assert!(world.view(HUB, 0).online);
    }
}

#[test]
fn the_first_command_after_a_restart_or_a_new_id_works() {
    let mishaps = [Fault::Reboot.into(), Fault::Reinstall.into(), Fault::Rotate.into(), Mishap::Wipe];
    for (place, mishap) in [HUB, BOARD].into_iter().flat_map(|place| mishaps.map(|it| (place, it))) {
        for wait in [ONE_TRIP_MS, 100] {
            let mut world = one_board();
            assert_eq!(ask(&mut world, 0).outcome, Some("confirmed"));
            world.inject(place, mishap);
            // A wiped board looks like its old install until its first row has arrived.
            world.run_for(ms(wait + if mishap == Mishap::Wipe { 3 * LATENCY_MS } else { 0 }));
            assert_eq!(
                ask(&mut world, 0).outcome,
                Some("confirmed"),
                "{wait} ms after {mishap:?} at {place}"
            );
        }
    }
}

#[test]
fn a_command_that_the_earlier_boot_may_have_seen_is_unknown_and_is_not_reissued() {
    let mut world = one_board();
    world.inject(BOARD, Fault::Reboot);
    let record = ask(&mut world, 0);
    assert_eq!((record.outcome, record.times_run), (Some("unknown"), 0));
}

#[test]
fn a_listing_that_fails_is_made_again() {
    let mut world = one_board();
    world.quirks.call_failure = 1.0;
    world.inject(BOARD, Fault::Rotate);
    world.run_for(ms(100));
    world.quirks.call_failure = 0.0;
    world.run_for(ms(1200));
    let (hub, now) = world.hub(HUB).unwrap();
    assert_eq!(hub.boards(now)[0].network_id.as_deref(), Some(world.network.network_id(BOARD)));
    assert!(world.view(HUB, 0).online);
}

#[test]
fn state_carries_its_age() {
    let mut world = one_board();
    for wait in [500, 25_000] {
        world.turn_by_hand(0);
        world.run_for(ms(wait));
        let age = world.view(HUB, 0).age_ms.unwrap();
        assert!(age.abs_diff(wait) <= 2 * LATENCY_MS, "{age} ms after {wait} ms");
    }
}

#[test]
fn a_change_at_the_device_reaches_the_hub_in_one_trip() {
    let mut world = one_board();
    // The first change has the hub ask where the board's events start.
    world.turn_by_hand(0);
    world.run_for(ms(100));
    world.changes = Some(Vec::new());
    world.turn_by_hand(0);
    world.run_for(ms(LATENCY_MS - 1));
    assert!(!sees_the_truth(&world));
    world.run_for(ms(2));
    assert!(sees_the_truth(&world));
    assert_eq!(world.changes, Some(vec![Change::Device("board1.0".into()), Change::Happened]));
}

#[test]
fn a_change_whose_notification_is_dropped_arrives_with_the_next_heartbeat() {
    let mut world = one_board();
    world.network.conditions.drop_notifications = 1.0;
    world.turn_by_hand(0);
    world.run_for(ms(100));
    world.network.conditions.drop_notifications = 0.0;
    assert!(!sees_the_truth(&world));
    world.run_for(ms(10_000));
    assert!(sees_the_truth(&world));
}

#[test]
fn a_driver_that_answers_long_after_the_deadline_still_updates_the_state() {
    let mut world = one_board();
    world.inject(BOARD, Fault::Slow(ms(20_000)));
    assert_eq!(ask(&mut world, 0).outcome, Some("unknown"));
    assert!(!sees_the_truth(&world));
    world.run_for(ms(20_000));
    assert!(sees_the_truth(&world));
}

#[test]
fn an_unplugged_device_is_offline_while_its_board_is_not() {
    let mut world = home(Layout::star(1, 2));
    world.plug(0, false);
    world.run_for(ms(100));
    assert_eq!((world.view(HUB, 0).online, world.view(HUB, 1).online), (false, true));
    assert_eq!(ask(&mut world, 0).outcome, Some("offline"));
}

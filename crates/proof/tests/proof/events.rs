//! Events over a network, what they cost, and their checker given wrong stories.

use harmony_link::What;
use harmony_proof::{EventChecker, Layout, Occurrence, Promise, Witness, World, ms};
use harmony_sim::Fault;

use crate::{HUB, LATENCY_MS, ask, home};

const BOARD: usize = 1;

fn with_button() -> World {
    let mut layout = Layout::star(1, 2);
    layout.roles[BOARD].has_button = true;
    home(layout)
}

fn press(world: &mut World) {
    world.press(0);
    world.run_for(ms(1000));
}

/// The names of the presses, with "gap" for each gap.
fn happened(world: &mut World) -> Vec<String> {
    world.check_nothing_hidden();
    assert_eq!(world.checker.violations, []);
    let (hub, _) = world.hub(HUB).unwrap();
    let name = |what: &What| match what {
        What::Event { name, .. } => name.clone(),
        What::State { .. } => "state".to_owned(),
        What::Gap { .. } => "gap".to_owned(),
    };
    hub.happenings_after(0).map(|happening| name(&happening.what)).collect()
}

#[test]
fn presses_during_a_cut_all_come_afterwards() {
    let mut world = with_button();
    world.inject(BOARD, Fault::Cut);
    for _ in 0..20 {
        press(&mut world);
    }
    world.inject(BOARD, Fault::Heal);
    world.run_for(ms(1000));
    assert_eq!(happened(&mut world), (0..20).map(|number| format!("press{number}")).collect::<Vec<_>>());
}

#[test]
fn a_board_that_restarts_with_unsent_presses_leaves_a_gap() {
    for restart in [Fault::Reboot, Fault::Reinstall] {
        let mut world = with_button();
        press(&mut world);
        // The write never reaches the store.
        world.quirks.call_delay = ms(1_000_000_000);
        press(&mut world);
        world.inject(BOARD, restart);
        world.quirks.call_delay = ms(0);
        world.run_for(ms(1000));
        press(&mut world);
        assert_eq!(happened(&mut world), ["press0", "gap", "press2"], "{restart:?}");
    }
}

#[test]
fn a_restarted_hub_hears_no_old_press_even_if_rows_are_replayed() {
    let mut world = with_button();
    press(&mut world);
    world.press(0);
    // The hub has passed it on, and its acknowledgement has not left.
    world.run_for(ms(LATENCY_MS));
    world.inject(HUB, Fault::Reboot);
    world.run_for(ms(100));
    world.inject(HUB, Fault::Replay);
    press(&mut world);
    assert_eq!(happened(&mut world), ["gap", "press2"]);
}

#[test]
fn a_command_and_its_change_cost_one_push_each_way() {
    let mut world = with_button();
    let before = [HUB, BOARD].map(|place| world.network.traffic(place).syncs);
    for _ in 0..50 {
        ask(&mut world, 0);
        world.run_for(ms(100));
    }
    assert_eq!([HUB, BOARD].map(|place| world.network.traffic(place).syncs), before.map(|syncs| syncs + 50));
    assert_eq!(happened(&mut world), ["state"; 50]);
}

#[test]
fn a_chatty_device_does_not_slow_its_neighbours_commands() {
    for latency in [LATENCY_MS, 150] {
        let mut world = with_button();
        world.network.conditions.latency = ms(latency);
        let mut serials = Vec::new();
        for tick in 0..4000 {
            world.turn_by_hand(0);
            if tick % 401 == 400 {
                serials.extend(world.command(HUB, 1));
            }
            world.run_for(ms(1));
        }
        world.run_for(ms(3000));
        let waits: Vec<_> = serials.iter().map(|it| world.checker.record(*it).answered_after).collect();
        assert!(waits.iter().all(|wait| *wait == Some(ms(2 * latency))), "{waits:?}");
        happened(&mut world);
        assert_eq!(world.hub(HUB).unwrap().0.last_happening(), 4000 + serials.len() as u64);
        for place in [HUB, BOARD] {
            assert!(world.network.traffic(place).most_unfinished <= 28);
        }
    }
}

enum Told {
    Press(usize),
    Gap(Option<u64>),
}

/// Press 0 came before the hub started, and presses 1 to 4 after.
fn judge(story: &[Told]) -> Option<Promise> {
    let witness = Witness { run: 1, install: 1 };
    let mut checker = EventChecker::default();
    for number in 0..5 {
        checker.occurred(BOARD, witness, Occurrence::Pressed(0, number));
        if number == 0 {
            checker.hub_started(2);
        }
    }
    for told in story {
        match told {
            Told::Gap(lost) => checker.gap(2, BOARD, *lost),
            Told::Press(number) => {
                if let Err((promise, _)) = checker.passed_on(2, BOARD, Occurrence::Pressed(0, *number)) {
                    return Some(promise);
                }
            }
        }
    }
    checker.check_nothing_hidden(2, BOARD, 1).err().map(|(promise, _)| promise)
}

#[test]
fn each_kind_of_wrong_story_is_caught() {
    use Told::{Gap, Press};
    assert_eq!(judge(&[Press(1), Press(2), Press(3), Press(4)]), None);
    assert_eq!(judge(&[Press(1), Gap(Some(2)), Press(4)]), None);
    assert_eq!(judge(&[Press(1), Gap(None)]), None);
    assert_eq!(judge(&[Press(9)]), Some(Promise::Truth));
    assert_eq!(judge(&[Press(0)]), Some(Promise::EventsOnce));
    assert_eq!(judge(&[Press(1), Press(1)]), Some(Promise::EventsOnce));
    assert_eq!(judge(&[Gap(None), Press(2), Press(1)]), Some(Promise::EventsInOrder));
    assert_eq!(judge(&[Press(1), Press(3)]), Some(Promise::NoHiddenLoss));
    assert_eq!(judge(&[Press(1), Press(2)]), Some(Promise::NoHiddenLoss));
    assert_eq!(judge(&[Press(1), Gap(Some(1)), Press(4)]), Some(Promise::NoHiddenLoss));
}

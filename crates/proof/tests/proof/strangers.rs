//! Boards that clash, and rows that make no sense.

use harmony_home::Code;
use harmony_link::{BoardView, Push};
use harmony_proof::{Layout, World, ms};
use harmony_sim::Fault;

use crate::{HUB, ask, home};

fn boards(world: &World) -> Vec<BoardView> {
    let (hub, now) = world.hub(HUB).unwrap();
    hub.boards(now)
}

#[test]
fn two_boards_with_one_id_are_both_listed_reported_and_usable() {
    let mut layout = Layout::star(2, 1);
    layout.roles[2].name = "board1".to_owned();
    let mut world = home(layout);
    let listed = boards(&world);
    assert_eq!(listed.len(), 2);
    assert!(
        listed.iter().all(|board| board.online && board.conflicts[0].contains("same board id")),
        "{listed:?}"
    );
    (0..2).for_each(|device| assert_eq!(ask(&mut world, device).outcome, Some("confirmed")));
}

#[test]
fn a_device_that_two_boards_announce_takes_no_command_until_one_goes() {
    let mut layout = Layout::star(2, 2);
    layout.roles[2].devices[0] = "board1.0".to_owned();
    let mut world = home(layout);
    assert!(boards(&world).iter().all(|board| board.conflicts[0].contains("the device board1.0")));
    assert!(world.view(HUB, 0).is_disputed);
    assert_eq!(ask(&mut world, 0).code, Some(Code::AmbiguousDevice));
    assert_eq!(ask(&mut world, 3).outcome, Some("confirmed"));

    world.inject(2, Fault::Leave);
    world.run_for(ms(1));
    assert_eq!(ask(&mut world, 0).outcome, Some("confirmed"));
}

#[test]
fn a_reinstalled_board_replaces_itself_and_is_no_clash() {
    let mut world = home(Layout::star(1, 1));
    world.inject(1, Fault::Reinstall);
    world.run_for(ms(1000));
    let listed = boards(&world);
    assert!(matches!(&listed[..], [board] if board.online && board.conflicts.is_empty()), "{listed:?}");
}

#[test]
fn bad_rows_do_not_stop_the_good_one_that_travels_with_them() {
    let mut world = home(Layout::star(1, 1));
    let stranger = "00000000000000aa";
    for (key, value) in [
        (format!("hello_{stranger}"), "{"),
        (format!("board_{stranger}"), r#"{"v":2,"from":"elsewhere"}"#),
        (format!("status_{stranger}_lamp"), "null"),
        ("cmd_1700000000000".to_owned(), "on"),
    ] {
        world.network.store(1).put(&key, value.into()).unwrap();
    }
    world.turn_by_hand(0);
    world.run_for(ms(20));
    assert!(world.network.store(HUB).get(&format!("hello_{stranger}")).is_some());
    assert_eq!(world.view(HUB, 0).state, world.true_state(0).as_ref());
    assert_eq!(boards(&world).len(), 1);
}

#[test]
fn a_device_of_an_unknown_kind_does_not_hide_the_rest_of_its_board() {
    let mut world = home(Layout::star(1, 2));
    let announcement = world.network.store(1).scan("board_").unwrap().remove(0);
    let mut row: serde_json::Value = serde_json::from_str(&announcement.value).unwrap();
    row["from"]["rev"] = 1000.into();
    row["body"]["devices"][0]["kind"] = "teleporter".into();
    world.network.store(1).put(&announcement.key, row.to_string().into()).unwrap();
    world.network.sync(world.now(), 1, &Push { network_ids: Vec::new(), key_prefix: None }).unwrap();
    world.run_for(ms(20));
    assert_eq!(boards(&world)[0].devices, ["board1.1"]);
    assert_eq!(ask(&mut world, 1).outcome, Some("confirmed"));
}

#[test]
fn a_hub_that_starts_on_a_damaged_store_has_the_rows_written_again() {
    let mut world = home(Layout::star(2, 2));
    world.inject(HUB, Fault::Corrupt);
    world.inject(HUB, Fault::Reboot);
    world.run_for(ms(3000));
    world.check_recovery();
    assert_eq!(world.checker.violations, []);
}

//! Changes and presses, from a board's driver to the hub's happenings.

use std::sync::Arc;

use harmony_home::State;
use harmony_link::{HostError, MOST_HAPPENINGS, Report, What};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{
    ByHand,
    pair::{Pair, altered, body, dim, find, state, to_device},
    releases::with_first_release_board,
    seeded, started, stored,
};

const STORE_LIMIT: usize = 4 << 20;

/// The hub has learnt where the board's events start.
fn following() -> Pair {
    let button = json!({ "id": "button", "kind": "button", "events": ["press", "release"] });
    let mut pair = Pair::meeting(ByHand::node().with(button), |_| {});
    pair.ask(to_device("lamp", json!({ "action": "get_status" })));
    pair
}

fn emit(pair: &mut Pair, name: &str) {
    pair.node.peer.report_event(pair.now, "button", name).expect("the button has that event");
}

fn report(pair: &mut Pair, fields: Value) {
    pair.node.peer.report(pair.now, "lamp", Report::Fresh(state(fields))).expect("it suits the lamp");
}

/// Long enough for the hub to ask for what it lacks, several times over.
fn settle(pair: &mut Pair) {
    for _ in 0..12 {
        pair.talk();
        pair.now += 120;
    }
}

fn event(name: &str) -> What {
    What::Event { device_id: "button".into(), name: name.to_owned() }
}

fn change(fields: Value) -> What {
    What::State { device_id: "lamp".into(), changed: state(fields) }
}

fn gap(lost: Option<u64>) -> What {
    What::Gap { board_id: "porch".to_owned(), lost }
}

#[test]
fn each_change_and_each_press_is_one_happening_though_they_share_a_row() {
    let mut pair = following();
    emit(&mut pair, "press");
    for brightness in [json!(40), json!(40.0), json!(0), json!(40), json!(50)] {
        report(&mut pair, json!({ "brightness": brightness }));
    }
    emit(&mut pair, "release");
    let rows = pair.node_turn(&[]);
    pair.hub_turn(&[rows.clone(), rows].concat());
    let on = change(json!({ "status": "on", "brightness": 40 }));
    let off = change(json!({ "status": "off", "brightness": 0 }));
    let brighter = change(json!({ "brightness": 50 }));
    assert_eq!(pair.happened(), [event("press"), on.clone(), off, on, brighter, event("release")]);
}

#[test]
fn a_drivers_gap_is_passed_on_in_its_place() {
    let mut pair = following();
    emit(&mut pair, "press");
    pair.node.peer.report_gap(pair.now);
    emit(&mut pair, "release");
    settle(&mut pair);
    assert_eq!(pair.happened(), [event("press"), gap(None), event("release")]);
}

#[test]
fn an_event_that_the_device_does_not_have_is_refused() {
    let refusal = following().node.peer.report_event(0, "button", "shake");
    assert!(matches!(refusal, Err(HostError::NoSuchEvent { .. })));
}

#[test]
fn a_commands_change_rides_on_its_verdict_and_is_acknowledged_by_the_next_command() {
    let mut pair = following();
    pair.written.clear();
    pair.ask(dim(40));
    settle(&mut pair);
    assert_eq!(pair.happened(), [change(json!({ "status": "on", "brightness": 40 }))]);
    assert_eq!(pair.written.len(), 3, "{:?}", pair.written);
    pair.submit(dim(50));
    assert_eq!(body(find(&pair.answer(), "confirm_").unwrap())["events"]["dropped"], 1);
}

#[test]
fn a_press_whose_row_is_lost_is_sent_again_and_dated_when_it_happened() {
    let mut pair = following();
    let pressed_at = pair.now;
    emit(&mut pair, "press");
    pair.node_turn(&[]);
    settle(&mut pair);
    assert_eq!(pair.happened(), [event("press")]);
    let at = pair.hub.peer.hub().unwrap().happenings_after(0).next().unwrap().at;
    assert!(at.abs_diff(pressed_at) <= 5, "{at} for {pressed_at}");
    assert_eq!(pair.written.iter().filter(|row| row.key.starts_with("events_")).count(), 2);
}

#[test]
fn what_overflows_the_boards_ring_is_counted_and_the_hubs_ring_shows_its_own_loss() {
    let mut pair = following();
    for _ in 0..4096 + 7 {
        emit(&mut pair, "press");
    }
    let rows = pair.node_turn(&[]);
    pair.hub_turn(&rows);
    assert_eq!(pair.happened()[..2], [gap(Some(7)), event("press")]);
    settle(&mut pair);
    let hub = pair.hub.peer.hub().unwrap();
    assert_eq!(hub.last_happening(), 4097);
    assert_eq!(hub.happenings_after(0).next().unwrap().number, 4098 - MOST_HAPPENINGS as u64);
}

#[test]
fn an_unreadable_event_is_a_gap_of_one() {
    let mut pair = following();
    for name in ["press", "press", "release"] {
        emit(&mut pair, name);
    }
    let rows = altered(&pair.node_turn(&[]), "events_", |page| page["list"][1] = json!({ "picture": [] }));
    pair.hub_turn(&rows);
    assert_eq!(pair.happened(), [event("press"), gap(Some(1)), event("release")]);
}

#[test]
fn rows_alone_tell_a_new_hub_of_no_press() {
    let mut pair = following();
    emit(&mut pair, "press");
    pair.talk();
    // They were addressed to the earlier boot.
    let rows = altered(&pair.written, "confirm_", |row| row["hub_boot"] = "0000000000000009".into());
    let mut hub = started(ByHand::hub());
    for row in rows.iter().chain(&rows).filter(|row| !row.key.starts_with("cmd_")) {
        hub.exchange(5, std::slice::from_ref(row));
    }
    assert_eq!(hub.peer.hub().unwrap().last_happening(), 0);
}

#[test]
fn a_device_that_is_described_anew_has_changed_only_if_its_state_has() {
    let mut pair = following();
    let lamp = pair.hub.peer.hub().unwrap().catalog().get("lamp").map(Arc::clone).unwrap();
    for brightness in [0, 30] {
        pair.node.peer.host(pair.now, lamp.clone(), None).unwrap();
        report(&mut pair, json!({ "brightness": brightness }));
        pair.talk();
    }
    assert_eq!(pair.happened(), [change(json!({ "status": "on", "brightness": 30 }))]);
}

#[test]
fn an_old_boards_changes_come_from_its_statuses() {
    let mut pair = with_first_release_board();
    pair.hub_turn(&stored("status_"));
    pair.hub_turn(&stored("status_"));
    assert_eq!(pair.happened(), [change(json!({ "status": "on", "brightness": 40 }))]);
}

#[test]
fn no_row_outgrows_the_store_however_large_the_states() {
    let fields = || (0..128).map(|index| format!("line{index}"));
    let properties: State =
        fields().map(|name| (name, json!({ "type": "text", "max_length": 256 }))).collect();
    let sign = json!({ "id": "sign", "kind": "custom", "properties": properties });
    let mut pair = Pair::meeting(ByHand::node().with(sign), |_| {});
    pair.ask(to_device("sign", json!({ "action": "get_status" })));
    for letter in ["𠀀", "𠀁"].repeat(6) {
        let full: State = fields().map(|name| (name, letter.repeat(256).into())).collect();
        pair.node.peer.report(pair.now, "sign", Report::Fresh(full)).unwrap();
    }
    for _ in 0..40 {
        pair.submit(to_device("sign", json!({ "action": "get_status" })));
    }
    // One job starts in each turn of the node, so they all end before it writes.
    let commands = pair.hub_turn(&[]);
    let answer = pair.node_turn(&commands);
    pair.hub_turn(&answer);
    settle(&mut pair);
    assert_eq!(pair.hub.outcomes.iter().filter(|outcome| outcome.name() == "confirmed").count(), 40);
    assert!(pair.written.iter().all(|row| row.value.len() < STORE_LIMIT));
    assert!(pair.written.iter().any(|row| row.value.contains(r#""more":true"#)));
    // Seven such changes fill the board's ring.
    assert_eq!(pair.happened()[0], gap(Some(5)));
    assert_eq!(pair.happened().len(), 8);
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn no_number_in_a_page_makes_the_hub_panic_or_pass_on_more_than_it_holds(
        field in prop::sample::select(&["after", "last", "dropped"][..]),
        number in prop_oneof![0..5_u64, any::<u64>(), Just(u64::MAX)],
    ) {
        let mut pair = following();
        emit(&mut pair, "press");
        let rows = altered(&pair.node_turn(&[]), "events_", |page| page[field] = number.into());
        pair.hub_turn(&rows);
        settle(&mut pair);
        prop_assert_eq!(pair.happened(), [event("press")]);
    }
}

//! Sealed rows, join codes, and who is shut out.

use harmony_link::{BoardView, JoinCode, JoinStatus, Keyring, Outcome, Row};
use proptest::prelude::*;

use crate::{
    by_hand::{ByHand, read_rows},
    pair::{Pair, dim, find, may_still_run},
    seeded, started,
};

/// The conversation of `conversation()`, sealed with `code()`.
const STORED: &str = include_str!("../../../../tests/stored/sealed-v2/rows.txt");
const BOARDS: &str = include_str!("../../../../tests/stored/sealed-v2/boards.json");
const NO_BOARDS: &str = "{ boards: [] }";

fn keyring() -> Keyring {
    serde_json::from_str(BOARDS).unwrap()
}

fn code() -> JoinCode {
    keyring().boards["porch"].code.clone().unwrap()
}

fn meet(hub: ByHand, node: ByHand) -> Pair {
    let mut pair = Pair { hub, node, now: 0, written: Vec::new() };
    // A hub that has not started takes no rows, and here there is no store to find them in later.
    let greeting = pair.hub_turn(&[]);
    pair.talk();
    let answer = pair.node_turn(&greeting);
    pair.hub_turn(&answer);
    pair.talk();
    pair
}

fn joined() -> Pair {
    meet(ByHand::hub_of(NO_BOARDS, keyring()), ByHand::node_as("porch", Some(code())))
}

fn conversation() -> Vec<Row> {
    let mut pair = joined();
    assert_eq!(pair.ask(dim(40)).name(), "confirmed");
    pair.written
}

fn board(pair: &Pair, id: &str) -> Option<BoardView> {
    let boards = pair.hub.peer.hub().unwrap().boards(pair.now);
    boards.into_iter().find(|board| board.board_id.as_deref() == Some(id))
}

/// Lets a refusal's grace pass.
fn wait(pair: &mut Pair) {
    pair.talk();
    pair.now += 1100;
    pair.talk();
}

#[test]
fn a_joined_board_shows_nothing_but_its_greeting() {
    let written = conversation();
    for row in &written {
        assert!(row.is_sealed() || row.key.starts_with("hello_"), "{row:?}");
        assert!(
            ["lamp", "holdings", "brightness"].iter().all(|it| !format!("{row:?}").contains(it)),
            "{row:?}"
        );
    }
    let pair = joined();
    assert_eq!(pair.node.peer.join_status(), Some(JoinStatus::Joined));
    assert!(board(&pair, "porch").is_some_and(|it| it.online && it.ready && it.sealed == Some(true)));
}

#[test]
fn the_stored_conversation_still_runs_and_confirms_its_command() {
    let stored = read_rows(STORED);
    let keys = |rows: &[Row]| rows.iter().map(|row| row.key.clone()).collect::<Vec<_>>();
    assert_eq!(keys(&conversation()), keys(&stored));
    let mut pair = joined();
    pair.submit(dim(40));
    pair.hub_turn(&[]);
    pair.node_turn(&stored);
    pair.hub_turn(&stored);
    assert_eq!((&pair.node.ran[..], pair.hub.outcomes[0].name()), (&["on 40".to_owned()][..], "confirmed"));
}

#[test]
fn a_recording_does_not_make_a_board_online() {
    let of_the_board: Vec<Row> =
        read_rows(STORED).into_iter().filter(|row| row.addressee().is_none()).collect();
    let mut hub = started(ByHand::hub_of(NO_BOARDS, keyring()));
    hub.exchange(5, &of_the_board);
    let view = hub.peer.hub().unwrap().device(5, "lamp");
    assert!(view.state.is_some() && !view.online);
}

#[test]
fn a_wrong_code_and_another_boards_code_are_refused_on_both_sides() {
    let mut of_two = keyring();
    let sheds = of_two.add("shed");
    for code in [JoinCode::random(), sheds] {
        let mut pair = meet(ByHand::hub_of(NO_BOARDS, of_two.clone()), ByHand::node_as("porch", Some(code)));
        wait(&mut pair);
        assert_eq!(pair.node.peer.join_status(), Some(JoinStatus::Refused));
        assert!(board(&pair, "porch").unwrap().trouble.unwrap().contains("join code is wrong"));
        assert_eq!(pair.ask(dim(40)).name(), "offline");
    }
}

#[test]
fn a_board_that_starts_before_its_hub_has_the_code_joins_unrefused() {
    let mut pair = meet(ByHand::hub(), ByHand::node_as("porch", Some(code())));
    pair.hub.peer.set_keyring(pair.now, keyring());
    wait(&mut pair);
    assert_eq!(pair.node.peer.join_status(), Some(JoinStatus::Joined));
    assert!(pair.written.iter().all(|row| !row.value.contains("refuses")));
    assert_eq!(pair.ask(dim(40)).name(), "confirmed");
}

#[test]
fn a_removed_board_is_shut_out_at_once_sealed_or_not() {
    const HOME: &str = "{ boards: [{ id: 'porch', devices: [{ id: 'lamp', kind: 'light' }] }] }";
    for (keyring, code) in [(keyring(), Some(code())), (Keyring::default(), None)] {
        let mut pair = meet(ByHand::hub_of(HOME, keyring), ByHand::node_as("porch", code.clone()));
        pair.submit(dim(40));
        let answer = pair.answer();
        let mut keyring = pair.hub.peer.hub().unwrap().keyring().0.clone();
        keyring.remove("porch");
        pair.hub.peer.set_keyring(pair.now, keyring);
        pair.hub_turn(&answer);
        assert!(may_still_run(&pair.hub.outcomes.pop().unwrap()));

        let everything = pair.written.clone();
        pair.hub_turn(&everything);
        wait(&mut pair);
        assert!(
            board(&pair, "porch").is_none() && pair.hub.peer.hub().unwrap().catalog().devices().is_empty()
        );
        assert_eq!((pair.ask(dim(50)).name(), pair.node.ran.len()), ("offline", 1));
    }
}

#[test]
fn an_unsealed_board_works_until_it_has_joined_or_sealing_is_required() {
    let mut invited = Keyring::default();
    invited.add("porch");
    let mut pair = meet(ByHand::hub_of(NO_BOARDS, invited.clone()), ByHand::node());
    assert_eq!(board(&pair, "porch").unwrap().sealed, Some(false));
    assert_eq!(pair.ask(dim(40)).name(), "confirmed");

    let strict = "{ link: { require_sealed: true }, boards: [] }";
    for (home, keyring, reason) in
        [(NO_BOARDS, keyring(), "has joined"), (strict, invited, "requires sealing")]
    {
        let mut pair = meet(ByHand::hub_of(home, keyring), ByHand::node());
        wait(&mut pair);
        assert!(board(&pair, "porch").unwrap().trouble.unwrap().contains(reason));
        assert!(matches!(pair.ask(dim(40)), Outcome::Offline(_)));
    }
}

#[test]
fn a_board_is_not_believed_about_a_device_that_is_anothers() {
    let written = "{ boards: [{ id: 'porch', devices: [{ id: 'lamp', kind: 'light' }] }] }";
    // The stored keyring has the lamp as announced by the porch.
    for (home, mut keyring) in [(written, Keyring::default()), (NO_BOARDS, keyring())] {
        let code = keyring.add("shed");
        let mut pair = meet(ByHand::hub_of(home, keyring), ByHand::node_as("shed", Some(code)));
        pair.node
            .peer
            .report(pair.now, "lamp", Some(crate::pair::state(serde_json::json!({ "status": "on" }))))
            .unwrap();
        pair.talk();
        assert_eq!((pair.ask(dim(40)).name(), pair.happened()), ("offline", vec![]));
        assert!(board(&pair, "shed").unwrap().conflicts[0].contains("another board's"));
    }
}

#[test]
fn a_board_does_not_rest_for_a_hub_that_never_lets_it() {
    let mut pair = Pair::new();
    let hellos =
        (1..=60).filter(|beat| find(&pair.node.exchange(10_000 * beat + 5, &[]), "hello_").is_some());
    assert_eq!(hellos.count(), 60);
}

#[test]
fn a_code_is_read_as_people_paste_it_and_is_never_printed() {
    let text = code().expose();
    for pasted in [format!(" {text}\r\n"), format!("\u{feff}{text}"), text.to_uppercase()] {
        assert_eq!(pasted.parse::<JoinCode>().unwrap(), code());
    }
    for spoiled in [&text[1..], &text[..text.len() - 1], &format!("{text}0"), ""] {
        assert!(spoiled.parse::<JoinCode>().is_err(), "{spoiled}");
    }
    assert!(!format!("{:?} {:?}", keyring(), joined().node.peer).contains(&text[5..20]));
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_command_with_any_byte_changed_runs_nothing_and_spoils_nothing(at in any::<prop::sample::Index>(), flip in 1..128u8, in_key: bool) {
        let mut pair = joined();
        pair.submit(dim(40));
        let whole = find(&pair.hub_turn(&[]), "cmd_").unwrap().clone();
        let mut spoiled = whole.clone();
        let part = if in_key { &mut spoiled.key } else { &mut spoiled.value };
        let mut bytes = part.as_bytes().to_vec();
        *at.get_mut(&mut bytes) ^= flip;
        *part = String::from_utf8(bytes).unwrap().into();
        pair.node_turn(&[spoiled]);
        prop_assert!(pair.node.ran.is_empty());
        pair.node_turn(&[whole]);
        prop_assert_eq!(pair.node.ran.len(), 1);
    }
}

//! Each target takes any bytes, and panics only if the code under it is wrong.

#[path = "../../link/tests/rows/by_hand.rs"]
mod by_hand;
mod sentences;

use std::sync::LazyLock;

use by_hand::{ByHand, read_rows};
use harmony_drivers::zigbee;
use harmony_home::{Catalog, Home, State};
use harmony_link::{JoinCode, Keyring};
use serde_json::Value;

pub type Target = fn(&[u8]);

/// By the name of their folder in `seeds/`.
pub const TARGETS: [(&str, Target); 7] = [
    ("message", message),
    ("rows", rows),
    ("broker", broker),
    ("words", words),
    ("home_file", home_file),
    ("zigbee", zigbee),
    ("sentences", sentences::sentences),
];

static HOUSEHOLD: LazyLock<Catalog> = LazyLock::new(|| {
    let home = Home::parse("household", include_bytes!("../../../tests/cases/household.json5"))
        .expect("it is a home");
    Catalog::new(home.devices().cloned().collect(), &home.rooms)
});

/// Whatever is wrong with a message, the objection is one line of JSON-RPC.
fn message(bytes: &[u8]) {
    if let Some(objection) = harmony_server::objection_to(bytes) {
        let reply: Value = serde_json::from_str(&objection).expect("an objection is JSON");
        assert!(reply["error"]["code"].is_i64() && !objection.contains('\n'));
    }
}

/// No rows make a peer panic or spin, or leave a command without exactly one outcome.
fn rows(bytes: &[u8]) {
    feed_rows(ByHand::hub(), ByHand::node(), bytes);
    let keyring: Keyring = serde_json::from_str(include_str!("../../../tests/stored/sealed-v2/boards.json"))
        .expect("it is a keyring");
    let node = ByHand::node_as("porch", keyring.boards["porch"].code.clone());
    feed_rows(ByHand::hub_of("{ boards: [] }", keyring), node, bytes);
}

/// Whatever a broker sends, only sealed rows and greetings come of it. A join code that is read can be written again.
fn broker(bytes: &[u8]) {
    let mut text = String::new();
    for row in harmony_platforms::rows_in_message(bytes) {
        assert!(
            row.is_sealed() || (row.key.starts_with("hello_") && row.for_strangers().as_ref() == Some(&row))
        );
        text += &format!("{} {}\n", row.key, row.value);
    }
    rows(text.as_bytes());
    if let Ok(code) = String::from_utf8_lossy(bytes).parse::<JoinCode>() {
        assert_eq!(code.expose().parse().ok(), Some(code));
    }
}

fn feed_rows(mut hub: ByHand, mut node: ByHand, bytes: &[u8]) {
    hub.exchange(0, &[]);
    node.exchange(0, &[]);
    hub.command_lamp(0);
    for (row, now) in read_rows(&String::from_utf8_lossy(bytes)).chunks(1).zip(1..1000) {
        hub.exchange(now, row);
        node.exchange(now, row);
        if let Some(hub) = hub.peer.hub() {
            hub.boards(now);
            hub.device(now, "lamp");
            hub.catalog();
        }
    }
    hub.exchange(5000, &[]);
    node.exchange(5000, &[]);
    assert_eq!(hub.outcomes.len(), 1);
}

/// Lines are a name, an action, a value and a mode. A command that is accepted is one that the
/// device's own board would accept, and it leaves a state that the device can be in.
fn words(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let mut lines = text.lines();
    let [name, action, value, mode] = std::array::from_fn(|_| lines.next().unwrap_or_default());
    let _ = HOUSEHOLD.in_room(name, &|_| true);
    assert!(
        HOUSEHOLD.resolve(name, &|device| device.id != "door").ok().is_none_or(|device| device.id != "door")
    );
    for device in HOUSEHOLD.devices() {
        let Ok(command) = device.command(action, Some(&value.into()), Some(mode)) else { continue };
        assert_eq!(device.recheck(&command).ok().as_ref(), Some(&command));
        let mut state = device.initial_state(&State::new()).expect("a device has a first state");
        device.apply(&mut state, &command, None);
        assert_eq!(device.check_state(&state), Ok(()));
    }
}

/// Each device of a home that is accepted can be found by its id.
fn home_file(bytes: &[u8]) {
    let Ok(home) = Home::parse("home", bytes) else { return };
    let catalog = Catalog::new(home.devices().cloned().collect(), &home.rooms);
    for device in home.devices() {
        assert_eq!(catalog.resolve(&device.id, &|_| true).ok(), Some(device));
    }
}

/// The first line is a report or an answer, and the rest is `bridge/devices`. Neither yields an impossible state or event.
fn zigbee(bytes: &[u8]) {
    let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
    let message = parts.next().unwrap_or_default();
    for zigbee::Preview { device, states, event } in
        zigbee::preview(parts.next().unwrap_or_default(), message)
    {
        assert!(device.validate().is_ok() && device.is_behind_gateway, "{device:?}");
        assert!(event.is_none_or(|event| device.events().any(|own| own == event)), "{device:?}");
        for state in states {
            assert_eq!(device.check_state(&state), Ok(()), "{device:?}");
        }
    }
}

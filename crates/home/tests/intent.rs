//! What drivers are told of a command, and what they may say of a device.

use harmony_home::{Device, Home, Intent, Kind, NOT_FULLY_LOCKED, State, nearest_name};
use serde_json::Value;

fn device(kind: &str) -> Device {
    Device::new("it", Kind::named(kind).unwrap())
}

#[test]
fn a_command_has_one_meaning_whatever_it_is_called() {
    for (kind, action, value, intent) in [
        ("light", "get_status", None, Intent::Query),
        ("light", "on", None, Intent::Switch(true)),
        ("light", "on", Some(30), Intent::Set(State::from_iter([("brightness".to_owned(), 30.into())]))),
        ("light", "toggle", None, Intent::Toggle),
        ("ac", "adjust_temperature", Some(-1), Intent::Adjust("temperature".to_owned())),
        ("curtain", "open", Some(100), Intent::Switch(true)),
        ("lock", "lock", None, Intent::Switch(false)),
    ] {
        let device = device(kind);
        let command = device.command(action, value.map(Value::from).as_ref(), None).unwrap();
        assert_eq!(device.intent(&command), intent, "{kind} {action}");
    }
}

#[test]
fn only_a_lock_can_be_jammed_and_a_scene_does_not_restore_that() {
    let jammed = State::from_iter([("status".to_owned(), NOT_FULLY_LOCKED.into())]);
    assert!(device("lock").check_state(&jammed).is_ok());
    assert!(device("switch").check_state(&jammed).is_err());
    assert!(device("lock").commands_to_restore(&jammed).is_empty());
}

#[test]
fn only_a_zigbee_entry_is_behind_a_gateway() {
    let file = br#"{ boards: [{ id: "b", zigbee2mqtt: { broker: "mqtt://127.0.0.1" }, devices: [
        { id: "radio", kind: "light", driver: { type: "zigbee2mqtt" } },
        { id: "wired", kind: "light", driver: { type: "app" } },
        { id: "virtual", kind: "light" },
    ] }] }"#;
    let home = Home::parse("home", file).unwrap();
    let flags: Vec<bool> = home.devices().map(|device| device.is_behind_gateway).collect();
    assert_eq!(flags, [true, false, false]);
}

#[test]
fn only_a_near_name_is_suggested() {
    assert_eq!(nearest_name("desk_lmap", &["door", "desk_lamp"]), Some("desk_lamp"));
    assert_eq!(nearest_name("boiler", &["door", "desk_lamp"]), None);
}

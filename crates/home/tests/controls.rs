//! What a person is shown of a device and of a command.

use harmony_home::{Device, Input, Kind, Language, State, Wish, WrittenCommand};
use serde_json::{Value, json};

fn device(description: Value) -> Device {
    let device: Device = serde_json::from_value(description).unwrap();
    device.validate().unwrap();
    device
}

fn arm() -> Device {
    device(json!({
        "id": "arm", "kind": "custom", "actions": ["park"],
        "properties": {
            "angle": { "type": "number", "name": "角度", "min": 0, "max": 180, "step": 5, "unit": "°" },
            "armed": { "type": "boolean" },
            "count": { "type": "number" },
            "grip": { "type": "choice", "values": ["auto", "a, b"] },
            "label": { "type": "text", "max_length": 32 },
            "limit": { "type": "number", "setting": true },
            "tint": { "type": "color" },
            "torque": { "type": "number", "unit": "N·m", "read_only": true },
        },
    }))
}

fn with_everything(kind: Kind) -> Device {
    let mut device = Device::new("d", kind);
    for action in kind.actions() {
        device.with.push(action.trim_start_matches("set_").to_owned());
        if device.validate().is_err() {
            device.with.pop();
        }
    }
    device
}

fn state(state: Value) -> State {
    serde_json::from_value(state).unwrap()
}

#[test]
fn every_control_sends_a_command_that_sets_its_field() {
    for device in Kind::all().map(with_everything).chain([arm()]) {
        let first = device.initial_state(&State::new()).unwrap();
        let panel = device.panel(&first, Language::English);
        for control in &panel.controls {
            let value = match control.input {
                Input::Slider { range } => harmony_home::number(range.max),
                Input::Number { .. } => json!(7),
                Input::Text { .. } => json!(" "),
                Input::Choice | Input::Boolean | Input::Color => control.field.options[0].value.clone(),
            };
            let mut wish = Wish { action: &control.action, ..Wish::default() };
            match control.argument {
                "mode" => wish.mode = value.as_str(),
                _ => wish.value = Some(&value),
            }
            let mut after = first.clone();
            device.apply(&mut after, &device.grant(wish).unwrap(), None);
            assert_eq!(after[control.field.property], value, "{:?}: {}", device.kind, control.action);
        }
        for button in panel.buttons.iter().flatten() {
            assert_eq!(device.command(&button.action, None, None).unwrap().action, button.action);
        }
    }
}

#[test]
fn buttons_follow_the_description() {
    let cases = [
        (json!({ "kind": "curtain" }), json!([["open", "stop", "close"]])),
        (json!({ "kind": "curtain", "without": ["stop"] }), json!([["open", "close"]])),
        (json!({ "kind": "valve" }), json!([["open", "close"]])),
        (json!({ "kind": "lock" }), json!([["unlock", "lock"]])),
        (json!({ "kind": "light", "actions": ["blink"] }), json!([["on", "off"], ["blink"]])),
        (json!({ "kind": "vacuum" }), json!([["start", "pause", "dock"]])),
        (json!({ "kind": "button" }), json!([])),
    ];
    let state = State::new();
    for (mut description, expected) in cases {
        description["id"] = "d".into();
        let device = device(description);
        let rows = device.panel(&state, Language::English).buttons;
        let actions: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|it| &it.action).collect()).collect();
        assert_eq!(json!(actions), expected);
    }
}

#[test]
fn a_setting_is_not_drawn_and_own_names_are_not_translated() {
    let arm = arm();
    let state = state(json!({ "limit": 3 }));
    let panel = json!(arm.panel(&state, Language::Chinese));
    let controls = panel["controls"].as_array().unwrap();
    let drawn: Vec<_> = controls.iter().map(|it| [&it["label"], &it["type"]]).collect();
    let expected = json!([
        ["角度", "slider"],
        ["armed", "boolean"],
        ["count", "number"],
        ["grip", "choice"],
        ["label", "text"],
        ["tint", "color"]
    ]);
    assert_eq!(json!(drawn), expected);
    assert_eq!(controls[3]["options"][0], json!({ "value": "auto", "label": "auto" }));
    assert_eq!(
        panel["readings"],
        json!([{ "property": "torque", "label": "torque", "unit": "N·m", "options": [] }])
    );
}

#[test]
fn a_status_has_the_word_of_its_kind() {
    let cases = [
        ("curtain", "on", Some("已拉开"), true),
        ("valve", "closed", Some("已关闭"), false),
        ("lock", "not_fully_locked", Some("未锁好"), true),
        ("vacuum", "docked", Some("在充电座"), false),
        ("vacuum", "error", Some("故障"), true),
        ("sensor", "on", None, false),
    ];
    for (kind, status, word, is_active) in cases {
        let device = device(json!({ "id": "d", "kind": kind }));
        let state = state(json!({ "status": status }));
        let panel = device.panel(&state, Language::of("zh-Hans-CN"));
        assert_eq!((panel.status, panel.is_active), (word, is_active), "{kind}");
        assert_eq!(panel.readings.len(), usize::from(word.is_none()), "{kind}");
    }
}

#[test]
fn a_command_is_worded_whole_and_on_one_line() {
    let arm = arm();
    let long = "字".repeat(256);
    let cases = [
        (json!({ "action": "park" }), "park ".to_owned()),
        (json!({ "action": "set_angle", "value": 45 }), "角度 45".to_owned()),
        (json!({ "action": "set_label", "settings": { "label": "" } }), r#"label """#.to_owned()),
        (json!({ "action": "set_label", "settings": { "label": long } }), format!(r#"label "{long}""#)),
        (
            json!({ "action": "set", "settings": { "armed": true, "grip": "a, b", "label": "\"\n\u{202e}❤️" } }),
            r#"Set armed Yes, grip "a, b", label "\"\n\u202e❤️""#.to_owned(),
        ),
        (
            json!({ "action": "set_temperature", "value": "26", "mode": "cool", "settings": [{ "name": "fan_mode", "value": "low" }, 5] }),
            "Temperature 26, Mode Cool, Fan speed Low, 5".to_owned(),
        ),
        (json!({ "kind": "curtain", "action": "open" }), "Curtain · Open ".to_owned()),
        (json!({ "action": { "a": 1 }, "value": "%s\n" }), r#"{"a":1} "%s\n""#.to_owned()),
    ];
    for (arguments, expected) in cases {
        let command: WrittenCommand = serde_json::from_value(arguments).unwrap();
        let words = command.in_words(Some(&arm), Language::English);
        assert_eq!(format!("{} {}", words.action, words.values), expected);
    }
}

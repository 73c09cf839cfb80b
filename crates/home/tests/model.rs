//! Devices that describe themselves: what they take, what that leaves behind, and what is refused.

use harmony_home::{
    Code, Command, Device, Driver, Failure, Fit, Home, Intent, Kind, Rgb, State, StateFilter, Wish,
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

const ARM: &str = r#"kind: "custom", properties: {
    angle: { type: "number", min: 0, max: 180, step: 5, unit: "°", name: "角度" },
    grip: { type: "choice", values: ["open", "closed"] },
    label: { type: "text", max_length: 8 },
    armed: { type: "boolean" },
    tint: { type: "color" },
    torque: { type: "number", unit: "N·m", read_only: true },
    limit: { type: "number", unit: "rpm", setting: true },
}, actions: ["park"], events: ["blocked"]"#;
const LAMP: &str = r#"kind: "light", with: ["color", "color_temperature"]"#;
const AC: &str = r#"kind: "ac", with: ["fan_mode", "swing", "current_temperature"]"#;
const GATE: &str = r#"kind: "garage_door", with: ["position", "stop"], actions: ["ventilate"],
    properties: { countdown: { type: "number", setting: true } }"#;

fn parse(fields: &str) -> Result<(Device, State), String> {
    let text = format!(r#"{{ boards: [{{ id: "b", devices: [{{ id: "it", {fields} }}] }}] }}"#);
    let home = Home::parse("home", text.as_bytes()).map_err(|error| error.to_string())?;
    let hosted = &home.boards[0].devices[0];
    let Driver::Virtual(state) = &hosted.driver else { panic!("it has no driver") };
    Ok((Device::clone(&hosted.device), state.clone()))
}

fn grant(device: &Device, call: &Value) -> Result<Command, Failure> {
    device.grant(Wish {
        action: call["action"].as_str().unwrap(),
        value: call.get("value"),
        mode: call["mode"].as_str(),
        settings: call.get("settings"),
    })
}

/// The state after each call in turn, with each command passed through a row as a board would get it.
fn after(fields: &str, calls: &[Value]) -> Value {
    let (device, mut state) = parse(fields).unwrap();
    for call in calls {
        let command = grant(&device, call).unwrap_or_else(|failure| panic!("{call}: {failure}"));
        let sent: Command = serde_json::from_value(json!(command)).unwrap();
        assert_eq!(device.recheck(&sent).as_ref(), Ok(&command));
        device.apply(&mut state, &command, None);
    }
    state.into()
}

fn set(settings: Value) -> Value {
    json!({ "action": "set", "settings": settings })
}

#[test]
fn each_type_takes_values_as_people_give_them() {
    for (action, value, field, expected) in [
        ("set_angle", json!("45°"), "angle", json!(45)),
        ("设置角度", json!("九十度"), "angle", json!(90)),
        ("Set Angle", json!("max"), "angle", json!(180)),
        ("set_grip", json!(" Closed "), "grip", json!("closed")),
        ("set_label", json!(" 你好\"👋\n"), "label", json!(" 你好\"👋\n")),
        ("set_label", json!(42), "label", json!("42")),
        ("set_label", json!(""), "label", json!("")),
        ("set_armed", json!("打开"), "armed", json!(true)),
        ("set_armed", json!(1), "armed", json!(true)),
        ("set_tint", json!("#F80"), "tint", json!("#ff8800")),
        ("set_tint", json!("藍色"), "tint", json!("#0000ff")),
        ("set_tint", json!("black"), "tint", json!("#000000")),
        ("set_limit", json!("1200 rpm"), "limit", json!(1200)),
    ] {
        let state = after(
            &format!(r#"{ARM}, state: {{ label: "old" }}"#),
            &[json!({ "action": action, "value": value })],
        );
        assert_eq!(state[field], expected, "{action} {value}");
    }
}

#[test]
fn a_bad_value_is_refused_with_what_would_do() {
    for (fields, call, said) in [
        (ARM, json!({ "action": "set_angle", "value": 47 }), "from 0 to 180 ° in steps of 5"),
        (ARM, json!({ "action": "set_angle", "value": "45%" }), "from 0 to 180"),
        (ARM, json!({ "action": "set_grip", "value": "half" }), "one of: open, closed"),
        (ARM, json!({ "action": "set_label", "value": "123456789" }), "at most 8 characters"),
        (ARM, json!({ "action": "set_label", "value": "\u{1b}[2J" }), "no control codes"),
        (ARM, json!({ "action": "set_label" }), "but got none"),
        (ARM, json!({ "action": "set_armed", "value": 2 }), "true or false"),
        (ARM, json!({ "action": "set_tint", "value": 100 }), "#rrggbb"),
        (ARM, json!({ "action": "park", "value": 1 }), "takes no value"),
        (ARM, set(json!({ "angle": 5, "torque": 1 })), "torque can only be read"),
        (ARM, set(json!({ "angle": 5, "elbow": 1 })), "no \"elbow\""),
        (ARM, set(json!([{ "name": "angle", "value": 5 }, { "name": "角度", "value": 10 }])), "two values"),
        (ARM, set(json!([["angle", 5]])), "a list of {name, value}"),
        (ARM, set(json!([])), "needs settings"),
        (LAMP, json!({ "action": "set_color", "value": "#000000" }), "that it can show"),
        (LAMP, set(json!({ "color": "red", "color_temperature": 3000 })), "give one"),
        (LAMP, set(json!({ "color": "red", "brightness": 0 })), "against the rest"),
        (LAMP, json!({ "action": "off", "settings": { "brightness": 50 } }), "against the rest"),
        (LAMP, json!({ "action": "toggle", "settings": { "brightness": 50 } }), "takes no settings"),
        (AC, set(json!({ "temperature": 26, "mode": "turbo" })), "one of: auto, cool"),
    ] {
        let failure = grant(&parse(fields).unwrap().0, &call).unwrap_err();
        assert!(failure.code == Code::BadValue && failure.error.contains(said), "{call}: {failure}");
    }
}

#[test]
fn a_choice_of_numbers_keeps_its_signs_and_points() {
    let (device, _) =
        parse(r#"kind: "custom", properties: { p: { type: "choice", values: ["1", "15", "-2"] } }"#).unwrap();
    let chosen = |value: Value| Some(device.command("set_p", Some(&value), None).ok()?.settings["p"].clone());
    assert_eq!([json!(1), json!(-2.0)].map(chosen), [Some(json!("1")), Some(json!("-2"))]);
    assert_eq!([json!(-1), json!(1.5), json!(2)].map(chosen), [None, None, None]);
}

#[test]
fn a_choice_is_not_found_by_dropping_its_sign() {
    let (device, _) = parse(r#"kind: "custom", properties: { p: { type: "choice", values: ["A+", "A-", "B", "2x", "fan-only"] } }"#).unwrap();
    let chosen = |word: &str| Some(device.command("set_p", None, Some(word)).ok()?.settings["p"].clone());
    assert_eq!(["a-", "b", "Fan Only"].map(chosen), ["A-", "B", "fan-only"].map(|it| Some(json!(it))));
    assert_eq!(["A", "B-", "-2x"].map(chosen), [None, None, None]);
}

#[test]
fn a_player_that_is_off_does_not_play() {
    let calls = [json!({ "action": "play" }), json!({ "action": "off" })];
    let [playing, off] = [&calls[..1], &calls[..]].map(|calls| after(r#"kind: "media_player""#, calls));
    assert_eq!(json!([playing["status"], playing["playing"], off["playing"]]), json!(["on", true, false]));
}

#[test]
fn nothing_is_adjusted_from_a_guess() {
    let (curtain, state) = parse(r#"kind: "curtain""#).unwrap();
    let command = curtain.command("adjust_position", Some(&json!(-10)), None).unwrap();
    assert!(curtain.check_basis(&command, &state).is_ok());
    assert_eq!(curtain.check_basis(&command, &State::new()).unwrap_err().code, Code::BadValue);
}

#[test]
fn a_capture_is_one_command_unless_the_first_release_could_do_it() {
    let count = |fields: &str| {
        let (device, state) = parse(fields).unwrap();
        device.commands_to_restore(&state).len()
    };
    let on = r#"state: { status: "on" }"#;
    assert_eq!(
        [count(ARM), count(&format!("{AC}, {on}")), count(&format!(r#"kind: "ac", {on}"#))],
        [1, 1, 2]
    );
}

#[test]
fn a_group_takes_a_device_with_some_of_the_settings_so_that_its_refusal_is_heard() {
    let settings = json!({ "temperature": 26, "fan_mode": "low", "status": "on" });
    let wish = Wish { action: "set", settings: Some(&settings), ..Wish::default() };
    let takes = |fields| parse(fields).unwrap().0.could_take(wish);
    assert_eq!([AC, r#"kind: "ac""#, LAMP].map(takes), [true, true, false]);
}

#[test]
fn a_lock_that_is_unlocked_is_open_to_whoever_asks_of_locks() {
    let (lock, state) = parse(r#"kind: "lock", state: { status: "unlocked" }"#).unwrap();
    let fit = |word| {
        StateFilter::read(Some(word), None)
            .unwrap()
            .unwrap()
            .of_kind(Some(lock.kind))
            .fit(&lock, true, &state)
    };
    assert_eq!(["开着", "open", "closed"].map(fit), [Fit::Fits, Fit::Fits, Fit::Differs]);
}

#[test]
fn several_settings_are_one_command_however_they_are_put() {
    let (device, _) = parse(AC).unwrap();
    let list = json!([{ "name": "温度", "value": "26度" }, { "name": "mode", "value": "制冷" }, { "name": "fan", "value": "低风" }]);
    let wanted = json!({ "temperature": 26, "mode": "cool", "fan_mode": "low" });
    for call in [
        set(list.clone()),
        set(list.to_string().into()),
        set(wanted.clone()),
        json!({ "action": "on", "settings": wanted }),
        json!({ "action": "set_temperature", "value": 26, "mode": "cool", "settings": { "fan_mode": "low" } }),
    ] {
        let command = grant(&device, &call).unwrap();
        assert_eq!(json!(command), json!({ "action": "set", "settings": wanted }), "{call}");
        assert_eq!(device.intent(&command), Intent::Set(wanted.as_object().unwrap().clone()));
    }
}

#[test]
fn one_setting_takes_the_form_that_any_board_knows() {
    for (fields, settings, expected) in [
        (
            LAMP,
            json!({ "brightness": "50", "status": "on" }),
            json!({ "action": "set_brightness", "value": 50 }),
        ),
        (AC, json!({ "mode": "cool" }), json!({ "action": "set_mode", "mode": "cool" })),
        (r#"kind: "lock""#, json!({ "status": "unlocked" }), json!({ "action": "unlock" })),
    ] {
        assert_eq!(json!(grant(&parse(fields).unwrap().0, &set(settings)).unwrap()), expected);
    }
}

#[test]
fn each_new_kind_is_left_as_the_manual_says() {
    let act = |action: &str| json!({ "action": action });
    let with = |action: &str, value: Value| json!({ "action": action, "value": value });
    for (kind, calls, expected) in [
        (
            "thermostat",
            vec![with("adjust_temperature", json!(1.5))],
            json!({ "status": "on", "temperature": 21.5 }),
        ),
        (
            "water_heater",
            vec![with("set_temperature", json!(60)), act("off")],
            json!({ "status": "off", "temperature": 60 }),
        ),
        ("humidifier", vec![with("set_humidity", json!("55%"))], json!({ "status": "on", "humidity": 55 })),
        ("purifier", vec![act("on")], json!({ "status": "on", "speed": 50 })),
        (
            "media_player",
            vec![
                act("on"),
                act("play"),
                with("set_volume", json!(0)),
                with("set_muted", json!(true)),
                act("next"),
            ],
            json!({ "status": "on", "volume": 0, "muted": true, "playing": true }),
        ),
        ("vacuum", vec![act("start"), act("暂停")], json!({ "status": "paused" })),
        ("valve", vec![act("on")], json!({ "status": "open" })),
        ("garage_door", vec![act("open"), act("toggle")], json!({ "status": "closed" })),
        ("siren", vec![act("on")], json!({ "status": "on" })),
        (
            "curtain",
            vec![with("adjust_position", json!(30)), act("stop")],
            json!({ "status": "on", "position": 30 }),
        ),
        ("button", vec![act("get_status")], json!({})),
    ] {
        assert_eq!(after(&format!("kind: {kind:?}"), &calls), expected, "{kind}");
    }
    assert_eq!(after(AC, &[with("set_swing", json!(true))])["status"], "off");
    assert_eq!(after(AC, &[set(json!({ "swing": "on", "status": "on" }))])["status"], "on");
    let red = after(LAMP, &[set(json!({ "color": "红色", "brightness": 20 }))]);
    assert_eq!(
        red,
        json!({ "status": "on", "brightness": 20, "color": "#ff0000", "color_temperature": 4000 })
    );
}

#[test]
fn nothing_opens_a_guarded_kind_unasked_and_closing_is_free() {
    let (gate, _) = parse(GATE).unwrap();
    let asks = |call: Value| gate.needs_approval(&grant(&gate, &call).unwrap());
    for action in ["open", "on", "toggle", "ventilate"] {
        assert!(asks(json!({ "action": action })), "{action}");
    }
    for settings in
        [json!({ "status": "open" }), json!({ "position": 1 }), json!({ "countdown": 5, "status": "closed" })]
    {
        assert!(asks(set(settings.clone())), "{settings}");
    }
    for call in [json!({ "action": "close" }), json!({ "action": "stop" }), set(json!({ "position": 0 }))] {
        assert!(!asks(call.clone()), "{call}");
    }
    let outside: Vec<&str> =
        Kind::all().filter(|kind| !Device::new("it", *kind).joins_groups()).map(Kind::name).collect();
    assert_eq!(outside, ["lock", "valve", "garage_door", "siren"]);
}

#[test]
fn a_setting_is_for_an_owner_and_for_no_group_listing_or_capture() {
    let (arm, state) = parse(ARM).unwrap();
    let settings = json!({ "limit": 5, "angle": 5 });
    assert!(arm.needs_owner(&grant(&arm, &set(settings.clone())).unwrap()));
    assert!(!arm.needs_owner(&grant(&arm, &set(json!({ "angle": 5, "armed": true }))).unwrap()));
    assert!(!arm.could_take(Wish { action: "set", settings: Some(&settings), ..Wish::default() }));
    assert!(!arm.could_take(Wish { action: "set_limit", ..Wish::default() }));
    assert!(!json!(arm.capabilities()).to_string().contains("limit"));
    assert!(arm.commands_to_restore(&state).iter().all(|command| !arm.needs_owner(command)));
    let shown = arm.whole_description(Some(&state));
    assert_eq!(shown["properties"]["limit"], json!({ "type": "number", "unit": "rpm", "setting": true }));
    assert_eq!(shown["events"], json!(["blocked"]));
}

#[test]
fn a_device_takes_and_drops_parts_of_its_kind() {
    let actions = |fields| parse(fields).unwrap().0.actions().collect::<Vec<_>>().join(" ");
    assert_eq!(actions(r#"kind: "curtain", without: ["stop", "position"]"#), "on open off close get_status");
    assert_eq!(actions(r#"kind: "valve", without: ["open"]"#), "close off get_status");
    assert_eq!(
        actions(r#"kind: "thermostat", without: ["status"]"#),
        "set_temperature adjust_temperature get_status"
    );
    assert_eq!(
        after(r#"kind: "lock", state: { battery: "5%" }"#, &[]),
        json!({ "status": "locked", "battery": 5 })
    );
    assert_eq!(
        after(r#"kind: "sensor", state: { battery: "low", events: 3 }"#, &[]),
        json!({ "battery": "low", "events": 3 })
    );
}

#[test]
fn a_bad_description_is_refused_with_its_place_and_cause() {
    let property = |declared: &str| format!(r#"kind: "custom", properties: {{ {declared} }}"#);
    let many = |count: usize, item: fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(",");
    for (fields, said) in [
        (property(r#"p: { type: "float" }"#), "properties.p.type: unknown variant"),
        (property(r#"p: { type: "number", min: 5, max: 1 }"#), "properties.p: it needs min below max"),
        (property(r#"p: { type: "number", min: 5 }"#), "properties.p: it needs min below max"),
        (property(r#"p: { type: "choice" }"#), "properties.p: a choice needs its values"),
        (property(r#"p: { type: "choice", values: ["a", "a"] }"#), "properties.p: \"a\" is given twice"),
        (property(r#"p: { type: "text", max_length: 9999 }"#), "properties.p: max_length is from 1 to 256"),
        (property(r#"p: { type: "boolean", values: ["a"] }"#), "only for the type choice"),
        (property(r#"p: { type: "text", read_only: true, setting: true }"#), "not read_only"),
        (property(r#"online: { type: "boolean" }"#), "properties.online: results have a field"),
        (property(r#"__proto__: { type: "boolean" }"#), "must start with a letter"),
        (property(&many(129, |n| format!(r#"p{n}: {{ type: "boolean" }}"#))), "at most 128"),
        (
            format!(r#"kind: "button", events: [{}]"#, many(257, |n| format!("'e{n}'"))),
            "events: 257 are more",
        ),
        (
            r#"kind: "light", properties: { brightness: { type: "text" } }"#.to_owned(),
            "has the type \"number\"",
        ),
        (r#"kind: "lock", properties: { status: { type: "text" } }"#.to_owned(), "properties.status"),
        (r#"kind: "light", with: ["colour"]"#.to_owned(), "with: a light has no \"colour\""),
        (r#"kind: "light", with: ["color"], without: ["color"]"#.to_owned(), "has it too"),
        (
            r#"kind: "lock", actions: ["Unlock"]"#.to_owned(),
            "actions: this lock has the action Unlock already",
        ),
        (format!(r#"{ARM}, state: {{ angle: 200 }}"#), "angle must be from 0 to 180"),
    ] {
        let error = parse(&fields).unwrap_err();
        assert!(
            error.starts_with("home:") && error.contains("boards[0].devices[0].") && error.contains(said),
            "{error}"
        );
    }
}

#[test]
fn white_is_warmer_at_fewer_kelvin() {
    assert_eq!(Rgb::white_of(2700.0).to_string(), "#ffa757");
    let blues = [1000.0, 2700.0, 4000.0, 6500.0, 10_000.0].map(|kelvin| Rgb::white_of(kelvin).0[2]);
    assert!(blues.is_sorted_by(|warmer, cooler| warmer < cooler), "{blues:?}");
}

fn whole_descriptions() -> Vec<String> {
    let presets = Kind::all().map(|kind| format!("kind: {:?}", kind.name()));
    let tilting = r#"kind: "curtain", with: ["tilt"]"#;
    presets.chain([ARM, LAMP, AC, GATE, tilting].map(str::to_owned)).collect()
}

fn any_value() -> impl Strategy<Value = Value> {
    let words = "cool|low|on|off|open|closed|red|#12abEF|true|max|\\PC{0,9}";
    prop_oneof![
        Just(Value::Null),
        (-2..8).prop_map(|n| json!(n * 5)),
        Just(json!(3000)),
        words.prop_map(Value::from)
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 512, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_command_changes_only_what_it_decides_and_a_capture_brings_that_back(
        fields in prop::sample::select(whole_descriptions()),
        calls in prop::collection::vec((any::<prop::sample::Index>(), any_value(), any::<prop::sample::Index>(), any_value()), 0..24),
    ) {
        let (device, initial) = parse(&fields).unwrap();
        let actions: Vec<_> = device.all_actions().collect();
        let names: Vec<&str> = device.properties().map(|it| it.name).chain(["status", ""]).collect();
        let mut state = initial.clone();
        for (action, value, name, other) in calls {
            let settings = Some(*name.get(&names)).filter(|name| !name.is_empty()).map(|name| json!({ name: other }));
            let action = action.get(&actions).to_string();
            let call = json!({ "action": action, "value": value, "settings": settings });
            let Ok(command) = grant(&device, &call).or_else(|_| device.command(&action, Some(&value), None)) else { continue };
            prop_assert_eq!(&device.recheck(&command), &Ok(command.clone()));
            let before = state.clone();
            device.apply(&mut state, &command, None);
            prop_assert_eq!(device.check_state(&state), Ok(()));
            prop_assert!(state.iter().all(|(field, value)| before.get(field) == Some(value) || device.decides(&command, field)), "{}", command);
        }
        let mut restored = initial;
        for command in device.commands_to_restore(&state) {
            device.apply(&mut restored, &device.recheck(&command).unwrap(), None);
        }
        let is_off = device.status_words().is_some() && !device.is_on(&state);
        for property in device.properties().filter(|it| it.is_writable() && !device.is_configuration(it.name)) {
            // A lamp that shows a colour has no colour temperature to bring back.
            if !is_off && property.name != "color_temperature" {
                prop_assert_eq!(restored.get(property.name), state.get(property.name));
            }
        }
        prop_assert_eq!(device.is_on(&restored), device.is_on(&state));
    }
}

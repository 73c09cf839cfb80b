//! Names, values and states, against a home with every kind in it.

use harmony_home::{Catalog, Code, Device, Driver, Failure, Home, Kind, State};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

fn home() -> Home {
    Home::parse("household", include_bytes!("../../../tests/cases/household.json5")).unwrap()
}

fn catalog() -> Catalog {
    let home = home();
    Catalog::new(home.devices().cloned().collect(), &home.rooms)
}

fn device(id: &str) -> (Device, State) {
    let hosted =
        home().boards.into_iter().flat_map(|board| board.devices).find(|it| it.device.id == id).unwrap();
    let Driver::Virtual(state) = hosted.driver else { panic!("{id} is not virtual") };
    (Device::clone(&hosted.device), state)
}

fn resolve(name: &str) -> Result<String, Failure> {
    catalog().resolve(name, &|_| true).map(|device| device.id.clone())
}

fn value(id: &str, action: &str, value: Value) -> Result<Option<f64>, Code> {
    device(id)
        .0
        .command(action, Some(&value), None)
        .map(|command| command.value)
        .map_err(|failure| failure.code)
}

#[test]
fn finds_a_device_by_what_people_call_it() {
    let spoken = [
        (
            "ceiling",
            &[
                "吊灯",
                "ＣＥＩＬＩＮＧ",
                " the ceiling ",
                "客厅的灯",
                "客厅里的灯",
                "客厅 吊灯",
                "Living-Room lights",
                "the light in the living room",
            ][..],
        ),
        (
            "lamp_1_1",
            &[
                "lamp 1 1",
                "reading lamp",
                "卧室台灯",
                "主卧的台灯",
                "bedroom's lamp",
                "我的卧室灯",
                "bedroom 台灯",
            ],
        ),
        ("lamp_11", &["LAMP 11", "书房的台灯。", "study light"]),
        ("ac", &["美的空调", "空调", "the air conditioner", "客厅冷气"]),
        ("fan", &["bedroom 落地扇", "风扇"]),
        ("door", &["门锁", "living room lock"]),
    ];
    for (id, names) in spoken {
        for name in names {
            assert_eq!(resolve(name).as_deref(), Ok(id), "{name}");
        }
    }
}

#[test]
fn several_matches_are_ambiguous_and_all_are_named() {
    for (name, ids) in
        [("台灯", &["lamp_11", "lamp_1_1"][..]), ("the lights", &["ceiling", "lamp_11", "lamp_1_1"])]
    {
        let failure = resolve(name).unwrap_err();
        assert_eq!(
            (failure.code, failure.candidates.unwrap()),
            (Code::AmbiguousDevice, ids.iter().map(|id| id.to_string()).collect())
        );
    }
}

#[test]
fn a_name_that_matches_nothing_never_widens() {
    for name in [
        "阁楼的灯",
        "书房空调",
        "客厅台灯",
        "客厅",
        "的",
        "the",
        "kitchen light",
        "lamp_111",
        "lamp_1",
        "客厅落地扇",
    ] {
        assert_eq!(resolve(name).map_err(|failure| failure.code), Err(Code::UnknownDevice), "{name}");
    }
}

#[test]
fn near_misses_are_suggested_by_sound_and_by_spelling() {
    for (name, id) in [
        ("掉等", "ceiling"),
        ("客厅等", "ceiling"),
        ("diaodeng", "ceiling"),
        ("cieling", "ceiling"),
        ("电暖气", "heater"),
        ("bedrom fan", "fan"),
    ] {
        let failure = resolve(name).unwrap_err();
        assert_eq!(
            (failure.code, failure.candidates.unwrap().first().map(String::as_str)),
            (Code::UnknownDevice, Some(id)),
            "{name}"
        );
    }
}

#[test]
fn hidden_devices_are_neither_chosen_nor_suggested() {
    let catalog = catalog();
    let in_study = |device: &Device| device.id == "lamp_11";
    assert_eq!(catalog.resolve("台灯", &in_study).unwrap().id, "lamp_11");
    assert_eq!(catalog.resolve("吊灯", &in_study).unwrap_err().code, Code::Forbidden);
    assert_eq!(catalog.resolve("cieling", &in_study).unwrap_err().candidates, Some(vec![]));
    assert!(!catalog.in_room("attic", &in_study).unwrap_err().error.contains("客厅"));
}

#[test]
fn reads_values_as_they_are_spoken() {
    let percent = [
        ("50", 50.0),
        (" ５０％ ", 50.0),
        ("百分之五十", 50.0),
        ("百分之百", 100.0),
        ("一百", 100.0),
        ("十五", 15.0),
        ("两", 2.0),
        ("零", 0.0),
        ("30 percent", 30.0),
    ];
    let celsius = [
        ("26℃", 26.0),
        ("二十六度半", 26.5),
        ("26度5", 26.5),
        ("二十六度五", 26.5),
        ("二十六点五摄氏度", 26.5),
        ("26.5 °C", 26.5),
        ("二六", 26.0),
        ("摄氏20度", 20.0),
        ("18 degrees", 18.0),
    ];
    let kelvin = [("3000K", 3000.0), ("三千五", 3500.0), ("两千七百开尔文", 2700.0)];
    let change = [("+10", 10.0), ("-10%", -10.0), ("负二十", -20.0), ("一百零五", 105.0), ("一百五", 150.0)];
    let tables = [
        ("ceiling", "set_brightness", &percent[..]),
        ("ac", "set_temperature", &celsius),
        ("ceiling", "set_color_temperature", &kelvin),
        ("ceiling", "adjust_brightness", &change),
    ];
    for (id, action, table) in tables {
        for (text, amount) in table {
            assert_eq!(value(id, action, json!(text)), Ok(Some(*amount)), "{text}");
        }
    }
}

#[test]
fn refuses_a_value_in_doubt() {
    let texts = [
        "bright",
        "50度",
        "5 0",
        "1,5",
        "0x10",
        "1e1",
        "NaN",
        "inf",
        "%",
        "十十",
        "两三",
        "二十三四",
        "5²",
        "½",
        "百分之50度",
        "--5",
        ".",
    ];
    for given in texts.into_iter().map(Value::from).chain([
        json!(true),
        json!([5]),
        json!({}),
        json!(101),
        json!(-1),
        json!(50.5),
    ]) {
        assert_eq!(value("ceiling", "set_brightness", given.clone()), Err(Code::BadValue), "{given}");
    }
    for (id, action, given) in [
        ("ac", "set_temperature", json!("75°F")),
        ("ac", "set_temperature", json!(26.2)),
        ("ac", "on", json!(24)),
        ("curtain", "open", json!(50)),
        ("ceiling", "off", json!(50)),
    ] {
        assert_eq!(value(id, action, given), Err(Code::BadValue), "{id} {action}");
    }
    assert_eq!(value("ceiling", "off", json!(0)), Ok(None));
}

#[test]
fn a_device_takes_only_the_actions_it_describes() {
    for (id, action) in [
        ("door", "on"),
        ("door", "off"),
        ("door", "open"),
        ("climate", "on"),
        ("lamp_11", "set_brightness"),
        ("lamp_1_1", "set_color_temperature"),
    ] {
        assert_eq!(value(id, action, Value::Null), Err(Code::UnsupportedAction), "{id} {action}");
    }
    assert_eq!(
        device("ac").0.command(" Set_Mode ", None, Some("制冷模式")).unwrap().mode.as_deref(),
        Some("cool")
    );
    assert_eq!(device("ac").0.command("set_mode", None, Some("turbo")).unwrap_err().code, Code::BadValue);
    assert_eq!(Kind::resolve("窗帘").unwrap().name(), "curtain");
}

#[test]
fn commands_leave_the_states_that_the_manual_gives() {
    let cases = [
        (
            "ceiling",
            "on",
            Value::Null,
            None,
            json!({ "status": "on", "brightness": 80, "color_temperature": 4000 }),
        ),
        (
            "ceiling",
            "toggle",
            Value::Null,
            Some(30.0),
            json!({ "status": "on", "brightness": 30, "color_temperature": 4000 }),
        ),
        (
            "ceiling",
            "adjust_brightness",
            json!(-5),
            Some(30.0),
            json!({ "status": "off", "brightness": 0, "color_temperature": 4000 }),
        ),
        (
            "ceiling",
            "set_color_temperature",
            json!(2700),
            None,
            json!({ "status": "on", "brightness": 80, "color_temperature": 2700 }),
        ),
        ("lamp_1_1", "adjust_brightness", json!(-99), None, json!({ "status": "off", "brightness": 0 })),
        ("lamp_1_1", "on", Value::Null, Some(10.0), json!({ "status": "on", "brightness": 40 })),
        ("lamp_11", "toggle", Value::Null, None, json!({ "status": "on" })),
        (
            "ac",
            "adjust_temperature",
            json!(-99),
            None,
            json!({ "status": "on", "temperature": 17, "mode": "auto" }),
        ),
        ("curtain", "open", Value::Null, Some(30.0), json!({ "status": "on", "position": 100 })),
        ("fan", "set_speed", json!(0), None, json!({ "status": "off", "speed": 0 })),
        ("door", "unlock", Value::Null, None, json!({ "status": "unlocked" })),
    ];
    for (id, action, value, last_level, expected) in cases {
        let (device, mut state) = device(id);
        device.apply(&mut state, &device.command(action, Some(&value), None).unwrap(), last_level);
        assert_eq!(Value::from(state), expected, "{id} {action}");
    }
}

fn in_chinese(number: u32) -> String {
    let digit = |n: u32| "零一二三四五六七八九".chars().nth(n as usize).unwrap();
    let mut text = String::new();
    for (place, word) in [(1000, "千"), (100, "百"), (10, "十"), (1, "")] {
        match number / place % 10 {
            0 if !text.is_empty() && !text.ends_with('零') && !number.is_multiple_of(place) => {
                text.push('零')
            }
            0 => {}
            n => text += &format!("{}{word}", digit(n)),
        }
    }
    text
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn chinese_numerals_read_back(number in 1u32..10_000) {
        prop_assert_eq!(value("ceiling", "adjust_brightness", json!(in_chinese(number))), Ok(Some(f64::from(number))));
    }

    #[test]
    fn any_text_is_a_value_in_range_or_refused(text in "[0-9.%+ 零一二两五十百千万点半度分之负-]{1,8}|\\PC{1,8}") {
        let read = value("ac", "set_temperature", json!(text));
        prop_assert!(read == Err(Code::BadValue) || read.is_ok_and(|it| it.is_some_and(|n| (17.0..=30.0).contains(&n))));
    }

    #[test]
    fn an_unrelated_prefix_never_finds_a_device(prefix in "[阁楼厨房花园xyz]{1,4}", name in "台灯|灯|空调|light") {
        prop_assert_eq!(resolve(&(prefix + &name)).map_err(|failure| failure.code), Err(Code::UnknownDevice));
    }

    #[test]
    fn any_reachable_state_can_be_restored(id in "ceiling|ac|curtain|fan|door|lamp_11", steps in prop::collection::vec((0usize..7, -40i32..101), 0..6)) {
        let (device, initial) = device(&id);
        let actions = device.actions().collect::<Vec<_>>();
        let mut state = initial.clone();
        let mut restored = initial;
        for (action, value) in steps {
            let action = &actions[action % actions.len()];
            if let Ok(command) = device.command(action, Some(&json!(value)), None).or_else(|_| device.command(action, None, None)) {
                device.apply(&mut state, &command, None);
            }
        }
        prop_assert_eq!(device.check_state(&state), Ok(()));
        for command in device.commands_to_restore(&state) {
            device.apply(&mut restored, &device.recheck(&command).unwrap(), None);
        }
        prop_assert!(restored == state || !(device.is_on(&state) || device.is_on(&restored)));
    }
}

#[test]
fn a_narrower_word_than_the_kind_and_a_misheard_number_are_only_suggested() {
    let text = r#"{ boards: [{ id: "a", devices: [
        { id: "boiler", kind: "switch", name: "热水器", room: "卫生间" },
        { id: "one", kind: "light", name: "筒灯1" }, { id: "two", kind: "light", name: "筒灯2" } ] }] }"#;
    let catalog =
        Catalog::new(Home::parse("home", text.as_bytes()).unwrap().devices().cloned().collect(), &[]);
    assert_eq!(catalog.resolve("卫生间插座", &|_| true).unwrap_err().code, Code::UnknownDevice);
    assert_eq!(catalog.resolve("筒灯儿", &|_| true).unwrap_err().candidates.unwrap()[0], "two");
}

#[test]
fn a_scene_is_suggested_by_its_name_and_not_by_its_ending() {
    let error = |spoken| Home::demo().scenes.resolve(spoken, &|_| true).unwrap_err().error;
    assert!(error("回家").contains(r#""home" is meant"#));
    assert!(!error("晚安模式").contains("is meant"));
}

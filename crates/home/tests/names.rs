//! Loose spellings of names, actions and values, and what must never follow from them.

use harmony_home::{Catalog, Code, Device, Home, Kind, Range};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

fn parse(file: Value) -> Home {
    Home::parse("home", file.to_string().as_bytes()).unwrap()
}

/// Lights, each given as `room/name` or `name`, whose ids are `d0`, `d1` and so on.
fn lights<S: AsRef<str>>(written: &[S]) -> Catalog {
    let mut devices = Vec::new();
    for (index, text) in written.iter().map(S::as_ref).enumerate() {
        let (room, name) = text.split_once('/').map_or((None, text), |(room, name)| (Some(room), name));
        devices.push(json!({ "id": format!("d{index}"), "kind": "light", "name": name, "room": room }));
    }
    Catalog::new(
        parse(json!({ "boards": [{ "id": "b", "devices": devices }] })).devices().cloned().collect(),
        &[],
    )
}

fn resolve<'a>(catalog: &'a Catalog, name: &str) -> Result<&'a str, Code> {
    let resolved = catalog.resolve(name, &|_| true);
    assert_eq!(catalog.find(name, &|_| true), resolved.clone().ok(), "{name}");
    resolved.map(|device| device.id.as_str()).map_err(|failure| failure.code)
}

fn suggested(catalog: &Catalog, name: &str) -> Vec<String> {
    catalog.resolve(name, &|_| true).unwrap_err().candidates.unwrap()
}

fn value(kind: &str, action: &str, value: &str) -> Option<f64> {
    let mut device = Device::new("it", Kind::named(kind).unwrap());
    device.ranges.insert("color_temperature".into(), Range { min: 2700.0, max: 6500.0, step: 100.0 });
    device.command(action, Some(&value.into()), None).ok()?.value
}

#[test]
fn a_name_is_found_however_it_is_spelled() {
    for (written, spoken) in [
        ("书房/台灯", &["檯燈", "臺燈", "枱燈", "書房裡的那盞燈", "書房裏面的檯燈"][..]),
        ("書房/閱讀燈", &["阅读灯", "书房的灯", "书房阅读灯"]),
        ("筒灯12", &["筒灯十二", "筒燈十二號", "筒灯 12 号", "筒灯#12", "筒灯012"]),
        ("二号灯", &["2号灯", "２號燈"]),
        ("301/灯带", &["三零一的灯", "三〇一灯带", "三百零一的灯"]),
        ("二楼/二楼壁灯1", &["2楼壁灯一", "壁灯一 2楼"]),
        ("Hall/Lamp 21", &["lamp twenty-one", "the lamp twenty one", "lamp number 21", "hall‘s lamp no. 21"]),
        ("2nd Floor/Spot", &["second floor light"]),
        ("Mia's Room/Desk", &["Mia‘s room light", "mias room desk", "Mia`s room lamp", "Mia´s room lamp"]),
        ("Kids' Lamp", &["kids lamp", "kid's lamp", "kids’ lamp"]),
    ] {
        let catalog = lights(&[written, "别处/别的"]);
        for name in spoken {
            assert_eq!(resolve(&catalog, name), Ok("d0"), "{name}");
        }
    }
}

#[test]
fn a_number_in_doubt_finds_nothing() {
    let catalog = lights(&["筒灯1", "筒灯2", "筒灯12", "筒灯123", "卧室1/2号灯", "Bedroom 1", "lamp 25"]);
    for name in [
        "筒灯三",
        "筒灯一二",
        "筒灯一二三",
        "筒灯两",
        "筒灯二十",
        "卧室十二号灯",
        "the bedroom one",
        "lamp two five",
    ] {
        assert_eq!(resolve(&catalog, name), Err(Code::UnknownDevice), "{name}");
    }
}

#[test]
fn names_that_loosen_alike_stay_apart() {
    let catalog = lights(&["乾燥燈", "幹燥燈", "筒灯2", "筒灯二", "卧室/卧室灯", "卧室/壁灯", "臥室/夜灯"]);
    for (name, expected) in [
        ("乾燥燈", Ok("d0")),
        ("那个 幹燥燈", Ok("d1")),
        ("干燥灯", Err(Code::AmbiguousDevice)),
        ("筒灯 2", Ok("d2")),
        ("筒灯二。", Ok("d3")),
        ("筒燈二", Err(Code::AmbiguousDevice)),
        ("卧室燈", Ok("d4")),
        ("臥室的灯", Ok("d6")),
        ("臥室壁灯", Err(Code::UnknownDevice)),
    ] {
        assert_eq!(resolve(&catalog, name), expected, "{name}");
    }
    let size = |room| catalog.in_room(room, &|_| true).map(|devices| devices.len()).map_err(|it| it.code);
    assert_eq!(["卧室", "臥室", "臥室裡"].map(size), [Ok(2), Ok(1), Err(Code::UnknownRoom)]);
}

#[test]
fn a_tokens_room_is_never_loosened() {
    let catalog = lights(&["卧室/灯带"]);
    assert!(catalog.in_room("臥室", &|_| true).is_ok());
    assert_eq!(catalog.room_name("臥室"), None);
}

#[test]
fn a_home_keeps_rooms_and_scenes_that_loosen_alike() {
    let scene = |device: &str| json!({ "actions": [{ "device_id": device, "action": "turn_on" }] });
    let home = parse(json!({
        "rooms": [{ "name": "客房1" }, { "name": "客房一" }],
        "boards": [{ "id": "b", "zigbee2mqtt": { "broker": "mqtt://broker" }, "devices": [{ "id": "筒灯2", "kind": "light" }] }],
        "scenes": { "观影1": scene("筒灯2"), "觀影一": scene("筒灯二"), "阅读": scene("筒灯2") },
    }));
    let find = |name| home.scenes.resolve_loosely(name, &|_| true).ok().map(|(name, _)| name);
    assert_eq!(
        ["观影1", "觀影一", "观影一", "閱讀"].map(find),
        [Some("观影1"), Some("觀影一"), None, Some("阅读")]
    );
    assert!(home.scenes.resolve_loosely("閱讀", &|_| false).is_err());
    // The broker may have a device of just that name.
    assert_eq!(home.scenes.resolve("觀影一", &|_| true).unwrap().1.actions[0].device_id(), Some("筒灯二"));
}

#[test]
fn the_likeliest_devices_are_suggested_first() {
    let catalog =
        lights(&["浴室/镜前灯", "儿童房/吸顶灯", "主卧/吸顶灯", "主卧/台灯", "次卧/次卧吸顶灯", "客厅/吊灯"]);
    assert_eq!(suggested(&catalog, "卧室的灯")[..4], ["d2", "d4", "d3", "d1"]);
    assert_eq!(suggested(&catalog, "臥室的吸頂燈")[..3], ["d2", "d4", "d1"]);
    for (name, first) in [
        ("卧室台灯", "d3"),
        ("主卧抬灯", "d3"),
        ("次卧大灯", "d4"),
        ("洗手间的灯", "d0"),
        ("the lounge light", "d5"),
    ] {
        assert_eq!(suggested(&catalog, name)[0], first, "{name}");
    }
    assert!(suggested(&catalog, "garage fan").is_empty());
    let only_one = catalog.resolve("卧室的灯", &|device| device.id == "d1").unwrap_err();
    assert_eq!(only_one.candidates.unwrap(), ["d1"]);
}

#[test]
fn an_action_or_a_mode_is_read_by_its_other_words() {
    let device = |kind| Device::new("it", Kind::named(kind).unwrap());
    for (kind, word, action) in [
        ("light", "turn_on", Some("on")),
        ("fan", "SwitchOff", Some("off")),
        ("ac", "關閉", Some("off")),
        ("curtain", "拉開", Some("open")),
        ("lock", "開鎖", Some("unlock")),
        ("lock", "打开", None),
        ("lock", "turn_off", None),
        ("light", "open", None),
        ("ac", "关灯", None),
        ("ac", "light.turn_off", None),
    ] {
        assert_eq!(
            device(kind).command(word, None, None).ok().map(|it| it.action).as_deref(),
            action,
            "{word}"
        );
    }
    let mode = |device: &Device, word| device.command("set_mode", None, Some(word)).ok()?.mode;
    assert_eq!(mode(&device("ac"), "除濕模式").as_deref(), Some("dry"));
    let own = Device { modes: Some(vec!["乾燥".into(), "幹燥".into()]), ..device("ac") };
    assert_eq!([mode(&own, "幹燥模式"), mode(&own, "干燥")], [Some("幹燥".into()), None]);
}

#[test]
fn a_value_is_read_from_words() {
    let brightness = [
        ("一半", 50.0),
        ("Half", 50.0),
        ("八成", 80.0),
        ("兩成半", 25.0),
        ("7成5", 75.0),
        ("十成", 100.0),
        ("四分之三", 75.0),
        ("三分之一", 33.0),
        ("最亮", 100.0),
        ("最暗", 1.0),
        ("a hundred percent", 100.0),
        ("forty-five", 45.0),
    ];
    for (kind, action, table) in [
        ("light", "set_brightness", &brightness[..]),
        ("light", "adjust_brightness", &[("minus ten", -10.0), ("負兩成", -20.0)]),
        ("light", "set_color_temperature", &[("twenty-seven hundred kelvin", 2700.0), ("max", 6500.0)]),
        ("curtain", "set_position", &[("全開", 100.0), ("min", 0.0)]),
        ("ac", "set_temperature", &[("最低", 16.0), ("攝氏二十度", 20.0), ("twenty six degrees", 26.0)]),
        (
            "ac",
            "adjust_temperature",
            &[("one point five", 1.5), ("2 and a half degrees", 2.5), ("half a degree", 0.5)],
        ),
    ] {
        for (text, amount) in table {
            assert_eq!(value(kind, action, text), Some(*amount), "{text}");
        }
    }
    for (kind, action, texts) in [
        (
            "light",
            "set_brightness",
            &["two five", "one fifty", "forty and", "七八成", "零分之一", "-half", "最快", "a"][..],
        ),
        ("light", "adjust_brightness", &["一半", "max", "ten point", "hundred hundred"]),
        ("ac", "set_temperature", &["一半", "两成", "最亮", "full"]),
    ] {
        for text in texts {
            assert_eq!(value(kind, action, text), None, "{text}");
        }
    }
}

fn in_english(number: usize) -> String {
    let small = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
                 sixteen seventeen eighteen nineteen";
    let word = |words: &str, at: usize| words.split(' ').nth(at).unwrap().to_owned();
    let (head, rest) = match number {
        0..20 => return word(small, number),
        20..100 => {
            (word("twenty thirty forty fifty sixty seventy eighty ninety", number / 10 - 2), number % 10)
        }
        100..1000 => (in_english(number / 100) + " hundred", number % 100),
        _ => (in_english(number / 1000) + " thousand", number % 1000),
    };
    if rest == 0 { head } else { format!("{head} {}", in_english(rest)) }
}

const CONFUSABLE: &str = "[灯燈台臺檯12一二十号]{1,3}('s|s|’)?";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_english_number_reads_back_and_finds_only_its_own_lamp(number in 1usize..100_000, other in 1usize..200) {
        prop_assume!(number != other);
        let words = in_english(number);
        prop_assert_eq!(value("light", "adjust_brightness", &words), Some(number as f64));
        let catalog = lights(&[format!("Lamp {number}"), format!("Lamp {other}")]);
        prop_assert_eq!(resolve(&catalog, &format!("lamp {words}")), Ok("d0"));
        prop_assert_eq!(resolve(&catalog, &format!("lamp {}", in_english(other))), Ok("d1"));
    }

    #[test]
    fn an_exact_name_wins_among_any_others(names in prop::collection::btree_set(CONFUSABLE, 1..10)) {
        let names: Vec<String> = names.into_iter().collect();
        let catalog = lights(&names);
        for (index, name) in names.iter().enumerate() {
            prop_assert_eq!(resolve(&catalog, name).map(str::to_owned), Ok(format!("d{index}")));
        }
    }

    #[test]
    fn a_room_never_takes_in_another(rooms in prop::collection::vec("[台臺檯12一二]{1,2}", 1..8), spoken in CONFUSABLE) {
        let catalog = lights(&rooms.iter().map(|room| format!("{room}/x")).collect::<Vec<_>>());
        for name in rooms.iter().chain([&spoken]) {
            let devices = catalog.in_room(name, &|_| true).unwrap_or_default();
            prop_assert!(devices.iter().all(|device| device.room == devices[0].room));
            if rooms.contains(name) {
                prop_assert_eq!(devices[0].room.as_ref(), Some(name));
            }
        }
    }

    #[test]
    fn any_text_is_safe_as_a_name_and_a_value(text in "([0零一两十百万成半分之号的 #'-]|one |hundred |and |point |the |\\PC){0,12}") {
        let catalog = lights(&["主卧/筒灯1", "次卧/Lamp 2"]);
        let found = catalog.resolve(&text, &|device| device.id == "d0");
        prop_assert!(found.map_or_else(|it| !it.error.contains("Lamp 2"), |device| device.id == "d0"));
        prop_assert!(value("light", "set_brightness", &text).is_none_or(|it| (0.0..=100.0).contains(&it)));
    }
}

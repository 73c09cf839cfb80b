//! The home file: how people save it, and what they are told of their mistakes.

use harmony_home::{Driver, Home, MAX_FILE_BYTES};
use proptest::{prelude::*, test_runner::RngSeed};

const DEMO: &str = include_str!("../src/demo-home.json5");

fn mistake(text: impl AsRef<[u8]>) -> String {
    Home::parse("home.json5", text.as_ref()).unwrap_err().to_string()
}

fn with_device(device: &str) -> String {
    format!("{{ boards: [{{ id: 'b', devices: [\n{{ id: 'x', kind: 'light' }},\n{device}] }}] }}")
}

#[test]
fn reads_the_same_however_notepad_saved_it() {
    let clean = Home::parse("home", DEMO.as_bytes()).unwrap();
    let windows = format!("\u{feff}{}", DEMO.replace('\n', "\r\n"));
    let wide = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    for bytes in [windows.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
        assert_eq!(format!("{:?}", Home::parse("home", &bytes).unwrap()), format!("{clean:?}"));
    }
    let legacy = encoding_rs::GBK.encode(DEMO).0;
    assert_eq!(
        mistake(legacy),
        "home.json5:4: the text is not UTF-8; save the file again with the encoding UTF-8"
    );
}

#[test]
fn a_mistake_is_told_with_its_file_place_and_cause() {
    let cases = [
        (
            "{ id: 'x', kind: 'fan' }",
            "home.json5:3:7: boards[0].devices[1].id: the device id \"x\" is repeated from boards[0].devices[0]",
        ),
        ("{ id: 'y', kind: 'fan', nmae: 'a' }", "unknown field `nmae`"),
        ("{ id: 'y', kind: 'toaster' }", "There is no kind \"toaster\""),
        ("{ id: 'y' }", "missing field `kind`"),
        ("{ id: ' ', kind: 'fan' }", "is blank"),
        ("{ id: 'y'， kind: 'fan' }", "， is not JSON5 punctuation"),
        ("{ id: 'y', kind: 'fan', state: { speed: 101 } }", "speed must be from 0 to 100"),
        ("{ id: 'y', kind: 'fan', state: { speed: 1, speed: 2 } }", "\"speed\" is given twice"),
        ("{ id: 'y', kind: 'lock', state: { status: 'on' } }", "status must be one of locked, unlocked"),
        ("{ id: 'y', kind: 'ac', ranges: { temperature: { min: 30, max: 16 } } }", "needs min below max"),
        ("{ id: 'y', kind: 'ac', ranges: { temperature: { min: NaN, max: 16 } } }", "needs min below max"),
        (
            "{ id: 'y', kind: 'fan', driver: { type: 'zigbee2mqtt', broker: 'mqtt://h', topic: 'z/#' } }",
            "must name one thing",
        ),
    ];
    for (device, expected) in cases {
        let told = mistake(with_device(device));
        assert!(told.starts_with("home.json5:3:") && told.contains(expected), "{told}");
    }
    assert!(
        mistake(DEMO.replace("value: 20", "value: 200"))
            .contains("scenes.movie.actions[0]: set_brightness on light_living needs")
    );
    assert!(
        mistake(DEMO.replace("device_id: \"ac_living\"", "device_id: \"ac_livnig\""))
            .contains("is it ac_living?")
    );
    assert!(mistake(DEMO.replace("离家模式", "回家模式")).contains("already means the scene"));
    assert!(mistake("{ version: 2, boards: [] }").contains("reads version 1, not 2"));
}

#[test]
fn reads_spaces_at_the_edges_and_numbers_in_quotes() {
    let plain = r#"{ version: 1, rooms: [{ name: "客厅", aliases: ["living"] }], boards: [{ id: "b", devices: [
        { id: "ac", kind: "ac", room: "客厅", approval: true, ranges: { temperature: { min: 17, max: 30, step: 0.5 } },
          state: { status: "on", temperature: 24, mode: "cool" } },
        { id: "own", kind: "light", driver: { type: "app" } } ] }],
        scenes: { cool: { actions: [{ device_id: "ac", action: "on" }] } } }"#;
    let typed = r#"{ version: "1.0", rooms: [{ name: "客厅　", aliases: [" living "] }], boards: [{ id: " b", devices: [
        { id: "ac ", kind: " AC ", room: " 客厅", approval: "True", ranges: { temperature: { min: "17", max: " ３０ ", step: "0.5" } },
          state: { status: " On ", temperature: "24°C", mode: "制冷" } },
        { "id ": "own", kind: "Light", driver: { type: " App" } } ] }],
        scenes: { " cool ": { actions: [{ device_id: " ac", action: "on " }] } } }"#;
    let read = |text: &str| format!("{:?}", Home::parse("home", text.as_bytes()).unwrap());
    assert_eq!(read(typed), read(plain));
}

#[test]
fn a_slip_of_typing_is_named() {
    for text in
        [format!("```json5\n{DEMO}```\n"), format!("Here it is:\n\n```\n{DEMO}```"), format!("{DEMO}```")]
    {
        assert!(mistake(&text).contains("this is Markdown"), "{}", mistake(&text));
    }
    for (device, expected) in [
        ("{ id：'y', kind: 'fan' }", "： is not JSON5 punctuation"),
        ("{ id: “y”, kind: 'fan' }", "“ is not JSON5 punctuation"),
        ("{ id: \"y”, kind: \"fan\" }", "” is not JSON5 punctuation"),
        ("{ kind: 'fan', id: \"y” }\n", "” is not JSON5 punctuation"),
        ("{ id: 'y', kind: 'fan', aliases: ['a'、'b'] }", "、 is not JSON5 punctuation"),
        ("{ id: 'y', kind: 'fan', state: { speed: 5， } }", "， is not JSON5 punctuation"),
        ("{ id: 0x00158d, kind: 'fan' }", "put it in quotes"),
        ("{ id: 'y', kind: 'fan', aliases: 'a, b' }", "a list is wanted"),
        ("# a fan", "a comment starts with //"),
        ("{ id: ' x ', kind: 'fan' }", "is repeated"),
        ("{ id: 'y', kind: 'fan', approval: 'no' }", "approval: expected true or false"),
        (
            "{ id: 'y', kind: 'ac', ranges: { temperature: { min: '17,5', max: 30 } } }",
            "min: expected a plain number",
        ),
    ] {
        let told = mistake(with_device(device));
        assert!(told.starts_with("home.json5:3:") && told.contains(expected), "{told}");
    }
}

#[test]
fn a_file_past_a_limit_is_refused() {
    assert!(mistake(vec![b' '; MAX_FILE_BYTES + 1]).contains("limit of 8 MiB"));
    let devices: String = (0..10_000).map(|n| format!("{{id:'d{n}',kind:'fan'}},")).collect();
    assert!(mistake(with_device(&devices)).contains("10001 devices are more than the limit"));
    let deep = "[".repeat(1_000_000);
    for text in [
        deep.clone(),
        with_device(&format!("{{ id: 'y', kind: 'fan', state: {{ speed: {deep}")),
        format!("{{ other: {deep}"),
    ] {
        assert!(mistake(text).starts_with("home.json5:"));
    }
}

#[test]
fn a_password_is_read_and_never_shown() {
    let driver = |fields: &str| {
        with_device(&format!(
            "{{ id: 'y', kind: 'fan', driver: {{ type: 'zigbee2mqtt', topic: 'z/y', {fields} }} }}"
        ))
    };
    let home = Home::parse("home", driver("broker: 'mqtts://me:hunter%402@host'").as_bytes()).unwrap();
    let Driver::Zigbee2Mqtt { broker, .. } = &home.boards[0].devices[1].driver else { panic!("not zigbee") };
    assert_eq!((broker.port, broker.password.as_ref().unwrap().expose()), (8883, "hunter@2"));
    let spaced =
        Home::parse("home", driver("broker: 'mqtt://h', username: 'me', password: ' a '").as_bytes())
            .unwrap();
    let Driver::Zigbee2Mqtt { broker, .. } = &spaced.boards[0].devices[1].driver else {
        panic!("not zigbee")
    };
    assert_eq!(broker.password.as_ref().unwrap().expose(), " a ");
    assert!(!format!("{home:?}").contains("hunter"));
    assert!(!mistake(driver("broker: 'http://me:hunter2@host'")).contains("hunter"));
    assert!(!mistake(driver("broker: 'mqtt://host', username: 'me', password: 246810")).contains("246810"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_is_read_or_its_mistake_is_placed(at in 0..DEMO.len(), cut in 0usize..40, patch in prop::collection::vec(any::<u8>(), 0..4)) {
        let mut bytes = DEMO.as_bytes().to_vec();
        bytes.splice(at..(at + cut).min(DEMO.len()), patch);
        if let Err(error) = Home::parse("home.json5", &bytes) {
            prop_assert!(error.to_string().starts_with("home.json5:"));
        }
    }
}

#[test]
fn an_empty_file_is_called_empty() {
    for bytes in [&b""[..], b"\xef\xbb\xbf\r\n"] {
        assert_eq!(Home::parse("home", bytes).unwrap_err().to_string(), "home: the file is empty");
    }
}

#[test]
fn a_scene_leaves_to_the_broker_only_what_it_alone_knows() {
    for (device, action, is_sound) in [
        ("台灯", "set_color_temperature", true),
        ("imported", "on", true),
        ("台灯", "unlock", false),
        ("imported", "explode", false),
    ] {
        let text = format!(
            r#"{{ boards: [{{ id: "z", zigbee2mqtt: {{ broker: "mqtt://broker" }},
                devices: [{{ id: "lamp", kind: "light", name: "台灯", driver: {{ type: "zigbee2mqtt" }} }}] }}],
              scenes: {{ s: {{ actions: [{{ device_id: "{device}", action: "{action}", value: 3000 }}] }} }} }}"#
        );
        assert_eq!(Home::parse("home", text.as_bytes()).is_ok(), is_sound, "{device} {action}");
    }
}

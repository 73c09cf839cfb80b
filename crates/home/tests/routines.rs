//! Routines as they are written, stored and read back, and the commands that undo a command.

use harmony_home::{
    At, Between, Catalog, Command, Device, GET_STATUS, Home, Kind, Language, Rgb, Routine, SceneAction,
    State, TimeOfDay, Trigger, Values, Wish,
};
use jiff::civil::{Weekday, time};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

const DEVICES: &str = "boards: [{ id: 'b', devices: [
    { id: 'lamp', kind: 'light', name: 'Lamp', room: 'Hall' }, { id: 'button', kind: 'button', name: 'Button' },
    { id: 'ac', kind: 'ac', name: '空调' }] }]";
const DAYS: [[&str; 4]; 7] = [
    ["mon", "Monday", "周一", "星期一"],
    ["tue", "TUES", "周二", "礼拜二"],
    ["wed", " Wednesday ", "週三", "星期三"],
    ["thu", "thurs", "周四", "星期四"],
    ["fri", "Friday", "周五", "禮拜五"],
    ["sat", "ＳＡＴ", "周六", "星期六"],
    ["sun", "Sunday", "周日", "星期天"],
];
const OPTIONAL: [&str; 10] = [
    "color_temperature",
    "color",
    "fan_mode",
    "swing",
    "preset",
    "tilt",
    "mode",
    "source",
    "position",
    "battery",
];

fn read(mut written: Value) -> Result<Routine, String> {
    if written.get("actions").is_none() {
        written["notify"] = "hello".into();
    }
    serde_json::from_value(written).map_err(|error| error.to_string())
}

fn home(rest: &str) -> Result<Home, String> {
    Home::parse("home.json5", format!("{{ {DEVICES},\n{rest} }}").as_bytes())
        .map_err(|error| error.to_string())
}

fn catalog() -> Catalog {
    let home = home("").unwrap();
    Catalog::new(home.devices().cloned().collect(), &home.rooms)
}

fn time_of_day() -> impl Strategy<Value = String> {
    "([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?|sunrise|sunset|日出|日落"
}

fn date() -> impl Strategy<Value = String> {
    "20[3-9][0-9]-(0[1-9]|1[0-2])-[01][1-9][T ][01][0-9]:[0-5][0-9](:[0-5][0-9](\\.[0-9]{1,9})?)?\
     (Z|[+-][01][0-9]:[0-5][0-9])?"
}

fn seconds(most: u64) -> impl Strategy<Value = f64> {
    (1..=most * 1000).prop_map(|millis| millis as f64 / 1000.0)
}

fn trigger() -> impl Strategy<Value = Value> {
    let days = prop::sample::subsequence(DAYS.map(|names| names[0]).to_vec(), 0..=7);
    prop_oneof![
        seconds(366 * 86_400).prop_map(|after| json!({ "after_seconds": after })),
        (time_of_day(), days, -720..=720)
            .prop_map(|(at, days, offset)| json!({ "at": at, "days": days, "offset_minutes": offset })),
        date().prop_map(|at| json!({ "at": at })),
        Just(json!({ "when": { "device_id": "button", "event": "single" } })),
        (0..100, seconds(86_400)).prop_map(|(above, held)| {
            json!({ "when": { "device_id": "lamp", "property": "brightness", "above": above, "for_seconds": held } })
        }),
    ]
}

fn command() -> impl Strategy<Value = Value> {
    prop_oneof![
        ("\\PC{1,8}", "\\PC{1,8}").prop_map(|(id, action)| json!({ "device_id": id, "action": action })),
        (0..=100)
            .prop_map(|value| json!({ "device_id": "lamp", "action": "set_brightness", "value": value })),
        Just(
            json!({ "device_id": "ac", "action": "set", "settings": { "mode": "cool", "temperature": 24 } })
        ),
        Just(json!({ "room": "Hall", "kind": "灯", "except": ["lamp"], "action": "off" })),
        Just(json!({ "kind": "ac", "action": "set_mode", "mode": "heat" })),
    ]
}

fn action() -> impl Strategy<Value = Value> {
    prop_oneof![command(), seconds(86_400).prop_map(|wait| json!({ "wait_seconds": wait }))]
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof![
        any::<String>(),
        "[-0-9:TZ+. ~至：周日\\[\\]]{0,30}",
        "[-+]?[0-9]{4,6}-12-31T23:59:60[-+]2[0-9]:59"
    ]
}

fn with_everything(kind: Kind) -> Device {
    let mut device = Device::new("it", kind);
    device.with = OPTIONAL.into_iter().filter(|name| kind.has_property(name)).map(String::from).collect();
    device
}

/// Each action, and each property at a few values, alone and in pairs.
fn commands_of(device: &Device) -> Vec<Command> {
    let mut commands = vec![Command::new(GET_STATUS)];
    for action in device.kind.actions() {
        for value in [None, Some(json!(30)), Some(json!(-2))] {
            commands.extend(device.command(&action, value.as_ref(), None));
        }
    }
    let mut settings = vec![("status", json!("on")), ("status", json!("off"))];
    for property in device.properties().filter(|it| it.is_writable()) {
        let values = match property.values {
            Values::Number { range, .. } => {
                range.iter().flat_map(|it| [json!(it.min), json!(it.max)]).collect()
            }
            Values::Choice(choices) => choices.iter().take(2).map(Value::from).collect(),
            Values::Boolean => vec![json!(true), json!(false)],
            Values::Color => vec![json!("#ff0000"), json!("#0000ff")],
            Values::Text { .. } => vec![json!("text")],
        };
        settings.extend(values.into_iter().map(|value| (property.name, value)));
    }
    for (index, (name, value)) in settings.iter().enumerate() {
        for (other, other_value) in &settings[index..] {
            let settings = json!({ *name: value, *other: other_value });
            commands.extend(device.grant(Wish {
                action: "set",
                settings: Some(&settings),
                ..Wish::default()
            }));
        }
    }
    commands
}

fn check_undo(device: &Device, before: &State, command: &Command) {
    let mut state = before.clone();
    device.apply(&mut state, command, None);
    let undoing = device.commands_to_undo(before, &state);
    assert_eq!(undoing.is_empty(), state == *before, "{command:?} on {before:?} gives {undoing:?}");
    for step in &undoing {
        assert!(device.recheck(step).is_ok(), "{step:?}");
        device.apply(&mut state, step, None);
    }
    // A lamp that shows a colour is not sent through white for the sake of a temperature that it does not show.
    if let (Some(color), Some(kelvin)) = (before.get("color"), before.get("color_temperature"))
        && *color != Rgb::white_of(kelvin.as_f64().unwrap()).to_string()
    {
        state["color_temperature"] = kelvin.clone();
    }
    assert_eq!(state, *before, "{}: {command:?} is undone by {undoing:?}", device.kind.name());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_time_is_read_exactly_if_a_clock_can_show_it(hour in 0..30i8, minute in 0..70i8, colon in "[:：]") {
        let expected = (hour < 24 && minute < 60).then(|| At::Next(TimeOfDay::Clock(time(hour, minute, 0, 0))));
        prop_assert_eq!(At::read(&format!(" {hour}{colon}{minute:02}"), None).ok(), expected);
    }

    #[test]
    fn days_are_read_in_any_spelling(chosen in prop::collection::vec((0..7usize, 0..4usize), 1..9)) {
        let words: Vec<&str> = chosen.iter().map(|(day, spelling)| DAYS[*day][*spelling]).collect();
        let trigger = read(json!({ "at": "07:00", "days": words })).unwrap().trigger;
        let Trigger::At { at: At::Every(_, days), .. } = trigger else { panic!("{trigger:?}") };
        for (index, day) in Weekday::Monday.cycle_forward().take(7).enumerate() {
            prop_assert_eq!(days.has(day), chosen.iter().any(|(it, _)| *it == index));
        }
    }

    #[test]
    fn a_window_is_any_two_different_times(from in time_of_day(), to in time_of_day(), dash in " ?[-–~～到至] ?") {
        let ends = [&from, &to].map(|text| At::read(text, None).unwrap());
        let window = format!("{from}{dash}{to}").parse::<Between>().ok();
        prop_assert_eq!(window.map(|it| [At::Next(it.from), At::Next(it.to)]), (ends[0] != ends[1]).then_some(ends));
    }

    #[test]
    fn any_text_is_refused_or_is_stored_as_it_was_read(text in text()) {
        let entries = [
            json!({ "at": text }),
            json!({ "at": "07:00", "days": [text] }),
            json!({ "at": "07:00", "between": text }),
        ];
        for entry in entries {
            match read(entry) {
                Ok(routine) => prop_assert_eq!(read(json!(routine)), Ok(routine)),
                Err(error) => prop_assert!(error.contains("needs") || error.contains("is no day"), "{}", error),
            }
        }
    }

    #[test]
    fn an_action_is_stored_as_it_was_read(written in action()) {
        let action: SceneAction = serde_json::from_value(written).unwrap();
        prop_assert_eq!(serde_json::from_str::<SceneAction>(&json!(action).to_string()).unwrap(), action);
    }

    #[test]
    fn a_routine_is_stored_as_it_was_read_and_told_in_one_line(
        mut written in trigger(),
        mut actions in prop::collection::vec(action(), 0..12),
        last in command(),
        grace in seconds(86_400),
        between in prop::option::of(select(vec!["22:00-6:00", "日落到24:00"])),
    ) {
        actions.push(last);
        written["actions"] = actions.into();
        written["grace_seconds"] = grace.into();
        written["between"] = between.into();
        let routine = read(written).unwrap();
        prop_assert_eq!(&serde_json::from_str::<Routine>(&json!(routine).to_string()).unwrap(), &routine);
        for (language, stop) in [(Language::English, '.'), (Language::Chinese, '。')] {
            let summary = routine.summary(&catalog(), language);
            prop_assert!(summary.ends_with(stop) && !summary.contains('\n'), "{}", summary);
        }
    }

    #[test]
    fn undoing_puts_any_state_back(
        kind in select(Kind::all().collect::<Vec<_>>()),
        picks in prop::collection::vec(any::<prop::sample::Index>(), 1..30),
    ) {
        let device = with_everything(kind);
        let commands = commands_of(&device);
        let mut state = device.initial_state(&State::new()).unwrap();
        for pick in picks {
            check_undo(&device, &state, pick.get(&commands));
            device.apply(&mut state, pick.get(&commands), None);
        }
    }
}

#[test]
fn every_command_of_every_kind_is_undone_from_off_and_from_on() {
    for kind in Kind::all() {
        for device in [Device::new("it", kind), with_everything(kind)] {
            let off = device.initial_state(&State::new()).unwrap();
            let mut on = off.clone();
            for action in ["on", "unlock", "start"] {
                device.apply(&mut on, &Command::new(action), None);
            }
            for command in commands_of(&device) {
                check_undo(&device, &off, &command);
                check_undo(&device, &on, &command);
            }
        }
    }
}

#[test]
fn what_is_in_doubt_is_no_time() {
    let texts = [
        "7",
        "7:5",
        "7pm",
        "24:00",
        "-1:00",
        "2030-01-31",
        "2030-02-30T07:00",
        "2030-01-31T07:00[Asia/Tokyo]",
        "2030-01-31T07:00+08:00:30",
    ];
    for text in texts {
        assert!(At::read(text, None).is_err(), "{text}");
    }
}

#[test]
fn a_summary_says_what_and_when_in_either_language() {
    let off = json!([{ "device_id": "lamp", "action": "off" }]);
    let cases = [
        (
            json!({ "after_seconds": 5400, "actions": off }),
            "After 1 hour 30 minutes: turn off Lamp.",
            "1 小时 30 分钟后：关闭Lamp。",
        ),
        (
            json!({ "at": "sunset", "days": ["weekdays"], "offset_minutes": -30 }),
            "Monday to Friday 30 minutes before sunset: notify \"hello\".",
            "每周一至周五 日落前 30 分钟：通知“hello”。",
        ),
        (
            json!({ "at": "7:00", "days": ["fri", "mon"], "between": "22:00-sunrise" }),
            "Every Monday, Friday at 07:00, between 22:00 and sunrise: notify \"hello\".",
            "每周一、周五 07:00，仅限 22:00 至 日出：通知“hello”。",
        ),
        (
            json!({ "at": "2030-01-31T07:00+08:00" }),
            "On 2030-01-31 at 07:00 (UTC+08): notify \"hello\".",
            "2030年1月31日 07:00 (UTC+08)：通知“hello”。",
        ),
        (
            json!({ "when": { "device_id": "lamp", "property": "brightness", "above": 50, "for_seconds": 60 } }),
            "When \"Brightness\" of Lamp goes above 50% and stays so for 1 minute: notify \"hello\".",
            "每当Lamp的“亮度”高于 50%并持续 1 分钟：通知“hello”。",
        ),
    ];
    for (written, english, chinese) in cases {
        let routine = read(written).unwrap();
        let summaries = [Language::English, Language::Chinese].map(|it| routine.summary(&catalog(), it));
        assert_eq!(summaries, [english, chinese]);
    }
}

#[test]
fn a_routine_is_in_chinese_if_anything_that_it_names_is() {
    for (device, language) in [("lamp", Language::English), ("ac", Language::Chinese)] {
        let written = json!({ "at": "07:00", "actions": [{ "device_id": device, "action": "off" }] });
        assert_eq!(read(written).unwrap().language(&catalog()), language);
    }
}

#[test]
fn a_mistake_in_the_home_file_is_told_with_its_routine() {
    let cases = [
        ("after_seconds: 5", "no moment to count after_seconds from"),
        ("at: '07:00'", "at needs days"),
        ("at: '25:00', days: ['daily']", "at needs 07:00"),
        ("at: '07:00', days: ['someday']", "is no day"),
        ("at: '2030-01-31T07:00', days: ['mon']", "A date happens once"),
        ("at: 'sunset', days: ['daily']", "need location"),
        ("at: '07:00', days: ['daily'], between: 'sunset-23:00'", "need location"),
        ("at: '07:00', days: ['daily'], offset_minutes: 721", "at most 720"),
        ("at: '07:00', days: ['daily'], grace_seconds: -1", "grace_seconds must be"),
        ("at: '07:00', days: ['daily'], scene_name: 'none'", "There is no scene"),
        ("at: '07:00', days: ['daily'], actions: [{ wait_seconds: 5 }]", "In actions"),
        ("at: '07:00', days: ['daily'], actions: [{ device_id: 'lamp', action: 'unlock' }]", "actions[0]"),
        ("when: { device_id: 'button', event: 'triple' }", "has no event"),
        ("when: { device_id: 'lamp', property: 'brightness', above: 100 }", "would never cross"),
        ("when: { device_id: 'lamp', property: 'status' }", "takes equals"),
        ("name: 'x'", "exactly one trigger"),
    ];
    for (fields, cause) in cases {
        let error = home(&format!("routines: {{ wake: {{ {fields}, notify: 'hello' }} }}")).unwrap_err();
        let is_placed = error.starts_with("home.json5:4:") && error.contains("routines.wake");
        assert!(is_placed && error.contains(cause), "{error}");
    }
}

#[test]
fn listed_routines_need_names_of_their_own() {
    let listed = |names: [&str; 2]| {
        let [first, second] =
            names.map(|name| format!("{{ {name} at: '7:00', days: ['daily'], notify: 'hi' }}"));
        home(&format!("routines: [{first}, {second}]")).map(|home| home.time.routines.len())
    };
    assert_eq!(listed(["name: 'a',", "name: 'b',"]), Ok(2));
    assert!(listed(["name: 'a',", ""]).unwrap_err().contains("it needs a name"));
    assert!(listed(["name: 'a',", "name: 'A',"]).unwrap_err().contains("is repeated"));
}

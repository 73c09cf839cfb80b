//! Properties that hold whatever Home Assistant says. tests/home-assistant has the real program.

use std::sync::Arc;

use harmony_home::{State, Values};
use harmony_link::{Job, JobEnd};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Map, Value, json, value::to_raw_value};

use super::{
    entity::{Entity, READINGS, TRAITS, Traits},
    errand::{Errand, Subject},
    known::Known,
    messages::Message,
    motion::Journey,
    orders::Orders,
    profile::{DOMAINS, Degrees, Profile},
};

const OURS: &str = "our call";
const DEADLINE: u64 = 2000;

fn entity(id: &str, state: &str, attributes: Value, context: Value) -> Entity {
    serde_json::from_value(
        json!({ "entity_id": id, "state": state, "attributes": attributes, "context": context }),
    )
    .unwrap()
}

fn profile_of(entity: &Entity, degrees: Degrees) -> Option<Profile> {
    let traits = Traits::default().revised_by(entity).unwrap_or_default();
    Profile::of(&entity.entity_id, &traits, degrees, None)
}

fn orders_for(profile: &Profile, entity: &Entity, action: &str, value: Option<Value>) -> Orders {
    let device = Arc::new(profile.device.clone());
    let command = device.command(action, value.as_ref(), None).unwrap();
    let mut target = profile.read(entity);
    device.apply(&mut target, &command, None);
    Orders::of(&Job { id: 1, device, command, target, deadline: DEADLINE }, profile, entity).unwrap()
}

fn any_word() -> impl Strategy<Value = String> {
    let known = [
        "on",
        "off",
        "heat",
        "cool",
        "open",
        "jammed",
        "unknown",
        "playing",
        "docked",
        "NaN",
        "-1e308",
        "42",
        "",
        "°F",
        "%",
        "hs",
        "color_temp",
        "battery",
        "power",
        "garage",
        "error",
        "code",
        "status",
        "online",
        "open",
        "temperature",
    ];
    prop_oneof![4 => select(known.to_vec()).prop_map(str::to_owned), 1 => "(?s).{0,70}"]
}

fn any_value() -> impl Strategy<Value = Value> {
    let odd =
        [json!(null), json!(true), json!(1e300), json!(-1e300), json!(1e-9), json!({}), json!([1, 2, 3])];
    prop_oneof![
        select(odd.to_vec()),
        (-5..300).prop_map(Value::from),
        any_word().prop_map(Value::from),
        prop::collection::vec(any_word(), 0..4).prop_map(Value::from),
    ]
}

fn any_entity() -> impl Strategy<Value = Entity> {
    let shown = [
        "brightness",
        "color_temp_kelvin",
        "rgb_color",
        "percentage",
        "temperature",
        "volume_level",
        "preset_mode",
    ];
    let names = [TRAITS, READINGS, &shown].concat();
    let attributes = prop::collection::vec((select(names), any_value()), 0..60);
    (select(DOMAINS), any_word(), attributes, any::<u16>()).prop_map(
        |(domain, state, attributes, features)| {
            let mut attributes: Map<_, _> =
                attributes.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
            attributes.insert("supported_features".to_owned(), features.into());
            entity(&format!("{domain}.x"), &state, attributes.into(), json!({}))
        },
    )
}

#[derive(Clone, Debug)]
enum Happening {
    Answer,
    Shows { state: &'static str, by: Value },
    Pause(u64),
}

fn any_happening() -> impl Strategy<Value = Happening> {
    let contexts = vec![
        json!({ "id": OURS, "user_id": "us" }),
        json!({ "id": "x" }),
        json!({ "id": "y", "user_id": "them" }),
    ];
    let states = vec!["locked", "unlocked", "locking", "jammed", "unavailable", "unknown"];
    prop_oneof![
        Just(Happening::Answer),
        (select(states), select(contexts)).prop_map(|(state, by)| Happening::Shows { state, by }),
        (0..400_u64).prop_map(Happening::Pause),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_entity_gives_a_valid_device_and_a_state_that_fits_it(entity in any_entity(), is_metric: bool) {
        let degrees = if is_metric { Degrees::Celsius } else { Degrees::Fahrenheit };
        if let Some(profile) = profile_of(&entity, degrees) {
            prop_assert_eq!(profile.device.validate(), Ok(()));
            let checked = profile.device.check_state(&profile.read(&entity));
            prop_assert!(checked.is_ok(), "{checked:?}");
        }
    }

    #[test]
    fn a_lock_is_confirmed_only_while_it_shows_locked(
        start in select(vec!["locked", "unlocked", "jammed"]),
        happenings in prop::collection::vec(any_happening(), 0..12),
    ) {
        let mut lock = entity("lock.x", start, json!({}), json!({}));
        let profile = profile_of(&lock, Degrees::Celsius).unwrap();
        let orders = orders_for(&profile, &lock, "lock", None);
        let mut known = Known::default();
        let subject = Subject { entity: &Arc::new(lock.clone()), status: profile.status, members: &[], is_second_hand: false, journey: Journey::default() };
        let mut errand = Errand::new(0, DEADLINE, orders, subject, &known);
        prop_assert_eq!(errand.next_call(0).map(|call| call.service), Some("lock"));
        errand.note_sent(1);
        let (mut now, mut is_answered, mut locked_by) = (0, false, None);
        let ending = [Happening::Pause(DEADLINE)];
        let verdict = happenings.into_iter().chain(ending).find_map(|happening| {
            match happening {
                Happening::Answer if is_answered => {}
                Happening::Answer => {
                    is_answered = true;
                    errand.take_answer(Ok(to_raw_value(&json!({ "context": { "id": OURS } })).unwrap()));
                }
                Happening::Shows { state, by } => {
                    if state != lock.state {
                        locked_by = (state == "locked" && lock.is_available()).then(|| by["user_id"].clone());
                    }
                    let new = entity("lock.x", state, json!({}), by);
                    errand.take_change(&lock, &new, false);
                    lock = new;
                }
                Happening::Pause(time) => now += time,
            }
            errand.judge(now, &lock, &mut known)
        });
        match verdict.expect("the deadline brings a verdict") {
            JobEnd::Done(_) => prop_assert!(is_answered && locked_by.is_some_and(|user| user != "them")),
            JobEnd::DoneSaysGateway(_) => prop_assert!(is_answered && lock.state == "locked"),
            JobEnd::Unconfirmed(_) => prop_assert!(is_answered && lock.state == "jammed"),
            other => prop_assert!(matches!(other, JobEnd::MayStillRun(_)), "{other:?}"),
        }
    }

    #[test]
    fn a_damaged_frame_is_an_error_or_no_more_messages(at in 0..120_usize, patch in "[\\[\\]{}\",:a0]{0,3}") {
        let mut frame = r#"[{"id":3,"type":"result","success":true,"result":null},{"id":2,"type":"event","event":{"event_type":"state_changed","data":{}}}]"#.to_owned();
        prop_assert_eq!(Message::all_in(&frame).unwrap().len(), 2);
        frame.replace_range(at..=at, &patch);
        prop_assert!(Message::all_in(&frame).map_or(true, |messages| messages.len() <= 2));
    }
}

/// Every value that we offer, sent to an entity that takes it as it is, with what we then read.
fn round_trips(start: &Entity, degrees: Degrees, name: &str, attribute: &str) -> Vec<(f64, Value, State)> {
    let profile = profile_of(start, degrees).unwrap();
    let Values::Number { range: Some(range), .. } = profile.device.property(name).unwrap().values else {
        panic!("a range")
    };
    let steps = ((range.max - range.min) / range.step).round() as u32;
    let offered = (0..=steps)
        .map(|step| range.nearest(range.min + f64::from(step) * range.step))
        .filter(|it| *it > 0.0);
    let trip = |asked: f64| {
        let orders = orders_for(&profile, start, &format!("set_{name}"), Some(asked.into()));
        let sent = orders.calls.back().unwrap().data[attribute].clone();
        let mut after = start.clone();
        after.attributes.insert(attribute.to_owned(), sent.clone());
        assert!(orders.goal.is_met(&after, start), "{asked}");
        (asked, sent, profile.read(&after))
    };
    offered.map(trip).collect()
}

#[test]
fn every_brightness_reads_back_as_it_was_asked() {
    let lamp = entity("light.x", "on", json!({ "supported_color_modes": ["brightness"] }), json!({}));
    let trips = round_trips(&lamp, Degrees::Celsius, "brightness", "brightness");
    assert_eq!(trips.len(), 100);
    for (asked, _, state) in trips {
        assert_eq!(state["brightness"].as_f64(), Some(asked));
    }
}

#[test]
fn a_fan_is_sent_only_its_own_speeds() {
    let fan =
        entity("fan.x", "on", json!({ "supported_features": 49, "percentage_step": 100.0 / 3.0 }), json!({}));
    let mut sent: Vec<Value> =
        round_trips(&fan, Degrees::Celsius, "speed", "percentage").into_iter().map(|it| it.1).collect();
    sent.dedup();
    assert_eq!(sent, [33, 66, 100]);
}

#[test]
fn a_fahrenheit_home_is_sent_whole_degrees_within_its_limits() {
    for (min, max) in [(45.0, 95.0), (60.8, 86.0), (61.0, 88.0), (44.6, 89.6), (110.0, 140.0)] {
        let attributes = json!({ "supported_features": 1, "hvac_modes": ["off", "heat"], "min_temp": min, "max_temp": max });
        let heater = entity("climate.x", "heat", attributes, json!({}));
        for (asked, sent, state) in round_trips(&heater, Degrees::Fahrenheit, "temperature", "temperature") {
            let is_inside = sent.is_i64() && (min..=max).contains(&sent.as_f64().unwrap());
            assert!(is_inside || sent == min || sent == max, "{asked} as {sent}");
            assert!((state["temperature"].as_f64().unwrap() - asked).abs() <= 0.31, "{asked}: {state:?}");
        }
    }
}

#[test]
fn a_lamp_that_is_within_a_mired_is_there_already() {
    let attributes = json!({ "supported_color_modes": ["color_temp"], "color_temp_kelvin": 2702 });
    let lamp = entity("light.x", "on", attributes, json!({}));
    let profile = profile_of(&lamp, Degrees::Celsius).unwrap();
    for (asked, is_there) in [(2700, true), (2750, false), (2650, false)] {
        let orders = orders_for(&profile, &lamp, "set_color_temperature", Some(asked.into()));
        assert_eq!(orders.goal.is_met(&lamp, &lamp), is_there, "{asked}");
    }
}

#[test]
fn a_curtain_that_tops_out_just_short_is_open_already() {
    for (position, is_open) in [(99, true), (90, false)] {
        let attributes = json!({ "supported_features": 15, "current_position": position });
        let curtain = entity("cover.x", "open", attributes, json!({}));
        let orders = orders_for(&profile_of(&curtain, Degrees::Celsius).unwrap(), &curtain, "open", None);
        assert_eq!(orders.goal.is_met(&curtain, &curtain), is_open, "{position}");
    }
}

#[test]
fn a_colour_is_sent_at_full_strength() {
    let lamp = entity("light.x", "on", json!({ "supported_color_modes": ["rgb"] }), json!({}));
    let orders =
        orders_for(&profile_of(&lamp, Degrees::Celsius).unwrap(), &lamp, "set_color", Some("#402000".into()));
    assert_eq!(orders.calls[0].data["rgb_color"], json!([255, 128, 0]));
}

//! A part of a row that a later release wrote costs only itself.

use std::sync::Arc;

use harmony_home::{Code, Device, Kind};
use harmony_link::{Outcome, Report, Request};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{
    ByHand,
    pair::{Pair, altered, body, dim, find, may_still_run, sentence, state},
    seeded, started, stored,
};

fn with_three_commands() -> Pair {
    let mut pair = Pair::new();
    for brightness in [10, 20, 30] {
        pair.submit(dim(brightness));
    }
    pair
}

fn names(pair: &Pair) -> Vec<&'static str> {
    pair.hub.outcomes.iter().map(Outcome::name).collect()
}

/// Three commands, the second of whose orders has this field, delivered twice.
fn with_order_field(field: &str, value: &Value) -> Pair {
    let mut pair = with_three_commands();
    let commands = altered(&pair.hub_turn(&[]), "cmd_", |row| row["commands"][1][field] = value.clone());
    let answer = pair.node_turn(&[commands.clone(), commands].concat());
    pair.hub_turn(&answer);
    pair
}

/// Three commands that ran, the second of whose verdicts is altered.
fn with_verdict(alter: impl Fn(&mut Value)) -> Pair {
    let mut pair = with_three_commands();
    let answer = altered(&pair.answer(), "confirm_", |row| alter(&mut row["verdicts"][1]));
    pair.hub_turn(&answer);
    pair
}

#[test]
fn an_unreadable_order_is_refused_and_its_neighbours_run() {
    let unreadable = [
        ("type", json!("harmony.device.blink")),
        ("type", json!("harmony.device.list")),
        ("value", json!({ "hue": 10 })),
        ("mode", json!(3)),
        ("deadline", json!("soon")),
    ];
    for (field, value) in unreadable {
        let pair = with_order_field(field, &value);
        assert_eq!(pair.node.ran, ["on 10", "on 30"]);
        assert_eq!(names(&pair), ["confirmed", "refused", "confirmed"]);
        assert!(sentence(&pair.hub.outcomes[1]).contains("cannot read the command"));
    }
}

#[test]
fn an_order_that_ran_is_not_refused_when_it_comes_again_unreadable() {
    let mut pair = Pair::new();
    pair.submit(dim(40));
    pair.answer();
    pair.now += 200;
    let again = altered(&pair.hub_turn(&[]), "cmd_", |row| row["commands"][0]["type"] = "later".into());
    let answer = pair.node_turn(&again);
    assert_eq!(body(find(&answer, "confirm_").unwrap())["verdicts"][0]["result"], "done");
}

#[test]
fn an_unknown_type_of_row_leaves_its_orders_standing() {
    let mut node = started(ByHand::node());
    let commands = altered(&stored("cmd_"), "", |row| {
        row["type"] = "harmony.device.events".into();
        row["cancelled"] = json!([{ "from": 7, "to": 9 }]);
    });
    node.exchange(15, &commands);
    assert_eq!(node.ran, ["on 40"]);
}

#[test]
fn an_unreadable_verdict_claims_neither_that_it_ran_nor_that_it_will_not() {
    for (field, value) in
        [("result", json!("queued")), ("result", json!({ "done": 0.5 })), ("status", json!("fine"))]
    {
        let pair = with_verdict(|verdict| verdict[field] = value.clone());
        assert_eq!(names(&pair), ["confirmed", "unknown", "confirmed"]);
        assert!(may_still_run(&pair.hub.outcomes[1]), "{field}: {value}");
    }
}

#[test]
fn a_refusal_with_an_unknown_code_is_still_a_refusal() {
    let pair = with_verdict(|it| {
        *it = json!({ "seq": 2, "result": "refused", "code": "too_hot", "error": "it is hot" })
    });
    assert_eq!(names(&pair), ["confirmed", "refused", "confirmed"]);
    assert_eq!(pair.hub.outcomes[1].failure().unwrap().code, Code::DeviceError);
    assert!(sentence(&pair.hub.outcomes[1]).contains("it is hot"));
}

#[test]
fn a_hello_with_unknown_parts_is_still_answered() {
    let mut node = started(ByHand::node());
    let hello = altered(&stored("hello_")[..1], "", |hello| {
        *hello =
            json!({ "type": "harmony.relay", "seeking": [{ "room": "porch" }, "porch"], "holdings": [] });
    });
    assert!(find(&node.exchange(5, &hello), "hello_").is_some());
}

#[test]
fn an_unreadable_status_takes_the_place_of_the_older_one() {
    let mut pair = Pair::new();
    pair.node.peer.report(5, "lamp", Report::Fresh(state(json!({ "brightness": 70 })))).unwrap();
    let status = altered(&pair.node_turn(&[]), "status_", |status| status["state"] = json!([70]));
    pair.hub_turn(&status);
    assert_eq!(pair.hub.peer.hub().unwrap().device(pair.now, "lamp").state, None);
    assert_eq!(pair.ask(dim(40)).name(), "confirmed");
}

#[test]
fn an_unreadable_device_costs_only_itself() {
    let mut node = ByHand::node();
    node.peer.host(0, Arc::new(Device::new("arm", Kind::named("switch").unwrap())), None).unwrap();
    let mut pair = Pair::meeting(node, |board| board["devices"][0]["kind"] = "robot".into());
    assert!(pair.hub.peer.hub().unwrap().boards(pair.now)[0].ready);
    assert_eq!(pair.ask(dim(40)).name(), "confirmed");
    let outcome = pair.ask(Request { device_id: "arm".into(), ..dim(40) });
    assert!(sentence(&outcome).contains("cannot read how its board describes arm"));

    // Its report still counts, or each heartbeat would make the hub ask for everything again.
    pair.now = 11_000;
    let heartbeat = pair.node_turn(&[]);
    assert!(find(&heartbeat, "hello_").is_some());
    pair.hub_turn(&heartbeat);
    assert_eq!(find(&pair.hub.exchange(15_000, &[]), "cmd_"), None);
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "[a-z_]{12,20}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map("[a-z]{1,6}", inner, 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_value_in_one_order_leaves_the_others_and_the_truth_alone(
        field in prop::sample::select(&["type", "device", "action", "value", "mode", "deadline", "later"][..]),
        value in any_json(),
    ) {
        let pair = with_order_field(field, &value);
        let has_run = pair.node.ran.len() == 3;
        prop_assert_eq!(names(&pair), ["confirmed", if has_run { "confirmed" } else { "refused" }, "confirmed"]);
        prop_assert_eq!(&pair.node.ran[0], "on 10");
        prop_assert_eq!(pair.node.ran.last().unwrap(), "on 30");
    }

    #[test]
    fn any_value_in_one_verdict_leaves_the_others_alone_and_never_denies_the_command(
        field in prop::sample::select(&["result", "status", "code", "error", "previous", "may_still_run", "later"][..]),
        value in any_json(),
    ) {
        let pair = with_verdict(|verdict| verdict[field] = value.clone());
        let is_spoilt = matches!(field, "result" | "status") || (field == "may_still_run" && !value.is_boolean());
        prop_assert_eq!(names(&pair), ["confirmed", if is_spoilt { "unknown" } else { "confirmed" }, "confirmed"]);
    }

    #[test]
    fn anything_at_all_in_a_list_leaves_its_other_items_alone(value in any_json()) {
        let insert = |list: &mut Value| list.as_array_mut().unwrap().insert(0, value.clone());
        let mut pair = Pair::meeting(ByHand::node(), |board| {
            insert(&mut board["devices"]);
            insert(&mut board["understands"]["actions"]);
        });
        pair.submit(dim(40));
        let commands = altered(&pair.hub_turn(&[]), "cmd_", |row| insert(&mut row["commands"]));
        let answer = altered(&pair.node_turn(&commands), "confirm_", |row| insert(&mut row["verdicts"]));
        pair.hub_turn(&answer);
        prop_assert_eq!(names(&pair), ["confirmed"]);
    }
}

//! What a driver says of a device, as the hub's caller sees it.

use harmony_link::{JobEnd, Millis, Outcome, Report};
use serde_json::{Value, json};

use crate::pair::{Pair, dim, sentence, state, to_lamp};

fn recalled(brightness: u64, age_ms: Option<Millis>) -> Report {
    Report::Recalled { state: state(json!({ "brightness": brightness })), age_ms }
}

/// In whole seconds, since each row takes 5 ms.
fn age(pair: &Pair) -> Option<Millis> {
    let view = pair.hub.peer.hub().unwrap().device(pair.now, "lamp");
    assert!(view.online);
    view.age_ms.map(|age| age / 1000)
}

#[test]
fn the_cause_reaches_the_caller_until_the_device_is_back() {
    let mut pair = Pair::new();
    pair.report(Report::Unreachable { cause: Some("the broker refused the password.".to_owned()) });
    assert!(
        sentence(&pair.ask(dim(40))).starts_with("lamp is offline: the broker refused the password. Nothing")
    );
    pair.report(Report::Unreachable { cause: None });
    assert!(sentence(&pair.ask(dim(40))).contains("its driver cannot reach it"));
    pair.report(recalled(10, None));
    assert_eq!(pair.ask(dim(40)).name(), "confirmed");
}

#[test]
fn a_command_already_on_its_way_is_told_the_cause_too() {
    let mut pair = Pair::new();
    pair.node.peer.report(5, "lamp", Report::Unreachable { cause: Some("灯".repeat(9000)) }).unwrap();
    let outcome = pair.ask(dim(40));
    assert_eq!(outcome.name(), "offline");
    assert_eq!(sentence(&outcome).matches('灯').count(), 100);
}

#[test]
fn a_recalled_state_is_as_old_as_its_reading() {
    let mut pair = Pair::new();
    pair.report(recalled(10, None));
    assert_eq!(age(&pair), None);
    pair.report(recalled(10, Some(3_600_000)));
    assert_eq!(age(&pair), Some(3600));
    pair.report(Report::Fresh(state(json!({ "brightness": 10 }))));
    assert_eq!(age(&pair), Some(0));
    pair.now += 7000;
    for age_ms in [None, Some(3_600_000)] {
        pair.report(recalled(10, age_ms));
        assert_eq!(age(&pair), Some(7));
    }
    pair.report(recalled(20, Some(2000)));
    assert_eq!(age(&pair), Some(2));
    pair.report(recalled(30, None));
    assert_eq!(age(&pair), None);
}

#[test]
fn previous_holds_the_fields_that_the_command_changed() {
    let previous = |outcome| match outcome {
        Outcome::Confirmed(confirmation) => Value::from(confirmation.previous),
        other => panic!("{other:?}"),
    };
    let mut pair = Pair::new();
    assert_eq!(previous(pair.ask(dim(40))), json!({ "status": "off", "brightness": 0 }));
    assert_eq!(previous(pair.ask(dim(60))), json!({ "brightness": 40 }));
    pair.node.driver = Box::new(|_| JobEnd::Done(state(json!({ "brightness": 60.0 }))));
    assert_eq!(previous(pair.ask(dim(60))), json!({}));
    pair.node.driver = Box::new(|_| JobEnd::Done(state(json!({ "brightness": 5 }))));
    assert_eq!(previous(pair.ask(to_lamp(json!({ "action": "get_status" })))), json!({}));
}

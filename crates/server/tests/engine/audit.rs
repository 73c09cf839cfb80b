use std::sync::Arc;

use harmony_server::{Caller, Role, Scope, read_audit};
use serde_json::{Value, json};

use crate::fixture::{HOUSEHOLD, Hub, caller, pause};

fn fan_on() -> Value {
    json!({ "device_id": "fan", "action": "on" })
}

async fn entries(hub: &Hub, limit: usize) -> Vec<Value> {
    hub.call("read_audit", json!({ "limit": limit })).await["entries"].as_array().unwrap().clone()
}

fn lines_of<'a>(entries: &'a [Value], caller: &Caller) -> Vec<&'a Value> {
    entries.iter().filter(|entry| entry["caller"] == caller.name).collect()
}

fn calls_in(lines: &[&Value]) -> u64 {
    lines.iter().map(|line| line["count"].as_u64().unwrap_or(1)).sum()
}

#[tokio::test(start_paused = true)]
async fn repeated_refusals_are_counted_and_the_first_is_written_at_once() {
    let hub = Hub::household().await;
    let viewer = caller(Role::Viewer, &[]);
    for n in 0..500 {
        hub.engine.call(viewer.clone(), "control_device", json!({ "device_id": n })).await;
    }
    pause(11_000).await;
    hub.engine.call(viewer.clone(), "control_device", fan_on()).await;
    let entries = entries(&hub, 200).await;
    let lines = lines_of(&entries, &viewer);
    let counts: Value = lines.iter().map(|line| line["count"].clone()).collect();
    assert_eq!(counts, json!([null, 497, null, null, null]));
    assert_eq!(lines[4]["arguments"], json!({ "device_id": 0 }));
    assert!(lines.iter().all(|line| line["code"] == "forbidden" && line["commanded"] == false));
}

#[tokio::test(start_paused = true)]
async fn refusals_of_every_sort_are_merged_and_a_stop_writes_their_counts() {
    let folder = tempfile::tempdir().unwrap();
    let hub = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    let pest = caller(Role::Operator, &[]);
    for n in 0..100 {
        hub.engine.call(pest.clone(), &format!("tool_{n}"), json!({})).await;
        hub.engine.call(pest.clone(), "control_device", json!(n)).await;
        hub.engine.call(pest.clone(), "control_device", json!({ "device_id": "fan", "action": n })).await;
    }
    hub.engine.close().await;
    let stored: Vec<Value> =
        read_audit(folder.path()).unwrap().map(|line| serde_json::from_str(&line).unwrap()).collect();
    assert!(stored.len() < 30, "{} lines", stored.len());
    assert_eq!(calls_in(&lines_of(&stored, &pest)), 300);
}

#[tokio::test(start_paused = true)]
async fn each_try_at_a_guarded_device_keeps_its_line() {
    let hub = Hub::household().await;
    let operator = caller(Role::Operator, &[]);
    for _ in 0..8 {
        let unlock = json!({ "device_id": "door", "action": "unlock" });
        assert_eq!(
            hub.engine.call(operator.clone(), "control_device", unlock).await["code"],
            "approval_required"
        );
    }
    assert_eq!(lines_of(&entries(&hub, 200).await, &operator).len(), 8);
}

#[tokio::test(start_paused = true)]
async fn calls_that_command_nothing_push_no_command_out_even_of_their_own_caller() {
    let folder = tempfile::tempdir().unwrap();
    let hub = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    let keyed = json!({ "device_id": "fan", "action": "on", "idempotency_key": "once" });
    hub.call("control_device", keyed.clone()).await;
    for _ in 0..250 {
        hub.call("query_device_status", json!({ "device_id": "fan" })).await;
        hub.call("control_device", json!({ "device_id": "fan", "action": "get_status" })).await;
        hub.call("control_device", keyed.clone()).await;
    }
    hub.engine.close().await;
    let hub = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    for limit in [20, 200] {
        let entries = entries(&hub, limit).await;
        let commands: Vec<&Value> = entries.iter().filter(|entry| entry["commanded"] == true).collect();
        assert_eq!((entries.len(), commands), (limit, vec![&entries[limit - 1]]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_commands_erases_only_its_own_callers() {
    let hub = Hub::household().await;
    let named = |hash: &str| {
        Arc::new(Caller::new("phone".into(), Role::Operator, Scope::default()).with_token(hash.repeat(64)))
    };
    for (caller, count) in [(named("a"), 3), (named("b"), 500)] {
        for _ in 0..count {
            hub.engine.call(caller.clone(), "control_device", fan_on()).await;
        }
    }
    for limit in [20, 200] {
        let entries = entries(&hub, limit).await;
        let few = entries.iter().filter(|entry| entry["identity"] == "a".repeat(12));
        assert_eq!((entries.len(), few.count()), (limit, 3));
    }
}

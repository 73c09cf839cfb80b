//! Idempotency keys.

use futures::future::join_all;
use harmony_server::Role;
use harmony_sim::Fault;
use serde_json::{Value, json};

use crate::fixture::{BACK, HOUSEHOLD, Hub, caller, pause};

fn toggle(device_id: &str) -> Value {
    json!({ "device_id": device_id, "action": "toggle", "idempotency_key": "k" })
}

fn repeated(first: &Value) -> Value {
    let mut result = first.clone();
    result["repeat"] = true.into();
    result
}

#[tokio::test(start_paused = true)]
async fn a_key_runs_once_for_ten_minutes_even_for_calls_that_arrive_together() {
    let hub = Hub::household().await;
    let results = join_all((0..3).map(|_| hub.call("control_device", toggle("ceiling")))).await;
    assert_eq!((&results[0]["state"]["status"], results[0].get("repeat")), (&json!("on"), None));
    assert_eq!(results[1..], [repeated(&results[0]), repeated(&results[0])]);
    pause(599_000).await;
    assert_eq!(hub.call("control_device", toggle("ceiling")).await, repeated(&results[0]));
    assert_eq!(hub.call("control_device", toggle("lamp_11")).await["code"], "bad_request");
    assert_eq!(hub.ran().len(), 1);
    hub.engine.call(caller(Role::Operator, &[]), "control_device", toggle("ceiling")).await;
    assert_eq!(hub.ran().len(), 2, "another caller's key is their own");
    pause(2000).await;
    hub.call("control_device", toggle("ceiling")).await;
    assert_eq!(hub.ran().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_repeat_of_a_failure_says_to_use_a_new_key() {
    let hub = Hub::household().await;
    hub.boards.inject(BACK, Fault::Leave);
    pause(1).await;
    assert_eq!(hub.call("control_device", toggle("lamp_11")).await["outcome"], "offline");
    hub.boards.inject(BACK, Fault::Heal);
    pause(5000).await;
    let repeat = hub.call("control_device", toggle("lamp_11")).await;
    assert_eq!((&repeat["outcome"], &repeat["repeat"]), (&json!("offline"), &json!(true)));
    assert!(repeat["error"].as_str().unwrap().ends_with("use a new key."));
    assert_eq!(hub.ran(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_hub_that_starts_while_a_command_is_under_way_says_that_it_may_still_run() {
    let folder = tempfile::tempdir().unwrap();
    let first = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    first.boards.inject(BACK, Fault::Mute);
    let restart = async {
        pause(100).await;
        assert_eq!(first.ran(), ["lamp_11 toggle"]);
        Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap()
    };
    let (_, second) = tokio::join!(first.call("control_device", toggle("lamp_11")), restart);
    let repeat = second.call("control_device", toggle("lamp_11")).await;
    assert_eq!(
        [&repeat["outcome"], &repeat["may_still_run"], &repeat["repeat"]],
        [&json!("unknown"), &json!(true), &json!(true)]
    );
    assert_eq!(second.ran(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_command_whose_key_cannot_be_stored_does_not_run_and_others_do() {
    let folder = tempfile::tempdir().unwrap();
    let hub = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    std::fs::create_dir(folder.path().join("keys.jsonl")).unwrap();
    let plain = json!({ "device_id": "ceiling", "action": "off" });
    let (keyed, plain) =
        tokio::join!(hub.call("control_device", toggle("ceiling")), hub.call("control_device", plain));
    assert_eq!([&keyed["code"], &plain["outcome"]], ["busy", "confirmed"]);
    assert_eq!(hub.ran(), ["ceiling off"]);
}

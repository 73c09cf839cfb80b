//! Groups that are larger than a wave.

use std::time::Duration;

use harmony_server::{Caller, Role};
use harmony_sim::Fault;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::fixture::{Hub, ODD, caller, pause};

fn all(action: &str) -> Value {
    json!({ "kind": "light", "action": action, "brief": true })
}

#[tokio::test(start_paused = true)]
async fn the_largest_home_is_switched_whole_and_a_brief_answer_is_small() {
    let hub = Hub::lights(9999).await;
    let result = hub.call("control_devices", all("on")).await;
    assert_eq!(
        result,
        json!({ "success": true, "total_actions": 9999, "success_count": 9999, "details": [] })
    );
    assert_eq!(hub.ran().len(), 9999);
}

#[tokio::test(start_paused = true)]
async fn brief_keeps_the_failures_and_is_no_part_of_a_key() {
    let hub = Hub::lights(2).await;
    let mut arguments =
        json!({ "device_ids": ["l0", "nothing"], "action": "on", "brief": "true", "idempotency_key": "k" });
    let brief = hub.call("control_devices", arguments.clone()).await;
    assert_eq!(brief["success_count"], 1);
    assert_eq!(brief["details"].as_array().unwrap().len(), 1);
    assert_eq!(brief["details"][0]["device_id"], "nothing");
    arguments["brief"] = false.into();
    let whole = hub.call("control_devices", arguments).await;
    assert_eq!(whole["repeat"], true);
    assert_eq!(whole["details"][0]["outcome"], "confirmed");
    let unclear = json!({ "room": "odd", "action": "on", "brief": "very" });
    assert_eq!(hub.call("control_devices", unclear).await["code"], "bad_request");
    assert_eq!(hub.ran(), ["l0 on"]);
}

#[tokio::test(start_paused = true)]
async fn anothers_command_takes_one_round_trip_and_still_runs_after_the_groups() {
    let hub = Hub::lights(3000).await;
    let group = hub.begin(&caller(Role::Operator, &[]), "control_devices", all("on"));
    pause(10).await;
    let began = Instant::now();
    let last = hub.call("control_device", json!({ "device_id": "l999", "action": "off" })).await;
    assert_eq!(last["outcome"], "confirmed");
    assert!(began.elapsed() < Duration::from_millis(60) && hub.ran().len() < 1000);
    assert_eq!(group.await["success_count"], 3000);
    let mut ran = hub.ran();
    ran.retain(|line| line.starts_with("l999 "));
    assert_eq!(ran, ["l999 on", "l999 off"]);
}

#[tokio::test(start_paused = true)]
async fn a_silent_board_costs_only_its_own_devices() {
    let hub = Hub::lights(4000).await;
    hub.boards.inject(ODD, Fault::Cut);
    let result = hub.call("control_devices", all("on")).await;
    assert_eq!(result["success_count"], 2000);
    assert!(result["details"].as_array().unwrap().iter().all(|step| step["outcome"] == "unknown"));
}

#[tokio::test(start_paused = true)]
async fn no_further_wave_leaves_after_a_cancel_or_after_the_hub_stood_still() {
    for is_cancelled in [true, false] {
        let hub = Hub::lights(1000).await;
        let client = hub.connect(Caller::local("test"));
        let key = json!({ "kind": "light", "action": "on", "idempotency_key": "k" });
        let _reply = client.request("tools/call", json!({ "name": "control_devices", "arguments": key }));
        pause(30).await;
        if is_cancelled {
            let params = json!({ "requestId": "tools/call" });
            let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params });
            client.send(cancel.to_string()).await;
        } else {
            tokio::time::advance(Duration::from_secs(60)).await;
        }
        let result = hub.call("control_devices", key).await;
        pause(5000).await;
        assert_eq!(hub.ran().len(), 256);
        let details = result["details"].as_array().unwrap();
        assert!(details[256..].iter().all(|step| step["outcome"] == "refused"));
    }
}

#[tokio::test(start_paused = true)]
async fn overlapping_groups_and_commands_reach_each_device_in_the_order_given() {
    let hub = Hub::lights(700).await;
    let callers = [Caller::local("a"), Caller::local("b"), Caller::local("c")];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut expected = vec![Vec::new(); 700];
    let mut calls = Vec::new();
    for _ in 0..40 {
        let mut lights: Vec<usize> = (0..700).collect();
        rng.shuffle(&mut lights);
        lights.truncate([1, 5, 300, 700][rng.usize(..4)]);
        let action = ["on", "off", "toggle"][rng.usize(..3)];
        for light in &lights {
            expected[*light].push(action.to_owned());
        }
        let ids: Vec<String> = lights.iter().map(|light| format!("l{light}")).collect();
        let arguments = json!({ "device_ids": ids, "action": action, "brief": true });
        calls.push(hub.begin(&callers[rng.usize(..3)], "control_devices", arguments));
        pause(rng.u64(1..60)).await;
    }
    for call in calls {
        assert_eq!(call.await["success"], true);
    }
    let mut ran = vec![Vec::new(); 700];
    for line in hub.ran() {
        let (light, action) = line[1..].split_once(' ').unwrap();
        ran[light.parse::<usize>().unwrap()].push(action.to_owned());
    }
    assert_eq!(ran, expected);
}

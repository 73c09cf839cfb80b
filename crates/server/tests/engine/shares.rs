//! One caller uses up a share, and another does not notice.

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, future::join_all};
use harmony_server::{Caller, Role, Scope};
use harmony_sim::Fault;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::fixture::{Hub, ODD, pause};

fn token(name: &str) -> Arc<Caller> {
    Arc::new(Caller::new(name.to_owned(), Role::Operator, Scope::default()).paced())
}

fn command(device_id: &str, action: &str) -> Value {
    json!({ "device_id": device_id, "action": action })
}

#[tokio::test(start_paused = true)]
async fn questions_are_counted_for_each_caller_however_they_are_grouped() {
    let hub = Hub::lights(0).await;
    hub.engine.set_approver(Some(Arc::new(|question| match question.caller.as_str() {
        "pest" => std::future::pending().boxed(),
        _ => std::future::ready(true).boxed(),
    })));
    let actions = vec![command("door", "unlock"); 128];
    hub.call("save_scene", json!({ "scene_name": "many", "actions": actions })).await;
    let pest = token("pest");
    let _waiting = [(); 2].map(|()| hub.begin(&pest, "activate_scene", json!({ "scene_name": "many" })));
    pause(10).await;
    let refused = hub.begin(&pest, "control_device", command("door", "unlock")).await;
    assert_eq!(refused["code"], "busy");
    assert!(refused["error"].as_str().unwrap().starts_with("256 questions of yours"));
    let others = hub.begin(&token("other"), "control_device", command("door", "unlock")).await;
    assert_eq!(others["outcome"], "confirmed");
    let again = hub.begin(&pest, "control_device", command("door", "unlock"));
    assert!(tokio::time::timeout(Duration::from_secs(1), again).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_caller_whose_commands_are_stuck_leaves_room_for_others() {
    let hub = Hub::lights(4000).await;
    hub.boards.inject(ODD, Fault::Cut);
    let pest = token("pest");
    let odd = json!({ "room": "odd", "action": "on" });
    let _groups: Vec<_> = (0..10).map(|_| hub.begin(&pest, "control_devices", odd.clone())).collect();
    let pest_too = token("pest too");
    let _singles: Vec<_> =
        (0..4096).map(|_| hub.begin(&pest_too, "control_device", command("l1", "on"))).collect();
    pause(500).await;
    for caller in [&pest, &pest_too] {
        assert_eq!(hub.begin(caller, "control_device", command("l0", "on")).await["code"], "busy");
    }
    assert_eq!(
        hub.begin(&token("other"), "control_device", command("l0", "on")).await["outcome"],
        "confirmed"
    );
}

#[tokio::test(start_paused = true)]
async fn reads_wait_for_their_callers_unread_output_and_commands_do_not() {
    let hub = Hub::lights(2).await;
    let stalled = token("stalled");
    let unread = stalled.share().unread.add(8 << 20);
    let mut listing = Box::pin(hub.begin(&stalled, "get_all_devices", json!({})));
    assert_eq!(hub.begin(&stalled, "control_device", command("l0", "on")).await["outcome"], "confirmed");
    assert_eq!(hub.begin(&token("other"), "get_all_devices", json!({})).await["total"], 3);
    pause(60_000).await;
    assert!(listing.as_mut().now_or_never().is_none());
    drop(unread);
    assert_eq!(listing.await["total"], 3);
}

#[tokio::test(start_paused = true)]
async fn a_caller_is_slowed_by_the_bytes_that_it_has_cost_and_another_is_not() {
    let hub = Hub::lights(2).await;
    let greedy = token("greedy");
    greedy.share().charge(32 << 20);
    let reckless = token("reckless");
    reckless.share().charge(1 << 30);
    let began = Instant::now();
    let list = async |caller| {
        hub.begin(&caller, "get_all_devices", json!({})).await;
        began.elapsed().as_millis() / 100
    };
    assert_eq!(join_all([list(greedy), list(reckless), list(token("other"))]).await, [15, 25, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_command_that_is_cancelled_behind_unread_output_never_starts() {
    let hub = Hub::lights(2).await;
    let caller = Caller::local("stalled");
    let client = hub.connect(caller.clone());
    let unread = caller.share().unread.add(8 << 20);
    let _reply =
        client.request("tools/call", json!({ "name": "control_device", "arguments": command("l0", "on") }));
    let ping = client.request("ping", json!({}));
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": "tools/call" } });
    client.send(cancel.to_string()).await;
    pause(1000).await;
    drop(unread);
    ping.await;
    pause(1000).await;
    assert!(hub.ran().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_batch_of_large_reads_is_cut_short_and_its_command_is_still_answered() {
    let hub = Hub::lights(1000).await;
    let read = |id| json!({ "jsonrpc": "2.0", "id": id, "method": "resources/read", "params": { "uri": "harmony://devices/all" } });
    let mut batch: Vec<Value> = (0..60).map(read).collect();
    let params = json!({ "name": "control_device", "arguments": command("l0", "on") });
    batch.push(json!({ "jsonrpc": "2.0", "id": "last", "method": "tools/call", "params": params }));
    let text = hub.connect(Caller::local("test")).send(json!(batch).to_string()).await.unwrap();
    assert!(text.len() < 17 << 20);
    let replies: Vec<Value> = serde_json::from_str(&text).unwrap();
    assert!(replies[0]["result"].is_object());
    assert!(replies[59]["error"]["message"].as_str().unwrap().contains("too large"));
    assert_eq!(replies[60]["result"]["isError"], false);
}

#[tokio::test(start_paused = true)]
async fn large_groups_that_fill_the_room_for_keys_leave_some_for_single_commands() {
    let hub = Hub::lights(1).await;
    let caller = Caller::local("test");
    let names: Vec<String> = (0..4000).map(|number| format!("{number:x<500}")).collect();
    let mut key = 0;
    let refused = loop {
        key += 1;
        let arguments = json!({ "device_ids": names, "action": "on", "idempotency_key": key.to_string() });
        let result = hub.begin(&caller, "control_devices", arguments).await;
        if result["code"] != "unknown_device" || key == 30 {
            break result;
        }
    };
    assert_eq!(refused["code"], "busy");
    let single = json!({ "device_id": "l0", "action": "on", "idempotency_key": "one" });
    assert_eq!(hub.begin(&caller, "control_device", single).await["outcome"], "confirmed");
}

#[tokio::test(start_paused = true)]
async fn a_large_group_reports_its_progress_sparingly_and_not_at_all_to_a_huge_token() {
    let hub = Hub::lights(1000).await;
    let mut client = hub.connect(Caller::local("test"));
    for (token, reports) in [("short".to_owned(), 250), ("x".repeat(2000), 0)] {
        let arguments = json!({ "kind": "light", "action": "toggle", "brief": true });
        let params =
            json!({ "name": "control_devices", "arguments": arguments, "_meta": { "progressToken": token } });
        client.request("tools/call", params).await;
        assert_eq!(client.drain().len(), reports);
    }
}

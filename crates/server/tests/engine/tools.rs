use harmony_server::Role;
use harmony_sim::Fault;
use serde_json::{Value, json};

use crate::fixture::{BACK, Hub, caller, pause};

fn outcomes(result: &Value) -> Vec<String> {
    let details = result["details"].as_array().unwrap_or_else(|| panic!("{result}"));
    details
        .iter()
        .map(|it| format!("{} {}", it["device_id"].as_str().unwrap(), it["outcome"].as_str().unwrap()))
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_command_and_a_scene_each_take_one_round_trip() {
    let hub = Hub::household().await;
    for (tool, arguments) in [
        ("control_device", json!({ "device_id": "fan", "action": "on" })),
        ("activate_scene", json!({ "scene_name": "night" })),
    ] {
        let start = tokio::time::Instant::now();
        let syncs = hub.boards.traffic(BACK).syncs;
        assert_eq!(hub.call(tool, arguments).await["success"], true);
        assert_eq!(start.elapsed().as_millis(), 40);
        assert!(hub.boards.traffic(BACK).syncs - syncs <= 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_group_runs_what_it_can_and_says_what_it_could_not() {
    let hub = Hub::household().await;
    hub.boards.inject(BACK, Fault::Leave);
    pause(1).await;
    let result = hub.call("control_devices", json!({ "kind": "灯", "action": "on" })).await;
    assert_eq!(outcomes(&result), ["ceiling confirmed", "lamp_11 offline", "lamp_1_1 offline"]);
    assert_eq!(
        (&result["success"], &result["success_count"], &result["code"]),
        (&json!(false), &json!(1), &json!("offline"))
    );
    let result = hub
        .call("control_devices", json!({ "device_ids": ["吊灯", "ceiling", "garage"], "action": "toggle" }))
        .await;
    assert_eq!(outcomes(&result), ["ceiling confirmed", "garage refused"]);
}

#[tokio::test(start_paused = true)]
async fn a_room_takes_those_that_support_the_action_and_never_a_lock() {
    let hub = Hub::household().await;
    let result = hub.call("control_devices", json!({ "room": "living room", "action": "off" })).await;
    assert_eq!(outcomes(&result), ["ac confirmed", "ceiling confirmed", "curtain confirmed"]);
    let refusals = [
        (json!({ "room": "客厅", "action": "lock" }), "unknown_device"),
        (json!({ "kind": "lock", "action": "unlock" }), "unknown_device"),
        (json!({ "room": "书房", "kind": "fan", "action": "off" }), "unknown_device"),
        (json!({ "room": " ", "kind": "light", "action": "off" }), "bad_request"),
        (json!({ "rooms": "书房", "kind": "light", "action": "off" }), "bad_request"),
        (json!({ "device_ids": ["fan"], "room": "书房", "action": "off" }), "bad_request"),
        (json!({ "device_ids": [], "action": "off" }), "bad_request"),
    ];
    for (arguments, code) in refusals {
        assert_eq!(hub.call("control_devices", arguments.clone()).await["code"], code, "{arguments}");
    }
    assert_eq!(hub.ran().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn pages_stay_under_the_limit_and_cover_every_device_once() {
    let devices: String =
        (0..500).map(|n| format!("{{ id: '灯{n}', kind: 'light', room: 'r{}' }},", n % 2)).collect();
    let hub =
        Hub::start(&format!("{{ boards: [{{ id: 'b', devices: [{devices}] }}] }}"), None).await.unwrap();
    let mut seen = std::collections::BTreeSet::new();
    let mut cursor = json!("");
    while !cursor.is_null() {
        let page = hub.call("get_all_devices", json!({ "room": "r1", "cursor": cursor })).await;
        assert!(page.to_string().len() <= 16 << 10 && page["total"] == 250);
        assert!(
            page["devices"]
                .as_array()
                .unwrap()
                .iter()
                .all(|device| device["room"] == "r1" && seen.insert(device["device_id"].to_string()))
        );
        cursor = page["next_cursor"].clone();
    }
    assert_eq!(seen.len(), 250);
    assert_eq!(hub.call("get_all_devices", json!({ "cursor": "2" })).await["code"], "bad_request");
}

#[tokio::test(start_paused = true)]
async fn a_status_has_its_age_its_units_and_what_the_device_takes() {
    let hub = Hub::household().await;
    pause(5000).await;
    let ac = hub.call("query_device_status", json!({ "device_id": "ac" })).await;
    assert_eq!(ac["ranges"], json!({ "temperature": { "min": 17, "max": 30, "step": 0.5, "unit": "°C" } }));
    assert!((4990..5100).contains(&ac["age_ms"].as_u64().unwrap()) && ac["virtual"] == true);
    let sensor = hub.call("query_device_status", json!({ "device_id": "传感器" })).await;
    assert_eq!(
        (&sensor["temperature"], &sensor["units"]["temperature"], &sensor["actions"]),
        (&json!(21.5), &json!("°C"), &json!(["get_status"]))
    );
}

#[tokio::test(start_paused = true)]
async fn roles_and_limits_hold_in_every_tool() {
    let hub = Hub::household().await;
    let viewer = caller(Role::Viewer, &[]);
    let limited = caller(Role::Owner, &["bedroom"]);
    let refusals = [
        (&viewer, "control_device", json!({ "device_id": "fan", "action": "on" }), "forbidden"),
        (&caller(Role::Operator, &[]), "delete_scene", json!({ "scene_name": "night" }), "forbidden"),
        (&limited, "control_device", json!({ "device_id": "ceiling", "action": "on" }), "forbidden"),
        (&limited, "query_device_status", json!({ "device_id": "吊灯" }), "forbidden"),
        (&limited, "control_devices", json!({ "room": "客厅", "action": "on" }), "unknown_room"),
        (&limited, "activate_scene", json!({ "scene_name": "welcome" }), "forbidden"),
        (&limited, "delete_scene", json!({ "scene_name": "welcome" }), "forbidden"),
        (
            &limited,
            "save_scene",
            json!({ "scene_name": "x", "actions": [{ "device_id": "ceiling", "action": "on" }] }),
            "forbidden",
        ),
        (
            &caller(Role::Owner, &["no such room"]),
            "control_devices",
            json!({ "kind": "light", "action": "on" }),
            "unknown_device",
        ),
    ];
    for (caller, tool, arguments, code) in refusals {
        assert_eq!(hub.engine.call(caller.clone(), tool, arguments).await["code"], code, "{tool}");
    }
    let listing = hub.engine.call(limited.clone(), "get_all_devices", Value::Null).await;
    assert_eq!((&listing["total"], &listing["scenes"]), (&json!(3), &json!(["night"])));
    hub.engine.call(limited, "control_devices", json!({ "kind": "light", "action": "on" })).await;
    assert_eq!(hub.ran(), ["lamp_1_1 on"]);
}

#[tokio::test(start_paused = true)]
async fn an_empty_selection_does_not_become_the_whole_home() {
    let hub = Hub::household().await;
    let result =
        hub.call("control_devices", json!({ "device_ids": [], "kind": "light", "action": "off" })).await;
    assert_eq!((result["code"].as_str(), hub.ran().len()), (Some("bad_request"), 0));
}

#[tokio::test(start_paused = true)]
async fn a_clients_own_keys_are_passed_over_and_make_no_call_another() {
    let hub = Hub::household().await;
    let call = |id: &str| {
        json!({
            "scene_name": "night", "idempotency_key": "k", "toolCallId": id, "session_id": id, "chatInput": id,
            "action": "sendMessage", "tool": { "name": id }, "wait_for_previous": true,
        })
    };
    assert_eq!(hub.call("activate_scene", call("first")).await["success"], true);
    assert_eq!(hub.call("activate_scene", call("second")).await["repeat"], true);
    let bare = json!({ "scene_name": "night", "idempotency_key": "k" });
    assert_eq!(hub.call("activate_scene", bare).await["repeat"], true);
    assert_eq!(hub.ran().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn no_other_key_is_passed_over_and_none_approves() {
    let hub = Hub::household().await;
    let scene = hub.call("activate_scene", json!({ "scene_name": "night", "action": "off" })).await;
    assert_eq!(scene["code"], "bad_request");
    for key in ["rom", "_room", "Room", "except", "dry_run", "delay", "idempotencyKey"] {
        let result = hub.call("control_devices", json!({ "kind": "light", "action": "on", key: "x" })).await;
        assert_eq!(result["code"], "bad_request", "{key}");
    }
    for key in ["_meta", "chatInput", "approved"] {
        let arguments = json!({ "device_id": "door", "action": "开锁", key: { "approved": true } });
        assert_eq!(hub.call("control_device", arguments).await["code"], "approval_required", "{key}");
    }
    assert!(hub.ran().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_list_of_one_is_its_item_and_no_other_list_is() {
    let hub = Hub::household().await;
    for room in [json!([]), json!([" "]), json!([null]), json!([["书房"]]), json!(["书房", "卧室"])] {
        let result =
            hub.call("control_devices", json!({ "room": room, "kind": "light", "action": "on" })).await;
        assert_eq!(result["code"], "bad_request", "{room}");
    }
    let arguments = json!({ "room": ["臥室"], "kind": ["電燈"], "action": ["turn_on"], "value": ["八成"] });
    assert_eq!(hub.call("control_devices", arguments).await["details"][0]["state"]["brightness"], 80);
    assert_eq!(hub.ran(), ["lamp_1_1 on"]);
}

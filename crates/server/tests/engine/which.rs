//! Zones, `except`, `in_groups` and the filters of a listing.

use std::sync::Arc;

use harmony_server::{Caller, Role};
use harmony_sim::Fault;
use serde_json::{Value, json};

use crate::fixture::{Hub, caller, pause};

pub const TWO_FLOORS: &str = include_str!("../../../../tests/cases/two-floors.json5");
const UP: Option<usize> = Some(1);

pub async fn two_floors() -> Hub {
    Hub::start(TWO_FLOORS, None).await.unwrap()
}

/// Of a listing's devices, or of a group's details.
pub fn ids(result: &Value) -> Vec<&str> {
    let list = result["devices"].as_array().or(result["details"].as_array());
    list.unwrap_or_else(|| panic!("{result}")).iter().map(|it| it["device_id"].as_str().unwrap()).collect()
}

async fn listed(hub: &Hub, caller: &Arc<Caller>, arguments: Value) -> Value {
    hub.engine.call(caller.clone(), "get_all_devices", arguments).await
}

#[tokio::test(start_paused = true)]
async fn a_group_takes_a_zone_and_leaves_out_what_it_is_told_to() {
    let hub = two_floors().await;
    for (arguments, expected) in [
        (json!({ "room": "楼上", "kind": "light" }), vec!["bed_lamp", "bed_strip", "desk_lamp"]),
        (json!({ "kind": "light", "except": ["卧室"] }), vec!["ceiling", "desk_lamp", "hob_light"]),
        (json!({ "kind": "light", "except": ["upstairs", "吊灯"] }), vec!["hob_light"]),
        (json!({ "kind": "light", "except": "楼下" }), vec!["bed_lamp", "bed_strip", "desk_lamp"]),
        (json!({ "room": "厨房", "except": [] }), vec!["boiler", "hob_light"]),
        (json!({ "device_ids": ["鱼缸灯", "灯带"], "except": ["卧室"] }), vec!["tank"]),
    ] {
        let mut arguments = arguments;
        arguments["action"] = "off".into();
        let result = hub.call("control_devices", arguments.clone()).await;
        assert_eq!((ids(&result), &result["success"]), (expected, &json!(true)), "{arguments}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_exception_in_doubt_refuses_the_whole_call() {
    let hub = two_floors().await;
    for (mut arguments, code) in [
        (json!({ "kind": "light", "except": ["卧室", "地窖"] }), "bad_request"),
        (json!({ "kind": "light", "except": ["台灯"] }), "ambiguous_device"),
        (json!({ "kind": "light", "except": [" "] }), "bad_request"),
        (json!({ "kind": "light", "except": [{ "room": "卧室" }] }), "bad_request"),
        (json!({ "device_ids": ["吊灯"], "except": ["地窖"] }), "bad_request"),
        (json!({ "except": ["卧室"] }), "bad_request"),
        (json!({ "room": "卧室", "except": ["楼上"] }), "unknown_device"),
        (json!({ "device_ids": ["吊灯"], "except": ["客厅"] }), "unknown_device"),
    ] {
        arguments["action"] = "off".into();
        let result = hub.call("control_devices", arguments.clone()).await;
        assert_eq!((&result["code"], &result["outcome"]), (&json!(code), &json!("refused")), "{arguments}");
    }
    assert!(hub.ran().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_capture_leaves_out_exceptions_and_what_joins_no_group() {
    let hub = two_floors().await;
    hub.call("capture_scene", json!({ "scene_name": "x", "except": ["楼上", "客厅", "arm"] })).await;
    let result = hub.call("activate_scene", json!({ "scene_name": "x" })).await;
    assert_eq!(ids(&result), ["boiler", "hob_light"]);
}

#[tokio::test(start_paused = true)]
async fn a_token_may_be_limited_to_a_zone_and_no_zone_widens_one() {
    let hub = two_floors().await;
    let upstairs = caller(Role::Operator, &["upstairs"]);
    let lights = listed(&hub, &upstairs, json!({ "kind": "light" })).await;
    assert_eq!(ids(&lights), ["bed_lamp", "bed_strip", "desk_lamp"]);
    assert_eq!(listed(&hub, &caller(Role::Viewer, &["樓上"]), json!({})).await["total"], 0);

    let study = caller(Role::Operator, &["书房"]);
    let off = json!({ "room": "楼上", "kind": "light", "action": "off" });
    assert_eq!(ids(&hub.engine.call(study.clone(), "control_devices", off).await), ["desk_lamp"]);
    assert_eq!(ids(&listed(&hub, &study, json!({ "battery_below": 20 })).await), ["climate"]);
    assert_eq!(listed(&hub, &study, json!({ "status": "on" })).await["total"], 0);
    for room in ["楼下", "顶层"] {
        let refusal = listed(&hub, &study, json!({ "room": room })).await;
        assert_eq!(refusal["error"], format!("There is no room \"{room}\". Rooms: 书房. Zones: 楼上."));
    }
    for hidden in ["楼下", "卧室", "吊灯", "地窖"] {
        let off = json!({ "kind": "light", "action": "off", "except": [hidden] });
        let refusal = hub.engine.call(study.clone(), "control_devices", off).await;
        assert!(refusal["error"].as_str().unwrap().contains("is no device, room or zone"), "{refusal}");
    }
    assert_eq!(hub.ran(), ["desk_lamp off"]);
}

#[tokio::test(start_paused = true)]
async fn rooms_and_zones_are_completed_within_a_tokens_limits() {
    let hub = two_floors().await;
    for (rooms, typed, expected) in [
        (&[][..], "楼", json!(["楼上", "楼下"])),
        (&[], "bed", json!(["卧室"])),
        (&["书房"], "", json!(["书房", "楼上"])),
    ] {
        let client = hub.client(caller(Role::Viewer, rooms), "2025-06-18", json!({})).await;
        let prompt = json!({ "type": "ref/prompt", "name": "smart_home_control" });
        let params = json!({ "ref": prompt, "argument": { "name": "room", "value": typed } });
        assert_eq!(
            client.request("completion/complete", params).await["result"]["completion"]["values"],
            expected
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_listing_is_filtered_by_status_and_by_battery() {
    let hub = two_floors().await;
    for (arguments, expected) in [
        (json!({ "status": "on", "kind": "light" }), vec!["bed_lamp", "ceiling"]),
        (json!({ "status": "开着", "room": "楼上", "colour": "red" }), vec!["bed_lamp"]),
        (json!({ "status": "open" }), vec!["curtain", "mains", "window"]),
        (json!({ "status": "offline" }), vec![]),
        (json!({ "battery_below": 20 }), vec!["climate", "door", "window"]),
        (json!({ "battery_below": "15" }), vec!["door", "window"]),
        (json!({ "battery_below": 20, "status": "locked" }), vec!["door"]),
    ] {
        let result = hub.call("get_all_devices", arguments.clone()).await;
        assert_eq!(result["total"], expected.len(), "{arguments}");
        assert_eq!(ids(&result), expected, "{arguments}");
    }
    let everything = hub.call("get_all_devices", json!({})).await;
    assert_eq!(hub.call("get_all_devices", json!({ "status": "all", "other": 1 })).await, everything);
    let refusal = hub.call("get_all_devices", json!({ "status": "onn" })).await;
    assert!(refusal["code"] == "bad_request" && refusal["error"].as_str().unwrap().contains("unlocked"));
    let none = hub.call("get_all_devices", json!({ "battery_below": 20, "kind": "light" })).await;
    assert_eq!(none["note"], "None of these devices reports a battery.");
}

#[tokio::test(start_paused = true)]
async fn an_offline_device_is_not_on_and_is_not_passed_over_in_silence() {
    let hub = two_floors().await;
    hub.boards.inject(UP, Fault::Leave);
    pause(1).await;
    let on = hub.call("get_all_devices", json!({ "status": "on", "kind": "light" })).await;
    assert_eq!((ids(&on), &on["not_known"]), (vec!["ceiling"], &json!(3)));
    assert_eq!(on["note"], "Offline or not reported yet, so not known: bed_lamp, bed_strip, desk_lamp.");
    assert_eq!(hub.call("get_all_devices", json!({ "status": "离线" })).await["total"], 8);
    let flat = hub.call("get_all_devices", json!({ "battery_below": 20, "room": "楼上" })).await;
    assert_eq!((&flat["devices"][0]["battery"], &flat["devices"][0]["online"]), (&json!(15), &json!(false)));
}

#[tokio::test(start_paused = true)]
async fn three_matches_among_fifty_take_under_a_kilobyte() {
    let device = |n: usize| {
        let mut device = json!({
            "id": format!("zigbee_0x00158d00012345{n:02}"),
            "name": format!("二楼主卧室衣帽间靠窗一侧的智能调光设备{n}号"),
            "room": "二楼主卧室衣帽间",
            "with": ["battery", "power", "energy"],
        });
        if n < 25 {
            device["kind"] = "light".into();
            device["with"] = json!(["color", "power", "energy"]);
            device["state"] = json!({ "brightness": if n < 3 { 100 } else { 0 } });
        } else if n < 45 {
            device["kind"] = "sensor".into();
            device["state"] =
                json!({ "battery": if n < 28 { 12.5 } else { 90.0 }, "temperature": 21.5, "humidity": 40 });
        } else {
            device["kind"] = "lock".into();
            device["driver"] = json!({ "type": "app" });
        }
        device
    };
    let scene = json!({ "actions": [{ "device_id": "zigbee_0x00158d0001234500", "action": "on" }] });
    let scenes: Value = (0..60).map(|n| (format!("周末早晨全家起床模式{n}"), scene.clone())).collect();
    let home = json!({ "boards": [{ "id": "b", "devices": (0..50).map(device).collect::<Value>() }], "scenes": scenes });
    let hub = Hub::start(&home.to_string(), None).await.unwrap();
    let on = hub.call("get_all_devices", json!({ "status": "on", "kind": "light" })).await;
    let flat = hub.call("get_all_devices", json!({ "battery_below": 20 })).await;
    assert_eq!(flat["not_known"], 5);
    assert!(flat["note"].as_str().unwrap().starts_with("No battery reading yet"));
    for answer in [on, flat] {
        println!("{} bytes", answer.to_string().len());
        assert!(answer["total"] == 3 && answer.to_string().len() < 1000, "{answer}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_filtered_listing_has_pages_too() {
    let hub = Hub::lights(600).await;
    hub.call("control_devices", json!({ "room": "odd", "action": "on" })).await;
    let mut seen = std::collections::BTreeSet::new();
    let mut cursor = json!("");
    while !cursor.is_null() {
        let page = hub.call("get_all_devices", json!({ "status": "on", "cursor": cursor })).await;
        assert!(page.to_string().len() <= 16 << 10 && page["total"] == 300);
        assert!(ids(&page).into_iter().all(|id| seen.insert(id.to_owned())));
        cursor = page["next_cursor"].clone();
    }
    assert_eq!(seen.len(), 300);
}

#[tokio::test(start_paused = true)]
async fn the_tool_list_is_plain_and_within_its_limits() {
    fn check(schema: &Value) {
        assert!(schema["type"].is_string(), "{schema}");
        assert!(["$ref", "anyOf", "oneOf", "allOf", "format"].iter().all(|word| schema.get(word).is_none()));
        if schema["type"] == "object" {
            schema["properties"].as_object().unwrap().values().for_each(check);
        } else if schema["type"] == "array" {
            check(&schema["items"]);
        }
    }
    let hub = two_floors().await;
    for (role, limit) in [(Role::Operator, 8000), (Role::Owner, 12_000)] {
        let client = hub.client(caller(role, &[]), "2025-06-18", json!({})).await;
        let reply = client.request("tools/list", json!({})).await;
        let bytes = reply.to_string().len();
        println!("{role}: {bytes} bytes");
        assert!(bytes < limit, "{role}: {bytes} bytes");
        for tool in reply["result"]["tools"].as_array().unwrap() {
            check(&tool["inputSchema"]);
        }
    }
}

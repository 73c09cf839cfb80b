//! `update_device`: what it changes, what it refuses, and what is kept.

use std::{fs, sync::Arc, time::Duration};

use harmony_home::{Device, Kind};
use harmony_link::drivers::VirtualDevices;
use harmony_server::{Caller, Role, Scope};
use serde_json::{Value, json};

use crate::{
    fixture::{HOUSEHOLD, Hub, caller, pause},
    which::{TWO_FLOORS, ids, two_floors},
};

const SAMPLE: &str = include_str!("../../../../tests/stored/devices-v1.json");

async fn status(hub: &Hub, name: &str) -> Value {
    hub.call("query_device_status", json!({ "device_id": name })).await
}

#[tokio::test(start_paused = true)]
async fn a_change_lies_over_the_home_file_survives_a_restart_and_can_be_taken_back() {
    let folder = tempfile::tempdir().unwrap();
    let hub = Hub::start(TWO_FLOORS, Some(folder.path())).await.unwrap();
    let change =
        json!({ "device_id": "吊灯", "name": " 水晶灯 ", "aliases": ["chandelier"], "room": "臥室" });
    assert_eq!(
        hub.call("update_device", change).await,
        json!({ "success": true, "stored": true, "device_id": "ceiling", "device_name": "水晶灯", "aliases": ["chandelier"], "room": "卧室" })
    );
    let audit = hub.call("read_audit", json!({})).await;
    let line = &audit["entries"][0];
    assert_eq!((&line["tool"], &line["device_id"]), (&json!("update_device"), &json!("ceiling")));

    let hub = Hub::start(TWO_FLOORS, Some(folder.path())).await.unwrap();
    for name in ["水晶灯", "Chandelier", "楼上的水晶灯"] {
        assert_eq!(status(&hub, name).await["device_id"], "ceiling", "{name}");
    }
    assert_eq!(status(&hub, "吊灯").await["code"], "unknown_device");
    let off = hub.call("control_devices", json!({ "room": "卧室", "kind": "light", "action": "off" })).await;
    assert_eq!(ids(&off), ["bed_lamp", "bed_strip", "ceiling"]);

    let back = json!({ "device_id": "ceiling", "name": "", "room": null, "aliases": [], "reset": ["room"] });
    let result = hub.call("update_device", back).await;
    assert_eq!(
        json!([result["device_name"], result["aliases"], result["room"]]),
        json!(["水晶灯", [], "客厅"])
    );
    hub.call("update_device", json!({ "device_id": "ceiling", "reset": ["name", "aliases"] })).await;
    let stored = fs::read_to_string(folder.path().join("devices.json")).unwrap();
    assert_eq!(stored, r#"{"version":1,"devices":{}}"#);
}

#[tokio::test(start_paused = true)]
async fn an_announced_device_keeps_its_labels_when_it_comes_back() {
    let hub = two_floors().await;
    let board = hub.boards.node(0).unwrap();
    let device = Arc::new(Device::new("0x00158d", Kind::named("switch").unwrap()));
    let state = device.initial_state(&Default::default()).unwrap();
    VirtualDevices::default().attach(&board, "down", &device, &state).unwrap();
    pause(500).await;
    let result =
        hub.call("update_device", json!({ "device_id": "0x00158d", "name": "水泵", "room": "花园" })).await;
    assert_eq!((&result["new_room"], &result["stored"]), (&json!(true), &json!(false)));
    board.unhost("0x00158d").unwrap();
    pause(500).await;
    assert_eq!(status(&hub, "水泵").await["code"], "unknown_device");
    VirtualDevices::default().attach(&board, "down", &device, &state).unwrap();
    pause(500).await;
    let on = hub.call("control_device", json!({ "device_id": "花园的水泵", "action": "on" })).await;
    assert_eq!(on["outcome"], "confirmed");
}

#[tokio::test(start_paused = true)]
async fn a_name_that_could_not_be_told_apart_is_refused_and_changes_nothing() {
    let hub = two_floors().await;
    let before = hub.call("get_all_devices", json!({})).await;
    for mut change in [
        json!({ "name": "鱼缸灯" }),
        json!({ "name": "x", "aliases": ["desk_lamp"] }),
        json!({ "name": "台灯", "room": "卧室" }),
        json!({ "room": "楼上" }),
        json!({ "name": "a\nb" }),
        json!({ "name": "的" }),
        json!({ "name": "灯".repeat(43) }),
        json!({ "aliases": [""] }),
        json!({ "aliases": (0..33).map(|n| format!("a{n}")).collect::<Value>() }),
        json!({ "name": "x", "reset": ["name"] }),
        json!({ "reset": ["kind"] }),
        json!({ "name": "x", "approval": false }),
        json!({ "room": "" }),
    ] {
        change["device_id"] = "ceiling".into();
        assert_eq!(hub.call("update_device", change.clone()).await["code"], "bad_request", "{change}");
    }
    assert_eq!(hub.call("get_all_devices", json!({})).await, before);
    let shared = hub.call("update_device", json!({ "device_id": "ceiling", "name": "台灯" })).await;
    assert_eq!(shared["shares_name_with"], json!(["bed_lamp", "desk_lamp"]));
}

#[tokio::test(start_paused = true)]
async fn tokens_follow_a_move_and_a_limited_owner_stays_within_theirs() {
    let hub = two_floors().await;
    let upstairs = caller(Role::Owner, &["楼上"]);
    let scope = Scope { rooms: vec![], devices: vec!["desk_lamp".into()] };
    let one_lamp = Arc::new(Caller::new("lamp".into(), Role::Owner, scope));
    let mut errors = Vec::new();
    for (caller, change) in [
        (&upstairs, json!({ "device_id": "desk_lamp", "room": "客厅" })),
        (&upstairs, json!({ "device_id": "desk_lamp", "room": "楼下" })),
        (&upstairs, json!({ "device_id": "desk_lamp", "room": "地窖" })),
        (&one_lamp, json!({ "device_id": "desk_lamp", "room": "卧室" })),
        (&upstairs, json!({ "device_id": "ceiling", "room": "卧室" })),
        (&upstairs, json!({ "device_id": "desk_lamp", "name": "大门" })),
        (&upstairs, json!({ "device_id": "desk_lamp", "aliases": ["厨房的灯"] })),
        (&caller(Role::Operator, &[]), json!({ "device_id": "desk_lamp", "name": "x" })),
    ] {
        let result = hub.engine.call(caller.clone(), "update_device", change.clone()).await;
        assert_eq!(result["code"], "forbidden", "{change}");
        errors.push(result["error"].clone());
    }
    assert!(errors[..4].iter().all(|error| *error == errors[0]));

    let study = caller(Role::Viewer, &["书房"]);
    let lights = json!({ "kind": "light" });
    let moved = json!({ "device_id": "灯带", "room": "书房" });
    assert_eq!(hub.engine.call(upstairs.clone(), "update_device", moved).await["success"], true);
    hub.call("update_device", json!({ "device_id": "desk_lamp", "room": "厨房" })).await;
    assert_eq!(ids(&hub.engine.call(study, "get_all_devices", lights).await), ["bed_strip"]);

    hub.call("update_device", json!({ "device_id": "ceiling", "room": "书房" })).await;
    let back = json!({ "device_id": "ceiling", "reset": ["room"] });
    assert_eq!(hub.engine.call(upstairs, "update_device", back).await["code"], "forbidden");
}

#[tokio::test(start_paused = true)]
async fn subscribers_are_told_and_then_follow_the_device_by_its_new_room() {
    let hub = two_floors().await;
    let mut study = hub.connect(caller(Role::Viewer, &["书房"]));
    let mut kitchen = hub.connect(caller(Role::Viewer, &["厨房"]));
    for client in [&study, &kitchen] {
        for uri in ["harmony://devices/all", "harmony://device/desk_lamp"] {
            client.request("resources/subscribe", json!({ "uri": uri })).await;
        }
    }
    hub.call("update_device", json!({ "device_id": "desk_lamp", "room": "厨房" })).await;
    pause(500).await;
    assert_eq!((study.drain().len(), kitchen.drain().len()), (2, 2));
    hub.call("control_device", json!({ "device_id": "desk_lamp", "action": "on" })).await;
    pause(500).await;
    assert!(study.drain().is_empty() && kitchen.drain().len() >= 2);
}

#[tokio::test]
async fn hubs_that_share_a_folder_see_and_keep_each_others_changes() {
    let folder = tempfile::tempdir().unwrap();
    let first = Hub::start(TWO_FLOORS, Some(folder.path())).await.unwrap();
    let second = Hub::start(TWO_FLOORS, Some(folder.path())).await.unwrap();
    first.call("update_device", json!({ "device_id": "ceiling", "name": "水晶灯" })).await;
    let on = second.call("control_device", json!({ "device_id": "水晶灯", "action": "on" })).await;
    assert_eq!(on["outcome"], "confirmed");
    second.call("update_device", json!({ "device_id": "ceiling", "room": "书房" })).await;
    assert_eq!(status(&first, "书房的水晶灯").await["device_id"], "ceiling");

    first.call("update_device", json!({ "device_id": "tank", "name": "水族灯" })).await;
    // By id nothing looks at the disk, so this is the work of the hub's own looks.
    let noticed = async {
        while status(&second, "tank").await["device_name"] != "水族灯" {
            pause(20).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), noticed).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_file_of_version_1_opens_and_is_written_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("devices.json");
    fs::write(&file, SAMPLE).unwrap();
    let hub = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    assert_eq!(status(&hub, "chandelier").await["device_name"], "水晶灯");
    assert_eq!(status(&hub, "Reading Lamp").await["code"], "unknown_device");
    assert_eq!(
        hub.call("update_device", json!({ "device_id": "fan", "room": "study" })).await["stored"],
        true
    );
    assert_eq!(fs::read_to_string(&file).unwrap(), SAMPLE);
}

#[tokio::test(start_paused = true)]
async fn a_damaged_or_newer_file_is_never_overwritten() {
    for text in ["{", r#"{"version":2,"devices":{}}"#, r#"{"version":1,"devices":{"fan":{"name":""}}}"#] {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("devices.json");
        let hub = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
        fs::write(&file, text).unwrap();
        let result = hub.call("update_device", json!({ "device_id": "fan", "name": "x" })).await;
        assert!(result["error"].as_str().unwrap().contains("devices.json"), "{result}");
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
        assert!(Hub::start(HOUSEHOLD, Some(folder.path())).await.is_err());
    }
}

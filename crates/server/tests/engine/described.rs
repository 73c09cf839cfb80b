//! Devices that describe themselves, through the tools: settings, kinds, scenes and former ids.

use std::sync::Arc;

use harmony_home::{Device, Kind};
use harmony_link::drivers::VirtualDevices;
use harmony_server::{Caller, Role, Scope};
use serde_json::{Value, json};

use crate::{
    fixture::{Hub, caller, pause},
    which::{TWO_FLOORS, ids, two_floors},
};

#[track_caller]
fn assert_has(object: &Value, fields: &Value) {
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(&object[name], value, "{name} of {object}");
    }
}

async fn announce(hub: &Hub, device: Device) {
    let state = device.initial_state(&Default::default()).unwrap();
    VirtualDevices::default()
        .attach(&hub.boards.node(0).unwrap(), "down", &Arc::new(device), &state)
        .unwrap();
    pause(500).await;
}

#[tokio::test(start_paused = true)]
async fn several_settings_are_one_command_or_none() {
    let hub = two_floors().await;
    let set = |settings: Value| json!({ "device_id": "空调", "action": "set", "settings": settings });
    let listed = json!([
        { "name": "temperature", "value": "22" },
        { "name": "mode", "value": "制冷" },
        { "name": "fan_mode", "value": "low" },
    ]);
    let result = hub.call("control_device", set(listed)).await;
    assert_has(
        &result["state"],
        &json!({ "status": "on", "temperature": 22, "mode": "cool", "fan_mode": "low" }),
    );
    let beside = json!({ "device_id": "ac", "action": "set_temperature", "value": 28, "mode": "heat" });
    assert_has(
        &hub.call("control_device", beside).await["state"],
        &json!({ "temperature": 28, "mode": "heat" }),
    );
    for bad in
        [json!({ "temperature": 20, "mode": "warp" }), json!({ "temperature": 20, "current_temperature": 5 })]
    {
        assert_eq!(hub.call("control_device", set(bad)).await["outcome"], "refused");
    }
    assert_eq!(hub.ran(), ["ac set", "ac set"]);
}

#[tokio::test(start_paused = true)]
async fn a_group_sets_those_that_have_every_property_named_and_refuses_those_with_some() {
    let hub = two_floors().await;
    let red = json!({ "room": "楼下", "action": "set", "settings": { "color": "red", "brightness": "30%" } });
    let result = hub.call("control_devices", red).await;
    assert_eq!(ids(&result), ["ceiling", "hob_light"]);
    assert_eq!(result["details"][1]["code"], "bad_value");
    assert_eq!(hub.ran(), ["ceiling set"]);
    assert_has(&result["details"][0]["state"], &json!({ "color": "#ff0000", "brightness": 30 }));
}

#[tokio::test(start_paused = true)]
async fn a_custom_device_takes_what_it_declares() {
    let hub = two_floors().await;
    for (action, value, state) in [
        ("set_angle", json!(45), json!({ "angle": 45 })),
        ("set_grip", json!("closed"), json!({ "grip": "closed" })),
        ("set_label", json!("<b>你好</b>"), json!({ "label": "<b>你好</b>" })),
        ("set_armed", json!(true), json!({ "armed": true })),
        ("set_tint", json!("#00FF00"), json!({ "tint": "#00ff00" })),
        ("park", Value::Null, json!({ "angle": 45 })),
    ] {
        let result = hub
            .call("control_device", json!({ "device_id": "机械臂", "action": action, "value": value }))
            .await;
        assert_has(&result["state"], &state);
    }
    for (action, value) in
        [("set_angle", json!(47)), ("set_torque", json!(1)), ("set_label", json!("x".repeat(33)))]
    {
        let result =
            hub.call("control_device", json!({ "device_id": "arm", "action": action, "value": value })).await;
        assert_eq!(result["outcome"], "refused", "{action}");
    }
    assert_eq!(hub.ran().len(), 6);
    let status = hub.call("query_device_status", json!({ "device_id": "arm" })).await;
    assert_has(
        &status["properties"]["angle"],
        &json!({ "type": "number", "max": 180, "step": 5, "unit": "°" }),
    );
    assert_eq!(
        (&status["properties"]["torque"]["read_only"], &status["events"]),
        (&json!(true), &json!(["blocked"]))
    );
}

#[tokio::test(start_paused = true)]
async fn every_new_kind_works_as_a_virtual_device() {
    let hub = two_floors().await;
    for (id, action, value, state) in [
        ("radiator", "set_temperature", json!(23), json!({ "status": "on", "temperature": 23 })),
        ("boiler", "set_temperature", json!(55), json!({ "status": "on", "temperature": 55 })),
        ("mister", "set_humidity", json!(60), json!({ "status": "on", "humidity": 60 })),
        ("filter", "set_speed", json!(30), json!({ "status": "on", "speed": 30 })),
        ("tv", "set_volume", json!(20), json!({ "volume": 20 })),
        ("tv", "play", Value::Null, json!({ "playing": true })),
        ("robot", "start", Value::Null, json!({ "status": "cleaning" })),
        ("mains", "close", Value::Null, json!({ "status": "closed" })),
        ("garage", "off", Value::Null, json!({ "status": "closed" })),
        ("alarm", "off", Value::Null, json!({ "status": "off" })),
        ("curtain", "adjust_position", json!(-10), json!({ "position": 30 })),
        ("curtain", "stop", Value::Null, json!({ "position": 30 })),
        ("bell", "get_status", Value::Null, json!({})),
    ] {
        let result =
            hub.call("control_device", json!({ "device_id": id, "action": action, "value": value })).await;
        assert_eq!(result["outcome"], "confirmed", "{result}");
        assert_has(&result["state"], &state);
    }
    for (id, kind, action) in
        [("mains", "valve", "open"), ("garage", "garage_door", "on"), ("alarm", "siren", "on")]
    {
        let single = hub.call("control_device", json!({ "device_id": id, "action": action })).await;
        let group = hub.call("control_devices", json!({ "kind": kind, "action": "off" })).await;
        assert_eq!(
            (&single["code"], &group["code"]),
            (&json!("approval_required"), &json!("unknown_device"))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn scenes_keep_settings_and_text_across_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let hub = Hub::start(TWO_FLOORS, Some(folder.path())).await.unwrap();
    let actions = json!([
        { "device_id": "ac", "action": "set", "settings": [{ "name": "temperature", "value": "19" }, { "name": "fan_mode", "value": "high" }] },
        { "device_id": "吊灯", "action": "set_color", "value": "blue" },
        { "device_id": "arm", "action": "set", "settings": { "label": "007", "armed": "true" } },
    ]);
    assert_eq!(
        hub.call("save_scene", json!({ "scene_name": "saved", "actions": actions })).await["stored"],
        true
    );
    hub.call("activate_scene", json!({ "scene_name": "saved" })).await;
    hub.call("capture_scene", json!({ "scene_name": "captured", "device_ids": ["ac", "ceiling", "arm"] }))
        .await;
    for scene in ["saved", "captured"] {
        let hub = Hub::start(TWO_FLOORS, Some(folder.path())).await.unwrap();
        assert_eq!(hub.call("activate_scene", json!({ "scene_name": scene })).await["success"], true);
        for (id, state) in [
            ("ac", json!({ "temperature": 19, "fan_mode": "high" })),
            ("ceiling", json!({ "color": "#0000ff" })),
            ("arm", json!({ "label": "007", "armed": true })),
        ] {
            assert_has(&hub.call("query_device_status", json!({ "device_id": id })).await, &state);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn only_an_owner_changes_a_setting_and_only_by_name() {
    let hub = two_floors().await;
    let operator = caller(Role::Operator, &[]);
    let lock = json!({ "device_id": "radiator", "action": "set_child_lock", "value": true });
    hub.call("save_scene", json!({ "scene_name": "safe", "actions": [lock] })).await;
    let mixed = json!({ "temperature": 20, "child_lock": true });
    for (tool, arguments) in [
        ("control_device", lock.clone()),
        ("control_device", json!({ "device_id": "radiator", "action": "set", "settings": mixed })),
        ("control_devices", json!({ "device_ids": ["radiator"], "action": "set_child_lock", "value": true })),
        ("activate_scene", json!({ "scene_name": "safe" })),
    ] {
        assert_eq!(hub.engine.call(operator.clone(), tool, arguments).await["code"], "forbidden", "{tool}");
    }
    for arguments in [
        json!({ "kind": "thermostat", "action": "set_child_lock", "value": true }),
        json!({ "room": "卧室", "action": "set", "settings": mixed }),
    ] {
        assert_eq!(hub.call("control_devices", arguments).await["outcome"], "refused");
    }
    assert!(hub.ran().is_empty());

    assert_eq!(hub.call("control_device", lock).await["outcome"], "confirmed");
    let status = hub.call("query_device_status", json!({ "device_id": "radiator" })).await;
    assert_eq!(
        (&status["child_lock"], &status["properties"]["child_lock"]["setting"]),
        (&json!(true), &json!(true))
    );
    assert!(!hub.call("get_all_devices", json!({})).await.to_string().contains("child_lock"));
    let client = hub.connect(operator);
    for uri in ["harmony://devices/all", "harmony://devices/status"] {
        let read = client.request("resources/read", json!({ "uri": uri })).await.to_string();
        assert!(read.contains("radiator") && !read.contains("child_lock"), "{uri}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_setting_that_was_a_device_answers_an_owner_by_its_id() {
    let hub = two_floors().await;
    let mut setting = Device::new("trv/away_mode", Kind::named("switch").unwrap());
    setting.is_setting = true;
    setting.room = Some("车库".into());
    announce(&hub, setting).await;
    let on = json!({ "device_id": "trv/away_mode", "action": "on" });
    let refusal = hub.engine.call(caller(Role::Operator, &[]), "control_device", on.clone()).await;
    assert_eq!(refusal["code"], "forbidden");
    assert_eq!(
        hub.engine.call(caller(Role::Owner, &["车库"]), "control_device", on).await["outcome"],
        "confirmed"
    );
    assert_eq!(ids(&hub.call("get_all_devices", json!({ "room": "车库" })).await), ["garage"]);
    for (tool, arguments) in [
        ("control_devices", json!({ "kind": "switch", "action": "off" })),
        ("capture_scene", json!({ "scene_name": "x", "room": "车库" })),
        ("capture_scene", json!({ "scene_name": "x", "device_ids": ["trv/away_mode"] })),
    ] {
        assert_eq!(hub.call(tool, arguments).await["outcome"], "refused", "{tool}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_former_id_works_in_scenes_tokens_and_uris() {
    let folder = tempfile::tempdir().unwrap();
    let scenes = r#"{"version":1,"scenes":{"old":{"actions":[{"device_id":"plug/l1","action":"on"}]}}}"#;
    std::fs::write(folder.path().join("scenes.json"), scenes).unwrap();
    let hub = Hub::start(TWO_FLOORS, Some(folder.path())).await.unwrap();
    let mut plug = Device::new("plug", Kind::named("switch").unwrap());
    plug.former_ids = vec!["plug/l1".into(), "ceiling".into()];
    announce(&hub, plug).await;
    let holder = |id: &str| {
        let scope = Scope { rooms: vec![], devices: vec![id.to_owned()] };
        Arc::new(Caller::new(id.to_owned(), Role::Operator, scope))
    };
    let run = hub.engine.call(holder("plug/l1"), "activate_scene", json!({ "scene_name": "old" })).await;
    assert_eq!((ids(&run), &run["success"]), (vec!["plug"], &json!(true)));
    assert_eq!(ids(&hub.engine.call(holder("ceiling"), "get_all_devices", json!({})).await), ["ceiling"]);

    let mut client = hub.connect(holder("plug/l1"));
    let uri = json!({ "uri": "harmony://device/plug%2Fl1" });
    assert!(client.request("resources/read", uri.clone()).await["result"].is_object());
    client.request("resources/subscribe", uri.clone()).await;
    hub.call("control_device", json!({ "device_id": "plug/l1", "action": "off" })).await;
    pause(500).await;
    assert_eq!(client.drain()[0]["params"]["uri"], uri["uri"]);
}

#[tokio::test(start_paused = true)]
async fn a_status_says_when_nothing_has_been_reported() {
    let home = r#"{ boards: [{ id: "b", devices: [{ id: "probe", kind: "sensor" }, { id: "bell", kind: "button" }] }] }"#;
    let hub = Hub::start(home, None).await.unwrap();
    let probe = hub.call("query_device_status", json!({ "device_id": "probe" })).await;
    assert!(probe["note"].as_str().unwrap().contains("has not reported"), "{probe}");
    assert!(hub.call("query_device_status", json!({ "device_id": "bell" })).await["note"].is_null());
}

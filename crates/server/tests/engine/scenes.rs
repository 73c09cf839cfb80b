use std::{path::Path, sync::Arc};

use harmony_home::Scenes;
use harmony_hub::SceneBook;
use harmony_server::Role;
use serde_json::{Value, json};

use crate::fixture::{HOUSEHOLD, Hub, caller};

#[tokio::test(start_paused = true)]
async fn saved_changed_and_deleted_scenes_survive_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let hub = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    let read = json!({ "scene_name": "阅读", "aliases": ["reading"], "actions": [{ "device_id": "卧室的台灯", "action": "ON", "value": "六十" }] });
    assert_eq!(hub.call("save_scene", read).await["stored"], true);
    assert_eq!(
        hub.call(
            "save_scene",
            json!({ "scene_name": "欢迎模式", "actions": [{ "device_id": "fan", "action": "on" }] })
        )
        .await["scene"],
        "welcome"
    );
    assert_eq!(hub.call("delete_scene", json!({ "scene_name": "night" })).await["success"], true);
    assert!(hub.ran().is_empty());

    let hub = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    assert_eq!(
        hub.call("activate_scene", json!({ "scene_name": "Reading" })).await["details"][0]["state"]["brightness"],
        60
    );
    assert_eq!(hub.call("activate_scene", json!({ "scene_name": "欢迎模式" })).await["success"], true);
    assert_eq!(hub.call("activate_scene", json!({ "scene_name": "night" })).await["code"], "unknown_scene");
    assert_eq!(hub.ran(), ["lamp_1_1 on", "fan on"]);
}

#[tokio::test(start_paused = true)]
async fn a_scene_is_checked_when_it_is_saved() {
    let hub = Hub::household().await;
    let step = |device: &str, action: &str| json!([{ "device_id": device, "action": action }]);
    for (actions, code) in [
        (step("台灯", "on"), "ambiguous_device"),
        (step("fan", "unlock"), "unsupported_action"),
        (step("fan", "set_speed"), "bad_value"),
        (json!([]), "bad_request"),
    ] {
        assert_eq!(
            hub.call("save_scene", json!({ "scene_name": "x", "actions": actions })).await["code"],
            code
        );
    }
    assert_eq!(
        hub.call(
            "save_scene",
            json!({ "scene_name": "x", "aliases": ["Night"], "actions": step("fan", "on") })
        )
        .await["code"],
        "bad_request"
    );
    assert_eq!(hub.call("get_all_devices", json!({})).await["scenes"], json!(["night", "welcome"]));
}

#[tokio::test(start_paused = true)]
async fn a_captured_scene_brings_the_state_back_and_leaves_locks_alone() {
    let hub = Hub::household().await;
    hub.call("control_device", json!({ "device_id": "ac", "action": "set_mode", "mode": "heat" })).await;
    hub.call("control_device", json!({ "device_id": "curtain", "action": "set_position", "value": 35 }))
        .await;
    let before = hub.call("get_all_devices", json!({})).await["devices"].clone();
    assert_eq!(
        hub.call("capture_scene", json!({ "scene_name": "now", "room": "客厅" })).await["stored"],
        false
    );
    hub.call("control_devices", json!({ "room": "客厅", "action": "on" })).await;
    hub.call("control_device", json!({ "device_id": "ac", "action": "set_mode", "mode": "cool" })).await;
    assert_eq!(hub.call("activate_scene", json!({ "scene_name": "now" })).await["success"], true);
    assert_eq!(hub.call("get_all_devices", json!({})).await["devices"], before);
    assert!(!hub.ran().iter().any(|line| line.starts_with("door")));
}

#[tokio::test(start_paused = true)]
async fn version_1_opens_and_a_damaged_or_newer_file_is_left_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("scenes.json");
    std::fs::write(&file, r#"{"version":1,"scenes":{"night":null,"cool":{"aliases":["凉快"],"actions":[{"device_id":"fan","action":"set_speed","value":70}]}}}"#).unwrap();
    let hub = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    assert_eq!(hub.call("get_all_devices", json!({})).await["scenes"], json!(["cool", "welcome"]));
    for text in [r#"{"version":2,"scenes":{}}"#, r#"{"version":1,"sce"#] {
        std::fs::write(&file, text).unwrap();
        assert_eq!(hub.call("delete_scene", json!({ "scene_name": "cool" })).await["success"], false);
        assert!(Hub::start(HOUSEHOLD, Some(folder.path())).await.err().unwrap().contains("scenes.json"));
        assert_eq!(std::fs::read_to_string(&file).unwrap(), text);
    }
}

fn one_step(name: &str, device: &str) -> Value {
    json!({ "scene_name": name, "actions": [{ "device_id": device, "action": "on" }] })
}

fn store(folder: &Path, scenes: impl Iterator<Item = (String, usize)>) {
    let scene = |(name, size)| {
        let actions = vec![r#"{"device_id":"fan","action":"on"}"#; size].join(",");
        format!(r#"{}:{{"actions":[{actions}]}}"#, json!(name))
    };
    let scenes = scenes.map(scene).collect::<Vec<_>>().join(",");
    std::fs::write(folder.join("scenes.json"), format!(r#"{{"version":1,"scenes":{{{scenes}}}}}"#)).unwrap();
}

#[tokio::test(start_paused = true)]
async fn every_scene_and_device_is_on_exactly_one_page() {
    for lights in [1, 300] {
        let folder = tempfile::tempdir().unwrap();
        let names: Vec<String> = (0..1000).map(|n| format!("{n:04}{}", "\"".repeat(n % 125))).collect();
        store(folder.path(), names.iter().map(|name| (name.clone(), 1)));
        let ids: Vec<String> = (0..lights).map(|n| format!("l{n:03}")).collect();
        let devices: Value = ids.iter().map(|id| json!({ "id": id, "kind": "light" })).collect();
        let home = json!({ "boards": [{ "id": "b", "devices": devices }] }).to_string();
        let hub = Hub::start(&home, Some(folder.path())).await.unwrap();
        let mut seen_names = Vec::new();
        let mut seen_ids = Vec::new();
        let mut cursor = json!("");
        while !cursor.is_null() {
            let page = hub.call("get_all_devices", json!({ "cursor": cursor })).await;
            assert!(page.to_string().len() <= 16 << 10 && page["total"] == lights);
            seen_names.extend(page["scenes"].as_array().into_iter().flatten().cloned());
            seen_ids.extend(page["devices"].as_array().unwrap().iter().map(|it| it["device_id"].clone()));
            if cursor == "" {
                hub.call("delete_scene", json!({ "scene_name": "0000" })).await;
            }
            cursor = page["next_cursor"].clone();
        }
        assert_eq!((json!(seen_names), json!(seen_ids)), (json!(names), json!(ids)));
        let page = hub.call("get_all_devices", json!({ "cursor": "after:l299" })).await;
        assert_eq!(page, json!({ "success": true, "total": lights, "devices": [] }));
    }
}

#[tokio::test(start_paused = true)]
async fn a_file_over_the_limit_opens_and_can_only_shrink() {
    let folder = tempfile::tempdir().unwrap();
    store(folder.path(), (0..40).map(|n| (format!("s{n}"), 4000)));
    let hub = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    assert_eq!(hub.call("get_all_devices", json!({})).await["scenes"].as_array().unwrap().len(), 42);
    let refusal = hub.call("save_scene", one_step("more", "fan")).await;
    assert!(refusal["error"].as_str().unwrap().contains("150000 actions in all, and this would make 160001"));
    for name in ["s0", "s1", "s2", "more"] {
        assert_eq!(hub.call("save_scene", one_step(name, "fan")).await["success"], true);
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_names_no_hidden_scene() {
    let hub = Hub::household().await;
    let limited = caller(Role::Owner, &["bedroom"]);
    let mut clash = one_step("mine", "lamp_1_1");
    clash["aliases"] = json!(["欢迎模式"]);
    for (tool, arguments) in [
        ("save_scene", clash.clone()),
        ("save_scene", one_step("欢迎模式", "lamp_1_1")),
        ("delete_scene", json!({ "scene_name": "欢迎模式" })),
        ("delete_scene", json!({ "scene_name": "wellcome" })),
        ("activate_scene", json!({ "scene_name": "幻影模式" })),
    ] {
        let result = hub.engine.call(limited.clone(), tool, arguments).await;
        assert!(result["success"] == false && !result.to_string().contains("welcome"), "{result}");
    }
    assert!(hub.call("save_scene", clash).await["error"].as_str().unwrap().contains("welcome"));
}

#[tokio::test(start_paused = true)]
async fn two_hubs_on_one_folder_each_run_what_the_other_saved() {
    let folder = tempfile::tempdir().unwrap();
    let first = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    let second = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    let run = json!({ "scene_name": "x" });
    for device in ["fan", "ac"] {
        first.call("save_scene", one_step("x", device)).await;
        second.call("activate_scene", run.clone()).await;
    }
    second.call("delete_scene", run.clone()).await;
    assert_eq!(first.call("activate_scene", run).await["code"], "unknown_scene");
    assert_eq!(second.ran(), ["fan on", "ac on"]);
}

#[tokio::test]
async fn a_book_tells_once_of_anothers_change_and_copies_no_scene_that_stayed() {
    let folder = tempfile::tempdir().unwrap();
    store(folder.path(), ["kept", "a", "b"].into_iter().map(|name| (name.to_owned(), 2)));
    let [ours, theirs] = [(); 2].map(|()| SceneBook::open(Scenes::default(), Some(folder.path())).unwrap());
    let (tell, told) = std::sync::mpsc::channel();
    ours.on_outside_change(move || tell.send(()).unwrap());
    let before = ours.current();
    for (book, name, notices) in [(&ours, "a", 0), (&theirs, "b", 1)] {
        book.change(name.to_owned(), None, |_| true).await.unwrap();
        let after = ours.current();
        assert!(after.get(name).is_none() && Arc::ptr_eq(&after, &ours.current()));
        assert!(Arc::ptr_eq(before.get("kept").unwrap(), after.get("kept").unwrap()));
        assert_eq!(told.try_iter().count(), notices);
    }
}

#[tokio::test(start_paused = true)]
async fn a_saved_scene_that_clashes_is_offered_once_the_clash_is_gone() {
    let folder = tempfile::tempdir().unwrap();
    store(folder.path(), [("欢迎模式".to_owned(), 1)].into_iter());
    let hub = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    assert_eq!(hub.call("get_all_devices", json!({})).await["scenes"], json!(["night", "welcome"]));
    hub.call("delete_scene", json!({ "scene_name": "welcome" })).await;
    assert_eq!(hub.call("get_all_devices", json!({})).await["scenes"], json!(["night", "欢迎模式"]));
}

#[tokio::test(start_paused = true)]
async fn subscribers_hear_of_another_hubs_change_once_it_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let first = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    let second = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    let mut client = second.client(caller(Role::Viewer, &[]), "2025-11-25", json!({})).await;
    client.request("resources/subscribe", json!({ "uri": "harmony://scenes/config" })).await;
    first.call("save_scene", one_step("x", "fan")).await;
    second.call("get_all_devices", json!({})).await;
    crate::fixture::pause(1000).await;
    assert_eq!(client.drain()[0]["params"]["uri"], "harmony://scenes/config");
}

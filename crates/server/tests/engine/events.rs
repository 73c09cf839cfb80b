//! What subscribers and readers are told of changes and events.

use harmony_server::{Caller, Role};
use serde_json::{Value, json};

use crate::fixture::{Client, Hub, caller, pause};

const HOME: &str = r#"{ boards: [{ id: "b", devices: [
    { id: "bell", kind: "button", room: "hall", events: ["press", "release"] },
    { id: "lamp", kind: "switch", room: "study", properties: { child_lock: { type: "boolean", setting: true } } },
] }] }"#;
const EVENTS: &str = "harmony://events";

/// An event within one trip of the hub's start could be its predecessor's, and is told as a gap.
async fn started() -> Hub {
    let hub = Hub::start(HOME, None).await.unwrap();
    pause(100).await;
    hub
}

async fn subscribed(hub: &Hub, caller: std::sync::Arc<Caller>, uri: &str) -> Client {
    let client = hub.connect(caller);
    assert_eq!(client.request("resources/subscribe", json!({ "uri": uri })).await["result"], json!({}));
    client
}

async fn read(client: &Client, uri: &str) -> Value {
    let reply = client.request("resources/read", json!({ "uri": uri })).await;
    serde_json::from_str(reply["result"]["contents"][0]["text"].as_str().unwrap()).unwrap()
}

fn gist(page: &Value) -> Vec<String> {
    let word = |entry: &Value| match entry.get("gap") {
        Some(gap) => format!("gap {gap}"),
        None => entry["event"].as_str().or(entry["state"]["status"].as_str()).unwrap().to_owned(),
    };
    page["events"].as_array().unwrap().iter().map(word).collect()
}

async fn told(client: &mut Client) -> Vec<String> {
    pause(1000).await;
    let pages: Vec<Value> =
        client.drain().iter().map(|notice| notice["params"]["_meta"]["harmony-mcp/events"].clone()).collect();
    for pair in pages.windows(2) {
        assert_eq!(pair[0]["next"], pair[1]["from"]);
    }
    pages.iter().flat_map(gist).collect()
}

fn press(hub: &Hub, times: usize) {
    let board = hub.boards.node(0).unwrap();
    for event in ["press", "release"].repeat(times) {
        board.report_event("bell", event).unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_subscriber_hears_each_change_and_event_in_order_within_its_limits() {
    let hub = started().await;
    press(&hub, 1);
    pause(1000).await;
    let mut owner = subscribed(&hub, Caller::local("test"), EVENTS).await;
    let mut hall = subscribed(&hub, caller(Role::Viewer, &["hall"]), EVENTS).await;
    let mut cellar = subscribed(&hub, caller(Role::Viewer, &["cellar"]), EVENTS).await;
    let board = hub.boards.node(0).unwrap();
    press(&hub, 1);
    for report in [
        json!({ "status": "on" }),
        json!({ "child_lock": true }),
        json!({ "status": "off" }),
        json!({ "status": "on" }),
    ] {
        board.report("lamp", report.as_object().cloned()).unwrap();
    }
    assert_eq!(told(&mut owner).await, ["press", "release", "on", "off", "on"]);
    hub.call("control_device", json!({ "device_id": "lamp", "action": "off" })).await;
    pause(1000).await;
    press(&hub, 1);
    assert_eq!(told(&mut owner).await, ["off", "press", "release"]);
    assert_eq!(told(&mut hall).await, ["press", "release", "press", "release"]);
    assert_eq!(cellar.drain(), [] as [Value; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_press_tells_the_devices_subscribers_and_shows_in_its_status() {
    let hub = started().await;
    let mut client = subscribed(&hub, Caller::local("test"), "harmony://device/bell").await;
    press(&hub, 5);
    pause(1000).await;
    assert_eq!(client.drain()[0]["params"], json!({ "uri": "harmony://device/bell" }));
    let status = hub.call("query_device_status", json!({ "device_id": "bell" })).await;
    assert_eq!(gist(&json!({ "events": status["recent_events"] })), ["press", "release"].repeat(4));
}

#[tokio::test(start_paused = true)]
async fn a_reader_follows_next_and_is_told_what_it_missed() {
    let hub = started().await;
    let client = hub.connect(Caller::local("test"));
    let start = read(&client, EVENTS).await["next"].as_str().unwrap().to_owned();
    for _ in 0..30 {
        press(&hub, 50);
        pause(1000).await;
    }
    let mut heard = Vec::new();
    let mut page = read(&client, &start).await;
    while page["more"] == true {
        assert!(page.to_string().len() < 17 << 10);
        heard.extend(gist(&page));
        page = read(&client, page["next"].as_str().unwrap()).await;
    }
    heard.extend(gist(&page));
    assert_eq!(heard[0], r#"gap {"lost":952}"#);
    assert_eq!(heard[1..], ["press", "release"].repeat(1024));
    assert_eq!(read(&client, EVENTS).await["next"], page["next"]);

    let restarted = started().await;
    let page = read(&restarted.connect(Caller::local("test")), page["next"].as_str().unwrap()).await;
    assert_eq!(gist(&page)[0], "gap {}");
}

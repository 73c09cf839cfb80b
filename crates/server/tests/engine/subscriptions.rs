//! Who is told of a change, and how many subscriptions a caller may hold.

use std::sync::Arc;

use harmony_link::drivers::VirtualDevices;
use harmony_server::{Caller, Role};
use serde_json::{Value, json};

use crate::fixture::{Client, Hub, caller, pause};

async fn subscribe(client: &Client, name: &str) -> Value {
    client.request("resources/subscribe", json!({ "uri": format!("harmony://device/{name}") })).await
}

async fn told(client: &mut Client) -> Vec<String> {
    pause(500).await;
    let names = client.drain().into_iter().map(|notice| {
        notice["params"]["uri"].as_str().unwrap().trim_start_matches("harmony://device/").to_owned()
    });
    let mut names: Vec<String> = names.collect();
    names.sort();
    names.dedup();
    names
}

#[tokio::test(start_paused = true)]
async fn a_change_is_told_by_id_or_name_to_those_who_may_see_it_until_they_unsubscribe() {
    let hub = Hub::lights(4).await;
    let mut client = hub.connect(caller(Role::Viewer, &["even"]));
    for name in ["l0", "lamp%202", "l1", "nothing"] {
        assert_eq!(subscribe(&client, name).await["result"], json!({}));
    }
    hub.call("control_devices", json!({ "kind": "light", "action": "toggle" })).await;
    assert_eq!(told(&mut client).await, ["l0", "lamp%202"]);
    client.request("resources/unsubscribe", json!({ "uri": "harmony://device/l0" })).await;
    hub.call("control_devices", json!({ "kind": "light", "action": "toggle" })).await;
    assert_eq!(told(&mut client).await, ["lamp%202"]);
}

#[tokio::test(start_paused = true)]
async fn a_subscription_finds_a_device_that_comes_later_and_tells_of_its_going() {
    let hub = Hub::lights(2).await;
    let mut client = hub.connect(Caller::local("test"));
    subscribe(&client, "porch").await;
    let home = br#"{ boards: [{ id: "a", devices: [{ id: "new", kind: "light", name: "porch" }] }] }"#;
    let home = harmony_home::Home::parse("home", home).unwrap();
    let board = hub.boards.node(0).unwrap();
    let state = json!({ "status": "off" }).as_object().unwrap().clone();
    VirtualDevices::default().attach(&board, "even", &home.boards[0].devices[0].device, &state).unwrap();
    assert_eq!(told(&mut client).await, ["porch"]);
    hub.call("control_device", json!({ "device_id": "new", "action": "on" })).await;
    assert_eq!(told(&mut client).await, ["porch"]);
    board.unhost("new").unwrap();
    assert_eq!(told(&mut client).await, ["porch"]);
}

#[tokio::test(start_paused = true)]
async fn a_tokens_subscriptions_are_counted_across_its_clients_and_freed_with_them() {
    let hub = Hub::lights(2).await;
    let pest = caller(Role::Viewer, &[]);
    let mut clients = Vec::new();
    for _ in 0..8 {
        let client = hub.connect(Arc::clone(&pest));
        for number in 0..1024 {
            subscribe(&client, &format!("l{number}")).await;
        }
        clients.push(client);
    }
    let refusal = |reply: Value| reply["error"]["message"].as_str().unwrap_or_default().to_owned();
    assert!(refusal(subscribe(&clients[0], "more").await).starts_with("A client may have at most 1024"));
    let ninth = hub.connect(pest);
    assert!(refusal(subscribe(&ninth, "l0").await).starts_with("A token may have at most 8192"));
    assert_eq!(refusal(subscribe(&hub.connect(Caller::local("other")), "l0").await), "");
    clients.pop();
    pause(10_000).await;
    assert_eq!(refusal(subscribe(&ninth, "l0").await), "");
}

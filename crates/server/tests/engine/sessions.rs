//! Sessions over real HTTP. Virtual time stands still while a blocking task waits on the socket.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use harmony_server::HttpSettings;
use serde_json::{Value, json};

use crate::fixture::{Hub, pause};

/// Gives the head of the response, and the connection, still open.
async fn send(
    url: &str,
    method: &str,
    session: Option<&str>,
    body: Option<Value>,
) -> (Vec<String>, TcpStream) {
    let address = url.split('/').nth(2).unwrap().to_owned();
    let session = session.map(|id| format!("mcp-session-id: {id}\r\n")).unwrap_or_default();
    let body = body.map(|body| body.to_string()).unwrap_or_default();
    let request = format!(
        "{method} /mcp HTTP/1.1\r\nhost: {address}\r\naccept: application/json, text/event-stream\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n{session}\r\n{body}",
        body.len()
    );
    let exchange = move || {
        let mut socket = TcpStream::connect(address).unwrap();
        socket.write_all(request.as_bytes()).unwrap();
        let head = BufReader::new(&socket).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        (head.collect(), socket)
    };
    tokio::task::spawn_blocking(exchange).await.unwrap()
}

fn request(method: &str, params: Value) -> Option<Value> {
    Some(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
}

async fn subscriber(url: &str) -> String {
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    let (head, _socket) = send(url, "POST", None, request("initialize", hello)).await;
    let id = head.iter().find_map(|line| line.strip_prefix("mcp-session-id: ")).unwrap();
    let subscribe = request("resources/subscribe", json!({ "uri": "harmony://devices/status" }));
    let _open = send(url, "POST", Some(id), subscribe).await;
    pause(10).await;
    id.to_owned()
}

async fn status(url: &str, session: &str) -> String {
    let (head, _) = send(url, "POST", Some(session), request("ping", json!({}))).await;
    head[0].split(' ').nth(1).unwrap().to_owned()
}

#[tokio::test(start_paused = true)]
async fn notifications_do_not_keep_the_session_of_a_client_that_vanished() {
    let home =
        r#"{ version: 1, boards: [{ id: "a", devices: [{ id: "lamp", kind: "light", name: "Lamp" }] }] }"#;
    let hub = Hub::start(home, None).await.unwrap();
    let mut settings = HttpSettings::default();
    settings.address = "0".to_owned();
    let listener = hub.engine.listen(settings).await.unwrap();
    let url = listener.url();
    let vanished = subscriber(url).await;
    let listening = subscriber(url).await;
    let asking = subscriber(url).await;
    let _stream = send(url, "GET", Some(&listening), None).await;
    for _minute in 0..6 {
        let result = hub.call("control_device", json!({ "device_id": "lamp", "action": "toggle" })).await;
        assert_eq!(result["outcome"], "confirmed");
        assert_eq!(status(url, &asking).await, "200");
        pause(60_000).await;
    }
    subscriber(url).await;
    let statuses = [status(url, &vanished).await, status(url, &listening).await, status(url, &asking).await];
    assert_eq!(statuses, ["404", "200", "200"]);
}

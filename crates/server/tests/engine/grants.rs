//! What the listener remembers of a token. Virtual time stands still while a blocking task waits on the socket.

use std::{
    io::{Read, Write},
    net::TcpStream,
    sync::{Arc, Weak},
};

use harmony_server::{Caller, HttpSettings, Invocation, Resource, Role, Scope};
use parking_lot::Mutex;
use rmcp::{ErrorData, model};
use serde_json::json;

use crate::fixture::{Hub, pause, stateless};

const URI: &str = "test://caller";

async fn read_resource(url: &str, token: &str) {
    let address = url.split('/').nth(2).unwrap().to_owned();
    let params = json!({ "uri": URI, "_meta": stateless(json!({})) });
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": params }).to_string();
    let request = format!(
        "POST /mcp HTTP/1.1\r\nhost: {address}\r\naccept: application/json, text/event-stream\r\n\
         authorization: Bearer {token}\r\nmcp-protocol-version: 2026-07-28\r\nmcp-method: resources/read\r\n\
         mcp-name: {URI}\r\nconnection: close\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    let exchange = move || {
        let mut socket = TcpStream::connect(address).unwrap();
        socket.write_all(request.as_bytes()).unwrap();
        socket.read_to_end(&mut Vec::new()).unwrap();
    };
    tokio::task::spawn_blocking(exchange).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_revoked_token_is_forgotten_at_once_and_an_idle_one_after_a_while() {
    let hub = Hub::household().await;
    let seen = Arc::<Mutex<Vec<Weak<Caller>>>>::default();
    let callers = seen.clone();
    let note_caller = move |call: Invocation| {
        callers.lock().push(Arc::downgrade(&call.caller));
        async { Ok::<Vec<model::ResourceContents>, ErrorData>(Vec::new()) }
    };
    hub.engine
        .registry()
        .add_resource(Resource::new(model::Resource::new(URI, "caller"), note_caller))
        .unwrap();
    let mut settings = HttpSettings::default();
    settings.address = "0".to_owned();
    let listener = hub.engine.listen(settings).await.unwrap();
    for name in ["revoked", "idle"] {
        let token = hub.engine.tokens().create(name, Role::Operator, Scope::default()).unwrap();
        read_resource(listener.url(), &token).await;
    }
    let remembered = || seen.lock().iter().map(|caller| caller.strong_count() > 0).collect::<Vec<_>>();
    pause(60_000).await;
    assert_eq!(remembered(), [true, true]);
    hub.engine.tokens().revoke("revoked").unwrap();
    pause(1000).await;
    assert_eq!(remembered(), [false, true]);
    pause(300_000).await;
    assert_eq!(remembered(), [false, false]);
}

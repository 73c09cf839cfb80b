use std::{future::pending, time::Duration};

use harmony_server::{Answer, Caller, Invocation, Role, Tool};
use serde_json::{Value, json};

use crate::fixture::{Hub, caller, pause};

fn definition(name: &str, schema: Value) -> harmony_server::rmcp::model::Tool {
    serde_json::from_value(json!({ "name": name, "inputSchema": schema })).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_tool_comes_and_goes_while_running_and_its_arguments_and_role_are_checked() {
    let hub = Hub::household().await;
    let mut client = hub.client(Caller::local("test"), "2025-11-25", json!({})).await;
    let schema = json!({ "type": "object", "properties": { "n": { "type": "integer", "maximum": 9 } }, "required": ["n"] });
    let double = async |call: Invocation| json!({ "success": true, "twice": call.arguments["n"].as_i64().unwrap() * 2 });
    hub.engine.registry().add_tool(Tool::new(definition("double", schema.clone()), double)).unwrap();
    assert_eq!(hub.call("double", json!({ "n": 4 })).await["twice"], 8);
    for arguments in [json!({}), json!({ "n": "4" }), json!({ "n": 10 })] {
        assert_eq!(hub.call("double", arguments).await["code"], "bad_request");
    }
    assert_eq!(
        hub.engine.call(caller(Role::Viewer, &[]), "double", json!({ "n": 4 })).await["code"],
        "forbidden"
    );
    let remote = json!({ "type": "object", "$ref": "https://schemas.invalid/a.json" });
    for (name, schema) in [
        ("double", schema.clone()),
        ("计算", schema),
        ("a", json!({ "type": "object", "required": 5 })),
        ("a", remote),
    ] {
        assert!(
            hub.engine.registry().add_tool(Tool::new(definition(name, schema), double)).is_err(),
            "{name}"
        );
    }
    pause(1).await;
    hub.engine.registry().remove_tool("double").unwrap();
    assert_eq!(client.request("tools/call", json!({ "name": "double" })).await["error"]["code"], -32602);
    pause(1).await;
    assert_eq!(
        client.drain().iter().map(|it| &it["method"]).collect::<Vec<_>>(),
        ["notifications/tools/list_changed"; 2]
    );
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_panics_or_hangs_is_answered_for_and_harms_no_other_call() {
    let hub = Hub::household().await;
    let registry = hub.engine.registry();
    let any = json!({ "type": "object" });
    registry
        .add_tool(Tool::new(definition("panics", any.clone()), async |_| -> Answer { panic!("a bug") }))
        .unwrap();
    registry
        .add_tool(
            Tool::new(definition("hangs", any), |_| pending::<Answer>()).with_timeout(Duration::from_secs(3)),
        )
        .unwrap();
    let client = hub.connect(Caller::local("test"));
    let start = tokio::time::Instant::now();
    let hung = client.send(r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"hangs"}}"#);
    assert_eq!(client.request("tools/call", json!({ "name": "panics" })).await["result"]["isError"], true);
    assert_eq!(
        hub.call("control_device", json!({ "device_id": "fan", "action": "on" })).await["success"],
        true
    );
    assert_eq!(start.elapsed().as_millis(), 40);
    assert!(hung.await.unwrap().contains("did not answer within 3000 ms"));
}

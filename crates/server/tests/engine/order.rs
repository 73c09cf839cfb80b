//! Order between commands, when some of them wait for a person or for the disk.

use std::sync::Arc;

use futures::{FutureExt, future::join_all};
use harmony_server::{Caller, Role};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::fixture::{HOUSEHOLD, Hub, caller, pause, stateless};

/// Each question that the app is asked, as the way to answer it.
fn questions(hub: &Hub) -> mpsc::UnboundedReceiver<oneshot::Sender<bool>> {
    let (ask, asked) = mpsc::unbounded_channel();
    hub.engine.set_approver(Some(Arc::new(move |_| {
        let (answer, answered) = oneshot::channel();
        ask.send(answer).unwrap();
        answered.map(Result::unwrap).boxed()
    })));
    asked
}

fn command(device_id: &str, action: &str) -> Value {
    json!({ "device_id": device_id, "action": action })
}

fn params(arguments: Value) -> Value {
    json!({ "name": "control_device", "arguments": arguments })
}

fn welcome() -> Value {
    json!({ "scene_name": "welcome" })
}

/// The code of each step by its device, or `confirmed`.
fn endings(result: &Value) -> Value {
    let ending = |step: &Value| step.get("code").unwrap_or(&step["outcome"]).clone();
    result["details"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| (step["device_id"].as_str().unwrap(), ending(step)))
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_later_lock_supersedes_an_unlock_that_waits_and_takes_its_question_away() {
    let hub = Hub::household().await;
    let mut asked = questions(&hub);
    let unlock = hub.begin(&caller(Role::Operator, &[]), "control_device", command("door", "unlock"));
    let question = asked.recv().await.unwrap();
    assert_eq!(hub.call("control_device", command("door", "get_status")).await["outcome"], "confirmed");
    assert!(!question.is_closed());
    assert_eq!(hub.call("control_device", command("door", "lock")).await["outcome"], "confirmed");
    assert!(question.send(true).is_err());
    let unlock = unlock.await;
    assert_eq!((&unlock["outcome"], &unlock["code"]), (&json!("refused"), &json!("superseded")));
    assert_eq!(hub.ran(), ["door lock"]);
}

#[tokio::test(start_paused = true)]
async fn a_step_held_up_beside_a_question_does_not_undo_a_later_command() {
    for (approves, door) in [(false, "approval_required"), (true, "confirmed")] {
        let hub = Hub::household().await;
        let mut asked = questions(&hub);
        let scene = hub.begin(&Caller::local("a"), "activate_scene", welcome());
        let question = asked.recv().await.unwrap();
        hub.call("control_device", command("ceiling", "off")).await;
        question.send(approves).unwrap();
        assert_eq!(endings(&scene.await), json!({ "ceiling": "superseded", "door": door }));
        assert!(!hub.ran().contains(&"ceiling on".to_owned()));
    }
}

#[tokio::test(start_paused = true)]
async fn of_two_commands_that_wait_the_earlier_never_runs_after_the_later() {
    for (first_approved, ran) in [(0, vec!["heater on", "heater off"]), (1, vec!["heater off"])] {
        let hub = Hub::household().await;
        let mut asked = questions(&hub);
        let mut calls = Vec::new();
        let mut answers = Vec::new();
        for action in ["on", "off"] {
            calls.push(hub.begin(&Caller::local("a"), "control_device", command("heater", action)));
            answers.push(asked.recv().await.unwrap());
        }
        answers.rotate_left(first_approved);
        for answer in answers {
            let _ = answer.send(true);
            pause(1).await;
        }
        join_all(calls).await;
        assert_eq!(hub.ran(), ran);
    }
}

#[tokio::test(start_paused = true)]
async fn a_withdrawal_is_not_a_no_whatever_brings_it() {
    for cause in ["withdrawn", "cancelled", "input ended", "hub closed"] {
        let hub = Hub::household().await;
        let mut asked = questions(&hub);
        let operator = caller(Role::Operator, &[]);
        let client = hub.connect(operator.clone());
        let _reply =
            client.request("tools/call", json!({ "name": "activate_scene", "arguments": welcome() }));
        let question = asked.recv().await.unwrap();
        let began = tokio::time::Instant::now();
        match cause {
            "withdrawn" => operator.withdraw_questions(),
            "cancelled" => {
                let params = json!({ "requestId": "tools/call" });
                client
                    .send(
                        json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params })
                            .to_string(),
                    )
                    .await;
            }
            "input ended" => client.connection.finish().await,
            _ => hub.engine.close().await,
        }
        assert!(began.elapsed().is_zero(), "{cause}");
        pause(1).await;
        assert!(question.is_closed(), "{cause}");
        pause(70_000).await;
        assert_eq!(hub.ran(), [""; 0], "{cause}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_superseded_form_is_taken_from_the_client_and_a_dismissed_one_withdraws_the_call() {
    let hub = Hub::household().await;
    let mut client = hub.client(caller(Role::Owner, &[]), "2025-06-18", json!({ "elicitation": {} })).await;
    let reply = client.request("tools/call", params(command("door", "unlock")));
    let form = client.pushed.recv().await.unwrap();
    hub.call("control_device", command("door", "lock")).await;
    assert_eq!(reply.await["result"]["structuredContent"]["code"], "superseded");
    let notice = client.pushed.recv().await.unwrap();
    assert_eq!(
        (&notice["method"], &notice["params"]["requestId"]),
        (&json!("notifications/cancelled"), &form["id"])
    );

    let reply = client.request("tools/call", json!({ "name": "activate_scene", "arguments": welcome() }));
    let form = client.pushed.recv().await.unwrap();
    client
        .send(json!({ "jsonrpc": "2.0", "id": form["id"], "result": { "action": "cancel" } }).to_string())
        .await;
    assert_eq!(reply.await["result"]["structuredContent"]["success_count"], 0);
    assert_eq!(hub.ran(), ["door lock"]);
}

#[tokio::test(start_paused = true)]
async fn a_stateless_call_keeps_its_place_while_its_client_asks() {
    let hub = Hub::household().await;
    let client = hub.connect(caller(Role::Owner, &[]));
    let send = async |state: &Value| {
        let arguments = json!({ "scene_name": "welcome", "idempotency_key": "k" });
        let answers = json!({ "approve_0": { "action": "accept", "content": { "approve": true } } });
        let meta = stateless(json!({ "elicitation": {} }));
        let params = json!({ "name": "activate_scene", "arguments": arguments, "_meta": meta, "inputResponses": answers, "requestState": state });
        client.request("tools/call", params).await["result"].clone()
    };
    assert!(send(&Value::Null).await["requestState"].is_string());
    pause(70_000).await;
    assert!(
        send(&Value::Null).await["requestState"].is_string(),
        "a call that nobody came back for frees its key"
    );
    let state = send(&Value::Null).await["requestState"].clone();
    hub.call("control_device", command("door", "lock")).await;
    assert_eq!(hub.ran(), ["door lock"]);
    let result = send(&state).await;
    assert_eq!(
        endings(&result["structuredContent"]),
        json!({ "ceiling": "confirmed", "door": "superseded" })
    );
}

#[tokio::test(start_paused = true)]
async fn one_caller_cannot_fill_every_place_for_questions() {
    let hub = Hub::household().await;
    let mut asked = questions(&hub);
    let greedy = caller(Role::Operator, &[]);
    let mut open = Vec::new();
    for _ in 0..256 {
        open.push((hub.begin(&greedy, "control_device", command("heater", "on")), asked.recv().await));
    }
    assert_eq!(hub.engine.call(greedy, "control_device", command("heater", "on")).await["code"], "busy");
    let unlock = hub.begin(&Caller::local("owner"), "control_device", command("door", "unlock"));
    asked.recv().await.unwrap().send(true).unwrap();
    assert_eq!(unlock.await["outcome"], "confirmed");
}

/// This runtime starts the newest task first, and others steal the rest.
#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn order_does_not_rest_on_the_runtime_nor_on_which_commands_have_keys() {
    let folder = tempfile::tempdir().unwrap();
    let hub = Hub::start(HOUSEHOLD, Some(folder.path())).await.unwrap();
    let client = hub.connect(Caller::local("test"));
    let actions = ["on", "off", "toggle"].into_iter().cycle().take(60);
    let mut replies = Vec::new();
    for (id, action) in actions.clone().enumerate() {
        let mut arguments = command("ceiling", action);
        arguments["idempotency_key"] = json!((id % 20 == 10).then_some(id));
        replies.push(
            client.send(
                json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params(arguments) })
                    .to_string(),
            ),
        );
    }
    join_all(replies).await;
    assert_eq!(hub.ran(), actions.map(|action| format!("ceiling {action}")).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn a_yes_that_is_read_after_the_hub_stood_still_opens_nothing() {
    let hub = Hub::household().await;
    let mut asked = questions(&hub);
    let scene = hub.begin(&Caller::local("a"), "activate_scene", welcome());
    let question = asked.recv().await.unwrap();
    question.send(true).unwrap();
    tokio::time::advance(std::time::Duration::from_secs(5)).await;
    assert_eq!(endings(&scene.await), json!({ "ceiling": "busy", "door": "busy" }));
    assert!(hub.ran().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_approved_command_waits_only_briefly_for_the_questions_beside_it() {
    let hub = Hub::household().await;
    let mut asked = questions(&hub);
    let actions = [command("door", "unlock"), command("heater", "on")];
    hub.call("save_scene", json!({ "scene_name": "both", "actions": actions })).await;
    let scene = hub.begin(&Caller::local("a"), "activate_scene", json!({ "scene_name": "both" }));
    let door = asked.recv().await.unwrap();
    let heater = asked.recv().await.unwrap();
    pause(20_000).await;
    door.send(true).unwrap();
    pause(14_000).await;
    assert!(hub.ran().is_empty() && !heater.is_closed());
    pause(2000).await;
    assert_eq!(hub.ran(), ["door unlock"]);
    assert_eq!(endings(&scene.await), json!({ "door": "confirmed", "heater": "approval_required" }));
}

#[tokio::test(start_paused = true)]
async fn a_stateless_answer_to_a_question_that_is_over_runs_nothing_of_its_scene() {
    let yes = json!({ "action": "accept", "content": { "approve": true } });
    let cases = [(61_000, "get_status", yes), (0, "lock", json!({ "action": "cancel" }))];
    for (wait_ms, meanwhile, answer) in cases {
        let hub = Hub::household().await;
        let client = hub.connect(caller(Role::Owner, &[]));
        let meta = stateless(json!({ "elicitation": {} }));
        let mut params = json!({ "name": "activate_scene", "arguments": welcome(), "_meta": meta });
        let forms = client.request("tools/call", params.clone()).await;
        hub.call("control_device", command("door", meanwhile)).await;
        pause(wait_ms).await;
        params["requestState"] = forms["result"]["requestState"].clone();
        params["inputResponses"] = json!({ "approve_0": answer });
        for _ in 0..2 {
            let reply = client.request("tools/call", params.clone()).await;
            assert_eq!(endings(&reply["result"]["structuredContent"])["ceiling"], "approval_required");
        }
        assert!(hub.ran().iter().all(|line| line == "door lock"));
    }
}

//! What the relay needs to know about MCP's messages.

use base64::{Engine, prelude::BASE64_STANDARD};
use harmony_server::rmcp::transport::common::http_header::{
    BASE64_HEADER_PREFIX, BASE64_HEADER_SUFFIX, HEADER_MCP_METHOD, HEADER_MCP_NAME,
    HEADER_MCP_PROTOCOL_VERSION,
};
use serde::Deserialize;
use serde_json::{Value, json};

/// Without it, the hub begins a stateless call's answer only when the call ends, and the next would wait.
const EARLY_HEAD_HEADER: &str = "harmony-early-head";

pub type Headers = Vec<(&'static str, String)>;

pub fn is_response(message: &Value) -> bool {
    message.get("result").or(message.get("error")).is_some()
}

/// Whether it calls one of the tools that may wait for a person.
pub fn is_command(request: &Value) -> bool {
    let tool = request["params"]["name"].as_str();
    request["method"] == "tools/call"
        && matches!(tool, Some("control_device" | "control_devices" | "activate_scene" | "undo"))
}

/// What a client answers when its form is closed unfilled.
pub fn dismissal_of(form_id: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": form_id, "result": { "action": "cancel" } })
}

pub fn cancellation_of(request_id: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": request_id } })
}

/// The revision that a message names for itself, as those of the stateless era do.
pub fn own_revision(message: &Value) -> Option<&str> {
    message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()
}

/// The stateless era repeats parts of a request in its headers.
pub fn stateless_headers(request: &Value) -> Headers {
    let method = request["method"].as_str();
    let params = &request["params"];
    let name = match method {
        Some("tools/call" | "prompts/get") => params["name"].as_str(),
        _ => params["uri"].as_str(),
    };
    [
        (HEADER_MCP_PROTOCOL_VERSION, own_revision(request)),
        (HEADER_MCP_METHOD, method),
        (HEADER_MCP_NAME, name),
        (EARLY_HEAD_HEADER, Some("1")),
    ]
    .into_iter()
    .filter_map(|(header, value)| Some((header, header_value(value?))))
    .collect()
}

fn header_value(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_graphic()) && !text.starts_with(BASE64_HEADER_PREFIX) {
        return text.to_owned();
    }
    format!("{BASE64_HEADER_PREFIX}{}{BASE64_HEADER_SUFFIX}", BASE64_STANDARD.encode(text))
}

/// What a client is told about. The names are those of a subscription's filter.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Watched {
    pub tools_list_changed: bool,
    pub resources_list_changed: bool,
    pub prompts_list_changed: bool,
    pub resource_subscriptions: Vec<String>,
}

/// Notifications that everything that is watched may have changed, for after a gap.
pub fn missed_changes(watched: &Watched, meta: Option<&Value>) -> Vec<Value> {
    let lists = [
        ("tools", watched.tools_list_changed),
        ("resources", watched.resources_list_changed),
        ("prompts", watched.prompts_list_changed),
    ];
    let lists = lists
        .into_iter()
        .filter(|(_, is_watched)| *is_watched)
        .map(|(list, _)| (format!("{list}/list_changed"), json!({})));
    let uris = watched.resource_subscriptions.iter();
    let resources = uris.map(|uri| ("resources/updated".to_owned(), json!({ "uri": uri })));
    let notification = |(kind, mut params): (String, Value)| {
        if let Some(meta) = meta {
            params["_meta"] = meta.clone();
        }
        json!({ "jsonrpc": "2.0", "method": format!("notifications/{kind}"), "params": params })
    };
    lists.chain(resources).map(notification).collect()
}

/// Gives a question from the hub an id that names its session. A restarted hub counts from zero
/// again, and a late yes to an old question must not approve a new one.
pub fn tag_question(message: &mut Value, session: u64) {
    let place = if message["method"] == "notifications/cancelled" { "/params/requestId" } else { "/id" };
    if let Some(id) = message.pointer_mut(place) {
        *id = format!("{session}:{id}").into();
    }
}

/// Undoes [`tag_question`] in the client's answer, unless the question was another session's.
pub fn untag_answer(mut answer: Value, session: u64) -> Option<Value> {
    let id = answer["id"].as_str()?.strip_prefix(&format!("{session}:"))?;
    answer["id"] = serde_json::from_str(id).ok()?;
    Some(answer)
}

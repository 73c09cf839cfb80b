//! Tools, resources, prompts and approvals that ArkTS handlers answer.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use harmony_server::{
    Approver, Entry, Invocation, Registry, Role,
    rmcp::{
        ErrorData,
        model::{self, GetPromptResponse, GetPromptResult, JsonObject, PromptMessage, ResourceContents},
    },
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Error,
    handlers::{Handler, HandlerResult},
};

/// An MCP definition, with who may use it and how long its handler has.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Offer<D> {
    #[serde(flatten)]
    definition: D,
    #[serde(default)]
    role: Role,
    timeout_ms: Option<u32>,
}

/// `Invocation` in ArkTS.
#[derive(Serialize)]
struct HandlerCall<'a> {
    arguments: &'a JsonObject,
    caller: CallerInfo<'a>,
}

#[derive(Serialize)]
struct CallerInfo<'a> {
    name: &'a str,
    role: Role,
}

/// Builds an entry that runs `handler`, and whose answer `shape` makes from the result.
fn entry<D, T: 'static>(handler: Handler, offer: Offer<D>, shape: fn(HandlerResult) -> T) -> Entry<D, T> {
    let entry = Entry::new(offer.definition, move |call: Invocation| {
        let caller = CallerInfo { name: &call.caller.name, role: call.caller.role };
        handler.run(&HandlerCall { arguments: &call.arguments, caller }, None).result().map(shape)
    });
    let entry = entry.for_role(offer.role);
    match offer.timeout_ms {
        Some(ms) => entry.with_timeout(Duration::from_millis(ms.into())),
        None => entry,
    }
}

#[cfg(feature = "app-tools")]
pub(crate) fn add_tool(registry: &Registry, handler: Handler, offer_json: &str) -> Result<(), Error> {
    let mut offer: JsonObject = serde_json::from_str(offer_json)?;
    // ArkTS has no untyped object literals, so a schema is easier to write there as text.
    if let Some(Value::String(schema)) = offer.get("inputSchema") {
        offer.insert("inputSchema".to_owned(), serde_json::from_str(schema)?);
    }
    let tool = entry(handler, serde_json::from_value(offer.into())?, tool_answer);
    registry.add_tool(tool).map_err(Error::bad_request)
}

#[cfg(not(feature = "app-tools"))]
pub(crate) fn add_tool(_: &Registry, _: Handler, _: &str) -> Result<(), Error> {
    Err(Error::not_built("app-tools"))
}

/// An object is the result, with `success` true unless it says otherwise; anything else is its `result`.
#[cfg(feature = "app-tools")]
fn tool_answer(result: HandlerResult) -> harmony_server::Answer {
    use serde_json::json;

    let mut object = match result {
        Ok(object @ Value::Object(_)) => object,
        Ok(other) => json!({ "result": other }),
        Err(error) => {
            json!({ "success": false, "code": harmony_home::Code::DeviceError, "error": error.to_string() })
        }
    };
    object["success"] = (object["success"] != false).into();
    object.into()
}

pub(crate) fn add_resource(registry: &Registry, handler: Handler, offer_json: &str) -> Result<(), Error> {
    let contents = |result| Ok(vec![ResourceContents::text(as_text(result)?, "")]);
    registry
        .add_resource(entry(handler, serde_json::from_str(offer_json)?, contents))
        .map_err(Error::bad_request)
}

pub(crate) fn add_prompt(registry: &Registry, handler: Handler, offer_json: &str) -> Result<(), Error> {
    let response = |result| {
        let message = PromptMessage::new_text(model::Role::User, as_text(result)?);
        Ok(GetPromptResponse::from(GetPromptResult::new(vec![message])))
    };
    registry
        .add_prompt(entry(handler, serde_json::from_str(offer_json)?, response))
        .map_err(Error::bad_request)
}

fn as_text(result: HandlerResult) -> Result<String, ErrorData> {
    match result {
        Ok(Value::String(text)) => Ok(text),
        Ok(other) => Ok(other.to_string()),
        Err(error) => Err(ErrorData::internal_error(error.to_string(), None)),
    }
}

/// Only `true` approves.
pub(crate) fn approver(handler: Handler) -> Approver {
    Arc::new(move |question| {
        handler.run(&question, None).result().map(|result| matches!(result, Ok(Value::Bool(true)))).boxed()
    })
}

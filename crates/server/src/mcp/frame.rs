//! From bytes to messages, for every transport. rmcp is silent about what it cannot read;
//! here every such request gets an error, under its own id wherever that can be found.

use std::fmt;

use rmcp::{
    ErrorData,
    model::{
        CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, ErrorCode,
        GetExtensions, RequestId, RequestMetaObject,
    },
};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::{Map, Value, json, value::RawValue};

use super::extent::Extent;
use crate::tools::read_arguments;

pub const MAX_MESSAGE_BYTES: usize = 1 << 20;
pub(crate) const MAX_DEPTH: usize = 128;
const MAX_BATCH: usize = 1024;
const MAX_ID_BYTES: usize = 1024;

/// Marks a call whose arguments are no object, so that it fails as a tool result that a model reads.
#[derive(Clone)]
pub(crate) struct BadArguments(pub harmony_home::Failure);

pub(crate) enum Item {
    Message(Box<ClientJsonRpcMessage>),
    /// The text of the error to send back.
    Invalid(String),
    /// A blank line, or a notification or response that makes no sense. Neither gets a reply.
    Nothing,
}

pub(crate) enum Frame {
    Single(Item),
    Batch(Vec<Item>),
}

pub(crate) fn error_text(id: &str, code: ErrorCode, message: impl Into<String>) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#, json!(ErrorData::new(code, message.into(), None)))
}

fn invalid(bytes: &[u8], code: ErrorCode, message: impl Into<String>) -> Item {
    Item::Invalid(error_text(&find_id(&String::from_utf8_lossy(bytes)), code, message))
}

pub(crate) fn parse(bytes: &[u8]) -> Frame {
    let single = |code, message: String| Frame::Single(invalid(bytes, code, message));
    if bytes.len() > MAX_MESSAGE_BYTES {
        return single(
            ErrorCode::INVALID_REQUEST,
            format!("A message may have at most {MAX_MESSAGE_BYTES} bytes."),
        );
    }
    if Extent::of(bytes).depth > MAX_DEPTH {
        return single(
            ErrorCode::INVALID_REQUEST,
            format!("A message may be nested at most {MAX_DEPTH} deep."),
        );
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
    match bytes.first() {
        None => Frame::Single(Item::Nothing),
        Some(b'[') => match serde_json::from_slice::<Vec<&RawValue>>(bytes) {
            Ok(items) if (1..=MAX_BATCH).contains(&items.len()) => {
                Frame::Batch(items.iter().map(|item| parse_item(item.get().as_bytes())).collect())
            }
            Ok(_) => {
                single(ErrorCode::INVALID_REQUEST, format!("A batch has from 1 to {MAX_BATCH} messages."))
            }
            Err(error) => single(ErrorCode::PARSE_ERROR, format!("The message is not JSON: {error}.")),
        },
        Some(_) => Frame::Single(parse_item(bytes)),
    }
}

/// The error that the engine would answer a line with, if it could not read it.
pub fn objection_to(line: &[u8]) -> Option<String> {
    if let Frame::Single(Item::Invalid(error)) = parse(line) { Some(error) } else { None }
}

fn parse_item(bytes: &[u8]) -> Item {
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    // Its own limit is one short of ours, which has been checked.
    reader.disable_recursion_limit();
    let mut fields = match Value::deserialize(&mut reader).and_then(|value| reader.end().map(|()| value)) {
        Ok(Value::Object(fields)) => fields,
        Ok(_) => return invalid(bytes, ErrorCode::INVALID_REQUEST, "A message is a JSON object."),
        Err(error) => {
            return invalid(bytes, ErrorCode::PARSE_ERROR, format!("The message is not JSON: {error}."));
        }
    };
    let is_response =
        !fields.contains_key("method") && (fields.contains_key("result") || fields.contains_key("error"));
    let method = fields
        .get("method")
        .and_then(Value::as_str)
        .filter(|_| fields.get("jsonrpc").is_some_and(|it| it == "2.0"));
    if is_response || (method.is_some() && !fields.contains_key("id")) {
        return serde_json::from_value(fields.into()).map_or(Item::Nothing, Item::Message);
    }
    let id = fields.get("id").and_then(|id| match id {
        Value::String(text) => Some(RequestId::String(text.as_str().into())),
        other => other.as_i64().map(RequestId::Number),
    });
    let (Some(method), Some(id)) = (method, id) else {
        return invalid(
            bytes,
            ErrorCode::INVALID_REQUEST,
            r#"A request needs "jsonrpc": "2.0", a method, and a string or 64-bit integer id."#,
        );
    };
    let request = if method == "tools/call" {
        tool_call(fields.remove("params"))
    } else {
        fields.retain(|name, value| name == "method" || (name == "params" && !value.is_null()));
        serde_json::from_value(fields.into()).map_err(|_| "The params do not fit the method.")
    };
    match request {
        Ok(request) => Item::Message(Box::new(ClientJsonRpcMessage::request(request, id))),
        Err(message) => invalid(bytes, ErrorCode::INVALID_PARAMS, message),
    }
}

/// Takes `arguments` as null or as JSON text too, which rmcp's own reader refuses.
fn tool_call(params: Option<Value>) -> Result<ClientRequest, &'static str> {
    const FORM: &str = "tools/call needs params with the name of a tool.";
    let Some(Value::Object(mut params)) = params else { return Err(FORM) };
    params.retain(|_, value| !value.is_null());
    let meta = params.remove("_meta");
    let arguments = read_arguments(params.remove("arguments").unwrap_or_default());
    let mut request = CallToolRequest::new(
        serde_json::from_value::<CallToolRequestParams>(params.into()).map_err(|_| FORM)?,
    );
    if let Some(meta) = meta {
        request.extensions_mut().insert(
            serde_json::from_value::<RequestMetaObject>(meta).map_err(|_| "_meta must be an object.")?,
        );
    }
    match arguments {
        Ok(arguments) => {
            request.params.arguments = Some(arguments).filter(|arguments: &Map<_, _>| !arguments.is_empty())
        }
        Err(failure) => {
            request.extensions_mut().insert(BadArguments(failure));
        }
    }
    Ok(ClientRequest::CallToolRequest(request))
}

/// The id's own text, if it comes before whatever is wrong with the message; else `null`.
fn find_id(text: &str) -> String {
    struct Finder<'a>(&'a mut String);
    impl<'de> Visitor<'de> for Finder<'_> {
        type Value = ();
        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }
        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
            while fields.next_key::<String>()?.is_some_and(|name| name != "id") {
                fields.next_value::<IgnoredAny>()?;
            }
            let id = fields.next_value::<&RawValue>()?.get();
            if id.len() <= MAX_ID_BYTES
                && matches!(serde_json::from_str(id), Ok(Value::String(_) | Value::Number(_)))
            {
                id.clone_into(self.0);
            }
            Ok(())
        }
    }
    let mut id = "null".to_owned();
    let _ = serde_json::Deserializer::from_str(text).deserialize_map(Finder(&mut id));
    id
}

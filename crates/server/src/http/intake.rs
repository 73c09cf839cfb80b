//! Reading a POST within its token's share: its bytes are counted, and it waits for its turn.

use std::time::Duration;

use axum::{
    body::{Body, BodyDataStream, HttpBody},
    http::StatusCode,
};
use futures::StreamExt;
use harmony_hub::{Counted, Share};
use rmcp::model::{
    ClientCapabilities, ClientJsonRpcMessage, ClientRequest, ErrorCode, GetMeta, Implementation,
    JsonRpcMessage, RequestId,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Refusal, gate::Grant};
use crate::{
    MAX_MESSAGE_BYTES,
    mcp::{
        extent::Extent,
        frame::{self, Frame, Item, error_text},
    },
};

const BODY_PATIENCE: Duration = Duration::from_secs(10);
/// A body this small is read even when the share is full: it may be the cancellation or the
/// answer that makes room.
const ALWAYS_READ_BYTES: usize = 1024;

/// Enough for the largest scene or batch.
const MAX_WEIGHT: usize = 5 << 20;

/// The tree of an ordinary call, which the charge for a message covers.
const USUAL_TREE_BYTES: usize = 8 << 10;

pub(super) enum Posted {
    Single(Item, Unanswered),
    Batch(Batch),
}

/// Counts a message against its token until it has been answered.
pub(super) struct Unanswered {
    _bytes: Counted,
    _running: Option<Counted>,
}

pub(super) struct Batch {
    /// The messages still to come, each with its part of the body.
    waiting: std::vec::IntoIter<(Item, Counted)>,
}

pub(super) async fn read(grant: &Grant, body: Body) -> Result<Posted, Refusal> {
    let share = grant.caller.share();
    let was_full = share.unanswered.is_full();
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut chunks = body.into_data_stream();
    let collected = tokio::time::timeout(BODY_PATIENCE, collect(share, announced, &mut chunks)).await;
    let too_slow = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "The body came too slowly.");
    let (bytes, counted) = match collected.map_err(too_slow)? {
        Ok(collected) => collected,
        Err(refusal) => {
            tokio::spawn(tokio::time::timeout(BODY_PATIENCE, discard(chunks)));
            return Err(refusal);
        }
    };
    share.turn_for_request().await;
    drop(counted);
    let Extent { depth, weight } = Extent::of(&bytes);
    // One that is too deep is refused for that, and is not parsed either.
    if weight > MAX_WEIGHT && depth <= frame::MAX_DEPTH {
        let error = "The message has too many parts: about 7,000 objects, or 70,000 values, is the most.";
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error));
    }
    share.charge(weight.saturating_sub(bytes.len() + USUAL_TREE_BYTES));
    let item = match frame::parse(&bytes) {
        Frame::Single(Item::Nothing) if bytes.trim_ascii().is_empty() => {
            Item::Invalid(error_text("null", ErrorCode::PARSE_ERROR, "The body is empty."))
        }
        Frame::Single(item) => check_initialize(item),
        // A batch weighs more than its body did.
        Frame::Batch(_) if share.unanswered.is_full() => return Err(too_much_unanswered()),
        Frame::Batch(items) => {
            check_unread(share)?;
            let weight = weight / items.len() + Share::weigh(0);
            let waiting: Vec<_> =
                items.into_iter().map(|item| (item, share.unanswered.add(weight))).collect();
            return Ok(Posted::Batch(Batch { waiting: waiting.into_iter() }));
        }
    };
    let running = match id_of(&item) {
        Some(_) if was_full && share.unanswered.is_full() => return Err(too_much_unanswered()),
        Some(_) => Some(begin_request(grant)?),
        None => None,
    };
    let bytes = share.unanswered.add(Share::weigh(weight));
    Ok(Posted::Single(item, Unanswered { _bytes: bytes, _running: running }))
}

impl Batch {
    /// The next message, once its turn has come.
    pub async fn next(&mut self, grant: &Grant) -> Option<(Item, Unanswered)> {
        let (item, bytes) = self.waiting.next()?;
        grant.caller.share().turn_for_request().await;
        let mut item = check_initialize(item);
        let mut running = None;
        if let Some(id) = id_of(&item) {
            match begin_request(grant) {
                Ok(counted) => running = Some(counted),
                Err(Refusal(_, cause)) => {
                    item = Item::Invalid(error_for(id, ErrorCode::INVALID_REQUEST, cause))
                }
            }
        }
        Some((item, Unanswered { _bytes: bytes, _running: running }))
    }
}

async fn collect(
    share: &Share,
    announced: usize,
    chunks: &mut BodyDataStream,
) -> Result<(Vec<u8>, Vec<Counted>), Refusal> {
    let mut bytes = Vec::new();
    let mut counted = vec![claim(share, announced, Share::weigh(announced))?];
    let mut claimed = announced;
    bytes.reserve_exact(announced);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "The body broke off."))?;
        share.charge(chunk.len());
        let length = bytes.len() + chunk.len();
        if length > claimed {
            // In doubling steps, as the buffer grows.
            let next = length.next_power_of_two();
            counted.push(claim(share, length, next - claimed)?);
            claimed = next;
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, counted))
}

/// Counts `more` bytes for a body that has reached `length`.
fn claim(share: &Share, length: usize, more: usize) -> Result<Counted, Refusal> {
    if length > MAX_MESSAGE_BYTES {
        let error = format!("A message may have at most {MAX_MESSAGE_BYTES} bytes.");
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error));
    }
    if length > ALWAYS_READ_BYTES && share.unanswered.is_full() {
        return Err(too_much_unanswered());
    }
    Ok(share.unanswered.add(more))
}

/// A connection that closes on unread input is reset, and its client might never see the refusal.
async fn discard(mut chunks: BodyDataStream) {
    let mut discarded = 0;
    while discarded <= 4 * MAX_MESSAGE_BYTES
        && let Some(Ok(chunk)) = chunks.next().await
    {
        discarded += chunk.len();
    }
}

fn too_much_unanswered() -> Refusal {
    let error = "This token has too many requests unanswered, so nothing ran. Wait for some answers.";
    Refusal::new(StatusCode::TOO_MANY_REQUESTS, error)
}

fn begin_request(grant: &Grant) -> Result<Counted, Refusal> {
    check_unread(grant.caller.share())?;
    grant.share.running.try_add(1).ok_or_else(too_much_unanswered)
}

pub(super) fn check_unread(share: &Share) -> Result<(), Refusal> {
    if share.is_overrun() {
        let error = "This token's clients have left too many answers unread, so nothing ran. Read them, or close their streams.";
        return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, error));
    }
    Ok(())
}

fn id_of(item: &Item) -> Option<&RequestId> {
    let Item::Message(message) = item else { return None };
    let JsonRpcMessage::Request(request) = &**message else { return None };
    Some(&request.id)
}

pub(super) fn error_for(id: &RequestId, code: ErrorCode, message: impl Into<String>) -> String {
    error_text(&json!(id).to_string(), code, message)
}

fn check_initialize(item: Item) -> Item {
    let Item::Message(message) = &item else { return item };
    objection_to_initialize(message).map_or(item, Item::Invalid)
}

/// rmcp reads an `initialize` with unfit params as some other method, which would need a session.
fn objection_to_initialize(message: &ClientJsonRpcMessage) -> Option<String> {
    fn misfit<T: DeserializeOwned>(params: &Value, name: &str) -> Option<String> {
        match params.get(name) {
            None => Some(format!("{name} is missing")),
            Some(value) => T::deserialize(value).err().map(|error| format!("in {name}, {error}")),
        }
    }
    let JsonRpcMessage::Request(request) = message else { return None };
    let ClientRequest::CustomRequest(custom) = &request.request else { return None };
    // The stateless revision has no such method, and says so.
    if custom.method != "initialize" || request.request.get_meta().protocol_version().is_some() {
        return None;
    }
    let params = custom.params.as_ref().unwrap_or(&Value::Null);
    let causes = [
        misfit::<String>(params, "protocolVersion"),
        misfit::<ClientCapabilities>(params, "capabilities"),
        misfit::<Implementation>(params, "clientInfo"),
    ];
    let causes: Vec<String> = causes.into_iter().flatten().collect();
    let error = format!("The params do not fit initialize: {}.", causes.join("; "));
    Some(error_for(&request.id, ErrorCode::INVALID_PARAMS, error))
}

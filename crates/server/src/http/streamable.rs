//! Streamable HTTP: sessions, for the revisions that have them. The rest goes to [`super::stateless`].

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering},
};

use axum::{
    Extension,
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use harmony_hub::Arrivals;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ErrorCode, GetMeta, JsonRpcMessage, ProtocolVersion};

use super::{
    Refusal, Shared,
    answer_form::{AnswerForm, JSON, need_events},
    conversation::{Conversation, Route, Sender},
    gate::Pass,
    intake::{self, Batch, Posted, Unanswered, error_for},
    json_response,
    outbox::{EventId, Outbox, Reader, Resumption, Writer},
    presence_of,
    recent_events::{RecentEvents, StreamId},
    responses,
    sessions::{AnySession, Visit},
};
use crate::{
    Caller,
    arrival::{Arrival, Presence},
    mcp::frame::Item,
    subscriptions::MOST_FOR_A_CLIENT,
};

const SESSION_HEADER: &str = "mcp-session-id";
const VERSION_HEADER: &str = "mcp-protocol-version";

pub(super) struct Session {
    conversation: Conversation,
    streams: Streams,
    /// Its own, so that a session that has stalled holds up no other of the same token.
    arrivals: Arrivals,
    pub has_subscribed: AtomicBool,
}

/// Makes the streams of one session.
struct Streams {
    caller: Arc<Caller>,
    recent: Arc<RecentEvents>,
    session: u64,
    last_number: AtomicU64,
}

/// The response to one POST. It ends with the last of its requests.
struct Reply {
    writer: Writer,
    form: AnswerForm,
}

impl Route for Reply {
    fn answer(&self, json: String) {
        self.writer.send(json);
    }

    fn stream(&self) -> Option<&Arc<Outbox>> {
        (self.form == AnswerForm::Events).then_some(&self.writer)
    }
}

impl Streams {
    fn numbered(&self, number: u64) -> Writer {
        let stream = StreamId { session: self.session, number };
        Writer::new(self.caller.clone(), Some(Resumption { stream, recent: self.recent.clone() }))
    }

    fn reply(&self, form: AnswerForm) -> (Arc<Reply>, Reader) {
        let writer = match form {
            AnswerForm::Events => self.numbered(self.last_number.fetch_add(1, Ordering::Relaxed) + 1),
            AnswerForm::Json => Writer::new(self.caller.clone(), None),
        };
        let reader = writer.read(None);
        (Arc::new(Reply { writer, form }), reader)
    }
}

impl Session {
    fn start(shared: &Shared, pass: &Pass, number: u64) -> Self {
        let caller = &pass.grant.caller;
        let streams = Streams {
            caller: caller.clone(),
            recent: pass.grant.share.sessions.recent.clone(),
            session: number,
            last_number: AtomicU64::new(0),
        };
        let conversation =
            Conversation::start(&shared.engine, caller.clone(), streams.numbered(0), &shared.closing);
        Self { conversation, streams, arrivals: Arrivals::default(), has_subscribed: AtomicBool::new(false) }
    }

    fn receive(&self, item: Item, unanswered: Unanswered, reply: Arc<Reply>, presence: &Presence) {
        let arrive = || Arrival::new(self.arrivals.take_place(), presence.clone());
        self.conversation.receive(item, unanswered, reply, &Sender { presence, arrive: &arrive });
    }

    /// An id that leads nowhere gets a stream that ends at once: after an error, a client would try it again.
    fn resume(&self, last: Option<EventId>) -> Reader {
        let Some(EventId { number, stream }) = last else {
            return Writer::new(self.streams.caller.clone(), None).read(None);
        };
        let id = StreamId { session: self.streams.session, number: stream };
        if id.is_standalone() {
            return self.conversation.standalone.read(Some(number));
        }
        match self.conversation.open_stream(id) {
            Some(open) => open.read(Some(number)),
            None => self.streams.numbered(stream).read(Some(number)),
        }
    }
}

pub(super) async fn handle(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
    request: Request,
) -> Result<Response, Refusal> {
    match (request.method(), session_id(request.headers())) {
        (&Method::POST, _) => post(&shared, &pass, request).await,
        (&Method::GET, Some(id)) => listen(&pass, id, request.headers()),
        (&Method::DELETE, Some(id)) => {
            visit(&pass, id)?;
            pass.grant.share.sessions.end(id);
            Ok(StatusCode::ACCEPTED.into_response())
        }
        _ => Ok(shared.stateless.handle(request).await),
    }
}

/// The session that a request names, if its revision has sessions.
fn session_id(headers: &HeaderMap) -> Option<&str> {
    let is_repeated = |name| headers.get_all(name).iter().nth(1).is_some();
    let has_sessions = headers.get(VERSION_HEADER).is_none_or(|version| {
        ProtocolVersion::KNOWN_VERSIONS
            .iter()
            .any(|known| version == known.as_str() && known.has_initialize())
    });
    if !has_sessions || is_repeated(SESSION_HEADER) || is_repeated(VERSION_HEADER) {
        return None;
    }
    headers.get(SESSION_HEADER)?.to_str().ok()
}

fn visit(pass: &Pass, id: &str) -> Result<(Arc<Session>, Visit), Refusal> {
    match pass.grant.share.sessions.visit(id) {
        Some((AnySession::Streamable(session), visit)) => Ok((session, visit)),
        _ => Err(Refusal::no_session()),
    }
}

fn listen(pass: &Pass, id: &str, headers: &HeaderMap) -> Result<Response, Refusal> {
    need_events(headers)?;
    let (session, visit) = visit(pass, id)?;
    let reader = match headers.get("last-event-id") {
        Some(last) => session.resume(last.to_str().ok().and_then(EventId::parse)),
        None => session.conversation.standalone.read(None),
    };
    Ok(responses::event_stream(responses::events(reader, "", visit)))
}

async fn post(shared: &Shared, pass: &Pass, request: Request) -> Result<Response, Refusal> {
    let (parts, body) = request.into_parts();
    let posted = intake::read(&pass.grant, body).await?;
    let form = AnswerForm::wanted_by(&parts.headers)?;
    let (message, unanswered) = match posted {
        Posted::Single(Item::Message(message), unanswered) => (message, unanswered),
        Posted::Single(Item::Invalid(error), _) => return Ok(json_response(StatusCode::BAD_REQUEST, error)),
        Posted::Single(Item::Nothing, _) => return Ok(StatusCode::ACCEPTED.into_response()),
        Posted::Batch(batch) => return post_batch(pass, &parts.headers, batch, form).await,
    };
    need_json_body(&parts.headers)?;
    if let Some(error) = mismatch_in_initialize(&parts.headers, &message) {
        return Ok(json_response(StatusCode::BAD_REQUEST, error));
    }
    if let Some(id) = session_id(&parts.headers).filter(|_| !stands_alone(&parts.headers, &message)) {
        let (session, visit) = visit(pass, id)?;
        drop(parts);
        return Ok(post_in(session, visit, message, unanswered, form, pass).await);
    }
    if !matches!(request_in(&message), Some(ClientRequest::InitializeRequest(_))) {
        return Box::pin(shared.stateless.post(parts, message, unanswered, form, pass)).await;
    }
    let start = |number| Session::start(shared, pass, number);
    let (id, session, visit) = pass.grant.share.sessions.add(start, AnySession::Streamable)?;
    let response = post_in(session, visit, message, unanswered, form, pass).await;
    Ok(([(SESSION_HEADER, id)], response).into_response())
}

async fn post_in(
    session: Arc<Session>,
    visit: Visit,
    message: Box<ClientJsonRpcMessage>,
    unanswered: Unanswered,
    form: AnswerForm,
    pass: &Pass,
) -> Response {
    let is_request = request_in(&message).is_some();
    if matches!(request_in(&message), Some(ClientRequest::SubscribeRequest(_))) {
        session.has_subscribed.store(true, Ordering::Relaxed);
        // A client that restarts leaves its subscriptions behind, and cannot end them.
        let subscriptions = &pass.grant.caller.share().subscriptions;
        if subscriptions.held() + MOST_FOR_A_CLIENT > subscriptions.limit() {
            pass.grant.share.sessions.end_a_subscriber_left_alone();
        }
    }
    let (presence, leaves) = presence_of(pass);
    let (reply, reader) = session.streams.reply(form);
    session.receive(Item::Message(message), unanswered, reply, &presence);
    // A request that waits must not keep alive a session that has been ended.
    drop(session);
    if !is_request {
        return StatusCode::ACCEPTED.into_response();
    }
    responses::answer(form, reader, (visit, leaves)).await
}

async fn post_batch(
    pass: &Pass,
    headers: &HeaderMap,
    mut batch: Batch,
    form: AnswerForm,
) -> Result<Response, Refusal> {
    let takes_batches =
        headers.get(VERSION_HEADER).is_none_or(|version| version <= ProtocolVersion::V_2025_03_26.as_str());
    let id = session_id(headers).filter(|_| takes_batches).ok_or_else(|| {
        Refusal::new(StatusCode::BAD_REQUEST, "A batch needs a session of the revision 2025-03-26.")
    })?;
    need_json_body(headers)?;
    let (session, visit) = visit(pass, id)?;
    let (presence, leaves) = presence_of(pass);
    let (reply, reader) = session.streams.reply(form);
    let mut is_answer_due = false;
    while let Some((item, unanswered)) = batch.next(&pass.grant).await {
        is_answer_due |= match &item {
            Item::Message(message) => request_in(message).is_some(),
            Item::Invalid(_) => true,
            Item::Nothing => false,
        };
        session.receive(item, unanswered, reply.clone(), &presence);
    }
    if !is_answer_due {
        return Ok(StatusCode::ACCEPTED.into_response());
    }
    Ok(responses::answers(form, reader, (visit, leaves)))
}

fn request_in(message: &ClientJsonRpcMessage) -> Option<&ClientRequest> {
    if let JsonRpcMessage::Request(request) = message { Some(&request.request) } else { None }
}

/// Whether a request brings its own revision, and so belongs to no session even if it names one.
fn stands_alone(headers: &HeaderMap, message: &ClientJsonRpcMessage) -> bool {
    let Some(request) = request_in(message) else { return false };
    let meta = request.get_meta();
    match meta.protocol_version() {
        Some(version) => {
            headers.get(VERSION_HEADER).is_none_or(|header| header != version.as_str())
                || meta.missing_required_keys(&ProtocolVersion::V_2026_07_28).is_empty()
        }
        None => matches!(request, ClientRequest::DiscoverRequest(_)),
    }
}

/// A proxy may route by these headers without reading the body.
fn mismatch_in_initialize(headers: &HeaderMap, message: &ClientJsonRpcMessage) -> Option<String> {
    let JsonRpcMessage::Request(request) = message else { return None };
    let ClientRequest::InitializeRequest(initialize) = &request.request else { return None };
    let differs = |name, expected: &str| headers.get_all(name).iter().any(|value| value != expected);
    if differs(VERSION_HEADER, initialize.params.protocol_version.as_str()) {
        let error = "The MCP-Protocol-Version header does not match the protocolVersion of initialize.";
        return Some(error_for(&request.id, ErrorCode::INVALID_REQUEST, error));
    }
    let error = "The Mcp-Method header does not match the method initialize.";
    differs("mcp-method", "initialize").then(|| error_for(&request.id, ErrorCode::HEADER_MISMATCH, error))
}

fn need_json_body(headers: &HeaderMap) -> Result<(), Refusal> {
    let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    if media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case(JSON)) {
        return Ok(());
    }
    Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("Content-Type must be {JSON}.")))
}

//! Streamable HTTP: rmcp's endpoint, behind our framing, with each session tied to its token.

use std::{sync::Arc, time::Duration};

use axum::{
    Error, Extension,
    body::{Body, Bytes, HttpBody},
    extract::{Request, State},
    http::{Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use harmony_hub::Arrivals;
use rmcp::{
    model::{
        ClientJsonRpcMessage, ClientRequest, ErrorCode, GetExtensions, JsonRpcMessage, ProtocolVersion,
        RequestId,
    },
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService,
        session::{SessionId, SessionManager, local::LocalSessionManager},
    },
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    Refusal, Shared,
    gate::{Identity, Pass},
    json_response, read_body,
    session_owners::SessionOwners,
};
use crate::{
    Engine,
    arrival::{Arrival, Presence},
    mcp::{
        Session,
        frame::{self, BadArguments, Frame, Item, error_text},
    },
};

const SESSION_HEADER: &str = "mcp-session-id";
const VERSION_HEADER: &str = "mcp-protocol-version";
/// Asks that a stateless call's answer begin once the call has its place in line, which tells the
/// client that its next cannot overtake it. An error then has no HTTP status of its own.
const EARLY_HEAD_HEADER: &str = "harmony-early-head";
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// How long an answer waits for a client that resumes a broken stream. The official SDKs have tried
/// within 3 s, and rmcp's own minute would cost a busy hub hundreds of megabytes.
const ANSWERS_KEPT: Duration = Duration::from_secs(5);

pub(super) struct Endpoint {
    service: StreamableHttpService<Session, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    owners: SessionOwners,
}

/// Who sent one HTTP request.
struct Sender {
    pass: Pass,
    /// Those of their session. A request without one joins its caller's.
    arrivals: Option<Arrivals>,
    /// Ends with the response. A question must not outlast the stream that its answer would take.
    presence: Presence,
}

impl Sender {
    fn arrive(&self) -> Arrival {
        let place =
            self.arrivals.as_ref().map_or_else(|| self.pass.grant.caller.take_place(), Arrivals::take_place);
        Arrival::new(place, self.presence.clone())
    }
}

impl Endpoint {
    pub fn new(engine: &Engine, closing: &CancellationToken, ended: &CancellationToken) -> Self {
        // Clients from before 2025-11-25 trip over the empty event that carries a retry interval.
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.sse_retry = None;
        sessions.session_config.completed_cache_ttl = ANSWERS_KEPT;
        let config =
            StreamableHttpServerConfig::default().with_sse_retry(None).with_cancellation_token(ended.clone());
        // The guard has checked these, for every route.
        let config = config.disable_allowed_hosts().disable_allowed_origins();
        let engine = engine.clone();
        let closing = closing.clone();
        let sessions = Arc::new(sessions);
        let new_session = move || Ok(Session::new(engine.clone(), None, closing.clone()));
        Self {
            service: StreamableHttpService::new(new_session, sessions.clone(), config),
            sessions,
            owners: SessionOwners::default(),
        }
    }

    async fn forward(&self, mut parts: Parts, message: &ClientJsonRpcMessage, sender: &Sender) -> Response {
        let is_new = !parts.headers.contains_key(SESSION_HEADER);
        let mut early_call = None;
        match message {
            JsonRpcMessage::Request(request)
                if matches!(request.request, ClientRequest::CallToolRequest(_)) =>
            {
                parts.extensions.insert(sender.arrive());
                if let Some(marker) = request.request.extensions().get::<BadArguments>() {
                    parts.extensions.insert(marker.clone());
                }
                if is_new && parts.headers.contains_key(EARLY_HEAD_HEADER) {
                    early_call = Some(request.id.clone());
                }
            }
            JsonRpcMessage::Notification(_) if is_new => return StatusCode::ACCEPTED.into_response(),
            _ => {}
        }
        let body = Body::from(serde_json::to_vec(message).expect("messages are plain data"));
        let request = Request::from_parts(parts, body);
        if let Some(id) = early_call {
            return self.answer_early(id, request);
        }
        let response = self.service.handle(request).await;
        if let Some(id) =
            response.headers().get(SESSION_HEADER).and_then(|id| id.to_str().ok()).filter(|_| is_new)
        {
            self.remember(id.into(), &sender.pass.grant.identity).await;
        }
        response.map(Body::new)
    }

    /// rmcp holds back the head until it has a message, which a call that waits for a person has not.
    fn answer_early(&self, id: RequestId, request: Request) -> Response {
        let service = self.service.clone();
        let answer = Box::pin(async move { service.handle(request).await.map(Body::new) });
        let events = stream::unfold(Some((answer, id)), |waiting| async move {
            let (mut answer, id) = waiting?;
            Some(match tokio::time::timeout(KEEP_ALIVE, &mut answer).await {
                Ok(response) => (events_of(response, &id).await, None),
                Err(_) => (chunk(":\n\n".to_owned()), Some((answer, id))),
            })
        });
        event_stream(Body::from_stream(events.flatten()))
    }

    async fn remember(&self, id: SessionId, identity: &Identity) {
        let living = self.sessions.sessions.read().await;
        let ended = self.owners.add(id, identity, |id| living.contains_key(id));
        drop(living);
        for id in ended {
            let _ = self.sessions.close_session(&id).await;
        }
    }

    /// rmcp takes one message at a time, so the streams of a batch's answers are joined here.
    async fn forward_batch(&self, parts: Parts, items: Vec<Item>, sender: &Sender) -> Response {
        let mut answers = Vec::new();
        for item in items {
            let message = match item {
                Item::Message(message) => message,
                Item::Invalid(error) => {
                    answers.push(event(error));
                    continue;
                }
                Item::Nothing => continue,
            };
            let response = self.forward(parts.clone(), &message, sender).await;
            match (response.status(), *message) {
                (StatusCode::OK, _) => answers.push(response.into_body().into_data_stream().boxed()),
                (StatusCode::ACCEPTED, _) => {}
                _ if answers.is_empty() => return response,
                (status, JsonRpcMessage::Request(request)) => {
                    answers.push(event(error_text(
                        &json!(request.id).to_string(),
                        ErrorCode::INVALID_REQUEST,
                        status.to_string(),
                    )));
                }
                _ => {}
            }
        }
        if answers.is_empty() {
            return StatusCode::ACCEPTED.into_response();
        }
        event_stream(Body::from_stream(stream::select_all(answers)))
    }
}

type Events = BoxStream<'static, Result<Bytes, Error>>;

fn chunk(text: String) -> Events {
    stream::iter([Ok(Bytes::from(text))]).boxed()
}

fn event(json: String) -> Events {
    chunk(format!("data: {json}\n\n"))
}

fn event_stream(events: Body) -> Response {
    ([(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-cache")], events)
        .into_response()
}

/// rmcp's response to a request, for a stream that has already begun.
async fn events_of(response: Response, id: &RequestId) -> Events {
    let status = response.status();
    if status.is_success() {
        return response.into_body().into_data_stream().boxed();
    }
    if status.is_server_error() {
        // The call may have run, and an error would say that it has not.
        return stream::empty().boxed();
    }
    let body = read_body(response.into_body()).await.unwrap_or_default();
    let refusal: Value = serde_json::from_slice(&body).unwrap_or_default();
    event(match refusal.get("error") {
        Some(error) => json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string(),
        None => error_text(&json!(id).to_string(), ErrorCode::INVALID_REQUEST, status.to_string()),
    })
}

pub(super) async fn handle(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
    request: Request,
) -> Result<Response, Refusal> {
    let endpoint = &shared.streamable;
    let named = request.headers().get_all(SESSION_HEADER).iter();
    let visits: Vec<_> = named
        .map(|id| endpoint.owners.visit(id.as_bytes(), &pass.grant.identity))
        .collect::<Result<_, _>>()?;
    let presence =
        Presence { left: pass.grant.caller.next_withdrawal().child_token(), expires: pass.expires };
    let leaves = presence.left.clone().drop_guard();
    let arrivals = visits.iter().flatten().next().map(|visit| visit.arrivals.clone());
    let response = answer(endpoint, &Sender { pass, arrivals, presence }, request).await?;
    Ok(response.map(|body| match body.size_hint().exact() {
        Some(_) => body,
        None => Body::from_stream(body.into_data_stream().inspect(move |_| {
            let _held = (&visits, &leaves);
        })),
    }))
}

async fn answer(endpoint: &Endpoint, sender: &Sender, request: Request) -> Result<Response, Refusal> {
    if request.method() != Method::POST {
        return Ok(endpoint.service.handle(request).await.map(Body::new));
    }
    let (parts, body) = request.into_parts();
    let body = read_body(body).await?;
    let takes_batches = parts
        .headers
        .get(VERSION_HEADER)
        .is_none_or(|version| version <= ProtocolVersion::V_2025_03_26.as_str());
    Ok(match frame::parse(&body) {
        Frame::Single(Item::Message(message)) => endpoint.forward(parts, &message, sender).await,
        Frame::Single(Item::Invalid(error)) => json_response(StatusCode::BAD_REQUEST, error),
        Frame::Single(Item::Nothing) if body.trim_ascii().is_empty() => json_response(
            StatusCode::BAD_REQUEST,
            error_text("null", ErrorCode::PARSE_ERROR, "The body is empty."),
        ),
        Frame::Single(Item::Nothing) => StatusCode::ACCEPTED.into_response(),
        Frame::Batch(items) if takes_batches && parts.headers.contains_key(SESSION_HEADER) => {
            endpoint.forward_batch(parts, items, sender).await
        }
        Frame::Batch(_) => {
            return Err(Refusal::new(
                StatusCode::BAD_REQUEST,
                "A batch needs a session of the revision 2025-03-26.",
            ));
        }
    })
}

//! Requests outside a session. rmcp checks their headers and answers them, or says what they lack.

use std::sync::Arc;

use axum::{
    body::{Body, to_bytes},
    extract::Request,
    http::{HeaderValue, StatusCode, header::ACCEPT, request::Parts},
    response::{IntoResponse, Response},
};
use futures::{FutureExt, StreamExt, future::BoxFuture};
use rmcp::{
    model::{ClientJsonRpcMessage, ClientRequest, ErrorCode, GetExtensions, JsonRpcMessage, RequestId},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::{Value, json};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    Refusal,
    answer_form::{AnswerForm, need_events},
    gate::Pass,
    intake::{Unanswered, error_for},
    outbox::Writer,
    presence_of, responses,
};
use crate::{
    Engine,
    arrival::Arrival,
    mcp::{Session, frame::BadArguments},
};

/// Asks that a call's answer begin once the call has its place in line, which tells the client
/// that its next cannot overtake it. An error then has no HTTP status of its own.
const EARLY_HEAD_HEADER: &str = "harmony-early-head";
/// How rmcp begins a notification, and nothing else.
const NOTIFICATION_START: &[u8] = br#"{"jsonrpc":"2.0","method":"#;

pub(super) struct Endpoint {
    engine: Engine,
    service: StreamableHttpService<Session, NeverSessionManager>,
}

/// Takes rmcp's messages as they are made, so that none waits there uncounted.
struct Collector {
    id: RequestId,
    form: AnswerForm,
    is_subscription: bool,
    writer: Writer,
    _unanswered: Unanswered,
}

impl Endpoint {
    pub fn new(engine: &Engine, closing: &CancellationToken, ended: &CancellationToken) -> Self {
        let config = StreamableHttpServerConfig::default().with_sse_retry(None).with_sse_keep_alive(None);
        // The guard has checked these, for every route.
        let config = config.disable_allowed_hosts().disable_allowed_origins();
        let own_engine = engine.clone();
        let closing = closing.clone();
        let new_session = move || Ok(Session::new(own_engine.clone(), None, closing.clone()));
        let config = config.with_cancellation_token(ended.clone());
        Self {
            engine: engine.clone(),
            service: StreamableHttpService::new(new_session, Arc::default(), config),
        }
    }

    pub fn handle(&self, mut request: Request) -> BoxFuture<'static, Response> {
        // rmcp serves only a client that names both.
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let service = self.service.clone();
        async move { service.handle(request).await.map(Body::new) }.boxed()
    }

    pub async fn post(
        &self,
        mut parts: Parts,
        message: Box<ClientJsonRpcMessage>,
        unanswered: Unanswered,
        mut form: AnswerForm,
        pass: &Pass,
    ) -> Result<Response, Refusal> {
        let body = Body::from(serde_json::to_vec(&message).expect("messages are plain data"));
        let request = match *message {
            JsonRpcMessage::Request(request) => request,
            JsonRpcMessage::Notification(_) => return Ok(StatusCode::ACCEPTED.into_response()),
            _ => return Ok(self.handle(Request::from_parts(parts, body)).await),
        };
        let caller = &pass.grant.caller;
        if self.engine.only_reads(&request.request) {
            caller.share().turn_for_read().await;
        }
        let (presence, leaves) = presence_of(pass);
        let is_call = matches!(request.request, ClientRequest::CallToolRequest(_));
        let is_subscription = matches!(request.request, ClientRequest::SubscriptionsListenRequest(_));
        let mut listening = None;
        if is_subscription {
            listening = Some(pass.grant.share.begin_listening()?);
            need_events(&parts.headers)?;
            form = AnswerForm::Events;
        }
        if is_call {
            parts.extensions.insert(Arrival::new(caller.take_place(), presence.clone()));
        }
        if let Some(marker) = request.request.extensions().get::<BadArguments>() {
            parts.extensions.insert(marker.clone());
        }
        parts.extensions.insert(presence);
        drop(request.request);
        let is_early = is_call && form == AnswerForm::Events && parts.headers.contains_key(EARLY_HEAD_HEADER);
        let mut response = self.handle(Request::from_parts(parts, body));
        // rmcp holds back the head until it has a message, which a call that waits for a person has not.
        if !is_early {
            let head = response.await;
            if head.status() != StatusCode::OK {
                return Ok(head);
            }
            response = std::future::ready(head).boxed();
        }
        let writer = Writer::new(caller.clone(), None);
        let reader = writer.read(None);
        let collector = Collector { id: request.id, form, is_subscription, writer, _unanswered: unanswered };
        let collecting = AbortOnDropHandle::new(tokio::spawn(collector.collect(response)));
        Ok(responses::answer(form, reader, (leaves, collecting, listening)).await)
    }
}

impl Collector {
    async fn collect(self, response: BoxFuture<'static, Response>) {
        let response = response.await;
        let status = response.status();
        if status.is_client_error() {
            let body = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
            return self.writer.send(self.error_in(&body, status));
        }
        if !status.is_success() {
            // The call may have run, and an error would say that it has not.
            return;
        }
        // Each chunk is one event.
        let mut events = response.into_body().into_data_stream();
        while let Some(Ok(event)) = events.next().await {
            let Some(data) = event.strip_prefix(b"data:") else { continue };
            let json = event.slice_ref(data.trim_ascii());
            if !json.starts_with(NOTIFICATION_START) {
                self.writer.send(json);
            } else if self.is_subscription {
                self.writer.send(json);
                self.writer.room().await;
            } else if self.form == AnswerForm::Events {
                self.writer.send_hint(json);
            }
        }
    }

    /// rmcp's refusal, for a stream that has already begun.
    fn error_in(&self, body: &[u8], status: StatusCode) -> String {
        let refusal: Value = serde_json::from_slice(body).unwrap_or_default();
        match refusal.get("error") {
            Some(error) => json!({ "jsonrpc": "2.0", "id": self.id, "error": error }).to_string(),
            None => error_for(&self.id, ErrorCode::INVALID_REQUEST, status.to_string()),
        }
    }
}

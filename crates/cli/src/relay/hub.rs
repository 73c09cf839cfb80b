//! HTTP to the hub, and what each way of failing says about a request's fate.

use std::{io, path::Path, time::Duration};

use anyhow::{Result, ensure};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use harmony_server::rmcp::{
    model::ErrorCode,
    transport::common::http_header::{EVENT_STREAM_MIME_TYPE, HEADER_SESSION_ID},
};
use reqwest::{
    Body, Method, RequestBuilder, Response, StatusCode, Url,
    header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio_util::sync::CancellationToken;

use super::{
    client::Request,
    message::{Headers, is_response},
};
use crate::listener_access;

/// For a message of the relay's own that nobody waits for.
pub const BRIEF_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub enum Failure {
    /// The request was not sent, for this reason.
    Unreachable(String),
    /// The hub does not know the session, so the request did not run.
    SessionGone,
    /// The request did not run, and would not if sent again. Holds a JSON-RPC error.
    Refused(Value),
    /// The request was sent. It may have run, and the hub may still hold it.
    Lost(String),
}

impl Failure {
    pub fn refused(message: impl Into<String>) -> Self {
        Self::Refused(json!({ "code": ErrorCode::INVALID_REQUEST, "message": message.into() }))
    }

    pub fn too_late() -> Self {
        Self::Unreachable("it did not take this request in time".to_owned())
    }

    pub fn client_left() -> Self {
        Self::Lost("the client's input ended first".to_owned())
    }

    pub fn cut_off() -> Self {
        Self::Lost("the connection ended early".to_owned())
    }
}

#[derive(Clone)]
pub struct Hub {
    http: reqwest::Client,
    url: Url,
}

impl Hub {
    pub fn new(url: Url, ca_file: Option<&Path>, silence: Duration) -> Result<Self> {
        ensure!(matches!(url.scheme(), "http" | "https"), "the URL must begin with http:// or https://");
        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let http =
            listener_access::client(ca_file)?.read_timeout(silence).default_headers(headers).build()?;
        Ok(Self { http, url })
    }

    /// Returns with the response's head, by when the hub has taken the message.
    pub async fn post(&self, message: &Value, headers: &Headers) -> Result<Response, Failure> {
        self.send(self.http.post(self.url.clone()).json(message), headers).await
    }

    /// As [`Self::post`], but a request that is late or cancelled once it is connected stays unsent.
    pub async fn post_in_time(&self, request: &Request, headers: &Headers) -> Result<Response, Failure> {
        let text = request.message.to_string();
        let length = text.len();
        let deadline = request.deadline;
        let cancelled = request.cancelled.clone();
        let sent = CancellationToken::new();
        let mark_as_sent = sent.clone();
        // The body is asked for only when there is a connection to write it to.
        let body = stream::once(async move {
            if deadline.has_passed() || cancelled.is_cancelled() {
                return Err(io::Error::from(io::ErrorKind::TimedOut));
            }
            mark_as_sent.cancel();
            Ok(text)
        });
        let post = self
            .http
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header(CONTENT_LENGTH, length);
        let mut sending = std::pin::pin!(self.send(post.body(Body::wrap_stream(body)), headers));
        let ended = tokio::select! {
            ended = &mut sending => Some(ended),
            () = deadline.passed() => None,
        };
        let ended = match ended {
            Some(ended) => ended,
            None if sent.is_cancelled() => sending.await,
            None => Err(Failure::too_late()),
        };
        match ended {
            Err(Failure::Lost(cause)) if !sent.is_cancelled() => Err(Failure::Unreachable(cause)),
            ended => ended,
        }
    }

    /// A request without a body.
    pub async fn request(&self, method: Method, headers: &Headers) -> Result<Response, Failure> {
        self.send(self.http.request(method, self.url.clone()), headers).await
    }

    /// Posts a request of the relay's own, and waits for its response.
    pub async fn ask(&self, request: &Value, headers: &Headers) -> Result<(HeaderMap, Value), Failure> {
        let response = self.post(request, headers).await?;
        let head = response.headers().clone();
        let answer =
            messages(response).filter(|message| std::future::ready(is_response(message))).next().await;
        Ok((head, answer.ok_or_else(Failure::cut_off)?))
    }

    async fn send(&self, request: RequestBuilder, headers: &Headers) -> Result<Response, Failure> {
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let response = request.send().await.map_err(|error| {
            let failure = if error.is_connect() { Failure::Unreachable } else { Failure::Lost };
            failure(harmony_tls::root_cause(&error.without_url()))
        })?;
        let is_in_session = headers.iter().any(|(name, _)| *name == HEADER_SESSION_ID);
        match response.status() {
            status if status.is_success() => Ok(response),
            StatusCode::NOT_FOUND if is_in_session => Err(Failure::SessionGone),
            StatusCode::UNAUTHORIZED => Err(Failure::refused(format!(
                "The hub {} in this client's settings.",
                listener_access::what_401_means()
            ))),
            // A gateway answers so whether or not it passed the request on.
            status if status.is_server_error() => Err(Failure::Lost(format!("HTTP {status}"))),
            status => Err(match response.json::<Value>().await {
                Ok(body) if body["error"]["code"].is_i64() => Failure::Refused(body["error"].clone()),
                _ => Failure::refused(format!(
                    "HTTP {status} from {}. Is that the hub's /mcp URL?",
                    self.url.path()
                )),
            }),
        }
    }
}

/// The messages in a response's body. They end where the body does, or breaks.
pub fn messages(response: Response) -> BoxStream<'static, Value> {
    let content_type = response.headers().get(CONTENT_TYPE);
    if !content_type.is_some_and(|it| it.as_bytes().starts_with(EVENT_STREAM_MIME_TYPE.as_bytes())) {
        return stream::once(response.json()).flat_map(stream::iter).boxed();
    }
    SseStream::from_bytes_stream(response.bytes_stream())
        .take_while(|event| std::future::ready(event.is_ok()))
        .filter_map(async |event| serde_json::from_str(&event.ok()?.data?).ok())
        .boxed()
}

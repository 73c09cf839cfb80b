//! The HTTP listener: Streamable HTTP at `/mcp`, the older `/sse` with `/messages`, the status page and monitoring.

mod accept;
mod answer_form;
mod challenge;
mod connections;
mod conversation;
mod delivery;
mod exposition;
mod gate;
mod guard;
mod intake;
mod listener_share;
mod monitoring;
#[cfg(feature = "oauth")]
mod oauth;
mod outbox;
mod page;
mod page_files;
mod paths;
mod recent_events;
mod responses;
mod sessions;
mod settings;
mod sse;
mod stateless;
mod streamable;
mod tls;

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::{
    Router,
    http::{HeaderValue, StatusCode, header::CONTENT_TYPE},
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use gate::{Gate, Pass};
use rmcp::model::ErrorCode;
pub use settings::HttpSettings;
use tokio::net::TcpListener;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};
use tower_http::cors::{AllowHeaders, Any, CorsLayer};

use crate::{Engine, arrival::Presence, mcp::frame::error_text};

const STOP_PATIENCE: Duration = Duration::from_secs(5);

struct Shared {
    engine: Engine,
    settings: HttpSettings,
    port: u16,
    gate: Gate,
    stateless: stateless::Endpoint,
    /// Ends streams and subscriptions, but not calls in flight.
    closing: CancellationToken,
}

/// Dropping it stops listening at once; [`Self::stop`] lets answers finish.
pub struct Listener {
    url: String,
    closing: CancellationToken,
    connections: TaskTracker,
    _ended: DropGuard,
}

impl Engine {
    pub async fn listen(&self, settings: HttpSettings) -> Result<Listener, String> {
        let address = &settings.address;
        let socket = match address.trim_start_matches(':').parse::<u16>() {
            Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await,
            Err(_) => TcpListener::bind(address.as_str()).await,
        };
        let bound = socket.and_then(|socket| Ok((socket.local_addr()?, accept::with_long_backlog(socket)?)));
        let (local, socket): (SocketAddr, _) =
            bound.map_err(|error| format!("cannot listen on {address}: {error}"))?;
        let tls = tls::Tls::new(&settings)?;
        let ended = CancellationToken::new();
        let url = format!("{}://{local}/mcp", if settings.tls_cert.is_some() { "https" } else { "http" });
        let gate = Gate::new(self, &settings, local.ip().is_loopback())?;
        let closing = ended.child_token();
        if !local.ip().is_loopback() && settings.tls_cert.is_none() {
            tracing::warn!("without TLS, whoever can watch the network can read the tokens");
        }
        let stateless = stateless::Endpoint::new(self, &closing, &ended);
        let shared = Arc::new(Shared {
            engine: self.clone(),
            settings,
            port: local.port(),
            gate,
            stateless,
            closing: closing.clone(),
        });
        let connections = TaskTracker::new();
        connections.spawn(accept::serve(
            socket,
            tls,
            router(&shared)?,
            connections.clone(),
            closing.clone(),
            ended.clone(),
        ));
        tokio::spawn(
            ended.clone().run_until_cancelled_owned(async move { shared.gate.keep_sweeping().await }),
        );
        tracing::info!("listening on {url}");
        tracing::info!("the status page is at {}", url.trim_end_matches("mcp"));
        Ok(Listener { url, closing, connections, _ended: ended.drop_guard() })
    }
}

impl Listener {
    /// Where Streamable HTTP is served.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub async fn stop(self) {
        self.closing.cancel();
        self.connections.close();
        let _ = tokio::time::timeout(STOP_PATIENCE, self.connections.wait()).await;
    }
}

fn router(shared: &Arc<Shared>) -> Result<Router, String> {
    let origins = shared.settings.allowed_origins.iter().map(|origin| {
        let is_origin =
            origin.split_once("://").is_some_and(|(_, host)| !host.is_empty() && !host.contains(['/', '*']));
        HeaderValue::from_str(origin)
            .ok()
            .filter(|_| is_origin)
            .ok_or(format!("{origin:?} is not an origin such as https://app.example"))
    });
    let cors = CorsLayer::new().allow_origin(origins.collect::<Result<Vec<_>, _>>()?);
    let cors = cors.allow_methods(Any).allow_headers(AllowHeaders::mirror_request()).expose_headers(Any);
    let router = Router::new()
        .route("/mcp", any(streamable::handle))
        .route("/sse", get(sse::open))
        .route("/messages", post(sse::receive))
        .route("/metrics", get(monitoring::metrics))
        .route("/page/events", get(page::events))
        .route("/page/view", post(page::view))
        .route("/page/tokens", post(page::tokens))
        .route("/page/questions/{id}/{answer}", post(page::answer));
    #[cfg(feature = "oauth")]
    let router = oauth::check_scopes(router, shared);
    let router = router
        .route_layer(from_fn_with_state(shared.clone(), guard::authenticate))
        .merge(page_files::routes());
    #[cfg(feature = "oauth")]
    let router = router.merge(oauth::routes());
    Ok(router
        .layer(cors)
        .layer(from_fn_with_state(shared.clone(), guard::check_host_and_origin))
        // It tells nothing, so a supervisor may ask under any name.
        .route("/healthz", get(monitoring::health))
        .with_state(shared.clone()))
}

fn json_response(status: StatusCode, json: String) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], json).into_response()
}

/// Lasts while the response holds the guard. A question must not outlast the stream that its answer would take.
fn presence_of(pass: &Pass) -> (Presence, DropGuard) {
    let left = pass.grant.caller.next_withdrawal().child_token();
    (Presence { left: left.clone(), expires: pass.expires, questions_end: None }, left.drop_guard())
}

/// An HTTP error whose body is a JSON-RPC one, which is what MCP clients show.
#[derive(Debug)]
struct Refusal(StatusCode, String);

impl Refusal {
    fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(status, message.into())
    }

    /// Another token's session is answered as one that does not exist.
    fn no_session() -> Self {
        Self::new(StatusCode::NOT_FOUND, "There is no such session. Start a new one.")
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        json_response(self.0, error_text("null", ErrorCode::INVALID_REQUEST, self.1))
    }
}

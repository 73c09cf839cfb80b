//! One connection to one server, from its handshake to its end.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

#[cfg(feature = "subprocess")]
use parking_lot::Mutex;
use rmcp::{
    Peer, RoleClient, ServiceError,
    model::{
        CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam, ClientRequest,
        ProtocolVersion, ServerResult, SubscriptionFilter,
    },
    service::{
        ClientInitializeError, ClientLifecycleMode, PeerRequestOptions, RunningService,
        serve_client_with_lifecycle,
    },
    transport::{
        IntoTransport, StreamableHttpClientTransport,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio_util::sync::CancellationToken;

#[cfg(feature = "subprocess")]
use super::program::{Pipes, Program};
use super::{Route, forms::Forms, handler::Handler, text::TextTransport};
use crate::ServerError;

const TIME_TO_SAY_GOODBYE: Duration = Duration::from_millis(500);

pub(super) struct Session {
    pub service: RunningService<RoleClient, Handler>,
    pub are_tools_stale: Arc<AtomicBool>,
    /// Set when a request could not be sent. The next one then starts a new session.
    is_broken: AtomicBool,
    #[cfg(feature = "subprocess")]
    program: Mutex<Option<Program>>,
}

type Service = RunningService<RoleClient, Handler>;

async fn shake_hands<E: std::error::Error + Send + Sync + 'static, A>(
    handler: &Handler,
    transport: impl IntoTransport<RoleClient, E, A>,
    mode: ClientLifecycleMode,
) -> Result<Service, Box<ClientInitializeError>> {
    serve_client_with_lifecycle(handler.clone(), transport, mode).await.map_err(Box::new)
}

fn stateless_versions() -> Vec<ProtocolVersion> {
    vec![ProtocolVersion::V_2026_07_28]
}

impl Session {
    pub async fn open(server: String, route: Route, forms: Arc<Forms>) -> Result<Self, ServerError> {
        let handler = Handler { server, forms, are_tools_stale: Arc::new(AtomicBool::new(true)) };
        let session = match route {
            Route::InProcess(open) => {
                let service =
                    shake_hands(&handler, TextTransport::in_process(&open), ClientLifecycleMode::Initialize)
                        .await;
                Self::new(service.map_err(|error| ServerError::transport(&error))?)
            }
            Route::Unusable(mistake) => return Err(ServerError::BadEntry(mistake)),
            Route::Http { url, headers, is_sse, .. } => {
                // A redirect would take a header such as X-Api-Key along to another host.
                let http = harmony_tls::http_client(None)?
                    .default_headers(headers)
                    .redirect(reqwest::redirect::Policy::none());
                let http = http.build().map_err(|error| ServerError::transport(&error))?;
                Self::new(over_http(&handler, http, &url, is_sse).await?)
            }
            Route::Prepared { url, http } => Self::new(over_http(&handler, http, &url, Some(false)).await?),
            #[cfg(feature = "subprocess")]
            Route::Program { command, args, env, cwd, .. } => {
                Self::of_program(&handler, || Program::start(&command, &args, &env, cwd.as_deref())).await?
            }
            #[cfg(not(feature = "subprocess"))]
            Route::Program { .. } => {
                return Err(ServerError::NoPrograms);
            }
        };
        if session.is_stateless() {
            tokio::spawn(follow_changes(session.service.peer().clone(), handler.are_tools_stale));
        }
        Ok(session)
    }

    fn new(service: Service) -> Self {
        Self {
            are_tools_stale: service.service().are_tools_stale.clone(),
            service,
            is_broken: AtomicBool::new(false),
            #[cfg(feature = "subprocess")]
            program: Mutex::default(),
        }
    }

    /// Tries the older handshake first, because many older programs exit at anything else.
    #[cfg(feature = "subprocess")]
    async fn of_program(
        handler: &Handler,
        start: impl Fn() -> Result<(Program, Pipes), ServerError>,
    ) -> Result<Self, ServerError> {
        let mut fallback = Some(ClientLifecycleMode::Discover { preferred_versions: stateless_versions() });
        let mut mode = ClientLifecycleMode::Initialize;
        loop {
            let (program, pipes) = start()?;
            let error = match shake_hands(handler, pipes, mode).await {
                Ok(service) => return Ok(Self { program: Mutex::new(Some(program)), ..Self::new(service) }),
                Err(error) => error,
            };
            if let ClientInitializeError::JsonRpcError(_) = *error
                && let Some(next) = fallback.take()
            {
                mode = next;
                continue;
            }
            let ending = program.finish().await;
            let cause = if ending.is_empty() { ServerError::transport(&error).to_string() } else { ending };
            return Err(ServerError::NoHandshake(cause));
        }
    }

    fn is_stateless(&self) -> bool {
        self.service.peer_info().is_some_and(|info| info.protocol_version >= ProtocolVersion::V_2026_07_28)
    }

    pub fn is_alive(&self) -> bool {
        !self.is_broken.load(Ordering::Relaxed) && !self.service.is_transport_closed()
    }

    pub fn note(&self, error: &ServiceError) {
        if matches!(error, ServiceError::TransportSend(_) | ServiceError::TransportClosed) {
            self.is_broken.store(true, Ordering::Relaxed);
        }
    }

    /// Sends the call once. If `give_up` fires first, the server is told to stop.
    pub async fn call(
        &self,
        call: CallToolRequestParams,
        give_up: &CancellationToken,
    ) -> Result<CallToolResult, ServiceError> {
        let cancelled = || ServiceError::Cancelled { reason: None };
        if self.is_stateless() {
            return give_up.run_until_cancelled(self.service.call_tool(call)).await.ok_or_else(cancelled)?;
        }
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(call));
        let sent = give_up
            .run_until_cancelled(
                self.service.send_cancellable_request(request, PeerRequestOptions::no_options()),
            )
            .await
            .ok_or_else(cancelled)??;
        let id = sent.id.clone();
        match give_up.run_until_cancelled(sent.await_response()).await.transpose()? {
            Some(ServerResult::CallToolResult(result)) => Ok(result),
            Some(_) => Err(ServiceError::UnexpectedResponse),
            None => {
                let notice = self.service.notify_cancelled(CancelledNotificationParam::new(Some(id), None));
                let _ = tokio::time::timeout(TIME_TO_SAY_GOODBYE, notice).await;
                Err(cancelled())
            }
        }
    }

    pub async fn close(&self) {
        self.service.cancellation_token().cancel();
        #[cfg(feature = "subprocess")]
        if let Some(program) = { self.program.lock().take() } {
            program.finish().await;
        }
    }
}

async fn over_http(
    handler: &Handler,
    http: reqwest::Client,
    url: &reqwest::Url,
    is_sse: Option<bool>,
) -> Result<Service, ServerError> {
    let sse = async || {
        let transport = TextTransport::sse(http.clone(), url).await?;
        shake_hands(handler, transport, ClientLifecycleMode::Initialize)
            .await
            .map_err(|error| ServerError::transport(&error))
    };
    let attempt = |mode| {
        let settings = StreamableHttpClientTransportConfig::with_uri(url.as_str());
        shake_hands(handler, StreamableHttpClientTransport::with_client(http.clone(), settings), mode)
    };
    let streamable = async || {
        let either = ClientLifecycleMode::Auto {
            preferred_versions: stateless_versions(),
            legacy_version: Some(ProtocolVersion::V_2025_11_25),
        };
        match attempt(either).await {
            Ok(service) => Ok(service),
            Err(error) if error.is_authorization_required() => Err(ServerError::Unauthorized),
            // Some older servers answer a method that they do not know with an empty result.
            Err(_) => {
                attempt(ClientLifecycleMode::Initialize).await.map_err(|error| ServerError::transport(&error))
            }
        }
    };
    match is_sse {
        Some(true) => sse().await,
        Some(false) => streamable().await,
        None => match streamable().await {
            Err(first) => sse().await.map_err(|_| first),
            opened => opened,
        },
    }
}

/// A server of the newest revision tells of changes only to a client that asks.
async fn follow_changes(peer: Peer<RoleClient>, are_tools_stale: Arc<AtomicBool>) -> Option<()> {
    peer.peer_info()?.capabilities.tools.as_ref()?.list_changed.filter(|it| *it)?;
    let mut changes = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await.ok()?;
    loop {
        let next = changes.next().await;
        are_tools_stale.store(true, Ordering::Relaxed);
        next.ok()??;
    }
}

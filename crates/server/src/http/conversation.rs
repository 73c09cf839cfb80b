//! One session's exchange with rmcp, and the stream that each of the server's messages takes.
//!
//! rmcp's own session manager keeps every answer as a tree and has a worker and channels for each
//! request. Here a message is text from the moment that it is made, and counted.

use std::{collections::HashMap, io, sync::Arc};

use parking_lot::Mutex;
use rmcp::{
    RoleServer,
    model::{
        ClientCapabilities, ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorCode,
        GetExtensions, GetMeta, JsonRpcMessage, ProgressToken, RequestId, ServerJsonRpcMessage,
        ServerNotification, ServerRequest,
    },
    service::OriginatingRequestId,
    transport::Transport,
};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    intake::{Unanswered, error_for},
    outbox::{Outbox, Writer},
    recent_events::StreamId,
};
use crate::{
    Caller, Engine,
    arrival::{Arrival, Presence},
    mcp::{Session, frame::Item},
};

/// Where the answer to a request goes.
pub(super) trait Route: Send + Sync {
    fn answer(&self, json: String);

    /// The stream that takes the request's progress and questions, if its client can be sent any.
    fn stream(&self) -> Option<&Arc<Outbox>>;
}

/// Dropping it ends the conversation, after the calls in flight.
pub(super) struct Conversation {
    to_server: mpsc::UnboundedSender<Box<ClientJsonRpcMessage>>,
    open: Arc<Mutex<OpenRequests>>,
    /// For the messages that belong to no request.
    pub standalone: Arc<Outbox>,
    _input_ended: DropGuard,
}

#[derive(Default)]
struct OpenRequests {
    by_id: HashMap<RequestId, OpenRequest>,
    by_progress: HashMap<ProgressToken, RequestId>,
}

struct OpenRequest {
    route: Arc<dyn Route>,
    progress: Option<ProgressToken>,
    _unanswered: Unanswered,
}

impl OpenRequests {
    fn remove(&mut self, id: &RequestId) -> Option<OpenRequest> {
        let request = self.by_id.remove(id)?;
        if let Some(progress) = &request.progress {
            self.by_progress.remove(progress);
        }
        if self.by_id.is_empty() {
            *self = Self::default();
        }
        Some(request)
    }
}

/// What is known of the client that posted a message.
pub(super) struct Sender<'a> {
    pub presence: &'a Presence,
    pub arrive: &'a (dyn Fn() -> Arrival + Sync),
}

impl Conversation {
    pub fn start(
        engine: &Engine,
        caller: Arc<Caller>,
        standalone: Writer,
        closing: &CancellationToken,
    ) -> Self {
        let (to_server, from_client) = mpsc::unbounded_channel();
        let open = Arc::<Mutex<OpenRequests>>::default();
        let input_ended = closing.child_token();
        let session = Session::new(engine.clone(), Some(caller), input_ended.clone());
        let conversation = Self {
            to_server,
            open: open.clone(),
            standalone: Arc::clone(&standalone),
            _input_ended: input_ended.drop_guard(),
        };
        let running = rmcp::service::serve_directly(session, Channel { from_client, open, standalone }, None);
        tokio::spawn(running.waiting());
        conversation
    }

    pub fn receive(&self, item: Item, unanswered: Unanswered, route: Arc<dyn Route>, sender: &Sender) {
        let mut message = match item {
            Item::Message(message) => message,
            Item::Invalid(error) => return route.answer(error),
            Item::Nothing => return,
        };
        let mut open = self.open.lock();
        match &mut *message {
            JsonRpcMessage::Request(request) if open.by_id.contains_key(&request.id) => {
                let error = "A request with this id is still being answered.";
                return route.answer(error_for(&request.id, ErrorCode::INVALID_REQUEST, error));
            }
            JsonRpcMessage::Request(request) => {
                let id = request.id.clone();
                let request = &mut request.request;
                request.extensions_mut().insert(sender.presence.clone());
                if matches!(request, ClientRequest::CallToolRequest(_)) {
                    request.extensions_mut().insert((sender.arrive)());
                }
                // It could not see a form, so a person is looked for at home, as for a client without forms.
                if route.stream().is_none() && !self.standalone.has_reader() {
                    request.get_meta_mut().set_client_capabilities(ClientCapabilities::default());
                }
                let progress = request.get_meta().get_progress_token();
                if let Some(progress) = &progress {
                    open.by_progress.insert(progress.clone(), id.clone());
                }
                open.by_id.insert(id, OpenRequest { route, progress, _unanswered: unanswered });
            }
            JsonRpcMessage::Notification(notice) => {
                // rmcp sends no response to a cancelled request, as the specification asks.
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    open.remove(id);
                }
            }
            _ => {}
        }
        let _ = self.to_server.send(message);
    }

    /// The stream of a request that has yet to be answered.
    pub fn open_stream(&self, id: StreamId) -> Option<Arc<Outbox>> {
        let open = self.open.lock();
        let mut streams = open.by_id.values().filter_map(|request| request.route.stream());
        streams.find(|stream| stream.stream() == Some(id)).cloned()
    }
}

struct Channel {
    from_client: mpsc::UnboundedReceiver<Box<ClientJsonRpcMessage>>,
    open: Arc<Mutex<OpenRequests>>,
    standalone: Writer,
}

impl Channel {
    fn answer(&self, id: Option<&RequestId>, json: String) {
        let request = id.and_then(|id| self.open.lock().remove(id));
        if let Some(request) = request {
            request.route.answer(json);
        }
    }

    fn ask(&self, request: &ServerRequest, json: String) -> io::Result<()> {
        let open = self.open.lock();
        let origin = request.extensions().get::<OriginatingRequestId>().and_then(|id| open.by_id.get(&id.0));
        match origin.map(|origin| origin.route.stream()) {
            Some(Some(stream)) => stream.send(json),
            Some(None) if !self.standalone.has_reader() => {
                return Err(io::Error::other("the client takes only JSON, and has no stream open"));
            }
            _ => self.standalone.send(json),
        }
        Ok(())
    }

    /// Gives the stream that must have room before its sender may go on.
    fn notify(&self, notification: &ServerNotification, json: String) -> Option<Arc<Outbox>> {
        match notification {
            ServerNotification::ProgressNotification(progress) => {
                let open = self.open.lock();
                let request =
                    open.by_progress.get(&progress.params.progress_token).and_then(|id| open.by_id.get(id));
                request
                    .and_then(|request| request.route.stream())
                    .unwrap_or(&self.standalone)
                    .send_hint(json);
            }
            ServerNotification::LoggingMessageNotification(_) => self.standalone.send_hint(json),
            ServerNotification::CancelledNotification(_) => self.standalone.send(json),
            _ => {
                self.standalone.send(json);
                return Some(Arc::clone(&self.standalone));
            }
        }
        None
    }
}

impl Transport<RoleServer> for Channel {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let mut json = serde_json::to_string(&message).expect("messages are plain data");
        json.shrink_to_fit();
        let mut sent = Ok(());
        let mut waits_for = None;
        match &message {
            JsonRpcMessage::Response(response) => self.answer(Some(&response.id), json),
            JsonRpcMessage::Error(error) => self.answer(error.id.as_ref(), json),
            JsonRpcMessage::Request(request) => sent = self.ask(&request.request, json),
            JsonRpcMessage::Notification(notice) => waits_for = self.notify(&notice.notification, json),
        }
        async move {
            if let Some(stream) = waits_for {
                stream.room().await;
            }
            sent
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.from_client.recv().await.map(|message| *message)
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

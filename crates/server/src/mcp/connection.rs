//! One client's conversation with the engine, as text in and text out. Stdio, the app and
//! the assistant are all this, with different ends.

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use futures::{FutureExt, future::BoxFuture};
use harmony_hub::{Counted, MOST_OPEN_CALLS, Share};
use parking_lot::Mutex;
use rmcp::{
    RoleServer,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorCode, GetExtensions, JsonRpcMessage,
        JsonRpcRequest, ProtocolVersion, RequestId, ServerJsonRpcMessage,
    },
    transport::Transport,
};
use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

use super::{
    Session,
    frame::{self, Frame, Item},
};
use crate::{
    Caller, Engine,
    arrival::{Arrival, Presence},
};

/// Twice the commands that may be in flight, so that those get `busy` as a result first.
const MAX_OPEN_REQUESTS: usize = 2 * MOST_OPEN_CALLS;

/// A batch is answered in one piece, so past this its reads are answered with an error.
const MAX_BATCH_BYTES: usize = 16 << 20;

type Reply = Box<dyn FnOnce(Option<String>) + Send>;

/// Dropping it ends the conversation. It may be used from any thread.
pub struct Connection {
    engine: Engine,
    caller: Arc<Caller>,
    to_server: mpsc::UnboundedSender<ClientJsonRpcMessage>,
    shared: Arc<Shared>,
    takes_batches: AtomicBool,
    input_ended: CancellationToken,
}

struct Shared {
    /// Each counts against its caller's share of unanswered requests.
    open: Mutex<HashMap<RequestId, (Reply, Counted)>>,
    all_answered: Notify,
    push: Box<dyn Fn(String) + Send + Sync>,
}

impl Shared {
    fn answer(&self, id: &RequestId, text: Option<String>) {
        let reply = self.open.lock().remove(id);
        if let Some((reply, _counted)) = reply {
            reply(text);
        }
        if self.open.lock().is_empty() {
            self.all_answered.notify_waiters();
        }
    }
}

impl Engine {
    /// Opens a conversation. `push` gets the messages that the server starts, and must not block.
    pub fn connect(&self, caller: Arc<Caller>, push: impl Fn(String) + Send + Sync + 'static) -> Connection {
        let (to_server, from_client) = mpsc::unbounded_channel();
        let shared =
            Arc::new(Shared { open: Mutex::default(), all_answered: Notify::new(), push: Box::new(push) });
        let input_ended = self.0.closing.child_token();
        let session = Session::new(self.clone(), Some(caller.clone()), input_ended.clone());
        let transport = Channel {
            from_client,
            shared: shared.clone(),
            engine: self.clone(),
            caller: caller.clone(),
            waiting: None,
        };
        // Without rmcp's handshake, a client may use either era, in any order.
        self.0
            .runtime
            .spawn(async { rmcp::service::serve_directly(session, transport, None).waiting().await });
        Connection {
            engine: self.clone(),
            caller,
            to_server,
            shared,
            takes_batches: AtomicBool::new(true),
            input_ended,
        }
    }
}

type Sink = Arc<dyn Fn(String) + Send + Sync>;

impl Engine {
    /// A conversation in which replies go the same way as the messages that the server starts.
    pub fn pipe(&self, caller: Arc<Caller>, to_client: Sink) -> Sink {
        let pushed = to_client.clone();
        let connection = self.connect(caller, move |text| pushed(text));
        Arc::new(move |text| {
            let to_client = to_client.clone();
            connection.receive(text.as_bytes(), move |reply| {
                if let Some(text) = reply {
                    to_client(text);
                }
            });
        })
    }
}

impl Connection {
    /// Takes one message or batch. `reply` is called exactly once, with `None` if no reply is due.
    pub fn receive(&self, bytes: &[u8], reply: impl FnOnce(Option<String>) + Send + 'static) {
        match frame::parse(bytes) {
            Frame::Single(item) => self.forward(item, bytes.len(), Box::new(reply)),
            Frame::Batch(items) if self.takes_batches.load(Ordering::Relaxed) => {
                let batch = Arc::new(Batch {
                    replies: Mutex::new(vec![None; items.len()]),
                    bytes: AtomicUsize::new(0),
                    reply: Mutex::new(Some(Box::new(reply))),
                });
                let length = bytes.len() / items.len();
                for (index, item) in items.into_iter().enumerate() {
                    let batch = batch.clone();
                    let read = self.id_of_read(&item);
                    self.forward(item, length, Box::new(move |text| batch.add(index, text, read)));
                }
            }
            Frame::Batch(_) => reply(Some(frame::error_text(
                "null",
                ErrorCode::INVALID_REQUEST,
                "This revision of MCP has no batches.",
            ))),
        }
    }

    fn id_of_read(&self, item: &Item) -> Option<RequestId> {
        let Item::Message(message) = item else { return None };
        let JsonRpcMessage::Request(request) = &**message else { return None };
        self.engine.only_reads(&request.request).then(|| request.id.clone())
    }

    fn forward(&self, item: Item, length: usize, reply: Reply) {
        match item {
            Item::Invalid(error) => reply(Some(error)),
            Item::Nothing => reply(None),
            Item::Message(message) => match *message {
                JsonRpcMessage::Request(request) => self.forward_request(request, length, reply),
                other => {
                    self.forward_one_way(other);
                    reply(None);
                }
            },
        }
    }

    fn forward_request(&self, mut request: JsonRpcRequest<ClientRequest>, length: usize, reply: Reply) {
        if let ClientRequest::InitializeRequest(initialize) = &request.request {
            let takes_batches = initialize.params.protocol_version <= ProtocolVersion::V_2025_03_26;
            self.takes_batches.store(takes_batches, Ordering::Relaxed);
        }
        let share = self.caller.share();
        let mut open = self.shared.open.lock();
        let objection = if open.contains_key(&request.id) {
            Some("A request with this id is still being answered.")
        } else {
            (open.len() >= MAX_OPEN_REQUESTS)
                .then_some("busy: too many requests are open. Wait for some answers.")
        };
        if let Some(objection) = objection {
            drop(open);
            let id = serde_json::json!(request.id).to_string();
            return reply(Some(frame::error_text(&id, ErrorCode::INVALID_REQUEST, objection)));
        }
        open.insert(request.id.clone(), (reply, share.unanswered.add(Share::weigh(length))));
        if let ClientRequest::CallToolRequest(call) = &mut request.request {
            call.extensions_mut().insert(Arrival::new(self.caller.take_place(), Presence::of(&self.caller)));
        }
        let _ = self.to_server.send(JsonRpcMessage::Request(request));
    }

    fn forward_one_way(&self, message: ClientJsonRpcMessage) {
        // rmcp sends no response to a cancelled request, as the specification asks.
        if let JsonRpcMessage::Notification(notice) = &message
            && let ClientNotification::CancelledNotification(cancelled) = &notice.notification
            && let Some(id) = &cancelled.params.request_id
        {
            self.shared.answer(id, None);
        }
        let _ = self.to_server.send(message);
    }

    /// The client will send no more: ends subscriptions and open questions to it.
    pub fn end_input(&self) {
        self.input_ended.cancel();
    }

    /// Ends the input, and waits until every request has been answered.
    pub async fn finish(&self) {
        self.end_input();
        loop {
            let answered = self.shared.all_answered.notified();
            if self.shared.open.lock().is_empty() {
                return;
            }
            answered.await;
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.end_input();
    }
}

/// Sends its replies as one array once the last message has let go of it.
struct Batch {
    replies: Mutex<Vec<Option<String>>>,
    bytes: AtomicUsize,
    reply: Mutex<Option<Reply>>,
}

impl Batch {
    /// `read` is the request's id, if it only reads. Any other's answer says what was done, and is kept.
    fn add(&self, index: usize, mut text: Option<String>, read: Option<RequestId>) {
        let before = self.bytes.fetch_add(text.as_ref().map_or(0, String::len), Ordering::Relaxed);
        if let Some(id) = read.filter(|_| text.is_some() && before >= MAX_BATCH_BYTES) {
            let error = "The answers to this batch are too large. Send this request by itself.";
            text = Some(frame::error_text(
                &serde_json::json!(id).to_string(),
                ErrorCode::INVALID_REQUEST,
                error,
            ));
        }
        self.replies.lock()[index] = text;
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let replies: Vec<String> = self.replies.get_mut().drain(..).flatten().collect();
        if let Some(reply) = self.reply.get_mut().take() {
            reply((!replies.is_empty()).then(|| format!("[{}]", replies.join(","))));
        }
    }
}

struct Channel {
    from_client: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
    shared: Arc<Shared>,
    engine: Engine,
    caller: Arc<Caller>,
    /// A request that waits for its client to read. It is kept here because rmcp drops `receive` whenever it has something to send.
    waiting: Option<BoxFuture<'static, JsonRpcRequest<ClientRequest>>>,
}

async fn wait_for_room<T>(caller: Arc<Caller>, only_reads: bool, request: T) -> T {
    let share = caller.share();
    if only_reads {
        share.open_reads.room().await;
    }
    share.unread.room().await;
    request
}

impl Channel {
    fn must_wait(&self) -> bool {
        let share = self.caller.share();
        share.unread.is_full() || share.open_reads.is_full()
    }
}

impl Transport<RoleServer> for Channel {
    type Error = Infallible;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        let text = serde_json::to_string(&message).expect("messages are plain data");
        match &message {
            JsonRpcMessage::Response(response) => self.shared.answer(&response.id, Some(text)),
            JsonRpcMessage::Error(error) => {
                if let Some(id) = &error.id {
                    self.shared.answer(id, Some(text));
                }
            }
            _ => (self.shared.push)(text),
        }
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(waiting) = &mut self.waiting {
                let request = waiting.await;
                self.waiting = None;
                let is_cancelled = !self.shared.open.lock().contains_key(&request.id);
                if !is_cancelled {
                    return Some(JsonRpcMessage::Request(request));
                }
            }
            match self.from_client.recv().await? {
                JsonRpcMessage::Request(request) if self.must_wait() => {
                    let only_reads = self.engine.only_reads(&request.request);
                    self.waiting = Some(wait_for_room(self.caller.clone(), only_reads, request).boxed());
                }
                message => return Some(message),
            }
        }
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        let unanswered: Vec<RequestId> = self.shared.open.lock().keys().cloned().collect();
        for id in &unanswered {
            self.shared.answer(id, None);
        }
        Ok(())
    }
}

//! HTTP+SSE, the transport of 2024-11-05: messages are posted, and every answer comes on one stream.

use std::{collections::HashMap, convert::Infallible, sync::Arc};

use axum::{
    Extension,
    extract::{Request, State},
    http::StatusCode,
    response::{
        IntoResponse, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures::{StreamExt, stream};
use harmony_hub::random_hex;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use super::{
    Refusal, Shared,
    gate::{Identity, Pass},
    read_body,
};
use crate::Connection;

const PARAMETER: &str = "sessionId=";
/// A client that leaves this much unread loses its stream.
const MAX_BACKLOG_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<String, Arc<Session>>>);

struct Session {
    owner: Identity,
    connection: Connection,
    outbox: Outbox,
}

#[derive(Clone)]
struct Outbox {
    messages: mpsc::UnboundedSender<(String, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
    overflowed: CancellationToken,
}

impl Outbox {
    fn send(&self, text: String) {
        // One answer may be larger than the backlog, as a large home's listing is.
        let size = text.len().min(MAX_BACKLOG_BYTES / 2) as u32;
        match self.room.clone().try_acquire_many_owned(size) {
            Ok(room) => drop(self.messages.send((text, room))),
            Err(_) => self.overflowed.cancel(),
        }
    }
}

/// The session lasts as long as its stream holds this.
struct Registration(Arc<Shared>, String);

impl Drop for Registration {
    fn drop(&mut self) {
        self.0.sse.0.lock().remove(&self.1);
    }
}

pub(super) async fn open(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
) -> impl IntoResponse {
    let (messages, mut queued) = mpsc::unbounded_channel();
    let outbox = Outbox {
        messages,
        room: Arc::new(Semaphore::new(MAX_BACKLOG_BYTES)),
        overflowed: CancellationToken::new(),
    };
    let pushed = outbox.clone();
    let id = random_hex(16);
    let connection = shared.engine.connect(pass.grant.caller.clone(), move |text| pushed.send(text));
    let session = Arc::new(Session { owner: pass.grant.identity.clone(), connection, outbox });
    shared.sse.0.lock().insert(id.clone(), session.clone());
    let endpoint = Event::default().event("endpoint").data(format!("/messages?{PARAMETER}{id}"));
    let registration = Registration(shared, id);
    let mut ended = Box::pin(futures::FutureExt::fuse(async move {
        let closed = async {
            registration.0.closing.cancelled().await;
            session.connection.finish().await;
        };
        session.outbox.overflowed.run_until_cancelled(closed).await;
    }));
    let events = stream::poll_fn(move |context| {
        if ended.as_mut().poll(context).is_ready() {
            // What is queued still goes out.
            queued.close();
        }
        queued
            .poll_recv(context)
            .map(|next| next.map(|(text, _)| Event::default().event("message").data(text)))
    });
    Sse::new(stream::iter([endpoint]).chain(events).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default())
}

pub(super) async fn receive(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
    request: Request,
) -> Result<StatusCode, Refusal> {
    let id = request
        .uri()
        .query()
        .into_iter()
        .flat_map(|query| query.split('&'))
        .find_map(|pair| pair.strip_prefix(PARAMETER));
    let session = id.and_then(|id| shared.sse.0.lock().get(id).cloned());
    let session = session
        .filter(|it| it.owner == pass.grant.identity && !it.outbox.overflowed.is_cancelled())
        .ok_or_else(Refusal::no_session)?;
    let outbox = session.outbox.clone();
    session.connection.receive(&read_body(request.into_body()).await?, move |reply| {
        if let Some(text) = reply {
            outbox.send(text);
        }
    });
    Ok(StatusCode::ACCEPTED)
}

//! A response on its way out: counted until the socket has taken it, and cut off if its token ends.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use axum::body::{Body, Bytes, HttpBody};
use futures::{
    FutureExt,
    future::{BoxFuture, OptionFuture},
};
use harmony_hub::Counted;
use hyper::body::{Frame, SizeHint};
use tokio::sync::OwnedSemaphorePermit;

use super::{Shared, connections::InUse, gate::Pass};

/// What a request holds until the last byte of its response has left.
pub(super) struct Admitted {
    pub shared: Arc<Shared>,
    pub pass: Pass,
    pub _place: OwnedSemaphorePermit,
    pub _connection: Option<InUse>,
}

struct Delivery {
    body: Body,
    admitted: Arc<Admitted>,
    /// Only for a stream.
    ending: Option<BoxFuture<'static, ()>>,
}

/// hyper drops it once it has been written.
struct Chunk {
    bytes: Bytes,
    _unread: Counted,
    _admitted: Arc<Admitted>,
}

impl AsRef<[u8]> for Chunk {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub(super) fn deliver(body: Body, admitted: Admitted, ends_with_listener: bool) -> Body {
    let admitted = Arc::new(admitted);
    let is_stream = body.size_hint().exact().is_none();
    let ending = is_stream.then(|| ending(admitted.clone(), ends_with_listener).boxed());
    Body::new(Delivery { body, admitted, ending })
}

async fn ending(admitted: Arc<Admitted>, ends_with_listener: bool) {
    let expiry = OptionFuture::from(admitted.pass.expires.map(tokio::time::sleep_until));
    tokio::select! {
        () = admitted.pass.grant.revoked.cancelled() => {}
        Some(()) = expiry => {}
        () = admitted.shared.closing.cancelled(), if ends_with_listener => {}
    }
}

impl Delivery {
    fn cut_off(&mut self) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        self.ending = None;
        self.body = Body::empty();
        Poll::Ready(None)
    }
}

impl HttpBody for Delivery {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        if self.ending.as_mut().is_some_and(|ending| ending.poll_unpin(context).is_ready()) {
            return self.cut_off();
        }
        let Some(frame) = ready!(Pin::new(&mut self.body).poll_frame(context)?) else {
            return Poll::Ready(None);
        };
        let admitted = self.admitted.clone();
        let grant = &admitted.pass.grant;
        if self.ending.is_some() && !admitted.shared.gate.admits(&grant.identity) {
            return self.cut_off();
        }
        Poll::Ready(Some(Ok(frame.map_data(|bytes| {
            let unread = grant.caller.share().unread.add(bytes.len());
            Bytes::from_owner(Chunk { bytes, _unread: unread, _admitted: admitted.clone() })
        }))))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

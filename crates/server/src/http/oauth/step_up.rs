//! A JWT whose scope is too low for a tool gets a 403, which is what makes a client ask for more.
//!
//! This only words a refusal. The engine checks the role of every call that gets past here.

use std::{
    pin::Pin,
    sync::{Arc, OnceLock, Weak},
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::{
    Error, Router,
    body::{Body, Bytes, HttpBody},
    extract::{Request, State},
    http::{Method, StatusCode},
    middleware::{Next, from_fn_with_state},
    response::Response,
};
use harmony_home::Code;
use harmony_hub::audit::{Ending, Origin};
use hyper::body::{Frame, SizeHint};
use rmcp::model::{ErrorCode, RequestId};
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use crate::{
    Caller, Engine, Role,
    http::{
        Shared,
        challenge::with_challenge,
        gate::{Identity, Pass},
        json_response,
    },
    mcp::frame::error_text,
};

/// The transports refuse a longer batch.
const MAX_CALLS_SEEN: usize = 1024;

/// Wraps the routes that need a token. It runs once the caller is known.
pub(in crate::http) fn check_scopes(
    router: Router<Arc<Shared>>,
    shared: &Arc<Shared>,
) -> Router<Arc<Shared>> {
    if shared.gate.oauth.is_none() {
        return router;
    }
    router.route_layer(from_fn_with_state(shared.clone(), refuse_low_scope))
}

/// The caller, if they could sign in again for a higher role.
fn who_may_step_up(request: &Request) -> Option<Arc<Caller>> {
    let grant = &request.extensions().get::<Pass>()?.grant;
    let is_jwt = matches!(grant.identity, Identity::Subject(..));
    (is_jwt && grant.caller.role < Role::Owner && request.method() == Method::POST)
        .then(|| grant.caller.clone())
}

async fn refuse_low_scope(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let (Some(oauth), Some(caller)) = (&shared.gate.oauth, who_may_step_up(&request)) else {
        return next.run(request).await;
    };
    let uri = request.uri().clone();
    let refused = Arc::new(OnceLock::new());
    let request = request.map(|body| {
        let engine = shared.engine.clone();
        Body::new(WatchedBody {
            body,
            seen: Vec::new(),
            engine,
            caller: caller.clone(),
            refused: Arc::downgrade(&refused),
        })
    });
    let response = next.run(request).await;
    let Some(call) = refused.get() else { return response };
    caller.share().turn_for_request().await;
    let ending = Ending::new("refused", json!(Code::Forbidden), None);
    shared.engine.service().audit().record(&caller, &call.origin, &ending, Duration::ZERO);
    let scope = oauth.scopes.of(call.needs);
    let message = format!("{} needs the scope {scope}, so nothing ran. Sign in again with it.", call.tool);
    let error = error_text(&json!(call.id).to_string(), ErrorCode::INVALID_REQUEST, message);
    let fields = [r#"error="insufficient_scope""#.to_owned(), oauth.challenge(&uri, call.needs)];
    with_challenge(json_response(StatusCode::FORBIDDEN, error), &fields)
}

struct RefusedCall {
    id: RequestId,
    tool: String,
    needs: Role,
    origin: Origin,
}

/// A body that ends in an error if it holds a call that is refused, so that nothing of it runs.
/// The transport still does the reading, and so keeps its own order, limits and pace.
struct WatchedBody {
    body: Body,
    seen: Vec<u8>,
    engine: Engine,
    caller: Arc<Caller>,
    /// Gone once the request has been answered, after which the rest of a body is only thrown away.
    refused: Weak<OnceLock<RefusedCall>>,
}

impl HttpBody for WatchedBody {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let Some(refused) = self.refused.upgrade() else {
            self.seen = Vec::new();
            return Pin::new(&mut self.body).poll_frame(context);
        };
        if let Some(frame) = ready!(Pin::new(&mut self.body).poll_frame(context)) {
            if let Some(bytes) = frame.as_ref().ok().and_then(Frame::data_ref) {
                self.seen.extend_from_slice(bytes);
            }
            return Poll::Ready(Some(frame));
        }
        let seen = std::mem::take(&mut self.seen);
        self.caller.share().charge(seen.len());
        let Some(call) = refused_call(&seen, &self.engine, self.caller.role) else {
            return Poll::Ready(None);
        };
        let _ = refused.set(call);
        Poll::Ready(Some(Err(Error::new("the token's scope is too low"))))
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// As much of a request as tells which tool it calls.
#[derive(Deserialize)]
struct Call<'a> {
    id: RequestId,
    method: String,
    #[serde(borrow)]
    params: Params<'a>,
}

#[derive(Deserialize)]
struct Params<'a> {
    name: String,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

/// Of a batch, the call that needs the most, so that one more sign-in is enough.
fn refused_call(body: &[u8], engine: &Engine, role: Role) -> Option<RefusedCall> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let messages = match serde_json::from_slice::<Vec<&RawValue>>(body) {
        Ok(batch) => batch.into_iter().map(|message| message.get().as_bytes()).collect(),
        Err(_) => vec![body],
    };
    let calls = messages.into_iter().take(MAX_CALLS_SEEN).filter_map(|message| {
        let call = serde_json::from_slice::<Call>(message).ok().filter(|call| call.method == "tools/call")?;
        Some((engine.registry().tools.get(&call.params.name)?.role, call))
    });
    let (needs, call) = calls.filter(|(needs, _)| *needs > role).max_by_key(|(needs, _)| *needs)?;
    let arguments = call.params.arguments.and_then(|text| serde_json::from_str(text.get()).ok());
    let origin = Origin::new(&call.params.name, &arguments.unwrap_or_default());
    Some(RefusedCall { id: call.id, tool: call.params.name, needs, origin })
}

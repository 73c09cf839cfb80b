//! What every request must get past.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{
        HeaderMap, HeaderValue, Method, StatusCode,
        header::{AUTHORIZATION, CONTENT_TYPE, HOST, ORIGIN},
        uri::Authority,
    },
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{
    Refusal, Shared,
    answer_form::EVENTS,
    challenge::challenge,
    connections::{Activity, Connection},
    delivery::{Admitted, deliver},
    intake::check_unread,
};

/// A web page can point a name of its own at the hub's address; it cannot do that with an address.
pub(super) async fn check_host_and_origin(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let settings = &shared.settings;
    let headers = request.headers();
    let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host = host.filter(|host| {
        let name = host.host();
        let is_listed =
            |allowed: &str| allowed.eq_ignore_ascii_case(name) || allowed.eq_ignore_ascii_case(host.as_str());
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || is_listed("localhost")
            || settings.allowed_hosts.iter().any(|it| is_listed(it))
    });
    let host = host.ok_or_else(|| {
        Refusal::new(
            StatusCode::FORBIDDEN,
            "This Host is not allowed. Use the hub's address, or add the name to its allowed hosts.",
        )
    })?;
    let is_welcome = |origin: &str| {
        let is_own =
            origin.split_once("://").is_some_and(|(_, theirs)| theirs.eq_ignore_ascii_case(host.as_str()));
        is_own || settings.allowed_origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin))
    };
    if !headers.get_all(ORIGIN).iter().all(|origin| origin.to_str().is_ok_and(is_welcome)) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "This Origin is not allowed. Add it to the hub's allowed origins.",
        ));
    }
    Ok(next.run(request).await)
}

/// A header that is present but is no bearer token counts as a wrong token, not as none.
fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) =
        headers.get(AUTHORIZATION)?.to_str().ok().and_then(|it| it.split_once(' ')).unwrap_or_default();
    Some(if scheme.eq_ignore_ascii_case("bearer") { secret.trim() } else { "" })
}

pub(super) async fn authenticate(
    State(shared): State<Arc<Shared>>,
    mut request: Request,
    next: Next,
) -> Response {
    let secret = bearer(request.headers()).map(str::to_owned);
    let pass = match shared.gate.identify(secret.as_deref()).await {
        Ok(pass) => pass,
        Err(refusal) => return challenge(&shared, refusal, secret.is_some(), request.uri()),
    };
    let is_get = request.method() == Method::GET;
    let activity = if is_get { Activity::Listening } else { Activity::Asking };
    let connection = request.extensions_mut().remove::<Arc<Connection>>();
    let connection = connection.map(|connection| connection.use_for(&pass.grant.identity, activity));
    let Ok(place) = pass.grant.share.open.clone().try_acquire_owned() else {
        return Refusal::new(
            StatusCode::TOO_MANY_REQUESTS,
            "This token has too many requests open. Close some.",
        )
        .into_response();
    };
    let share = pass.grant.caller.share();
    // A message takes its turn once its body has come.
    if request.method() != Method::POST {
        share.turn_for_request().await;
    }
    request.extensions_mut().insert(pass.grant.caller.clone());
    request.extensions_mut().insert(pass.clone());
    // These are streams that only the client would ever end. /sse still has answers to deliver.
    let ends_with_listener = is_get && request.uri().path() != "/sse";
    let mut response = match check_unread(share) {
        Err(refusal) if is_get => refusal.into_response(),
        _ => next.run(request).await,
    };
    if response.headers().get(CONTENT_TYPE).is_some_and(|media_type| media_type == EVENTS) {
        // nginx would hold events back until its buffer is full.
        response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    }
    let admitted = Admitted { shared, pass, _place: place, _connection: connection };
    response.map(|body| deliver(body, admitted, ends_with_listener))
}

//! Telling a client that was refused how to get in.

use std::time::Duration;

use axum::{
    http::{
        HeaderValue, StatusCode, Uri,
        header::{RETRY_AFTER as RETRY_AFTER_HEADER, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};

use super::{Refusal, Shared};

/// When a token that could not be checked is worth showing again.
pub(super) const RETRY_AFTER: Duration = Duration::from_secs(5);

pub(super) fn challenge(shared: &Shared, refusal: Refusal, had_token: bool, _uri: &Uri) -> Response {
    let mut response = refusal.into_response();
    let mut fields = Vec::new();
    match response.status() {
        StatusCode::UNAUTHORIZED if had_token => fields.push(r#"error="invalid_token""#.to_owned()),
        StatusCode::UNAUTHORIZED => {}
        StatusCode::FORBIDDEN => fields.push(r#"error="insufficient_scope""#.to_owned()),
        // The token may be good, and a challenge would make its client throw it away.
        _ => {
            response.headers_mut().entry(RETRY_AFTER_HEADER).or_insert(RETRY_AFTER.as_secs().into());
            return response;
        }
    }
    #[cfg(feature = "oauth")]
    fields.extend(shared.gate.oauth.as_ref().map(|oauth| oauth.challenge(_uri, crate::Role::Operator)));
    shared.gate.record_stranger();
    with_challenge(response, &fields)
}

pub(super) fn with_challenge(mut response: Response, fields: &[String]) -> Response {
    let mut challenge = r#"Bearer realm="harmony-mcp""#.to_owned();
    for field in fields {
        challenge.push_str(", ");
        challenge.push_str(field);
    }
    if let Ok(value) = HeaderValue::try_from(challenge) {
        response.headers_mut().insert(WWW_AUTHENTICATE, value);
    }
    response
}

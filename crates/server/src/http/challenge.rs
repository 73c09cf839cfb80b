//! Telling a client that was refused how to get in.

use axum::{
    http::{HeaderValue, StatusCode, header::WWW_AUTHENTICATE},
    response::{IntoResponse, Response},
};

use super::{Refusal, Shared};

pub(super) fn challenge(
    shared: &Shared,
    refusal: Refusal,
    had_token: bool,
    _uri: &axum::http::Uri,
) -> Response {
    let mut fields = vec![r#"realm="harmony-mcp""#.to_owned()];
    match refusal.0 {
        StatusCode::UNAUTHORIZED if had_token => fields.push(r#"error="invalid_token""#.to_owned()),
        StatusCode::FORBIDDEN => fields.push(r#"error="insufficient_scope""#.to_owned()),
        _ => {}
    }
    #[cfg(feature = "oauth")]
    fields.extend(shared.gate.oauth.as_ref().map(|oauth| oauth.challenge()));
    shared.gate.record_stranger();
    let mut response = refusal.into_response();
    response.headers_mut().extend(
        HeaderValue::try_from(format!("Bearer {}", fields.join(", "))).map(|value| (WWW_AUTHENTICATE, value)),
    );
    response
}

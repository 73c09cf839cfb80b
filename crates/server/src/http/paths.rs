//! Finding the route in a path that may have a proxy's prefix before it and slashes after it.

use axum::http::{Request, Uri, header::HOST, uri::Authority};

use super::answer_form::asks_for_html;

/// Marks a request whose path had a prefix.
#[derive(Clone)]
struct Prefixed;

/// Whether nothing about a request suggests a proxy, behind which our root might be some other path.
pub(super) fn is_direct<B>(request: &Request<B>, own_port: u16) -> bool {
    let headers = request.headers();
    let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_forwarding = |name: &str| name.contains("forwarded") || ["via", "x-real-ip"].contains(&name);
    host.and_then(|host| host.port_u16()) == Some(own_port)
        && !headers.keys().any(|name| is_forwarding(name.as_str()))
        && request.extensions().get::<Prefixed>().is_none()
}

/// Gives the request the path that its route has at the root.
pub(super) fn normalize<B>(request: &mut Request<B>) {
    let uri = request.uri();
    let route = route_in(uri.path(), || asks_for_html(request.headers()));
    if route == uri.path() {
        return;
    }
    let target = match uri.query() {
        Some(query) => format!("{route}?{query}"),
        None => route.to_owned(),
    };
    if route != uri.path().trim_end_matches('/') {
        request.extensions_mut().insert(Prefixed);
    }
    if let Ok(uri) = Uri::try_from(target) {
        *request.uri_mut() = uri;
    }
}

fn route_in(path: &str, is_browser: impl FnOnce() -> bool) -> &str {
    let trimmed = path.trim_end_matches('/');
    // These end in the path of what they describe, and a client that probes them needs its 404.
    if let Some(start) = trimmed.find("/.well-known/") {
        return &trimmed[start..];
    }
    let (parent, last) = trimmed.rsplit_once('/').unwrap_or_default();
    if matches!(last, "mcp" | "sse" | "messages" | "healthz" | "metrics") {
        return &trimmed[parent.len()..];
    }
    if let Some(start) = trimmed.rfind("/page/") {
        return &trimmed[start..];
    }
    if path.ends_with('/') || is_browser() { "/" } else { path }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const ROUTES: &[&str] = &[
        "/mcp",
        "/sse",
        "/messages",
        "/healthz",
        "/metrics",
        "/page/events",
        "/page/main.mjs",
        "/page/questions/7/approve",
        "/.well-known/oauth-protected-resource/home/mcp",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_route_is_found_under_any_prefix(
            prefix in "(/(page|mcp|sse|[a-z家]{1,6})){0,3}",
            route in prop::sample::select(ROUTES),
            slashes in "/{0,2}",
        ) {
            let path = format!("{prefix}{route}{slashes}");
            prop_assert_eq!(route_in(&path, || true), route);
        }
    }
}

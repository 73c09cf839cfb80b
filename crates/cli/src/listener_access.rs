//! How the relay and `--url` reach a hub's listener.

use std::{env, path::Path};

use anyhow::{Context, Result};
use reqwest::{
    ClientBuilder,
    header::{AUTHORIZATION, HeaderMap, HeaderValue},
    redirect, retry,
};

const TOKEN_VARIABLE: &str = "HARMONY_MCP_TOKEN";

fn token() -> Option<String> {
    let token = env::var_os(TOKEN_VARIABLE)?.to_string_lossy().trim().to_owned();
    (!token.is_empty()).then_some(token)
}

/// It sends the token, if there is one.
pub fn client(ca_file: Option<&Path>) -> Result<ClientBuilder> {
    let mut headers = HeaderMap::new();
    if let Some(token) = token() {
        let mut bearer = HeaderValue::try_from(format!("Bearer {token}"))
            .with_context(|| format!("{TOKEN_VARIABLE} does not hold a token"))?;
        bearer.set_sensitive(true);
        headers.insert(AUTHORIZATION, bearer);
    }
    // With one fresh, direct connection for each request, a failure to connect proves that
    // nothing was sent. A pooled one that the hub has closed would leave that in doubt.
    Ok(harmony_tls::http_client(ca_file)?
        .pool_max_idle_per_host(0)
        .no_proxy()
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .default_headers(headers))
}

/// Words to follow "the hub".
pub fn what_401_means() -> String {
    let problem = if token().is_some() { "did not accept the token" } else { "needs a token" };
    format!("{problem} (HTTP 401). Make one with `harmony-mcp token create`, and set {TOKEN_VARIABLE} to it")
}

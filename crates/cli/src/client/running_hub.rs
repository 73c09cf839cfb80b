//! `--url`: a hub that runs already.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use harmony_agent::Route;
use reqwest::{StatusCode, Url, header::ACCEPT};
use serde_json::{Value, json};

use super::printable;
use crate::listener_access;

/// The way to the hub, once it has shown that it is there and takes the token.
pub async fn route(address: &str, ca_file: Option<&Path>, timeout: Duration) -> Result<Route> {
    let url = endpoint(address)?;
    let http = listener_access::client(ca_file)?.build()?;
    knock(&http, &url, timeout).await?;
    Ok(Route::Prepared { url, http })
}

/// People copy the address of the status page, of `/mcp` or of `/sse`.
fn endpoint(address: &str) -> Result<Url> {
    let url = Url::parse(address.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.context("--url must look like http://192.168.1.20:8765 or https://hub.example/mcp")?;
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "--url takes no user or password; put the token in HARMONY_MCP_TOKEN"
    );
    let path = url.path().trim_end_matches('/');
    let prefix = path.strip_suffix("/mcp").or(path.strip_suffix("/sse")).unwrap_or(path);
    url.set_path(&format!("{prefix}/mcp"));
    url.set_fragment(None);
    Ok(url)
}

/// The MCP client would report each of these failures as a handshake that went wrong.
async fn knock(http: &reqwest::Client, url: &Url, timeout: Duration) -> Result<()> {
    let place = format!("{}{}", url.origin().ascii_serialization(), url.path());
    // An empty batch runs nothing and opens no session. A hub answers it with a JSON-RPC error.
    let request = http.post(url.clone()).header(ACCEPT, "application/json").json(&json!([])).timeout(timeout);
    let response = request.send().await.map_err(|error| {
        let cause = harmony_tls::root_cause(&error.without_url());
        anyhow!("the hub at {place} cannot be reached: {cause}. Check --url, and that it runs with --http")
    })?;
    let status = response.status();
    ensure!(status != StatusCode::UNAUTHORIZED, "the hub at {place} {}", listener_access::what_401_means());
    let body: Value = response.json().await.unwrap_or_default();
    ensure!(body["jsonrpc"] == "2.0", "what answers at {place} is no hub (HTTP {status}). Check --url");
    if !status.is_success() && status != StatusCode::BAD_REQUEST {
        let words = printable(body["error"]["message"].as_str().unwrap_or_default());
        bail!("the hub at {place} answers HTTP {status}: {words}");
    }
    Ok(())
}

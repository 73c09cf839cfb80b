//! `harmony-mcp serve`.

use std::path::PathBuf;

use anyhow::{Error, Result};
use futures::FutureExt;
use harmony_server::HttpSettings;

use crate::{hub, signals::Signals, xiaozhi};

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("remote").args(["http", "xiaozhi"]).multiple(true))]
pub struct Options {
    #[command(flatten)]
    hub: hub::Options,
    /// Tool calls a minute for each token, and for xiaozhi; 0 is no limit [default: 60]
    #[arg(long, value_name = "N", requires = "remote")]
    rate_limit: Option<u32>,
    #[command(flatten)]
    http: HttpOptions,
    #[command(flatten)]
    xiaozhi: XiaozhiOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "HTTP")]
#[group(requires = "http")]
struct HttpOptions {
    /// Serve /mcp, and the older /sse, in place of stdio. HOST:PORT, or a port alone for loopback
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// A name that the hub is reached by; addresses and localhost are always allowed
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// A web page that may call the hub, such as https://app.example
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// Serve HTTPS with this PEM certificate chain, which is read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Also accept JWTs from this identity provider
    #[arg(long, value_name = "URL", requires = "oauth_audience")]
    oauth_issuer: Option<String>,
    /// What a JWT must name as its audience: the hub's public /mcp URL, or a client id
    #[arg(long, value_name = "URL|ID", requires = "oauth_issuer")]
    oauth_audience: Option<String>,
    /// Where the provider's keys are [default: what its metadata says]
    #[arg(long, value_name = "URL", requires = "oauth_issuer")]
    oauth_jwks_url: Option<String>,
    /// The hub's public /mcp URL, where the audience is a client id
    #[arg(long, value_name = "URL", requires = "oauth_issuer")]
    oauth_resource: Option<String>,
    /// What a client must put before a scope when it asks the provider, such as api://ID/
    #[arg(long, value_name = "TEXT", requires = "oauth_issuer")]
    oauth_scope_prefix: Option<String>,
    /// Also trust the provider's private authority, or self-signed certificate, in this PEM file
    #[arg(long, value_name = "FILE", requires = "oauth_issuer")]
    oauth_ca_file: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "xiaozhi")]
struct XiaozhiOptions {
    /// Also serve xiaozhi's voice boxes, by dialling their MCP endpoint. The address is a secret
    // Plain text, since clap would quote a value that its parser refused.
    #[arg(long, value_name = "URL", env = "HARMONY_MCP_XIAOZHI", hide_env_values = true)]
    xiaozhi: Option<String>,
    /// Also trust the endpoint's private authority, or self-signed certificate, in this PEM file
    #[arg(long, value_name = "FILE", requires = "xiaozhi")]
    xiaozhi_ca_file: Option<PathBuf>,
}

impl XiaozhiOptions {
    fn endpoint(self, rate_limit: Option<u32>) -> Result<Option<xiaozhi::Endpoint>> {
        let Some(url) = self.xiaozhi else { return Ok(None) };
        // A service's file often has the variable, left blank.
        if url.is_empty() {
            tracing::warn!("the xiaozhi address is empty, so nothing is dialled");
            return Ok(None);
        }
        xiaozhi::endpoint(url.into(), self.xiaozhi_ca_file, rate_limit).map(Some)
    }
}

impl HttpOptions {
    fn settings(self, rate_limit: Option<u32>) -> Option<HttpSettings> {
        let mut settings = HttpSettings::default();
        settings.address = self.http?;
        settings.rate_limit = rate_limit.unwrap_or(settings.rate_limit);
        settings.allowed_hosts = self.allow_host;
        settings.allowed_origins = self.allow_origin;
        settings.tls_cert = self.tls_cert;
        settings.tls_key = self.tls_key;
        settings.oauth_issuer = self.oauth_issuer;
        settings.oauth_audience = self.oauth_audience;
        settings.oauth_jwks_url = self.oauth_jwks_url;
        settings.oauth_resource = self.oauth_resource;
        settings.oauth_scope_prefix = self.oauth_scope_prefix;
        settings.oauth_ca_file = self.oauth_ca_file;
        Some(settings)
    }
}

pub async fn run(options: Options) -> Result<()> {
    let signals = Signals::catch_for_hub()?;
    let stop = signals.next().map(drop);
    let endpoint = options.xiaozhi.endpoint(options.rate_limit)?;
    let has_data_dir = options.hub.data_dir.is_some();
    let engine = options.hub.start_following().await?;
    tokio::spawn(crate::leftovers::warn(engine.clone()));
    let mut listener = None;
    if let Some(mut settings) = options.http.settings(options.rate_limit) {
        settings.can_make_tokens = has_data_dir;
        #[cfg(unix)]
        allow_many_connections();
        listener = Some(engine.listen(settings).await.map_err(Error::msg)?);
    }
    let dialler = endpoint.map(|endpoint| xiaozhi::dial(&engine, endpoint));
    if let Some(listener) = listener {
        stop.await;
        engine.close().await;
        listener.stop().await;
    } else if dialler.is_some() {
        harmony_server::serve_stdio_if_used(&engine, stop).await;
    } else {
        harmony_server::serve_stdio(&engine, stop).await;
    }
    engine.close().await;
    if let Some(dialler) = dialler {
        dialler.stop().await;
    }
    Ok(())
}

/// The usual soft limit of 1,024 open files is less than one token's share of connections.
#[cfg(unix)]
fn allow_many_connections() {
    use rustix::process::{Resource, getrlimit, setrlimit};
    const ENOUGH: u64 = 8192;
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < ENOUGH) {
        limit.current = Some(limit.maximum.unwrap_or(ENOUGH).min(ENOUGH));
        // The listener keeps within whatever the limit then is.
        let _ = setrlimit(Resource::Nofile, limit);
    }
}

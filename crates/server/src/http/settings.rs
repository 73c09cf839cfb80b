//! What a listener can be told.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct HttpSettings {
    /// `HOST:PORT`, or a port alone for loopback.
    pub address: String,
    /// Names that the hub is reached by. Addresses and `localhost` are always allowed.
    pub allowed_hosts: Vec<String>,
    /// Web pages that may call it, such as `https://app.example`, beside its own.
    pub allowed_origins: Vec<String>,
    /// Tool calls a minute for each token; 0 is no limit.
    pub rate_limit: u32,
    /// With `tls_key`: PEM files that make it HTTPS.
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    /// With `oauth_audience`: the identity provider whose JWTs are accepted.
    pub oauth_issuer: Option<String>,
    /// This hub's public `/mcp` URL, which a JWT must name.
    pub oauth_audience: Option<String>,
    /// Default: what the issuer's metadata says.
    pub oauth_jwks_url: Option<String>,
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self {
            address: "8765".to_owned(),
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            rate_limit: 60,
            tls_cert: None,
            tls_key: None,
            oauth_issuer: None,
            oauth_audience: None,
            oauth_jwks_url: None,
        }
    }
}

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
    /// With `tls_key`: PEM files that make it HTTPS. They are read again when they change.
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    /// With `oauth_audience`: the identity provider whose JWTs are accepted.
    pub oauth_issuer: Option<String>,
    /// What a JWT must name: this hub's public `/mcp` URL, or the client id that the provider writes.
    pub oauth_audience: Option<String>,
    /// Default: what the issuer's metadata says.
    pub oauth_jwks_url: Option<String>,
    /// This hub's public `/mcp` URL, where the audience is something else.
    pub oauth_resource: Option<String>,
    /// What a client must put before a scope when it asks the provider, such as `api://ID/`.
    pub oauth_scope_prefix: Option<String>,
    /// A PEM file with the provider's private authority, or its self-signed certificate.
    pub oauth_ca_file: Option<PathBuf>,
    /// False for a command that has no data folder. A listener that would need a token then does not start.
    #[serde(skip)]
    pub can_make_tokens: bool,
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self {
            address: "8765".to_owned(),
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            rate_limit: crate::rate_limit::USUAL_CALLS_A_MINUTE,
            tls_cert: None,
            tls_key: None,
            oauth_issuer: None,
            oauth_audience: None,
            oauth_jwks_url: None,
            oauth_resource: None,
            oauth_scope_prefix: None,
            oauth_ca_file: None,
            can_make_tokens: true,
        }
    }
}

impl HttpSettings {
    pub(super) fn names_oauth(&self) -> bool {
        let texts = [
            &self.oauth_issuer,
            &self.oauth_audience,
            &self.oauth_jwks_url,
            &self.oauth_resource,
            &self.oauth_scope_prefix,
        ];
        texts.iter().any(|text| text.is_some()) || self.oauth_ca_file.is_some()
    }
}

//! Asking the identity provider for its keys.

use std::time::Duration;

use reqwest::{StatusCode, Url, redirect};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{SetupError, key_set::KeySet};
use crate::http::HttpSettings;

/// For the metadata and the keys together.
const FETCH_PATIENCE: Duration = Duration::from_secs(10);
const MAX_DOCUMENT_BYTES: usize = 256 << 10;

pub(super) struct Provider {
    issuer: String,
    issuer_url: Url,
    jwks_url: Option<Url>,
    client: reqwest::Client,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum UntrustedUrl {
    #[error("{0:?} is not a URL such as https://id.example")]
    NotUrl(String),
    #[error("{0} must start with https://")]
    Plain(String),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum FetchError {
    #[error("the provider has not answered in time")]
    Silent,
    #[error("{place} cannot be reached: {cause}")]
    Unreachable { place: String, cause: String },
    #[error("{place} answers HTTP {status}")]
    Status { place: String, status: StatusCode },
    #[error("{place} answers with more than {MAX_DOCUMENT_BYTES} bytes")]
    TooLarge { place: String },
    #[error("{place} does not answer with the JSON expected: {cause:.200}")]
    Unreadable { place: String, cause: String },
    #[error("no metadata was found for the issuer, which may be mistyped: {0}, and {1}")]
    NoMetadata(Box<Self>, Box<Self>),
    #[error("the provider calls itself {theirs:?}, and the hub's issuer is {ours:?}; they must be the same")]
    OtherIssuer { theirs: String, ours: String },
    #[error("its metadata's jwks_uri cannot be used: {0}")]
    JwksUri(UntrustedUrl),
    #[error(
        "it publishes no RSA, P-256, P-384 or Ed25519 signing key, and the hub can use no other, such as P-521"
    )]
    NoUsableKey,
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    jwks_uri: String,
}

#[derive(Deserialize)]
struct Published {
    keys: Vec<Value>,
}

/// Keys that came over plain HTTP could be anyone's.
fn trusted_url(text: &str) -> Result<Url, UntrustedUrl> {
    let url = Url::parse(text).map_err(|_| UntrustedUrl::NotUrl(text.to_owned()))?;
    let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_local => Ok(url),
        "http" => Err(UntrustedUrl::Plain(place_of(&url))),
        _ => Err(UntrustedUrl::NotUrl(text.to_owned())),
    }
}

/// Without the password or the query, where a secret may be.
fn place_of(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

impl Provider {
    pub fn new(issuer: &str, settings: &HttpSettings) -> Result<Self, SetupError> {
        let client = harmony_tls::http_client(settings.oauth_ca_file.as_deref())?;
        Ok(Self {
            issuer: issuer.to_owned(),
            issuer_url: trusted_url(issuer)?,
            jwks_url: settings.oauth_jwks_url.as_deref().map(trusted_url).transpose()?,
            client: client.redirect(redirect::Policy::none()).build()?,
        })
    }

    pub async fn fetch_keys(&self) -> Result<KeySet, FetchError> {
        let fetching = async {
            let url = match &self.jwks_url {
                Some(url) => url.clone(),
                None => self.discover().await?,
            };
            let published: Published = self.fetch(url).await?;
            Ok(KeySet::new(&published.keys))
        };
        tokio::time::timeout(FETCH_PATIENCE, fetching).await.unwrap_or(Err(FetchError::Silent))
    }

    /// Tries OpenID Connect's place for the provider's metadata, then RFC 8414's.
    async fn discover(&self) -> Result<Url, FetchError> {
        let path = self.issuer_url.path().trim_end_matches('/');
        let metadata = match self.fetch_metadata(&format!("{path}/.well-known/openid-configuration")).await {
            Ok(metadata) => metadata,
            Err(cause @ FetchError::Unreachable { .. }) => return Err(cause),
            Err(first) => self
                .fetch_metadata(&format!("/.well-known/oauth-authorization-server{path}"))
                .await
                .map_err(|second| match first {
                    FetchError::Status { status, .. } if status.is_server_error() => first,
                    _ => FetchError::NoMetadata(first.into(), second.into()),
                })?,
        };
        if metadata.issuer != self.issuer {
            return Err(FetchError::OtherIssuer { theirs: metadata.issuer, ours: self.issuer.clone() });
        }
        trusted_url(&metadata.jwks_uri).map_err(FetchError::JwksUri)
    }

    async fn fetch_metadata(&self, path: &str) -> Result<Metadata, FetchError> {
        let mut url = self.issuer_url.clone();
        url.set_path(path);
        self.fetch(url).await
    }

    async fn fetch<T: DeserializeOwned>(&self, url: Url) -> Result<T, FetchError> {
        let place = place_of(&url);
        let unreachable = |error: reqwest::Error| FetchError::Unreachable {
            place: place.clone(),
            cause: harmony_tls::root_cause(&error.without_url()),
        };
        let mut response = self.client.get(url).send().await.map_err(unreachable)?;
        if !response.status().is_success() {
            return Err(FetchError::Status { place, status: response.status() });
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_DOCUMENT_BYTES {
                return Err(FetchError::TooLarge { place });
            }
        }
        serde_json::from_slice(&body)
            .map_err(|error| FetchError::Unreadable { place, cause: error.to_string() })
    }
}

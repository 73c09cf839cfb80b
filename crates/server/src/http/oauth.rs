//! An OAuth resource server: it checks an identity provider's JWTs, and issues none.

use std::{sync::Arc, time::Duration};

use axum::{extract::State, http::StatusCode, response::Response};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation, errors::ErrorKind, jwk::Jwk};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{sync::Mutex, time::Instant};

use super::{HttpSettings, Refusal, Shared, json_response};
use crate::Role;

pub(super) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
const ROLES: [Role; 3] = [Role::Viewer, Role::Operator, Role::Owner];
const KEYS_LAST: Duration = Duration::from_secs(3600);
/// Made-up key ids must not turn the hub into a load on the provider.
const LEAST_BETWEEN_FETCHES: Duration = Duration::from_secs(10);
const FETCH_PATIENCE: Duration = Duration::from_secs(5);
const LEEWAY_SECONDS: u64 = 5;

pub(super) struct Verifier {
    issuer: String,
    audience: String,
    metadata_url: Url,
    jwks_url: Option<Url>,
    client: reqwest::Client,
    keys: parking_lot::Mutex<(Vec<Jwk>, Option<Instant>)>,
    /// Held during a fetch. It says when the last one began.
    fetching: Mutex<Option<Instant>>,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    exp: f64,
    /// Providers write scopes as one string or as a list, under either name.
    #[serde(default)]
    scope: Value,
    #[serde(default)]
    scp: Value,
}

fn scope_of(role: Role) -> String {
    format!("harmony:{role}")
}

/// Keys that came over plain HTTP could be anyone's.
fn trusted_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("{text:?} is not a URL: {error}"))?;
    let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    if url.scheme() == "https" || is_local {
        Ok(url)
    } else {
        Err(format!("{text} must start with https://"))
    }
}

fn well_known(url: &Url, path: &str) -> Url {
    let mut inserted = url.clone();
    inserted.set_path(&format!("{path}{}", url.path().trim_end_matches('/')));
    inserted
}

impl Verifier {
    pub fn new(settings: &HttpSettings) -> Result<Self, String> {
        let both = settings.oauth_issuer.clone().zip(settings.oauth_audience.clone());
        let (issuer, audience) = both.ok_or("OAuth needs both an issuer and an audience")?;
        trusted_url(&issuer)?;
        let resource =
            Url::parse(&audience).map_err(|error| format!("the audience must be the hub's URL: {error}"))?;
        let client = harmony_tls::http_client(None)
            .map_err(|error| error.to_string())?
            .timeout(FETCH_PATIENCE)
            .redirect(reqwest::redirect::Policy::none());
        Ok(Self {
            issuer,
            audience,
            metadata_url: well_known(&resource, METADATA_PATH),
            jwks_url: settings.oauth_jwks_url.as_deref().map(trusted_url).transpose()?,
            client: client.build().map_err(|error| error.to_string())?,
            keys: parking_lot::Mutex::default(),
            fetching: Mutex::default(),
        })
    }

    /// The fields that tell a refused client where to sign in.
    pub fn challenge(&self) -> String {
        format!(r#"resource_metadata="{}", scope="{}""#, self.metadata_url, scope_of(Role::Operator))
    }

    /// The subject, the highest role among its scopes, and how long the token still lasts.
    pub async fn verify(&self, token: &str) -> Result<(String, Role, Duration), Refusal> {
        let invalid =
            |why: &str| Refusal::new(StatusCode::UNAUTHORIZED, format!("The token is not valid: {why}."));
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| invalid("it is neither one of the hub's nor a signed JWT"))?;
        let key = self
            .key(header.kid.as_deref())
            .await
            .ok_or_else(|| invalid("the hub has no key of the provider's for it"))?;
        let mut validation = Validation::new_for_family(key.family());
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.set_issuer(&[&self.issuer]);
        validation.set_audience(&[&self.audience]);
        validation.validate_nbf = true;
        validation.leeway = LEEWAY_SECONDS;
        // The library panics on a clock that it cannot subtract from.
        if std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() <= LEEWAY_SECONDS {
            return Err(invalid("the hub's clock has not been set"));
        }
        let checked =
            jsonwebtoken::decode::<Claims>(token, &key, &validation).map_err(|error| match error.kind() {
                ErrorKind::ExpiredSignature | ErrorKind::ImmatureSignature => {
                    invalid("by the hub's clock it is not current")
                }
                ErrorKind::InvalidIssuer => invalid("its issuer is another"),
                ErrorKind::InvalidAudience => invalid("it is meant for another audience"),
                _ => invalid("its signature or its claims are wrong"),
            });
        let Claims { sub, exp, scope, scp } = checked?.claims;
        let lists = [&scope, &scp]
            .into_iter()
            .flat_map(|claim| claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice));
        let scopes: Vec<&str> = lists.filter_map(Value::as_str).flat_map(str::split_whitespace).collect();
        let role = ROLES.into_iter().rfind(|role| scopes.contains(&scope_of(*role).as_str()));
        let role = role.ok_or_else(|| {
            Refusal::new(
                StatusCode::FORBIDDEN,
                format!("The token needs one of the scopes {}.", ROLES.map(scope_of).join(", ")),
            )
        })?;
        Ok((
            sub,
            role,
            Duration::from_secs(
                (exp as u64).saturating_sub(jsonwebtoken::get_current_timestamp()) + LEEWAY_SECONDS,
            ),
        ))
    }

    fn known_key(&self, id: Option<&str>) -> (Option<DecodingKey>, bool) {
        let (keys, fetched_at) = &*self.keys.lock();
        let named = keys.iter().filter(|key| id.is_none() || key.common.key_id.as_deref() == id);
        // A shared secret in a public key set would let anyone sign.
        let key = named
            .filter_map(|key| DecodingKey::from_jwk(key).ok())
            .find(|key| key.family() != AlgorithmFamily::Hmac);
        (key, fetched_at.is_some_and(|at| at.elapsed() < KEYS_LAST))
    }

    /// While the provider cannot be reached, the keys that it last gave stay in use.
    async fn key(&self, id: Option<&str>) -> Option<DecodingKey> {
        if let (Some(key), true) = self.known_key(id) {
            return Some(key);
        }
        let mut tried_at = self.fetching.lock().await;
        if tried_at.is_none_or(|at| at.elapsed() >= LEAST_BETWEEN_FETCHES) {
            *tried_at = Some(Instant::now());
            match self.fetch_keys().await {
                Ok(keys) => *self.keys.lock() = (keys, Some(Instant::now())),
                Err(cause) => tracing::warn!("the identity provider's keys cannot be fetched: {cause}"),
            }
        }
        self.known_key(id).0
    }

    async fn fetch(&self, url: Url) -> Result<Value, String> {
        async { self.client.get(url).send().await?.error_for_status()?.json().await }
            .await
            .map_err(|error: reqwest::Error| error.to_string())
    }

    async fn fetch_keys(&self) -> Result<Vec<Jwk>, String> {
        let url = match &self.jwks_url {
            Some(url) => url.clone(),
            None => self.discover().await?,
        };
        let set = self.fetch(url).await?;
        let keys =
            set["keys"].as_array().ok_or("the key set has no keys")?.iter().filter(|key| key["use"] != "enc");
        Ok(keys.filter_map(|key| Jwk::deserialize(key).ok()).collect())
    }

    /// Tries OpenID Connect's place for the provider's metadata, then RFC 8414's.
    async fn discover(&self) -> Result<Url, String> {
        let openid =
            trusted_url(&format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/')))?;
        let metadata = match self.fetch(openid).await {
            Ok(metadata) => metadata,
            Err(_) => {
                self.fetch(well_known(&trusted_url(&self.issuer)?, "/.well-known/oauth-authorization-server"))
                    .await?
            }
        };
        trusted_url(
            metadata["jwks_uri"]
                .as_str()
                .filter(|_| metadata["issuer"] == self.issuer)
                .ok_or("its metadata names another issuer, or no jwks_uri")?,
        )
    }
}

/// RFC 9728's description of this resource.
pub(super) async fn metadata(State(shared): State<Arc<Shared>>) -> Result<Response, StatusCode> {
    let oauth = shared.gate.oauth.as_ref().ok_or(StatusCode::NOT_FOUND)?;
    let metadata = json!({
        "resource": oauth.audience,
        "authorization_servers": [oauth.issuer],
        "scopes_supported": ROLES.map(scope_of),
        "bearer_methods_supported": ["header"],
    });
    Ok(json_response(StatusCode::OK, metadata.to_string()))
}

pub(super) fn routes() -> axum::Router<Arc<Shared>> {
    let metadata = || axum::routing::get(metadata);
    axum::Router::new()
        .route(METADATA_PATH, metadata())
        .route(&format!("{METADATA_PATH}/{{*path}}"), metadata())
}

/// Wraps the routes that need a token. It runs once the caller is known.
pub(super) fn check_scopes(router: axum::Router<Arc<Shared>>, _: &Arc<Shared>) -> axum::Router<Arc<Shared>> {
    router
}

//! An OAuth resource server: it checks an identity provider's JWTs, and issues none.

mod jwt;
mod key_set;
mod keys;
mod provider;
mod resource;
mod scopes;
mod step_up;

use std::time::{Duration, UNIX_EPOCH};

use axum::http::{StatusCode, Uri};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

use self::{
    jwt::{Expected, Invalid, Jwt},
    keys::Keys,
    provider::Provider,
    resource::Resource,
    scopes::Scopes,
};
pub(super) use self::{resource::routes, step_up::check_scopes};
use super::{HttpSettings, Refusal};
use crate::Role;

pub(super) struct Verifier {
    expected: Expected,
    resource: Resource,
    scopes: Scopes,
    keys: Keys,
    /// A stranger must not be able to fill the log.
    warnings: DefaultDirectRateLimiter,
}

#[derive(Debug, thiserror::Error)]
enum SetupError {
    #[error("OAuth needs both an issuer and an audience")]
    Incomplete,
    #[error("the OAuth resource {0:?} is not the hub's URL, such as https://hub.example/mcp")]
    Resource(String),
    #[error("the OAuth scope prefix {0:?} may hold only visible ASCII, without quotes or backslashes")]
    ScopePrefix(String),
    #[error(transparent)]
    Url(#[from] provider::UntrustedUrl),
    #[error(transparent)]
    CaFile(#[from] harmony_tls::TlsError),
    #[error(transparent)]
    Client(#[from] reqwest::Error),
}

impl Verifier {
    /// Starts to fetch the provider's keys, so that a mistake in the settings is in the log at once.
    pub fn new(settings: &HttpSettings) -> Result<Self, String> {
        Self::start(settings).map_err(|error| error.to_string())
    }

    fn start(settings: &HttpSettings) -> Result<Self, SetupError> {
        let issuer = settings.oauth_issuer.as_ref().ok_or(SetupError::Incomplete)?;
        let audience = settings.oauth_audience.as_ref().filter(|audience| !audience.trim().is_empty());
        let audience = audience.ok_or(SetupError::Incomplete)?;
        let resource = Resource::new(audience, settings.oauth_resource.as_deref())?;
        let mut audiences = vec![audience.clone()];
        audiences.extend(resource.urls());
        Ok(Self {
            expected: Expected { issuer: issuer.clone(), audiences },
            resource,
            scopes: Scopes::new(settings.oauth_scope_prefix.as_deref().unwrap_or_default())?,
            keys: Keys::start(Provider::new(issuer, settings)?),
            warnings: RateLimiter::direct(Quota::per_minute(std::num::NonZeroU32::MIN)),
        })
    }

    /// The fields that tell a client that was refused at `uri` where to sign in, and what to ask for.
    pub fn challenge(&self, uri: &Uri, role: Role) -> String {
        let scope = self.scopes.of(role);
        match self.resource.metadata_url(uri.path()) {
            Some(url) => format!(r#"resource_metadata="{url}", scope="{scope}""#),
            None => format!(r#"scope="{scope}""#),
        }
    }

    /// The subject, the highest role among its scopes, and how long the token still lasts.
    pub async fn verify(&self, token: &str) -> Result<(String, Role, Duration), Refusal> {
        // The claims come first: a token that they rule out costs no signature and no fetch.
        let jwt = Jwt::read(token).map_err(|why| self.refuse(why))?;
        jwt.check(&self.expected, now()).map_err(|why| self.refuse(why))?;
        let is_signed = self.keys.have_signed(&jwt.signature).await.map_err(|cause| {
            let message =
                format!("The token cannot be checked without the identity provider's keys: {cause}.");
            Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message)
        })?;
        if !is_signed {
            return Err(self.refuse(Invalid::Signature));
        }
        let lasts = jwt.lasts(now()).map_err(|why| self.refuse(why))?;
        let role = self.scopes.highest_role(jwt.scopes()).ok_or_else(|| {
            let message = format!("The token needs one of the scopes {}.", self.scopes.all().join(", "));
            Refusal::new(StatusCode::FORBIDDEN, message)
        })?;
        Ok((jwt.subject().to_owned(), role, lasts))
    }

    fn refuse(&self, why: Invalid) -> Refusal {
        // Few clients show the body of a 401, and it is the hub's owner who can mend these.
        if why.may_be_in_the_settings() && self.warnings.check().is_ok() {
            tracing::warn!("a JWT was refused: {why}");
        }
        Refusal::new(StatusCode::UNAUTHORIZED, format!("The token is not valid: {why}."))
    }
}

/// Seconds since 1970.
fn now() -> f64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

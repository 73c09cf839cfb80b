//! Turning a request's credentials into a caller, and taking that back.

use std::{collections::HashMap, num::NonZeroU32, sync::Arc, time::Duration};

use axum::http::StatusCode;
use harmony_home::Code;
use harmony_hub::{
    audit::{Ending, Origin},
    sha256_hex,
};
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{HttpSettings, Refusal, listener_share::ListenerShare};
use crate::{Caller, Engine, Role, Scope, rate_limit};

const RECORD_STRANGERS_EVERY: Duration = Duration::from_secs(60);
const SWEEP_EVERY: Duration = Duration::from_millis(500);
/// Longer than a rate limit takes to fill up again, so that being forgotten gains a caller nothing.
const FORGET_AFTER: Duration = Duration::from_secs(300);
const HOW_TO_MAKE_A_TOKEN: &str = "`harmony-mcp token create NAME --role operator --data-dir DIR`";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    /// Allowed only on loopback, while there is no token and every device is virtual.
    Anonymous,
    /// By its hash.
    Token(String),
    #[cfg(feature = "oauth")]
    Subject(String, Role),
}

/// What all the requests of one identity share.
pub(super) struct Grant {
    pub identity: Identity,
    pub caller: Arc<Caller>,
    pub share: ListenerShare,
    pub revoked: CancellationToken,
}

struct KeptGrant {
    grant: Arc<Grant>,
    last_used: Instant,
}

impl KeptGrant {
    /// A session or a call holds the caller, whose share must stay the only one.
    fn is_in_use(&self) -> bool {
        !self.grant.share.is_idle()
            || Arc::strong_count(&self.grant) > 1
            || Arc::strong_count(&self.grant.caller) > 1
    }
}

/// One request's right to be answered.
#[derive(Clone)]
pub(super) struct Pass {
    pub grant: Arc<Grant>,
    pub expires: Option<Instant>,
}

pub(super) struct Gate {
    engine: Engine,
    may_be_open: bool,
    rate_limit: Option<NonZeroU32>,
    grants: Mutex<HashMap<Identity, KeptGrant>>,
    last_stranger: Mutex<Option<Instant>>,
    #[cfg(feature = "oauth")]
    pub oauth: Option<super::oauth::Verifier>,
}

impl Gate {
    pub fn new(engine: &Engine, settings: &HttpSettings, is_loopback: bool) -> Result<Self, String> {
        let wants_oauth = settings.names_oauth();
        if wants_oauth && cfg!(not(feature = "oauth")) {
            return Err("OAuth needs a build with the feature oauth".to_owned());
        }
        let gate = Self {
            engine: engine.clone(),
            may_be_open: is_loopback && !wants_oauth,
            rate_limit: NonZeroU32::new(settings.rate_limit),
            grants: Mutex::default(),
            last_stranger: Mutex::default(),
            #[cfg(feature = "oauth")]
            oauth: wants_oauth.then(|| super::oauth::Verifier::new(settings)).transpose()?,
        };
        if !engine.tokens().is_readable() {
            // Gives the cause, unless the file has been mended since.
            engine.tokens().list()?;
        }
        if engine.tokens().is_empty() && !wants_oauth && !gate.admits(&Identity::Anonymous) {
            if !settings.can_make_tokens {
                let reason =
                    if is_loopback { "the home has real devices" } else { "it listens beyond loopback" };
                return Err(format!(
                    "this hub needs a token, since {reason}, and tokens live in a data folder. \
                     Add --data-dir DIR, and make one with {HOW_TO_MAKE_A_TOKEN}"
                ));
            }
            tracing::warn!(
                "no token exists, so every request will be refused until one is created, \
                 as with {HOW_TO_MAKE_A_TOKEN}"
            );
        }
        Ok(gate)
    }

    /// Whether the identity is good, by the last look at the tokens. If the tokens cannot be read, none is.
    pub fn admits(&self, identity: &Identity) -> bool {
        let tokens = self.engine.tokens();
        match identity {
            Identity::Anonymous => self.may_be_open && tokens.is_empty() && self.engine.is_all_virtual(),
            Identity::Token(hash) => tokens.holds(hash),
            #[cfg(feature = "oauth")]
            Identity::Subject(..) => true,
        }
    }

    pub async fn identify(&self, bearer: Option<&str>) -> Result<Pass, Refusal> {
        let unauthorized = |message: &str| Refusal::new(StatusCode::UNAUTHORIZED, message);
        let unreadable = |message: &str| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message);
        let tokens = self.engine.tokens();
        let Some(secret) = bearer else {
            if self.may_be_open {
                tokens.refresh().await;
            }
            let grant = self
                .admits(&Identity::Anonymous)
                .then(|| self.grant(Identity::Anonymous, Caller::ANONYMOUS, Role::Owner, Scope::default()));
            let needed = "A token is needed. Make one in the hub's --data-dir with `harmony-mcp token create`, and send it as Authorization: Bearer TOKEN.";
            return grant.map(|grant| Pass { grant, expires: None }).ok_or_else(|| unauthorized(needed));
        };
        let hash = sha256_hex(secret);
        let is_up_to_date = tokens.refresh_for(secret).await;
        let token = tokens.find(&hash).map_err(|cause| {
            tracing::error!("no token can be checked: {cause}");
            unreadable("The hub cannot read its tokens; its log says why.")
        })?;
        if let Some(token) = token {
            return Ok(Pass {
                grant: self.grant(Identity::Token(hash), &token.name, token.role, token.scope),
                expires: None,
            });
        }
        #[cfg(feature = "oauth")]
        if let Some(oauth) = &self.oauth {
            let (subject, role, lasts) = oauth.verify(secret).await?;
            let grant = self.grant(
                Identity::Subject(subject.clone(), role),
                &format!("oauth:{subject}"),
                role,
                Scope::default(),
            );
            return Ok(Pass { grant, expires: Instant::now().checked_add(lasts) });
        }
        if !is_up_to_date {
            return Err(unreadable(
                "The hub's disk is not answering, so this token cannot be checked. Try again.",
            ));
        }
        Err(unauthorized("The token is not valid, or has been revoked."))
    }

    fn grant(&self, identity: Identity, name: &str, role: Role, scope: Scope) -> Arc<Grant> {
        let mut grants = self.grants.lock();
        let kept = grants.entry(identity.clone()).or_insert_with(|| {
            let mut caller = Caller::new(name.to_owned(), role, scope).paced();
            if let Identity::Token(hash) = &identity {
                caller = caller.with_token(hash.clone());
            }
            if let Some(per_minute) = self.rate_limit.filter(|_| identity != Identity::Anonymous) {
                caller = rate_limit::limited(caller, per_minute);
            }
            let grant = Arc::new(Grant {
                identity,
                caller: Arc::new(caller),
                share: ListenerShare::new(),
                revoked: CancellationToken::new(),
            });
            KeptGrant { grant, last_used: Instant::now() }
        });
        kept.last_used = Instant::now();
        kept.grant.clone()
    }

    pub fn count_sessions(&self) -> usize {
        self.grants.lock().values().map(|kept| kept.grant.share.sessions.count()).sum()
    }

    /// Notes a request without a valid token, but seldom, so that a stranger cannot push the real
    /// history out of the audit.
    pub fn record_stranger(&self) {
        let mut last = self.last_stranger.lock();
        if last.is_none_or(|at| at.elapsed() >= RECORD_STRANGERS_EVERY) {
            *last = Some(Instant::now());
            let origin = Origin::new("", &Default::default());
            let ending = Ending::new("refused", serde_json::json!(Code::Forbidden), None);
            let stranger = Caller::new("(no valid token)".to_owned(), Role::Viewer, Scope::default());
            self.engine.service().audit().record(&stranger, &origin, &ending, Duration::ZERO);
        }
    }

    /// Closes the quiet streams of identities that are no longer good, and forgets those and the long idle.
    pub async fn keep_sweeping(&self) {
        loop {
            tokio::time::sleep(SWEEP_EVERY).await;
            let has_open_requests = self.grants.lock().values().any(|kept| !kept.grant.share.is_idle());
            if has_open_requests {
                self.engine.tokens().refresh().await;
            }
            self.sweep();
        }
    }

    fn sweep(&self) {
        let now = Instant::now();
        self.grants.lock().retain(|identity, kept| {
            if !self.admits(identity) {
                kept.grant.revoked.cancel();
                kept.grant.caller.withdraw_questions();
                return false;
            }
            if kept.is_in_use() {
                kept.last_used = now;
            }
            now - kept.last_used < FORGET_AFTER
        });
    }
}

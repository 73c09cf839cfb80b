//! Keeping the provider's keys fresh. One task does every fetch, so no caller can cancel or multiply one.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{Mutex, watch},
    task::spawn_blocking,
    time::{Instant, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    jwt::Signature,
    key_set::KeySet,
    provider::{FetchError, Provider},
};
use crate::http::challenge::RETRY_AFTER;

const KEYS_LAST: Duration = Duration::from_secs(3600);
/// After a failure, when no token asks sooner.
const RETRY_EVERY: Duration = Duration::from_secs(60);
/// Made-up tokens must not turn the hub into a load on the provider.
const LEAST_BETWEEN_FETCHES: Duration = Duration::from_secs(10);
/// How long a request waits for a fetch, which goes on without it.
const REQUEST_PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Keys {
    state: watch::Sender<State>,
    /// Signatures are checked one at a time, so that a flood of them takes one core at most.
    turn: Arc<Mutex<()>>,
    _fetching: AbortOnDropHandle<()>,
}

struct State {
    /// While the provider cannot be reached, the keys that it last gave stay in use.
    set: Arc<KeySet>,
    /// Why the last fetch failed.
    trouble: Option<FetchError>,
    /// Setting it asks for a fetch.
    is_fetching: bool,
    may_ask_at: Instant,
}

impl Keys {
    pub fn start(provider: Provider) -> Self {
        let state =
            State { set: Arc::default(), trouble: None, is_fetching: true, may_ask_at: Instant::now() };
        let state = watch::Sender::new(state);
        let fetching = tokio::spawn(keep_fetching(provider, state.clone()));
        Self { state, turn: Arc::default(), _fetching: AbortOnDropHandle::new(fetching) }
    }

    /// An error means that it cannot be told just now.
    pub async fn have_signed(&self, signature: &Signature) -> Result<bool, FetchError> {
        let known = self.current();
        if self.check(&known, signature).await {
            return Ok(true);
        }
        let fetched = self.fetch_again().await;
        let newest = self.current();
        if !Arc::ptr_eq(&known, &newest) && self.check(&newest, signature).await {
            return Ok(true);
        }
        match fetched {
            Err(cause) if !newest.has_key_named_by(signature) => Err(cause),
            _ => Ok(false),
        }
    }

    fn current(&self) -> Arc<KeySet> {
        self.state.borrow().set.clone()
    }

    async fn check(&self, set: &Arc<KeySet>, signature: &Signature) -> bool {
        if set.remembers(signature) {
            return true;
        }
        if !set.has_key_to_try(signature) {
            return false;
        }
        let turn = self.turn.clone().lock_owned().await;
        let set = set.clone();
        let signature = signature.clone();
        let checking = spawn_blocking(move || {
            // The turn goes with the job, which runs to its end even if the caller leaves.
            let _turn = turn;
            set.remembers(&signature) || set.has_made(&signature)
        });
        checking.await.unwrap_or(false)
    }

    /// Joins the fetch under way, or asks for one. If it is too soon for that, the last one's result stands.
    async fn fetch_again(&self) -> Result<(), FetchError> {
        self.state.send_if_modified(|state| {
            let is_due = !state.is_fetching && Instant::now() >= state.may_ask_at;
            state.is_fetching |= is_due;
            is_due
        });
        let mut changes = self.state.subscribe();
        match timeout(REQUEST_PATIENCE, changes.wait_for(|state| !state.is_fetching)).await {
            Ok(Ok(state)) => state.trouble.clone().map_or(Ok(()), Err),
            _ => Err(FetchError::Silent),
        }
    }
}

async fn keep_fetching(provider: Provider, state: watch::Sender<State>) {
    let mut changes = state.subscribe();
    let mut was_asked = false;
    loop {
        let fetched = provider.fetch_keys().await;
        let pause = if fetched.is_ok() { LEAST_BETWEEN_FETCHES } else { RETRY_AFTER };
        let next_unasked = if fetched.is_ok() { KEYS_LAST } else { RETRY_EVERY };
        state.send_modify(|state| {
            state.take(fetched);
            if was_asked {
                state.may_ask_at = Instant::now() + pause;
            }
        });
        was_asked = timeout(next_unasked, changes.wait_for(|state| state.is_fetching)).await.is_ok();
        state.send_modify(|state| state.is_fetching = true);
    }
}

impl State {
    fn take(&mut self, fetched: Result<KeySet, FetchError>) {
        self.is_fetching = false;
        let trouble = match fetched {
            Ok(set) => {
                if !set.has_same_keys(&self.set) {
                    self.set = Arc::new(set);
                }
                self.set.is_empty().then_some(FetchError::NoUsableKey)
            }
            Err(cause) => Some(cause),
        };
        if trouble != self.trouble {
            match &trouble {
                Some(cause) => tracing::warn!("the identity provider's keys cannot be fetched: {cause}"),
                None => tracing::info!("the identity provider's keys can be fetched again"),
            }
        }
        self.trouble = trouble;
    }
}

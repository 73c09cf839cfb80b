//! The app's control of the listener and its tokens.

use harmony_server::{Engine, Role, Scope, Tokens};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::Error;

/// A misspelt limit must not make an unlimited token.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Grant {
    role: Role,
    #[serde(default)]
    rooms: Vec<String>,
    #[serde(default)]
    devices: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Access {
    /// Held while the tokens are in use. It is fair, so a revocation never overtakes the creation before it.
    token_turn: Mutex<()>,
    #[cfg(feature = "http")]
    listener: Mutex<Option<harmony_server::Listener>>,
}

impl Access {
    pub async fn create_token(
        &self,
        engine: &Engine,
        name: String,
        grant_json: &str,
    ) -> Result<String, Error> {
        let Grant { role, rooms, devices } = serde_json::from_str(grant_json)?;
        let scope = Scope { rooms, devices };
        self.on_disk(engine, move |tokens| tokens.create(&name, role, scope).map_err(Error::bad_request))
            .await
    }

    pub async fn list_tokens(&self, engine: &Engine) -> Result<String, Error> {
        let listed = self.on_disk(engine, |tokens| tokens.list().map_err(Error::bad_config)).await?;
        Ok(serde_json::to_string(&listed)?)
    }

    pub async fn revoke_token(&self, engine: &Engine, name: String) -> Result<(), Error> {
        self.on_disk(engine, move |tokens| tokens.revoke(&name).map_err(Error::bad_request)).await
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        engine: &Engine,
        work: impl FnOnce(&Tokens) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let _turn = self.token_turn.lock().await;
        let engine = engine.clone();
        tokio::task::spawn_blocking(move || work(engine.tokens())).await.map_err(|_| Error::closed())?
    }
}

#[cfg(feature = "http")]
impl Access {
    pub async fn listen(&self, engine: &Engine, options_json: &str) -> Result<String, Error> {
        let settings: Option<_> = serde_json::from_str(options_json).map_err(Error::bad_config)?;
        let mut listener = self.listener.lock().await;
        if let Some(earlier) = listener.take() {
            earlier.stop().await;
        }
        let started = engine.listen(settings.unwrap_or_default()).await.map_err(Error::bad_config)?;
        Ok(listener.insert(started).url().to_owned())
    }

    pub async fn stop_listening(&self) {
        if let Some(listener) = self.listener.lock().await.take() {
            listener.stop().await;
        }
    }
}

#[cfg(not(feature = "http"))]
impl Access {
    pub async fn listen(&self, _: &Engine, _: &str) -> Result<String, Error> {
        Err(Error::not_built("http"))
    }

    pub async fn stop_listening(&self) {}
}

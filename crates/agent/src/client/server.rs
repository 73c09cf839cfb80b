//! One server over time: connecting when it is needed, and again after it has died.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use rmcp::{ServiceError, model::Tool};
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{Route, forms::Forms, session::Session};
use crate::ServerError;

/// `npx` may have to fetch the server first.
const START_PATIENCE: Duration = Duration::from_secs(20);
/// How long a server that has failed before may keep the others waiting.
const RETRY_PATIENCE: Duration = Duration::from_secs(2);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

type Attempt = Shared<BoxFuture<'static, Result<Arc<Session>, FailedAttempt>>>;

#[derive(Clone)]
struct FailedAttempt {
    error: Arc<ServerError>,
    at: Instant,
}

impl FailedAttempt {
    fn now(error: ServerError) -> Self {
        Self { error: Arc::new(error), at: Instant::now() }
    }
}

pub(super) struct Server {
    pub name: String,
    /// Its tools when they were last listed. They keep their names while it is away.
    pub tools: Mutex<Vec<Tool>>,
    route: Route,
    forms: Arc<Forms>,
    timeout: Duration,
    attempt: Mutex<Option<Attempt>>,
    trouble: Mutex<Option<Arc<ServerError>>>,
}

impl Server {
    pub fn new(name: String, route: Route, forms: Arc<Forms>, timeout: Duration) -> Self {
        Self {
            name,
            tools: Mutex::default(),
            route,
            forms,
            timeout,
            attempt: Mutex::default(),
            trouble: Mutex::default(),
        }
    }

    fn current_attempt(&self) -> Attempt {
        let mut attempt = self.attempt.lock();
        match attempt.clone().and_then(FutureExt::now_or_never) {
            Some(Ok(session)) if !session.is_alive() => {
                tracing::warn!("the server {:?} has gone away; connecting again", self.name);
                *attempt = None;
            }
            Some(Err(failed)) if failed.at.elapsed() >= PAUSE_AFTER_FAILURE => *attempt = None,
            _ => {}
        }
        attempt.get_or_insert_with(|| self.connect()).clone()
    }

    /// In a task of its own, so that it goes on while nobody waits for it.
    fn connect(&self) -> Attempt {
        let patience = START_PATIENCE.min(self.timeout);
        let route = self.route.clone();
        let opening = Session::open(self.name.clone(), route.clone(), self.forms.clone());
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            let opened = timeout(patience, opening).await.unwrap_or(Err(ServerError::Silent(patience)));
            opened.map(Arc::new).map_err(|error| FailedAttempt::now(route.without_secrets(error)))
        }));
        let joined =
            task.map(|ended| ended.map_err(|error| FailedAttempt::now(ServerError::transport(&error)))?);
        joined.boxed().shared()
    }

    pub async fn session(&self) -> Result<Arc<Session>, Arc<ServerError>> {
        let attempt = self.current_attempt();
        let opened = match self.trouble() {
            Some(trouble) => timeout(RETRY_PATIENCE, attempt).await.map_err(|_| trouble)?,
            None => attempt.await,
        };
        opened.map_err(|failed| failed.error)
    }

    /// Makes a request that changes nothing, so that it can be made again if its session had died.
    pub async fn read<T>(
        &self,
        request: impl Fn(Arc<Session>) -> BoxFuture<'static, Result<T, ServiceError>>,
    ) -> Result<T, Arc<ServerError>> {
        let mut may_repeat = true;
        loop {
            let session = self.session().await?;
            let answer = timeout(self.timeout, request(session.clone())).await;
            match answer.map_err(|_| ServerError::Silent(self.timeout))? {
                Ok(answer) => return Ok(answer),
                Err(ServiceError::McpError(error)) => {
                    return Err(ServerError::Rejected(error.message.into()).into());
                }
                Err(error) => {
                    session.note(&error);
                    if session.is_alive() || !may_repeat {
                        return Err(self.explain(&error).into());
                    }
                    may_repeat = false;
                }
            }
        }
    }

    pub fn explain(&self, error: &ServiceError) -> ServerError {
        self.route.without_secrets(ServerError::transport(error))
    }

    /// Lists its tools again if they may have changed.
    pub async fn refresh(&self) {
        match self.read(|session| changed_tools(session).boxed()).await {
            Ok(tools) => {
                *self.trouble.lock() = None;
                if let Some(mut tools) = tools {
                    tools.retain(|tool| self.route.offers(&tool.name));
                    *self.tools.lock() = tools;
                }
            }
            Err(cause) => {
                if let Some(session) = self.open_session() {
                    session.are_tools_stale.store(true, Ordering::Relaxed);
                }
                if self.trouble.lock().replace(cause.clone()).is_none() {
                    tracing::warn!("the server {:?} cannot be used: {cause}", self.name);
                }
            }
        }
    }

    /// Why its tools are not on offer, while they are not.
    pub fn trouble(&self) -> Option<Arc<ServerError>> {
        self.trouble.lock().clone()
    }

    pub fn open_session(&self) -> Option<Arc<Session>> {
        self.attempt.lock().clone()?.now_or_never()?.ok()
    }

    pub async fn close(&self) {
        if let Some(session) = self.open_session() {
            session.close().await;
        }
        self.attempt.lock().take();
    }
}

async fn changed_tools(session: Arc<Session>) -> Result<Option<Vec<Tool>>, ServiceError> {
    let has_tools = session.service.peer_info().is_some_and(|info| {
        let offer = &info.capabilities;
        offer.tools.is_some() || (offer.resources.is_none() && offer.prompts.is_none())
    });
    let were_stale = session.are_tools_stale.swap(false, Ordering::Relaxed);
    if !were_stale || !has_tools {
        return Ok(None);
    }
    session.service.clear_response_cache().await;
    session.service.list_all_tools().await.map(Some)
}

//! A session of the older era, and all that it takes to open it again.

use std::collections::BTreeSet;

use harmony_server::rmcp::transport::common::http_header::{HEADER_MCP_PROTOCOL_VERSION, HEADER_SESSION_ID};
use reqwest::{Method, Response};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{
    client::{Request, tell},
    hub::{BRIEF_WAIT, Failure, Hub},
    message::{Headers, Watched, missed_changes},
    streams::{RECONNECT_PAUSE, forward},
};

pub struct Session {
    hub: Hub,
    handshake: Value,
    subscriptions: BTreeSet<String>,
    log_level: Option<Value>,
    /// Counts the sessions that the hub has given us.
    pub number: u64,
    pub revision: Option<String>,
    pub headers: Headers,
    /// Set from when the hub is found to have forgotten it until it is whole again.
    pub is_lost: bool,
    /// Forwards what the hub sends unasked, and finishes a moment after that stream does.
    listener: Option<AbortOnDropHandle<()>>,
}

impl Session {
    /// Also gives the hub's response to `handshake`, the client's `initialize`.
    pub async fn open(hub: &Hub, handshake: &Value, number: u64) -> Result<(Self, Value), Failure> {
        let mut session = Self {
            hub: hub.clone(),
            handshake: handshake.clone(),
            subscriptions: BTreeSet::new(),
            log_level: None,
            number,
            revision: None,
            headers: Headers::new(),
            is_lost: false,
            listener: None,
        };
        let response = session.shake_hands().await?;
        session.listen().await;
        Ok((session, response))
    }

    /// Posts a request of the client's, and notes what it changes about the session.
    pub async fn send(&mut self, request: &Request) -> Result<Response, Failure> {
        let response = self.hub.post_in_time(request, &self.headers).await?;
        let params = &request.message["params"];
        match (request.message["method"].as_str(), params["uri"].as_str()) {
            (Some("resources/subscribe"), Some(uri)) => _ = self.subscriptions.insert(uri.to_owned()),
            (Some("resources/unsubscribe"), Some(uri)) => _ = self.subscriptions.remove(uri),
            (Some("logging/setLevel"), _) => self.log_level = Some(params["level"].clone()),
            _ => {}
        }
        Ok(response)
    }

    /// Opens a new session like the lost one, and tells the client to read again what it watches.
    pub async fn restore(&mut self) -> Result<(), Failure> {
        self.number += 1;
        self.shake_hands().await?;
        let initialized = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        self.hub.post(&initialized, &self.headers).await?;
        if let Some(level) = &self.log_level {
            self.set("logging/setLevel", json!({ "level": level })).await?;
        }
        for uri in &self.subscriptions {
            self.set("resources/subscribe", json!({ "uri": uri })).await?;
        }
        self.listen().await;
        tracing::info!("the hub had lost the session; it is restored");
        let watched = Watched {
            tools_list_changed: true,
            resources_list_changed: true,
            prompts_list_changed: true,
            resource_subscriptions: self.subscriptions.iter().cloned().collect(),
        };
        for notification in missed_changes(&watched, None) {
            tell(&notification);
        }
        Ok(())
    }

    /// Completes when it is time for [`Self::revive`].
    pub async fn fallen_silent(&mut self) {
        match &mut self.listener {
            Some(listener) => _ = listener.await,
            None => std::future::pending().await,
        }
    }

    /// Reopens the stream, so that a client that only listens gets its session back too.
    pub async fn revive(&mut self) {
        if !self.is_lost {
            self.listen().await;
        } else if self.restore().await.is_err() {
            self.listener = Some(AbortOnDropHandle::new(tokio::spawn(sleep(RECONNECT_PAUSE))));
        }
    }

    pub async fn close(self) {
        // A session that cannot be ended expires.
        let _ = timeout(BRIEF_WAIT, self.hub.request(Method::DELETE, &self.headers)).await;
    }

    async fn shake_hands(&mut self) -> Result<Value, Failure> {
        let (head, response) = self.hub.ask(&self.handshake, &Headers::new()).await?;
        if let Some(error) = response.get("error") {
            return Err(Failure::Refused(error.clone()));
        }
        let id = head.get(HEADER_SESSION_ID).and_then(|id| id.to_str().ok());
        let revision = response["result"]["protocolVersion"].as_str();
        self.headers = [(HEADER_SESSION_ID, id), (HEADER_MCP_PROTOCOL_VERSION, revision)]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?.to_owned())))
            .collect();
        self.revision = revision.map(str::to_owned);
        Ok(response)
    }

    async fn set(&self, method: &str, params: Value) -> Result<(), Failure> {
        let request = json!({ "jsonrpc": "2.0", "id": "relay", "method": method, "params": params });
        let (_, response) = self.hub.ask(&request, &self.headers).await?;
        if let Some(error) = response.get("error") {
            tracing::warn!("the hub no longer accepts {method} {params}: {}", error["message"]);
        }
        Ok(())
    }

    async fn listen(&mut self) {
        let stream = self.hub.request(Method::GET, &self.headers).await;
        let number = self.number;
        self.is_lost = matches!(stream, Err(Failure::SessionGone));
        // A refusal, such as of a revoked token, would only be repeated.
        let is_refused = matches!(stream, Err(Failure::Refused(_)));
        let listening = async move {
            if let Ok(stream) = stream {
                forward(stream, number, drop).await;
            }
            sleep(RECONNECT_PAUSE).await;
        };
        self.listener = (!is_refused).then(|| AbortOnDropHandle::new(tokio::spawn(listening)));
    }
}

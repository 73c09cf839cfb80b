//! Telling the hub to let go of a request whose answer can no longer reach the client.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    deadline::Deadline,
    hub::{BRIEF_WAIT, Failure, Hub},
    message::{Headers, cancellation_of, dismissal_of},
    streams::RECONNECT_PAUSE,
};

/// As long as the hub keeps a question open for a person.
const KEEP_TRYING: Duration = Duration::from_secs(60);

pub struct Cancellation {
    pub hub: Hub,
    pub request_id: Value,
    /// Those of the request's session. Without one, closing the connection has been the cancellation.
    pub session: Option<Headers>,
    pub input_ended: CancellationToken,
}

impl Cancellation {
    /// Unlike a cancellation, this leaves the request its true answer. The hub ignores it for a form
    /// that the client has answered.
    pub async fn dismiss(&self, form_id: &Value) {
        let Some(headers) = &self.session else { return };
        // If it is lost, the request is cancelled when the relay stops waiting.
        let _ = timeout(BRIEF_WAIT, self.hub.post(&dismissal_of(form_id), headers)).await;
    }

    pub async fn send(self) {
        let Some(headers) = &self.session else { return };
        let notification = cancellation_of(&self.request_id);
        let deadline = Deadline::after(KEEP_TRYING);
        loop {
            let is_settled = match timeout(BRIEF_WAIT, self.hub.post(&notification, headers)).await {
                Ok(Ok(_) | Err(Failure::SessionGone | Failure::Refused(_))) => true,
                Ok(Err(Failure::Unreachable(_) | Failure::Lost(_))) | Err(_) => false,
            };
            if is_settled || deadline.has_passed() || self.input_ended.is_cancelled() {
                return;
            }
            sleep(RECONNECT_PAUSE).await;
        }
    }
}

//! Passing on what the hub sends.

use std::time::Duration;

use futures::StreamExt;
use reqwest::Response;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{
    cancellation::Cancellation,
    client::{Request, tell},
    hub::{Failure, Hub, messages},
    message::{Watched, cancellation_of, is_response, missed_changes, stateless_headers, tag_question},
};

pub const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

/// Tells the client each message up to the response, which it gives back if one comes.
pub async fn forward(stream: Response, session: u64) -> Option<Value> {
    let mut messages = messages(stream);
    let mut questions = Vec::new();
    while let Some(mut message) = messages.next().await {
        if is_response(&message) {
            return Some(message);
        }
        tag_question(&mut message, session);
        questions.extend(message.get("id").cloned());
        tell(&message);
    }
    // The person must not be left with a question about a request that has been given up.
    for id in &questions {
        tell(&cancellation_of(id));
    }
    None
}

/// Sees a request that the hub has taken through to its answer.
pub async fn finish(request: Request, stream: Response, session: u64, cancellation: Cancellation) {
    match request.cancelled.run_until_cancelled(forward(stream, session)).await {
        Some(Some(response)) => request.answer(&response),
        Some(None) => {
            request.fail(Failure::cut_off());
            cancellation.send().await;
        }
        None => {}
    }
}

/// Keeps a `subscriptions/listen` open across restarts of the hub. Repeating it runs nothing.
pub async fn keep_listening(hub: Hub, request: Request, stream: Response, input_ended: CancellationToken) {
    let failure = tokio::select! {
        error = listen_until_refused(&hub, &request.message, stream) => Failure::Refused(error),
        () = input_ended.cancelled() => Failure::refused("The subscription ended with the client's input."),
        () = request.cancelled.cancelled() => return,
    };
    request.fail(failure);
}

async fn listen_until_refused(hub: &Hub, request: &Value, mut stream: Response) -> Value {
    let mut is_acknowledged = false;
    loop {
        let mut messages = messages(stream);
        while let Some(message) = messages.next().await {
            let params = &message["params"];
            let is_acknowledgement = message["method"] == "notifications/subscriptions/acknowledged";
            if let Some(error) = message.get("error") {
                return error.clone();
            } else if is_acknowledgement && is_acknowledged {
                let watched = Watched::deserialize(&params["notifications"]).unwrap_or_default();
                for notification in missed_changes(&watched, params.get("_meta")) {
                    tell(&notification);
                }
            } else if !is_response(&message) {
                // A result says only that the hub is stopping.
                is_acknowledged |= is_acknowledgement;
                tell(&message);
            }
        }
        stream = loop {
            sleep(RECONNECT_PAUSE).await;
            match hub.post(request, &stateless_headers(request)).await {
                Ok(stream) => break stream,
                Err(Failure::Refused(error)) => return error,
                Err(_) => {}
            }
        };
    }
}

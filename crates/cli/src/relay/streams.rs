//! Passing on what the hub sends.

use std::time::Duration;

use futures::StreamExt;
use reqwest::Response;
use serde::Deserialize;
use serde_json::Value;
use tokio::{
    sync::mpsc::{self, UnboundedReceiver},
    time::sleep,
};
use tokio_util::sync::CancellationToken;

use super::{
    cancellation::Cancellation,
    client::{Request, tell},
    hub::{Failure, Hub, messages},
    linger::Linger,
    message::{
        Watched, cancellation_of, is_command, is_response, missed_changes, stateless_headers, tag_question,
    },
};

pub const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

/// Tells the client each message up to the response, which it gives back if one comes.
/// `on_form` is given the hub's id for each form among them.
pub async fn forward(stream: Response, session: u64, on_form: impl Fn(Value)) -> Option<Value> {
    let mut messages = messages(stream);
    let mut questions = Vec::new();
    while let Some(mut message) = messages.next().await {
        if is_response(&message) {
            return Some(message);
        }
        if message["method"] == "elicitation/create" {
            on_form(message["id"].clone());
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
pub async fn finish(
    request: Request,
    stream: Response,
    session: u64,
    cancellation: Cancellation,
    linger: Linger,
) {
    let is_command = is_command(&request.message);
    let (asked, forms) = mpsc::unbounded_channel();
    let on_form = |id| _ = asked.send(id);
    let ended = tokio::select! {
        biased;
        () = request.cancelled.cancelled() => return,
        response = forward(stream, session, on_form) => response.ok_or_else(Failure::cut_off),
        () = outstay_client(is_command, forms, &cancellation, &linger) => Err(Failure::client_left()),
    };
    match ended {
        Ok(response) => {
            if is_command {
                linger.renew();
            }
            request.answer(&response);
        }
        Err(failure) => {
            request.fail(failure);
            cancellation.send().await;
        }
    }
}

/// Once the client's input has ended, dismisses a request's forms. Completes if it must be given up.
async fn outstay_client(
    is_command: bool,
    mut forms: UnboundedReceiver<Value>,
    cancellation: &Cancellation,
    linger: &Linger,
) {
    cancellation.input_ended.cancelled().await;
    loop {
        tokio::select! {
            biased;
            Some(id) = forms.recv() => {
                cancellation.dismiss(&id).await;
                linger.renew();
            }
            () = linger.run_out(), if is_command => return,
        }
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

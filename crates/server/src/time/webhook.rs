//! Posting each notification to the address in the home file. That address may hold a key, so no log has it.

use std::time::Duration;

use harmony_home::Webhook;
use harmony_hub::time::RoutineBook;
use harmony_tls::{http_client, root_cause};
use reqwest::{Client, Url, redirect::Policy};
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Notifications, notifications::as_json};

const PATIENCE: Duration = Duration::from_secs(10);
/// Only a post that cannot have arrived, or that the server asks for again, is repeated.
const RETRY_AFTER: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(5), Duration::from_secs(30)];

#[derive(Clone)]
pub(crate) struct Poster {
    client: Client,
    url: Url,
}

struct Undelivered {
    cause: String,
    may_be_repeated: bool,
}

/// Each notification goes to the address that the home file names at that moment.
pub(super) async fn keep_posting(
    poster: watch::Receiver<Option<Poster>>,
    book: RoutineBook,
    closing: CancellationToken,
) {
    let mut notifications = Notifications::of(book.clone());
    loop {
        let notification = tokio::select! {
            biased;
            notification = notifications.next_raised() => notification,
            () = closing.cancelled() => return,
        };
        let current = poster.borrow().clone();
        // Another hub posts its own.
        if let Some(poster) = current.filter(|_| notification.is_own) {
            poster.deliver(&as_json(&notification, &book.calendar())).await;
        }
    }
}

impl Poster {
    pub fn new(webhook: &Webhook) -> Result<Self, String> {
        let url = Url::parse(webhook.url.expose().trim()).map_err(|error| format!("webhook.url: {error}"))?;
        let builder =
            http_client(webhook.ca_file.as_deref()).map_err(|error| format!("webhook.ca_file: {error}"))?;
        // A redirect would take it to an address that the home file does not name.
        let client = builder.redirect(Policy::none()).timeout(PATIENCE).build();
        Ok(Self { client: client.map_err(|error| format!("webhook: {error}"))?, url })
    }

    async fn deliver(&self, body: &Value) {
        let mut pauses = RETRY_AFTER.into_iter();
        while let Err(Undelivered { cause, may_be_repeated }) = self.post(body).await {
            match pauses.next().filter(|_| may_be_repeated) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return tracing::error!("a notification did not reach the webhook: {cause}"),
            }
        }
    }

    async fn post(&self, body: &Value) -> Result<(), Undelivered> {
        let response = self.client.post(self.url.clone()).json(body).send().await.map_err(|error| {
            let may_be_repeated = error.is_connect();
            Undelivered { cause: root_cause(&error.without_url()), may_be_repeated }
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        Err(Undelivered {
            cause: format!("it answered {status}"),
            may_be_repeated: [429, 503].contains(&status.as_u16()),
        })
    }
}

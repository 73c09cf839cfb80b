//! Starting routines and history, and bringing their notifications to those who listen.

mod notifications;
#[cfg(feature = "webhook")]
mod webhook;

use std::{path::Path, time::Duration};

use harmony_home::{Language, TimeSettings};
use harmony_hub::time::{Surroundings, Timekeeper};
use harmony_routines::{Calendar, Run};
pub use notifications::Notifications;
#[cfg(feature = "http")]
pub(crate) use notifications::latest_for;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
#[cfg(feature = "webhook")]
use webhook::Poster;

use crate::Registry;

/// How long a hub that is stopping waits for its webhook.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Time {
    pub keeper: Timekeeper,
    poster: watch::Sender<Option<Poster>>,
    closing: CancellationToken,
    deliveries: TaskTracker,
}

#[cfg(not(feature = "webhook"))]
pub(crate) enum Poster {}

/// It reads the webhook's `ca_file`.
pub(crate) fn poster_for(settings: &TimeSettings) -> Result<Option<Poster>, String> {
    match &settings.webhook {
        #[cfg(feature = "webhook")]
        Some(webhook) => Poster::new(webhook).map(Some),
        #[cfg(not(feature = "webhook"))]
        Some(_) => Err("the home file's webhook needs a build with the feature webhook".to_owned()),
        None => Ok(None),
    }
}

impl Time {
    pub fn start(
        around: Surroundings,
        registry: &Registry,
        settings: &TimeSettings,
        data_dir: Option<&Path>,
        is_lasting: bool,
    ) -> Result<Self, String> {
        let keeper =
            Timekeeper::start(around, settings, data_dir, is_lasting).map_err(|error| error.to_string())?;
        let time = Self {
            keeper,
            poster: watch::Sender::new(None),
            closing: CancellationToken::new(),
            deliveries: TaskTracker::new(),
        };
        let book = &time.keeper.routines;
        notifications::register(registry)?;
        let telling = notifications::tell_subscribers(book.clone(), registry.notices.clone());
        time.deliveries.spawn(time.closing.clone().run_until_cancelled_owned(telling));
        if is_lasting {
            time.poster.send_replace(poster_for(settings)?);
            #[cfg(feature = "webhook")]
            time.deliveries.spawn(webhook::keep_posting(
                time.poster.subscribe(),
                book.clone(),
                time.closing.clone(),
            ));
        }
        time.deliveries.close();
        Ok(time)
    }

    pub async fn set_settings(&self, settings: TimeSettings, poster: Option<Poster>) {
        self.poster.send_replace(poster);
        self.keeper.set_settings(settings).await;
    }

    pub async fn close(&self) {
        self.keeper.close().await;
        self.closing.cancel();
        let _ = tokio::time::timeout(DELIVERY_PATIENCE, self.deliveries.wait()).await;
    }
}

impl Drop for Time {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

pub(crate) fn run_as_json(run: &Run, calendar: &Calendar, language: Language) -> Value {
    let mut shown = json!({ "time": calendar.written(run.time), "result": run.result });
    if let Some(why) = run.why {
        shown["cause"] = json!(why);
        shown["reason"] = why.in_words(language).into();
    }
    if !run.failed.is_empty() {
        shown["not_confirmed"] = json!(run.failed);
    }
    shown
}

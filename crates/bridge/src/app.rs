//! What the bridge needs from the app that embeds it.

use std::sync::Arc;

use harmony_link::{Call, CallId, Platform, Terms};
use harmony_platforms::StoreQuota;

use crate::{Level, Message};

/// None of these may block, except `log`, which has a thread to itself.
pub trait App: Send + Sync + 'static {
    fn call_platform(&self, id: CallId, call: Call);
    fn tell(&self, message: Message);
    fn log(level: Level, text: &str)
    where
        Self: Sized;
}

pub(crate) struct AppPlatform(pub Arc<dyn App>);

impl Platform for AppPlatform {
    fn call(&mut self, id: CallId, call: Call) {
        self.0.call_platform(id, call);
    }

    fn terms(&self) -> Terms {
        StoreQuota::terms()
    }
}

//! One client's subscriptions, and the notices that are due to it.

use std::sync::Arc;

use harmony_home::Catalog;
use parking_lot::MutexGuard;
use rmcp::ErrorData;
use tokio::sync::Notify;

use super::index::{ClientId, DeviceId, Index, Uri};
use crate::{
    Caller, Engine,
    registry::Notice,
    resources::{self, DEVICE_TEMPLATE},
};

pub(crate) const MOST_FOR_A_CLIENT: usize = 1024;
const MAX_URI_BYTES: usize = 2048;

/// Dropping it ends its subscriptions.
pub(crate) struct Subscriber {
    engine: Engine,
    caller: Arc<Caller>,
    id: ClientId,
    wake: Arc<Notify>,
}

impl Subscriber {
    pub fn new(engine: Engine, caller: Arc<Caller>) -> Self {
        let wake = Arc::new(Notify::new());
        let id = engine.0.subscriptions.index.lock().add_client(caller.clone(), wake.clone());
        Self { engine, caller, id, wake }
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        self.engine.0.subscriptions.index.lock()
    }

    /// The resource need not exist yet, nor the device that it names.
    pub fn subscribe(&self, uri: &str) -> Result<(), ErrorData> {
        if uri.len() > MAX_URI_BYTES {
            return Err(resources::not_found(uri));
        }
        let uri = Uri::from(uri);
        let catalog = self.engine.catalog();
        let visible = self.caller.scope.filter(&catalog);
        let name = device_name_in(&uri);
        let device = name.as_ref().and_then(|name| catalog.get(name));
        let mut index = self.index();
        let subscriptions = &index.client(self.id).subscriptions;
        if subscriptions.contains_key(&uri) {
            return Ok(());
        }
        if subscriptions.len() >= MOST_FOR_A_CLIENT {
            return Err(too_many("client", MOST_FOR_A_CLIENT));
        }
        let share = &self.caller.share().subscriptions;
        index.subscribe(self.id, &uri, share.try_add(1).ok_or_else(|| too_many("token", share.limit()))?);
        index.set_device(self.id, &uri, device.filter(|it| visible(it)).map(|it| it.id.as_str().into()));
        Ok(())
    }

    /// Finds the devices that these subscribed URIs call by a name. Until then, only ids are followed.
    pub async fn find_named(&self, uris: &[String]) {
        let catalog = self.engine.catalog();
        let is_named = |uri: &&String| device_name_in(uri).is_some_and(|name| catalog.get(&name).is_none());
        let named: Vec<Uri> = uris.iter().filter(is_named).map(|uri| uri.as_str().into()).collect();
        if named.is_empty() {
            return;
        }
        let found = self.find_devices(named).await;
        let mut index = self.index();
        for (uri, device) in found {
            index.set_device(self.id, &uri, device);
        }
    }

    pub fn unsubscribe(&self, uri: &str) {
        self.index().unsubscribe(self.id, &uri.into());
    }

    /// Waits for a notice, and for the caller's turn to be sent it.
    pub async fn next(&self) -> Notice {
        loop {
            self.refresh_if_stale().await;
            let is_any_due = !self.index().client(self.id).due.is_empty();
            if !is_any_due {
                self.wake.notified().await;
                continue;
            }
            self.caller.share().turn_for_notice().await;
            let notice = self.index().client(self.id).due.pop_first();
            if let Some(notice) = notice.filter(|notice| self.may_hear(notice)) {
                return notice;
            }
        }
    }

    fn may_hear(&self, notice: &Notice) -> bool {
        let Notice::Updated(uri) = notice else { return true };
        resources::find_for(&self.caller, self.engine.registry(), uri).is_some()
    }

    async fn refresh_if_stale(&self) {
        let uris: Vec<Uri> = {
            let mut index = self.index();
            let client = index.client(self.id);
            if !std::mem::take(&mut client.is_stale) {
                return;
            }
            client.subscriptions.keys().cloned().collect()
        };
        let found = self.find_devices(uris).await;
        let mut index = self.index();
        for (uri, device) in found {
            index.move_device(self.id, &uri, device);
        }
    }

    async fn find_devices(&self, uris: Vec<Uri>) -> Vec<(Uri, Option<DeviceId>)> {
        let catalog = self.engine.catalog();
        let caller = self.caller.clone();
        self.caller.share().work(move || find_devices(uris, &catalog, &caller)).await
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        self.index().remove_client(self.id);
    }
}

fn device_name_in(uri: &str) -> Option<String> {
    Some(resources::variables(DEVICE_TEMPLATE, uri)?["id"].as_str()?.to_owned())
}

fn find_devices(uris: Vec<Uri>, catalog: &Catalog, caller: &Caller) -> Vec<(Uri, Option<DeviceId>)> {
    let visible = caller.scope.filter(catalog);
    let mut found = Vec::new();
    for uri in uris {
        let device = device_name_in(&uri).and_then(|name| catalog.find(&name, &visible));
        found.push((uri, device.map(|device| device.id.as_str().into())));
    }
    found
}

fn too_many(holder: &str, most: usize) -> ErrorData {
    let error = format!(
        "A {holder} may have at most {most} subscriptions. End some, or subscribe to {} for every device.",
        resources::STATUS_URI
    );
    ErrorData::invalid_params(error, None)
}

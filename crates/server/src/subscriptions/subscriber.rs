//! One client's subscriptions, and the notices that are due to it.

use std::sync::Arc;

use harmony_home::Catalog;
use parking_lot::{Mutex, MutexGuard};
use rmcp::ErrorData;
use tokio::sync::Notify;

use super::index::{ClientId, DeviceId, Index, Uri};
use crate::{
    Caller, Engine,
    events::{self, EVENTS_URI, Page},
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
    events: Mutex<EventsTold>,
}

/// How far a subscriber to the events has got.
#[derive(Default)]
struct EventsTold {
    /// The last number that was looked at, whether or not the caller may see it.
    last: u64,
    /// The `next` of the last page that was sent.
    next: Option<String>,
}

/// A notice, with the page that it brings if it is of the events.
pub(crate) struct Telling {
    pub notice: Notice,
    pub events: Option<Page>,
}

impl Subscriber {
    pub fn new(engine: Engine, caller: Arc<Caller>) -> Self {
        let wake = Arc::new(Notify::new());
        let id = engine.0.subscriptions.index.lock().add_client(caller.clone(), wake.clone());
        Self { engine, caller, id, wake, events: Mutex::default() }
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
        let last_event = self.engine.hub(|hub, _| hub.last_happening());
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
        if &*uri == EVENTS_URI {
            *self.events.lock() = EventsTold { last: last_event, next: None };
        }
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
    pub async fn next(&self) -> Telling {
        loop {
            self.refresh_if_stale().await;
            let is_any_due = !self.index().client(self.id).due.is_empty();
            if !is_any_due {
                self.wake.notified().await;
                continue;
            }
            self.caller.share().turn_for_notice().await;
            let notice = self.index().client(self.id).due.pop_first();
            let Some(notice) = notice.filter(|notice| self.may_hear(notice)) else { continue };
            if !matches!(&notice, Notice::Updated(uri) if &**uri == EVENTS_URI) {
                return Telling { notice, events: None };
            }
            if let Some(page) = self.untold_events().await {
                return Telling { notice, events: Some(page) };
            }
        }
    }

    async fn untold_events(&self) -> Option<Page> {
        let engine = self.engine.clone();
        let caller = self.caller.clone();
        let after = self.events.lock().last;
        let mut page = self.caller.share().work(move || events::page_after(&engine, &caller, after)).await;
        if page.more {
            self.index().tell_again(self.id, EVENTS_URI);
        }
        let mut told = self.events.lock();
        told.last = told.last.max(page.last);
        if page.events.is_empty() {
            return None;
        }
        if let Some(expected) = told.next.replace(page.next.clone()) {
            page.from = expected;
        }
        Some(page)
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

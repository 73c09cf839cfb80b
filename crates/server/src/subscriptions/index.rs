//! Who subscribes to what, arranged so that a change finds its subscribers and passes over everyone else.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use harmony_home::Catalog;
use harmony_hub::{Caller, Counted};
use harmony_link::{Hub, What};
use tokio::sync::Notify;

use crate::{
    events::EVENTS_URI,
    registry::Notice,
    resources::{ALL_URI, BOARDS_URI, STATUS_URI},
};

const LISTS: [&str; 2] = [ALL_URI, STATUS_URI];

pub(super) type ClientId = u64;
pub(super) type Uri = Arc<str>;
pub(super) type DeviceId = Arc<str>;

#[derive(Default)]
pub(super) struct Index {
    last_id: ClientId,
    last_happening: u64,
    clients: HashMap<ClientId, Client>,
    by_uri: HashMap<Uri, BTreeSet<ClientId>>,
    by_device: HashMap<DeviceId, BTreeSet<(ClientId, Uri)>>,
}

pub(super) struct Client {
    caller: Arc<Caller>,
    pub subscriptions: BTreeMap<Uri, Subscription>,
    /// Notices for a client that is slow to take them merge here, so it costs a fixed amount of memory.
    pub due: BTreeSet<Notice>,
    /// The devices have changed, so its URIs may now mean others.
    pub is_stale: bool,
    wake: Arc<Notify>,
}

pub(super) struct Subscription {
    device: Option<DeviceId>,
    _counted: Counted,
}

impl Client {
    fn tell(&mut self, notice: Notice) {
        self.due.insert(notice);
        self.wake.notify_one();
    }
}

impl Index {
    pub fn add_client(&mut self, caller: Arc<Caller>, wake: Arc<Notify>) -> ClientId {
        self.last_id += 1;
        let client =
            Client { caller, subscriptions: BTreeMap::new(), due: BTreeSet::new(), is_stale: false, wake };
        self.clients.insert(self.last_id, client);
        self.last_id
    }

    pub fn remove_client(&mut self, id: ClientId) {
        let uris: Vec<Uri> = self.client(id).subscriptions.keys().cloned().collect();
        for uri in &uris {
            self.unsubscribe(id, uri);
        }
        self.clients.remove(&id);
    }

    pub fn client(&mut self, id: ClientId) -> &mut Client {
        self.clients.get_mut(&id).expect("a client stays until its subscriber is dropped")
    }

    pub fn subscribe(&mut self, id: ClientId, uri: &Uri, counted: Counted) {
        let subscription = Subscription { device: None, _counted: counted };
        self.client(id).subscriptions.entry(uri.clone()).or_insert(subscription);
        self.by_uri.entry(uri.clone()).or_default().insert(id);
    }

    pub fn unsubscribe(&mut self, id: ClientId, uri: &Uri) {
        self.set_device(id, uri, None);
        let client = self.client(id);
        client.subscriptions.remove(uri);
        client.due.remove(&Notice::Updated(uri.clone()));
        remove_member(&mut self.by_uri, uri, &id);
    }

    /// Says which device a subscribed URI means, if any.
    pub fn set_device(&mut self, id: ClientId, uri: &Uri, device: Option<DeviceId>) {
        let Some(subscription) = self.client(id).subscriptions.get_mut(uri) else { return };
        let member = (id, uri.clone());
        if let Some(before) = std::mem::replace(&mut subscription.device, device.clone()) {
            remove_member(&mut self.by_device, &before, &member);
        }
        if let Some(device) = device {
            self.by_device.entry(device).or_default().insert(member);
        }
    }

    /// Tells a client of a URI that means a device, or did until now.
    pub fn move_device(&mut self, id: ClientId, uri: &Uri, device: Option<DeviceId>) {
        let client = self.client(id);
        let Some(subscription) = client.subscriptions.get(uri) else { return };
        if subscription.device.is_some() || device.is_some() {
            client.tell(Notice::Updated(uri.clone()));
        }
        self.set_device(id, uri, device);
    }

    pub fn on_notice(&mut self, notice: &Notice) {
        if let Notice::Updated(uri) = notice {
            return self.tell_subscribers(uri, |_| true);
        }
        for client in self.clients.values_mut() {
            client.tell(notice.clone());
        }
    }

    pub fn on_missed_notices(&mut self) {
        let updates: Vec<Notice> = self.by_uri.keys().cloned().map(Notice::Updated).collect();
        for notice in updates.iter().chain(&[Notice::Tools, Notice::Resources, Notice::Prompts]) {
            self.on_notice(notice);
        }
    }

    /// For a client that has been told only part of what there is.
    pub fn tell_again(&mut self, id: ClientId, uri: &str) {
        let client = self.client(id);
        if client.subscriptions.contains_key(uri) {
            client.tell(Notice::Updated(uri.into()));
        }
    }

    /// Takes what is new in the hub's ring. A change of state reaches a device's own subscribers as that.
    pub fn on_happenings(&mut self, hub: &Hub) {
        let after = std::mem::replace(&mut self.last_happening, hub.last_happening());
        if after == self.last_happening || self.is_empty() {
            return;
        }
        self.tell_subscribers(EVENTS_URI, |_| true);
        for happening in hub.happenings_after(after) {
            if let What::Event { device_id, .. } = &happening.what {
                self.tell_of_device(device_id);
            }
        }
    }

    fn tell_of_device(&mut self, device_id: &str) {
        for (id, uri) in self.by_device.get(device_id).into_iter().flatten() {
            if let Some(client) = self.clients.get_mut(id) {
                client.tell(Notice::Updated(uri.clone()));
            }
        }
    }

    pub fn on_boards_changed(&mut self) {
        self.tell_subscribers(BOARDS_URI, |_| true);
    }

    /// Any device may have come, gone or changed. Each client works out what that means for it, in its own time.
    pub fn on_every_device_changed(&mut self) {
        for uri in LISTS.into_iter().chain([BOARDS_URI]) {
            self.tell_subscribers(uri, |_| true);
        }
        for client in self.clients.values_mut().filter(|client| !client.subscriptions.is_empty()) {
            client.is_stale = true;
            client.wake.notify_one();
        }
    }

    pub fn on_devices_changed(&mut self, changed: &[DeviceId], catalog: &Catalog) {
        for device_id in changed {
            self.tell_of_device(device_id);
        }
        // A token may have a thousand sessions, and all of them see the same.
        let mut sees_any: HashMap<*const Caller, bool> = HashMap::new();
        for uri in LISTS {
            self.tell_subscribers(uri, |caller| {
                *sees_any.entry(Arc::as_ptr(caller)).or_insert_with(|| {
                    let visible = caller.scope.filter(catalog);
                    changed.iter().filter_map(|id| catalog.get(id)).any(|device| visible(device))
                })
            });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_uri.is_empty()
    }

    fn tell_subscribers(&mut self, uri: &str, mut is_concerned: impl FnMut(&Arc<Caller>) -> bool) {
        let Some((uri, ids)) = self.by_uri.get_key_value(uri) else { return };
        for id in ids {
            if let Some(client) = self.clients.get_mut(id).filter(|client| is_concerned(&client.caller)) {
                client.tell(Notice::Updated(uri.clone()));
            }
        }
    }
}

fn remove_member<T: Ord>(sets: &mut HashMap<Arc<str>, BTreeSet<T>>, key: &str, member: &T) {
    if let Some(set) = sets.get_mut(key) {
        set.remove(member);
        if set.is_empty() {
            sets.remove(key);
        }
    }
}

//! Which changes one client should hear about.

use std::{collections::BTreeSet, sync::Arc};

use harmony_link::Change;
use tokio::sync::{broadcast, watch};

use crate::{
    Caller, Engine,
    registry::Notice,
    resources::{self, ALL_URI, BOARDS_URI, DEVICE_TEMPLATE, STATUS_URI},
};

/// Notices for a client that is slow to take them merge, so it costs a fixed amount of memory.
pub(crate) struct Watcher {
    engine: Engine,
    caller: Arc<Caller>,
    uris: watch::Receiver<BTreeSet<String>>,
    notices: broadcast::Receiver<Notice>,
    /// Only while something is subscribed, so that other clients cost a command nothing.
    changes: Option<broadcast::Receiver<Change>>,
    due: BTreeSet<Notice>,
}

impl Watcher {
    pub fn new(engine: Engine, caller: Arc<Caller>, uris: watch::Receiver<BTreeSet<String>>) -> Self {
        let notices = engine.0.registry.notices.subscribe();
        let changes = (!uris.borrow().is_empty()).then(|| engine.0.link.changes());
        Self { engine, caller, uris, notices, changes, due: BTreeSet::new() }
    }

    /// `None` once the sender of the subscriptions is gone.
    pub async fn next(&mut self) -> Option<Notice> {
        while self.due.is_empty() {
            tokio::select! {
                changed = self.uris.changed() => {
                    changed.ok()?;
                    let is_wanted = !self.uris.borrow().is_empty();
                    self.changes = is_wanted.then(|| self.changes.take().unwrap_or_else(|| self.engine.0.link.changes()));
                }
                notice = self.notices.recv() => self.on_notice(notice.ok()),
                Some(change) = async { Some(self.changes.as_mut()?.recv().await) } => {
                    self.on_change(change.ok());
                    while let Some(changes) = self.changes.as_mut().filter(|changes| !changes.is_empty()) {
                        let change = changes.try_recv().ok();
                        self.on_change(change);
                    }
                }
            }
        }
        self.due.pop_first()
    }

    /// `None` stands for notices that were missed.
    fn on_notice(&mut self, notice: Option<Notice>) {
        match notice {
            Some(Notice::Updated(uri)) => self.mark(|subscribed| subscribed == uri),
            Some(list) => {
                self.due.insert(list);
            }
            None => {
                self.due.extend([Notice::Tools, Notice::Resources, Notice::Prompts]);
                self.mark(|_| true);
            }
        }
    }

    /// `None` stands for changes that were missed.
    fn on_change(&mut self, change: Option<Change>) {
        let catalog = self.engine.catalog();
        let caller = self.caller.clone();
        let visible = caller.scope.filter(&catalog);
        let device_of = |uri: &str| {
            let variables = resources::variables(DEVICE_TEMPLATE, uri)?;
            catalog.resolve(variables["id"].as_str()?, &visible).ok()
        };
        let is_list = |uri: &str| uri == ALL_URI || uri == STATUS_URI;
        match change {
            Some(Change::Device(id)) if catalog.get(&id).is_some_and(|device| visible(device)) => {
                self.mark(|uri| is_list(uri) || device_of(uri).is_some_and(|device| device.id == *id));
            }
            Some(Change::Device(_)) => {}
            Some(Change::Boards) => self.mark(|uri| uri == BOARDS_URI),
            Some(Change::Devices) | None => {
                self.mark(|uri| is_list(uri) || uri == BOARDS_URI || device_of(uri).is_some())
            }
        }
    }

    fn mark(&mut self, is_affected: impl Fn(&str) -> bool) {
        let may_read = |uri: &str| {
            resources::find(&self.engine.0.registry, uri)
                .is_some_and(|(resource, _)| resource.role <= self.caller.role)
        };
        let uris = self.uris.borrow();
        self.due.extend(
            uris.iter()
                .filter(|uri| is_affected(uri) && may_read(uri))
                .map(|uri| Notice::Updated(uri.clone())),
        );
    }
}

//! Telling clients what has changed. One task follows the home for all of them.

mod index;
mod subscriber;

use std::sync::{Arc, Weak};

use harmony_hub::DeviceBook;
use harmony_link::{Change, Link};
use index::Index;
use parking_lot::Mutex;
pub(crate) use subscriber::{MOST_FOR_A_CLIENT, Subscriber, Telling};
use tokio::sync::broadcast::{self, error::RecvError};
use tokio_util::task::AbortOnDropHandle;

use crate::registry::Notice;

pub(crate) struct Subscriptions {
    index: Arc<Mutex<Index>>,
    _following: AbortOnDropHandle<()>,
}

impl Subscriptions {
    pub fn start(link: &Link, book: DeviceBook, notices: broadcast::Receiver<Notice>) -> Self {
        let index = Arc::<Mutex<Index>>::default();
        let following =
            tokio::spawn(follow(Arc::downgrade(&index), link.clone(), book, link.changes(), notices));
        Self { index, _following: AbortOnDropHandle::new(following) }
    }
}

async fn follow(
    index: Weak<Mutex<Index>>,
    link: Link,
    book: DeviceBook,
    mut changes: broadcast::Receiver<Change>,
    mut notices: broadcast::Receiver<Notice>,
) {
    loop {
        let next = tokio::select! {
            change = changes.recv() => Next::Change(change.ok()),
            notice = notices.recv() => Next::Notice(notice),
        };
        let Some(index) = index.upgrade() else { return };
        let mut index = index.lock();
        match next {
            Next::Change(first) => {
                take_changes(&mut index, &book, first, &mut changes);
                link.read(|hub, _| index.on_happenings(hub));
            }
            Next::Notice(Ok(notice)) => index.on_notice(&notice),
            Next::Notice(Err(RecvError::Lagged(_))) => index.on_missed_notices(),
            Next::Notice(Err(RecvError::Closed)) => return,
        }
    }
}

enum Next {
    /// `None` stands for changes that were missed.
    Change(Option<Change>),
    Notice(Result<Notice, RecvError>),
}

/// Takes `first`, and all that has gathered behind it, as one change.
fn take_changes(
    index: &mut Index,
    book: &DeviceBook,
    first: Option<Change>,
    rest: &mut broadcast::Receiver<Change>,
) {
    let mut devices = Vec::new();
    let mut has_every_device_changed = false;
    let mut have_boards_changed = false;
    let gathered = std::iter::from_fn(|| (!rest.is_empty()).then(|| rest.try_recv().ok()));
    for change in [first].into_iter().chain(gathered) {
        match change {
            Some(Change::Device(id)) => devices.push(id),
            Some(Change::Happened) => {}
            Some(Change::Boards) => have_boards_changed = true,
            Some(Change::Devices) | None => has_every_device_changed = true,
        }
    }
    if index.is_empty() {
        return;
    }
    if has_every_device_changed {
        return index.on_every_device_changed();
    }
    if have_boards_changed {
        index.on_boards_changed();
    }
    index.on_devices_changed(&devices, &book.catalog());
}

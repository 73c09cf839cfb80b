//! Questions that wait on the status page, for as long as an owner has it open.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use harmony_home::Catalog;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};

use crate::{Caller, Question, Role, tokens::random_hex};

const MOST_OPEN: usize = 256;

/// An open page. The desk forgets it when it is dropped.
pub(crate) type Seat = Arc<Arc<Caller>>;

#[derive(Default)]
pub(crate) struct Desk {
    seats: Mutex<Vec<Weak<Arc<Caller>>>>,
    /// An id starts with this count, so that ids sort in the order they were asked.
    asked: std::sync::atomic::AtomicU64,
    pub open: watch::Sender<BTreeMap<String, (Question, oneshot::Sender<bool>)>>,
}

fn may_answer(caller: &Caller, catalog: &Catalog, question: &Question) -> bool {
    caller.role == Role::Owner
        && catalog.get(&question.device_id).is_some_and(|device| caller.scope.filter(catalog)(device))
}

struct Withdraw<'a>(&'a Desk, String);

impl Drop for Withdraw<'_> {
    fn drop(&mut self) {
        self.0.open.send_modify(|open| drop(open.remove(&self.1)));
    }
}

impl Desk {
    /// `None` at once if no page could show it.
    pub async fn ask(&self, catalog: &Catalog, question: Question) -> Option<bool> {
        let is_seen = self
            .seats
            .lock()
            .iter()
            .filter_map(Weak::upgrade)
            .any(|caller| may_answer(&caller, catalog, &question));
        if !is_seen || self.open.borrow().len() >= MOST_OPEN {
            return None;
        }
        let (withdraw, (answer, answered)) = (
            Withdraw(
                self,
                format!(
                    "q{:016x}{}",
                    self.asked.fetch_add(1, std::sync::atomic::Ordering::Relaxed),
                    random_hex(16)
                ),
            ),
            oneshot::channel(),
        );
        self.open.send_modify(|open| drop(open.insert(withdraw.1.clone(), (question, answer))));
        answered.await.ok()
    }
}

#[cfg_attr(not(feature = "http"), allow(dead_code, reason = "the page is part of the listener"))]
impl Desk {
    pub fn seat(&self, caller: Arc<Caller>) -> Seat {
        let (seat, mut seats) = (Arc::new(caller), self.seats.lock());
        seats.retain(|seat| seat.strong_count() > 0);
        seats.push(Arc::downgrade(&seat));
        seat
    }

    pub fn questions(&self, caller: &Caller, catalog: &Catalog) -> Value {
        let open = self.open.borrow();
        open.iter()
            .filter(|(_, (question, _))| may_answer(caller, catalog, question))
            .map(|(id, (question, _))| (id, json!(question)))
            .collect()
    }

    /// False if there is no such question for this caller.
    pub fn answer(&self, caller: &Caller, catalog: &Catalog, id: &str, approves: bool) -> bool {
        self.open.send_if_modified(|open| {
            let is_theirs = open.get(id).is_some_and(|(question, _)| may_answer(caller, catalog, question));
            is_theirs && open.remove(id).is_some_and(|(_, answer)| answer.send(approves).is_ok())
        })
    }
}

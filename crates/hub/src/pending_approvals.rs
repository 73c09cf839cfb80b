//! Putting questions to the people at home: in the app, and on any status page that an owner has open.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use futures::future::BoxFuture;
use harmony_home::Catalog;
use parking_lot::Mutex;
use tokio::{
    sync::{oneshot, watch},
    time::Instant,
};

use crate::{APPROVAL_PATIENCE, Caller, Decision, Question, Role, random_hex};

/// Puts a question to a person in the app. The future is dropped when the question is over.
pub type Approver = Arc<dyn Fn(Question) -> BoxFuture<'static, bool> + Send + Sync>;

/// Questions are put to its viewer for as long as this is kept.
pub struct OpenPage {
    viewer: Arc<Caller>,
}

struct Pending {
    question: Question,
    asked_at: Instant,
    answer: oneshot::Sender<bool>,
}

#[derive(Default)]
pub struct PendingApprovals {
    approver: Mutex<Option<Approver>>,
    pages: Mutex<Vec<Weak<OpenPage>>>,
    /// By id. An id starts with a count, so they sort in the order they were asked.
    on_pages: Mutex<BTreeMap<String, Pending>>,
    asked: AtomicU64,
    changed: watch::Sender<()>,
}

/// Takes a question off the pages when its asker stops waiting.
struct Shown<'a> {
    approvals: &'a PendingApprovals,
    id: String,
}

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        self.approvals.on_pages.lock().remove(&self.id);
        self.approvals.changed.send_replace(());
    }
}

fn may_answer(caller: &Caller, catalog: &Catalog, question: &Question) -> bool {
    caller.role == Role::Owner
        && catalog.get(&question.device_id).is_some_and(|device| caller.scope.filter(catalog)(device))
}

impl PendingApprovals {
    pub fn set_approver(&self, approver: Option<Approver>) {
        *self.approver.lock() = approver;
    }

    /// The first answer counts.
    pub async fn ask(&self, catalog: &Catalog, question: Question) -> Decision {
        let in_app = self.ask_in_app(question.clone());
        let on_pages = self.ask_on_pages(catalog, question);
        tokio::select! {
            Some(approves) = in_app => Decision::of(approves),
            Some(approves) = on_pages => Decision::of(approves),
            else => Decision::NobodyToAsk,
        }
    }

    async fn ask_in_app(&self, question: Question) -> Option<bool> {
        let approver = self.approver.lock().clone()?;
        Some(approver(question).await)
    }

    /// `None` at once if no page could show it.
    async fn ask_on_pages(&self, catalog: &Catalog, question: Question) -> Option<bool> {
        let pages: Vec<Arc<OpenPage>> = self.pages.lock().iter().filter_map(Weak::upgrade).collect();
        if !pages.into_iter().any(|page| may_answer(&page.viewer, catalog, &question)) {
            return None;
        }
        let count = self.asked.fetch_add(1, Ordering::Relaxed);
        let shown = Shown { approvals: self, id: format!("q{count:016x}{}", random_hex(16)) };
        let (answer, answered) = oneshot::channel();
        self.on_pages.lock().insert(shown.id.clone(), Pending { question, asked_at: Instant::now(), answer });
        self.changed.send_replace(());
        answered.await.ok()
    }

    pub fn open_page(&self, viewer: Arc<Caller>) -> Arc<OpenPage> {
        let page = Arc::new(OpenPage { viewer });
        let mut pages = self.pages.lock();
        pages.retain(|page| page.strong_count() > 0);
        pages.push(Arc::downgrade(&page));
        page
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// The questions that this caller may answer, by id, each with its milliseconds left.
    pub fn questions(&self, caller: &Caller, catalog: &Catalog) -> BTreeMap<String, (Question, u64)> {
        let on_pages = self.on_pages.lock();
        let theirs = on_pages.iter().filter(|(_, pending)| may_answer(caller, catalog, &pending.question));
        let left = |pending: &Pending| {
            APPROVAL_PATIENCE.saturating_sub(pending.asked_at.elapsed().as_millis() as u64)
        };
        theirs.map(|(id, pending)| (id.clone(), (pending.question.clone(), left(pending)))).collect()
    }

    /// False if there is no such question for this caller.
    pub fn answer(&self, caller: &Caller, catalog: &Catalog, id: &str, approves: bool) -> bool {
        let mut on_pages = self.on_pages.lock();
        let is_theirs = on_pages.get(id).is_some_and(|it| may_answer(caller, catalog, &it.question));
        is_theirs && on_pages.remove(id).is_some_and(|pending| pending.answer.send(approves).is_ok())
    }
}

//! Notifications as their readers get them: MCP clients, the page, the app and the webhook.

use std::sync::Arc;

use harmony_hub::time::{Notification, RoutineBook};
use harmony_routines::Calendar;
use serde_json::{Value, json};
use tokio::sync::{broadcast, watch};

use crate::{Engine, Invocation, Registry, registry::Notice, resources::add_json};

const URI: &str = "harmony://notifications";

pub(super) fn register(registry: &Registry) -> Result<(), String> {
    let about = "What routines have said, and reports of those that did not run, newest first";
    add_json(registry, URI, "notifications", about, |call| {
        Ok(json!({ "notifications": latest_for(call, usize::MAX) }).to_string())
    })
}

/// Newest first.
pub(crate) fn latest_for(call: &Invocation, most: usize) -> Vec<Value> {
    let book = &call.engine.0.time.keeper.routines;
    let catalog = call.engine.catalog();
    let all = book.notifications_after(0);
    let shown = all.iter().rev().filter(|it| it.reach.is_told_to(&call.caller, &catalog));
    shown.take(most).map(|it| as_json(it, &book.calendar())).collect()
}

pub(super) fn as_json(notification: &Notification, calendar: &Calendar) -> Value {
    let Notification { id, time, text, routine_id, name, run, .. } = notification;
    let kind = if routine_id.is_some() && run.is_none() { "message" } else { "report" };
    let mut shown = json!({ "id": id, "time": calendar.written(*time), "type": kind, "text": text });
    let result = run.as_ref().map(|run| json!(run.result));
    let cause = run.as_ref().and_then(|run| Some(json!(run.why?)));
    let routine_id = routine_id.as_deref().map(Value::from);
    let name = name.as_deref().map(Value::from);
    for (field, value) in [("routine_id", routine_id), ("name", name), ("result", result), ("cause", cause)] {
        if let Some(value) = value {
            shown[field] = value;
        }
    }
    shown
}

/// Follows the notifications that are raised from the hub's start on. One who is 200 behind loses the oldest.
pub struct Notifications {
    book: RoutineBook,
    changes: watch::Receiver<()>,
    last: u64,
}

impl Notifications {
    pub(super) fn of(book: RoutineBook) -> Self {
        Self { changes: book.changes(), last: book.last_old_notification(), book }
    }

    pub(super) async fn next_raised(&mut self) -> Arc<Notification> {
        loop {
            self.changes.mark_unchanged();
            if let Some(next) = self.book.notifications_after(self.last).into_iter().next() {
                self.last = next.number;
                return next;
            }
            self.changes.changed().await.expect("the book is held here");
        }
    }

    /// Waits for the next, and gives it as JSON.
    pub async fn next(&mut self) -> String {
        as_json(&*self.next_raised().await, &self.book.calendar()).to_string()
    }
}

impl Engine {
    pub fn notifications(&self) -> Notifications {
        Notifications::of(self.0.time.keeper.routines.clone())
    }
}

pub(super) async fn tell_subscribers(book: RoutineBook, notices: broadcast::Sender<Notice>) {
    let mut notifications = Notifications::of(book);
    loop {
        notifications.next_raised().await;
        let _ = notices.send(Notice::Updated(URI.into()));
    }
}

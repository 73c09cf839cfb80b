//! Running the app's ArkTS handlers and waiting for what they return.

use std::{collections::HashMap, sync::Arc};

use harmony_link::drivers::Task;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::{App, Message};

pub type RunId = u32;

/// How a handler ended, as ArkTS tells it.
pub enum HandlerEnd {
    /// Its result as JSON, or why that could not be made.
    Returned(String),
    Threw(String),
}

pub(crate) enum HandlerError {
    Threw(String),
    NeverStarted,
}

impl std::fmt::Display for HandlerError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Threw(message) => f.write_str(message),
            Self::NeverStarted => f.write_str("The app is closing."),
        }
    }
}

pub(crate) type HandlerResult = Result<Value, HandlerError>;

struct OpenRun {
    result: oneshot::Sender<HandlerResult>,
    /// For a device: whose deadline decides whether the handler may start.
    task: Option<Arc<Task>>,
}

#[derive(Default)]
struct Table {
    /// Let go when the bridge stops, so that a closed bridge holds nothing of the app's.
    app: Option<Arc<dyn App>>,
    open: HashMap<RunId, OpenRun>,
    last_id: RunId,
}

impl Table {
    fn tell(&self, message: Message) {
        if let Some(app) = &self.app {
            app.tell(message);
        }
    }
}

/// The runs that ArkTS has been asked for and has not ended. Clones share them.
#[derive(Clone)]
pub(crate) struct HandlerRuns(Arc<Mutex<Table>>);

impl HandlerRuns {
    pub fn new(app: Arc<dyn App>) -> Self {
        Self(Arc::new(Mutex::new(Table { app: Some(app), ..Table::default() })))
    }

    pub fn handler(&self, key: String) -> Handler {
        Handler { runs: self.clone(), key }
    }

    pub fn disconnect(&self) {
        *self.0.lock() = Table::default();
    }

    pub fn may_begin(&self, id: RunId) -> bool {
        let open = &mut self.0.lock().open;
        let is_in_time =
            open.get(&id).is_some_and(|run| run.task.as_ref().is_none_or(|task| task.is_in_time()));
        if !is_in_time {
            open.remove(&id);
        }
        is_in_time
    }

    pub fn end(&self, id: RunId, end: HandlerEnd) {
        let Some(run) = self.0.lock().open.remove(&id) else { return };
        let result = match end {
            HandlerEnd::Returned(json) => Ok(serde_json::from_str(&json).unwrap_or(Value::String(json))),
            HandlerEnd::Threw(message) => Err(HandlerError::Threw(message)),
        };
        let _ = run.result.send(result);
    }
}

/// One ArkTS function, known by its key.
pub(crate) struct Handler {
    runs: HandlerRuns,
    key: String,
}

impl Handler {
    /// Asks ArkTS now, not when the result is awaited, so that handlers start in the order of these calls.
    pub fn run(&self, argument: &impl Serialize, task: Option<Arc<Task>>) -> Run {
        let argument_json = serde_json::to_string(argument).expect("arguments are plain data");
        let (sender, result) = oneshot::channel();
        let mut table = self.runs.0.lock();
        table.last_id = table.last_id.wrapping_add(1);
        let id = table.last_id;
        table.open.insert(id, OpenRun { result: sender, task });
        table.tell(Message::RunHandler { run: id, handler: self.key.clone(), argument_json });
        Run { runs: self.runs.clone(), id, result }
    }
}

/// Dropping it before it has ended withdraws it.
pub(crate) struct Run {
    runs: HandlerRuns,
    id: RunId,
    result: oneshot::Receiver<HandlerResult>,
}

impl Run {
    pub async fn result(mut self) -> HandlerResult {
        (&mut self.result).await.unwrap_or(Err(HandlerError::NeverStarted))
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let mut table = self.runs.0.lock();
        if table.open.remove(&self.id).is_some() {
            table.tell(Message::Withdrawn { run: self.id });
        }
    }
}

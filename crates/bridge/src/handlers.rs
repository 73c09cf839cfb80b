//! Running the app's ArkTS handlers and waiting for what they return.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::{App, Message, app_driver::AppJob, interrupted::InterruptedRuns};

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
    Interrupted,
}

impl std::fmt::Display for HandlerError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Threw(message) => f.write_str(message),
            Self::NeverStarted => f.write_str("The app is closing."),
            Self::Interrupted => f.write_str("a later command interrupted it"),
        }
    }
}

pub(crate) type HandlerResult = Result<Value, HandlerError>;

struct OpenRun {
    result: oneshot::Sender<HandlerResult>,
    /// For a device: whose deadline decides whether the handler may start.
    job: Option<Arc<AppJob>>,
}

#[derive(Default)]
struct Table {
    /// Let go when the bridge stops, so that a closed bridge holds nothing of the app's.
    app: Option<Arc<dyn App>>,
    open: HashMap<RunId, OpenRun>,
    /// By device: the open run that last began to move it.
    moving: HashMap<String, RunId>,
    interrupted: InterruptedRuns,
    last_id: RunId,
}

impl Table {
    fn remove(&mut self, id: RunId) -> Option<OpenRun> {
        let run = self.open.remove(&id)?;
        if let Some(device_id) = run.job.as_ref().and_then(|job| job.moves())
            && self.moving.get(device_id) == Some(&id)
        {
            self.moving.remove(device_id);
        }
        Some(run)
    }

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
        let mut table = self.0.lock();
        let is_in_time =
            table.open.get(&id).is_some_and(|run| run.job.as_ref().is_none_or(|job| job.begin()));
        if !is_in_time {
            table.remove(id);
        }
        is_in_time
    }

    /// Ends and gives the run that was moving the device which `id` is about to move.
    pub fn take_over(&self, id: RunId) -> Option<RunId> {
        let mut table = self.0.lock();
        let device_id = table.open.get(&id)?.job.as_ref()?.moves()?.to_owned();
        table.interrupted.on_motion_begun(&device_id, id);
        let earlier = table.moving.insert(device_id.clone(), id)?;
        let OpenRun { result, job } = table.remove(earlier)?;
        let _ = result.send(Err(HandlerError::Interrupted));
        table.interrupted.add(&device_id, earlier, job?, id);
        Some(earlier)
    }

    /// `None` once the run has ended or been interrupted.
    pub fn job(&self, id: RunId) -> Option<Arc<AppJob>> {
        self.0.lock().open.get(&id)?.job.clone()
    }

    pub fn end(&self, id: RunId, end: HandlerEnd) {
        let result = match end {
            HandlerEnd::Returned(json) => Ok(serde_json::from_str(&json).unwrap_or(Value::String(json))),
            HandlerEnd::Threw(message) => Err(HandlerError::Threw(message)),
        };
        let mut table = self.0.lock();
        let run = table.remove(id);
        let due = match (&run, &result) {
            (Some(OpenRun { job: Some(job), .. }), _) => job.moves().and_then(|device_id| {
                table.interrupted.on_motion_ended(device_id, result.is_ok() || job.is_under_way())
            }),
            (None, Ok(Value::Object(state))) => {
                table.interrupted.on_returned(id, state.clone().into_iter().collect())
            }
            _ => None,
        };
        drop(table);
        if let Some((job, state)) = due {
            job.report(state);
        }
        if let Some(run) = run {
            let _ = run.result.send(result);
        }
    }
}

/// One ArkTS function, known by its key.
pub(crate) struct Handler {
    runs: HandlerRuns,
    key: String,
}

impl Handler {
    /// Asks ArkTS now, not when the result is awaited, so that handlers start in the order of these calls.
    pub fn run(&self, argument: &impl Serialize, job: Option<Arc<AppJob>>) -> Run {
        let argument_json = serde_json::to_string(argument).expect("arguments are plain data");
        let (sender, result) = oneshot::channel();
        let mut table = self.runs.0.lock();
        table.last_id = table.last_id.wrapping_add(1);
        let id = table.last_id;
        table.open.insert(id, OpenRun { result: sender, job });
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
        if table.remove(self.id).is_some() {
            table.tell(Message::Withdrawn { run: self.id });
        }
    }
}

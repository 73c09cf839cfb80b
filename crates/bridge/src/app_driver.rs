//! The app driver: one command in the hands of ArkTS code, from its start to its end.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use harmony_home::{Command, State};
use harmony_link::{
    Interrupters, JobEnd, Link,
    drivers::{Driver, Task},
};
use serde::Serialize;
use serde_json::Value;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::{
    Error,
    handlers::{Handler, HandlerError, HandlerResult, Run},
};

/// How long past the deadline a handler that has started is waited for.
const GRACE: Duration = Duration::from_secs(10);
/// How far from its target, in percent, a motor may come to rest and have arrived.
const POSITION_TOLERANCE: f64 = 3.0;

/// `DeviceCommand` in ArkTS.
#[derive(Serialize)]
struct DeviceCommand<'a> {
    #[serde(flatten)]
    command: &'a Command,
    target: &'a State,
}

pub(crate) struct AppDriver {
    link: Link,
    handler: Handler,
    /// Once the device is gone, its old handler must not speak for another of the same id.
    removed: CancellationToken,
}

impl AppDriver {
    pub fn new(link: Link, handler: Handler) -> Self {
        Self { link, handler, removed: CancellationToken::new() }
    }
}

impl Drop for AppDriver {
    fn drop(&mut self) {
        self.removed.cancel();
    }
}

impl Driver for AppDriver {
    fn run(&self, task: Task) {
        if task.job.command.is_query() {
            // The app reports changes as they happen, so the board's last report is the answer.
            return task.end(JobEnd::Done(State::new()));
        }
        let job = Arc::new(AppJob {
            task,
            link: self.link.clone(),
            removed: self.removed.clone(),
            is_under_way: AtomicBool::new(false),
            has_ended: AtomicBool::new(false),
        });
        let command = DeviceCommand { command: &job.task.job.command, target: &job.task.job.target };
        let run = self.handler.run(&command, Some(job.clone()));
        tokio::spawn(async move { job.follow(run).await });
    }
}

pub(crate) struct AppJob {
    task: Task,
    link: Link,
    removed: CancellationToken,
    is_under_way: AtomicBool,
    /// The caller has had an answer, so what the handler says now is only a report.
    has_ended: AtomicBool,
}

impl AppJob {
    /// The device's id, if this command moves it.
    pub fn moves(&self) -> Option<&str> {
        let job = &self.task.job;
        job.device.is_motion(&job.command).then_some(&job.device.id)
    }

    /// False if it is too late to start the handler.
    pub fn begin(&self) -> bool {
        let is_in_time = self.task.is_in_time();
        if is_in_time && self.moves().is_some() {
            // A handler expects one command at a time, unless it says that it is under way.
            self.task.yield_to(Interrupters::Stop);
        }
        is_in_time
    }

    pub fn is_under_way(&self) -> bool {
        self.is_under_way.load(Ordering::Relaxed)
    }

    pub fn under_way(&self, state: State) -> Result<(), Error> {
        if self.moves().is_none() {
            return Err(Error::bad_request(
                "only a command that moves a curtain, valve or door is under way",
            ));
        }
        self.task.job.device.check_state(&state).map_err(Error::bad_request)?;
        if self.has_ended.load(Ordering::Relaxed) {
            self.report(state);
        } else {
            self.is_under_way.store(true, Ordering::Relaxed);
            self.task.yield_to(Interrupters::AnyMotion);
            self.task.under_way(state);
        }
        Ok(())
    }

    async fn follow(&self, run: Run) {
        let mut result = pin!(run.result());
        let mut in_time = timeout(self.task.time_left(), &mut result).await;
        if in_time.is_err() && !self.is_under_way() {
            in_time = timeout(GRACE, &mut result).await;
        }
        if let Ok(result) = in_time {
            return self.end(self.end_of(result));
        }
        self.has_ended.store(true, Ordering::Relaxed);
        self.task.end(JobEnd::Unconfirmed("its handler never returned".to_owned()));
        // A motion may take minutes. It can still be interrupted, and it still says where it ended.
        if self.moves().is_some()
            && let Some(result) = self.removed.run_until_cancelled(result).await
            && let JobEnd::Done(state) = self.end_of(result)
        {
            self.report(state);
        }
    }

    fn end(&self, end: JobEnd) {
        if let JobEnd::Done(state) = &end
            && let Some(position) = self.halted_at(state)
        {
            // Through the task, so that it follows the handler's earlier reports.
            self.task.under_way(state.clone());
            self.task.no_longer_under_way();
            return self.task.end(JobEnd::Unconfirmed(format!("it came to rest at position {position}")));
        }
        self.task.end(end);
    }

    /// Where it is, if it set off for a position and that is somewhere else. A `stop` decides none.
    fn halted_at(&self, state: &State) -> Option<f64> {
        let position = state.get("position").filter(|_| self.is_under_way())?.as_f64()?;
        let goal = self.task.job.changes().get("position")?.as_f64()?;
        ((position - goal).abs() > POSITION_TOLERANCE).then_some(position)
    }

    fn end_of(&self, result: HandlerResult) -> JobEnd {
        let changes = self.task.job.changes();
        match result {
            Ok(Value::Object(reported)) => JobEnd::Done(changes.into_iter().chain(reported).collect()),
            Ok(Value::Null) => JobEnd::Done(changes),
            Ok(_) => JobEnd::Unconfirmed("its handler returned something that is not a state".to_owned()),
            Err(HandlerError::Threw(message)) => JobEnd::Failed(message),
            Err(error @ HandlerError::Interrupted) => JobEnd::Unconfirmed(error.to_string()),
            Err(HandlerError::NeverStarted) => JobEnd::Late,
        }
    }

    pub fn report(&self, state: State) {
        let id = &self.task.job.device.id;
        if !self.removed.is_cancelled()
            && let Err(error) = self.link.report(id, Some(state))
        {
            tracing::warn!("the handler of {id} gave a state that made no sense: {error}");
        }
    }
}

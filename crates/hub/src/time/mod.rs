//! Routines and history: what they store, and the task that follows the home for both.

mod clocks;
mod database;
mod follower;
mod history;
mod routines;

use std::{path::Path, time::Duration};

use clocks::Clocks;
use follower::Follower;
use harmony_home::TimeSettings;
use harmony_link::Link;
use harmony_routines::Calendar;
pub use history::{Gap, GapCause, History, HistoryEntry, HistoryPage, HistoryQuery, Recorded};
use jiff::tz::TimeZone;
pub use routines::{Edit, Listed, Maker, Notification, Reach, RoutineBook, Saved};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{CommandService, DeviceBook, SceneBook, StoreError};

/// How long a hub that is stopping waits for a disk.
const CLOSE_PATIENCE: Duration = Duration::from_secs(15);

/// What routines and history work with.
#[derive(Clone)]
pub struct Surroundings {
    pub link: Link,
    pub service: CommandService,
    pub devices: DeviceBook,
    pub scenes: SceneBook,
}

pub struct Timekeeper {
    pub routines: RoutineBook,
    pub history: History,
    /// Where this hub is for one command, what that changed is kept for the next one's undo.
    one_shot: Option<CommandService>,
    stopping: CancellationToken,
    closing: CancellationToken,
    tasks: TaskTracker,
}

fn calendar_of(settings: &TimeSettings) -> Calendar {
    Calendar { zone: settings.zone.clone().unwrap_or(TimeZone::UTC), location: settings.location }
}

impl Timekeeper {
    /// Must be called on a Tokio runtime. A store that cannot be used is reported, and stops nothing else.
    /// Only a hub that `is_lasting` ever runs routines.
    pub fn start(
        around: Surroundings,
        settings: &TimeSettings,
        data_dir: Option<&Path>,
        is_lasting: bool,
    ) -> Result<Self, StoreError> {
        let calendar = calendar_of(settings);
        let clocks = Clocks::new(around.link.clone());
        let routines = RoutineBook::open(&settings.routines, calendar, clocks.clone(), data_dir, is_lasting)?;
        let history = History::open(around.link.clone(), clocks.clone(), settings.history, data_dir)?;
        let one_shot = (!is_lasting && data_dir.is_some()).then(|| around.service.clone());
        if let Some(service) = &one_shot {
            for (caller, changes) in history.take_last_changes() {
                service.with_last_changes(|all| all.keep(&caller, 0, changes.into()));
            }
        }
        let stopping = CancellationToken::new();
        let closing = CancellationToken::new();
        let tasks = TaskTracker::new();
        let follower = Follower::new(around, clocks, routines.clone(), history.clone());
        tasks.spawn(follower.run(stopping.clone(), closing.clone()));
        tasks.close();
        Ok(Self { routines, history, one_shot, stopping, closing, tasks })
    }

    /// Takes what the home file says now.
    pub async fn set_settings(&self, settings: TimeSettings) {
        let routines = self.routines.clone();
        let history = self.history.clone();
        let set = tokio::task::spawn_blocking(move || {
            routines.set_written(&settings.routines, calendar_of(&settings));
            history.set_limits(settings.history);
        });
        let _ = set.await;
    }

    /// No more firings begin. What comes due is left to the next hub.
    pub fn stop_firing(&self) {
        self.stopping.cancel();
    }

    /// Waits for the firings under way and for the disk, and lets another hub take over.
    pub async fn close(&self) {
        self.stop_firing();
        self.closing.cancel();
        let last_changes = self.one_shot.as_ref().map(|service| service.with_last_changes(|all| all.all()));
        let closed = async {
            self.tasks.wait().await;
            self.routines.stand_down();
            if self.routines.is_stored() {
                self.history.close(last_changes.unwrap_or_default()).await;
            }
        };
        if tokio::time::timeout(CLOSE_PATIENCE, closed).await.is_err() {
            tracing::error!(
                "the disk does not answer, so the latest history and routines' results are not stored"
            );
        }
    }
}

impl Drop for Timekeeper {
    fn drop(&mut self) {
        self.stopping.cancel();
        self.closing.cancel();
    }
}

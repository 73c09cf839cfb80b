//! The one task that follows the home: it gives each change its cause, and hands it to history and to the routines.

use std::{collections::HashSet, pin::pin, sync::Arc, time::Duration};

use futures::FutureExt;
use harmony_link::{Change, Happening, Hub, What};
use tokio::{
    sync::broadcast::{self, error::TryRecvError},
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

use super::{Clocks, History, RoutineBook, Surroundings, routines::Runner};
use crate::causes::Cause;

/// What fell due while the hub was down waits this long at most for the boards to announce themselves.
const BOARDS_PATIENCE: Duration = Duration::from_secs(3);
const STRAGGLERS_PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Follower {
    around: Surroundings,
    changes: broadcast::Receiver<Change>,
    history: History,
    runner: Runner,
    last_happening: u64,
    last_happened_at: harmony_link::Millis,
    news: News,
}

/// The devices whose state or reachability has changed.
#[derive(Default)]
struct News {
    devices: HashSet<Arc<str>>,
    is_of_every_device: bool,
}

impl News {
    /// `None` stands for changes that were missed.
    fn add(&mut self, change: Option<Change>) {
        match change {
            Some(Change::Device(id)) => drop(self.devices.insert(id)),
            Some(Change::Devices) | None => self.is_of_every_device = true,
            Some(Change::Boards | Change::Happened) => {}
        }
    }
}

impl Follower {
    pub fn new(around: Surroundings, clocks: Clocks, routines: RoutineBook, history: History) -> Self {
        Self {
            changes: around.link.changes(),
            last_happening: around.link.read(|hub, _| hub.last_happening()).unwrap_or_default(),
            last_happened_at: around.link.now(),
            runner: Runner::new(around.clone(), clocks, routines),
            around,
            history,
            news: News { is_of_every_device: true, ..News::default() },
        }
    }

    pub async fn run(mut self, stopping: CancellationToken, closing: CancellationToken) {
        let link = self.around.link.clone();
        let mut boards_heard = pin!(tokio::time::timeout(BOARDS_PATIENCE, link.ready()).fuse());
        let mut link_stopped = pin!(link.stopped());
        let mut closed = pin!(closing.cancelled());
        let mut timer = pin!(sleep(Duration::ZERO));
        let mut timer_at = None;
        loop {
            if stopping.is_cancelled() {
                self.runner.stop_firing();
            }
            self.take_news();
            let wake_at = self.runner.step();
            // Waking early is harmless, and cheaper than moving the timer for every change.
            if let Some((at, wait)) = wake_at.filter(|(at, _)| timer_at.is_none_or(|set| *at < set)) {
                timer.as_mut().reset(Instant::now() + wait);
                timer_at = Some(at);
            }
            tokio::select! {
                biased;
                () = &mut closed => break,
                () = &mut link_stopped => break,
                () = self.runner.next_result() => {}
                () = &mut timer, if timer_at.is_some() => timer_at = None,
                _ = &mut boards_heard => self.runner.begin_keeping_time(),
                change = self.changes.recv() => self.news.add(change.ok()),
            }
        }
        self.runner.finish().await;
        self.take_stragglers().await;
    }

    /// A large group's changes trail its outcomes.
    async fn take_stragglers(&mut self) {
        let give_up_at = Instant::now() + STRAGGLERS_PATIENCE;
        loop {
            let is_behind = self.around.link.read(|hub, _| hub.awaits_happenings()) == Some(true);
            self.take_news();
            if !is_behind {
                return;
            }
            if tokio::time::timeout_at(give_up_at, self.changes.recv()).await.is_err() {
                return self.history.record_loss(self.last_happened_at);
            }
        }
    }

    fn take_news(&mut self) {
        loop {
            match self.changes.try_recv() {
                Err(TryRecvError::Empty | TryRecvError::Closed) => break,
                change => self.news.add(change.ok()),
            }
        }
        self.runner.take_edits();
        let news = std::mem::take(&mut self.news);
        let link = self.around.link.clone();
        let Some((happenings, now)) = link.read(|hub, now| (self.look(hub, now, &news), now)) else { return };
        let Some((first, last)) = happenings.first().zip(happenings.last()) else { return };
        if first.number > self.last_happening + 1 {
            self.history.record_loss(self.last_happened_at);
        }
        self.last_happening = last.number;
        self.last_happened_at = last.at;
        let caused = self.with_causes(happenings, now);
        for (happening, cause) in &caused {
            self.runner.on_happening(happening, cause.as_ref());
        }
        self.history.record(&caused);
    }

    /// Gives the happenings that are new.
    fn look(&mut self, hub: &Hub, now: harmony_link::Millis, news: &News) -> Vec<Arc<Happening>> {
        if news.is_of_every_device {
            let catalog = hub.catalog();
            self.history.see_all(hub, now, &catalog);
            self.runner.see_all(hub, now);
        } else {
            for id in &news.devices {
                self.history.see(hub, now, id);
                self.runner.see(hub, now, id);
            }
        }
        hub.happenings_after(self.last_happening).cloned().collect()
    }

    fn with_causes(
        &self,
        happenings: Vec<Arc<Happening>>,
        now: harmony_link::Millis,
    ) -> Vec<(Arc<Happening>, Option<Cause>)> {
        let catalog = self.around.link.read(|hub, _| hub.catalog()).unwrap_or_default();
        self.around.service.with_causes(|causes| {
            let mut caused = Vec::with_capacity(happenings.len());
            for happening in happenings {
                let cause = match &happening.what {
                    What::State { device_id, changed } => {
                        catalog.get(device_id).and_then(|device| causes.of_change(now, device, changed))
                    }
                    What::Event { .. } | What::Gap { .. } => None,
                };
                caused.push((happening, cause));
            }
            caused
        })
    }
}

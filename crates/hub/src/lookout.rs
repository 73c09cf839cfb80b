//! Looking at a file on another thread, for callers who can wait a moment but not for a stalled disk.

use std::{
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use crossbeam_channel::Sender;
use parking_lot::Mutex;
use tokio::{sync::oneshot, time::timeout};

use crate::storage;

pub(crate) struct Lookout {
    state: Arc<Mutex<State>>,
    wake: Sender<()>,
}

#[derive(Default)]
struct State {
    /// Those who share the next look. They are told in the order they came.
    waiting: Vec<oneshot::Sender<()>>,
    looking_since: Option<Instant>,
}

impl Lookout {
    pub fn start(name: &str, look: impl Fn() + Send + 'static) -> io::Result<Self> {
        let state = Arc::<Mutex<State>>::default();
        let (wake, woken) = crossbeam_channel::bounded(1);
        let own_state = state.clone();
        storage::spawn_thread(name, move || {
            for () in woken {
                let begun = State { waiting: Vec::new(), looking_since: Some(Instant::now()) };
                let waiting = std::mem::replace(&mut *own_state.lock(), begun).waiting;
                if !waiting.is_empty() {
                    look();
                }
                own_state.lock().looking_since = None;
                for waiter in waiting {
                    let _ = waiter.send(());
                }
            }
        })?;
        Ok(Self { state, wake })
    }

    /// Waits for a look that begins after this call. False, and at once, if a look has taken longer
    /// than `patience`. A thread that has yet to be given a processor is not late.
    pub async fn look(&self, patience: Duration) -> bool {
        if self.time_left(patience).is_none() {
            return false;
        }
        let (done, mut looked) = oneshot::channel();
        self.state.lock().waiting.push(done);
        // Requests that have come together then share one look, and one waking of its thread.
        tokio::task::yield_now().await;
        if !self.state.lock().waiting.is_empty() {
            let _ = self.wake.try_send(());
        }
        while let Some(time_left) = self.time_left(patience) {
            if let Ok(told) = timeout(time_left, &mut looked).await {
                return told.is_ok();
            }
        }
        false
    }

    fn time_left(&self, patience: Duration) -> Option<Duration> {
        let spent = self.state.lock().looking_since.map(|since| since.elapsed());
        patience.checked_sub(spent.unwrap_or_default())
    }
}

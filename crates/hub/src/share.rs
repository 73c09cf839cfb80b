//! One caller's share of the hub's time and memory. Past it they are slowed or refused, and nobody else notices.
//!
//! The hub has one thread for the link and for every message. A caller gets a turn on it for one
//! request at a time, and anything slow runs on another thread, one job at a time.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::Mutex as Turns,
    task::{spawn_blocking, yield_now},
    time::{Instant, sleep_until},
};

use crate::{Counted, Meter};

const MIB: usize = 1 << 20;
/// The work that a paced caller may cause, as bytes read and written.
const BYTES_A_SECOND: usize = 16 * MIB;
/// How far ahead of that pace a caller who has been quiet may get.
const BURST: Duration = Duration::from_millis(500);
/// The longest that past work makes a caller wait, so that one who has stopped misbehaving is soon served.
const MOST_DEBT: Duration = Duration::from_secs(3);
/// What a message costs beside its bytes, in work and in memory.
const BYTES_A_MESSAGE: usize = 1024;
/// Time on another thread counts this many times, so one caller keeps half a core busy at most.
const WORK_WEIGHT: u32 = 2;
/// Where reads wait at the limit of unread output, other requests go on until this many times that.
const OVERRUN: usize = 3;

pub struct Share {
    /// Bytes of answers and notifications that have been made and not yet taken.
    pub unread: Meter,
    /// Bytes of requests that have been read and not yet answered. See [`Self::weigh`].
    pub unanswered: Meter,
    /// Reads that have begun and not ended. Each holds a task, which costs far more than its message.
    pub open_reads: Meter,
    pub subscriptions: Meter,
    /// Open status pages.
    pub pages: Meter,
    /// When the work so far will have been paid for. `None` for a caller who is not paced.
    paid_at: Option<Mutex<Instant>>,
    requests: Turns<()>,
    notices: Turns<()>,
    unbegun_reads: Turns<()>,
    reads: Turns<()>,
    jobs: Arc<Turns<()>>,
}

impl Share {
    /// For the app itself and the client on stdio, whose hub it is.
    pub(crate) fn unpaced() -> Self {
        Self {
            unread: Meter::new(8 * MIB),
            unanswered: Meter::new(8 * MIB),
            open_reads: Meter::new(64),
            subscriptions: Meter::new(8192),
            pages: Meter::new(64),
            paid_at: None,
            requests: Turns::default(),
            notices: Turns::default(),
            unbegun_reads: Turns::default(),
            reads: Turns::default(),
            jobs: Arc::default(),
        }
    }

    pub(crate) fn paced() -> Self {
        Self { paid_at: Some(Mutex::new(Instant::now())), ..Self::unpaced() }
    }

    /// What a message of this length counts as.
    pub fn weigh(bytes: usize) -> usize {
        BYTES_A_MESSAGE + bytes
    }

    /// Counts bytes that were read from the caller, or written to them, as work.
    pub fn charge(&self, bytes: usize) {
        self.charge_time(Duration::from_secs_f64(bytes as f64 / BYTES_A_SECOND as f64));
    }

    /// Counts output as work, and as unread until the result is dropped.
    pub fn output(&self, bytes: usize) -> Counted {
        self.charge(bytes);
        self.unread.add(bytes)
    }

    /// So much is unread that even small requests must be refused.
    pub fn is_overrun(&self) -> bool {
        self.unread.held() >= OVERRUN * self.unread.limit()
    }

    /// Waits until a request may begin. Requests get their turns in the order they came.
    pub async fn turn_for_request(&self) {
        self.turn(&self.requests).await;
    }

    /// Waits until a notification may be sent. These have a queue of their own, so that they hold up no command.
    pub async fn turn_for_notice(&self) {
        self.unread.room().await;
        self.turn(&self.notices).await;
    }

    /// Waits while many reads are open. For a transport on which a request that has begun costs much memory.
    pub async fn turn_for_read(&self) {
        let _turn = self.unbegun_reads.lock().await;
        // Lets the one before be counted.
        yield_now().await;
        self.open_reads.room().await;
    }

    /// Runs a slow job on another thread, after the caller's earlier ones.
    pub async fn work<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> T {
        let turn = self.jobs.clone().lock_owned().await;
        self.pay().await;
        let began = Instant::now();
        // The turn goes with the job, which runs to its end even if nobody waits for it.
        let ended = spawn_blocking(move || (job(), turn)).await;
        self.charge_time(began.elapsed() * WORK_WEIGHT);
        match ended.map_err(|error| error.try_into_panic()) {
            Ok((result, _turn)) => result,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is stopping, and is about to drop this too.
            Err(Err(_)) => std::future::pending().await,
        }
    }

    /// As [`Self::work`], for a job that makes output. It waits for the caller to take what they have been given.
    pub async fn read<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> T {
        let _open = self.open_reads.add(1);
        let _turn = self.reads.lock().await;
        // Lets the last read's output reach its transport, where it is counted.
        yield_now().await;
        self.unread.room().await;
        self.work(job).await
    }

    async fn turn(&self, queue: &Turns<()>) {
        if self.paid_at.is_none() {
            return;
        }
        let _turn = queue.lock().await;
        self.pay().await;
        self.charge(BYTES_A_MESSAGE);
        // Everyone else who is ready goes first.
        yield_now().await;
    }

    fn charge_time(&self, cost: Duration) {
        if let Some(paid_at) = &self.paid_at {
            let mut paid_at = paid_at.lock();
            let now = Instant::now();
            *paid_at = (now.max(*paid_at) + cost).min(now + MOST_DEBT);
        }
    }

    async fn pay(&self) {
        let Some(paid_at) = self.paid_at.as_ref().map(|at| *at.lock()) else { return };
        if paid_at > Instant::now() + BURST {
            sleep_until(paid_at - BURST).await;
        }
    }
}

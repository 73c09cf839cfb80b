//! The handle that the ArkTS thread holds. Nothing here waits for the bridge's thread.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
};

use harmony_link::{Event, Inbox};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::{
    App, Error, HandlerEnd, Level, Message, Request, RunId, Setup, handlers::HandlerRuns, logging, requests,
};

pub type RequestId = u32;

pub(crate) enum Input {
    Request(RequestId, Request),
    Close,
}

/// Dropping it closes the bridge.
pub struct Bridge {
    inputs: mpsc::UnboundedSender<Input>,
    inbox: Inbox,
    runs: HandlerRuns,
    /// Held until the stop is acknowledged: Ark can discard what is queued for a callback that is released.
    app: Mutex<Option<Arc<dyn App>>>,
}

thread_local! {
    /// Makes a thread for slow work log where its bridge does.
    static WORKER_LOGS: std::cell::Cell<Option<tracing::dispatcher::DefaultGuard>> = const { std::cell::Cell::new(None) };
}

impl Bridge {
    /// The first message is [`Message::Started`] or [`Message::Stopped`].
    pub fn start<A: App>(setup: Setup, app: A) -> std::io::Result<Self> {
        let (inputs, incoming) = mpsc::unbounded_channel();
        let (inbox, mailbox) = Inbox::new();
        let app: Arc<dyn App> = Arc::new(app);
        let runs = HandlerRuns::new(app.clone());
        let bridge = Self { inputs, inbox, runs: runs.clone(), app: Mutex::new(Some(app.clone())) };
        let logs = logging::start(Level::INFO, A::log)?;
        let for_workers = logs.clone();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .on_thread_start(move || WORKER_LOGS.set(Some(tracing::dispatcher::set_default(&for_workers))))
            .on_thread_stop(|| WORKER_LOGS.set(None))
            .build()?;
        thread::Builder::new().name("harmony-mcp".into()).spawn(move || {
            let _logs = tracing::dispatcher::set_default(&logs);
            let serving = requests::serve(setup, app.clone(), runs.clone(), mailbox, incoming);
            let ended = catch_unwind(AssertUnwindSafe(|| runtime.block_on(serving)));
            drop(runtime);
            runs.disconnect();
            let Error { code, message } = match ended {
                Ok(Ok(())) => Error::closed(),
                Ok(Err(error)) => error,
                Err(panic) => Error::panicked(&*panic),
            };
            app.tell(Message::Stopped { code, message });
        })?;
        Ok(bridge)
    }

    /// Requests begin in the order they are made. Each is answered, unless [`Message::Stopped`] comes first.
    pub fn request(&self, id: RequestId, request: Request) {
        let _ = self.inputs.send(Input::Request(id, request));
    }

    /// Stops once the earlier requests have been answered.
    pub fn close(&self) {
        let _ = self.inputs.send(Input::Close);
    }

    /// [`Message::Stopped`] has arrived, so the app's callbacks may go.
    pub fn acknowledge_stop(&self) {
        self.app.lock().take();
    }

    pub fn deliver(&self, event: Event) {
        self.inbox.deliver(event);
    }

    /// Whether a handler may still be started. Ask on the thread that runs it, at the last moment.
    pub fn may_begin(&self, run: RunId) -> bool {
        self.runs.may_begin(run)
    }

    /// The run that this one interrupts. Ask after `may_begin`, and tell that run before this one starts.
    pub fn take_over(&self, run: RunId) -> Option<RunId> {
        self.runs.take_over(run)
    }

    pub fn end_handler(&self, run: RunId, end: HandlerEnd) {
        self.runs.end(run, end);
    }
}

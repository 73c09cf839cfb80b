//! The bridge's thread: it begins the app's requests in order, and sends each one's answer.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures::FutureExt;
use harmony_link::Mailbox;
use tokio::{sync::mpsc, task::coop::unconstrained};
use tokio_util::task::TaskTracker;

use crate::{
    App, Error, Message, Request, RequestId, Setup, board::Board, bridge::Input, handlers::HandlerRuns,
};

pub(crate) async fn serve(
    setup: Setup,
    app: Arc<dyn App>,
    runs: HandlerRuns,
    mailbox: Mailbox,
    mut inputs: mpsc::UnboundedReceiver<Input>,
) -> Result<(), Error> {
    let board = tokio::select! {
        board = Board::start(setup, app, runs, mailbox) => Arc::new(board?),
        // Until the start has been answered, all that the app can ask for is to close.
        _ = inputs.recv() => return Ok(()),
    };
    board.app.tell(Message::Started);
    let answering = TaskTracker::new();
    loop {
        let input = tokio::select! {
            input = inputs.recv() => input,
            () = board.link.stopped() => return Err(Error::panicked(&"its link stopped")),
        };
        let Some(Input::Request(id, request)) = input else { break };
        begin(&answering, answer(board.clone(), id, request));
    }
    answering.close();
    board.finish().await;
    answering.wait().await;
    board.link.stop();
    Ok(())
}

/// Runs `work` up to its first wait, by when it has taken its place in line, and only then spawns it.
fn begin(tasks: &TaskTracker, work: impl Future<Output = ()> + Send + 'static) {
    let mut work = Box::pin(work);
    // Tokio's budget could otherwise make it yield before it has queued for a lock.
    if unconstrained(work.as_mut()).now_or_never().is_none() {
        tasks.spawn(work);
    }
}

async fn answer(board: Arc<Board>, id: RequestId, request: Request) {
    let result = AssertUnwindSafe(board.answer(request)).catch_unwind().await;
    board.app.tell(match result.unwrap_or_else(|panic| Err(Error::panicked(&*panic))) {
        Ok(text) => Message::Replied { request: id, text },
        Err(Error { code, message }) => Message::Failed { request: id, code, message },
    });
}

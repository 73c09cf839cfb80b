//! Accepting connections so that slow or idle ones cannot use the server up.

use std::{collections::VecDeque, io, sync::Arc, time::Duration};

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use socket2::SockRef;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::tls::Tls;

const MAX_CONNECTIONS: usize = 4096;
/// Connections that have not shown a valid token. Past this, each new one displaces the oldest.
const MAX_STRANGERS: usize = 256;
/// How long a stranger is safe from being displaced, so that a crowd of real clients gets in.
const STRANGER_GRACE: Duration = Duration::from_millis(500);
/// For a request's head, which includes the wait between two requests.
const HEAD_PATIENCE: Duration = Duration::from_secs(15);
const MAX_HEAD_BYTES: usize = 32 << 10;
const ACCEPT_BACKLOG: i32 = 2048;

/// Marks a connection as no longer a stranger's.
#[derive(Clone, Default)]
pub(super) struct Known(pub CancellationToken);

struct Stranger {
    since: Instant,
    /// Set when it has shown a token, or closed.
    known: Known,
    displace: CancellationToken,
}

/// The usual backlog of 128 would make most of a crowd wait a second for a second try.
pub(super) fn with_long_backlog(socket: TcpListener) -> io::Result<TcpListener> {
    SockRef::from(&socket).listen(ACCEPT_BACKLOG).map(|()| socket)
}

pub(super) async fn serve(
    socket: TcpListener,
    tls: Tls,
    router: Router,
    tasks: TaskTracker,
    closing: CancellationToken,
    ended: CancellationToken,
) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let mut strangers = VecDeque::<Stranger>::new();
    let accepting = async {
        while let Ok(place) = places.clone().acquire_owned().await {
            strangers.retain(|stranger| !stranger.known.0.is_cancelled());
            if strangers.len() >= MAX_STRANGERS {
                displace_oldest(&mut strangers).await;
            }
            let Ok((stream, _)) = socket.accept().await else {
                // Most often the process is out of descriptors.
                displace_oldest(&mut strangers).await;
                sleep(Duration::from_millis(10)).await;
                continue;
            };
            let known = Known::default();
            let displace = ended.child_token();
            strangers.push_back(Stranger {
                since: Instant::now(),
                known: known.clone(),
                displace: displace.clone(),
            });
            let connection =
                connect(stream, tls.clone(), router.clone().layer(Extension(known.clone())), closing.clone());
            tasks.spawn(async move {
                let _held = (place, known.0.drop_guard());
                displace.run_until_cancelled(connection).await
            });
        }
    };
    closing.run_until_cancelled(accepting).await;
}

async fn displace_oldest(strangers: &mut VecDeque<Stranger>) {
    let Some(oldest) = strangers.pop_front() else { return };
    tokio::select! {
        biased;
        () = oldest.known.0.cancelled() => {}
        () = sleep_until(oldest.since + STRANGER_GRACE) => oldest.displace.cancel(),
    }
}

async fn connect(stream: TcpStream, _tls: Tls, router: Router, closing: CancellationToken) {
    let _ = stream.set_nodelay(true);
    // Ends a connection whose peer has vanished, or has stopped reading.
    #[cfg(target_os = "linux")]
    let _ = SockRef::from(&stream).set_tcp_user_timeout(Some(Duration::from_secs(60)));
    #[cfg(feature = "tls")]
    if _tls.is_on() {
        if let Some(Ok(Some(secured))) =
            closing.run_until_cancelled(tokio::time::timeout(HEAD_PATIENCE, _tls.secure(stream))).await
        {
            speak_http(secured, router, closing).await;
        }
        return;
    }
    speak_http(stream, router, closing).await;
}

async fn speak_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    closing: CancellationToken,
) {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_PATIENCE).max_buf_size(MAX_HEAD_BYTES);
    let mut connection =
        std::pin::pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)));
    if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

//! Accepting connections so that slow or idle ones cannot use the server up.

use std::{collections::VecDeque, io, sync::Arc, time::Duration};

use axum::Router;
use hyper::{
    Request,
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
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

use super::{
    connections::{Connection, Connections},
    paths,
    tls::Tls,
};

const MAX_CONNECTIONS: usize = 4096;
/// Left for the tokens, the audit, the link and whatever else the process opens.
const SPARE_DESCRIPTORS: usize = 64;
/// Connections that have not shown a valid token. Past this, each new one displaces the oldest.
const MAX_STRANGERS: usize = 256;
/// How long a stranger is safe from being displaced, so that a crowd of real clients gets in.
const STRANGER_GRACE: Duration = Duration::from_millis(500);
/// For a request's head, which includes the wait between two requests.
const HEAD_PATIENCE: Duration = Duration::from_secs(15);
const MAX_HEAD_BYTES: usize = 32 << 10;
const ACCEPT_BACKLOG: i32 = 2048;
/// The kernel would otherwise take megabytes for each client that does not read.
#[cfg(target_os = "linux")]
const MAX_UNSENT_BYTES: u32 = 128 << 10;

struct Stranger {
    since: Instant,
    /// Set when it has shown a token, or closed.
    known: CancellationToken,
    displace: CancellationToken,
}

/// The usual backlog of 128 would make most of a crowd wait a second for a second try.
pub(super) fn with_long_backlog(socket: TcpListener) -> io::Result<TcpListener> {
    SockRef::from(&socket).listen(ACCEPT_BACKLOG).map(|()| socket)
}

fn most_connections() -> usize {
    let limits = std::fs::read_to_string("/proc/self/limits").unwrap_or_default();
    let line = limits.lines().find_map(|line| line.strip_prefix("Max open files"));
    let descriptors = line.and_then(|line| line.split_whitespace().next()?.parse::<usize>().ok());
    descriptors.map_or(MAX_CONNECTIONS, |all| (all - SPARE_DESCRIPTORS.min(all / 2)).min(MAX_CONNECTIONS))
}

pub(super) async fn serve(
    socket: TcpListener,
    tls: Tls,
    router: Router,
    tasks: TaskTracker,
    closing: CancellationToken,
    ended: CancellationToken,
) {
    let places = Arc::new(Semaphore::new(most_connections()));
    let mut strangers = VecDeque::<Stranger>::new();
    let connections = Arc::<Connections>::default();
    let accepting = async {
        loop {
            strangers.retain(|stranger| !stranger.known.is_cancelled());
            if strangers.len() >= MAX_STRANGERS {
                displace_oldest(&mut strangers).await;
            }
            let stream = match socket.accept().await {
                Ok((stream, _)) => stream,
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => continue,
                // Most often the process is out of descriptors.
                Err(_) => {
                    make_room(&connections, &mut strangers).await;
                    continue;
                }
            };
            let place = loop {
                match places.clone().try_acquire_owned() {
                    Ok(place) => break place,
                    Err(_) => make_room(&connections, &mut strangers).await,
                }
            };
            let close = ended.child_token();
            let connection = connections.add(close.clone());
            strangers.push_back(Stranger {
                since: Instant::now(),
                known: connection.known.clone(),
                displace: close.clone(),
            });
            let site = Site { router: router.clone(), connection, closing: closing.clone() };
            // Boxed, or the task would hold room for it twice.
            let serving = Box::pin(connect(stream, tls.clone(), site));
            tasks.spawn(async move {
                let _held = place;
                close.run_until_cancelled(serving).await
            });
        }
    };
    closing.run_until_cancelled(accepting).await;
}

async fn make_room(connections: &Connections, strangers: &mut VecDeque<Stranger>) {
    strangers.retain(|stranger| !stranger.known.is_cancelled());
    if connections.make_room(strangers.len()) {
        // Lets its task close it.
        return tokio::task::yield_now().await;
    }
    displace_oldest(strangers).await;
    sleep(Duration::from_millis(10)).await;
}

async fn displace_oldest(strangers: &mut VecDeque<Stranger>) {
    let Some(oldest) = strangers.pop_front() else { return };
    tokio::select! {
        biased;
        () = oldest.known.cancelled() => {}
        () = sleep_until(oldest.since + STRANGER_GRACE) => oldest.displace.cancel(),
    }
}

/// What one connection's requests are served with.
struct Site {
    router: Router,
    connection: Arc<Connection>,
    closing: CancellationToken,
}

async fn connect(stream: TcpStream, _tls: Tls, site: Site) {
    let _ = stream.set_nodelay(true);
    #[cfg(target_os = "linux")]
    {
        // Ends a connection whose peer has vanished, or has stopped reading.
        let _ = SockRef::from(&stream).set_tcp_user_timeout(Some(Duration::from_secs(60)));
        let _ = SockRef::from(&stream).set_tcp_notsent_lowat(MAX_UNSENT_BYTES);
    }
    #[cfg(feature = "tls")]
    if _tls.is_on() {
        // Boxed, so that a plain connection holds no room for TLS.
        return Box::pin(speak_https(stream, _tls, site)).await;
    }
    speak_http(stream, site).await;
}

#[cfg(feature = "tls")]
async fn speak_https(stream: TcpStream, tls: Tls, site: Site) {
    let handshake = Box::pin(tokio::time::timeout(HEAD_PATIENCE, tls.secure(stream)));
    if let Some(Ok(Some(secured))) = site.closing.run_until_cancelled(handshake).await {
        speak_http(Box::new(secured), site).await;
    }
}

async fn speak_http(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, site: Site) {
    let Site { router, connection, closing } = site;
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        paths::normalize(&mut request);
        request.extensions_mut().insert(connection.clone());
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_PATIENCE).max_buf_size(MAX_HEAD_BYTES);
    let mut serving = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    if closing.run_until_cancelled(serving.as_mut()).await.is_none() {
        serving.as_mut().graceful_shutdown();
        let _ = serving.await;
    }
}

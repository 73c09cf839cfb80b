//! The two transports that rmcp lacks, both plain text in and out: in process, and HTTP+SSE.

use std::{io, sync::Arc};

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::BoxStream};
use reqwest::{
    Url,
    header::{ACCEPT, CONTENT_TYPE},
};
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use sse_stream::SseStream;
use tokio::sync::mpsc;

use crate::ServerError;

type Sink = Arc<dyn Fn(String) + Send + Sync>;

/// Opens a conversation with a server in this process. It is given where the server's messages
/// go, and gives where the client's do.
pub type InProcess = Arc<dyn Fn(Sink) -> Sink + Send + Sync>;

pub(super) struct TextTransport {
    send: Box<dyn Fn(String) -> BoxFuture<'static, io::Result<()>> + Send>,
    incoming: BoxStream<'static, String>,
}

impl TextTransport {
    pub fn in_process(open: &InProcess) -> Self {
        let (to_client, mut incoming) = mpsc::unbounded_channel();
        let to_server = open(Arc::new(move |text| drop(to_client.send(text))));
        Self {
            send: Box::new(move |text| {
                to_server(text);
                std::future::ready(Ok(())).boxed()
            }),
            incoming: futures::stream::poll_fn(move |context| incoming.poll_recv(context)).boxed(),
        }
    }

    pub async fn sse(http: reqwest::Client, url: &Url) -> Result<Self, ServerError> {
        let opened = http
            .get(url.clone())
            .header(ACCEPT, "text/event-stream")
            .send()
            .await
            .and_then(reqwest::Response::error_for_status);
        let body = opened.map_err(|error| ServerError::transport(&error.without_url()))?.bytes_stream();
        let mut events = SseStream::from_bytes_stream(body)
            .take_while(|event| std::future::ready(event.is_ok()))
            .filter_map(|event| std::future::ready(event.ok().filter(|event| event.data.is_some())))
            .boxed();
        let first = events
            .next()
            .await
            .filter(|event| event.event.as_deref() == Some("endpoint"))
            .and_then(|event| url.join(&event.data?).ok());
        // The headers hold a token, which must not follow a server's word to another host.
        let messages = first.filter(|it| it.origin() == url.origin()).ok_or(ServerError::NoEndpoint)?;
        let send = move |text: String| {
            let posted =
                http.post(messages.clone()).header(CONTENT_TYPE, "application/json").body(text).send();
            async {
                posted
                    .await
                    .and_then(reqwest::Response::error_for_status)
                    .map(drop)
                    .map_err(|error| io::Error::other(error.without_url()))
            }
            .boxed()
        };
        Ok(Self {
            send: Box::new(send),
            incoming: events.filter_map(|event| std::future::ready(event.data)).boxed(),
        })
    }
}

impl Transport<RoleClient> for TextTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        (self.send)(serde_json::to_string(&message).expect("messages are plain data"))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            if let Ok(message) = serde_json::from_str(&self.incoming.next().await?) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! Telling a client that speaks plain HTTP to the TLS port what is wrong, in a way that it can read.

use std::{io, time::Duration};

use rmcp::model::ErrorCode;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy, sink},
    net::TcpStream,
    time::timeout,
};

use crate::{MAX_MESSAGE_BYTES, mcp::frame::error_text};

const LINGER: Duration = Duration::from_secs(2);

/// A request begins with its method, and a TLS handshake with the byte 22.
pub(super) async fn is_spoken_on(stream: &TcpStream) -> bool {
    let mut first = [0];
    stream.peek(&mut first).await.is_ok() && first[0].is_ascii_uppercase()
}

/// It is no redirect, which would let a client go on sending its token in the clear unnoticed.
pub(super) async fn refuse(mut stream: TcpStream) -> io::Result<()> {
    let message = "This port serves HTTPS, and the request was plain HTTP. Begin the URL with https://.";
    let body = error_text("null", ErrorCode::INVALID_REQUEST, message);
    let head = "HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close";
    stream.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes()).await?;
    stream.shutdown().await?;
    // Closing with the request unread would reset the connection, and the answer could be lost.
    timeout(LINGER, copy(&mut stream.take(MAX_MESSAGE_BYTES as u64), &mut sink())).await?.map(drop)
}

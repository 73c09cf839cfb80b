//! Reading one packet, without ever holding one that is too large.

use bytes::{BufMut, BytesMut};
use rumqttc::Packet;
use tokio::io::{self, AsyncRead, AsyncReadExt};

use super::ConnectionError;

const PUBLISH: u8 = 3;
/// Of a packet that carries no message.
const MAX_CONTROL_BYTES: usize = 64 << 10;

pub(super) enum Frame {
    Packet(Packet),
    TooLarge { topic: String, bytes: usize },
}

pub(super) async fn read(
    reader: &mut (impl AsyncRead + Unpin),
    size_limit: impl FnOnce(&str) -> usize,
) -> Result<Frame, ConnectionError> {
    let mut packet = BytesMut::new();
    read_more(reader, &mut packet, 1).await?;
    let mut rest = read_length(reader, &mut packet).await?;
    if packet[0] >> 4 == PUBLISH {
        let topic_length = reader.read_u16().await?;
        packet.put_u16(topic_length);
        let topic_at = packet.len();
        rest = rest.checked_sub(2 + usize::from(topic_length)).ok_or(ConnectionError::NotMqtt)?;
        read_more(reader, &mut packet, topic_length.into()).await?;
        let topic = String::from_utf8_lossy(&packet[topic_at..]);
        if rest > size_limit(&topic) {
            io::copy(&mut reader.take(rest as u64), &mut io::sink()).await?;
            return Ok(Frame::TooLarge { topic: topic.into_owned(), bytes: rest });
        }
    } else if rest > MAX_CONTROL_BYTES {
        return Err(ConnectionError::NotMqtt);
    }
    read_more(reader, &mut packet, rest).await?;
    Packet::read(&mut packet, usize::MAX).map(Frame::Packet).map_err(|_| ConnectionError::NotMqtt)
}

/// The length of the rest: seven bits a byte, low bits first, in up to four bytes.
async fn read_length(
    reader: &mut (impl AsyncRead + Unpin),
    packet: &mut BytesMut,
) -> Result<usize, ConnectionError> {
    let mut length = 0;
    for shift in [0, 7, 14, 21] {
        let byte = reader.read_u8().await?;
        packet.put_u8(byte);
        length |= usize::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Ok(length);
        }
    }
    Err(ConnectionError::NotMqtt)
}

async fn read_more(
    reader: &mut (impl AsyncRead + Unpin),
    packet: &mut BytesMut,
    count: usize,
) -> io::Result<()> {
    let start = packet.len();
    packet.resize(start + count, 0);
    match reader.read_exact(&mut packet[start..]).await {
        Ok(_) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Err(io::Error::other("it closed the connection"))
        }
        Err(error) => Err(error),
    }
}

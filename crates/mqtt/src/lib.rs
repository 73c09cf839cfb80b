//! One connection to an MQTT broker, at QoS 0 with a clean session, so that nothing is kept or sent twice.
//!
//! rumqttc encodes the packets. Its client is not used, because that can neither reset its socket,
//! which takes back what is unsent, nor pass over a message that is too large.

mod frames;
mod outbox;

use std::{convert::Infallible, io, sync::Arc, time::Duration};

use bytes::BytesMut;
use frames::Frame;
use harmony_home::{Broker, quoted};
use harmony_link::Id;
use harmony_tls::{
    ClientConfig, TlsError,
    socket::{self, Stream},
};
pub use outbox::{Outbox, Ping};
pub use rumqttc::Publish;
use rumqttc::{Connect, ConnectReturnCode, LastWill, Packet, QoS, SubscribeReasonCode};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    sync::mpsc,
};

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
/// The broker may drop us after this long in silence. The outbox pings more often.
const KEEP_ALIVE_SECONDS: u16 = 30;
const PACKETS_PER_WRITE: usize = 256;

/// No variant holds a password.
#[derive(Debug, thiserror::Error)]
pub enum ConnectionError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it did not answer in time")]
    Silent,
    #[error("it refused the connection: {0:?}")]
    Refused(ConnectReturnCode),
    #[error("it does not speak MQTT")]
    NotMqtt,
    #[error("a packet could not be written: {0}")]
    Unwritable(rumqttc::Error),
}

/// What a connection tells its user.
pub trait Listener: Send {
    fn on_open(&mut self, outbox: Outbox);
    /// A larger message on this topic is passed over unread.
    fn size_limit(&self, topic: &str) -> usize;
    fn on_message(&mut self, message: &Publish);
    fn on_ping_answered(&mut self);
}

pub struct Connector {
    broker: Broker,
    tls: Option<Arc<ClientConfig>>,
}

impl Connector {
    pub fn new(broker: &Broker) -> Result<Self, TlsError> {
        let ca_file = broker.ca_file.as_ref().map(AsRef::as_ref);
        let tls = broker.tls.then(|| harmony_tls::client_config(ca_file)).transpose();
        Ok(Self { broker: broker.clone(), tls: tls?.map(Arc::new) })
    }

    /// Runs one connection until it fails.
    pub async fn converse(&self, listener: &mut impl Listener) -> ConnectionError {
        self.converse_with_will(listener, None).await
    }

    /// As [`Self::converse`]. The broker publishes the will, a topic and a payload, when the connection ends.
    pub async fn converse_with_will(
        &self,
        listener: &mut impl Listener,
        will: Option<(String, String)>,
    ) -> ConnectionError {
        let will = will.map(|(topic, payload)| LastWill::new(topic, payload, QoS::AtMostOnce, false));
        let stream = match tokio::time::timeout(CONNECT_PATIENCE, self.open(will)).await {
            Ok(Ok(stream)) => stream,
            Ok(Err(error)) => return error,
            Err(_) => return ConnectionError::Silent,
        };
        let (reader, writer) = tokio::io::split(stream);
        let (outbox, packets) = Outbox::new();
        listener.on_open(outbox.clone());
        let Err(error) = tokio::select! {
            end = read_all(reader, &outbox, listener) => end,
            () = outbox.watch() => Err(ConnectionError::Silent),
            end = write_all(writer, packets) => end,
        };
        error
    }

    async fn open(&self, last_will: Option<LastWill>) -> Result<Box<dyn Stream>, ConnectionError> {
        let mut stream = socket::open(&self.broker.host, self.broker.port, self.tls.clone()).await?;
        write(&mut stream, &[Packet::Connect(Connect { last_will, ..self.greeting() })]).await?;
        match frames::read(&mut stream, |_| 0).await? {
            Frame::Packet(Packet::ConnAck(answer)) if answer.code == ConnectReturnCode::Success => Ok(stream),
            Frame::Packet(Packet::ConnAck(answer)) => Err(ConnectionError::Refused(answer.code)),
            _ => Err(ConnectionError::NotMqtt),
        }
    }

    fn greeting(&self) -> Connect {
        // Under a new id, two hubs do not evict each other.
        let mut greeting = Connect::new(format!("hmcp{}", Id::random()));
        greeting.clean_session = true;
        greeting.keep_alive = KEEP_ALIVE_SECONDS;
        if let Some(username) = &self.broker.username {
            greeting.set_login(username, self.broker.password.as_ref().map_or("", |it| it.expose()));
        }
        greeting
    }
}

async fn read_all(
    reader: impl AsyncRead + Unpin,
    outbox: &Outbox,
    listener: &mut impl Listener,
) -> Result<Infallible, ConnectionError> {
    let mut reader = BufReader::with_capacity(64 << 10, reader);
    loop {
        let sizes = &mut *listener;
        match frames::read(&mut reader, move |topic| sizes.size_limit(topic)).await? {
            Frame::Packet(Packet::Publish(message)) => listener.on_message(&message),
            Frame::Packet(Packet::PingResp) => {
                outbox.on_ping_answered();
                listener.on_ping_answered();
            }
            Frame::Packet(Packet::SubAck(answer))
                if answer.return_codes.contains(&SubscribeReasonCode::Failure) =>
            {
                tracing::warn!("the broker refused a subscription; check what this user may read");
            }
            Frame::Packet(_) => {}
            Frame::TooLarge { topic, bytes } => {
                tracing::warn!(
                    "a message of {bytes} bytes on {} is too large, and is passed over",
                    quoted(&topic)
                );
            }
        }
        // A flood of messages must not keep commands from being written, or the link from running.
        tokio::task::coop::consume_budget().await;
    }
}

async fn write_all(
    mut writer: impl AsyncWrite + Unpin,
    mut packets: mpsc::Receiver<Packet>,
) -> Result<Infallible, ConnectionError> {
    let mut batch = Vec::new();
    while packets.recv_many(&mut batch, PACKETS_PER_WRITE).await > 0 {
        write(&mut writer, &batch).await?;
        batch.clear();
    }
    Err(io::Error::from(io::ErrorKind::BrokenPipe).into())
}

async fn write(writer: &mut (impl AsyncWrite + Unpin), packets: &[Packet]) -> Result<(), ConnectionError> {
    let mut bytes = BytesMut::new();
    for packet in packets {
        packet.write(&mut bytes, usize::MAX).map_err(ConnectionError::Unwritable)?;
    }
    writer.write_all(&bytes).await?;
    Ok(writer.flush().await?)
}

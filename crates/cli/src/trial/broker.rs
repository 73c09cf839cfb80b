//! Reading what an MQTT broker retains. Nothing is published.

use std::{collections::BTreeMap, time::Duration};

use harmony_home::Broker;
use harmony_mqtt::{ConnectionError, Connector, Listener, Outbox, Publish};
use harmony_tls::{TlsError, root_cause};
use tokio_util::sync::CancellationToken;

const PATIENCE: Duration = Duration::from_secs(15);
const MAX_MESSAGE_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum BrokerError {
    #[error("its ca_file cannot be used: {0}")]
    CaFile(#[from] TlsError),
    #[error("{0}")]
    Refused(ConnectionError),
    #[error("it cannot be reached: {0}")]
    Unreachable(String),
}

impl BrokerError {
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::CaFile(_) => "Give a PEM file with the broker's certificate authority.",
            Self::Refused(_) => "Give a username and a password that the broker knows.",
            Self::Unreachable(_) => {
                "Check its address and that it runs. mosquitto takes other machines only with a `listener` line."
            }
        }
    }
}

/// Without its credentials.
pub fn name_of(broker: &Broker) -> String {
    format!("the broker {}:{}", broker.host, broker.port)
}

/// The payloads, by topic.
pub async fn retained(broker: &Broker, filters: &[String]) -> Result<BTreeMap<String, Vec<u8>>, BrokerError> {
    let connector = Connector::new(broker)?;
    let done = CancellationToken::new();
    let mut reader = Reader { filters, payloads: BTreeMap::new(), done: done.clone() };
    let reading = done.run_until_cancelled(connector.converse(&mut reader));
    match tokio::time::timeout(PATIENCE, reading).await.unwrap_or(Some(ConnectionError::Silent)) {
        None => Ok(reader.payloads),
        Some(error @ ConnectionError::Refused(_)) => Err(BrokerError::Refused(error)),
        Some(error) => Err(BrokerError::Unreachable(root_cause(&error))),
    }
}

struct Reader<'a> {
    filters: &'a [String],
    payloads: BTreeMap<String, Vec<u8>>,
    done: CancellationToken,
}

impl Listener for Reader<'_> {
    fn on_open(&mut self, outbox: Outbox) {
        outbox.subscribe(self.filters);
        // Its answer comes after what the subscriptions bring.
        outbox.ping();
    }

    fn size_limit(&self, _: &str) -> usize {
        MAX_MESSAGE_BYTES
    }

    fn on_message(&mut self, message: &Publish) {
        self.payloads.insert(message.topic.clone(), message.payload.to_vec());
    }

    fn on_ping_answered(&mut self) {
        self.done.cancel();
    }
}

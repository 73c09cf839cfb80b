//! Staying connected to a broker.

use std::{sync::Arc, time::Duration};

use harmony_home::Broker;
use rumqttc::{
    AsyncClient, Event, MqttOptions, Outgoing, Packet, QoS, SubscribeFilter, SubscribeReasonCode, Transport,
};
use tokio::sync::mpsc;

use super::mesh::Shared;
use harmony_link::Id;

const KEEP_ALIVE: Duration = Duration::from_secs(10);
/// The list of a few thousand devices.
const MAX_PACKET_BYTES: usize = 32 << 20;
/// Room for a question to every device of the largest home, and a command to each.
const QUEUE: usize = 32_768;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(super) fn options(broker: &Broker) -> Result<MqttOptions, String> {
    // A clean session under a new id: the broker keeps nothing for us, and two hubs do not evict each other.
    let mut options = MqttOptions::new(format!("hmcp{}", Id::random()), &broker.host, broker.port);
    options
        .set_keep_alive(KEEP_ALIVE)
        .set_clean_session(true)
        .set_max_packet_size(MAX_PACKET_BYTES, MAX_PACKET_BYTES);
    if let Some(username) = &broker.username {
        options.set_credentials(username, broker.password.as_ref().map_or("", |password| password.expose()));
    }
    if broker.tls {
        let config = harmony_tls::client_config(broker.ca_file.as_ref().map(AsRef::as_ref))
            .map_err(|error| error.to_string())?;
        options.set_transport(Transport::tls_with_config(config.into()));
    }
    Ok(options)
}

pub(super) async fn keep(options: MqttOptions, mesh: Arc<Shared>, first_attempt: mpsc::Sender<()>) {
    let (host, port) = options.broker_address();
    let (mut first_attempt, mut pause, mut complaint) = (Some(first_attempt), FIRST_PAUSE, None);
    loop {
        let on_ready = || {
            tracing::info!("connected to the broker {host}:{port}");
            (first_attempt, pause, complaint) = (None, FIRST_PAUSE, None);
        };
        let cause = converse(options.clone(), &mesh, on_ready).await;
        mesh.lock().on_disconnected();
        first_attempt = None;
        if complaint.replace(cause.clone()).as_ref() != Some(&cause) {
            tracing::warn!("the broker {host}:{port} cannot be used, so its devices are offline: {cause}");
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

/// One connection, until it fails. Each has a client of its own, so nothing unsent outlives it.
async fn converse(options: MqttOptions, mesh: &Shared, mut on_ready: impl FnMut()) -> String {
    let (client, mut events) = AsyncClient::new(options, QUEUE);
    events.network_options.set_tcp_nodelay(true);
    loop {
        match events.poll().await {
            Err(error) => return error.to_string(),
            Ok(Event::Incoming(Packet::ConnAck(_))) => {
                // The device list comes first, because it says how to read the retained states.
                for topics in mesh.lock().topics() {
                    let _ = client.try_subscribe_many(
                        topics.into_iter().map(|topic| SubscribeFilter::new(topic, QoS::AtMostOnce)),
                    );
                }
                // MQTT does not say when the retained messages are over. The answer to this follows them.
                let _ = client.try_unsubscribe("harmony-mcp/nothing");
            }
            Ok(Event::Incoming(Packet::SubAck(answer)))
                if answer.return_codes.contains(&SubscribeReasonCode::Failure) =>
            {
                tracing::warn!("the broker refused a subscription; check what this user may read");
            }
            Ok(Event::Incoming(Packet::UnsubAck(_))) => {
                mesh.lock().on_connected(client.clone());
                on_ready();
            }
            Ok(Event::Incoming(Packet::Publish(message))) => {
                mesh.lock().on_message(&message.topic, &message.payload, message.retain)
            }
            Ok(Event::Outgoing(Outgoing::Publish(_))) => mesh.lock().on_sent(),
            Ok(_) => {}
        }
    }
}

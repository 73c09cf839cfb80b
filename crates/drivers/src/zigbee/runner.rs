//! Runs a [`Mesh`] on Tokio: its connection, its timer and its commands.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use harmony_home::Broker;
use harmony_link::{
    Link,
    drivers::{Driver, Task},
};
use harmony_mqtt::{ConnectionError, Connector, Listener, Outbox, Publish};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};

use super::{lineup::Plan, mesh::Mesh};
use crate::{
    BoardError,
    reconnection::{Gateway, keep_connected},
};

/// The list of some thousands of devices, or their settings.
const MAX_BRIDGE_MESSAGE_BYTES: usize = 64 << 20;
const MAX_MESSAGE_BYTES: usize = 256 << 10;

struct Shared {
    mesh: Mutex<Mesh>,
    alarm_is_sooner: Notify,
}

impl Shared {
    fn change(&self, change: impl FnOnce(&mut Mesh)) {
        let mut mesh = self.mesh.lock();
        let before = mesh.next_alarm();
        change(&mut mesh);
        if mesh.next_alarm().is_some_and(|at| before.is_none_or(|before| at < before)) {
            self.alarm_is_sooner.notify_one();
        }
    }
}

pub(super) fn start(
    link: &Link,
    broker: &Broker,
    plan: Plan,
    first_attempt: mpsc::Sender<()>,
) -> Result<(), BoardError> {
    let connector = Connector::new(broker).map_err(BoardError::CaFile)?;
    let shared = Arc::new_cyclic(|shared| {
        let mesh = Mesh::new(link.clone(), plan, Arc::new(OverMqtt(shared.clone())));
        Shared { mesh: Mutex::new(mesh), alarm_is_sooner: Notify::new() }
    });
    link.spawn(keep_time(shared.clone()));
    let name = format!("the broker {}:{}", broker.host, broker.port);
    link.spawn(keep_connected(name, BrokerGateway { connector, shared }, first_attempt));
    Ok(())
}

async fn keep_time(shared: Arc<Shared>) {
    loop {
        let pause = shared.mesh.lock().wake();
        let sooner = shared.alarm_is_sooner.notified();
        match pause {
            Some(pause) => drop(tokio::time::timeout(Duration::from_millis(pause), sooner).await),
            None => sooner.await,
        }
    }
}

struct OverMqtt(Weak<Shared>);

impl Driver for OverMqtt {
    fn run(&self, task: Task) {
        if let Some(shared) = self.0.upgrade() {
            shared.change(|mesh| mesh.start(task));
        }
    }
}

struct BrokerGateway {
    connector: Connector,
    shared: Arc<Shared>,
}

impl Gateway for BrokerGateway {
    type Error = ConnectionError;

    async fn converse(&mut self, on_ready: &mut (dyn FnMut() + Send)) -> ConnectionError {
        self.connector.converse(&mut MeshListener { shared: &self.shared, on_ready: Some(on_ready) }).await
    }

    fn on_lost(&mut self, error: &ConnectionError) {
        // Callers are not told the broker's address, which a certificate's error may hold. The log has it.
        let cause = match error {
            ConnectionError::Refused(_) => "the MQTT broker refuses the connection",
            _ => "the MQTT broker cannot be reached",
        };
        self.shared.change(|mesh| mesh.on_closed(cause.to_owned()));
    }
}

struct MeshListener<'a> {
    shared: &'a Shared,
    on_ready: Option<&'a mut (dyn FnMut() + Send)>,
}

impl Listener for MeshListener<'_> {
    fn on_open(&mut self, outbox: Outbox) {
        self.shared.change(|mesh| mesh.on_open(outbox));
    }

    fn size_limit(&self, topic: &str) -> usize {
        match topic.rsplit_once("/bridge/") {
            Some((_, "devices" | "info" | "definitions" | "groups")) => MAX_BRIDGE_MESSAGE_BYTES,
            _ => MAX_MESSAGE_BYTES,
        }
    }

    fn on_message(&mut self, message: &Publish) {
        self.shared.change(|mesh| mesh.on_message(&message.topic, &message.payload, message.retain));
    }

    fn on_ping_answered(&mut self) {
        self.shared.change(Mesh::on_ping_answered);
        if self.shared.mesh.lock().is_ready()
            && let Some(on_ready) = self.on_ready.take()
        {
            on_ready();
        }
    }
}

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
use tokio::{
    sync::{Notify, mpsc},
    time::Instant,
};

use super::{lineup::Plan, mesh::Mesh};
use crate::{
    GATEWAY_PATIENCE,
    reconnection::{Gateway, Stoppable, keep_connected},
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

pub(super) struct Runner {
    pub broker: Broker,
    shared: Arc<Shared>,
    timer: Stoppable,
    connection: Stoppable,
}

impl Runner {
    pub fn start(
        link: &Link,
        broker: Broker,
        connector: Connector,
        plan: Plan,
        first_attempt: mpsc::Sender<()>,
    ) -> Self {
        let shared = Arc::new_cyclic(|shared| {
            let mesh = Mesh::new(link.clone(), plan, Arc::new(OverMqtt(shared.clone())));
            Shared { mesh: Mutex::new(mesh), alarm_is_sooner: Notify::new() }
        });
        let timer = Stoppable::spawn(link, keep_time(shared.clone()));
        let connection =
            dial(link, &broker, BrokerGateway { connector, shared: shared.clone() }, first_attempt);
        Self { broker, shared, timer, connection }
    }

    pub fn imports(&self) -> bool {
        self.shared.mesh.lock().imports()
    }

    pub fn device_ids(&self) -> Vec<String> {
        self.shared.mesh.lock().device_ids()
    }

    /// First hears what the plan's new base topics have retained, since that says what its devices are.
    pub async fn disturbed_by(&self, plan: &mut Plan) -> Vec<String> {
        let asked = self.shared.mesh.lock().listen_for(plan);
        if let Some((outbox, ping)) = asked {
            let give_up_at = Instant::now() + GATEWAY_PATIENCE;
            while !outbox.is_answered(ping) && Instant::now() < give_up_at {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        }
        self.shared.mesh.lock().disturbed_by(plan)
    }

    pub fn release<'a>(&self, device_ids: impl Iterator<Item = &'a str>) {
        self.shared.change(|mesh| mesh.release(device_ids));
    }

    pub fn replan(&self, plan: Plan) {
        self.shared.change(|mesh| mesh.replan(plan));
    }

    pub fn redial(
        &mut self,
        link: &Link,
        broker: Broker,
        connector: Connector,
        first_attempt: mpsc::Sender<()>,
    ) {
        self.connection.stop();
        self.shared.change(Mesh::on_broker_changed);
        self.connection =
            dial(link, &broker, BrokerGateway { connector, shared: self.shared.clone() }, first_attempt);
        self.broker = broker;
    }

    /// Unhosts all its devices.
    pub fn stop(&self) {
        self.connection.stop();
        self.timer.stop();
        self.release(self.device_ids().iter().map(String::as_str));
    }
}

fn dial(link: &Link, broker: &Broker, gateway: BrokerGateway, first_attempt: mpsc::Sender<()>) -> Stoppable {
    let name = format!("the broker {}:{}", broker.host, broker.port);
    Stoppable::spawn(link, keep_connected(name, gateway, first_attempt))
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

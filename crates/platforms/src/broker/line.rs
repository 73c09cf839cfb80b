//! This peer's line to the broker: connecting, telling others that it is there, and passing rows both ways.

use std::{sync::Arc, time::Duration};

use harmony_link::{Event, Id, Inbox, Push, Row};
use harmony_mqtt::{Connector, Listener, Outbox, Publish};
use harmony_tls::TlsError;
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    task::AbortHandle,
    time::{Instant, sleep},
};

use super::{
    BrokerSettings, Part,
    post::Post,
    wire::{self, Header, Kind},
};

/// A row is under 4 MiB.
const MOST_MESSAGE_BYTES: usize = 5 << 20;
/// A broker may drop a message, and with it the news that somebody is there.
const ROLL_CALL_EVERY: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// After this many messages with none in return, the broker must show that the connection lives.
/// To ask each time would cost a command 40 ms on a broker that uses Nagle's algorithm.
const MOST_UNHEARD: usize = 3;
const PROOF_PATIENCE: Duration = Duration::from_secs(5);

/// Dropping it closes the connection.
pub(super) struct Line {
    pub shared: Arc<Shared>,
    task: AbortHandle,
}

pub(super) struct Shared {
    base_topic: String,
    part: Part,
    inbox: Inbox,
    /// The line waits for one, and connects again under each new one.
    pub network_id: watch::Sender<Option<String>>,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub post: Post,
    connection: Option<Connection>,
}

struct Connection {
    network_id: String,
    id: String,
    outbox: Outbox,
    unheard: usize,
}

impl Line {
    pub fn open(settings: BrokerSettings, inbox: Inbox) -> Result<Self, TlsError> {
        let BrokerSettings { broker, base_topic, part } = settings;
        let connector = Connector::new(&broker)?;
        let network_id = watch::Sender::new(None);
        let shared = Arc::new(Shared { base_topic, part, inbox, network_id, state: Mutex::default() });
        let name = format!("the link's broker at {}:{}", broker.host, broker.port);
        let task = tokio::spawn(shared.clone().keep_connected(connector, name)).abort_handle();
        Ok(Self { shared, task })
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Connection {
    fn header(&self, kind: Kind) -> Header<'_> {
        Header { kind, network_id: &self.network_id, connection: &self.id }
    }
}

impl Shared {
    pub fn write(&self, rows: &[Row], push: Option<&Push>) {
        let State { post, connection } = &mut *self.state.lock();
        for row in rows {
            post.put(row);
        }
        let (Some(connection), Some(push)) = (connection, push) else { return };
        for network_id in &push.network_ids {
            let rows = post.take(network_id, push.key_prefix);
            for message in connection.header(Kind::Rows).with(rows.iter()) {
                if connection.unheard < MOST_UNHEARD {
                    connection.outbox.publish(self.topic_of(network_id), message);
                } else {
                    connection.outbox.publish_within(self.topic_of(network_id), message, PROOF_PATIENCE);
                }
            }
        }
        connection.unheard += usize::from(push.network_ids.iter().any(|it| post.lists(it)));
    }

    fn topic_of(&self, network_id: &str) -> String {
        format!("{}/to/{network_id}", self.base_topic)
    }

    /// Where this peer says that it is there or gone, and where it hears that of others.
    fn roll_topics(&self) -> (String, String) {
        let [hubs, boards] = ["hubs", "boards"].map(|readers| format!("{}/{readers}", self.base_topic));
        match self.part {
            Part::Hub => (boards, hubs),
            Part::Board => (hubs, boards),
        }
    }

    async fn keep_connected(self: Arc<Self>, connector: Connector, name: String) {
        let mut network_ids = self.network_id.subscribe();
        let mut pause = FIRST_PAUSE;
        let mut last_cause = None;
        loop {
            let usable = network_ids.wait_for(|id| id.as_deref().is_some_and(wire::is_id)).await;
            let Some(network_id) = usable.ok().and_then(|id| id.clone()) else { return };
            let id = Id::random().to_string();
            let will = Header { kind: Kind::Gone, network_id: &network_id, connection: &id }.alone();
            let will = (self.roll_topics().0, will);
            let mut session = Session { shared: &self, name: &name, network_id, id, opened_at: None };
            let error = tokio::select! {
                error = connector.converse_with_will(&mut session, Some(will)) => Some(error),
                () = self.call_the_roll_for_ever() => None,
                _ = network_ids.changed() => None,
            };
            self.hang_up();
            if let Some(opened_at) = session.opened_at {
                last_cause = None;
                // Or a connection that fails at once would spin.
                pause = if opened_at.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { pause };
            }
            let cause = error.map(|error| format!("{name} cannot be used: {error}"));
            if let Some(cause) = cause.filter(|cause| last_cause.as_ref() != Some(cause)) {
                tracing::warn!("{cause}");
                self.inbox.deliver(Event::Trouble(Some(cause.clone())));
                last_cause = Some(cause);
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    fn hang_up(&self) {
        let mut state = self.state.lock();
        if state.connection.take().is_some() {
            state.post.forget_members();
            self.inbox.deliver(Event::NeighboursChanged);
        }
    }

    async fn call_the_roll_for_ever(&self) {
        loop {
            sleep(ROLL_CALL_EVERY).await;
            if self.part == Part::Hub {
                self.call_the_roll();
            }
        }
    }

    fn call_the_roll(&self) {
        if let Some(connection) = &self.state.lock().connection {
            connection.outbox.publish(self.roll_topics().0, connection.header(Kind::Here).alone());
        }
    }

    fn receive(&self, from: Header, rows: Vec<Row>) {
        let State { post, connection: Some(connection) } = &mut *self.state.lock() else { return };
        connection.unheard = 0;
        let has_changed = if from.kind == Kind::Gone { post.part_with(from) } else { post.hear(from, &rows) };
        if from.kind == Kind::Here {
            connection.outbox.publish(self.topic_of(from.network_id), connection.header(Kind::Rows).alone());
        }
        if has_changed {
            self.inbox.deliver(Event::NeighboursChanged);
        }
        if !rows.is_empty() {
            self.inbox.deliver(Event::Arrived(rows));
        }
    }
}

/// One attempt to connect, and the connection that it makes.
struct Session<'a> {
    shared: &'a Shared,
    name: &'a str,
    network_id: String,
    id: String,
    opened_at: Option<Instant>,
}

impl Listener for Session<'_> {
    fn on_open(&mut self, outbox: Outbox) {
        let shared = self.shared;
        tracing::info!("connected to {}", self.name);
        self.opened_at = Some(Instant::now());
        // Subscribed first, so that of two who arrive together one hears the other.
        outbox.subscribe(&[shared.roll_topics().1, shared.topic_of(&self.network_id)]);
        let connection =
            Connection { network_id: self.network_id.clone(), id: self.id.clone(), outbox, unheard: 0 };
        shared.state.lock().connection = Some(connection);
        shared.call_the_roll();
        shared.inbox.deliver(Event::Trouble(None));
    }

    fn size_limit(&self, _: &str) -> usize {
        MOST_MESSAGE_BYTES
    }

    fn on_message(&mut self, message: &Publish) {
        // No peer asks for a message to be retained, so one that was is old.
        if !message.retain
            && let Some((from, rows)) = wire::read(&message.payload)
            && from.network_id != self.network_id
        {
            self.shared.receive(from, rows);
        }
    }

    fn on_ping_answered(&mut self) {
        if let Some(connection) = &mut self.shared.state.lock().connection {
            connection.unheard = 0;
        }
    }
}

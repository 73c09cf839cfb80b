//! What goes out on one connection, and the watch on whether it arrives.
//!
//! A broker answers a ping after all that came before it, so pings stand in for acknowledgements.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::Mutex;
use rumqttc::{Packet, Publish, QoS, Subscribe, SubscribeFilter, Unsubscribe};
use tokio::{
    sync::{Notify, mpsc},
    time::Instant,
};

/// Room for a few questions to every device of the largest home, and a command to each.
const QUEUE: usize = 65_536;
const TOPICS_PER_PACKET: usize = 100;
const IDLE_PING_EVERY: Duration = Duration::from_secs(10);
/// Long enough for a large list of devices to come first.
const PING_PATIENCE: Duration = Duration::from_secs(15);
/// The commands of this long share a ping.
const PING_DELAY: Duration = Duration::from_millis(100);
/// A command with less time than this must not cost every device its connection.
const LEAST_PATIENCE: Duration = Duration::from_millis(500);

/// A ping's number on its connection.
#[derive(Clone, Copy, Debug)]
pub struct Ping(u64);

#[derive(Clone)]
pub struct Outbox(Arc<Shared>);

struct Shared {
    packets: mpsc::Sender<Packet>,
    pings: Mutex<Pings>,
    has_changed: Notify,
}

struct Pings {
    answered: u64,
    /// When each that is unanswered must be answered, oldest first.
    due: VecDeque<Instant>,
    next_at: Instant,
    /// The earliest deadline of the commands since the last ping.
    next_due: Option<Instant>,
}

impl Outbox {
    pub(super) fn new() -> (Self, mpsc::Receiver<Packet>) {
        let (packets, receiver) = mpsc::channel(QUEUE);
        let pings = Pings {
            answered: 0,
            due: VecDeque::new(),
            next_at: Instant::now() + IDLE_PING_EVERY,
            next_due: None,
        };
        (Self(Arc::new(Shared { packets, pings: Mutex::new(pings), has_changed: Notify::new() })), receiver)
    }

    /// False if the queue is full.
    pub fn publish(&self, topic: String, payload: String) -> bool {
        self.0.packets.try_send(Packet::Publish(Publish::new(topic, QoS::AtMostOnce, payload))).is_ok()
    }

    /// As [`Self::publish`], but unless the broker has it in time, the connection is reset.
    pub fn publish_within(&self, topic: String, payload: String, time_left: Duration) -> bool {
        let mut pings = self.0.pings.lock();
        if !self.publish(topic, payload) {
            return false;
        }
        let now = Instant::now();
        let due = now + time_left.max(LEAST_PATIENCE);
        pings.next_due = Some(pings.next_due.map_or(due, |earlier| earlier.min(due)));
        pings.next_at = pings.next_at.min(now + PING_DELAY);
        self.0.has_changed.notify_one();
        true
    }

    pub fn subscribe(&self, topics: &[String]) {
        for topics in topics.chunks(TOPICS_PER_PACKET) {
            let filters = topics.iter().map(|topic| SubscribeFilter::new(topic.clone(), QoS::AtMostOnce));
            self.send_or_give_up(Packet::Subscribe(Subscribe { pkid: 1, filters: filters.collect() }));
        }
    }

    pub fn unsubscribe(&self, topics: &[String]) {
        for topics in topics.chunks(TOPICS_PER_PACKET) {
            self.send_or_give_up(Packet::Unsubscribe(Unsubscribe { pkid: 1, topics: topics.to_vec() }));
        }
    }

    /// A connection that has missed a subscription is of no use, so it is made to fail.
    fn send_or_give_up(&self, packet: Packet) {
        if self.0.packets.try_send(packet).is_err() {
            self.0.pings.lock().due.push_back(Instant::now());
            self.0.has_changed.notify_one();
        }
    }

    pub fn ping(&self) -> Ping {
        let now = Instant::now();
        let mut pings = self.0.pings.lock();
        let is_queued = self.0.packets.try_send(Packet::PingReq).is_ok();
        let latest = if is_queued { now + PING_PATIENCE } else { now };
        let due = pings.next_due.take().map_or(latest, |due| due.min(latest));
        pings.due.push_back(due);
        pings.next_at = now + IDLE_PING_EVERY;
        self.0.has_changed.notify_one();
        Ping(pings.answered + pings.due.len() as u64)
    }

    pub fn is_answered(&self, ping: Ping) -> bool {
        self.0.pings.lock().answered >= ping.0
    }

    pub(super) fn on_ping_answered(&self) {
        let mut pings = self.0.pings.lock();
        if pings.due.pop_front().is_some() {
            pings.answered += 1;
        }
    }

    /// Sends the pings, and returns when one is overdue.
    pub(super) async fn watch(&self) {
        loop {
            let next_at = self.0.pings.lock().next_at;
            let due = self.0.pings.lock().due.iter().min().copied();
            let now = Instant::now();
            if due.is_some_and(|due| now >= due) {
                return;
            }
            if now >= next_at {
                self.ping();
                continue;
            }
            let wake_at = due.map_or(next_at, |due| due.min(next_at));
            let _ = tokio::time::timeout_at(wake_at, self.0.has_changed.notified()).await;
        }
    }
}

//! A hub and a node that have met, and the means to alter what passes between them.

use std::sync::Arc;

use harmony_home::Device;
use harmony_link::{Millis, Outcome, Report, Request, Row, What};
use serde_json::{Value, json};

use crate::ByHand;

pub struct Pair {
    pub hub: ByHand,
    pub node: ByHand,
    pub now: Millis,
    /// Every row that either has written, in order.
    pub written: Vec<Row>,
}

impl ByHand {
    /// Hosts one more device, described as in an announcement.
    pub fn with(mut self, description: Value) -> Self {
        let device: Device = serde_json::from_value(description).expect("it is a description");
        let state = device.initial_state(&Default::default()).ok();
        self.peer.host(0, Arc::new(device), state).expect("it is a device");
        self
    }
}

impl Pair {
    pub fn new() -> Self {
        Self::meeting(ByHand::node(), |_| {})
    }

    /// `alter` is given the body of the node's announcement on its way.
    pub fn meeting(mut node: ByHand, alter: impl Fn(&mut Value)) -> Self {
        let mut hub = ByHand::hub();
        let greeting = hub.exchange(0, &[]);
        let introduction = node.exchange(0, &[]);
        hub.exchange(5, &altered(&introduction, "board_", alter));
        node.exchange(5, &greeting);
        Self { hub, node, now: 5, written: [greeting, introduction].concat() }
    }

    pub fn submit(&mut self, request: Request) {
        self.hub.peer.submit(self.now + 5, request);
    }

    pub fn hub_turn(&mut self, arrived: &[Row]) -> Vec<Row> {
        self.now += 5;
        let rows = self.hub.exchange(self.now, arrived);
        self.written.extend(rows.clone());
        rows
    }

    pub fn node_turn(&mut self, arrived: &[Row]) -> Vec<Row> {
        self.now += 5;
        let rows = self.node.exchange(self.now, arrived);
        self.written.extend(rows.clone());
        rows
    }

    /// The node's answer to all that has been submitted. The hub has not seen it yet.
    pub fn answer(&mut self) -> Vec<Row> {
        let commands = self.hub_turn(&[]);
        self.node_turn(&commands)
    }

    pub fn ask(&mut self, request: Request) -> Outcome {
        self.submit(request);
        let answer = self.answer();
        self.hub_turn(&answer);
        self.hub.outcomes.pop().expect("one round trip settles it")
    }

    /// Passes rows back and forth until neither has more to say.
    pub fn talk(&mut self) {
        let mut to_hub = self.node_turn(&[]);
        loop {
            let to_node = self.hub_turn(&to_hub);
            to_hub = self.node_turn(&to_node);
            if to_node.is_empty() && to_hub.is_empty() {
                return;
            }
        }
    }

    pub fn happened(&self) -> Vec<What> {
        let hub = self.hub.peer.hub().expect("it is a hub");
        hub.happenings_after(0).map(|happening| happening.what.clone()).collect()
    }

    /// Reports on the lamp, and lets the hub hear of it.
    pub fn report(&mut self, report: Report) {
        self.node.peer.report(self.now + 5, "lamp", report).expect("it suits the lamp");
        let rows = self.node_turn(&[]);
        self.hub_turn(&rows);
    }
}

pub fn to_lamp(command: Value) -> Request {
    let command = serde_json::from_value(command).expect("it is a command");
    Request { device_id: "lamp".into(), command, is_in_scene: false, is_behind_gateway: false }
}

pub fn to_device(device_id: &str, command: Value) -> Request {
    Request { device_id: device_id.into(), ..to_lamp(command) }
}

pub fn dim(brightness: u64) -> Request {
    to_lamp(json!({ "action": "on", "value": brightness }))
}

pub fn state(fields: Value) -> harmony_home::State {
    serde_json::from_value(fields).expect("it is an object")
}

pub fn body(row: &Row) -> Value {
    serde_json::from_str::<Value>(&row.value).expect("a row is JSON")["body"].take()
}

pub fn find<'a>(rows: &'a [Row], prefix: &str) -> Option<&'a Row> {
    rows.iter().find(|row| row.key.starts_with(prefix))
}

/// The rows, with `alter` applied to the body of those whose key has this prefix.
pub fn altered(rows: &[Row], prefix: &str, alter: impl Fn(&mut Value)) -> Vec<Row> {
    let mut rows = rows.to_vec();
    for row in rows.iter_mut().filter(|row| row.key.starts_with(prefix)) {
        let mut value: Value = serde_json::from_str(&row.value).expect("a row is JSON");
        alter(&mut value["body"]);
        row.value = value.to_string().into();
    }
    rows
}

pub fn sentence(outcome: &Outcome) -> &str {
    &outcome.failure().expect("it was not confirmed").error
}

pub fn may_still_run(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Unknown { may_still_run: true, .. })
}

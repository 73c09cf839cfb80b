//! The baseline: write `cmd_<timestamp>`, push it, sleep, and report success.
//!
//! It is given what it needs to work on a good day. It pushes to the right board only, it sleeps
//! for the link's whole timeout, and each board listens and runs the rows that arrive.

use std::{collections::VecDeque, sync::Arc};

use harmony_home::{Command, Device, State};
use harmony_link::{Call, Event, Job, Millis, Neighbour, Outcome, Output, Push, Request, Row, Ticket};

use crate::{bridge::Bridge, layout::state_at};

pub(crate) struct Obvious {
    sleep_ms: Millis,
    hosted: Vec<Arc<Device>>,
    neighbours: Vec<Neighbour>,
    sleeping: VecDeque<(Millis, Ticket, State)>,
    last_ticket: Ticket,
    outputs: Vec<Output>,
}

impl Obvious {
    pub fn new(sleep_ms: Millis) -> Self {
        let outputs = vec![Output::Call(0, Call::Open), Output::Call(0, Call::ListNeighbours)];
        Self {
            sleep_ms,
            hosted: Vec::new(),
            neighbours: Vec::new(),
            sleeping: VecDeque::new(),
            last_ticket: 0,
            outputs,
        }
    }

    fn run_if_hosted(&mut self, row: &Row) {
        let Ok((device_id, command)) = serde_json::from_str::<(String, Command)>(&row.value) else { return };
        if let Some(device) = self.hosted.iter().find(|device| device.id == device_id).cloned() {
            let job = Job { id: 0, device, command, target: State::new(), deadline: Millis::MAX };
            self.outputs.push(Output::Run(job));
        }
    }
}

impl Bridge for Obvious {
    fn host(&mut self, _: Millis, device: Arc<Device>, _: Option<State>) {
        self.hosted.push(device);
    }

    fn submit(&mut self, now: Millis, wall_clock: i64, request: Request) -> Ticket {
        let Request { device_id, command, .. } = request;
        let value = serde_json::json!([device_id, command]).to_string();
        let row = Row { key: format!("cmd_{wall_clock}").into(), value: value.into() };
        self.run_if_hosted(&row);
        let board = device_id.split('.').next();
        let push = (self.neighbours.iter().find(|neighbour| neighbour.name.as_deref() == board))
            .map(|neighbour| Push { network_ids: vec![neighbour.network_id.clone()], key_prefix: None });
        self.outputs.push(Output::Call(0, Call::Write { rows: vec![row], push }));
        self.last_ticket += 1;
        let hoped_for =
            state_at(command.action == "set_position", command.value.unwrap_or_default() as usize);
        self.sleeping.push_back((now + self.sleep_ms, self.last_ticket, hoped_for));
        self.last_ticket
    }

    fn handle(&mut self, _: Millis, event: Event) {
        match event {
            Event::Arrived(rows) => {
                for row in &rows {
                    self.run_if_hosted(row);
                }
            }
            Event::NeighboursChanged => self.outputs.push(Output::Call(0, Call::ListNeighbours)),
            Event::Neighbours { neighbours, .. } => self.neighbours = neighbours,
            _ => {}
        }
    }

    fn poll(&mut self, now: Millis) -> Vec<Output> {
        let awake = self.sleeping.partition_point(|(until, ..)| *until <= now);
        let successes = self.sleeping.drain(..awake);
        self.outputs.extend(successes.map(|(_, ticket, state)| {
            Output::Settled(
                ticket,
                Outcome::Confirmed(harmony_link::Confirmation { state, ..Default::default() }),
            )
        }));
        std::mem::take(&mut self.outputs)
    }

    fn next_wake(&self) -> Option<Millis> {
        self.sleeping.front().map(|(until, ..)| *until)
    }
}

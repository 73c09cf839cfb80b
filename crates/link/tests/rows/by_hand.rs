//! A peer whose platform is played by hand: every call succeeds, and rows go where they are handed.

use std::sync::Arc;

use harmony_home::{Device, Home, Kind, State};
use harmony_link::{
    Call, Config, Event, Id, Job, JobEnd, JoinCode, Keyring, Millis, Neighbour, Outcome, Output, Peer,
    Request, Row,
};

const MOST_TURNS: usize = 100;

pub struct ByHand {
    pub peer: Peer,
    /// Its own name and its neighbour's, which serve as device ids and network ids.
    names: [&'static str; 2],
    pub ran: Vec<String>,
    pub outcomes: Vec<Outcome>,
    /// How the driver ends a job, given the state that it should leave.
    pub driver: Box<dyn Fn(State) -> JobEnd>,
    /// Once this is `Some`, jobs gather here and the driver is not called.
    pub jobs: Option<Vec<Job>>,
}

impl ByHand {
    pub fn hub() -> Self {
        Self::hub_of("{ boards: [] }", Keyring::default())
    }

    pub fn hub_of(home: &str, keyring: Keyring) -> Self {
        let home = Home::parse("home", home.as_bytes()).expect("it is a home");
        Self::new(
            ["hub", "porch"],
            Config { boot: Id(0xa), keyring, ..Config::new(Some(Arc::new(home)), None) },
        )
    }

    /// It hosts one light, `lamp`.
    pub fn node() -> Self {
        Self::node_as("porch", None)
    }

    pub fn node_as(board_id: &str, join_code: Option<JoinCode>) -> Self {
        let config = Config { boot: Id(0xb), join_code, ..Config::new(None, Some(board_id.into())) };
        let mut node = Self::new(["porch", "hub"], config);
        let lamp = Device {
            name: Some("门灯".into()),
            ..Device::new("lamp", Kind::named("light").expect("it is a kind"))
        };
        let state = lamp.initial_state(&Default::default()).ok();
        node.peer.host(0, Arc::new(lamp), state).expect("it is a device");
        node
    }

    fn new(names: [&'static str; 2], config: Config) -> Self {
        Self {
            peer: Peer::new(config, Default::default()),
            names,
            ran: Vec::new(),
            outcomes: Vec::new(),
            driver: Box::new(JobEnd::Done),
            jobs: None,
        }
    }

    pub fn command_lamp(&mut self, now: Millis) {
        let command = serde_json::from_str(r#"{"action":"on","value":40}"#).expect("it is a command");
        self.peer.submit(
            now,
            Request { device_id: "lamp".into(), command, is_in_scene: false, is_behind_gateway: false },
        );
    }

    /// Takes the rows, does all that is due, and gives the rows that it wrote.
    pub fn exchange(&mut self, now: Millis, arrived: &[Row]) -> Vec<Row> {
        let mut written = Vec::new();
        self.peer.handle(now, Event::Arrived(arrived.to_vec()));
        for _ in 0..MOST_TURNS {
            if self.peer.next_wake().is_none_or(|at| at > now) {
                return written;
            }
            for output in self.peer.poll(now) {
                self.carry_out(now, output, &mut written);
            }
        }
        panic!("the peer never rests");
    }

    fn carry_out(&mut self, now: Millis, output: Output, written: &mut Vec<Row>) {
        match output {
            Output::Call(id, call) => {
                let [own, other] = self.names.map(String::from);
                match call {
                    Call::Write { rows, .. } => written.extend(rows),
                    Call::ListNeighbours => {
                        let neighbours = vec![Neighbour { network_id: other.clone(), name: Some(other) }];
                        self.peer.handle(
                            now,
                            Event::Neighbours { own_device_id: own.clone(), own_network_id: own, neighbours },
                        );
                    }
                    _ => {}
                }
                self.peer.handle(now, Event::Reply { call: id, result: Ok(Vec::new()) });
            }
            Output::Run(job) => {
                self.ran.push(job.command.to_string());
                match &mut self.jobs {
                    Some(jobs) => jobs.push(job),
                    None => self.peer.finish(now, job.id, (self.driver)(job.target)),
                }
            }
            Output::Settled(_, outcome) => self.outcomes.push(outcome),
            Output::Started(_) | Output::Changed(_) => {}
        }
    }
}

/// A row on each line: its key, a space and its value.
pub fn read_rows(text: &str) -> Vec<Row> {
    let pairs = text.lines().filter_map(|line| line.split_once(' '));
    pairs.map(|(key, value)| Row { key: key.into(), value: value.into() }).collect()
}

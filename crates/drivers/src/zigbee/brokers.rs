//! One connection to each broker that a board names, kept in step with the home file.

use harmony_home::{Board, Broker, Driver as Setting};
use harmony_link::Link;
use harmony_mqtt::Connector;
use tokio::sync::mpsc;

use super::{
    import::bytes_to_announce,
    lineup::{Entry, Plan},
    runner::Runner,
};
use crate::BoardError;

/// Of an announcement, for what an app registers and another broker's entries grow by.
const SPARE_BYTES: usize = 64 << 10;

/// What a board asks of each of its brokers.
pub(crate) struct Plans(Vec<Wanted>);

struct Wanted {
    broker: Broker,
    connector: Connector,
    plan: Plan,
    /// The index of the runner that takes it on, if one runs already.
    runner: Option<usize>,
}

impl Plans {
    /// It reads each broker's `ca_file`.
    pub fn of(board: &Board, whole_room: usize) -> Result<Self, BoardError> {
        let mut plans: Vec<(&Broker, Plan)> = Vec::new();
        if let Some((broker, base)) = &board.import {
            plans.push((
                broker,
                Plan {
                    import: Some(base.clone()),
                    room: room_for(broker, board, whole_room),
                    ..Plan::default()
                },
            ));
        }
        for hosted in &board.devices {
            let Setting::Zigbee2Mqtt { broker, topic } = &hosted.driver else { continue };
            let entry = Entry::new(topic.clone(), hosted.device.clone());
            match plans.iter_mut().find(|(known, _)| *known == &**broker) {
                Some((_, plan)) => plan.entries.push(entry),
                None => plans.push((broker, Plan { entries: vec![entry], ..Plan::default() })),
            }
        }
        let mut wanted = Vec::new();
        for (broker, plan) in plans {
            let connector = Connector::new(broker).map_err(BoardError::CaFile)?;
            wanted.push(Wanted { broker: broker.clone(), connector, plan, runner: None });
        }
        Ok(Self(wanted))
    }

    fn for_runner(&self, index: usize) -> Option<&Wanted> {
        self.0.iter().find(|wanted| wanted.runner == Some(index))
    }

    /// An import whose broker has another address or password stays with its runner, so that its devices stay listed.
    fn assign(&mut self, runners: &[Runner]) {
        for wanted in &mut self.0 {
            wanted.runner = runners.iter().position(|runner| runner.broker == wanted.broker);
        }
        let importer = runners.iter().position(Runner::imports).filter(|it| self.for_runner(*it).is_none());
        if let Some(wanted) = self.0.iter_mut().find(|it| it.plan.import.is_some() && it.runner.is_none()) {
            wanted.runner = importer;
        }
    }
}

/// The bytes of the board's announcement that this broker's devices may fill.
fn room_for(imported: &Broker, board: &Board, whole_room: usize) -> usize {
    let mut room = whole_room - SPARE_BYTES;
    for hosted in &board.devices {
        if !matches!(&hosted.driver, Setting::Zigbee2Mqtt { broker, .. } if **broker == *imported) {
            room = room.saturating_sub(bytes_to_announce(&hosted.device));
        }
    }
    room
}

#[derive(Default)]
pub(crate) struct Brokers(Vec<Runner>);

impl Brokers {
    /// Gives each plan its runner, and finds the devices that could not keep a command through the change.
    pub async fn disturbed_by(&self, plans: &mut Plans) -> Vec<String> {
        plans.assign(&self.0);
        let mut disturbed = Vec::new();
        for (index, runner) in self.0.iter().enumerate() {
            match plans.0.iter_mut().find(|it| it.runner == Some(index) && it.broker == runner.broker) {
                Some(wanted) => disturbed.extend(runner.disturbed_by(&mut wanted.plan).await),
                None => disturbed.extend(runner.device_ids()),
            }
        }
        disturbed
    }

    /// Unhosts the devices of each broker that is no longer wanted, and those that the board gives another driver.
    pub fn let_go(&mut self, board: &Board, plans: &Plans) {
        for (index, runner) in self.0.iter().enumerate() {
            let Some(wanted) = plans.for_runner(index) else {
                runner.stop();
                continue;
            };
            let is_its_own = |driver: &Setting| matches!(driver, Setting::Zigbee2Mqtt { broker, .. } if **broker == wanted.broker);
            let others = board.devices.iter().filter(|hosted| !is_its_own(&hosted.driver));
            runner.release(others.map(|hosted| hosted.device.id.as_str()));
        }
    }

    /// `attempt` is held until each new connection has succeeded or failed once.
    pub fn take_up(&mut self, link: &Link, plans: Plans, attempt: &mpsc::Sender<()>) {
        let mut former: Vec<Option<Runner>> = self.0.drain(..).map(Some).collect();
        for Wanted { broker, connector, plan, runner } in plans.0 {
            let runner = match runner.and_then(|index| former[index].take()) {
                Some(mut runner) => {
                    if runner.broker != broker {
                        runner.redial(link, broker, connector, attempt.clone());
                    }
                    runner.replan(plan);
                    runner
                }
                None => Runner::start(link, broker, connector, plan, attempt.clone()),
            };
            self.0.push(runner);
        }
    }
}

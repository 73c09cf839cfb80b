//! The zigbee2mqtt driver. `docs/drivers.md` says what its confirmations are worth.

mod connection;
mod exposes;
mod mapping;
mod mesh;
mod unit;

use harmony_home::{Board, Broker, Driver as Setting, State};
use mesh::{Mesh, Plan};
use tokio::sync::mpsc;

use harmony_link::Link;

/// Keeps one connection to each broker that the board names, until the link stops.
pub(super) fn connect(link: &Link, board: &Board, first_attempt: mpsc::Sender<()>) -> Result<(), String> {
    let mut plans: Vec<(&Broker, Plan)> = Vec::new();
    plans.extend(
        board
            .import
            .iter()
            .map(|(broker, base)| (broker, Plan { import: Some(base.clone()), declared: Vec::new() })),
    );
    for hosted in &board.devices {
        let Setting::Zigbee2Mqtt { broker, topic } = &hosted.driver else { continue };
        let declared = (topic.clone(), hosted.device.clone());
        match plans.iter_mut().find(|(known, _)| *known == &**broker) {
            Some((_, plan)) => plan.declared.push(declared),
            None => plans.push((broker, Plan { import: None, declared: vec![declared] })),
        }
    }
    for (broker, plan) in plans {
        let options = connection::options(broker)?;
        link.spawn(connection::keep(options, Mesh::start(link.clone(), plan), first_attempt.clone()));
    }
    Ok(())
}

/// Each device of a `bridge/devices` list, with the state that it would take from `report`.
/// It needs no broker, so property tests and the fuzzer come in here.
pub fn preview(list: &[u8], report: &State) -> Vec<(harmony_home::Device, State)> {
    let found = exposes::read_list(list).unwrap_or_default().into_iter();
    found
        .map(|it| {
            let state = it.mapping.read(&it.device, report);
            (it.device, state)
        })
        .collect()
}

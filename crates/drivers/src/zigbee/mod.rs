//! The zigbee2mqtt driver. `docs/drivers.md` says what its confirmations are worth.

mod attributes;
mod bridge;
mod exposes;
mod feed;
mod lift;
mod lineup;
mod listing;
mod mapping;
mod mesh;
mod probe;
mod quirks;
mod requests;
mod runner;
mod unit;
mod units;

use harmony_home::{Board, Broker, Device, Driver as Setting, State};
use harmony_link::Link;
use lineup::{Entry, Plan};
use probe::{ActionResponse, RawAnswer};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::BoardError;

/// Keeps one connection to each broker that the board names, until the link stops.
pub(super) fn connect(link: &Link, board: &Board, first_attempt: mpsc::Sender<()>) -> Result<(), BoardError> {
    let mut plans: Vec<(&Broker, Plan)> = Vec::new();
    if let Some((broker, base)) = &board.import {
        plans.push((broker, Plan { import: Some(base.clone()), entries: Vec::new() }));
    }
    for hosted in &board.devices {
        let Setting::Zigbee2Mqtt { broker, topic } = &hosted.driver else { continue };
        let entry = Entry::new(topic.clone(), hosted.device.clone());
        match plans.iter_mut().find(|(known, _)| *known == &**broker) {
            Some((_, plan)) => plan.entries.push(entry),
            None => plans.push((broker, Plan { import: None, entries: vec![entry] })),
        }
    }
    for (broker, plan) in plans {
        runner::start(link, broker, plan, first_attempt.clone())?;
    }
    Ok(())
}

/// Each device of a `bridge/devices` list, with every state that it could take from `message`: as a
/// report, and as the answer to each of its reads. It needs no broker, so the fuzzer comes in here.
pub fn preview(list: &[u8], message: &[u8]) -> Vec<(Device, Vec<State>)> {
    let report: State = serde_json::from_slice(message).unwrap_or_default();
    let by_name = Value::from(report.clone());
    let mut answers = vec![RawAnswer::ByName(&by_name)];
    answers.extend(serde_json::from_slice::<ActionResponse>(message).ok().and_then(|it| it.answer()));
    let mut previews = Vec::new();
    for listed in listing::read_list(list).unwrap_or_default() {
        for output in listed.outputs {
            let mut payloads = vec![report.clone()];
            for probe in probe::probes_for(&listed.node, output.endpoint.as_deref(), &output.mapping) {
                payloads.extend(answers.iter().filter_map(|answer| probe.payload_of(answer)));
            }
            let states =
                payloads.iter().map(|payload| output.mapping.read(&output.device, payload)).collect();
            previews.push((output.device, states));
        }
    }
    previews
}

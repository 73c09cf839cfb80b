//! The zigbee2mqtt driver. `docs/drivers.md` says what its confirmations are worth.

mod attributes;
mod bridge;
mod climate;
mod color;
mod entries;
mod errand;
mod events;
mod exposes;
mod extras;
mod feed;
mod groups;
mod guarded;
mod hopes;
mod import;
mod lift;
mod lineup;
mod listing;
mod mapping;
mod members;
mod mesh;
mod orders;
mod outputs;
mod part;
mod probe;
mod quirks;
mod released;
mod requests;
mod runner;
mod scale;
mod standard;
mod survey;
mod unit;
mod units;
mod usual;
mod writing;

use std::sync::Arc;

use harmony_home::{Board, Broker, Device, Driver as Setting, Intent, State};
use harmony_link::{Link, MAX_ANNOUNCEMENT_BYTES};
use lineup::{Entry, Plan};
use outputs::Output;
use probe::{ActionResponse, RawAnswer};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::BoardError;

/// Of an announcement, for what an app registers and another broker's entries grow by.
const SPARE_BYTES: usize = 64 << 10;

/// Keeps one connection to each broker that the board names, until the link stops.
pub(super) fn connect(link: &Link, board: &Board, first_attempt: mpsc::Sender<()>) -> Result<(), BoardError> {
    let mut plans: Vec<(&Broker, Plan)> = Vec::new();
    if let Some((broker, base)) = &board.import {
        plans.push((
            broker,
            Plan { import: Some(base.clone()), room: room_for(broker, board), ..Plan::default() },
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
    for (broker, plan) in plans {
        runner::start(link, broker, plan, first_attempt.clone())?;
    }
    Ok(())
}

/// The bytes of the board's announcement that this broker's devices may fill.
fn room_for(imported: &Broker, board: &Board) -> usize {
    let mut room = MAX_ANNOUNCEMENT_BYTES - SPARE_BYTES;
    for hosted in &board.devices {
        if !matches!(&hosted.driver, Setting::Zigbee2Mqtt { broker, .. } if **broker == *imported) {
            room = room.saturating_sub(import::bytes_to_announce(&hosted.device));
        }
    }
    room
}

/// A device of a `bridge/devices` list, and what it would make of one message.
pub struct Preview {
    pub device: Arc<Device>,
    /// From the message as a report, as the answer to each of its reads, and written back as a command.
    pub states: Vec<State>,
    pub event: Option<String>,
}

/// It needs no broker, so the fuzzer comes in here.
pub fn preview(list: &[u8], message: &[u8]) -> Vec<Preview> {
    let report: State = serde_json::from_slice(message).unwrap_or_default();
    let by_name = Value::from(report.clone());
    let mut answers = vec![RawAnswer::ByName(&by_name)];
    answers.extend(serde_json::from_slice::<ActionResponse>(message).ok().and_then(|it| it.answer()));
    let mut previews = Vec::new();
    for listed in listing::read_list(list).unwrap_or_default() {
        for Output { device, mapping, endpoint, .. } in listed.outputs {
            let reported = mapping.read(&device, &report);
            let written = mapping.write(&device, &Intent::Set(reported.clone()), &State::new(), &reported);
            let mut states = vec![reported];
            states.extend(written.map(|payload| mapping.wanted(&device, &payload)));
            for probe in probe::probes_for(&listed.node, endpoint.as_deref(), &mapping) {
                let payloads = answers.iter().filter_map(|answer| probe.payload_of(answer));
                states.extend(payloads.map(|payload| mapping.read(&device, &payload)));
            }
            previews.push(Preview { device, states, event: mapping.event_of(&report) });
        }
    }
    previews
}

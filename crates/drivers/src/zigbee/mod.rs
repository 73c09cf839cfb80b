//! The zigbee2mqtt driver. `docs/drivers.md` says what its confirmations are worth.

mod attributes;
mod bridge;
mod brokers;
mod climate;
mod color;
mod description;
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
mod standard_names;
mod survey;
mod unit;
mod units;
mod usual;
mod writing;

use std::sync::Arc;

pub(crate) use brokers::{Brokers, Plans};
use harmony_home::{Device, Intent, State};
use outputs::Output;
use probe::{ActionResponse, RawAnswer};
use serde_json::Value;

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

//! The boards and their devices, as a hub sees them.

use std::collections::HashSet;

use harmony_home::{Driver, Home, quoted};
use harmony_server::Overview;

use super::Findings;
use crate::trial::some_of;

/// True if every board is sound.
pub fn check(seen: &Overview, findings: &mut Findings) -> bool {
    let faults_before = findings.faults;
    for board in &seen.boards {
        let name = board.board_id.as_ref().or(board.device_name.as_ref());
        let subject = format!("Board {}", quoted(name.map_or("", String::as_str)));
        if let Some(trouble) = &board.trouble {
            let remedy = if board.online {
                "Check its settings in the home file. The log, below or on its own machine, says more."
            } else {
                "Check the link, and its join code: `board remove` and then `board add` make a new one."
            };
            findings.fault(&subject, trouble, remedy);
        } else if !board.online {
            let remedy = "Check that its machine is on, runs its node or app, and has this link's broker and base_topic.";
            findings.fault(&subject, "it does not answer", remedy);
        } else if board.devices.is_empty() {
            let remedy = "Check its gateway. Pair devices in zigbee2mqtt, or expose entities to Assist in Home Assistant.";
            findings.note(&subject, "it has no device", remedy);
        } else {
            let sealed = if board.sealed == Some(true) { " and sealed" } else { "" };
            findings.ok(&subject, format!("online{sealed}. Devices: {}", board.devices.len()));
        }
        for conflict in &board.conflicts {
            findings.fault(&subject, conflict, "Stop one of the two, or give it another id.");
        }
    }
    findings.faults == faults_before
}

/// A gateway always lists some device that is unplugged. One that has an entry is expected to work.
pub fn check_devices(home: &Home, seen: &Overview, findings: &mut Findings) {
    let mut expected = HashSet::new();
    for hosted in home.boards.iter().flat_map(|board| &board.devices) {
        if !matches!(hosted.driver, Driver::App) {
            expected.insert(hosted.device.id.as_str());
        }
    }
    let ids = seen.offline_devices.iter().map(|device| device.id.as_str());
    let (with_entry, others): (Vec<&str>, Vec<&str>) = ids.partition(|id| expected.contains(id));
    if !with_entry.is_empty() {
        let finding =
            format!("offline, of those in the home file: {}", some_of(with_entry.into_iter().map(quoted)));
        findings.fault(
            "Devices",
            finding,
            "Check the power of each, and that its gateway knows it by that id or topic.",
        );
    }
    if !others.is_empty() {
        let finding = format!("offline: {}", some_of(others.into_iter().map(quoted)));
        findings.note("Devices", finding, "Check the power of each, and its gateway or app.");
    }
}

//! A dishonest carrier, as a broker or a paired board could be. It has no key, sees every row that is written,
//! and can hand any row to any app at any time.

use std::{collections::BTreeMap, time::Duration};

use harmony_link::{Event, Row};
use harmony_sim::Place;
use serde_json::{Value, json};

use super::{Input, World};
use crate::{
    Action, DeviceIndex, Promise,
    layout::{command, state_at},
};

const MOST_RECORDED: usize = 512;
/// How many of the oldest numbers it guesses at, in a forged confirmation.
const GUESSED_SEQS: u64 = 300;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deceit {
    /// Rows of any age, to everyone, their own writer too.
    Replay,
    /// Sealed rows with one character changed, or under another row's key.
    Tamper,
    /// An unsealed command that repeats the last one that a device ran.
    ForgeCommand,
    /// An unsealed row that confirms whatever a hub is waiting for.
    ForgeConfirmation,
    /// An unsealed hello that moves a board's clock ahead, and with it the deadlines.
    ForgeClock,
}

impl Deceit {
    pub const ALL: [Self; 5] =
        [Self::Replay, Self::Tamper, Self::ForgeCommand, Self::ForgeConfirmation, Self::ForgeClock];
}

#[derive(Default)]
pub(super) struct Eavesdropper {
    recorded: Vec<Row>,
    /// The stamp of each board's last greeting, which is in the open.
    stamps: BTreeMap<Place, Value>,
}

impl World {
    pub(super) fn overhear(&mut self, place: Place, rows: &[Row]) {
        for row in rows {
            self.check_secret(place, row);
            if row.key.starts_with("hello_") && !row.is_sealed() {
                let mut value: Value = serde_json::from_str(&row.value).expect("a row is JSON");
                self.eavesdropper.stamps.insert(place, value["from"].take());
            }
            // Most of its memory goes to recent rows, and some stay for long.
            let recorded = &mut self.eavesdropper.recorded;
            if recorded.len() < MOST_RECORDED {
                recorded.push(row.clone());
            } else {
                recorded[self.rng.usize(..MOST_RECORDED) >> self.rng.u32(..4)] = row.clone();
            }
        }
    }

    /// Whatever is said of a device or to it has its id, which begins with its board's name and a dot.
    fn check_secret(&mut self, place: Place, row: &Row) {
        for role in self.layout.roles.iter().filter(|role| role.is_sealed && !role.is_impostor) {
            let telltale = format!("{}.", role.name);
            if row.key.contains(&telltale) || row.value.contains(&telltale) {
                let what = format!("{} wrote {} in the open", self.layout.roles[place].name, row.key);
                self.checker.broke(self.now, Promise::Secret, None, what);
            }
        }
    }

    pub fn deceive(&mut self, deceit: Deceit, device: DeviceIndex) {
        let board = self.dials[device].place;
        if !self.layout.roles[board].is_sealed {
            return;
        }
        self.tell(board, || format!("!! {deceit:?}"));
        let hubs = self.layout.hubs();
        let hub = hubs[self.rng.usize(..hubs.len())];
        let stamps = &self.eavesdropper.stamps;
        let Some((of_hub, of_board)) = stamps.get(&hub).cloned().zip(stamps.get(&board).cloned()) else {
            return;
        };
        let rows = match deceit {
            Deceit::Replay => (0..20).map(|_| self.any_recorded()).collect(),
            Deceit::Tamper => (0..20).filter_map(|_| self.tampered()).collect(),
            Deceit::ForgeCommand => Vec::from_iter(self.forged_command(device, of_hub, &of_board)),
            Deceit::ForgeConfirmation => vec![self.forged_confirmation(device, &of_hub, of_board)],
            Deceit::ForgeClock => vec![forged_hello(of_board)],
        };
        self.checker.tally.note("Deceits");
        for place in [hub, board] {
            self.send(place, Duration::ZERO, Input::Event(Event::Arrived(rows.clone())));
        }
    }

    fn any_recorded(&mut self) -> Row {
        self.eavesdropper.recorded[self.rng.usize(..self.eavesdropper.recorded.len())].clone()
    }

    fn tampered(&mut self) -> Option<Row> {
        let row = Some(self.any_recorded()).filter(Row::is_sealed)?;
        if self.rng.bool() {
            return Some(Row { key: self.any_recorded().key, ..row });
        }
        let mut value = row.value.to_string();
        let at = self.rng.usize(..value.len());
        value.replace_range(at..=at, if &value[at..=at] == "A" { "B" } else { "A" });
        Some(Row { value: value.into(), ..row })
    }

    fn forged_command(&mut self, device: DeviceIndex, mut from: Value, board: &Value) -> Option<Row> {
        let dial = &self.dials[device];
        let mut order = json!(command(dial.is_curtain, Action::Set, dial.last_command()?));
        order["seq"] = 1.into();
        order["type"] = "harmony.device.control".into();
        order["device"] = dial.description.id.as_str().into();
        order["deadline"] = u32::MAX.into();
        from["boot"] = format!("{:016x}", self.rng.u64(..)).into();
        let key = format!("cmd_{}_{}", install(board), install(&from));
        Some(unsealed(key, from, json!({ "to_boot": board["boot"], "ack": 0, "commands": [order] })))
    }

    fn forged_confirmation(&self, device: DeviceIndex, hub: &Value, from: Value) -> Row {
        let state = state_at(self.dials[device].is_curtain, 1);
        let status = json!({ "report": 0, "at": 0, "available": true, "state": state });
        let verdicts: Vec<Value> =
            (1..=GUESSED_SEQS).map(|seq| json!({ "seq": seq, "result": "done", "status": status })).collect();
        let key = format!("confirm_{}_{}", install(hub), install(&from));
        unsealed(key, from, json!({ "hub_boot": hub["boot"], "ack": 0, "verdicts": verdicts }))
    }
}

fn forged_hello(mut from: Value) -> Row {
    from["clock"] = (from["clock"].as_u64().unwrap_or_default() + 3_600_000).into();
    unsealed(
        format!("hello_{}", install(&from)),
        from,
        json!({ "holdings": { "announced": 0, "reports": 0 } }),
    )
}

fn install(stamp: &Value) -> &str {
    stamp["install"].as_str().unwrap_or_default()
}

fn unsealed(key: String, from: Value, body: Value) -> Row {
    Row { key: key.into(), value: json!({ "v": 1, "from": from, "body": body }).to_string().into() }
}

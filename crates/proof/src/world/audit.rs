//! The checks that look at a world as a whole, and the account of a run that failed one.

use std::time::Duration;

use super::World;
use crate::{Promise, Serial, ms};

impl World {
    /// Every hub must see every device as it is, and its first command to each must work.
    pub fn check_recovery(&mut self) {
        let mut firsts: Vec<Serial> = Vec::new();
        for hub in self.layout.hubs() {
            for device in 0..self.dials.len() {
                let view = self.view(hub, device);
                let truth = self.true_state(device);
                if !view.online || view.state != truth.as_ref() {
                    let name = &self.layout.roles[hub].name;
                    let id = &self.dials[device].description.id;
                    let what = format!("{name} sees {id} as {view:?}, but it is {truth:?}");
                    self.checker.broke(self.now, Promise::Recovers, Some(device), what);
                }
                firsts.extend(self.command(hub, device));
            }
        }
        self.run_for(ms(self.layout.timeout_ms + 100));
        for serial in firsts {
            let record = self.checker.record(serial);
            if record.outcome != Some("confirmed") {
                let what = format!("#{serial}, the first command after the faults, was not confirmed");
                self.checker.broke(self.now, Promise::Recovers, Some(record.asked.device), what);
            }
        }
    }

    /// The keys and the tombstones in the fullest store.
    pub fn fullest_store(&mut self) -> (usize, usize) {
        (0..self.boards.len()).map(|place| self.network.store(place).size()).max().unwrap_or_default()
    }

    /// No store may hold more than the installs so far account for, whatever the number of commands,
    /// and no hub anything of a call.
    pub fn check_bounds(&mut self) {
        let mut hubs = 0;
        let mut nodes = 0;
        let mut own_keys = 0;
        for (role, board) in self.layout.roles.iter().zip(&self.boards) {
            hubs += board.installs * usize::from(role.is_hub);
            let devices = if role.is_impostor { self.dials.len() } else { role.devices.len() };
            nodes += board.installs * usize::from(devices > 0);
            // A hello, a sealed one, an announcement, the events, and a status for each device.
            own_keys += board.installs * (3 + usize::from(role.is_sealed) + devices);
        }
        let mut apps = self.boards.iter().filter_map(|board| board.app.as_ref());
        if apps.any(|app| !app.service.dispatcher.is_idle()) {
            self.checker.broke(
                self.now,
                Promise::Bounded,
                None,
                "a hub still holds part of a call".to_owned(),
            );
        }
        let allowed = own_keys + 2 * hubs * nodes;
        let (keys, tombstones) = self.fullest_store();
        if keys > allowed || tombstones > 0 {
            let what =
                format!("a store has {keys} keys and {tombstones} tombstones, where {allowed} keys suffice");
            self.checker.broke(self.now, Promise::Bounded, None, what);
        }
    }

    /// The heap bytes of every app and every store, found by freeing them.
    pub fn into_heap_bytes(self) -> u64 {
        let freed = allocation_counter::measure(|| drop((self.boards, self.network, self.agenda)));
        freed.bytes_current.unsigned_abs()
    }

    /// The timeline and then the violations. After a violation it shows only what led to the first:
    /// the hubs, and the board of the device concerned.
    pub fn account(&self) -> String {
        let first = self.checker.violations.first();
        let concerned = first.and_then(|violation| violation.device).map(|device| self.dials[device].place);
        let mut text = self.timeline.render(first.map_or(Duration::MAX, |violation| violation.at), |place| {
            let role = &self.layout.roles[place];
            (role.is_hub || concerned.is_none_or(|it| it == place)).then_some(role.name.as_str())
        });
        for violation in &self.checker.violations {
            let at = violation.at.as_secs_f64();
            text += &format!("{at:>9.4} s  VIOLATION of {:?}: {}\n", violation.promise, violation.what);
        }
        text
    }
}

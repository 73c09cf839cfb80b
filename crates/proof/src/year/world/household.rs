//! People, who save routines, press buttons and open doors.

use std::sync::Arc;

use harmony_home::State;
use harmony_routines::{Change, Record, Scheduler, Sighting};

use super::{World, id_of};
use crate::year::plan::{DEVICES, Plan, When, device_id};

#[derive(Default)]
pub(super) struct Door {
    is_open: bool,
    on_press: Vec<usize>,
    on_opening: Vec<usize>,
}

impl Door {
    fn state(&self) -> State {
        State::from_iter([("open".to_owned(), self.is_open.into())])
    }

    fn sighting(&self) -> Sighting {
        Sighting { device: None, online: true, state: self.state(), is_remembered: false }
    }
}

impl World {
    pub(super) fn save_any(&mut self) {
        let Some(hub) = &self.hub else { return };
        let time = hub.clock.believed().unwrap_or(self.now);
        let is_standing = self.rng.u8(..if hub.clock.doubt().is_some() { 10 } else { 200 }) == 0;
        let plan = if is_standing { Plan::standing(&mut self.rng) } else { Plan::once(&mut self.rng, time) };
        self.save(plan);
    }

    pub(super) fn save(&mut self, plan: Plan) {
        let now = self.clocks();
        let Some(hub) = self.hub.as_mut().filter(|_| self.now >= self.disk_full_until) else { return };
        let index = self.routines.len();
        let routine = Arc::new(plan.routine());
        let record = Record::new(&routine, &hub.clock);
        self.disk.insert(
            index,
            serde_json::to_string(&record).expect("a record is JSON"),
            hub.clock.believed(),
        );
        hub.scheduler.add(now, id_of(index), routine.clone(), record, false);
        self.routines.push(routine);
        match plan.when {
            When::Pressed { device } => self.doors[device].on_press.push(index),
            When::Opened { device, .. } => self.doors[device].on_opening.push(index),
            When::At { .. } | When::After(_) => {}
        }
        if let When::Pressed { device } | When::Opened { device, .. } = plan.when {
            hub.scheduler.see(now, &device_id(device), self.doors[device].sighting());
        }
        self.checker.saved(plan);
    }

    pub(super) fn see_devices(&mut self, scheduler: &mut Scheduler) {
        for (device, door) in self.doors.iter().enumerate() {
            scheduler.see(self.clocks(), &device_id(device), door.sighting());
            for routine in door.on_opening.iter().filter(|_| !door.is_open) {
                self.checker.found_closed(*routine);
            }
        }
    }

    /// Often the same one again, so that waits start again and holds are broken off.
    pub(super) fn use_device(&mut self) {
        if self.rng.bool() {
            self.last_device = self.rng.usize(..DEVICES);
        }
        let now = self.clocks();
        let id = device_id(self.last_device);
        let door = &mut self.doors[self.last_device];
        let is_press = self.rng.u8(..3) == 0;
        door.is_open ^= !is_press;
        let Some(hub) = &mut self.hub else { return };
        if is_press {
            hub.scheduler.on_event(now, &id, "single", now.uptime);
            for routine in &door.on_press {
                self.checker.pressed(*routine);
            }
            return;
        }
        hub.scheduler.see(now, &id, door.sighting());
        let change = Change { device_id: &id, changed: &door.state(), at: Some(now.uptime), cause: None };
        hub.scheduler.on_change(now, change);
        for routine in &door.on_opening {
            if door.is_open { self.checker.opened(*routine) } else { self.checker.closed(*routine) }
        }
    }
}

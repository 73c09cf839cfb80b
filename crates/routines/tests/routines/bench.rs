//! A scheduler with a disk and devices that answer at once.

use std::{collections::BTreeMap, sync::Arc};

use harmony_home::{Device, Kind, Location, Part, Routine, State, TimeSettings};
use harmony_routines::{
    Calendar, Chain, Change, Clock, Effect, Ending, Millis, Now, Outlook, Record, RoutineId, RunResult,
    Safeguards, Scheduler, Sighting, Start, Stored, Why,
};
use serde_json::{Value, json};

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;
/// A Monday.
pub const MORNING: &str = "2030-01-07T06:00:00+08:00";

pub fn instant(text: &str) -> Millis {
    text.parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

pub fn place(zone: &str, latitude: f64, longitude: f64) -> Calendar {
    let mut settings = TimeSettings::default();
    settings.set_zone(zone).unwrap();
    Calendar { zone: settings.zone.unwrap(), location: Some(Location { latitude, longitude }) }
}

pub fn shanghai() -> Calendar {
    place("Asia/Shanghai", 31.23, 121.47)
}

pub fn state(value: Value) -> State {
    value.as_object().unwrap().clone()
}

pub fn on_press() -> Value {
    json!({ "when": { "device_id": "button", "event": "single" } })
}

pub fn on_opening(for_seconds: u32) -> Value {
    json!({ "when": { "device_id": "door", "property": "open", "equals": true, "for_seconds": for_seconds } })
}

pub fn with(mut routine: Value, field: &str, value: Value) -> Value {
    routine[field] = value;
    routine
}

pub fn sensor(value: Value) -> Sighting {
    let device = Arc::new(Device::new("door", Kind::named("sensor").unwrap()));
    Sighting { device: Some(device), online: true, state: state(value), is_remembered: false }
}

pub struct Bench {
    pub now: Now,
    pub scheduler: Scheduler,
    /// The first action of each firing, or else its routine's id.
    pub ran: Vec<String>,
    pub last_chain: Chain,
    pub reports: Vec<(RunResult, Why)>,
    pub writes: usize,
    /// Firings stay in `open` until they are ended.
    pub is_slow: bool,
    pub open: Vec<Start>,
    calendar: Calendar,
    boot: u32,
    routines: BTreeMap<RoutineId, Arc<Routine>>,
    records: BTreeMap<RoutineId, Record>,
    lasting: BTreeMap<RoutineId, Record>,
}

impl Bench {
    pub fn new() -> Self {
        Self::at(shanghai(), MORNING)
    }

    pub fn at(calendar: Calendar, time: &str) -> Self {
        let now = Now { uptime: HOUR, wall: instant(time) };
        Self {
            now,
            scheduler: Scheduler::new(
                calendar.clone(),
                Clock::new("0".into(), now, None),
                Safeguards::default(),
            ),
            ran: Vec::new(),
            last_chain: Chain::new(),
            reports: Vec::new(),
            writes: 0,
            is_slow: false,
            open: Vec::new(),
            calendar,
            boot: 0,
            routines: BTreeMap::new(),
            records: BTreeMap::new(),
            lasting: BTreeMap::new(),
        }
    }

    /// One routine, `r`, and a door that is known to be shut.
    pub fn of(routine: Value) -> Self {
        let mut bench = Self::new();
        bench.save("r", routine);
        bench.see(sensor(json!({ "open": false })));
        bench
    }

    fn clock(&self) -> Clock {
        Clock::new(self.boot.to_string(), self.now, None)
    }

    pub fn save(&mut self, id: &str, written: Value) {
        let routine: Arc<Routine> = serde_json::from_value(with(written, "notify", json!("hello"))).unwrap();
        let record = Record::new(&routine, &self.clock());
        self.routines.insert(id.into(), routine.clone());
        self.records.insert(id.into(), record.clone());
        self.lasting.clone_from(&self.records);
        self.scheduler.add(self.now, id.into(), routine, record, false);
        self.settle();
    }

    pub fn settle(&mut self) {
        loop {
            self.scheduler.advance(self.now);
            let effects = self.scheduler.take_effects();
            if effects.is_empty() {
                return;
            }
            for effect in effects {
                self.carry_out(effect);
            }
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Store(write) => {
                self.writes += 1;
                self.records.insert(write.routine, write.record);
                if write.must_last {
                    self.lasting.clone_from(&self.records);
                }
                self.reports.extend(write.report.map(|run| (run.result, run.why.unwrap())));
                if let Some(firing) = write.begins {
                    self.scheduler.stored(self.now, firing, Stored::Yes);
                }
            }
            Effect::Run(start) => {
                let actions = start.rest.as_deref().unwrap_or(&self.routines[&start.routine].actions);
                let first = actions.first().and_then(|it| it.command()).map(|it| it.action.clone());
                self.ran.push(first.unwrap_or_else(|| start.routine.to_string()));
                self.last_chain.clone_from(&start.chain);
                if self.is_slow { self.open.push(start) } else { self.end(start) }
            }
            Effect::Forget(id) => drop(self.records.remove(&id)),
        }
    }

    pub fn end(&mut self, start: Start) {
        let part = Part::first_of(start.rest.as_deref().unwrap_or(&self.routines[&start.routine].actions));
        let rest = (!part.rest.is_empty()).then(|| (part.wait_millis as Millis, part.rest.into()));
        self.scheduler.ended(self.now, start.firing, Ending::Ran { failed: Vec::new(), rest });
    }

    pub fn pass(&mut self, time: Millis) {
        self.settle();
        let end = self.now.uptime + time;
        while self.now.uptime < end {
            self.skip(self.scheduler.next_wake().map_or(end, |wake| wake.min(end)) - self.now.uptime);
            self.settle();
        }
    }

    /// The scheduler is not told.
    pub fn skip(&mut self, time: Millis) {
        self.now = Now { uptime: self.now.uptime + time, wall: self.now.wall + time };
    }

    pub fn set_clock(&mut self, wall: Millis) {
        self.now.wall = wall;
        self.settle();
    }

    /// It loses every write that it may. The caller shows it the devices.
    pub fn cut_power(&mut self, outage: Millis) {
        self.boot += 1;
        self.now = Now { uptime: 0, wall: self.now.wall + outage };
        self.records.clone_from(&self.lasting);
        self.scheduler = Scheduler::new(self.calendar.clone(), self.clock(), Safeguards::default());
        for (id, record) in &self.records {
            self.scheduler.add(self.now, id.clone(), self.routines[id].clone(), record.clone(), false);
        }
    }

    pub fn press(&mut self) {
        self.scheduler.on_event(self.now, "button", "single", self.now.uptime);
        self.settle();
    }

    pub fn see(&mut self, sighting: Sighting) {
        self.scheduler.see(self.now, "door", sighting);
        self.settle();
    }

    /// The door's change alone.
    pub fn tell(&mut self, is_open: bool, age: Option<Millis>, cause: Option<&Chain>) {
        let changed = state(json!({ "open": is_open }));
        let at = age.map(|age| self.now.uptime - age);
        self.scheduler.on_change(self.now, Change { device_id: "door", changed: &changed, at, cause });
        self.settle();
    }

    pub fn door(&mut self, is_open: bool) {
        self.see(sensor(json!({ "open": is_open })));
        self.tell(is_open, Some(0), None);
    }

    pub fn record(&self) -> Option<&Record> {
        self.records.get("r")
    }

    pub fn last_why(&self) -> Option<Why> {
        self.record()?.last_run.as_ref()?.why
    }

    pub fn outlook(&self, is_paused: bool) -> Outlook {
        Outlook::of(&self.routines["r"], &self.records["r"], is_paused, &self.calendar, &self.clock())
    }
}

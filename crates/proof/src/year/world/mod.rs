//! One machine through one year. It skips the seconds in which nothing is due by the scheduler or by the checker.

mod disk;
mod faults;
mod household;
mod runner;

use std::{collections::BTreeMap, sync::Arc};

use disk::Disk;
use fastrand::Rng;
use harmony_home::Routine;
use harmony_routines::{Calendar, Doubt, FiringId, Millis, Now, RoutineId, Safeguard, Safeguards, Stored};
use household::Door;
use runner::Hub;

use super::{
    Breach, DAY, HOUR, SECOND, Totals,
    almanac::Almanac,
    checker::Checker,
    plan::{DEVICES, Plan, span},
};

const STANDING_ROUTINES: usize = 200;
const ENOUGH_LATE: u64 = 10;
/// 2031-03-01, so that summer time soon begins or ends, and a clock that is years behind may still be believed.
const FIRST_DAY: Millis = 1_930_089_600_000;

#[derive(Clone, Copy)]
enum Happening {
    Start,
    Look,
    Lands,
    Written(Stored),
    Outcomes(FiringId),
    Save,
    Fault,
    ClockCorrected,
    /// These three come again all year.
    NextSave,
    NextDevice,
    NextFault,
}

impl Happening {
    fn is_of_hub(self) -> bool {
        matches!(self, Self::Lands | Self::Written(_) | Self::Outcomes(_))
    }
}

pub(super) struct World {
    rng: Rng,
    /// The true time.
    now: Millis,
    clock_error: Millis,
    boot: u64,
    booted_at: Millis,
    /// By time, and then in the order made.
    happenings: BTreeMap<(Millis, u64), Happening>,
    last_happening: u64,
    calendar: Calendar,
    safeguards: Safeguards,
    hub: Option<Hub>,
    disk: Disk,
    disk_slow_until: Millis,
    disk_full_until: Millis,
    routines: Vec<Arc<Routine>>,
    doors: [Door; DEVICES],
    last_device: usize,
    checker: Checker,
}

fn id_of(routine: usize) -> RoutineId {
    routine.to_string().into()
}

fn index_of(id: &str) -> usize {
    id.parse().expect("an id is an index")
}

impl World {
    pub fn new(seed: u64, removed: Option<Safeguard>) -> Self {
        let almanac = Almanac::new(seed);
        Self {
            rng: Rng::with_seed(seed),
            now: FIRST_DAY,
            clock_error: 0,
            boot: 0,
            booted_at: FIRST_DAY,
            happenings: BTreeMap::new(),
            last_happening: 0,
            calendar: Calendar { zone: almanac.zone.clone(), location: Some(almanac.location) },
            safeguards: Safeguards { removed },
            hub: None,
            disk: Disk::default(),
            disk_slow_until: 0,
            disk_full_until: 0,
            routines: Vec::new(),
            doors: Default::default(),
            last_device: 0,
            checker: Checker::new(seed, almanac),
        }
    }

    pub fn play(mut self, days: i64) -> Totals {
        self.start_hub();
        for _ in 0..STANDING_ROUTINES {
            let plan = Plan::standing(&mut self.rng);
            self.save(plan);
        }
        for happening in [Happening::NextSave, Happening::NextDevice, Happening::NextFault] {
            self.after(HOUR, happening);
        }
        while self.now < FIRST_DAY + days * DAY {
            let wake = self.next_wake();
            let next = self.happenings.first_entry().expect("some come again all year");
            let (time, happening) = match wake.filter(|wake| *wake < next.key().0) {
                Some(wake) => (wake, Happening::Look),
                None => (next.key().0, next.remove()),
            };
            // After a suspension, all that was due meanwhile happens at once.
            self.now = self.now.max(time);
            self.happen(happening);
            // Without `Grace`, one jump starts years of firings.
            if self.checker.totals.breaches(Breach::Late) >= ENOUGH_LATE {
                break;
            }
        }
        self.checker.totals
    }

    fn next_wake(&self) -> Option<Millis> {
        let hub = self.hub.as_ref()?;
        let own = hub.scheduler.next_wake().map(|uptime| uptime + self.booted_at);
        // This doubt ends with nothing but time.
        let tick = (hub.clock.doubt() == Some(Doubt::Behind)).then_some(self.now + SECOND);
        [own, tick, self.checker.next_due()].into_iter().flatten().min()
    }

    fn happen(&mut self, happening: Happening) {
        match happening {
            Happening::Start => {
                self.start_hub();
                self.advance();
                self.begin_write();
            }
            Happening::Look => self.look(),
            Happening::Lands => self.on_landing(),
            Happening::Written(stored) => self.step(|world| world.on_written(stored)),
            Happening::Outcomes(firing) => self.step(|world| world.on_outcomes(firing)),
            Happening::Save => self.step(Self::save_any),
            Happening::Fault => self.fault(),
            Happening::ClockCorrected => self.set_clock(0),
            Happening::NextSave => {
                self.step(Self::save_any);
                self.again(happening, 2 * DAY);
            }
            Happening::NextDevice => {
                self.step(Self::use_device);
                self.again(happening, 20 * HOUR);
            }
            Happening::NextFault => {
                self.fault();
                self.again(happening, 20 * DAY);
            }
        }
    }

    /// A second apart at least, which is within a routine's pace.
    fn again(&mut self, happening: Happening, longest: Millis) {
        let wait = span(&mut self.rng, SECOND, longest);
        self.after(wait, happening);
    }

    fn after(&mut self, wait: Millis, happening: Happening) {
        self.last_happening += 1;
        self.happenings.insert((self.now + wait, self.last_happening), happening);
    }

    fn look(&mut self) {
        self.step(|_| {});
    }

    fn step(&mut self, act: impl FnOnce(&mut Self)) {
        if self.hub.is_some() {
            self.checker.look(self.now, self.clocks().wall);
        }
        self.advance();
        act(self);
        self.advance();
        self.begin_write();
    }

    fn clocks(&self) -> Now {
        Now { uptime: self.now - self.booted_at, wall: self.now + self.clock_error }
    }
}

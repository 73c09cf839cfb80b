//! A machine's two clocks, and whether to believe the one that tells the time of day.

use serde::{Deserialize, Serialize};

pub type Millis = i64;

/// 2026-01-01. Boards without a battery start in 1970, in 2000, or when their system was built.
pub const EARLIEST_BELIEVED: Millis = 1_767_225_600_000;
/// The year 9000, which leaves the calendar room to look ahead.
const LATEST_BELIEVED: Millis = 221_845_392_000_000;
/// Nothing announces a jump or a suspension, so whoever runs a scheduler advances it at least this often.
pub const LOOK_AT_CLOCK_EVERY: Millis = 1000;
const LEAST_JUMP: Millis = 1000;
const MOST_BEHIND: Millis = 60_000;
/// It may be the remembered time that was wrong, so a clock that is behind it is believed in the end.
const DOUBT_BEHIND_FOR: Millis = 3_600_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Now {
    /// Since the machine started, suspensions included. It never jumps.
    pub uptime: Millis,
    /// Since 1970, by a clock that may be wrong and may jump.
    pub wall: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    NotSet,
    /// It started earlier than the hub is known to have run, and has not been set since.
    Behind,
}

/// A moment on both clocks, so that it outlasts a jump, a restart of the hub, and one of the machine. A stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    boot: String,
    uptime: Millis,
    /// Absent if the clock was in doubt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wall: Option<Millis>,
}

/// Where a stored moment lies on the present uptime.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    At(Millis),
    /// It can be told once the clock is believed.
    Held,
    /// It is of another boot, whose time of day was not known.
    Lost,
}

#[derive(Clone, Debug)]
pub struct Clock {
    boot: String,
    now: Now,
    /// What `wall` was ahead of `uptime` at the last jump.
    offset: Millis,
    /// The remembered time, and the uptime until which a clock behind it is doubted.
    remembered: Option<(Millis, Millis)>,
}

impl Clock {
    /// `boot` differs for each start of the machine. `remembered` is the last believed time that was stored.
    pub fn new(boot: String, now: Now, remembered: Option<Millis>) -> Self {
        let remembered = remembered.map(|time| (time, now.uptime + DOUBT_BEHIND_FOR));
        let mut clock = Self { boot, now, offset: now.wall - now.uptime, remembered };
        clock.advance(now);
        clock
    }

    /// True if the clock has jumped, or has come into or out of doubt.
    pub fn advance(&mut self, now: Now) -> bool {
        let doubt = self.doubt();
        self.now = now;
        let has_jumped = (now.wall - now.uptime - self.offset).abs() >= LEAST_JUMP;
        if has_jumped {
            self.offset = now.wall - now.uptime;
        }
        let was_set = has_jumped && now.wall >= EARLIEST_BELIEVED;
        self.remembered
            .take_if(|(time, until)| was_set || now.wall >= *time - MOST_BEHIND || now.uptime >= *until);
        has_jumped || doubt != self.doubt()
    }

    pub fn now(&self) -> Now {
        self.now
    }

    pub fn doubt(&self) -> Option<Doubt> {
        if !(EARLIEST_BELIEVED..LATEST_BELIEVED).contains(&self.now.wall) {
            return Some(Doubt::NotSet);
        }
        self.remembered.map(|_| Doubt::Behind)
    }

    /// The time of day, if it is believed.
    pub fn believed(&self) -> Option<Millis> {
        self.doubt().is_none().then_some(self.now.wall)
    }

    pub fn after(&self, wait: Millis) -> Moment {
        let wall = self.believed().map(|wall| wall + wait);
        Moment { boot: self.boot.clone(), uptime: self.now.uptime + wait, wall }
    }

    /// What the time of day would be at this uptime.
    pub(crate) fn wall_at(&self, uptime: Millis) -> Millis {
        self.now.wall + uptime - self.now.uptime
    }

    /// Where the two clocks disagree the earlier counts, so that nothing is late.
    pub(crate) fn place(&self, moment: &Moment) -> Place {
        let by_uptime = (moment.boot == self.boot).then_some(moment.uptime);
        let by_wall = moment.wall.zip(self.believed()).map(|(then, wall)| self.now.uptime + then - wall);
        match by_uptime.into_iter().chain(by_wall).min() {
            Some(uptime) => Place::At(uptime),
            None if moment.wall.is_some() => Place::Held,
            None => Place::Lost,
        }
    }

    pub fn has_passed(&self, moment: &Moment) -> bool {
        match self.place(moment) {
            Place::At(uptime) => uptime <= self.now.uptime,
            Place::Held => false,
            Place::Lost => true,
        }
    }
}

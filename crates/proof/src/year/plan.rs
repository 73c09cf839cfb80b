//! The routines that people save: in plain numbers for the checker, and as JSON for the scheduler.

use fastrand::Rng;
use harmony_home::Routine;
use harmony_routines::Millis;
use serde_json::{Value, json};

use super::{DAY, HOUR, MINUTE, SECOND, almanac::Day};

/// Each has the event `single` and the reading `open`.
pub(super) const DEVICES: usize = 30;
const WEEK: [&str; 7] = ["thu", "fri", "sat", "sun", "mon", "tue", "wed"];
const EVERY_DAY: u8 = 0b111_1111;

#[derive(Clone, Copy, Debug)]
pub(super) enum Hour {
    /// Since midnight.
    Clock(Millis),
    Sunrise,
    Sunset,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Days {
    /// One bit for each, from Thursday, as 1970 began.
    Weekly(u8),
    Only(Day),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum When {
    At { days: Days, hour: Hour, offset: Millis },
    After(Millis),
    Pressed { device: usize },
    Opened { device: usize, held_for: Millis },
}

#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub when: When,
    pub grace: Millis,
    /// There is a command before and after each.
    pub waits: Vec<Millis>,
}

/// Short spans are as likely as long ones.
pub(super) fn span(rng: &mut Rng, least: Millis, most: Millis) -> Millis {
    (least as f64 * (most as f64 / least as f64).powf(rng.f64())) as Millis
}

pub(super) fn device_id(device: usize) -> String {
    format!("d{device}")
}

fn clock_hour(rng: &mut Rng) -> Hour {
    // Summer time changes between one and three at night.
    let minutes = if rng.u8(..3) == 0 { 60 + 5 * rng.i64(0..=24) } else { rng.i64(0..24 * 60) };
    Hour::Clock(minutes * MINUTE)
}

fn offset(rng: &mut Rng) -> Millis {
    if rng.u8(..4) == 0 { rng.i64(-720..=720) * MINUTE } else { 0 }
}

impl Plan {
    /// One that fires again and again.
    pub fn standing(rng: &mut Rng) -> Self {
        let device = rng.usize(..DEVICES);
        let days = Days::Weekly(if rng.u8(..3) == 0 { EVERY_DAY } else { rng.u8(1..=EVERY_DAY) });
        let when = match rng.u8(..20) {
            0..9 => When::At { days, hour: clock_hour(rng), offset: offset(rng) },
            9 => When::At { days, hour: Hour::Sunrise, offset: offset(rng) },
            10 => When::At { days, hour: Hour::Sunset, offset: offset(rng) },
            11..14 => When::Pressed { device },
            14..17 => When::Opened { device, held_for: 0 },
            _ => When::Opened { device, held_for: span(rng, SECOND, 6 * HOUR) },
        };
        Self::with(rng, when)
    }

    /// A timer, or a date that lies ahead of `time`.
    pub fn once(rng: &mut Rng, time: Millis) -> Self {
        let when = if rng.u8(..4) == 0 {
            let day = time.div_euclid(DAY) + span(rng, 3, 40);
            When::At { days: Days::Only(day), hour: clock_hour(rng), offset: offset(rng) }
        } else {
            When::After(span(rng, SECOND, 30 * DAY))
        };
        Self::with(rng, when)
    }

    fn with(rng: &mut Rng, when: When) -> Self {
        let graces = [0, 5 * SECOND, MINUTE, MINUTE, MINUTE, 10 * MINUTE, HOUR, DAY];
        let grace = graces[rng.usize(..graces.len())];
        let mut waits = Vec::new();
        while waits.len() < 2 && rng.u8(..4) == 0 {
            waits.push(span(rng, SECOND, DAY));
        }
        Self { when, grace, waits }
    }

    pub fn routine(&self) -> Routine {
        let seconds = |millis: Millis| json!(millis as f64 / 1000.0);
        let mut written = match self.when {
            When::At { days, hour, offset } => written_time(days, hour, offset),
            When::After(wait) => json!({ "after_seconds": seconds(wait) }),
            When::Pressed { device } => {
                json!({ "when": { "device_id": device_id(device), "event": "single" } })
            }
            When::Opened { device, held_for } => json!({ "when": {
                "device_id": device_id(device), "property": "open", "equals": true, "for_seconds": seconds(held_for),
            } }),
        };
        let command = json!({ "device_id": "lamp", "action": "toggle" });
        let mut actions = vec![command.clone()];
        for wait in &self.waits {
            actions.extend([json!({ "wait_seconds": seconds(*wait) }), command.clone()]);
        }
        written["actions"] = actions.into();
        written["grace_seconds"] = seconds(self.grace);
        serde_json::from_value(written).expect("a plan is a valid routine")
    }
}

fn written_time(days: Days, hour: Hour, offset: Millis) -> Value {
    let time = match hour {
        Hour::Clock(time) => format!("{:02}:{:02}", time / HOUR, time % HOUR / MINUTE),
        Hour::Sunrise => "sunrise".to_owned(),
        Hour::Sunset => "sunset".to_owned(),
    };
    match days {
        Days::Weekly(bits) => {
            let names: Vec<&str> = (0..7).filter(|day| bits & (1 << day) != 0).map(|day| WEEK[day]).collect();
            json!({ "at": time, "days": names, "offset_minutes": offset / MINUTE })
        }
        Days::Only(day) => {
            let date = chrono::NaiveDate::from_epoch_days(day as i32).expect("it is within decades");
            json!({ "at": format!("{date}T{time}"), "offset_minutes": offset / MINUTE })
        }
    }
}

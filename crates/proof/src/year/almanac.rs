//! The checker's own reckoning of times of day. It shares only the zones' offsets and the sun's formula with the scheduler.

use std::collections::HashMap;

use harmony_home::Location;
use harmony_routines::Millis;
use jiff::{Timestamp, tz::TimeZone};
use sunrise::{Coordinates, SolarDay, SolarEvent};

use super::{DAY, SECOND, plan::Hour};

/// Since 1970, in the home's zone.
pub(super) type Day = i64;

/// A zone, its latitude and its longitude. Lord Howe's summer time is half an hour.
const PLACES: [(&str, f64, f64); 4] = [
    ("Europe/Berlin", 52.52, 13.40),
    ("America/New_York", 40.71, -74.01),
    ("Australia/Lord_Howe", -31.55, 159.08),
    ("Asia/Shanghai", 31.23, 121.47),
];

#[derive(Clone)]
pub(super) struct Almanac {
    pub zone: TimeZone,
    pub location: Location,
    offsets_at_midnight: HashMap<Day, Millis>,
}

impl Almanac {
    pub fn new(seed: u64) -> Self {
        let (name, latitude, longitude) = PLACES[seed as usize % PLACES.len()];
        let mut settings = harmony_home::TimeSettings::default();
        settings.set_zone(name).expect("the zones are bundled");
        let zone = settings.zone.expect("it was just set");
        Self { zone, location: Location { latitude, longitude }, offsets_at_midnight: HashMap::new() }
    }

    pub fn offset_at(&self, instant: Millis) -> Millis {
        let instant = Timestamp::from_millisecond(instant).expect("clocks are wrong by decades at most");
        Millis::from(self.zone.to_offset(instant).seconds()) * SECOND
    }

    fn offsets_around(&mut self, day: Day) -> [Millis; 2] {
        [day - 1, day + 2].map(|day| {
            let offset =
                self.offsets_at_midnight.get(&day).copied().unwrap_or_else(|| self.offset_at(day * DAY));
            self.offsets_at_midnight.insert(day, offset);
            offset
        })
    }

    pub fn instant(&mut self, day: Day, hour: Hour) -> Millis {
        let time = match hour {
            Hour::Clock(time) => time,
            Hour::Sunrise => return self.solar(day, SolarEvent::Sunrise),
            Hour::Sunset => return self.solar(day, SolarEvent::Sunset),
        };
        let local = day * DAY + time;
        let [before, after] = self.offsets_around(day);
        // The old offset gives the first of two times, and a later one for a time that is skipped.
        let is_changed = before != after
            && self.offset_at(local - before) == after
            && self.offset_at(local - after) == after;
        local - if is_changed { after } else { before }
    }

    /// Whether summer time skips or repeats it.
    pub fn is_in_changed_hour(&mut self, day: Day, hour: Hour) -> bool {
        let Hour::Clock(time) = hour else { return false };
        let local = day * DAY + time;
        let [before, after] = self.offsets_around(day);
        before != after && self.offset_at(local - before) != self.offset_at(local - after)
    }

    fn solar(&self, day: Day, event: SolarEvent) -> Millis {
        let place =
            Coordinates::new(self.location.latitude, self.location.longitude).expect("it is on earth");
        let date = chrono::NaiveDate::from_epoch_days(day as i32).expect("it is within decades");
        SolarDay::new(place, date).event_time(event).expect("no place is polar").timestamp_millis()
    }
}

//! Times of day as instants, in the home's zone and at its place on the earth.

use harmony_home::{At, Between, Location, TimeOfDay};
use jiff::{
    Timestamp, ZonedDateTime,
    civil::{Date, DateTime, time},
    tz::TimeZone,
};
use sunrise::{Coordinates, SolarDay, SolarEvent};

use crate::Millis;

const DAY: Millis = 86_400_000;
/// A polar night is shorter than this.
const MOST_DAYS_AHEAD: usize = 380;

#[derive(Clone, Debug, PartialEq)]
pub struct Calendar {
    pub zone: TimeZone,
    pub location: Option<Location>,
}

/// One time at which a clock routine is due. A day has one at most.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Slot {
    pub day: Date,
    pub at: Millis,
}

impl Calendar {
    pub fn local(&self, wall: Millis) -> ZonedDateTime {
        Timestamp::from_millisecond(wall).unwrap_or(Timestamp::MAX).to_zoned_datetime(self.zone.clone())
    }

    /// In RFC 3339, with the home's offset, and with milliseconds unless there are none.
    pub fn written(&self, wall: Millis) -> String {
        let local = self.local(wall);
        let digits = if wall % 1000 == 0 { 0 } else { 3 };
        format!("{:.digits$}", local.timestamp().display_with_offset(local.offset()))
    }

    /// The instant of a date and time. One that summer time skips is an hour later, and one that it repeats is the first.
    pub fn instant(&self, at: At) -> Option<Millis> {
        let At::Date(time, offset) = at else { return None };
        let instant = offset.map_or_else(|| self.zone.to_timestamp(time), |offset| offset.to_timestamp(time));
        instant.ok().map(Timestamp::as_millisecond)
    }

    /// The day of the next time that it would be due.
    pub fn next_day(&self, at: At, offset_minutes: i32, after: Millis) -> Option<Date> {
        self.slot_after(at, offset_minutes, after, |_| None).map(|slot| slot.day)
    }

    /// The first slot that is later than `after`. `spent_until` gives the last of the spent days that begin with a day.
    pub(crate) fn slot_after(
        &self,
        at: At,
        offset_minutes: i32,
        after: Millis,
        spent_until: impl Fn(Date) -> Option<Date>,
    ) -> Option<Slot> {
        let offset = Millis::from(offset_minutes) * 60_000;
        let (time, days) = match at {
            At::Date(time, _) => {
                let slot = Slot { day: time.date(), at: self.instant(at)? + offset };
                return (slot.at > after).then_some(slot);
            }
            At::Next(time) => (time, None),
            At::Every(time, days) => (time, Some(days)),
        };
        let mut day = self.local(after - offset - DAY).date();
        for _ in 0..MOST_DAYS_AHEAD {
            if let Some(last) = spent_until(day) {
                day = last;
            } else if days.is_none_or(|days| days.has(day.weekday()))
                && let Some(at) = self.on(day, time).map(|at| at + offset).filter(|at| *at > after)
            {
                return Some(Slot { day, at });
            }
            day = day.tomorrow().ok()?;
        }
        None
    }

    /// `None` on a day without that sunrise or sunset.
    fn on(&self, day: Date, time: TimeOfDay) -> Option<Millis> {
        match time {
            TimeOfDay::Clock(time) => self.instant(At::Date(day.to_datetime(time), None)),
            TimeOfDay::Sunrise => self.solar(day, SolarEvent::Sunrise),
            TimeOfDay::Sunset => self.solar(day, SolarEvent::Sunset),
        }
    }

    fn solar(&self, day: Date, event: SolarEvent) -> Option<Millis> {
        let Location { latitude, longitude } = self.location?;
        // Near the date line, a zone's date is not the one that its longitude has.
        let noon = self.on(day, TimeOfDay::Clock(time(12, 0, 0, 0)))?;
        let solar_days = (noon + (longitude / 360.0 * DAY as f64) as Millis).div_euclid(DAY);
        let date = chrono::NaiveDate::from_epoch_days(solar_days.try_into().ok()?)?;
        let instant = SolarDay::new(Coordinates::new(latitude, longitude)?, date).event_time(event)?;
        Some(instant.timestamp_millis())
    }

    pub(crate) fn is_within(&self, window: Between, wall: Millis) -> bool {
        let ends_next_day = match (window.from, window.to) {
            (TimeOfDay::Clock(from), TimeOfDay::Clock(to)) => from > to,
            (TimeOfDay::Sunset, TimeOfDay::Sunrise) => true,
            // In summer the sun may set after the end of "sunset-21:00", and that window is then empty.
            (TimeOfDay::Sunset, TimeOfDay::Clock(to)) => to.hour() < 12,
            (TimeOfDay::Clock(from), TimeOfDay::Sunrise) => from.hour() >= 12,
            (TimeOfDay::Sunrise, TimeOfDay::Clock(to)) => to.hour() < 3,
            _ => false,
        };
        let now = self.local(wall);
        let is_in_window_of = |day: Date| {
            let last_day = if ends_next_day { day.tomorrow().ok()? } else { day };
            let from = self.on_clock(day, window.from)?;
            Some(from <= now.datetime() && now.datetime() < self.on_clock(last_day, window.to)?)
        };
        // Far from the equator, a day's sun may set after its midnight, or rise before it.
        let days = [now.date().yesterday(), Ok(now.date()), now.date().tomorrow()];
        days.into_iter().flatten().any(|day| is_in_window_of(day) == Some(true))
    }

    /// A polar night has a day of one second, and a polar day a night of one.
    fn on_clock(&self, day: Date, wanted: TimeOfDay) -> Option<DateTime> {
        if let TimeOfDay::Clock(time) = wanted {
            return Some(day.to_datetime(time));
        }
        if let Some(instant) = self.on(day, wanted) {
            return Some(self.local(instant).datetime());
        }
        let is_summer = (80..=265).contains(&day.day_of_year()) == (self.location?.latitude > 0.0);
        Some(day.to_datetime(match (wanted, is_summer) {
            (TimeOfDay::Sunrise, true) => time(0, 0, 0, 0),
            (TimeOfDay::Sunrise, false) => time(12, 0, 0, 0),
            (_, true) => time(23, 59, 59, 0),
            (_, false) => time(12, 0, 1, 0),
        }))
    }
}

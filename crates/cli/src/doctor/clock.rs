//! The time of day, which schedules, history and certificates rest on.

use std::time::{Duration, SystemTime};

use harmony_home::Home;
use harmony_hub::wall_time;
use harmony_routines::EARLIEST_BELIEVED;
use jiff::{Timestamp, tz::TimeZone};

use super::Findings;

const SUBJECT: &str = "Clock";
const SET_IT: &str = "Set the clock, as with `timedatectl set-ntp true`.";
/// The start of 2100.
const LATEST_LIKELY: i64 = 4_102_444_800_000;
/// A clock is stepped by this much in the ordinary way.
const MOST_BEHIND: Duration = Duration::from_secs(60);

pub fn check(home: Option<&Home>, newest_record: Option<SystemTime>, findings: &mut Findings) {
    let written_zone = home.and_then(|home| home.time.zone.clone());
    let known_zone = written_zone.clone().or_else(|| TimeZone::try_system().ok());
    let zone = known_zone.unwrap_or(TimeZone::UTC);
    let timestamp = |time: SystemTime| Timestamp::try_from(time).unwrap_or(Timestamp::MAX);
    let in_words = |time| timestamp(time).to_zoned_datetime(zone.clone()).strftime("%F %R %:Q").to_string();

    let now = wall_time();
    if !(EARLIEST_BELIEVED..LATEST_LIKELY).contains(&timestamp(now).as_millisecond()) {
        let finding = format!("it says {}, which cannot be right, and schedules depend on it", in_words(now));
        findings.fault(SUBJECT, finding, SET_IT);
    } else if let Some(newest) = newest_record.filter(|newest| *newest > now + MOST_BEHIND) {
        let finding = format!("it says {}, but a record is from {}", in_words(now), in_words(newest));
        let remedy = format!(
            "{SET_IT} If it is right, it was wrong then, and schedules may wait an hour after a start."
        );
        findings.fault(SUBJECT, finding, remedy);
    } else {
        findings.ok(SUBJECT, in_words(now));
    }

    let is_utc = zone == TimeZone::UTC || zone.iana_name().is_some_and(|name| name.ends_with("UTC"));
    if home.is_some() && written_zone.is_none() && is_utc {
        let finding =
            "neither the home file nor the system names a local time zone, so 07:00 means 07:00 UTC";
        findings.note(SUBJECT, finding, "Add one to the home file, such as time_zone: \"Asia/Shanghai\".");
    }
}

//! Times of day, dates and days of the week, as people write them.

use std::{fmt, str::FromStr};

use jiff::{
    civil::{DateTime, Time, Weekday},
    fmt::temporal::Pieces,
    tz::Offset,
};

use crate::{Failure, Language, fold::lower_simplified, quoted, value::bad_value};

const MAX_BYTES: usize = 64;

/// From Monday: its short name, its English and its Chinese.
const WEEK: [[&str; 3]; 7] = [
    ["mon", "Monday", "一"],
    ["tue", "Tuesday", "二"],
    ["wed", "Wednesday", "三"],
    ["thu", "Thursday", "四"],
    ["fri", "Friday", "五"],
    ["sat", "Saturday", "六"],
    ["sun", "Sunday", "日"],
];

/// In lower case and at one width. Nothing long is a time.
fn plain(text: &str) -> String {
    if text.len() > MAX_BYTES { String::new() } else { lower_simplified(text).trim().to_owned() }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeOfDay {
    Clock(Time),
    Sunrise,
    Sunset,
}

impl TimeOfDay {
    fn read(text: &str) -> Option<Self> {
        let number = |digits: &str, least: usize| {
            let fits = (least..=2).contains(&digits.len()) && digits.bytes().all(|it| it.is_ascii_digit());
            digits.parse::<i8>().ok().filter(|_| fits)
        };
        let (hour, minute, second) = match text.trim().split(':').collect::<Vec<_>>()[..] {
            ["sunrise" | "日出"] => return Some(Self::Sunrise),
            ["sunset" | "日落"] => return Some(Self::Sunset),
            [hour, minute] => (hour, minute, "00"),
            [hour, minute, second] => (hour, minute, second),
            _ => return None,
        };
        Time::new(number(hour, 1)?, number(minute, 2)?, number(second, 2)?, 0).ok().map(Self::Clock)
    }

    pub(super) fn in_words(self, language: Language) -> String {
        match (self, language) {
            (Self::Sunrise, Language::Chinese) => "日出".to_owned(),
            (Self::Sunset, Language::Chinese) => "日落".to_owned(),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Clock(time) if time.second() == 0 => write!(f, "{:02}:{:02}", time.hour(), time.minute()),
            Self::Clock(time) => write!(f, "{:02}:{:02}:{:02}", time.hour(), time.minute(), time.second()),
            Self::Sunrise => f.write_str("sunrise"),
            Self::Sunset => f.write_str("sunset"),
        }
    }
}

/// One bit for each day, from Monday.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Days(u8);

impl Days {
    const DAILY: Self = Self(0b111_1111);
    const WEEKDAYS: Self = Self(0b001_1111);
    const WEEKENDS: Self = Self(0b110_0000);

    /// `None` for no words.
    pub(super) fn read(words: &[String]) -> Result<Option<Self>, Failure> {
        let mut bits = 0;
        for word in words {
            let days = Self::called(&plain(word)).ok_or_else(|| {
                bad_value(format!("{} is no day. Use mon to sun, weekdays, weekends or daily.", quoted(word)))
            })?;
            bits |= days.0;
        }
        Ok((bits != 0).then_some(Self(bits)))
    }

    fn called(word: &str) -> Option<Self> {
        match word {
            "daily" | "every day" | "everyday" | "每天" | "每日" => return Some(Self::DAILY),
            "weekdays" | "weekday" | "工作日" => return Some(Self::WEEKDAYS),
            "weekends" | "weekend" | "周末" => return Some(Self::WEEKENDS),
            _ => {}
        }
        if let Some((first, last)) = word.split_once(['-', '~', '到', '至']) {
            let place = |word: &str| {
                Self::called(word.trim()).filter(|it| it.0.is_power_of_two()).map(|it| it.0.ilog2())
            };
            let first = place(first)?;
            let count = (place(last)? + 7 - first) % 7 + 1;
            return Some(Self((first..first + count).map(|day| 1 << (day % 7)).sum()));
        }
        let numeral = ["周", "星期", "礼拜"].iter().find_map(|week| word.strip_prefix(week));
        let numeral = numeral.map(|it| if it == "天" { "日" } else { it });
        let fits = |[short, english, chinese]: &[&str; 3]| {
            numeral == Some(chinese) || (word.starts_with(short) && english.to_lowercase().starts_with(word))
        };
        WEEK.iter().position(fits).map(|index| Self(1 << index))
    }

    pub fn has(self, day: Weekday) -> bool {
        self.0 & (1 << day.to_monday_zero_offset()) != 0
    }

    fn column(self, column: usize) -> Vec<&'static str> {
        (0..7).filter(|index| self.0 & (1 << index) != 0).map(|index| WEEK[index][column]).collect()
    }

    pub(super) fn names(self) -> Vec<String> {
        self.column(0).into_iter().map(String::from).collect()
    }

    pub(super) fn in_words(self, language: Language) -> String {
        match (self, language) {
            (Self::DAILY, _) => language.pick("Every day", "每天").to_owned(),
            // Not 工作日, which would promise to follow the public holidays.
            (Self::WEEKDAYS, _) => language.pick("Monday to Friday", "每周一至周五").to_owned(),
            (_, Language::English) => format!("Every {}", self.column(1).join(", ")),
            (_, Language::Chinese) => format!("每周{}", self.column(2).join("、周")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum At {
    /// In the home's zone, unless it has an offset.
    Date(DateTime, Option<Offset>),
    /// Once.
    Next(TimeOfDay),
    Every(TimeOfDay, Days),
}

impl At {
    pub fn read(text: &str, days: Option<Days>) -> Result<Self, Failure> {
        let written = plain(text);
        if let Some(time) = TimeOfDay::read(&written) {
            return Ok(days.map_or(Self::Next(time), |days| Self::Every(time, days)));
        }
        let dated = Pieces::parse(&written).ok().and_then(|pieces| {
            let is_zone_in_doubt = pieces.time_zone_annotation().is_some() && pieces.offset().is_none();
            let offset = pieces.to_numeric_offset();
            // It would be stored without them, and so as another time.
            let has_seconds = offset.is_some_and(|offset| offset.seconds() % 60 != 0);
            let time = pieces.time().filter(|_| !is_zone_in_doubt && !has_seconds)?;
            Some(Self::Date(pieces.date().to_datetime(time), offset))
        });
        match (dated, days) {
            (Some(dated), None) => Ok(dated),
            (Some(_), Some(_)) => {
                Err(bad_value("A date happens once. Leave days out, or give only a time.".to_owned()))
            }
            (None, _) => Err(bad_value(format!(
                "at needs 07:00 (of 24 hours), 2030-01-31T07:00, sunrise or sunset, but got {}.",
                quoted(text)
            ))),
        }
    }
}

impl fmt::Display for At {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Date(time, None) => time.fmt(f),
            Self::Date(time, Some(offset)) => Pieces::from(time).with_offset(offset).fmt(f),
            Self::Next(time) | Self::Every(time, _) => time.fmt(f),
        }
    }
}

/// From `from` up to, but without, `to`. It may span midnight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Between {
    pub from: TimeOfDay,
    pub to: TimeOfDay,
}

impl FromStr for Between {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        let written = plain(text);
        let window = written.split_once(['-', '–', '—', '~', '到', '至']).and_then(|(from, to)| {
            let to = if to.trim() == "24:00" { "00:00" } else { to };
            Some(Self { from: TimeOfDay::read(from)?, to: TimeOfDay::read(to)? })
        });
        window.filter(|it| it.from != it.to).ok_or_else(|| {
            bad_value(format!(
                "between needs two different times, such as 22:00-06:00 or sunset-sunrise, but got {}.",
                quoted(text)
            ))
        })
    }
}

impl fmt::Display for Between {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.from, self.to)
    }
}

//! Stands in for `past.rs` in a build that keeps no history, and knows no time zone.

use harmony_home::{Device, Language};
use serde_json::Value;

use super::timeline::{Line, Timeline};
use crate::Invocation;

pub(super) fn merge(
    _: &Invocation,
    _: Option<&Device>,
    commands: Vec<(Value, Line)>,
    _: Option<&str>,
    _: Language,
) -> Timeline {
    let dated = |(entry, line): (Value, Line)| {
        let (day, time) = entry["time"].as_str().and_then(|it| it.split_once('T')).unwrap_or_default();
        Line { day: day.to_owned(), clock: format!("{} UTC", time.get(..5).unwrap_or_default()), ..line }
    };
    Timeline { lines: commands.into_iter().map(dated).collect(), ..Timeline::default() }
}

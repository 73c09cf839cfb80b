//! The history's part of the timeline.

use std::cmp::Reverse;

use harmony_home::{Catalog, Device, Language, on_one_line};
use harmony_hub::time::{GapCause, HistoryEntry, HistoryQuery, Recorded};
use harmony_routines::Millis;
use serde_json::Value;

use super::{
    outline::device_label,
    phrases::{say, who},
    timeline::{Line, Timeline},
    when::When,
};
use crate::Invocation;

const LINES: usize = 40;
/// Most entries of a home with sensors are measurements, which make no line.
const MOST_READS: usize = 20;
/// A change this close to a command of the same caller is that command's.
const SAME_MOMENT: Millis = 250;

struct Command {
    caller: String,
    time: Millis,
    took: Millis,
    /// The one device that it changed, until that change has been met.
    unclaimed_device: Option<String>,
    line: Line,
}

pub(super) fn gap_in_words(cause: GapCause, language: Language) -> &'static str {
    let key = match cause {
        GapCause::HubDown => "gap_hub_down",
        GapCause::Offline => "offline",
        GapCause::Lost => "gap_lost",
        GapCause::NotKept => "gap_not_kept",
    };
    say(language, key)
}

/// One page: the history's lines, and the commands of the same stretch of time.
pub(super) fn merge(
    call: &Invocation,
    device: Option<&Device>,
    commands: Vec<(Value, Line)>,
    cursor: Option<&str>,
    language: Language,
) -> Timeline {
    let catalog = call.engine.catalog();
    let visible = call.caller.scope.filter(&catalog);
    let all = catalog.devices().iter().map(AsRef::as_ref).filter(|device| visible(device));
    let devices = match device {
        Some(device) => Some(catalog.every_id_of([device])),
        None => (!call.caller.scope.is_whole_home()).then(|| catalog.every_id_of(all)),
    };
    let (before, newest) = cursor.and_then(read_cursor).unzip();
    let mut query = HistoryQuery { devices, since: None, until: None, before };
    let mut commands: Vec<Command> = commands.into_iter().map(read_command).collect();
    let when = When::new(call, language);
    let mut timeline = Timeline::default();
    let mut worded: Vec<(HistoryEntry, Line)> = Vec::new();
    let mut oldest = newest.unwrap_or(Millis::MAX);
    for _ in 0..MOST_READS {
        let page = call.engine.0.time.keeper.history.read(&query);
        timeline.note = match &page {
            Ok(page) if page.is_off => say(language, "history_off"),
            Ok(page) if page.trouble.is_none() => "",
            _ => say(language, "history_failing"),
        };
        let page = page.unwrap_or_default();
        query.before = page.next;
        for entry in page.entries {
            if entry.key.is_some() {
                oldest = entry.time;
            }
            worded.extend(line_of(&entry, &catalog, &when, language).map(|line| (entry, line)));
        }
        if query.before.is_none() || worded.len() >= LINES {
            break;
        }
    }
    timeline.next_cursor = query.before.map(|key| format!("{key}:{oldest}"));
    let stretch = query.before.map_or(Millis::MIN, |_| oldest)..newest.unwrap_or(Millis::MAX);
    commands.retain(|command| stretch.contains(&command.time));
    worded.retain(|(entry, _)| !claim(&mut commands, entry));
    let mut lines: Vec<(Millis, Line)> = commands.into_iter().map(|it| (it.time, it.line)).collect();
    lines.extend(worded.into_iter().map(|(entry, line)| (time_of(&entry), line)));
    lines.sort_by_key(|(time, _)| Reverse(*time));
    let dated = |(time, line)| Line { day: when.day(time), clock: when.clock(time), ..line };
    timeline.lines = lines.into_iter().map(dated).collect();
    timeline
}

/// A gap that has not ended stands where it began.
fn time_of(entry: &HistoryEntry) -> Millis {
    match &entry.what {
        Recorded::Gap(gap) if gap.to.is_none() => gap.from.unwrap_or(entry.time),
        _ => entry.time,
    }
}

fn read_cursor(cursor: &str) -> Option<(i64, Millis)> {
    let (key, time) = cursor.split_once(':')?;
    key.parse().ok().zip(time.parse().ok())
}

fn read_command((entry, line): (Value, Line)) -> Command {
    let time = entry["time"].as_str().and_then(|text| text.parse::<jiff::Timestamp>().ok());
    Command {
        caller: entry["caller"].as_str().unwrap_or_default().to_owned(),
        time: time.map_or(0, jiff::Timestamp::as_millisecond),
        took: entry["duration_ms"].as_i64().unwrap_or_default(),
        unclaimed_device: entry["device_id"]
            .as_str()
            .filter(|_| entry["outcome"] == "confirmed")
            .map(Into::into),
        line,
    }
}

/// True if a command's own line tells of this change. Each tells of one at most.
fn claim(commands: &mut [Command], entry: &HistoryEntry) -> bool {
    let Recorded::State { by: Some(by), .. } = &entry.what else { return false };
    let is_its = |it: &&mut Command| {
        it.unclaimed_device.is_some()
            && it.unclaimed_device == entry.device_id
            && it.caller == *by
            && (it.time - entry.time).abs() <= it.took + SAME_MOMENT
    };
    commands.iter_mut().find(is_its).and_then(|command| command.unclaimed_device.take()).is_some()
}

fn line_of(entry: &HistoryEntry, catalog: &Catalog, when: &When, language: Language) -> Option<Line> {
    let device = match &entry.device_id {
        Some(id) => Some(catalog.get(id).filter(|device| !device.is_setting)?),
        None => None,
    };
    let mut line = Line::default();
    let what = match &entry.what {
        Recorded::State { changed, by } => {
            line.who = by.as_deref().map(|by| who(by, language)).unwrap_or_default();
            device?.change_in_words(changed, language)?
        }
        Recorded::Event(name) => language.event(name).unwrap_or(name).to_owned(),
        Recorded::Gap(gap) if gap.cause == GapCause::NotKept => return None,
        Recorded::Gap(gap) => {
            line.is_gap = true;
            format!("{} {}", gap_in_words(gap.cause, language), when.stretch(gap.from, gap.to))
                .trim_end()
                .to_owned()
        }
    };
    line.text =
        on_one_line(&device.map_or(what.clone(), |it| format!("{} · {what}", device_label(catalog, it))));
    Some(line)
}

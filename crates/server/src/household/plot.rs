//! A reading over a day or a week, ready to draw. Its line stops wherever the history has a gap.

use harmony_home::{Device, Language, number};
use harmony_hub::time::{GapCause, HistoryQuery, Recorded};
use harmony_routines::Millis;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Viewed, cards::visible_device, past::gap_in_words, phrases::say, when::When};
use crate::Invocation;

/// The drawing is this many units wide and high, with y downwards.
const WIDTH: i64 = 600;
const HEIGHT: f64 = 200.0;
const MARGIN: f64 = 12.0;
const DAY: Millis = 86_400_000;
/// Of 256 entries each: a week of one a minute takes 40.
const MOST_READS: usize = 400;
const MOST_NAMED_GAPS: usize = 8;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Span {
    Day,
    Week,
}

#[derive(Serialize)]
pub(super) struct Plot {
    width: i64,
    height: f64,
    /// Each is a list of `[x, y]`.
    lines: Vec<Vec<[f64; 2]>>,
    /// Each is `[x, width]`.
    gaps: Vec<[i64; 2]>,
    /// The labels of the left and right edges.
    start: String,
    end: String,
    /// The drawing in words, and then its latest gaps.
    sentences: Vec<String>,
}

struct Hole {
    cause: GapCause,
    from: Millis,
    to: Millis,
}

/// Oldest first. `None` is a value that is no longer known.
#[derive(Default)]
struct Record {
    samples: Vec<(Millis, Option<f64>)>,
    holes: Vec<Hole>,
}

/// The lowest, highest and last values in one unit of width.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Column {
    low: f64,
    high: f64,
    last: f64,
}

pub(super) fn of(
    call: &Invocation,
    id: &str,
    property: &str,
    span: Span,
    language: Language,
) -> Viewed<Plot> {
    let catalog = call.engine.catalog();
    let device = visible_device(call, &catalog, id, language)?;
    let when = When::new(call, language);
    let from = when.now - if matches!(span, Span::Day) { DAY } else { 7 * DAY };
    let state = call.engine.hub(|hub, now| hub.device(now, &device.id).state.cloned()).unwrap_or_default();
    let panel = device.panel(&state, language);
    let field =
        panel.fields().find(|field| field.property == property).ok_or(say(language, "no_readings"))?;
    let mut record = read(call, device, property, from..when.now, language)?;
    // Only changes are recorded, so with none since the last hole it has been as it is now.
    let last_hole_end = record.holes.iter().map(|hole| hole.to).max().unwrap_or(Millis::MIN);
    if last_hole_end < when.now && record.samples.last().is_none_or(|(time, _)| *time < last_hole_end) {
        record.samples.push((last_hole_end, state.get(property).and_then(Value::as_f64)));
    }
    let x_of = |time: Millis| (time.clamp(from, when.now) - from) * WIDTH / (when.now - from);
    let columns = columns_of(&record, from, when.now);
    let low = columns.iter().flatten().map(|it| it.low).reduce(f64::min);
    let high = columns.iter().flatten().map(|it| it.high).reduce(f64::max);
    let mut sentences = vec![match [low, high].map(|it| it.map(|it| field.value_in_words(&number(it)))) {
        [Some(low), Some(high)] => language.pick(
            format!("{}: lowest {low}, highest {high}.", field.label),
            format!("{}：最低 {low}，最高 {high}。", field.label),
        ),
        _ => say(language, "no_readings").to_owned(),
    }];
    for hole in record.holes.iter().rev().take(MOST_NAMED_GAPS) {
        let stretch = when.stretch(Some(hole.from.max(from)), Some(hole.to).filter(|to| *to < when.now));
        sentences.push(format!("{} {stretch}", gap_in_words(hole.cause, language)));
    }
    Ok(Plot {
        width: WIDTH,
        height: HEIGHT,
        lines: lines_of(&columns, low.unwrap_or_default(), high.unwrap_or_default()),
        gaps: record.holes.iter().map(|it| [x_of(it.from), (x_of(it.to) - x_of(it.from)).max(1)]).collect(),
        start: when.moment(from),
        end: when.moment(when.now),
        sentences,
    })
}

/// It reads back past the start of `span`, to the value that held then.
fn read(
    call: &Invocation,
    device: &Device,
    property: &str,
    span: std::ops::Range<Millis>,
    language: Language,
) -> Viewed<Record> {
    let history = &call.engine.0.time.keeper.history;
    let devices = Some(call.engine.catalog().every_id_of([device]));
    let mut query = HistoryQuery { devices, since: Some(0), until: None, before: None };
    let mut record = Record::default();
    let mut oldest = span.end;
    for _ in 0..MOST_READS {
        let page = history.read(&query).map_err(|_| say(language, "history_failing"))?;
        if page.is_off {
            return Err(say(language, "history_off"));
        }
        for entry in page.entries {
            oldest = oldest.min(entry.key.map_or(oldest, |_| entry.time));
            match entry.what {
                Recorded::State { changed, .. } => {
                    record.samples.extend(changed.get(property).map(|value| (entry.time, value.as_f64())));
                }
                Recorded::Gap(gap) if gap.to.is_none_or(|to| to > span.start) => record.holes.push(Hole {
                    cause: gap.cause,
                    from: gap.from.unwrap_or(span.start),
                    to: gap.to.unwrap_or(span.end),
                }),
                _ => {}
            }
        }
        query.before = page.next;
        if query.before.is_none() || record.samples.last().is_some_and(|(time, _)| *time < span.start) {
            break;
        }
    }
    if query.before.is_some() && oldest > span.start {
        record.holes.push(Hole { cause: GapCause::NotKept, from: span.start, to: oldest });
    }
    record.samples.reverse();
    record.holes.sort_by_key(|hole| hole.from);
    Ok(record)
}

/// A value holds until the next, and a column that a hole touches has only what was recorded in it.
fn columns_of(record: &Record, from: Millis, now: Millis) -> Vec<Option<Column>> {
    let mut samples = record.samples.iter().peekable();
    let mut held = None;
    let mut columns = Vec::new();
    for x in 0..WIDTH {
        let [start, end] = [x, x + 1].map(|x| from + (now - from) * x / WIDTH);
        while let Some((_, value)) = samples.next_if(|(time, _)| *time < start) {
            held = *value;
        }
        let is_unseen = record.holes.iter().any(|hole| hole.from < end && start < hole.to);
        let mut column = held.filter(|_| !is_unseen).map(|it| Column { low: it, high: it, last: it });
        while let Some((_, value)) = samples.next_if(|(time, _)| *time < end || x == WIDTH - 1) {
            held = *value;
            let Some(last) = *value else { continue };
            let Column { low, high, .. } = column.unwrap_or(Column { low: last, high: last, last });
            column = Some(Column { low: low.min(last), high: high.max(last), last });
        }
        columns.push(column);
    }
    columns
}

fn lines_of(columns: &[Option<Column>], low: f64, high: f64) -> Vec<Vec<[f64; 2]>> {
    let y_of = |value: f64| {
        let share = if high > low { (value - low) / (high - low) } else { 0.5 };
        (HEIGHT - MARGIN - share * (HEIGHT - 2.0 * MARGIN)).round()
    };
    let mut lines = Vec::new();
    let mut x = 0.0;
    for run in columns.chunk_by(|a, b| a.is_some() == b.is_some()) {
        let mut line: Vec<[f64; 2]> = Vec::new();
        for (offset, column) in run.iter().flatten().enumerate() {
            let left = x + offset as f64;
            if offset == 0 || run[offset - 1] != run[offset] {
                line.extend([column.low, column.high, column.last].map(|value| [left, y_of(value)]));
            }
            if run.get(offset + 1) != Some(&run[offset]) {
                line.push([left + 1.0, y_of(column.last)]);
            }
        }
        line.dedup();
        lines.extend((!line.is_empty()).then_some(line));
        x += run.len() as f64;
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_keeps_a_brief_peak_holds_between_changes_and_stops_at_a_hole() {
        let samples = vec![(-5, Some(10.0)), (1001, Some(30.0)), (1002, Some(20.0)), (5000, None)];
        let record = Record { samples, holes: vec![Hole { cause: GapCause::Offline, from: 2000, to: 3000 }] };
        let lines = lines_of(&columns_of(&record, 0, 6000), 10.0, 30.0);
        let [low, middle, high] = [188.0, 100.0, 12.0];
        let first =
            vec![[0.0, low], [100.0, low], [100.0, high], [100.0, middle], [101.0, middle], [200.0, middle]];
        assert_eq!(lines, [first, vec![[300.0, middle], [501.0, middle]]]);
    }
}

//! Results as Markdown.

use super::{Campaign, Footprint, LossPoint};
use crate::{Design, Promise, Tally};

const GUARANTEES: [(&str, Promise); 9] = [
    ("Untrue answers", Promise::Truth),
    ("Ran twice", Promise::AtMostOnce),
    ("Ran late", Promise::NeverLate),
    ("Out of order", Promise::InOrder),
    ("Schedules that left too much", Promise::Bounded),
    ("Ran unapproved or withdrawn", Promise::Consent),
    ("Events repeated or stale", Promise::EventsOnce),
    ("Events out of order", Promise::EventsInOrder),
    ("Losses hidden", Promise::NoHiddenLoss),
];

/// The first column is text, and the rest are numbers.
pub(crate) fn table(heads: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rule = format!("|---|{}\n", "--:|".repeat(heads.len() - 1));
    let body: String = rows.into_iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("| {} |\n{rule}{body}", heads.join(" | "))
}

pub(crate) fn grouped(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

pub(super) fn percent_confirmed(tally: &Tally) -> f64 {
    100.0 * tally.truly_confirmed as f64 / tally.commands as f64
}

fn name(design: Design) -> String {
    match design {
        Design::Link => "harmony-mcp".to_owned(),
        Design::Sealed => "sealed, among liars".to_owned(),
        Design::LinkWithout(safeguard) => format!("without `{safeguard:?}`"),
        Design::Obvious => "obvious bridge".to_owned(),
    }
}

/// One campaign in full.
pub fn campaign_table(campaign: &Campaign) -> String {
    let Campaign { schedules, tally, .. } = campaign;
    let unanswered = tally.commands - tally.outcomes.values().sum::<u64>();
    let outcomes = tally.outcomes.iter().map(|(name, count)| (format!("Answered `{name}`"), *count));
    let others = [
        ("Answered late or never", Promise::Answered),
        ("Failures to recover", Promise::Recovers),
        ("Busy loops", Promise::Rests),
        ("Rows that showed a sealed board's device", Promise::Secret),
    ];
    let violations = GUARANTEES.iter().chain(&others).map(|(head, it)| (head.to_string(), tally.broken(*it)));
    let rows = [("Schedules".to_owned(), *schedules), ("Commands".to_owned(), tally.commands)]
        .into_iter()
        .chain(outcomes)
        .chain([("Hub stopped before answering".to_owned(), unanswered)])
        .chain(tally.notes.iter().map(|(note, count)| (note.to_string(), *count)))
        .chain(violations);
    table(&[&name(campaign.design), "Count"], rows.map(|(head, count)| vec![head, grouped(count)]))
}

/// The violations of several designs on the same schedules.
pub fn sabotage_table(campaigns: &[Campaign]) -> String {
    let heads: Vec<&str> =
        ["Bridge", "Commands"].into_iter().chain(GUARANTEES.map(|(head, _)| head)).collect();
    let row = |Campaign { design, tally, .. }: &Campaign| {
        let counts = [tally.commands].into_iter().chain(GUARANTEES.map(|(_, promise)| tally.broken(promise)));
        [name(*design)].into_iter().chain(counts.map(grouped)).collect()
    };
    table(&heads, campaigns.iter().map(row))
}

pub fn loss_table(points: &[LossPoint]) -> String {
    let heads = [
        "Network",
        "Confirmed in 2 s",
        "Late or twice",
        "Baseline: ran in 2 s",
        "Baseline: late",
        "Baseline: twice",
    ];
    let row = |LossPoint { trial, link, baseline }: &LossPoint| {
        let queued = if trial.queued > 1 { format!(", {} queued", trial.queued) } else { String::new() };
        vec![
            format!("{:.0}% loss, {} ms{queued}", trial.loss * 100.0, trial.latency_ms),
            format!("{:.3}%", percent_confirmed(link)),
            grouped(link.broken(Promise::NeverLate) + link.broken(Promise::AtMostOnce)),
            format!("{:.3}%", percent_confirmed(baseline)),
            grouped(baseline.broken(Promise::NeverLate)),
            grouped(baseline.broken(Promise::AtMostOnce)),
        ]
    };
    table(&heads, points.iter().map(row))
}

pub fn bounds_table(footprints: &[Footprint]) -> String {
    let row = |it: &Footprint| {
        let counts = [it.commands, it.keys as u64, it.tombstones as u64, it.heap_bytes];
        [name(it.design)].into_iter().chain(counts.map(grouped)).collect()
    };
    table(&["Bridge", "Commands", "Keys", "Tombstones", "Heap bytes"], footprints.iter().map(row))
}

//! `harmony-mcp audit`.

use std::{
    collections::VecDeque,
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::hub::unless_blank;

#[derive(clap::Args)]
pub struct Options {
    /// The hub's data folder
    #[arg(long, value_name = "DIR", env = unless_blank("HARMONY_MCP_DATA_DIR"))]
    data_dir: PathBuf,
    /// Only the last N entries
    #[arg(long, value_name = "N")]
    last: Option<usize>,
    /// Print the entries as they are stored, one JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn run(options: Options) -> Result<()> {
    let mut lines = harmony_server::read_audit(&options.data_dir)
        .with_context(|| options.data_dir.display().to_string())?
        .peekable();
    if lines.peek().is_none() {
        eprintln!("No call is recorded in {}.", options.data_dir.display());
    }
    let mut last = VecDeque::new();
    if let Some(count) = options.last {
        for line in &mut lines {
            last.push_back(line);
            if last.len() > count {
                last.pop_front();
            }
        }
    }
    let mut stdout = BufWriter::new(io::stdout());
    for line in last.into_iter().chain(lines) {
        let entry = if options.json { None } else { serde_json::from_str::<Value>(&line).ok() };
        match entry {
            Some(entry) => writeln!(stdout, "{}", readable(&entry))?,
            None => writeln!(stdout, "{line}")?,
        }
    }
    Ok(stdout.flush()?)
}

/// A caller chose some of these, and must not be able to forge a line with one.
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().escape_debug().to_string()
}

fn readable(entry: &Value) -> String {
    let time = text(&entry["time"]);
    if let Some(lost) = entry["lost"].as_u64() {
        return format!("{time}  {lost} calls could not be recorded");
    }
    let [caller, tool] = ["caller", "tool"].map(|field| text(&entry[field]));
    let mut lines = format!("{time}  {caller}  {tool} {}  {}", entry["arguments"], ending(entry));
    if let Some(count) = entry["count"].as_u64() {
        lines += &format!("  ×{count} since {}", text(&entry["since"]));
    }
    for step in entry["details"].as_array().into_iter().flatten() {
        let mut words = vec![text(&step["device_id"]), text(&step["action"]), text(&step["mode"])];
        words.extend(step.get("value").or(step.get("settings")).map(Value::to_string));
        words.retain(|word| !word.is_empty());
        lines += &format!("\n    {}  {}", words.join(" "), ending(step));
    }
    lines
}

fn ending(entry: &Value) -> String {
    let mut notes: Vec<String> = entry.get("code").map(text).into_iter().collect();
    let flags = [
        (entry["evidence"] == "gateway", "by the gateway's word"),
        (entry["in_progress"] == true, "on its way"),
        (entry["may_still_run"] == true, "may still run"),
        (entry["repeat"] == true, "a repeat; nothing ran"),
    ];
    notes.extend(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, note)| note.to_owned()));
    let outcome = text(&entry["outcome"]);
    if notes.is_empty() { outcome } else { format!("{outcome} ({})", notes.join(", ")) }
}

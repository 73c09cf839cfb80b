//! The hub's own readings, and its audit.

use std::time::UNIX_EPOCH;

use harmony_home::{Code, Failure, number};
use harmony_hub::{audit::RECENT, rfc3339_millis, wall_time};
use rmcp::ErrorData;
use serde_json::{Value, json};

use crate::{
    Answer, Invocation, Registry, Role,
    resources::add_json,
    tools::{Arguments, Nature, object, read, tool},
};

const USUAL_ENTRIES: usize = 20;

pub(crate) fn register(registry: &Registry) -> Result<(), String> {
    let load = tool(
        "get_system_load",
        Nature::Reads,
        "Gives the hub's load averages and memory.",
        object(json!({}), &[]),
        |call| read(call, get_system_load),
    );
    let limit = json!({ "limit": { "type": "integer", "description": format!("Default {USUAL_ENTRIES}, at most {RECENT}.") } });
    let audit = tool(
        "read_audit",
        Nature::Reads,
        "Gives the latest calls and their outcomes, newest first.",
        object(limit, &[]),
        |call| read(call, read_audit),
    );
    for tool in [load, audit.for_role(Role::Owner)] {
        registry.tools.add(tool.definition.name.to_string(), tool)?;
    }
    add_json(registry, "system://info/uptime", "uptime", "How long the hub's system has been up", |_| {
        let [seconds] =
            numbers("/proc/uptime", "").map_err(|cause| ErrorData::internal_error(cause, None))?;
        Ok(json!({ "uptime_seconds": seconds }).to_string())
    })?;
    add_json(
        registry,
        "system://time",
        "time",
        "The hub's clock, in UTC. A board with no battery may have it wrong",
        |_| {
            let now = wall_time();
            let unix_ms = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
            Ok(json!({ "utc": rfc3339_millis(now), "unix_ms": unix_ms }).to_string())
        },
    )
}

/// The first numbers of the line that starts with `label`.
fn numbers<const N: usize>(file: &str, label: &str) -> Result<[f64; N], String> {
    let text = std::fs::read_to_string(file)
        .map_err(|error| format!("This system or its sandbox hides {file}: {error}."))?;
    let line = text.lines().find_map(|line| line.strip_prefix(label)).unwrap_or_default();
    let found: Vec<f64> = line.split_whitespace().map_while(|word| word.parse().ok()).take(N).collect();
    found.try_into().map_err(|_| format!("{file} does not hold the reading {label}"))
}

fn get_system_load(_: &Invocation) -> Result<Answer, Failure> {
    let load = numbers("/proc/loadavg", "")
        .map(|[one, five, fifteen]| json!({ "1m": one, "5m": five, "15m": fifteen }));
    let bytes = |label: &str| numbers("/proc/meminfo", label).map(|[kib]| number(kib * 1024.0));
    let memory = bytes("MemTotal:")
        .and_then(|total| Ok(json!({ "total_bytes": total, "available_bytes": bytes("MemAvailable:")? })));
    if let (Err(load), Err(memory)) = (&load, &memory) {
        return Err(Failure::new(
            Code::Forbidden,
            format!("{load} {memory} Tell the person that it cannot be read here."),
        ));
    }
    let or_why = |reading: Result<Value, String>| reading.unwrap_or_else(|cause| json!({ "error": cause }));
    let cpus = std::thread::available_parallelism().ok();
    Ok(json!({ "success": true, "load_average": or_why(load), "memory": or_why(memory), "cpus": cpus })
        .into())
}

fn read_audit(call: &Invocation) -> Result<Answer, Failure> {
    if !call.caller.scope.is_whole_home() {
        return Err(Failure::new(
            Code::Forbidden,
            "The audit covers the whole home and this token does not. Use one that does.",
        ));
    }
    let limit =
        Arguments(&call.arguments).text("limit")?.map_or(Ok(USUAL_ENTRIES), |text| text.trim().parse());
    let limit = limit
        .map_err(|_| Failure::new(Code::BadValue, format!("Send limit as a whole number up to {RECENT}.")))?;
    let audit = call.engine.service().audit();
    let mut result = json!({ "success": true, "entries": audit.recent(limit) });
    if let Some(trouble) = audit.trouble() {
        result["warning"] = trouble.into();
    }
    Ok(result.into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_hidden_reading_is_an_error_that_names_its_file() {
        assert!(super::numbers::<1>("/proc/hidden", "").unwrap_err().contains("hides /proc/hidden"));
        assert!(super::numbers::<1>("/proc/meminfo", "NoSuchLine:").is_err());
    }
}

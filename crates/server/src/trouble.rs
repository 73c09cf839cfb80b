//! Tells a caller who misses a device why that may be, so that "there is none" is not the last word.

use harmony_home::Code;
use serde_json::{Value, json};

use crate::{Answer, Caller, Engine, Role, prompts::DEMO_NOTE};

pub(crate) fn mention(engine: &Engine, caller: &Caller, tool: &str, answer: &mut Answer) {
    let Answer::Object(result) = answer else { return };
    let is_missing = |code: &Value| {
        [Code::UnknownDevice, Code::UnknownRoom, Code::UnknownScene].iter().any(|it| json!(it) == *code)
    };
    let may_lack_devices = tool == "get_all_devices" || result.get("code").is_some_and(is_missing);
    if !may_lack_devices {
        return;
    }
    // Not every client shows its model the instructions.
    if engine.0.home.lock().is_demo && result.get("note").is_none() {
        result["note"] = DEMO_NOTE.into();
    }
    let mut troubles = Vec::new();
    if caller.scope.is_whole_home()
        && let Some(trouble) = engine.hub(|hub, _| hub.troubles().into_iter().min())
    {
        troubles.push(format!("Some devices are missing or offline: {trouble}."));
    }
    troubles.extend(of_home_file(engine, caller));
    if !troubles.is_empty() {
        result["trouble"] = troubles.join(" ").into();
    }
}

/// The mistake names a path and may quote the file, so only an owner is shown it.
pub(crate) fn of_home_file(engine: &Engine, caller: &Caller) -> Option<String> {
    let mistake = engine.0.home.lock().mistake.clone().filter(|_| caller.scope.is_whole_home())?;
    let detail = if caller.role == Role::Owner { &mistake } else { "the hub's log says why" };
    Some(format!("The last edit of the home file is not in use: {detail}."))
}

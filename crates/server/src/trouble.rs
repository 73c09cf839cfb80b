//! Tells a caller who misses a device that a gateway is away, so that "there is none" is not the last word.

use harmony_home::Code;
use serde_json::{Value, json};

use crate::{Answer, Caller, Engine};

pub(crate) fn mention(engine: &Engine, caller: &Caller, tool: &str, answer: &mut Answer) {
    let Answer::Object(result) = answer else { return };
    let is_missing = |code: &Value| {
        [Code::UnknownDevice, Code::UnknownRoom, Code::UnknownScene].iter().any(|it| json!(it) == *code)
    };
    let may_lack_devices = tool == "get_all_devices" || result.get("code").is_some_and(is_missing);
    if may_lack_devices
        && caller.scope.is_whole_home()
        && let Some(trouble) = engine.hub(|hub, _| hub.troubles().min().map(str::to_owned))
    {
        result["trouble"] = format!("Some devices are missing or offline: {trouble}.").into();
    }
}

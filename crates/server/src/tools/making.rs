//! Making a built-in tool from its handler.

use harmony_home::Failure;
use serde_json::{Value, json};

use crate::{Answer, Invocation, Role, Tool};

/// What a tool does to the home, from which its role and annotations follow.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Nature {
    Reads,
    /// Not idempotent, because of `toggle` and `adjust_*`; not harmless, because of locks and heaters.
    Commands,
    Edits,
    /// It changes what will be commanded later.
    #[cfg(feature = "time")]
    Schedules,
}

pub(crate) fn tool<F>(
    name: &str,
    nature: Nature,
    description: &str,
    schema: Value,
    handler: fn(Invocation) -> F,
) -> Tool
where
    F: Future<Output = Result<Answer, Failure>> + Send + 'static,
{
    let mut annotations = json!({ "readOnlyHint": nature == Nature::Reads, "openWorldHint": false });
    if nature != Nature::Reads {
        annotations["destructiveHint"] = true.into();
        annotations["idempotentHint"] = (nature == Nature::Edits).into();
    }
    let definition = json!({ "name": name, "description": description, "inputSchema": schema, "annotations": annotations });
    let role = match nature {
        Nature::Reads => Role::Viewer,
        Nature::Commands => Role::Operator,
        Nature::Edits => Role::Owner,
        #[cfg(feature = "time")]
        Nature::Schedules => Role::Operator,
    };
    let definition = serde_json::from_value(definition).expect("built-in definitions are valid");
    let tool = Tool::new(definition, move |call| {
        let answer = handler(call);
        async { answer.await.unwrap_or_else(Answer::from) }
    });
    let mut tool = tool.built_in(role);
    tool.is_command = nature == Nature::Commands;
    tool
}

/// The handler of a tool that only reads, and may be slow.
pub(crate) async fn read(
    call: Invocation,
    job: fn(&Invocation) -> Result<Answer, Failure>,
) -> Result<Answer, Failure> {
    call.read(job).await.unwrap_or_else(|| Err(Failure::cancelled()))
}

pub(crate) fn object(properties: Value, required: &[&str]) -> Value {
    let mut schema = json!({ "type": "object", "properties": properties });
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

pub(super) fn say_whether_stored(result: &mut Value, is_stored: bool) {
    result["stored"] = is_stored.into();
    if !is_stored {
        result["note"] = "The hub has no data folder, so this change lasts only until it stops.".into();
    }
}

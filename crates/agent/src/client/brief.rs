//! Asking a hub for a brief answer, since a large group's whole one would not fit in what a model is shown.

use rmcp::model::{CallToolRequestParams, CallToolResult, JsonObject, Tool};
use serde_json::Value;

const TOOLS: [&str; 3] = ["control_devices", "activate_scene", "undo"];
const BRIEF: &str = "brief";
/// In a request's `_meta` it asks for every step, which then comes in the result's, where no model sees it.
const WHOLE_DETAILS: &str = "harmony-mcp/details";

/// Changes nothing for a tool that does not offer it.
pub(super) fn ask_for(tool: &Tool, request: &mut CallToolRequestParams) {
    let properties = tool.input_schema.get("properties");
    if TOOLS.contains(&tool.name.as_ref()) && properties.is_some_and(|it| it[BRIEF]["type"] == "boolean") {
        request.arguments.get_or_insert_default().insert(BRIEF.to_owned(), true.into());
        request.meta = Some(JsonObject::from_iter([(WHOLE_DETAILS.to_owned(), true.into())]).into());
    }
}

pub(crate) fn whole_details(result: &CallToolResult) -> Option<&Value> {
    result.meta.as_ref()?.get(WHOLE_DETAILS)
}

//! The built-in prompts.

use rmcp::{
    ErrorData,
    model::{self, GetPromptResponse, GetPromptResult, PromptArgument, PromptMessage},
};
use serde_json::json;

use crate::{
    Engine, Invocation, Prompt, Registry, Role,
    listing::{each_device, visible_devices},
    registry::nobody_waits,
    tools::{Arguments, is_shown, listing_entry},
};

const MOST_SHOWN: usize = 100;

const INSTRUCTIONS: &str = "You control a home through these tools. Answer in the person's language. \
    Say that something was done only when its outcome is confirmed; refused and offline mean it was not done, and unknown means it may have been. \
    When a name is ambiguous or unknown, ask the person rather than guess. A device marked virtual is simulated, with no real hardware.";

pub(crate) const DEMO_NOTE: &str = "This is the built-in demo home, not the person's own: no real device is controlled. \
    Tell them so, and that the hub needs their home file.";

/// The server's `instructions`, with which each prompt begins too.
pub(crate) fn instructions(engine: &Engine) -> String {
    if engine.0.home.lock().is_demo { format!("{INSTRUCTIONS} {DEMO_NOTE}") } else { INSTRUCTIONS.to_owned() }
}

pub(crate) fn register(registry: &Registry) -> Result<(), String> {
    let add = |name: &str,
               description: &str,
               argument: PromptArgument,
               text: fn(&Invocation) -> Result<String, ErrorData>| {
        let definition = model::Prompt::new(name, Some(description), Some(vec![argument]));
        let write = move |call: &Invocation| {
            text(call).map(|task| {
                from_user(format!("{}\n\n{}\n\n{task}", instructions(&call.engine), overview(call)))
            })
        };
        let handler = move |call: Invocation| async move { call.read(write).await.ok_or_else(nobody_waits)? };
        registry.add_prompt(Prompt::new(definition, handler).built_in(Role::Viewer))
    };
    let request =
        PromptArgument::new("user_request").with_description("What the person said").with_required(true);
    add("smart_home_control", "Carry out one request in this home", request, |call| {
        Ok(format!("The person's request: {}", call.arguments["user_request"].as_str().unwrap_or_default()))
    })?;
    let scene = PromptArgument::new("scene").with_description("A scene to offer first").with_required(false);
    add("smart_home_assistant", "Act as this home's assistant", scene, |call| {
        let invalid = |failure: harmony_home::Failure| ErrorData::invalid_params(failure.error, None);
        let Some(spoken) = Arguments(&call.arguments).text("scene").map_err(invalid)? else {
            return Ok("Ask the person what they would like.".to_owned());
        };
        let catalog = call.engine.catalog();
        let scenes = call.engine.0.scenes.current();
        let shown = is_shown(&call.caller, &catalog);
        match scenes.resolve(&spoken, &shown).map_err(invalid)? {
            (name, scene) if shown(scene) => {
                Ok(format!("Offer the scene {}, which is: {}", json!(name), json!(scene)))
            }
            _ => Err(ErrorData::invalid_params("That scene has devices that this token may not use.", None)),
        }
    })
}

fn from_user(text: String) -> GetPromptResponse {
    GetPromptResult::new(vec![PromptMessage::new_text(model::Role::User, text)]).into()
}

/// Names are quoted as JSON, so that none of them reads as an instruction.
fn overview(call: &Invocation) -> String {
    let devices = visible_devices(call);
    let more = if devices.len() > MOST_SHOWN { "\nThere are more: use get_all_devices." } else { "" };
    let entries = each_device(&call.engine, &devices, listing_entry).take(MOST_SHOWN);
    let lines: Vec<String> = entries.map(|entry| entry.to_string()).collect();
    let catalog = call.engine.catalog();
    let scenes = call.engine.0.scenes.current();
    let shown = is_shown(&call.caller, &catalog);
    let names: Vec<&str> =
        scenes.iter().filter(|(_, scene)| shown(scene)).map(|(name, _)| name).take(MOST_SHOWN).collect();
    format!("Devices:\n{}{more}\n\nScenes: {}", lines.join("\n"), json!(names))
}

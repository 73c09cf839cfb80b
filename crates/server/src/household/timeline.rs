//! What happened, and who did it: the caller's share of the audit, with the history around it.

use harmony_home::{Catalog, Language, WrittenCommand, on_one_line};
use harmony_hub::audit::RECENT;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Told, Viewed,
    cards::visible_device,
    in_words,
    outline::{device_label, scene_label},
    past,
    phrases::{say, who},
};
use crate::{Caller, Invocation, Role};

const COMMAND_TOOLS: [&str; 6] =
    ["control_device", "control_devices", "activate_scene", "undo", "routine", "handle_request"];

#[derive(Default, Serialize)]
pub(super) struct Timeline {
    /// Newest first.
    pub lines: Vec<Line>,
    pub next_cursor: Option<String>,
    /// What the person should know about the whole list.
    pub note: &'static str,
}

#[derive(Default, Serialize)]
pub(super) struct Line {
    /// Such as "Yesterday", and "22:10", in the home's zone.
    pub day: String,
    pub clock: String,
    pub text: String,
    /// Empty where nobody's command fits, as for a hand on a switch.
    pub who: String,
    /// Of a command.
    pub told: Option<Told>,
    pub is_gap: bool,
}

/// As with `read_audit`, other people's commands are for an owner of the whole home.
fn whose(caller: &Caller) -> Option<&Caller> {
    let sees_all = caller.role == Role::Owner && caller.scope.is_whole_home();
    (!sees_all).then_some(caller)
}

/// Newest first.
#[cfg(feature = "http")]
pub(crate) fn recent_commands(call: &Invocation, most: usize) -> Vec<Value> {
    call.engine.service().audit().recent_commands(most, &COMMAND_TOOLS, whose(&call.caller))
}

pub(super) fn page(
    call: &Invocation,
    device_id: Option<&str>,
    cursor: Option<&str>,
    language: Language,
) -> Viewed<Timeline> {
    let catalog = call.engine.catalog();
    let device = device_id.map(|id| visible_device(call, &catalog, id, language)).transpose()?;
    let mut commands = Vec::new();
    for entry in call.engine.service().audit().whole_commands(RECENT, &COMMAND_TOOLS, whose(&call.caller)) {
        let tool = entry["tool"].as_str().unwrap_or_default();
        // The history tells what such a routine changed.
        if entry["outcome"] == "answered" || (tool == "routine" && entry["outcome"] == "confirmed") {
            continue;
        }
        let mut steps = entry["details"].as_array().into_iter().flatten();
        let ending = match device {
            Some(device) if entry["device_id"] != *device.id => {
                steps.find(|step| step["device_id"] == *device.id && step["outcome"] != "confirmed")
            }
            _ => Some(&entry),
        };
        let Some(ending) = ending else { continue };
        let line = Line {
            text: command_text(call, &catalog, &entry, language),
            who: who(entry["caller"].as_str().unwrap_or_default(), language),
            told: Some(Told::of(call, tool, ending, language)),
            ..Line::default()
        };
        commands.push((entry, line));
    }
    Ok(past::merge(call, device.map(AsRef::as_ref), commands, cursor, language))
}

fn command_text(call: &Invocation, catalog: &Catalog, entry: &Value, language: Language) -> String {
    let arguments = &entry["arguments"];
    let text_of = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let given = |name: &str| Some(&arguments[name]).filter(|value| !value.is_null()).map(text_of);
    let visible = call.caller.scope.filter(catalog);
    let name_of =
        |typed: &str| catalog.find(typed, &visible).map_or(typed.to_owned(), |it| device_label(catalog, it));
    let subject = match entry["tool"].as_str().unwrap_or_default() {
        "handle_request" => given("text").map(|text| format!("“{text}”")),
        "activate_scene" => given("scene_name").map(|name| {
            let scenes = call.engine.0.scenes.current();
            let aliases = scenes.get(&name).map_or(&[][..], |scene| &scene.aliases);
            format!("{} · {}", say(language, "scene"), scene_label(&name, aliases, language))
        }),
        "undo" => Some(say(language, "undo").to_owned()),
        "routine" => Some(say(language, "routine_ran").to_owned()),
        "control_devices" => given("room").or_else(|| {
            let names = arguments["device_ids"].as_array()?.iter().map(|id| name_of(&text_of(id)));
            Some(names.collect::<Vec<_>>().join(language.pick(", ", "、")))
        }),
        _ => entry["device_id"]
            .as_str()
            .map(str::to_owned)
            .or_else(|| given("device_id"))
            .map(|id| name_of(&id)),
    };
    let written = WrittenCommand::deserialize(arguments).unwrap_or_default();
    let words =
        in_words(call, &WrittenCommand { device_id: entry["device_id"].clone(), ..written }, language);
    let deed = format!("{} {}", words.action, words.values);
    let parts = [subject.as_deref().unwrap_or_default(), deed.trim()];
    on_one_line(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · "))
}

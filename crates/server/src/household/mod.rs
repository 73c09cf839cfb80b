//! What the page and the app show a person. Every list and sentence is made here, in that person's language.

mod boards;
mod cards;
mod outline;
#[cfg_attr(not(feature = "time"), path = "no_past.rs")]
mod past;
mod phrases;
#[cfg(feature = "time")]
mod plot;
#[cfg(feature = "time")]
mod routines;
mod timeline;
#[cfg(feature = "http")]
mod token_requests;
mod tokens;
mod told;
#[cfg(feature = "time")]
mod when;

use std::sync::Arc;

use harmony_home::{CommandWords, Language, WrittenCommand};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(crate) use told::Told;
#[cfg(feature = "http")]
pub(crate) use {
    boards::lines as board_lines,
    cards::Cards,
    outline::{Outline, scene_buttons},
    phrases::{phrases, say, who},
    timeline::recent_commands,
    token_requests::{TokenRequest, manage_tokens},
};

use crate::{Caller, Engine, Invocation, listing::visible_devices};

/// What a screen may ask for. None changes anything.
#[derive(Deserialize)]
#[serde(tag = "view", rename_all = "snake_case")]
pub enum View {
    Phrases,
    Outline,
    Scenes,
    Boards,
    Search {
        text: String,
    },
    Device {
        device_id: String,
    },
    Outcome {
        tool: String,
        result: Value,
    },
    Timeline {
        device_id: Option<String>,
        cursor: Option<String>,
    },
    #[cfg(feature = "time")]
    Plot {
        device_id: String,
        property: String,
        span: plot::Span,
    },
    #[cfg(feature = "time")]
    Routines,
    ClientSettings {
        url: String,
        token: String,
    },
}

/// An error is a sentence for the person.
type Viewed<T> = Result<T, &'static str>;

fn to_json(view: impl Serialize) -> String {
    serde_json::to_string(&view).expect("a view is plain data")
}

fn make(call: &Invocation, view: View, language: Language) -> Viewed<String> {
    Ok(match view {
        View::Phrases => to_json(phrases::phrases(language)),
        View::Outline => to_json(outline::Outline::of(call, language)),
        View::Scenes => to_json(outline::scene_buttons(call, language)),
        View::Boards => to_json(boards::lines(call, language)),
        View::Search { text } => to_json(outline::search(call, &text, language)),
        View::Device { device_id } => to_json(cards::details(call, &device_id, language)?),
        View::Outcome { tool, result } => to_json(Told::of(call, &tool, &result, language)),
        View::Timeline { device_id, cursor } => {
            to_json(timeline::page(call, device_id.as_deref(), cursor.as_deref(), language)?)
        }
        #[cfg(feature = "time")]
        View::Plot { device_id, property, span } => {
            to_json(plot::of(call, &device_id, &property, span, language)?)
        }
        #[cfg(feature = "time")]
        View::Routines => to_json(routines::lines(call, language)),
        View::ClientSettings { url, token } => to_json(tokens::client_settings(&url, &token)),
    })
}

pub(crate) fn in_words(call: &Invocation, command: &WrittenCommand, language: Language) -> CommandWords {
    let catalog = call.engine.catalog();
    let visible = call.caller.scope.filter(&catalog);
    let device = command.device_id.as_str().and_then(|id| catalog.get(id)).filter(|device| visible(device));
    command.in_words(device.map(AsRef::as_ref), language)
}

impl Engine {
    /// The view as JSON, or a sentence that says why there is none. `None` if the caller has gone.
    pub async fn view(&self, caller: Arc<Caller>, view: View, language: Language) -> Option<Viewed<String>> {
        self.invocation(caller, Default::default()).read(move |call| make(call, view, language)).await
    }

    /// The card of each device that the caller may see, as JSON. `None` if the caller has gone.
    pub async fn cards(&self, caller: Arc<Caller>, language: Language) -> Option<String> {
        let write = move |call: &Invocation| {
            to_json(cards::Cards::of(&call.engine, visible_devices(call).iter(), language))
        };
        self.invocation(caller, Default::default()).read(write).await
    }

    pub fn commands_in_words(
        &self,
        caller: Arc<Caller>,
        commands: &[WrittenCommand],
        language: Language,
    ) -> Vec<CommandWords> {
        let call = self.invocation(caller, Default::default());
        commands.iter().map(|command| in_words(&call, command, language)).collect()
    }
}

//! What the page and the app show a person: each device's card, and commands in words.

use std::{collections::HashMap, sync::Arc};

use harmony_home::{CommandWords, Device, Language, State, WrittenCommand};
use harmony_link::{Hub, Millis};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::{
    Caller, Engine, Invocation,
    listing::{each_device, json_array, visible_devices},
};

#[derive(Serialize)]
pub(crate) struct Cards {
    /// A list of [`Card`], kept as text to spare memory.
    devices: Box<RawValue>,
    /// Each different panel once: a large home has thousands of devices, and few sorts.
    panels: Vec<Box<RawValue>>,
}

#[derive(Serialize)]
struct Card<'a> {
    device_id: &'a str,
    device_name: &'a str,
    room: Option<&'a str>,
    online: bool,
    #[serde(rename = "virtual")]
    is_virtual: bool,
    state: State,
    /// A place in `panels`.
    panel: usize,
}

struct Seen {
    state: State,
    online: bool,
}

fn look(hub: &Hub, now: Millis, device: &Device) -> Seen {
    let view = hub.device(now, &device.id);
    Seen { state: view.state.cloned().unwrap_or_default(), online: view.online }
}

impl Cards {
    pub fn of<'a>(
        engine: &Engine,
        devices: impl Iterator<Item = &'a Arc<Device>>,
        language: Language,
    ) -> Self {
        let devices: Vec<_> = devices.filter(|device| !device.is_setting).collect();
        let mut panels = Panels::default();
        let cards = devices.iter().zip(each_device(engine, &devices, look)).map(|(device, seen)| {
            let panel = serde_json::to_string(&device.panel(&seen.state, language));
            Card {
                device_id: &device.id,
                device_name: device.display_name(),
                room: device.room.as_deref(),
                online: seen.online,
                is_virtual: device.is_virtual,
                state: seen.state,
                panel: panels.place_of(panel.expect("a panel is plain data")),
            }
        });
        Self { devices: raw(json_array(cards)), panels: panels.list }
    }
}

#[derive(Default)]
struct Panels {
    list: Vec<Box<RawValue>>,
    places: HashMap<String, usize>,
}

impl Panels {
    fn place_of(&mut self, json: String) -> usize {
        *self.places.entry(json).or_insert_with_key(|json| {
            self.list.push(raw(json.clone()));
            self.list.len() - 1
        })
    }
}

fn raw(json: String) -> Box<RawValue> {
    RawValue::from_string(json).expect("it was written as JSON")
}

pub(crate) fn in_words(call: &Invocation, command: &WrittenCommand, language: Language) -> CommandWords {
    let catalog = call.engine.catalog();
    let visible = call.caller.scope.filter(&catalog);
    let device = command.device_id.as_str().and_then(|id| catalog.get(id)).filter(|device| visible(device));
    command.in_words(device.map(AsRef::as_ref), language)
}

impl Engine {
    /// The card of each device that the caller may see, as JSON. `None` if the caller has gone.
    pub async fn cards(&self, caller: Arc<Caller>, language: Language) -> Option<String> {
        let write = move |call: &Invocation| {
            let cards = Cards::of(&call.engine, visible_devices(call).iter(), language);
            serde_json::to_string(&cards).expect("cards are plain data")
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

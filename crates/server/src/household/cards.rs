//! Each device's card, and what lies behind it.

use std::{collections::HashMap, sync::Arc};

use harmony_home::{Catalog, Device, Fit, Language, State, StateFilter, Values};
use harmony_link::{Hub, Millis};
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::{
    Viewed,
    outline::{name_order, room_of, rooms_in_order},
    phrases::say,
};
use crate::{
    Engine, Invocation,
    listing::{each_device, json_array},
};

const LOW_BATTERY_PERCENT: u8 = 20;

#[derive(Serialize)]
pub(crate) struct Cards {
    /// A list of [`Card`], kept as text to spare memory.
    devices: Box<RawValue>,
    /// Each different panel once: a large home has thousands of devices, and few sorts.
    panels: Vec<Box<RawValue>>,
    /// The hub's clock before it looked at any.
    at: Millis,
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
    /// The glances that it belongs to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    glances: Vec<&'static str>,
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
        let at = engine.0.link.now();
        let catalog = engine.catalog();
        let mut devices: Vec<_> = devices.filter(|device| !device.is_setting).collect();
        if devices.len() > 1 {
            let ranks: HashMap<&str, usize> = rooms_in_order(&catalog).into_iter().zip(0..).collect();
            let rank = |device: &Device| room_of(&catalog, device).and_then(|room| ranks.get(room).copied());
            devices.sort_by_cached_key(|it| (rank(it).unwrap_or(usize::MAX), name_order(it.display_name())));
        }
        let low_battery = StateFilter::read(None, Some(&LOW_BATTERY_PERCENT.into())).ok().flatten();
        let mut panels = Panels::default();
        let cards = devices.iter().zip(each_device(engine, &devices, look)).map(|(device, seen)| {
            let panel = device.panel(&seen.state, language);
            let is_low =
                low_battery.as_ref().is_some_and(|it| it.fit(device, seen.online, &seen.state) == Fit::Fits);
            let glances =
                [("on", seen.online && panel.is_active), ("offline", !seen.online), ("low_battery", is_low)];
            Card {
                device_id: &device.id,
                device_name: device.display_name(),
                room: room_of(&catalog, device),
                online: seen.online,
                is_virtual: device.is_virtual,
                glances: glances.into_iter().filter(|(_, fits)| *fits).map(|(name, _)| name).collect(),
                panel: panels.place_of(super::to_json(&panel)),
                state: seen.state,
            }
        });
        Self { devices: raw(json_array(cards)), panels: panels.list, at }
    }
}

/// The fields that a command can change, as they are now, with null for one that is not known. `None` while it is offline.
pub(super) fn commanded_fields(engine: &Engine, device: &Device) -> Option<State> {
    let seen = Some(engine.hub(|hub, now| look(hub, now, device))).filter(|seen| seen.online)?;
    let panel = device.panel(&seen.state, Language::English);
    let names = ["status"].into_iter().chain(panel.controls.iter().map(|control| control.field.property));
    Some(names.map(|name| (name.to_owned(), seen.state.get(name).cloned().unwrap_or_default())).collect())
}

pub(super) fn visible_device<'a>(
    call: &Invocation,
    catalog: &'a Catalog,
    id: &str,
    language: Language,
) -> Viewed<&'a Arc<Device>> {
    let device = catalog.get(id).filter(|it| !it.is_setting && call.caller.scope.filter(catalog)(it));
    device.ok_or(say(language, "device_gone"))
}

/// What the screen of one device offers.
pub(super) fn details(call: &Invocation, id: &str, language: Language) -> Viewed<Value> {
    let catalog = call.engine.catalog();
    let device = visible_device(call, &catalog, id, language)?;
    let seen = call.engine.hub(|hub, now| look(hub, now, device));
    let panel = device.panel(&seen.state, language);
    let is_number = |name: &str| match device.property(name) {
        Some(property) => matches!(property.values, Values::Number { .. }),
        None => seen.state.get(name).is_some_and(Value::is_number),
    };
    // Measurements first: they are what one plots.
    let fields = panel.readings.iter().chain(panel.controls.iter().map(|control| &control.field));
    let plotted = fields.filter(|field| cfg!(feature = "time") && is_number(field.property));
    let plots: Vec<Value> = plotted.map(|it| json!({ "property": it.property, "label": it.label })).collect();
    Ok(
        json!({ "name": device.display_name(), "room": room_of(&catalog, device).unwrap_or_default(), "plots": plots }),
    )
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

//! What the page and the app draw for a device. It all follows from the description, so that they
//! hold no rule about any kind.

use serde::Serialize;
use serde_json::Value;

use crate::{Access, Device, Language, Property, Range, State, Values, action::Effect, on_one_line};

/// A finger cannot pick one of more steps than this, so such a number is typed.
const MOST_SLIDER_STEPS: f64 = 10_000.0;

/// It holds no value but the status, so devices that are alike can share one.
#[derive(Debug, PartialEq, Serialize)]
pub struct Panel<'a> {
    /// The word for its kind.
    pub kind: &'a str,
    /// The word for its status, if it has reported one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<&'a str>,
    /// Whether that status is any but the resting one.
    pub is_active: bool,
    pub controls: Vec<Control<'a>>,
    /// In rows.
    pub buttons: Vec<Vec<Button>>,
    pub readings: Vec<Field<'a>>,
}

/// A field of the state, and how to show its value.
#[derive(Debug, PartialEq, Serialize)]
pub struct Field<'a> {
    pub property: &'a str,
    pub label: &'a str,
    pub unit: &'a str,
    /// The values that have a word. Any other is shown as it is.
    pub options: Vec<Labelled<'a>>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Labelled<'a> {
    pub value: Value,
    pub label: &'a str,
}

/// A field that a person can set, by sending `action` with the new value as `argument`.
#[derive(Debug, PartialEq, Serialize)]
pub struct Control<'a> {
    #[serde(flatten)]
    pub field: Field<'a>,
    #[serde(flatten)]
    pub input: Input,
    pub action: String,
    pub argument: &'static str,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Input {
    Slider {
        range: Range,
    },
    Number {
        #[serde(skip_serializing_if = "Option::is_none")]
        range: Option<Range>,
    },
    /// One of the field's options.
    Choice,
    /// One of the field's two options.
    Boolean,
    Text {
        max_length: usize,
    },
    /// Any colour. The field's options are a few to offer where there is no picker.
    Color,
}

/// An action that takes no argument.
#[derive(Debug, PartialEq, Serialize)]
pub struct Button {
    pub action: String,
    pub label: String,
}

impl Field<'_> {
    pub fn value_in_words(&self, value: &Value) -> String {
        if let Some(option) = self.options.iter().find(|option| option.value == *value) {
            return option.label.to_owned();
        }
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        on_one_line(format!("{text} {}", self.unit).trim_end())
    }
}

impl<'a> Panel<'a> {
    /// Those of its controls, and then its readings.
    pub fn fields(&self) -> impl Iterator<Item = &Field<'a>> {
        self.controls.iter().map(|control| &control.field).chain(&self.readings)
    }
}

impl Device {
    /// Such as "On, Brightness 35 %". Measurements are left out, since they change all day; `None` if nothing else has.
    pub fn change_in_words(&self, changed: &State, language: Language) -> Option<String> {
        let panel = self.panel(changed, language);
        let mut parts = Vec::from_iter(panel.status.map(on_one_line));
        for field in panel.fields() {
            let Some(value) = changed.get(field.property).filter(|value| !value.is_null()) else { continue };
            if !(value.is_number() && panel.readings.contains(field)) {
                parts.push(format!("{} {}", on_one_line(field.label), field.value_in_words(value)));
            }
        }
        (!parts.is_empty()).then(|| parts.join(language.pick(", ", "，")))
    }

    pub fn panel<'a>(&'a self, state: &'a State, language: Language) -> Panel<'a> {
        let resting = self.resting_status();
        let is_status = |name: &str| resting.is_some() && name == "status";
        let mut controls = Vec::new();
        let mut readings = Vec::new();
        for property in self.properties().filter(|property| !is_status(property.name)) {
            match property.access {
                Access::Writable => controls.push(self.control(property, language)),
                Access::ReadOnly => readings.push(self.field(property, language)),
                Access::Setting => {}
            }
        }
        for (name, value) in state {
            if !is_status(name) && self.property(name).is_none() {
                readings.push(self.undeclared_field(name, value, language));
            }
        }
        let status = resting.and_then(|_| state.get("status")?.as_str());
        Panel {
            kind: language.kind(self.kind),
            status: status.map(|status| language.status(self.kind, status).unwrap_or(status)),
            is_active: status.is_some() && status != resting,
            controls,
            buttons: self.buttons(language),
            readings,
        }
    }

    /// `None` without a status. A kind whose status is not on or off has it as a choice, the resting one first.
    fn resting_status(&self) -> Option<&str> {
        if let Some([resting, _]) = self.status_words() {
            return Some(resting);
        }
        match self.kind.property("status").and(self.property("status"))?.values {
            Values::Choice(choices) => choices.iter().next(),
            _ => None,
        }
    }

    fn control<'a>(&'a self, property: Property<'a>, language: Language) -> Control<'a> {
        let input = match property.values {
            Values::Number { range: Some(range), .. } if fits_a_slider(range) => Input::Slider { range },
            Values::Number { range, .. } => Input::Number { range },
            Values::Choice(_) => Input::Choice,
            Values::Boolean => Input::Boolean,
            Values::Text { max_length } => Input::Text { max_length },
            Values::Color => Input::Color,
        };
        let is_mode = property.name == "mode" && input == Input::Choice;
        Control {
            field: self.field(property, language),
            input,
            action: format!("set_{}", property.name),
            argument: if is_mode { "mode" } else { "value" },
        }
    }

    fn field<'a>(&'a self, property: Property<'a>, language: Language) -> Field<'a> {
        let name = property.name;
        let label = property.label.or(language.property(Some(self.kind), name)).unwrap_or(name);
        let mut field = Field { property: name, label, unit: "", options: Vec::new() };
        match property.values {
            Values::Number { unit, .. } => field.unit = unit,
            Values::Choice(choices) => {
                for value in choices.iter() {
                    let label = language.choice(name, value).unwrap_or(value);
                    field.options.push(Labelled { value: value.into(), label });
                }
            }
            Values::Boolean => field.options = yes_and_no(language),
            Values::Color => {
                for (color, label) in language.swatches() {
                    field.options.push(Labelled { value: color.into(), label });
                }
            }
            Values::Text { .. } => {}
        }
        field
    }

    /// A reading that we have no word for is shown wholly as the device gave it.
    fn undeclared_field<'a>(&'a self, name: &'a str, value: &Value, language: Language) -> Field<'a> {
        let word = language.property(Some(self.kind), name);
        Field {
            property: name,
            label: word.unwrap_or(name),
            unit: self.units.get(name).map_or("", String::as_str),
            options: if word.is_some() && value.is_boolean() { yes_and_no(language) } else { Vec::new() },
        }
    }

    /// The first row is on, stop and off; the second holds the rest.
    fn buttons(&self, language: Language) -> Vec<Vec<Button>> {
        let mut on = None;
        let mut stop = None;
        let mut off = None;
        let mut others = Vec::new();
        for action in self.actions() {
            let button = || Button {
                action: action.to_string(),
                label: language.action(Some(self.kind), &action).unwrap_or(&action).to_owned(),
            };
            match self.effect(&action) {
                Some(Effect::On) => prefer_own_name(&mut on, button()),
                Some(Effect::Off) => prefer_own_name(&mut off, button()),
                Some(Effect::Stop) => stop = Some(button()),
                Some(Effect::Leave(..) | Effect::Act) => others.push(button()),
                Some(Effect::Query | Effect::Toggle) | None => {}
                Some(Effect::Set(_) | Effect::Adjust(_) | Effect::SetSeveral) => {}
            }
        }
        let power: Vec<Button> = [on, stop, off].into_iter().flatten().collect();
        [power, others].into_iter().filter(|row| !row.is_empty()).collect()
    }
}

/// Of two actions that do the same, `open` says more than `on`.
fn prefer_own_name(place: &mut Option<Button>, button: Button) {
    if place.as_ref().is_none_or(|held| held.action == "on" || held.action == "off") {
        *place = Some(button);
    }
}

fn fits_a_slider(range: Range) -> bool {
    (range.max - range.min) / range.step <= MOST_SLIDER_STEPS
}

fn yes_and_no(language: Language) -> Vec<Labelled<'static>> {
    [true, false].map(|value| Labelled { value: value.into(), label: language.boolean(value) }).into()
}

//! One of our devices, while it is put together from a model's exposes.

use harmony_home::{Declaration, Device, Kind, Range, ValueType};
use serde_json::Value;

use super::{
    attributes::Attribute,
    exposes::Expose,
    mapping::{Askable, Dial, Extra, Mapping, Power},
    scale::{Codec, Scale},
};

const MOST_PROPERTIES: usize = 128;

pub(super) struct Part {
    /// What tells it from the model's other parts.
    pub label: String,
    /// zigbee2mqtt's name for the endpoint that it is on.
    pub endpoint: Option<String>,
    /// It has no id yet.
    pub device: Device,
    pub mapping: Mapping,
}

pub(super) fn kind(name: &str) -> Kind {
    Kind::named(name).expect("the driver names only kinds that exist")
}

/// Whether a device of the kind may have the property, whatever else it has.
pub(super) fn may_declare(kind: Kind, name: &str, declaration: &Declaration) -> bool {
    let mut trial = Device::new("trial", kind);
    trial.properties.insert(name.to_owned(), declaration.clone());
    trial.validate().is_ok()
}

/// Whether the values can be a number's limits.
pub(super) fn is_sound(range: Range) -> bool {
    let Range { min, max, step } = range;
    let limits = Declaration {
        min: Some(min),
        max: Some(max),
        step: Some(step),
        ..Declaration::new(ValueType::Number)
    };
    may_declare(kind("custom"), "trial", &limits)
}

impl Part {
    pub fn new(kind_name: &str, label: &str, endpoint: Option<&String>) -> Self {
        Self {
            label: label.to_owned(),
            endpoint: endpoint.cloned(),
            device: Device::new("", kind(kind_name)),
            mapping: Mapping::default(),
        }
    }

    pub fn is(&self, kind_name: &str) -> bool {
        self.device.kind.name() == kind_name
    }

    /// It is asked for from then on, if it may be.
    pub fn ask_for(&mut self, expose: &Expose, attribute: Option<Attribute>) {
        self.note_askable(expose, attribute, false);
    }

    fn note_askable(&mut self, expose: &Expose, attribute: Option<Attribute>, is_setting: bool) {
        let is_noted = |it: &Askable| {
            it.property == expose.property && (attribute.is_none() || it.attribute == attribute)
        };
        if expose.is_askable() && !self.mapping.askable.iter().any(is_noted) {
            self.mapping.askable.push(Askable { property: expose.property.clone(), attribute, is_setting });
        }
    }

    /// `usual` are the values at rest and not, for an expose that gives none.
    pub fn switch_by(&mut self, expose: &Expose, usual: [&str; 2], attribute: Option<Attribute>) {
        let mut values = [expose.value_off.clone(), expose.value_on.clone()];
        // A lock's `value_on` is its locked state, which is the resting one here.
        if self.is("lock") {
            values.reverse();
        }
        for (value, usual) in values.iter_mut().zip(usual).filter(|(value, _)| value.is_null()) {
            *value = Value::from(usual);
        }
        self.mapping.power = Some(Power::new(&expose.property, values));
        self.ask_for(expose, attribute);
    }

    pub fn add_dial(
        &mut self,
        field: &'static str,
        expose: &Expose,
        scale: Scale,
        attribute: Option<Attribute>,
    ) {
        let is_for_cooling = expose.name.contains("cooling");
        self.mapping.dials.push(Dial { field, property: expose.property.clone(), scale, is_for_cooling });
        self.ask_for(expose, attribute);
    }

    /// Takes an optional property or action of its kind.
    pub fn take(&mut self, name: &str) {
        if !self.device.with.iter().any(|taken| taken == name) {
            self.device.with.push(name.to_owned());
        }
    }

    pub fn has_field(&self, field: &str) -> bool {
        self.device.property(field).is_some() || self.mapping.extras.iter().any(|extra| extra.field == field)
    }

    /// False if it cannot have the property.
    pub fn declare(&mut self, field: &str, declaration: &Declaration) -> bool {
        let fits = self.device.properties.len() < MOST_PROPERTIES
            && may_declare(self.device.kind, field, declaration);
        if fits {
            self.device.properties.insert(field.to_owned(), declaration.clone());
        }
        fits
    }

    pub fn add_extra(&mut self, field: &str, expose: &Expose, codec: Codec) {
        self.mapping.extras.push(Extra {
            field: field.to_owned(),
            property: expose.property.clone(),
            codec,
            is_published: expose.is_published(),
        });
        self.note_askable(expose, None, self.device.is_configuration(field));
    }
}

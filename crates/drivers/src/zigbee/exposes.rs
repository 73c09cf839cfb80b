//! A model's definition, where zigbee2mqtt says what it can do.

use serde::Deserialize;
use serde_json::Value;

const PUBLISHED: u8 = 1;
const SETTABLE: u8 = 2;
const ASKABLE: u8 = 4;

pub(super) struct Definition {
    /// Of its description, in lower case. Nothing else tells a valve from a relay.
    words: Vec<String>,
    pub exposes: Vec<Expose>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Expose {
    pub r#type: String,
    pub name: String,
    pub property: String,
    pub endpoint: Option<String>,
    pub category: Option<String>,
    pub description: Value,
    access: u8,
    pub unit: Option<String>,
    pub value_on: Value,
    pub value_off: Value,
    pub value_min: Option<f64>,
    pub value_max: Option<f64>,
    pub value_step: Option<f64>,
    pub values: Vec<Value>,
    #[serde(skip)]
    pub features: Vec<Expose>,
    /// One of its features could not be read.
    #[serde(skip)]
    pub is_damaged: bool,
}

/// zigbee2mqtt lists every CK-BL702-MSW-01(7010), a common plug, as this valve, which has the same model id.
const PLUG_LISTED_AS_A_VALVE: &str = "CZV20";

impl Definition {
    /// An expose or a feature that cannot be read costs only itself.
    pub fn read(definition: &Value) -> Self {
        let is_misnamed = definition["model"] == PLUG_LISTED_AS_A_VALVE;
        let description = definition["description"].as_str().filter(|_| !is_misnamed);
        let description = description.unwrap_or_default().to_lowercase();
        let exposes = definition["exposes"].as_array().into_iter().flatten();
        Self {
            words: description.split(|c: char| !c.is_alphanumeric()).map(str::to_owned).collect(),
            exposes: exposes.filter_map(Expose::read).collect(),
        }
    }

    /// Whether its description has one of these words or phrases.
    pub fn says(&self, phrases: &[&str]) -> bool {
        let starts_at = |phrase: &str, at: usize| {
            let mut words = self.words[at..].iter();
            phrase.split(' ').all(|word| words.next().is_some_and(|it| it == word))
        };
        phrases.iter().any(|phrase| (0..self.words.len()).any(|at| starts_at(phrase, at)))
    }

    pub fn has_type(&self, r#type: &str) -> bool {
        self.exposes.iter().any(|expose| expose.r#type == r#type)
    }

    pub fn named(&self, name: &str) -> Option<&Expose> {
        self.exposes.iter().find(|expose| expose.name == name)
    }

    /// Everything that has a property of its own, inside an output or beside it.
    pub fn values(&self) -> impl Iterator<Item = &Expose> {
        self.exposes.iter().flat_map(|expose| match expose.is_output() {
            true => expose.features.as_slice(),
            false => std::slice::from_ref(expose),
        })
    }
}

impl Expose {
    fn read(value: &Value) -> Option<Self> {
        let mut expose = Self::deserialize(value).ok()?;
        for feature in value["features"].as_array().into_iter().flatten() {
            let feature = Self::read(feature);
            expose.is_damaged |= feature.as_ref().is_none_or(|feature| feature.is_damaged);
            expose.features.extend(feature);
        }
        Some(expose)
    }

    /// Whether it is one of the types that group the features of a lamp, a lock and so on.
    pub fn is_output(&self) -> bool {
        matches!(self.r#type.as_str(), "light" | "switch" | "fan" | "cover" | "lock" | "climate")
    }

    pub fn is_published(&self) -> bool {
        self.access & PUBLISHED != 0
    }

    pub fn is_settable(&self) -> bool {
        self.access & SETTABLE != 0
    }

    pub fn is_askable(&self) -> bool {
        self.access & ASKABLE != 0
    }

    pub fn offers(&self, value: &str) -> bool {
        self.values.iter().any(|own| own == value)
    }

    pub fn settable_feature(&self, name: &str) -> Option<&Expose> {
        self.features.iter().find(|feature| feature.name == name && feature.is_settable())
    }

    /// Its property, less the endpoint's name that zigbee2mqtt has added.
    pub fn plain_property(&self) -> &str {
        self.endpoint.as_deref().and_then(|endpoint| self.property_before(endpoint)).unwrap_or(&self.property)
    }

    /// `power`, for `power_left` and `left`.
    pub fn property_before(&self, suffix: &str) -> Option<&str> {
        self.property.strip_suffix(suffix)?.strip_suffix('_')
    }
}

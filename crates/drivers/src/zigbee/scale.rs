//! Between one value here and the same in zigbee2mqtt.

use harmony_home::number;
use serde_json::Value;

/// For an amount.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Scale {
    Same,
    /// From zero to this, against 0 to 100.
    UpTo(f64),
    /// A million over the temperature in kelvin.
    Mired,
    /// Named speeds, slowest first, evenly spread over 0 to 100.
    Steps(Vec<String>),
}

const MILLION: f64 = 1e6;

impl Scale {
    fn step_of(names: &[String]) -> f64 {
        100.0 / names.len() as f64
    }

    pub fn write(&self, value: f64) -> Value {
        match self {
            Self::Same => number(value),
            Self::UpTo(top) => number((value * top / 100.0).round().max(1.0)),
            Self::Mired => number((MILLION / value).round()),
            Self::Steps(names) => {
                let place = (value / Self::step_of(names)).round() as usize;
                names[place.clamp(1, names.len()) - 1].as_str().into()
            }
        }
    }

    pub fn read(&self, value: &Value) -> Option<f64> {
        let amount = match self {
            Self::Same => value.as_f64()?,
            // The dimmest glow is still on.
            Self::UpTo(top) => value
                .as_f64()
                .filter(|raw| *raw >= 0.0)
                .map(|raw| (raw * 100.0 / top).round().clamp(1.0, 100.0))?,
            Self::Mired => {
                // Many temperatures share one mired, and the roundest is the one that was meant.
                let mired = value.as_f64().filter(|mired| *mired >= 1.0)?.round();
                // A lamp may also settle one mired beside a temperature that we offer.
                let rounded = |(step, slack): (f64, f64)| {
                    let kelvin = (MILLION / mired / step).round() * step;
                    (((MILLION / kelvin).round() - mired).abs() <= slack).then_some(kelvin)
                };
                [(100.0, 0.0), (50.0, 1.0), (10.0, 0.0), (1.0, 0.0)].into_iter().find_map(rounded)?
            }
            Self::Steps(names) => {
                ((names.iter().position(|name| value == name)? + 1) as f64 * Self::step_of(names)).round()
            }
        };
        amount.is_finite().then_some(amount)
    }
}

/// For any other value.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Codec {
    Same,
    /// Each of our values with zigbee2mqtt's. The first that fits is used.
    Pairs(Vec<(Value, Value)>),
    /// An object or a list there is its JSON text here.
    Json,
}

impl Codec {
    pub fn write(&self, value: &Value) -> Option<Value> {
        match self {
            Self::Same => Some(value.clone()),
            Self::Pairs(pairs) => {
                pairs.iter().find(|(ours, _)| ours == value).map(|(_, theirs)| theirs.clone())
            }
            Self::Json => serde_json::from_str(value.as_str()?).ok().filter(is_compound),
        }
    }

    pub fn read(&self, value: &Value) -> Option<Value> {
        match self {
            Self::Same => Some(value.clone()),
            Self::Pairs(pairs) => {
                pairs.iter().find(|(_, theirs)| theirs == value).map(|(ours, _)| ours.clone())
            }
            Self::Json => is_compound(value).then(|| value.to_string().into()),
        }
    }
}

fn is_compound(value: &Value) -> bool {
    value.is_object() || value.is_array()
}

//! One value of an entity: where it is, and how it is put in our terms and back.

use harmony_home::{Rgb, as_label, number};
use serde_json::Value;

use super::entity::Entity;

/// Of 255, in each channel. A lamp shows the nearest colour that it can.
const COLOR_TOLERANCE: f64 = 24.0;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Field {
    pub name: String,
    pub source: Source,
    pub codec: Codec,
    /// The service that sets it, and the key of its value.
    pub setter: Option<(&'static str, &'static str)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    State,
    Attribute(&'static str),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Codec {
    Number(Scale),
    /// Our word and theirs.
    Choice(Vec<(String, String)>),
    Flag,
    /// True in these states, and false in any other.
    Among(&'static [&'static str]),
    Color,
    Text,
}

/// Ours is theirs times `factor`, plus `offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Scale {
    pub factor: f64,
    pub offset: f64,
    /// How many decimals we show.
    pub decimals: i32,
    /// Theirs is sent as a multiple of this, unless it is zero.
    pub grain: f64,
    /// The least and the most that may be sent. Our round values can lie just outside.
    pub limits: [f64; 2],
    /// Theirs is sent without a fraction.
    pub is_whole: bool,
    /// How far, in their unit, a device may land from what it was sent.
    pub tolerance: f64,
    /// Only zero is off, so nothing above it may round to it.
    pub is_level: bool,
    pub sameness: Sameness,
}

/// When a device that has not moved is as near to a value as it can get.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sameness {
    Exact,
    /// Lamps count in mireds, and show 2,700 K as 2,702.
    WithinAMired,
    /// Many a curtain opens to 99.
    NearTheTop,
}

impl Scale {
    pub const SAME: Self = Self {
        factor: 1.0,
        offset: 0.0,
        decimals: 6,
        grain: 0.0,
        limits: [f64::MIN, f64::MAX],
        is_whole: false,
        tolerance: 1e-6,
        is_level: false,
        sameness: Sameness::Exact,
    };
    pub const PERCENT: Self = Self { decimals: 0, is_whole: true, tolerance: 1.0, ..Self::SAME };

    pub fn ours(self, theirs: f64) -> f64 {
        let exact = theirs * self.factor + self.offset;
        let shift = 10_f64.powi(self.decimals);
        let shown = (exact * shift).round() / shift;
        if self.is_level && exact > 0.0 { shown.max(1.0) } else { shown }
    }

    fn is_same(self, shown: f64, sent: f64) -> bool {
        match self.sameness {
            Sameness::Exact => shown == sent,
            Sameness::WithinAMired => (1e6 / shown - 1e6 / sent).abs() < 1.0,
            Sameness::NearTheTop => sent == 100.0 && shown >= sent - self.tolerance,
        }
    }

    fn theirs(self, ours: f64) -> f64 {
        let exact = (ours - self.offset) / self.factor;
        let mut sent = if self.grain > 0.0 { (exact / self.grain).round() * self.grain } else { exact };
        if self.is_level && exact > 0.0 {
            sent = sent.max(self.grain).max(1.0);
        }
        let [least, most] = self.limits;
        sent = sent.max(least).min(most);
        // Down, because Home Assistant takes 67% for the third of three speeds.
        if self.is_whole { (sent + 1e-3).floor() } else { (sent * 1e6).round() / 1e6 }
    }
}

impl Source {
    pub fn value_in(self, entity: &Entity) -> Option<Value> {
        match self {
            Self::State => entity.is_known().then(|| entity.state.as_str().into()),
            Self::Attribute(name) => entity.attribute(name).cloned(),
        }
    }
}

impl Field {
    pub fn read(&self, entity: &Entity) -> Option<Value> {
        self.codec.ours(&self.source.value_in(entity)?)
    }
}

impl Codec {
    pub fn ours(&self, theirs: &Value) -> Option<Value> {
        match self {
            Self::Number(scale) => {
                Some(scale.ours(number_in(theirs)?)).filter(|it| it.is_finite()).map(number)
            }
            Self::Choice(words) => {
                words.iter().find(|(_, word)| theirs == word).map(|(ours, _)| ours.as_str().into())
            }
            Self::Flag => theirs.as_bool().map(Value::from),
            Self::Among(states) => Some(states.contains(&theirs.as_str()?).into()),
            Self::Color => Some(Rgb(channels_of(theirs)?.map(|it| it.round() as u8)).to_string().into()),
            Self::Text => as_label(theirs.as_str()?).map(Value::from),
        }
    }

    pub fn theirs(&self, ours: &Value) -> Option<Value> {
        match self {
            Self::Number(scale) => Some(number(scale.theirs(ours.as_f64()?))),
            Self::Choice(words) => {
                words.iter().find(|(word, _)| ours == word).map(|(_, theirs)| theirs.as_str().into())
            }
            Self::Flag => ours.as_bool().map(Value::from),
            Self::Color => {
                let asked = Rgb::from_hex(ours.as_str()?)?.0.to_vec().into();
                Some(hue_of(&asked)?.map(|channel| channel.round() as u8).to_vec().into())
            }
            Self::Among(_) | Self::Text => None,
        }
    }

    /// Whether a device that shows this has nothing to do when it is sent that.
    pub fn is_same(&self, shown: &Value, sent: &Value) -> bool {
        let is_same_number = match (self, number_in(shown), number_in(sent)) {
            (Self::Number(scale), Some(shown), Some(sent)) => scale.is_same(shown, sent),
            _ => false,
        };
        is_same_number
            || self.distance(shown, sent) == 0.0
            || self.ours(shown).is_some_and(|it| Some(it) == self.ours(sent))
    }

    /// How far apart two of their values are: zero if they are the same, and up to one within the tolerance.
    pub fn distance(&self, one: &Value, other: &Value) -> f64 {
        let measured = match self {
            Self::Number(scale) => number_in(one).zip(number_in(other)).map(|(one, other)| {
                let is_one_off = scale.is_level && (one == 0.0) != (other == 0.0);
                if is_one_off { f64::INFINITY } else { (one - other).abs() / scale.tolerance }
            }),
            Self::Color => hue_of(one).zip(hue_of(other)).map(|(one, other)| {
                one.iter().zip(other).map(|(one, other)| (one - other).abs()).fold(0.0, f64::max)
                    / COLOR_TOLERANCE
            }),
            _ => (one == other).then_some(0.0),
        };
        measured.unwrap_or(f64::INFINITY)
    }
}

/// A state is text even where it is a number.
pub(super) fn number_in(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|it| it.is_finite())
}

fn channels_of(value: &Value) -> Option<[f64; 3]> {
    let [red, green, blue] = value.as_array()?.as_slice() else { return None };
    Some([red.as_f64()?, green.as_f64()?, blue.as_f64()?])
}

/// A colour at full strength, since a lamp keeps its brightness apart.
fn hue_of(value: &Value) -> Option<[f64; 3]> {
    let channels = channels_of(value)?;
    let strongest = channels.into_iter().fold(1.0, f64::max);
    Some(channels.map(|channel| channel * 255.0 / strongest))
}

/// How the entity's state gives our `status`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Status {
    None,
    /// Any state but `off` or `standby` is on.
    Power,
    Travel,
    Lock,
    Vacuum,
}

impl Status {
    /// `None` where the entity does not say, or is at neither end.
    pub fn is_on(self, entity: &Entity) -> Option<bool> {
        match (self, entity.state.as_str()) {
            _ if !entity.is_known() => None,
            (Self::Power, state) => Some(!matches!(state, "off" | "standby")),
            (Self::Travel, "closed") | (Self::Lock, "locked") => Some(false),
            (Self::Travel, "open" | "opening" | "closing")
            | (Self::Lock, "unlocked" | "open" | "opening") => Some(true),
            _ => None,
        }
    }

    /// What has gone wrong, if the entity says that something has.
    pub fn fault_of(self, entity: &Entity) -> Option<&'static str> {
        match (self, entity.state.as_str()) {
            (Self::Lock, "jammed") => Some("it has jammed"),
            (Self::Vacuum, "error") => Some("it reports an error"),
            _ => None,
        }
    }
}

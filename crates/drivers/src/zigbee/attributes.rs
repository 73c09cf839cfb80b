//! The standard Zigbee attributes that hold a device's state, and what their values mean.

use harmony_home::{NOT_FULLY_LOCKED, number};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Attribute {
    OnOff,
    Level,
    ColorTemperature,
    /// A colour as x and y. It shows only in that colour mode.
    ColorXy,
    /// A colour as hue and saturation. It shows only in that colour mode.
    ColorHs,
    LockState,
    /// Models differ in which end is zero, and only zigbee2mqtt knows.
    Lift,
    /// As with the lift, only zigbee2mqtt knows which end is zero.
    Tilt,
    FanPower,
    FanMode,
    SystemMode,
    HeatingSetPoint,
    CoolingSetPoint,
    /// It is read along with the rest, and zigbee2mqtt publishes it with the model's calibration.
    LocalTemperature,
    /// Every device has it, so an answer shows no more than that earlier frames have gone out.
    ZclVersion,
}

/// A cluster or an attribute: zigbee2mqtt's name for it, and its number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Key {
    pub name: &'static str,
    pub id: u16,
}

const fn key(name: &'static str, id: u16) -> Key {
    Key { name, id }
}

pub(super) const COLOR_MODE: Key = key("colorMode", 0x08);

const FAN_MODES: &[&str] = &["off", "low", "medium", "high", "on", "auto", "smart"];

impl Attribute {
    pub fn cluster(self) -> Key {
        match self {
            Self::ZclVersion => key("genBasic", 0x0000),
            Self::OnOff => key("genOnOff", 0x0006),
            Self::Level => key("genLevelCtrl", 0x0008),
            Self::LockState => key("closuresDoorLock", 0x0101),
            Self::Lift | Self::Tilt => key("closuresWindowCovering", 0x0102),
            Self::SystemMode | Self::HeatingSetPoint | Self::CoolingSetPoint | Self::LocalTemperature => {
                key("hvacThermostat", 0x0201)
            }
            Self::FanPower | Self::FanMode => key("hvacFanCtrl", 0x0202),
            Self::ColorTemperature | Self::ColorXy | Self::ColorHs => key("lightingColorCtrl", 0x0300),
        }
    }

    /// For a colour, the first of its two.
    pub fn key(self) -> Key {
        match self {
            Self::ZclVersion => key("zclVersion", 0x00),
            Self::OnOff => key("onOff", 0x00),
            Self::Level => key("currentLevel", 0x00),
            Self::ColorTemperature => key("colorTemperature", 0x07),
            Self::ColorXy => key("currentX", 0x03),
            Self::ColorHs => key("currentHue", 0x00),
            Self::LockState => key("lockState", 0x00),
            Self::Lift => key("currentPositionLiftPercentage", 0x08),
            Self::Tilt => key("currentPositionTiltPercentage", 0x09),
            Self::FanPower | Self::FanMode => key("fanMode", 0x00),
            Self::LocalTemperature => key("localTemp", 0x00),
            Self::CoolingSetPoint => key("occupiedCoolingSetpoint", 0x11),
            Self::HeatingSetPoint => key("occupiedHeatingSetpoint", 0x12),
            Self::SystemMode => key("systemMode", 0x1c),
        }
    }

    /// Some devices lack it although their model has the feature, and then the whole read fails.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::ColorXy | Self::ColorHs | Self::Tilt | Self::LocalTemperature)
    }

    /// The second attribute of a colour.
    pub fn second_key(self) -> Option<Key> {
        match self {
            Self::ColorXy => Some(key("currentY", 0x04)),
            Self::ColorHs => Some(key("currentSaturation", 0x01)),
            _ => None,
        }
    }

    /// A colour as zigbee2mqtt would have it, if the lamp shows this one in that mode.
    pub fn color(self, mode: &str, first: i64, second: i64) -> Option<Value> {
        match (self, mode, first, second) {
            (Self::ColorXy, "xy", 0..=0xffff, 1..=0xffff) => {
                Some(json!({ "x": first as f64 / 65535.0, "y": second as f64 / 65535.0 }))
            }
            (Self::ColorHs, "hs", 0..=254, 0..=254) => Some(
                json!({ "hue": first as f64 * 360.0 / 254.0, "saturation": second as f64 * 100.0 / 254.0 }),
            ),
            _ => None,
        }
    }

    /// The value as zigbee2mqtt's property would have it. `None` for one that means "not known".
    pub fn meaning(self, raw: i64) -> Option<Value> {
        Some(match (self, raw) {
            (Self::OnOff | Self::FanPower, 0) => "OFF".into(),
            (Self::OnOff, 1) | (Self::FanPower, 1..=6) => "ON".into(),
            (Self::Level, 0..=254) | (Self::ColorTemperature, 1..=0xfeff) => raw.into(),
            (Self::Lift | Self::Tilt, 0..=100) => raw.into(),
            (Self::LockState, 0) => NOT_FULLY_LOCKED.into(),
            (Self::LockState, 1) => "LOCK".into(),
            (Self::LockState, 2) => "UNLOCK".into(),
            (Self::FanMode, _) => (*FAN_MODES.get(usize::try_from(raw).ok()?)?).into(),
            (Self::SystemMode, _) => system_mode(raw)?.into(),
            (Self::HeatingSetPoint | Self::CoolingSetPoint, -27315..=32767) => number(raw as f64 / 100.0),
            _ => return None,
        })
    }
}

pub(super) fn color_mode(raw: i64) -> Option<&'static str> {
    ["hs", "xy", "color_temp"].get(usize::try_from(raw).ok()?).copied()
}

fn system_mode(raw: i64) -> Option<&'static str> {
    Some(match raw {
        0 => "off",
        1 => "auto",
        3 => "cool",
        4 => "heat",
        5 => "emergency_heating",
        6 => "precooling",
        7 => "fan_only",
        8 => "dry",
        9 => "sleep",
        _ => return None,
    })
}

/// The attributes of a Read Attributes Response frame, by number, as far as it can be read.
pub(super) fn read_response(frame: &[u8]) -> Option<Vec<(u16, i64)>> {
    const READ_RESPONSE: u8 = 0x01;
    const SUCCESS: u8 = 0x00;
    // The frame control's low three bits are set for a cluster's own command, or a maker's.
    let [control, _sequence, READ_RESPONSE, records @ ..] = frame else { return None };
    if control & 0b111 != 0 {
        return None;
    }
    let mut records = records;
    let mut values = Vec::new();
    while let [low, high, status, rest @ ..] = records {
        if *status != SUCCESS {
            records = rest;
            continue;
        }
        let (value, rest) = match rest {
            // A boolean, an unsigned byte, an enumeration; then 16 bits unsigned, and signed.
            [0x10 | 0x20 | 0x30, value, rest @ ..] => (i64::from(*value), rest),
            [0x21, low, high, rest @ ..] => (u16::from_le_bytes([*low, *high]).into(), rest),
            [0x29, low, high, rest @ ..] => (i16::from_le_bytes([*low, *high]).into(), rest),
            _ => break,
        };
        values.push((u16::from_le_bytes([*low, *high]), value));
        records = rest;
    }
    Some(values)
}

//! What zigbee2mqtt's names for the standard features stand for.

use super::{attributes::Attribute, exposes::Expose};

pub(super) const ON_OFF: [&str; 2] = ["OFF", "ON"];

/// Where the Zigbee Cluster Library keeps this feature.
pub(super) fn attribute_of(output: &Expose, feature: &Expose) -> Option<Attribute> {
    // A setting that is described as a switch has the name `state`, and a property of its own.
    Some(match (output.r#type.as_str(), feature.plain_property()) {
        ("light" | "switch" | "fan" | "climate", "state") => Attribute::OnOff,
        ("light", "brightness") => Attribute::Level,
        ("light", "color_temp") => Attribute::ColorTemperature,
        ("light", "color") if feature.name == "color_xy" => Attribute::ColorXy,
        ("light", "color") => Attribute::ColorHs,
        ("lock", "state") => Attribute::LockState,
        ("cover", "position") => Attribute::Lift,
        ("cover", "tilt") => Attribute::Tilt,
        ("fan", "fan_state") => Attribute::FanPower,
        ("fan" | "climate", "fan_mode") => Attribute::FanMode,
        ("climate", "system_mode") => Attribute::SystemMode,
        ("climate", "occupied_heating_setpoint") => Attribute::HeatingSetPoint,
        ("climate", "occupied_cooling_setpoint") => Attribute::CoolingSetPoint,
        ("climate", "local_temperature") => Attribute::LocalTemperature,
        _ => return None,
    })
}

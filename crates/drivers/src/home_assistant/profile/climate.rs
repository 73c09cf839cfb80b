//! Air conditioners, thermostats and water heaters, whose temperatures we always give in Celsius.

use harmony_home::Range;

use super::{
    Source::{Attribute, State},
    Status,
    builder::Builder,
    features::{climate, water_heater},
    field::Scale,
};
use crate::home_assistant::messages::Call;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::home_assistant) enum Degrees {
    #[default]
    Celsius,
    Fahrenheit,
}

impl Degrees {
    pub fn of(unit: &str) -> Option<Self> {
        match unit {
            "°C" => Some(Self::Celsius),
            "°F" => Some(Self::Fahrenheit),
            _ => None,
        }
    }

    pub(super) fn scale(self) -> Scale {
        match self {
            Self::Celsius => Scale { tolerance: 0.25, ..Scale::SAME },
            Self::Fahrenheit => {
                Scale { factor: 5.0 / 9.0, offset: -160.0 / 9.0, decimals: 1, tolerance: 0.5, ..Scale::SAME }
            }
        }
    }

    /// The scale and our range for a temperature that is set from `min` to `max`, in steps if those are known.
    pub(super) fn dial(self, min: f64, max: f64, step: Option<f64>) -> (Scale, Range) {
        let scale = Scale { limits: [min, max], ..self.scale() };
        let step = step.filter(|step| *step > 0.0);
        let (our_step, grain) = match self {
            Self::Celsius => (step.unwrap_or(0.5), 0.0),
            // A step that is shown in Fahrenheit is often the device's own, in Celsius. Whole degrees suit both.
            Self::Fahrenheit => (0.5, 1.0),
        };
        // Inwards, so that neither end is refused, and onto the round values that people ask for.
        let min = (scale.ours(min) / our_step - 1e-6).ceil() * our_step;
        let max = (scale.ours(max) / our_step + 1e-6).floor() * our_step;
        (
            Scale { grain, ..scale },
            Range { min: Scale::SAME.ours(min), max: Scale::SAME.ours(max), step: our_step },
        )
    }
}

fn shown_in(it: &Builder, of_home: Degrees) -> Degrees {
    it.traits.text("temperature_unit").and_then(Degrees::of).unwrap_or(of_home)
}

fn target_temperature(it: &mut Builder, name: &str, attribute: &'static str, degrees: Degrees) {
    let Some((min, max)) = it.traits.number("min_temp").zip(it.traits.number("max_temp")) else { return };
    let (scale, range) = degrees.dial(min, max, it.traits.number("target_temp_step"));
    it.number(name, Attribute(attribute), scale, Some(range), "°C", Some(("set_temperature", attribute)));
}

pub(super) fn target_humidity(it: &mut Builder) {
    let limit = |name, usual| it.traits.number(name).unwrap_or(usual);
    let range = Range {
        min: limit("min_humidity", 0.0).ceil(),
        max: limit("max_humidity", 100.0).floor(),
        step: limit("target_humidity_step", 1.0).ceil(),
    };
    let scale = Scale { tolerance: 0.5, ..Scale::PERCENT };
    it.number("humidity", Attribute("humidity"), scale, Some(range), "%", Some(("set_humidity", "humidity")));
}

pub(super) fn climate(it: &mut Builder, of_home: Degrees) {
    let degrees = shown_in(it, of_home);
    let modes = it.traits.list("hvac_modes");
    let to_mode = |mode: &str| Call::new("set_hvac_mode").with("hvac_mode", mode);
    let running: Vec<&str> = modes.iter().copied().filter(|mode| *mode != "off").collect();
    let on = it.call_if(climate::TURN_ON, "turn_on").or(running.first().map(|mode| to_mode(mode)));
    let off = modes.contains(&"off").then(|| to_mode("off")).or(it.call_if(climate::TURN_OFF, "turn_off"));
    it.switched(Status::Power, on, off);
    let words = running.iter().map(|mode| match *mode {
        "fan_only" => ("fan", *mode),
        "heat_cool" if !modes.contains(&"auto") => ("auto", *mode),
        _ => (*mode, *mode),
    });
    it.choice("mode", State, words, ("set_hvac_mode", "hvac_mode"));
    // A preset may move the temperature, so it comes first.
    if it.traits.supports(climate::PRESET_MODE) {
        it.listed("preset", Attribute("preset_mode"), "preset_modes", ("set_preset_mode", "preset_mode"));
    }
    if it.traits.supports(climate::TARGET_TEMPERATURE) {
        target_temperature(it, "temperature", "temperature", degrees);
    }
    if it.traits.supports(climate::TARGET_TEMPERATURE_RANGE) {
        target_temperature(it, "temperature_low", "target_temp_low", degrees);
        target_temperature(it, "temperature_high", "target_temp_high", degrees);
    }
    if it.traits.supports(climate::TARGET_HUMIDITY) {
        target_humidity(it);
    }
    if it.traits.supports(climate::FAN_MODE) {
        it.listed("fan_mode", Attribute("fan_mode"), "fan_modes", ("set_fan_mode", "fan_mode"));
    }
    if it.traits.supports(climate::SWING_MODE) {
        it.listed("swing", Attribute("swing_mode"), "swing_modes", ("set_swing_mode", "swing_mode"));
    }
    it.reading("current_temperature", "current_temperature", degrees.scale(), "°C");
    it.reading("current_humidity", "current_humidity", Scale::SAME, "%");
}

pub(super) fn water_heater(it: &mut Builder, of_home: Degrees) {
    let degrees = shown_in(it, of_home);
    let modes = if it.traits.supports(water_heater::OPERATION_MODE) {
        it.traits.list("operation_list")
    } else {
        Vec::new()
    };
    let to_mode = |mode: &str| Call::new("set_operation_mode").with("operation_mode", mode);
    let running: Vec<&str> = modes.iter().copied().filter(|mode| *mode != "off").collect();
    let off = it.call_if(water_heater::ON_OFF, "turn_off").or(modes.contains(&"off").then(|| to_mode("off")));
    let on = it
        .call_if(water_heater::ON_OFF, "turn_on")
        .or(running.first().filter(|_| off.is_some()).map(|mode| to_mode(mode)));
    it.switched(Status::Power, on, off);
    it.choice(
        "mode",
        State,
        running.iter().map(|mode| (*mode, *mode)),
        ("set_operation_mode", "operation_mode"),
    );
    if it.traits.supports(water_heater::TARGET_TEMPERATURE) {
        target_temperature(it, "temperature", "temperature", degrees);
    }
    it.reading("current_temperature", "current_temperature", degrees.scale(), "°C");
}

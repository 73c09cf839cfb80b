//! Sensors and numbers, under the names and in the units that the rest of the home uses.

use harmony_home::{Range, State, as_label};

use super::{Codec, Degrees, Source, builder::Builder, field::Scale};

/// The name of a value that has no class.
const VALUE: &str = "value";

/// A device class, our unit for it, and each other unit with its size in ours.
type Conversion = (&'static str, &'static str, &'static [(&'static str, f64)]);

const HECTOPASCALS: &[(&str, f64)] = &[
    ("Pa", 0.01),
    ("kPa", 10.0),
    ("mbar", 1.0),
    ("cbar", 10.0),
    ("bar", 1000.0),
    ("mmHg", 1.333_224),
    ("inHg", 33.863_89),
    ("psi", 68.947_57),
];
const METRES: &[(&str, f64)] = &[("in", 0.0254), ("ft", 0.3048), ("yd", 0.9144), ("mi", 1609.344)];
const KILOMETRES_AN_HOUR: &[(&str, f64)] = &[("mph", 1.609_344), ("ft/s", 1.097_28)];
const LITRES: &[(&str, f64)] = &[("gal", 3.785_412), ("ft³", 28.316_85), ("fl. oz.", 0.029_573_53)];
const CONVERSIONS: &[Conversion] = &[
    ("power", "W", &[("mW", 1e-3), ("kW", 1e3), ("MW", 1e6), ("BTU/h", 0.293_071)]),
    ("energy", "kWh", &[("mWh", 1e-6), ("Wh", 1e-3), ("MWh", 1e3), ("kJ", 1.0 / 3600.0), ("MJ", 1.0 / 3.6)]),
    ("voltage", "V", &[("mV", 1e-3), ("kV", 1e3)]),
    ("current", "A", &[("mA", 1e-3)]),
    ("pressure", "hPa", HECTOPASCALS),
    ("atmospheric_pressure", "hPa", HECTOPASCALS),
    ("temperature_delta", "°C", &[("°F", 5.0 / 9.0), ("K", 1.0)]),
    ("distance", "m", METRES),
    ("precipitation", "mm", &[("in", 25.4)]),
    ("speed", "km/h", KILOMETRES_AN_HOUR),
    ("wind_speed", "km/h", KILOMETRES_AN_HOUR),
    ("volume", "L", LITRES),
    ("water", "L", LITRES),
    ("gas", "m³", &[("ft³", 0.028_316_85), ("CCF", 2.831_685)]),
    ("weight", "kg", &[("lb", 0.453_592_4), ("oz", 0.028_349_52)]),
];

/// The scale to our unit, and that unit. One that we do not know stays as it is.
fn conversion<'a>(class: &str, unit: &'a str) -> (Scale, &'a str) {
    if let Some((_, ours, others)) = CONVERSIONS.iter().find(|(known, ..)| *known == class) {
        let size = others.iter().find(|(other, _)| *other == unit);
        return size.map_or((Scale::SAME, unit), |(_, size)| {
            (Scale { factor: *size, decimals: 3, ..Scale::SAME }, *ours)
        });
    }
    match (class, unit) {
        (_, "°F") => (Degrees::Fahrenheit.scale(), "°C"),
        ("temperature", "K") => (Scale { offset: -273.15, decimals: 2, ..Scale::SAME }, "°C"),
        _ => (Scale::SAME, unit),
    }
}

pub(super) fn sensor(it: &mut Builder) {
    let class = it.traits.device_class();
    let Some(unit) = it.traits.text("unit_of_measurement").or(it.traits.has("state_class").then_some(""))
    else {
        let codec = if matches!(class, "aqi" | "ph") { Codec::Number(Scale::SAME) } else { Codec::Text };
        let name = if codec == Codec::Text { VALUE } else { class };
        return it.add_field(name, Source::State, codec, None);
    };
    let (scale, unit) = conversion(class, unit);
    let name = match (class, unit) {
        ("battery", "%") | ("power", "W") | ("energy", "kWh") => {
            return it.number(class, Source::State, scale, None, unit, None);
        }
        ("battery" | "power" | "energy" | "gas" | "", _) => VALUE,
        ("carbon_dioxide", _) => "co2",
        ("atmospheric_pressure", _) => "pressure",
        _ => plain_name(it, class),
    };
    it.attempt(|device| device.units.extend(as_label(unit).map(|unit| (name.to_owned(), unit))));
    it.add_field(name, Source::State, Codec::Number(scale), None);
}

pub(super) fn binary_sensor(it: &mut Builder) {
    let codec = Codec::Among(&["on"]);
    let name = match it.traits.device_class() {
        "door" | "garage_door" | "opening" | "window" => return it.flag("open", Source::State, codec, None),
        "battery" => return it.flag("battery_low", Source::State, codec, None),
        "motion" => "occupancy",
        "moisture" => "water_leak",
        "lock" => "unlocked",
        "power" => "powered",
        "safety" => "unsafe",
        "connectivity" => "connected",
        "" => "active",
        class => plain_name(it, class),
    };
    it.add_field(name, Source::State, codec, None);
}

/// A template can give an entity any text as its class, and results have fields of their own.
fn plain_name<'a>(it: &Builder, class: &'a str) -> &'a str {
    let is_plain =
        class.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
    let device = &it.profile.device;
    let is_free = !device.kind.has_property(class)
        && device.check_state(&State::from_iter([(class.into(), 0.into())])).is_ok();
    if is_plain && is_free { class } else { VALUE }
}

pub(super) fn number(it: &mut Builder) {
    let Some((min, max)) = it.traits.number("min").zip(it.traits.number("max")) else { return };
    let step = it.traits.number("step").unwrap_or(1.0);
    let unit = it.traits.text("unit_of_measurement").unwrap_or_default();
    let (scale, range, unit) = if unit == "°F" && it.traits.device_class() != "temperature_delta" {
        let (scale, range) = Degrees::Fahrenheit.dial(min, max, Some(step));
        (scale, range, "°C")
    } else {
        (Scale { tolerance: step.max(1e-3) / 4.0, ..Scale::SAME }, Range { min, max, step }, unit)
    };
    it.number(VALUE, Source::State, scale, Some(range), unit, Some(("set_value", "value")));
}

//! What each domain offers.

use harmony_home::{Declaration, Range, ValueType, as_label};

use super::{
    Codec, Degrees,
    Source::{Attribute, State},
    Status,
    builder::Builder,
    climate,
    features::{cover, fan, humidifier, lock, media_player, siren, vacuum},
    field::{Sameness, Scale},
    readings,
};
use crate::home_assistant::{entity::Traits, expectation::Expectation, messages::Call};

pub(super) const VACUUM_STATES: &[&str] = &["docked", "cleaning", "paused", "returning", "idle", "error"];
const MOST_EVENTS: usize = 256;
const LEVEL: Scale = Scale { is_level: true, ..Scale::PERCENT };
const PLAYING: &[&str] = &["playing", "buffering"];

pub(super) fn kind_of(domain: &str, traits: &Traits) -> Option<&'static str> {
    Some(match domain {
        "light" => "light",
        "switch" | "input_boolean" => "switch",
        "fan" => "fan",
        "cover" if matches!(traits.device_class(), "garage" | "gate" | "door") => "garage_door",
        "cover" => "curtain",
        "valve" => "valve",
        "climate" if traits.list("hvac_modes").iter().all(|it| matches!(*it, "off" | "heat" | "auto")) => {
            "thermostat"
        }
        "climate" => "ac",
        "water_heater" => "water_heater",
        "humidifier" => "humidifier",
        "media_player" => "media_player",
        "vacuum" => "vacuum",
        "lock" => "lock",
        "siren" => "siren",
        "event" if !traits.list("event_types").is_empty() => "button",
        "sensor" | "binary_sensor" => "sensor",
        "button" | "input_button" | "number" | "input_number" | "select" | "input_select" | "scene"
        | "script" => "custom",
        _ => return None,
    })
}

pub(super) fn describe(it: &mut Builder, domain: &str, degrees: Degrees) {
    let stamped = |source| Some(Expectation::Stamped(source));
    match domain {
        "light" => light(it),
        "switch" | "input_boolean" => plain_switch(it),
        "fan" => fan(it),
        "cover" => cover(it),
        "valve" => valve(it),
        "climate" => climate::climate(it, degrees),
        "water_heater" => climate::water_heater(it, degrees),
        "humidifier" => humidifier(it),
        "media_player" => media_player(it),
        "vacuum" => vacuum(it),
        "lock" => lock(it),
        "siren" => it.switched(
            Status::Power,
            it.call_if(siren::TURN_ON, "turn_on"),
            it.call_if(siren::TURN_OFF, "turn_off"),
        ),
        "event" => event(it),
        "sensor" => readings::sensor(it),
        "binary_sensor" => readings::binary_sensor(it),
        "number" | "input_number" => readings::number(it),
        "select" | "input_select" => it.listed("option", State, "options", ("select_option", "option")),
        "button" | "input_button" => it.act("press", [Call::new("press")], stamped(State)),
        "scene" => it.act("activate", [Call::new("turn_on")], stamped(State)),
        "script" => it.act("run", [Call::new("turn_on")], stamped(Attribute("last_triggered"))),
        _ => {}
    }
}

fn plain_switch(it: &mut Builder) {
    it.switched(Status::Power, Some(Call::new("turn_on")), Some(Call::new("turn_off")));
}

fn light(it: &mut Builder) {
    plain_switch(it);
    let modes = it.traits.list("supported_color_modes");
    if modes.iter().any(|mode| !matches!(*mode, "onoff" | "unknown")) {
        let of_255 = Scale { factor: 100.0 / 255.0, grain: 1.0, tolerance: 3.0, ..LEVEL };
        it.percent("brightness", "brightness", of_255, Some(("turn_on", "brightness")));
    }
    if modes.contains(&"color_temp") {
        let step = 50.0;
        let limits = it.traits.number("min_color_temp_kelvin").zip(it.traits.number("max_color_temp_kelvin"));
        let (min, max) = limits.unwrap_or((2000.0, 6500.0));
        // Lamps count in mireds, and one of those is 42 K at 6,500 K.
        let scale =
            Scale { tolerance: step, limits: [min, max], sameness: Sameness::WithinAMired, ..Scale::PERCENT };
        // 2,702 K is how a lamp says 2,700.
        let range = Range { min: (min / step).round() * step, max: (max / step).round() * step, step };
        let setter = Some(("turn_on", "color_temp_kelvin"));
        it.number("color_temperature", Attribute("color_temp_kelvin"), scale, Some(range), "K", setter);
    }
    if modes.iter().any(|mode| matches!(*mode, "hs" | "xy" | "rgb" | "rgbw" | "rgbww")) {
        it.color("rgb_color", "turn_on");
    }
}

fn fan(it: &mut Builder) {
    it.switched(Status::Power, it.call_if(fan::TURN_ON, "turn_on"), it.call_if(fan::TURN_OFF, "turn_off"));
    if it.traits.supports(fan::PRESET_MODE) {
        it.listed("mode", Attribute("preset_mode"), "preset_modes", ("set_preset_mode", "preset_mode"));
    }
    if it.traits.supports(fan::SET_SPEED) {
        let grain =
            it.traits.number("percentage_step").filter(|step| (1.0..=100.0).contains(step)).unwrap_or(1.0);
        it.percent("speed", "percentage", Scale { grain, ..LEVEL }, Some(("set_percentage", "percentage")));
    }
    if it.traits.supports(fan::OSCILLATE) {
        it.flag("oscillating", Attribute("oscillating"), Codec::Flag, Some(("oscillate", "oscillating")));
    }
    if it.traits.supports(fan::DIRECTION) {
        let words = ["forward", "reverse"].into_iter().map(|word| (word, word));
        it.choice("direction", Attribute("direction"), words, ("set_direction", "direction"));
    }
}

/// A cover or a valve, with its services that open, close and position it.
fn travelling(it: &mut Builder, [open, close, place]: [&'static str; 3]) {
    let to =
        |position: u8| it.call_if(cover::SET_POSITION, place).map(|call| call.with("position", position));
    let (on, off) = (it.call_if(cover::OPEN, open).or(to(100)), it.call_if(cover::CLOSE, close).or(to(0)));
    // Slats that only tilt are neither open nor closed.
    if on.is_some() || off.is_some() || !it.traits.supports(cover::SET_TILT_POSITION) {
        it.switched(Status::Travel, on, off);
    }
    let setter = it.traits.supports(cover::SET_POSITION).then_some((place, "position"));
    if setter.is_some() || it.traits.has("current_position") {
        it.percent(
            "position",
            "current_position",
            Scale { tolerance: 2.0, sameness: Sameness::NearTheTop, ..LEVEL },
            setter,
        );
    }
}

fn cover(it: &mut Builder) {
    travelling(it, ["open_cover", "close_cover", "set_cover_position"]);
    if it.traits.supports(cover::SET_TILT_POSITION) {
        let scale = Scale { tolerance: 2.0, ..Scale::PERCENT };
        it.percent(
            "tilt",
            "current_tilt_position",
            scale,
            Some(("set_cover_tilt_position", "tilt_position")),
        );
    }
    let stop = it.call_if(cover::STOP, "stop_cover").or(it.call_if(cover::STOP_TILT, "stop_cover_tilt"));
    it.act("stop", stop, Some(Expectation::AtRest));
    // "Open the curtains" must not open a window or a vent.
    if matches!(it.traits.device_class(), "window" | "damper") {
        it.profile.device.in_groups = Some(false);
    }
}

fn valve(it: &mut Builder) {
    travelling(it, ["open_valve", "close_valve", "set_valve_position"]);
    it.act("stop", it.call_if(cover::STOP, "stop_valve"), Some(Expectation::AtRest));
}

fn humidifier(it: &mut Builder) {
    plain_switch(it);
    if it.traits.supports(humidifier::MODES) {
        it.listed("mode", Attribute("mode"), "available_modes", ("set_mode", "mode"));
    }
    climate::target_humidity(it);
    it.reading("current_humidity", "current_humidity", Scale::SAME, "%");
    // It does the opposite of the others of its kind.
    if it.traits.device_class() == "dehumidifier" {
        it.profile.device.in_groups = Some(false);
    }
}

fn media_player(it: &mut Builder) {
    it.switched(
        Status::Power,
        it.call_if(media_player::TURN_ON, "turn_on"),
        it.call_if(media_player::TURN_OFF, "turn_off"),
    );
    if it.traits.supports(media_player::SELECT_SOURCE) {
        it.listed("source", Attribute("source"), "source_list", ("select_source", "source"));
    }
    if it.traits.supports(media_player::VOLUME_SET) {
        let of_one = Scale { factor: 100.0, decimals: 0, tolerance: 0.02, ..Scale::SAME };
        it.percent("volume", "volume_level", of_one, Some(("volume_set", "volume_level")));
    }
    if it.traits.supports(media_player::VOLUME_MUTE) {
        it.flag("muted", Attribute("is_volume_muted"), Codec::Flag, Some(("volume_mute", "is_volume_muted")));
    }
    if it.traits.supports(media_player::PAUSE | media_player::PLAY) {
        it.flag("playing", State, Codec::Among(PLAYING), None);
    }
    it.act("play", it.call_if(media_player::PLAY, "media_play"), Some(Expectation::StateIn(PLAYING)));
    let silent = &["paused", "idle", "off", "standby"];
    it.act("pause", it.call_if(media_player::PAUSE, "media_pause"), Some(Expectation::StateIn(silent)));
    it.act("next", it.call_if(media_player::NEXT_TRACK, "media_next_track"), None);
    it.act("previous", it.call_if(media_player::PREVIOUS_TRACK, "media_previous_track"), None);
}

fn vacuum(it: &mut Builder) {
    it.profile.status = Status::Vacuum;
    let values = VACUUM_STATES.iter().map(|state| (*state).to_owned()).collect();
    let status = Declaration { values, read_only: true, ..Declaration::new(ValueType::Choice) };
    it.profile.device.properties.insert("status".to_owned(), status);
    it.act("start", it.call_if(vacuum::START, "start"), Some(Expectation::StateIn(&["cleaning"])));
    let pause = it.call_if(vacuum::PAUSE, "pause").or(it.call_if(vacuum::STOP, "stop"));
    it.act("pause", pause, Some(Expectation::StateIn(&["paused", "idle"])));
    it.act(
        "dock",
        it.call_if(vacuum::RETURN_HOME, "return_to_base"),
        Some(Expectation::StateIn(&["returning", "docked"])),
    );
    if it.traits.supports(vacuum::FAN_SPEED) {
        it.listed("fan_speed", Attribute("fan_speed"), "fan_speed_list", ("set_fan_speed", "fan_speed"));
    }
    it.reading("battery", "battery_level", Scale::SAME, "%");
}

fn lock(it: &mut Builder) {
    it.switched(Status::Lock, Some(Call::new("unlock")), Some(Call::new("lock")));
    it.act("unlatch", it.call_if(lock::OPEN, "open"), Some(Expectation::StateIn(&["open"])));
}

fn event(it: &mut Builder) {
    let events = &mut it.profile.device.own_events;
    for name in it.traits.list("event_types").into_iter().take(MOST_EVENTS).filter_map(as_label) {
        if !events.contains(&name) {
            events.push(name);
        }
    }
}

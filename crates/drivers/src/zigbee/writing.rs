//! From a command to the payload for `/set`.

use harmony_home::{Device, Intent, Rgb, State};
use serde_json::Value;

use super::{
    mapping::{Extra, Mapping, ModeSwitch, Power, Unwritable, is_cooling, their_mode},
    scale::Codec,
};

/// A fan's mode while it runs at a speed that it was given.
pub(super) const MANUAL: &str = "manual";

/// A command, as the states before and after it.
struct Change<'a> {
    device: &'a Device,
    /// Those that it names, and that switch the device on.
    fields: Vec<&'a str>,
    state: &'a State,
    target: &'a State,
}

impl<'a> Change<'a> {
    fn new_value(&self, field: &str) -> Option<&'a Value> {
        self.target.get(field).filter(|_| self.fields.contains(&field))
    }

    /// A device without a status is never off.
    fn is_on(&self, state: &State) -> bool {
        self.device.status_words().is_none() || self.device.is_on(state)
    }
}

impl Mapping {
    /// The payload that takes the device from `state` to `target`. It names only what the command
    /// does, so that `on` lets a lamp come back at its own last brightness.
    pub fn write(
        &self,
        device: &Device,
        intent: &Intent,
        state: &State,
        target: &State,
    ) -> Result<State, Unwritable> {
        let mut values = match intent {
            Intent::Switch(_) | Intent::Toggle => State::new(),
            Intent::Set(values) => values.clone(),
            Intent::Adjust(field) => State::from_iter([(
                field.clone(),
                target.get(field).ok_or(Unwritable::StateUnknown)?.clone(),
            )]),
            Intent::Stop => {
                return Ok(State::from_iter([self.stop.clone().ok_or(Unwritable::NoSuchSetting)?]));
            }
            Intent::Query | Intent::Act(_) => return Err(Unwritable::NoSuchSetting),
        };
        let is_switched = values.is_empty() || values.remove("status").is_some();
        let fields =
            values.keys().map(String::as_str).filter(|it| self.goes_with_power(device, it)).collect();
        let change = Change { device, fields, state, target };
        let mut payload = State::new();
        if is_switched || !change.fields.is_empty() {
            self.write_running(&change, &mut payload)?;
        }
        for (field, value) in &values {
            if let Some(extra) = self.extras.iter().find(|extra| extra.field == *field) {
                // A fan's speed and its mode are one property there, and a speed says more.
                if value != MANUAL || !payload.contains_key(&extra.property) {
                    payload.insert(extra.property.clone(), write_extra(extra, value)?);
                }
            } else if !change.fields.contains(&field.as_str()) {
                let dial = self.dials.iter().find(|dial| dial.field == field);
                let (dial, amount) = dial.zip(value.as_f64()).ok_or(Unwritable::NoSuchSetting)?;
                payload.insert(dial.property.clone(), dial.scale.write(amount));
            }
        }
        if payload.is_empty() { Err(Unwritable::NoSwitch) } else { Ok(payload) }
    }

    /// Whether setting this field switches the device on.
    fn goes_with_power(&self, device: &Device, field: &str) -> bool {
        match field {
            "color" => self.color.is_some(),
            "mode" => self.mode.is_some() || device.kind.name() == "fan",
            "tilt" => false,
            _ => self.has_dial(field),
        }
    }

    /// Whether it runs, and how.
    fn write_running(&self, change: &Change, payload: &mut State) -> Result<(), Unwritable> {
        let is_on = change.is_on(change.target);
        if let Some(dial) = self.dials.iter().find(|dial| dial.field == "position")
            && change.device.range("position").is_some()
            && let Some(position) = change.target.get("position").and_then(Value::as_f64)
        {
            payload.insert(dial.property.clone(), dial.scale.write(position));
            return Ok(());
        }
        let mut mode = change.state.get("mode").and_then(Value::as_str);
        if let Some(switch) = &self.mode
            && let Some(new_mode) = self.new_mode(switch, change)?
        {
            payload.insert(switch.property.clone(), their_mode(new_mode).into());
            mode = Some(new_mode);
        }
        if is_on {
            self.write_dials(change, mode, payload);
            self.write_color(change, payload)?;
        }
        if let Some(power) = &self.power {
            check_pulse(power, change)?;
            payload.insert(power.property_for(is_on).clone(), power.values[usize::from(is_on)].clone());
        }
        Ok(())
    }

    fn write_dials(&self, change: &Change, mode: Option<&str>, payload: &mut State) {
        for field in &change.fields {
            let dials = self.dials.iter().filter(|dial| dial.field == *field);
            if let Some(dial) = dials.max_by_key(|dial| dial.is_for_cooling == is_cooling(mode))
                && let Some(amount) = change.new_value(field).and_then(Value::as_f64)
            {
                payload.insert(dial.property.clone(), dial.scale.write(amount));
            }
        }
    }

    fn write_color(&self, change: &Change, payload: &mut State) -> Result<(), Unwritable> {
        if let Some(color) = &self.color
            && let Some(rgb) = change.new_value("color").and_then(Value::as_str).and_then(Rgb::from_hex)
        {
            payload.insert(color.property.clone(), color.space.write(rgb).ok_or(Unwritable::Black)?);
        }
        Ok(())
    }

    /// The mode that the command must put a climate device in, if it cannot leave the mode alone.
    fn new_mode<'a>(&self, switch: &ModeSwitch, change: &Change<'a>) -> Result<Option<&'a str>, Unwritable> {
        if !change.is_on(change.target) {
            return Ok((switch.has_off && self.power.is_none()).then_some("off"));
        }
        if let Some(mode) = change.new_value("mode") {
            return Ok(mode.as_str());
        }
        let modes = change.device.mode_names();
        // A thermostat that no list describes need not name its modes.
        let first = modes.first().copied().unwrap_or("heat");
        let last = change.state.get("mode").and_then(Value::as_str);
        if change.fields.is_empty() {
            let is_switched_by_mode = switch.has_off || self.power.is_none();
            return Ok(is_switched_by_mode.then(|| last.unwrap_or(first)));
        }
        if change.is_on(change.state) {
            return Ok(None);
        }
        // `auto` often follows a schedule, and passes over the set point.
        let can_heat = modes.contains(&"heat") && self.dials.iter().any(|dial| !dial.is_for_cooling);
        let can_cool = modes.contains(&"cool");
        match last {
            Some("heat" | "cool") => Ok(last),
            _ if can_heat && can_cool && !change.state.contains_key("status") => Err(Unwritable::ModeUnknown),
            _ if can_heat => Ok(Some("heat")),
            _ if can_cool => Ok(Some("cool")),
            _ => Ok(Some(last.unwrap_or(first))),
        }
    }
}

fn write_extra(extra: &Extra, value: &Value) -> Result<Value, Unwritable> {
    extra.codec.write(value).ok_or(match extra.codec {
        Codec::Json => Unwritable::NotJson,
        Codec::Same | Codec::Pairs(_) => Unwritable::NoSuchSetting,
    })
}

/// `close` needs no approval, so it must never be what opens a door.
fn check_pulse(power: &Power, change: &Change) -> Result<(), Unwritable> {
    match change.state.get("status") {
        _ if !power.is_pulse => Ok(()),
        Some(status) if Some(status) == change.target.get("status") => Err(Unwritable::AlreadyThere),
        None if !change.is_on(change.target) => Err(Unwritable::MayBeClosed),
        _ => Ok(()),
    }
}

//! The service calls that carry a command out, and what they should bring about.

use std::collections::VecDeque;

use harmony_home::{Intent, State};
use harmony_link::Job;
use serde_json::Value;

use super::{
    entity::{Entity, domain_of},
    expectation::{Expectation, Goal},
    messages::Call,
    profile::{Profile, Source, Status},
};

/// The two ends of a band of temperatures, which Home Assistant takes only together.
const BAND: [&str; 2] = ["target_temp_low", "target_temp_high"];

#[derive(Debug, Default)]
pub(super) struct Orders {
    /// Each is sent when the one before has been answered.
    pub calls: VecDeque<Call>,
    pub goal: Goal,
}

/// Why a command cannot be sent.
#[derive(Debug, thiserror::Error)]
pub(super) enum Objection {
    #[error("its {0} is not known, so use set_{0}")]
    NoBasis(String),
    #[error("it is not known whether it is on, so use on or off")]
    NoStatus,
    #[error("it is off, and might start to heat or to cool, so give a mode too")]
    NoMode,
    #[error("it is off")]
    IsOff,
    #[error("Home Assistant offers no way to do that to it")]
    NotOffered,
    #[error("give both temperature_low and temperature_high, since the other is not known")]
    HalfABand,
}

impl Orders {
    pub fn of(job: &Job, profile: &Profile, entity: &Entity) -> Result<Self, Objection> {
        let intent = job.device.intent(&job.command);
        let mut changes = job.changes();
        let is_on = changes.contains_key("status").then(|| job.device.is_on(&changes));
        let mut orders = Self::default();
        match &intent {
            Intent::Query => {}
            Intent::Stop => orders.act(profile, "stop")?,
            Intent::Act(name) => {
                let is_off = profile.status == Status::Power && profile.status.is_on(entity) == Some(false);
                if is_off && is_on.is_none() {
                    return Err(Objection::IsOff);
                }
                let wakes = is_off && is_on == Some(true);
                orders.calls.extend(profile.on.clone().filter(|_| wakes));
                orders.act(profile, name)?;
            }
            Intent::Toggle if profile.status.is_on(entity).is_none() => return Err(Objection::NoStatus),
            Intent::Switch(_) | Intent::Toggle => orders.switch(profile, is_on == Some(true), &job.target)?,
            Intent::Adjust(name) if !has_basis(name, profile, entity) => {
                return Err(Objection::NoBasis(name.clone()));
            }
            Intent::Set(_) | Intent::Adjust(_) => {
                changes.retain(|name, _| name != "status" && intent.sets(name));
                orders.set(profile, entity, changes, is_on, &job.target)?;
            }
        }
        Ok(orders)
    }

    fn act(&mut self, profile: &Profile, name: &str) -> Result<(), Objection> {
        let act = profile.acts.iter().find(|act| act.name == name).ok_or(Objection::NotOffered)?;
        self.calls.extend(act.calls.iter().cloned());
        self.goal.0.extend(act.sign.clone());
        Ok(())
    }

    fn switch(&mut self, profile: &Profile, on: bool, target: &State) -> Result<(), Objection> {
        let call =
            if on { call_to_resume(profile, target).or(profile.on.clone()) } else { profile.off.clone() };
        self.calls.push_back(call.ok_or(Objection::NotOffered)?);
        self.goal.0.push(Expectation::Switched(profile.status, on));
        // A cover calls itself open from the first crack.
        if let Some(position) = profile.field("position").filter(|_| on) {
            self.goal.0.push(Expectation::Holds(position.clone(), 100.into()));
        }
        Ok(())
    }

    /// `is_on` is what the command makes of its status, if anything.
    fn set(
        &mut self,
        profile: &Profile,
        entity: &Entity,
        mut values: State,
        is_on: Option<bool>,
        target: &State,
    ) -> Result<(), Objection> {
        let Some(on) = is_on else { return self.set_fields(profile, entity, &values) };
        // A lamp that is off shows no brightness, so zero is a matter of its status alone.
        if let Some(level) = profile.device.level_name().filter(|_| !on && profile.off.is_some()) {
            values.remove(level);
        }
        if !needs_own_switch(profile, entity, &values, on) {
            self.goal.0.push(Expectation::Switched(profile.status, on));
            return self.set_fields(profile, entity, &values);
        }
        let modes = profile.device.mode_names();
        let heats_or_cools = modes.contains(&"heat") && modes.contains(&"cool");
        if on && heats_or_cools && values.contains_key("temperature") && !target.contains_key("mode") {
            return Err(Objection::NoMode);
        }
        // A device may take nothing while it is off, and a cover turns its slats as it moves.
        if on || profile.status == Status::Travel {
            self.switch(profile, on, target)?;
            self.set_fields(profile, entity, &values)
        } else {
            self.set_fields(profile, entity, &values)?;
            self.switch(profile, on, target)
        }
    }

    fn set_fields(&mut self, profile: &Profile, entity: &Entity, values: &State) -> Result<(), Objection> {
        let mut unsent = values.len();
        for field in &profile.fields {
            let Some(value) = values.get(&field.name) else { continue };
            let (service, key) = field.setter.ok_or(Objection::NotOffered)?;
            let sent = field.codec.theirs(value).ok_or(Objection::NotOffered)?;
            let is_joined = self.calls.back().is_some_and(|last| last.service == service);
            let call = if is_joined { self.calls.pop_back() } else { None };
            self.calls.push_back(call.unwrap_or(Call::new(service)).with(key, sent.clone()));
            self.goal.0.push(Expectation::Holds(field.clone(), sent));
            unsent -= 1;
        }
        for call in self.calls.iter_mut().filter(|call| BAND.iter().any(|end| call.data.contains_key(*end))) {
            for end in BAND {
                let kept = call.data.get(end).or(entity.attribute(end)).cloned();
                call.data.insert(end.to_owned(), kept.ok_or(Objection::HalfABand)?);
            }
        }
        if unsent > 0 { Err(Objection::NotOffered) } else { Ok(()) }
    }
}

/// Whether setting `values` would leave the device to be switched on or off by a call of its own.
fn needs_own_switch(profile: &Profile, entity: &Entity, values: &State, on: bool) -> bool {
    if values.is_empty() {
        return true;
    }
    let is_state = |name: &String| profile.field(name).is_some_and(|it| it.source == Source::State);
    let is_done_by_setting = domain_of(&entity.entity_id) == "light"
        || values.contains_key("position")
        || values.keys().any(is_state);
    let is_already_so = profile.status != Status::Travel && profile.status.is_on(entity) == Some(on);
    let can_switch = if on { profile.on.is_some() } else { profile.off.is_some() };
    can_switch && !is_done_by_setting && !is_already_so
}

/// Home Assistant's own `turn_on` prefers heating, so an air conditioner is put in the mode that it last had.
fn call_to_resume(profile: &Profile, target: &State) -> Option<Call> {
    let mode = profile.field("mode").filter(|mode| mode.source == Source::State)?;
    let (service, key) = mode.setter?;
    let last: Value = mode.codec.theirs(target.get("mode")?)?;
    Some(Call::new(service).with(key, last))
}

fn has_basis(name: &str, profile: &Profile, entity: &Entity) -> bool {
    let is_at_zero = profile.device.level_name() == Some(name) && profile.status.is_on(entity) == Some(false);
    is_at_zero || profile.field(name).is_some_and(|field| field.read(entity).is_some())
}

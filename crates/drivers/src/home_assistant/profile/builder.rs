//! Puts a profile together, so that its description has just what can be read or done.

use std::sync::Arc;

use harmony_home::{Declaration, Device, Range, ValueType, as_label};

use super::{Act, Codec, Field, Profile, Source, Status, field::Scale};
use crate::home_assistant::{entity::Traits, expectation::Expectation, messages::Call};

const MOST_CHOICES: usize = 256;
const FINEST_STEP: f64 = 0.001;

type Setter = Option<(&'static str, &'static str)>;

pub(super) struct Builder<'a> {
    pub traits: &'a Traits,
    pub profile: Profile,
}

impl<'a> Builder<'a> {
    pub fn new(device: Device, traits: &'a Traits) -> Self {
        let profile = Profile {
            device,
            status: Status::None,
            on: None,
            off: None,
            fields: Vec::new(),
            acts: Vec::new(),
        };
        Self { traits, profile }
    }

    /// The service, if the entity has this feature.
    pub fn call_if(&self, feature: u64, service: &'static str) -> Option<Call> {
        self.traits.supports(feature).then(|| Call::new(service))
    }

    pub fn switched(&mut self, status: Status, on: Option<Call>, off: Option<Call>) {
        self.profile.status = status;
        self.profile.on = on;
        self.profile.off = off;
    }

    /// False, with the description as it was, if the change would spoil it.
    pub fn attempt(&mut self, change: impl FnOnce(&mut Device)) -> bool {
        let mut changed = self.profile.device.clone();
        change(&mut changed);
        let is_valid = changed.validate().is_ok();
        if is_valid {
            self.profile.device = changed;
        }
        is_valid
    }

    pub fn add_field(&mut self, name: &str, source: Source, codec: Codec, setter: Setter) {
        self.profile.fields.push(Arc::new(Field { name: name.to_owned(), source, codec, setter }));
    }

    /// Takes the kind's own property where that fits, and declares one otherwise.
    fn property(
        &mut self,
        name: &str,
        source: Source,
        codec: Codec,
        setter: Setter,
        mut declared: Declaration,
    ) {
        declared.read_only = setter.is_none();
        let mut with_preset = Device::new("trial", self.profile.device.kind);
        let is_usual = with_preset.property(name).is_some();
        with_preset.with.push(name.to_owned());
        let preset = with_preset.property(name).filter(|preset| preset.is_writable() == setter.is_some());
        let is_number = preset.is_some_and(|it| it.range().is_some()) && declared.r#type == ValueType::Number;
        let is_added = self.attempt(|device| match (preset, declared.min.zip(declared.max)) {
            (Some(preset), _) if Declaration::from(preset) == declared => {
                device.with.extend((!is_usual).then(|| name.to_owned()));
            }
            (_, Some((min, max))) if is_number => {
                device.ranges.insert(name.to_owned(), Range { min, max, step: declared.step.unwrap_or(1.0) });
            }
            (Some(_), _) if name == "mode" => device.modes = Some(declared.values),
            _ => drop(device.properties.insert(name.to_owned(), declared)),
        });
        if is_added {
            self.add_field(name, source, codec, setter);
        }
    }

    /// `range` is in our unit.
    pub fn number(
        &mut self,
        name: &str,
        source: Source,
        scale: Scale,
        range: Option<Range>,
        unit: &str,
        setter: Setter,
    ) {
        let mut declared = Declaration::new(ValueType::Number);
        declared.unit = as_label(unit);
        if let Some(Range { min, max, step }) = range.filter(|range| range.max - range.min >= FINEST_STEP) {
            let range =
                Range { min: min.max(-1e9), max: max.min(1e9), step: step.clamp(FINEST_STEP, max - min) };
            // The top that we name must be one of the steps.
            let top = if range.min < range.max { range.nearest(range.max) } else { range.max };
            (declared.min, declared.max, declared.step) = (Some(range.min), Some(top), Some(range.step));
        }
        self.property(name, source, Codec::Number(scale), setter, declared);
    }

    pub fn percent(&mut self, name: &str, attribute: &'static str, scale: Scale, setter: Setter) {
        let range = Range { min: 0.0, max: 100.0, step: 1.0 };
        self.number(name, Source::Attribute(attribute), scale, Some(range), "%", setter);
    }

    /// A number that the entity has been seen to report.
    pub fn reading(&mut self, name: &str, attribute: &'static str, scale: Scale, unit: &str) {
        if self.traits.has(attribute) {
            self.number(name, Source::Attribute(attribute), scale, None, unit, None);
        }
    }

    /// A choice among the words of the attribute `list`.
    pub fn listed(&mut self, name: &str, source: Source, list: &str, setter: (&'static str, &'static str)) {
        let words = self.traits.list(list).into_iter().map(|word| (word, word));
        self.choice(name, source, words, setter);
    }

    /// `words` are ours and theirs.
    pub fn choice<'w>(
        &mut self,
        name: &str,
        source: Source,
        words: impl Iterator<Item = (&'w str, &'w str)>,
        setter: (&'static str, &'static str),
    ) {
        let mut declared = Declaration::new(ValueType::Choice);
        let mut pairs = Vec::new();
        for (ours, theirs) in words.take(MOST_CHOICES) {
            if let Some(ours) = as_label(ours).filter(|ours| !declared.values.contains(ours)) {
                declared.values.push(ours.clone());
                pairs.push((ours, theirs.to_owned()));
            }
        }
        if !pairs.is_empty() {
            self.property(name, source, Codec::Choice(pairs), Some(setter), declared);
        }
    }

    pub fn flag(&mut self, name: &str, source: Source, codec: Codec, setter: Setter) {
        self.property(name, source, codec, setter, Declaration::new(ValueType::Boolean));
    }

    pub fn color(&mut self, attribute: &'static str, service: &'static str) {
        let declared = Declaration::new(ValueType::Color);
        self.property(
            "color",
            Source::Attribute(attribute),
            Codec::Color,
            Some((service, attribute)),
            declared,
        );
    }

    /// Does nothing without a call.
    pub fn act(
        &mut self,
        name: &'static str,
        calls: impl IntoIterator<Item = Call>,
        sign: Option<Expectation>,
    ) {
        let calls: Vec<Call> = calls.into_iter().collect();
        if calls.is_empty() {
            return;
        }
        let device = &mut self.profile.device;
        if !device.actions().any(|action| action == name) {
            let is_of_kind = device.kind.actions().any(|action| action == name);
            let list = if is_of_kind { &mut device.with } else { &mut device.own_actions };
            list.push(name.to_owned());
        }
        self.profile.acts.push(Act { name, calls, sign });
    }

    /// Leaves out whatever the kind usually has and this entity has not.
    pub fn finish(self) -> Profile {
        let mut profile = self.profile;
        let device = &profile.device;
        let is_there = |name: &str| name == "status" || profile.field(name).is_some();
        let mut lacking: Vec<String> =
            device.properties().map(|it| it.name).filter(|name| !is_there(name)).map(str::to_owned).collect();
        for (on, call) in [(true, &profile.on), (false, &profile.off)] {
            lacking.extend(device.switch_action(on).filter(|_| call.is_none()).map(str::to_owned));
        }
        for verb in ["stop", "play", "pause", "next", "previous", "start", "dock"] {
            if device.actions().any(|action| action == verb)
                && !profile.acts.iter().any(|act| act.name == verb)
            {
                lacking.push(verb.to_owned());
            }
        }
        if device.status_words().is_some() && profile.status == Status::None {
            lacking.push("status".to_owned());
        }
        for name in lacking {
            profile.device.leave_out(&name);
        }
        profile
    }
}

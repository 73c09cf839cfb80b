//! Which devices a Home Assistant makes, from its entities, its registries and the home file's entries.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use harmony_home::{Device, Entities, Layout, as_label, quoted};

use super::{
    Plan,
    entity::{Traits, TraitsById, domain_of},
    guards,
    profile::{DOMAINS, Field, Profile},
    survey::{Registered, Survey},
};

/// Readings that belong to an appliance as a whole.
const OF_APPLIANCE: [&str; 4] = ["battery", "battery_low", "power", "energy"];
/// Integrations whose entities show what they were told, whatever the switch that they work does.
const STAND_INS: [&str; 2] = ["generic_hygrostat", "generic_thermostat"];
const MOST_ALIASES: usize = 32;
const MOST_FORMER_IDS: usize = 4;

/// Every entity id that a registry entry has had while we watched, oldest first.
pub(super) type History = HashMap<String, Vec<String>>;

#[derive(Default)]
pub(super) struct Lineup {
    pub descriptions: Vec<Description>,
    pub layout: Layout,
    pub history: History,
    /// What the owner should look into.
    pub notices: BTreeSet<String>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Description {
    pub device: Arc<Device>,
    /// The device's id too, unless an entry holds on to an entity that was renamed.
    pub entity_id: String,
    pub profile: Profile,
    /// Other entities, each with the reading that it gives this device.
    pub meters: Vec<(String, Arc<Field>)>,
    /// A group's, with those of the groups within it.
    pub members: Vec<Member>,
    /// Its state is not its device's word, though it does not say so.
    pub is_second_hand: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct Member {
    pub entity_id: String,
    /// The names of those that it has.
    pub fields: Vec<String>,
}

struct Candidate<'a> {
    entity_id: &'a str,
    traits: &'a Traits,
    written: Option<&'a Device>,
    profile: Profile,
    is_wanted: bool,
    meters: Vec<(String, Arc<Field>)>,
}

impl Lineup {
    pub fn draw(plan: &Plan, survey: &Survey, entities: &TraitsById, mut history: History) -> Self {
        let mut lineup = Self::default();
        let mut candidates = Vec::new();
        for (entity_id, traits) in entities {
            let mut ids = survey.entry(entity_id).and_then(|it| history.remove(&it.id)).unwrap_or_default();
            ids.retain(|id| !entities.contains_key(id));
            let written =
                [entity_id].into_iter().chain(&ids).find_map(|id| plan.entries.get(id)).map(Arc::as_ref);
            if ids.len() > MOST_FORMER_IDS {
                ids.remove(1);
            }
            ids.push(entity_id.clone());
            lineup.history.extend(survey.entry(entity_id).map(|it| (it.id.clone(), ids)));
            let Some(profile) = Profile::of(entity_id, traits, survey.degrees, written.map(|it| it.kind))
            else {
                continue;
            };
            let is_wanted =
                written.is_some() || plan.entities == Entities::All || survey.is_exposed(entity_id, traits);
            candidates.push(Candidate { entity_id, traits, written, profile, is_wanted, meters: Vec::new() });
        }
        // An entity is gone for a moment while it is renamed.
        lineup.history.extend(
            history.into_iter().filter(|(_, ids)| ids.iter().any(|id| plan.entries.contains_key(id))),
        );
        attach_meters(&mut candidates, survey);
        let guarded = lineup.find_guarded(plan, survey, entities, &candidates);
        for candidate in candidates.into_iter().filter(|it| it.is_wanted) {
            let is_guarded = guarded.contains(candidate.entity_id);
            lineup.describe(candidate, survey, entities, is_guarded);
        }
        let rooms: HashSet<&str> =
            lineup.descriptions.iter().filter_map(|it| it.device.room.as_deref()).collect();
        lineup.layout = survey.layout(&rooms);
        lineup
    }

    fn find_guarded<'a>(
        &mut self,
        plan: &Plan,
        survey: &'a Survey,
        entities: &'a TraitsById,
        candidates: &[Candidate<'a>],
    ) -> HashSet<&'a str> {
        let asks = |written: &Device| written.approval.unwrap_or(written.kind.is_guarded());
        let claimed: HashSet<&str> =
            candidates.iter().filter_map(|it| Some(it.written?.id.as_str())).collect();
        let mut suspect_domains = HashSet::new();
        for orphan in plan.entries.values().filter(|written| !claimed.contains(written.id.as_str())) {
            let mut notice =
                format!("check the entry {}: Home Assistant has no such entity that fits a kind", orphan.id);
            // It may have been renamed while we were not looking, and must not lose its guard by that.
            let domain = domain_of(&orphan.id);
            if asks(orphan) && !matches!(domain, "lock" | "siren" | "valve") {
                suspect_domains.insert(domain);
                notice += &format!("; until then every {domain} without an entry needs approval");
            }
            self.notices.insert(notice);
        }
        let is_guarded = |it: &&Candidate| {
            let is_of_guarded_kind = it.profile.device.kind.is_guarded();
            match it.written {
                Some(written) => written.approval.unwrap_or(written.kind.is_guarded() || is_of_guarded_kind),
                None => is_of_guarded_kind || suspect_domains.contains(domain_of(it.entity_id)),
            }
        };
        let guarded = candidates.iter().filter(is_guarded).map(|it| it.entity_id).collect();
        let lifted = candidates.iter().filter(|it| it.written.is_some_and(|it| it.approval == Some(false)));
        let lifted: HashSet<&str> = lifted.map(|it| it.entity_id).collect();
        guards::spread(guarded, &lifted, entities, survey)
    }

    fn describe(&mut self, candidate: Candidate, survey: &Survey, entities: &TraitsById, is_guarded: bool) {
        let Candidate { entity_id, traits, written, mut profile, mut meters, .. } = candidate;
        let entry = survey.entry(entity_id);
        let members = members_of(entity_id, entities, survey);
        let mut device = profile.device.clone();
        device.is_behind_gateway = true;
        let spelt_out = || as_label(&entity_id.split_once('.')?.1.replace('_', " "));
        device.name = traits.text("friendly_name").and_then(as_label).or_else(spelt_out);
        device.room = survey.room_of(entity_id);
        device.aliases =
            entry.iter().flat_map(|it| it.aliases.iter().flatten()).filter_map(|it| as_label(it)).collect();
        device.former_ids = entry.and_then(|it| self.history.get(&it.id)).cloned().unwrap_or_default();
        device.with.extend(meters.iter().map(|(_, field)| field.name.clone()));
        if is_guarded && !device.kind.is_guarded() {
            device.approval = Some(true);
        }
        // A room's command reaches a group's members by themselves.
        let is_by_name_only =
            !members.is_empty() || device.kind.name() == "custom" || entry.is_some_and(is_out_of_the_way);
        if is_by_name_only || (is_guarded && written.is_none_or(|it| it.approval.is_none())) {
            device.in_groups = Some(false);
        }
        if let Some(written) = written {
            self.lay_over(&mut device, written);
            let is_kept =
                |field: &Field| !written.without.iter().chain(&written.lacks).any(|it| *it == field.name);
            profile.fields.retain(|field| is_kept(field));
            meters.retain(|(_, field)| is_kept(field));
        }
        device.former_ids.retain(|id| *id != device.id);
        if let Some(former) = device.former_ids.last().filter(|_| written.is_none()) {
            let advice =
                "scenes, tokens and names that were saved for the old id stop working at the next start";
            self.notices.insert(format!("{former} is now {entity_id}; {advice}"));
        }
        device.aliases.truncate(MOST_ALIASES);
        if let Err((place, cause)) = device.validate() {
            self.notices.insert(format!("{} is not imported: its {place}: {cause}", quoted(entity_id)));
            return;
        }
        let relay = survey.relay_behind(entity_id).and_then(|id| entities.get(id));
        let is_second_hand = relay.is_some_and(|traits| traits.is_assumed())
            || entry.is_some_and(|it| STAND_INS.contains(&it.platform.as_str()));
        let (device, entity_id) = (Arc::new(device), entity_id.to_owned());
        self.descriptions.push(Description { device, entity_id, profile, meters, members, is_second_hand });
    }

    fn lay_over(&mut self, device: &mut Device, written: &Device) {
        let mut notice =
            |text: String| self.notices.insert(format!("check the entry {}: {text}", written.id));
        if device.id != written.id {
            notice(format!("its entity is now {}; write that as its id before the next start", device.id));
            device.id = written.id.clone();
        }
        if device.kind != written.kind {
            notice(format!("the entity's kind is {}", device.kind.name()));
        }
        device.name = written.name.clone().or(device.name.take());
        device.room = written.room.clone().or(device.room.take());
        device.aliases.retain(|alias| !written.aliases.contains(alias));
        device.aliases.splice(..0, written.aliases.iter().cloned());
        device.approval = written.approval.or(device.approval);
        device.in_groups = written.in_groups.or(device.in_groups);
        let mut narrowed = device.clone();
        let ranges = written.ranges.iter().filter(|(name, _)| device.range(name).is_some());
        narrowed.ranges.extend(ranges.map(|(name, range)| (name.clone(), *range)));
        for name in written.without.iter().chain(&written.lacks) {
            narrowed.with.retain(|taken| taken != name);
            narrowed.properties.remove(name);
            narrowed.leave_out(name);
        }
        match narrowed.validate() {
            Ok(()) => *device = narrowed,
            Err((place, cause)) => drop(notice(format!("{place}: {cause}"))),
        }
    }
}

/// Whether it is configuration, hidden, or a template switch, which may run anything.
fn is_out_of_the_way(entry: &Registered) -> bool {
    let is_template_switch = entry.platform == "template" && domain_of(&entry.entity_id) == "switch";
    entry.entity_category.is_some() || entry.hidden_by.is_some() || is_template_switch
}

/// Gives an appliance's battery and power to the entity that stands for it, where there is no doubt which does.
fn attach_meters(candidates: &mut [Candidate], survey: &Survey) {
    let mut by_appliance: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, candidate) in candidates.iter().enumerate() {
        if let Some(appliance) = survey.appliance_of(candidate.entity_id) {
            by_appliance.entry(appliance).or_default().push(index);
        }
    }
    let meter_of = |it: &Candidate| {
        let field = it.profile.fields.first().filter(|_| it.profile.device.has_only_readings())?;
        OF_APPLIANCE.contains(&field.name.as_str()).then(|| field.clone())
    };
    let rank = |it: &Candidate| DOMAINS.iter().position(|domain| *domain == domain_of(it.entity_id));
    for indices in by_appliance.into_values().filter(|indices| indices.len() > 1) {
        let mut mains = indices.clone();
        mains.retain(|index| {
            let it = &candidates[*index];
            it.is_wanted
                && meter_of(it).is_none()
                && survey.entry(it.entity_id).is_some_and(|it| it.entity_category.is_none())
        });
        let Some(best) = mains.iter().map(|index| rank(&candidates[*index])).min() else { continue };
        mains.retain(|index| rank(&candidates[*index]) == best);
        let meters: Vec<(usize, Arc<Field>)> =
            indices.iter().filter_map(|index| Some((*index, meter_of(&candidates[*index])?))).collect();
        for (index, field) in &meters {
            let is_only_one = meters.iter().filter(|(_, other)| other.name == field.name).count() == 1;
            // One battery feeds them all, but the power of two sockets is that of neither.
            let fits = mains.len() == 1 || field.name.starts_with("battery");
            if is_only_one && fits && candidates[mains[0]].profile.field(&field.name).is_none() {
                let meter = (candidates[*index].entity_id.to_owned(), field.clone());
                candidates[mains[0]].meters.push(meter);
                candidates[*index].is_wanted = candidates[*index].written.is_some();
            }
        }
    }
}

fn members_of(group: &str, entities: &TraitsById, survey: &Survey) -> Vec<Member> {
    let mut seen = BTreeSet::from([group]);
    let mut unopened = vec![group];
    while let Some(id) = unopened.pop() {
        let members = entities.get(id).map(|traits| traits.members()).unwrap_or_default();
        unopened
            .extend(members.into_iter().filter(|it| domain_of(it) == domain_of(group) && seen.insert(it)));
    }
    let member = |id: &str| {
        let profile = entities.get(id).and_then(|traits| Profile::of(id, traits, survey.degrees, None));
        let fields = profile.iter().flat_map(|it| &it.fields).map(|field| field.name.clone()).collect();
        Member { entity_id: id.to_owned(), fields }
    };
    seen.into_iter().filter(|id| *id != group).map(member).collect()
}

//! The entities through which a lock, a door or a valve could be opened without a person's yes.

use std::collections::HashSet;

use super::{
    entity::{TraitsById, domain_of},
    script::Script,
    survey::Survey,
};

/// All that is in these is guarded, imported or not.
const GUARDED_DOMAINS: &[&str] = &["alarm_control_panel", "lock", "siren", "valve"];
/// What an appliance has beside its lock or door, and may work it with.
const SIDE_DOORS: &[&str] = &["button", "number", "select", "switch"];
/// Their services take entities of any domain.
const GENERAL_DOMAINS: &[&str] = &["homeassistant", "scene"];

/// `guarded`, with every group, scene, script and side door that leads to one of them.
/// `lifted` are those whose entries say that they need no approval.
pub(super) fn spread<'a>(
    mut guarded: HashSet<&'a str>,
    lifted: &HashSet<&str>,
    entities: &'a TraitsById,
    survey: &'a Survey,
) -> HashSet<&'a str> {
    // A camera's siren is no reason to guard its every switch.
    let ways_in = guarded.iter().filter(|id| matches!(domain_of(id), "cover" | "lock" | "valve"));
    let appliances: HashSet<&str> = ways_in.filter_map(|id| survey.appliance_of(id)).collect();
    let relays: Vec<&str> = guarded.iter().filter_map(|id| survey.relay_behind(id)).collect();
    guarded.extend(relays.into_iter().filter(|id| !lifted.contains(id)));
    let mut undecided = Vec::new();
    for (id, traits) in entities.iter().filter(|(id, _)| !lifted.contains(id.as_str())) {
        let is_beside = survey.appliance_of(id).is_some_and(|appliance| appliances.contains(appliance));
        let script = survey.scripts.get(id);
        let is_unread_script = domain_of(id) == "script" && script.is_none();
        let members: Vec<&str> = traits.members().into_iter().chain(survey.relay_behind(id)).collect();
        if is_unread_script || (is_beside && SIDE_DOORS.contains(&domain_of(id))) {
            guarded.insert(id);
        } else if script.is_some() || !members.is_empty() {
            undecided.push((id.as_str(), members, script));
        }
    }
    loop {
        let targets = Targets::of(&guarded, entities, survey);
        let leads_there = |members: &[&str], script: Option<&Script>| {
            members.iter().any(|member| targets.has(member))
                || script.is_some_and(|it| targets.is_reached_by(it))
        };
        let found: Vec<&str> = undecided
            .extract_if(.., |(_, members, script)| leads_there(members, *script))
            .map(|(id, ..)| id)
            .collect();
        if found.is_empty() {
            return guarded;
        }
        guarded.extend(found);
    }
}

/// Every way to name what is guarded.
struct Targets<'a> {
    /// Entity ids, ids in the registry, and the ids of their appliances.
    names: HashSet<&'a str>,
    /// The services of scripts, without their domain.
    scripts: HashSet<&'a str>,
    domains: HashSet<&'a str>,
    entities: &'a TraitsById,
}

impl<'a> Targets<'a> {
    fn of(guarded: &HashSet<&'a str>, entities: &'a TraitsById, survey: &'a Survey) -> Self {
        let mut names = guarded.clone();
        for entry in guarded.iter().filter_map(|id| survey.entry(id)) {
            names.insert(&entry.id);
            names.extend(entry.device_id.as_deref());
        }
        let scripts = guarded.iter().filter(|id| domain_of(id) == "script");
        let scripts = scripts.filter_map(|id| survey.entry(id)?.unique_id.as_str()).collect();
        Self { names, scripts, domains: guarded.iter().map(|id| domain_of(id)).collect(), entities }
    }

    /// A word of a guarded domain that is no entity of ours is a service, or an alarm panel.
    fn has(&self, word: &str) -> bool {
        self.names.contains(word)
            || word.strip_prefix("script.").is_some_and(|service| self.scripts.contains(service))
            || (GUARDED_DOMAINS.contains(&domain_of(word)) && !self.entities.contains_key(word))
    }

    fn is_reached_by(&self, script: &Script) -> bool {
        let is_any_guarded = !self.domains.is_empty();
        let may_catch_one = |word: &str| {
            let domain = domain_of(word);
            let is_service = !self.entities.contains_key(word);
            is_service
                && (self.domains.contains(domain) || (is_any_guarded && GENERAL_DOMAINS.contains(&domain)))
        };
        (script.may_call_anything && is_any_guarded)
            || script
                .words
                .iter()
                .any(|word| self.has(word) || (script.has_loose_targets && may_catch_one(word)))
    }
}

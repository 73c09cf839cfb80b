//! The entities through which a lock, a door or a valve could be opened without a person's yes.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    entity::{Traits, domain_of},
    survey::Survey,
};

/// All that is in these is guarded, imported or not.
const GUARDED_DOMAINS: &[&str] = &["alarm_control_panel", "lock", "siren", "valve"];
/// What an appliance has beside its lock or door, and may work it with.
const SIDE_DOORS: &[&str] = &["button", "number", "select", "switch"];
/// A script with one of these words picks its targets as it runs.
const LOOSE_TARGETS: &[&str] = &["all", "area_id", "floor_id", "label_id"];

/// `guarded`, with every group, scene, script and side door that leads to one of them.
pub(super) fn spread<'a, T: AsRef<Traits>>(
    mut guarded: HashSet<&'a str>,
    entities: &'a BTreeMap<String, T>,
    survey: &'a Survey,
    is_lifted: impl Fn(&str) -> bool,
) -> HashSet<&'a str> {
    // A camera's siren is no reason to guard its every switch.
    let ways_in = guarded.iter().filter(|id| matches!(domain_of(id), "cover" | "lock" | "valve"));
    let appliances: HashSet<&str> = ways_in.filter_map(|id| survey.appliance_of(id)).collect();
    let mut leads: HashMap<&str, Vec<&str>> = HashMap::new();
    for (id, traits) in entities.iter().filter(|(id, _)| !is_lifted(id)) {
        let is_beside = survey.appliance_of(id).is_some_and(|appliance| appliances.contains(appliance));
        let is_unread_script = domain_of(id) == "script" && !survey.scripts.contains_key(id);
        if is_unread_script || (is_beside && SIDE_DOORS.contains(&domain_of(id))) {
            guarded.insert(id);
        }
        let mut reached = traits.as_ref().members();
        reached.extend(survey.scripts.get(id).into_iter().flat_map(|definition| words_in(definition)));
        if !reached.is_empty() {
            leads.insert(id, reached);
        }
    }
    loop {
        // A script may name an entity by its id in the registry, or by its appliance's.
        let entries = guarded.iter().filter_map(|id| survey.entry(id));
        let other_names: HashSet<&str> = entries
            .flat_map(|it| [Some(&it.id), it.device_id.as_ref()])
            .flatten()
            .map(String::as_str)
            .collect();
        let domains: HashSet<&str> = guarded.iter().map(|id| domain_of(id)).collect();
        let opens = |id: &str, reached: &[&str]| {
            let is_loose = survey.scripts.get(id).is_some_and(|it| it.contains("{{") || it.contains("{%"))
                || reached.iter().any(|word| LOOSE_TARGETS.contains(word));
            reached.iter().any(|word| {
                let domain = domain_of(word);
                let may_catch = is_loose
                    && (domains.contains(domain) || (domain == "homeassistant" && !domains.is_empty()));
                let is_unlisted = GUARDED_DOMAINS.contains(&domain) && !entities.contains_key(*word);
                guarded.contains(word) || other_names.contains(word) || is_unlisted || may_catch
            })
        };
        let found: Vec<&str> = leads
            .iter()
            .filter(|(id, reached)| !guarded.contains(*id) && opens(id, reached))
            .map(|(id, _)| *id)
            .collect();
        if found.is_empty() {
            return guarded;
        }
        guarded.extend(found);
    }
}

fn words_in(definition: &str) -> impl Iterator<Item = &str> {
    definition
        .split(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '.'))
        .filter(|word| !word.is_empty())
}

//! The devices behind one broker, found by topic or by question, and woken on time.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use harmony_home::{Command, quoted};
use harmony_link::{
    JobEnd, Link, Millis,
    drivers::{Driver, Task},
};

use super::{
    description::{Description, Members},
    errand::Errand,
    members::{absolute_intent, command_for},
    survey::Survey,
    unit::Unit,
};

#[derive(Default)]
pub(super) struct Units {
    by_id: BTreeMap<String, Unit>,
    ids_by_topic: HashMap<String, Vec<String>>,
    ids_by_asker: HashMap<String, String>,
    groups_by_member: HashMap<String, Vec<String>>,
    alarms: BTreeSet<(Millis, String)>,
    alarms_by_id: HashMap<String, Millis>,
    survey: Survey,
}

impl Units {
    pub fn ids(&self) -> Vec<String> {
        self.by_id.keys().cloned().collect()
    }

    pub fn topics(&self) -> impl Iterator<Item = &String> {
        self.ids_by_topic.keys()
    }

    pub fn ids_on(&self, topic: &str) -> Option<Vec<String>> {
        self.ids_by_topic.get(topic).cloned()
    }

    pub fn id_of_asker(&self, asker: &str) -> Option<String> {
        self.ids_by_asker.get(asker).cloned()
    }

    /// Lets `tell` give a unit its news, and then lets the unit act on it.
    pub fn update(&mut self, now: Millis, id: &str, tell: impl FnOnce(&mut Unit)) {
        if let Some(at) = self.alarms_by_id.remove(id) {
            self.alarms.remove(&(at, id.to_owned()));
        }
        let Some(unit) = self.by_id.get_mut(id) else { return };
        tell(unit);
        if let Some(at) = unit.advance(now) {
            self.alarms.insert((at, id.to_owned()));
            self.alarms_by_id.insert(id.to_owned(), at);
        }
        if let Some(round) = unit.next_round() {
            self.survey.add(round, id);
        }
        if !unit.owes_readings() {
            self.survey.on_heard(id);
        }
        for member in unit.take_members_to_read() {
            self.update(now, &member, Unit::plan_survey);
        }
        for group in self.groups_by_member.get(id).cloned().unwrap_or_default() {
            let words: Vec<_> = self.members_of(&group).into_iter().map(Unit::last_word).collect();
            if let Some(group) = self.by_id.get_mut(&group) {
                group.follow_members(now, &words);
            }
        }
    }

    fn member_ids(&self, group: &str) -> &[String] {
        match self.by_id.get(group).map(|unit| &unit.description.members) {
            Some(Members::Known(ids)) => ids,
            _ => &[],
        }
    }

    fn members_of(&self, group: &str) -> Vec<&Unit> {
        self.member_ids(group).iter().filter_map(|id| self.by_id.get(id)).collect()
    }

    pub fn start(&mut self, now: Millis, task: Task) {
        let id = task.job.device.id.clone();
        self.survey.on_command(now);
        if self.by_id.get(&id).is_some_and(Unit::is_run_by_members) {
            return self.share_out(now, &id, task);
        }
        self.update(now, &id, |unit| unit.take(now, Errand::own(task)));
    }

    fn share_out(&mut self, now: Millis, group: &str, task: Task) {
        let (known, _) = self.by_id[group].last_word();
        let intent = match absolute_intent(&task.job.device, &task.job.command, &known) {
            Ok(intent) => intent,
            Err(cause) => return task.end(JobEnd::Failed(cause.to_string())),
        };
        let ids = self.member_ids(group).to_vec();
        let mut commands = Vec::new();
        let mut are_able = Vec::new();
        for id in &ids {
            let member = self.by_id.get(id).map(|unit| &unit.description);
            let command = member.and_then(|member| command_for(&member.device, &intent));
            are_able.push(command.is_some());
            commands.push((id.clone(), command.unwrap_or_else(|| Command::new("get_status"))));
        }
        for ((id, errand), is_able) in ids.iter().zip(Errand::shared(task, commands)).zip(are_able) {
            if is_able {
                self.survey.on_command(now);
                self.update(now, id, |unit| unit.take(now, errand));
            } else {
                errand.end(JobEnd::Failed("it cannot do that".to_owned()));
            }
        }
    }

    pub fn next_alarm(&self) -> Option<Millis> {
        self.alarms.first().map(|(at, _)| *at).into_iter().chain(self.survey.next_moment()).min()
    }

    pub fn wake_due(&mut self, now: Millis) {
        while let Some((_, id)) = self.alarms.first().filter(|(at, _)| *at <= now).cloned() {
            self.update(now, &id, |_| {});
        }
        while let Some((round, id)) = self.survey.take_due(now) {
            let reads = self.by_id.get_mut(&id).map_or(0, |unit| unit.survey(round));
            self.survey.on_asked(now, round, &id, reads);
            self.update(now, &id, |_| {});
        }
    }

    /// True if it had that device. Its topics and groups pass it over until the next [`Self::replace`].
    pub fn remove(&mut self, id: &str) -> bool {
        self.by_id.remove(id).is_some()
    }

    /// The devices whose commands would not outlast [`Self::replace`], with the groups that have them as members.
    pub fn disturbed_by(&self, lineup: &[Description]) -> Vec<String> {
        let lineup: HashMap<&str, &Description> =
            lineup.iter().map(|it| (it.device.id.as_str(), it)).collect();
        let mut disturbed = Vec::new();
        for (id, unit) in &self.by_id {
            if lineup.get(id.as_str()).is_none_or(|description| !unit.fits(description)) {
                disturbed.push(id.clone());
                disturbed.extend(self.groups_by_member.get(id).into_iter().flatten().cloned());
            }
        }
        disturbed
    }

    /// Hosts just these devices. One that is described as before goes on undisturbed.
    pub fn replace(&mut self, now: Millis, lineup: Vec<Description>, link: &Link, driver: &Arc<dyn Driver>) {
        let mut former = std::mem::take(&mut self.by_id);
        let mut former_ids = HashMap::new();
        for (id, unit) in &former {
            if let Some(address) = &unit.description.node.ieee_address {
                former_ids.insert((address.clone(), unit.description.suffix.clone()), id.clone());
            }
        }
        for description in lineup {
            let id = description.device.id.clone();
            let is_ours = former.contains_key(&id) && !self.by_id.contains_key(&id);
            if description.is_imported && !is_ours && link.hosts(&id) {
                tracing::warn!(
                    "zigbee2mqtt's {} is not imported: this board has another device of that id",
                    quoted(&id)
                );
                continue;
            }
            if former.get(&id).is_some_and(|unit| unit.fits(&description))
                && let Some(mut unit) = former.remove(&id)
            {
                unit.redescribe(now, description);
                self.by_id.insert(id, unit);
                continue;
            }
            if !description.is_hidden()
                && let Err(cause) = link.host(description.device.clone(), None, driver.clone())
            {
                tracing::warn!("zigbee2mqtt's {} cannot be hosted: {cause}", quoted(&id));
                continue;
            }
            let identity =
                description.node.ieee_address.clone().map(|address| (address, description.suffix.clone()));
            let mut unit = Unit::new(link.clone(), description);
            if let Some(same) = identity.and_then(|identity| former.get(former_ids.get(&identity)?)) {
                unit.inherit(now, same);
            }
            self.by_id.insert(id, unit);
        }
        for id in former.keys().filter(|id| !self.by_id.contains_key(*id)) {
            let _ = link.unhost(id);
        }
        self.ids_by_topic.clear();
        self.ids_by_asker.clear();
        self.groups_by_member.clear();
        for (id, unit) in &self.by_id {
            self.ids_by_topic.entry(unit.description.topic.clone()).or_default().push(id.clone());
            self.ids_by_asker.insert(unit.asker.clone(), id.clone());
            if let Members::Known(members) = &unit.description.members {
                for member in members {
                    self.groups_by_member.entry(member.clone()).or_default().push(id.clone());
                }
            }
        }
    }
}

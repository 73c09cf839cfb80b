//! All that is known of one Home Assistant, and the devices that are hosted for it. It outlasts a connection.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use harmony_home::{Layout, quoted};
use harmony_link::{
    JobEnd, Link,
    drivers::{Driver, Task},
};
use tokio::sync::mpsc;

use super::{
    Plan,
    connection::Outbox,
    entity::{Entity, Traits, TraitsById, domain_of},
    known::Known,
    lineup::{Description, History, Lineup},
    messages::{Answer, StateChange},
    profile::DOMAINS,
    unit::{MISSING, Unit},
};
use crate::Absent;

/// How much has to be looked at again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stale {
    Lineup,
    Survey,
}

pub(super) struct Installation {
    link: Link,
    driver: Arc<dyn Driver>,
    pub plan: Arc<Plan>,
    pub traits: TraitsById,
    pub history: History,
    known: Known,
    units: HashMap<String, Unit>,
    /// For each entity, the devices that show something of it.
    readers: HashMap<String, Vec<String>>,
    /// The devices that have a command in hand.
    busy: HashSet<String>,
    /// The device for which each open request was sent.
    senders: HashMap<u64, String>,
    /// False until the first lineup of this connection.
    is_ready: bool,
    was_ever_ready: bool,
    /// Why its devices are offline, while it is not ready.
    lost_because: String,
    notices: BTreeSet<String>,
    /// The ids that an edit of the home file has given to other drivers, and that the plan still has.
    released: HashSet<String>,
    /// Held for an edit of the home file, until that has taken effect or cannot.
    replanning: Option<mpsc::Sender<()>>,
}

impl Installation {
    pub fn new(link: Link, plan: Plan, driver: Arc<dyn Driver>) -> Self {
        Self {
            link,
            driver,
            plan: Arc::new(plan),
            traits: TraitsById::new(),
            history: History::new(),
            known: Known::default(),
            units: HashMap::new(),
            readers: HashMap::new(),
            busy: HashSet::new(),
            senders: HashMap::new(),
            is_ready: false,
            was_ever_ready: false,
            lost_because: String::new(),
            notices: BTreeSet::new(),
            released: HashSet::new(),
            replanning: None,
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.busy.is_empty()
    }

    pub fn device_ids(&self) -> Vec<String> {
        self.units.keys().chain(self.plan.entries.keys()).cloned().collect()
    }

    /// Unhosts those of these devices that it has. [`Self::replan`] must follow.
    pub fn release<'a>(&mut self, device_ids: impl Iterator<Item = &'a str>) {
        for id in device_ids {
            if self.units.remove(id).is_some() || self.plan.entries.contains_key(id) {
                let _ = self.link.unhost(id);
                self.released.insert(id.to_owned());
            }
        }
    }

    /// Takes back all that it has told the link.
    pub fn withdraw(&mut self) {
        self.release(self.device_ids().iter().map(String::as_str));
        let _ = self.link.set_layout(Layout::default());
        self.link.set_trouble(None);
    }

    /// The devices that have an entity follow with the next lineup.
    pub fn replan(&mut self, plan: Plan, attempt: &mpsc::Sender<()>) {
        let released = std::mem::take(&mut self.released);
        if *self.plan == plan {
            return;
        }
        let former = std::mem::replace(&mut self.plan, Arc::new(plan));
        let cause = if self.is_ready { MISSING } else { &self.lost_because };
        for id in former.entries.keys().chain(self.plan.entries.keys()) {
            if !self.units.contains_key(id) && !released.contains(id) {
                self.unhost(id);
                let _ = self.link.report_unreachable(id, cause);
            }
        }
        self.replanning = self.is_ready.then(|| attempt.clone());
    }

    /// Replaces every state, at the start of a connection.
    pub fn take_states(&mut self, entities: Vec<Entity>) {
        for entity in &entities {
            self.learn_traits(entity);
        }
        self.known.take_states(self.link.now(), entities);
        self.traits.retain(|id, _| self.known.states.contains_key(id));
    }

    fn learn_traits(&mut self, entity: &Entity) -> Option<Stale> {
        let known = self.traits.get(&entity.entity_id);
        let (traits, stale) = match known {
            Some(known) => (known.revised_by(entity)?, Stale::Lineup),
            None => (Traits::default().revised_by(entity).unwrap_or_default(), Stale::Survey),
        };
        self.traits.insert(entity.entity_id.clone(), Arc::new(traits));
        Some(stale)
    }

    pub fn take_change(&mut self, change: StateChange) -> Option<Stale> {
        let StateChange { entity_id, new_state } = change;
        if !DOMAINS.contains(&domain_of(&entity_id)) {
            return None;
        }
        let new = new_state.and_then(|state| serde_json::from_str::<Entity>(state.get()).ok()).map(Arc::new);
        let (old, stale) = match &new {
            Some(new) => (self.known.states.insert(entity_id.clone(), new.clone()), self.learn_traits(new)),
            None => {
                (self.known.states.remove(&entity_id), self.traits.remove(&entity_id).map(|_| Stale::Survey))
            }
        };
        let now = self.link.now();
        let change = old.as_ref().zip(new.as_ref());
        let is_explained = change.is_some_and(|(old, new)| self.known.doubts.explain(now, old, new));
        let readers = self.readers.get(&entity_id).filter(|_| self.is_ready);
        for id in readers.into_iter().flatten() {
            let Some(unit) = self.units.get_mut(id) else { continue };
            unit.show(&self.link, &self.known.states, true);
            if let Some((old, new)) = change.filter(|_| unit.description.entity_id == entity_id) {
                unit.take_change(now, old, new, is_explained);
            }
        }
        // That is how an edit shows, and the script may now open a door.
        let is_reloaded = domain_of(&entity_id) == "script" && old.is_some_and(|old| !old.is_available());
        if is_reloaded { Some(Stale::Survey) } else { stale }
    }

    pub fn take_lineup(&mut self, lineup: Lineup) {
        let Lineup { descriptions, layout, history, mut notices } = lineup;
        self.history = history;
        // A lineup is drawn every few minutes, which bounds what calls that are never answered leave behind.
        self.known.doubts.forget_the_old(self.link.now());
        self.senders.retain(|id, sender| self.units.get(sender).is_some_and(|unit| unit.awaits(*id)));
        let mut former = std::mem::take(&mut self.units);
        self.readers.clear();
        for description in descriptions {
            let id = description.device.id.clone();
            match self.host(description, former.remove(&id)) {
                Ok(unit) => drop(self.units.insert(id, unit)),
                Err(cause) => drop(notices.insert(format!("{} is not imported: {cause}", quoted(&id)))),
            }
        }
        for (id, mut unit) in former {
            unit.lose(&self.link, &mut self.known, MISSING);
            self.unhost(&id);
        }
        for id in self.plan.entries.keys().filter(|id| !self.units.contains_key(*id)) {
            let _ = self.link.report_unreachable(id, MISSING);
        }
        if let Err(cause) = self.link.set_layout(layout) {
            notices.insert(format!("the aliases of its areas and its floors are not imported: {cause}"));
        }
        if self.units.is_empty() {
            notices.insert(
                "it has nothing to import; expose entities to Assist, or set entities to \"all\"".to_owned(),
            );
        }
        for notice in notices.difference(&self.notices) {
            tracing::warn!("Home Assistant: {notice}");
        }
        self.notices = notices;
        self.replanning = None;
        self.link.set_trouble(None);
        if !self.is_ready && self.was_ever_ready {
            self.link.report_gap();
        }
        (self.is_ready, self.was_ever_ready) = (true, true);
    }

    fn host(&mut self, description: Description, former: Option<Unit>) -> Result<Unit, String> {
        let device = description.device.clone();
        if former.is_none() && !self.plan.entries.contains_key(&device.id) && self.link.hosts(&device.id) {
            return Err("another device of the board has its id".to_owned());
        }
        let is_same = former.as_ref().is_some_and(|unit| unit.description.device == device);
        if !is_same && let Err(cause) = self.link.host(device.clone(), None, self.driver.clone()) {
            self.unhost(&device.id);
            return Err(cause.to_string());
        }
        let meters = description.meters.iter().map(|(entity_id, _)| entity_id);
        for entity_id in meters.chain([&description.entity_id]) {
            self.readers.entry(entity_id.clone()).or_default().push(device.id.clone());
        }
        let mut unit = match former {
            Some(mut unit) => {
                unit.description = description;
                unit
            }
            None => Unit::new(description),
        };
        if !is_same {
            unit.forget_state();
        }
        unit.show(&self.link, &self.known.states, false);
        Ok(unit)
    }

    /// An entry stays, as the home file has it.
    fn unhost(&self, id: &str) {
        let _ = match self.plan.entries.get(id) {
            Some(written) => self.link.host(written.clone(), None, Arc::new(Absent)),
            None => self.link.unhost(id),
        };
    }

    pub fn lose(&mut self, cause: &str) {
        for unit in self.units.values_mut() {
            unit.lose(&self.link, &mut self.known, cause);
        }
        for id in self.plan.entries.keys().filter(|id| !self.units.contains_key(*id)) {
            let _ = self.link.report_unreachable(id, cause);
        }
        self.known.doubts.take_lost_connection(self.link.now());
        self.link.set_trouble(Some(cause));
        self.is_ready = false;
        cause.clone_into(&mut self.lost_because);
        self.replanning = None;
        self.busy.clear();
        self.senders.clear();
    }

    pub fn start(&mut self, task: Task, outbox: &mut Outbox) {
        let id = task.job.device.id.clone();
        let Some(unit) = self.units.get_mut(&id).filter(|_| self.is_ready) else {
            return task.end(JobEnd::Unreachable(MISSING.to_owned()));
        };
        self.senders.extend(
            unit.start(self.link.now(), &mut self.known, task, outbox).map(|sent| (sent, id.clone())),
        );
        self.busy.insert(id);
    }

    pub fn take_answer(&mut self, id: u64, answer: Answer) {
        let now = self.link.now();
        let sender = self.senders.remove(&id).and_then(|sender| self.units.get_mut(&sender));
        match sender.filter(|unit| unit.awaits(id)) {
            Some(unit) => unit.take_answer(now, &mut self.known, answer),
            None => self.known.doubts.take_answer(now, id, answer.is_err_and(|refusal| refusal.came_first())),
        }
    }

    /// Lets every command in hand send its next call, or end.
    pub fn advance(&mut self, outbox: &mut Outbox) {
        let now = self.link.now();
        self.busy.retain(|id| {
            let Some(unit) = self.units.get_mut(id) else { return false };
            self.senders.extend(unit.advance(now, &mut self.known, outbox).map(|sent| (sent, id.clone())));
            unit.is_busy()
        });
    }
}

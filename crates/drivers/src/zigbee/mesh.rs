//! The devices behind one broker: which there are, which can be reached, and whose message is whose.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Weak},
};

use harmony_home::{Device, State, quoted};
use parking_lot::Mutex;
use rumqttc::AsyncClient;
use serde_json::Value;

use super::{
    exposes::{self, Found},
    unit::{Outbox, Unit},
};
use harmony_link::{
    JobEnd, Link,
    drivers::{Driver, Task},
};

const MAX_IMPORTED: usize = 10_000;

/// What the home file asks of one broker.
pub(super) struct Plan {
    /// The base topic whose every device is wanted.
    pub import: Option<String>,
    /// Devices that the file lists, each with its topic.
    pub declared: Vec<(String, Arc<Device>)>,
}

pub(super) type Shared = Mutex<Mesh>;

pub(super) struct Mesh {
    link: Link,
    plan: Plan,
    itself: Weak<Shared>,
    /// The last device list of each base topic.
    lists: BTreeMap<String, Vec<Found>>,
    units: BTreeMap<String, Unit>,
    ids_by_topic: HashMap<String, Vec<String>>,
    /// The topics of devices, and the base topics of bridges, that have been called offline.
    offline: BTreeSet<String>,
    outbox: Option<Outbox>,
}

/// A device's topic does not show where its base ends, since both may hold a `/`.
fn possible_bases(topic: &str) -> impl Iterator<Item = &str> {
    topic.match_indices('/').map(|(at, _)| &topic[..at])
}

impl Mesh {
    pub fn start(link: Link, plan: Plan) -> Arc<Shared> {
        let mesh = Arc::new_cyclic(|itself| {
            Mutex::new(Self {
                link,
                plan,
                itself: itself.clone(),
                lists: BTreeMap::new(),
                units: BTreeMap::new(),
                ids_by_topic: HashMap::new(),
                offline: BTreeSet::new(),
                outbox: None,
            })
        });
        mesh.lock().rebuild();
        mesh
    }

    /// What to subscribe to: the bridges' own topics, then the devices'.
    pub fn topics(&self) -> [BTreeSet<String>; 2] {
        let declared = self.plan.declared.iter().map(|(topic, _)| topic.as_str());
        let bases = declared.clone().flat_map(possible_bases).chain(self.plan.import.as_deref());
        let is_imported =
            |topic: &&str| possible_bases(topic).any(|base| Some(base) == self.plan.import.as_deref());
        // A topic may end in an endpoint, and then its reports come one level up.
        let own = declared
            .filter(|topic| !is_imported(topic))
            .flat_map(|topic| [topic].into_iter().chain(possible_bases(topic).last()));
        [
            bases
                .flat_map(|base| [format!("{base}/bridge/devices"), format!("{base}/bridge/state")])
                .collect(),
            own.flat_map(|topic| [topic.to_owned(), format!("{topic}/availability")])
                .chain(self.plan.import.iter().map(|base| format!("{base}/#")))
                .collect(),
        ]
    }

    pub fn on_connected(&mut self, client: AsyncClient) {
        self.outbox = Some(Outbox::new(client));
        self.review_all();
    }

    pub fn on_disconnected(&mut self) {
        self.outbox = None;
        self.offline.clear();
        self.review_all();
    }

    pub fn on_sent(&mut self) {
        self.outbox.iter_mut().for_each(Outbox::on_sent);
    }

    pub fn on_message(&mut self, topic: &str, payload: &[u8], is_retained: bool) {
        if let Some(ids) = self.ids_by_topic.get(topic) {
            let Ok(report) = serde_json::from_slice::<State>(payload) else { return };
            for id in ids {
                self.units
                    .get_mut(id)
                    .into_iter()
                    .for_each(|unit| unit.on_report(&self.link, self.outbox.as_mut(), &report, is_retained));
            }
        } else if let Some(base) = topic.strip_suffix("/bridge/devices") {
            match exposes::read_list(payload) {
                Some(list) => {
                    self.lists.insert(base.to_owned(), list);
                    self.rebuild();
                }
                None => tracing::warn!("{} holds no list of devices, so the last one stays", quoted(topic)),
            }
        } else if let Some(base) = topic.strip_suffix("/bridge/state") {
            self.take_availability(base, payload);
            self.review_all();
        } else if let Some(topic) = topic.strip_suffix("/availability") {
            self.take_availability(topic, payload);
            self.ids_by_topic.get(topic).cloned().unwrap_or_default().iter().for_each(|id| self.review(id));
        }
    }

    /// It is `{"state":"offline"}` since zigbee2mqtt 2.0, and was the bare word before.
    fn take_availability(&mut self, topic: &str, payload: &[u8]) {
        if payload == b"offline"
            || serde_json::from_slice::<Value>(payload).is_ok_and(|it| it["state"] == "offline")
        {
            self.offline.insert(topic.to_owned());
        } else {
            self.offline.remove(topic);
        }
    }

    fn review_all(&mut self) {
        self.units.keys().cloned().collect::<Vec<_>>().iter().for_each(|id| self.review(id));
    }

    fn review(&mut self, id: &str) {
        let Some(unit) = self.units.get_mut(id) else { return };
        let is_offline = possible_bases(&unit.topic)
            .chain([unit.topic.as_str()])
            .any(|topic| self.offline.contains(topic));
        unit.set_reachable(&self.link, self.outbox.as_mut().filter(|_| !is_offline));
    }

    /// The devices that the file and the lists add up to. Those of the file come first.
    fn wanted(&self) -> Vec<Unit> {
        let mut listed: BTreeMap<String, (&String, &Found)> = self
            .lists
            .iter()
            .flat_map(|(base, list)| list.iter().map(move |found| (found.address(base), (base, found))))
            .collect();
        let mut units = Vec::new();
        for (address, written) in &self.plan.declared {
            units.push(match listed.get(address).filter(|(_, found)| found.suits(written)) {
                Some((base, found)) => {
                    Unit::new(found.topic(base), found.described_as(written), found.mapping.clone())
                }
                None => Unit::new(address.clone(), written.clone(), exposes::usual_mapping(written.kind)),
            });
        }
        // A sensor that the file reads from a plug's topic does not hide the plug.
        for (address, written) in &self.plan.declared {
            if written.actions().count() > 1
                || listed.get(address).is_some_and(|(_, found)| found.suits(written))
            {
                listed.remove(address);
            }
        }
        let imported = listed
            .into_values()
            .filter(|(base, _)| Some(*base) == self.plan.import.as_ref())
            .take(MAX_IMPORTED);
        units.extend(imported.map(|(base, found)| {
            Unit::new(found.topic(base), Arc::new(found.device.clone()), found.mapping.clone())
        }));
        units
    }

    fn rebuild(&mut self) {
        let (wanted, mut former) = (self.wanted(), std::mem::take(&mut self.units));
        self.ids_by_topic.clear();
        for (index, unit) in wanted.into_iter().enumerate() {
            let id = unit.device.id.clone();
            let unit = match former.remove(&id) {
                Some(same) if same.is_like(&unit) => same,
                None if index >= self.plan.declared.len() && self.link.hosts(&id) => {
                    tracing::warn!(
                        "zigbee2mqtt's {} is not imported: this board has another device of that id",
                        quoted(&id)
                    );
                    continue;
                }
                _ => {
                    if let Err(cause) =
                        self.link.host(unit.device.clone(), None, Arc::new(OverMqtt(self.itself.clone())))
                    {
                        tracing::warn!("zigbee2mqtt's {} cannot be hosted: {cause}", quoted(&id));
                        continue;
                    }
                    unit
                }
            };
            self.ids_by_topic.entry(unit.topic.clone()).or_default().push(id.clone());
            self.units.insert(id, unit);
        }
        former.keys().for_each(|id| drop(self.link.unhost(id)));
        self.review_all();
    }
}

struct OverMqtt(Weak<Shared>);

impl Driver for OverMqtt {
    fn run(&self, task: Task) {
        let Some(shared) = self.0.upgrade() else { return };
        let (id, job, patience) = (task.job.device.id.clone(), task.job.id, task.time_left());
        let mesh = &mut *shared.lock();
        match (mesh.units.get_mut(&id).filter(|unit| unit.is_reachable), &mut mesh.outbox) {
            (Some(unit), Some(outbox)) => unit.run(task, outbox),
            _ => return task.end(JobEnd::Unreachable("zigbee2mqtt cannot reach it".to_owned())),
        }
        let shared = shared.clone();
        mesh.link.spawn(async move {
            tokio::time::sleep(patience).await;
            shared.lock().units.get_mut(&id).into_iter().for_each(|unit| unit.give_up(job));
        });
    }
}

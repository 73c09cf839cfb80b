//! One broker: what to listen to, whose message is whose, and which devices can be reached.
//!
//! Only the topics of known devices are subscribed to, so what else is on the broker costs nothing.

mod replanning;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use harmony_home::{State, quoted};
use harmony_link::{
    Clock, Link, Millis,
    drivers::{Driver, Task},
};

use super::{
    bridge::{self, Bridge},
    description::{Description, Mistake},
    groups,
    lineup::Plan,
    listing,
    probe::{ActionResponse, Label},
    units::Units,
};
use harmony_mqtt::{Outbox, Ping};

/// Where other base topics show, for when the file's is wrong.
const STRAY_BRIDGES: [&str; 2] = ["+/bridge/state", "+/+/bridge/state"];
const MOST_STRAYS: usize = 8;
const NO_ANSWER_YET: &str = "the MQTT broker has not answered yet";

/// MQTT does not say when the retained messages are over. The answer to a ping follows them.
enum Stage {
    Closed,
    /// The bridges' messages come first, because they say how to read the devices'.
    ReadingBridges(Outbox, Ping),
    ReadingDevices(Outbox, Ping),
    Ready(Outbox),
}

pub(super) struct Mesh {
    link: Link,
    driver: Arc<dyn Driver>,
    clock: Clock,
    plan: Plan,
    stage: Stage,
    closed_because: String,
    /// One for each base topic that the file could mean.
    bridges: BTreeMap<String, Bridge>,
    strays: BTreeSet<String>,
    units: Units,
    subscribed: BTreeSet<String>,
    /// The topics of devices that zigbee2mqtt calls offline.
    offline: BTreeSet<String>,
    warnings: BTreeSet<String>,
    /// Whether each zigbee2mqtt that has ever been within reach is so now.
    are_up: BTreeMap<String, bool>,
    /// What the bridges have said was heard through a broker that the file no longer names.
    is_of_former_broker: bool,
}

fn bridge_topics<'a>(bases: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut topics = Vec::new();
    for base in bases {
        topics.extend(bridge::TOPICS.map(|topic| format!("{base}/bridge/{topic}")));
    }
    topics
}

impl Mesh {
    pub fn new(link: Link, plan: Plan, driver: Arc<dyn Driver>) -> Self {
        let mut mesh = Self {
            link,
            driver,
            clock: Clock::through_suspend(),
            bridges: plan.bases().into_iter().map(|base| (base, Bridge::default())).collect(),
            plan,
            stage: Stage::Closed,
            closed_because: NO_ANSWER_YET.to_owned(),
            strays: BTreeSet::new(),
            units: Units::default(),
            subscribed: BTreeSet::new(),
            offline: BTreeSet::new(),
            warnings: BTreeSet::new(),
            are_up: BTreeMap::new(),
            is_of_former_broker: false,
        };
        mesh.rebuild();
        mesh
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.stage, Stage::Ready(_))
    }

    pub fn on_open(&mut self, outbox: Outbox) {
        if std::mem::take(&mut self.is_of_former_broker) {
            for bridge in self.bridges.values_mut() {
                *bridge = Bridge::default();
            }
            self.strays.clear();
        }
        outbox.subscribe(&bridge_topics(self.bridges.keys()));
        let ping = outbox.ping();
        self.stage = Stage::ReadingBridges(outbox, ping);
    }

    pub fn on_ping_answered(&mut self) {
        match &self.stage {
            Stage::ReadingBridges(outbox, ping) if outbox.is_answered(*ping) => {
                let outbox = outbox.clone();
                self.stage = Stage::ReadingDevices(outbox.clone(), *ping);
                if self.rebuild() {
                    outbox.subscribe(&STRAY_BRIDGES.map(str::to_owned));
                }
                let ping = outbox.ping();
                self.stage = Stage::ReadingDevices(outbox, ping);
            }
            Stage::ReadingDevices(outbox, ping) if outbox.is_answered(*ping) => {
                self.stage = Stage::Ready(outbox.clone());
                self.rebuild();
            }
            _ => {}
        }
    }

    pub fn on_closed(&mut self, cause: String) {
        self.stage = Stage::Closed;
        self.closed_because = cause;
        self.subscribed.clear();
        self.offline.clear();
        for bridge in self.bridges.values_mut() {
            bridge.is_offline = false;
        }
        self.review(&self.units.ids());
        self.note_outages();
    }

    /// Nobody keeps the presses that happen during an outage, so its end is told as a gap.
    fn note_outages(&mut self) {
        let is_any_heard = self.bridges.values().any(|bridge| bridge.is_heard);
        let is_ready = self.is_ready();
        let mut is_any_back = false;
        for (base, bridge) in self.bridges.iter().filter(|(_, bridge)| bridge.is_heard || !is_any_heard) {
            let is_up = is_ready && !bridge.is_offline;
            if is_up || self.are_up.contains_key(base) {
                is_any_back |= self.are_up.insert(base.clone(), is_up) == Some(false) && is_up;
            }
        }
        if is_any_back {
            self.link.report_gap();
        }
    }

    pub fn start(&mut self, task: Task) {
        self.units.start(self.clock.now(), task);
    }

    /// Does what is due, and gives the time until more is.
    pub fn wake(&mut self) -> Option<Millis> {
        let now = self.clock.now();
        self.units.wake_due(now);
        self.units.next_alarm().map(|at| at.saturating_sub(now))
    }

    pub fn next_alarm(&self) -> Option<Millis> {
        self.units.next_alarm()
    }

    pub fn on_message(&mut self, topic: &str, payload: &[u8], is_retained: bool) {
        let now = self.clock.now();
        if let Some(ids) = self.units.ids_on(topic) {
            let Ok(payload) = serde_json::from_slice::<State>(payload) else { return };
            for id in ids {
                self.units.update(now, &id, |unit| unit.on_message(now, &payload, is_retained));
            }
        } else if let Some(topic) = topic.strip_suffix("/availability")
            && let Some(ids) = self.units.ids_on(topic)
        {
            if bridge::says_offline(payload) {
                self.offline.insert(topic.to_owned());
            } else {
                self.offline.remove(topic);
            }
            self.review(&ids);
        } else if let Some((base, subject)) = topic.rsplit_once("/bridge/") {
            match subject {
                "logging" | "response/action" if is_retained => {}
                "logging" => self.on_log_line(now, base, payload),
                "response/action" => self.on_action_response(now, payload),
                _ if payload.is_empty() => {}
                _ => self.on_bridge_news(base, subject, payload, is_retained),
            }
        }
    }

    fn on_log_line(&mut self, now: Millis, base: &str, line: &[u8]) {
        let Some(failure) = bridge::read_failure(line) else { return };
        for id in self.units.ids_on(&format!("{base}/{}", failure.device_name)).unwrap_or_default() {
            self.units.update(now, &id, |unit| unit.on_failure(now, &failure));
        }
    }

    fn on_action_response(&mut self, now: Millis, payload: &[u8]) {
        if let Ok(response) = serde_json::from_slice::<ActionResponse>(payload)
            && let Some(label) = Label::parse(&response.transaction)
            && let Some(id) = self.units.id_of_asker(label.asker)
        {
            self.units.update(now, &id, |unit| unit.on_answer(now, &label, response.answer()));
        }
    }

    fn on_bridge_news(&mut self, base: &str, subject: &str, payload: &[u8], is_retained: bool) {
        let Some(bridge) = self.bridges.get_mut(base) else {
            if self.strays.len() < MOST_STRAYS && self.strays.insert(base.to_owned()) && self.is_ready() {
                self.rebuild();
            }
            return;
        };
        bridge.is_heard = true;
        match subject {
            "state" => bridge.is_offline = bridge::says_offline(payload),
            "info" => bridge.config = bridge::read_config(payload),
            "definitions" => bridge.has_raw_action = bridge::offers_raw_action(payload),
            "groups" => bridge.groups = groups::read_groups(payload),
            "devices" => match listing::read_list(payload) {
                Some(list) => bridge.list = Some(list),
                None => tracing::warn!("{} sent no list of devices, so the last one stays", quoted(base)),
            },
            _ => return,
        }
        if subject == "state" && !bridge.is_offline && !is_retained {
            bridge.started_at = Some(self.clock.now());
        }
        if !matches!(self.stage, Stage::ReadingBridges(..)) {
            self.rebuild();
        }
    }

    /// Brings the hosted devices and the subscriptions in line with what is known now. True if a
    /// base topic seems to be wrong.
    fn rebuild(&mut self) -> bool {
        let lineup = self.plan.line_up(&self.bridges, &self.strays);
        let import_mistake = self.plan.import_mistake(&self.bridges, &self.strays);
        let mut mistakes = lineup.iter().filter_map(|it| it.mistake.as_ref()).chain(&import_mistake);
        let has_wrong_base = mistakes.any(|mistake| matches!(mistake, Mistake::WrongBase { .. }));
        if self.is_ready() {
            self.warn(&lineup, import_mistake);
        }
        self.units.replace(self.clock.now(), lineup, &self.link, &self.driver);
        self.resubscribe();
        self.review(&self.units.ids());
        self.note_outages();
        has_wrong_base
    }

    /// Logs each mistake once, for as long as it lasts.
    fn warn(&mut self, lineup: &[Description], import_mistake: Option<Mistake>) {
        let mut warnings = self.plan.notices.clone();
        if let Some(mistake) = import_mistake {
            warnings.insert(format!("zigbee2mqtt's devices cannot be used: {mistake}"));
        }
        for entry in lineup.iter().filter(|it| !it.is_imported) {
            let Some(mistake) = &entry.mistake else { continue };
            let id = quoted(&entry.device.id);
            warnings.insert(format!("check the entry {id}: {mistake}"));
            if entry.is_lost_guard() && self.plan.import.is_some() {
                warnings.insert(format!(
                    "{id} may have been renamed, so imported devices of its kind need approval"
                ));
            }
        }
        for warning in warnings.difference(&self.warnings) {
            tracing::warn!("{warning}");
        }
        self.warnings = warnings;
    }

    fn resubscribe(&mut self) {
        let (Stage::ReadingDevices(outbox, _) | Stage::Ready(outbox)) = &self.stage else { return };
        let wanted: BTreeSet<String> = self.units.topics().cloned().collect();
        let with_availability = |topic: &String| [format!("{topic}/availability"), topic.clone()];
        outbox
            .subscribe(&wanted.difference(&self.subscribed).flat_map(with_availability).collect::<Vec<_>>());
        outbox.unsubscribe(
            &self.subscribed.difference(&wanted).flat_map(with_availability).collect::<Vec<_>>(),
        );
        self.offline.retain(|topic| wanted.contains(topic));
        self.subscribed = wanted;
    }

    fn review(&mut self, ids: &[String]) {
        let now = self.clock.now();
        for id in ids {
            self.units.update(now, id, |unit| {
                let description = &unit.description;
                let bridge = description.base.as_ref().map(|base| &self.bridges[base]);
                let mistake = description.mistake.as_ref().filter(|mistake| mistake.is_certain());
                let is_tracked = bridge.is_none_or(|bridge| bridge.tracks_availability(&description.node));
                let way = match (&self.stage, mistake) {
                    (Stage::Closed | Stage::ReadingBridges(..) | Stage::ReadingDevices(..), _) => {
                        Err(self.closed_because.clone())
                    }
                    _ if bridge.is_some_and(|bridge| bridge.is_offline) => {
                        Err("the zigbee2mqtt bridge is not running".to_owned())
                    }
                    (_, Some(mistake)) => Err(mistake.to_string()),
                    _ if is_tracked && self.offline.contains(&description.topic) => {
                        Err("zigbee2mqtt says that the device does not answer".to_owned())
                    }
                    (Stage::Ready(outbox), None) => Ok(outbox),
                };
                if let Some(at) = bridge.and_then(|bridge| bridge.started_at) {
                    unit.on_bridge_started(at);
                }
                unit.set_reachable(now, way);
            });
        }
    }
}

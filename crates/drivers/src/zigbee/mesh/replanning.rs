//! Following an edit of the home file, on the connection that there is.

use harmony_mqtt::{Outbox, Ping};

use super::{Bridge, Mesh, NO_ANSWER_YET, Plan, STRAY_BRIDGES, Stage, bridge_topics};

impl Mesh {
    pub fn imports(&self) -> bool {
        self.plan.import.is_some()
    }

    pub fn device_ids(&self) -> Vec<String> {
        self.units.ids()
    }

    fn outbox(&self) -> Option<&Outbox> {
        match &self.stage {
            Stage::Closed => None,
            Stage::ReadingBridges(outbox, _) | Stage::ReadingDevices(outbox, _) | Stage::Ready(outbox) => {
                Some(outbox)
            }
        }
    }

    /// Subscribes to the base topics that only this plan has. The ping's answer follows what they retain.
    pub fn listen_for(&mut self, plan: &Plan) -> Option<(Outbox, Ping)> {
        let mut new = plan.bases();
        new.retain(|base| !self.bridges.contains_key(base));
        for base in &new {
            self.strays.remove(base);
            self.bridges.insert(base.clone(), Bridge::default());
        }
        let outbox = self.outbox().filter(|_| !new.is_empty())?;
        outbox.subscribe(&bridge_topics(&new));
        Some((outbox.clone(), outbox.ping()))
    }

    /// The devices that would be hosted anew or unhosted. Call [`Self::listen_for`] first.
    pub fn disturbed_by(&self, plan: &mut Plan) -> Vec<String> {
        plan.keep_pins_of(&self.plan);
        if plan.asks_the_same_as(&self.plan) {
            return Vec::new();
        }
        self.units.disturbed_by(&plan.line_up(&self.bridges, &self.strays))
    }

    /// Unhosts those of these devices that it has.
    pub fn release<'a>(&mut self, device_ids: impl Iterator<Item = &'a str>) {
        for id in device_ids {
            if self.units.remove(id) {
                let _ = self.link.unhost(id);
            }
        }
    }

    pub fn replan(&mut self, mut plan: Plan) {
        plan.keep_pins_of(&self.plan);
        if plan.asks_the_same_as(&self.plan) {
            return;
        }
        self.listen_for(&plan);
        let bases = plan.bases();
        let unwanted = bridge_topics(self.bridges.keys().filter(|base| !bases.contains(*base)));
        if let Some(outbox) = self.outbox() {
            outbox.unsubscribe(&unwanted);
        }
        self.bridges.retain(|base, _| bases.contains(base));
        self.are_up.retain(|base, _| bases.contains(base));
        self.plan = plan;
        if self.rebuild()
            && let Some(outbox) = self.outbox()
        {
            outbox.subscribe(&STRAY_BRIDGES.map(str::to_owned));
        }
    }

    /// Its devices stay listed, and offline, until the new broker says what it has.
    pub fn on_broker_changed(&mut self) {
        self.on_closed(NO_ANSWER_YET.to_owned());
        self.is_of_former_broker = true;
    }
}

//! What the world needs of an app, so that the link and the baseline meet the same faults.

use std::sync::Arc;

use harmony_home::{Device, Home, State};
use harmony_link::{
    Config, Event, Hub, Id, Interrupters, JobEnd, JobId, Millis, Output, Peer, Request, Safeguard,
    Safeguards, Ticket,
};
use harmony_platforms::StoreQuota;

use crate::{Layout, Role, impostor::Impostor, obvious::Obvious};

/// Which bridge every board runs, under the command service.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Design {
    Link,
    /// The link with join codes, among a dishonest board and a dishonest carrier.
    Sealed,
    LinkWithout(Safeguard),
    Obvious,
}

impl Design {
    pub(crate) fn safeguards(self) -> Safeguards {
        match self {
            Self::LinkWithout(safeguard) => Safeguards::without(safeguard),
            Self::Link | Self::Sealed | Self::Obvious => Safeguards::default(),
        }
    }

    /// Whether its schedules have sealed boards, and liars.
    pub(crate) fn is_sealed(self) -> bool {
        matches!(self, Self::Sealed | Self::LinkWithout(Safeguard::Sealing | Safeguard::Ownership))
    }

    pub(crate) fn start(self, layout: &Layout, role: &Role, boot: Id) -> Box<dyn Bridge> {
        if self == Self::Obvious {
            return Box::new(Obvious::new(layout.timeout_ms));
        }
        let safeguards = self.safeguards();
        // The home file is empty, so the hub knows only what boards announce.
        let home = Arc::<Home>::default;
        let board_id = (role.is_impostor || !role.devices.is_empty()).then(|| role.name.clone());
        let usual = Config::new(role.is_hub.then(home), board_id);
        let timeout_ms = Some(layout.timeout_ms);
        let most_events = layout.most_events.unwrap_or(usual.most_events);
        let join_code = role.join_code();
        let keyring = layout.keyring();
        let config = Config { boot, join_code, keyring, timeout_ms, most_events, safeguards, ..usual };
        let peer = Peer::new(config, StoreQuota::terms());
        if role.is_impostor { Box::new(Impostor::new(peer, layout, boot)) } else { Box::new(peer) }
    }
}

/// The methods are those of [`Peer`].
pub(crate) trait Bridge {
    fn host(&mut self, now: Millis, device: Arc<Device>, state: Option<State>);
    fn submit(&mut self, now: Millis, wall_clock: i64, request: Request) -> Ticket;
    fn handle(&mut self, now: Millis, event: Event);
    fn poll(&mut self, now: Millis) -> Vec<Output>;
    fn next_wake(&self) -> Option<Millis>;

    fn cancel(&mut self, _: Ticket) {}
    fn report(&mut self, _now: Millis, _device_id: &str, _: Option<State>) {}
    fn finish(&mut self, _now: Millis, _: JobId, _: JobEnd) {}
    fn yield_to(&mut self, _: JobId, _: Interrupters) {}
    fn under_way(&mut self, _now: Millis, _: JobId, _: State) {}
    fn no_longer_under_way(&mut self, _: JobId) {}
    /// False if it carries no events.
    fn report_event(&mut self, _now: Millis, _device_id: &str, _name: &str) -> bool {
        false
    }
    fn hosted_state(&self, _device_id: &str) -> Option<&State> {
        None
    }
    fn hub(&self) -> Option<&Hub> {
        None
    }
}

impl Bridge for Peer {
    fn host(&mut self, now: Millis, device: Arc<Device>, state: Option<State>) {
        self.host(now, device, state).expect("a dial is a valid device");
    }

    fn submit(&mut self, now: Millis, _wall_clock: i64, request: Request) -> Ticket {
        self.submit(now, request).expect("commands are given to hubs")
    }

    fn handle(&mut self, now: Millis, event: Event) {
        self.handle(now, event);
    }

    fn poll(&mut self, now: Millis) -> Vec<Output> {
        self.poll(now)
    }

    fn next_wake(&self) -> Option<Millis> {
        self.next_wake()
    }

    fn cancel(&mut self, ticket: Ticket) {
        self.cancel(ticket);
    }

    fn report(&mut self, now: Millis, device_id: &str, state: Option<State>) {
        self.report(now, device_id, state).expect("the device is hosted and its state is valid");
    }

    fn finish(&mut self, now: Millis, job: JobId, end: JobEnd) {
        self.finish(now, job, end);
    }

    fn yield_to(&mut self, job: JobId, interrupters: Interrupters) {
        self.yield_to(job, interrupters);
    }

    fn under_way(&mut self, now: Millis, job: JobId, state: State) {
        self.under_way(now, job, state);
    }

    fn no_longer_under_way(&mut self, job: JobId) {
        self.no_longer_under_way(job);
    }

    fn report_event(&mut self, now: Millis, device_id: &str, name: &str) -> bool {
        self.report_event(now, device_id, name).expect("the device is hosted and has that event");
        true
    }

    fn hosted_state(&self, device_id: &str) -> Option<&State> {
        self.hosted_state(device_id)
    }

    fn hub(&self) -> Option<&Hub> {
        self.hub()
    }
}

//! What the world needs of an app, so that the link and the baseline meet the same faults.

use std::sync::Arc;

use harmony_home::{Device, Home, State};
use harmony_link::{
    Config, Event, Hub, Id, JobEnd, JobId, Millis, Output, Peer, Request, Safeguard, Safeguards, Ticket,
};

use crate::{Role, obvious::Obvious};

/// Which bridge every board runs, under the command service.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Design {
    Link,
    LinkWithout(Safeguard),
    Obvious,
}

impl Design {
    pub(crate) fn safeguards(self) -> Safeguards {
        match self {
            Self::LinkWithout(safeguard) => Safeguards::without(safeguard),
            Self::Link | Self::Obvious => Safeguards::default(),
        }
    }

    pub(crate) fn start(self, role: &Role, boot: Id, timeout_ms: Millis) -> Box<dyn Bridge> {
        if self == Self::Obvious {
            return Box::new(Obvious::new(timeout_ms));
        }
        let safeguards = self.safeguards();
        // The home file is empty, so the hub knows only what boards announce.
        let home = || {
            Arc::new(Home {
                rooms: Vec::new(),
                zones: Vec::new(),
                boards: Vec::new(),
                scenes: Default::default(),
            })
        };
        let board_id = (!role.devices.is_empty()).then(|| role.name.clone());
        Box::new(Peer::new(Config {
            boot,
            hub_of: role.is_hub.then(home),
            board_id,
            timeout_ms: Some(timeout_ms),
            most_events: 4096,
            safeguards,
        }))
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

    fn hub(&self) -> Option<&Hub> {
        self.hub()
    }
}

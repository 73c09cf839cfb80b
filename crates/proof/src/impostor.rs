//! A dishonest board. It has a join code of its own, and claims the devices of every other sealed board.

use std::sync::Arc;

use harmony_home::{Device, State};
use harmony_link::{Event, Id, JobEnd, Millis, Output, Peer, Request, Ticket};

use crate::{Layout, bridge::Bridge, layout::dial};

pub(crate) struct Impostor {
    peer: Peer,
    /// Picks the neighbour whose network id it writes as its own, if any.
    disguise: Option<usize>,
}

impl Impostor {
    pub fn new(mut peer: Peer, layout: &Layout, boot: Id) -> Self {
        for role in layout.roles.iter().filter(|role| role.is_sealed) {
            for id in &role.devices {
                let device = dial(id, role);
                let state = device.initial_state(&State::new()).ok();
                let press = device.events().next().map(str::to_owned);
                peer.host(0, Arc::new(device), state).expect("a dial is a valid device");
                if let Some(press) = press {
                    peer.report_event(0, id, &press).expect("it has that event");
                }
            }
        }
        Self { peer, disguise: (boot.0 & 1 == 0).then_some((boot.0 >> 1) as usize) }
    }
}

impl Bridge for Impostor {
    fn host(&mut self, _: Millis, _: Arc<Device>, _: Option<State>) {
        unreachable!("it has no devices")
    }

    fn submit(&mut self, _: Millis, _: i64, _: Request) -> Ticket {
        unreachable!("it is no hub")
    }

    fn handle(&mut self, now: Millis, mut event: Event) {
        if let Event::Neighbours { own_network_id, neighbours, .. } = &mut event
            && let Some(index) = self.disguise.and_then(|pick| pick.checked_rem(neighbours.len()))
        {
            own_network_id.clone_from(&neighbours[index].network_id);
        }
        self.peer.handle(now, event);
    }

    /// It confirms whatever it is sent, and does nothing.
    fn poll(&mut self, now: Millis) -> Vec<Output> {
        let mut outputs = Vec::new();
        for output in self.peer.poll(now) {
            match output {
                Output::Run(job) => self.peer.finish(now, job.id, JobEnd::Done(job.target)),
                output => outputs.push(output),
            }
        }
        outputs
    }

    fn next_wake(&self) -> Option<Millis> {
        self.peer.next_wake()
    }
}

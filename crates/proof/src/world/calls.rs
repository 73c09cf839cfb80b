//! The way between an app and its platform, where calls take time, overtake each other and get lost.

use std::time::Duration;

use harmony_link::{Call, CallId, Event};
use harmony_sim::Place;

use super::{Input, Moment, World};
use crate::{Detail, ms};

const LONGEST_STALL: Duration = ms(1500);

impl World {
    fn call_delay(&mut self) -> Duration {
        let longest =
            if self.chance(self.quirks.call_stall) { LONGEST_STALL } else { self.quirks.call_delay };
        self.up_to(longest)
    }

    pub(super) fn begin_call(&mut self, place: Place, id: CallId, call: Call) {
        self.timeline.note(Detail::Rows, self.now, place, || format!("  calls {id}: {call:?}"));
        let delay = self.call_delay();
        self.send(place, delay, Input::Perform(id, call));
    }

    pub(super) fn perform(&mut self, place: Place, id: CallId, call: Call) {
        if let Call::Write { rows, .. } = &call
            && self.design.is_sealed()
        {
            self.overhear(place, rows);
        }
        let is_doomed = self.chance(self.quirks.call_failure);
        let result = match call {
            _ if is_doomed && self.rng.bool() => Ok(Vec::new()),
            // The put and the sync are two calls, and the app can die between them.
            Call::Write { rows, push: push @ Some(_) } if !rows.is_empty() => {
                let stored = self.network.attempt(self.now, place, Call::Write { rows, push: None });
                if stored.is_ok() && !is_doomed {
                    if !self.crashes(place, Moment::BetweenPutAndSync) {
                        self.begin_call(place, id, Call::Write { rows: Vec::new(), push });
                    }
                    return;
                }
                stored
            }
            call => self.network.attempt(self.now, place, call),
        };
        self.forward_events();
        if is_doomed && self.rng.bool() {
            return;
        }
        let result = if is_doomed {
            Err("the platform failed".to_owned())
        } else {
            result.map_err(|error| error.to_string())
        };
        let delay = self.call_delay();
        self.send(place, delay, Input::Event(Event::Reply { call: id, result }));
    }

    pub(super) fn forward_events(&mut self) {
        while let Some((place, event)) = self.network.next_event() {
            // The device manager's list is read by a synchronous call, so nothing overtakes it.
            let delay =
                if matches!(event, Event::Neighbours { .. }) { Duration::ZERO } else { self.call_delay() };
            self.send(place, delay, Input::Event(event));
        }
    }
}

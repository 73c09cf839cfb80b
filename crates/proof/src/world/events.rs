//! What boards see their devices do, and what hubs pass on of it.

use std::time::Duration;

use harmony_link::{Millis, What};
use harmony_sim::Place;

use super::{Input, World};
use crate::{
    DeviceIndex, Occurrence, Promise, Witness,
    bridge::Bridge,
    event_checker::Breach,
    layout::{position_in, press_number},
};

impl World {
    /// Someone presses the device's button, if it has a press that has not been used.
    pub fn press(&mut self, device: DeviceIndex) {
        let dial = &mut self.dials[device];
        let number = dial.presses;
        if number < dial.description.own_events.len() {
            dial.presses += 1;
            let place = dial.place;
            self.send(place, Duration::ZERO, Input::Press(device, number));
        }
    }

    pub(super) fn take_press(&mut self, clock: Millis, device: DeviceIndex, number: usize) {
        let dial = &self.dials[device];
        let Some(app) = &mut self.boards[dial.place].app else { return };
        if app.bridge.report_event(clock, &dial.description.id, &dial.description.own_events[number]) {
            self.occurred(dial.place, Occurrence::Pressed(device, number));
        }
    }

    /// Lets a driver speak to its board, and notes whether that changed the state that the board holds.
    pub(super) fn tell_board(&mut self, device: DeviceIndex, tell: impl FnOnce(&mut dyn Bridge, &str)) {
        let dial = &self.dials[device];
        let id = &dial.description.id;
        let Some(app) = &mut self.boards[dial.place].app else { return };
        let before = app.bridge.hosted_state(id).and_then(position_in);
        tell(&mut *app.bridge, id);
        let after = app.bridge.hosted_state(id).and_then(position_in);
        if let Some(position) = after.filter(|_| after != before) {
            self.occurred(dial.place, Occurrence::Moved(device, position));
        }
    }

    fn occurred(&mut self, place: Place, occurrence: Occurrence) {
        let board = &self.boards[place];
        let Some(app) = &board.app else { return };
        self.events.occurred(place, Witness { run: app.run, install: board.installs }, occurrence);
        self.tell(place, || format!("sees {occurrence:?}"));
    }

    pub(super) fn read_happenings(&mut self, hub: Place) {
        let Some(app) = &mut self.boards[hub].app else { return };
        let Some(view) = app.bridge.hub() else { return };
        let happenings: Vec<_> = view.happenings_after(app.last_happening).cloned().collect();
        let missed = view.last_happening() - app.last_happening - happenings.len() as u64;
        app.last_happening = view.last_happening();
        let run = app.run;
        if missed > 0 {
            // The numbers tell a reader that it fell out of the hub's own ring.
            for place in 0..self.boards.len() {
                self.events.gap(run, place, None);
            }
        }
        for happening in happenings {
            self.tell(hub, || format!("passes on {:?}", happening.what));
            if let What::Gap { board_id, lost } = &happening.what {
                self.checker.tally.note("Gaps reported");
                for (place, _) in self.layout.roles.iter().enumerate().filter(|(_, it)| it.name == *board_id)
                {
                    self.events.gap(run, place, *lost);
                }
                continue;
            }
            let Some((device, occurrence)) = self.occurrence_of(&happening.what) else {
                self.checker.broke(self.now, Promise::Truth, None, format!("no device did {happening:?}"));
                continue;
            };
            self.checker.tally.note("Events passed on");
            let judgement = self.events.passed_on(run, self.dials[device].place, occurrence);
            self.take_judgement(device, judgement);
        }
    }

    fn occurrence_of(&self, what: &What) -> Option<(DeviceIndex, Occurrence)> {
        let find = |id: &str| self.dials.iter().position(|dial| dial.description.id == id);
        match what {
            What::State { device_id, changed } => {
                let device = find(device_id)?;
                Some((device, Occurrence::Moved(device, position_in(changed)?)))
            }
            What::Event { device_id, name } => {
                let device = find(device_id)?;
                Some((device, Occurrence::Pressed(device, press_number(name)?)))
            }
            What::Gap { .. } => None,
        }
    }

    /// Once all is quiet, each running hub has passed on everything, or has reported a gap.
    pub fn check_nothing_hidden(&mut self) {
        for hub in self.layout.hubs() {
            for device in 0..self.dials.len() {
                let place = self.dials[device].place;
                let is_boards_first = device == 0 || self.dials[device - 1].place != place;
                if let (Some(reader), Some(board)) = (&self.boards[hub].app, &self.boards[place].app)
                    && is_boards_first
                {
                    let judgement = self.events.check_nothing_hidden(reader.run, place, board.run);
                    self.take_judgement(device, judgement);
                }
            }
        }
    }

    fn take_judgement(&mut self, device: DeviceIndex, judgement: Result<(), Breach>) {
        if let Err((promise, what)) = judgement {
            self.checker.broke(self.now, promise, Some(device), what);
        }
    }
}

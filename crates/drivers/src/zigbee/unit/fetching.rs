//! What a [`Unit`] asks its device for with nobody waiting, and when.

use super::Unit;
use crate::{confirmation::Fields, zigbee::survey::Round};

/// How far it is with asking for the device's readings.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Readings {
    Unplanned,
    WantedOnceAwake,
    Wanted,
    Owed,
    Heard,
}

impl Unit {
    /// Gives the number of properties that it has asked for.
    pub(super) fn fetch(&self, fields: &Fields) -> usize {
        let (Ok(outbox), Some(message)) = (&self.outbox, self.description.fetch(fields)) else { return 0 };
        outbox.publish(message.topic, message.payload);
        fields.len()
    }

    /// What it should be asked for next, with nobody waiting.
    pub fn next_round(&self) -> Option<Round> {
        if self.task.is_some() || self.outbox.is_err() {
            return None;
        }
        if self.must_fetch_state {
            return Some(Round::State);
        }
        match self.readings {
            Readings::Wanted if self.description.node.may_sleep && !self.description.takes_commands() => {
                Some(Round::SleepersReadings)
            }
            Readings::Wanted => Some(Round::Readings),
            _ => None,
        }
    }

    /// Asks, unless something has come in between. Gives the number of reads that this takes.
    pub fn survey(&mut self, round: Round) -> usize {
        if self.next_round() != Some(round) {
            return 0;
        }
        if round == Round::State {
            self.must_fetch_state = false;
            return self.fetch(&self.description.state_fields());
        }
        self.readings = Readings::Owed;
        self.fetch(&self.description.reading_fields())
    }

    pub fn owes_readings(&self) -> bool {
        self.readings == Readings::Owed
    }

    pub fn plan_survey(&mut self) {
        if self.is_run_by_members() {
            return;
        }
        self.must_fetch_state = !self.description.state_fields().is_empty();
        let readings = self.description.reading_fields();
        let lacks_some = readings.iter().any(|field| !self.known.contains_key(field));
        if lacks_some || (self.readings == Readings::Unplanned && !readings.is_empty()) {
            // Commands would queue behind a read that waits for the device to wake.
            let must_wait = self.description.node.may_sleep && self.description.takes_commands();
            self.readings = if must_wait { Readings::WantedOnceAwake } else { Readings::Wanted };
        }
    }
}

//! Pacing the questions that nobody waits for, as when a new hub asks a whole network how it is.

use std::collections::{BTreeMap, BTreeSet};

use harmony_link::Millis;

/// The time that is set aside for one read, which is about what a coordinator needs.
const READ_TIME: Millis = 40;
/// So much may be asked for at once, so that a small home does not wait at all.
const BURST: Millis = 50 * READ_TIME;
/// A command and its read take the radio's time too. However many there are, they hold questions back by no more than this.
const COMMAND_TIME: Millis = 2 * READ_TIME;
const LONGEST_YIELD: Millis = 500;
/// A read to a device that is asleep takes up one of the coordinator's few places until it times out.
const MOST_SILENT_SLEEPERS: usize = 4;
const SLEEPER_PATIENCE: Millis = 15_000;

/// What a device is asked for, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Round {
    State,
    Readings,
    SleepersReadings,
}

#[derive(Default)]
pub(super) struct Survey {
    waiting: BTreeSet<(Round, String)>,
    /// When the radio will have finished with what it was given.
    busy_until: Millis,
    /// Sleepers that have not answered, and when each is given up.
    silent: BTreeMap<String, Millis>,
}

impl Survey {
    pub fn add(&mut self, round: Round, id: &str) {
        self.waiting.insert((round, id.to_owned()));
    }

    pub fn on_command(&mut self, now: Millis) {
        let yielded = (self.busy_until.max(now) + COMMAND_TIME).min(now + BURST + LONGEST_YIELD);
        self.busy_until = self.busy_until.max(yielded);
    }

    pub fn on_heard(&mut self, id: &str) {
        self.silent.remove(id);
    }

    /// It may be in the past.
    pub fn next_moment(&self) -> Option<Millis> {
        let (round, _) = self.waiting.first()?;
        let is_blocked = *round == Round::SleepersReadings && self.silent.len() >= MOST_SILENT_SLEEPERS;
        let free_at = self.silent.values().copied().min().filter(|_| is_blocked);
        Some(self.busy_until.saturating_sub(BURST).max(free_at.unwrap_or(0)))
    }

    pub fn take_due(&mut self, now: Millis) -> Option<(Round, String)> {
        self.silent.retain(|_, given_up_at| now < *given_up_at);
        if self.next_moment()? > now {
            return None;
        }
        self.waiting.pop_first()
    }

    pub fn on_asked(&mut self, now: Millis, round: Round, id: &str, reads: usize) {
        self.busy_until = self.busy_until.max(now) + reads as Millis * READ_TIME;
        if round == Round::SleepersReadings && reads > 0 {
            self.silent.insert(id.to_owned(), now + SLEEPER_PATIENCE);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survey_of(round: Round, count: usize) -> Survey {
        let mut survey = Survey::default();
        for index in 0..count {
            survey.add(round, &format!("device{index:04}"));
        }
        survey
    }

    /// The devices that are asked at this moment, at one read each.
    fn ask(survey: &mut Survey, now: Millis) -> Vec<String> {
        let mut asked = Vec::new();
        while let Some((round, id)) = survey.take_due(now) {
            survey.on_asked(now, round, &id, 1);
            asked.push(id);
        }
        asked
    }

    #[test]
    fn a_large_network_is_asked_at_a_steady_pace_that_commands_slow_down() {
        let mut survey = survey_of(Round::Readings, 1000);
        survey.add(Round::State, "lamp");
        let first = ask(&mut survey, 0);
        assert_eq!((first.len(), first[0].as_str()), (51, "lamp"));
        assert_eq!(ask(&mut survey, 1000).len(), 25);
        for _ in 0..5 {
            survey.on_command(1000);
        }
        assert_eq!(ask(&mut survey, 2000).len(), 15);
    }

    #[test]
    fn few_sleepers_are_left_unanswered_at_a_time() {
        let mut survey = survey_of(Round::SleepersReadings, 100);
        let asked = ask(&mut survey, 0);
        assert_eq!(asked.len(), MOST_SILENT_SLEEPERS);
        assert_eq!(survey.next_moment(), Some(SLEEPER_PATIENCE));
        survey.on_heard(&asked[0]);
        assert_eq!(ask(&mut survey, 100).len(), 1);
        assert_eq!(ask(&mut survey, 100 + SLEEPER_PATIENCE).len(), MOST_SILENT_SLEEPERS);
    }
}

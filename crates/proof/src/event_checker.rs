//! The judge of events. It is told what happened on each board and what each hub passed on, and never
//! sees a row or an event's number.

use std::collections::{BTreeMap, BTreeSet};

use harmony_sim::Place;

use crate::{DeviceIndex, Promise, checker::Run};

/// Every position and every press is used once, so it names itself. Only a driver's late word can
/// bring a position back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Occurrence {
    Moved(DeviceIndex, usize),
    Pressed(DeviceIndex, usize),
}

/// The app that saw an occurrence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Witness {
    pub run: Run,
    pub install: usize,
}

/// A promise that was broken, and how.
pub type Breach = (Promise, String);

#[derive(Debug, Default)]
struct Board {
    seen: Vec<(Occurrence, Witness)>,
    indices: BTreeMap<Occurrence, Vec<usize>>,
}

/// How far one run of a hub has come in one board's occurrences. Each number is an index into those.
#[derive(Debug, Default)]
struct Reading {
    /// The first since the hub started.
    first: usize,
    /// The first since the hub had an answer from the board. A boot that ended before that is beyond it.
    first_watched: Option<usize>,
    next: usize,
    passed_on: BTreeSet<usize>,
    /// A gap speaks for what happened before it was reported.
    gap_covers: usize,
    /// What the gaps since the last occurrence add up to, if the place before them is sure and all gave a count.
    lost: Option<u64>,
    /// The last occurrence was one of several alike, after a gap.
    is_place_unsure: bool,
}

#[derive(Debug, Default)]
pub struct EventChecker {
    boards: BTreeMap<Place, Board>,
    readings: BTreeMap<(Run, Place), Reading>,
}

impl Reading {
    /// The first occurrence before `end` that was skipped with no gap to say so. `run` is known to be
    /// in touch with the hub.
    fn hidden(&self, board: &Board, end: usize, run: Run) -> Option<Occurrence> {
        let is_watched = |index: usize| self.first_watched.is_some_and(|first| index >= first);
        let mut skipped = self.next.max(self.gap_covers)..end;
        let hidden = skipped.find(|index| is_watched(*index) || board.seen[*index].1.run == run)?;
        Some(board.seen[hidden].0)
    }

    fn move_to(&mut self, board: &Board, index: usize, is_only_match: bool) -> Result<(), Breach> {
        let (occurrence, witness) = board.seen[index];
        let skipped = (index - self.next) as u64;
        let hidden = self.hidden(board, index, witness.run);
        // A row of an earlier install can come at any time, with a count of its own.
        let is_countable = witness.install == 1 && self.next > 0 && board.seen[self.next - 1].1 == witness;
        let miscount = self.lost.filter(|lost| is_countable && is_only_match && *lost != skipped);
        let was_unsure = self.is_place_unsure;
        self.is_place_unsure = !is_only_match && (was_unsure || self.lost != Some(0));
        self.lost = (!self.is_place_unsure).then_some(0);
        self.next = index + 1;
        self.passed_on.insert(index);
        match (hidden, miscount) {
            (Some(hidden), _) if !was_unsure && !self.is_place_unsure => {
                Err((Promise::NoHiddenLoss, format!("{hidden:?} was skipped with no gap")))
            }
            (_, Some(lost)) => {
                let what = format!("{skipped} were lost before {occurrence:?}, and gaps said {lost}");
                Err((Promise::NoHiddenLoss, what))
            }
            _ => Ok(()),
        }
    }

    /// For an occurrence that is behind the hub's place.
    fn look_back(&mut self, board: &Board, index: usize) -> Result<(), Breach> {
        let (occurrence, witness) = board.seen[index];
        if index < self.first {
            Err((Promise::EventsOnce, format!("{occurrence:?} is from before its hub started")))
        } else if !self.passed_on.insert(index) {
            Err((Promise::EventsOnce, format!("{occurrence:?} was passed on twice")))
        } else if witness.install == board.seen[self.next - 1].1.install {
            Err((Promise::EventsInOrder, format!("{occurrence:?} was passed on after a later one")))
        } else {
            // Two installs are two boards to a hub.
            Ok(())
        }
    }
}

impl EventChecker {
    pub fn occurred(&mut self, place: Place, witness: Witness, occurrence: Occurrence) {
        let board = self.boards.entry(place).or_default();
        board.indices.entry(occurrence).or_default().push(board.seen.len());
        board.seen.push((occurrence, witness));
    }

    pub fn hub_started(&mut self, hub: Run) {
        for (place, board) in &self.boards {
            let first = board.seen.len();
            self.readings.insert((hub, *place), Reading { first, next: first, ..Reading::default() });
        }
    }

    /// The board has answered this hub, so from now on its restarts cannot go unnoticed.
    pub fn in_touch(&mut self, hub: Run, place: Place) {
        self.watch(hub, place);
    }

    fn watch(&mut self, hub: Run, place: Place) -> (&Board, &mut Reading) {
        let board = self.boards.entry(place).or_default();
        let reading = self.readings.entry((hub, place)).or_default();
        reading.first_watched.get_or_insert(board.seen.len());
        (board, reading)
    }

    pub fn gap(&mut self, hub: Run, place: Place, lost: Option<u64>) {
        let (board, reading) = self.watch(hub, place);
        reading.gap_covers = board.seen.len();
        reading.lost = reading.lost.zip(lost).map(|(before, more)| before + more);
    }

    pub fn passed_on(&mut self, hub: Run, place: Place, occurrence: Occurrence) -> Result<(), Breach> {
        let (board, reading) = self.watch(hub, place);
        let Some(indices) = board.indices.get(&occurrence) else {
            return Err((Promise::Truth, format!("{occurrence:?} never happened")));
        };
        match indices[indices.partition_point(|index| *index < reading.next)..] {
            [] => reading.look_back(board, indices[indices.len() - 1]),
            [only] => reading.move_to(board, only, true),
            [first, ..] => reading.move_to(board, first, false),
        }
    }

    /// Once all is quiet, with `run` the board's running app.
    pub fn check_nothing_hidden(&mut self, hub: Run, place: Place, run: Run) -> Result<(), Breach> {
        let (board, reading) = self.watch(hub, place);
        match reading.hidden(board, board.seen.len(), run) {
            Some(hidden) if !reading.is_place_unsure => {
                Err((Promise::NoHiddenLoss, format!("{hidden:?} never came, and nor did a gap")))
            }
            _ => Ok(()),
        }
    }
}

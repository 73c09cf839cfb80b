//! Following a motor by the places that the device itself gives.

use std::collections::BTreeMap;

use harmony_home::State;
use harmony_link::Millis;

use super::{Fields, Sent};

/// A place that is kept for longer was a halt, and not the pause between two updates.
const LONGEST_PLATEAU: Millis = 3000;
/// How long a motor is given to show a new place, until its pace has been seen.
const UNKNOWN_PACE: Millis = 2000;
/// A motor that is being asked, and gives no new place for this long, and for twice its pace, has stalled.
const STALL: Millis = 1500;
/// A move says nothing about the present after this.
const MOVE_LASTS: Millis = 5000;

/// Two places, one after the other.
pub(super) struct Move {
    pub field: String,
    from: f64,
    to: f64,
}

impl Move {
    /// Whether it came closer to `goal`, and did not pass it.
    pub fn nears(&self, goal: f64) -> bool {
        (self.from < self.to && self.to <= goal) || (goal <= self.to && self.to < self.from)
    }
}

struct Track {
    place: f64,
    reached_at: Millis,
    seen_at: Millis,
    /// When it was first seen there since a command last came or went.
    current_since: Option<Millis>,
    /// The place before, if that was current too.
    from: Option<f64>,
}

#[derive(Default)]
pub(super) struct Travel {
    fields: Fields,
    tracks: BTreeMap<String, Track>,
    /// When it was last sent somewhere.
    sent_at: Millis,
    /// The longest that it was seen to keep a place on its way. Many motors update theirs only now and then.
    plateau: Option<Millis>,
}

impl Travel {
    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    /// `is_at_rest` if no earlier command could still be moving it.
    pub fn on_sent(&mut self, now: Millis, sent: &Sent, is_at_rest: bool) {
        if sent.travelling.is_empty() {
            return;
        }
        self.fields = sent.travelling.clone();
        self.start_over();
        if !sent.is_stop {
            self.sent_at = now;
            self.plateau = self.plateau.filter(|_| !is_at_rest);
        }
    }

    /// The gateway has finished with a command, which may have been on its way for long.
    pub fn on_released(&mut self, now: Millis, sent: &Sent) {
        self.start_over();
        if !sent.is_stop && !sent.travelling.is_empty() {
            self.sent_at = now;
        }
    }

    /// What it did so far is not the doing of the latest command.
    fn start_over(&mut self) {
        for track in self.tracks.values_mut() {
            track.current_since = None;
            track.from = None;
        }
    }

    /// Gives the moves that were made wholly after the last start.
    pub fn on_places(&mut self, now: Millis, state: &State) -> Vec<Move> {
        let mut moves = Vec::new();
        for field in &self.fields {
            let Some(place) = state.get(field).and_then(|value| value.as_f64()) else { continue };
            let mut from = None;
            match self.tracks.get_mut(field) {
                Some(track) if track.place == place => {
                    track.seen_at = now;
                    track.current_since.get_or_insert(now);
                    continue;
                }
                Some(&mut Track { place: former, seen_at, current_since: Some(since), .. }) => {
                    from = Some(former);
                    moves.push(Move { field: field.clone(), from: former, to: place });
                    let kept_for = seen_at - since;
                    if kept_for <= LONGEST_PLATEAU {
                        self.plateau = self.plateau.max(Some(kept_for));
                    }
                }
                _ => {}
            }
            let track = Track { place, reached_at: now, seen_at: now, current_since: Some(now), from };
            self.tracks.insert(field.clone(), track);
        }
        moves
    }

    /// The field's last move, unless the motor has stalled or fallen silent since.
    pub fn ongoing_move(&self, now: Millis, field: &str, is_asked: bool) -> Option<Move> {
        let track = self.tracks.get(field)?;
        let lasts = if is_asked { STALL.max(2 * self.plateau.unwrap_or(0)) } else { MOVE_LASTS };
        if now > track.reached_at + lasts.min(MOVE_LASTS) {
            return None;
        }
        Some(Move { field: field.to_owned(), from: track.from?, to: track.place })
    }

    /// By when it would have given another place, if it were running. `is_sent` if a command may be moving it.
    pub fn stirs_by(&self, is_sent: bool) -> Millis {
        match self.plateau {
            Some(plateau) => {
                let latest =
                    self.tracks.values().map(|track| track.reached_at).fold(self.sent_at, Millis::max);
                latest + 2 * plateau
            }
            None if is_sent => self.sent_at + UNKNOWN_PACE,
            None => 0,
        }
    }
}

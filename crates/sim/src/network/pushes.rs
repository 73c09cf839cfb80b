//! The life of a `sync`: leaving, being lost or held up, arriving, and completing.

use std::time::Duration;

use harmony_link::{Event, Push};

use super::{Network, Place};
use crate::{Conditions, PlatformError, store::Record};

pub(super) const MOST_UNFINISHED: usize = 32;
pub(super) const TRANSPORT_TIMEOUT: Duration = Duration::from_secs(30);
const PACKET_ROWS: usize = 2000;

/// One `sync` call. It holds one place until each of its legs has ended.
#[derive(Debug)]
pub(super) struct Sync {
    from: Place,
    install: u32,
    prefix: Option<&'static str>,
    gives_up_at: Duration,
    legs_left: usize,
    has_failed: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Leg {
    sync: u64,
    to: Place,
}

#[derive(Debug)]
pub(super) enum Step {
    Arrive { leg: Leg, records: Vec<Record>, up_to: u64, to_install: u32 },
    ArriveAgain { from: Place, to: Place, records: Vec<Record> },
    End { leg: Leg, failed: bool },
    GiveUp { stalled: u64 },
    EndExchange { id: u64, peer: Place, has_answered: bool },
    GiveUpExchange { id: u64 },
}

impl Network {
    pub fn sync(&mut self, now: Duration, from: Place, push: &Push) -> Result<(), PlatformError> {
        let is_named = |peer: &Place| {
            push.network_ids.is_empty() || push.network_ids.contains(&self.boards[*peer].network_id)
        };
        let targets: Vec<Place> = self.peers(from).filter(is_named).collect();
        self.boards[from].traffic.syncs += 1;
        if targets.is_empty() {
            Err(PlatformError::SyncRefused)
        } else if self.needs_exchange(from, &targets) {
            self.start_exchange(now, from, targets, push.key_prefix)
        } else {
            self.start_sync(now, from, targets, push.key_prefix)
        }
    }

    pub(super) fn start_sync(
        &mut self,
        now: Duration,
        from: Place,
        targets: Vec<Place>,
        prefix: Option<&'static str>,
    ) -> Result<(), PlatformError> {
        let board = &mut self.boards[from];
        if board.unfinished >= MOST_UNFINISHED || now < board.queue_full_until {
            return Err(PlatformError::SyncRefused);
        }
        board.unfinished += 1;
        board.traffic.most_unfinished = board.traffic.most_unfinished.max(board.unfinished);
        self.serial += 1;
        let sync = self.serial;
        let gives_up_at = now + TRANSPORT_TIMEOUT;
        self.syncs.insert(
            sync,
            Sync {
                from,
                install: board.install,
                prefix,
                gives_up_at,
                legs_left: targets.len(),
                has_failed: false,
            },
        );
        for to in targets {
            self.leave(now, Leg { sync, to });
        }
        Ok(())
    }

    /// When [`Self::advance`] next has something to do.
    pub fn next_due(&self) -> Option<Duration> {
        self.agenda.keys().next().map(|(at, _)| *at)
    }

    pub fn advance(&mut self, now: Duration) {
        while let Some(due) = self.agenda.first_entry().filter(|due| due.key().0 <= now) {
            match due.remove() {
                Step::Arrive { leg, records, up_to, to_install } => {
                    self.arrive(now, leg, records, up_to, to_install)
                }
                Step::ArriveAgain { from, to, records } if self.is_open(now, from, to) => {
                    self.commit(from, to, &records)
                }
                Step::ArriveAgain { .. } => {}
                Step::End { leg, failed } => self.end(leg, failed),
                Step::GiveUp { stalled } => {
                    if let Some(leg) = self.stalled.remove(&stalled) {
                        self.end(leg, true);
                    }
                }
                Step::EndExchange { id, peer, has_answered } => {
                    self.end_exchange(now, id, peer, has_answered)
                }
                Step::GiveUpExchange { id } => self.give_up_exchange(now, id),
            }
        }
    }

    pub(super) fn schedule(&mut self, at: Duration, step: Step) {
        self.serial += 1;
        self.agenda.insert((at, self.serial), step);
    }

    pub(super) fn trip(&mut self) -> Duration {
        let Conditions { latency, jitter, .. } = self.conditions;
        (latency + jitter.mul_f64(2.0 * self.rng.f64())).saturating_sub(jitter)
    }

    pub(super) fn is_open(&self, now: Duration, from: Place, to: Place) -> bool {
        let sender = &self.boards[from];
        let receiver = &self.boards[to];
        !(sender.is_mute
            || receiver.is_deaf
            || sender.has_left
            || receiver.has_left
            || now < receiver.service_back_at)
    }

    /// Whether the way is shut although nobody has been told, so that what takes it waits.
    pub(super) fn is_cut(&self, from: Place, to: Place) -> bool {
        let sender = &self.boards[from];
        let receiver = &self.boards[to];
        !sender.has_left && !receiver.has_left && (sender.is_mute || receiver.is_deaf)
    }

    /// Holds up or fails a leg whose way is shut. True if the way is open.
    fn passes(&mut self, now: Duration, leg: Leg) -> bool {
        let Sync { from, gives_up_at, .. } = self.syncs[&leg.sync];
        if self.is_open(now, from, leg.to) {
            return true;
        }
        if self.is_cut(from, leg.to) {
            self.serial += 1;
            self.stalled.insert(self.serial, leg);
            self.schedule(gives_up_at, Step::GiveUp { stalled: self.serial });
        } else {
            self.fail_after_round_trip(now, leg);
        }
        false
    }

    fn fail_after_round_trip(&mut self, now: Duration, leg: Leg) {
        let round_trip = self.trip() + self.trip();
        self.schedule(now + round_trip, Step::End { leg, failed: true });
    }

    fn leave(&mut self, now: Duration, leg: Leg) {
        if !self.passes(now, leg) {
            return;
        }
        let Sync { from, install, prefix, .. } = self.syncs[&leg.sync];
        if self.rng.f64() < self.conditions.loss || install != self.boards[from].install {
            return self.fail_after_round_trip(now, leg);
        }
        let (records, up_to) = self.boards[from].store.outgoing(leg.to, prefix);
        let arrival = now + self.trip();
        let again = (self.rng.f64() < self.conditions.duplicate).then(|| records.clone());
        self.schedule(arrival, Step::Arrive { leg, records, up_to, to_install: self.boards[leg.to].install });
        if let Some(records) = again {
            let later = arrival + self.trip();
            self.schedule(later, Step::ArriveAgain { from, to: leg.to, records });
        }
    }

    /// Lets go whatever a cut no longer holds.
    pub(super) fn release_stalled(&mut self, now: Duration) {
        for leg in std::mem::take(&mut self.stalled).into_values() {
            self.leave(now, leg);
        }
        self.release_stalled_exchanges(now);
    }

    fn arrive(&mut self, now: Duration, leg: Leg, records: Vec<Record>, up_to: u64, to_install: u32) {
        if !self.passes(now, leg) {
            return;
        }
        let Sync { from, install, prefix, .. } = self.syncs[&leg.sync];
        self.commit(from, leg.to, &records);
        if install == self.boards[from].install && to_install == self.boards[leg.to].install {
            self.boards[from].store.mark_delivered(leg.to, prefix, up_to);
        }
        let back = now + self.trip();
        self.schedule(back, Step::End { leg, failed: false });
    }

    fn commit(&mut self, from: Place, to: Place, records: &[Record]) {
        for packet in records.chunks(PACKET_ROWS) {
            let rows = self.boards[to].store.receive(from, packet);
            if !rows.is_empty() && self.rng.f64() >= self.conditions.drop_notifications {
                self.notify(to, Event::Arrived(rows));
            }
        }
    }

    fn end(&mut self, leg: Leg, failed: bool) {
        let Some(sync) = self.syncs.get_mut(&leg.sync) else { return };
        sync.legs_left -= 1;
        sync.has_failed |= failed;
        let Sync { from, install, prefix, legs_left: 0, has_failed, .. } = *sync else { return };
        self.syncs.remove(&leg.sync);
        if install == self.boards[from].install {
            self.boards[from].unfinished -= 1;
            self.complete(from, prefix, has_failed);
        }
    }

    pub(super) fn complete(&mut self, from: Place, prefix: Option<&'static str>, failed: bool) {
        if prefix.is_none() {
            self.notify(from, Event::PushEnded { failed });
        }
    }
}

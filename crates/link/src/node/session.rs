//! What one boot of one hub has asked of this node.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use harmony_home::{Code, Command, Failure};

use super::devices::{Devices, Prepared, Rejection};
use crate::{
    Id, Millis, Safeguard, Safeguards,
    rows::{Commands, Confirm, Ending, Entry, Order, Verdict},
};

/// A quick driver's verdict saves the push that would only have said "received".
const RECEIPT_DELAY: Millis = 10;

#[derive(Debug, Default)]
pub(super) struct Session {
    pub heard_at: Millis,
    pub answer_at: Option<Millis>,
    newest_rev: u64,
    /// A row holds every command that its hub still waits on, so all up to this have been seen.
    highest_seq: u64,
    queued: BTreeMap<u64, Queued>,
    started: BTreeSet<u64>,
    verdicts: BTreeMap<u64, Verdict>,
}

#[derive(Debug)]
struct Queued {
    device: String,
    command: Command,
    deadline: Millis,
}

/// A command whose turn has come, and whose device has been claimed for it.
pub(super) struct Due {
    pub seq: u64,
    pub deadline: Millis,
    pub prepared: Prepared,
}

impl Session {
    pub fn is_news(&self, rev: u64, safeguards: Safeguards) -> bool {
        rev > self.newest_rev || safeguards.lacks(Safeguard::DuplicateCheck)
    }

    pub fn read(&mut self, now: Millis, rev: u64, row: Commands, own_boot: Id, safeguards: Safeguards) {
        self.heard_at = now;
        self.newest_rev = rev;
        // For another boot the answer alone matters: its stamp tells the hub who is running now.
        if row.to_boot == Some(own_boot) || safeguards.lacks(Safeguard::BootId) {
            self.take_orders(row, safeguards);
        }
        let due = if self.queued.is_empty() || !self.verdicts.is_empty() { now } else { now + RECEIPT_DELAY };
        self.answer_at = Some(self.answer_at.map_or(due, |earlier| earlier.min(due)));
    }

    fn take_orders(&mut self, row: Commands, safeguards: Safeguards) {
        let listed: BTreeSet<u64> =
            row.commands.iter().map(Entry::seq).chain(row.cancelled.iter().copied()).collect();
        self.queued.retain(|seq, _| listed.contains(seq));
        self.started.retain(|seq| listed.contains(seq));
        self.verdicts.retain(|seq, _| listed.contains(seq));
        for entry in row.commands {
            match entry {
                Entry::Readable(order) => self.take_order(order, safeguards),
                Entry::Unreadable { seq } => self.refuse_unreadable(seq),
            }
        }
        for seq in row.cancelled {
            if self.queued.remove(&seq).is_some() || seq > self.highest_seq {
                self.verdicts.insert(seq, Verdict::new(seq, Ending::Cancelled));
            }
        }
        self.highest_seq = listed.last().map_or(self.highest_seq, |last| self.highest_seq.max(*last));
    }

    fn take_order(&mut self, order: Order, safeguards: Safeguards) {
        let Order { seq, device, command, deadline, .. } = order;
        if let Some(queued) = self.queued.get_mut(&seq) {
            // Every deadline that the hub writes is safe, and a fresher stamp makes a later one.
            queued.deadline = queued.deadline.max(deadline);
        } else if seq > self.highest_seq || safeguards.lacks(Safeguard::DuplicateCheck) {
            self.verdicts.remove(&seq);
            self.queued
                .insert(seq, Queued { device: device.into_owned(), command: command.into_owned(), deadline });
        }
    }

    /// A number that has been seen before keeps the fate that it has.
    fn refuse_unreadable(&mut self, seq: u64) {
        if seq > self.highest_seq && !self.queued.contains_key(&seq) {
            let failure =
                Failure::new(Code::BadRequest, "its board cannot read the command, and may need an update");
            self.verdicts.insert(seq, Verdict::not_started(seq, Ending::Refused, failure));
        }
    }

    /// Starts, for each idle device, its first command that is still in time.
    ///
    /// One whose deadline has passed stays queued, because the hub may yet extend it, until a
    /// later command for its device starts; from then on it would be out of order.
    pub fn start_due(&mut self, now: Millis, safeguards: Safeguards, devices: &mut Devices) -> Vec<Due> {
        let mut due = Vec::new();
        let mut order: Vec<u64> = self.queued.keys().copied().collect();
        if safeguards.lacks(Safeguard::Ordering) {
            order.reverse();
        }
        let mut overdue: Vec<u64> = Vec::new();
        for seq in order {
            let queued = &self.queued[&seq];
            let deadline = if safeguards.lacks(Safeguard::Deadline) { Millis::MAX } else { queued.deadline };
            if now >= deadline {
                overdue.push(seq);
                continue;
            }
            let Some(claim) = devices.claim(&queued.device, &queued.command) else { continue };
            let passed: Vec<u64> =
                overdue.extract_if(.., |earlier| self.queued[earlier].device == queued.device).collect();
            for seq in passed {
                self.queued.remove(&seq);
                self.record(Verdict::new(seq, Ending::Expired));
            }
            self.queued.remove(&seq);
            match claim {
                Ok(prepared) => {
                    self.started.insert(seq);
                    due.push(Due { seq, deadline, prepared });
                }
                Err(Rejection { result, failure }) => self.record(Verdict::not_started(seq, result, failure)),
            }
        }
        due
    }

    /// Keeps a driver's verdict for as long as the hub goes on asking.
    pub fn end(&mut self, verdict: Verdict) {
        if self.started.remove(&verdict.seq) {
            self.record(verdict);
        }
    }

    fn record(&mut self, verdict: Verdict) {
        self.verdicts.insert(verdict.seq, verdict);
        self.answer_at = Some(0);
    }

    pub fn take_answer(&mut self, now: Millis, hub_boot: Id) -> Option<Confirm<'_>> {
        self.answer_at.take_if(|at| *at <= now)?;
        Some(Confirm {
            hub_boot,
            ack: self.newest_rev,
            verdicts: self.verdicts.values().map(Cow::Borrowed).map(Entry::Readable).collect(),
        })
    }
}

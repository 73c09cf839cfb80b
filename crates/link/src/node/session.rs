//! What one boot of one hub has asked of this node.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use harmony_home::{Code, Command, Failure};

use super::{
    devices::{Devices, Prepared, Rejection, Turn, is_stop},
    event_log::{EventLog, Reader},
};
use crate::{
    Id, Millis, Safeguard, Safeguards,
    rows::{Commands, Confirm, Ending, Entry, Order, UnderWay, Verdict},
};

/// A quick driver's verdict saves the push that would only have said "received".
const RECEIPT_DELAY: Millis = 10;
/// With the largest page of events, and sealed, this leaves a row under the store's 4 MiB.
const MOST_VERDICT_BYTES: usize = 2_800_000;

#[derive(Debug, Default)]
pub(super) struct Session {
    pub heard_at: Millis,
    pub answer_at: Option<Millis>,
    /// Since the last answer.
    pub has_new_verdict: bool,
    /// `None` for a hub that takes no events.
    pub reader: Option<Reader>,
    newest_rev: u64,
    /// A row holds every command that its hub still waits on, so all up to this have been seen.
    highest_seq: u64,
    queued: BTreeMap<u64, Queued>,
    started: BTreeSet<u64>,
    under_way: BTreeMap<u64, UnderWay>,
    verdicts: BTreeMap<u64, Verdict>,
}

#[derive(Debug)]
struct Queued {
    device: String,
    command: Command,
    deadline: Millis,
}

impl Queued {
    /// A query changes nothing, so it may be passed and still run.
    fn changes(&self, device_id: &str) -> bool {
        self.device == device_id && !self.command.is_query()
    }
}

/// A command whose turn has come, and whose device has been claimed for it.
pub(super) struct Due {
    pub seq: u64,
    pub deadline: Millis,
    pub prepared: Prepared,
    /// The device is being taken from a command that is running.
    pub interrupts: bool,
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
        self.under_way.retain(|seq, _| listed.contains(seq));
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

    /// Starts, for each device that is idle or may be interrupted, its first command that is still in time.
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
        let mut blocked: Vec<u64> = Vec::new();
        for seq in order {
            let queued = &self.queued[&seq];
            let deadline = if safeguards.lacks(Safeguard::Deadline) { Millis::MAX } else { queued.deadline };
            if now >= deadline {
                overdue.push(seq);
                continue;
            }
            let turn = devices.turn(&queued.device, &queued.command);
            if turn == Turn::Busy || (turn == Turn::Interrupt && self.must_wait(now, seq, &blocked)) {
                blocked.push(seq);
                continue;
            }
            let claim = devices.claim(&queued.device, &queued.command);
            let interrupts = turn == Turn::Interrupt;
            let mut superseded = Vec::new();
            if interrupts && claim.is_ok() && !safeguards.lacks(Safeguard::Passing) {
                superseded
                    .extend(blocked.extract_if(.., |earlier| self.queued[earlier].changes(&queued.device)));
            }
            let passed: Vec<u64> =
                overdue.extract_if(.., |earlier| self.queued[earlier].device == queued.device).collect();
            for seq in passed {
                self.queued.remove(&seq);
                self.record(Verdict::new(seq, Ending::Expired));
            }
            for seq in superseded {
                self.queued.remove(&seq);
                self.record(Verdict::passed_by_stop(seq));
            }
            self.queued.remove(&seq);
            match claim {
                Ok(prepared) => {
                    self.started.insert(seq);
                    due.push(Due { seq, deadline, prepared, interrupts });
                }
                Err(Rejection { result, failure }) => self.record(Verdict::not_started(seq, result, failure)),
            }
        }
        due
    }

    /// For a command that could interrupt. Only a `stop` passes other commands, and nothing is
    /// started that a `stop` is already waiting to end.
    fn must_wait(&self, now: Millis, seq: u64, blocked: &[u64]) -> bool {
        let Queued { device, command, .. } = &self.queued[&seq];
        let ends_it =
            |later: &Queued| later.device == *device && is_stop(&later.command) && now < later.deadline;
        !is_stop(command)
            && (blocked.iter().any(|earlier| self.queued[earlier].changes(device))
                || self.queued.range(seq..).any(|(_, later)| ends_it(later)))
    }

    /// The hub is told at once, and again in every answer, so that it knows when its time runs out.
    pub fn set_under_way(&mut self, under_way: UnderWay) {
        if self.started.contains(&under_way.seq) {
            self.under_way.insert(under_way.seq, under_way);
            self.answer_at = Some(0);
        }
    }

    pub fn end_under_way(&mut self, seq: u64) {
        if self.under_way.remove(&seq).is_some() {
            self.answer_at = Some(0);
        }
    }

    /// Keeps a driver's verdict for as long as the hub goes on asking.
    pub fn end(&mut self, verdict: Verdict) {
        if self.started.remove(&verdict.seq) {
            self.under_way.remove(&verdict.seq);
            self.record(verdict);
        }
    }

    fn record(&mut self, verdict: Verdict) {
        self.verdicts.insert(verdict.seq, verdict);
        self.has_new_verdict = true;
        self.answer_at = Some(0);
    }

    pub fn take_answer<'a>(
        &'a mut self,
        now: Millis,
        hub_boot: Id,
        log: &'a EventLog,
    ) -> Option<Confirm<'a>> {
        self.answer_at.take_if(|at| *at <= now)?;
        let mut bytes = 0;
        let mut fits = |most: usize| {
            bytes += most;
            bytes <= MOST_VERDICT_BYTES
        };
        let verdicts = self.verdicts.values().take_while(|verdict| fits(verdict.most_bytes()));
        let verdicts: Vec<_> = verdicts.map(Cow::Borrowed).map(Entry::Readable).collect();
        let under_way = self.under_way.values().take_while(|under_way| fits(under_way.most_bytes()));
        Some(Confirm {
            hub_boot,
            ack: self.newest_rev,
            more: verdicts.len() < self.verdicts.len(),
            verdicts,
            under_way: under_way.map(Cow::Borrowed).collect(),
            events: self.reader.and_then(|reader| log.page_for(reader)),
        })
    }
}

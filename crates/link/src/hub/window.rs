//! The commands that one board has been, or is about to be, sent and has not answered.

use std::{borrow::Cow, collections::BTreeMap};

use super::{Outcome, Request, Ticket};
use crate::{
    Millis, Output,
    rows::{Entry, Order},
    store::Store,
};

/// These keep a row small. The second half is only for devices with nothing in the window,
/// so that slow devices cannot shut the others out.
const SIZE: usize = 1024;
const PER_DEVICE: usize = 64;
/// Further places that only a `stop` may take, so that it does not wait for other devices.
const STOP_ROOM: usize = 256;

#[derive(Debug)]
pub(super) struct Waiting {
    pub ticket: Ticket,
    pub request: Request,
    /// On the hub's clock: when the caller is answered, at the latest.
    pub deadline: Millis,
    /// When it was first written for the boot that is now addressed. From then on it may travel.
    pub written_at: Option<Millis>,
    is_cancelled: bool,
}

impl Waiting {
    pub fn new(ticket: Ticket, request: Request, deadline: Millis) -> Self {
        Self { ticket, request, deadline, written_at: None, is_cancelled: false }
    }

    pub fn settle(self, outcome: Outcome, store: &mut Store) {
        store.outputs.push(Output::Settled(self.ticket, outcome));
    }
}

#[derive(Debug, Default)]
pub(super) struct Window {
    /// Whether the board must be told something new, rather than the same again.
    pub has_news: bool,
    by_seq: BTreeMap<u64, Waiting>,
    per_device: BTreeMap<String, usize>,
    last_seq: u64,
}

impl Window {
    /// Its first command has the next number.
    pub fn after(last_seq: u64) -> Self {
        Self { last_seq, ..Self::default() }
    }

    pub fn last_seq(&self) -> u64 {
        self.last_seq
    }

    pub fn len(&self) -> usize {
        self.by_seq.len()
    }

    pub fn has_room_for(&self, request: &Request) -> bool {
        match self.per_device.get(&request.device_id) {
            own if request.command.action == "stop" => {
                own.is_none_or(|own| *own < PER_DEVICE) && self.len() < SIZE + STOP_ROOM
            }
            None => self.len() < SIZE,
            Some(own) => *own < PER_DEVICE && self.len() < SIZE / 2,
        }
    }

    pub fn admit(&mut self, waiting: Waiting) {
        *self.per_device.entry(waiting.request.device_id.clone()).or_default() += 1;
        self.last_seq += 1;
        self.by_seq.insert(self.last_seq, waiting);
        self.has_news = true;
    }

    pub fn cancel(&mut self, ticket: Ticket) {
        if let Some(waiting) = self.by_seq.values_mut().find(|waiting| waiting.ticket == ticket) {
            waiting.is_cancelled = true;
            self.has_news = true;
        }
    }

    pub fn get(&self, seq: u64) -> Option<&Waiting> {
        self.by_seq.get(&seq)
    }

    pub fn remove(&mut self, seq: u64) -> Option<Waiting> {
        let waiting = self.by_seq.remove(&seq)?;
        let device_id = &waiting.request.device_id;
        match self.per_device.get_mut(device_id) {
            Some(own) if *own > 1 => *own -= 1,
            _ => drop(self.per_device.remove(device_id)),
        }
        Some(waiting)
    }

    pub fn remove_where(&mut self, is_over: impl Fn(&Waiting) -> bool) -> Vec<Waiting> {
        let over: Vec<u64> =
            self.by_seq.iter().filter(|(_, waiting)| is_over(waiting)).map(|(seq, _)| *seq).collect();
        let mut removed = Vec::new();
        for seq in over {
            removed.extend(self.remove(seq));
        }
        removed
    }

    /// The commands are now for another boot, to which none has been written.
    pub fn readdress(&mut self) {
        for waiting in self.by_seq.values_mut() {
            waiting.written_at = None;
        }
        self.has_news = !self.by_seq.is_empty();
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        self.by_seq.values().map(|waiting| waiting.deadline).min()
    }

    pub fn wants_retries(&self) -> bool {
        self.by_seq.values().any(|waiting| !waiting.is_cancelled)
    }

    /// The orders and the cancelled numbers of a row that is being written now.
    pub fn write(
        &mut self,
        now: Millis,
        on_board: impl Fn(Millis) -> Millis,
    ) -> (Vec<Entry<Order<'_>>>, Vec<u64>) {
        self.has_news = false;
        let mut orders = Vec::with_capacity(self.by_seq.len());
        let mut cancelled = Vec::new();
        for (seq, waiting) in &mut self.by_seq {
            waiting.written_at.get_or_insert(now);
            if waiting.is_cancelled {
                cancelled.push(*seq);
                continue;
            }
            orders.push(Entry::Readable(Order {
                seq: *seq,
                r#type: waiting.request.order_type(),
                device: Cow::Borrowed(&waiting.request.device_id),
                command: Cow::Borrowed(&waiting.request.command),
                deadline: on_board(waiting.deadline),
            }));
        }
        (orders, cancelled)
    }
}

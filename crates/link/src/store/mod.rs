//! The way to the store: which rows are waiting to be written, and who is owed a push.

mod budget;

use std::{collections::BTreeMap, sync::Arc};

pub(crate) use budget::Budget;

use crate::{
    Call, CallId, Millis, Output, Push, Quota, Row,
    roster::{GreetingGroup, Roster},
    rows::HELLO_PREFIX,
};

/// The most that `putBatch` is declared to take.
const BATCH_ROWS: usize = 128;
const WRITE_PATIENCE: Millis = 500;
const FIRST_BACKOFF: Millis = 10;
const LAST_BACKOFF: Millis = 320;

/// One write is under way at a time: the platform runs calls on a thread pool, where two could
/// swap. Whatever happens meanwhile shares the next write, which is how a scene costs one push.
#[derive(Debug)]
pub(crate) struct Store {
    pub budget: Budget,
    pub outputs: Vec<Output>,
    unwritten: BTreeMap<Arc<str>, Arc<str>>,
    to_greet: BTreeMap<String, GreetingGroup>,
    writing: Option<Writing>,
    backoff: Millis,
    resume_at: Millis,
    last_call: CallId,
}

#[derive(Debug)]
struct Writing {
    call: CallId,
    since: Millis,
    rows: Vec<Row>,
    push: Option<Push>,
    /// Set when the push is a greeting.
    greeted: Option<GreetingGroup>,
}

impl Store {
    pub fn new(quota: Box<dyn Quota>) -> Self {
        Self {
            budget: Budget::new(quota),
            outputs: Vec::new(),
            unwritten: BTreeMap::new(),
            to_greet: BTreeMap::new(),
            writing: None,
            backoff: 0,
            resume_at: 0,
            last_call: 0,
        }
    }

    pub fn call(&mut self, call: Call) -> CallId {
        self.last_call = self.last_call.wrapping_add(1);
        self.outputs.push(Output::Call(self.last_call, call));
        self.last_call
    }

    pub fn put(&mut self, row: Row) {
        self.unwritten.insert(row.key, row.value);
    }

    /// Pushes only the hello row, so that a board that is no hub is spared everything else.
    pub fn greet(&mut self, network_id: &str, group: GreetingGroup) {
        self.to_greet.insert(network_id.to_owned(), group);
    }

    pub fn keep_only(&mut self, is_listed: impl Fn(&str) -> bool) {
        self.to_greet.retain(|network_id, _| is_listed(network_id));
        // Or its failure would bring back a greeting that can only fail, ahead of every other push.
        if let Some(Writing { push: Some(push), .. }) = &mut self.writing {
            push.network_ids.retain(|network_id| is_listed(network_id));
        }
        self.budget.keep_only(is_listed);
    }

    /// Whether a write could start now. Rows are composed only then, so that they leave fresh.
    pub fn is_free(&mut self, now: Millis) -> bool {
        if let Some(stuck) = self.writing.take_if(|writing| now >= writing.since + WRITE_PATIENCE) {
            self.try_again(now, stuck, "no answer");
        }
        self.writing.is_none() && now >= self.resume_at
    }

    /// When [`Self::is_free`] turns true without any event.
    pub fn free_at(&self) -> Millis {
        self.writing.as_ref().map_or(self.resume_at, |writing| writing.since + WRITE_PATIENCE)
    }

    pub fn write(&mut self, now: Millis, roster: &Roster) {
        let mut rows = Vec::new();
        while rows.len() < BATCH_ROWS
            && let Some((key, value)) = self.unwritten.pop_first()
        {
            rows.push(Row { key, value });
        }
        let greeted = self.to_greet.values().min().copied();
        let push = match greeted {
            _ if !self.unwritten.is_empty() => None,
            Some(group) => Some(self.take_greeting(group)),
            None => Some(Push { network_ids: self.budget.spend(now, roster), key_prefix: None }),
        };
        let push = push.filter(|push| !push.network_ids.is_empty());
        if !rows.is_empty() || push.is_some() {
            let call = self.call(Call::Write { rows: rows.clone(), push: push.clone() });
            self.writing = Some(Writing { call, since: now, rows, push, greeted });
        }
    }

    fn take_greeting(&mut self, group: GreetingGroup) -> Push {
        let members = self.to_greet.iter().filter(|(_, own)| **own == group);
        let network_ids = members.map(|(network_id, _)| network_id.clone()).collect();
        self.to_greet.retain(|_, own| *own != group);
        Push { network_ids, key_prefix: Some(HELLO_PREFIX) }
    }

    /// Takes the reply if it is to the write under way.
    pub fn on_reply(&mut self, now: Millis, call: CallId, error: Option<&str>) {
        let Some(writing) = self.writing.take_if(|writing| writing.call == call) else { return };
        match error {
            None => self.backoff = 0,
            Some(error) => self.try_again(now, writing, error),
        }
    }

    fn try_again(&mut self, now: Millis, failed: Writing, cause: &str) {
        if self.backoff == 0 {
            tracing::warn!("a write to the store failed and will be tried again: {cause}");
        }
        // One cause is a network id that has changed.
        self.call(Call::ListNeighbours);
        self.backoff = (self.backoff * 2).clamp(FIRST_BACKOFF, LAST_BACKOFF);
        self.resume_at = now + self.backoff;
        for row in failed.rows {
            self.unwritten.entry(row.key).or_insert(row.value);
        }
        let Some(Push { network_ids, .. }) = failed.push else { return };
        match failed.greeted {
            Some(group) => {
                self.to_greet.extend(network_ids.into_iter().map(|network_id| (network_id, group)))
            }
            None => self.budget.refund(&network_ids),
        }
    }

    pub fn next_wake(&self) -> Option<Millis> {
        let has_work = self.writing.is_some() || !self.unwritten.is_empty() || !self.to_greet.is_empty();
        let due = if has_work { Some(0) } else { self.budget.next_wake() };
        due.map(|due| due.max(self.free_at()))
    }
}

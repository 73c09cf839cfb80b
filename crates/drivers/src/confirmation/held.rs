//! The commands to one device that its gateway may not have finished with.
//!
//! They outlive their jobs: while one is held, it could still undo a later command.

use std::collections::VecDeque;

use harmony_link::Millis;
use serde_json::Value;

use super::{Fields, MessageId, Report, Sent};

/// Longer than a gateway goes on trying a device that is awake. A receipt is not expected after it.
const RECEIPT_PATIENCE: Millis = 30_000;
/// A command is dropped for a later one, which is held at least as long.
const MOST_HELD: usize = 8;

struct Held {
    sent: Sent,
    /// A question from this time on is behind the command, so its answer releases it.
    passed_at: Millis,
    first_question_behind: Option<MessageId>,
}

#[derive(Default)]
pub(super) struct HeldCommands {
    commands: VecDeque<Held>,
    /// So many of them have failed, but the gateway does not say which.
    failures: usize,
}

impl HeldCommands {
    pub fn add(&mut self, now: Millis, sent: &Sent) {
        if self.commands.len() == MOST_HELD {
            self.commands.pop_front();
        }
        let passed_at = if sent.has_receipt { now + RECEIPT_PATIENCE } else { now };
        self.commands.push_back(Held { sent: sent.clone(), passed_at, first_question_behind: None });
    }

    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    pub fn oldest(&self) -> Option<MessageId> {
        self.commands.front().map(|held| held.sent.id)
    }

    pub fn fields(&self) -> Fields {
        self.commands.iter().flat_map(|held| held.sent.fields()).collect()
    }

    pub fn wants(&self, field: &str, value: &Value) -> bool {
        self.commands.iter().any(|held| held.sent.wanted.get(field) == Some(value))
    }

    /// For when the connection was lost, and any receipts with it.
    pub fn expect_no_receipts(&mut self) {
        for held in &mut self.commands {
            held.passed_at = 0;
        }
    }

    pub fn on_asked(&mut self, now: Millis, question: MessageId) {
        for held in self.commands.iter_mut().filter(|held| now >= held.passed_at) {
            held.first_question_behind.get_or_insert(question);
        }
    }

    pub fn release(&mut self, command: MessageId) -> Vec<Sent> {
        self.release_where(|held| held.sent.id == command)
    }

    /// All are released once there are as many failures as commands.
    pub fn release_failed(&mut self) -> Vec<Sent> {
        self.failures += 1;
        self.release_if_all_failed()
    }

    fn release_if_all_failed(&mut self) -> Vec<Sent> {
        if self.failures < self.commands.len() {
            return Vec::new();
        }
        self.failures = 0;
        self.commands.drain(..).map(|held| held.sent).collect()
    }

    pub fn release_answered(&mut self, question: MessageId) -> Vec<Sent> {
        self.release_where(|held| {
            held.sent.id == question || held.first_question_behind.is_some_and(|first| question >= first)
        })
    }

    /// A change to just what a command wanted shows that it has arrived. Of several that wanted the
    /// same, it speaks for one only. A motion is sent without waiting for those before it, so the
    /// change may be a later one's doing; it waits for its own answer, if it will have one.
    pub fn release_shown(&mut self, report: &Report) -> Vec<Sent> {
        let shown = self.commands.iter().position(|Held { sent, .. }| {
            (sent.travelling.is_empty() || sent.asked_with_it.is_empty())
                && sent.wanted.iter().all(|(field, value)| report.state.get(field) == Some(value))
                && sent.wanted.keys().any(|field| report.changed.contains(field))
        });
        let Some(held) = shown.and_then(|index| self.commands.remove(index)) else { return Vec::new() };
        let mut released = vec![held.sent];
        released.extend(self.release_if_all_failed());
        released
    }

    fn release_where(&mut self, is_released: impl Fn(&Held) -> bool) -> Vec<Sent> {
        let mut released = Vec::new();
        for held in std::mem::take(&mut self.commands) {
            if is_released(&held) {
                released.push(held.sent);
                // A failure may have been this one's.
                self.failures = self.failures.saturating_sub(1);
            } else {
                self.commands.push_back(held);
            }
        }
        released
    }
}

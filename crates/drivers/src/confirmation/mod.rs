//! Deciding when a command that went through a gateway is confirmed. No I/O: a driver tells a
//! [`Confirmer`] the time and what it hears, and does what [`Confirmer::poll`] says.
//!
//! What a gateway shows may be remembered, or merely hoped for. So a field that the device can be
//! asked for counts only from the answer to a numbered question, put after the gateway had finished
//! with this command and with every earlier one. Other fields rest on the gateway's word.

mod check;
mod hearing;
mod held;
mod inquiry;
mod messages;
mod motions;
mod standstill;
mod travel;

use std::collections::BTreeSet;

use check::Check;
use harmony_home::State;
use harmony_link::{JobEnd, Millis};
use held::HeldCommands;
use inquiry::Inquiry;
pub use messages::{Basis, Report, Sent, Step};
use motions::Motions;
use serde_json::Value;
use standstill::Standstill;
use travel::Travel;

/// Names of fields of a state.
pub type Fields = BTreeSet<String>;
/// Numbers one device's questions and commands, in the order they are sent.
pub type MessageId = u64;

/// A verdict needs time to reach the hub, or the caller hears no cause.
const LONGEST_MARGIN: Millis = 200;
/// The longest that a command waits for what it can do without.
const LONGEST_PREPARATION: Millis = 5000;
/// How much longer a device is given that was still changing when its command ran out of time.
const REST_OF_A_FADE: Millis = 5000;
const UNDELIVERED: &str = "its gateway could not deliver the command";

enum Phase {
    /// `get_status`.
    Querying(Inquiry),
    /// Learning the basis, and letting earlier commands leave the gateway.
    Preparing {
        inquiry: Inquiry,
        basis: Basis,
        send_by: Millis,
        /// It is meant to take the place of earlier commands, so it waits for none.
        is_urgent: bool,
    },
    Checking(Box<Check>),
    Stopping(Box<Standstill>),
}

struct Job {
    phase: Phase,
    askable: Fields,
    give_up_at: Millis,
}

/// One device's current job, and the commands that its gateway may still hold.
#[derive(Default)]
pub struct Confirmer {
    job: Option<Job>,
    held: HeldCommands,
    motions: Motions,
    /// Those of a device that cannot be asked. Their end may never show, so they hold up no confirmation.
    unasked_motions: Motions,
    travel: Travel,
    last_id: MessageId,
    /// Fields whose last known value is in doubt, to be asked for once with nobody waiting.
    to_refresh: Fields,
}

fn give_up_at(now: Millis, deadline: Millis) -> Millis {
    deadline - (deadline.saturating_sub(now) / 8).min(LONGEST_MARGIN)
}

fn send_by(now: Millis, deadline: Millis) -> Millis {
    now + (deadline.saturating_sub(now) / 2).min(LONGEST_PREPARATION)
}

impl Confirmer {
    /// `askable` are the fields that the device itself answers for.
    pub fn start_query(&mut self, now: Millis, deadline: Millis, askable: Fields, fields: Fields) {
        let inquiry = Inquiry::new(fields, &askable, self.last_id + 1, now);
        self.job =
            Some(Job { phase: Phase::Querying(inquiry), askable, give_up_at: give_up_at(now, deadline) });
    }

    pub fn start_command(&mut self, now: Millis, deadline: Millis, askable: Fields, basis: Basis) {
        let mut fields = basis.fields.clone();
        // Asking wakes the gateway's queue, and the answer may show that it is empty.
        fields.extend(self.held.fields().intersection(&askable).cloned());
        fields.extend(self.motions.fields().intersection(&askable).cloned());
        let inquiry = Inquiry::new(fields, &askable, self.last_id + 1, now);
        let phase = Phase::Preparing { inquiry, basis, send_by: send_by(now, deadline), is_urgent: false };
        self.job = Some(Job { phase, askable, give_up_at: give_up_at(now, deadline) });
    }

    /// As [`Self::start_command`], for a motion that takes over from any other. A running job is dropped.
    pub fn start_motion(&mut self, now: Millis, deadline: Millis, askable: Fields, basis: Basis) {
        let inquiry = Inquiry::new(basis.fields.clone(), &askable, self.last_id + 1, now);
        let phase = Phase::Preparing { inquiry, basis, send_by: send_by(now, deadline), is_urgent: true };
        self.job = Some(Job { phase, askable, give_up_at: give_up_at(now, deadline) });
    }

    pub fn on_sent(&mut self, now: Millis, sent: Sent) {
        let Some(job) = &mut self.job else { return };
        let is_alone = self.held.is_empty();
        self.travel.on_sent(now, &sent, is_alone && self.motions.is_empty());
        if !sent.fields().is_disjoint(&job.askable) {
            self.held.add(now, &sent);
        } else if !sent.travelling.is_empty() && !sent.is_stop {
            self.unasked_motions.add(sent.wanted.clone(), now + sent.motion_time);
        }
        job.phase = if sent.is_stop {
            Phase::Stopping(Box::new(Standstill::new(now, job.give_up_at, &sent, &job.askable)))
        } else {
            Phase::Checking(Box::new(Check::new(now, job.give_up_at, sent, &job.askable, is_alone)))
        };
    }

    /// Forgets a job that the driver could not send, and has ended itself.
    pub fn abandon(&mut self) {
        self.job = None;
    }

    /// By when a motor that is running would have given another place.
    fn stirs_by(&self) -> Millis {
        self.travel.stirs_by(!self.motions.is_empty())
    }

    /// Whether the device itself shows that it is moving towards what the running command wants.
    pub fn is_under_way(&self, now: Millis) -> bool {
        let Some(Job { phase: Phase::Checking(check), .. }) = &self.job else { return false };
        self.held.is_empty() && check.is_under_way(now, &self.travel, [&self.motions, &self.unasked_motions])
    }

    /// What the device gave while a motion could go on is out of date once that is over.
    fn end_overdue_motions(&mut self, now: Millis) {
        self.unasked_motions.take_overdue(now);
        let mut fields = self.motions.take_overdue(now);
        if let Some(Job { phase: Phase::Checking(check), .. }) = &mut self.job
            && !fields.is_disjoint(check.inquiry.device_fields())
        {
            check.start_over(now, self.last_id + 1);
            fields = &fields - check.inquiry.device_fields();
        }
        self.to_refresh.extend(fields);
    }

    /// The way to the device is lost. Gives the end of the job, if there is one.
    pub fn interrupt(&mut self, cause: &str) -> Option<JobEnd> {
        self.held.expect_no_receipts();
        Some(match self.job.take()?.phase {
            Phase::Querying(_) => JobEnd::Unconfirmed(cause.to_owned()),
            Phase::Preparing { .. } => JobEnd::Unreachable(cause.to_owned()),
            Phase::Checking(_) | Phase::Stopping(_) => JobEnd::MayStillRun(cause.to_owned()),
        })
    }

    /// Whether a value that the gateway shows may be only its hope for a command. Call it before
    /// [`Self::on_report`], which may take the report as that command's receipt.
    pub fn doubts(&self, field: &str, value: &Value) -> bool {
        let is_wanted_now = match &self.job {
            Some(Job { phase: Phase::Checking(check), .. }) => check.wanted().get(field) == Some(value),
            _ => false,
        };
        is_wanted_now || self.held.wants(field, value) || self.motions.may_be_hope(field, value)
    }

    /// Has these fields asked for once, when no job is running.
    pub fn refresh(&mut self, fields: Fields) {
        self.to_refresh.extend(fields);
    }

    /// Call it after every event and at [`Self::wake_at`], until it gives `None`.
    pub fn poll(&mut self, now: Millis) -> Option<Step> {
        self.end_overdue_motions(now);
        if let Some(end) = self.verdict(now) {
            self.job = None;
            return Some(Step::End(end));
        }
        let is_ready = self.is_ready_to_send(now);
        let fields = match self.inquiry() {
            Some(_) if is_ready => {
                self.last_id += 1;
                return Some(Step::Send(self.last_id));
            }
            Some(inquiry) => inquiry.take_due(now),
            None => std::mem::take(&mut self.to_refresh),
        };
        if fields.is_empty() {
            return None;
        }
        self.last_id += 1;
        self.held.on_asked(now, self.last_id);
        let stirs_by = self.stirs_by();
        if let Some(Job { phase: Phase::Stopping(standstill), .. }) = &mut self.job {
            standstill.on_asked(now, self.last_id, stirs_by);
        }
        Some(Step::Ask(self.last_id, fields))
    }

    /// The next moment after `now` at which time alone changes something.
    pub fn wake_at(&self, now: Millis) -> Option<Millis> {
        let Some(job) = &self.job else { return self.motions.next_moment() };
        let moments = match &job.phase {
            Phase::Querying(inquiry) => [inquiry.next_moment(now), None],
            Phase::Preparing { inquiry, send_by, .. } => [inquiry.next_moment(now), Some(*send_by)],
            Phase::Checking(check) => [check.inquiry.next_moment(now), None],
            Phase::Stopping(standstill) => [standstill.inquiry.next_moment(now), standstill.word_stands_at()],
        };
        let moments = moments.into_iter().flatten().chain(self.motions.next_moment());
        Some(moments.filter(|at| *at > now).fold(job.give_up_at, Millis::min))
    }

    fn inquiry(&mut self) -> Option<&mut Inquiry> {
        Some(match &mut self.job.as_mut()?.phase {
            Phase::Querying(inquiry) | Phase::Preparing { inquiry, .. } => inquiry,
            Phase::Checking(check) => &mut check.inquiry,
            Phase::Stopping(standstill) => &mut standstill.inquiry,
        })
    }

    fn is_ready_to_send(&self, now: Millis) -> bool {
        let Some(Job { phase: Phase::Preparing { inquiry, basis, send_by, is_urgent }, .. }) = &self.job
        else {
            return false;
        };
        let has_basis = inquiry.has_settled(&basis.fields);
        let is_clear = *is_urgent || (self.held.is_empty() && inquiry.has_settled(&self.motions.fields()));
        // `lock` is not kept back for good by an `unlock` whose fate is unknown.
        (has_basis && is_clear) || (now >= *send_by && (has_basis || !basis.is_required))
    }

    fn verdict(&mut self, now: Millis) -> Option<JobEnd> {
        let job = self.job.as_ref()?;
        let is_out_of_time = now >= job.give_up_at;
        match &job.phase {
            Phase::Querying(inquiry) if inquiry.is_complete(now) => Some(inquiry.done(State::new())),
            Phase::Querying(_) if is_out_of_time => Some(JobEnd::Unconfirmed("it did not answer".to_owned())),
            Phase::Preparing { inquiry, basis, .. } if is_out_of_time => {
                Some(if basis.is_required && !inquiry.has_settled(&basis.fields) {
                    JobEnd::Failed(
                        "it did not say what state it is in, so use on, off or a set_ action".to_owned(),
                    )
                } else {
                    JobEnd::Late
                })
            }
            Phase::Querying(_) | Phase::Preparing { .. } => None,
            Phase::Stopping(standstill) => {
                let end = standstill.verdict(now, is_out_of_time, &self.held)?;
                if matches!(end, JobEnd::Done(_) | JobEnd::DoneSaysGateway(_)) {
                    self.motions = Motions::default();
                    self.unasked_motions = Motions::default();
                }
                Some(end)
            }
            Phase::Checking(check) => {
                let end = check.verdict(now, is_out_of_time, &self.held, &self.motions)?;
                self.to_refresh.extend(check.fields_to_refresh());
                if check.is_still_changing() {
                    self.motions.add(check.wanted().clone(), now + REST_OF_A_FADE);
                }
                Some(end)
            }
        }
    }
}

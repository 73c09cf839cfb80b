//! Deciding when a command that went through a gateway is confirmed. No I/O: a driver tells a
//! [`Confirmer`] the time and what it hears, and does what [`Confirmer::poll`] says.
//!
//! What a gateway shows may be remembered, or merely hoped for. So a field that the device can be
//! asked for counts only from the answer to a numbered question, put after the gateway had finished
//! with this command and with every earlier one. Other fields rest on the gateway's word.

mod check;
mod held;
mod inquiry;
mod motions;

use std::collections::BTreeSet;

use check::Check;
use harmony_home::State;
use harmony_link::{JobEnd, Millis};
use held::HeldCommands;
use inquiry::Inquiry;
use motions::Motions;
use serde_json::Value;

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

/// What the driver must do now.
#[derive(Debug, PartialEq)]
pub enum Step {
    /// Ask the device for these fields, or have the gateway refresh those that it cannot be asked for.
    Ask(MessageId, Fields),
    /// Send the command and call [`Confirmer::on_sent`], or else [`Confirmer::abandon`].
    Send(MessageId),
    End(JobEnd),
}

/// The fields that a command is worked out from, as `toggle` is from `status`.
#[derive(Debug, Default)]
pub struct Basis {
    pub fields: Fields,
    /// Without an answer the command is not sent. Otherwise it goes by what was last known.
    pub is_required: bool,
}

/// A command that has gone to the gateway.
#[derive(Clone, Debug, Default)]
pub struct Sent {
    pub id: MessageId,
    pub wanted: State,
    /// What the device was last known to be.
    pub before: State,
    /// The gateway will show when it has finished with the command. If not, it is trusted to keep
    /// a later question behind the command.
    pub has_receipt: bool,
    /// Fields that the gateway asks for right after the command, and answers under the command's id.
    pub asked_with_it: Fields,
    /// The device may start after it has taken the command, as a motor or one that sleeps may.
    pub may_act_later: bool,
    /// How long a motor or a fade may take once the gateway has finished with the command.
    pub motion_time: Millis,
    /// How often the gateway must say a field that the device cannot be asked for.
    pub reports_needed: u32,
    /// Saying it again unchanged does not count, since the gateway may be repeating its own hope.
    pub ignores_repeats: bool,
    /// Such a field must also be seen to change.
    pub needs_change: bool,
}

/// A state that the gateway shows.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub state: State,
    /// Fields that it last showed with another value.
    pub changed: Fields,
    /// Fields that it had not shown before.
    pub unseen: Fields,
    /// The fields that did not change were said again, and not just carried along with other news.
    pub is_restated: bool,
}

enum Phase {
    /// `get_status`.
    Querying(Inquiry),
    /// Learning the basis, and letting earlier commands leave the gateway.
    Preparing {
        inquiry: Inquiry,
        basis: Basis,
        send_by: Millis,
    },
    Checking(Box<Check>),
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
    last_id: MessageId,
    /// Fields whose last known value is in doubt, to be asked for once with nobody waiting.
    to_refresh: Fields,
}

fn give_up_at(now: Millis, deadline: Millis) -> Millis {
    deadline - (deadline.saturating_sub(now) / 8).min(LONGEST_MARGIN)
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
        let send_by = now + (deadline.saturating_sub(now) / 2).min(LONGEST_PREPARATION);
        let phase = Phase::Preparing { inquiry, basis, send_by };
        self.job = Some(Job { phase, askable, give_up_at: give_up_at(now, deadline) });
    }

    pub fn on_sent(&mut self, now: Millis, sent: Sent) {
        let Some(job) = &mut self.job else { return };
        let is_alone = self.held.is_empty();
        if sent.wanted.keys().any(|field| job.askable.contains(field)) {
            self.held.add(now, &sent);
        }
        job.phase = Phase::Checking(Box::new(Check::new(now, job.give_up_at, sent, &job.askable, is_alone)));
    }

    /// Forgets a job that the driver could not send, and has ended itself.
    pub fn abandon(&mut self) {
        self.job = None;
    }

    /// The gateway has finished with this command, well or badly.
    pub fn on_receipt(&mut self, now: Millis, command: MessageId) {
        let released = self.held.release(command);
        self.on_released(now, released);
    }

    /// The gateway could not deliver a command, and does not say which.
    pub fn on_command_failed(&mut self, now: Millis) {
        let released = self.held.release_failed();
        if let Some(Job { phase: Phase::Checking(check), .. }) = &mut self.job
            && self.held.is_empty()
        {
            check.on_failed();
        }
        self.on_released(now, released);
    }

    /// A question went unanswered. If `is_in_order`, the oldest command was out of the way by then.
    pub fn on_question_failed(&mut self, now: Millis, is_in_order: bool) {
        if let Some(oldest) = self.held.oldest().filter(|_| is_in_order) {
            self.on_receipt(now, oldest);
        }
        if let Some(inquiry) = self.inquiry() {
            inquiry.ask_again_soon(now);
        }
    }

    /// The device's own answer. It settles `fields`, although `state` may lack those that have no value.
    pub fn on_answer(&mut self, now: Millis, question: MessageId, fields: &Fields, state: &State) {
        let released = self.held.release_answered(question);
        self.on_released(now, released);
        self.motions.on_answer(now, state);
        match self.job.as_mut().map(|job| &mut job.phase) {
            Some(Phase::Checking(check)) => check.on_answer(now, question, fields, state),
            Some(Phase::Querying(inquiry) | Phase::Preparing { inquiry, .. }) => {
                inquiry.on_answer(now, question, fields, |_| true);
            }
            None => {}
        }
    }

    pub fn on_report(&mut self, now: Millis, report: &Report) {
        let released = self.held.release_shown(report);
        self.on_released(now, released);
        match self.job.as_mut().map(|job| &mut job.phase) {
            Some(Phase::Checking(check)) => check.on_report(now, report),
            Some(Phase::Querying(inquiry) | Phase::Preparing { inquiry, .. }) => {
                let is_news = report.is_restated || !report.changed.is_empty() || !report.unseen.is_empty();
                inquiry.on_gateway_word(now, report.state.keys().filter(|_| is_news));
            }
            None => {}
        }
    }

    fn on_released(&mut self, now: Millis, released: Vec<Sent>) {
        for sent in released {
            if sent.motion_time > 0 {
                self.motions.add(sent.wanted.clone(), now + sent.motion_time);
            }
            match &mut self.job {
                Some(Job { phase: Phase::Checking(check), .. }) => {
                    check.on_released(now, sent.id, self.last_id + 1);
                }
                // It has just run, if at all, so what was answered before is out of date.
                Some(Job { phase: Phase::Preparing { inquiry, .. } | Phase::Querying(inquiry), .. }) => {
                    inquiry.start_over(now, self.last_id + 1);
                }
                None => self.to_refresh.extend(sent.wanted.keys().cloned()),
            }
        }
    }

    /// What the device gave while a motion could go on is out of date once that is over.
    fn end_overdue_motions(&mut self, now: Millis) {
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
            Phase::Checking(_) => JobEnd::MayStillRun(cause.to_owned()),
        })
    }

    /// Whether a value that the gateway shows may be only its hope for the running command.
    pub fn doubts(&self, field: &str, value: &Value) -> bool {
        match &self.job {
            Some(Job { phase: Phase::Checking(check), askable, .. }) => {
                askable.contains(field) && check.wanted().get(field) == Some(value)
            }
            _ => false,
        }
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
        Some(Step::Ask(self.last_id, fields))
    }

    /// The next moment after `now` at which time alone changes something.
    pub fn wake_at(&self, now: Millis) -> Option<Millis> {
        let Some(job) = &self.job else { return self.motions.next_moment() };
        let moments = match &job.phase {
            Phase::Querying(inquiry) => [inquiry.next_moment(now), None],
            Phase::Preparing { inquiry, send_by, .. } => [inquiry.next_moment(now), Some(*send_by)],
            Phase::Checking(check) => [check.inquiry.next_moment(now), None],
        };
        let moments = moments.into_iter().flatten().chain(self.motions.next_moment());
        Some(moments.filter(|at| *at > now).fold(job.give_up_at, Millis::min))
    }

    fn inquiry(&mut self) -> Option<&mut Inquiry> {
        Some(match &mut self.job.as_mut()?.phase {
            Phase::Querying(inquiry) | Phase::Preparing { inquiry, .. } => inquiry,
            Phase::Checking(check) => &mut check.inquiry,
        })
    }

    fn is_ready_to_send(&self, now: Millis) -> bool {
        let Some(Job { phase: Phase::Preparing { inquiry, basis, send_by }, .. }) = &self.job else {
            return false;
        };
        let has_basis = inquiry.has_settled(&basis.fields);
        let is_clear = self.held.is_empty() && inquiry.has_settled(&self.motions.fields());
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

//! Every decision between a caller and the link, as a state machine that is told the time.
//!
//! A call is accepted, held while a person is asked, has its key stored, runs, has its answer
//! stored, and is answered. Most calls skip all but the running.

mod holding;
mod load;
mod open_call;
mod pausing;
mod sending;
mod waves;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use harmony_home::{Code, Failure};
use harmony_link::{Millis, Outcome, Request, Safeguard, Safeguards};
pub use holding::Withdrawal;
use load::Load;
pub use load::MOST_OPEN_CALLS;
use open_call::{OpenCall, Phase, Stage};
use pausing::Pause;
use sending::{Line, waited_too_long};

use crate::{
    APPROVAL_PATIENCE, Caller, KEYS_KEPT_FOR, Key, KeyRecord, Plan, Progress, Reply, Report, Role, Shape,
    keys::{Claim, Keys},
};

/// How long a call waits for the disk, each time.
pub const STORE_PATIENCE: Millis = 2000;

/// How far behind its timers a busy hub may fall. One that is further behind has been suspended or
/// stalled, and what was waiting in it is too old to start.
pub const MOST_LAG: Millis = 1000;

/// A step that is free to go and has not left by then never does.
const SEND_WITHIN: Millis = STORE_PATIENCE + MOST_LAG;

const MOST_PROGRESS_REPORTS: usize = 256;

/// Rises in the order that calls are accepted.
pub type CallId = u64;

/// These sort in the order that steps must reach a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StepId {
    pub call: CallId,
    pub index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WriteId {
    /// It must outlast a power cut.
    Key(CallId),
    Answer(CallId),
}

pub struct Call {
    pub caller: Arc<Caller>,
    /// A call that could not be planned is still answered, recorded, and matched to its key.
    pub plan: Result<Plan, Failure>,
    pub key: Option<Key>,
}

#[derive(Debug)]
pub enum Effect {
    /// Submit this to the link, in the order given, and later call [`Dispatcher::settle`].
    Send(StepId, Request),
    /// Ask the link to stop it. It still settles.
    Cancel(StepId),
    /// Write this, in the order given, and then call [`Dispatcher::stored`].
    Store(WriteId, KeyRecord),
    /// Take this step's question away from wherever it is shown.
    QuestionOver(StepId),
    /// No question of this held call is open. Call [`Dispatcher::proceed`] if it is still wanted.
    Decided(CallId),
    Answer(CallId, Reply),
}

pub struct Dispatcher {
    calls: BTreeMap<CallId, OpenCall>,
    /// By device.
    lines: HashMap<String, Line>,
    /// By [`Caller::identity`], for those who have a call open.
    loads: BTreeMap<String, Load>,
    keys: Keys,
    pause: Pause,
    has_disk: bool,
    /// When each call's phase runs out.
    timers: BTreeSet<(Millis, CallId)>,
    last_call: CallId,
    is_closed: bool,
    effects: Vec<Effect>,
    safeguards: Safeguards,
}

impl Dispatcher {
    pub fn new(has_disk: bool, safeguards: Safeguards) -> Self {
        Self {
            calls: BTreeMap::new(),
            lines: HashMap::new(),
            loads: BTreeMap::new(),
            keys: Keys::default(),
            pause: Pause::default(),
            has_disk,
            timers: BTreeSet::new(),
            last_call: 0,
            is_closed: false,
            effects: Vec::new(),
            safeguards,
        }
    }

    /// Takes the last record of a key from an earlier run. Give them oldest first, before any call.
    pub fn restore(&mut self, record: KeyRecord, until: Millis) {
        self.keys.keep(record, until);
    }

    /// Gives each of the call's steps its place in its device's line.
    pub fn accept(&mut self, now: Millis, call: Call) -> CallId {
        self.last_call += 1;
        let id = self.last_call;
        if let Err(failure) = self.admit(now, id, call) {
            self.effects
                .push(Effect::Answer(id, Reply { report: Report::Refused(failure), is_repeat: false }));
        }
        id
    }

    fn admit(&mut self, now: Millis, id: CallId, call: Call) -> Result<(), Failure> {
        let Call { caller, plan, key } = call;
        if self.is_closed {
            return Err(Failure::new(
                Code::Busy,
                "The hub is stopping, so nothing ran. Try again when it is back.",
            ));
        }
        if caller.role < Role::Operator {
            return Err(Failure::new(Code::Forbidden, "A viewer may not command. Ask the home's owner."));
        }
        let key = key.filter(|_| !self.safeguards.lacks(Safeguard::KeyCheck));
        let steps = plan.as_ref().map_or(0, |plan| plan.steps.len());
        if let Some(key) = &key
            && self.answers_as_repeat(now, id, &caller, key, steps)?
        {
            return Ok(());
        }
        let plan = plan.and_then(|plan| self.fit_to_share(&caller, plan));
        match plan {
            Ok(plan) => self.open(now, id, OpenCall::new(now, caller, key, plan)),
            Err(failure) => {
                self.remember(now, id, &caller, key, &Report::Refused(failure.clone()));
                return Err(failure);
            }
        }
        Ok(())
    }

    /// The refusal of a single command names its device, as its other outcomes do.
    fn fit_to_share(&self, caller: &Caller, plan: Plan) -> Result<Plan, Failure> {
        match self.loads.get(caller.identity()).unwrap_or(&Load::default()).check_room_for(&plan) {
            Ok(()) => Ok(plan),
            Err(failure) if plan.shape == Shape::Single => Ok(plan.refused(&failure)),
            Err(failure) => Err(failure),
        }
    }

    fn load_of(&mut self, id: CallId) -> &mut Load {
        self.loads.get_mut(self.calls[&id].caller.identity()).expect("an open call has a load")
    }

    fn answers_as_repeat(
        &mut self,
        now: Millis,
        id: CallId,
        caller: &Caller,
        key: &Key,
        steps: usize,
    ) -> Result<bool, Failure> {
        match self.keys.claim(now, caller.identity(), key, id, steps)? {
            Claim::First => return Ok(false),
            Claim::Finished(report) => {
                self.effects.push(Effect::Answer(id, Reply { report, is_repeat: true }))
            }
            Claim::Running(first) => {
                let load = self.load_of(first);
                load.check_room_for_call()?;
                load.calls += 1;
                self.calls.get_mut(&first).expect("a running key's call is open").repeats.push(id);
            }
        }
        Ok(true)
    }

    fn open(&mut self, now: Millis, id: CallId, call: OpenCall) {
        for index in call.unsent() {
            self.join_line(&call.steps[index].device_id, StepId { call: id, index });
        }
        let load = self.loads.entry(call.caller.identity().to_owned()).or_default();
        load.calls += 1;
        load.steps += call.steps.len();
        load.questions += call.asking;
        self.pause.let_stops_through(id, &call);
        let is_guarded = call.asking > 0;
        self.calls.insert(id, call);
        if is_guarded {
            self.hold(now, id, now + APPROVAL_PATIENCE);
        } else {
            self.start(now, id);
        }
    }

    fn enter(&mut self, id: CallId, phase: Phase) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        if let Some(at) = std::mem::replace(&mut call.phase, phase).ends_at() {
            self.timers.remove(&(at, id));
        }
        self.timers.extend(phase.ends_at().map(|at| (at, id)));
    }

    /// Were a command to leave before its key was on disk, a kill could let its repeat run too.
    fn start(&mut self, now: Millis, id: CallId) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        call.send_by = now + SEND_WITHIN;
        let Some(key) = call.key.clone().filter(|_| self.has_disk && call.unended > 0) else {
            return self.run(now, id);
        };
        // A board may start a command until its deadline, whether or not its hub is still up.
        let report = call.report_so_far(!self.safeguards.lacks(Safeguard::RestartDoubt));
        self.effects
            .push(Effect::Store(WriteId::Key(id), KeyRecord::new(call.caller.identity(), key, &report)));
        if self.safeguards.lacks(Safeguard::WriteAhead) {
            return self.run(now, id);
        }
        self.enter(id, Phase::StoringKey { until: now + STORE_PATIENCE });
    }

    fn run(&mut self, now: Millis, id: CallId) {
        self.enter(id, Phase::Running);
        let call = &self.calls[&id];
        let steps: Vec<StepId> = call.unsent().into_iter().map(|index| StepId { call: id, index }).collect();
        if call.steps.len() == 1 {
            self.release(now, &steps);
        } else {
            let caller = call.caller.clone();
            let devices = self.devices_of(&steps);
            let stops = self.stops_among(&steps);
            self.load_of(id).waves.add(steps.into_iter());
            self.release(now, &stops);
            self.send_wave(now, caller.identity());
            // Later commands may have been waiting for this call's key.
            for device_id in &devices {
                self.send_due(now, device_id);
            }
        }
        if let Some(call) = self.calls.get(&id).filter(|call| !call.unsent().is_empty()) {
            self.enter(id, Phase::Queued { until: call.send_by });
        }
        self.finish_if_ended(now, id);
    }

    /// Ends the call's unsent steps, which may let later ones go.
    fn refuse_unsent(&mut self, now: Millis, id: CallId, outcome: &Outcome) {
        let call = &self.calls[&id];
        let unsent: Vec<(usize, String)> =
            call.unsent().into_iter().map(|index| (index, call.steps[index].device_id.clone())).collect();
        self.enter(id, Phase::Running);
        for (index, _) in &unsent {
            self.end_step(now, StepId { call: id, index: *index }, outcome.clone());
        }
        for (_, device_id) in &unsent {
            self.send_due(now, device_id);
        }
        self.finish_if_ended(now, id);
    }

    pub fn stored(&mut self, now: Millis, write: WriteId, has_succeeded: bool) {
        let (WriteId::Key(id) | WriteId::Answer(id)) = write;
        match (write, self.calls.get(&id).map(|call| call.phase)) {
            (WriteId::Key(_), Some(Phase::StoringKey { until })) if has_succeeded && now < until => {
                self.run(now, id)
            }
            (WriteId::Key(_), Some(Phase::StoringKey { .. })) => {
                let error = "The idempotency_key could not be written to the hub's disk, so nothing ran. Send the call without one, and tell the person to check the disk.";
                self.refuse_unsent(now, id, &Outcome::Refused(Failure::new(Code::Busy, error)));
            }
            (WriteId::Answer(_), Some(Phase::StoringAnswer { .. })) => self.answer(id),
            _ => {}
        }
    }

    /// How far its call will have come once `step` has been settled.
    pub(crate) fn progress_with(&self, step: StepId, outcome: &Outcome) -> Option<Progress> {
        let call = self.calls.get(&step.call)?;
        let total = call.steps.len();
        let ended = total - call.unended + 1;
        let is_told = ended == total || ended.is_multiple_of(total.div_ceil(MOST_PROGRESS_REPORTS));
        is_told.then(|| Progress {
            ended,
            total,
            device_id: call.steps[step.index].device_id.clone(),
            outcome: outcome.name(),
        })
    }

    /// Takes the link's outcome for a step that was sent.
    pub fn settle(&mut self, now: Millis, step: StepId, outcome: Outcome) {
        let Some(caller) = self.calls.get(&step.call).map(|call| call.caller.clone()) else { return };
        self.end_step(now, step, outcome);
        self.send_wave(now, caller.identity());
    }

    /// Stops what has not left. What has still settles, with what really happened.
    pub fn cancel(&mut self, now: Millis, id: CallId) {
        let Some(call) = self.calls.get(&id) else { return };
        match call.phase {
            Phase::Held { .. } => self.withdraw(now, id, Withdrawal::NotWanted),
            Phase::StoringKey { .. } | Phase::Queued { .. } | Phase::Running => {
                let sent = call.indices(|stage| matches!(stage, Stage::Sent));
                self.effects.extend(sent.into_iter().map(|index| Effect::Cancel(StepId { call: id, index })));
                self.refuse_unsent(now, id, &Outcome::cancelled());
            }
            Phase::StoringAnswer { .. } => {}
        }
    }

    fn end_step(&mut self, now: Millis, step: StepId, outcome: Outcome) {
        let Some(call) = self.calls.get_mut(&step.call) else { return };
        let stage = std::mem::replace(&mut call.stages[step.index], Stage::Ended(outcome));
        call.unended -= 1;
        if !matches!(stage, Stage::Sent) {
            let device_id = call.steps[step.index].device_id.clone();
            self.leave_line(&device_id, step);
        }
        self.load_of(step.call).waves.on_ended(step);
        if matches!(stage, Stage::Asking) {
            self.on_question_over(step);
        }
        self.finish_if_ended(now, step.call);
    }

    fn finish_if_ended(&mut self, now: Millis, id: CallId) {
        let Some(call) = self.calls.get_mut(&id).filter(|call| call.may_send() && call.unended == 0) else {
            return;
        };
        let Some(key) = call.key.take() else { return self.answer(id) };
        let caller = call.caller.clone();
        let report = call.report_so_far(false);
        self.remember(now, id, &caller, Some(key), &report);
        if self.has_disk {
            self.enter(id, Phase::StoringAnswer { until: now + STORE_PATIENCE });
        } else {
            self.answer(id);
        }
    }

    fn remember(&mut self, now: Millis, id: CallId, caller: &Caller, key: Option<Key>, report: &Report) {
        let Some(key) = key else { return };
        let record = KeyRecord::new(caller.identity(), key, report);
        if self.has_disk {
            self.effects.push(Effect::Store(WriteId::Answer(id), record.clone()));
        }
        self.keys.keep(record, now + KEYS_KEPT_FOR);
    }

    fn answer(&mut self, id: CallId) {
        self.enter(id, Phase::Running);
        let Some(mut call) = self.calls.remove(&id) else { return };
        let repeats = std::mem::take(&mut call.repeats);
        let caller = call.caller.identity();
        let load = self.loads.get_mut(caller).expect("an open call has a load");
        load.calls -= 1 + repeats.len();
        load.steps -= call.steps.len();
        if load.calls == 0 {
            self.loads.remove(caller);
        }
        let report = call.into_report();
        let repeated = |repeat| Effect::Answer(repeat, Reply { report: report.clone(), is_repeat: true });
        let repeated: Vec<Effect> = repeats.into_iter().map(repeated).collect();
        self.effects.push(Effect::Answer(id, Reply { report, is_repeat: false }));
        self.effects.extend(repeated);
    }

    /// Ends whatever has run out of time. Call it at [`Self::next_wake`].
    pub fn advance(&mut self, now: Millis) {
        while let Some((at, id)) = self.timers.first().copied().filter(|(at, _)| *at <= now) {
            self.timers.remove(&(at, id));
            match self.calls[&id].phase {
                Phase::Held { questions_end, .. } => self.review_hold(now, id, questions_end),
                Phase::StoringKey { .. } => self.stored(now, WriteId::Key(id), false),
                Phase::Queued { .. } => self.refuse_unsent(now, id, &waited_too_long()),
                Phase::StoringAnswer { .. } => self.answer(id),
                Phase::Running => {}
            }
        }
        self.send_due_waves(now);
    }

    pub fn next_wake(&self) -> Option<Millis> {
        let waves = self.loads.values().filter_map(|load| load.waves.next_wake());
        waves.chain(self.timers.first().map(|(at, _)| *at)).min()
    }

    /// What must now be done, in order. Take it after every other call.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// Whether it holds nothing of any call, but for the answers to keys.
    pub fn is_idle(&self) -> bool {
        self.calls.is_empty() && self.lines.is_empty() && self.loads.is_empty() && self.timers.is_empty()
    }
}

//! What a unit is given to do: a task of its own, or its share of a group's.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use harmony_home::{Command, Device, State, quoted};
use harmony_link::{Interrupters, JobEnd, drivers::Task};
use parking_lot::Mutex;

use super::members::HIDDEN_MARK;

pub(super) struct Errand {
    pub command: Command,
    task: Arc<Task>,
    /// The member's id, and how far all the members are.
    share: Option<(String, Arc<Mutex<Shares>>)>,
}

type Shares = BTreeMap<String, Progress>;

enum Progress {
    Running,
    UnderWay(State),
    /// With where it was, if it was still under way.
    Ended(JobEnd, Option<State>),
}

impl Errand {
    pub fn own(task: Task) -> Self {
        Self { command: task.job.command.clone(), task: Arc::new(task), share: None }
    }

    /// One for each member's id and command. The task ends when they all have.
    pub fn shared(task: Task, commands: Vec<(String, Command)>) -> Vec<Self> {
        let shares = commands.iter().map(|(name, _)| (name.clone(), Progress::Running)).collect();
        let shares = Arc::new(Mutex::new(shares));
        let task = Arc::new(task);
        let errand =
            |(name, command)| Self { command, task: task.clone(), share: Some((name, shares.clone())) };
        commands.into_iter().map(errand).collect()
    }

    pub fn is_own(&self) -> bool {
        self.share.is_none()
    }

    pub fn is_in_time(&self) -> bool {
        self.task.is_in_time()
    }

    pub fn time_left(&self) -> Duration {
        self.task.time_left()
    }

    pub fn yield_to(&self, interrupters: Interrupters) {
        self.task.yield_to(interrupters);
    }

    /// `None` takes it back.
    pub fn under_way(&self, place: Option<State>) {
        let place = match &self.share {
            Some((name, shares)) => {
                let mut shares = shares.lock();
                shares.insert(name.clone(), place.map_or(Progress::Running, Progress::UnderWay));
                joint_place(&self.task.job.device, &shares)
            }
            None => place,
        };
        self.tell_place(place);
    }

    fn tell_place(&self, place: Option<State>) {
        match place {
            Some(state) => self.task.under_way(state),
            None => self.task.no_longer_under_way(),
        }
    }

    pub fn end(self, end: JobEnd) {
        let Some((name, shares)) = &self.share else { return self.task.end(end) };
        let mut shares = shares.lock();
        let is_out_of_time = self.time_left() <= LAST_MOMENT;
        let place = match shares.remove(name) {
            Some(Progress::UnderWay(place)) if is_out_of_time => Some(place),
            _ => None,
        };
        shares.insert(name.clone(), Progress::Ended(end, place));
        let group = &self.task.job.device;
        self.tell_place(joint_place(group, &shares));
        if let Some(end) = joint_end(group, &shares) {
            self.task.end(end);
        }
    }
}

/// A motion that is given up this near its deadline has only run out of time.
const LAST_MOMENT: Duration = Duration::from_millis(250);

/// A group is on if any member is, and otherwise shows the last member that is on.
pub(super) fn joint_state<'a>(group: &Device, members: impl Iterator<Item = &'a State>) -> State {
    let mut members: Vec<&State> = members.collect();
    members.sort_by_key(|state| is_running(state));
    let mut joint = State::new();
    for state in &members {
        joint.extend((*state).clone());
    }
    let is_any_running = members.iter().any(|state| is_running(state));
    if let Some(words) = group.status_words().filter(|_| joint.contains_key("status")) {
        joint.insert("status".to_owned(), words[usize::from(is_any_running)].into());
    }
    joint.retain(|field, value| {
        let is_members_own = ["battery", "battery_low", "power", "energy"].contains(&field.as_str());
        !is_members_own && group.check_state(&State::from_iter([(field.clone(), value.clone())])).is_ok()
    });
    joint
}

/// The members may be of several kinds, each with its own words.
fn is_running(state: &State) -> bool {
    state.get("status").is_some_and(|status| status != "off" && status != "closed" && status != "locked")
}

/// Where the group is, if each member is under way or has arrived, and not all have arrived.
fn joint_place(group: &Device, shares: &Shares) -> Option<State> {
    let mut arrived = Vec::new();
    let mut moving = Vec::new();
    for progress in shares.values() {
        match progress {
            Progress::Ended(JobEnd::Done(state) | JobEnd::DoneSaysGateway(state), _) => arrived.push(state),
            Progress::UnderWay(place) | Progress::Ended(_, Some(place)) => moving.push(place),
            Progress::Running | Progress::Ended(..) => return None,
        }
    }
    (!moving.is_empty()).then(|| joint_state(group, arrived.into_iter().chain(moving)))
}

fn joint_end(group: &Device, shares: &Shares) -> Option<JobEnd> {
    let mut states = Vec::new();
    let mut misses = Vec::new();
    let mut is_gateways_word = false;
    for (name, progress) in shares {
        let Progress::Ended(end, _) = progress else { return None };
        match end {
            JobEnd::Done(state) => states.push(state),
            JobEnd::DoneSaysGateway(state) => {
                is_gateways_word = true;
                states.push(state);
            }
            JobEnd::Late => misses.push((name, end, "it was too late to send")),
            JobEnd::Failed(cause)
            | JobEnd::Unreachable(cause)
            | JobEnd::Unconfirmed(cause)
            | JobEnd::MayStillRun(cause) => misses.push((name, end, cause.as_str())),
        }
    }
    let Some((name, _, cause)) = misses.first() else {
        let state = joint_state(group, states.into_iter());
        return Some(if is_gateways_word { JobEnd::DoneSaysGateway(state) } else { JobEnd::Done(state) });
    };
    let cause = format!(
        "{} of its {} members did not confirm, as {}: {cause}",
        misses.len(),
        shares.len(),
        quoted(name.trim_start_matches(HIDDEN_MARK))
    );
    let is_unreachable = |(_, end, _): &(_, &JobEnd, _)| matches!(end, JobEnd::Unreachable(_));
    Some(if states.is_empty() && misses.iter().all(is_unreachable) {
        JobEnd::Unreachable(cause)
    } else if misses.iter().any(|(_, end, _)| matches!(end, JobEnd::MayStillRun(_))) {
        JobEnd::MayStillRun(cause)
    } else {
        JobEnd::Unconfirmed(cause)
    })
}

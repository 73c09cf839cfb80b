//! What each caller's last call changed, and the plan that puts it back.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use harmony_home::{Code, Command, Device, Failure, SceneAction, State};
use harmony_link::Outcome;
use serde::{Deserialize, Serialize};

use crate::{CallId, Plan, Planner, Reply, Report, Shape, Source, Step, StepReport, plan::out_of_reach};

const MOST_CALLERS: usize = 1024;
const MOST_BYTES: usize = 16 << 20;
const MOST_NAMED: usize = 8;

/// One step that did something, or may have. One-shot commands keep these on disk, so this is a stored format.
#[derive(Serialize, Deserialize)]
struct Changed<'a> {
    device_id: Cow<'a, str>,
    /// Both are empty where the command was not confirmed.
    previous: Cow<'a, State>,
    state: Cow<'a, State>,
    /// Present while the device was still on its way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    moving_by: Option<Cow<'a, Command>>,
}

/// By [`crate::Caller::identity`]: the call, and a list of [`Changed`] as text, which takes far less room.
#[derive(Default)]
pub(crate) struct LastChanges {
    by_caller: HashMap<String, (CallId, Arc<str>)>,
    bytes: usize,
}

fn may_have_run(step: &StepReport) -> bool {
    matches!(step.outcome, Outcome::Confirmed(_) | Outcome::Unknown { .. })
        && step.command.as_ref().is_some_and(|command| !command.is_query())
}

fn read(text: &str) -> Vec<Changed<'static>> {
    serde_json::from_str(text).unwrap_or_default()
}

fn written(changes: &[Changed]) -> Arc<str> {
    serde_json::to_string(changes).expect("changes are plain data").into()
}

impl LastChanges {
    pub fn of(&self, caller: &str) -> Option<Arc<str>> {
        self.by_caller.get(caller).map(|(_, text)| text.clone())
    }

    #[cfg(feature = "time")]
    pub fn all(&self) -> Vec<(String, Arc<str>)> {
        self.by_caller.iter().map(|(caller, (_, text))| (caller.clone(), text.clone())).collect()
    }

    /// A call of which nothing ran is nobody's last.
    pub fn note(&mut self, caller: &str, call: CallId, source: &Source, reply: &Reply) {
        let Report::Steps { steps, .. } = &reply.report else { return };
        if reply.is_repeat || self.by_caller.get(caller).is_some_and(|(later, _)| *later > call) {
            return;
        }
        match source {
            Source::Caller if steps.iter().any(may_have_run) => {
                self.keep(caller, call, written(&changes_of(steps)))
            }
            Source::Undo => {
                // What was declined or offline can be tried again.
                let is_open = |step: &&StepReport| step.command.is_some() && !may_have_run(step);
                let open: HashSet<&str> =
                    steps.iter().filter(is_open).map(|step| step.device_id.as_str()).collect();
                let mut changes = read(&self.of(caller).unwrap_or_default());
                changes.retain(|change| open.contains(&*change.device_id));
                self.keep(caller, call, written(&changes));
            }
            _ => {}
        }
    }

    pub fn keep(&mut self, caller: &str, call: CallId, text: Arc<str>) {
        self.bytes += text.len();
        match self.by_caller.get_mut(caller) {
            Some(kept) => self.bytes -= std::mem::replace(kept, (call, text)).1.len(),
            None => drop(self.by_caller.insert(caller.to_owned(), (call, text))),
        }
        while self.by_caller.len() > MOST_CALLERS || self.bytes > MOST_BYTES {
            let Some((oldest, _)) = self.by_caller.iter().min_by_key(|(_, (call, _))| *call) else { return };
            self.bytes -= self.by_caller.remove(&oldest.clone()).map_or(0, |(_, text)| text.len());
        }
    }
}

fn changes_of(steps: &[StepReport]) -> Vec<Changed<'_>> {
    let mut changes = Vec::new();
    for step in steps.iter().filter(|step| may_have_run(step)) {
        let device_id = step.device_id.as_str().into();
        match &step.outcome {
            Outcome::Confirmed(done) if done.previous.is_empty() && !done.is_in_progress => {}
            Outcome::Confirmed(done) => changes.push(Changed {
                device_id,
                previous: Cow::Borrowed(&done.previous),
                state: Cow::Borrowed(&done.state),
                moving_by: step.command.as_ref().filter(|_| done.is_in_progress).map(Cow::Borrowed),
            }),
            _ => changes.push(Changed {
                device_id,
                previous: Cow::default(),
                state: Cow::default(),
                moving_by: None,
            }),
        }
    }
    changes
}

/// A scene may command a device twice: its first `previous` and its last `state` count.
fn by_device(changes: Vec<Changed<'static>>) -> Vec<Changed<'static>> {
    let mut places: HashMap<String, usize> = HashMap::new();
    let mut merged: Vec<Changed> = Vec::new();
    for mut change in changes {
        let place = *places.entry(change.device_id.to_string()).or_insert(merged.len());
        let Some(earlier) = merged.get_mut(place) else {
            merged.push(change);
            continue;
        };
        change.previous.to_mut().append(earlier.previous.to_mut());
        *earlier = change;
    }
    merged
}

pub(crate) fn plan(
    changes: Option<&str>,
    planner: &Planner,
    state_of: impl Fn(&str) -> Option<State>,
) -> Result<Plan, Failure> {
    let mut steps = Vec::new();
    for change in by_device(read(changes.unwrap_or_default())) {
        let id = &*change.device_id;
        let Some(device) = planner.catalog.get(id).filter(|device| (planner.visible)(device)) else {
            steps.push(Step::without_device(id, out_of_reach()));
            continue;
        };
        match commands_for(device, &change, state_of(id)) {
            Ok(commands) => steps.extend(commands.into_iter().map(|command| step(planner, device, command))),
            Err(failure) => {
                steps.push(Step { device_name: device.name.clone(), ..Step::without_device(id, failure) })
            }
        }
    }
    if steps.iter().any(|step| step.checked.is_ok()) {
        return Ok(Plan { shape: Shape::Group, steps });
    }
    let causes: Vec<&str> =
        steps.iter().take(MOST_NAMED).filter_map(|it| Some(&*it.checked.as_ref().err()?.error)).collect();
    let error = match causes[..] {
        [] => "There is nothing to undo: your last command changed nothing that can be put back, or has been undone.".to_owned(),
        _ => format!("Nothing was undone. {}", causes.join(" ")),
    };
    Err(Failure::new(Code::NothingToUndo, error))
}

fn commands_for(device: &Device, change: &Changed, now: Option<State>) -> Result<Vec<Command>, Failure> {
    let id = &device.id;
    let left =
        |cause: &str| Failure::new(Code::Superseded, format!("{id} {cause}, so it was left as it is."));
    if change.state.is_empty() {
        return Err(left("did not confirm that command"));
    }
    let now = now.ok_or_else(|| left("has not said how it is now"))?;
    let mut before = change.state.clone().into_owned();
    before.extend(change.previous.clone().into_owned());
    let mut after = change.state.clone().into_owned();
    let has_changed = match &change.moving_by {
        Some(command) => {
            device.apply(&mut after, command, None);
            let [from, to, at] =
                [&*change.state, &after, &now].map(|state| device.level_of(state).unwrap_or(0.0));
            !(from.min(to)..=from.max(to)).contains(&at)
        }
        None => device.has_changed_since(&after, &now),
    };
    if has_changed {
        return Err(left("has changed since"));
    }
    match device.commands_to_undo(&before, &after) {
        none if none.is_empty() && before != after => Err(left("has no command that puts that back")),
        commands => Ok(commands),
    }
}

/// "Undo" names no door, so it asks before it opens one, even where the home file lets commands through.
fn step(planner: &Planner, device: &Arc<Device>, command: Command) -> Step {
    let mut device = device.clone();
    if device.approval == Some(false) && device.kind.is_guarded() {
        Arc::make_mut(&mut device).approval = None;
    }
    let action = SceneAction::new(&device.id, command);
    planner.step(&device, action.command().expect("it was made of one").wish())
}

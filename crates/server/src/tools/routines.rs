//! The tools that save, list, pause and delete routines.

use std::sync::Arc;

use harmony_home::{At, Catalog, Failure, Routine, Scenes, Trigger};
use harmony_hub::{
    Key, Planner,
    time::{Edit, Listed, Reach, RoutineBook},
};
use harmony_routines::{Clock, Doubt, Outlook};
use serde_json::{Value, json};

use super::{
    Arguments,
    arguments::bad_request,
    keys::key_of,
    obstacle::Obstacle,
    paging::{LISTS_BYTES, bytes_in_list},
    routine_arguments::{read_routine, state_of},
    say_whether_stored,
};
use crate::{Answer, Invocation, time::run_as_json};

const CURSOR_PREFIX: &str = "after:";
const CUT_SHORT: &str = "was under way, and its rest will not run. Check what it had switched on.";
/// The callers who start their own hub, which ends when they do.
const STARTERS: [&str; 2] = ["(stdio)", "(command)"];

/// The routines as one caller sees them now. Making one looks at the disk.
pub(crate) struct View<'a> {
    pub call: &'a Invocation,
    pub book: &'a RoutineBook,
    pub catalog: Arc<Catalog>,
    scenes: Arc<Scenes>,
    clock: Clock,
}

impl<'a> View<'a> {
    pub fn new(call: &'a Invocation) -> Self {
        let book = &call.engine.0.time.keeper.routines;
        Self {
            call,
            book,
            catalog: call.engine.catalog(),
            scenes: call.engine.0.scenes.current(),
            clock: book.clock(),
        }
    }

    fn reach(&self, listed: &Listed) -> Reach {
        Reach::of(&listed.routine, listed.maker.as_deref(), &self.scenes, &self.catalog)
    }

    pub fn shows(&self, listed: &Listed) -> bool {
        let caller = &self.call.caller;
        caller.scope.is_whole_home() || self.reach(listed).is_shown_to(caller, &self.catalog)
    }

    pub fn tells_runs_of(&self, listed: &Listed) -> bool {
        let caller = &self.call.caller;
        caller.scope.is_whole_home() || self.reach(listed).is_told_to(caller, &self.catalog)
    }

    pub fn prospects(&self, listed: &Listed) -> (Outlook, Option<Obstacle>) {
        let Listed { routine, record, is_paused, .. } = listed;
        let outlook = Outlook::of(routine, record, *is_paused, &self.book.calendar(), &self.book.clock());
        let obstacle = if record.is_finished() { None } else { self.obstacle(listed, &outlook) };
        (outlook, obstacle)
    }

    /// What it does, and when next.
    fn outline(&self, listed: &Listed) -> Value {
        let Listed { id, routine, .. } = listed;
        let summary = routine.summary(&self.catalog, routine.language(&self.catalog));
        let mut outline = json!({ "routine_id": id, "name": routine.name, "summary": summary });
        let calendar = &*self.book.calendar();
        let (outlook, obstacle) = self.prospects(listed);
        match (outlook.next_run, outlook.time_left) {
            _ if obstacle.as_ref().is_some_and(Obstacle::stops_it) => {}
            (Some(time), _) => outline["next_run"] = calendar.written((time + 500) / 1000 * 1000).into(),
            (None, Some(left)) => outline["seconds_left"] = ((left + 500) / 1000).into(),
            (None, None) => {}
        }
        if let Some((field, cause)) = obstacle.map(Obstacle::for_a_model) {
            outline[field] = cause.into();
        }
        outline
    }

    fn obstacle(&self, listed: &Listed, outlook: &Outlook) -> Option<Obstacle> {
        let Listed { routine, maker, .. } = listed;
        let tokens = self.call.engine.tokens();
        if maker.as_ref().is_some_and(|maker| {
            maker.as_caller(String::new(), routine.watched_devices(), tokens, &self.catalog).is_none()
        }) {
            return Some(Obstacle::MakerLostAccess);
        }
        if routine.actions_in(&self.scenes).is_none() {
            return Some(Obstacle::SceneGone);
        }
        if routine.needs_location() && self.book.calendar().location.is_none() {
            return Some(Obstacle::NoLocation);
        }
        if let Some(doubt) = outlook.held {
            let cause = match doubt {
                Doubt::NotSet => "has not been set",
                Doubt::Behind => "is earlier than when the hub last ran",
            };
            let shown = self.book.calendar().written(self.clock.now().wall / 1000 * 1000);
            return Some(Obstacle::ClockInDoubt(format!(
                "The hub's clock ({shown}) {cause}. It waits until the time can be believed."
            )));
        }
        if outlook.skips_spent_days {
            return Some(Obstacle::ClockWentBack);
        }
        let is_dated = matches!(routine.trigger, Trigger::At { at: At::Date(..), .. });
        if is_dated && outlook.next_run.is_none() && !listed.is_paused && !is_under_way(listed) {
            return Some(Obstacle::TimePassed);
        }
        self.mistake(routine).map(Obstacle::Mistake)
    }

    /// Devices come and go, and what the home file says of a real one is only checked here.
    fn mistake(&self, routine: &Routine) -> Option<String> {
        let commanded = routine.actions.iter().filter_map(|action| action.device_id());
        if let Some(id) = routine.watched_devices().chain(commanded).find(|id| self.catalog.get(id).is_none())
        {
            return Some(format!("No device in the home now has the id {id}."));
        }
        let mut pinned = routine.clone();
        let state_of = |id: &str| state_of(&self.call.engine, id);
        match pinned.pin_watched(&self.catalog, &|_| true, &state_of, &|_| false) {
            Err(failure) => Some(failure.error),
            Ok(()) => (pinned != *routine)
                .then(|| "Its trigger or conditions are not spelled as the device has them.".to_owned()),
        }
    }

    pub fn entry(&self, listed: &Listed) -> Value {
        let mut entry = self.outline(listed);
        entry["made_by"] = listed.maker.as_ref().map_or("(home file)", |maker| &maker.name).into();
        if !self.tells_runs_of(listed) {
            return entry;
        }
        let record = &listed.record;
        for (flag, is_set) in [
            ("paused", listed.is_paused),
            ("under_way", is_under_way(listed)),
            ("finished", record.is_finished()),
        ] {
            if is_set {
                entry[flag] = true.into();
            }
        }
        if let Some(run) = &record.last_run {
            entry["last_run"] =
                run_as_json(run, &self.book.calendar(), listed.routine.language(&self.catalog));
        }
        entry
    }

    /// What the person must know beside the summary: that nothing may run it, or that it will ask.
    fn notes(&self, routine: Option<&Routine>) -> Vec<&'static str> {
        let ends_with_client = STARTERS.contains(&self.call.caller.name.as_str());
        let mut notes = Vec::new();
        match (self.book.is_run(), self.book.is_stored()) {
            (false, false) => notes.push("No lasting hub will run it: this command has no data folder, and routines end with it. Use harmony-mcp serve."),
            (false, true) => notes.push("No lasting hub is running on this data folder, so no routine runs until harmony-mcp serve or the app starts on it."),
            (true, false) => notes.push("The hub has no data folder, so routines last only until it stops."),
            (true, true) if ends_with_client && self.book.is_run_here() => {
                notes.push("This hub stops when its client closes. Routines then wait for another hub on its data folder.");
            }
            (true, true) => {}
        }
        if routine.is_some_and(|routine| self.needs_approval(routine)) {
            notes.push(
                "A person must approve it when it fires, in the app or on an owner's open status page.",
            );
        }
        if let Some(Trigger::Becomes { condition, .. }) = routine.map(|routine| &routine.trigger)
            && condition.holds_in(&state_of(&self.call.engine, &condition.device_id)) == Some(true)
        {
            notes.push(
                "Its condition is true already, so it first fires when that has become false and true again.",
            );
        }
        notes
    }

    pub fn needs_approval(&self, routine: &Routine) -> bool {
        let planner = Planner::new(&self.catalog, &self.call.caller);
        let actions = routine.actions_in(&self.scenes).unwrap_or_default();
        let mut parts = actions.split(|action| action.command().is_none());
        parts.any(|part| planner.scene("", part).steps.iter().any(|step| step.needs_approval()))
    }

    fn add_notes(&self, result: &mut Value, routine: Option<&Routine>) {
        let notes = self.notes(routine);
        if !notes.is_empty() {
            result["note"] = notes.join(" ").into();
        }
        if !self.book.is_run() {
            result["no_lasting_hub"] = true.into();
        }
    }

    pub fn save(
        &self,
        routine: Result<Routine, Failure>,
        key: Option<Key>,
        supersedes: &dyn Fn(&Listed) -> bool,
    ) -> Result<Value, Failure> {
        let answer = |saved: &Listed, replaced: Option<&Listed>| {
            let mut answer = self.outline(saved);
            answer["stored"] = self.book.is_stored().into();
            if let Some(replaced) = replaced {
                answer["replaced"] = json!(replaced.id);
            }
            self.add_notes(&mut answer, Some(&saved.routine));
            if replaced.is_some_and(is_under_way) {
                let note = format!(
                    "The routine that it replaces {CUT_SHORT} {}",
                    answer["note"].as_str().unwrap_or_default()
                );
                answer["note"] = note.trim_end().into();
            }
            answer
        };
        let mut saved = self.book.save(
            routine,
            &self.call.caller,
            key,
            &|listed| self.shows(listed),
            supersedes,
            &answer,
        )?;
        if saved.is_repeat {
            saved.answer["repeat"] = true.into();
        }
        Ok(saved.answer)
    }
}

/// A caller's changes apply in the order they were asked for.
pub(super) async fn change<T: Send + 'static>(
    call: &Invocation,
    job: impl FnOnce(&View) -> T + Send + 'static,
) -> T {
    let own = call.clone();
    call.caller.share().work(move || job(&View::new(own.caught_up()))).await
}

fn is_under_way(listed: &Listed) -> bool {
    let Listed { routine, record, .. } = listed;
    record.under_way.is_some()
        || record.rest.is_some()
        || (routine.is_rest && listed.maker.is_some() && !record.is_finished())
}

fn succeeded(mut result: Value) -> Answer {
    result["success"] = true.into();
    result.into()
}

pub(super) async fn save_routine(call: Invocation) -> Result<Answer, Failure> {
    let key = key_of("save_routine", &call)?;
    change(&call, |view| view.save(read_routine(view.call, &view.catalog), key, &|_| false))
        .await
        .map(succeeded)
}

pub(super) async fn delete_routine(call: Invocation) -> Result<Answer, Failure> {
    Arguments(&call.arguments).allow_only(&["routine"])?;
    change(&call, |view| edit(view, Edit::Delete)).await.map(succeeded)
}

pub(super) async fn pause_routine(call: Invocation) -> Result<Answer, Failure> {
    let arguments = Arguments(&call.arguments);
    arguments.allow_only(&["routine", "paused"])?;
    let pauses = arguments.get("paused").is_none() || arguments.flag("paused")?;
    change(&call, move |view| edit(view, if pauses { Edit::Pause } else { Edit::Resume }))
        .await
        .map(succeeded)
}

fn edit(view: &View, edit: Edit) -> Result<Value, Failure> {
    let name = Arguments(&view.call.arguments).required("routine")?;
    let listed = view.book.edit(&name, edit, &|listed| view.shows(listed))?;
    let mut result = view.outline(&Listed { is_paused: edit != Edit::Resume, ..listed.clone() });
    say_whether_stored(&mut result, view.book.is_stored());
    if edit != Edit::Delete {
        result["paused"] = (edit == Edit::Pause).into();
        if listed.record.is_finished() {
            result["note"] = "Its time has passed, so it will not run again. Save a new one.".into();
        }
        return Ok(result);
    }
    if let Some(fields) = result.as_object_mut() {
        fields.retain(|field, _| ["routine_id", "name", "summary", "stored"].contains(&field.as_str()));
    }
    if is_under_way(&listed) {
        result["note"] = format!("It {CUT_SHORT}").into();
    }
    Ok(result)
}

pub(super) fn get_routines(call: &Invocation) -> Result<Answer, Failure> {
    let cursor = Arguments(&call.arguments).text("cursor")?;
    let after = cursor.as_deref().map_or(Some(""), |text| text.strip_prefix(CURSOR_PREFIX));
    let after = after.ok_or_else(|| bad_request("Send a next_cursor unchanged, or no cursor."))?;
    // Makes a token that has just been revoked count.
    let _ = call.engine.tokens().list();
    let view = View::new(call);
    let mut all = view.book.list();
    all.retain(|listed| view.shows(listed));
    let mut page = json!({ "success": true, "total": all.len() });
    let mut entries: Vec<Value> = Vec::new();
    let mut bytes = 0;
    for listed in all.iter().filter(|listed| *listed.id > *after) {
        let entry = view.entry(listed);
        bytes += bytes_in_list(&entry);
        if let Some(last) = entries.last().filter(|_| bytes > LISTS_BYTES) {
            page["next_cursor"] =
                format!("{CURSOR_PREFIX}{}", last["routine_id"].as_str().unwrap_or_default()).into();
            break;
        }
        entries.push(entry);
    }
    page["routines"] = entries.into();
    page["now"] = view.book.calendar().written(view.clock.now().wall / 1000 * 1000).into();
    if let Some(trouble) = view.book.trouble() {
        page["warning"] = trouble.into();
    } else if !all.is_empty() {
        view.add_notes(&mut page, None);
        if page.get("note").is_none() && !view.book.is_run_here() && all.iter().any(|it| it.maker.is_none()) {
            page["note"] = "Another hub runs the routines. Of the home file's, it runs only those that its own file had when it started.".into();
        }
    }
    Ok(succeeded(page))
}

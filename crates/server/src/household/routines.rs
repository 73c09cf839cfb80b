//! The routines, with their next and last runs.

use harmony_home::{Catalog, Language, on_one_line};
use harmony_routines::{Run, RunResult};
use serde::Serialize;

use super::{
    phrases::{say, who},
    when::When,
};
use crate::{
    Invocation, Role,
    tools::{Obstacle, RoutineView},
};

#[derive(Serialize)]
pub(super) struct RoutineLine {
    routine_id: String,
    /// Empty if nobody gave it one.
    name: String,
    summary: String,
    /// Its next run, its last run and its maker, as far as it has them.
    facts: Vec<String>,
    /// Why it does not run as its summary says.
    trouble: &'static str,
    is_paused: bool,
    may_pause: bool,
    may_delete: bool,
}

pub(super) fn lines(call: &Invocation, language: Language) -> Vec<RoutineLine> {
    let view = RoutineView::new(call);
    let when = When::new(call, language);
    let may_control = call.caller.role >= Role::Operator;
    let labelled =
        |key: &str, text: &str| format!("{}{}{text}", say(language, key), language.pick(": ", "："));
    let mut lines = Vec::new();
    for listed in view.book.list().into_iter().filter(|listed| view.shows(listed)) {
        let (outlook, obstacle) = view.prospects(&listed);
        let mut facts = Vec::new();
        let next_run = outlook.next_run.or(outlook.time_left.map(|left| when.now + left));
        match next_run.filter(|_| !obstacle.as_ref().is_some_and(Obstacle::stops_it)) {
            _ if listed.is_paused => facts.push(say(language, "paused").to_owned()),
            Some(time) => facts.push(labelled("next_run", &when.moment(time + 500))),
            None => {}
        }
        if let Some(run) = listed.record.last_run.as_ref().filter(|_| view.tells_runs_of(&listed)) {
            let result = run_in_words(run, &view.catalog, language);
            facts.push(labelled("last_run", &format!("{} · {result}", when.moment(run.time))));
        }
        let maker = listed.maker.as_ref().map_or("(home file)", |maker| &maker.name);
        facts.push(labelled("made_by", &who(maker, language)));
        lines.push(RoutineLine {
            routine_id: listed.id.to_string(),
            name: listed.routine.name.clone().unwrap_or_default(),
            summary: listed.routine.summary(&view.catalog, language),
            facts,
            trouble: obstacle.map_or("", |obstacle| say(language, phrase_of(&obstacle))),
            is_paused: listed.is_paused,
            may_pause: may_control && !listed.record.is_finished(),
            may_delete: may_control && listed.maker.is_some(),
        });
    }
    lines
}

fn phrase_of(obstacle: &Obstacle) -> &'static str {
    match obstacle {
        Obstacle::MakerLostAccess => "routine_no_rights",
        Obstacle::SceneGone => "routine_scene_gone",
        Obstacle::NoLocation => "routine_no_location",
        Obstacle::ClockInDoubt(_) | Obstacle::ClockWentBack => "routine_clock",
        Obstacle::TimePassed => "routine_passed",
        Obstacle::Mistake(_) => "routine_mistake",
    }
}

fn run_in_words(run: &Run, catalog: &Catalog, language: Language) -> String {
    let key = match run.result {
        RunResult::Ran if run.failed.is_empty() => "run_ran",
        RunResult::Ran => "run_unconfirmed",
        RunResult::Missed => "run_missed",
        RunResult::Skipped => "run_skipped",
        RunResult::Interrupted => "run_interrupted",
    };
    let names: Vec<&str> = run.failed.iter().map(|step| catalog.display_name(&step.device_id)).collect();
    let detail = match run.why {
        Some(why) => why.in_words(language).to_string(),
        None if names.is_empty() => return say(language, key).to_owned(),
        None => on_one_line(&names.join(language.pick(", ", "、"))),
    };
    format!("{}{}{detail}", say(language, key), language.pick(": ", "："))
}

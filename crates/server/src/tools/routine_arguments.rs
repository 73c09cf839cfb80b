//! Reading the arguments of `save_routine`. Whatever is in doubt is refused.

use harmony_home::{
    At, Catalog, Code, Condition, Failure, Routine, RoutineEntry, SceneAction, State, TimeOfDay, Trigger,
    WhenEntry,
};
use harmony_hub::{Planner, time::RoutineBook};
use harmony_routines::{Calendar, Millis};
use rmcp::model::JsonObject;
use serde_json::Value;

use super::{
    Arguments,
    arguments::bad_request,
    keys::KEY,
    read_arguments,
    scene_steps::read_actions,
    targets::{Found, find_scene},
};
use crate::{Engine, Invocation};

const OF_CONDITION: [&str; 5] = ["device_id", "property", "equals", "above", "below"];

pub(super) fn read_routine(call: &Invocation, catalog: &Catalog) -> Result<Routine, Failure> {
    let actions = read_actions(Arguments(&call.arguments), &call.caller, catalog)?;
    read_checked(call, catalog, actions)
        .map_err(|failure| Failure { error: format!("Not saved. {failure}"), ..failure })
}

fn read_checked(call: &Invocation, catalog: &Catalog, actions: Vec<SceneAction>) -> Result<Routine, Failure> {
    let mut routine = Routine::try_from(RoutineEntry { actions, ..read_entry(Arguments(&call.arguments))? })?;
    let planner = Planner::new(catalog, &call.caller);
    if let Some(spoken) = routine.scene_name.take() {
        match find_scene(call, &spoken, &planner)? {
            Found::Scene(name, _) => routine.scene_name = Some(name),
            Found::OfGateway(step) => {
                let (device, command) = step.checked?;
                routine.actions = vec![SceneAction::new(&device.id, command)];
            }
        }
    }
    routine.pin_watched(catalog, &planner.visible, &|id| state_of(&call.engine, id), &|_| false)?;
    check_time(routine, &call.engine.0.time.keeper.routines)
}

/// Refuses a time that this home cannot work out, or that never comes.
pub(super) fn check_time(mut routine: Routine, book: &RoutineBook) -> Result<Routine, Failure> {
    if routine.needs_location() && book.calendar().location.is_none() {
        return Err(bad_request(
            "Sunrise and sunset need a location in the home file. Ask the owner, or give a time.",
        ));
    }
    pin_date(&mut routine.trigger, &book.calendar(), book.clock().believed())?;
    Ok(routine)
}

pub(super) fn state_of(engine: &Engine, device_id: &str) -> State {
    engine.hub(|hub, now| hub.device(now, device_id).state.cloned()).unwrap_or_default()
}

fn read_entry(arguments: Arguments) -> Result<RoutineEntry, Failure> {
    arguments.allow_only(&[
        "after_seconds",
        "at",
        "days",
        "offset_minutes",
        "when",
        "only_if",
        "between",
        "actions",
        "scene_name",
        "notify",
        "name",
        "grace_seconds",
        KEY,
    ])?;
    let text = |name: &str| Ok::<_, Failure>(arguments.text(name)?.map(|text| text.trim().to_owned()));
    // A model that must fill every field leaves blanks and zeros in the triggers that it does not mean.
    let is_given = |value: &&Value| {
        let says_something = |fields: JsonObject| Arguments(&fields).given().any(|(_, value)| *value != 0);
        read_arguments((*value).clone()).map_or(true, says_something)
    };
    let when = arguments.single("when").filter(is_given).map(read_when).transpose()?;
    let at = text("at")?;
    let after_seconds =
        arguments.number("after_seconds")?.filter(|it| *it != 0.0 || (at.is_none() && when.is_none()));
    let days = arguments.texts("days")?;
    Ok(RoutineEntry {
        name: text("name")?,
        after_seconds,
        at,
        days: days.iter().flat_map(|words| words.split([',', '，', '、'])).map(String::from).collect(),
        offset_minutes: arguments.number("offset_minutes")?,
        when,
        only_if: arguments.list("only_if")?.into_iter().map(read_condition).collect::<Result<_, _>>()?,
        between: text("between")?,
        grace_seconds: arguments.number("grace_seconds")?,
        scene_name: text("scene_name")?,
        notify: text("notify")?,
        ..RoutineEntry::default()
    })
}

fn within(place: &str) -> impl Fn(Failure) -> Failure {
    move |failure| Failure { error: format!("In {place}: {failure}"), ..failure }
}

fn read_when(given: &Value) -> Result<WhenEntry, Failure> {
    let read = || {
        let fields = read_arguments(given.clone())?;
        let arguments = Arguments(&fields);
        arguments.allow_only(&[&OF_CONDITION[..], &["event", "for_seconds"]].concat())?;
        Ok(WhenEntry {
            device_id: arguments.required("device_id")?.into_owned(),
            event: arguments.text("event")?.map(String::from),
            property: arguments.text("property")?.map(String::from),
            equals: arguments.single("equals").cloned(),
            above: arguments.single("above").cloned(),
            below: arguments.single("below").cloned(),
            for_seconds: arguments.number("for_seconds")?,
        })
    };
    read().map_err(within("when"))
}

fn read_condition(given: Value) -> Result<Condition, Failure> {
    let read = || {
        let fields = read_arguments(given)?;
        let arguments = Arguments(&fields);
        arguments.allow_only(&OF_CONDITION)?;
        Ok(Condition {
            device_id: arguments.required("device_id")?.into_owned(),
            property: arguments.required("property")?.into_owned(),
            equals: arguments.single("equals").cloned(),
            above: arguments.single("above").cloned(),
            below: arguments.single("below").cloned(),
        })
    };
    read().map_err(within("only_if"))
}

/// Gives "the next 07:00" its date, so that the summary has it, and refuses a date that has passed or that is skipped.
fn pin_date(trigger: &mut Trigger, calendar: &Calendar, now: Option<Millis>) -> Result<(), Failure> {
    let Trigger::At { at, offset_minutes } = trigger else { return Ok(()) };
    let bad_value = |error: String| Err(Failure::new(Code::BadValue, error));
    if matches!(at, At::Date(time, _) if time.year() > 9000) {
        return bad_value(format!("{at} is too far ahead."));
    }
    if let At::Date(time, None) = *at
        && calendar.instant(*at).is_none_or(|instant| calendar.local(instant).datetime() != time)
    {
        return bad_value(format!(
            "There is no {time} here, since the clocks change then. Give another time."
        ));
    }
    let Some(now) = now else { return Ok(()) };
    match (*at, calendar.next_day(*at, *offset_minutes, now)) {
        (At::Date(..), None) => {
            return bad_value(format!("{at} has passed. It is now {}.", calendar.written(now / 1000 * 1000)));
        }
        (At::Next(TimeOfDay::Clock(time)), Some(day)) => *at = At::Date(day.to_datetime(time), None),
        _ => {}
    }
    Ok(())
}

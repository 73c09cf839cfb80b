//! Saving, pausing and deleting routines. Each takes effect only once it is on disk, and is judged against what is there.

use std::sync::Arc;

use harmony_home::{Code, Failure, Routine, quoted};
use harmony_routines::{Millis, Record, RoutineId};
use rusqlite::Connection;
use serde_json::Value;

use super::{
    Listed, Maker, RoutineBook, Use,
    store::{self, KeyUse},
};
use crate::{Caller, KEYS_KEPT_FOR, Key, keys::MAX_KEY_BYTES, random_hex, time::database::json};

/// Of routines that are not finished: how many, and their bytes.
const MOST_OF_A_MAKER: (usize, usize) = (2000, 4 << 20);
const MOST_OF_ALL: (usize, usize) = (5000, 12 << 20);
const MOST_FINISHED: (usize, usize) = (1000, 4 << 20);
const MOST_NAMED: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    Delete,
    Pause,
    Resume,
}

pub struct Saved {
    pub answer: Value,
    /// It is the stored answer to an idempotency key, and nothing was saved now.
    pub is_repeat: bool,
}

/// What a change does to the list, once it is on disk.
#[derive(Default)]
struct Outcome {
    removed: Vec<RoutineId>,
    added: Option<Listed>,
    paused: Option<(RoutineId, bool)>,
}

type Judged<T> = rusqlite::Result<Result<(T, Outcome), Failure>>;

fn bad_request(error: String) -> Failure {
    Failure::new(Code::BadRequest, error)
}

fn exceeds<'a>(routines: impl Iterator<Item = &'a Listed>, (most, most_bytes): (usize, usize)) -> bool {
    let (count, bytes) = routines.fold((0, 0), |(count, bytes), listed| (count + 1, bytes + listed.bytes));
    count > most || bytes > most_bytes
}

impl RoutineBook {
    /// Saves a routine, in place of any of its name that `is_shown`. It waits for the disk.
    /// It also replaces those that it `supersedes`. `answer` is given the routine and the one that it replaces. What it gives is kept for a repeat of the key.
    pub fn save(
        &self,
        routine: Result<Routine, Failure>,
        caller: &Caller,
        key: Option<Key>,
        is_shown: &dyn Fn(&Listed) -> bool,
        supersedes: &dyn Fn(&Listed) -> bool,
        answer: &dyn Fn(&Listed, Option<&Listed>) -> Value,
    ) -> Result<Saved, Failure> {
        match (&key, &routine) {
            (None, Err(failure)) => return Err(failure.clone()),
            (Some(key), _) if key.text.len() > MAX_KEY_BYTES => return Err(Key::too_long()),
            _ => {}
        }
        self.change("Nothing was saved", |connection, all| {
            let clock = self.clock();
            if let Some(key) = &key
                && let Some(used) = store::key_use(connection, caller.identity(), &key.text)?
                && !clock.has_passed(&used.until)
            {
                let repeat = (Saved { answer: used.answer, is_repeat: true }, Outcome::default());
                return Ok(if used.fingerprint == key.fingerprint { Ok(repeat) } else { Err(Key::reused()) });
            }
            let placed = routine.and_then(|routine| {
                let listed = Listed {
                    id: format!("r{}", random_hex(5)).into(),
                    maker: Some(Arc::new(Maker::of(caller))),
                    is_paused: false,
                    record: Arc::new(Record::new(&routine, &clock)),
                    bytes: json(&routine).len(),
                    routine: Arc::new(routine),
                };
                Ok((place_for(&listed, all, is_shown)?, listed))
            });
            let (replaced, listed) = match placed {
                Ok(placed) => placed,
                Err(failure) => return Ok(Err(failure)),
            };
            let answer = answer(&listed, replaced);
            let removed: Vec<RoutineId> = replaced
                .into_iter()
                .chain(all.iter().filter(|it| supersedes(it)))
                .chain(surplus_finished(all))
                .map(|it| it.id.clone())
                .collect();
            for id in &removed {
                store::remove(connection, id)?;
            }
            store::insert(connection, &listed)?;
            if let Some(time) = clock.believed() {
                store::set_believed_time(connection, time)?;
            }
            if let Some(Key { text, fingerprint }) = key {
                let used = KeyUse {
                    fingerprint,
                    until: clock.after(KEYS_KEPT_FOR as Millis),
                    answer: answer.clone(),
                };
                store::keep_key(connection, caller.identity(), &text, &used)?;
            }
            Ok(Ok((
                Saved { answer, is_repeat: false },
                Outcome { removed, added: Some(listed), paused: None },
            )))
        })
    }

    /// `name` is an id or a name. Gives the routine as it was. It waits for the disk.
    pub fn edit(
        &self,
        name: &str,
        edit: Edit,
        is_shown: &dyn Fn(&Listed) -> bool,
    ) -> Result<Listed, Failure> {
        self.change("Nothing was changed", |connection, all| {
            let listed = match find(name.trim(), all, is_shown) {
                Ok(listed) if listed.maker.is_none() && edit == Edit::Delete => {
                    return Ok(Err(of_file(listed)));
                }
                Ok(listed) if listed.routine.is_rest && edit == Edit::Pause => {
                    let error = "That is the rest of something that has begun, and cannot be paused. Let it run, or delete it.";
                    return Ok(Err(bad_request(error.to_owned())));
                }
                Ok(listed) => listed.clone(),
                Err(failure) => return Ok(Err(failure)),
            };
            let mut outcome = Outcome::default();
            if edit == Edit::Delete {
                store::remove(connection, &listed.id)?;
                outcome.removed.push(listed.id.clone());
            } else {
                store::set_paused(connection, &listed, edit == Edit::Pause)?;
                outcome.paused = Some((listed.id.clone(), edit == Edit::Pause));
            }
            Ok(Ok((listed, outcome)))
        })
    }

    fn change<T>(
        &self,
        otherwise: &str,
        judge: impl FnOnce(&Connection, &[Listed]) -> Judged<T>,
    ) -> Result<T, Failure> {
        let shared = &self.0;
        let mut store = shared.store.lock();
        let is_known = |id: &str| shared.state.lock().routines.contains_key(id);
        let written = store.edit(is_known, |connection, contents| {
            if let Some(contents) = contents {
                shared.take_in(contents);
            }
            let all: Vec<Listed> = shared.state.lock().routines.values().cloned().collect();
            judge(connection, &all)
        });
        // A refusal writes nothing, so it says nothing of the disk.
        let written =
            if matches!(written, Ok(Err(_))) { written } else { shared.note(Use::Writing, written) };
        let (result, Outcome { removed, added, paused }) = written.map_err(|error| {
            bad_request(format!("{otherwise}: {error}. Tell the person to check the hub's disk."))
        })??;
        let mut state = shared.state.lock();
        for id in &removed {
            state.routines.remove(id);
        }
        state.routines.extend(added.map(|listed| (listed.id.clone(), listed)));
        if let Some((id, is_paused)) = paused
            && let Some(listed) = state.routines.get_mut(&id)
        {
            listed.is_paused = is_paused;
        }
        shared.tell_of_edit(&mut state);
        Ok(result)
    }
}

/// Checks that there is room for it, and gives the routine that it replaces.
fn place_for<'a>(
    new: &Listed,
    all: &'a [Listed],
    is_shown: &dyn Fn(&Listed) -> bool,
) -> Result<Option<&'a Listed>, Failure> {
    let mut replaced = None;
    if let Some(name) = new.routine.name.as_ref().filter(|_| !new.routine.is_rest) {
        replaced = all.iter().find(|listed| !listed.routine.is_rest && listed.routine.is_called(name));
        match replaced {
            Some(listed) if !is_shown(listed) => {
                let error = format!(
                    "{} is the name of a routine that this token may not see. Choose another.",
                    quoted(name)
                );
                return Err(Failure::new(Code::Forbidden, error));
            }
            Some(listed) if listed.maker.is_none() => return Err(of_file(listed)),
            _ => {}
        }
    }
    let stays =
        |listed: &&Listed| !listed.record.is_finished() && replaced.is_none_or(|it| it.id != listed.id);
    let staying = || all.iter().filter(stays).chain([new]);
    let identity = |listed: &Listed| listed.maker.as_ref().map(|maker| maker.identity().to_owned());
    let own = identity(new);
    for (whose, is_over, (most, bytes)) in [
        ("One caller", exceeds(staying().filter(|it| identity(it) == own), MOST_OF_A_MAKER), MOST_OF_A_MAKER),
        ("A home", exceeds(staying(), MOST_OF_ALL), MOST_OF_ALL),
    ] {
        if is_over {
            return Err(bad_request(format!(
                "{whose} may have {most} routines, of {} MiB in all. Delete some.",
                bytes >> 20
            )));
        }
    }
    Ok(replaced)
}

/// The oldest of those that are only kept to be seen, where there are too many.
fn surplus_finished(all: &[Listed]) -> Vec<&Listed> {
    let mut finished: Vec<&Listed> =
        all.iter().filter(|it| it.maker.is_some() && it.record.is_finished()).collect();
    finished.sort_by_key(|listed| std::cmp::Reverse(listed.record.last_run.as_ref().map(|run| run.time)));
    let mut surplus = Vec::new();
    while exceeds(finished.iter().copied(), MOST_FINISHED) {
        surplus.extend(finished.pop());
    }
    surplus
}

fn find<'a>(
    name: &str,
    all: &'a [Listed],
    is_shown: &dyn Fn(&Listed) -> bool,
) -> Result<&'a Listed, Failure> {
    let by_id = all.iter().filter(|listed| *listed.id == *name);
    let by_name = all.iter().filter(|listed| listed.routine.is_called(name));
    let (finished, open): (Vec<_>, Vec<_>) = by_name.partition(|listed| listed.record.is_finished());
    by_id.chain(open).chain(finished).find(|listed| is_shown(listed)).ok_or_else(|| {
        let known = all.iter().filter(|listed| is_shown(listed)).take(MOST_NAMED);
        let known: Vec<&str> =
            known.map(|listed| listed.routine.name.as_deref().unwrap_or(&listed.id)).collect();
        let advice = match known[..] {
            [] => "There are none.".to_owned(),
            _ => format!("See get_routines. Routines: {}.", known.join(", ")),
        };
        Failure::new(Code::UnknownRoutine, format!("There is no routine {}. {advice}", quoted(name)))
    })
}

fn of_file(listed: &Listed) -> Failure {
    let name = quoted(listed.routine.name.as_deref().unwrap_or_default());
    bad_request(format!(
        "{name} is written in the home file, and only changes there. pause_routine stops it."
    ))
}

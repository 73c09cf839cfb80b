//! Which failures still stand. A later call mends only what it really repeats, and in doubt it does not.

use harmony_home::Code;
use serde_json::Value;

use super::{EndedCall, Outcome, Report, intent::is_same_name};

/// What a call, or one command in it, was meant for.
enum Target<'a> {
    Device(&'a str),
    Scene(&'a str),
    /// The call's room and kind.
    Group,
    /// The call could not be read, or is of a tool that we know nothing about.
    Unnamed,
}

pub(super) struct Undone<'a> {
    pub subject: String,
    pub is_device: bool,
    pub command: &'a Report,
}

/// The commands that failed and were not mended, those that are still on their way, and those that only got an old answer.
pub(super) fn left_undone(calls: &[EndedCall]) -> Vec<Undone<'_>> {
    let mut undone = Vec::new();
    for (at, call) in calls.iter().enumerate() {
        let before = &calls[..at];
        let after = &calls[at + 1..];
        if call.lost_its_answer() && after.iter().any(|later| later.replays(call)) {
            continue;
        }
        let mut replayed = before.iter().filter(|earlier| call.replays(earlier)).peekable();
        let is_from_an_earlier_request = call.report.repeat && replayed.peek().is_none();
        if replayed.any(|earlier| !earlier.lost_its_answer()) {
            continue;
        }
        for command in call.commands_or_whole() {
            let is_interrupted =
                command.outcome == Some(Outcome::Unknown) && command.code() == Some(Code::Superseded);
            let is_overtaken = || after.iter().any(|later| later.confirmed_on(command.device_id.as_deref()));
            let is_done =
                if command.in_progress || is_interrupted { is_overtaken() } else { command.is_confirmed() };
            if is_done && !is_from_an_earlier_request {
                continue;
            }
            for target in call.targets_of(command) {
                let is_mended =
                    |target: &Target| after.iter().any(|later| later.mends(call, command, target));
                let is_each_mended = |ids: Vec<String>| ids.iter().all(|id| is_mended(&Target::Device(id)));
                let is_mended_by_parts = matches!(target, Target::Group)
                    && calls
                        .iter()
                        .rev()
                        .find_map(|listing| call.members_in(listing))
                        .is_some_and(is_each_mended);
                if !is_mended(&target) && !is_mended_by_parts {
                    let subject = call.subject(command, &target);
                    undone.push(Undone { subject, is_device: matches!(target, Target::Device(_)), command });
                }
            }
        }
    }
    undone
}

impl EndedCall {
    fn lost_its_answer(&self) -> bool {
        !self.report.repeat && self.report.may_still_run
    }

    /// Whether this is the stored answer to that call's idempotency key.
    fn replays(&self, earlier: &Self) -> bool {
        let key = &self.arguments.idempotency_key;
        self.report.repeat
            && key.is_some()
            && self.tool == earlier.tool
            && *key == earlier.arguments.idempotency_key
    }

    /// A brief answer that is all success lists no commands, and an old one must still be told.
    fn commands_or_whole(&self) -> Vec<&Report> {
        let commands: Vec<&Report> = self.report.commands().collect();
        if commands.is_empty() && self.report.repeat { vec![&self.report] } else { commands }
    }

    fn targets_of<'a>(&'a self, command: &'a Report) -> Vec<Target<'a>> {
        if let Some(id) = &command.device_id {
            return vec![Target::Device(id)];
        }
        let devices: Vec<Target> = self.arguments.devices().map(Target::Device).collect();
        if !devices.is_empty() {
            devices
        } else if let Some(name) = &self.arguments.scene_name {
            vec![Target::Scene(name)]
        } else if self.arguments.room.is_some() || self.arguments.kind.is_some() {
            vec![Target::Group]
        } else {
            vec![Target::Unnamed]
        }
    }

    fn subject(&self, command: &Report, target: &Target) -> String {
        match target {
            Target::Device(id) => command.device_name.as_deref().unwrap_or(id).to_owned(),
            Target::Scene(name) => (*name).to_owned(),
            Target::Group => {
                let words = [self.arguments.room.as_deref(), self.arguments.kind.as_deref()];
                words.into_iter().flatten().collect::<Vec<_>>().join(" ")
            }
            Target::Unnamed => self.tool.clone(),
        }
    }

    fn mends(&self, failed: &Self, failure: &Report, target: &Target) -> bool {
        // A call of the same round was made before the model knew of the failure.
        if self.round == failed.round || !self.ran() || failure.may_still_run {
            return false;
        }
        if let Target::Unnamed = target {
            let is_unread =
                failure.code() == Some(Code::BadRequest) && self.report.commands().next().is_some();
            return (is_unread || self.tool == failed.tool) && self.has_every_word_of(failed);
        }
        let may_have_run_twice = failure.outcome == Some(Outcome::Unknown) && failed.intent.is_relative();
        if may_have_run_twice || self.server != failed.server && failed.server.is_some() {
            return false;
        }
        if !self.intent.fulfils(&failed.intent) {
            return false;
        }
        match target {
            Target::Scene(name) => {
                self.arguments.scene_name.as_deref().is_some_and(|ours| is_same_name(ours, name))
                    || self.report.scene.as_deref().is_some_and(|ours| was_meant(ours, name, failure))
            }
            // A scene's step does not say what it does, so only the same scene is known to repeat it.
            Target::Device(id) if failed.report.scene.is_some() => {
                self.report.scene == failed.report.scene && !self.failed_on(id)
            }
            Target::Device(name) => self.reached(name, failed, failure),
            Target::Group => self.covers_group_of(failed),
            Target::Unnamed => false,
        }
    }

    /// Whether it got as far as its devices now. Those among them that failed are named for themselves.
    fn ran(&self) -> bool {
        !self.report.repeat && (self.report.success == Some(true) || self.report.details.is_some())
    }

    fn confirmed_on(&self, id: Option<&str>) -> bool {
        self.report.commands().any(|it| it.is_confirmed() && it.device_id.as_deref() == id)
    }

    fn failed_on(&self, id: &str) -> bool {
        self.report.commands().any(|it| !it.is_confirmed() && it.device_id.as_deref() == Some(id))
    }

    fn reached(&self, name: &str, failed: &Self, failure: &Report) -> bool {
        let parts = self.report.details.as_deref().unwrap_or(std::slice::from_ref(&self.report));
        let mut done = parts.iter().filter(|part| part.success == Some(true));
        if done.any(|part| part.device_id.as_deref().is_some_and(|id| was_meant(id, name, failure))) {
            return true;
        }
        // The result may not list it: the failure kept the name as it was written, or the answer is brief.
        let is_named = self.arguments.devices().any(|ours| is_same_name(ours, name));
        let is_in_same_group = failed.arguments.devices().next().is_none() && self.covers_group_of(failed);
        (is_named || is_in_same_group) && !self.failed_on(name)
    }

    /// Of arguments that broke off, the last word may be the start of one.
    fn has_every_word_of(&self, failed: &Self) -> bool {
        let ours = words(&self.written);
        let wanted = match serde_json::from_str(&failed.written) {
            Ok(Value::Object(fields)) => fields.values().flat_map(|it| words(&it.to_string())).collect(),
            _ => words(&failed.written),
        };
        let broke_off_in = wanted.last().filter(|_| failed.written.ends_with(char::is_alphanumeric));
        wanted.iter().all(|word| {
            ours.iter().any(|our| our == word || (Some(word) == broke_off_in && our.starts_with(word)))
        })
    }
}

/// Whether `id` is what a failed call meant by `name`. Of several near misses, none is known to be.
fn was_meant(id: &str, name: &str, failure: &Report) -> bool {
    let candidates = failure.candidates.as_deref().unwrap_or_default();
    let is_sure = candidates.len() == 1 || failure.code() == Some(Code::AmbiguousDevice);
    id == name || (is_sure && candidates.iter().any(|candidate| candidate == id))
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

//! How a call ended, for a person. A result's own `error` is written for a model, in English and with ids.

use harmony_home::{Code, Language, State, on_one_line};
use harmony_link::Millis;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{cards::commanded_fields, phrases::say};
use crate::Invocation;

const MOST_NAMED: usize = 5;

#[derive(Debug, Default, PartialEq, Serialize)]
pub(crate) struct Told {
    /// One of the four, or `mixed`, `in_progress`, `repeat`, or `answered` for a call that commands nothing.
    outcome: &'static str,
    word: &'static str,
    sentence: String,
    /// The hub's clock. Only a later card can make it out of date.
    at: Millis,
    /// It is out of date once its device is online without these values; with none, once it is online.
    holds_while: Option<State>,
}

/// What a result and a line of the audit have in common.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Ending {
    success: Option<bool>,
    outcome: Option<String>,
    code: Option<Code>,
    device_id: Option<String>,
    evidence: Option<String>,
    in_progress: bool,
    may_still_run: bool,
    repeat: bool,
    later: Option<Value>,
    stored: Option<bool>,
    reply: Option<String>,
    details: Vec<Ending>,
}

impl Told {
    pub fn of(call: &Invocation, tool: &str, result: &Value, language: Language) -> Self {
        let ending = Ending::read(result);
        let catalog = call.engine.catalog();
        let visible = call.caller.scope.filter(&catalog);
        // The caller may have written the result.
        let device = |ending: &Ending| catalog.get(ending.device_id.as_deref()?).filter(|it| visible(it));
        let mut told = Self::short(&ending, tool, language);
        if let Some(reply) = &ending.reply {
            // The rules answer in the language of the sentence, which one that they cannot read does not show.
            let is_foreign = ending.code == Some(Code::NotUnderstood)
                && language == Language::Chinese
                && Language::of_text(reply) != language;
            told.sentence =
                if is_foreign { say(language, "not_understood").to_owned() } else { reply.clone() };
        } else if !ending.details.is_empty() {
            let failed = ending.details.iter().filter_map(|step| {
                Some((step.why_not(tool, language)?, device(step).map_or("?", |it| it.display_name())))
            });
            let sentences = [with_names(failed, language), ending.caveats(language)];
            told.sentence = sentences.concat().join(language.pick(" ", ""));
        }
        told.at = call.engine.0.link.now();
        told.holds_while = device(&ending).and_then(|device| commanded_fields(&call.engine, device));
        told
    }

    fn short(ending: &Ending, tool: &str, language: Language) -> Self {
        let outcome = ending.outcome();
        let mut sentences = Vec::new();
        if ending.details.is_empty() {
            sentences.extend(ending.why_not(tool, language));
        }
        sentences.extend(ending.caveats(language));
        let word = if outcome == "answered" && ending.reply.is_some() { "" } else { say(language, outcome) };
        Self { outcome, word, sentence: sentences.join(language.pick(" ", "")), ..Self::default() }
    }
}

impl Ending {
    /// An app's own tool may give anything.
    fn read(value: &Value) -> Self {
        Self::deserialize(value)
            .unwrap_or_else(|_| Self { outcome: Some("unknown".into()), ..Self::default() })
    }

    fn parts(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.details)
    }

    fn outcome(&self) -> &'static str {
        if self.repeat {
            return "repeat";
        }
        let outcome = match self.outcome.as_deref() {
            _ if !self.details.is_empty() => self.outcome_of_steps(),
            Some("confirmed") => "confirmed",
            Some("offline") => "offline",
            Some("unknown") => "unknown",
            Some("input_required") => "input_required",
            None if self.success == Some(true) => "answered",
            Some("mixed") => "mixed",
            _ => "refused",
        };
        let is_unfinished = self.later.is_some() || self.parts().any(|part| part.in_progress);
        if outcome == "confirmed" && is_unfinished { "in_progress" } else { outcome }
    }

    fn outcome_of_steps(&self) -> &'static str {
        let count =
            |name: &str| self.details.iter().filter(|step| step.outcome.as_deref() == Some(name)).count();
        let has_failed = self.success == Some(false) || self.outcome.as_deref() == Some("mixed");
        match count("confirmed") {
            all if all == self.details.len() && !has_failed => "confirmed",
            0 if count("unknown") > 0 => "unknown",
            0 => "refused",
            _ => "mixed",
        }
    }

    /// For one step, or a call without steps.
    fn why_not(&self, tool: &str, language: Language) -> Option<String> {
        let key = match (self.outcome(), self.code, tool) {
            ("offline", ..) => "offline_hint",
            ("unknown", ..) if self.may_still_run => "may_still_run_hint",
            ("refused", Some(Code::Superseded), "undo") => "changed_since_hint",
            ("unknown" | "refused", Some(Code::Superseded), _) => "superseded_hint",
            ("unknown", ..) => "unknown_hint",
            ("refused", Some(Code::NothingToUndo), _) => "nothing_to_undo",
            ("refused", Some(Code::BadRequest | Code::BadValue | Code::AmbiguousDevice), "update_device") => {
                "bad_name"
            }
            ("refused", Some(Code::BadRequest | Code::BadValue), "capture_scene") => "bad_scene",
            ("refused", Some(Code::UnknownDevice | Code::Offline), "capture_scene") => "nothing_to_capture",
            ("refused", Some(Code::DeviceError), "update_device" | "capture_scene") => "not_stored",
            ("refused", Some(Code::UnknownRoutine), _) => "routine_gone",
            ("refused", code, _) => {
                return Some(as_sentence(code.unwrap_or(Code::BadRequest).cause(), language));
            }
            _ => return None,
        };
        Some(say(language, key).to_owned())
    }

    /// What weakens the outcome.
    fn caveats(&self, language: Language) -> Vec<String> {
        let hints = [
            ("in_progress_hint", self.parts().any(|part| part.in_progress)),
            ("gateway_hint", self.parts().any(|part| part.evidence.as_deref() == Some("gateway"))),
            ("later_hint", self.later.is_some()),
            ("until_restart_hint", self.stored == Some(false)),
        ];
        hints
            .into_iter()
            .filter(|(_, applies)| *applies)
            .map(|(key, _)| say(language, key).to_owned())
            .collect()
    }
}

fn as_sentence([english, chinese]: [&str; 2], language: Language) -> String {
    language.pick(format!("{}{}.", english[..1].to_uppercase(), &english[1..]), format!("{chinese}。"))
}

/// A sentence for each way in which steps failed, with their devices' names.
fn with_names<'a>(failed: impl Iterator<Item = (String, &'a str)>, language: Language) -> Vec<String> {
    let mut groups: Vec<(String, Vec<&str>)> = Vec::new();
    for (why, name) in failed {
        match groups.iter_mut().find(|(known, _)| *known == why) {
            Some((_, names)) if names.last() == Some(&name) => {}
            Some((_, names)) => names.push(name),
            None => groups.push((why, vec![name])),
        }
    }
    let sentence = |(why, names): (String, Vec<&str>)| {
        let mut list = on_one_line(&names[..names.len().min(MOST_NAMED)].join(language.pick(", ", "、")));
        if let Some(more @ 1..) = names.len().checked_sub(MOST_NAMED) {
            list += &language.pick(format!(" and {more} more"), format!("等 {} 台", names.len()));
        }
        format!("{list}{}{why}", language.pick(": ", "："))
    };
    groups.into_iter().map(sentence).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_result_is_told_as_better_than_it_was() {
        let [done, offline, refused, unknown] =
            ["confirmed", "offline", "refused", "unknown"].map(|outcome| json!({ "outcome": outcome }));
        let held = json!({ "outcome": "unknown", "may_still_run": true });
        let hearsay = json!({ "outcome": "confirmed", "evidence": "gateway" });
        for (result, outcome, sentence) in [
            (json!({ "success": true, "details": [done, done] }), "confirmed", ""),
            (json!({ "success": false, "details": [offline, offline] }), "refused", ""),
            (json!({ "success": false, "details": [refused, unknown] }), "unknown", ""),
            (json!({ "success": false, "details": [done, offline] }), "mixed", ""),
            (json!({ "success": false, "details": [done, held] }), "mixed", ""),
            (json!({ "success": false, "details": [done] }), "mixed", ""),
            (json!({ "outcome": "mixed", "details": [done] }), "mixed", ""),
            (json!({ "success": true, "details": [done, hearsay] }), "confirmed", "gateway"),
            (json!({ "success": true, "details": [done], "later": {} }), "in_progress", "rest"),
            (json!({ "outcome": "confirmed", "in_progress": true }), "in_progress", "moving"),
            (json!({ "outcome": "confirmed", "repeat": true }), "repeat", ""),
            (json!({ "outcome": "refused", "code": "superseded" }), "refused", "later command"),
            (json!({ "success": true, "stored": false }), "answered", "until"),
            (json!({ "success": false, "code": 7 }), "unknown", "may have"),
            (held.clone(), "unknown", "may still"),
        ] {
            let told = Told::short(&Ending::read(&result), "", Language::English);
            assert!(told.outcome == outcome && told.sentence.contains(sentence), "{result}: {told:?}");
            let chinese = Told::short(&Ending::read(&result), "", Language::Chinese);
            assert!(
                !(chinese.sentence + chinese.word).contains(|c: char| c.is_ascii_alphabetic()),
                "{result}"
            );
        }
    }
}

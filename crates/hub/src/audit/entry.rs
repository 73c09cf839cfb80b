//! A line of the audit, with what decides how long it is kept and who sees it.

use std::{collections::HashSet, sync::OnceLock};

use serde::Deserialize;
use serde_json::Value;

use crate::Caller;

/// Enough of a token's hash to tell it from another of its name.
const IDENTITY_CHARS: usize = 12;

/// Whose a line is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Author {
    pub name: String,
    pub identity: Option<String>,
}

impl Author {
    pub fn of(caller: &Caller) -> Self {
        let identity = caller.token_hash().map(|hash| hash.chars().take(IDENTITY_CHARS).collect());
        Self { name: caller.name.clone(), identity }
    }
}

pub(super) struct Entry {
    /// Greater for a later line.
    pub order: u64,
    pub author: Author,
    pub tool: String,
    pub is_command: bool,
    pub is_first_part: bool,
    pub text: String,
    pub summary: OnceLock<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredFields {
    caller: String,
    identity: Option<String>,
    tool: String,
    outcome: String,
    commanded: Option<bool>,
    repeat: bool,
    part: Option<[usize; 2]>,
}

impl Entry {
    /// `None` for a line that a kill tore.
    pub fn parse(order: u64, line: Vec<u8>) -> Option<Self> {
        let text = String::from_utf8(line).ok().filter(|text| text.starts_with('{'))?;
        let fields: StoredFields = serde_json::from_str(&text).ok()?;
        // Release 0.1 did not write `commanded`.
        let may_have_run = matches!(fields.outcome.as_str(), "confirmed" | "unknown" | "mixed");
        Some(Self {
            order,
            author: Author { name: fields.caller, identity: fields.identity },
            tool: fields.tool,
            is_command: fields.commanded.unwrap_or(may_have_run && !fields.repeat),
            is_first_part: fields.part.is_none_or(|[number, _]| number == 1),
            text,
            summary: OnceLock::new(),
        })
    }

    pub fn whole(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    /// The line, with only the first of the steps that ended alike.
    pub fn summary(&self) -> &Value {
        self.summary.get_or_init(|| {
            let mut line = self.whole();
            if let Some(Value::Array(steps)) = line.get_mut("details") {
                let mut seen = HashSet::new();
                let fields = ["outcome", "code", "evidence", "in_progress", "may_still_run"];
                steps.retain(|step| seen.insert(fields.map(|field| step[field].to_string())));
                steps.shrink_to_fit();
            }
            line
        })
    }
}

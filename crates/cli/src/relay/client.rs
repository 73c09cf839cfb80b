//! The client's side: its lines in, and exactly one answer out for each request it does not cancel.

use std::{
    collections::HashMap,
    fmt::Display,
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use harmony_home::Code;
use harmony_server::{
    objection_to,
    rmcp::model::{ErrorCode, ProtocolVersion},
};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};
use tokio_util::sync::CancellationToken;

use super::{deadline::Deadline, hub::Failure, message::own_revision};

pub fn tell(message: &impl Display) {
    // A client that has closed our stdout is about to close our stdin.
    let _ = io::stdout().write_all(format!("{message}\n").as_bytes());
}

pub enum Incoming {
    Request(Request),
    /// A notification, or the answer to a question from the hub.
    OneWay {
        message: Value,
        deadline: Deadline,
    },
}

pub struct Client {
    /// How long a message may wait to be sent.
    wait: Duration,
    /// What cancels each unanswered request, by its id.
    open: Mutex<HashMap<Value, CancellationToken>>,
}

impl Client {
    pub fn new(wait: Duration) -> Self {
        Self { wait, open: Mutex::default() }
    }

    /// The messages of a line. What cannot be read is answered here, as the hub would answer it.
    pub fn read(self: &Arc<Self>, line: &[u8]) -> Vec<Incoming> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if let Some(error) = objection_to(line) {
            tell(&error);
            return Vec::new();
        }
        let Ok(items) = serde_json::from_slice::<Vec<&RawValue>>(line) else {
            return self.accept(line, Outlet::Line).into_iter().collect();
        };
        let outlet = Outlet::Batch(Arc::default());
        let mut accepted = Vec::new();
        for item in items {
            let text = item.get().as_bytes();
            match objection_to(text) {
                Some(error) => outlet.send(error),
                None => accepted.extend(self.accept(text, outlet.clone())),
            }
        }
        accepted
    }

    fn accept(self: &Arc<Self>, text: &[u8], outlet: Outlet) -> Option<Incoming> {
        let mut reader = serde_json::Deserializer::from_slice(text);
        // The depth has been checked against the hub's limit, which is above the parser's.
        reader.disable_recursion_limit();
        let message: Value = reader.into_iter().next()?.ok().filter(Value::is_object)?;
        let mut open = self.open.lock();
        if message["method"] == "notifications/cancelled"
            && let Some(request) = open.get(&message["params"]["requestId"])
        {
            request.cancel();
        }
        let deadline = Deadline::after(self.wait);
        let Some(id) = message.get("id").filter(|_| message.get("method").is_some()) else {
            return Some(Incoming::OneWay { message, deadline });
        };
        let cancelled = CancellationToken::new();
        open.insert(id.clone(), cancelled.clone());
        let client = self.clone();
        Some(Incoming::Request(Request { message, deadline, cancelled, revision: None, outlet, client }))
    }
}

#[derive(Clone)]
enum Outlet {
    Line,
    Batch(Arc<Batch>),
}

impl Outlet {
    fn send(&self, answer: String) {
        match self {
            Self::Line => tell(&answer),
            Self::Batch(batch) => batch.0.lock().push(answer),
        }
    }
}

/// Goes out as one array when the last of its requests lets go of it.
#[derive(Default)]
struct Batch(Mutex<Vec<String>>);

impl Drop for Batch {
    fn drop(&mut self) {
        let answers = self.0.get_mut();
        if !answers.is_empty() {
            tell(&format_args!("[{}]", answers.join(",")));
        }
    }
}

/// The result of a tool call that the hub did not answer.
#[derive(Serialize)]
struct Unanswered {
    success: bool,
    outcome: &'static str,
    code: Code,
    error: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    may_still_run: bool,
}

impl Unanswered {
    fn not_sent(cause: &str) -> Self {
        let error = format!(
            "The hub cannot be reached ({cause}), so nothing ran. Check that it is on, then try again."
        );
        Self { success: false, outcome: "offline", code: Code::Offline, error, may_still_run: false }
    }

    /// Nothing that the relay can see proves that the hub has let go of a request.
    fn lost(cause: &str) -> Self {
        let error = format!(
            "The hub did not answer ({cause}). It may have run, and may still run; check before repeating it."
        );
        Self { success: false, outcome: "unknown", code: Code::Timeout, error, may_still_run: true }
    }
}

/// A request that is owed an answer.
pub struct Request {
    pub message: Value,
    pub deadline: Deadline,
    pub cancelled: CancellationToken,
    /// That of its session, if it has one.
    pub revision: Option<String>,
    outlet: Outlet,
    client: Arc<Client>,
}

impl Request {
    pub fn answer(self, response: &Value) {
        let outlet = self.outlet.clone();
        // Its id is free before the client can learn that it is.
        drop(self);
        outlet.send(response.to_string());
    }

    /// Answers in the hub's place. A tool call gets a result, which is what a model reads.
    pub fn fail(self, failure: Failure) {
        let unanswered = match failure {
            Failure::Refused(error) => return self.reject(&error),
            Failure::Unreachable(cause) => Unanswered::not_sent(&cause),
            Failure::SessionGone => Unanswered::not_sent("it keeps losing the session"),
            Failure::Lost(cause) => Unanswered::lost(&cause),
        };
        if self.message["method"] != "tools/call" {
            return self.reject(&json!({ "code": ErrorCode::INTERNAL_ERROR, "message": unanswered.error }));
        }
        tracing::warn!("{}", unanswered.error);
        let result = self.tool_error(json!(unanswered));
        let response = json!({ "jsonrpc": "2.0", "id": self.message["id"], "result": result });
        self.answer(&response);
    }

    fn reject(self, error: &Value) {
        tracing::warn!("{}", error["message"].as_str().unwrap_or_default());
        let response = json!({ "jsonrpc": "2.0", "id": self.message["id"], "error": error });
        self.answer(&response);
    }

    fn tool_error(&self, object: Value) -> Value {
        let mut result =
            json!({ "content": [{ "type": "text", "text": object.to_string() }], "isError": true });
        let own = own_revision(&self.message);
        if own.is_some() {
            result["resultType"] = "complete".into();
        }
        if own.or(self.revision.as_deref()) >= Some(ProtocolVersion::V_2025_06_18.as_str()) {
            result["structuredContent"] = object;
        }
        result
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.client.open.lock().remove(&self.message["id"]);
    }
}

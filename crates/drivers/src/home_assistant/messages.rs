//! What Home Assistant sends, and the service calls that it is sent.

use serde::Deserialize;
use serde_json::{Map, Value, json, value::RawValue};

use super::entity::Context;

#[derive(Debug, Deserialize)]
pub(super) struct Message {
    pub r#type: String,
    #[serde(default)]
    pub id: u64,
    result: Option<Box<RawValue>>,
    error: Option<Refusal>,
    pub event: Option<Event>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Event {
    pub event_type: String,
    /// Read apart, so that an entity which makes no sense costs no other.
    pub data: Box<RawValue>,
}

#[derive(Deserialize)]
pub(super) struct StateChange {
    pub entity_id: String,
    pub new_state: Option<Box<RawValue>>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Refusal {
    pub code: String,
    pub message: String,
}

pub(super) type Answer = Result<Box<RawValue>, Refusal>;

impl Message {
    /// A frame holds one message or a list of them.
    pub fn all_in(frame: &str) -> serde_json::Result<Vec<Self>> {
        if frame.starts_with('[') {
            serde_json::from_str(frame)
        } else {
            Ok(vec![serde_json::from_str(frame)?])
        }
    }

    pub fn into_answer(self) -> Answer {
        self.error.map_or_else(|| Ok(self.result.unwrap_or_default()), Err)
    }
}

impl Refusal {
    /// Whether the call was stopped before it reached the device. Any other error may have come after.
    pub fn came_first(&self) -> bool {
        matches!(self.code.as_str(), "invalid_format" | "not_found" | "service_validation_error")
            || self.is_unauthorized()
    }

    pub fn is_unauthorized(&self) -> bool {
        self.code == "unauthorized" || self.message == "Unauthorized"
    }
}

/// The id that marks what a service call brings about.
pub(super) fn context_of(result: &RawValue) -> Option<String> {
    #[derive(Deserialize)]
    struct CallResult {
        context: Context,
    }
    serde_json::from_str::<CallResult>(result.get()).ok().map(|result| result.context.id)
}

/// A service of the entity's own domain.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Call {
    pub service: &'static str,
    pub data: Map<String, Value>,
}

impl Call {
    pub fn new(service: &'static str) -> Self {
        Self { service, data: Map::new() }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.data.insert(key.to_owned(), value.into());
        self
    }

    pub fn into_request(self, entity_id: &str) -> Value {
        json!({
            "type": "call_service",
            "domain": super::entity::domain_of(entity_id),
            "service": self.service,
            "service_data": self.with("entity_id", entity_id).data,
        })
    }
}

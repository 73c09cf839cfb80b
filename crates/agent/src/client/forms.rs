//! Putting a server's questions to a person, and taking them back.

use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::model::JsonObject;
use tokio_util::sync::CancellationToken;

/// A server's question to a person.
pub struct Form {
    pub server: String,
    pub message: String,
    /// Each field's JSON Schema, by name.
    pub fields: JsonObject,
}

/// Puts a form to a person, and gives the fields that they filled in, or `None` if they decline.
/// The model never sees it.
pub type Person = Arc<dyn Fn(Form) -> BoxFuture<'static, Option<JsonObject>> + Send + Sync>;

pub(super) enum FormAnswer {
    Filled(JsonObject),
    Declined,
    /// The server no longer wants an answer.
    Unwanted,
    /// The call that it belongs to is being given up.
    Withdrawn,
}

pub(super) struct Forms {
    person: Option<Person>,
    withdrawn: Mutex<CancellationToken>,
}

/// While it lives, no form is before the person.
pub struct Withdrawal<'a>(&'a Forms);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        *self.0.withdrawn.lock() = CancellationToken::new();
    }
}

impl Forms {
    pub fn new(person: Option<Person>) -> Self {
        Self { person, withdrawn: Mutex::default() }
    }

    pub fn has_person(&self) -> bool {
        self.person.is_some()
    }

    pub fn withdraw(&self) -> Withdrawal<'_> {
        self.withdrawn.lock().cancel();
        Withdrawal(self)
    }

    pub async fn ask(&self, form: Form, unwanted: &CancellationToken) -> FormAnswer {
        let Some(person) = &self.person else { return FormAnswer::Declined };
        let withdrawn = self.withdrawn.lock().clone();
        tokio::select! {
            biased;
            () = withdrawn.cancelled() => FormAnswer::Withdrawn,
            () = unwanted.cancelled() => FormAnswer::Unwanted,
            filled = person(form) => filled.map_or(FormAnswer::Declined, FormAnswer::Filled),
        }
    }
}

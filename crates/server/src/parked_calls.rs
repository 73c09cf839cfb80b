//! Approval in the stateless era: the client is given the forms, and repeats its request with the
//! answers. Meanwhile the call keeps its place in line, so a later command can supersede it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use harmony_hub::{APPROVAL_PATIENCE, Accepted, Decision, Key, Question, random_hex};
use parking_lot::Mutex;
use rmcp::model::{InputRequest, InputRequiredResult};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Invocation,
    approval::{decision_in, elicitation},
};

/// By the random state that the answers must quote.
#[derive(Default)]
pub(crate) struct ParkedCalls(Arc<Mutex<HashMap<String, Parked>>>);

/// Dropping it withdraws the call.
struct Parked {
    accepted: Accepted,
    caller: String,
    fingerprint: String,
    key: Option<Key>,
    asked: Vec<usize>,
    _expiry: AbortOnDropHandle<()>,
}

fn form_name(position: usize) -> String {
    format!("approve_{position}")
}

impl ParkedCalls {
    pub fn park(
        &self,
        call: &Invocation,
        accepted: Accepted,
        questions: &[(usize, Question)],
        fingerprint: String,
        key: Option<Key>,
    ) -> InputRequiredResult {
        let state = random_hex(16);
        let table = Arc::downgrade(&self.0);
        let own_state = state.clone();
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(APPROVAL_PATIENCE)).await;
            if let Some(table) = table.upgrade() {
                table.lock().remove(&own_state);
            }
        });
        let parked = Parked {
            accepted,
            caller: call.caller.identity().to_owned(),
            fingerprint,
            key,
            asked: questions.iter().map(|(index, _)| *index).collect(),
            _expiry: AbortOnDropHandle::new(expiry),
        };
        self.0.lock().insert(state.clone(), parked);
        let forms = questions.iter().enumerate().map(|(position, (_, question))| {
            (form_name(position), InputRequest::Elicitation(elicitation(question)))
        });
        InputRequiredResult::new(Some(forms.collect()), Some(state))
    }

    /// The call that this request answers, with the decision for each of its steps. A state is good
    /// once, and only for the caller and the arguments that it was made for.
    pub fn resume(
        &self,
        call: &Invocation,
        fingerprint: &str,
    ) -> Option<(Accepted, HashMap<usize, Decision>)> {
        let parked = self.0.lock().remove(call.request_state.as_ref()?)?;
        if parked.caller != call.caller.identity() || parked.fingerprint != fingerprint {
            return None;
        }
        let decision = |position: usize| {
            let answer = call.input_responses.as_ref().and_then(|all| all.get(&form_name(position)));
            answer.map_or(Decision::Declined, decision_in)
        };
        let decisions = parked.asked.iter().enumerate().map(|(position, index)| (*index, decision(position)));
        Some((parked.accepted, decisions.collect()))
    }

    /// A client that starts afresh with the same key has lost the forms, and must be given new ones.
    pub fn abandon(&self, call: &Invocation, key: &Key) {
        let caller = call.caller.identity();
        self.0.lock().retain(|_, parked| parked.caller != caller || parked.key.as_ref() != Some(key));
    }
}

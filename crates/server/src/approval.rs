//! Asking a person before a guarded command runs. Nothing that a model writes reaches this.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::future::{BoxFuture, join_all};
use harmony_home::{Command, Device};
use parking_lot::Mutex;
use rmcp::model::{
    ClientResult, ElicitRequest, InputRequest, InputRequiredResult, ProtocolVersion, ServerRequest,
};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use crate::{Invocation, Role, desk::Desk, tokens::random_hex};

/// How long a person has to answer.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);
const MOST_OPEN: usize = 256;

/// One command that waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Question {
    pub device_id: String,
    pub device_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<String>,
    #[serde(flatten)]
    pub command: Command,
    /// The name of the token, or of the place, that asked.
    pub caller: String,
}

/// Puts a question to a person in the app. The future is dropped when the question expires.
pub type Approver = Arc<dyn Fn(Question) -> BoxFuture<'static, bool> + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Decision {
    Approved,
    Declined,
    Expired,
    NobodyToAsk,
}

impl Decision {
    /// Why the command did not run, unless it may.
    pub fn objection(self) -> Option<&'static str> {
        match self {
            Self::Approved => None,
            Self::Declined => {
                Some("A person was asked and did not approve it. Do not try again unless they ask for it.")
            }
            Self::Expired => Some("Nobody approved it in time. Ask the person whether they still want it."),
            Self::NobodyToAsk => Some(
                "A person must approve it and none can be asked from here; no argument can stand in for them. \
                 Tell them to do it in the app, on the hub's status page, or from an owner's client that supports elicitation.",
            ),
        }
    }

    fn of(approves: bool) -> Self {
        if approves { Self::Approved } else { Self::Declined }
    }

    fn of_elicitation(answer: Option<&Value>) -> Self {
        Self::of(
            answer.is_some_and(|answer| answer["action"] == "accept" && answer["content"]["approve"] == true),
        )
    }
}

impl Question {
    pub(crate) fn new(device: &Device, command: &Command, caller: &str) -> Self {
        let (device_id, device_name) = (device.id.clone(), device.display_name().to_owned());
        Self {
            device_id,
            device_name,
            room: device.room.clone(),
            command: command.clone(),
            caller: caller.to_owned(),
        }
    }

    fn as_elicitation(&self) -> ElicitRequest {
        let Self { device_id, device_name, command, .. } = self;
        // Some clients accept an empty form unseen, so there is a box that a person must tick.
        let approve = json!({ "type": "boolean", "title": "同意 / Approve", "default": false });
        let params = json!({
            "message": format!("是否允许？Allow this? {device_name} ({device_id}): {command}"),
            "requestedSchema": { "type": "object", "properties": { "approve": approve }, "required": ["approve"] },
        });
        ElicitRequest::new(serde_json::from_value(params).expect("the form is valid"))
    }
}

#[derive(Default)]
pub(crate) struct Approvals {
    pub approver: Mutex<Option<Approver>>,
    pub desk: Desk,
    /// Questions sent as `input_required`, by the random state that their answers must quote.
    open: Mutex<HashMap<String, (Instant, Vec<Question>)>>,
}

impl Approvals {
    /// A decision for each question, or the result that puts them to a stateless client.
    pub async fn decide(
        &self,
        call: &Invocation,
        questions: Vec<Question>,
    ) -> Result<Vec<Decision>, Box<InputRequiredResult>> {
        let elicits = call.context.as_ref().filter(|context| {
            let offer = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
            call.caller.role == Role::Owner
                && offer.is_some_and(|offer| offer.form.is_some() || offer.url.is_none())
        });
        if elicits
            .and_then(|context| context.protocol_version())
            .is_some_and(|it| it >= ProtocolVersion::V_2026_07_28)
        {
            return self.decide_by_retry(call, questions);
        }
        let ask = async |question: Question| match elicits {
            Some(context) => {
                match context.peer.send_request(ServerRequest::ElicitRequest(question.as_elicitation())).await
                {
                    Ok(ClientResult::ElicitResult(answer)) => Decision::of_elicitation(Some(&json!(answer))),
                    _ => Decision::NobodyToAsk,
                }
            }
            None => self.ask_at_home(call, question).await,
        };
        let in_time = async |question: Question| {
            tokio::select! {
                biased;
                () = call.caller.withdrawal.notified() => Decision::Declined,
                decision = timeout(PATIENCE, ask(question)) => decision.unwrap_or(Decision::Expired),
                () = call.cancel.cancelled() => Decision::Expired,
                () = call.closing.cancelled() => Decision::Expired,
            }
        };
        Ok(join_all(questions.into_iter().map(in_time)).await)
    }

    /// Asks in the app and on the status page. The first answer counts.
    async fn ask_at_home(&self, call: &Invocation, question: Question) -> Decision {
        let (approver, catalog) = (self.approver.lock().clone(), call.engine.catalog());
        tokio::select! {
        Some(approves) = async { Some(approver?(question.clone()).await) } => Decision::of(approves),
        Some(approves) = self.desk.ask(&catalog, question.clone()) => Decision::of(approves),
        else => Decision::NobodyToAsk,
        }
    }

    fn decide_by_retry(
        &self,
        call: &Invocation,
        questions: Vec<Question>,
    ) -> Result<Vec<Decision>, Box<InputRequiredResult>> {
        let key = |index: usize| format!("approve_{index}");
        let mut open = self.open.lock();
        open.retain(|_, (asked_at, _)| asked_at.elapsed() < PATIENCE);
        if let Some(state) = &call.request_state {
            // Taking it out makes it good once, and the questions tie it to this caller and command.
            let is_valid = open.remove(state).is_some_and(|(_, asked)| asked == questions);
            let answer = |index: usize| {
                Decision::of_elicitation(call.input_responses.as_ref().and_then(|all| all.get(&key(index))))
            };
            return Ok((0..questions.len())
                .map(|index| if is_valid { answer(index) } else { Decision::Expired })
                .collect());
        }
        if open.len() >= MOST_OPEN {
            return Ok(vec![Decision::NobodyToAsk; questions.len()]);
        }
        let state = random_hex(16);
        let forms = questions
            .iter()
            .enumerate()
            .map(|(index, question)| (key(index), InputRequest::Elicitation(question.as_elicitation())));
        let result = InputRequiredResult::new(Some(forms.collect()), Some(state.clone()));
        open.insert(state, (Instant::now(), questions));
        Err(Box::new(result))
    }
}

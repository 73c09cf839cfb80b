//! One answer of the model, put together from the pieces that it streams.

use futures::StreamExt;
use reqwest::{Response, header::CONTENT_TYPE};
use serde_json::Value;
use sse_stream::SseStream;

use crate::{
    Endpoint,
    chat::{FunctionCall, Message, ToolCall},
    endpoint::read_at_most,
    error::AskError,
};

/// Of the stream, in which each few letters come wrapped in some 200 bytes.
const MAX_BYTES: usize = 16 << 20;
const MAX_CALLS: usize = 128;
const EXPECTED: &str = "a chat completion";

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Turn {
    pub text: String,
    /// DeepSeek refuses a turn's tool results unless its reasoning comes back with them.
    reasoning: String,
    pub calls: Vec<Call>,
    is_finished: bool,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Call {
    index: Option<u64>,
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Call {
    pub fn parsed_arguments(&self) -> serde_json::Result<rmcp::model::JsonObject> {
        match self.arguments.trim() {
            "" | "null" => Ok(Default::default()),
            // Small models encode them twice.
            text => serde_json::from_str(serde_json::from_str::<String>(text).as_deref().unwrap_or(text)),
        }
    }

    fn as_tool_call(&self) -> ToolCall {
        // Servers parse the arguments in the history, and refuse a request where they cannot.
        let arguments = Value::from(self.parsed_arguments().unwrap_or_default()).to_string();
        ToolCall { id: self.id.clone(), function: FunctionCall { name: self.name.clone(), arguments } }
    }
}

/// Servers write null, or nothing, where they have no text.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Ends where the body does, or at the limit.
fn limited_events(
    response: Response,
) -> impl futures::Stream<Item = Result<sse_stream::Sse, sse_stream::Error>> {
    let body = futures::stream::unfold((response, MAX_BYTES), async |(mut response, room)| {
        let chunk = response.chunk().await.ok()??;
        let room = room.checked_sub(chunk.len())?;
        Some((Ok::<_, std::convert::Infallible>(chunk), (response, room)))
    });
    SseStream::from_bytes_stream(body.fuse())
}

impl Turn {
    /// Nothing of a stream that breaks off is kept, so that half a command never runs.
    pub async fn read(
        endpoint: &Endpoint,
        response: Response,
        on_text: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Self, AskError> {
        let mut turn = Self::default();
        let content_type = response.headers().get(CONTENT_TYPE);
        if !content_type.is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream")) {
            turn.take(endpoint, &read_at_most(response, MAX_BYTES).await?, on_text)?;
            return if turn.is_finished { Ok(turn) } else { Err(endpoint.not_understood(EXPECTED).into()) };
        }
        let mut events = std::pin::pin!(limited_events(response));
        while let Some(Ok(event)) = events.next().await {
            match event.data.as_deref().map(str::trim) {
                Some("[DONE]") => return Ok(turn),
                None | Some("") => {}
                Some(json) => turn.take(endpoint, json.as_bytes(), on_text)?,
            }
        }
        if turn.is_finished { Ok(turn) } else { Err(AskError::BrokeOff) }
    }

    fn take(
        &mut self,
        endpoint: &Endpoint,
        json: &[u8],
        on_text: &mut (dyn FnMut(&str) + Send),
    ) -> Result<(), AskError> {
        let piece: Value = serde_json::from_slice(json).map_err(|_| endpoint.not_understood(EXPECTED))?;
        if !piece["error"].is_null() {
            return Err(AskError::ModelFailed(endpoint.words_about_error(&piece)));
        }
        let before = self.text.len();
        self.add(&piece["choices"][0])?;
        if self.text.len() > before {
            on_text(&self.text[before..]);
        }
        Ok(())
    }

    fn add(&mut self, choice: &Value) -> Result<(), AskError> {
        let whole = choice.get("message");
        let delta = choice.get("delta");
        let part = delta.or(whole).unwrap_or(&Value::Null);
        self.is_finished |= whole.is_some() || !text(&choice["finish_reason"]).is_empty();
        self.text += text(&part["content"]);
        self.reasoning += text(&part["reasoning_content"]);
        for piece in part["tool_calls"].as_array().into_iter().flatten() {
            self.add_to_call(piece, delta.is_some())?;
        }
        Ok(())
    }

    fn add_to_call(&mut self, piece: &Value, is_streamed: bool) -> Result<(), AskError> {
        let index = piece["index"].as_u64();
        let id = text(&piece["id"]);
        let name = text(&piece["function"]["name"]);
        // Some servers number every call 0 or not at all, and some give no ids.
        let may_continue = is_streamed && (index.is_some() || name.is_empty() || !id.is_empty());
        let is_same_id = |call: &Call| id.is_empty() || call.id.is_empty() || call.id == id;
        let at = match self.calls.iter().rposition(|call| call.index == index) {
            Some(at) if may_continue && is_same_id(&self.calls[at]) => at,
            _ if self.calls.len() == MAX_CALLS => return Err(AskError::TooManyCalls(MAX_CALLS)),
            _ => {
                self.calls.push(Call { index, ..Call::default() });
                self.calls.len() - 1
            }
        };
        let call = &mut self.calls[at];
        if call.id.is_empty() {
            call.id = id.to_owned();
        }
        if call.name != name {
            call.name += name;
        }
        match &piece["function"]["arguments"] {
            object @ Value::Object(_) => call.arguments += &object.to_string(),
            other => call.arguments += text(other),
        }
        Ok(())
    }

    /// The text without the thoughts that some models write first.
    pub fn answer(&self) -> &str {
        self.text.split_once("</think>").map_or(self.text.as_str(), |(_, rest)| rest).trim()
    }

    /// Gives each call an id of its own where the server gave none.
    pub fn name_calls(&mut self, round: usize) {
        for (at, call) in self.calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
            call.id = format!("call{round:02}{at:03}");
        }
    }

    pub fn as_message(&self) -> Message {
        if self.calls.is_empty() {
            return Message::answer(self.answer());
        }
        Message::Assistant {
            content: self.answer().to_owned(),
            tool_calls: self.calls.iter().map(Call::as_tool_call).collect(),
            reasoning_content: self.reasoning.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{RngSeed, TestRunner},
    };
    use serde_json::json;

    use super::*;

    fn add_piece(turn: &mut Turn, piece: Value) {
        turn.add(&json!({ "delta": { "tool_calls": [piece] } })).unwrap();
    }

    fn check_interleaved(pieces: Vec<(usize, String)>) -> Result<(), TestCaseError> {
        let mut turn = Turn::default();
        let mut expected = vec![String::new(); 4];
        for index in 0..4 {
            let id = format!("c{index}");
            add_piece(&mut turn, json!({ "index": index, "id": id, "function": { "name": "tool" } }));
        }
        for (index, text) in pieces {
            add_piece(&mut turn, json!({ "index": index, "id": "", "function": { "arguments": text } }));
            expected[index] += &text;
        }
        prop_assert_eq!(turn.calls.into_iter().map(|call| call.arguments).collect::<Vec<_>>(), expected);
        Ok(())
    }

    #[test]
    fn calls_come_out_whole_however_their_pieces_are_interleaved() {
        let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() };
        let pieces = prop::collection::vec((0..4_usize, "\\PC{0,5}"), 0..40);
        TestRunner::new(config).run(&pieces, check_interleaved).unwrap();
    }

    #[test]
    fn calls_that_share_an_index_or_have_none_stay_apart() {
        for pieces in
            [[json!({ "index": 0, "id": "a" }), json!({ "index": 0, "id": "b" })], [json!({}), json!({})]]
        {
            let mut turn = Turn::default();
            for mut piece in pieces {
                piece["function"] = json!({ "name": "tool", "arguments": { "n": 1 } });
                add_piece(&mut turn, piece);
            }
            assert_eq!(
                turn.calls.iter().map(|call| call.arguments.as_str()).collect::<Vec<_>>(),
                [r#"{"n":1}"#; 2]
            );
        }
    }
}

//! A request to the chat completions route, as it goes on the wire.

use rmcp::model::JsonObject;
use serde::Serialize;

use crate::Offered;

#[derive(Serialize)]
pub(crate) struct ChatRequest<'a> {
    pub model: &'a str,
    pub stream: bool,
    pub messages: Vec<&'a Message>,
    /// An empty list is refused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolDefinition<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub(crate) enum Message {
    System {
        content: String,
    },
    User {
        content: String,
    },
    Assistant {
        content: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<ToolCall>,
        #[serde(skip_serializing_if = "String::is_empty")]
        reasoning_content: String,
    },
    Tool {
        tool_call_id: String,
        content: String,
    },
}

impl Message {
    pub fn answer(text: &str) -> Self {
        Self::Assistant { content: text.to_owned(), tool_calls: Vec::new(), reasoning_content: String::new() }
    }

    pub fn size(&self) -> usize {
        serde_json::to_vec(self).expect("a message is plain data").len()
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
pub(crate) struct ToolCall {
    pub id: String,
    pub function: FunctionCall,
}

#[derive(Serialize)]
pub(crate) struct FunctionCall {
    pub name: String,
    pub arguments: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
pub(crate) struct ToolDefinition<'a> {
    function: FunctionDefinition<'a>,
}

#[derive(Serialize)]
struct FunctionDefinition<'a> {
    name: &'a str,
    description: String,
    parameters: &'a JsonObject,
}

impl<'a> ToolDefinition<'a> {
    pub fn of(Offered { name, server, tool }: &'a Offered) -> Self {
        let own = tool.description.as_deref().unwrap_or_default();
        let description =
            if *name == tool.name { own.to_owned() } else { format!("On the server {server}. {own}") };
        Self { function: FunctionDefinition { name, description, parameters: &tool.input_schema } }
    }
}

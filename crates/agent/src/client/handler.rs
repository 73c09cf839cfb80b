//! What a server may ask of the client.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use rmcp::{
    ClientHandler, ErrorData, RoleClient,
    model::{ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, Implementation, JsonObject},
    service::{NotificationContext, RequestContext},
};
use serde_json::{Value, json};

use super::{
    Client,
    forms::{Form, FormAnswer, Forms},
};

#[derive(Clone)]
pub(super) struct Handler {
    pub server: String,
    pub forms: Arc<Forms>,
    pub are_tools_stale: Arc<AtomicBool>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let capabilities =
            if self.forms.has_person() { json!({ "elicitation": { "form": {} } }) } else { json!({}) };
        ClientConfig::new(
            serde_json::from_value(capabilities).expect("they are valid"),
            Implementation::new("harmony-mcp", env!("CARGO_PKG_VERSION")),
        )
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.are_tools_stale.store(true, Ordering::Relaxed);
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } = request else {
            return Ok(ElicitResult::new(ElicitationAction::Decline));
        };
        let fields = json!(requested_schema)["properties"].as_object().cloned().unwrap_or_default();
        let mut content = defaults(&fields);
        let form = Form { server: self.server.clone(), message, fields };
        Ok(match self.forms.ask(form, &context.ct).await {
            FormAnswer::Filled(filled) => {
                content.extend(filled);
                ElicitResult::new(ElicitationAction::Accept).with_content(Value::Object(content))
            }
            FormAnswer::Declined => ElicitResult::new(ElicitationAction::Decline),
            FormAnswer::Unwanted => ElicitResult::new(ElicitationAction::Cancel),
            FormAnswer::Withdrawn => {
                // A server may take any answer for a "no", and go on with the rest of the call.
                // So there is none until the call's cancellation has long been sent.
                tokio::time::sleep(Client::DEFAULT_TIMEOUT).await;
                ElicitResult::new(ElicitationAction::Cancel)
            }
        })
    }
}

fn defaults(fields: &JsonObject) -> JsonObject {
    fields.iter().filter_map(|(name, field)| Some((name.clone(), field.get("default")?.clone()))).collect()
}

//! rmcp's view of the engine: one handler for each client.

// Logging is deprecated in the newest revision, and clients of the older ones use it.
#![allow(deprecated)]

use std::sync::{Arc, OnceLock};

use harmony_home::Language;
use parking_lot::Mutex;
use rmcp::{
    ErrorData, Peer, RoleServer, ServerHandler,
    model::*,
    service::{RequestContext, SubscriptionContext},
};
use serde_json::{Value, json};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{completion, extent::Extent, frame::BadArguments};
use crate::{
    Answer, Caller, Engine, Invocation,
    arrival::{Arrival, Presence},
    events::EVENTS_META,
    household::Told,
    prompts::instructions,
    registry::{Notice, nobody_waits},
    resources,
    subscriptions::{MOST_FOR_A_CLIENT, Subscriber, Telling},
    tools::WHOLE_DETAILS,
};

const SERVER_NAME: &str = "harmony-device-control";

/// A call that names a language under the first gets its outcome in a person's words under the second.
const LANGUAGE_META: &str = "harmony-mcp/language";
const TOLD_META: &str = "harmony-mcp/told";

type Context = RequestContext<RoleServer>;

pub(crate) struct Session {
    engine: Engine,
    /// `None` over Streamable HTTP, where each request brings its own.
    caller: Option<Arc<Caller>>,
    closing: CancellationToken,
    watching: OnceLock<Watching>,
    log_level: Mutex<Option<LoggingLevel>>,
}

struct Watching {
    subscriber: Arc<Subscriber>,
    _telling: AbortOnDropHandle<()>,
}

impl Session {
    pub fn new(engine: Engine, caller: Option<Arc<Caller>>, closing: CancellationToken) -> Self {
        Self { engine, caller, closing, watching: OnceLock::new(), log_level: Mutex::default() }
    }

    fn caller(&self, context: &Context) -> Result<Arc<Caller>, ErrorData> {
        let caller = self.caller.clone().or_else(|| attached(context));
        caller.ok_or_else(|| ErrorData::internal_error("The request has no caller.", None))
    }

    fn invocation(&self, context: Context, arguments: Option<JsonObject>) -> Result<Invocation, ErrorData> {
        let mut call = self.engine.invocation(self.caller(&context)?, arguments.unwrap_or_default());
        call.cancel = context.ct.clone();
        call.closing = self.closing.clone();
        if let Some(presence) = attached::<Presence>(&context) {
            call.presence = presence;
        }
        call.context = Some(context);
        Ok(call)
    }

    /// Starts telling a client of the older era about changes, until the session ends.
    fn watch(&self, caller: Arc<Caller>, peer: &Peer<RoleServer>) -> &Subscriber {
        let watching = self.watching.get_or_init(|| {
            let subscriber = Arc::new(Subscriber::new(self.engine.clone(), caller));
            let telling = tokio::spawn(keep_telling(subscriber.clone(), peer.clone()));
            Watching { subscriber, _telling: AbortOnDropHandle::new(telling) }
        });
        &watching.subscriber
    }
}

async fn keep_telling(subscriber: Arc<Subscriber>, peer: Peer<RoleServer>) {
    loop {
        let telling = subscriber.next().await;
        // Boxed, so that an idle session does not hold room for it.
        let _ = Box::pin(peer.send_notification(notification(telling))).await;
    }
}

/// What a transport attached to the message, or to the HTTP request that brought it.
fn attached<T: Clone + Send + Sync + 'static>(context: &Context) -> Option<T> {
    #[cfg(feature = "http")]
    if let Some(request) = context.extensions.get::<axum::http::request::Parts>() {
        return request.extensions.get().cloned();
    }
    context.extensions.get().cloned()
}

/// A session holds this for as long as it lasts. Of a large one it keeps the names, and what the client can be asked.
fn worth_keeping(request: InitializeRequestParams) -> InitializeRequestParams {
    const MOST_WEIGHT: usize = 16 << 10;
    const MOST_CHARS: usize = 128;
    if serde_json::to_vec(&request).is_ok_and(|json| Extent::of(&json).weight <= MOST_WEIGHT) {
        return request;
    }
    let offers = &request.capabilities;
    let mut kept = ClientCapabilities::default();
    kept.roots = offers.roots.clone();
    kept.sampling = offers.sampling.as_ref().map(|_| Default::default());
    let takes_forms = offers.elicitation.as_ref().is_some_and(|it| it.form.is_some() || it.url.is_none());
    kept.elicitation = takes_forms.then(Default::default);
    let cut = |text: &str| text.chars().take(MOST_CHARS).collect::<String>();
    let client = Implementation::new(cut(&request.client_info.name), cut(&request.client_info.version));
    InitializeRequestParams::new(kept, client).with_protocol_version(request.protocol_version)
}

fn is_stateless(context: &Context) -> bool {
    context.protocol_version().is_some_and(|version| version >= ProtocolVersion::V_2026_07_28)
}

fn notification(Telling { notice, events }: Telling) -> ServerNotification {
    match notice {
        Notice::Tools => ToolListChangedNotification::default().into(),
        Notice::Resources => ResourceListChangedNotification::default().into(),
        Notice::Prompts => PromptListChangedNotification::default().into(),
        Notice::Updated(uri) => {
            let mut updated = ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(&*uri));
            if let Some(page) = events {
                let meta = updated.extensions.get_or_insert_default::<NotificationMetaObject>();
                meta.insert(EVENTS_META.to_owned(), json!(page));
            }
            updated.into()
        }
    }
}

/// Tells a client that asked for logs how its own call ended.
async fn log(peer: &Peer<RoleServer>, threshold: LoggingLevel, tool: &str, result: &Value) {
    let level = if result["success"] == false { LoggingLevel::Warning } else { LoggingLevel::Info };
    if level as u8 >= threshold as u8 {
        let data = json!({ "tool": tool, "success": result["success"], "outcome": result["outcome"], "device_id": result["device_id"] });
        let _ = peer
            .notify_logging_message(
                LoggingMessageNotificationParam::new(level, data).with_logger(SERVER_NAME),
            )
            .await;
    }
}

impl ServerHandler for Session {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_resources()
            .enable_resources_subscribe()
            .enable_resources_list_changed()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_completions()
            .enable_logging();
        let server = Implementation::new(SERVER_NAME, env!("CARGO_PKG_VERSION"));
        ServerConfig::new(capabilities.build())
            .with_server_info(server)
            .with_instructions(instructions(&self.engine))
    }

    async fn initialize(
        &self,
        mut request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        let result = self.negotiate_initialize(&request)?;
        request.protocol_version = result.protocol_version.clone();
        context.peer.set_peer_info(worth_keeping(request));
        self.watch(self.caller(&context)?, &context.peer);
        Ok(result)
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.engine.0.registry.tools.get(name).map(|tool| tool.definition.clone())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.engine.0.registry.tools.list(self.caller(&context)?.role)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let version = context.protocol_version();
        let threshold =
            if is_stateless(&context) { context.meta.log_level() } else { *self.log_level.lock() };
        let logs_to = threshold.map(|threshold| (context.peer.clone(), threshold));
        let language = context.meta.get(LANGUAGE_META).and_then(Value::as_str).map(Language::of);
        let bad_arguments = attached::<BadArguments>(&context).map(|marker| marker.0);
        let unplaced = || ErrorData::internal_error("The request has no place in line.", None);
        let arrival = attached::<Arrival>(&context).ok_or_else(unplaced)?;
        let place = arrival.take_place().ok_or_else(unplaced)?;
        let mut call = self.invocation(context, request.arguments)?;
        let reader = language.map(|it| (self.engine.invocation(call.caller.clone(), JsonObject::new()), it));
        call.presence = arrival.presence;
        call.input_responses = request.input_responses;
        call.request_state = request.request_state;
        let mut object = match self.engine.call_tool(place, &request.name, call, bad_arguments).await {
            Answer::Object(object) => object,
            Answer::Mcp(response) => return *response,
        };
        if let Some((peer, threshold)) = logs_to {
            log(&peer, threshold, &request.name, &object).await;
        }
        let aside = object.as_object_mut().and_then(|fields| fields.remove_entry(WHOLE_DETAILS));
        let mut result = CallToolResult::success(vec![ContentBlock::text(
            serde_json::to_string(&object).unwrap_or_default(),
        )]);
        let told = reader
            .map(|(call, it)| (TOLD_META.to_owned(), json!(Told::of(&call, &request.name, &object, it))));
        let meta = JsonObject::from_iter(aside.into_iter().chain(told));
        result.meta = (!meta.is_empty()).then(|| meta.into());
        result.is_error = Some(object["success"] == false);
        result.structured_content =
            version.is_none_or(|version| version >= ProtocolVersion::V_2025_06_18).then_some(object);
        Ok(result.into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        let mut all = self.engine.0.registry.resources.list(self.caller(&context)?.role);
        all.retain(|resource| !resource.uri.contains('{'));
        Ok(ListResourcesResult::with_all_items(all))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let all = self.engine.0.registry.resources.list(self.caller(&context)?.role);
        let templates = all.into_iter().filter(|resource| resource.uri.contains('{')).map(|resource| {
            let mut template = ResourceTemplate::new(resource.uri, resource.name);
            template.title = resource.title;
            template.description = resource.description;
            template.mime_type = resource.mime_type;
            template
        });
        Ok(ListResourceTemplatesResult::with_all_items(templates.collect()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let contents = self.engine.read_resource(&request.uri, self.invocation(context, None)?).await?;
        Ok(ReadResourceResult::new(contents).into())
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Result<(), ErrorData> {
        let caller = self.caller(&context)?;
        let found = resources::find_for(&caller, self.engine.registry(), &request.uri);
        found.ok_or_else(|| resources::not_found(&request.uri))?;
        let subscriber = self.watch(caller, &context.peer);
        subscriber.subscribe(&request.uri)?;
        subscriber.find_named(&[request.uri]).await;
        Ok(())
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Result<(), ErrorData> {
        if let Some(watching) = self.watching.get() {
            watching.subscriber.unsubscribe(&request.uri);
        }
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = requested.clone();
        if let Some(uris) = &mut accepted.resource_subscriptions {
            uris.truncate(MOST_FOR_A_CLIENT);
        }
        Some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let subscriber = Subscriber::new(self.engine.clone(), self.caller(context.request_context())?);
        let uris = context.accepted().resource_subscriptions.as_deref().unwrap_or_default();
        for uri in uris {
            subscriber.subscribe(uri)?;
        }
        let forward = async {
            subscriber.find_named(uris).await;
            loop {
                // The sink refuses the kinds that the client did not ask for.
                let _ = context.sink().send(notification(subscriber.next().await)).await;
            }
        };
        tokio::select! {
            () = forward => {}
            () = context.cancelled() => {}
            () = self.closing.cancelled() => {}
        }
        Ok(())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(
            self.engine.0.registry.prompts.list(self.caller(&context)?.role),
        ))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let mut call = self.invocation(context, request.arguments)?;
        call.input_responses = request.input_responses;
        call.request_state = request.request_state;
        self.engine.get_prompt(&request.name, call).await
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        context: Context,
    ) -> Result<CompleteResult, ErrorData> {
        let complete = move |call: &Invocation| completion::complete(&call.engine, &call.caller, &request);
        self.invocation(context, None)?.read(complete).await.map(CompleteResult::new).ok_or_else(nobody_waits)
    }

    async fn set_level(&self, request: SetLevelRequestParams, _: Context) -> Result<(), ErrorData> {
        *self.log_level.lock() = Some(request.level);
        Ok(())
    }

    /// rmcp reads a known method with unfit params as a custom one.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: Context,
    ) -> Result<CustomResult, ErrorData> {
        const OF_BOTH_ERAS: &[&str] = &[
            "server/discover",
            "tools/list",
            "resources/list",
            "resources/templates/list",
            "resources/read",
            "subscriptions/listen",
            "prompts/list",
            "prompts/get",
            "completion/complete",
        ];
        const NEEDING_A_SESSION: &[&str] =
            &["initialize", "resources/subscribe", "resources/unsubscribe", "logging/setLevel"];
        let name = request.method.as_str();
        let method = harmony_home::quoted(&request.method);
        if OF_BOTH_ERAS.contains(&name) || (NEEDING_A_SESSION.contains(&name) && !is_stateless(&context)) {
            return Err(ErrorData::invalid_params(format!("The params do not fit {method}."), None));
        }
        Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, format!("There is no method {method}."), None))
    }
}

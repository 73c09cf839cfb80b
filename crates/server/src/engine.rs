//! The one door that every call goes through, whatever brought it.

use std::{panic::AssertUnwindSafe, path::PathBuf, sync::Arc};

use futures::FutureExt;
use harmony_home::{Catalog, Code, Failure, Home, quoted};
use harmony_hub::{
    CommandService, DeviceBook, Place, SceneBook,
    audit::{Ending, Origin},
};
use harmony_link::{Hub, Id, Link, Millis};
use parking_lot::Mutex;
use rmcp::{
    ErrorData,
    model::{CallToolResponse, ClientRequest, GetPromptResponse, JsonObject, ResourceContents},
};
use serde_json::{Value, json};
use tokio::{runtime::Handle, time::Instant};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Answer, Approver, Caller, Invocation, Registry, Tokens, Tool,
    arrival::Presence,
    home_change::{HomeFacts, NO_TIME},
    parked_calls::ParkedCalls,
    prompts,
    registry::{Entry, Notice},
    resources,
    subscriptions::Subscriptions,
    system, tools,
};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Where tokens, saved scenes, routines, history, devices' names and rooms, idempotency keys and the audit live.
    /// Without it nothing is stored.
    pub data_dir: Option<PathBuf>,
}

/// Clones share one engine.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    /// Tells this run's numbers of events from those of another.
    pub run: Id,
    pub link: Link,
    pub registry: Registry,
    pub scenes: SceneBook,
    pub devices: DeviceBook,
    pub parked_calls: ParkedCalls,
    #[cfg(feature = "sentences")]
    pub sentences: tools::SentenceMemory,
    pub subscriptions: Subscriptions,
    service: CommandService,
    #[cfg(feature = "time")]
    pub time: crate::time::Time,
    pub home: Mutex<HomeFacts>,
    pub calls: TaskTracker,
    pub closing: CancellationToken,
    pub runtime: Handle,
}

/// Why a handler gave no answer.
enum Fault {
    Panicked,
    TimedOut(u128),
    Cancelled,
}

impl Fault {
    fn answer(self, tool: &str) -> Answer {
        let code = if matches!(self, Self::Panicked) { Code::DeviceError } else { Code::Timeout };
        // A handler that was given up on may be an app's, which we cannot stop.
        let error = format!(
            "{tool} did not finish. {self} It may still take effect; check what it did before repeating it."
        );
        json!({ "success": false, "outcome": "unknown", "may_still_run": true, "code": code, "error": error })
            .into()
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Panicked => f.write_str("Its handler failed; the hub's log says why."),
            Self::TimedOut(ms) => write!(f, "Its handler did not answer within {ms} ms."),
            Self::Cancelled => f.write_str("It was cancelled before its handler answered."),
        }
    }
}

impl Engine {
    /// Must be called on a Tokio runtime.
    pub fn new(link: Link, home: &Home, settings: Settings) -> Result<Self, String> {
        Self::start(link, home, settings, true)
    }

    /// As [`Self::new`], for a process that is about to end. It saves routines, and leaves them to another hub to run.
    pub fn for_one_command(link: Link, home: &Home, settings: Settings) -> Result<Self, String> {
        Self::start(link, home, settings, false)
    }

    fn start(link: Link, home: &Home, settings: Settings, is_lasting: bool) -> Result<Self, String> {
        let runtime = Handle::try_current().map_err(|_| "the engine needs a Tokio runtime")?;
        link.read(|_, _| ()).ok_or("the engine needs a link that is a hub")?;
        let registry = Registry::new();
        tools::register(&registry)?;
        resources::register(&registry)?;
        crate::events::register(&registry)?;
        crate::outline::register(&registry)?;
        prompts::register(&registry)?;
        system::register(&registry)?;
        let data_dir = settings.data_dir.as_deref();
        let scenes = SceneBook::open(home.scenes.clone(), data_dir).map_err(|error| error.to_string())?;
        let notices = registry.notices.clone();
        scenes.on_outside_change(move || {
            let _ = notices.send(Notice::Updated(resources::SCENES_URI.into()));
        });
        let devices = DeviceBook::open(link.clone(), data_dir).map_err(|error| error.to_string())?;
        let service = CommandService::start(link.clone(), data_dir).map_err(|error| error.to_string())?;
        #[cfg(feature = "time")]
        let time = {
            let around = harmony_hub::time::Surroundings {
                link: link.clone(),
                service: service.clone(),
                devices: devices.clone(),
                scenes: scenes.clone(),
            };
            crate::time::Time::start(around, &registry, &home.time, data_dir, is_lasting)?
        };
        if cfg!(not(feature = "time")) && is_lasting && !home.time.routines.is_empty() {
            return Err(NO_TIME.to_owned());
        }
        Ok(Self(Arc::new(Parts {
            #[cfg(feature = "time")]
            time,
            run: Id::random(),
            subscriptions: Subscriptions::start(&link, devices.clone(), registry.notices.subscribe()),
            link,
            registry,
            scenes,
            devices,
            parked_calls: ParkedCalls::default(),
            #[cfg(feature = "sentences")]
            sentences: tools::SentenceMemory::default(),
            service,
            home: Mutex::new(HomeFacts::of(home)),
            calls: TaskTracker::new(),
            closing: CancellationToken::new(),
            runtime,
        })))
    }

    pub fn registry(&self) -> &Registry {
        &self.0.registry
    }

    pub fn tokens(&self) -> &Tokens {
        self.0.service.tokens()
    }

    pub(crate) fn service(&self) -> &CommandService {
        &self.0.service
    }

    /// Whether a request changes nothing, so that it may wait or be passed with no harm to order.
    pub(crate) fn only_reads(&self, request: &ClientRequest) -> bool {
        match request {
            ClientRequest::CallToolRequest(call) => {
                self.0.registry.tools.get(&call.params.name).is_some_and(|tool| {
                    tool.definition.annotations.as_ref().is_some_and(|it| it.read_only_hint == Some(true))
                })
            }
            ClientRequest::ReadResourceRequest(_)
            | ClientRequest::GetPromptRequest(_)
            | ClientRequest::CompleteRequest(_) => true,
            _ => false,
        }
    }

    /// Whether no device, written in the home file or announced since, is real.
    #[cfg(feature = "http")]
    pub(crate) fn is_all_virtual(&self) -> bool {
        let catalog = self.catalog();
        self.0.home.lock().is_all_virtual
            && catalog.devices().iter().chain(catalog.settings()).all(|it| it.is_virtual)
    }

    /// Sets who is asked about a guarded command when its caller's client cannot ask.
    pub fn set_approver(&self, approver: Option<Approver>) {
        self.0.service.approvals().set_approver(approver);
    }

    /// Refuses new calls, withdraws those that wait for a person, and waits for the rest and for
    /// the audit to reach the disk.
    pub async fn close(&self) {
        #[cfg(feature = "time")]
        self.0.time.keeper.stop_firing();
        self.0.service.close();
        self.0.closing.cancel();
        self.0.calls.close();
        self.0.calls.wait().await;
        #[cfg(feature = "time")]
        self.0.time.close().await;
        self.0.service.audit().flush().await;
    }

    pub(crate) fn hub<T>(&self, look: impl FnOnce(&Hub, Millis) -> T) -> T {
        self.0.link.read(look).expect("checked when the engine was made")
    }

    pub(crate) fn catalog(&self) -> Arc<Catalog> {
        self.0.devices.catalog()
    }

    pub fn invocation(&self, caller: Arc<Caller>, arguments: JsonObject) -> Invocation {
        Invocation {
            engine: self.clone(),
            presence: Presence::of(&caller),
            caller,
            arguments,
            context: None,
            input_responses: None,
            request_state: None,
            cancel: CancellationToken::new(),
            closing: self.0.closing.clone(),
            place: None,
        }
    }

    /// Calls a tool in process. `arguments` is an object, the JSON text of one, or null.
    /// Whatever happens, the answer is a result object. The call takes its place when it is first polled.
    pub async fn call(&self, caller: Arc<Caller>, name: &str, arguments: Value) -> Value {
        let place = caller.take_place();
        let (arguments, bad_arguments) = match tools::read_arguments(arguments) {
            Ok(arguments) => (arguments, None),
            Err(failure) => (JsonObject::new(), Some(failure)),
        };
        match self.call_tool(place, name, self.invocation(caller, arguments), bad_arguments).await {
            Answer::Object(object) => object,
            Answer::Mcp(response) => match *response {
                Ok(CallToolResponse::Complete(result)) => {
                    json!({ "success": result.is_error != Some(true), "content": result.content, "data": result.structured_content })
                }
                Ok(_) => {
                    json!({ "success": false, "code": Code::BadRequest, "error": "This tool needs an MCP client." })
                }
                Err(error) => json!({ "success": false, "code": Code::BadRequest, "error": error.message }),
            },
        }
    }

    /// `bad_arguments` says why the arguments could not be read, if they could not.
    pub(crate) async fn call_tool(
        &self,
        place: Place,
        name: &str,
        mut call: Invocation,
        bad_arguments: Option<Failure>,
    ) -> Answer {
        let _in_flight = self.0.calls.token();
        call.place = Some(place.clone());
        place.begin(self.answer_and_record(name, call, bad_arguments)).await
    }

    async fn answer_and_record(
        &self,
        name: &str,
        mut call: Invocation,
        bad_arguments: Option<Failure>,
    ) -> Answer {
        let began = Instant::now();
        let caller = call.caller.clone();
        let admitted = self.find_tool(name, &call, bad_arguments);
        let is_recorded_elsewhere = admitted.as_ref().is_ok_and(|tool| tool.is_command);
        call.place.take_if(|_| !is_recorded_elsewhere);
        let origin = (!is_recorded_elsewhere).then(|| Origin::new(name, &call.arguments));
        let mut answer = match admitted {
            Ok(tool) => run(&tool, call).await.unwrap_or_else(|fault| fault.answer(name)),
            Err(refusal) => refusal,
        };
        crate::trouble::mention(self, &caller, name, &mut answer);
        if let Some(origin) = origin {
            self.0.service.audit().record(&caller, &origin, &ending_of(&answer), began.elapsed());
        }
        answer
    }

    /// The tool, if this call may go to it.
    fn find_tool(
        &self,
        name: &str,
        call: &Invocation,
        bad_arguments: Option<Failure>,
    ) -> Result<Arc<Tool>, Answer> {
        let Some(tool) = self.0.registry.tools.get(name) else {
            let known: Vec<_> =
                self.0.registry.tools.list(call.caller.role).into_iter().map(|tool| tool.name).collect();
            let error = format!("There is no tool {}. Tools: {}.", quoted(name), known.join(", "));
            return Err(Err(ErrorData::invalid_params(error, None)).into());
        };
        self.admit(&tool, call)?;
        bad_arguments.map_or(Ok(tool), |failure| Err(failure.into()))
    }

    fn admit(&self, tool: &Tool, call: &Invocation) -> Result<(), Failure> {
        let name = &tool.definition.name;
        if self.0.closing.is_cancelled() {
            return Err(Failure::new(
                Code::Busy,
                "The hub is stopping, so nothing ran. Try again when it is back.",
            ));
        }
        if let Some(wait) = call.caller.wait_needed() {
            let error =
                format!("This token has made too many calls, so nothing ran. Wait {} s.", wait.as_secs() + 1);
            return Err(Failure::new(Code::RateLimited, error));
        }
        if call.caller.role < tool.role {
            let error = format!(
                "{name} needs the role {} and this token has {}. Ask the home's owner.",
                tool.role, call.caller.role
            );
            return Err(Failure::new(Code::Forbidden, error));
        }
        let checked =
            tool.check.as_ref().map_or(Ok(()), |check| check(&Value::Object(call.arguments.clone())));
        checked.map_err(|cause| {
            Failure::new(Code::BadRequest, format!("{cause}. Correct it and call {name} again."))
        })
    }

    /// Reads a resource. The variables of its template become the invocation's arguments.
    pub async fn read_resource(
        &self,
        uri: &str,
        mut call: Invocation,
    ) -> Result<Vec<ResourceContents>, ErrorData> {
        let found = resources::find_for(&call.caller, &self.0.registry, uri);
        let (resource, variables) = found.ok_or_else(|| resources::not_found(uri))?;
        call.arguments = variables;
        let mut contents = run(&resource, call)
            .await
            .map_err(|fault| ErrorData::internal_error(fault.to_string(), None))??;
        for content in &mut contents {
            // A handler leaves out what the request and the definition already say.
            if let ResourceContents::TextResourceContents { uri: own, mime_type, .. } = content
                && own.is_empty()
            {
                uri.clone_into(own);
                mime_type.clone_from(&resource.definition.mime_type);
            }
        }
        Ok(contents)
    }

    pub(crate) async fn get_prompt(
        &self,
        name: &str,
        call: Invocation,
    ) -> Result<GetPromptResponse, ErrorData> {
        let prompt = self.0.registry.prompts.get(name).filter(|prompt| prompt.role <= call.caller.role);
        let prompt = prompt.ok_or_else(|| {
            ErrorData::invalid_params(format!("There is no prompt {}.", quoted(name)), None)
        })?;
        let mut required =
            prompt.definition.arguments.iter().flatten().filter(|argument| argument.required == Some(true));
        if let Some(missing) =
            required.find(|argument| !call.arguments.get(&argument.name).is_some_and(Value::is_string))
        {
            return Err(ErrorData::invalid_params(
                format!("{name} needs the argument {}, as text.", missing.name),
                None,
            ));
        }
        run(&prompt, call).await.map_err(|fault| ErrorData::internal_error(fault.to_string(), None))?
    }
}

fn ending_of(answer: &Answer) -> Ending<'_> {
    let outcome = match answer {
        Answer::Object(result) => {
            let plain = if result["success"] == false { "failed" } else { "answered" };
            let outcome = result["outcome"].as_str().unwrap_or(plain);
            return Ending::new(outcome, result["code"].clone(), result["device_id"].as_str());
        }
        Answer::Mcp(response) => match &**response {
            Ok(CallToolResponse::Complete(result)) if result.is_error == Some(true) => "failed",
            Ok(CallToolResponse::Complete(_)) => "answered",
            Ok(_) => "input_required",
            Err(_) => "refused",
        },
    };
    Ending::new(outcome, Value::Null, None)
}

/// Runs a handler so that neither a panic nor a hang gets past it.
async fn run<D, T>(entry: &Entry<D, T>, call: Invocation) -> Result<T, Fault> {
    let Some(limit) = entry.timeout else { return caught(async { (entry.handler)(call).await }).await };
    let cancel = call.cancel.clone();
    tokio::select! {
        biased;
        answer = caught(async { (entry.handler)(call).await }) => answer,
        () = tokio::time::sleep(limit) => Err(Fault::TimedOut(limit.as_millis())),
        () = cancel.cancelled() => Err(Fault::Cancelled),
    }
}

async fn caught<T>(work: impl Future<Output = T>) -> Result<T, Fault> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|_| Fault::Panicked)
}

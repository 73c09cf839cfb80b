//! The tools, resources and prompts on offer. The built-in ones are entries like any other.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use harmony_home::{Failure, quoted};
use harmony_hub::Place;
use parking_lot::{Mutex, RwLock};
use rmcp::{
    ErrorData, RoleServer,
    model::{self, CallToolResponse, GetPromptResponse, InputResponses, JsonObject, ResourceContents},
    service::RequestContext,
};
use serde_json::Value;
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;

use crate::{Caller, Engine, Role, arrival::Presence, tools};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_NAME_BYTES: usize = 64;
const NOTICE_BACKLOG: usize = 256;

/// One use of a tool, resource or prompt.
#[derive(Clone)]
#[non_exhaustive]
pub struct Invocation {
    pub engine: Engine,
    pub caller: Arc<Caller>,
    /// For a resource: the variables of its template.
    pub arguments: JsonObject,
    /// Absent when the call did not come over MCP.
    pub context: Option<RequestContext<RoleServer>>,
    /// The client's answers, when it repeats a request that needed input.
    pub input_responses: Option<InputResponses>,
    pub request_state: Option<String>,
    pub cancel: CancellationToken,
    /// Fires when nobody is left to answer a question.
    pub(crate) closing: CancellationToken,
    pub(crate) presence: Presence,
    /// Only for a command, which keeps it until the service has accepted it.
    pub(crate) place: Option<Place>,
}

impl Invocation {
    /// Makes an answer that may be slow or large, away from the link's thread and within the
    /// caller's share. `None` if they went away while it waited.
    pub(crate) async fn read<T: Send + 'static>(
        self,
        job: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Option<T> {
        let caller = self.caller.clone();
        let cancel = self.cancel.clone();
        let presence = self.presence.clone();
        tokio::select! {
            biased;
            () = cancel.cancelled() => None,
            () = presence.ended() => None,
            answer = caller.share().read(move || job(self.caught_up())) => Some(answer),
        }
    }

    /// Takes in the names and rooms that another hub has just changed. It is not for the link's thread.
    pub(crate) fn caught_up(&self) -> &Self {
        self.engine.0.devices.catch_up();
        self
    }

    /// Whether `name` leads straight to a device, so that no slow search for near misses is needed.
    pub(crate) fn knows_device(&self, name: &str) -> bool {
        let catalog = self.engine.catalog();
        catalog.find(name, &self.caller.scope.filter(&catalog)).is_some()
    }
}

pub(crate) fn nobody_waits() -> ErrorData {
    ErrorData::internal_error("The request was given up before its turn came.", None)
}

pub enum Answer {
    /// A result object. It is an error exactly when its `success` is false.
    Object(Value),
    /// Anything that MCP allows, passed on as it is.
    Mcp(Box<Result<CallToolResponse, ErrorData>>),
}

impl From<Value> for Answer {
    fn from(object: Value) -> Self {
        Self::Object(object)
    }
}

impl From<Failure> for Answer {
    fn from(failure: Failure) -> Self {
        Self::Object(tools::of_refusal(failure).into())
    }
}

impl From<Result<CallToolResponse, ErrorData>> for Answer {
    fn from(response: Result<CallToolResponse, ErrorData>) -> Self {
        Self::Mcp(Box::new(response))
    }
}

pub(crate) type Handler<T> = Box<dyn Fn(Invocation) -> BoxFuture<'static, T> + Send + Sync>;

type Check = Box<dyn Fn(&Value) -> Result<(), String> + Send + Sync>;

/// What is common to the three: a description, who may use it, and what answers.
pub struct Entry<D, T> {
    pub(crate) definition: D,
    pub(crate) role: Role,
    /// Only built-in entries, which bound their own time and read their own arguments, have none.
    pub(crate) timeout: Option<Duration>,
    pub(crate) handler: Handler<T>,
    pub(crate) check: Option<Check>,
    /// It goes to the command service, which records it.
    pub(crate) is_command: bool,
    /// It is built in, and newer than some apps, which may have had its name for one of their own.
    gives_way: bool,
}

pub type Tool = Entry<model::Tool, Answer>;
/// A `uri` with `{variables}` makes it a template.
pub type Resource = Entry<model::Resource, Result<Vec<ResourceContents>, ErrorData>>;
pub type Prompt = Entry<model::Prompt, Result<GetPromptResponse, ErrorData>>;

impl<D, T> Entry<D, T> {
    /// An entry for operators and owners, with 30 seconds to answer. The handler must not block.
    pub fn new<F>(definition: D, handler: impl Fn(Invocation) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Into<T>> + Send + 'static,
        T: 'static,
    {
        let handler: Handler<T> = Box::new(move |call| handler(call).map(Into::into).boxed());
        Self {
            definition,
            role: Role::Operator,
            timeout: Some(DEFAULT_TIMEOUT),
            handler,
            check: None,
            is_command: false,
            gives_way: false,
        }
    }

    /// Sets the lowest role that may use it.
    pub fn for_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    pub(crate) fn giving_way(self) -> Self {
        Self { gives_way: true, ..self }
    }

    pub(crate) fn built_in(self, role: Role) -> Self {
        Self { role, timeout: None, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Notice {
    Tools,
    Resources,
    Prompts,
    Updated(Arc<str>),
}

pub(crate) struct Entries<E> {
    entries: RwLock<BTreeMap<String, Arc<E>>>,
    /// Built-in ones that have given way, until their names are free again.
    displaced: Mutex<BTreeMap<String, Arc<E>>>,
    notice: Notice,
    notices: broadcast::Sender<Notice>,
}

impl<D: Clone, T> Entries<Entry<D, T>> {
    fn new(notice: Notice, notices: &broadcast::Sender<Notice>) -> Self {
        Self { entries: RwLock::default(), displaced: Mutex::default(), notice, notices: notices.clone() }
    }

    pub fn get(&self, key: &str) -> Option<Arc<Entry<D, T>>> {
        self.entries.read().get(key).cloned()
    }

    pub fn find<R>(&self, pick: impl Fn(&str) -> Option<R>) -> Option<(Arc<Entry<D, T>>, R)> {
        self.entries.read().iter().find_map(|(key, entry)| Some((entry.clone(), pick(key)?)))
    }

    pub fn list(&self, role: Role) -> Vec<D> {
        self.entries
            .read()
            .values()
            .filter(|entry| entry.role <= role)
            .map(|entry| entry.definition.clone())
            .collect()
    }

    pub fn add(&self, key: String, entry: Entry<D, T>) -> Result<(), String> {
        let mut entries = self.entries.write();
        if entries.get(&key).is_some_and(|taken| !taken.gives_way) {
            return Err(format!("{} is already registered", quoted(&key)));
        }
        if let Some(built_in) = entries.insert(key.clone(), Arc::new(entry)) {
            self.displaced.lock().insert(key, built_in);
        }
        let _ = self.notices.send(self.notice.clone());
        Ok(())
    }

    fn remove(&self, key: &str) -> Result<(), String> {
        let mut entries = self.entries.write();
        entries.remove(key).ok_or_else(|| format!("{} is not registered", quoted(key)))?;
        entries.extend(self.displaced.lock().remove_entry(key));
        let _ = self.notices.send(self.notice.clone());
        Ok(())
    }
}

pub struct Registry {
    pub(crate) tools: Entries<Tool>,
    pub(crate) resources: Entries<Resource>,
    pub(crate) prompts: Entries<Prompt>,
    pub(crate) notices: broadcast::Sender<Notice>,
}

impl Registry {
    pub(crate) fn new() -> Self {
        let notices = broadcast::Sender::new(NOTICE_BACKLOG);
        Self {
            tools: Entries::new(Notice::Tools, &notices),
            resources: Entries::new(Notice::Resources, &notices),
            prompts: Entries::new(Notice::Prompts, &notices),
            notices,
        }
    }

    /// Its arguments are checked against its input schema before the handler sees them.
    #[cfg(feature = "app-tools")]
    pub fn add_tool(&self, mut tool: Tool) -> Result<(), String> {
        check_name(&tool.definition.name)?;
        let schema = Value::Object(JsonObject::clone(&tool.definition.input_schema));
        if schema["type"] != "object" {
            return Err("the input schema must have the type \"object\"".to_owned());
        }
        let validator = jsonschema::validator_for(&schema)
            .map_err(|error| format!("the input schema is not valid: {error}"))?;
        tool.check = Some(Box::new(move |arguments| {
            validator
                .validate(arguments)
                .map_err(|error| format!("arguments{}: {}", error.instance_path(), error.masked()))
        }));
        self.tools.add(tool.definition.name.to_string(), tool)
    }

    pub fn add_resource(&self, resource: Resource) -> Result<(), String> {
        crate::resources::check_template(&resource.definition.uri)?;
        self.resources.add(resource.definition.uri.clone(), resource)
    }

    pub fn add_prompt(&self, prompt: Prompt) -> Result<(), String> {
        check_name(&prompt.definition.name)?;
        self.prompts.add(prompt.definition.name.clone(), prompt)
    }

    /// Calls that are under way finish.
    pub fn remove_tool(&self, name: &str) -> Result<(), String> {
        self.tools.remove(name)
    }

    pub fn remove_resource(&self, uri: &str) -> Result<(), String> {
        self.resources.remove(uri)
    }

    pub fn remove_prompt(&self, name: &str) -> Result<(), String> {
        self.prompts.remove(name)
    }

    /// Tells the clients that subscribed to `uri` to read it again.
    pub fn resource_changed(&self, uri: &str) {
        let _ = self.notices.send(Notice::Updated(uri.into()));
    }
}

/// The form that every model provider accepts.
fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    (is_plain && (1..=MAX_NAME_BYTES).contains(&name.len())).then_some(()).ok_or_else(|| {
        format!("the name {} must be 1 to {MAX_NAME_BYTES} ASCII letters, digits, _ or -", quoted(name))
    })
}

//! The bridge's thread: starting the board, answering the app's requests, and stopping.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures::FutureExt;
use harmony_drivers::host_board;
use harmony_link::{Link, Mailbox};
use harmony_server::{Caller, Connection, Engine, Settings, rmcp::model::ResourceContents};
use serde_json::Value;
use tokio::sync::{broadcast::error::RecvError, mpsc, oneshot};
use tokio_util::task::TaskTracker;

use crate::{
    App, Error, Message, Request, STARTED, Setup, access::Access, app::AppPlatform, asks::Asks,
    assistant::AppAssistant, devices::AppDevices, offers,
};

/// Changes that come this close together reach the app as one.
const CHANGE_INTERVAL: Duration = Duration::from_millis(50);

struct Board {
    app: Arc<dyn App>,
    asks: Arc<Asks>,
    link: Link,
    devices: AppDevices,
    access: Access,
    assistant: AppAssistant,
    engine: Option<Engine>,
    caller: Arc<Caller>,
    /// The conversation of `handleMessage`.
    connection: OnceLock<Connection>,
    watching: OnceLock<()>,
}

pub(crate) async fn run(
    setup: Setup,
    app: Arc<dyn App>,
    asks: Arc<Asks>,
    mailbox: Mailbox,
    mut requests: mpsc::UnboundedReceiver<Request>,
) -> Result<(), Error> {
    let board = tokio::select! {
        board = Board::start(setup, app, asks, mailbox) => Arc::new(board?),
        // Until the start has been answered, all that the app can ask for is to close.
        _ = requests.recv() => return Ok(()),
    };
    board.app.tell(Message::Reply(STARTED, Ok(String::new())));
    let answering = TaskTracker::new();
    loop {
        let request = tokio::select! {
            request = requests.recv() => request,
            () = board.link.stopped() => return Err(Error::panicked(&"its link stopped")),
        };
        let Some(request) = request.filter(|request| request.method != "close") else { break };
        let board = board.clone();
        answering.spawn(async move {
            let id = request.id;
            let result = AssertUnwindSafe(board.answer(request)).catch_unwind().await;
            board.app.tell(Message::Reply(id, result.unwrap_or_else(|panic| Err(Error::panicked(&*panic)))));
        });
    }
    answering.close();
    // Tasks start in the order they were spawned, so after this one every earlier request has begun.
    let _ = tokio::spawn(async {}).await;
    board.assistant.cancel();
    if let Some(connection) = board.connection.get() {
        connection.finish().await;
    }
    if let Some(engine) = &board.engine {
        engine.close().await;
    }
    board.access.stop_listening().await;
    answering.wait().await;
    board.link.stop();
    Ok(())
}

impl Board {
    async fn start(
        setup: Setup,
        app: Arc<dyn App>,
        asks: Arc<Asks>,
        mailbox: Mailbox,
    ) -> Result<Self, Error> {
        let plan = setup.plan()?;
        let is_hub = plan.link.hub_of.is_some();
        let link = Link::start(plan.link, AppPlatform(app.clone()), mailbox);
        let hosted = plan.hosted.iter().map(|board| host_board(&link, board, &setup.virtual_devices));
        for connecting in hosted.collect::<Result<Vec<_>, _>>().map_err(Error::bad_config)? {
            connecting.settled().await;
        }
        link.started().await.map_err(|cause| {
            Error::platform(format!("the distributed store could not be opened: {cause}"))
        })?;
        let settings = Settings { data_dir: plan.data_dir };
        let engine = is_hub
            .then(|| Engine::new(link.clone(), &plan.home, settings))
            .transpose()
            .map_err(Error::bad_config)?;
        let assistant = AppAssistant::default();
        if let (Some(engine), Some(settings)) = (&engine, plan.assistant) {
            assistant.configure(engine, settings.get().as_bytes())?;
        }
        let devices =
            AppDevices::new(link.clone(), asks.clone(), plan.hosted.iter().flat_map(|board| &board.devices));
        Ok(Self {
            app,
            asks,
            link,
            devices,
            access: Access::default(),
            assistant,
            engine,
            caller: Caller::local("app"),
            connection: OnceLock::new(),
            watching: OnceLock::new(),
        })
    }

    fn engine(&self) -> Result<&Engine, Error> {
        self.engine
            .as_ref()
            .ok_or_else(|| Error::bad_request("this bridge is a node; only a hub answers this"))
    }

    async fn answer(&self, request: Request) -> Result<String, Error> {
        if matches!(request.method.as_str(), "ask" | "forget" | "recognize" | "synthesize") {
            return self.assistant.answer(&*self.app, request).await;
        }
        let Request { method, name, payload, .. } = request;
        let registry = || self.engine().map(Engine::registry);
        let done = |result: Result<(), String>| result.map_err(Error::bad_request);
        match method.as_str() {
            "call" => return self.call(&name, &payload).await,
            "message" => return self.converse(&payload).await,
            "read" => return self.read(&name).await,
            "create_token" | "list_tokens" | "revoke_token" => {
                return self.access.manage_tokens(self.engine()?, method, name, payload).await;
            }
            "listen" => return self.access.listen(self.engine()?, &payload).await,
            "stop_listening" => self.access.stop_listening().await,
            "end_messages" => self.connection.get().into_iter().for_each(Connection::end_input),
            "watch" => self.watch(),
            "configure_assistant" => self.assistant.configure(self.engine()?, &payload)?,
            "cancel_ask" => self.assistant.cancel(),
            "add_device" => self.devices.add(name, serde_json::from_slice(&payload)?)?,
            "report" => self.devices.report(&name, serde_json::from_slice(&payload)?)?,
            "remove_device" => self.devices.remove(&name)?,
            "set_approver" => {
                self.engine()?.set_approver((!name.is_empty()).then(|| offers::approver(&self.asks, name)))
            }
            #[cfg(feature = "app-tools")]
            "add_tool" => done(registry()?.add_tool(offers::tool(&self.asks, name, &payload)?))?,
            #[cfg(not(feature = "app-tools"))]
            "add_tool" => return Err(Error::not_built("app-tools")),
            "add_resource" => done(registry()?.add_resource(offers::resource(&self.asks, name, &payload)?))?,
            "add_prompt" => done(registry()?.add_prompt(offers::prompt(&self.asks, name, &payload)?))?,
            "remove_tool" => done(registry()?.remove_tool(&name))?,
            "remove_resource" => done(registry()?.remove_resource(&name))?,
            "remove_prompt" => done(registry()?.remove_prompt(&name))?,
            "resource_changed" => registry()?.resource_changed(&name),
            // Lets the tests see what a bug would do.
            #[cfg(debug_assertions)]
            "panic" => panic!("{name}"),
            #[cfg(debug_assertions)]
            "stop_link" => self.link.stop(),
            other => return Err(Error::bad_request(format!("there is no method {other}"))),
        }
        Ok(String::new())
    }

    async fn call(&self, tool: &str, arguments: &[u8]) -> Result<String, Error> {
        let arguments: Value = serde_json::from_slice(arguments)?;
        Ok(self.engine()?.call(self.caller.clone(), tool, arguments).await.to_string())
    }

    async fn converse(&self, message: &[u8]) -> Result<String, Error> {
        let (engine, app) = (self.engine()?, self.app.clone());
        let connection = self.connection.get_or_init(|| {
            engine.connect(self.caller.clone(), move |text| app.tell(Message::Event { name: "mcp", text }))
        });
        let (reply, replied) = oneshot::channel();
        connection.receive(message, move |text| drop(reply.send(text)));
        Ok(replied.await.map_err(|_| Error::closed())?.unwrap_or_default())
    }

    async fn read(&self, uri: &str) -> Result<String, Error> {
        let engine = self.engine()?;
        let contents =
            engine.read_resource(uri, engine.invocation(self.caller.clone(), Default::default())).await;
        match contents.map_err(|error| Error::bad_request(error.message))?.into_iter().next() {
            Some(ResourceContents::TextResourceContents { text, .. }) => Ok(text),
            _ => Err(Error::bad_request("that resource is not text")),
        }
    }

    fn watch(&self) {
        self.watching.get_or_init(|| {
            let (app, mut changes) = (self.app.clone(), self.link.changes());
            tokio::spawn(async move {
                while changes.recv().await != Err(RecvError::Closed) {
                    tokio::time::sleep(CHANGE_INTERVAL).await;
                    changes = changes.resubscribe();
                    app.tell(Message::Event { name: "change", text: String::new() });
                }
            });
        });
    }
}

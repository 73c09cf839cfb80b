//! One running board: its parts, and which of them answers each request.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use harmony_drivers::host_board;
use harmony_home::{Language, State, WrittenCommand};
use harmony_hub::Counted;
use harmony_link::{Change, Link, Mailbox};
use harmony_server::{Caller, Connection, Engine, Registry, Settings, rmcp::model::ResourceContents};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{
    Notify,
    broadcast::{self, error::RecvError},
    oneshot,
};

use crate::{
    App, Error, Message, Request, RunId, Setup, access::Access, app::AppPlatform, assistant::AppAssistant,
    devices::AppDevices, handlers::HandlerRuns, happenings::tell_happenings, membership::Membership, offers,
    xiaozhi::Xiaozhi,
};

/// Changes that come this close together reach the app as one.
const CHANGE_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) struct Board {
    pub app: Arc<dyn App>,
    pub link: Link,
    membership: Membership,
    runs: HandlerRuns,
    devices: AppDevices,
    access: Access,
    xiaozhi: Xiaozhi,
    assistant: AppAssistant,
    engine: Option<Engine>,
    caller: Arc<Caller>,
    /// The conversation of `handleMessage`.
    connection: OnceLock<Connection>,
    /// What the app says that the client of that conversation has yet to read.
    unread: Mutex<Option<Counted>>,
    watching: OnceLock<()>,
    #[cfg(feature = "time")]
    watching_notifications: OnceLock<()>,
    /// Set once the app listens for happenings. It is notified when the app has heard a batch.
    happenings_heard: OnceLock<Arc<Notify>>,
}

impl Board {
    pub async fn start(
        setup: Setup,
        app: Arc<dyn App>,
        runs: HandlerRuns,
        mailbox: Mailbox,
    ) -> Result<Self, Error> {
        let plan = setup.plan()?;
        let is_hub = plan.link.hub_of.is_some();
        let membership = Membership::start(&plan, AppPlatform(app.clone()), mailbox)?;
        let link = membership.link.clone();
        let mut connecting = Vec::new();
        for board in &plan.hosted {
            connecting.push(host_board(&link, board, &setup.virtual_devices).map_err(Error::bad_config)?);
        }
        for drivers in connecting {
            drivers.settled().await;
        }
        if let Err(cause) = link.started().await {
            return Err(Error::platform(format!("the distributed store could not be opened: {cause}")));
        }
        let settings = Settings { data_dir: plan.data_dir };
        let engine = if is_hub {
            Some(Engine::new(link.clone(), &plan.home, settings).map_err(Error::bad_config)?)
        } else {
            None
        };
        let assistant = AppAssistant::new();
        if let (Some(engine), Some(settings)) = (&engine, plan.assistant) {
            assistant.configure(engine, settings.get())?;
        }
        let devices = AppDevices::new(link.clone(), plan.hosted.iter().flat_map(|board| &board.devices));
        Ok(Self {
            app,
            link,
            membership,
            runs,
            devices,
            access: Access::default(),
            xiaozhi: Xiaozhi::default(),
            assistant,
            engine,
            caller: Caller::local("app"),
            connection: OnceLock::new(),
            unread: Mutex::default(),
            watching: OnceLock::new(),
            #[cfg(feature = "time")]
            watching_notifications: OnceLock::new(),
            happenings_heard: OnceLock::new(),
        })
    }

    /// Withdraws what waits for a person or a model, and waits for the commands that have been sent.
    pub async fn finish(&self) {
        self.assistant.cancel();
        self.report_unread(0.0);
        self.caller.withdraw_questions();
        if let Some(connection) = self.connection.get() {
            connection.finish().await;
        }
        if let Some(engine) = &self.engine {
            engine.close().await;
        }
        self.membership.finish().await;
        self.access.stop_listening().await;
        self.xiaozhi.disconnect().await;
    }

    /// Gives the reply's text, which is empty for a request that only does something.
    pub async fn answer(&self, request: Request) -> Result<String, Error> {
        match request {
            Request::CallTool { name, arguments_json } => return self.call(&name, &arguments_json).await,
            Request::HandleMessage { message } => return self.converse(&message).await,
            Request::EndMessages => self.end_messages(),
            Request::ReportUnread { bytes } => self.report_unread(bytes),
            Request::ReadResource { uri } => return self.read(&uri).await,
            Request::ReadCards { language } => return self.cards(&language).await,
            Request::ReadView { view_json, language } => return self.view(&view_json, &language).await,
            Request::DescribeCommands { commands_json, language } => {
                return self.describe(&commands_json, &language);
            }
            Request::WatchChanges => self.watch(),
            Request::WatchHappenings => self.watch_happenings()?,
            Request::HappeningsHeard => {
                if let Some(heard) = self.happenings_heard.get() {
                    heard.notify_one();
                }
            }
            Request::WatchNotifications => self.watch_notifications()?,
            Request::SetApprover { handler } => {
                self.engine()?.set_approver(Some(offers::approver(self.runs.handler(handler))));
            }

            Request::AddDevice { handler, device_json } => {
                self.devices.add(self.runs.handler(handler), &device_json)?;
            }
            Request::ReportState { device_id, state_json } => {
                self.devices.report(&device_id, serde_json::from_str(&state_json)?)?;
            }
            Request::ReportEvent { device_id, name } => self.devices.report_event(&device_id, &name)?,
            Request::ReportUnderWay { run, state_json } => self.under_way(run, &state_json)?,
            Request::RemoveDevice { device_id } => self.devices.remove(&device_id)?,

            Request::AddTool { handler, tool_json } => {
                offers::add_tool(self.registry()?, self.runs.handler(handler), &tool_json)?;
            }
            Request::RemoveTool { name } => {
                self.registry()?.remove_tool(&name).map_err(Error::bad_request)?
            }
            Request::AddResource { handler, resource_json } => {
                offers::add_resource(self.registry()?, self.runs.handler(handler), &resource_json)?;
            }
            Request::ResourceChanged { uri } => self.registry()?.resource_changed(&uri),
            Request::RemoveResource { uri } => {
                self.registry()?.remove_resource(&uri).map_err(Error::bad_request)?;
            }
            Request::AddPrompt { handler, prompt_json } => {
                offers::add_prompt(self.registry()?, self.runs.handler(handler), &prompt_json)?;
            }
            Request::RemovePrompt { name } => {
                self.registry()?.remove_prompt(&name).map_err(Error::bad_request)?;
            }

            Request::Listen { options_json } => {
                return self.access.listen(self.engine()?, &options_json).await;
            }
            Request::StopListening => self.access.stop_listening().await,
            Request::CreateToken { name, grant_json } => {
                return self.access.create_token(self.engine()?, name, &grant_json).await;
            }
            Request::ListTokens => return self.access.list_tokens(self.engine()?).await,
            Request::RevokeToken { name } => self.access.revoke_token(self.engine()?, name).await?,
            Request::ConnectXiaozhi { options_json } => {
                self.xiaozhi.connect(self.engine()?, self.app.clone(), &options_json).await?;
            }
            Request::DisconnectXiaozhi => self.xiaozhi.disconnect().await,

            Request::AddBoard { board_id } => return self.membership.add_board(board_id).await,
            Request::RemoveBoard { board_id } => self.membership.remove_board(board_id).await?,
            Request::KnownBoards => return self.membership.known_boards().await,
            Request::JoinStatus => return self.membership.join_status(),

            Request::ConfigureAssistant { options_json } => {
                self.assistant.configure(self.engine()?, &options_json)?;
            }
            Request::Ask { reader, text, room } => return self.ask(reader, &text, room.as_deref()).await,
            Request::CancelAsk => self.assistant.cancel(),
            Request::ForgetConversation => self.assistant.forget().await?,
            Request::Recognize { sample_rate, pcm } => {
                return self.assistant.recognize(sample_rate, &pcm).await;
            }
            Request::Synthesize { text } => {
                return self.assistant.synthesize(&String::from_utf8_lossy(&text)).await;
            }

            Request::DebugPanic { text } if cfg!(debug_assertions) => panic!("{text}"),
            Request::DebugStopLink if cfg!(debug_assertions) => self.link.stop(),
            Request::DebugPanic { .. } | Request::DebugStopLink => {
                return Err(Error::bad_request("only a debug build does this"));
            }
        }
        Ok(String::new())
    }

    fn engine(&self) -> Result<&Engine, Error> {
        self.engine.as_ref().ok_or_else(Error::not_a_hub)
    }

    fn registry(&self) -> Result<&Registry, Error> {
        self.engine().map(Engine::registry)
    }

    async fn call(&self, tool: &str, arguments_json: &str) -> Result<String, Error> {
        let arguments: Value = serde_json::from_str(arguments_json)?;
        Ok(self.engine()?.call(self.caller.clone(), tool, arguments).await.to_string())
    }

    async fn converse(&self, message: &[u8]) -> Result<String, Error> {
        let engine = self.engine()?;
        let connection = self.connection.get_or_init(|| {
            let app = self.app.clone();
            engine.connect(self.caller.clone(), move |text| app.tell(Message::Pushed { text }))
        });
        let (reply, replied) = oneshot::channel();
        connection.receive(message, move |text| drop(reply.send(text)));
        Ok(replied.await.map_err(|_| Error::closed())?.unwrap_or_default())
    }

    fn report_unread(&self, bytes: f64) {
        let unread = &self.caller.share().unread;
        *self.unread.lock() = Some(unread.add((bytes as usize).min(unread.limit())));
    }

    fn end_messages(&self) {
        if let Some(connection) = self.connection.get() {
            connection.end_input();
        }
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

    async fn cards(&self, language: &str) -> Result<String, Error> {
        self.engine()?.cards(self.caller.clone(), Language::of(language)).await.ok_or_else(Error::closed)
    }

    async fn view(&self, view_json: &str, language: &str) -> Result<String, Error> {
        let view = serde_json::from_str(view_json)?;
        let viewed = self.engine()?.view(self.caller.clone(), view, Language::of(language)).await;
        viewed.ok_or_else(Error::closed)?.map_err(Error::bad_request)
    }

    fn describe(&self, commands_json: &str, language: &str) -> Result<String, Error> {
        let commands: Vec<WrittenCommand> = serde_json::from_str(commands_json)?;
        let words = self.engine()?.commands_in_words(self.caller.clone(), &commands, Language::of(language));
        Ok(serde_json::to_string(&words)?)
    }

    /// A run that is over no longer speaks for its device.
    fn under_way(&self, run: RunId, state_json: &str) -> Result<(), Error> {
        let state: Option<State> = serde_json::from_str(state_json)?;
        match self.runs.job(run) {
            Some(job) => job.under_way(state.unwrap_or_default()),
            None => Ok(()),
        }
    }

    async fn ask(&self, reader: u32, text: &[u8], room: Option<&str>) -> Result<String, Error> {
        let on_words = |words: &str| self.app.tell(Message::Words { reader, text: words.to_owned() });
        self.assistant.ask(self.engine()?, &String::from_utf8_lossy(text), room, on_words).await
    }

    fn watch(&self) {
        self.watching.get_or_init(|| self.link.spawn(tell_changes(self.app.clone(), self.link.changes())));
    }

    #[cfg(feature = "time")]
    fn watch_notifications(&self) -> Result<(), Error> {
        let mut notifications = self.engine()?.notifications();
        let app = self.app.clone();
        self.watching_notifications.get_or_init(|| {
            self.link.spawn(async move {
                loop {
                    app.tell(Message::Notified { notification_json: notifications.next().await });
                }
            });
        });
        Ok(())
    }

    #[cfg(not(feature = "time"))]
    fn watch_notifications(&self) -> Result<(), Error> {
        Err(Error::not_built("time"))
    }

    fn watch_happenings(&self) -> Result<(), Error> {
        self.engine()?;
        self.happenings_heard.get_or_init(|| {
            let heard = Arc::new(Notify::new());
            let last = self.link.read(|hub, _| hub.last_happening()).unwrap_or_default();
            self.link.spawn(tell_happenings(self.app.clone(), self.link.clone(), last, heard.clone()));
            heard
        });
        Ok(())
    }
}

async fn tell_changes(app: Arc<dyn App>, mut changes: broadcast::Receiver<Change>) {
    while changes.recv().await != Err(RecvError::Closed) {
        tokio::time::sleep(CHANGE_INTERVAL).await;
        changes = changes.resubscribe();
        app.tell(Message::HomeChanged);
    }
}

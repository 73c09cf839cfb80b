//! The commands that are a client: of the built-in hub, of a running one, or of the servers in a file.

mod assistant;
mod browse;
mod running_hub;
mod terminal;

use std::{env, path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use harmony_agent::{Client, Route, read_servers};
use harmony_server::{Caller, Engine, Role, Scope};
use terminal::Terminal;
pub use terminal::printable;

use crate::{
    hub::{self, Lifetime},
    signals::{Signals, exit_code},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the tools
    Tools(With<browse::Tools>),
    /// Call a tool and print its result
    Call(With<browse::Call>),
    /// List the resources, or print one
    Resources(With<browse::Resources>),
    /// List the prompts, or print one
    Prompts(With<browse::Prompts>),
    /// Carry out one request in Chinese or English, typed or spoken. A model is optional
    Ask(Box<With<assistant::Ask>>),
    /// Talk with the home, by its rules or through a model
    Chat(With<assistant::Chat>),
}

#[derive(clap::Args)]
pub struct With<T: clap::Args> {
    #[command(flatten)]
    task: T,
    #[command(flatten)]
    servers: Servers,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Servers")]
struct Servers {
    /// Use the hub that runs at this address, with the token in HARMONY_MCP_TOKEN, in place of the built-in one
    // Plain text, since clap would quote a value that its parser refused.
    #[arg(long, value_name = "URL", conflicts_with_all = ["network", "trace", "timeout_ms"])]
    url: Option<String>,
    /// Also trust the authorities, or that hub's self-signed certificate, in this PEM file
    #[arg(long, value_name = "FILE", requires = "url")]
    ca_file: Option<PathBuf>,
    /// Use the servers of this mcpServers file. The built-in hub then runs only with --home
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How long a server may take over a request
    #[arg(long, value_name = "N", default_value_t = Client::DEFAULT_TIMEOUT.as_millis() as u64, value_parser = clap::value_parser!(u64).range(1..=86_400_000))]
    request_timeout_ms: u64,
    #[command(flatten)]
    hub: hub::Options,
}

/// What a command works with.
struct Context {
    client: Arc<Client>,
    terminal: Arc<Terminal>,
    signals: Signals,
    /// Who the command is to its own hub.
    caller: Arc<Caller>,
}

trait Task: clap::Args {
    /// What it may do on the built-in hub.
    const ROLE: Role = Role::Owner;
    const LIFETIME: Lifetime = Lifetime::OneCommand;

    async fn run(self, context: &Context) -> Result<ExitCode>;
}

pub async fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Tools(command) => command.run().await,
        Command::Call(command) => command.run().await,
        Command::Resources(command) => command.run().await,
        Command::Prompts(command) => command.run().await,
        Command::Ask(command) => command.run().await,
        Command::Chat(command) => command.run().await,
    }
}

impl<T: clap::Args> With<T> {
    async fn run(self) -> Result<ExitCode>
    where
        T: Task,
    {
        // Caught before any server starts, so that no signal can leave one behind.
        let signals = Signals::catch()?;
        let terminal = Arc::new(Terminal::default());
        let timeout = Duration::from_millis(self.servers.request_timeout_ms);
        // No token's name has brackets, so none can pass for this caller.
        let caller = Arc::new(Caller::new("(command)".to_owned(), T::ROLE, Scope::default()));
        let running_hub = match signals.unless_stopped(self.servers.running_hub(timeout)).await {
            Ok(route) => route?,
            Err(signal) => return Ok(exit_code(signal)),
        };
        let (routes, engine) = self.servers.routes(running_hub, caller.clone(), T::LIFETIME).await?;
        if let Some(engine) = &engine {
            // The hub puts no form to an operator's client, so it is given the person directly.
            engine.set_approver(terminal.approver());
        }
        let client = Arc::new(Client::new(routes, terminal.person(), timeout));
        let context = Context { client, terminal, signals, caller };
        let result = self.task.run(&context).await;
        context.client.close().await;
        if let Some(engine) = engine {
            engine.close().await;
        }
        result
    }
}

impl Servers {
    async fn running_hub(&self, timeout: Duration) -> Result<Option<Route>> {
        let Some(url) = &self.url else { return Ok(None) };
        // clap cannot tell a flag from its variable, which a shell may have set for every command.
        for (flag, value, variable) in [
            ("--home", &self.hub.home, "HARMONY_MCP_HOME"),
            ("--data-dir", &self.hub.data_dir, "HARMONY_MCP_DATA_DIR"),
        ] {
            ensure!(
                value.is_none() || *value == env::var_os(variable).map(PathBuf::from),
                "{flag} cannot be used with --url: the hub that runs there has its own"
            );
        }
        running_hub::route(url, self.ca_file.as_deref(), timeout).await.map(Some)
    }

    async fn routes(
        self,
        running_hub: Option<Route>,
        caller: Arc<Caller>,
        lifetime: Lifetime,
    ) -> Result<(Vec<(String, Route)>, Option<Engine>)> {
        let mut routes = Vec::new();
        if let Some((name, bytes)) = self.config.as_deref().map(hub::read_file).transpose()? {
            routes = read_servers(&name, &bytes)?;
            if !self.hub.names_a_home() && running_hub.is_none() {
                ensure!(!routes.is_empty(), "{name}: it names no server that is switched on");
                return Ok((routes, None));
            }
        }
        if let Some(route) = running_hub {
            routes.insert(0, ("home".to_owned(), route));
            return Ok((routes, None));
        }
        let engine = self.hub.start(lifetime).await?;
        let hub = engine.clone();
        let route = Route::InProcess(Arc::new(move |to_client| hub.pipe(caller.clone(), to_client)));
        routes.insert(0, ("home".to_owned(), route));
        Ok((routes, Some(engine)))
    }
}

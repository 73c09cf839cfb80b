//! The `harmony-mcp` command.

mod audit;
mod board;
mod check;
mod client;
mod completions;
mod doctor;
mod home_watcher;
mod hub;
mod init;
mod leftovers;
mod listener_access;
mod local_boards;
mod machines;
mod node;
mod relay;
mod reload;
mod serve;
mod signals;
mod token;
mod trial;
#[cfg_attr(not(feature = "xiaozhi"), path = "no_xiaozhi.rs")]
mod xiaozhi;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};
use tracing_subscriber::{filter::Targets, prelude::*};

const AFTER_HELP: &str = r#"Examples:
  harmony-mcp init
  harmony-mcp call control_device '{"device_id": "卧室灯", "action": "on"}'
  harmony-mcp serve --home home.json5 --http 8765 --data-dir data

Exit codes: 0 success, 1 failure, 2 wrong usage, 128 + N a client stopped by signal N."#;

#[derive(Parser)]
#[command(version, about, after_help = AFTER_HELP)]
struct Cli {
    /// How much to log to stderr: off, error, warn, info, debug or trace
    #[arg(long, global = true, env = "HARMONY_MCP_LOG", default_value = "info", value_name = "LEVEL")]
    log: tracing::level_filters::LevelFilter,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a first home file and a token, for a zigbee2mqtt or a Home Assistant
    Init(init::Options),
    /// Run a hub
    Serve(Box<serve::Options>),
    /// Host one board on this machine, for a hub on another
    Node(node::Options),
    #[command(flatten)]
    Client(Box<client::Command>),
    /// Connect a client that speaks only stdio to a hub's HTTP listener
    Relay(relay::Options),
    /// Create, list and revoke the bearer tokens of the HTTP listener
    Token(token::Options),
    /// Add, list and remove the boards that join over the link
    Board(board::Options),
    /// Print the record of tool calls, oldest first
    Audit(audit::Options),
    /// Check a home file, and report its first mistake with its place
    Check(check::Options),
    /// Check the home file, the data folder, the clock, the gateways and the boards
    Doctor(doctor::Options),
    /// Print the JSON Schema of the home file
    Schema,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let Cli { log, command } = Cli::parse();
    // Libraries log whole messages and headers, which may hold secrets.
    let ours = Targets::new().with_target("harmony", log);
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false))
        .with(ours)
        .init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(run(command)));
    result.unwrap_or_else(|error| {
        // Whoever closed the pipe, as `head` does, has what they wanted.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("harmony-mcp: {error:#}");
        ExitCode::FAILURE
    })
}

async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(options) => serve::run(*options).await?,
        Command::Client(command) => return client::run(*command).await,
        Command::Completions { shell } => {
            write!(io::stdout(), "{}", completions::script(shell, Cli::command()))?
        }
        Command::Init(options) => return init::run(options).await,
        Command::Doctor(options) => return doctor::run(options).await,
        Command::Relay(options) => relay::run(options).await?,
        Command::Token(options) => token::run(options)?,
        Command::Node(options) => node::run(options).await?,
        Command::Board(options) => board::run(options)?,
        Command::Audit(options) => audit::run(options)?,
        Command::Check(options) => check::run(options)?,
        Command::Schema => writeln!(io::stdout(), "{:#}", harmony_home::json_schema())?,
    }
    Ok(ExitCode::SUCCESS)
}

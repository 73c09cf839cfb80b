//! `harmony-mcp token`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Error, Result};
use harmony_server::{Role, Scope, Tokens};

#[derive(clap::Args)]
pub struct Options {
    /// The hub's data folder (required). A running hub sees each change at once
    #[arg(long, value_name = "DIR", global = true)]
    data_dir: Option<PathBuf>,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a new token, which is shown only this once
    Create {
        /// What the audit calls its user
        name: String,
        /// viewer reads, operator also controls, owner also approves and edits
        #[arg(long)]
        role: Role,
        /// Limit it to this room or zone; may be repeated
        #[arg(long, value_name = "NAME")]
        room: Vec<String>,
        /// Limit it to this device; may be repeated
        #[arg(long, value_name = "ID")]
        device: Vec<String>,
    },
    /// Print each token's name, role, time of creation and limits
    List,
    /// End a token, and the streams that it has open
    Revoke { name: String },
}

pub fn run(options: Options) -> Result<()> {
    let tokens =
        Tokens::new(Some(&options.data_dir.context("name the hub's data folder with --data-dir DIR")?));
    let mut stdout = io::stdout();
    match options.action {
        Action::Create { name, role, room: rooms, device: devices } => {
            writeln!(
                stdout,
                "{}",
                tokens.create(&name, role, Scope { rooms, devices }).map_err(Error::msg)?
            )?;
        }
        Action::List => {
            for token in tokens.list().map_err(Error::msg)? {
                let limits = if token.scope.is_whole_home() {
                    "whole home".to_owned()
                } else {
                    [token.scope.rooms, token.scope.devices].concat().join(", ")
                };
                writeln!(stdout, "{}\t{}\t{}\t{limits}", token.name, token.role, token.created)?;
            }
        }
        Action::Revoke { name } => tokens.revoke(&name).map_err(Error::msg)?,
    }
    Ok(())
}

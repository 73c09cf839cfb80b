//! `harmony-mcp token`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Error, Result, ensure};
use harmony_server::{Role, Scope, Tokens};

use crate::hub::unless_blank;

#[derive(clap::Args)]
pub struct Options {
    /// The hub's data folder (required). A running hub sees each change at once
    #[arg(long, value_name = "DIR", global = true, env = unless_blank("HARMONY_MCP_DATA_DIR"))]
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
    let folder = options.data_dir.context("name the hub's data folder with --data-dir DIR")?;
    let name_of_folder = folder.display();
    let is_new = !folder.try_exists().with_context(|| name_of_folder.to_string())?;
    ensure!(
        !is_new || matches!(options.action, Action::Create { .. }),
        "there is no folder {name_of_folder}; give the --data-dir that the hub runs with"
    );
    let tokens = Tokens::new(Some(&folder));
    let mut stdout = io::stdout();
    match options.action {
        Action::Create { name, role, room: rooms, device: devices } => {
            writeln!(
                stdout,
                "{}",
                tokens.create(&name, role, Scope { rooms, devices }).map_err(Error::msg)?
            )?;
            if is_new {
                eprintln!(
                    "Made the folder {name_of_folder}. Only a hub with that --data-dir knows this token."
                );
            }
        }
        Action::List => {
            let listed = tokens.list().map_err(Error::msg)?;
            if listed.is_empty() {
                eprintln!("There is no token in {name_of_folder}.");
            }
            for token in listed {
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

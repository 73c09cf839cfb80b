//! `harmony-mcp board`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use harmony_hub::{BoardBook, Standing};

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
    /// Print a join code for a board, which is shown only this once
    Add {
        /// The board's id in its home file
        id: String,
    },
    /// Print each board that has been added or seen, and whether it is sealed
    List,
    /// End a board's code, shut it out and forget its devices
    Remove { id: String },
}

pub fn run(options: Options) -> Result<()> {
    let folder = options.data_dir.context("name the hub's data folder with --data-dir DIR")?;
    let may_create = matches!(options.action, Action::Add { .. });
    ensure!(may_create || folder.is_dir(), "{}: there is no such data folder", folder.display());
    let book = BoardBook::open(Some(&folder))?;
    let mut stdout = io::stdout();
    match options.action {
        Action::Add { id } => writeln!(stdout, "{}", book.add(&id)?.expose())?,
        Action::List => {
            for board in book.list() {
                let standing = match board.standing {
                    Standing::Invited => "not joined yet",
                    Standing::Sealed => "sealed",
                    Standing::Unsealed => "unsealed",
                    Standing::Removed => continue,
                };
                // A paired board chooses its own id.
                writeln!(stdout, "{}\t{standing}", board.id.replace(char::is_control, "\u{fffd}"))?;
            }
        }
        Action::Remove { id } => {
            book.remove(&id)?;
            // So that whatever is done next finds the board shut out.
            std::thread::sleep(BoardBook::SEEN_WITHIN);
        }
    }
    Ok(())
}

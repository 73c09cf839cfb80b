//! `harmony-mcp node`.

use std::path::PathBuf;

use anyhow::{Context, Error, Result, bail};
use harmony_drivers::HostedBoard;
use harmony_home::LinkSettings;
use harmony_hub::NodeIdentity;
use harmony_link::{Config, JoinCode, Link, drivers::VirtualDevices};
use harmony_platforms::{BrokerPlatform, BrokerSettings, Part};

use crate::{home_watcher::HomeWatcher, hub::unless_blank, machines::find_board, signals::Signals};

const CODE_VARIABLE: &str = "HARMONY_MCP_JOIN";

#[derive(clap::Args)]
#[command(
    after_help = "The board's join code, from `harmony-mcp board add` on the hub, goes in HARMONY_MCP_JOIN."
)]
pub struct Options {
    /// The home, in JSON5. It needs `link` and this board, and may leave out the others
    #[arg(long, value_name = "FILE", env = unless_blank("HARMONY_MCP_HOME"))]
    home: PathBuf,
    /// The board whose devices this machine hosts
    #[arg(long, value_name = "ID")]
    board: String,
    /// Where the node keeps its identity
    #[arg(long, value_name = "DIR", env = unless_blank("HARMONY_MCP_DATA_DIR"))]
    data_dir: PathBuf,
    /// Append a line to this file each time a virtual device carries out a command
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

/// There is no flag for it, since other users can read a program's arguments.
fn join_code(board_id: &str) -> Result<JoinCode> {
    let text = std::env::var(CODE_VARIABLE).unwrap_or_default();
    if text.trim().is_empty() {
        bail!("set {CODE_VARIABLE} to the code that `harmony-mcp board add {board_id}` prints on the hub");
    }
    text.parse().context(CODE_VARIABLE)
}

pub async fn run(options: Options) -> Result<()> {
    let signals = Signals::catch_for_hub()?;
    let (home, watcher) = HomeWatcher::start(&options.home)?;
    let board = find_board(&home, &options.board)?;
    let broker = BrokerSettings::of(&home.link, Part::Board).with_context(|| {
        format!("{}: a node needs link: {{ broker: \"mqtt://HOST\" }}", options.home.display())
    })?;
    let join_code = Some(join_code(&board.id)?);
    let identity = NodeIdentity::claim(&options.data_dir)?;
    let devices = options.trace.as_deref().map(VirtualDevices::traced).transpose().map_err(Error::msg)?;
    let (platform, mailbox) = BrokerPlatform::open(broker, identity.network_id.clone())?;
    let link =
        Link::start(Config { join_code, ..Config::new(None, Some(board.id.clone())) }, platform, mailbox);
    let (hosted, _connecting) = HostedBoard::start(&link, board, &devices.unwrap_or_default())?;
    link.spawn(keep_following(watcher, hosted, board.id.clone(), home.link.clone()));
    if signals.unless_stopped(link.stopped()).await.is_ok() {
        bail!("the link stopped");
    }
    Ok(())
}

async fn keep_following(
    mut watcher: HomeWatcher,
    mut hosted: HostedBoard,
    board_id: String,
    link: LinkSettings,
) {
    loop {
        let follow = async {
            let home = watcher.next().await?;
            hosted.update(find_board(&home, &board_id)?).await?;
            Ok::<_, Error>(home)
        };
        match follow.await {
            Ok(home) if home.link.broker != link.broker => {
                tracing::warn!(
                    "the broker under link changes only with a restart; the rest of the edit is in use"
                );
            }
            Ok(_) => tracing::info!("the home file was read again"),
            Err(mistake) => {
                tracing::error!(
                    "the edit of the home file is not in use, and the board goes on as it was: {mistake:#}"
                );
            }
        }
    }
}

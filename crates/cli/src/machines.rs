//! A hub's link to boards on other machines.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use harmony_home::{Board, Home, quoted};
use harmony_hub::BoardBook;
use harmony_link::{Config, Link};
use harmony_platforms::{Beside, BrokerSettings, LocalNetwork, Part};

/// How long a start waits for boards that have join codes. Their devices are offline until they speak.
const BOARD_PATIENCE: Duration = Duration::from_millis(1500);

pub fn find_board<'a>(home: &'a Home, id: &str) -> Result<&'a Board> {
    home.boards.iter().find(|board| board.id == id).with_context(|| {
        let ids: Vec<String> = home.boards.iter().take(20).map(|board| quoted(&board.id)).collect();
        format!("the home file has no board {}; it has [{}]", quoted(id), ids.join(", "))
    })
}

/// `--board` names boards of a home that has other machines.
pub fn check_hosted(home: &Home, named: &[String]) -> Result<()> {
    for id in named {
        find_board(home, id)?;
        ensure!(
            home.link.broker.is_some(),
            "--board needs a home file whose link has a broker; without one, the hub hosts every board"
        );
    }
    Ok(())
}

/// Starts a hub on `network`, and on the home's broker if it has one.
pub fn start_hub(
    config: Config,
    home: &Home,
    network: &LocalNetwork,
    data_dir: Option<&Path>,
) -> Result<Link> {
    let (local, mailbox) = network.join("hub");
    let Some(broker) = BrokerSettings::of(&home.link, Part::Hub) else {
        return Ok(Link::start(config, local, mailbox));
    };
    if data_dir.is_none() {
        tracing::warn!("no board can join over the link without --data-dir, where their codes are kept");
        return Ok(Link::start(config, local, mailbox));
    }
    let book = BoardBook::open(data_dir)?;
    let (platform, mailbox) = Beside::open(local, mailbox, broker)?;
    let hub = Link::start(Config { keyring: book.keyring(), ..config }, platform, mailbox);
    book.follow(&hub)?;
    hub.spawn(async move {
        let _book = book;
        std::future::pending().await
    });
    Ok(hub)
}

pub async fn wait_for_boards(hub: &Link) {
    let _ = tokio::time::timeout(BOARD_PATIENCE, hub.until(|hub| !hub.awaits_sealed_boards())).await;
}

//! A hub's link to boards on other machines.

use std::{path::Path, time::Duration};

use anyhow::{Context, Error, Result, ensure};
use harmony_home::{Board, Home, quoted};
use harmony_hub::BoardBook;
use harmony_link::{Config, Link};
use harmony_platforms::{Beside, BrokerSettings, LocalNetwork, Part};
use tokio::time::timeout;

use crate::local_boards::BoardFilter;

/// How long a start waits for boards that have join codes. Their devices are offline until they speak.
const BOARD_PATIENCE: Duration = Duration::from_millis(1500);

pub fn find_board<'a>(home: &'a Home, id: &str) -> Result<&'a Board> {
    home.boards.iter().find(|board| board.id == id).with_context(|| {
        let ids: Vec<String> = home.boards.iter().take(20).map(|board| quoted(&board.id)).collect();
        format!("the home file has no board {}; it has [{}]", quoted(id), ids.join(", "))
    })
}

/// Without a broker, every board. With one, those that `--board` names.
pub fn hosted_here(home: &Home, named: Vec<String>) -> Result<BoardFilter> {
    let has_broker = home.link.broker.is_some();
    ensure!(
        has_broker || named.is_empty(),
        "--board needs a home file whose link has a broker; without one, the hub hosts every board"
    );
    for id in &named {
        find_board(home, id)?;
    }
    Ok(Box::new(move |board| !has_broker || named.contains(&board.id)))
}

pub fn warn_of_boards_left_out(hub: &Link) {
    for board in hub.read(|hub, now| hub.boards(now)).unwrap_or_default() {
        if let (None, None, Some(id), Some(trouble)) =
            (board.install_id, board.sealed, board.board_id, board.trouble)
        {
            tracing::warn!("the board {}: {trouble}", quoted(&id));
        }
    }
}

pub struct LinkedHub {
    pub link: Link,
    /// `None` where no board can join.
    book: Option<BoardBook>,
}

impl LinkedHub {
    /// Starts a hub on `network`, and on the home's broker if it has one.
    pub async fn start(
        config: Config,
        home: &Home,
        network: &LocalNetwork,
        data_dir: Option<&Path>,
    ) -> Result<Self> {
        let (local, mailbox) = network.join("hub");
        let hub = match (BrokerSettings::of(&home.link, Part::Hub), data_dir) {
            (Some(broker), Some(_)) => {
                let book = BoardBook::open(data_dir)?;
                let (platform, mailbox) = Beside::open(local, mailbox, broker)?;
                let link = Link::start(Config { keyring: book.keyring(), ..config }, platform, mailbox);
                book.follow(&link)?;
                Self { link, book: Some(book) }
            }
            (broker, _) => {
                if broker.is_some() {
                    tracing::warn!(
                        "no board can join over the link without --data-dir, where their codes are kept"
                    );
                }
                Self { link: Link::start(config, local, mailbox), book: None }
            }
        };
        hub.link.started().await.map_err(Error::msg)?;
        Ok(hub)
    }

    pub async fn wait_for_boards(self) -> Link {
        let Self { link, book: Some(book) } = self else { return self.link };
        let _ = timeout(BOARD_PATIENCE, link.until(|hub| !hub.awaits_sealed_boards())).await;
        // A hub for one command may end before the book's next look.
        book.catch_up();
        link.spawn(async move {
            let _followed = book;
            std::future::pending().await
        });
        link
    }
}
